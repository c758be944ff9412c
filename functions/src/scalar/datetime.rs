use std::sync::Arc;

use arrow::array::{BinaryViewBuilder, StringViewArray};
use datafusion::common::{ScalarValue, exec_datafusion_err, plan_err};
use hiveql_types::calendar::{
    self, Civil, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, weekday,
};
use hiveql_types::{Type, Zone};

use super::rounding::{self, Mode};
use crate::java::Compiled;
use crate::java::date_pattern::{DatePattern, WEEKDAYS};
use crate::operators::{self, Arithmetic, arithmetic, interval};
use crate::rows::{Clock, Day, Micros, Moment, Months, Reader, Str};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

pub const FUNCTIONS: &[Function] = &[
    function("current_timestamp|now()", "When the statement began.", |call| call.cast(now(&call), &timestamp(&call))),
    function("localtimestamp()", "The clock's reading when the statement began.", |call| {
        call.cast(now(&call), &Type::Timestamp)
    }),
    function("current_date|curdate()", "The day on which the statement began.", |call| {
        call.cast(now(&call), &Type::Date)
    }),
    function("current_timezone()", "The session's zone.", |call| Ok(call.context.semantics.zone.to_string().into())),
    function(
        "year|quarter|month|day|dayofmonth|dayofweek|weekday|dayofyear|weekofyear|hour|minute|second(time)",
        "That part of a date, timestamp or interval. Sunday is `dayofweek` 1, and Monday `weekday` 0.",
        |call| part(&call, call.name),
    ),
    function("date_part|datepart|extract(unit, time)", "A part of a date, timestamp or interval.", extract),
    function("to_date(time[, pattern])", "The date.", |call| match call.arguments.len() {
        1 => call.cast(call.get(0), &Type::Date),
        _ => call.cast(parse(call.clone())?, &Type::Date),
    }),
    function("to_timestamp|try_to_timestamp(text[, pattern])", "The timestamp, or NULL.", |call| {
        to_timestamp(&call, timestamp(&call))
    }),
    function("to_timestamp_ltz(text[, pattern])", "The point in time, or NULL.", |call| {
        to_timestamp(&call, Type::Instant)
    }),
    function("to_timestamp_ntz(text[, pattern])", "The timestamp with no zone, or NULL.", |call| {
        to_timestamp(&call, Type::Timestamp)
    }),
    function(
        "unix_timestamp|to_unix_timestamp([time, pattern])",
        "Seconds since 1970, of now or of a time in the session's zone.",
        |call| {
            let call = call.clone().or(0, now(&call));
            let instant = if call.ty(0).is_temporal() {
                call.argument(0, &Type::Instant)?
            } else {
                parse(call.clone().or(1, DEFAULT_PATTERN))?
            };
            // Java's division rounds toward zero.
            let is_hive = call.is_hive();
            rows!(call.with([instant]), |micros: Moment| -> i64 {
                Some(if is_hive { micros / MICROS_PER_SECOND } else { micros.div_euclid(MICROS_PER_SECOND) })
            })
        },
    ),
    function("from_unixtime(seconds[, pattern])", "Seconds since 1970 as text, in the session's zone.", |call| {
        let call = call.or(1, DEFAULT_PATTERN);
        format(
            call.with([rows!(call, |seconds: i64| -> Moment { seconds.checked_mul(MICROS_PER_SECOND) })?, call.get(1)]),
        )
    }),
    function("date_format(time, pattern)", "The time as text, in one of Java's patterns.", format),
    function("date_add|dateadd(date, days)", "The date that many days later.", |call| {
        rows!(call, |date: Day, days: i32| -> Day { date.checked_add(days) })
    }),
    function("date_sub(date, days)", "The date that many days earlier.", |call| {
        rows!(call, |date: Day, days: i32| -> Day { date.checked_sub(days) })
    }),
    function("datediff|date_diff(end, start)", "The days from the start to the end.", |call| {
        rows!(call, |end: Day, start: Day| -> i32 { end.checked_sub(start) })
    }),
    function(
        "add_months(date, months[, pattern])",
        "The date that many months later. In Hive, a month's last day stays the last.",
        add_months,
    ),
    function("months_between(end, start[, round])", "The months between, counting 31 days to a month.", |call| {
        rows!(or_midnight(call, 2)?.or(2, true), |end: Clock, start: Clock, rounds: bool| -> f64 {
            let [(end, end_time), (start, start_time)] =
                [end, start].map(calendar::split).map(|(day, time)| (Civil::from_days(day), time / MICROS_PER_SECOND));
            let months = f64::from((end.year - start.year) * 12 + end.month - start.month);
            let is_whole = end.day == start.day || (end.day == end.month_length() && start.day == start.month_length());
            let months = months
                + if is_whole {
                    0.0
                } else {
                    (i64::from(end.day - start.day) * 86400 + end_time - start_time) as f64 / (31.0 * 86400.0)
                };
            Some(if rounds { Mode::HalfUp.round_double(months, 8) } else { months })
        })
    }),
    function("last_day(date)", "The last day of the date's month.", |call| {
        text_in_hive(
            &call,
            rows!(call, |days: Day| -> Day { Some(Civil { day: 0, ..Civil::from_days(days).add_months(1) }.days()) })?,
        )
    }),
    function("next_day(date, weekday)", "The first later date on that day of the week.", |call| {
        let next = rows!(call, |days: Day, name: Str| -> Day {
            let is_meant =
                |full: &&str| [2, 3, full.len()].iter().any(|&length| name.eq_ignore_ascii_case(&full[..length]));
            days.checked_add((WEEKDAYS.iter().position(is_meant)? as i32 - weekday(days) + 6) % 7 + 1)
        });
        text_in_hive(&call, next?)
    }),
    function(
        "trunc(value[, unit])",
        "The first day of a date's year, quarter, month or week; or a number cut to some decimals.",
        trunc,
    ),
    function(
        "date_trunc(unit, time)",
        "The start of the time's year, quarter, month, week, day, hour, minute or second.",
        |call| call.cast(rows!(call, |unit: Str, clock: Clock| -> Clock { start_of(unit, clock) })?, &timestamp(&call)),
    ),
    function(
        "floor_year|floor_quarter|floor_month|floor_week|floor_day|floor_hour|floor_minute|floor_second(time)",
        "The start of that unit.",
        |call| {
            let start = call.invoke("date_trunc", [call.name["floor_".len()..].into(), call.get(0)])?;
            if *call.ty(0) == Type::Instant { call.cast(start, &Type::Instant) } else { Ok(start) }
        },
    ),
    function(
        "from_utc_timestamp(time, zone)",
        "What clocks in the zone show when those in UTC show the time.",
        |call| shift(call, Zone::to_local),
    ),
    function("to_utc_timestamp(time, zone)", "What clocks in UTC show when those in the zone show the time.", |call| {
        shift(call, Zone::to_instant)
    }),
    function(
        "convert_timezone(from, to[, time])",
        "A clock's reading in another zone. With two arguments, `from` is the session's.",
        |mut call| {
            if call.arguments.len() == 2 {
                call.arguments.insert(0, call.invoke("current_timezone", [])?);
            }
            rows!(call, try |from: Str, to: Str, clock: Clock| -> Clock { Ok(Some(zone(to)?.to_local(zone(from)?.to_instant(clock)))) })
        },
    ),
    function("make_date(year, month, day)", "That date, or NULL.", |call| {
        rows!(call, |year: i32, month: i32, day: i32| -> Day {
            Some(Civil { year, month, day }).filter(|date| date.is_valid()).map(Civil::days)
        })
    }),
    function(
        "make_timestamp|make_timestamp_ltz|make_timestamp_ntz(year, month, day, hour, minute, second[, zone])",
        "That timestamp, or NULL.",
        make_timestamp,
    ),
    function("make_ym_interval([years, months])", "An interval of years and months.", |call| {
        sum_of_units(call, &["year", "month"])
    }),
    function("make_dt_interval([days, hours, minutes, seconds])", "An interval of days and a time.", |call| {
        sum_of_units(call, &["day", "hour", "minute", "second"])
    }),
    function("timestampadd(unit, count, time)", "The time that many units later.", |call| {
        arithmetic(
            call.context,
            call.argument(2, &timestamp(&call))?,
            Arithmetic::Add,
            interval(call.context, call.get(1), call.constant_text(0)?)?,
        )
    }),
    function("timestampdiff(unit, start, end)", "The whole units from the start to the end.", |call| {
        let call = call.with([interval(call.context, 1.into(), call.constant_text(0)?)?, call.get(1), call.get(2)]);
        if *call.ty(0) == Type::DayTime {
            return rows!(call, |unit: Micros, start: Clock, end: Clock| -> i64 {
                Some(end.checked_sub(start)? / unit)
            });
        }
        rows!(call, |unit: Months, start: Clock, end: Clock| -> i64 {
            let [start, end] = [start, end].map(calendar::split).map(|(day, time)| (Civil::from_days(day), time));
            let months = (end.0.year - start.0.year) * 12 + end.0.month - start.0.month;
            let rest = (end.0.day, end.1).cmp(&(start.0.day, start.1)) as i32;
            Some(((months + if rest == -months.signum() { rest } else { 0 }) / unit).into())
        })
    }),
    function(
        "datetime_legacy_hybrid_calendar(date)",
        "The date that Hive 2 would have shown for the same day.",
        |call| {
            call.cast(rows!(call, |clock: Clock| -> Clock { Some(calendar::micros_from_hybrid(clock)) })?, call.ty(0))
        },
    ),
    function("unix_date(date)", "Days since 1970.", |call| rows!(call, |days: Day| -> i32 { Some(days) })),
    function("date_from_unix_date(days)", "The date that many days after 1970.", |call| {
        rows!(call, |days: i32| -> Day { Some(days) })
    }),
    function("unix_seconds(time)", "Seconds since 1970.", |call| since_epoch(call, MICROS_PER_SECOND)),
    function("unix_millis|to_epoch_milli(time)", "Milliseconds since 1970.", |call| since_epoch(call, 1000)),
    function("unix_micros(time)", "Microseconds since 1970.", |call| since_epoch(call, 1)),
    function("timestamp_seconds(count)", "The time that many seconds after 1970.", |call| after_epoch(call, "second")),
    function("timestamp_millis(count)", "The time that many milliseconds after 1970.", |call| {
        after_epoch(call, "millisecond")
    }),
    function("timestamp_micros(count)", "The time that many microseconds after 1970.", |call| {
        after_epoch(call, "microsecond")
    }),
];

