//! `CREATE TABLE` and `CREATE VIEW`.

use std::sync::Arc;

use hiveql_catalogs::hive::{self, Files, Layout, TableDescriptor, TableKind};
use hiveql_catalogs::iceberg::{self, Definition, PartitionBy, Replace, Transform, View};
use hiveql_catalogs::storage;
use hiveql_types::Column;
use itertools::Itertools;

use super::{Run, layout};
use crate::bind::{Bound, QUERY_COLUMNS};
use crate::catalogs::{HIVE, Namespace, TEMPORARY};
use crate::error::{At, Error, ErrorKind, Result};
use crate::resolve::{Found, Relation};
use crate::syntax::ast::Name;
use crate::syntax::statement::{Buckets, CreateTable, CreateView, Storage};

/// The table property with the columns of Hive's `CLUSTERED BY`. Their buckets are no partitions to a script.
pub const CLUSTERED_BY: &str = "hiveql.clustered-by";

/// Hive's properties that describe its files, and would be untrue of a copy.
const STALE_PROPERTIES: [&str; 9] = [
    "transactional",
    "transactional_properties",
    "EXTERNAL",
    "numFiles",
    "numRows",
    "rawDataSize",
    "totalSize",
    "COLUMN_STATS_ACCURATE",
    "transient_lastDdlTime",
];

fn exists(found: &Found, name: &Name) -> Error {
    let kind = if matches!(found.relation, Relation::View(_)) { "view" } else { "table" };
    let advice =
        if found.is_in(HIVE) && name.0.len() < 3 { "; to make its Iceberg twin, name the catalog" } else { "" };
    Error::new(ErrorKind::AlreadyExists, format!("the {kind} `{}` already exists{advice}", found.full_name()))
        .at(name.at())
}

fn check_names(columns: &[Column]) -> Result<()> {
    match columns.iter().map(|column| column.name.to_lowercase()).duplicates().next() {
        Some(name) => Err(Error::invalid(format!("two columns are named `{name}`"))),
        None if columns.is_empty() => Err(Error::invalid("a table needs columns")),
        None => Ok(()),
    }
}

