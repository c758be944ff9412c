use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt64Array};
use arrow::datatypes::{DataType, Schema, TimeUnit};
use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryFutureExt};
use hiveql_types::{Semantics, Type, Zone};
use itertools::Itertools;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::basic::Type as Physical;
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};

use crate::Result;
use crate::formats::conform::{Conversion, map_leaves};
use crate::formats::{Decoded, Format, Owner, Request, Wanted};
use crate::scan::Bounds;
use crate::storage::File;

/// Enough for most footers, so that one request fetches them.
const FOOTER_GUESS: usize = 64 << 10;

#[derive(Debug, Clone)]
pub struct Parquet {
    pub owner: Owner,
    pub semantics: Semantics,
    /// Whether columns are matched by place rather than by name.
    pub by_position: bool,
}

#[async_trait]
impl Format for Parquet {
    async fn read(&self, request: Request) -> Result<BoxStream<'static, Result<Decoded>>> {
        let mut reader = Reader { file: request.file.clone(), size: request.size };
        let footer = in_our_layouts(reader.get_metadata(None).await?)?;
        let conversion = self.conversion(footer.metadata().file_metadata());
        let fields = footer.schema().fields();
        let find = |wanted: &Arc<Wanted>| match self.by_position {
            true => Ok(Some(wanted.position).filter(|position| *position < fields.len())),
            false => wanted.find(fields),
        };
        let found: Vec<Option<usize>> = request.columns.iter().map(find).try_collect()?;

        let in_range = |group: &RowGroupMetaData| {
            request.range.contains(&group.columns().first().map_or(0, |column| column.byte_range().0))
        };
        let (indexes, groups): (Vec<_>, Vec<_>) =
            footer.metadata().row_groups().iter().enumerate().filter(|(_, group)| in_range(group)).unzip();
        let row_counts = Arc::new(UInt64Array::from_iter_values(groups.iter().map(|group| group.num_rows() as u64)));
        let keep = request.filter.by_bounds(row_counts, |place| {
            let column = request.places.iter().position(|known| *known == place);
            let bounds =
                column.and_then(|at| bounds(&footer, &groups, found[at]?, &request.columns[at].ty, conversion));
            bounds.unwrap_or_default()
        });

        let roots = found.iter().flatten().copied().sorted().dedup().collect_vec();
        let projection = ProjectionMask::roots(footer.parquet_schema(), roots.iter().copied());
        let batches = ParquetRecordBatchStreamBuilder::new_with_metadata(reader, footer.clone())
            .with_row_groups(indexes.into_iter().zip(keep).filter_map(|(index, keep)| keep.then_some(index)).collect())
            .with_projection(projection)
            .with_batch_size(request.batch_size)
            .build()?;
        Ok(Box::pin(batches.map(move |batch| {
            let batch = batch?;
            let columns = request.columns.iter().zip(&found).map(|(wanted, root)| {
                let array = root.and_then(|root| roots.binary_search(&root).ok()).map(|index| batch.column(index));
                conversion.column(array, wanted, batch.num_rows())
            });
            Ok(Decoded { rows: batch.num_rows(), columns: columns.try_collect()? })
        })))
    }
}

impl Parquet {
    /// Reads the marks that Hive and Spark leave about their zone and calendar.
    fn conversion(&self, file: &FileMetaData) -> Conversion {
        let mark = |key: &str| {
            let pair = file.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
            Some(pair.value.as_deref().unwrap_or_default())
        };
        let by_java = file.created_by().is_some_and(|writer| writer.starts_with("parquet-mr"));
        let writer_zone = mark("writer.time.zone");
        let zone = match writer_zone.and_then(|name| name.parse().ok()) {
            Some(zone) => zone,
            // Impala stores the clock's reading itself.
            None if file.created_by().is_some_and(|writer| writer.starts_with("impala")) => Zone::UTC,
            None => self.semantics.zone,
        };
        let is_hybrid = |spark_mark: &str| match (mark("org.apache.spark.version"), mark("writer.date.proleptic")) {
            _ if self.owner == Owner::Iceberg => false,
            (Some(version), _) => version.starts_with(['1', '2']) || mark(spark_mark).is_some(),
            (None, Some(proleptic)) => proleptic == "false",
            // Hive began to record its zone at about the time that it left the hybrid calendar.
            (None, None) => by_java && writer_zone.is_none(),
        };
        let has_int96 = file.schema_descr().columns().iter().any(|column| column.physical_type() == Physical::INT96);
        Conversion {
            owner: self.owner,
            semantics: Semantics { zone, ..self.semantics },
            hybrid_dates: is_hybrid("org.apache.spark.legacyDateTime"),
            hybrid_timestamps: is_hybrid(if has_int96 {
                "org.apache.spark.legacyINT96"
            } else {
                "org.apache.spark.legacyDateTime"
            }),
        }
    }
}

