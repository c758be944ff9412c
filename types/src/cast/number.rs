//! Casts among booleans and numbers.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, BooleanArray, Int64Array};
use arrow::compute::cast as widen;
use arrow::datatypes::*;

use super::{Result, typed};
use crate::{Semantics, Type, decimal};

pub(super) fn convert(array: &ArrayRef, from: &Type, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    match *from {
        Type::Decimal(_, scale) => from_decimal(array, scale, to, semantics),
        Type::Float | Type::Double => from_floating(array, if semantics.is_hive() { from } else { &Type::Double }, to),
        _ => {
            let width = array.data_type().primitive_width().unwrap_or(1);
            let integers = widen(array, &DataType::Int64)?;
            let integers = integers.as_primitive::<Int64Type>();
            if *to != Type::Binary {
                return from_integer(integers, to);
            }
            let bytes = integers.iter().map(|value| Some(value?.to_be_bytes()[8 - width..].to_vec()));
            Ok(Arc::new(bytes.collect::<BinaryViewArray>()))
        }
    }
}

pub(super) fn from_integer(integers: &Int64Array, to: &Type) -> Result<ArrayRef> {
    Ok(match *to {
        Type::TinyInt => Arc::new(integers.unary::<_, Int8Type>(|value| value as i8)),
        Type::SmallInt => Arc::new(integers.unary::<_, Int16Type>(|value| value as i16)),
        Type::Int => Arc::new(integers.unary::<_, Int32Type>(|value| value as i32)),
        Type::Decimal(precision, scale) => {
            let convert = |value: i64| decimal::within(decimal::shift(value.into(), scale.into())?, precision);
            typed(integers.unary_opt::<_, Decimal128Type>(convert), to)
        }
        _ => widen(integers, &to.arrow())?,
    })
}

/// Whether an integer type holds the value.
#[inline]
pub(super) fn fits(value: i128, ty: &Type) -> bool {
    let bits = match ty {
        Type::TinyInt => 7,
        Type::SmallInt => 15,
        Type::Int => 31,
        _ => 63,
    };
    matches!(value >> bits, 0 | -1)
}

fn from_floating(array: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    let doubles = widen(array, &DataType::Float64)?;
    let doubles = doubles.as_primitive::<Float64Type>();
    match *to {
        Type::BigInt => Ok(Arc::new(doubles.unary::<_, Int64Type>(|value| value as i64))),
        // Java narrows through an int: saturating first, wrapping after.
        Type::TinyInt | Type::SmallInt | Type::Int => from_integer(&doubles.unary(|value| (value as i32).into()), to),
        // The digits that the value prints with count, not its binary expansion.
        Type::Decimal(precision, scale) => {
            let convert = |value: f64| {
                let mut digits = std::io::Cursor::new([0; 32]);
                _ = if *from == Type::Float {
                    write!(digits, "{:e}", value as f32)
                } else {
                    write!(digits, "{value:e}")
                };
                decimal::parse(&digits.get_ref()[..digits.position() as usize], precision, scale)
            };
            Ok(typed(doubles.unary_opt::<_, Decimal128Type>(convert), to))
        }
        _ => widen(doubles, &to.arrow()),
    }
}

fn from_decimal(array: &ArrayRef, scale: u8, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    let values = array.as_primitive::<Decimal128Type>();
    Ok(match *to {
        Type::Boolean => Arc::new(BooleanArray::from_unary(values, |value| value != 0)),
        Type::Double => Arc::new(values.unary::<_, Float64Type>(|value| decimal::to_double(value, scale))),
        Type::Float => Arc::new(values.unary::<_, Float32Type>(|value| decimal::to_double(value, scale) as f32)),
        Type::Decimal(precision, new_scale) => {
            let places = i32::from(new_scale) - i32::from(scale);
            let convert = |value| decimal::within(decimal::shift(value, places)?, precision);
            typed(values.unary_opt::<_, Decimal128Type>(convert), to)
        }
        _ => {
            let whole = values.unary_opt(|value| {
                let whole = value / decimal::POWERS[usize::from(scale)];
                (!semantics.is_hive() || fits(whole, to)).then_some(whole as i64)
            });
            from_integer(&whole, to)?
        }
    })
}
