mod collect_set;
mod distribution;
mod ngrams;
mod recomputed;

use std::sync::Arc;

use datafusion::common::plan_err;
use datafusion::functions_aggregate::{
    array_agg, average, bit_and_or_xor, bool_and_or, correlation, count, covariance, first_last, min_max, regr, stddev,
    sum, variance,
};
use datafusion::functions_window::nth_value;
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{AggregateUDF, Expr, cast};
use hiveql_types::Type;
use hiveql_types::decimal::MAX_PRECISION;
use itertools::Itertools;

use crate::operators::{self, field_at, is_null, not, number};
use crate::table::{Function, function};
use crate::{Call, Result, Typed, coerce, window};

pub const FUNCTIONS: &[Function] = &[
    function("count([value, ...])", "The number of rows, or of those where no value is NULL.", count),
    function("approx_count_distinct(value[, error])", "The number of distinct values, exactly.", |call| {
        count(Call { distinct: true, ..call.with([call.get(0)]) })
    }),
    function("count_if(condition)", "The number of rows where the condition is true.", |call| {
        count(only_where(&call.with([]), coerce::condition(call.context, call.get(0))?))
    }),
    function("sum(x)", "The sum. Integers wrap, and decimals give NULL on overflow.", |call| sum(&call)),
    function("try_sum(x)", "The sum, or NULL on overflow.", |call| match call.ty(0).is_integer() {
        true => {
            let exact = sum(&call.with([call.argument(0, &Type::Decimal(19, 0))?]))?;
            call.cast(call.cast(exact, &Type::String)?, &Type::BigInt)
        }
        false => sum(&call),
    }),
    function("avg|mean|try_avg(x)", "The mean.", average),
    function("min(value)", "The least value.", |call| extreme(&call, min_max::min_udaf(), call.get(0))),
    function("max(value)", "The greatest value.", |call| extreme(&call, min_max::max_udaf(), call.get(0))),
    function("min_by(value, key)", "The value in the row with the least key.", |call| {
        extreme_by(call, min_max::min_udaf())
    }),
    function("max_by(value, key)", "The value in the row with the greatest key.", |call| {
        extreme_by(call, min_max::max_udaf())
    }),
    function("first_value|first|any_value(value[, skip_nulls])", "The first value.", |call| end(call, true)),
    function("last_value|last(value[, skip_nulls])", "The last value.", |call| end(call, false)),
    function("collect_list|array_agg(value)", "The values that are not NULL, as an array.", |call| {
        collect(&call, call.get(0))
    }),
    function("collect_set(value)", "The distinct values that are not NULL, as an array.", |call| {
        collect(&Call { distinct: true, ..call.clone() }, call.get(0))
    }),
    function("bool_and|every(condition)", "Whether all are true.", |call| {
        apply(&call, bool_and_or::bool_and_udaf(), call.all_as(&Type::Boolean)?, Type::Boolean)
    }),
    function("bool_or|any|some(condition)", "Whether any is true.", |call| {
        apply(&call, bool_and_or::bool_or_udaf(), call.all_as(&Type::Boolean)?, Type::Boolean)
    }),
    function("bit_and(n)", "The bitwise AND.", |call| bitwise(call, bit_and_or_xor::bit_and_udaf())),
    function("bit_or(n)", "The bitwise OR.", |call| bitwise(call, bit_and_or_xor::bit_or_udaf())),
    function("bit_xor(n)", "The bitwise exclusive OR.", |call| bitwise(call, bit_and_or_xor::bit_xor_udaf())),
    function("var_pop(x)", "The variance of a population.", |call| statistic(&call, variance::var_pop_udaf())),
    function("var_samp(x)", "The variance of a sample.", |call| statistic(&call, variance::var_samp_udaf())),
    function("variance(x)", "`var_pop` in Hive, `var_samp` in Spark.", |call| {
        statistic(&call, if call.is_hive() { variance::var_pop_udaf() } else { variance::var_samp_udaf() })
    }),
    function("stddev_pop(x)", "The standard deviation of a population.", |call| {
        statistic(&call, stddev::stddev_pop_udaf())
    }),
    function("stddev_samp(x)", "The standard deviation of a sample.", |call| statistic(&call, stddev::stddev_udaf())),
    function("stddev|std(x)", "`stddev_pop` in Hive, `stddev_samp` in Spark.", |call| {
        statistic(&call, if call.is_hive() { stddev::stddev_pop_udaf() } else { stddev::stddev_udaf() })
    }),
    function("covar_pop(x, y)", "The covariance of a population.", |call| {
        statistic(&call, covariance::covar_pop_udaf())
    }),
    function("covar_samp(x, y)", "The covariance of a sample.", |call| statistic(&call, covariance::covar_samp_udaf())),
    function("corr(x, y)", "Pearson's correlation.", |call| statistic(&call, correlation::corr_udaf())),
    function("regr_count(y, x)", "The number of pairs without NULL.", count),
    function("regr_avgx(y, x)", "The mean of `x` over the pairs.", |call| {
        average(only_where(&call.with([call.get(1)]), not(is_null(call.get(0)))))
    }),
    function("regr_avgy(y, x)", "The mean of `y` over the pairs.", |call| {
        average(only_where(&call.with([call.get(0)]), not(is_null(call.get(1)))))
    }),
    function("regr_slope(y, x)", "The slope of the least-squares line.", |call| {
        statistic(&call, regr::regr_slope_udaf())
    }),
    function("regr_intercept(y, x)", "The intercept of the least-squares line.", |call| {
        statistic(&call, regr::regr_intercept_udaf())
    }),
    function("regr_r2(y, x)", "The coefficient of determination.", |call| {
        // A level line explains all there is of a constant `y`.
        let is_level = operators::compare(
            call.context,
            statistic(&call, regr::regr_syy_udaf())?,
            operators::Comparison::Equal,
            0.into(),
        )?;
        let has_line = operators::compare(
            call.context,
            statistic(&call, regr::regr_sxx_udaf())?,
            operators::Comparison::Greater,
            0.into(),
        )?;
        let level = Typed::new(is_level.expr.and(has_line.expr), Type::Boolean);
        operators::case(call.context, vec![(level, 1.into())], Some(statistic(&call, regr::regr_r2_udaf())?))
    }),
    function("regr_sxx(y, x)", "The sum of the squared deviations of `x`.", |call| {
        statistic(&call, regr::regr_sxx_udaf())
    }),
    function("regr_syy(y, x)", "The sum of the squared deviations of `y`.", |call| {
        statistic(&call, regr::regr_syy_udaf())
    }),
    function("regr_sxy(y, x)", "The sum of the products of the deviations.", |call| {
        statistic(&call, regr::regr_sxy_udaf())
    }),
    function("skewness(x)", "The skewness.", |call| distribution::moment(call, 3)),
    function("kurtosis(x)", "The excess kurtosis.", |call| distribution::moment(call, 4)),
    function("median(x)", "The median.", |call| distribution::percentile(call.or(1, 0.5))),
    function(
        "percentile(x, fraction[, frequency])",
        "The exact percentile for a fraction, or for an array of them.",
        distribution::percentile,
    ),
    function(
        "percentile_approx|approx_percentile(x, fraction[, accuracy])",
        "The percentile that Hive or Spark estimates, from all the values.",
        distribution::percentile,
    ),
    function(
        "percentile_cont|percentile_disc(x, ascending, fraction)",
        "Written `percentile_cont(fraction) WITHIN GROUP (ORDER BY x)`: interpolated, or one of the values.",
        |call| {
            let signed = |value: Typed| {
                Ok::<_, datafusion::error::DataFusionError>(if call.arguments[1].as_boolean() == Some(true) {
                    value
                } else {
                    operators::negate(call.context, value)?
                })
            };
            signed(distribution::percentile(call.with([signed(call.argument(0, &Type::Double)?)?, call.get(2)]))?)
        },
    ),
    function(
        "ngrams(words, n, top[, precision])",
        "The most frequent runs of `n` words, from arrays of words or of sentences.",
        |call| ngrams::most_frequent(&call, vec![None; call.constant_integer(1)?.clamp(1, 1000) as usize]),
    ),
    function(
        "context_ngrams(words, context, top[, precision])",
        "The words that most often fill the NULLs of an array of words.",
        ngrams::in_context,
    ),
    function("$sum0(x)", "The sum, or 0 for no values.", |call| call.invoke("nvl", [sum(&call)?, 0.into()])),
    function("mode(value)", "The most frequent value.", distribution::mode),
    function(
        "histogram_numeric(x, bins)",
        "A histogram, as the centre `x` and height `y` of each bin.",
        distribution::histogram,
    ),
];

