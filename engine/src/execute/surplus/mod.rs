//! Counts the rows that each of two inputs has beyond the other's, in one pass over each.

mod buckets;
mod fingerprint;

use std::fmt;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::runtime::{JoinSet, SpawnedTask};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, execute_stream_partitioned,
};
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use futures::TryStreamExt;
use tokio::sync::OnceCell;

use self::buckets::{BUCKETS, Buckets};
use self::fingerprint::Fingerprinter;
use crate::optimize::SurplusCount;

/// A generous guess at what a counted fingerprint takes in its hash table.
const BYTES_PER_ENTRY: usize = 64;

/// The counts of both directions. Of the nodes that share it, the first to run computes them.
#[derive(Debug, Clone, Default)]
pub struct Tally(Arc<OnceCell<[u64; 2]>>);

impl PartialEq for Tally {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Tally {}

impl std::hash::Hash for Tally {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

pub struct Planner;

#[async_trait]
impl ExtensionPlanner for Planner {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        _: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let Some(count) = node.as_any().downcast_ref::<SurplusCount>() else { return Ok(None) };
        let equivalences = EquivalenceProperties::new(node.schema().inner().clone());
        let properties = Arc::new(PlanProperties::new(
            equivalences,
            Partitioning::UnknownPartitioning(1),
            EmissionType::Final,
            Boundedness::Bounded,
        ));
        Ok(Some(Arc::new(SurplusCountExec {
            inputs: inputs.to_vec(),
            is_reversed: count.is_reversed,
            tally: count.tally.clone(),
            properties,
        })))
    }
}

#[derive(Debug, Clone)]
struct SurplusCountExec {
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    is_reversed: bool,
    tally: Tally,
    properties: Arc<PlanProperties>,
}

impl SurplusCountExec {
    async fn count(&self, context: Arc<TaskContext>) -> Result<[u64; 2]> {
        let (fingerprinter, mut tasks) = (Arc::new(Fingerprinter::random()), JoinSet::new());
        for (side, input) in self.inputs.iter().enumerate() {
            let streams = execute_stream_partitioned(input.clone(), context.clone())?;
            let peers = 2 * streams.len();
            for mut stream in streams {
                let (fingerprinter, mut buckets) = (fingerprinter.clone(), Buckets::new(&context, peers));
                tasks.spawn(async move {
                    while let Some(batch) = stream.try_next().await? {
                        buckets.add(&fingerprinter.of(&batch)?)?;
                    }
                    Ok::<_, DataFusionError>((side, buckets))
                });
            }
        }
        let mut sides = [Vec::new(), Vec::new()];
        while let Some(done) = tasks.join_next().await {
            let (side, buckets) = done.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??;
            sides[side].push(buckets);
        }
        let (cores, sides) = (sides[0].len().max(sides[1].len()), Arc::new(sides));
        let memory =
            if let MemoryLimit::Finite(limit) = context.memory_pool().memory_limit() { limit } else { usize::MAX };
        let most_entries = (memory / 8 / cores / BYTES_PER_ENTRY).max(1 << 12);
        let counting: Vec<_> = (0..cores)
            .map(|core| (core, sides.clone()))
            .map(|(core, sides)| {
                SpawnedTask::spawn_blocking(move || {
                    buckets::surpluses(&sides, (core..BUCKETS).step_by(cores), most_entries)
                })
            })
            .collect();
        let mut total = [0; 2];
        for task in counting {
            let [left, right] =
                task.join_unwind().await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??;
            total = [total[0] + left, total[1] + right];
        }
        Ok(total)
    }
}

impl DisplayAs for SurplusCountExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SurplusCountExec: reversed={}", self.is_reversed)
    }
}

impl ExecutionPlan for SurplusCountExec {
    fn name(&self) -> &str {
        "SurplusCountExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { inputs, ..self.as_ref().clone() }))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let node = self.clone();
        let row = async move {
            let counts = node.tally.0.get_or_try_init(|| node.count(context)).await?;
            Ok(RecordBatch::try_new(
                node.schema(),
                vec![Arc::new(Int64Array::from(vec![counts[usize::from(node.is_reversed)] as i64]))],
            )?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::once(row))))
    }
}
