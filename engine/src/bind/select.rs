//! One `SELECT`. All its expressions are first bound over the rows of `FROM`. Each later step, such as
//! grouping, then rewrites them to read what it has computed.

use std::sync::Arc;

use datafusion::logical_expr::{Distinct, Expr as Planned, LogicalPlan, LogicalPlanBuilder, Sort};
use hiveql_functions::Typed;
use hiveql_functions::operators::field_at;
use hiveql_types::Type;
use itertools::Itertools;

use super::expressions::of_single_rows;
use super::plans::{self, contains};
use super::scope::{Field, Scope};
use super::{Binder, Bound};
use crate::error::{At, Error, Result};
use crate::syntax::ast::{Ending, Expr, ExprKind, Ident, Item, Select};

/// A column of the select list.
struct Output {
    field: Field,
    at: usize,
}

/// The table-generating function of a select list.
struct Generator {
    rows: Typed,
    id: String,
    keeps_empty: bool,
    at: usize,
}

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &Select, ending: &Ending) -> Result<Bound> {
        let Select { distinct, items, from, lateral_views, filter, group_by, having, windows, qualify } = select;
        let source = match from {
            Some(from) => self.source(from)?,
            None => Bound { plan: LogicalPlanBuilder::empty(true).build()?, fields: Vec::new() },
        };
        let Bound { mut plan, fields } =
            lateral_views.iter().try_fold(source, |source, view| self.lateral_view(source, view))?;
        let mut scope = Scope { windows: windows.as_slice().into(), ..Scope::new(&fields, &plan) };
        if let Some(filter) = filter {
            plan = plans::filter(plan, self.row_condition(filter, &scope, "WHERE")?)?;
        }
        if let Some(group_by) = group_by {
            let keys = match &group_by.keys[..] {
                [only]
                    if let ExprKind::Column(name) = &*only.kind
                        && name.last().is("all")
                        && scope.resolve(&name.0)?.is_none() =>
                {
                    let values =
                        self.select_list(items, &mut scope.clone())?.0.into_iter().map(|output| output.field.value);
                    values.filter(|value| !contains(&value.expr, is_aggregate)).collect()
                }
                keys => keys.iter().map(|key| self.group_key(key, items, &scope)).try_collect()?,
            };
            scope.grouping = Some(Arc::new(self.grouping(keys, group_by.sets.as_ref())?));
        }

        let (mut outputs, mut generator) = self.select_list(items, &mut scope)?;
        let mut having =
            having.as_ref().map(|having| self.having(having, &scope).map(|bound| (bound, having.at))).transpose()?;
        let mut qualify = qualify
            .as_ref()
            .map(|qualify| self.condition(qualify, &scope).map(|bound| (bound, qualify.at)))
            .transpose()?;
        let mut order = self.order(ending, &outputs, &scope)?;

        macro_rules! later_values {
            () => {{
                let others = order.iter_mut().chain(&mut qualify).map(|(value, at)| (value, *at));
                let generated = generator.iter_mut().map(|generator| (&mut generator.rows, generator.at));
                outputs.iter_mut().map(|output| (&mut output.field.value, output.at)).chain(generated).chain(others)
            }};
        }
        let mut grouped = later_values!().chain(having.iter_mut().map(|(value, at)| (value, *at))).collect_vec();
        if scope.grouping.is_some() || grouped.iter().any(|(value, _)| contains(&value.expr, is_aggregate)) {
            plan = self.aggregate(plan, scope.grouping.as_deref(), &mut grouped, &fields)?;
        }
        if let Some((having, at)) = having {
            plan = plans::filter(plan, of_single_rows(having, "HAVING").at(at)?)?;
        }
        plan = self.add_windows(plan, &mut later_values!().map(|(value, _)| value).collect_vec())?;
        if let Some((qualify, _)) = qualify {
            plan = plans::filter(plan, qualify)?;
        }
        if let Some(Generator { rows, id, keeps_empty, at: _ }) = generator {
            plan = self.generate(plan, rows, &id, keeps_empty)?;
        }
        self.finish(plan, outputs, *distinct, order, ending)
    }

    /// Applies `ORDER BY` and `LIMIT` to rows that no select list made.
    pub(super) fn end(&mut self, rows: Bound, ending: &Ending) -> Result<Bound> {
        if ending.order_by.is_empty() && ending.distribute_by.is_empty() {
            return Ok(Bound { plan: self.limit(rows.plan, ending)?, ..rows });
        }
        let outputs = rows.fields.iter().map(|field| Output { field: field.clone(), at: 0 }).collect_vec();
        let order = self.order(ending, &outputs, &Scope::new(&rows.fields, &rows.plan))?;
        let order = order
            .into_iter()
            .map(|(value, at)| of_single_rows(value, "this ORDER BY").at(at).map(|value| (value, at)))
            .try_collect()?;
        self.finish(rows.plan, outputs, false, order, ending)
    }

    /// The item that a bare number stands for, where numbers are positions.
    fn position(&self, expr: &Expr, setting: [&str; 2], default: bool, count: usize) -> Result<Option<usize>> {
        let settings = &self.state.settings;
        let is_on = settings.flag("hive.groupby.orderby.position.alias") == Some(true)
            || setting.iter().find_map(|key| settings.flag(key)).unwrap_or(default);
        match &*expr.kind {
            ExprKind::Number(digits) if is_on && let Ok(number) = digits.parse::<usize>() => match (1..=count)
                .contains(&number)
            {
                true => Ok(Some(number - 1)),
                false => {
                    Err(Error::invalid(format!("there is no column {number}: the select list has {count}")).at(expr.at))
                }
            },
            _ => Ok(None),
        }
    }

    fn group_key(&mut self, key: &Expr, items: &[Item], scope: &Scope) -> Result<Typed> {
        let by_position = self.position(
            key,
            ["hive.groupby.position.alias", "spark.sql.groupByOrdinal"],
            !self.is_hive(),
            items.len(),
        )?;
        let bound = match (by_position, &*key.kind) {
            (Some(index), _) => self.expr(&items[index].value, scope),
            (None, _) => self.expr(key, scope).or_else(|error| {
                // Only now are aliases tried. An item that does not bind here cannot be a key.
                let aliased = items.iter().filter_map(|item| {
                    Some(Field::new(&item.aliases.first()?.text, self.expr(&item.value, scope).ok()?))
                });
                let scope = Scope { fallback: aliased.collect(), ..scope.clone() };
                self.expr(key, &scope).map_err(|_| error)
            }),
        };
        of_single_rows(bound?, "GROUP BY").at(key.at)
    }

    /// Also leaves the aliases in the scope, for the items and clauses that follow.
    fn select_list(&mut self, items: &[Item], scope: &mut Scope) -> Result<(Vec<Output>, Option<Generator>)> {
        let (mut outputs, mut generator) = (Vec::<Output>::new(), None);
        for Item { value: expr, aliases } in items {
            let mut fields = match &*expr.kind {
                ExprKind::Star(table) => self.star(table, scope).at(expr.at)?,
                ExprKind::Column(name) if let Some(fields) = self.column_pattern(&name.0, scope)? => fields,
                ExprKind::Call(call) if self.is_generator(call) => {
                    let ((rows, keeps_empty), id) = (self.generator(expr, scope)?, self.ids.next(&call.name));
                    let fields = self
                        .generated_columns(&rows, &id)
                        .into_iter()
                        .map(|(name, value)| Field::new(name, value))
                        .collect();
                    if generator.replace(Generator { rows, id, keeps_empty, at: expr.at }).is_some() {
                        return Err(Error::invalid(
                            "a select list can have only one table-generating function; use LATERAL VIEW",
                        )
                        .at(expr.at));
                    }
                    fields
                }
                _ => {
                    let value = self.expr(expr, scope)?;
                    vec![Field {
                        is_partition: scope.is_partition(&value.expr),
                        ..Field::new(self.default_name(expr, outputs.len()), value)
                    }]
                }
            };
            self.rename(&mut fields, aliases)?;
            scope.fallback.extend(fields.iter().filter(|_| !aliases.is_empty()).cloned());
            outputs.extend(
                fields.into_iter().map(|field| Output { field: Field { table: Vec::new(), ..field }, at: expr.at }),
            );
        }
        Ok((outputs, generator))
    }

    pub(super) fn rename(&self, fields: &mut [Field], names: &[Ident]) -> Result<()> {
        if !names.is_empty() && names.len() != fields.len() {
            return Err(
                Error::invalid(format!("there are {} names for {} columns", names.len(), fields.len())).at(names[0].at)
            );
        }
        fields.iter_mut().zip(names).for_each(|(field, name)| field.name = self.spelt(&name.text));
        Ok(())
    }

    /// The columns of a table, or the fields of a struct.
    pub(super) fn star(&self, qualifier: &[Ident], scope: &Scope) -> Result<Vec<Field>> {
        let fields = scope.star(qualifier);
        match scope.resolve(qualifier) {
            _ if !fields.is_empty() => Ok(fields),
            Ok(Some((Field { value: value @ Typed { ty: Type::Struct(fields), .. }, .. }, taken)))
                if taken == qualifier.len() =>
            {
                Ok(fields
                    .iter()
                    .enumerate()
                    .map(|(index, (name, _))| Field::new(name, field_at(&self.context, value.clone(), index)))
                    .collect())
            }
            _ if qualifier.is_empty() => Err(Error::invalid("`*` needs a FROM clause")),
            _ => {
                let name = qualifier.iter().map(|part| &part.text).join(".");
                Err(Error::invalid(format!("there is no table `{name}` here"))
                    .suggesting(&name, scope.fields.iter().filter_map(|field| field.table.last())))
            }
        }
    }

    /// The columns that a name in backticks matches, where such names are regular expressions.
    fn column_pattern(&self, parts: &[Ident], scope: &Scope) -> Result<Option<Vec<Field>>> {
        let settings = &self.state.settings;
        let is_on =
            settings.get("hive.support.quoted.identifiers").is_some_and(|value| value.eq_ignore_ascii_case("none"))
                || settings.flag("spark.sql.parser.quotedRegexColumnNames") == Some(true);
        let is_pattern = |name: &Ident| {
            is_on && name.is_quoted && !name.text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        };
        let Some((pattern, table)) = parts.split_last().filter(|(last, _)| is_pattern(last)) else { return Ok(None) };
        let mut matching = Vec::new();
        for field in self.star(table, scope)? {
            let matches = self
                .invoke("rlike", [field.name.as_str().into(), format!("(?i)^(?:{})$", pattern.text).into()])
                .at(pattern.at)?;
            matching.extend((matches.as_boolean() == Some(true)).then_some(field));
        }
        if matching.is_empty() {
            Err(Error::invalid(format!("no column matches `{}`", pattern.text)).at(pattern.at))
        } else {
            Ok(Some(matching))
        }
    }

    /// An alias wins over a column of the same name that is not grouped by, as in `sum(x) AS x … HAVING x > 1`.
    fn having(&mut self, having: &Expr, scope: &Scope) -> Result<Typed> {
        let aggregates = scope.fallback.iter().filter(|alias| contains(&alias.value.expr, is_aggregate));
        let is_key = |name: &str| {
            scope.fields.iter().any(|field| {
                field.name.eq_ignore_ascii_case(name)
                    && scope.grouping.as_ref().is_some_and(|grouping| grouping.has_key(&field.value))
            })
        };
        let preferred = aggregates.filter(|alias| !is_key(&alias.name)).cloned().collect();
        self.condition(having, &Scope { preferred, ..scope.clone() })
    }

    /// The keys to sort by. Rows that `DISTRIBUTE BY` sends to one place are kept together.
    fn order(&mut self, ending: &Ending, outputs: &[Output], scope: &Scope) -> Result<Vec<(Typed, usize)>> {
        let scope = Scope { preferred: outputs.iter().map(|output| output.field.clone()).collect(), ..scope.clone() };
        self.exprs(&ending.distribute_by, &scope)?;
        let keys = ending.order_by.iter().map(|key| {
            let value = match self.position(
                &key.value,
                ["hive.orderby.position.alias", "spark.sql.orderByOrdinal"],
                true,
                outputs.len(),
            )? {
                Some(index) => outputs[index].field.value.clone(),
                None => self.expr(&key.value, &scope)?,
            };
            Ok((value, key.value.at))
        });
        keys.collect()
    }

    fn finish(
        &mut self,
        input: LogicalPlan,
        outputs: Vec<Output>,
        distinct: bool,
        mut order: Vec<(Typed, usize)>,
        ending: &Ending,
    ) -> Result<Bound> {
        let mut bound = self.project(
            input.clone(),
            outputs.iter().map(|output| (output.field.name.clone(), output.field.value.clone())),
        )?;
        bound
            .fields
            .iter_mut()
            .zip(&outputs)
            .for_each(|(field, output)| field.is_partition = output.field.is_partition);
        let (shown, mut hidden) = (plans::all_columns(&bound.plan), Vec::new());
        for (key, at) in order.iter_mut().filter(|(key, _)| key.constant().is_none()) {
            let original = key.clone();
            plans::replace(&mut key.expr, |part| {
                Ok(outputs
                    .iter()
                    .position(|output| output.field.value.expr == *part && part.as_literal().is_none())
                    .map(|index| shown[index].clone()))
            })?;
            let has_subquery = contains(&key.expr, |part| {
                matches!(part, Planned::ScalarSubquery(_) | Planned::Exists(_) | Planned::InSubquery(_))
            });
            if has_subquery
                || key.expr.is_volatile()
                || key.expr.column_refs().iter().any(|column| !bound.plan.schema().has_column(column))
            {
                if distinct {
                    return Err(Error::invalid("with SELECT DISTINCT, ORDER BY can use only what is selected").at(*at));
                }
                let definition;
                (definition, *key) = self.define("order", original);
                hidden.push(definition);
            }
        }
        let (has_hidden, mut plan) = (!hidden.is_empty(), bound.plan);
        if has_hidden {
            plan = plans::projection(input, [plan.expressions(), hidden].concat())?;
        }
        if distinct {
            plan = LogicalPlan::Distinct(Distinct::All(Arc::new(plan)));
        }
        let keys = ending.order_by.iter().zip(order).filter(|(_, (key, _))| key.constant().is_none());
        let keys =
            keys.map(|(written, (key, _))| self.sort_key(written, key)).unique_by(|key| key.expr.clone()).collect_vec();
        if !keys.is_empty() {
            plan = LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(plan), fetch: None });
        }
        plan = self.limit(plan, ending)?;
        Ok(Bound { plan: if has_hidden { plans::projection(plan, shown)? } else { plan }, fields: bound.fields })
    }

    fn limit(&mut self, plan: LogicalPlan, ending: &Ending) -> Result<LogicalPlan> {
        let fetch = ending.limit.as_ref().map(|limit| self.count(limit, "LIMIT")).transpose()?;
        let skip = ending.offset.as_ref().map(|offset| self.count(offset, "OFFSET")).transpose()?;
        if fetch.or(skip).is_some() { plans::limit(plan, skip.unwrap_or(0), fetch) } else { Ok(plan) }
    }
}

fn is_aggregate(expr: &Planned) -> bool {
    matches!(expr, Planned::AggregateFunction(_))
}
