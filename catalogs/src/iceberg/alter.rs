//! Changes to a table's properties and columns.

use std::collections::HashMap;
use std::sync::Arc;

use hiveql_types::{Column, Type};
use iceberg::spec::{NestedField, Schema};
use iceberg::{TableRequirement, TableUpdate};

use super::commit::Attempt;
use super::{Table, schema};
use crate::{Error, Properties, Result};

/// A column of the table to be.
#[derive(Debug, Clone)]
pub struct ColumnChange {
    pub column: Column,
    /// The present column whose values it keeps. A new column is NULL in all present rows.
    pub was: Option<usize>,
}

/// Whether files written with the type `from` can be read as `to`, by Iceberg's rules.
fn is_promotion(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Int, Type::BigInt) | (Type::Float, Type::Double) => true,
        (Type::Decimal(precision, scale), Type::Decimal(wider, same)) => precision <= wider && scale == same,
        _ => from == to,
    }
}

impl Table {
    pub async fn set_properties(&self, properties: Properties) -> Result<()> {
        self.update(TableUpdate::SetProperties { updates: properties.into_iter().collect() }).await
    }

    pub async fn remove_properties(&self, removals: Vec<String>) -> Result<()> {
        self.update(TableUpdate::RemoveProperties { removals }).await
    }

    async fn update(&self, update: TableUpdate) -> Result<()> {
        self.commit_metadata(|_| Ok(Attempt { requirements: Vec::new(), updates: vec![update.clone()] })).await
    }

    /// Whether a column of type `from` can become `to` with its files as they are.
    pub fn can_change_type(from: &Type, to: &Type) -> bool {
        let loses_values = match (from, to) {
            (Type::Varchar(old) | Type::Char(old), Type::Varchar(new) | Type::Char(new)) => new < old,
            (Type::String, Type::Varchar(_) | Type::Char(_))
            | (Type::Int, Type::TinyInt | Type::SmallInt)
            | (Type::SmallInt, Type::TinyInt) => true,
            _ => from.is_nested() && from != to,
        };
        !loses_values && is_promotion(&schema::stored_type(from), &schema::stored_type(to))
    }

    /// Gives the table these columns. Present columns that none of them continues are dropped.
    pub async fn set_columns(&self, columns: Vec<ColumnChange>) -> Result<()> {
        let metadata = self.metadata();
        let present = metadata.current_schema().as_struct().fields();
        let (mut last_id, mut fields, mut declared) = (metadata.last_column_id(), Vec::new(), HashMap::new());
        for ColumnChange { column, was } in columns {
            let field = match was.map(|index| (&present[index], &self.columns[index].ty)) {
                Some((old, ty)) if *ty == column.ty => {
                    Arc::new(NestedField { name: column.name, doc: column.comment, ..old.as_ref().clone() })
                }
                Some((old, ty)) if Self::can_change_type(ty, &column.ty) => {
                    schema::field(&Column { required: old.required, ..column.clone() }, old.id, &mut last_id)?
                }
                Some((_, ty)) => {
                    return Err(self.unsupported(format!(
                        "Iceberg cannot change the column `{}` from {ty} to {}",
                        column.name, column.ty
                    )));
                }
                None if column.required => {
                    return Err(Error::Invalid(format!("the new column `{}` cannot be NOT NULL", column.name)));
                }
                None => {
                    last_id += 1;
                    schema::field(&column, last_id, &mut last_id)?
                }
            };
            let key = schema::declared_type_key(field.id);
            if schema::stored_type(&column.ty) != column.ty || self.property(&key).is_some() {
                declared.insert(key, column.ty.to_string());
            }
            fields.push(field);
        }
        let schema = Schema::builder()
            .with_fields(fields)
            .with_identifier_field_ids(metadata.current_schema().identifier_field_ids())
            .build()?;
        self.commit_metadata(|base| {
            if base.current_schema_id() != metadata.current_schema_id() {
                return Err(Error::Conflict(format!("another writer changed the columns of `{}`", self.name())));
            }
            Ok(Attempt {
                requirements: vec![
                    TableRequirement::CurrentSchemaIdMatch { current_schema_id: metadata.current_schema_id() },
                    TableRequirement::LastAssignedFieldIdMatch { last_assigned_field_id: metadata.last_column_id() },
                ],
                updates: vec![
                    TableUpdate::AddSchema { schema: schema.clone() },
                    TableUpdate::SetCurrentSchema { schema_id: -1 },
                    TableUpdate::SetProperties { updates: declared.clone() },
                ],
            })
        })
        .await
    }
}
