//! The one writer: spreads rows over the files of their partitions, on all cores and within the memory limit.
//!
//! Each partition keeps a file open. Once memory allows no more of them, the rows of further partitions are
//! set aside on disk, grouped by partition, and written in later rounds. So a partition gets few files,
//! in whatever order its rows arrive.

mod group;
mod round;
mod uncommitted;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::ScalarValue;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use parquet::file::metadata::ParquetMetaData;

pub use uncommitted::Uncommitted;

use crate::Result;

/// Turns rows into the bytes of one file.
pub trait Encoder: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// The bytes held that are not output yet.
    fn memory(&self) -> usize;

    /// Turns all that is held into output.
    fn flush(&mut self) -> Result<()>;

    fn take_output(&mut self) -> Vec<u8>;

    /// Ends the file. A Parquet file returns its footer.
    fn finish(&mut self) -> Result<Option<ParquetMetaData>>;
}

/// Where rows go, and in what form.
pub trait Destination: Send + Sync {
    /// The partition of each row, as an array for each partition field.
    fn partitions(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>>;

    /// The rows as encoders take them.
    fn stored(&self, batch: &RecordBatch) -> Result<RecordBatch>;

    /// The location and encoder of a new file. `sample` holds its first rows, as stored.
    fn create(&self, partition: &[ScalarValue], sample: &RecordBatch) -> Result<(String, Box<dyn Encoder>)>;

    /// The size at which a file is ended.
    fn file_size(&self) -> u64;
}

/// A finished file.
#[derive(Debug)]
pub struct Written {
    pub location: String,
    pub size: u64,
    pub rows: u64,
    pub partition: Vec<ScalarValue>,
    pub footer: Option<ParquetMetaData>,
}

/// The rows to write, as a stream for each core.
pub struct Rows {
    pub streams: Vec<SendableRecordBatchStream>,
    pub context: Arc<TaskContext>,
}

/// Writes all the rows, and notes each file in `uncommitted` before creating it.
pub async fn write(rows: Rows, destination: Arc<dyn Destination>, uncommitted: &Uncommitted) -> Result<Vec<Written>> {
    let (mut written, mut pending) = (Vec::new(), vec![rows.streams]);
    while let Some(streams) = pending.pop() {
        let outcome = round::run(streams, destination.clone(), uncommitted, &rows.context).await?;
        written.extend(outcome.written);
        pending.extend(outcome.set_aside.into_iter().map(|stream| vec![stream]));
    }
    Ok(written)
}
