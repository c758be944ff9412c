//! Reads single values from text. `None` means that the text is no such value, which SQL turns into NULL.

use std::str::FromStr;

use crate::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Dialect, Zone};

#[inline]
pub(crate) fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Reads an integer. A fraction is cut off, so `1.9` is 1; an exponent or padding is not allowed.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = sign(text);
    let mut magnitude = 0u64;
    for (index, byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' if index < 18 => magnitude = magnitude * 10 + u64::from(byte - b'0'),
            b'0'..=b'9' => magnitude = magnitude.checked_mul(10)?.checked_add(u64::from(byte - b'0'))?,
            b'.' if digits[index + 1..].iter().all(u8::is_ascii_digit) => break,
            _ => return None,
        }
    }
    match digits {
        [] | [b'.'] => None,
        _ if negative => 0i64.checked_sub_unsigned(magnitude),
        _ => magnitude.try_into().ok(),
    }
}

/// Reads a float or double as Java does. Spark also takes `inf`, `infinity` and `nan` in any case.
#[inline]
pub fn floating<F: FromStr>(text: &[u8], dialect: Dialect) -> Option<F> {
    let text = str::from_utf8(text.trim_ascii()).ok()?;
    let number = match sign(text.as_bytes()).1 {
        [b'0', b'x' | b'X', ..] => &hexadecimal(text)?.to_string(),
        [b'0'..=b'9' | b'.', ..] => text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text),
        b"NaN" => "NaN",
        b"Infinity" => text,
        _ if dialect == Dialect::Spark => text,
        _ => return None,
    };
    number.parse().ok()
}

/// Java's `0x1.8p3`.
#[cold]
fn hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits =
        i64::from_str_radix(&format!("{}{fraction}", whole.to_ascii_lowercase().replacen("0x", "", 1)), 16).ok()?;
    Some(digits as f64 * 2f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32)))
}

/// Reads a boolean as `CAST` does. To Hive, whatever does not say no says yes.
pub fn boolean(text: &str, dialect: Dialect) -> Option<bool> {
    let among = |text: &str, words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match dialect {
        Dialect::Hive => Some(!among(text, &["", "false", "off", "no", "0"])),
        Dialect::Spark if among(text.trim(), &["t", "true", "y", "yes", "1"]) => Some(true),
        Dialect::Spark => among(text.trim(), &["f", "false", "n", "no", "0"]).then_some(false),
    }
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        self.0.first() == Some(&byte) && self.0.split_off_first().is_some()
    }

    #[inline]
    fn number(&mut self, fewest: usize, most: usize) -> Option<i32> {
        let (mut value, mut count) = (0, 0);
        while count < most
            && let Some(digit @ b'0'..=b'9') = self.0.get(count)
        {
            value = value * 10 + i32::from(digit - b'0');
            count += 1;
        }
        self.0 = &self.0[count..];
        (count >= fewest).then_some(value)
    }

    /// The microseconds of `.123456789`, or 0 where no fraction follows.
    #[inline]
    fn fraction(&mut self) -> i64 {
        if !self.eat(b'.') {
            return 0;
        }
        let length = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        (0..6).fold(0, |micros, place| micros * 10 + digits.get(place).map_or(0, |digit| i64::from(digit - b'0')))
    }

    /// Hive needs all three parts and lets `02-30` run on into March. Spark is the other way round.
    #[inline]
    fn date(&mut self, dialect: Dialect) -> Option<i32> {
        let year = self.number(if dialect == Dialect::Hive { 1 } else { 4 }, 6)?;
        let mut part = || match self.eat(b'-') {
            true => self.number(1, 2),
            false => (dialect == Dialect::Spark && self.0.is_empty()).then_some(1),
        };
        let civil = Civil { year, month: part()?, day: part()? };
        (dialect == Dialect::Hive || civil.is_valid()).then(|| civil.days())
    }

    #[inline]
    fn time(&mut self, dialect: Dialect) -> Option<i64> {
        let hour = self.number(1, 2)?;
        let mut part = || if self.eat(b':') { self.number(1, 2) } else { (dialect == Dialect::Spark).then_some(0) };
        let (minute, second) = (part()?, part()?);
        (dialect == Dialect::Hive || (hour < 24 && minute < 60 && second < 60))
            .then(|| i64::from(hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND + self.fraction())
    }
}

/// Reads a date as days since 1970. A time after it is ignored.
#[inline]
pub fn date(text: &[u8], dialect: Dialect) -> Option<i32> {
    let mut cursor = Cursor(text.trim_ascii());
    cursor.date(dialect).filter(|_| matches!(cursor.0, [] | [b' ' | b'T', ..]))
}

/// Reads a clock's microseconds since 1970, and the zone if the text names one.
#[inline]
pub fn timestamp(text: &[u8], dialect: Dialect) -> Option<(i64, Option<Zone>)> {
    let mut cursor = Cursor(text.trim_ascii());
    let mut micros = calendar::midnight(cursor.date(dialect)?);
    if (cursor.eat(b' ') || cursor.eat(b'T')) && cursor.0.first().is_some_and(u8::is_ascii_digit) {
        micros = micros.checked_add(cursor.time(dialect)?)?;
    }
    match cursor.0.trim_ascii() {
        [] => Some((micros, None)),
        b"Z" if dialect == Dialect::Hive => None,
        zone => Some((micros, Some(str::from_utf8(zone).ok()?.parse().ok()?))),
    }
}

/// Reads a point in time. Text that names no zone is in `zone`.
pub fn instant(text: &[u8], dialect: Dialect, zone: Zone) -> Option<i64> {
    timestamp(text, dialect).map(|(local, named)| named.unwrap_or(zone).to_instant(local))
}

/// Reads `-1-2`, years and months, as months.
pub fn year_month(text: &[u8]) -> Option<i32> {
    let (negative, text) = sign(text.trim_ascii());
    let mut cursor = Cursor(text);
    let years = cursor.number(1, 9)?;
    let months = cursor.eat(b'-').then(|| cursor.number(1, 2))??;
    let total = years.checked_mul(12)?.checked_add(months)?;
    (months < 12 && cursor.0.is_empty()).then_some(if negative { -total } else { total })
}

/// Reads `-1 2:3:4.5`, days and a time, as microseconds.
pub fn day_time(text: &[u8]) -> Option<i64> {
    let (negative, text) = sign(text.trim_ascii());
    let mut cursor = Cursor(text);
    let days = cursor.number(1, 9)?;
    let time = cursor.eat(b' ').then(|| cursor.time(Dialect::Spark))??;
    let total = i64::from(days).checked_mul(MICROS_PER_DAY)?.checked_add(time)?;
    cursor.0.is_empty().then_some(if negative { -total } else { total })
}

/// Reads Base64 as leniently as Hive does: either alphabet, with white space and padding or without.
pub fn base64(text: &[u8]) -> Option<Vec<u8>> {
    use base64::engine::{Engine, GeneralPurpose, general_purpose::NO_PAD};
    const DECODER: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let letters = text.iter().take_while(|byte| **byte != b'=').filter(|byte| !byte.is_ascii_whitespace());
    let mut letters: Vec<u8> = letters
        .map(|&byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        })
        .collect();
    // A lone last letter holds no whole byte.
    let lone = letters.len() % 4 == 1;
    letters.pop_if(|last| lone && (last.is_ascii_alphanumeric() || b"+/".contains(last)));
    DECODER.decode(letters).ok()
}
