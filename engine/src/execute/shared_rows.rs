//! The source of a multi-insert: read once into temporary files, and from there by each branch.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::runtime::JoinSet;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, internal_datafusion_err};
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::utils::{conjunction, disjunction};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableType, lit};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::TryStreamExt;
use hiveql_catalogs::spill::{Spill, Spilled};
use itertools::Itertools;

use super::Executor;
use crate::error::Result;

type Files = Vec<Arc<dyn PartitionStream>>;

#[derive(Debug)]
pub struct SharedRows {
    source: LogicalPlan,
    /// The indexes of the columns that were kept, and a file for each core.
    stored: OnceLock<(Vec<usize>, Files)>,
}

impl SharedRows {
    /// The name under which the branches must scan these rows.
    pub const NAME: &str = "the multi-insert's source";

    pub fn new(source: LogicalPlan) -> Arc<Self> {
        Arc::new(Self { source, stored: OnceLock::new() })
    }

    /// Reads the columns and rows of the source that any of the branches needs.
    pub async fn fill(&self, branches: &[LogicalPlan], executor: &Executor) -> Result<()> {
        let (mut columns, mut conditions) = (Vec::new(), Vec::new());
        for branch in branches {
            executor.optimize(branch.clone())?.apply_with_subqueries(|node| {
                if let LogicalPlan::TableScan(scan) = node
                    && scan.table_name.table() == Self::NAME
                {
                    columns
                        .extend(scan.projection.clone().unwrap_or_else(|| (0..self.schema().fields().len()).collect()));
                    conditions.push(conjunction(scan.filters.clone()).unwrap_or(lit(true)));
                }
                Ok(TreeNodeRecursion::Continue)
            })?;
        }
        let unqualified = disjunction(conditions).unwrap_or(lit(false)).transform_up(|part| match part {
            Expr::Column(column) => Ok(Transformed::yes(Expr::Column(Column::new_unqualified(column.name)))),
            other => Ok(Transformed::no(other)),
        });
        // A file of no columns could not hold a number of rows.
        let columns = columns.into_iter().sorted().dedup().pad_using(1, |_| 0).collect_vec();
        let plan = LogicalPlanBuilder::from(self.source.clone())
            .filter(unqualified?.data)?
            .select(columns.clone())?
            .build()?;
        let (rows, mut tasks) = (executor.rows(plan).await?, JoinSet::new());
        for mut stream in rows.streams {
            let mut spill = Spill::new(stream.schema(), &rows.context);
            tasks.spawn(async move {
                while let Some(batch) = stream.try_next().await? {
                    spill.append(&batch)?;
                }
                Ok::<_, DataFusionError>(Arc::new(Stored(stream.schema(), spill.finish()?)) as Arc<dyn PartitionStream>)
            });
        }
        _ = self.stored.set((columns, tasks.join_all().await.into_iter().try_collect()?));
        Ok(())
    }
}

#[async_trait]
impl TableProvider for SharedRows {
    fn schema(&self) -> SchemaRef {
        self.source.schema().inner().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// Only so that [`SharedRows::fill`] learns of the filters.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let unread = || internal_datafusion_err!("a branch needs what its source has not read");
        let (columns, files) = self.stored.get().ok_or_else(unread)?;
        let places =
            projection.unwrap_or(columns).iter().map(|column| columns.binary_search(column).map_err(|_| unread()));
        let places: Vec<usize> = places.try_collect()?;
        Ok(Arc::new(StreamingTableExec::try_new(
            files.first().ok_or_else(unread)?.schema().clone(),
            files.clone(),
            Some(&places),
            None,
            false,
            None,
        )?))
    }
}

#[derive(Debug)]
struct Stored(SchemaRef, Spilled);

impl PartitionStream for Stored {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(RecordBatchStreamAdapter::new(self.0.clone(), futures::stream::iter([self.1.read()]).try_flatten()))
    }
}
