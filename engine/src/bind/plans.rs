//! Builds DataFusion's plan nodes over columns with unique ids.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, JoinConstraint, JoinType, NullEquality, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, Filter, Join, LogicalPlan, LogicalPlanBuilder, Projection, Unnest};
use hiveql_functions::Typed;
use hiveql_types::Type;

use super::{Binder, Bound, Field};
use crate::error::Result;

/// Hands out column ids like `amount#7`. The name in them is only for those who read plans.
#[derive(Clone, Default)]
pub struct Ids {
    prefix: String,
    count: usize,
}

impl Ids {
    pub fn next(&mut self, name: &str) -> String {
        self.count += 1;
        let hint: String = name.chars().filter(|letter| letter.is_alphanumeric() || *letter == '_').take(30).collect();
        format!("{hint}#{}{}", self.prefix, self.count)
    }

    /// Ids that start anew and differ from these. Two equal queries that are bound with such give equal plans.
    pub fn inner(&self) -> Self {
        Self { prefix: format!("{}i", self.prefix), count: 0 }
    }
}

pub fn column(id: &str) -> Expr {
    Expr::Column(Column::new_unqualified(id))
}

pub fn all_columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub fn projection(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?))
}

pub fn filter(input: LogicalPlan, condition: Typed) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Filter(Filter::try_new(condition.expr, Arc::new(input))?))
}

pub fn join(left: LogicalPlan, kind: JoinType, right: LogicalPlan, condition: Option<Expr>) -> Result<LogicalPlan> {
    let (left, right) = (Arc::new(left), Arc::new(right));
    Ok(LogicalPlan::Join(Join::try_new(
        left,
        right,
        Vec::new(),
        condition,
        kind,
        JoinConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    )?))
}

pub fn limit(input: LogicalPlan, skip: usize, fetch: Option<usize>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::from(input).limit(skip, fetch)?.build()?)
}

/// A row for each element of the array in column `id`, which then holds the element.
pub fn unnest(input: LogicalPlan, id: &str, keeps_empty: bool) -> Result<LogicalPlan> {
    let options = UnnestOptions::new().with_null_handling(if keeps_empty {
        NullHandling::PreserveAndExpandEmpty
    } else {
        NullHandling::Drop
    });
    Ok(LogicalPlan::Unnest(Unnest::try_new(Arc::new(input), vec![Column::new_unqualified(id)], options)?))
}

/// Replaces the outermost parts of an expression for which `replacement` has something.
pub fn replace(expr: &mut Expr, mut replacement: impl FnMut(&Expr) -> Result<Option<Expr>>) -> Result<()> {
    let mut failure = None;
    let rewritten = std::mem::take(expr).transform_down(|part| {
        Ok(match replacement(&part) {
            Ok(Some(new)) => Transformed::new(new, true, TreeNodeRecursion::Jump),
            Ok(None) => Transformed::no(part),
            Err(error) => Transformed::new(part, false, TreeNodeRecursion::Stop)
                .map_data(|part| Ok(part).inspect(|_| failure = Some(error)))?,
        })
    });
    *expr = rewritten?.data;
    failure.map_or(Ok(()), Err)
}

pub fn contains(expr: &Expr, test: fn(&Expr) -> bool) -> bool {
    expr.exists(|part| Ok(test(part))).unwrap_or(false)
}

impl Binder<'_> {
    /// A new column that holds `value`: the expression that defines it, and one that reads it.
    pub(super) fn define(&mut self, name: &str, value: Typed) -> (Expr, Typed) {
        let id = self.ids.next(name);
        (value.expr.alias(&id), Typed::column(&id, value.ty))
    }

    /// Exactly these values, as new columns.
    pub fn project(&mut self, input: LogicalPlan, values: impl IntoIterator<Item = (String, Typed)>) -> Result<Bound> {
        let (exprs, fields) = values
            .into_iter()
            .map(|(name, value)| {
                let (definition, value) = self.define(&name, value);
                (definition, Field::new(name, value))
            })
            .unzip();
        Ok(Bound { plan: projection(input, exprs)?, fields })
    }

    /// Adds a column for each value that is not a column yet, and makes the value read it.
    pub(super) fn materialize<'v>(
        &mut self,
        input: LogicalPlan,
        values: impl IntoIterator<Item = &'v mut Typed>,
    ) -> Result<LogicalPlan> {
        let mut added = Vec::new();
        for value in values.into_iter().filter(|value| !matches!(value.expr, Expr::Column(_))) {
            let definition;
            (definition, *value) = self.define("", value.clone());
            added.push(definition);
        }
        if added.is_empty() { Ok(input) } else { projection(input.clone(), [all_columns(&input), added].concat()) }
    }

    /// Runs a table-generating function, whose rows then stand in the column `id`.
    pub(super) fn generate(
        &mut self,
        input: LogicalPlan,
        rows: Typed,
        id: &str,
        keeps_empty: bool,
    ) -> Result<LogicalPlan> {
        unnest(projection(input.clone(), [all_columns(&input), vec![rows.expr.alias(id)]].concat())?, id, keeps_empty)
    }

    /// The columns of the rows that [`Self::generate`] puts in the column `id`.
    pub(super) fn generated_columns(&self, rows: &Typed, id: &str) -> Vec<(String, Typed)> {
        let row = Typed::column(id, if let Type::Array(row) = &rows.ty { row.as_ref().clone() } else { Type::Null });
        let fields = row.ty.fields();
        fields
            .iter()
            .enumerate()
            .map(|(index, (name, _))| {
                (name.clone(), hiveql_functions::operators::field_at(&self.context, row.clone(), index))
            })
            .collect()
    }
}
