//! Between SQL's types and Iceberg's.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use hiveql_types::{Column, Type};
use iceberg::spec::{
    self, ListType, MapType, MappedField, NestedField, NestedFieldRef, PrimitiveType as Primitive, Schema, StructType,
};
use itertools::Itertools;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use crate::formats::Wanted;
use crate::{Error, Result};

/// The table property that keeps a column's declared type where Iceberg has no such type.
pub fn declared_type_key(field_id: i32) -> String {
    format!("hiveql.type.{field_id}")
}

/// The type that a column of type `declared` has to other engines.
pub fn stored_type(declared: &Type) -> Type {
    match declared {
        Type::TinyInt | Type::SmallInt => Type::Int,
        Type::Char(_) | Type::Varchar(_) => Type::String,
        Type::Array(element) => Type::array(stored_type(element)),
        Type::Map(key, value) => Type::map(stored_type(key), stored_type(value)),
        Type::Struct(_) | Type::Union(_) => {
            Type::structure(declared.fields().iter().map(|(name, ty)| (name, stored_type(ty))))
        }
        other => other.clone(),
    }
}

pub fn sql_type(ty: &spec::Type) -> Type {
    match ty {
        spec::Type::Primitive(primitive) => match *primitive {
            Primitive::Boolean => Type::Boolean,
            Primitive::Int => Type::Int,
            Primitive::Long | Primitive::Time => Type::BigInt,
            Primitive::Float => Type::Float,
            Primitive::Double => Type::Double,
            Primitive::Decimal { precision, scale } => Type::Decimal(precision as u8, scale as u8),
            Primitive::Date => Type::Date,
            Primitive::Timestamp | Primitive::TimestampNs => Type::Timestamp,
            Primitive::Timestamptz | Primitive::TimestamptzNs => Type::Instant,
            Primitive::String | Primitive::Uuid => Type::String,
            Primitive::Fixed(_) | Primitive::Binary => Type::Binary,
        },
        spec::Type::Struct(fields) => {
            Type::structure(fields.fields().iter().map(|field| (&field.name, sql_type(&field.field_type))))
        }
        spec::Type::List(list) => Type::array(sql_type(&list.element_field.field_type)),
        spec::Type::Map(map) => Type::map(sql_type(&map.key_field.field_type), sql_type(&map.value_field.field_type)),
        spec::Type::Variant(_) => Type::Binary,
    }
}

/// Refuses a schema whose values [`sql_type`] cannot hold, or that needs more than the files' own values.
pub fn check_readable(schema: &Schema) -> Result<()> {
    for field in schema.field_id_to_fields().values() {
        let feature = match field.field_type.as_ref() {
            _ if field.initial_default.is_some() => "a default value".to_owned(),
            spec::Type::Primitive(ty @ (Primitive::Time | Primitive::TimestampNs | Primitive::TimestamptzNs)) => {
                format!("the type {ty}")
            }
            spec::Type::Variant(_) => "the type variant".to_owned(),
            _ => continue,
        };
        return Err(Error::Unsupported(format!(
            "its column `{}` has {feature}, which is not supported yet",
            field.name
        )));
    }
    Ok(())
}

/// The columns as they were declared, unless another engine has changed their type since.
pub fn columns(schema: &Schema, properties: &HashMap<String, String>) -> Vec<Column> {
    let columns = schema.as_struct().fields().iter().map(|field| {
        let stored = sql_type(&field.field_type);
        let declared = properties.get(&declared_type_key(field.id)).and_then(|text| text.parse().ok());
        let ty = declared.filter(|declared| stored_type(declared) == stored).unwrap_or(stored);
        Column { name: field.name.clone(), ty, comment: field.doc.clone(), required: field.required }
    });
    columns.collect()
}

/// Numbers the columns from 1 and their nested fields after them, as a catalog does for a new table.
pub fn from_columns(columns: &[Column]) -> Result<Schema> {
    let mut last_id = columns.len() as i32;
    let fields: Vec<_> = columns.iter().zip(1..).map(|(column, id)| field(column, id, &mut last_id)).try_collect()?;
    Ok(Schema::builder().with_fields(fields).build()?)
}

