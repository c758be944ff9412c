//! The catalog inside a warehouse's SQLite file, which Spark's JDBC catalog and PyIceberg's SQL catalog open too.

use std::sync::Arc;

use async_trait::async_trait;
use iceberg::spec::{TableMetadataBuilder, ViewMetadata};
use iceberg::{TableCreation, TableRequirement, TableUpdate};
use rusqlite::Transaction;
use uuid::Uuid;

use super::{Backend, Name, State, read_metadata};
use crate::iceberg::{Table, View};
use crate::sqlite::texts;
use crate::storage::{S3Settings, Storage};
use crate::write::Uncommitted;
use crate::{Error, Properties, Result, Warehouse};

const NAMESPACES: &str = "
    SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1
    UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?1";
const NAMES: &str = "
    SELECT table_name FROM iceberg_tables
    WHERE catalog_name = ? AND table_namespace = ? AND coalesce(iceberg_type, 'TABLE') = ? ORDER BY table_name";
const POINTER: &str = "
    SELECT metadata_location FROM iceberg_tables
    WHERE catalog_name = ? AND table_namespace = ? AND table_name = ? AND coalesce(iceberg_type, 'TABLE') = ?";
const INSERT: &str = "INSERT OR IGNORE INTO iceberg_tables VALUES (?1, ?2, ?3, ?4, NULL, ?5)";
const SWAP: &str = "
    UPDATE iceberg_tables SET metadata_location = ?4, previous_metadata_location = ?5
    WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3 AND metadata_location = ?5";
const RENAME: &str = "
    UPDATE OR IGNORE iceberg_tables SET table_namespace = ?4, table_name = ?5
    WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3";
const DELETE: &str = "DELETE FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?";

#[derive(Debug)]
pub(super) struct Embedded {
    name: String,
    warehouse: Warehouse,
    storage: Arc<Storage>,
}

impl Embedded {
    pub fn new(name: &str, properties: Properties, warehouse: Warehouse) -> Self {
        Self { name: name.to_owned(), warehouse, storage: Storage::new(S3Settings::iceberg(name, properties)) }
    }

    fn key(&self, name: &Name) -> [String; 3] {
        [self.name.clone(), name.namespace.join("."), name.table.clone()]
    }

    fn default_location(&self, name: &Name) -> String {
        self.warehouse.location(&[&format!("{}.db", name.namespace.join(".")), &name.table])
    }

    async fn pointer(&self, name: &Name, kind: &str) -> Result<Option<String>> {
        let [catalog, namespace, table] = self.key(name);
        Ok(self.warehouse.query(POINTER, &[&catalog, &namespace, &table, kind]).await?.pop())
    }

    /// Writes a metadata file, and points the name at it if it still points at `previous`.
    async fn publish(
        &self,
        name: &Name,
        kind: &'static str,
        folder: &str,
        json: Vec<u8>,
        previous: Option<String>,
    ) -> Result<()> {
        let number = |location: &str| location.rsplit('/').next()?.split('-').next()?.parse::<u32>().ok();
        let version = previous.as_deref().and_then(number).map_or(0, |number| number + 1);
        let location = format!("{folder}/{version:05}-{}.metadata.json", Uuid::new_v4());
        let uncommitted = Uncommitted::new(self.storage.clone());
        let file = uncommitted.add(&location)?;
        let ([catalog, namespace, table], shown) = (self.key(name), format!("{}.{name}", self.name));
        let point = self.warehouse.update(move |change| match previous {
            Some(previous)
                if change.execute(
                    SWAP,
                    [catalog.clone(), namespace.clone(), table.clone(), location.clone(), previous.clone()],
                )? == 0 =>
            {
                Err(Error::Conflict(format!("another writer changed `{shown}`")))
            }
            None if change.execute(INSERT, [&catalog, &namespace, &table, &location, kind])? == 0 => {
                Err(Error::AlreadyExists(format!("`{shown}` already exists")))
            }
            _ => Ok(()),
        });
        uncommitted
            .scope(async {
                file.write(json).await?;
                uncommitted.commit(point).await
            })
            .await
    }

    async fn remove(&self, name: &Name) -> Result<()> {
        let key = self.key(name);
        self.warehouse.update(move |change| Ok(_ = change.execute(DELETE, key)?)).await
    }
}

fn exists(change: &Transaction, catalog: &str, namespace: &str) -> Result<bool> {
    Ok(texts(change, NAMESPACES, [catalog])?.iter().any(|found| found == namespace))
}

#[async_trait]
impl Backend for Embedded {
    async fn namespaces(&self) -> Result<Vec<String>> {
        self.warehouse.query(NAMESPACES, &[&self.name]).await
    }

