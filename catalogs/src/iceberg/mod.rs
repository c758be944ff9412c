//! Apache Iceberg tables and views.

mod alter;
mod catalog;
mod commit;
mod definition;
mod insert;
mod manifests;
mod metadata_tables;
mod metrics;
mod partitions;
mod plan;
mod schema;
mod snapshot;
mod table;
mod transform;
mod value;
mod view;

pub use alter::ColumnChange;
pub use catalog::{Catalog, Name};
pub use definition::{Definition, PartitionBy};
pub use iceberg::spec::Transform;
pub use snapshot::Replace;
pub use table::Table;
pub use view::View;
