use std::sync::Arc;

use arrow::array::StringViewArray;
use datafusion::common::plan_err;
use hiveql_types::Type;
use hiveql_types::calendar::Civil;
use hiveql_types::print::{Printer, Style};
use itertools::Itertools;

use crate::java::printf::{self, Digits, Kind, Value, WIDEST};
use crate::operators::number;
use crate::rows::{Day, Reader, Str};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

pub const FUNCTIONS: &[Function] = &[
    function("printf|format_string(format[, value, ...])", "The values in Java's `String.format`.", printf),
    function(
        "format_number(x, format)",
        "With commas and that many decimals, or in a pattern like `#,##0.00`.",
        format_number,
    ),
    function(
        "mask(value[, upper, lower, digit, other, number, day, month, year])",
        "With letters and digits hidden.",
        |call| mask(call, None),
    ),
    function(
        "mask_first_n(value[, count, upper, lower, digit, other, number])",
        "With the first characters hidden.",
        |call| mask(call, Some(|at, count, _| at < count)),
    ),
    function(
        "mask_last_n(value[, count, upper, lower, digit, other, number])",
        "With the last characters hidden.",
        |call| mask(call, Some(|at, count, total| at + count >= total)),
    ),
    function(
        "mask_show_first_n(value[, count, upper, lower, digit, other, number])",
        "With all but the first characters hidden.",
        |call| mask(call, Some(|at, count, _| at >= count)),
    ),
    function(
        "mask_show_last_n(value[, count, upper, lower, digit, other, number])",
        "With all but the last characters hidden.",
        |call| mask(call, Some(|at, count, total| at + count < total)),
    ),
    function("mask_hash(value)", "A string's SHA-256 in hex. NULL for other types.", |call| {
        match call.ty(0).is_text() {
            true => call.invoke("sha2", [call.get(0), 256.into()]),
            false => Ok(Typed::null(call.ty(0).clone())),
        }
    }),
];

fn printf(call: Call) -> Result<Typed> {
    let (semantics, mut arguments) = (call.context.semantics, call.arguments.clone());
    arguments[0] = call.argument(0, &Type::String)?;
    let types = arguments[1..].iter().map(|value| value.ty.clone()).collect_vec();
    Ok(call.kernel(arguments, Type::String, move |arguments| {
        let (arrays, templates) = (arguments.all()?, Reader::<Str>::new(&arguments.arrays[0])?);
        let printers = arrays[1..]
            .iter()
            .zip(&types)
            .map(|(array, ty)| Printer::new(array, ty, Style::Cast, semantics))
            .collect_vec();
        let texts = (0..arguments.rows).map(|row| {
            let values = printers.iter().zip(&types).map(|(printer, ty)| {
                let kind = match ty.arrow().primitive_width() {
                    Some(bytes) if ty.is_integer() => Kind::Integer(8 * bytes as u32),
                    _ if ty.is_numeric() => Kind::Fraction,
                    _ if *ty == Type::Boolean => Kind::Boolean,
                    _ => Kind::Other,
                };
                Value { text: (!printer.is_null(row)).then(|| printer.text(row)), kind }
            });
            templates.get(row).map(|template| printf::format(template, &values.collect_vec())).transpose()
        });
        Ok(Arc::new(texts.collect::<Result<StringViewArray>>()?))
    }))
}

/// A number in a `DecimalFormat` pattern: digits with `0`, `#`, `,` and `.`, between a prefix and a suffix.
fn decimal_format(number: &str, pattern: &str) -> Option<String> {
    let is_digit_mark = |letter: char| "0#,.".contains(letter);
    let (prefix, rest) = pattern.split_at(pattern.find(is_digit_mark).unwrap_or(pattern.len()));
    let (marks, suffix) = rest.split_at(rest.find(|letter| !is_digit_mark(letter)).unwrap_or(rest.len()));
    let (whole, fraction) = marks.split_once('.').unwrap_or((marks, ""));
    let Some(digits) = Digits::new(number, if pattern.contains('%') { 2 } else { 0 }) else {
        return Some(number.replace("Infinity", "∞"));
    };
    let mut digits = digits.rounded(fraction.len(), true);
    let zeros = |marks: &str| marks.matches('0').count();
    digits.fraction.truncate(digits.fraction.trim_end_matches('0').len().max(zeros(fraction)));
    let least_whole = zeros(whole).max(usize::from(zeros(fraction) == 0));
    let text = digits.unsigned(least_whole, whole.rsplit_once(',').map(|(_, group)| group.len()));
    Some(format!("{}{prefix}{text}{suffix}", if digits.is_negative { "-" } else { "" }))
}