impl Run<'_> {
    /// The database of a new table, and its name there.
    pub(super) async fn place_of(&self, name: &Name) -> Result<(Namespace, iceberg::Name)> {
        let parts = name.parts();
        let (namespace, _) = self.require_database(&parts[..parts.len() - 1]).await.at(name.at())?;
        Ok((namespace.clone(), iceberg::Name { namespace: namespace.levels, table: name.last().lower() }))
    }

    pub(super) async fn create_table(&mut self, table: CreateTable) -> Result<()> {
        let (namespace, name) = self.place_of(&table.name).await?;
        // A temporary table hides another of its name.
        if let Some(found) =
            self.resolver.find(&table.name).await?.filter(|found| !table.is_temporary || found.is_in(TEMPORARY))
        {
            return if table.if_not_exists { Ok(()) } else { Err(exists(&found, &table.name)) };
        }
        let rows = table.query.as_ref().map(|query| self.binder().query(query)).transpose()?;
        let (definition, layout) = self.definition(&table, rows.as_ref()).await.at(table.name.at())?;
        let rows = rows.map(|rows| self.binder().reorder(rows, &definition.columns)).transpose()?;
        self.notices
            .extend(table.hints.iter().unique().map(|hint| format!("{hint} is only a hint to Hive, and is dropped")));
        let holds_foreign_files = definition.location.is_some()
            && !layout::is_iceberg(&table.storage)
            && (table.is_external || table.storage.provider.is_some());
        let created = match namespace
            .catalog
            .unwrap_or_else(|| if holds_foreign_files { HIVE.into() } else { self.state.catalogs.default.clone() })
        {
            _ if table.is_temporary && holds_foreign_files => {
                Err(Error::unsupported("a temporary table with a LOCATION"))
            }
            _ if table.is_temporary => self.create_iceberg(TEMPORARY, &name, &table, definition, layout, rows).await,
            catalog if catalog == HIVE => self.create_hive(name, &table, definition, layout, rows).await,
            catalog if holds_foreign_files => Err(Error::invalid(format!(
                "an external table over files belongs in `hive`, not in `{catalog}`; or add USING iceberg"
            ))),
            catalog => self.create_iceberg(&catalog, &name, &table, definition, layout, rows).await,
        };
        match created {
            Err(error) if table.if_not_exists && error.kind() == ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome.at(table.name.at()),
        }
    }

    /// What all the clauses say together, and the layout if they declare one.
    async fn definition(&mut self, table: &CreateTable, rows: Option<&Bound>) -> Result<(Definition, Option<Layout>)> {
        let (mut definition, mut layout) = (Definition::default(), None);
        if let Some(like) = &table.like {
            let model = self.resolver.require(like).await?;
            definition.columns = model.columns()?;
            definition.partitioning = model
                .partition_columns()
                .iter()
                .map(|&index| PartitionBy {
                    column: definition.columns[index].name.clone(),
                    transform: Transform::Identity,
                })
                .collect();
            match &model.relation {
                Relation::Iceberg(model) => {
                    definition = model.definition();
                    layout = layout::from_properties(&definition.properties);
                    definition
                        .properties
                        .retain(|key, _| key == CLUSTERED_BY || (key.starts_with("write.") && !key.ends_with(".path")));
                }
                Relation::Hive(model) => layout = Some(model.descriptor().files.layout.clone()),
                Relation::View(_) | Relation::Rows(_) => {}
            }
        }
        if rows.is_some() && !(table.columns.is_empty() && table.partition_columns.is_empty() && table.like.is_none()) {
            return Err(Error::invalid("a table made from a query takes its columns from that query"));
        }
        definition.columns.extend(
            rows.into_iter()
                .flat_map(Bound::columns)
                .chain(table.columns.clone())
                .chain(table.partition_columns.clone()),
        );
        if definition.columns.is_empty() && table.storage != Storage::default() {
            return Err(Error::unsupported("a table whose columns come only from its files or its SerDe"));
        }
        check_names(&definition.columns)?;
        // Hive keeps partition columns last, wherever the query has them.
        if rows.is_some() && self.state.settings.semantics().is_hive() && !layout::is_iceberg(&table.storage) {
            definition.columns.sort_by_key(|column| {
                table.partitioning.iter().position(|by| by.column.eq_ignore_ascii_case(&column.name))
            });
        }
        let spelt = |name: &str| {
            let missing = || {
                Error::invalid(format!("the table has no column `{name}`"))
                    .suggesting(name, definition.columns.iter().map(|column| &column.name))
            };
            // A field of a struct is left for the catalog to find.
            Column::position(&definition.columns, name)
                .map(|index| definition.columns[index].name.clone())
                .or_else(|| name.contains('.').then(|| name.to_owned()))
                .ok_or_else(missing)
        };
        for PartitionBy { column, transform } in &table.partitioning {
            definition.partitioning.push(PartitionBy { column: spelt(column)?, transform: *transform });
        }
        if let Some(Buckets { columns, sorted_by, count }) = &table.buckets {
            let columns: Vec<String> = columns.iter().map(|column| spelt(&column.text)).try_collect()?;
            definition.sort_order = sorted_by
                .iter()
                .map(|(column, ascends)| spelt(column).map(|column| (column, *ascends)))
                .try_collect()?;
            // Iceberg's bucket has one source, and no hash for floating-point numbers or booleans.
            let is_hashable = |column: &&Column| {
                columns.contains(&column.name)
                    && !(column.ty.is_floating() || column.ty.is_nested() || column.ty == hiveql_types::Type::Boolean)
            };
            let source = definition.columns.iter().find(is_hashable).map(|column| column.name.clone());
            self.notices.push(
                source.as_ref().map_or("CLUSTERED BY is dropped: Iceberg cannot hash its columns".into(), |column| {
                    format!("CLUSTERED BY becomes the partition field bucket({count}, {column})")
                }),
            );
            definition
                .partitioning
                .extend(source.map(|column| PartitionBy { column, transform: Transform::Bucket(*count) }));
            definition.properties.insert(CLUSTERED_BY.into(), columns.join(","));
        }
        definition.properties.extend(table.properties.clone());
        let path = table.storage.serde_properties.get("path").filter(|_| table.storage.provider.is_some());
        definition.location =
            table.location.as_ref().or(path).map(|location| storage::absolute(location)).transpose()?;
        if (Storage {
            provider: table.storage.provider.clone().filter(|_| !layout::is_iceberg(&table.storage)),
            ..table.storage.clone()
        }) != Storage::default()
        {
            layout = Some(layout::declared(
                layout.map_or_else(|| layout::default(&self.state.settings), Ok)?,
                &table.storage,
            )?);
        }
        Ok((definition, layout))
    }

    async fn create_iceberg(
        &mut self,
        catalog: &str,
        name: &iceberg::Name,
        table: &CreateTable,
        mut definition: Definition,
        layout: Option<Layout>,
        rows: Option<Bound>,
    ) -> Result<()> {
        let is_named = layout::is_iceberg(&table.storage);
        let format =
            definition.properties.get("write.format.default").or(table.storage.stored_as.as_ref().filter(|_| is_named));
        if let Some(format) = format.filter(|format| !format.eq_ignore_ascii_case("parquet")) {
            return Err(Error::unsupported(format!("an Iceberg table with {format} data files")));
        }
        if let Some(location) = definition.location.take_if(|_| !is_named) {
            if !self.state.catalogs.storage.list(&location).await?.is_empty() {
                return Err(Error::invalid(format!(
                    "files lie in {location}; to read them in place, use CREATE EXTERNAL TABLE"
                )));
            }
            self.notices.push(format!("LOCATION is dropped: the catalog chooses where `{name}` lies"));
        }
        let layout =
            layout.or(self.state.settings.get("hive.default.fileformat").map(Layout::stored_as).transpose()?);
        if let Some(layout) = layout {
            self.notices.extend((!layout.serde.contains("Parquet")).then(|| {
                format!("`{name}` is an Iceberg table with Parquet files; LOAD DATA reads by its declared layout")
            }));
            definition.properties.extend(layout::to_properties(&layout));
        }
        definition.properties.retain(|key, _| !STALE_PROPERTIES.contains(&key.as_str()));
        let staged = Arc::new(
            self.state
                .catalogs
                .iceberg(catalog)?
                .stage_table(name, &definition, self.state.settings.semantics())
                .await?,
        );
        match rows {
            Some(rows) => staged.insert(self.executor().rows(rows.plan).await?, Replace::Nothing, None).await?,
            None => staged.create().await?,
        }
        Ok(())
    }

    async fn create_hive(
        &mut self,
        name: iceberg::Name,
        table: &CreateTable,
        definition: Definition,
        layout: Option<Layout>,
        rows: Option<Bound>,
    ) -> Result<()> {
        let catalogs = &self.state.catalogs;
        catalogs.metastore.check_writable()?;
        let Definition { columns, partitioning, sort_order: _, location, mut properties } = definition;
        let partitioning = partitioning
            .into_iter()
            .filter(|field| table.buckets.is_none() || !matches!(field.transform, Transform::Bucket(_)))
            .collect_vec();
        if layout::is_iceberg(&table.storage) || partitioning.iter().any(|field| field.transform != Transform::Identity)
        {
            return Err(Error::unsupported("making an Iceberg table, or a partition transform, in the Hive metastore"));
        }
        // We do not place rows in buckets, so the table must not claim that they are.
        if properties.remove(CLUSTERED_BY).is_some() {
            self.notices.retain(|notice| !notice.starts_with("CLUSTERED BY"));
            self.notices.push("CLUSTERED BY is dropped: the files are read whatever their buckets".into());
        }
        let (own, partition_columns) = columns.split_at(columns.len() - partitioning.len());
        if !partition_columns.iter().map(|column| &column.name).eq(partitioning.iter().map(|field| &field.column)) {
            return Err(Error::invalid(
                "the partition columns of a Hive table must be its last columns, in their order",
            ));
        }
        let files = Files {
            location: location.clone().unwrap_or_default(),
            layout: layout.map_or_else(|| layout::default(&self.state.settings), Ok)?,
            columns: own.to_vec(),
        };
        let kind = if table.is_external || location.is_some() { TableKind::External } else { TableKind::Managed };
        let database = name.namespace.join(".");
        if !catalogs.has_database(HIVE, &name.namespace).await? {
            catalogs.metastore.create_database(&database).await?;
        }
        catalogs
            .metastore
            .create_table(TableDescriptor {
                database: database.clone(),
                name: name.table.clone(),
                kind,
                files,
                partition_columns: partition_columns.to_vec(),
                properties,
            })
            .await?;
        if let Some(rows) = rows
            && let Some(created) = catalogs.metastore.table(&database, &name.table).await?
        {
            let target = Arc::new(hive::Table::new(
                created.clone(),
                catalogs.metastore.clone(),
                catalogs.storage.clone(),
                self.state.settings.semantics(),
            ));
            let written = async {
                Ok::<_, Error>(target.insert(self.executor().rows(rows.plan).await?, false, Vec::new()).await?)
            }
            .await;
            if written.is_err() {
                catalogs.metastore.drop_table(&created).await?;
            }
            return written;
        }
        Ok(())
    }

    pub(super) async fn create_view(&mut self, view: CreateView) -> Result<()> {
        let CreateView { name, if_not_exists, or_replace, is_temporary, columns: declared, mut properties, query, sql } =
            view;
        let existing =
            self.resolver.find(&name).await?.filter(|found| !is_temporary || found.namespace.catalog.is_none());
        if let Some(found) =
            existing.as_ref().filter(|found| !(or_replace && matches!(found.relation, Relation::View(_))))
        {
            return if if_not_exists { Ok(()) } else { Err(exists(found, &name)) };
        }
        let mut columns = self.binder().query(&query)?.columns();
        if !declared.is_empty() && declared.len() != columns.len() {
            return Err(Error::invalid(format!("there are {} names for {} columns", declared.len(), columns.len()))
                .at(declared[0].0.at));
        }
        properties.insert(QUERY_COLUMNS.into(), columns.iter().map(|column| &column.name).join(","));
        for (column, (name, comment)) in columns.iter_mut().zip(declared) {
            (column.name, column.comment) = (name.text, comment);
        }
        check_names(&columns).at(query.at)?;
        let Namespace { catalog: default_catalog, levels: default_namespace } = self.state.current.clone();
        let view = View {
            sql,
            dialect: self.state.settings.dialect(),
            columns,
            default_catalog,
            default_namespace,
            properties,
        };
        if is_temporary {
            self.session.change(|state| state.temporary_views.insert(name.last().lower(), view));
            return Ok(());
        }
        let (namespace, place) = self.place_of(&name).await?;
        match namespace.catalog.unwrap_or_else(|| self.state.catalogs.default.clone()).as_str() {
            HIVE => Err(Error::unsupported("making a view in the Hive metastore").at(name.at())),
            catalog => self.state.catalogs.iceberg(catalog)?.create_view(&place, &view, or_replace).await.at(name.at()),
        }
    }
}