    async fn has_namespace(&self, namespace: &[String]) -> Result<bool> {
        Ok(self.namespaces().await?.contains(&namespace.join(".")))
    }

    async fn create_namespace(&self, namespace: &[String], mut properties: Properties) -> Result<()> {
        let (catalog, namespace) = (self.name.clone(), namespace.join("."));
        properties.insert("exists".into(), "true".into());
        let create = move |change: &Transaction| {
            if exists(change, &catalog, &namespace)? {
                return Err(Error::AlreadyExists(format!("the database `{catalog}.{namespace}` already exists")));
            }
            for (key, value) in &properties {
                change.execute(
                    "INSERT INTO iceberg_namespace_properties VALUES (?, ?, ?, ?)",
                    [&catalog, &namespace, key, value],
                )?;
            }
            Ok(())
        };
        self.warehouse.update(create).await
    }

    async fn drop_namespace(&self, namespace: &[String]) -> Result<()> {
        let (catalog, namespace) = (self.name.clone(), namespace.join("."));
        let drop = move |change: &Transaction| {
            change.execute(
                "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
                [&catalog, &namespace],
            )?;
            match exists(change, &catalog, &namespace)? {
                true => Err(Error::Invalid(format!("the database `{catalog}.{namespace}` is not empty"))),
                false => Ok(()),
            }
        };
        self.warehouse.update(drop).await
    }

    async fn tables(&self, namespace: &[String]) -> Result<Vec<String>> {
        self.warehouse.query(NAMES, &[&self.name, &namespace.join("."), "TABLE"]).await
    }

    async fn load_table(&self, name: &Name) -> Result<Option<State>> {
        let Some(location) = self.pointer(name, "TABLE").await? else { return Ok(None) };
        let metadata = Arc::new(read_metadata(&self.storage, &location).await?);
        Ok(Some(State { metadata, location: Some(location), storage: self.storage.clone() }))
    }

    async fn stage_table(&self, name: &Name, mut creation: TableCreation) -> Result<State> {
        creation.location.get_or_insert_with(|| self.default_location(name));
        let metadata = Arc::new(TableMetadataBuilder::from_table_creation(creation)?.build()?.metadata);
        Ok(State { metadata, location: None, storage: self.storage.clone() })
    }

    /// The pointer moves only if it is still the base's, which implies every requirement.
    async fn commit(
        &self,
        name: &Name,
        base: &State,
        _: Vec<TableRequirement>,
        updates: Vec<TableUpdate>,
    ) -> Result<()> {
        let builder = base.metadata.as_ref().clone().into_builder(base.location.clone());
        let metadata =
            updates.into_iter().try_fold(builder, |builder, update| update.apply(builder))?.build()?.metadata;
        self.publish(
            name,
            "TABLE",
            &metadata.metadata_location()?,
            serde_json::to_vec(&metadata)?,
            base.location.clone(),
        )
        .await
    }

    async fn drop_table(&self, table: &Table, _purge: bool) -> Result<()> {
        // A table whose manifests are lost must still be droppable.
        let files = table.owned_files().await.unwrap_or_default();
        self.remove(table.name()).await?;
        self.storage.delete_all(files).await
    }

    async fn rename(&self, from: &Name, to: &Name, _is_view: bool) -> Result<()> {
        let ([catalog, namespace, table], [_, new_namespace, new_table]) = (self.key(from), self.key(to));
        let taken = Error::AlreadyExists(format!("`{catalog}.{to}` already exists"));
        let row = [catalog, namespace, table, new_namespace, new_table];
        self.warehouse.update(move |change| if change.execute(RENAME, row)? == 0 { Err(taken) } else { Ok(()) }).await
    }

    async fn views(&self, namespace: &[String]) -> Result<Vec<String>> {
        self.warehouse.query(NAMES, &[&self.name, &namespace.join("."), "VIEW"]).await
    }

    async fn load_view(&self, name: &Name) -> Result<Option<ViewMetadata>> {
        let Some(location) = self.pointer(name, "VIEW").await? else { return Ok(None) };
        read_metadata(&self.storage, &location).await.map(Some)
    }

    async fn put_view(&self, name: &Name, view: &View, existing: Option<ViewMetadata>) -> Result<()> {
        let previous = if existing.is_some() { self.pointer(name, "VIEW").await? } else { None };
        let metadata = view.metadata(self.default_location(name), existing)?;
        self.publish(
            name,
            "VIEW",
            &format!("{}/metadata", metadata.location()),
            serde_json::to_vec(&metadata)?,
            previous,
        )
        .await
    }

    async fn drop_view(&self, name: &Name) -> Result<()> {
        let file = self.pointer(name, "VIEW").await?;
        self.remove(name).await?;
        self.storage.delete_all(file.into_iter().collect()).await
    }
}
