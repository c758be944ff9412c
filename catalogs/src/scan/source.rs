//! Runs a list of files: cuts them into splits, which the cores take one at a time.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{ScalarValue, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::{DataSource, OpenArgs};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering, Partitioning, PhysicalExpr};
use datafusion::physical_plan::DisplayFormatType;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt};
use itertools::Itertools;

use super::{DataFile, Filter, Origin};
use crate::Error;
use crate::formats::{Decoded, Request};

/// Splits are small enough to keep all cores busy to the end, and large enough to be worth opening.
const SPLIT_SIZES: Range<u64> = 2 << 20..64 << 20;
const SPLITS_PER_CORE: u64 = 8;
/// For guessing at the rows of files that do not say.
const STORED_BYTES_PER_ROW: u64 = 50;

#[derive(Debug, Clone)]
pub(super) struct FileScan {
    files: Arc<[DataFile]>,
    /// A file's index, and the bytes of it in which the split's rows start.
    splits: Arc<[(usize, Range<u64>)]>,
    projection: Arc<[usize]>,
    schema: SchemaRef,
    filter: Filter,
    partitions: usize,
}

impl FileScan {
    pub fn new(files: Vec<DataFile>, projection: Vec<usize>, schema: SchemaRef) -> Self {
        let splits = cut(&files, u64::MAX);
        let filter = Filter::new(schema.clone(), []);
        Self { files: files.into(), splits, projection: projection.into(), schema, filter, partitions: 1 }
    }

    fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    fn read(&self, split: usize, batch_size: usize) -> impl Stream<Item = Result<RecordBatch>> + use<> {
        let (file, range) = self.splits[split].clone();
        let DataFile { file, size, format, columns, rows: _ } = self.files[file].clone();
        let location = file.location().to_owned();
        let file_name = Origin::Constant(ScalarValue::Utf8View(Some(location.clone())));
        let origins =
            self.projection.iter().map(|&index| columns.get(index).unwrap_or(&file_name).clone()).collect_vec();
        let wanted = origins.iter().enumerate().filter_map(|(place, origin)| match origin {
            Origin::File(wanted) => Some((place, wanted.clone())),
            Origin::Constant(_) => None,
        });
        let (places, columns) = wanted.unzip();
        let request = Request { file, size, range, columns, places, filter: self.filter.clone(), batch_size };
        let schema = self.schema.clone();
        let batches = async move { format.read(request).await }.try_flatten_stream();
        // Decoders may panic on a corrupt file, which is the file's fault and no reason to end the process.
        AssertUnwindSafe(batches).catch_unwind().map(move |outcome| {
            let decoded = outcome.unwrap_or_else(|_| Err(Error::Invalid("the file is corrupt".into())));
            assemble(decoded.map_err(|error| error.in_file(&location))?, &origins, &schema)
        })
    }
}

fn assemble(decoded: Decoded, origins: &[Origin], schema: &SchemaRef) -> Result<RecordBatch> {
    let mut stored = decoded.columns.into_iter();
    let columns = origins.iter().filter_map(|origin| match origin {
        Origin::File(_) => stored.next().map(Ok),
        Origin::Constant(value) => Some(value.to_array_of_size(decoded.rows)),
    });
    let options = RecordBatchOptions::new().with_row_count(Some(decoded.rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.try_collect()?, &options)?)
}

fn cut(files: &[DataFile], split_size: u64) -> Arc<[(usize, Range<u64>)]> {
    let splits = files.iter().enumerate().flat_map(|(index, file)| {
        let count = if file.format.is_splittable(file.file.location()) { file.size.div_ceil(split_size) } else { 1 };
        let (size, step) = (file.size, file.size.div_ceil(count.max(1)));
        (0..count).map(move |split| (index, split * step..size.min((split + 1) * step)))
    });
    splits.collect()
}

impl DataSource for FileScan {
    fn open(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.open_with_args(OpenArgs::new(partition, context))
    }

    fn create_sibling_state(&self, _: &ConfigOptions) -> Option<Arc<dyn Any + Send + Sync>> {
        (self.partitions > 1).then(|| Arc::new(AtomicUsize::new(0)) as _)
    }

    fn open_with_args(&self, arguments: OpenArgs) -> Result<SendableRecordBatchStream> {
        let (scan, count) = (self.clone(), self.splits.len());
        let batch_size = arguments.context.session_config().batch_size();
        let shared = arguments.sibling_state.and_then(|state| state.downcast::<AtomicUsize>().ok());
        let mut own = (arguments.partition..count).step_by(self.partitions);
        let splits = std::iter::from_fn(move || match &shared {
            Some(next) => Some(next.fetch_add(1, Ordering::Relaxed)).filter(|split| *split < count),
            None => own.next(),
        });
        let batches = futures::stream::iter(splits).flat_map(move |split| scan.read(split, batch_size));
        let batches = batches.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches)))
    }

    fn repartitioned(&self, cores: usize, _: usize, _: Option<LexOrdering>) -> Result<Option<Arc<dyn DataSource>>> {
        let even_share = self.bytes() / (cores as u64 * SPLITS_PER_CORE);
        let splits = cut(&self.files, even_share.clamp(SPLIT_SIZES.start, SPLIT_SIZES.end));
        let partitions = cores.min(splits.len());
        Ok((partitions > 1).then(|| Arc::new(Self { splits, partitions, ..self.clone() }) as _))
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn DataSource>>> {
        let still_needed = vec![PushedDown::No; filters.len()];
        let conditions = self.filter.conditions().iter().cloned().chain(filters).unique();
        let scan = Self { filter: Filter::new(self.schema.clone(), conditions), ..self.clone() };
        Ok(FilterPushdownPropagation::with_parent_pushdown_result(still_needed).with_updated_node(Arc::new(scan) as _))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.filter
            .conditions()
            .iter()
            .try_fold(TreeNodeRecursion::Continue, |so_far, condition| so_far.visit_sibling(|| visit(condition)))
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let share = if partition.is_some() { self.partitions } else { 1 };
        let is_exact =
            share == 1 && self.filter.conditions().is_empty() && self.files.iter().all(|file| file.rows.is_some());
        let rows: u64 =
            self.files.iter().map(|file| file.rows.unwrap_or(file.size.div_ceil(STORED_BYTES_PER_ROW))).sum();
        let rows = (rows as usize).div_ceil(share);
        let width: usize =
            self.schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(24)).sum();
        let statistics = Statistics::new_unknown(&self.schema)
            .with_num_rows(if is_exact { Precision::Exact(rows) } else { Precision::Inexact(rows) })
            .with_total_byte_size(Precision::Inexact(rows * width));
        Ok(Arc::new(statistics))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let columns = self.schema.fields().iter().map(|field| field.name()).format(", ");
        write!(f, "files={}, bytes={}, columns=[{columns}]", self.files.len(), self.bytes())?;
        match self.filter.conditions() {
            [] => Ok(()),
            conditions => write!(f, ", skipping by [{}]", conditions.iter().format(", ")),
        }
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.partitions)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(&self, _: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }
}
