//! Runs HiveQL and Spark SQL scripts on Apache Iceberg tables, and reads Hive tables where they lie.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), hiveql_engine::Error> {
//! # let folder = tempfile::tempdir().unwrap();
//! let session = hiveql_engine::Session::builder().warehouse(folder.path()).variable("least", "2").build()?;
//! session.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2), (3)").await?;
//! let batches = session.run("SELECT n FROM t WHERE n >= ${least}").await?;
//! assert_eq!(batches[0].num_rows(), 2);
//! # Ok(()) }
//! ```

mod bind;
mod catalogs;
mod error;
mod execute;
mod optimize;
mod outcome;
mod resolve;
pub mod script;
mod session;
mod settings;
mod statements;
mod syntax;

pub use arrow;
pub use error::{Error, ErrorKind, Place, Result};
pub use hiveql_types::print::{Printer, Style, quoted};
pub use hiveql_types::{Column, Type};
pub use outcome::{Outcome, Rows};
pub use session::{Session, SessionBuilder};