fn now(call: &Call) -> Typed {
    Typed::literal(ScalarValue::TimestampMicrosecond(Some(call.context.now), Some("+00:00".into())), Type::Instant)
}

fn timestamp(call: &Call) -> Type {
    call.context.semantics.dialect.timestamp()
}

fn text_in_hive(call: &Call, date: Typed) -> Result<Typed> {
    if call.is_hive() { call.cast(date, &Type::String) } else { Ok(date) }
}

/// Where a function of Hive's cannot read the time of day in one of its first `count` arguments, it takes midnight.
fn or_midnight(mut call: Call, count: usize) -> Result<Call> {
    for index in 0..count {
        if call.is_hive() && call.ty(index).is_text() {
            let midnight = call.cast(call.argument(index, &Type::Date)?, &Type::Timestamp)?;
            call.arguments[index] = call.invoke("coalesce", [call.argument(index, &Type::Timestamp)?, midnight])?;
        }
    }
    Ok(call)
}

fn zone(name: &str) -> Result<Zone> {
    name.parse().map_err(|error| exec_datafusion_err!("{error}"))
}

/// The Thursday of a day's ISO week, whose year is the week's.
fn thursday(days: i32) -> i32 {
    days.saturating_add(3 - weekday(days))
}

fn day_of_year(days: i32) -> i32 {
    days - Civil { month: 1, day: 1, ..Civil::from_days(days) }.days() + 1
}

