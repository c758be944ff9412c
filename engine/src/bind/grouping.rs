//! `GROUP BY`, and the aggregates over it.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, cast, lit};
use hiveql_functions::Typed;
use hiveql_functions::operators::{self, Arithmetic};
use hiveql_types::Type;
use indexmap::IndexMap;
use itertools::Itertools;

use super::scope::{Field, Scope};
use super::{Binder, plans};
use crate::error::{Error, Result};

pub struct Grouping {
    keys: Vec<Typed>,
    /// Indexes into the keys. A plain `GROUP BY` has none.
    sets: Option<Vec<Vec<usize>>>,
    /// The column that tells the sets apart.
    marker: String,
}

impl Grouping {
    pub fn has_key(&self, value: &Typed) -> bool {
        self.keys.contains(value)
    }

    /// The keys that some set has, in the order in which DataFusion gives each a bit, the highest first.
    fn in_sets(&self) -> Vec<usize> {
        self.sets
            .as_ref()
            .map_or_else(|| (0..self.keys.len()).collect(), |sets| sets.iter().flatten().copied().unique().collect())
    }
}

impl Binder<'_> {
    pub(super) fn grouping(&mut self, written: Vec<Typed>, sets: Option<&Vec<Vec<usize>>>) -> Result<Grouping> {
        let mut keys = Vec::<Typed>::new();
        let places = written.into_iter().map(|key| {
            keys.iter().position(|known| known.expr == key.expr).unwrap_or_else(|| {
                keys.push(key);
                keys.len() - 1
            })
        });
        let places = places.collect_vec();
        let sets =
            sets.map(|sets| sets.iter().map(|set| set.iter().map(|key| places[*key]).sorted().dedup().collect_vec()));
        // Hive drops a repeated set, and Spark repeats its rows.
        let sets = sets.map(|sets| if self.is_hive() { sets.unique().collect() } else { sets.collect() });
        if sets.is_some() && keys.len() > 62 {
            return Err(Error::unsupported("grouping sets over more than 62 keys"));
        }
        Ok(Grouping { keys, sets, marker: self.ids.next("grouping") })
    }

    /// A bit for each of these keys, or for all, that is set where the row is not grouped by it.
    pub(super) fn grouping_bits(&self, keys: Option<Vec<Typed>>, scope: &Scope) -> Result<Typed> {
        let grouping = scope
            .grouping
            .as_ref()
            .filter(|grouping| self.is_hive() || grouping.sets.is_some())
            .ok_or_else(|| Error::invalid("grouping() and GROUPING__ID need a GROUP BY with grouping sets"))?;
        let operate = |left, operation, right: Typed| operators::arithmetic(&self.context, left, operation, right);
        let in_sets = grouping.in_sets();
        keys.as_ref().unwrap_or(&grouping.keys).iter().try_fold(Typed::from(0i64), |bits, key| {
            let key = grouping
                .keys
                .iter()
                .position(|known| known.expr == key.expr)
                .ok_or_else(|| Error::invalid("grouping() takes only keys of the GROUP BY"))?;
            let bit = match in_sets.iter().rev().position(|known| *known == key) {
                _ if grouping.sets.is_none() => 0i64.into(),
                Some(place) => operate(
                    self.invoke("shiftright", [Typed::column(&grouping.marker, Type::BigInt), (place as i32).into()])?,
                    Arithmetic::BitAnd,
                    1i64.into(),
                )?,
                None => 1i64.into(),
            };
            Ok(operate(operate(bits, Arithmetic::Multiply, 2i64.into())?, Arithmetic::Add, bit)?)
        })
    }

    /// Groups the rows, and makes the values read the keys and aggregates that result.
    pub(super) fn aggregate(
        &mut self,
        input: LogicalPlan,
        grouping: Option<&Grouping>,
        values: &mut [(&mut Typed, usize)],
        fields: &[Field],
    ) -> Result<LogicalPlan> {
        let none = Grouping { keys: Vec::new(), sets: None, marker: String::new() };
        let grouping = grouping.unwrap_or(&none);
        let mut columns = grouping.keys.clone();
        let input = self.materialize(input, &mut columns)?;
        let in_sets = grouping.in_sets();
        let mut aggregates = IndexMap::<Expr, String>::new();
        for (value, at) in values {
            plans::replace(&mut value.expr, |part| {
                match (part, grouping.keys.iter().position(|key| key.expr == *part)) {
                    (Expr::Literal(..), _) => Ok(None),
                    (_, Some(key)) if in_sets.contains(&key) => Ok(Some(columns[key].expr.clone())),
                    (_, Some(key)) => Ok(Some(Typed::null(columns[key].ty.clone()).expr)),
                    (Expr::AggregateFunction(call), None) => Ok(Some(plans::column(
                        aggregates.entry(part.clone()).or_insert_with(|| self.ids.next(call.func.name())),
                    ))),
                    (Expr::Column(column), None) if input.schema().has_column(column) => {
                        let name = fields
                            .iter()
                            .find(|field| field.value.expr == *part)
                            .map_or("a column".into(), |field| format!("`{}`", field.name));
                        Err(Error::invalid(format!("{name} must be in GROUP BY, or inside an aggregate function"))
                            .at(*at))
                    }
                    _ => Ok(None),
                }
            })?;
        }
        let key = |index: &usize| columns[*index].expr.clone();
        let sets = grouping.sets.as_ref().filter(|_| !in_sets.is_empty());
        let group = match sets {
            Some(sets) => vec![Expr::GroupingSet(GroupingSet::GroupingSets(
                sets.iter().map(|set| set.iter().map(key).collect()).collect(),
            ))],
            None => in_sets.iter().map(key).collect(),
        };
        // In Spark, grouping sets over no rows give no total.
        let drops_empty = grouping.sets.is_some() && !self.is_hive();
        let size = (drops_empty || (aggregates.is_empty() && group.is_empty()))
            .then(|| aggregates.entry(count(lit(1i64))).or_insert_with(|| self.ids.next("count")).clone());
        let mut plan = LogicalPlan::Aggregate(Aggregate::try_new(
            Arc::new(input),
            group,
            aggregates.into_iter().map(|(call, id)| call.alias(id)).collect(),
        )?);
        if sets.is_some() {
            let mut exprs = plans::all_columns(&plan);
            exprs[in_sets.len()] = cast(exprs[in_sets.len()].clone(), DataType::Int64).alias(&grouping.marker);
            plan = plans::projection(plan, exprs)?;
        }
        match size.filter(|_| drops_empty) {
            Some(size) => plans::filter(plan, Typed::new(plans::column(&size).gt(lit(0i64)), Type::Boolean)),
            None => Ok(plan),
        }
    }
}
