use std::panic::Location;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, FieldRef};
use datafusion::common::{DataFusionError, plan_datafusion_err, plan_err};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{Expr, ReturnFieldArgs, ScalarUDF, SortExpr, Volatility, WindowFrame, cast};
use hiveql_types::{Semantics, Type};
use itertools::Itertools;

use crate::kernel::{self, Arguments, Identity};
use crate::{Result, Typed, coerce};

/// What a statement's functions may know besides their arguments.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub semantics: Semantics,
    /// When the statement began, in microseconds since 1970.
    pub now: i64,
    pub catalog: String,
    pub database: String,
    pub user: String,
    /// Whether Hive's optimizer would run, which retypes decimal constants by their value.
    pub trims_constants: bool,
}

impl Context {
    pub fn is_hive(&self) -> bool {
        self.semantics.is_hive()
    }
}

/// An `OVER` clause.
#[derive(Debug, Clone)]
pub struct Window {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortExpr>,
    pub frame: WindowFrame,
}

/// One use of a function in a statement.
#[derive(Debug, Clone)]
pub struct Call<'a> {
    pub context: &'a Context,
    /// In lower case.
    pub name: &'a str,
    pub arguments: Vec<Typed>,
    /// The name of each argument that is a column or has an alias.
    pub argument_names: Vec<Option<String>>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub ignore_nulls: bool,
    pub window: Option<Window>,
    /// How many lambdas enclose the call.
    pub lambda_depth: usize,
}

impl<'a> Call<'a> {
    pub fn new(context: &'a Context, name: &'a str, arguments: impl Into<Vec<Typed>>) -> Self {
        let arguments = arguments.into();
        Self {
            context,
            name,
            arguments,
            argument_names: Vec::new(),
            distinct: false,
            filter: None,
            ignore_nulls: false,
            window: None,
            lambda_depth: 0,
        }
    }

    /// Calls the function of this name.
    pub fn run(self) -> Result<Typed> {
        let function =
            crate::find(self.name).ok_or_else(|| plan_datafusion_err!("there is no function `{}`", self.name))?;
        function.build(self)
    }

    /// Calls another scalar function.
    pub(crate) fn invoke(&self, name: &str, arguments: impl Into<Vec<Typed>>) -> Result<Typed> {
        Call::new(self.context, name, arguments).run()
    }

    pub(crate) fn is_hive(&self) -> bool {
        self.context.is_hive()
    }

    pub(crate) fn get(&self, index: usize) -> Typed {
        self.arguments[index].clone()
    }

    pub(crate) fn ty(&self, index: usize) -> &Type {
        &self.arguments[index].ty
    }

    /// The same call with other arguments.
    pub(crate) fn with(&self, arguments: impl Into<Vec<Typed>>) -> Self {
        Self { arguments: arguments.into(), ..self.clone() }
    }

    /// The same call, with a value for the optional argument at `index` if it has none.
    pub(crate) fn or(mut self, index: usize, default: impl Into<Typed>) -> Self {
        if self.arguments.len() == index {
            self.arguments.push(default.into());
        }
        self
    }

    pub(crate) fn mismatch(&self, index: usize, expected: impl std::fmt::Display) -> DataFusionError {
        plan_datafusion_err!("argument {} of {} must be {expected}, not {}", index + 1, self.name, self.ty(index))
    }

    /// An argument, converted as far as a function converts without being asked.
    pub(crate) fn argument(&self, index: usize, ty: &Type) -> Result<Typed> {
        if !coerce::is_implicit(self.ty(index), ty) {
            return Err(self.mismatch(index, ty));
        }
        self.cast(self.get(index), ty)
    }

    pub(crate) fn converted(&self, types: &[Type]) -> Result<Vec<Typed>> {
        types.iter().enumerate().map(|(index, ty)| self.argument(index, ty)).collect()
    }

    pub(crate) fn all_as(&self, ty: &Type) -> Result<Vec<Typed>> {
        (0..self.arguments.len()).map(|index| self.argument(index, ty)).collect()
    }

    pub(crate) fn cast(&self, value: Typed, ty: &Type) -> Result<Typed> {
        coerce::cast(self.context, value, ty)
    }

    pub(crate) fn constant_text(&self, index: usize) -> Result<&str> {
        self.arguments[index]
            .as_text()
            .ok_or_else(|| plan_datafusion_err!("argument {} of {} must be a constant string", index + 1, self.name))
    }