fn part(call: &Call, unit: &str) -> Result<Typed> {
    let of_date = |part: fn(i32) -> i32| rows!(call, |days: Day| -> i32 { Some(part(days)) });
    let of_time = |unit: i64, count: i64| match call.ty(0) {
        Type::DayTime => rows!(call, |micros: Micros| -> i32 { Some((micros / unit % count) as i32) }),
        // Hive also reads a time with no date.
        ty if ty.is_text() && call.is_hive() => rows!(call, |text: Str| -> i32 {
            let parse = |text: &str| hiveql_types::parse::timestamp(text.as_bytes(), hiveql_types::Dialect::Hive);
            let (clock, _) =
                parse(text).or_else(|| parse(&format!("1970-01-01 {text}")).filter(|_| text.contains(':')))?;
            Some((calendar::split(clock).1 / unit % count) as i32)
        }),
        _ => rows!(call, |clock: Clock| -> i32 { Some((calendar::split(clock).1 / unit % count) as i32) }),
    };
    match (unit, call.ty(0)) {
        ("year", Type::YearMonth) => rows!(call, |months: Months| -> i32 { Some(months / 12) }),
        ("month", Type::YearMonth) => rows!(call, |months: Months| -> i32 { Some(months % 12) }),
        ("day", Type::DayTime) => of_time(MICROS_PER_DAY, i64::MAX),
        ("year", _) => rows!(call, |days: Day| -> i32 { Some(Civil::from_days(days).year) }),
        ("month", _) => rows!(call, |days: Day| -> i32 { Some(Civil::from_days(days).month) }),
        ("quarter", _) => of_date(|days| (Civil::from_days(days).month + 2) / 3),
        ("day" | "dayofmonth", _) => of_date(|days| Civil::from_days(days).day),
        ("dayofweek" | "dow", _) => of_date(|days| (weekday(days) + 1) % 7 + 1),
        ("dayofweek_iso" | "dow_iso", _) => of_date(|days| weekday(days) + 1),
        ("weekday", _) => of_date(weekday),
        ("dayofyear" | "doy", _) => of_date(day_of_year),
        ("weekofyear" | "week", _) => of_date(|days| (day_of_year(thursday(days)) + 6) / 7),
        ("yearofweek", _) => of_date(|days| Civil::from_days(thursday(days)).year),
        ("hour", _) => of_time(MICROS_PER_HOUR, 24),
        ("minute", _) => of_time(MICROS_PER_MINUTE, 60),
        ("second", _) => of_time(MICROS_PER_SECOND, 60),
        ("microsecond", _) => of_time(1, MICROS_PER_MINUTE),
        _ => plan_err!("`{unit}` is not a part of a date or time"),
    }
}

