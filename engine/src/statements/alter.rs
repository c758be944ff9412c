use hiveql_catalogs::iceberg::{ColumnChange, Table};
use hiveql_catalogs::scan::FileTable;
use hiveql_types::Column;
use itertools::Itertools;

use super::{Run, layout};
use crate::error::{At, Error, ErrorKind, Result};
use crate::resolve::{Found, Relation};
use crate::syntax::ast::{Ident, Name};
use crate::syntax::statement::{Alteration, ColumnPlace};

impl Run<'_> {
    pub(super) async fn alter(&mut self, name: &Name, change: Alteration) -> Result<()> {
        let found = self.resolver.require(name).await?;
        if let Relation::Hive(_) = found.relation {
            self.state.catalogs.metastore.check_writable().at(name.at())?;
        }
        match (change, &found.relation) {
            (Alteration::AddPartitions { .. } | Alteration::DropPartitions { .. }, Relation::View(_)) => {
                self.notices.push("a view's partitions have no effect: they are only names that Hive lists".into());
                Ok(())
            }
            (Alteration::AddPartitions { if_not_exists, partitions }, _) => {
                self.add_partitions(&found, if_not_exists, &partitions).await
            }
            (Alteration::DropPartitions { if_exists, partitions }, _) => {
                self.drop_partitions(&found, if_exists, &partitions).await
            }
            (Alteration::Rename(new), _) => self.rename(&found, &new).await,
            (Alteration::SetProperties(properties), Relation::Iceberg(table)) => {
                Ok(table.set_properties(properties).await?)
            }
            (Alteration::UnsetProperties(keys), Relation::Iceberg(table)) => Ok(table.remove_properties(keys).await?),
            (Alteration::SetStorage(storage), Relation::Iceberg(table)) => {
                let present = layout::from_properties(&table.definition().properties)
                    .map_or_else(|| layout::default(&self.state.settings), Ok)?;
                self.notices.push("the table's files stay Parquet; the layout changes only how LOAD DATA reads".into());
                Ok(table.set_properties(layout::to_properties(&layout::declared(present, &storage)?)).await?)
            }
            (change, Relation::Iceberg(table)) => Ok(table.set_columns(new_columns(table, change)?).await?),
            _ => Err(Error::unsupported("this change to a view or a Hive table")),
        }
        .at(name.at())
    }

    async fn rename(&mut self, found: &Found, new: &Name) -> Result<()> {
        let (namespace, place) = self.place_of(new).await?;
        if let Some(taken) = self.resolver.find(new).await? {
            return Err(
                Error::new(ErrorKind::AlreadyExists, format!("`{}` already exists", taken.full_name())).at(new.at())
            );
        }
        match found.namespace.catalog.as_deref() {
            None | Some(crate::catalogs::HIVE) => Err(Error::unsupported("renaming a temporary view or a Hive table")),
            Some(catalog) if namespace.catalog.as_ref().is_some_and(|named| named != catalog) => {
                Err(Error::invalid("a table cannot be renamed into another catalog").at(new.at()))
            }
            Some(catalog) => Ok(self
                .state
                .catalogs
                .iceberg(catalog)?
                .rename(&found.iceberg_name(), &place, matches!(found.relation, Relation::View(_)))
                .await?),
        }
    }
}

fn new_columns(table: &Table, change: Alteration) -> Result<Vec<ColumnChange>> {
    let mut columns = table
        .columns()
        .iter()
        .enumerate()
        .map(|(index, column)| ColumnChange { column: column.clone(), was: Some(index) })
        .collect_vec();
    let find = |columns: &[ColumnChange], name: &Ident| {
        let missing = Error::invalid(format!("the table has no column `{}`", name.text)).at(name.at);
        columns
            .iter()
            .position(|known| name.is(&known.column.name))
            .ok_or_else(|| missing.suggesting(&name.text, columns.iter().map(|known| &known.column.name)))
    };
    // Hive's partition columns stay last.
    let partitions = table.partition_columns();
    let is_hive_style = table.semantics().is_hive()
        && partitions.iter().copied().eq(columns.len().saturating_sub(partitions.len())..columns.len());
    let own = columns.len() - if is_hive_style { partitions.len() } else { 0 };
    match change {
        Alteration::AddColumns(added) => {
            _ = columns.splice(own..own, added.into_iter().map(|column| ColumnChange { column, was: None }))
        }
        Alteration::ReplaceColumns(new) => {
            // Hive matches text files by place, and Parquet and ORC by name. Only where both agree is the meaning clear.
            let kept = new.into_iter().enumerate().map(|(place, column)| {
                match Column::position(table.columns(), &column.name) {
                    was if was == Some(place) || (was.is_none() && place >= own) => Ok(ColumnChange { column, was }),
                    _ => Err(Error::unsupported(format!(
                        "REPLACE COLUMNS that renames or moves `{}`, which CHANGE COLUMN does,",
                        column.name
                    ))),
                }
            });
            columns.splice(..own, kept.collect::<Result<Vec<_>>>()?);
        }
        Alteration::ChangeColumn { old, new, place } => {
            let index = find(&columns, &old)?;
            let was = columns.remove(index).was;
            let index = match place {
                None => index,
                Some(ColumnPlace::First) => 0,
                Some(ColumnPlace::After(other)) => find(&columns, &other)? + 1,
            };
            columns.insert(
                index,
                ColumnChange {
                    column: Column {
                        comment: new.comment.clone().or(was.and_then(|was| table.columns()[was].comment.clone())),
                        ..new
                    },
                    was,
                },
            );
        }
        _ => return Err(Error::new(ErrorKind::Internal, "this change is not one of columns")),
    }
    match columns.iter().map(|change| change.column.name.to_lowercase()).duplicates().next() {
        Some(name) => Err(Error::invalid(format!("two columns would be named `{name}`"))),
        None => Ok(columns),
    }
}
