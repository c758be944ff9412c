//! Turns the columns that a file has into the columns that its table declares.

use std::sync::Arc;

use arrow::array::*;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::*;
use hiveql_types::{Semantics, Type, Zone, calendar, cast, list_array, map_array, struct_array};
use itertools::Itertools;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use crate::{Error, Result};

/// A column, or a field inside one, to find in a file.
#[derive(Debug, Clone)]
pub struct Wanted {
    pub name: String,
    /// Every name that it may have in a file.
    pub file_names: Vec<String>,
    /// Its Iceberg field id, which wins over names in a file that has ids.
    pub id: Option<i32>,
    /// Its place among its siblings, for files that do not name their columns.
    pub position: usize,
    pub ty: Type,
    /// An array's element, a map's key and value, or a struct's fields.
    pub children: Vec<Wanted>,
}

/// The kind of table that a file belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// A value that does not fit the declared type is NULL, and old writers' habits are undone.
    Hive,
    /// Values are taken as stored, and one that does not fit is an error.
    Iceberg,
}

impl Wanted {
    pub fn by_name(name: &str, position: usize, ty: &Type) -> Self {
        let children = match ty {
            Type::Array(element) => vec![Self::by_name(name, 0, element)],
            Type::Map(key, value) => vec![Self::by_name(name, 0, key), Self::by_name(name, 1, value)],
            _ => {
                ty.fields().iter().enumerate().map(|(position, (name, ty))| Self::by_name(name, position, ty)).collect()
            }
        };
        Self { name: name.to_owned(), file_names: vec![name.to_owned()], id: None, position, ty: ty.clone(), children }
    }

    /// The index of the field that holds this, if the file has one.
    pub(super) fn find(&self, fields: &Fields) -> Result<Option<usize>> {
        let id_of = |field: &FieldRef| field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse::<i32>().ok();
        if self.id.is_some() && fields.iter().any(|field| id_of(field).is_some()) {
            return Ok(fields.iter().position(|field| id_of(field) == self.id));
        }
        let is_named = |field: &FieldRef| self.file_names.iter().any(|name| name.eq_ignore_ascii_case(field.name()));
        fields.iter().positions(is_named).at_most_one().map_err(|_| {
            Error::Invalid(format!("several of its columns are named `{}`, in different cases", self.name))
        })
    }
}

/// How to convert the values of one file.
#[derive(Debug, Clone, Copy)]
pub(super) struct Conversion {
    pub owner: Owner,
    /// Its zone is the one in which the file's instants become a table's plain timestamps.
    pub semantics: Semantics,
    /// Whether the file counts days before 1582 in the Julian calendar.
    pub hybrid_dates: bool,
    pub hybrid_timestamps: bool,
}

impl Conversion {
    pub fn column(&self, array: Option<&ArrayRef>, wanted: &Wanted, rows: usize) -> Result<ArrayRef> {
        array.map_or_else(|| Ok(new_null_array(&wanted.ty.arrow(), rows)), |array| self.apply(array, wanted))
    }

    fn apply(&self, array: &ArrayRef, wanted: &Wanted) -> Result<ArrayRef> {
        let nulls = array.nulls().cloned();
        Ok(match (array.data_type(), &wanted.ty) {
            (DataType::List(_), Type::Array(_)) => {
                let lists = array.as_list::<i32>();
                list_array(lists.offsets().clone(), self.apply(lists.values(), &wanted.children[0])?, nulls)?
            }
            (DataType::Map(..), Type::Map(..)) => {
                let maps = array.as_map();
                let keys = self.apply(maps.keys(), &wanted.children[0])?;
                map_array(maps.offsets().clone(), keys, self.apply(maps.values(), &wanted.children[1])?, nulls)?
            }
            (DataType::Struct(fields), Type::Struct(_) | Type::Union(_)) => {
                let children = wanted.children.iter().map(|child| {
                    self.column(child.find(fields)?.map(|index| array.as_struct().column(index)), child, array.len())
                });
                struct_array(&wanted.ty, children.try_collect()?, nulls, array.len())?
            }
            (DataType::Union(fields, UnionMode::Sparse), Type::Union(variants)) if fields.len() == variants.len() => {
                let union = array.as_union();
                let tags: ArrayRef =
                    Arc::new(Int32Array::from_iter_values(union.type_ids().iter().map(|&tag| tag.into())));
                let values = fields
                    .iter()
                    .zip(&wanted.children[1..])
                    .map(|((tag, _), child)| self.apply(union.child(tag), child));
                let fields = std::iter::once(Ok(tags)).chain(values).try_collect()?;
                struct_array(&wanted.ty, fields, array.logical_nulls(), array.len())?
            }
            _ => self.primitive(array, wanted)?,
        })
    }

