//! Hive tables, read where they lie.

mod descriptor;
mod embedded;
mod format;
mod insert;
mod metastore;
pub mod partition_name;
mod table;
mod thrift;

pub use descriptor::{Files, PartitionDescriptor, TableDescriptor, TableKind};
pub use format::Layout;
pub use metastore::Metastore;
pub use table::Table;
pub use thrift::ThriftMetastore;
