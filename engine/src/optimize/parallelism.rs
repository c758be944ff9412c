//! Runs a small query on one core, where it is done before other cores could be given their share.
//! Its rows then also keep the order of their files, as users of small tables expect.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs};

/// Below this many input rows a query is small. A join without keys can still be long, and never counts as small.
const FEW_ROWS: usize = 50_000;

/// DataFusion's physical rules, under a number of partitions that suits the plan.
#[derive(Debug, Default)]
pub struct Parallelism(PhysicalOptimizer);

impl PhysicalOptimizerRule for Parallelism {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let (mut rows, mut has_keyless_join) = (0usize, false);
        plan.apply(|node| {
            has_keyless_join |= matches!(node.name(), "CrossJoinExec" | "NestedLoopJoinExec");
            if node.children().is_empty() {
                rows = rows.saturating_add(
                    node.statistics_from_inputs(&[], &StatisticsArgs::new())?
                        .num_rows
                        .get_value()
                        .copied()
                        .unwrap_or(FEW_ROWS),
                );
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let mut config = config.clone();
        if rows < if has_keyless_join { FEW_ROWS / 10 } else { FEW_ROWS } {
            config.set("datafusion.execution.target_partitions", "1")?;
        }
        self.0.rules.iter().try_fold(plan, |plan, rule| rule.optimize(plan, &config))
    }

    fn name(&self) -> &str {
        "parallelism"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