    fn primitive(&self, array: &ArrayRef, wanted: &Wanted) -> Result<ArrayRef> {
        let (name, to) = (&wanted.name, &wanted.ty);
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let (array, from) = match (array.data_type(), Type::from_arrow(array.data_type())?) {
            (DataType::FixedSizeBinary(16), _) if self.owner == Owner::Iceberg && to.is_text() => {
                let text = |bytes| Some(uuid::Uuid::from_slice(bytes?).ok()?.to_string());
                return Ok(Arc::new(array.as_fixed_size_binary().iter().map(text).collect::<StringViewArray>()));
            }
            (DataType::Timestamp(TimeUnit::Nanosecond, zone), from) => {
                let micros: TimestampMicrosecondArray =
                    array.as_primitive::<TimestampNanosecondType>().unary(|nanos| nanos.div_euclid(1000));
                (cast::relabel(&micros.with_timezone_opt(zone.clone()), &from)?, from)
            }
            (_, Type::Binary) if to.is_text() => {
                (cast_with_options(array, &DataType::Utf8View, &strict)?, Type::String)
            }
            (_, from) if from.is_nested() || (to.is_nested() && from != Type::Null) || !cast::is_allowed(&from, to) => {
                return Err(Error::Invalid(format!("its column `{name}` holds {from}, but the table declares {to}")));
            }
            (_, from) => (cast_with_options(array, &from.arrow(), &strict)?, from),
        };
        let converted = match (&from, to) {
            (Type::String, Type::Varchar(_)) if self.owner == Owner::Iceberg => array.clone(),
            (Type::String, Type::Char(_)) if self.owner == Owner::Iceberg => {
                Arc::new(cast::substrings(array.as_string_view(), |_, text| Some(text.trim_end_matches(' '))))
            }
            (Type::Timestamp, Type::Instant) | (Type::Instant, Type::Timestamp) if self.owner == Owner::Iceberg => {
                cast::relabel(&array, to)?
            }
            // Unlike `CAST`, reading does not wrap.
            _ if from.is_integer() && to.is_integer() => arrow::compute::cast(&array, &to.arrow())?,
            _ => cast::cast(&self.rebase(&array, &from), &from, to, self.semantics)?,
        };
        if self.owner == Owner::Iceberg && converted.null_count() > array.logical_null_count() {
            return Err(Error::Invalid(format!("its column `{name}` holds a value that does not fit {to}")));
        }
        Ok(converted)
    }

    fn rebase(&self, array: &ArrayRef, ty: &Type) -> ArrayRef {
        match ty {
            Type::Date if self.hybrid_dates => {
                Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(calendar::from_hybrid))
            }
            Type::Timestamp | Type::Instant if self.hybrid_timestamps => {
                let micros = array.as_primitive::<TimestampMicrosecondType>();
                let zone = if *ty == Type::Instant { self.semantics.zone } else { Zone::UTC };
                let rebased: TimestampMicrosecondArray = micros.unary(|micros| match micros {
                    // The calendars agree since 1582, and the zone's rules since 1900.
                    0.. => micros,
                    _ => match calendar::micros_from_hybrid(zone.to_legacy_local(micros)) {
                        local if local == zone.to_local(micros) => micros,
                        local => zone.to_instant(local),
                    },
                });
                Arc::new(rebased.with_data_type(ty.arrow()))
            }
            _ => array.clone(),
        }
    }
}

/// An Arrow type with each of its leaves replaced, in order.
pub(super) fn map_leaves(ty: &DataType, replace: &mut dyn FnMut(&DataType) -> DataType) -> DataType {
    let mut field =
        |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(map_leaves(field.data_type(), replace)));
    match ty {
        DataType::List(element) => DataType::List(field(element)),
        DataType::Map(entries, sorted) => DataType::Map(field(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        leaf => replace(leaf),
    }
}