fn extract(call: Call) -> Result<Typed> {
    let unit = call.constant_text(0)?.to_ascii_lowercase();
    let unit = match unit.strip_suffix('s').filter(|singular| !singular.is_empty()).unwrap_or(&unit) {
        "y" | "yr" => "year",
        "qtr" => "quarter",
        "mon" => "month",
        "w" => "week",
        "d" => "day",
        "h" | "hr" => "hour",
        "m" | "min" => "minute",
        "s" | "sec" | "second" if call.is_hive() => "second",
        "s" | "sec" | "second" => "microsecond",
        other => other,
    };
    let part = part(&Call::new(call.context, unit, [call.get(1)]), unit)?;
    match unit {
        "microsecond" => {
            call.cast(arithmetic(call.context, part, Arithmetic::Multiply, Typed::decimal(1, 6))?, &Type::Decimal(8, 6))
        }
        _ => Ok(part),
    }
}

/// A pattern that is not valid gives NULL in Hive, and an error in Spark.
fn pattern(call: &Call) -> Result<Compiled<Option<DatePattern>>> {
    let semantics = call.context.semantics;
    Compiled::new(call, 1, move |text| match DatePattern::new(text, semantics.dialect) {
        Err(_) if semantics.is_hive() => Ok(None),
        compiled => compiled.map(Some),
    })
}

