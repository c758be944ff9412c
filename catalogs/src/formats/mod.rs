//! File formats. To add one, implement [`Format`] in a new file and name it in `hive/format.rs`.

mod conform;
mod orc;
mod parquet;
mod text;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use futures::stream::BoxStream;

pub use self::conform::{Owner, Wanted};
pub use self::orc::Orc;
pub use self::parquet::{Parquet, ParquetEncoder};
pub use self::text::{Text, TextEncoder};

use crate::Result;
use crate::scan::Filter;
use crate::storage::File;

/// Reads one kind of file.
#[async_trait]
pub trait Format: Debug + Send + Sync {
    /// Whether ranges of the file can be read on their own.
    fn is_splittable(&self, _location: &str) -> bool {
        true
    }

    async fn read(&self, request: Request) -> Result<BoxStream<'static, Result<Decoded>>>;
}

/// A part of a file to read.
pub struct Request {
    pub file: File,
    pub size: u64,
    /// The rows to read are those whose line, stripe or row group starts in these bytes.
    pub range: Range<u64>,
    pub columns: Vec<Arc<Wanted>>,
    /// The index by which `filter` knows each of the columns.
    pub places: Vec<usize>,
    pub filter: Filter,
    pub batch_size: usize,
}

/// Some rows, with an array for each column of the request.
pub struct Decoded {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}
