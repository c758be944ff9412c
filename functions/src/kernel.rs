//! Wraps a closure over arrays as a DataFusion function.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::Location;

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature, Volatility,
};
use hiveql_types::Type;

use crate::{Result, Typed};

/// The arguments for one batch. A constant is an array of one value.
pub struct Arguments {
    pub rows: usize,
    pub arrays: Vec<ArrayRef>,
}

impl Arguments {
    /// An argument with a value for each row.
    pub fn full(&self, index: usize) -> Result<ArrayRef> {
        let array = &self.arrays[index];
        if array.len() == self.rows {
            return Ok(array.clone());
        }
        Ok(arrow::compute::take(array, &UInt32Array::from_value(0, self.rows), None)?)
    }

    pub fn all(&self) -> Result<Vec<ArrayRef>> {
        (0..self.arrays.len()).map(|index| self.full(index)).collect()
    }
}

/// All that decides what a closure computes from its arguments. DataFusion merges calls that are equal in this.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub name: String,
    pub source: &'static Location<'static>,
    pub types: Vec<Type>,
    /// The constants and lambdas that the closure may have captured.
    pub captured: Vec<Option<Expr>>,
}

type Compute = Box<dyn Fn(&Arguments) -> Result<ArrayRef> + Send + Sync>;

struct Kernel {
    identity: Identity,
    parameters: Vec<DataType>,
    result: DataType,
    signature: Signature,
    compute: Compute,
}

pub(crate) fn apply(
    identity: Identity,
    volatility: Volatility,
    arguments: Vec<Typed>,
    ty: Type,
    compute: Compute,
) -> Typed {
    let shape = if arguments.is_empty() { TypeSignature::Nullary } else { TypeSignature::Any(arguments.len()) };
    let parameters = arguments.iter().map(|argument| argument.ty.arrow()).collect();
    let kernel =
        Kernel { identity, parameters, result: ty.arrow(), signature: Signature::new(shape, volatility), compute };
    Typed::new(ScalarUDF::new_from_impl(kernel).call(arguments.into_iter().map(|argument| argument.expr).collect()), ty)
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.identity.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if call.number_rows == 0 {
            return Ok(arrow::array::new_empty_array(&self.result).into());
        }
        let is_constant = self.signature.volatility != Volatility::Volatile
            && call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        // To learn whether a filter rejects nulls, the optimizer calls it with nulls of no type.
        let typed =
            |array: ArrayRef, ty| if array.data_type().is_null() { new_null_array(ty, array.len()) } else { array };
        let arrays = call
            .args
            .into_iter()
            .zip(&self.parameters)
            .map(|(argument, ty)| Ok(typed(argument.into_array(1)?, ty)))
            .collect::<Result<_>>()?;
        let result = (self.compute)(&Arguments { rows: if is_constant { 1 } else { call.number_rows }, arrays })?;
        Ok(if is_constant { ScalarValue::try_from_array(&result, 0)?.into() } else { result.into() })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity && self.result == other.result
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.name.hash(state);
    }
}
