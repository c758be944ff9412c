//! Writes rows into data files, and commits them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use iceberg::spec::{FormatVersion, Literal, NestedFieldRef, Transform};
use itertools::Itertools;
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use uuid::Uuid;

use super::snapshot::Change;
use super::{Replace, Table, metrics, schema, transform, value};
use crate::formats::ParquetEncoder;
use crate::storage::join;
use crate::write::{self, Destination, Encoder, Rows, Uncommitted};
use crate::{Error, Result};

impl Table {
    /// Adds rows, in the table's column order and types, and removes those that `replace` names, in one commit.
    /// The partition in `named` exists afterwards even if it got no rows, as in Hive.
    pub async fn insert(self: &Arc<Self>, rows: Rows, replace: Replace, named: Option<String>) -> Result<()> {
        self.catalog()?;
        let files = Arc::new(DataFiles::new(self.clone())?);
        let uncommitted = Uncommitted::new(self.state.storage.clone());
        uncommitted
            .scope(async {
                let mut written = write::write(rows, files, &uncommitted).await?;
                written.sort_by(|left, right| {
                    left.partition.partial_cmp(&right.partition).unwrap_or(std::cmp::Ordering::Equal)
                });
                let updates = self.naming_partitions(named.filter(|_| written.is_empty()).into_iter().collect(), true);
                let added = written.into_iter().map(|file| metrics::data_file(file, self.metadata())).try_collect()?;
                self.commit_files(Change { added, replace, updates }, &uncommitted).await
            })
            .await
    }
}

struct DataFiles {
    table: Arc<Table>,
    schema: SchemaRef,
    /// For each partition field: the indexes that lead to its source, through structs, and its transform.
    partitioning: Vec<(Vec<usize>, Transform)>,
    folder: String,
    compression: Compression,
    file_size: u64,
    row_group_size: usize,
    write_id: Uuid,
    count: AtomicUsize,
}

fn path_to(id: i32, fields: &[NestedFieldRef]) -> Option<Vec<usize>> {
    fields.iter().enumerate().find_map(|(index, field)| match field.field_type.as_ref() {
        _ if field.id == id => Some(vec![index]),
        iceberg::spec::Type::Struct(inner) => Some([vec![index], path_to(id, inner.fields())?].concat()),
        _ => None,
    })
}

impl DataFiles {
    fn new(table: Arc<Table>) -> Result<Self> {
        let metadata = table.metadata();
        schema::check_readable(metadata.current_schema()).map_err(|reason| table.unsupported(reason))?;
        if metadata.format_version() > FormatVersion::V2 {
            return Err(table.unsupported("tables of format version 3 cannot be written yet"));
        }
        if let Some(format) =
            table.property("write.format.default").filter(|format| !format.eq_ignore_ascii_case("parquet"))
        {
            return Err(
                table.unsupported(format!("its write.format.default is {format}, and only Parquet can be written yet"))
            );
        }
        let fields = metadata.current_schema().as_struct().fields();
        let partitioning = metadata.default_partition_spec().fields().iter().map(|field| {
            // A dropped partition field stays as a void one in format 1, and its source may be gone.
            let path =
                path_to(field.source_id, fields).or_else(|| (field.transform == Transform::Void).then(|| vec![0]));
            Ok((
                path.ok_or_else(|| table.unsupported(format!("its partition field {} has no column", field.name)))?,
                field.transform,
            ))
        });
        let file_fields: Vec<Field> = fields.iter().map(|field| schema::file_field(field)).try_collect()?;
        Ok(Self {
            schema: Arc::new(Schema::new(file_fields)),
            partitioning: partitioning.collect::<Result<_>>()?,
            folder: table.property("write.data.path").map_or_else(|| join(table.location(), "data"), str::to_owned),
            compression: compression(&table)?,
            file_size: table.number_property("write.target-file-size-bytes", 512 << 20)?,
            row_group_size: table.number_property("write.parquet.row-group-size-bytes", 128 << 20)?.max(1),
            write_id: Uuid::new_v4(),
            count: AtomicUsize::new(0),
            table,
        })
    }
}

fn compression(table: &Table) -> Result<Compression> {
    let level = |default| table.number_property::<u32>("write.parquet.compression-level", default);
    Ok(match table.property("write.parquet.compression-codec").unwrap_or("zstd").to_ascii_lowercase().as_str() {
        "zstd" => Compression::ZSTD(ZstdLevel::try_new(level(1)? as i32)?),
        "gzip" => Compression::GZIP(GzipLevel::try_new(level(6)?)?),
        "brotli" => Compression::BROTLI(BrotliLevel::try_new(level(1)?)?),
        "snappy" => Compression::SNAPPY,
        "lz4" => Compression::LZ4,
        "lz4_raw" => Compression::LZ4_RAW,
        "uncompressed" | "none" => Compression::UNCOMPRESSED,
        other => return Err(table.unsupported(format!("its write.parquet.compression-codec `{other}` is unknown"))),
    })
}

impl Destination for DataFiles {
    fn partitions(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let partitions = self.partitioning.iter().map(|(path, transform)| {
            let field = |parent: ArrayRef, index: &usize| {
                arrow::compute::nullif(parent.as_struct().column(*index), &arrow::compute::is_null(&parent)?)
            };
            transform::apply(*transform, &path[1..].iter().try_fold(batch.column(path[0]).clone(), field)?)
        });
        partitions.collect()
    }

    fn stored(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let columns = batch.columns().iter().zip(self.schema.fields()).map(|(array, field)| {
            if !field.is_nullable() && array.null_count() > 0 {
                return Err(Error::Invalid(format!(
                    "the column `{}` of `{}` cannot be NULL",
                    field.name(),
                    self.table.name()
                )));
            }
            Ok(cast_with_options(array, field.data_type(), &strict)?)
        });
        Ok(RecordBatch::try_new(self.schema.clone(), columns.try_collect()?)?)
    }

    fn create(&self, partition: &[ScalarValue], sample: &RecordBatch) -> Result<(String, Box<dyn Encoder>)> {
        let metadata = self.table.metadata();
        let fields = metadata.default_partition_spec().fields().iter().zip(metadata.default_partition_type().fields());
        let mut folder = self.folder.clone();
        for ((field, result), value) in fields.zip(partition) {
            let text = match field.transform {
                Transform::Year | Transform::Month | Transform::Day | Transform::Hour => field
                    .transform
                    .to_human_string(&result.field_type, value::literal(value)?.map(Literal::Primitive).as_ref()),
                _ if value.is_null() => "null".into(),
                // The `iceberg` crate panics at an instant before 1970.
                _ => array_value_to_string(&value.to_array()?, 0)?,
            };
            folder = join(&folder, &format!("{}={text}", field.name));
        }
        let name = format!("{}-{:05}.parquet", self.write_id, self.count.fetch_add(1, Ordering::Relaxed));
        let row_group_size = self.row_group_size.min(self.file_size as usize).max(1);
        Ok((join(&folder, &name), Box::new(ParquetEncoder::new(sample, self.compression, row_group_size)?)))
    }

    fn file_size(&self) -> u64 {
        self.file_size
    }
}
