//! `INSERT`, into tables and directories.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use hiveql_catalogs::hive::{self, Files, TableDescriptor, partition_name};
use hiveql_catalogs::iceberg::Replace;
use hiveql_catalogs::{Properties, storage};
use hiveql_functions::Typed;
use hiveql_functions::operators::{self, is_null};
use hiveql_types::{Column, Type};
use itertools::Itertools;

use super::{CLUSTERED_BY, Run, layout};
use crate::bind::{Binder, Bound};
use crate::error::{At, Error, Result};
use crate::execute::SharedRows;
use crate::resolve::{Found, Relation};
use crate::syntax::ast::{Body, Cte, Ident, Query, Source};
use crate::syntax::statement::{Insert, PartitionValue, Storage, Target};

/// A table to write, and the values that the statement fixes for some of its partition columns.
pub(super) struct Destination {
    pub table: Found,
    pub columns: Vec<Column>,
    pub fixed: Vec<(usize, ScalarValue)>,
}

impl Destination {
    /// The indexes of the columns that rows must supply.
    pub fn open_columns(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|index| self.fixed.iter().all(|(fixed, _)| fixed != index)).collect()
    }

    /// Rows with all the table's columns, from values for those at `given`. Any other is fixed, or NULL.
    pub fn complete(&self, binder: &mut Binder, rows: Bound, given: &[usize]) -> Result<Bound> {
        if rows.fields.len() != given.len() {
            let names = given.iter().map(|index| &self.columns[*index].name).join(", ");
            return Err(Error::invalid(format!(
                "`{}` takes {} columns ({names}), but the query gives {}",
                self.table.name,
                given.len(),
                rows.fields.len()
            )));
        }
        let values = self.columns.iter().enumerate().map(|(index, column)| {
            let value = match (
                given.iter().position(|given| *given == index),
                self.fixed.iter().find(|(fixed, _)| *fixed == index),
            ) {
                (Some(place), _) => store(binder, rows.fields[place].value.clone(), column)?,
                (None, Some((_, value))) => Typed::literal(value.clone(), column.ty.clone()),
                (None, None) => Typed::null(column.ty.clone()),
            };
            Ok((column.name.clone(), value))
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        binder.project(rows.plan, values)
    }
}

/// A value as a column stores it. Hive converts as `CAST` does; Spark refuses what does not fit.
fn store(binder: &Binder, value: Typed, column: &Column) -> Result<Typed> {
    let (from, to) = (value.ty.clone(), &column.ty);
    let in_column = |error: Error| error.inside(format!("the column `{}`", column.name));
    let stored = binder.cast(value.clone(), to).map_err(in_column)?;
    if binder.context.is_hive() || from == *to || from == Type::Null {
        return Ok(stored);
    }
    let fits = match to {
        Type::Varchar(length) | Type::Char(length) => {
            let text = binder.invoke("rtrim", [binder.cast(value.clone(), &Type::String)?])?;
            operators::compare(
                &binder.context,
                binder.invoke("length", [text])?,
                operators::Comparison::LessOrEqual,
                i64::from(*length).into(),
            )?
        }
        _ if to.is_integer() && from.is_numeric() => binder.fits(value.clone(), stored.clone())?,
        Type::Decimal(..) if from.is_numeric() => operators::not(is_null(stored.clone())),
        _ if *to == Type::String
            || to.is_nested()
            || (to.is_numeric() && from.is_numeric())
            || (to.is_temporal() && from.is_temporal()) =>
        {
            return Ok(stored);
        }
        _ => return Err(in_column(Error::invalid(format!("Spark does not store {from} as {to} without a cast")))),
    };
    let error = binder
        .invoke("raise_error", [format!("a value does not fit the column `{}`, which is {to}", column.name).into()])?;
    binder.invoke("if", [operators::any([is_null(value), fits]), stored, error])
}

impl Run<'_> {
    pub(super) async fn insert(&mut self, ctes: &[Arc<Cte>], from: Option<&Source>, branches: &[Insert]) -> Result<()> {
        let mut tables = Vec::new();
        for branch in branches {
            tables.push(match &branch.target {
                Target::Table { name, partition, if_not_exists, columns: _ } => {
                    let destination = self.destination(name, partition).await?;
                    let is_skipped =
                        *if_not_exists && !self.matching_partitions(&destination.table, partition).await?.is_empty();
                    Some((destination, is_skipped))
                }
                Target::Directory { .. } => None,
            });
        }
        let (mut binder, mut shared, mut writes) = (self.binder(), None, Vec::new());
        binder.add_ctes(ctes);
        if let Some(from) = from.filter(|_| branches.len() > 1) {
            let mut source = binder.source(from)?;
            let values = binder
                .project(source.plan, source.fields.iter().map(|field| (field.name.clone(), field.value.clone())))?;
            let rows = binder.scan(
                SharedRows::NAME,
                shared.insert(SharedRows::new(values.plan.clone())).clone(),
                &values.columns(),
            )?;
            source.fields.iter_mut().zip(rows.values()).for_each(|(field, value)| field.value = value);
            binder.share_source(from, Bound { plan: rows.plan, fields: source.fields });
        }
        for (Insert { target, overwrite, query }, table) in branches.iter().zip(tables) {
            match (target, table) {
                (Target::Table { columns, .. }, Some((destination, false))) => {
                    writes.push((
                        bind_rows(&mut binder, query, &destination, columns).at(query.at)?,
                        destination,
                        *overwrite,
                    ));
                }
                (Target::Directory { path, storage }, _) => {
                    let rows = binder.query(query)?;
                    let destination = self.directory(path, storage, rows.columns())?;
                    writes.push((rows, destination, true));
                }
                _ => {}
            }
        }
        if let Some(shared) = shared {
            shared.fill(&writes.iter().map(|(rows, ..)| rows.plan.clone()).collect_vec(), &self.executor()).await?;
        }
        for (rows, destination, overwrite) in writes {
            self.write(rows, &destination, overwrite).await?;
        }
        Ok(())
    }

    pub(super) async fn destination(
        &mut self,
        name: &crate::syntax::ast::Name,
        partition: &[PartitionValue],
    ) -> Result<Destination> {
        let table = self.resolver.require(name).await?;
        match &table.relation {
            Relation::Iceberg(table) => _ = table.catalog().at(name.at())?,
            Relation::Hive(_) => self.state.catalogs.metastore.check_writable().at(name.at())?,
            Relation::View(_) | Relation::Rows(_) => {
                return Err(Error::invalid(format!("`{name}` is not a table, and cannot be written")).at(name.at()));
            }
        }
        Ok(Destination { fixed: self.partition_values(&table, partition)?, columns: table.columns()?, table })
    }

    /// Files that no catalog knows, as a table.
    pub(super) fn files_as_table(&self, files: Files, properties: Properties) -> Found {
        let (catalogs, name) = (&self.state.catalogs, files.location.clone());
        let descriptor = TableDescriptor::anonymous(files, properties);
        let table = hive::Table::new(
            descriptor,
            catalogs.metastore.clone(),
            catalogs.storage.clone(),
            self.state.settings.semantics(),
        );
        Found {
            namespace: crate::catalogs::Namespace { catalog: None, levels: vec!["files".into()] },
            name,
            relation: Relation::Hive(Arc::new(table)),
        }
    }

    fn directory(&self, path: &str, storage: &Storage, columns: Vec<Column>) -> Result<Destination> {
        let location = storage::absolute(path)?;
        if location.contains('*') {
            return Err(Error::invalid("a directory to write cannot have `*` in its name"));
        }
        // An empty variable in the path must not cost a user their home folder or their warehouse.
        let precious = [
            std::env::current_dir().ok(),
            std::env::home_dir(),
            Some(self.state.settings.get("engine.warehouse").unwrap_or("warehouse").into()),
        ];
        if precious.iter().flatten().any(|folder| {
            storage::absolute(&folder.to_string_lossy()).is_ok_and(|folder| storage::is_within(&folder, &location))
        }) {
            return Err(Error::invalid(format!(
                "{location} holds the working folder, the home folder or the warehouse, and will not be overwritten"
            )));
        }
        let files = Files {
            location,
            layout: layout::declared(hive::Layout::stored_as("textfile")?, storage)?,
            columns: columns.clone(),
        };
        Ok(Destination { table: self.files_as_table(files, Properties::new()), columns, fixed: Vec::new() })
    }

    pub(super) async fn write(&self, rows: Bound, destination: &Destination, overwrite: bool) -> Result<()> {
        let Destination { table, columns, fixed } = destination;
        let settings = &self.state.settings;
        let is_dynamic = settings
            .get("spark.sql.sources.partitionOverwriteMode")
            .map_or(settings.semantics().is_hive(), |mode| mode.eq_ignore_ascii_case("dynamic"));
        let (fixed_columns, values): (Vec<usize>, Vec<ScalarValue>) = fixed.iter().cloned().unzip();
        let names_partition = !fixed.is_empty() && fixed_columns == table.partition_columns();
        let partition_columns = fixed_columns.iter().map(|index| columns[*index].clone()).collect_vec();
        let named = names_partition
            .then(|| partition_name::join(&partition_columns, &values, settings.semantics()))
            .transpose()?;
        let rows = self.executor().rows(rows.plan).await?;
        match &table.relation {
            Relation::Iceberg(table) => {
                let replace = match overwrite {
                    false => Replace::Nothing,
                    true if is_dynamic && !names_partition => {
                        Replace::Written { all_buckets: table.property(CLUSTERED_BY).is_some() }
                    }
                    true => Replace::Partitions { columns: fixed_columns, values: vec![values] },
                };
                Ok(table.insert(rows, replace, named).await?)
            }
            Relation::Hive(table) => {
                let mut named = Vec::from_iter(named);
                if overwrite && !is_dynamic && !names_partition {
                    named = self
                        .partitions_of(&destination.table)
                        .await?
                        .into_iter()
                        .filter(|(_, own)| own.starts_with(&values))
                        .map(|(name, _)| name)
                        .collect();
                }
                Ok(table.insert(rows, overwrite, named).await?)
            }
            Relation::View(_) | Relation::Rows(_) => Err(Error::invalid("only a table can be written")),
        }
    }
}

fn bind_rows(binder: &mut Binder, query: &Query, destination: &Destination, listed: &[Ident]) -> Result<Bound> {
    let open = destination.open_columns();
    let find = |name: &Ident| {
        let found = Column::position(&destination.columns, &name.text).filter(|index| open.contains(index));
        let missing =
            Error::invalid(format!("`{}` has no column `{}` to insert into", destination.table.name, name.text))
                .at(name.at);
        found.ok_or_else(|| missing.suggesting(&name.text, open.iter().map(|index| &destination.columns[*index].name)))
    };
    let given: Vec<usize> = if listed.is_empty() { open.clone() } else { listed.iter().map(find).try_collect()? };
    if !given.iter().all_unique() {
        return Err(Error::invalid("a column is listed twice").at(listed[0].at));
    }
    let rows = match &*query.body {
        Body::Values(rows) if rows[0].len() == given.len() => binder
            .values(rows, Some(&|binder, index, value| store(binder, value, &destination.columns[given[index]])))?,
        _ => binder.query(query)?,
    };
    destination.complete(binder, rows, &given)
}
