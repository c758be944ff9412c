//! Writes single values as Java's and Hive's `toString` do.

use std::fmt::LowerExp;
use std::io::Write;

use crate::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_SECOND};

#[inline]
pub fn integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes at least `width` digits.
#[inline]
pub fn padded(value: i64, width: usize, out: &mut Vec<u8>) {
    if width == 2 && (0..100).contains(&value) {
        return out.extend_from_slice(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10]);
    }
    if value < 0 {
        out.push(b'-');
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    out.extend(std::iter::repeat_n(b'0', width.saturating_sub(digits.len())));
    out.extend_from_slice(digits.as_bytes());
}

/// `0.001` up to `9999999.0` in plain digits, and all else like `1.0E7`.
pub fn floating<F: LowerExp + std::fmt::Display + Into<f64> + Copy>(value: F, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    let start = out.len();
    if wide.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        _ = write!(out, "{value}");
        if !out[start..].contains(&b'.') {
            out.extend_from_slice(b".0");
        }
    } else {
        // Java writes at least two digits, and then the nearest two.
        let text =
            Some(format!("{value:e}")).filter(|text| text.contains('.')).unwrap_or_else(|| format!("{value:.1e}"));
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        _ = write!(out, "{digits}E{exponent}");
    }
}

/// Writes every digit of the scale.
pub fn decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    let (mut buffer, scale) = (itoa::Buffer::new(), usize::from(scale));
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if value < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.extend(std::iter::repeat_n(b'0', scale - fraction.len()));
        out.extend_from_slice(fraction);
    }
}

/// As `BigDecimal.toString`, which gives a very small value an exponent.
pub fn big_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    let places = crate::decimal::digit_count(value) - 1;
    let exponent = i32::from(places) - i32::from(scale);
    decimal(value, if exponent < -6 { places } else { scale }, out);
    if exponent < -6 {
        _ = write!(out, "E{exponent}");
    }
}

pub fn date(days: i32, out: &mut Vec<u8>) {
    let Civil { year, month, day } = Civil::from_days(days);
    if year > 9999 {
        out.push(b'+');
    }
    padded(year.into(), 4, out);
    for part in [month, day] {
        out.push(b'-');
        padded(part.into(), 2, out);
    }
}

fn clock(micros: i64, out: &mut Vec<u8>) {
    let seconds = micros / MICROS_PER_SECOND;
    for (separator, part) in [(b' ', seconds / 3600), (b':', seconds / 60 % 60), (b':', seconds % 60)] {
        out.push(separator);
        padded(part, 2, out);
    }
}

/// Writes the fraction of a second without the zeros that end it.
pub fn timestamp(micros: i64, out: &mut Vec<u8>) {
    let (days, time) = calendar::split(micros);
    date(days, out);
    clock(time, out);
    if time % MICROS_PER_SECOND != 0 {
        out.push(b'.');
        padded(time % MICROS_PER_SECOND, 6, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub fn year_month(months: i32, out: &mut Vec<u8>) {
    let sign = if months < 0 { "-" } else { "" };
    _ = write!(out, "{sign}{}-{}", months.unsigned_abs() / 12, months.unsigned_abs() % 12);
}

pub fn day_time(micros: i64, out: &mut Vec<u8>) {
    let (days, time) = ((micros / MICROS_PER_DAY).abs(), (micros % MICROS_PER_DAY).abs());
    _ = write!(out, "{}{days}", if micros < 0 { "-" } else { "" });
    clock(time, out);
    _ = write!(out, ".{:06}000", time % MICROS_PER_SECOND);
}

/// Writes a JSON string, quotes included.
pub fn quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            0x08 => out.extend_from_slice(b"\\b"),
            0x0c => out.extend_from_slice(b"\\f"),
            ..0x20 => _ = write!(out, "\\u{byte:04x}"),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

/// What one of this module's writers writes, as a string.
pub fn text(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8_lossy(&out).into_owned()
}