/// Text in a pattern, as a point in time.
fn parse(call: Call) -> Result<Typed> {
    let (pattern, zone) = (pattern(&call)?, call.context.semantics.zone);
    rows!(call, try |text: Str, source: Str| -> Moment {
        pattern.with(source, |pattern| pattern.as_ref()?.parse(text).map(|(clock, named)| named.unwrap_or(zone).to_instant(clock)))
    })
}

fn to_timestamp(call: &Call, ty: Type) -> Result<Typed> {
    call.cast(
        if call.arguments.len() == 1 || call.ty(0).is_temporal() { call.get(0) } else { parse(call.clone())? },
        &ty,
    )
}

fn format(call: Call) -> Result<Typed> {
    let call = or_midnight(call, 1)?;
    let (pattern, zone) = (pattern(&call)?, call.context.semantics.zone);
    // In Spark, text that names a zone is first moved into the session's.
    let time = if call.ty(0).is_text() { call.argument(0, &timestamp(&call))? } else { call.get(0) };
    let arguments = call.with([time, call.get(1)]).converted(&[Type::Timestamp, Type::String])?;
    Ok(call.kernel(arguments, Type::String, move |arguments| {
        let (clocks, sources) =
            (Reader::<Clock>::new(&arguments.arrays[0])?, Reader::<Str>::new(&arguments.arrays[1])?);
        let (mut texts, mut text) = (BinaryViewBuilder::with_capacity(arguments.rows), Vec::new());
        for row in 0..arguments.rows {
            text.clear();
            let written = match clocks.get(row).zip(sources.get(row)) {
                Some((clock, source)) => pattern
                    .with(source, |pattern| pattern.as_ref().map(|pattern| pattern.format(clock, zone, &mut text)))?,
                None => None,
            };
            texts.append_option(written.map(|()| &text));
        }
        let texts: StringViewArray = texts.finish().to_string_view()?;
        Ok(Arc::new(texts))
    }))
}

fn add_months(call: Call) -> Result<Typed> {
    let is_hive = call.is_hive();
    let moved = move |days: i32, months: i32| {
        let date = Civil::from_days(days);
        if is_hive && date.day == date.month_length() { Civil { day: 31, ..date } } else { date }
            .add_months(months)
            .days()
    };
    if call.arguments.len() == 2 {
        return text_in_hive(&call, rows!(call, |days: Day, months: i32| -> Day { Some(moved(days, months)) })?);
    }
    let clock = rows!(call, |clock: Clock, months: i32| -> Clock {
        Some(calendar::split(clock)).and_then(|(days, time)| calendar::midnight(moved(days, months)).checked_add(time))
    })?;
    call.invoke("date_format", [clock, call.get(2)])
}

fn start_of(unit: &str, clock: i64) -> Option<i64> {
    let (days, is) =
        (calendar::split(clock).0, |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(unit)));
    let first_of = |months: i32| {
        let date = Civil::from_days(days);
        Civil { month: date.month - (date.month - 1) % months, day: 1, ..date }.days()
    };
    let day = match () {
        () if is(&["year", "yyyy", "yy"]) => first_of(12),
        () if is(&["quarter"]) => first_of(3),
        () if is(&["month", "mon", "mm"]) => first_of(1),
        () if is(&["week"]) => days - weekday(days),
        () if is(&["day", "dd"]) => days,
        () => {
            let units = [
                ("hour", MICROS_PER_HOUR),
                ("minute", MICROS_PER_MINUTE),
                ("second", MICROS_PER_SECOND),
                ("millisecond", 1000),
                ("microsecond", 1),
            ];
            return units.iter().find(|(name, _)| is(&[name])).map(|(_, micros)| clock - clock.rem_euclid(*micros));
        }
    };
    Some(calendar::midnight(day))
}

