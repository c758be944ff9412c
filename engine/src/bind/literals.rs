use datafusion::common::ScalarValue;
use hiveql_functions::Typed;
use hiveql_types::Type;
use hiveql_types::decimal::{self, MAX_PRECISION};

use super::Binder;
use crate::error::{Error, Result};

impl Binder<'_> {
    /// A number as written, with its sign and suffix.
    pub(super) fn number(&self, written: &str) -> Result<Typed> {
        let lower = written.to_ascii_lowercase();
        let (digits, suffix) = lower.split_at(lower.trim_end_matches(char::is_alphabetic).len());
        let double = || digits.parse::<f64>().ok().map(Typed::from);
        let value = match suffix {
            "y" => digits.parse().ok().map(|value| Typed::literal(ScalarValue::Int8(Some(value)), Type::TinyInt)),
            "s" => digits.parse().ok().map(|value| Typed::literal(ScalarValue::Int16(Some(value)), Type::SmallInt)),
            "l" => digits.parse::<i64>().ok().map(Typed::from),
            "f" => digits.parse().ok().map(|value| Typed::literal(ScalarValue::Float32(Some(value)), Type::Float)),
            "bd" => self.decimal(digits),
            "d" => double(),
            _ if digits.contains('e') => double(),
            // To Hive the minus is an operator, so the least int is too large for one.
            _ if let Some(value) = digits.parse::<i32>().ok().filter(|value| *value != i32::MIN || !self.is_hive()) => {
                Some(value.into())
            }
            _ if let Ok(value) = digits.parse::<i64>() => Some(value.into()),
            _ => self.decimal(digits).or_else(|| double().filter(|_| self.is_hive())),
        };
        value.ok_or_else(|| Error::invalid(format!("the number {written} does not fit its type")))
    }

    /// Hive drops the zeros at the end, and rounds a fraction that is too long.
    fn decimal(&self, digits: &str) -> Option<Typed> {
        let (mantissa, exponent) = digits.split_once('e').unwrap_or((digits, "0"));
        let places =
            mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64) - exponent.parse::<i64>().ok()?;
        let most = if self.is_hive() {
            places.clamp(0, MAX_PRECISION.into()) as u8
        } else {
            u8::try_from(places.max(0)).ok().filter(|scale| *scale <= MAX_PRECISION)?
        };
        let mut scales = (if self.is_hive() { 0 } else { most }..=most).rev();
        let value = scales
            .find_map(|scale| Some(Typed::decimal(decimal::parse(digits.as_bytes(), MAX_PRECISION, scale)?, scale)))?;
        Some(if self.is_hive() { value.trimmed() } else { value })
    }

    pub(super) fn typed_text(&self, ty: &Type, text: &str) -> Result<Typed> {
        Some(self.cast(text.into(), ty)?)
            .filter(|value| !value.is_null())
            .ok_or_else(|| Error::invalid(format!("'{text}' is not a valid {ty}")))
    }
}
