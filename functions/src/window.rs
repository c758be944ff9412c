use std::sync::Arc;

use datafusion::common::{plan_datafusion_err, plan_err};
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{Expr, WindowFunctionDefinition, WindowUDF, cast};
use hiveql_types::Type;

use crate::table::{Function, function};
use crate::{Call, Result, Typed, Window, coerce};

pub const FUNCTIONS: &[Function] = &[
    function("row_number()", "The row's place in its partition, from 1.", |call| {
        counter(&call, row_number::row_number_udwf(), Vec::new())
    }),
    function("rank([ignored, ...])", "The place of the row's first peer.", |call| {
        counter(&call, rank::rank_udwf(), Vec::new())
    }),
    function("dense_rank([ignored, ...])", "The place of the row's group of peers.", |call| {
        counter(&call, rank::dense_rank_udwf(), Vec::new())
    }),
    function("percent_rank([ignored, ...])", "`(rank - 1) / (rows - 1)`.", |call| {
        over(&call, rank::percent_rank_udwf(), Vec::new(), Type::Double)
    }),
    function("cume_dist([ignored, ...])", "The share of rows up to the row's last peer.", |call| {
        over(&call, cume_dist::cume_dist_udwf(), Vec::new(), Type::Double)
    }),
    function("ntile(count)", "Which of `count` nearly equal groups holds the row.", |call| {
        counter(&call, ntile::ntile_udwf(), vec![positive(&call, 0)?])
    }),
    function("lag(value[, rows, default])", "The value that many rows earlier.", |call| {
        neighbour(call, lead_lag::lag_udwf())
    }),
    function("lead(value[, rows, default])", "The value that many rows later.", |call| {
        neighbour(call, lead_lag::lead_udwf())
    }),
    function("nth_value(value, place)", "The value in that row of the frame, from 1.", |call| {
        over(&call, nth_value::nth_value_udwf(), vec![call.get(0), positive(&call, 1)?], call.ty(0).clone())
    }),
];

/// A function over the call's window.
pub(crate) fn over(
    call: &Call,
    function: impl Into<WindowFunctionDefinition>,
    arguments: Vec<Typed>,
    ty: Type,
) -> Result<Typed> {
    let Window { partition_by, order_by, frame } =
        call.window.clone().ok_or_else(|| plan_datafusion_err!("{} needs an OVER clause", call.name))?;
    let params = WindowFunctionParams {
        args: arguments.into_iter().map(|argument| argument.expr).collect(),
        partition_by,
        order_by,
        window_frame: frame,
        filter: call.filter.clone().map(Box::new),
        null_treatment: call.ignore_nulls.then_some(NullTreatment::IgnoreNulls),
        distinct: call.distinct,
    };
    Ok(Typed { expr: Expr::WindowFunction(Box::new(WindowFunction { fun: function.into(), params })), ty })
}

fn counter(call: &Call, function: Arc<WindowUDF>, arguments: Vec<Typed>) -> Result<Typed> {
    if !call.is_hive() && call.window.as_ref().is_some_and(|window| window.order_by.is_empty()) {
        return plan_err!("in Spark, the window of {} needs an ORDER BY", call.name);
    }
    Ok(Typed::new(cast(over(call, function, arguments, Type::Int)?.expr, Type::Int.arrow()), Type::Int))
}

fn positive(call: &Call, index: usize) -> Result<Typed> {
    match call.constant_integer(index)? {
        count @ 1.. => Ok(count.into()),
        count => plan_err!("{} needs a number above 0, not {count}", call.name),
    }
}

fn neighbour(call: Call, function: Arc<WindowUDF>) -> Result<Typed> {
    let call = call.or(1, 1).or(2, Typed::null(Type::Null));
    let rows = Typed::from(call.constant_integer(1)?.clamp(i32::MIN.into(), i32::MAX.into()));
    let ty = if call.is_hive() && *call.ty(0) != Type::Null {
        call.ty(0).clone()
    } else {
        coerce::common_of(call.context, [call.ty(0), call.ty(2)])?
    };
    let (value, default) = (call.cast(call.get(0), &ty)?, call.cast(call.get(2), &ty)?);
    if default.constant().is_some() {
        return over(&call, function, vec![value, rows, default], ty);
    }
    // DataFusion takes only a constant default, so a second call tells where there is no such row.
    let exists = over(&call, function.clone(), vec![true.into(), rows.clone(), false.into()], Type::Boolean)?;
    call.invoke("if", [exists, over(&call, function, vec![value, rows], ty)?, default])
}
