//! `UNION`, `INTERSECT` and `EXCEPT`. All treat NULL as equal to NULL, and with `ALL` they count duplicates.

use std::sync::Arc;

use datafusion::functions_aggregate::expr_fn::sum;
use datafusion::logical_expr::{Aggregate, Distinct, Expr, LogicalPlan, Union, lit};
use hiveql_functions::{Call, Context, Typed, coerce};
use hiveql_types::Type;
use itertools::Itertools;

use super::scope::Field;
use super::{Binder, Bound, plans};
use crate::error::{At, Error, Result};
use crate::optimize::ExceptAll;
use crate::syntax::ast::{Query, SetOperator};

impl Binder<'_> {
    pub(super) fn set_operation(&mut self, operator: SetOperator, all: bool, queries: &[Query]) -> Result<Bound> {
        let is_except_all = operator == SetOperator::Except && all;
        let mut inputs = Vec::<Bound>::new();
        let mut types = Vec::<Type>::new();
        for query in queries {
            // The optimizer looks for `a EXCEPT ALL b` beside `b EXCEPT ALL a`, so equal queries must give equal plans.
            let own_ids = is_except_all.then(|| self.ids.inner()).map(|inner| std::mem::replace(&mut self.ids, inner));
            let rows = self.query(query);
            self.ids = own_ids.unwrap_or(self.ids.clone());
            let rows = inputs.push_mut(rows?);
            types.resize(if types.is_empty() { rows.fields.len() } else { types.len() }, Type::Null);
            if rows.fields.len() != types.len() {
                return Err(Error::invalid(format!(
                    "this query has {} columns, and the one before it has {}",
                    rows.fields.len(),
                    types.len()
                ))
                .at(query.at));
            }
            for (ty, field) in types.iter_mut().zip(&rows.fields) {
                *ty = coerce::common_of(&self.context, [&*ty, &field.value.ty])
                    .map_err(|error| Error::from(error).inside(format!("the column `{}`", field.name)))
                    .at(query.at)?;
            }
        }
        let names = inputs[0].fields.iter().map(|field| field.name.clone()).collect_vec();
        let mut inner_ids = self.ids.inner().inner();
        let ids =
            names.iter().map(|name| if is_except_all { inner_ids.next("") } else { self.ids.next(name) }).collect_vec();
        let aligned = inputs.into_iter().map(|rows| {
            let exprs = itertools::izip!(rows.values(), &types, &ids)
                .map(|(value, ty, id)| Ok(self.cast(value, ty)?.expr.alias(id)));
            plans::projection(rows.plan, exprs.collect::<Result<_>>()?).map(Arc::new)
        });
        let aligned: Vec<_> = aligned.try_collect()?;
        let plan = match (operator, all) {
            (SetOperator::Union, true) => LogicalPlan::Union(Union::try_new(aligned)?),
            (SetOperator::Union, false) => {
                LogicalPlan::Distinct(Distinct::All(Arc::new(LogicalPlan::Union(Union::try_new(aligned)?))))
            }
            (SetOperator::Except, true) => ExceptAll::plan(&aligned[0], &aligned[1]),
            _ => keep_by_counts(&aligned[0], operator, all, &aligned[1])?,
        };
        let values = itertools::izip!(names, ids, types).map(|(name, id, ty)| (name, Typed::column(&id, ty)));
        if is_except_all {
            self.project(plan, values)
        } else {
            Ok(Bound { plan, fields: values.map(|(name, value)| Field::new(name, value)).collect() })
        }
    }
}

/// `INTERSECT` or `EXCEPT` of two plans with the same columns, from how often each row occurs on each side.
/// DataFusion's own are joins, which lose count of duplicates and cannot spill.
pub fn keep_by_counts(
    left: &LogicalPlan,
    operator: SetOperator,
    all: bool,
    right: &LogicalPlan,
) -> Result<LogicalPlan> {
    let columns = plans::all_columns(left);
    let id = |name: &str| format!("{name} of {}", left.schema().field(0).name());
    let sides = [(left, 1i64), (right, 0)].map(|(side, is_left)| {
        plans::projection(
            side.clone(),
            [columns.clone(), vec![lit(is_left).alias(id("is left")), lit(1 - is_left).alias(id("is right"))]].concat(),
        )
        .map(Arc::new)
    });
    let both = LogicalPlan::Union(Union::try_new(sides.into_iter().try_collect()?)?);
    let counts = ["left", "right"].map(|side| sum(plans::column(&id(&format!("is {side}")))).alias(id(side)));
    let counted = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(both), columns.clone(), counts.into())?);
    let (in_left, in_right) = (plans::column(&id("left")), plans::column(&id("right")));
    let context = Context::default();
    let number = |expr: Expr| Typed::new(expr, Type::BigInt);
    let copies = match (operator, all) {
        (SetOperator::Except, true) => in_left - in_right,
        (SetOperator::Except, false) => {
            Call::new(&context, "if", [Typed::new(in_right.eq(lit(0i64)), Type::Boolean), 1i64.into(), 0i64.into()])
                .run()?
                .expr
        }
        _ => Call::new(&context, "least", [number(in_left), number(in_right)]).run()?.expr,
    };
    let mut plan = plans::filter(counted, Typed::new(copies.clone().gt(lit(0i64)), Type::Boolean))?;
    if all {
        let repeats =
            Call::new(&context, "array_repeat", [true.into(), number(copies)]).run()?.expr.alias(id("copies"));
        plan =
            plans::unnest(plans::projection(plan, [columns.clone(), vec![repeats]].concat())?, &id("copies"), false)?;
    }
    plans::projection(plan, columns)
}
