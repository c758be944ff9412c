//! Casts from and to strings.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::*;
use arrow::error::ArrowError;

use super::{Result, number, substrings, typed};
use crate::print::{Printer, Style};
use crate::{Semantics, Type, decimal, parse};

pub(super) fn to_text(array: &ArrayRef, from: &Type, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    let strings = match from {
        Type::String | Type::Varchar(_) => array.as_string_view().clone(),
        Type::Char(_) if semantics.is_hive() => array.as_string_view().clone(),
        Type::Boolean if semantics.is_hive() => {
            array.as_boolean().iter().map(|value| Some(if value? { "TRUE" } else { "FALSE" })).collect()
        }
        _ => {
            let printer = Printer::new(array, from, Style::Cast, semantics);
            let mut strings = StringViewBuilder::with_capacity(array.len());
            let mut text = Vec::new();
            for row in 0..array.len() {
                text.clear();
                printer.write(row, &mut text);
                strings.append_option((!printer.is_null(row)).then(|| String::from_utf8_lossy(&text)));
            }
            strings.finish()
        }
    };
    Ok(Arc::new(limit_length(strings, to)))
}

fn limit_length(strings: StringViewArray, ty: &Type) -> StringViewArray {
    let (Type::Varchar(length) | Type::Char(length)) = *ty else { return strings };
    substrings(&strings, |_, text| {
        let end = if text.len() <= length as usize { None } else { text.char_indices().nth(length as usize) };
        let kept = end.map_or(text, |(end, _)| &text[..end]);
        Some(if matches!(ty, Type::Char(_)) { kept.trim_end_matches(' ') } else { kept })
    })
}

pub(super) fn from_text(strings: &StringViewArray, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    let fields = strings.iter().map(|text| text.map(str::as_bytes));
    match to {
        Type::Binary => Ok(Arc::new(strings.clone().to_binary_view())),
        Type::Boolean => {
            Ok(Arc::new(strings.iter().map(|text| parse::boolean(text?, semantics.dialect)).collect::<BooleanArray>()))
        }
        _ if to.is_integer() => {
            // To Spark, a lone point is zero.
            let digits = |text| match <[u8]>::trim_ascii(text) {
                b"." if !semantics.is_hive() => b"0",
                trimmed => trimmed,
            };
            from_fields(fields.map(|text| text.map(digits)), to, semantics)
        }
        _ => from_fields(fields, to, semantics),
    }
}

/// Reads numbers, times and intervals from their text.
#[inline]
pub fn from_fields<'a>(
    fields: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    to: &Type,
    semantics: Semantics,
) -> Result<ArrayRef> {
    let Semantics { dialect, zone, .. } = semantics;
    let integer = |text| parse::integer(text).filter(|value| number::fits((*value).into(), to));
    Ok(match *to {
        Type::TinyInt => read::<Int8Type>(fields, to, |text| Some(integer(text)? as i8)),
        Type::SmallInt => read::<Int16Type>(fields, to, |text| Some(integer(text)? as i16)),
        Type::Int => read::<Int32Type>(fields, to, |text| parse::integer(text)?.try_into().ok()),
        Type::BigInt => read::<Int64Type>(fields, to, parse::integer),
        Type::Float => read::<Float32Type>(fields, to, |text| parse::floating(text, dialect)),
        Type::Double => read::<Float64Type>(fields, to, |text| parse::floating(text, dialect)),
        Type::Decimal(precision, scale) => {
            read::<Decimal128Type>(fields, to, |text| decimal::parse(text, precision, scale))
        }
        Type::Date => read::<Date32Type>(fields, to, |text| parse::date(text, dialect)),
        Type::Timestamp => {
            read::<TimestampMicrosecondType>(fields, to, |text| Some(parse::timestamp(text, dialect)?.0))
        }
        Type::Instant => read::<TimestampMicrosecondType>(fields, to, |text| parse::instant(text, dialect, zone)),
        Type::YearMonth => read::<IntervalYearMonthType>(fields, to, parse::year_month),
        Type::DayTime => read::<DurationMicrosecondType>(fields, to, parse::day_time),
        _ => return Err(ArrowError::CastError(format!("cannot read {to} from text"))),
    })
}

#[inline]
fn read<'a, T: ArrowPrimitiveType>(
    fields: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    ty: &Type,
    parse: impl Fn(&'a [u8]) -> Option<T::Native>,
) -> ArrayRef {
    let (rows, mut missing) = (fields.len(), Vec::new());
    let values = fields.enumerate().map(|(row, text)| {
        text.and_then(&parse).unwrap_or_else(|| {
            missing.push(row);
            T::Native::default()
        })
    });
    let values: Vec<_> = values.collect();
    let mut nulls = NullBufferBuilder::new_with_len(rows);
    missing.into_iter().for_each(|row| nulls.set_bit(row, false));
    typed(PrimitiveArray::<T>::new(values.into(), nulls.finish()), ty)
}
