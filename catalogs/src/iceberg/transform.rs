//! Partition transforms: forwards for writing, and backwards for skipping partitions.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Int32Type, TimestampMicrosecondType};
use hiveql_types::Type;
use hiveql_types::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_HOUR};
use iceberg::spec::{PrimitiveLiteral as Value, Transform};

use super::value::integer;
use crate::{Error, Result, bridge};

/// The partition value of each row.
pub fn apply(transform: Transform, source: &ArrayRef) -> Result<ArrayRef> {
    let of_days = |convert: fn(i32) -> i32| -> Result<ArrayRef> {
        let values: Int32Array = match source.data_type() {
            DataType::Date32 => source.as_primitive::<Date32Type>().unary(convert),
            DataType::Timestamp(..) => {
                source.as_primitive::<TimestampMicrosecondType>().unary(|micros| convert(calendar::split(micros).0))
            }
            other => return Err(Error::Invalid(format!("the transform {transform} does not apply to {other}"))),
        };
        Ok(Arc::new(values))
    };
    // The library's time transforms build a calendar date for each row, which costs more than writing the row.
    match transform {
        Transform::Identity => Ok(source.clone()),
        Transform::Void => Ok(new_null_array(&DataType::Int32, source.len())),
        Transform::Year => of_days(|days| Civil::from_days(days).year - 1970),
        Transform::Month => of_days(|days| {
            let date = Civil::from_days(days);
            (date.year - 1970) * 12 + date.month - 1
        }),
        Transform::Day => of_days(|days| days),
        Transform::Hour if let Some(micros) = source.as_primitive_opt::<TimestampMicrosecondType>() => {
            Ok(Arc::new(micros.unary::<_, Int32Type>(|micros| micros.div_euclid(MICROS_PER_HOUR) as i32)))
        }
        _ => {
            let source = match source.data_type() {
                DataType::Int8 | DataType::Int16 => cast(source, &DataType::Int32)?,
                DataType::Utf8View => cast(source, &DataType::Utf8)?,
                DataType::BinaryView => cast(source, &DataType::Binary)?,
                _ => source.clone(),
            };
            let function = iceberg::transform::create_transform_function(&transform)?;
            bridge::from_iceberg(&function.transform(bridge::to_iceberg(&source)?)?)
        }
    }
}

/// The least or the greatest value of a column of type `source` that can have the partition value `value`.
pub fn source_bound(transform: Transform, source: &Type, value: &Value, greatest: bool) -> Option<Value> {
    let first_micro = |units: i64| {
        let month = |months: i64| {
            Some(calendar::midnight(Civil { year: 1970, month: i32::try_from(months + 1).ok()?, day: 1 }.days()))
        };
        match transform {
            Transform::Year => month(units * 12),
            Transform::Month => month(units),
            Transform::Day => units.checked_mul(MICROS_PER_DAY),
            _ => units.checked_mul(MICROS_PER_HOUR),
        }
    };
    match transform {
        Transform::Identity => Some(value.clone()),
        Transform::Truncate(width) if source.is_integer() => {
            // Near the least integer, truncation wraps around to a large value.
            let start =
                integer(value).filter(|start| start.unsigned_abs() < (1 << 31) - 2 * u64::from(width).min(1 << 30))?;
            Some(Value::Long(if greatest { start + i64::from(width) - 1 } else { start }))
        }
        Transform::Truncate(_) => (!greatest).then(|| value.clone()),
        Transform::Year | Transform::Month | Transform::Day | Transform::Hour => {
            let units = integer(value)?;
            // Iceberg up to 0.10 put times before 1970 one partition too late.
            let micros =
                if greatest { first_micro(units + 1)? - 1 } else { first_micro(units - i64::from(units <= 0))? };
            Some(if *source == Type::Date { Value::Int(calendar::split(micros).0) } else { Value::Long(micros) })
        }
        Transform::Bucket(_) | Transform::Void | Transform::Unknown => None,
    }
}
