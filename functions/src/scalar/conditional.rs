use arrow::array::{Array, AsArray, NullArray};
use arrow::compute::is_not_null;
use arrow::compute::kernels::zip::zip;
use datafusion::common::exec_err;
use datafusion::functions::core;
use hiveql_types::Type;
use std::sync::Arc;

use crate::operators::{self, Comparison, compare, is_null, not};
use crate::table::{Function, function};
use crate::{Call, Result, Typed, coerce};

pub const FUNCTIONS: &[Function] = &[
    function("if(condition, then, otherwise)", "`then` if the condition is true, else `otherwise`.", |call| {
        operators::case(call.context, vec![(call.get(0), call.get(1))], Some(call.get(2)))
    }),
    function("coalesce|nvl|ifnull(value[, ...])", "The first value that is not NULL.", coalesce),
    function("nvl2(value, then, otherwise)", "`then` if the value is not NULL, else `otherwise`.", |call| {
        call.invoke("if", [not(is_null(call.get(0))), call.get(1), call.get(2)])
    }),
    function("nullif(value, other)", "NULL if the two are equal, else the first.", |call| {
        call.invoke(
            "if",
            [compare(call.context, call.get(0), Comparison::Equal, call.get(1))?, Typed::null(Type::Null), call.get(0)],
        )
    }),
    function("nanvl(value, other)", "The value unless it is NaN, else the other.", |call| {
        call.invoke("if", [call.invoke("isnan", [call.get(0)])?, call.argument(1, &Type::Double)?, call.get(0)])
    }),
    function("isnan(value)", "Whether the value is NaN.", |call| {
        call.invoke("nvl", [rows!(call, |value: f64| -> bool { Some(value.is_nan()) })?, false.into()])
    }),
    function("isnull(value)", "Whether the value is NULL.", |call| Ok(is_null(call.get(0)))),
    function("isnotnull(value)", "Whether the value is not NULL.", |call| Ok(not(is_null(call.get(0))))),
    function("istrue(condition)", "Whether the condition is true.", |call| is(&call, true)),
    function("isfalse(condition)", "Whether the condition is false.", |call| is(&call, false)),
    function("isnottrue(condition)", "Whether the condition is false or NULL.", |call| is(&call, true).map(not)),
    function("isnotfalse(condition)", "Whether the condition is true or NULL.", |call| is(&call, false).map(not)),
    function("equal_null(left, right)", "`left <=> right`.", |call| {
        compare(call.context, call.get(0), Comparison::Same, call.get(1))
    }),
    function(
        "greatest(value, other[, ...])",
        "The greatest value. A NULL gives NULL in Hive, and is skipped in Spark.",
        extreme,
    ),
    function(
        "least(value, other[, ...])",
        "The least value. A NULL gives NULL in Hive, and is skipped in Spark.",
        extreme,
    ),
    function(
        "assert_true(condition[, message])",
        "NULL if the condition is true; otherwise the statement fails.",
        assert_true,
    ),
    function(
        "enforce_constraint(condition)",
        "True, unless the condition is false; then the statement fails.",
        |call| {
            call.invoke(
                "isnull",
                [assert_true(call.with([not(is(&call, false)?), "a constraint is violated".into()]))?],
            )
        },
    ),
    function("raise_error(message)", "Fails the statement.", |call| {
        assert_true(call.with([false.into(), call.get(0)]))
    }),
];

fn is(call: &Call, truth: bool) -> Result<Typed> {
    compare(call.context, coerce::condition(call.context, call.get(0))?, Comparison::Same, truth.into())
}

fn coalesce(call: Call) -> Result<Typed> {
    let (mut values, ty) = coerce::unify(call.context, call.arguments.clone())?;
    // A later value that may fail or differ must be computed only where it is needed.
    if let Some(last) = values.pop_if(|_| call.arguments[1..].iter().any(|value| value.expr.is_volatile())) {
        return operators::case(
            call.context,
            values.into_iter().map(|value| (not(is_null(value.clone())), value)).collect(),
            Some(last),
        );
    }
    Ok(call.kernel(values, ty, |arguments| {
        (1..arguments.arrays.len()).try_fold(arguments.full(0)?, |found, next| match found.null_count() {
            0 => Ok(found),
            _ => Ok(zip(&is_not_null(&found)?, &found, &arguments.full(next)?)?),
        })
    }))
}

fn extreme(call: Call) -> Result<Typed> {
    let is_numeric = call.is_hive()
        && call.arguments.iter().any(|value| value.ty.is_numeric())
        && call.arguments.iter().any(|value| value.ty.is_text());
    let (values, ty) = if is_numeric {
        (call.all_as(&Type::Double)?, Type::Double)
    } else {
        coerce::unify(call.context, call.arguments.clone())?
    };
    if ty == Type::Null {
        return Ok(Typed::null(ty));
    }
    let any_null = operators::any(values.iter().cloned().map(is_null).collect::<Vec<_>>());
    let extreme = call.native(if call.name == "least" { core::least() } else { core::greatest() }, values, ty)?;
    if call.is_hive() { call.invoke("if", [any_null, Typed::null(Type::Null), extreme]) } else { Ok(extreme) }
}

fn assert_true(call: Call) -> Result<Typed> {
    let call = call.or(1, "assertion failed");
    let arguments = [coerce::condition(call.context, call.get(0))?, call.argument(1, &Type::String)?];
    Ok(call.volatile(arguments, Type::Null, |arguments| {
        match arguments.arrays[0].as_boolean().iter().position(|holds| holds != Some(true)) {
            Some(row) => exec_err!("{}", arguments.full(1)?.as_string_view().value(row)),
            None => Ok(Arc::new(NullArray::new(arguments.rows))),
        }
    }))
}