fn trunc(call: Call) -> Result<Typed> {
    if call.ty(0).is_numeric() || call.arguments.len() == 1 {
        return rounding::round(call, Mode::TowardZero);
    }
    let is_hive = call.is_hive();
    let first = rows!(call, |days: Day, unit: Str| -> Day {
        let is_known = match is_hive {
            true => ["YEAR", "YYYY", "YY", "QUARTER", "Q", "MONTH", "MON", "MM"].contains(&unit),
            false => ["year", "yyyy", "yy", "quarter", "month", "mon", "mm", "week"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(unit)),
        };
        start_of(if unit == "Q" { "quarter" } else { unit }, calendar::midnight(days))
            .filter(|_| is_known)
            .map(|start| calendar::split(start).0)
    });
    text_in_hive(&call, first?)
}

fn shift(call: Call, convert: fn(Zone, i64) -> i64) -> Result<Typed> {
    let call = or_midnight(call, 1)?;
    // Java takes a zone that it does not know for UTC, and Hive with it.
    let is_hive = call.is_hive();
    let zones =
        Compiled::new(&call, 1, move |name| if is_hive { Ok(name.parse().unwrap_or_default()) } else { zone(name) })?;
    let call = call.with([call.cast(call.get(0), &timestamp(&call))?, call.get(1)]);
    match is_hive {
        true => {
            rows!(call, try |clock: Clock, name: Str| -> Clock { zones.with(name, |zone| Some(convert(*zone, clock))) })
        }
        false => {
            rows!(call, try |instant: Moment, name: Str| -> Moment { zones.with(name, |zone| Some(convert(*zone, instant))) })
        }
    }
}

fn make_timestamp(call: Call) -> Result<Typed> {
    let date = call.invoke("make_date", &call.arguments[..3])?;
    let seconds = interval(call.context, call.get(5), "second")?;
    let clock = rows!(call.with([date, call.get(3), call.get(4), seconds]), |days: Day,
                                                                             hour: i32,
                                                                             minute: i32,
                                                                             micros: Micros|
     -> Clock {
        let is_valid =
            (0..24).contains(&hour) && (0..60).contains(&minute) && (0..=MICROS_PER_MINUTE).contains(&micros);
        calendar::midnight(days)
            .checked_add(i64::from(hour) * MICROS_PER_HOUR + i64::from(minute) * MICROS_PER_MINUTE + micros)
            .filter(|_| is_valid)
    })?;
    match call.arguments.get(6) {
        Some(name) => {
            rows!(call.with([clock, name.clone()]), try |clock: Clock, name: Str| -> Moment { Ok(Some(zone(name)?.to_instant(clock))) })
        }
        None if call.name.ends_with("ntz") => Ok(clock),
        None => call.cast(clock, &timestamp(&call)),
    }
}

fn sum_of_units(call: Call, units: &[&str]) -> Result<Typed> {
    let zero = interval(call.context, 0.into(), units[0])?;
    let mut parts = call.arguments.iter().zip(units).map(|(amount, unit)| interval(call.context, amount.clone(), unit));
    parts.try_fold(zero, |sum, part| operators::arithmetic(call.context, sum, Arithmetic::Add, part?))
}

fn since_epoch(call: Call, unit: i64) -> Result<Typed> {
    rows!(call, |micros: Moment| -> i64 { Some(micros.div_euclid(unit)) })
}

fn after_epoch(call: Call, unit: &str) -> Result<Typed> {
    rows!(call.with([interval(call.context, call.get(0), unit)?]), |micros: Micros| -> Moment { Some(micros) })
}
