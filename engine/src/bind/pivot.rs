//! `PIVOT` and `UNPIVOT`.

use datafusion::logical_expr::Expr as Planned;
use hiveql_functions::operators::{self, Comparison, is_null, not};
use itertools::Itertools;

use super::scope::{Field, Scope};
use super::{Binder, Bound, plans};
use crate::error::{At, Result};
use crate::syntax::ast::{Expr, Ident, Item, Source};

impl Binder<'_> {
    /// A row for each listed column, with its name and its value under `names`.
    pub(super) fn unpivot(
        &mut self,
        input: &Source,
        keeps_nulls: bool,
        names: [&Ident; 2],
        columns: &[Item],
    ) -> Result<Bound> {
        let Bound { plan, fields } = self.source(input)?;
        let scope = Scope::new(&fields, &plan);
        let (mut kept, mut pairs) = (scope.star(&[]), Vec::new());
        for (position, Item { value, aliases }) in columns.iter().enumerate() {
            let label = aliases.first().map_or_else(|| self.default_name(value, position), |alias| alias.text.clone());
            let value = self.expr(value, &scope)?;
            kept.retain(|field| field.value != value);
            pairs.push(self.invoke("struct", [label.into(), value])?);
        }
        let (rows, id) = (self.invoke("array", pairs)?, self.ids.next("unpivoted"));
        let added = self
            .generated_columns(&rows, &id)
            .into_iter()
            .zip(names)
            .map(|((_, value), name)| (name.text.clone(), value))
            .collect_vec();
        let plan = self.generate(plan, rows, &id, false)?;
        let plan = if keeps_nulls { plan } else { plans::filter(plan, not(is_null(added[1].1.clone())))? };
        self.project(plan, kept.into_iter().map(|field| (field.name, field.value)).chain(added))
    }

    /// Groups by the columns that the clause does not use, with an aggregate for each listed value.
    pub(super) fn pivot(
        &mut self,
        input: &Source,
        aggregates: &[Item],
        column: &Expr,
        values: &[Item],
    ) -> Result<Bound> {
        let Bound { plan, fields } = self.source(input)?;
        let scope = Scope::new(&fields, &plan);
        let (key, mut pivoted) = (self.expr(column, &scope)?, Vec::new());
        for (value, (position, aggregate)) in values.iter().cartesian_product(aggregates.iter().enumerate()) {
            let wanted = self.standalone(&value.value)?;
            let matches = operators::compare(&self.context, key.clone(), Comparison::Same, self.cast(wanted, &key.ty)?)
                .at(value.value.at)?;
            let mut result = self.expr(&aggregate.value, &scope)?;
            plans::replace(&mut result.expr, |part| {
                let Planned::AggregateFunction(mut call) = part.clone() else { return Ok(None) };
                call.params.filter = call
                    .params
                    .filter
                    .map(|own| *own)
                    .into_iter()
                    .chain([matches.expr.clone()])
                    .reduce(Planned::and)
                    .map(Box::new);
                Ok(Some(Planned::AggregateFunction(call)))
            })?;
            // Where no row has the value, even a count is NULL.
            let has_rows = hiveql_functions::Call::new(&self.context, "bool_or", [matches]).run()?;
            let name = |item: &Item| {
                item.aliases
                    .first()
                    .map_or_else(|| self.default_name(&item.value, position), |alias| alias.text.clone())
            };
            let name = if aggregates.len() == 1 { name(value) } else { format!("{}_{}", name(value), name(aggregate)) };
            pivoted.push(Field::new(name, operators::case(&self.context, vec![(has_rows, result)], None)?));
        }
        let is_used = |field: &Field| {
            pivoted.iter().any(|result| {
                field.value.expr.try_as_col().is_some_and(|column| result.value.expr.column_refs().contains(column))
            })
        };
        let kept = scope.star(&[]).into_iter().filter(|field| !is_used(field)).collect_vec();
        let grouping = self.grouping(kept.iter().map(|field| field.value.clone()).collect(), None)?;
        let plan = self.aggregate(
            plan,
            Some(&grouping),
            &mut pivoted.iter_mut().map(|field| (&mut field.value, column.at)).collect_vec(),
            &fields,
        )?;
        self.project(plan, kept.into_iter().chain(pivoted).map(|field| (field.name, field.value)))
    }
}
