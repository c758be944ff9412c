//! The optimizer rules that DataFusion lacks, and the choice among its own.

mod except_all;
mod parallelism;

use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::Optimizer;

pub use except_all::{ExceptAll, SurplusCount};

use crate::error::Result;
use crate::settings::Settings;

/// DataFusion's rules without which some plans cannot run.
const REQUIRED: [&str; 6] = [
    "simplify_expressions",
    "replace_distinct_aggregate",
    "decorrelate_predicate_subquery",
    "scalar_subquery_to_join",
    "extract_equijoin_predicate",
    "optimize_projections",
];
/// Those that move struct accesses of DataFusion's own making into scans, which ours are not.
const USELESS: [&str; 2] = ["extract_leaf_expressions", "push_down_leaf_projections"];

fn is_on(settings: &Settings) -> bool {
    settings.flag("engine.optimizer") != Some(false)
}

pub fn with_rules(builder: SessionStateBuilder, settings: &Settings) -> SessionStateBuilder {
    let mut rules = Optimizer::new().rules;
    rules
        .retain(|rule| if is_on(settings) { !USELESS.contains(&rule.name()) } else { REQUIRED.contains(&rule.name()) });
    builder
        .with_optimizer_rules(rules)
        .with_physical_optimizer_rules(vec![Arc::new(parallelism::Parallelism::default())])
}

/// Our rules for logical plans, which run before DataFusion's.
pub fn prepare(plan: LogicalPlan, settings: &Settings) -> Result<LogicalPlan> {
    except_all::lower(if is_on(settings) { except_all::count_by_fingerprints(plan)? } else { plan })
}

/// Whether running the plan twice in a statement gives the same rows.
pub fn is_deterministic(plan: &LogicalPlan) -> bool {
    let visit = plan.apply_with_subqueries(|node| {
        let is_arbitrary = matches!(node, LogicalPlan::Limit(limit) if !matches!(*limit.input, LogicalPlan::Sort(_)));
        Ok(if is_arbitrary || node.expressions().iter().any(|expr| expr.is_volatile()) {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    });
    visit.is_ok_and(|visit| visit != TreeNodeRecursion::Stop)
}
