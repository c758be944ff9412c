//! Intervals, and arithmetic on them and on dates and timestamps.

use datafusion::common::{ScalarValue, plan_err};
use hiveql_types::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use hiveql_types::{Type, decimal};

use super::Arithmetic::{self, *};
use super::negate;
use crate::rows::{Clock, Day, Micros, Months};
use crate::{Call, Context, Result, Typed};

/// `INTERVAL amount unit`, where the unit is singular and in lower case.
pub fn interval(context: &Context, amount: Typed, unit: &str) -> Result<Typed> {
    let call = Call::new(context, unit, [amount]);
    let micros = match unit {
        "year" => return rows!(call, |years: i32| -> Months { years.checked_mul(12) }),
        "quarter" => return rows!(call, |quarters: i32| -> Months { quarters.checked_mul(3) }),
        "month" => return rows!(call, |months: i32| -> Months { Some(months) }),
        "week" => 7 * MICROS_PER_DAY,
        "day" => MICROS_PER_DAY,
        "hour" => MICROS_PER_HOUR,
        "minute" => MICROS_PER_MINUTE,
        "second" => MICROS_PER_SECOND,
        "millisecond" => 1000,
        "microsecond" => 1,
        _ => return plan_err!("`{unit}` is not a unit of time"),
    };
    Ok(call.kernel([call.argument(0, &Type::Decimal(27, 9))?], Type::DayTime, move |arguments| {
        use arrow::array::AsArray;
        use arrow::datatypes::{Decimal128Type, DurationMicrosecondType};
        let convert = |nanos: i128| (nanos.checked_mul(micros.into())? / decimal::POWERS[9]).try_into().ok();
        Ok(std::sync::Arc::new(
            arguments.arrays[0].as_primitive::<Decimal128Type>().unary_opt::<_, DurationMicrosecondType>(convert),
        ))
    }))
}

pub(super) fn arithmetic(call: Call, operation: Arithmetic) -> Result<Typed> {
    use Type::*;
    let context = call.context;
    let is_time = |ty: &Type| ty.is_temporal() || ty.is_text();
    let (left, right) = (call.ty(0).clone(), call.ty(1).clone());
    match (&left, operation, &right) {
        (Null, ..) | (.., Null) => Ok(Typed::null(if left == Null { right } else { left })),
        (_, Add, _) if is_time(&right) && !is_time(&left) => arithmetic(call.with([call.get(1), call.get(0)]), Add),
        (_, Multiply, _) if left.is_numeric() => arithmetic(call.with([call.get(1), call.get(0)]), Multiply),
        (_, Subtract, _) if right.is_interval() || right.is_integer() => {
            arithmetic(Call::new(context, "+", [call.get(0), negate(context, call.get(1))?]), Add)
        }
        (Date, Add, _) if right.is_integer() => call.invoke("date_add", call.arguments.clone()),
        (YearMonth, Add, YearMonth) => rows!(call, |left: Months, right: Months| -> Months { left.checked_add(right) }),
        (DayTime, Add, DayTime) => rows!(call, |left: Micros, right: Micros| -> Micros { left.checked_add(right) }),
        (YearMonth | DayTime, Multiply | Divide, _) if right.is_numeric() => {
            let scale = move |amount: f64, factor: f64| {
                Some(if operation == Divide { amount / factor } else { amount * factor }.round())
                    .filter(|result| result.is_finite())
            };
            match left {
                YearMonth => {
                    rows!(call, |months: Months, factor: f64| -> Months { Some(scale(months.into(), factor)? as i32) })
                }
                _ => {
                    rows!(call, |micros: Micros, factor: f64| -> Micros { Some(scale(micros as f64, factor)? as i64) })
                }
            }
        }
        (Date, Add, YearMonth) => {
            rows!(call, |day: Day, months: Months| -> Day { Some(Civil::from_days(day).add_months(months).days()) })
        }
        (_, Add, YearMonth | DayTime) if is_time(&left) => {
            let moved = match right {
                YearMonth => rows!(call, |clock: Clock, months: Months| -> Clock {
                    let (day, time) = calendar::split(clock);
                    calendar::midnight(Civil::from_days(day).add_months(months).days()).checked_add(time)
                }),
                // Spark adds the days on the calendar, and the rest as elapsed time.
                _ if left == Instant => {
                    let zone = context.semantics.zone;
                    return rows!(call, |clock: Clock, micros: Micros| -> crate::rows::Moment {
                        zone.to_instant(clock.checked_add(micros - micros % MICROS_PER_DAY)?)
                            .checked_add(micros % MICROS_PER_DAY)
                    });
                }
                _ => rows!(call, |clock: Clock, micros: Micros| -> Clock { clock.checked_add(micros) }),
            };
            let is_days = matches!(call.arguments[1].constant(), Some(ScalarValue::DurationMicrosecond(Some(micros))) if micros % MICROS_PER_DAY == 0)
                || matches!(&call.arguments[1].expr, datafusion::logical_expr::Expr::ScalarFunction(made) if matches!(made.name(), "day" | "week"));
            call.cast(
                moved?,
                &match left {
                    Date if is_days && !call.is_hive() => Date,
                    Timestamp | Instant => left,
                    _ if left.is_text() && !call.is_hive() => String,
                    _ => context.semantics.dialect.timestamp(),
                },
            )
        }
        (_, Subtract, _) if is_time(&left) && is_time(&right) => {
            rows!(call, |left: Clock, right: Clock| -> Micros { left.checked_sub(right) })
        }
        _ => plan_err!("cannot compute {left} {} {right}", call.name),
    }
}