/// An aggregate over the group or, with `OVER`, over the frame.
fn apply(call: &Call, function: Arc<AggregateUDF>, arguments: Vec<Typed>, ty: Type) -> Result<Typed> {
    if call.window.is_some() {
        let can_retract = !call.distinct && matches!(function.name(), "count" | "sum" | "avg" | "min" | "max");
        return window::over(call, if can_retract { function } else { recomputed::wrap(function) }, arguments, ty);
    }
    let arguments = arguments.into_iter().map(|argument| argument.expr).collect();
    let nulls = call.ignore_nulls.then_some(NullTreatment::IgnoreNulls);
    let aggregate = AggregateFunction::new_udf(
        function,
        arguments,
        call.distinct,
        call.filter.clone().map(Box::new),
        Vec::new(),
        nulls,
    );
    Ok(Typed { expr: Expr::AggregateFunction(aggregate), ty })
}

fn only_where<'a>(call: &Call<'a>, condition: Typed) -> Call<'a> {
    Call { filter: call.filter.clone().into_iter().chain([condition.expr]).reduce(Expr::and), ..call.clone() }
}

fn count(call: Call) -> Result<Typed> {
    let (call, counted) = match &call.arguments[..] {
        [] => (call.clone(), 1i64.into()),
        [value] if value.ty == Type::Null => (call.clone(), call.cast(value.clone(), &Type::Int)?),
        [value] => (call.clone(), value.clone()),
        values => {
            let any_null = operators::any(values.iter().cloned().map(is_null).collect_vec());
            let row = if call.distinct { call.invoke("struct", values)? } else { 1i64.into() };
            (call.clone(), call.invoke("if", [any_null, Typed::null(Type::Null), row])?)
        }
    };
    apply(&call, count::count_udaf(), vec![counted], Type::BigInt)
}

