//! Subqueries in expressions.

use std::sync::Arc;

use datafusion::common::Spans;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{Expr as Planned, LogicalPlan, Subquery};
use hiveql_functions::operators::{self, Comparison, is_null};
use hiveql_functions::{Call, Typed};
use hiveql_types::Type;
use itertools::Itertools;

use super::scope::Scope;
use super::{Binder, Bound, plans};
use crate::error::{Error, Result};
use crate::syntax::ast::{Expr, ExprKind, Query};

pub(super) fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery { outer_ref_columns: plan.all_out_ref_exprs(), subquery: Arc::new(plan), spans: Spans::new() }
}

impl Binder<'_> {
    /// Binds a subquery, which sees the names of `scope`, and hands it to `build`.
    fn inside<T>(
        &mut self,
        query: &Query,
        scope: &Scope,
        build: impl FnOnce(&mut Self, Bound) -> Result<T>,
    ) -> Result<T> {
        self.outer.push(scope.clone());
        let built = self.query(query).and_then(|rows| build(self, rows));
        self.outer.pop();
        built
    }

    pub(super) fn exists_subquery(&mut self, query: &Query, scope: &Scope) -> Result<Typed> {
        self.inside(query, scope, |binder, rows| binder.exists(rows.plan))
    }

    fn exists(&mut self, plan: LogicalPlan) -> Result<Typed> {
        Ok(Typed::new(Planned::Exists(Exists::new(subquery(self.for_semi_join(plan)?), false)), Type::Boolean))
    }

    pub(super) fn scalar_subquery(&mut self, query: &Query, scope: &Scope) -> Result<Typed> {
        self.inside(query, scope, |binder, rows| match &rows.fields[..] {
            [field] => binder.single_value(rows.plan.clone(), field.value.clone()),
            fields => Err(Error::invalid(format!(
                "a subquery that stands for a value needs one column, not {}",
                fields.len()
            ))),
        })
    }

    pub(super) fn aggregate_call(&self, name: &str, arguments: impl Into<Vec<Typed>>) -> Result<Typed> {
        Ok(Call::new(&self.context, name, arguments).run()?)
    }

    /// `value = ANY (query)`, which is `IN`, or another comparison.
    pub(super) fn any_subquery(
        &mut self,
        value: &Expr,
        comparison: Comparison,
        query: &Query,
        scope: &Scope,
    ) -> Result<Typed> {
        let values = match &*value.kind {
            ExprKind::Row(values) => self.exprs(values, scope)?,
            _ => vec![self.expr(value, scope)?],
        };
        self.inside(query, scope, |binder, rows| {
            if values.len() != rows.fields.len() || (values.len() > 1 && comparison != Comparison::Equal) {
                return Err(Error::invalid(format!(
                    "cannot compare {} values with a subquery of {} columns in this way",
                    values.len(),
                    rows.fields.len()
                )));
            }
            let pairs = values
                .into_iter()
                .zip(rows.values())
                .map(|(left, right)| operators::comparable_pair(&binder.context, left, right));
            let (mut values, columns): (Vec<_>, Vec<_>) = pairs.try_collect()?;
            let rows = binder.project(rows.plan, columns.into_iter().map(|column| (String::new(), column)))?;
            if comparison != Comparison::Equal {
                return binder.any_by_extremes(values.remove(0), comparison, rows);
            }
            // DataFusion knows a row of values by its own function for structs.
            let mut values = values.into_iter().map(|value| value.expr).collect_vec();
            let tested =
                if values.len() == 1 { values.remove(0) } else { datafusion::functions::core::r#struct().call(values) };
            Ok(Typed::new(
                Planned::InSubquery(InSubquery::new(
                    Box::new(tested),
                    subquery(binder.for_semi_join(rows.plan)?),
                    false,
                )),
                Type::Boolean,
            ))
        })
    }

    /// An ordering holds for some row if it holds for the least or the greatest, and so does `<>`.
    fn any_by_extremes(&mut self, value: Typed, comparison: Comparison, rows: Bound) -> Result<Typed> {
        let column = rows.fields[0].value.clone();
        let summary = [
            self.aggregate_call("min", [column.clone()])?,
            self.aggregate_call("max", [column.clone()])?,
            self.aggregate_call("bool_or", [is_null(column)])?,
        ];
        let mut summary = self.invoke("struct", summary)?;
        let plan = self.aggregate(rows.plan, None, &mut [(&mut summary, 0)], &[])?;
        let rows = self.project(plan, [(String::new(), summary)])?;
        let summary = self.single_value(rows.plan.clone(), rows.fields[0].value.clone())?;
        let [least, greatest, has_null] =
            [0, 1, 2].map(|index| operators::field_at(&self.context, summary.clone(), index));
        let holds: Vec<_> = [least, greatest]
            .into_iter()
            .map(|bound| operators::compare(&self.context, value.clone(), comparison, bound))
            .try_collect()?;
        let unknown = operators::all([has_null.clone(), Typed::null(Type::Boolean)]);
        self.invoke("if", [is_null(has_null), false.into(), operators::any([holds, vec![unknown]].concat())])
    }

    /// The value in the one row of a subquery: NULL for no row, and an error for several.
    fn single_value(&mut self, plan: LogicalPlan, value: Typed) -> Result<Typed> {
        let ty = value.ty.clone();
        let scalar = |plan| Typed::new(Planned::ScalarSubquery(subquery(plan)), ty.clone());
        let Some(plan) = self.keyed_for_scalar(&plan)? else {
            return Ok(scalar(plans::projection(plan, vec![value.expr])?));
        };
        let is_single =
            operators::compare(&self.context, self.aggregate_call("count", [])?, Comparison::LessOrEqual, 1.into())?;
        // The error must wait for a row that asks for this group, so the check stands outside the subquery.
        let mut pair = self.invoke("struct", [self.aggregate_call("first_value", [value])?, is_single])?;
        let plan = self.aggregate(plan, None, &mut [(&mut pair, 0)], &[])?;
        let pair = Typed { ty: pair.ty.clone(), ..scalar(self.project(plan, [(String::new(), pair)])?.plan) };
        let [value, is_single] = [0, 1].map(|index| operators::field_at(&self.context, pair.clone(), index));
        let error = self.invoke("raise_error", ["a subquery that stands for a value gave more than one row".into()])?;
        self.invoke("if", [self.invoke("isfalse", [is_single])?, error, value])
    }
}
