//! Calls of functions and macros, with their lambdas and windows.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits};
use hiveql_functions::{self as functions, Kind, Typed, Window};
use hiveql_types::Type;
use hiveql_types::print::{Printer, Style};
use itertools::Itertools;

use super::expressions::of_single_rows;
use super::scope::{Field, Scope};
use super::{Binder, plans};
use crate::error::{At, Error, Result};
use crate::syntax::ast::{Bound, Call, Expr, ExprKind, Frame, SortKey, WindowSpec};
use crate::syntax::statement::Macro;

impl Binder<'_> {
    pub(super) fn scalar_call(&mut self, call: &Call, scope: &Scope) -> Result<Typed> {
        if self.is_generator(call) {
            return Err(Error::invalid(format!(
                "{} makes rows, so it can stand only in LATERAL VIEW or as a whole item of the select list",
                call.name
            )));
        }
        self.call(call, scope)
    }

    pub(super) fn is_generator(&self, call: &Call) -> bool {
        !self.state.macros.contains_key(&call.name)
            && functions::find(&call.name).is_some_and(|function| function.kind == Kind::Generator)
    }

    /// The rows of a table-generating function, and whether it gives a row of NULL for none.
    pub(super) fn generator(&mut self, expr: &Expr, scope: &Scope) -> Result<(Typed, bool)> {
        match &*expr.kind {
            ExprKind::Call(call) if self.is_generator(call) => {
                Ok((self.call(call, scope).at(expr.at)?, call.name.ends_with("_outer")))
            }
            _ => self.expr(expr, scope).and_then(|_| {
                Err(Error::invalid("a table-generating function such as explode is needed here").at(expr.at))
            }),
        }
    }

    fn call(&mut self, call: &Call, scope: &Scope) -> Result<Typed> {
        let Call { name, arguments, distinct, ignore_nulls, filter, over } = call;
        match (name.as_str(), self.state.macros.get(name)) {
            (_, Some(definition)) => {
                return self
                    .exprs(arguments, scope)
                    .and_then(|arguments| self.expand_macro(name, definition, arguments));
            }
            ("grouping" | "grouping_id", _) => {
                return self
                    .exprs(arguments, scope)
                    .and_then(|keys| self.grouping_bits(Some(keys).filter(|keys| !keys.is_empty()), scope));
            }
            ("input_file_name", _)
                if let Some(field) =
                    scope.fields.iter().find(|field| field.name == hiveql_catalogs::scan::Provider::FILE_NAME) =>
            {
                return Ok(field.value.clone());
            }
            _ => {}
        }
        let unknown = || {
            Error::invalid(format!("there is no function `{name}`"))
                .suggesting(name, functions::all().iter().map(|function| function.name))
        };
        let function = functions::find(name).ok_or_else(unknown)?;
        let is_grouping = function.kind == Kind::Aggregate && over.is_none();
        // Inside an aggregate, a column wins over an alias of the same name.
        let of_rows = (is_grouping && !scope.preferred.is_empty()).then(|| Scope {
            preferred: Vec::new(),
            fallback: scope.preferred.clone(),
            ..scope.clone()
        });
        let (arguments, argument_names) =
            self.arguments(name, arguments, *distinct, of_rows.as_ref().unwrap_or(scope))?;
        let arguments = arguments
            .into_iter()
            .map(|argument| if is_grouping { of_single_rows(argument, "another aggregate") } else { Ok(argument) })
            .try_collect()?;
        let filter = filter
            .as_ref()
            .map(|filter| self.row_condition(filter, scope, "FILTER"))
            .transpose()?
            .map(|filter| filter.expr);
        let window = over.as_ref().map(|spec| self.window(spec, scope)).transpose()?;
        let (distinct, ignore_nulls, lambda_depth) = (*distinct, *ignore_nulls, scope.lambda_depth);
        Ok(function.build(functions::Call {
            context: &self.context,
            name,
            arguments,
            argument_names,
            distinct,
            filter,
            ignore_nulls,
            window,
            lambda_depth,
        })?)
    }

    fn arguments(
        &mut self,
        function: &str,
        arguments: &[Expr],
        distinct: bool,
        scope: &Scope,
    ) -> Result<(Vec<Typed>, Vec<Option<String>>)> {
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for argument in arguments {
            let lambda_types = functions::lambda_parameter_types(&self.context, function, &values)?;
            match (&*argument.kind, lambda_types) {
                (ExprKind::Star(table), _) if function == "count" && table.is_empty() && !distinct => {}
                (ExprKind::Star(table), _) => self.star(table, scope).at(argument.at)?.into_iter().for_each(|field| {
                    values.push(field.value);
                    names.push(Some(field.name));
                }),
                (ExprKind::Lambda(parameters, body), Some(types)) if parameters.len() <= types.len() => {
                    let mut inner = Scope { lambda_depth: scope.lambda_depth + 1, ..scope.clone() };
                    inner.preferred.retain(|field| !parameters.iter().any(|name| name.is(&field.name)));
                    let parameters = parameters.iter().zip(types).enumerate();
                    inner.preferred.extend(parameters.map(|(index, (name, ty))| {
                        Field::new(&name.text, functions::lambda_parameter(scope.lambda_depth, index, ty))
                    }));
                    values.push(self.expr(body, &inner)?);
                }
                (_, Some(types)) => {
                    return Err(Error::invalid(format!(
                        "{function} needs a lambda here, of at most {} parameters",
                        types.len()
                    ))
                    .at(argument.at));
                }
                (kind, None) => {
                    values.push(self.expr(argument, scope)?);
                    names.push(if let ExprKind::Column(name) = kind { Some(name.last().text.clone()) } else { None });
                }
            }
        }
        Ok((values, names))
    }

    pub fn expand_macro(&mut self, name: &str, definition: &Macro, arguments: Vec<Typed>) -> Result<Typed> {
        if arguments.len() != definition.parameters.len() {
            return Err(Error::invalid(format!(
                "the macro {name} takes {} arguments, not {}",
                definition.parameters.len(),
                arguments.len()
            )));
        }
        let parameters = definition
            .parameters
            .iter()
            .zip(arguments)
            .map(|((name, ty), argument)| Ok(Field::new(&name.text, self.cast(argument, ty)?)));
        let scope = Scope { fields: parameters.collect::<Result<_>>()?, ..Scope::default() };
        self.expanding(&format!("the macro {name}"), |binder| binder.expr(&definition.body, &scope))
    }

    pub(super) fn sort_key(&self, key: &SortKey, value: Typed) -> SortExpr {
        let nulls_last_by_default = self.state.settings.flag("hive.default.nulls.last") == Some(true);
        SortExpr::new(value.expr, key.ascends, key.nulls_first.unwrap_or(key.ascends != nulls_last_by_default))
    }

    fn window(&mut self, spec: &WindowSpec, scope: &Scope) -> Result<Window> {
        let mut spec = spec.clone();
        for _ in 0..=scope.windows.len() {
            let Some(name) = spec.base.take() else { break };
            let found = scope.windows.iter().find(|(known, _)| known.is(&name.text));
            let (_, base) =
                found.ok_or_else(|| Error::invalid(format!("there is no window `{}`", name.text)).at(name.at))?.clone();
            spec = WindowSpec {
                base: base.base,
                partition_by: if spec.partition_by.is_empty() { base.partition_by } else { spec.partition_by },
                order_by: if spec.order_by.is_empty() { base.order_by } else { spec.order_by },
                frame: spec.frame.or(base.frame),
            };
        }
        let WindowSpec { base: None, partition_by, order_by, frame } = spec else {
            return Err(Error::invalid("a window refers to itself"));
        };
        let mut partition_by = self.exprs(&partition_by, scope)?;
        partition_by.retain(|key| key.constant().is_none());
        let keys: Vec<Typed> = order_by.iter().map(|key| self.expr(&key.value, scope)).try_collect()?;
        let frame = match frame {
            Some(frame) => self.frame(&frame, &keys)?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        let mut order_by = order_by.iter().zip(keys).map(|(key, value)| self.sort_key(key, value)).collect();
        frame.regularize_order_bys(&mut order_by)?;
        Ok(Window { partition_by: partition_by.into_iter().map(|key| key.expr).collect(), order_by, frame })
    }

    fn frame(&mut self, frame: &Frame, keys: &[Typed]) -> Result<WindowFrame> {
        let Frame { counts_rows, start, end } = frame;
        if matches!(
            (start, end),
            (Bound::Following(None), _)
                | (_, Bound::Preceding(None))
                | (Bound::Following(_), Bound::Preceding(_) | Bound::Current)
                | (Bound::Current, Bound::Preceding(_))
        ) {
            return Err(Error::invalid("the window's frame ends before it starts"));
        }
        let mut bound = |bound: &Bound| {
            let mut distance = |distance: &Option<Expr>| {
                distance.as_ref().map_or(Ok(ScalarValue::UInt64(None)), |distance| {
                    self.distance(distance, *counts_rows, keys).at(distance.at)
                })
            };
            Ok::<_, Error>(match bound {
                Bound::Preceding(amount) => WindowFrameBound::Preceding(distance(amount)?),
                Bound::Current => WindowFrameBound::CurrentRow,
                Bound::Following(amount) => WindowFrameBound::Following(distance(amount)?),
            })
        };
        Ok(WindowFrame::new_bounds(
            if *counts_rows { WindowFrameUnits::Rows } else { WindowFrameUnits::Range },
            bound(start)?,
            bound(end)?,
        ))
    }

    /// DataFusion takes the distance of a range as text, which it reads in the type of the key.
    fn distance(&mut self, distance: &Expr, counts_rows: bool, keys: &[Typed]) -> Result<ScalarValue> {
        if counts_rows {
            return Ok(ScalarValue::UInt64(Some(self.count(distance, "a frame")? as u64)));
        }
        let distance = self.standalone(distance)?;
        let ([key], Some(value)) = (keys, distance.constant()) else {
            return Err(Error::invalid("a RANGE with a distance needs a constant, and exactly one ORDER BY key"));
        };
        let number = Printer::new(&value.to_array()?, &distance.ty, Style::Cast, self.context.semantics).text(0);
        Ok(ScalarValue::Utf8(Some(match (&key.ty, value) {
            (ty, _) if ty.is_numeric() && distance.ty.is_numeric() => number,
            (ty, ScalarValue::DurationMicrosecond(Some(micros))) if ty.is_temporal() => {
                format!("{micros} microseconds")
            }
            (ty, ScalarValue::IntervalYearMonth(Some(months))) if ty.is_temporal() => format!("{months} months"),
            (Type::Date, _) => format!("{number} days"),
            (Type::Timestamp | Type::Instant, _) => format!("{number} seconds"),
            (ty, _) => return Err(Error::invalid(format!("a RANGE with a distance cannot be ordered by {ty}"))),
        })))
    }

    /// A constant number of rows.
    pub(super) fn count(&mut self, expr: &Expr, clause: &str) -> Result<usize> {
        let count = self.standalone(expr)?.as_integer().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| {
            Error::invalid(format!("{clause} needs a constant number of rows, of 0 or more")).at(expr.at)
        })
    }

    /// Computes each window function that the values use, and makes them read its result.
    pub(super) fn add_windows(
        &mut self,
        mut plan: datafusion::logical_expr::LogicalPlan,
        values: &mut [&mut Typed],
    ) -> Result<datafusion::logical_expr::LogicalPlan> {
        use datafusion::common::tree_node::TreeNode;
        use datafusion::logical_expr::{Expr as Planned, LogicalPlan};
        let is_window = |part: &Planned| matches!(part, Planned::WindowFunction(_));
        // A window function may be the argument of another, so the innermost come first.
        while values.iter().any(|value| plans::contains(&value.expr, is_window)) {
            let mut found = indexmap::IndexMap::<Planned, String>::new();
            for value in values.iter_mut() {
                plans::replace(&mut value.expr, |part| {
                    let is_innermost =
                        is_window(part) && !part.exists(|inner| Ok(is_window(inner) && !std::ptr::eq(inner, part)))?;
                    Ok(is_innermost
                        .then(|| plans::column(found.entry(part.clone()).or_insert_with(|| self.ids.next("window")))))
                })?;
            }
            let mut by_order = indexmap::IndexMap::<_, Vec<Planned>>::new();
            for (function, id) in found {
                let Planned::WindowFunction(window) = &function else { continue };
                by_order
                    .entry((window.params.partition_by.clone(), window.params.order_by.clone()))
                    .or_default()
                    .push(function.alias(id));
            }
            for functions in by_order.into_values() {
                plan = LogicalPlan::Window(datafusion::logical_expr::Window::try_new(functions, Arc::new(plan))?);
            }
        }
        Ok(plan)
    }
}
