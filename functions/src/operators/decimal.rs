//! Decimal arithmetic: SQL Server's result types, rounding half up, and NULL on overflow.

use std::sync::Arc;

use arrow::array::{AsArray, Decimal128Array};
use arrow::datatypes::{Decimal128Type, i256};
use datafusion::logical_expr::{Operator, binary_expr};
use hiveql_types::Type;
use hiveql_types::decimal::{self, MAX_PRECISION};

use super::Arithmetic::{self, *};
use crate::{Call, Context, Result, Typed, coerce};

/// The scale below which a result is not cut to make room for whole digits.
const LEAST_SCALE: u8 = 6;

/// An operand as a decimal. An integer constant counts only with the digits that it has.
fn operand(context: &Context, value: Typed) -> Result<(Typed, u8, u8)> {
    let value = match value.as_integer() {
        Some(integer) => Typed::decimal(integer.into(), 0),
        None if context.trims_constants => value.trimmed(),
        None => value,
    };
    let (precision, scale) = coerce::digits(&value.ty, context.semantics.dialect).unwrap_or_default();
    Ok((coerce::cast(context, value, &Type::Decimal(precision, scale))?, precision, scale))
}

pub(super) fn arithmetic(context: &Context, left: Typed, operation: Arithmetic, right: Typed) -> Result<Typed> {
    let ((left, left_precision, left_scale), (right, right_precision, right_scale)) =
        (operand(context, left)?, operand(context, right)?);
    let (left_whole, right_whole) = (left_precision - left_scale, right_precision - right_scale);
    let (whole, exact_scale) = match operation {
        Multiply => (left_whole + right_whole + 1, left_scale + right_scale),
        Divide => (left_whole + right_scale, LEAST_SCALE.max(left_scale + right_precision + 1)),
        Quotient => (MAX_PRECISION, 0),
        Remainder => (left_whole.min(right_whole), left_scale.max(right_scale)),
        _ => (left_whole.max(right_whole) + 1, left_scale.max(right_scale)),
    };
    let fits = whole + exact_scale <= MAX_PRECISION;
    let scale = if fits { exact_scale } else { MAX_PRECISION.saturating_sub(whole).max(exact_scale.min(LEAST_SCALE)) };
    let precision = (whole + scale).clamp(1, MAX_PRECISION);
    let ty = Type::Decimal(precision, scale);
    // Where nothing is cut, Arrow's result type is the same.
    if let (true, Some(operator)) = (fits, native(operation)) {
        return Ok(Typed::new(binary_expr(left.expr, operator, right.expr), ty));
    }
    let result = rounded(context, left, operation, right, ty);
    if operation == Quotient { coerce::cast(context, result, &Type::BigInt) } else { Ok(result) }
}

/// The quotient of two exact numbers, rounded once, to the decimal type `ty`.
pub(crate) fn divide_as(context: &Context, dividend: Typed, divisor: Typed, ty: Type) -> Result<Typed> {
    Ok(rounded(context, operand(context, dividend)?.0, Divide, operand(context, divisor)?.0, ty))
}

fn rounded(context: &Context, left: Typed, operation: Arithmetic, right: Typed, ty: Type) -> Typed {
    let scales = [&left.ty, &right.ty, &ty].map(|ty| i32::from(ty.digits().unwrap_or_default().1));
    let (precision, _) = ty.digits().unwrap_or_default();
    let call = Call::new(context, operation.symbol(), [left, right]);
    call.kernel(call.arguments.clone(), ty.clone(), move |arguments| {
        let (left, right) = (arguments.full(0)?, arguments.full(1)?);
        let pairs = left.as_primitive::<Decimal128Type>().iter().zip(right.as_primitive::<Decimal128Type>());
        let results: Decimal128Array =
            pairs.map(|(left, right)| decimal::within(compute(left?, operation, right?, scales)?, precision)).collect();
        Ok(Arc::new(results.with_data_type(ty.arrow())))
    })
}

fn native(operation: Arithmetic) -> Option<Operator> {
    match operation {
        Add => Some(Operator::Plus),
        Subtract => Some(Operator::Minus),
        Multiply => Some(Operator::Multiply),
        _ => None,
    }
}

fn power(exponent: i32) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent.max(0) as u32)
}

fn divide_rounding(dividend: i256, divisor: i256) -> Option<i128> {
    if let (Some(dividend), Some(divisor)) = (dividend.to_i128(), divisor.to_i128()) {
        return Some(decimal::divide_rounding(dividend, divisor));
    }
    let (quotient, remainder) = (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?.wrapping_abs());
    let away =
        if remainder >= divisor.wrapping_abs() - remainder { dividend.signum() * divisor.signum() } else { i256::ZERO };
    (quotient + away).to_i128()
}

/// Works in 256 bits, which hold every intermediate value whose result does not overflow.
fn compute(left: i128, operation: Arithmetic, right: i128, [left_scale, right_scale, scale]: [i32; 3]) -> Option<i128> {
    let raised = |value: i128, places: i32| match decimal::shift(value, places.max(0)) {
        Some(small) => Some(i256::from_i128(small)),
        None => i256::from_i128(value).checked_mul(power(places)?),
    };
    let finer = left_scale.max(right_scale);
    let aligned = || Some((raised(left, finer - left_scale)?, raised(right, finer - right_scale)?));
    let (exact, exact_scale) = match operation {
        Divide | Quotient | Remainder if right == 0 => return None,
        Divide => {
            let places = scale - left_scale + right_scale;
            return divide_rounding(raised(left, places)?, raised(right, -places)?);
        }
        Multiply => (i256::from_i128(left).checked_mul(i256::from_i128(right))?, left_scale + right_scale),
        Quotient => (aligned().and_then(|(left, right)| left.checked_div(right))?, 0),
        Remainder => (aligned().and_then(|(left, right)| left.checked_rem(right))?, finer),
        Subtract => (aligned().and_then(|(left, right)| left.checked_sub(right))?, finer),
        _ => (aligned().and_then(|(left, right)| left.checked_add(right))?, finer),
    };
    if exact_scale == scale { exact.to_i128() } else { divide_rounding(exact, raised(1, exact_scale - scale)?) }
}
