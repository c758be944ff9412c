use hiveql_types::Type;

use crate::table::{Function, function};

pub const FUNCTIONS: &[Function] = &[
    function(
        "int|bigint|smallint|tinyint|double|float|decimal|boolean|string|binary|date(value)",
        "The value cast to the type of that name.",
        |call| {
            call.cast(call.get(0), &Type::primitive(call.name, &[]).map_err(datafusion::error::DataFusionError::Plan)?)
        },
    ),
    function("timestamp(value)", "The value cast to `TIMESTAMP`.", |call| {
        call.cast(call.get(0), &call.context.semantics.dialect.timestamp())
    }),
    function(
        "udftoboolean|udftobyte|udftoshort|udftointeger|udftolong|udftofloat|udftodouble|udftostring(value)",
        "Hive's inner names for casts, which its stored views use.",
        |call| {
            call.invoke(
                &Type::primitive(&call.name["udfto".len()..], &[])
                    .map_err(datafusion::error::DataFusionError::Plan)?
                    .to_string(),
                [call.get(0)],
            )
        },
    ),
    function("interval_year_month(text)", "An interval from text like `1-2`.", |call| {
        call.cast(call.get(0), &Type::YearMonth)
    }),
    function("interval_day_time(text)", "An interval from text like `1 02:03:04`.", |call| {
        call.cast(call.get(0), &Type::DayTime)
    }),
    function("typeof(value)", "The name of the value's type.", |call| {
        Ok(call.ty(0).name_in(call.context.semantics.dialect).into())
    }),
];
