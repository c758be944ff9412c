//! From names to tables. A statement loads each table once, and so sees one snapshot of it.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use hiveql_catalogs::hive::{self, TableDescriptor, TableKind};
use hiveql_catalogs::iceberg::{self, View};
use hiveql_catalogs::scan::FileTable;
use hiveql_types::{Column, Dialect, Type};
use itertools::Itertools;

use crate::catalogs::{HIVE, Namespace, TEMPORARY};
use crate::error::{At, Error, ErrorKind, Result};
use crate::session::State;
use crate::syntax::ast::{Name, Query};
use crate::syntax::parse_query;

#[derive(Clone)]
pub enum Relation {
    Iceberg(Arc<iceberg::Table>),
    Hive(Arc<hive::Table>),
    View(Arc<View>),
    /// A metadata table.
    Rows(RecordBatch),
}

/// A table or view, and where it was found. A temporary view has no catalog.
#[derive(Clone)]
pub struct Found {
    pub namespace: Namespace,
    pub name: String,
    pub relation: Relation,
}

impl Found {
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.namespace, self.name)
    }

    pub fn iceberg_name(&self) -> iceberg::Name {
        iceberg::Name { namespace: self.namespace.levels.clone(), table: self.name.clone() }
    }

    pub fn is_in(&self, catalog: &str) -> bool {
        self.namespace.catalog.as_deref() == Some(catalog)
    }

    pub fn columns(&self) -> Result<Vec<Column>> {
        Ok(match &self.relation {
            Relation::Iceberg(table) => table.columns().to_vec(),
            Relation::Hive(table) => table.columns().to_vec(),
            Relation::View(view) => view.columns.clone(),
            Relation::Rows(batch) => {
                let fields = batch.schema_ref().fields().iter();
                fields
                    .map(|field| Type::from_arrow(field.data_type()).map(|ty| Column::new(field.name(), ty)))
                    .try_collect()?
            }
        })
    }

    /// The indexes of the columns that Hive would call partition columns.
    pub fn partition_columns(&self) -> Vec<usize> {
        match &self.relation {
            Relation::Iceberg(table) => table.partition_columns(),
            Relation::Hive(table) => (table.descriptor().files.columns.len()..table.columns().len()).collect(),
            Relation::View(_) | Relation::Rows(_) => Vec::new(),
        }
    }
}

/// Where a view's unqualified names are looked up.
pub fn namespace_of(view: &View) -> Namespace {
    Namespace { catalog: view.default_catalog.clone(), levels: view.default_namespace.clone() }
}

pub struct Resolver {
    state: Arc<State>,
    by_place: HashMap<(Namespace, String), Option<Found>>,
    /// What each name in a query means in a current database. An error waits until the name is bound.
    named: HashMap<(Namespace, Vec<String>), Result<Found>>,
    views: HashMap<String, Result<Arc<Query>>>,
}

impl Resolver {
    pub fn new(state: Arc<State>) -> Self {
        Self { state, by_place: HashMap::new(), named: HashMap::new(), views: HashMap::new() }
    }

    /// The database that these names stand for: `db`, `catalog.db`, or nested levels.
    pub fn namespace(&self, parts: &[String], current: &Namespace) -> Namespace {
        match parts {
            [] => current.clone(),
            [first, levels @ ..]
                if !levels.is_empty()
                    && let Some(catalog) = self.state.catalogs.canonical(first) =>
            {
                Namespace { catalog: Some(catalog), levels: levels.to_vec() }
            }
            levels => Namespace { catalog: current.catalog.clone(), levels: levels.to_vec() },
        }
    }

    /// Loads the tables that a query names, and those that its views name in turn.
    pub async fn load(&mut self, names: &[Name]) {
        let mut pending = names.iter().map(|name| (self.state.current.clone(), name.parts())).collect_vec();
        while let Some(key) = pending.pop() {
            if self.named.contains_key(&key) {
                continue;
            }
            let found = self.require_in(&key.0, &key.1).await;
            if let Ok(found @ Found { relation: Relation::View(view), .. }) = &found {
                let parsed = parse_query(&view.sql, view.dialect).map(|parsed| {
                    pending.extend(parsed.tables.iter().map(|name| (namespace_of(view), name.parts())));
                    Arc::new(parsed.tree)
                });
                self.views.insert(found.full_name(), parsed);
            }
            self.named.insert(key, found);
        }
    }

    pub fn loaded(&self, current: &Namespace, name: &Name) -> Result<Found> {
        let found = self.named.get(&(current.clone(), name.parts())).cloned();
        found.unwrap_or_else(|| Err(Error::invalid(format!("the table `{name}` cannot be used here")))).at(name.at())
    }

    pub fn view_query(&self, view: &Found) -> Result<Arc<Query>> {
        self.views.get(&view.full_name()).cloned().unwrap_or_else(|| Err(Error::invalid("it is not a view")))
    }

    pub async fn find(&mut self, name: &Name) -> Result<Option<Found>> {
        self.find_in(&self.state.current.clone(), &name.parts()).await.at(name.at())
    }

    pub async fn require(&mut self, name: &Name) -> Result<Found> {
        self.require_in(&self.state.current.clone(), &name.parts()).await.at(name.at())
    }

