//! The metastore inside a warehouse's SQLite file. Its tables are all external.

use async_trait::async_trait;
use itertools::Itertools;

use super::{Metastore, PartitionDescriptor, TableDescriptor, TableKind};
use crate::sqlite::texts;
use crate::{Error, Result, Warehouse};

#[async_trait]
impl Metastore for Warehouse {
    fn check_writable(&self) -> Result<()> {
        Ok(())
    }

    async fn databases(&self) -> Result<Vec<String>> {
        let names = self.query("SELECT name FROM hive_databases", &[]).await?;
        Ok(names.into_iter().chain(["default".to_owned()]).sorted().dedup().collect())
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.update(move |change| match change.execute("INSERT OR IGNORE INTO hive_databases VALUES (?)", [&name])? {
            0 => Err(Error::AlreadyExists(format!("the database `hive.{name}` already exists"))),
            _ => Ok(()),
        })
        .await
    }

    async fn drop_database(&self, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.update(move |change| {
            if !texts(change, "SELECT name FROM hive_tables WHERE database = ?", [&name])?.is_empty() {
                return Err(Error::Invalid(format!("the database `hive.{name}` is not empty")));
            }
            Ok(_ = change.execute("DELETE FROM hive_databases WHERE name = ?", [&name])?)
        })
        .await
    }

    async fn tables(&self, database: &str) -> Result<Vec<String>> {
        self.query("SELECT name FROM hive_tables WHERE database = ? ORDER BY name", &[database]).await
    }

    async fn table(&self, database: &str, name: &str) -> Result<Option<TableDescriptor>> {
        let found =
            self.query("SELECT descriptor FROM hive_tables WHERE database = ? AND name = ?", &[database, name]).await?;
        Ok(found.first().map(|json| serde_json::from_str(json)).transpose()?)
    }

    async fn create_table(&self, mut table: TableDescriptor) -> Result<()> {
        if table.kind == TableKind::Managed {
            return Err(Error::Unsupported(
                "the embedded metastore holds only external tables; use CREATE EXTERNAL TABLE".into(),
            ));
        }
        if table.files.location.is_empty() {
            table.files.location = self.location(&["hive", &table.database, &table.name]);
        }
        let json = serde_json::to_string(&table)?;
        let TableDescriptor { database, name, .. } = table;
        self.update(move |change| {
            change.execute("INSERT OR IGNORE INTO hive_databases VALUES (?)", [&database])?;
            match change.execute("INSERT OR IGNORE INTO hive_tables VALUES (?, ?, ?)", [&database, &name, &json])? {
                0 => Err(Error::AlreadyExists(format!("the table `hive.{database}.{name}` already exists"))),
                _ => Ok(()),
            }
        })
        .await
    }

    async fn drop_table(&self, table: &TableDescriptor) -> Result<()> {
        let key = [table.database.clone(), table.name.clone()];
        self.update(move |change| {
            change.execute("DELETE FROM hive_partitions WHERE database = ? AND table_name = ?", key.clone())?;
            Ok(_ = change.execute("DELETE FROM hive_tables WHERE database = ? AND name = ?", key)?)
        })
        .await
    }

    async fn partition_names(&self, table: &TableDescriptor) -> Result<Vec<String>> {
        let sql = "SELECT name FROM hive_partitions WHERE database = ? AND table_name = ? ORDER BY name";
        self.query(sql, &[&table.database, &table.name]).await
    }

    async fn partitions(&self, table: &TableDescriptor, names: &[String]) -> Result<Vec<PartitionDescriptor>> {
        let sql = "SELECT descriptor FROM hive_partitions
                   WHERE database = ? AND table_name = ? AND name IN (SELECT value FROM json_each(?))";
        let found = self.query(sql, &[&table.database, &table.name, &serde_json::to_string(names)?]).await?;
        Ok(found.iter().map(|json| serde_json::from_str(json)).try_collect()?)
    }

    async fn add_partitions(&self, table: &TableDescriptor, partitions: Vec<PartitionDescriptor>) -> Result<()> {
        let (database, table) = (table.database.clone(), table.name.clone());
        self.update(move |change| {
            for partition in partitions {
                let row = [&database, &table, &partition.name, &serde_json::to_string(&partition)?];
                if change.execute("INSERT OR IGNORE INTO hive_partitions VALUES (?, ?, ?, ?)", row)? == 0 {
                    return Err(Error::AlreadyExists(format!("the partition {} already exists", partition.name)));
                }
            }
            Ok(())
        })
        .await
    }

    async fn drop_partitions(&self, table: &TableDescriptor, names: Vec<String>) -> Result<()> {
        let row = [table.database.clone(), table.name.clone(), serde_json::to_string(&names)?];
        let sql = "DELETE FROM hive_partitions
                   WHERE database = ? AND table_name = ? AND name IN (SELECT value FROM json_each(?))";
        self.update(move |change| Ok(_ = change.execute(sql, row)?)).await
    }
}
