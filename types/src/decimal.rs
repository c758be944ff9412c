//! Decimals as unscaled 128-bit integers. Rounding is half away from zero, and overflow gives `None`.

pub const MAX_PRECISION: u8 = 38;

/// `POWERS[n]` is ten to the `n`.
pub const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline]
pub fn within(value: i128, precision: u8) -> Option<i128> {
    (value.unsigned_abs() < POWERS[precision as usize] as u128).then_some(value)
}

/// The quotient, rounded. The divisor is not zero.
#[inline]
pub fn divide_rounding(dividend: i128, divisor: i128) -> i128 {
    let quotient = dividend / divisor;
    let remainder = (dividend - quotient * divisor).unsigned_abs();
    let away = remainder >= divisor.unsigned_abs() - remainder;
    quotient + i128::from(away) * dividend.signum() * divisor.signum()
}

/// The value times ten to the power of `places`.
#[inline]
pub fn shift(value: i128, places: i32) -> Option<i128> {
    match (places, POWERS.get(places.unsigned_abs() as usize)) {
        (0, _) => Some(value),
        (1.., Some(power)) => value.checked_mul(*power),
        (1.., None) => (value == 0).then_some(0),
        (_, Some(power)) => Some(divide_rounding(value, *power)),
        (_, None) => Some(0),
    }
}

/// The value without the zeros that end its fraction, and the scale that is left.
pub fn normalize(mut value: i128, mut scale: u8) -> (i128, u8) {
    while scale > 0 && value % 10 == 0 {
        value /= 10;
        scale -= 1;
    }
    (value, scale)
}

pub fn digit_count(value: i128) -> u8 {
    value.unsigned_abs().checked_ilog10().map_or(1, |log| log as u8 + 1)
}

/// The nearest double.
#[inline]
pub fn to_double(value: i128, scale: u8) -> f64 {
    // Both operands are then exact, so the quotient is rounded once.
    if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        return value as i64 as f64 / POWERS[scale as usize] as f64;
    }
    format!("{value}e-{scale}").parse().unwrap_or(f64::NAN)
}

/// Reads `-12.5`, `.5` or `1e3`.
#[inline]
pub fn parse(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let (negative, digits) = crate::parse::sign(text.trim_ascii());
    let magnitude = parse_short(digits, scale).or_else(|| parse_long(digits, scale))?;
    within(if negative { -magnitude } else { magnitude }, precision)
}

/// The usual case: few digits, no exponent and nothing to round.
#[inline]
fn parse_short(text: &[u8], scale: u8) -> Option<i128> {
    if text.len() > 18 || scale > 18 {
        return None;
    }
    let (mut value, mut point) = (0u64, None);
    for (index, byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + u64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(index + 1),
            _ => return None,
        }
    }
    let missing = usize::from(scale).checked_sub(text.len() - point.unwrap_or(text.len()))?;
    (text.len() > usize::from(point.is_some())).then(|| i128::from(value) * i128::from(POWERS[missing] as u64))
}

fn parse_long(text: &[u8], scale: u8) -> Option<i128> {
    let text = str::from_utf8(text).ok()?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale);
    let Ok(kept) = usize::try_from(kept) else { return Some(0) };
    let value =
        digits().take(kept).try_fold(0i128, |value, byte| value.checked_mul(10)?.checked_add((byte - b'0').into()))?;
    match digits().nth(kept) {
        Some(next) => value.checked_add(i128::from(next >= b'5')),
        None => shift(value, (kept - whole.len() - fraction.len()).min(100) as i32),
    }
}