fn format_number(call: Call) -> Result<Typed> {
    let value = number(&call, 0)?;
    // A double that prints as a tie is mostly none, so all of its digits count.
    let digits = match value.ty.is_floating() {
        true => rows!(call, |x: f64| -> Str {
            Some(if x.is_finite() && x.abs() < 1e15 {
                format!("{x:.60}")
            } else {
                hiveql_types::print::text(|out| hiveql_types::print::floating(x, out))
            })
        })?,
        false => value,
    };
    let call = call.with([digits, call.get(1)]);
    if call.ty(1).is_text() {
        if call.arguments[1].as_text().is_some_and(|pattern| pattern.contains([';', 'E', '\''])) {
            return plan_err!("format_number does not support patterns with `;`, `E` or quotes");
        }
        return rows!(call, |number: Str, pattern: Str| -> Str {
            decimal_format(number, if pattern.is_empty() { "#,##0" } else { pattern })
        });
    }
    rows!(call, |number: Str, places: i32| -> Str {
        decimal_format(number, &format!("#,##0.{}", "0".repeat(usize::try_from(places).ok()?.min(WIDEST))))
    })
}

/// Whether to hide a character, from its place, the call's count and the number of characters.
type Hides = fn(usize, usize, usize) -> bool;

fn mask(call: Call, hides: Option<Hides>) -> Result<Typed> {
    let first_option = 1 + usize::from(hides.is_some());
    let option = |index: usize| call.arguments.get(first_option + index);
    let integer =
        |value: Option<&Typed>| value.and_then(|value| value.as_integer().or_else(|| value.as_text()?.parse().ok()));
    // -1 in Hive, and NULL in Spark, leave that kind of character as it is.
    let letter = |index: usize, default: Option<char>| match option(index) {
        Some(given) if given.as_integer() == Some(-1) || (given.is_null() && !call.is_hive()) => None,
        Some(given) => given
            .as_text()
            .and_then(|text| text.chars().next())
            .or_else(|| char::from_u32(given.as_integer()? as u32))
            .or(default),
        None => default,
    };
    if call.arguments[1..].iter().any(|option| option.constant().is_none()) {
        return plan_err!("the options of {} must be constants", call.name);
    }
    let [upper, lower, digit, other] =
        [letter(0, Some('X')), letter(1, Some('x')), letter(2, Some('n')), letter(3, None)];
    let count = hides.and(integer(call.arguments.get(1))).unwrap_or(4).max(0) as usize;
    let (hides, ty) = (hides.unwrap_or(|_, _, _| true), call.ty(0).clone());
    let masked = if ty.is_text() {
        rows!(call, |text: Str| -> Str(out) {
            let total = text.chars().count();
            out.extend(text.chars().enumerate().map(|(at, letter)| {
                let replacement = if letter.is_uppercase() {
                    upper
                } else if letter.is_lowercase() {
                    lower
                } else if letter.is_numeric() {
                    digit
                } else {
                    other
                };
                replacement.filter(|_| hides(at, count, total)).unwrap_or(letter)
            }));
            Some(())
        })
    } else if ty.is_integer() {
        let digit = integer(option(4)).filter(|digit| (0..=9).contains(digit)).unwrap_or(1);
        rows!(call, |value: i64| -> i64 {
            let digits = if value == 0 { String::new() } else { value.unsigned_abs().to_string() };
            let digits = digits
                .bytes()
                .enumerate()
                .map(|(at, own)| if hides(at, count, digits.len()) { digit } else { i64::from(own - b'0') });
            Some(
                digits
                    .fold(0i64, |masked, digit| masked.wrapping_mul(10).wrapping_add(digit))
                    .wrapping_mul(value.signum()),
            )
        })
    } else if ty == Type::Date {
        let part = |index, range: std::ops::RangeInclusive<i64>, default| {
            integer(option(index)).filter(|part| *part == -1 || range.contains(part)).unwrap_or(default) as i32
        };
        let (day, month, year) = (part(5, 1..=31, 1), part(6, 0..=11, 0), part(7, 0..=9999, 0));
        rows!(call, |days: Day| -> Day {
            let (date, or_own) =
                (Civil::from_days(days), |part: i32, shift: i32, own| if part == -1 { own } else { part + shift });
            Some(
                Civil {
                    year: or_own(year, 0, date.year).max(1),
                    month: or_own(month, 1, date.month),
                    day: or_own(day, 0, date.day),
                }
                .days(),
            )
        })
    } else {
        Ok(Typed::null(ty.clone()))
    };
    call.cast(masked?, &ty)
}
