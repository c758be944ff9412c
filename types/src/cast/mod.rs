//! `CAST` on whole arrays. A value that does not convert becomes NULL, and narrowing an integer wraps.

mod number;
mod pieces;
mod text;
mod time;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, make_array, new_null_array};
use arrow::datatypes::ArrowPrimitiveType;
use arrow::error::ArrowError;
use itertools::{Itertools, izip};

pub use pieces::{Pieces, substrings};
pub use text::from_fields;

use crate::{Semantics, Type, list_array, map_array, struct_array};

type Result<T> = std::result::Result<T, ArrowError>;

/// Whether `CAST` accepts these types at all.
pub fn is_allowed(from: &Type, to: &Type) -> bool {
    use Type::*;
    let is_scalar = |ty: &Type| ty.is_numeric() || ty.is_temporal() || *ty == Boolean;
    match (from, to) {
        (Null, _) => true,
        (_, to) if to.is_text() => true,
        (Array(from), Array(to)) => is_allowed(from, to),
        (Map(from_key, from), Map(to_key, to)) => is_allowed(from_key, to_key) && is_allowed(from, to),
        (Struct(_), Struct(_)) | (Union(_), Union(_)) => {
            let (from, to) = (from.fields(), to.fields());
            from.len() == to.len() && from.iter().zip(to.iter()).all(|((_, from), (_, to))| is_allowed(from, to))
        }
        (from, to) if from.is_text() => !to.is_nested() && *to != Null,
        (from, Date) if !from.is_temporal() => false,
        (from, Binary) if from.is_integer() => true,
        (from, to) if from.is_interval() && to.is_integer() => true,
        _ => from == to || (is_scalar(from) && is_scalar(to)),
    }
}

/// Converts an array in the layout of `from` to the layout of `to`.
pub fn cast(array: &ArrayRef, from: &Type, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    match (from, to) {
        _ if from == to => Ok(array.clone()),
        _ if !is_allowed(from, to) => Err(ArrowError::CastError(format!("cannot convert {from} to {to}"))),
        (Type::Null, _) => Ok(new_null_array(&to.arrow(), array.len())),
        (_, to) if to.is_text() => text::to_text(array, from, to, semantics),
        (from, _) if from.is_text() => text::from_text(array.as_string_view(), to, semantics),
        (Type::Array(from), Type::Array(to)) => {
            let lists = array.as_list::<i32>();
            list_array(lists.offsets().clone(), cast(lists.values(), from, to, semantics)?, lists.nulls().cloned())
        }
        (Type::Map(from_key, from), Type::Map(to_key, to)) => {
            let maps = array.as_map();
            let keys = cast(maps.keys(), from_key, to_key, semantics)?;
            map_array(maps.offsets().clone(), keys, cast(maps.values(), from, to, semantics)?, maps.nulls().cloned())
        }
        (Type::Struct(_) | Type::Union(_), _) => {
            let fields = izip!(array.as_struct().columns(), from.fields().iter(), to.fields().iter())
                .map(|(array, (_, from), (_, to))| cast(array, from, to, semantics))
                .try_collect()?;
            struct_array(to, fields, array.nulls().cloned(), array.len())
        }
        (from, to) if from.is_temporal() || from.is_interval() => time::from_time(array, from, to, semantics),
        (from, to) if to.is_temporal() => time::from_number(array, from, to, semantics),
        _ => number::convert(array, from, to, semantics),
    }
}

/// The same bits under another type of equal width, such as a date's days as an int.
pub fn relabel(array: &dyn Array, ty: &Type) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(ty.arrow()).build()?))
}

/// Gives an array the precision or zone of `ty`.
fn typed<T: ArrowPrimitiveType>(array: PrimitiveArray<T>, ty: &Type) -> ArrayRef {
    Arc::new(array.with_data_type(ty.arrow()))
}
