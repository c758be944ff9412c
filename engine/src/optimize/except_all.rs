//! `count(*)` over `EXCEPT ALL` needs no rows, only their fingerprints. One pass over each side then also
//! answers the opposite direction, which is how scripts prove that two tables are equal.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::Transformed;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore, lit};

use super::is_deterministic;
use crate::bind::keep_by_counts;
use crate::error::Result;
use crate::execute::Tally;
use crate::syntax::ast::SetOperator;

/// `left EXCEPT ALL right`, as the binder leaves it. Both sides have the same columns.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub struct ExceptAll {
    pub left: LogicalPlan,
    pub right: LogicalPlan,
}

/// One row with the number of rows of `EXCEPT ALL`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SurplusCount {
    sides: ExceptAll,
    /// Whether it is `right EXCEPT ALL left` that is counted.
    pub is_reversed: bool,
    pub tally: Tally,
    schema: DFSchemaRef,
}

fn extension(node: impl UserDefinedLogicalNodeCore) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(node) })
}

impl ExceptAll {
    pub fn plan(left: &LogicalPlan, right: &LogicalPlan) -> LogicalPlan {
        extension(Self { left: left.clone(), right: right.clone() })
    }

    fn of(plan: &LogicalPlan) -> Option<&Self> {
        if let LogicalPlan::Extension(extension) = plan { extension.node.as_any().downcast_ref() } else { None }
    }

    /// Looks through projections that only rename, which do not change the number of rows.
    fn beneath(plan: &LogicalPlan) -> Option<&Self> {
        match plan {
            LogicalPlan::Projection(node) if !node.expr.iter().any(Expr::is_volatile) => Self::beneath(&node.input),
            other => Self::of(other),
        }
    }
}

pub fn count_by_fingerprints(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut shared = Vec::<(LogicalPlan, LogicalPlan, Tally)>::new();
    let rewritten = plan.transform_up_with_subqueries(|node| {
        let counted = match &node {
            LogicalPlan::Aggregate(aggregate)
                if aggregate.group_expr.is_empty()
                    && let [only] = &aggregate.aggr_expr[..]
                    && only.clone().unalias() == count(lit(1i64)) =>
            {
                ExceptAll::beneath(&aggregate.input).filter(|_| aggregate.input.all_out_ref_exprs().is_empty())
            }
            _ => None,
        };
        let Some(ExceptAll { left, right }) = counted else { return Ok(Transformed::no(node)) };
        let can_share = is_deterministic(left) && is_deterministic(right);
        let is_same = |known: &&(LogicalPlan, LogicalPlan, Tally)| {
            can_share && [(left, right), (right, left)].contains(&(&known.0, &known.1))
        };
        let (first, second, tally) = shared
            .iter()
            .find(is_same)
            .cloned()
            .unwrap_or_else(|| shared.push_mut((left.clone(), right.clone(), Tally::default())).clone());
        let (is_reversed, schema) = (first != *left, node.schema().clone());
        Ok(Transformed::yes(extension(SurplusCount {
            sides: ExceptAll { left: first, right: second },
            is_reversed,
            tally,
            schema,
        })))
    });
    Ok(rewritten?.data)
}

/// Turns each `EXCEPT ALL` that is left into DataFusion's operators.
pub fn lower(plan: LogicalPlan) -> Result<LogicalPlan> {
    let lowered = plan.transform_up_with_subqueries(|node| match ExceptAll::of(&node) {
        Some(ExceptAll { left, right }) => keep_by_counts(left, SetOperator::Except, true, right)
            .map(Transformed::yes)
            .map_err(|error| datafusion::common::plan_datafusion_err!("{error}")),
        None => Ok(Transformed::no(node)),
    });
    Ok(lowered?.data)
}

impl UserDefinedLogicalNodeCore for ExceptAll {
    fn name(&self) -> &str {
        "ExceptAll"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.left, &self.right]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.left.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ExceptAll")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> datafusion::error::Result<Self> {
        let [left, right] = datafusion::common::utils::take_function_args("EXCEPT ALL", inputs)?;
        Ok(Self { left, right })
    }
}

impl PartialOrd for SurplusCount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl UserDefinedLogicalNodeCore for SurplusCount {
    fn name(&self) -> &str {
        "SurplusCount"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        UserDefinedLogicalNodeCore::inputs(&self.sides)
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SurplusCount: reversed={}", self.is_reversed)
    }

    fn with_exprs_and_inputs(&self, exprs: Vec<Expr>, inputs: Vec<LogicalPlan>) -> datafusion::error::Result<Self> {
        let sides = UserDefinedLogicalNodeCore::with_exprs_and_inputs(&self.sides, exprs, inputs)?;
        Ok(Self { sides, is_reversed: self.is_reversed, tally: self.tally.clone(), schema: self.schema.clone() })
    }

    /// Every column tells rows apart. Saying so lets unused ones be pruned further down.
    fn necessary_children_exprs(&self, _: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![(0..self.sides.left.schema().fields().len()).collect(); 2])
    }
}
