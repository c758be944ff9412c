//! Catalogs of Iceberg tables. To add a kind, implement [`Backend`] in a new file and name it in [`Catalog::open`].

mod embedded;
mod http;
mod rest;

use std::fmt::{self, Debug};
use std::sync::Arc;

use async_trait::async_trait;
use hiveql_types::Semantics;
use iceberg::spec::{TableMetadata, ViewMetadata};
use iceberg::{TableCreation, TableRequirement, TableUpdate};

use super::{Definition, Table, View};
use crate::storage::Storage;
use crate::{Error, Properties, Result, Warehouse};

/// A table or view in a catalog.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub namespace: Vec<String>,
    pub table: String,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.namespace.join("."), self.table)
    }
}

/// One version of a table.
#[derive(Debug, Clone)]
pub(super) struct State {
    pub metadata: Arc<TableMetadata>,
    /// The metadata's file. A table that is only staged has none.
    pub location: Option<String>,
    pub storage: Arc<Storage>,
}

#[async_trait]
pub(super) trait Backend: Debug + Send + Sync {
    async fn namespaces(&self) -> Result<Vec<String>>;
    async fn has_namespace(&self, namespace: &[String]) -> Result<bool>;
    async fn create_namespace(&self, namespace: &[String], properties: Properties) -> Result<()>;
    async fn drop_namespace(&self, namespace: &[String]) -> Result<()>;

    async fn tables(&self, namespace: &[String]) -> Result<Vec<String>>;
    async fn load_table(&self, name: &Name) -> Result<Option<State>>;
    /// Prepares a table, which its first commit creates.
    async fn stage_table(&self, name: &Name, creation: TableCreation) -> Result<State>;
    /// Fails with [`Error::Conflict`] if a requirement does not hold, and with [`Error::CommitUnknown`] if the
    /// outcome cannot be told. After any other error the table is unchanged.
    async fn commit(
        &self,
        name: &Name,
        base: &State,
        requirements: Vec<TableRequirement>,
        updates: Vec<TableUpdate>,
    ) -> Result<()>;
    async fn drop_table(&self, table: &Table, purge: bool) -> Result<()>;
    async fn rename(&self, from: &Name, to: &Name, is_view: bool) -> Result<()>;

    async fn views(&self, namespace: &[String]) -> Result<Vec<String>>;
    async fn load_view(&self, name: &Name) -> Result<Option<ViewMetadata>>;
    /// Makes the view, or gives the existing one a new version.
    async fn put_view(&self, name: &Name, view: &View, existing: Option<ViewMetadata>) -> Result<()>;
    async fn drop_view(&self, name: &Name) -> Result<()>;
}

/// A catalog of Iceberg tables and views. Its namespace `default` always exists.
#[derive(Debug, Clone)]
pub struct Catalog {
    name: Arc<str>,
    pub(super) backend: Arc<dyn Backend>,
}

const DEFAULT: &str = "default";

impl Catalog {
    /// Opens the catalog that Spark's `spark.sql.catalog.<name>.*` properties describe. Nothing is contacted yet.
    /// With no `type` or `uri`, it is the one embedded in the warehouse.
    pub fn open(name: &str, properties: Properties, warehouse: &Warehouse) -> Result<Self> {
        let get = |key: &str| properties.get(key).map(String::as_str);
        let kind = get("type").or(get("catalog-impl")).or(get("uri").map(|_| "rest")).map(str::to_ascii_lowercase);
        let backend: Arc<dyn Backend> = match kind.as_deref() {
            None => Arc::new(embedded::Embedded::new(name, properties, warehouse.clone())),
            Some("rest" | "org.apache.iceberg.rest.restcatalog") => Arc::new(rest::Rest::new(name, properties)?),
            Some(other) => {
                return Err(Error::Unsupported(format!(
                    "catalogs of type `{other}` are not supported; set spark.sql.catalog.{name}.type to `rest`"
                )));
            }
        };
        Ok(Self { name: name.into(), backend })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub async fn namespaces(&self) -> Result<Vec<String>> {
        let mut names = self.backend.namespaces().await?;
        names.push(DEFAULT.into());
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub async fn has_namespace(&self, namespace: &[String]) -> Result<bool> {
        Ok(namespace == [DEFAULT] || self.backend.has_namespace(namespace).await?)
    }

    pub async fn create_namespace(&self, namespace: &[String], properties: Properties) -> Result<()> {
        self.backend.create_namespace(namespace, properties).await
    }

    /// Creates the namespace unless it is there.
    pub async fn ensure_namespace(&self, namespace: &[String]) -> Result<()> {
        if self.backend.has_namespace(namespace).await? {
            return Ok(());
        }
        match self.create_namespace(namespace, Properties::new()).await {
            Err(Error::AlreadyExists(_)) => Ok(()),
            outcome => outcome,
        }
    }

    pub async fn drop_namespace(&self, namespace: &[String]) -> Result<()> {
        self.backend.drop_namespace(namespace).await
    }

    pub async fn tables(&self, namespace: &[String]) -> Result<Vec<String>> {
        self.backend.tables(namespace).await
    }

    pub async fn table(&self, name: &Name, semantics: Semantics) -> Result<Option<Table>> {
        let state = self.backend.load_table(name).await?;
        Ok(state.map(|state| Table::new(Some(self.clone()), name.clone(), state, semantics)))
    }

    /// Prepares a new table. It appears, whole, with its first [`Table::insert`] or with [`Table::create`].
    pub async fn stage_table(&self, name: &Name, definition: &Definition, semantics: Semantics) -> Result<Table> {
        let creation = definition.creation(name)?;
        self.ensure_namespace(&name.namespace).await?;
        Ok(Table::new(Some(self.clone()), name.clone(), self.backend.stage_table(name, creation).await?, semantics))
    }

    /// The embedded catalog always deletes the table's files. A server does so only with `purge`.
    pub async fn drop_table(&self, table: &Table, purge: bool) -> Result<()> {
        self.backend.drop_table(table, purge).await
    }

    pub async fn rename(&self, from: &Name, to: &Name, is_view: bool) -> Result<()> {
        self.ensure_namespace(&to.namespace).await?;
        self.backend.rename(from, to, is_view).await
    }

    pub async fn views(&self, namespace: &[String]) -> Result<Vec<String>> {
        self.backend.views(namespace).await
    }

    pub async fn view(&self, name: &Name) -> Result<Option<View>> {
        self.backend.load_view(name).await?.as_ref().map(View::from_metadata).transpose()
    }

    pub async fn create_view(&self, name: &Name, view: &View, replace: bool) -> Result<()> {
        self.ensure_namespace(&name.namespace).await?;
        let existing = if replace { self.backend.load_view(name).await? } else { None };
        self.backend.put_view(name, view, existing).await
    }

    pub async fn drop_view(&self, name: &Name) -> Result<()> {
        self.backend.drop_view(name).await
    }
}

/// Reads a metadata file, compressed or not.
pub(super) async fn read_metadata<T: serde::de::DeserializeOwned>(storage: &Arc<Storage>, location: &str) -> Result<T> {
    let stored = storage.file(location)?.read().await?;
    let metadata = match location.ends_with(".gz.metadata.json") || location.ends_with(".gz") {
        true => serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(&stored[..]))),
        false => serde_json::from_slice(&stored),
    };
    metadata.map_err(|error| Error::from(error).in_file(location))
}