    async fn require_in(&mut self, current: &Namespace, parts: &[String]) -> Result<Found> {
        if let Some(found) = self.find_in(current, parts).await? {
            return Ok(found);
        }
        let (last, qualifier) = parts.split_last().ok_or_else(|| Error::invalid("a table needs a name"))?;
        if iceberg::Table::is_metadata_table(last)
            && let Some(found) = self.find_in(current, qualifier).await?
            && let Relation::Iceberg(table) = &found.relation
        {
            return Ok(Found {
                name: format!("{}.{last}", found.name),
                relation: Relation::Rows(table.metadata_table(last)?),
                ..found
            });
        }
        let (namespace, catalogs) = (self.namespace(qualifier, current), &self.state.catalogs);
        let (path, mut neighbours) = (catalogs.search_path(&namespace), Vec::new());
        for catalog in &path {
            neighbours.extend(catalogs.tables(catalog, &namespace.levels).await.unwrap_or_default());
        }
        let places = path.iter().map(|catalog| catalogs.describe(catalog)).join(" or in ");
        Err(Error::new(
            ErrorKind::NotFound,
            format!("the table `{}.{last}` is not found in {places}", namespace.levels.join(".")),
        )
        .suggesting(last, neighbours))
    }

    async fn find_in(&mut self, current: &Namespace, parts: &[String]) -> Result<Option<Found>> {
        let Some((name, qualifier)) = parts.split_last() else { return Ok(None) };
        let (state, lower) = (self.state.clone(), name.to_lowercase());
        if let Some(view) = state.temporary_views.get(&lower).filter(|_| qualifier.is_empty()) {
            return Ok(Some(Found {
                namespace: Namespace { catalog: None, levels: Vec::new() },
                name: lower,
                relation: Relation::View(Arc::new(view.clone())),
            }));
        }
        let namespace = self.namespace(qualifier, current);
        let lower_levels = namespace.levels.iter().map(|level| level.to_lowercase()).collect_vec();
        let temporary = (state.catalogs.has_temporary_tables() && namespace.catalog == current.catalog)
            .then(|| TEMPORARY.to_owned());
        for catalog in temporary.into_iter().chain(state.catalogs.search_path(&namespace)) {
            if catalog == HIVE
                && namespace.catalog.is_none()
                && state.hidden.contains(&(lower_levels.join("."), lower.clone()))
            {
                continue;
            }
            // We make names in lower case, as Hive does, but other engines keep them as written.
            let spellings = [(lower_levels.clone(), lower.clone()), (namespace.levels.clone(), name.clone())];
            for (levels, name) in spellings.into_iter().take(if catalog == HIVE { 1 } else { 2 }) {
                if let Some(found) = self.at_place(Namespace { catalog: Some(catalog.clone()), levels }, name).await? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    /// What one catalog has under exactly this name.
    pub async fn at_place(&mut self, namespace: Namespace, name: String) -> Result<Option<Found>> {
        let key = (namespace.clone(), name.clone());
        if !self.by_place.contains_key(&key) {
            let relation = self.relation(&namespace, &name).await?;
            self.by_place.insert(key.clone(), relation.map(|relation| Found { namespace, name, relation }));
        }
        Ok(self.by_place[&key].clone())
    }

    async fn relation(&self, namespace: &Namespace, name: &str) -> Result<Option<Relation>> {
        let (catalogs, semantics) = (&self.state.catalogs, self.state.settings.semantics());
        let full = iceberg::Name { namespace: namespace.levels.clone(), table: name.to_owned() };
        if let Some(catalog) = namespace.catalog.as_ref().filter(|catalog| *catalog != HIVE) {
            let catalog = catalogs.iceberg(catalog)?;
            return Ok(match catalog.table(&full, semantics).await? {
                Some(table) => Some(Relation::Iceberg(Arc::new(table))),
                None => catalog.view(&full).await?.map(|view| Relation::View(Arc::new(view))),
            });
        }
        let [database] = &namespace.levels[..] else { return Ok(None) };
        let Some(table) = catalogs.metastore.table(database, name).await? else { return Ok(None) };
        Ok(Some(match (&table.kind, table.iceberg_metadata()) {
            (_, Some(file)) => Relation::Iceberg(Arc::new(
                iceberg::Table::read_only(full, file, catalogs.storage.clone(), semantics).await?,
            )),
            (TableKind::View(sql), None) => Relation::View(Arc::new(hive_view(sql, &table))),
            (_, None) => Relation::Hive(Arc::new(hive::Table::new(
                table,
                catalogs.metastore.clone(),
                catalogs.storage.clone(),
                semantics,
            ))),
        }))
    }
}

fn hive_view(sql: &str, table: &TableDescriptor) -> View {
    View {
        sql: sql.to_owned(),
        dialect: if table.properties.contains_key("spark.sql.create.version") { Dialect::Spark } else { Dialect::Hive },
        columns: [table.files.columns.as_slice(), &table.partition_columns].concat(),
        default_catalog: None,
        default_namespace: vec![table.database.clone()],
        properties: table.properties.clone(),
    }
}
