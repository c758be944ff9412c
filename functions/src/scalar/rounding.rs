use std::sync::Arc;

use arrow::array::{AsArray, Decimal128Array};
use arrow::datatypes::{Decimal128Type, Float64Type};
use hiveql_types::Type;
use hiveql_types::decimal::{self, MAX_PRECISION, POWERS};

use crate::java::printf::Digits;
use crate::operators::number;
use crate::{Call, Result, Typed};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    TowardZero,
}

impl Mode {
    /// The value without its last `digits` digits.
    fn drop_digits(self, value: i128, digits: usize) -> i128 {
        let divisor = POWERS.get(digits).copied().unwrap_or(i128::MAX);
        let (quotient, remainder) = (value / divisor, value % divisor);
        let against_half = remainder.abs().cmp(&(divisor - remainder.abs()));
        let goes_away = match self {
            Self::HalfUp => against_half.is_ge(),
            Self::HalfEven => against_half.is_gt() || (against_half.is_eq() && quotient % 2 != 0),
            Self::Floor => remainder < 0,
            Self::Ceiling => remainder > 0,
            Self::TowardZero => false,
        };
        quotient + i128::from(goes_away) * value.signum()
    }

    /// Rounds the digits that the double prints with, as `BigDecimal.valueOf` does.
    pub fn round_double(self, value: f64, places: i32) -> f64 {
        let scaled = value * 10f64.powi(places);
        let is_clear = (0..=15).contains(&places) && scaled.abs() < 1e9 && (scaled.fract().abs() - 0.5).abs() > 1e-4;
        if is_clear && matches!(self, Self::HalfUp | Self::HalfEven) {
            return scaled.round() / POWERS[places as usize] as f64 + 0.0;
        }
        let Some(Digits { is_negative, whole, fraction }) = Digits::new(&format!("{value:e}"), 0) else { return value };
        let digits = format!("{whole}{fraction}");
        let significant = digits.trim_end_matches('0');
        let exponent = whole.len() as i32 - significant.len() as i32;
        let Ok(dropped) = usize::try_from(-places - exponent) else { return value + 0.0 };
        let unscaled = significant.parse::<i128>().unwrap_or(0) * if is_negative { -1 } else { 1 };
        format!("{}e{}", self.drop_digits(unscaled, dropped), -places).parse().unwrap_or(value)
    }
}

/// `round`, `bround`, `trunc`, and `floor` and `ceil` with a scale.
pub fn round(call: Call, mode: Mode) -> Result<Typed> {
    let call = call.or(1, 0);
    let value = number(&call, 0)?;
    let ty = value.ty.clone();
    if call.arguments[1].is_null() {
        return Ok(Typed::null(ty));
    }
    if ty.is_floating() && call.arguments[1].constant().is_none() {
        return rows!(call, |value: f64, places: i32| -> f64 {
            Some(mode.round_double(value, places.clamp(-400, 400)))
        });
    }
    let places = call.constant_integer(1)?.clamp(-400, 400) as i32;
    let Some((precision, scale)) = ty.digits() else {
        // A float is rounded by its own digits, which widening would change.
        let double =
            if ty == Type::Float { call.cast(call.cast(value, &Type::String)?, &Type::Double)? } else { value };
        let rounded = call.kernel([double, call.get(1)], Type::Double, move |arguments| {
            Ok(Arc::new(
                arguments.arrays[0]
                    .as_primitive::<Float64Type>()
                    .unary::<_, Float64Type>(|value| mode.round_double(value, places)),
            ))
        });
        return call.cast(rounded, &ty);
    };
    if places >= scale.into() && (ty.is_integer() || !call.is_hive()) {
        return Ok(value);
    }
    let new_scale = places.clamp(0, MAX_PRECISION.into()) as u8;
    let may_carry = places < scale.into() && mode != Mode::TowardZero;
    let new_precision = (precision - scale + u8::from(may_carry) + new_scale).clamp(1, MAX_PRECISION);
    let result = Type::Decimal(new_precision, new_scale);
    let rounded = call.kernel(
        [call.cast(value, &Type::Decimal(precision, scale))?, call.get(1)],
        result.clone(),
        move |arguments| {
            let rounded: Decimal128Array = arguments.arrays[0].as_primitive::<Decimal128Type>().unary_opt(|value| {
                let kept = places.min(scale.into());
                let value = mode.drop_digits(value, (i32::from(scale) - kept) as usize);
                decimal::within(decimal::shift(value, i32::from(new_scale) - kept)?, new_precision)
            });
            Ok(Arc::new(rounded.with_data_type(result.arrow())))
        },
    );
    if ty.is_integer() { call.cast(rounded, &ty) } else { Ok(rounded) }
}

/// `floor` and `ceil`.
pub fn to_whole(call: Call, mode: Mode) -> Result<Typed> {
    match call.ty(0) {
        ty if ty.is_decimal() || call.arguments.len() > 1 => round(call, mode),
        ty if ty.is_integer() => call.argument(0, &Type::BigInt),
        _ => rows!(call, |value: f64| -> i64 {
            Some(if mode == Mode::Floor { value.floor() } else { value.ceil() } as i64)
        }),
    }
}
