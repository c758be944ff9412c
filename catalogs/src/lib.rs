//! Hive-metastore and Apache Iceberg tables for DataFusion.
//!
//! Both kinds of table plan to a list of files, which [`scan`] reads and [`write`] produces.

mod bridge;
mod error;
pub mod formats;
pub mod hive;
pub mod iceberg;
pub mod scan;
pub mod spill;
mod sqlite;
pub mod storage;
pub mod write;

pub use error::{Error, Result};
pub use sqlite::Warehouse;

/// Settings, or the properties of a table.
pub type Properties = std::collections::BTreeMap<String, String>;
