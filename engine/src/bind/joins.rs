use datafusion::common::JoinType;
use hiveql_functions::Typed;
use hiveql_functions::operators::{self, Comparison, is_null, not};
use itertools::Itertools;

use super::scope::{Field, Scope, Visibility};
use super::{Binder, Bound, plans};
use crate::error::{At, Error, Result};
use crate::syntax::ast::{Expr, Ident, JoinCondition, JoinKind, Source, SourceKind};

impl Binder<'_> {
    pub(super) fn join(
        &mut self,
        left: &Source,
        kind: JoinKind,
        right: &Source,
        condition: &JoinCondition,
    ) -> Result<Bound> {
        let mut left = self.source(left)?;
        let (mut right_rows, same_row) = match &*right.kind {
            SourceKind::Lateral(_) if matches!(kind, JoinKind::Right | JoinKind::Full) => {
                return Err(Error::invalid("a right or full join cannot be LATERAL"));
            }
            SourceKind::Lateral(inner) => self.lateral(&left, inner)?,
            _ => (self.source(right)?, None),
        };
        let shared = match condition {
            JoinCondition::Using(names) => names.clone(),
            JoinCondition::Natural => {
                let names = left.fields.iter().filter(|field| field.visibility == Visibility::Always);
                let names = names.map(|field| Ident { text: field.name.clone(), is_quoted: true, at: right.at });
                names.filter(|name| right_rows.fields.iter().any(|field| name.is(&field.name))).collect()
            }
            JoinCondition::On(_) | JoinCondition::None => Vec::new(),
        };
        let (mut merged, mut conditions) = (Vec::new(), Vec::from_iter(same_row));
        for name in &shared {
            let (left_key, right_key) = (take_key(&mut left, name)?, take_key(&mut right_rows, name)?);
            conditions.push(
                operators::compare(&self.context, left_key.clone(), Comparison::Equal, right_key.clone()).at(name.at)?,
            );
            merged.push(Field::new(
                self.spelt(&name.text),
                match kind {
                    JoinKind::Right => right_key,
                    JoinKind::Full => self.invoke("coalesce", [left_key, right_key]).at(name.at)?,
                    _ => left_key,
                },
            ));
        }
        if let JoinCondition::On(on) = condition {
            let pairs = plans::join(left.plan.clone(), JoinType::Inner, right_rows.plan.clone(), None)?;
            conditions.push(self.row_condition(
                on,
                &Scope::new(&[left.fields.as_slice(), &right_rows.fields].concat(), &pairs),
                "ON",
            )?);
        }
        let (join_type, right_fields) = match kind {
            JoinKind::Inner => (JoinType::Inner, right_rows.fields),
            JoinKind::Left => (JoinType::Left, right_rows.fields),
            JoinKind::Right => (JoinType::Right, right_rows.fields),
            JoinKind::Full => (JoinType::Full, right_rows.fields),
            JoinKind::Semi => (JoinType::LeftSemi, Vec::new()),
            JoinKind::Anti => (JoinType::LeftAnti, Vec::new()),
        };
        let condition = (!conditions.is_empty() || kind != JoinKind::Inner).then(|| operators::all(conditions));
        let plan = match condition {
            // DataFusion takes subqueries in a filter, but not in a join.
            Some(condition) if kind == JoinKind::Inner => {
                plans::filter(plans::join(left.plan, join_type, right_rows.plan, None)?, condition)?
            }
            condition => plans::join(left.plan, join_type, right_rows.plan, condition.map(|condition| condition.expr))?,
        };
        let plan = self.materialize(plan, merged.iter_mut().map(|field| &mut field.value))?;
        Ok(Bound { plan, fields: [merged, left.fields, right_fields].concat() })
    }

    /// Hive's join of many tables on one key. A key is kept if a preserved table has it, or if all tables do.
    pub(super) fn unique_join(&mut self, inputs: &[(bool, Source, Vec<Expr>)]) -> Result<Bound> {
        let (mut joined, mut presences) = (None::<(Bound, Vec<Typed>)>, Vec::new());
        for (is_preserved, source, keys) in inputs {
            let mut rows = self.source(source)?;
            let (mut keys, mut marker) = (self.exprs(keys, &Scope::new(&rows.fields, &rows.plan))?, Typed::from(true));
            rows.plan = self.materialize(rows.plan, keys.iter_mut().chain([&mut marker]))?;
            presences.push((*is_preserved, not(is_null(marker))));
            joined = Some(match joined {
                None => (rows, keys),
                Some((_, earlier)) if earlier.len() != keys.len() => {
                    return Err(Error::invalid("each table of a UNIQUEJOIN needs as many keys").at(source.at));
                }
                Some((left, earlier)) => {
                    let pairs = || earlier.iter().cloned().zip(keys.iter().cloned());
                    let equal: Vec<_> = pairs()
                        .map(|(left, right)| operators::compare(&self.context, left, Comparison::Equal, right))
                        .try_collect()?;
                    let plan = plans::join(left.plan, JoinType::Full, rows.plan, Some(operators::all(equal).expr))?;
                    (
                        Bound { plan, fields: [left.fields, rows.fields].concat() },
                        pairs().map(|(left, right)| self.invoke("coalesce", [left, right])).try_collect()?,
                    )
                }
            });
        }
        let (rows, _) = joined.ok_or_else(|| Error::invalid("UNIQUEJOIN needs tables"))?;
        let in_all = operators::all(presences.iter().map(|(_, is_present)| is_present.clone()).collect_vec());
        let preserved =
            presences.into_iter().filter_map(|(is_preserved, is_present)| is_preserved.then_some(is_present));
        Ok(Bound {
            plan: plans::filter(rows.plan, operators::any(preserved.chain([in_all]).collect_vec()))?,
            fields: rows.fields,
        })
    }
}

/// One side's `USING` column, which from now on needs its table's name.
fn take_key(side: &mut Bound, name: &Ident) -> Result<Typed> {
    let scope = Scope { fields: side.fields.as_slice().into(), ..Scope::default() };
    let missing = || Error::invalid(format!("both sides of the join need a column `{}`", name.text)).at(name.at);
    let key = scope.resolve(std::slice::from_ref(name))?.ok_or_else(missing)?.0.value.clone();
    side.fields
        .iter_mut()
        .filter(|field| field.value == key && name.is(&field.name))
        .for_each(|field| field.visibility = Visibility::Qualified);
    Ok(key)
}
