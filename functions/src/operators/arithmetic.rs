//! Arithmetic on numbers. Integers wrap, and dividing by zero gives NULL.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, PrimitiveArray, downcast_primitive_array};
use arrow::compute::kernels::numeric::neg_wrapping;
use arrow::datatypes::ArrowPrimitiveType;
use datafusion::common::{internal_err, plan_err};
use datafusion::logical_expr::{Operator, binary_expr};
use hiveql_types::Type;

use super::{decimal, interval};
use crate::{Call, Context, Result, Typed, coerce};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `DIV`
    Quotient,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "div", "%", "&", "|", "^"][self as usize]
    }
}

/// An argument as a number: text counts as a double.
pub(crate) fn number(call: &Call, index: usize) -> Result<Typed> {
    match call.ty(index) {
        ty if ty.is_numeric() => Ok(call.get(index)),
        ty if ty.is_text() || *ty == Type::Null => call.argument(index, &Type::Double),
        _ => Err(call.mismatch(index, "a number")),
    }
}

pub fn negate(context: &Context, value: Typed) -> Result<Typed> {
    let call = Call::new(context, "negative", [value]);
    let value = if call.ty(0).is_interval() { call.get(0) } else { number(&call, 0)? };
    let ty = value.ty.clone();
    Ok(call.kernel([value], ty, |arguments| Ok(neg_wrapping(&arguments.arrays[0])?)))
}

pub fn arithmetic(context: &Context, left: Typed, operation: Arithmetic, right: Typed) -> Result<Typed> {
    use Arithmetic::*;
    let call = Call::new(context, operation.symbol(), [left, right]);
    if call.arguments.iter().any(|operand| operand.ty.is_temporal() || operand.ty.is_interval()) {
        return interval::arithmetic(call, operation);
    }
    let operand = |index: usize| match call.ty(index) {
        Type::Null if call.ty(1 - index).is_numeric() => Ok(Typed::null(call.ty(1 - index).clone())),
        _ => number(&call, index).or_else(|_| plan_err!("cannot compute {} {} {}", call.ty(0), call.name, call.ty(1))),
    };
    let (left, right) = (operand(0)?, operand(1)?);
    let wider = coerce::wider_number(&left.ty, &right.ty, context.semantics.dialect);
    let ty = match operation {
        BitAnd | BitOr | BitXor if !wider.is_integer() => {
            return plan_err!("`{}` needs integers, not {wider}", call.name);
        }
        _ if wider.is_decimal() => return decimal::arithmetic(context, left, operation, right),
        Divide => Type::Double,
        Quotient if wider.is_integer() => Type::BigInt,
        Quotient => return call.cast(arithmetic(context, left, Divide, right)?, &Type::BigInt),
        _ => wider,
    };
    let (left, right) = (call.cast(left, &ty)?, call.cast(right, &ty)?);
    let operator = match operation {
        Add => Operator::Plus,
        Subtract => Operator::Minus,
        Multiply => Operator::Multiply,
        Divide | Quotient => Operator::Divide,
        Remainder => Operator::Modulo,
        BitAnd => Operator::BitwiseAnd,
        BitOr => Operator::BitwiseOr,
        BitXor => Operator::BitwiseXor,
    };
    let is_positive = |value: &Typed| {
        value.constant().is_some_and(|value| {
            datafusion::common::ScalarValue::new_zero(&value.data_type()).is_ok_and(|zero| *value > zero)
        })
    };
    if !matches!(operation, Divide | Quotient | Remainder) || is_positive(&right) {
        return Ok(Typed::new(binary_expr(left.expr, operator, right.expr), ty));
    }
    Ok(call.kernel([left, right], ty, move |arguments| {
        let (dividends, divisors) = (arguments.full(0)?, arguments.full(1)?);
        let dividends = dividends.as_ref();
        downcast_primitive_array!(
            dividends => Ok(divide(dividends, divisors.as_primitive(), operation == Remainder)),
            other => internal_err!("cannot divide {other}"),
        )
    }))
}

fn divide<T: ArrowPrimitiveType>(
    dividends: &PrimitiveArray<T>,
    divisors: &PrimitiveArray<T>,
    remainder: bool,
) -> ArrayRef {
    let results = dividends.iter().zip(divisors).map(|(dividend, divisor)| {
        let (dividend, divisor) = (dividend?, divisor.filter(|divisor| !divisor.is_zero())?);
        Some(if remainder { dividend.mod_wrapping(divisor) } else { dividend.div_wrapping(divisor) })
    });
    Arc::new(results.collect::<PrimitiveArray<T>>())
}