/// An argument as a number. Hive counts a timestamp in seconds.
fn summand(call: &Call, index: usize) -> Result<Typed> {
    if matches!(call.ty(index), Type::Timestamp | Type::Instant) {
        call.cast(call.get(index), &Type::Double)
    } else {
        number(call, index)
    }
}

/// In Hive's sums, a text that is no number counts as zero.
fn term(call: &Call) -> Result<Typed> {
    let value = summand(call, 0)?;
    if !(call.is_hive() && call.ty(0).is_text()) {
        return Ok(value);
    }
    operators::case(call.context, vec![(not(is_null(call.get(0))), call.invoke("coalesce", [value, 0.into()])?)], None)
}

fn sum(call: &Call) -> Result<Typed> {
    let value = term(call)?;
    let Type::Decimal(precision, scale) = value.ty else {
        let ty = if value.ty.is_integer() { Type::BigInt } else { Type::Double };
        return apply(call, sum::sum_udaf(), vec![call.cast(value, &ty)?], ty);
    };
    let ty = Type::Decimal(MAX_PRECISION.min(precision + 10), scale);
    if precision + 10 <= MAX_PRECISION {
        return apply(call, sum::sum_udaf(), vec![value], ty);
    }
    // DataFusion's sum wraps, so one that could overflow is taken in 256 bits.
    let wide =
        Typed { expr: cast(value.expr, arrow::datatypes::DataType::Decimal256(60, scale as i8)), ty: ty.clone() };
    let total = apply(call, sum::sum_udaf(), vec![wide], ty.clone())?;
    Ok(Typed::new(datafusion::logical_expr::try_cast(total.expr, ty.arrow()), ty))
}

fn average(call: Call) -> Result<Typed> {
    let value = term(&call)?;
    let Type::Decimal(precision, scale) = value.ty else {
        return apply(&call, average::avg_udaf(), vec![call.cast(value, &Type::Double)?], Type::Double);
    };
    let finer = (scale + 4).min(if call.is_hive() { MAX_PRECISION - (precision - scale) } else { MAX_PRECISION });
    let ty = Type::Decimal(MAX_PRECISION.min(precision - scale + finer), finer);
    operators::divide_as(call.context, sum(&call)?, count(call.clone())?, ty)
}

fn extreme(call: &Call, function: Arc<AggregateUDF>, value: Typed) -> Result<Typed> {
    let ty = value.ty.clone();
    apply(&Call { distinct: false, ..call.clone() }, function, vec![value], ty)
}

fn extreme_by(call: Call, function: Arc<AggregateUDF>) -> Result<Typed> {
    let pair = call.invoke("struct", [call.get(1), call.get(0)])?;
    Ok(field_at(call.context, extreme(&only_where(&call, not(is_null(call.get(1)))), function, pair)?, 1))
}

fn end(call: Call, is_first: bool) -> Result<Typed> {
    let call = call.or(1, false);
    let Some(skips_nulls) = call.arguments[1].as_boolean() else {
        return plan_err!("the second argument of {} must be true or false", call.name);
    };
    let (value, ty) = (vec![call.get(0)], call.ty(0).clone());
    let call = Call { ignore_nulls: call.ignore_nulls || skips_nulls, ..call };
    match (call.window.is_some() && call.filter.is_none(), is_first) {
        (true, true) => window::over(&call, nth_value::first_value_udwf(), value, ty),
        (true, false) => window::over(&call, nth_value::last_value_udwf(), value, ty),
        (false, true) => apply(&call, first_last::first_value_udaf(), value, ty),
        (false, false) => apply(&call, first_last::last_value_udaf(), value, ty),
    }
}

fn collect(call: &Call, value: Typed) -> Result<Typed> {
    let ty = Type::array(value.ty.clone());
    let function = if call.distinct { collect_set::function() } else { array_agg::array_agg_udaf() };
    let collected = apply(&Call { distinct: false, ignore_nulls: true, ..call.clone() }, function, vec![value], ty)?;
    call.invoke("nvl", [collected, call.invoke("array", [])?])
}

fn bitwise(call: Call, function: Arc<AggregateUDF>) -> Result<Typed> {
    if call.ty(0).is_integer() {
        apply(&call, function, vec![call.get(0)], call.ty(0).clone())
    } else {
        Err(call.mismatch(0, "an integer"))
    }
}

fn statistic(call: &Call, function: Arc<AggregateUDF>) -> Result<Typed> {
    let values = (0..call.arguments.len()).map(|index| call.cast(summand(call, index)?, &Type::Double));
    apply(call, function, values.try_collect()?, Type::Double)
}
