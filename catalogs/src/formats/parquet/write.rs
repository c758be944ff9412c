use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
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

impl ParquetEncoder {
    pub fn new(schema: SchemaRef, compression: Compression, row_group_bytes: usize) -> Result<Self> {
        let properties =
            WriterProperties::builder().set_compression(compression).set_max_row_group_bytes(Some(row_group_bytes));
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
