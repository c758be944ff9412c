use std::sync::Arc;

use arrow::datatypes::{Field as ArrowField, Schema};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{LogicalPlan, Values};
use hiveql_functions::{Typed, coerce};
use hiveql_types::{Column, Type};
use itertools::Itertools;

use super::expressions::of_single_rows;
use super::scope::{Field, Scope};
use super::{Binder, Bound};
use crate::error::{At, Error, Result};
use crate::syntax::ast::{Body, Item, Query};

/// The parser bounds the nesting of one statement, but views and common table expressions add to it.
const DEEPEST: usize = 250;

/// Converts a value for the column with this index.
type Store<'a, B> = dyn Fn(&B, usize, Typed) -> Result<Typed> + 'a;

impl Binder<'_> {
    #[recursive::recursive]
    pub fn query(&mut self, query: &Query) -> Result<Bound> {
        let Query { ctes, body, ending, at } = query;
        if self.depth >= DEEPEST {
            return Err(Error::invalid(format!(
                "queries, views and common table expressions are nested more than {DEEPEST} deep"
            ))
            .at(*at));
        }
        let outer_ctes = self.ctes.clone();
        self.add_ctes(ctes);
        self.depth += 1;
        let bound = match &**body {
            Body::Select(select) => self.select(select, ending),
            Body::Values(rows) => self.values(rows, None).and_then(|rows| self.end(rows, ending)),
            Body::Nested(query) => self.query(query).and_then(|rows| self.end(rows, ending)),
            Body::Set { operator, all, inputs } => {
                self.set_operation(*operator, *all, inputs).and_then(|rows| self.end(rows, ending))
            }
        };
        self.depth -= 1;
        self.ctes = outer_ctes;
        bound.at(*at)
    }

    /// A query whose rows are printed. Hive's optimizer retypes a decimal constant there.
    pub fn result(&mut self, query: &Query) -> Result<Bound> {
        let bound = self.query(query)?;
        let constant = |field: &Field| {
            constant_behind(&bound.plan, &field.value)
                .filter(|_| self.context.trims_constants && field.value.ty.is_decimal())
        };
        let values = bound
            .fields
            .iter()
            .map(|field| (field.name.clone(), constant(field).map_or(field.value.clone(), Typed::trimmed)))
            .collect_vec();
        if values.iter().all(|(_, value)| value.constant().is_none()) {
            Ok(bound)
        } else {
            self.project(bound.plan, values)
        }
    }

    /// The same fields, in the order of the columns that are named after them.
    pub fn reorder(&mut self, mut rows: Bound, columns: &[Column]) -> Result<Bound> {
        rows.fields.sort_by_key(|field| Column::position(columns, &field.name));
        self.project(rows.plan, rows.fields.into_iter().map(|field| (field.name, field.value)).collect_vec())
    }

    /// Binds a view or macro, which sees nothing of the query that uses it.
    pub(super) fn expanding<T>(&mut self, what: &str, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.expanding.iter().any(|known| known == what) {
            return Err(Error::invalid(format!("{what} uses itself")));
        }
        let saved = (
            self.ctes.take(),
            std::mem::take(&mut self.outer),
            self.shared_source.take(),
            self.current.clone(),
            self.context.clone(),
        );
        self.expanding.push(what.to_owned());
        let bound = bind(self).map_err(|error| error.inside(what));
        self.expanding.pop();
        (self.ctes, self.outer, self.shared_source, self.current, self.context) = saved;
        bound
    }

    /// `VALUES`. With `store`, each value is converted by it for its column, and they need no common type.
    pub fn values(&mut self, rows: &[Vec<Item>], store: Option<&Store<Self>>) -> Result<Bound> {
        let mut cells = Vec::new();
        for row in rows {
            if row.len() != rows[0].len() {
                return Err(Error::invalid(format!(
                    "this row has {} values, and the first has {}",
                    row.len(),
                    rows[0].len()
                ))
                .at(row[0].value.at));
            }
            for (index, Item { value: expr, aliases: _ }) in row.iter().enumerate() {
                let value = of_single_rows(self.expr(expr, &Scope::default())?, "VALUES").at(expr.at)?;
                cells.push(store.map_or(Ok(value.clone()), |store| store(self, index, value)).at(expr.at)?);
            }
        }
        let width = rows[0].len();
        let types: Vec<Type> = (0..width)
            .map(|index| coerce::common_of(&self.context, cells.iter().skip(index).step_by(width).map(|cell| &cell.ty)))
            .try_collect()?;
        let names = rows[0]
            .iter()
            .zip(1..)
            .map(|(item, number)| {
                item.aliases.first().map_or_else(|| format!("col{number}"), |alias| self.spelt(&alias.text))
            })
            .collect_vec();
        let ids = names.iter().map(|name| self.ids.next(name)).collect_vec();
        let schema =
            Schema::new(ids.iter().zip(&types).map(|(id, ty)| ArrowField::new(id, ty.arrow(), true)).collect_vec());
        let cells: Vec<_> = cells
            .into_iter()
            .zip(types.iter().cycle())
            .map(|(cell, ty)| self.cast(cell, ty).map(|cell| cell.expr))
            .try_collect()?;
        let values = Values {
            schema: Arc::new(DFSchema::try_from(schema)?),
            values: cells.chunks(width).map(<[_]>::to_vec).collect(),
        };
        let fields = itertools::izip!(names, ids, types).map(|(name, id, ty)| Field::new(name, Typed::column(&id, ty)));
        Ok(Bound { plan: LogicalPlan::Values(values), fields: fields.collect() })
    }
}

/// The constant that a column of the outermost select list holds.
fn constant_behind(plan: &LogicalPlan, column: &Typed) -> Option<Typed> {
    match plan {
        LogicalPlan::Limit(_) | LogicalPlan::Sort(_) => constant_behind(plan.inputs()[0], column),
        LogicalPlan::Projection(projection) => {
            let expr =
                projection.expr[projection.schema.maybe_index_of_column(column.expr.try_as_col()?)?].clone().unalias();
            Some(Typed { expr, ty: column.ty.clone() }).filter(|value| value.constant().is_some())
        }
        _ => None,
    }
}
