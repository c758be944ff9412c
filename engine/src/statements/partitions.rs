//! Hive's partitions, on Hive tables and on Iceberg's alike.

use datafusion::common::ScalarValue;
use hiveql_catalogs::hive::partition_name;
use hiveql_catalogs::iceberg::Replace;
use hiveql_catalogs::storage;
use hiveql_functions::Typed;
use hiveql_functions::operators::{self, Comparison};
use hiveql_types::Column;
use itertools::Itertools;

use super::Run;
use crate::error::{At, Error, ErrorKind, Result};
use crate::resolve::{Found, Relation};
use crate::syntax::ast::{Expr, Name};
use crate::syntax::statement::PartitionValue;

/// A partition's name, and its value for each partition column.
type Partition = (String, Vec<ScalarValue>);

impl Run<'_> {
    /// The place of an item's column among the table's partition columns, and that column.
    fn partition_column(&self, table: &Found, item: &PartitionValue) -> Result<(usize, Column)> {
        let all = table.columns()?;
        let columns = table.partition_columns().into_iter().map(|index| all[index].clone()).collect_vec();
        let missing = Error::invalid(format!("`{}` is not partitioned by a column `{}`", table.name, item.column.text))
            .at(item.column.at);
        let place = Column::position(&columns, &item.column.text)
            .ok_or_else(|| missing.suggesting(&item.column.text, columns.iter().map(|column| &column.name)))?;
        Ok((place, columns[place].clone()))
    }

    fn partition_value(&self, expr: &Expr, column: &Column) -> Result<ScalarValue> {
        let mut binder = self.binder();
        let written = binder.standalone(expr)?;
        let means_null = written.is_null() || written.as_text() == Some(partition_name::DEFAULT);
        let value =
            if means_null { Typed::null(column.ty.clone()) } else { binder.cast(written, &column.ty).at(expr.at)? };
        let constant = value.constant().filter(|value| means_null || !value.is_null()).cloned();
        constant.ok_or_else(|| {
            Error::invalid(format!("the partition column `{}` needs a constant {}", column.name, column.ty)).at(expr.at)
        })
    }

    /// The column indexes and values of the items that have one, in the order of the partition columns.
    pub(super) fn partition_values(
        &self,
        table: &Found,
        items: &[PartitionValue],
    ) -> Result<Vec<(usize, ScalarValue)>> {
        let mut values = Vec::new();
        for item in items {
            let (place, column) = self.partition_column(table, item)?;
            match &item.value {
                Some((Comparison::Equal, expr)) if values.iter().all(|(known, _)| *known != place) => {
                    values.push((place, self.partition_value(expr, &column)?))
                }
                Some(_) => {
                    return Err(Error::invalid(format!(
                        "the partition column `{}` needs `=` and one value",
                        column.name
                    ))
                    .at(item.column.at));
                }
                None => {}
            }
        }
        Ok(values
            .into_iter()
            .sorted_by_key(|(place, _)| *place)
            .map(|(place, value)| (table.partition_columns()[place], value))
            .collect())
    }

    pub(super) async fn partitions_of(&self, table: &Found) -> Result<Vec<Partition>> {
        match &table.relation {
            _ if table.partition_columns().is_empty() => Ok(Vec::new()),
            Relation::Iceberg(table) => Ok(table.partitions().await?),
            Relation::Hive(table) => {
                let names = table.partition_names().await?;
                let columns = partition_name::values(
                    &table.descriptor().partition_columns,
                    names,
                    self.state.settings.semantics(),
                )?;
                let values = |row| columns.iter().map(|column| ScalarValue::try_from_array(column, row)).try_collect();
                Ok(names
                    .iter()
                    .enumerate()
                    .map(|(row, name)| values(row).map(|values| (name.clone(), values)))
                    .try_collect()?)
            }
            Relation::View(_) | Relation::Rows(_) => Ok(Vec::new()),
        }
    }

    /// The partitions for which every item's comparison holds.
    pub(super) async fn matching_partitions(&self, table: &Found, items: &[PartitionValue]) -> Result<Vec<Partition>> {
        let mut partitions = self.partitions_of(table).await?;
        let context = self.binder().context;
        for item in items {
            let (place, column) = self.partition_column(table, item)?;
            let Some((comparison, expr)) = &item.value else { continue };
            let bound = Typed::literal(self.partition_value(expr, &column)?, column.ty.clone());
            partitions.retain(|(_, values)| {
                let compare = |comparison| {
                    operators::compare(
                        &context,
                        Typed::literal(values[place].clone(), column.ty.clone()),
                        comparison,
                        bound.clone(),
                    )
                    .ok()?
                    .as_boolean()
                };
                match comparison {
                    Comparison::Equal => compare(Comparison::Same) == Some(true),
                    Comparison::NotEqual if bound.is_null() => compare(Comparison::Same) == Some(false),
                    other => compare(*other) == Some(true),
                }
            });
        }
        Ok(partitions)
    }

    pub(super) async fn add_partitions(
        &self,
        table: &Found,
        if_not_exists: bool,
        partitions: &[(Vec<PartitionValue>, Option<String>)],
    ) -> Result<()> {
        let (existing, all, mut added) = (self.partitions_of(table).await?, table.columns()?, Vec::new());
        for (items, location) in partitions {
            let (indexes, values): (Vec<usize>, Vec<ScalarValue>) =
                self.partition_values(table, items)?.into_iter().unzip();
            if indexes != table.partition_columns() {
                return Err(
                    Error::invalid("a new partition needs a value for every partition column").at(items[0].column.at)
                );
            }
            let name = partition_name::join(
                &indexes.iter().map(|index| all[*index].clone()).collect_vec(),
                &values,
                self.state.settings.semantics(),
            )?;
            match existing.iter().any(|(_, known)| *known == values) {
                true if if_not_exists => {}
                true => {
                    return Err(Error::new(ErrorKind::AlreadyExists, format!("the partition {name} already exists"))
                        .at(items[0].column.at));
                }
                false => added.push((name, location.as_deref().map(storage::absolute).transpose()?)),
            }
        }
        match &table.relation {
            _ if added.is_empty() => Ok(()),
            Relation::Hive(table) => Ok(table.add_partitions(added).await?),
            Relation::Iceberg(table) if added.iter().all(|(_, location)| location.is_none()) => {
                Ok(table.add_partitions(added.into_iter().map(|(name, _)| name).collect()).await?)
            }
            _ => Err(Error::invalid(
                "a partition of an Iceberg table has no LOCATION; use LOAD DATA, or make the table EXTERNAL with a LOCATION",
            )),
        }
    }

    pub(super) async fn drop_partitions(
        &self,
        table: &Found,
        if_exists: bool,
        specs: &[Vec<PartitionValue>],
    ) -> Result<()> {
        let mut dropped = Vec::new();
        for items in specs {
            if let Some(item) = items.iter().find(|item| item.value.is_none()) {
                return Err(
                    Error::invalid(format!("`{}` needs a value to compare with", item.column.text)).at(item.column.at)
                );
            }
            let found = self.matching_partitions(table, items).await?;
            if found.is_empty() && !if_exists && !self.state.settings.semantics().is_hive() {
                return Err(Error::new(ErrorKind::NotFound, "there is no such partition").at(items[0].column.at));
            }
            dropped.extend(found);
        }
        let (names, values): (Vec<String>, _) = dropped.into_iter().unique().unzip();
        match &table.relation {
            Relation::Iceberg(iceberg) => {
                iceberg.delete(Replace::Partitions { columns: table.partition_columns(), values }, names, false).await?
            }
            Relation::Hive(table) => table.drop_partitions(names).await?,
            Relation::View(_) | Relation::Rows(_) => {}
        }
        Ok(())
    }

    /// The partitions stay, empty, as in Hive.
    pub(super) async fn truncate(&mut self, name: &Name, items: &[PartitionValue]) -> Result<()> {
        let table = self.resolver.require(name).await?;
        let Relation::Iceberg(iceberg) = &table.relation else {
            return Err(
                Error::invalid(format!("`{name}` is not an Iceberg table, and cannot be truncated")).at(name.at())
            );
        };
        let (columns, values) = self.partition_values(&table, items)?.into_iter().unzip();
        let names = self.matching_partitions(&table, items).await?.into_iter().map(|(name, _)| name).collect();
        Ok(iceberg.delete(Replace::Partitions { columns, values: vec![values] }, names, true).await?)
    }
}