/// Asks the decoder for string views, and for INT96 in microseconds, since nanoseconds end in the year 2262.
fn in_our_layouts(footer: Arc<ParquetMetaData>) -> Result<ArrowReaderMetadata> {
    let columns = footer.file_metadata().schema_descr();
    let natural = parquet::arrow::parquet_to_arrow_schema(columns, None)?;
    let mut physical = columns.columns().iter().map(|column| column.physical_type());
    let mut replace = |leaf: &DataType| match (physical.next(), leaf) {
        (Some(Physical::INT96), _) => Type::Instant.arrow(),
        (_, DataType::Utf8) => DataType::Utf8View,
        (_, DataType::Binary) => DataType::BinaryView,
        (_, DataType::Timestamp(TimeUnit::Microsecond, Some(_))) => Type::Instant.arrow(),
        (_, other) => other.clone(),
    };
    let fields = natural
        .fields()
        .iter()
        .map(|field| field.as_ref().clone().with_data_type(map_leaves(field.data_type(), &mut replace)));
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect_vec())));
    Ok(ArrowReaderMetadata::try_new(footer, options)?)
}

/// The statistics of a column, where they still describe it after conversion.
fn bounds(
    footer: &ArrowReaderMetadata,
    groups: &[&RowGroupMetaData],
    root: usize,
    ty: &Type,
    conversion: Conversion,
) -> Option<Bounds> {
    let field = footer.schema().field(root);
    if *field.data_type() != ty.arrow() || ty.is_nested() || matches!(ty, Type::Char(_) | Type::Varchar(_)) {
        return None;
    }
    let statistics = StatisticsConverter::try_new(field.name(), footer.schema(), footer.parquet_schema()).ok()?;
    let statistics = statistics.with_missing_null_counts_as_zero(false);
    let leaf = statistics.parquet_column_index()?;
    let is_sound = |group: &&RowGroupMetaData| {
        group.column(leaf).statistics().is_none_or(|found| match found.physical_type() {
            // Old writers compared bytes as signed.
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => !found.is_min_max_deprecated(),
            // NaN sorts last in SQL, but is left out of the bounds.
            Physical::FLOAT | Physical::DOUBLE => found.nan_count_opt() == Some(0),
            physical => physical != Physical::INT96,
        })
    };
    let wanted = Wanted::by_name(field.name(), 0, ty);
    let usable = |values: parquet::errors::Result<ArrayRef>| {
        // Rebasing keeps the order, but for a day that the two calendars do not share.
        conversion.column(Some(&values.ok()?), &wanted, groups.len()).ok().filter(|_| groups.iter().all(is_sound))
    };
    Some(Bounds {
        min: usable(statistics.row_group_mins(groups.iter().copied())),
        max: usable(statistics.row_group_maxes(groups.iter().copied())),
        null_counts: statistics.row_group_null_counts(groups.iter().copied()).ok().map(|counts| Arc::new(counts) as _),
    })
}

struct Reader {
    file: File,
    size: u64,
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.file.read_range(range).map_err(|error| ParquetError::External(Box::new(error))).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        async move { self.file.read_ranges(&ranges).await.map_err(|error| ParquetError::External(Box::new(error))) }
            .boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let size = self.size;
        ParquetMetaDataReader::new()
            .with_prefetch_hint(Some(FOOTER_GUESS))
            .load_and_finish(self, size)
            .map_ok(Arc::new)
            .boxed()
    }
}
