use std::fmt::Debug;

use async_trait::async_trait;

use super::{PartitionDescriptor, TableDescriptor};
use crate::Result;

/// Where Hive tables are recorded. All names are in lower case.
#[async_trait]
pub trait Metastore: Debug + Send + Sync {
    /// Fails if the metastore must not be changed, and says what to do instead.
    fn check_writable(&self) -> Result<()>;

    async fn databases(&self) -> Result<Vec<String>>;
    async fn create_database(&self, name: &str) -> Result<()>;
    /// Drops an empty database.
    async fn drop_database(&self, name: &str) -> Result<()>;

    async fn tables(&self, database: &str) -> Result<Vec<String>>;
    async fn table(&self, database: &str, name: &str) -> Result<Option<TableDescriptor>>;
    /// An empty location stands for the default one.
    async fn create_table(&self, table: TableDescriptor) -> Result<()>;
    /// The files of an external table stay.
    async fn drop_table(&self, table: &TableDescriptor) -> Result<()>;

    async fn partition_names(&self, table: &TableDescriptor) -> Result<Vec<String>>;
    /// Those of the named partitions that exist, in any order.
    async fn partitions(&self, table: &TableDescriptor, names: &[String]) -> Result<Vec<PartitionDescriptor>>;
    /// Adds all or none.
    async fn add_partitions(&self, table: &TableDescriptor, partitions: Vec<PartitionDescriptor>) -> Result<()>;
    async fn drop_partitions(&self, table: &TableDescriptor, names: Vec<String>) -> Result<()>;
}
