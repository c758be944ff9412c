use std::ops::RangeInclusive;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;

use crate::Result;
use crate::write::Encoder;

pub struct ParquetEncoder {
    writer: ArrowWriter<Vec<u8>>,
}

/// Rows that are looked at to choose a column's encoding.
const SAMPLE_ROWS: RangeInclusive<usize> = 128..=4096;
/// A dictionary of more values takes much time to build, and saves nothing once the file is compressed.
const MOST_DICTIONARY_VALUES: f64 = 2500.0;

/// Whether the sample has more distinct values than random draws from the largest useful dictionary would.
fn has_many_values(column: &ArrayRef) -> Result<bool> {
    let rows = column.len().min(*SAMPLE_ROWS.end());
    if !SAMPLE_ROWS.contains(&rows) || column.data_type().is_nested() {
        return Ok(false);
    }
    let mut hashes = vec![0; rows];
    create_hashes(&[column.slice(0, rows)], &RandomState::default(), &mut hashes)?;
    let expected = MOST_DICTIONARY_VALUES * (1.0 - (-(rows as f64) / MOST_DICTIONARY_VALUES).exp());
    Ok(hashes.iter().unique().count() as f64 > expected)
}

impl ParquetEncoder {
    /// `sample` has the schema of the file, and its first rows if they are known.
    pub fn new(sample: &RecordBatch, compression: Compression, row_group_bytes: usize) -> Result<Self> {
        let schema = sample.schema();
        let mut properties =
            WriterProperties::builder().set_compression(compression).set_max_row_group_bytes(Some(row_group_bytes));
        for (field, column) in schema.fields().iter().zip(sample.columns()) {
            if has_many_values(column)? {
                properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
            }
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_schema_root("table".into())
            .with_skip_arrow_metadata(true);
        Ok(Self { writer: ArrowWriter::try_new_with_options(Vec::new(), schema, options)? })
    }
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.writer.write(batch)?)
    }

    fn memory(&self) -> usize {
        self.writer.memory_size()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }

    fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(self.writer.inner_mut())
    }

    fn finish(&mut self) -> Result<Option<ParquetMetaData>> {
        Ok(Some(self.writer.finish()?))
    }
}
