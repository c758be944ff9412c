use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, Params, Transaction, TransactionBehavior};

use crate::storage::join;
use crate::{Error, Result};

/// The first two tables are those of Iceberg's JDBC catalog, in its layout V1.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS iceberg_tables (
        catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
        metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
        PRIMARY KEY (catalog_name, table_namespace, table_name));
    CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
        catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
        property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
        PRIMARY KEY (catalog_name, namespace, property_key));
    CREATE TABLE IF NOT EXISTS hive_databases (name TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS hive_tables (
        database TEXT NOT NULL, name TEXT NOT NULL, descriptor TEXT NOT NULL, PRIMARY KEY (database, name));
    CREATE TABLE IF NOT EXISTS hive_partitions (
        database TEXT NOT NULL, table_name TEXT NOT NULL, name TEXT NOT NULL, descriptor TEXT NOT NULL,
        PRIMARY KEY (database, table_name, name));";

/// How long to wait for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// The folder of the embedded catalogs. It appears at the first write, and several processes may share it.
#[derive(Debug, Clone)]
pub struct Warehouse {
    folder: Arc<Path>,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Warehouse {
    pub fn new(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        let absolute = std::path::absolute(&folder)
            .map_err(|error| Error::Invalid(format!("`{}` cannot be a warehouse: {error}", folder.display())))?;
        Ok(Self { folder: absolute.into(), connection: Arc::default() })
    }

    /// The location of a folder inside the warehouse.
    pub(crate) fn location(&self, names: &[&str]) -> String {
        names.iter().fold(crate::storage::local_location(&self.folder), |parent, name| join(&parent, name))
    }

    /// The text in the first column of each row. A warehouse that does not exist yet has no rows.
    pub(crate) async fn query(&self, sql: &'static str, parameters: &[&str]) -> Result<Vec<String>> {
        let parameters: Vec<String> = parameters.iter().map(|&text| text.to_owned()).collect();
        let found =
            self.with(false, move |connection| Ok(texts(connection, sql, rusqlite::params_from_iter(parameters))?));
        Ok(found.await?.unwrap_or_default())
    }

    /// Runs `change` in one transaction, which is on disk when this returns.
    pub(crate) async fn update(&self, change: impl FnOnce(&Transaction) -> Result<()> + Send + 'static) -> Result<()> {
        let done = self.with(true, |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change(&transaction)?;
            transaction.commit().map_err(|error| Error::CommitUnknown(format!("the catalog file failed: {error}")))
        });
        done.await.map(drop)
    }

    async fn with<T: Send + 'static>(
        &self,
        create: bool,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let (warehouse, file) = (self.clone(), self.folder.join("catalog.db"));
        let outcome = tokio::task::spawn_blocking(move || {
            let mut connection = warehouse.connection.lock().unwrap_or_else(PoisonError::into_inner);
            if connection.is_none() && (create || file.exists()) {
                *connection = Some(open(&warehouse.folder, &file)?);
            }
            connection.as_mut().map(work).transpose()
        });
        outcome.await?.map_err(|error| match error {
            Error::Service(cause) => Error::Service(format!(
                "cannot use the warehouse {}: {cause}; check --warehouse",
                self.folder.display()
            )),
            other => other,
        })
    }
}

fn open(folder: &Path, file: &Path) -> Result<Connection> {
    std::fs::create_dir_all(folder).map_err(|error| Error::Service(error.to_string()))?;
    let mut connection = Connection::open(file)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // The journal's removal is the commit, so it must reach the disk too.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    if texts(&connection, "SELECT name FROM sqlite_master WHERE name = 'hive_partitions'", [])?.is_empty() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(SCHEMA)?;
        transaction.commit()?;
    }
    Ok(connection)
}

pub(crate) fn texts(connection: &Connection, sql: &str, parameters: impl Params) -> rusqlite::Result<Vec<String>> {
    connection.prepare(sql)?.query_map(parameters, |row| row.get(0))?.collect()
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Service(error.to_string())
    }
}