pub fn field(column: &Column, id: i32, last_id: &mut i32) -> Result<NestedFieldRef> {
    let ty = iceberg_type(&stored_type(&column.ty), last_id).ok_or_else(|| {
        Error::Invalid(format!(
            "the column `{}` has the type {}, which a table cannot hold; cast it",
            column.name, column.ty
        ))
    })?;
    Ok(Arc::new(NestedField { doc: column.comment.clone(), ..NestedField::new(id, &column.name, ty, column.required) }))
}

fn iceberg_type(stored: &Type, last_id: &mut i32) -> Option<spec::Type> {
    let mut nested = |name: &str, ty: &Type, required: bool| {
        *last_id += 1;
        Some(Arc::new(NestedField::new(*last_id, name, iceberg_type(ty, last_id)?, required)))
    };
    Some(spec::Type::Primitive(match stored {
        Type::Array(element) => return Some(spec::Type::List(ListType::new(nested("element", element, false)?))),
        Type::Map(key, value) => {
            return Some(spec::Type::Map(MapType::new(nested("key", key, true)?, nested("value", value, false)?)));
        }
        Type::Struct(fields) if !fields.is_empty() => {
            let fields = fields.iter().map(|(name, ty)| nested(name, ty, false)).collect::<Option<_>>()?;
            return Some(spec::Type::Struct(StructType::new(fields)));
        }
        Type::Boolean => Primitive::Boolean,
        Type::Int => Primitive::Int,
        Type::BigInt => Primitive::Long,
        Type::Float => Primitive::Float,
        Type::Double => Primitive::Double,
        Type::Decimal(precision, scale) => {
            Primitive::Decimal { precision: (*precision).into(), scale: (*scale).into() }
        }
        Type::String => Primitive::String,
        Type::Binary => Primitive::Binary,
        Type::Date => Primitive::Date,
        Type::Timestamp => Primitive::Timestamp,
        Type::Instant => Primitive::Timestamptz,
        _ => return None,
    }))
}

pub fn children(ty: &spec::Type) -> Vec<&NestedFieldRef> {
    match ty {
        spec::Type::Struct(fields) => fields.fields().iter().collect(),
        spec::Type::List(list) => vec![&list.element_field],
        spec::Type::Map(map) => vec![&map.key_field, &map.value_field],
        spec::Type::Primitive(_) | spec::Type::Variant(_) => Vec::new(),
    }
}

/// How to find a field in a data file: by its id or, in a file without ids, by the table's name mapping.
pub fn wanted(field: &NestedField, mut wanted: Wanted, mapping: Option<Vec<&MappedField>>) -> Wanted {
    let mapped = mapping.as_ref().map(|mapping| mapping.iter().find(|mapped| mapped.field_id() == Some(field.id)));
    let inner = mapped.map(|mapped| mapped.iter().flat_map(|mapped| mapped.fields()).map(Arc::as_ref).collect_vec());
    let children = children(&field.field_type).into_iter().zip(wanted.children);
    wanted.children = children.map(|(field, child)| self::wanted(field, child, inner.clone())).collect();
    if let Some(mapped) = mapped {
        wanted.file_names = mapped.map(|mapped| mapped.names().to_vec()).unwrap_or_default();
    }
    Wanted { id: Some(field.id), ..wanted }
}

/// A field as a data file holds it.
pub fn file_field(field: &NestedField) -> Result<Field> {
    let mut children: Vec<Field> =
        children(&field.field_type).into_iter().map(|child| file_field(child)).try_collect()?;
    let ty = match field.field_type.as_ref() {
        spec::Type::Struct(_) => DataType::Struct(children.into()),
        spec::Type::List(_) => DataType::List(Arc::new(children.remove(0))),
        spec::Type::Map(_) => DataType::Map(Arc::new(Field::new_struct("key_value", children, false)), false),
        spec::Type::Primitive(ty @ (Primitive::Uuid | Primitive::Fixed(_))) => {
            return Err(Error::Unsupported(format!(
                "writing the column `{}` of type {ty} is not supported yet",
                field.name
            )));
        }
        primitive => sql_type(primitive).arrow(),
    };
    let id = HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), field.id.to_string())]);
    Ok(Field::new(&field.name, ty, !field.required).with_metadata(id))
}