    pub(crate) fn constant_integer(&self, index: usize) -> Result<i64> {
        let value = self.argument(index, &Type::BigInt)?.as_integer();
        value.ok_or_else(|| plan_datafusion_err!("argument {} of {} must be a constant integer", index + 1, self.name))
    }

    /// The type of the elements of an argument that must be an array.
    pub(crate) fn element(&self, index: usize) -> Result<Type> {
        match self.ty(index) {
            Type::Array(element) => Ok(element.as_ref().clone()),
            Type::Null => Ok(Type::Null),
            _ => Err(self.mismatch(index, "an array")),
        }
    }

    /// An argument that must be an array, with the type of its elements.
    pub(crate) fn array(&self, index: usize) -> Result<(Typed, Type)> {
        let element = self.element(index)?;
        Ok((self.cast(self.get(index), &Type::array(element.clone()))?, element))
    }

    /// An argument that must be a map, with the types of its keys and values.
    pub(crate) fn map(&self, index: usize) -> Result<(Typed, Type, Type)> {
        match self.ty(index) {
            Type::Map(key, value) => Ok((self.get(index), key.as_ref().clone(), value.as_ref().clone())),
            Type::Null => Ok((Typed::null(Type::map(Type::String, Type::String)), Type::String, Type::String)),
            _ => Err(self.mismatch(index, "a map")),
        }
    }

    /// A function of whole arrays. What `compute` captures may depend only on the call's name, types and constants.
    #[track_caller]
    pub(crate) fn kernel(
        &self,
        arguments: impl Into<Vec<Typed>>,
        ty: Type,
        compute: impl Fn(&Arguments) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Typed {
        kernel::apply(self.identity(), Volatility::Immutable, arguments.into(), ty, Box::new(compute))
    }

    /// Like [`Self::kernel`], for a function that must run for each row, where it stands.
    #[track_caller]
    pub(crate) fn volatile(
        &self,
        arguments: impl Into<Vec<Typed>>,
        ty: Type,
        compute: impl Fn(&Arguments) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Typed {
        kernel::apply(self.identity(), Volatility::Volatile, arguments.into(), ty, Box::new(compute))
    }

    #[track_caller]
    pub(crate) fn identity(&self) -> Identity {
        let constant = |argument: &Typed| argument.constant().map(|_| argument.expr.clone());
        Identity {
            name: self.name.to_owned(),
            source: Location::caller(),
            types: self.arguments.iter().map(|argument| argument.ty.clone()).collect(),
            captured: self.arguments.iter().map(constant).collect(),
        }
    }

    /// A function of DataFusion's or of `datafusion-spark`'s, with casts between its layouts and ours.
    pub(crate) fn native(&self, function: Arc<ScalarUDF>, arguments: Vec<Typed>, ty: Type) -> Result<Typed> {
        let given: Vec<FieldRef> =
            arguments.iter().map(|argument| Arc::new(Field::new("", argument.ty.arrow(), true))).collect();
        let Ok(taken) = fields_with_udf(&given, function.as_ref()) else {
            return plan_err!(
                "{} cannot take ({})",
                self.name,
                arguments.iter().map(|argument| &argument.ty).format(", ")
            );
        };
        let arguments = arguments.into_iter().zip(&taken).map(|(argument, field)| {
            match argument.ty.arrow() == *field.data_type() {
                true => argument.expr,
                false => Typed::new(cast(argument.expr, field.data_type().clone()), argument.ty).expr,
            }
        });
        let arguments = arguments.collect_vec();
        let constants = arguments.iter().map(Expr::as_literal).collect_vec();
        let result =
            function.return_field_from_args(ReturnFieldArgs { arg_fields: &taken, scalar_arguments: &constants })?;
        let call = Typed::new(function.call(arguments), ty.clone());
        Ok(if *result.data_type() == ty.arrow() { call } else { Typed::new(cast(call.expr, ty.arrow()), ty) })
    }

    /// [`Self::native`] for a function of fixed argument types.
    pub(crate) fn native_of(&self, function: Arc<ScalarUDF>, types: &[Type], ty: Type) -> Result<Typed> {
        self.native(function, self.converted(&types[..self.arguments.len()])?, ty)
    }
}
