//! Between Iceberg's literals and Arrow's values.

use std::sync::Arc;

use arrow::array::*;
use datafusion::common::ScalarValue;
use hiveql_types::{Type, cast};
use iceberg::spec::{Literal, PrimitiveLiteral as Value, Struct};

use crate::{Error, Result};

/// A partition's value in one field.
pub fn partition_value(partition: &Struct, field: usize) -> Option<&Value> {
    match partition.fields().get(field)? {
        Some(Literal::Primitive(value)) => Some(value),
        _ => None,
    }
}

/// The same value before and after its column was widened.
pub fn widened(value: &Value) -> Value {
    match value {
        Value::Int(value) => Value::Long((*value).into()),
        Value::Float(value) => Value::Double(f64::from(value.0).into()),
        other => other.clone(),
    }
}

pub fn integer(value: &Value) -> Option<i64> {
    match value {
        Value::Int(value) => Some((*value).into()),
        Value::Long(value) => Some(*value),
        _ => None,
    }
}

/// Values as an array of `ty`. One that is not of that type becomes NULL.
pub fn array<'a>(values: impl IntoIterator<Item = Option<&'a Value>>, ty: &Type) -> Result<ArrayRef> {
    let values = values.into_iter();
    macro_rules! collect {
        ($array:ty, $($pattern:pat => $value:expr),+) => {
            values.map(|value| match value? { $($pattern => Some($value),)+ _ => None }).collect::<$array>()
        };
    }
    Ok(match ty {
        Type::Boolean => Arc::new(collect!(BooleanArray, Value::Boolean(value) => *value)),
        Type::Float => Arc::new(collect!(Float32Array, Value::Float(value) => value.0)),
        Type::Double => {
            Arc::new(collect!(Float64Array, Value::Float(value) => value.0.into(), Value::Double(value) => value.0))
        }
        Type::Decimal(..) => {
            Arc::new(collect!(Decimal128Array, Value::Int128(value) => *value).with_data_type(ty.arrow()))
        }
        Type::Binary => Arc::new(collect!(BinaryViewArray, Value::Binary(value) => value)),
        Type::Date => Arc::new(collect!(Date32Array, Value::Int(value) => *value)),
        Type::Timestamp | Type::Instant => cast::relabel(&collect!(Int64Array, Value::Long(value) => *value), ty)?,
        _ if ty.is_text() => Arc::new(collect!(StringViewArray, Value::String(value) => value)),
        _ if ty.is_integer() => {
            arrow::compute::cast(&values.map(|value| integer(value?)).collect::<Int64Array>(), &ty.arrow())?
        }
        _ => new_null_array(&ty.arrow(), values.count()),
    })
}

pub fn literal(value: &ScalarValue) -> Result<Option<Value>> {
    use ScalarValue as S;
    Ok(match value {
        S::Boolean(value) => value.map(Value::Boolean),
        S::Int8(value) => value.map(|value| Value::Int(value.into())),
        S::Int16(value) => value.map(|value| Value::Int(value.into())),
        S::Int32(value) | S::Date32(value) => value.map(Value::Int),
        S::Int64(value) | S::TimestampMicrosecond(value, _) => value.map(Value::Long),
        S::Float32(value) => value.map(|value| Value::Float(value.into())),
        S::Float64(value) => value.map(|value| Value::Double(value.into())),
        S::Decimal128(value, ..) => value.map(Value::Int128),
        S::Utf8(value) | S::Utf8View(value) => value.clone().map(Value::String),
        S::Binary(value) | S::BinaryView(value) | S::LargeBinary(value) => value.clone().map(Value::Binary),
        S::Null => None,
        other => return Err(Error::Invalid(format!("a table cannot be partitioned by {}", other.data_type()))),
    })
}
