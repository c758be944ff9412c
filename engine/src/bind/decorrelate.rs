//! Correlated subqueries that DataFusion cannot turn into joins, or would turn into wrong ones.
//!
//! Such a subquery is computed once for all the distinct values that it takes from outside, its domain, by
//! carrying those as further columns through each of its operators. What is left is a lookup by those columns,
//! which DataFusion handles. The method is Neumann and Kemper's, from "Unnesting Arbitrary Queries".

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, JoinType};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    self as df, BinaryExpr, Distinct, Expr, FetchType, LogicalPlan, Operator, SkipType, WindowFrame, binary_expr, lit,
};
use hiveql_functions::{Call, Typed, Window};
use hiveql_types::Type;
use itertools::Itertools;

use super::plans::{self, all_columns, column};
use super::scope::Scope;
use super::subqueries::subquery;
use super::{Binder, Bound, keep_by_counts};
use crate::error::{Error, Result};
use crate::optimize::{ExceptAll, is_deterministic};
use crate::syntax::ast::{SetOperator, Source};

struct Domain {
    /// The references to the enclosing queries.
    references: Vec<Expr>,
    /// Their distinct values, in columns of the same order.
    rows: LogicalPlan,
}

/// A plan that has the domain's columns, under these ids.
type Keyed = (LogicalPlan, Vec<String>);

fn column_of(reference: &Expr) -> Option<&Column> {
    if let Expr::OuterReferenceColumn(_, column) = reference { Some(column) } else { None }
}

/// The references that a plan and its own subqueries make to queries outside it.
fn free_references(plan: &LogicalPlan) -> Result<Vec<Expr>> {
    let (mut references, mut defined) = (Vec::new(), std::collections::HashSet::new());
    plan.apply_with_subqueries(|node| {
        defined.extend(node.schema().columns());
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                references.extend(column_of(part).map(|_| part.clone()));
                Ok(datafusion::common::tree_node::TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(references
        .into_iter()
        .unique()
        .filter(|reference| column_of(reference).is_some_and(|column| !defined.contains(column)))
        .collect())
}

fn has_subquery(expr: &Expr) -> bool {
    plans::contains(expr, |part| matches!(part, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)))
}

/// Whether a condition is `inner column = value from outside`, or has nothing from outside.
fn is_key_lookup(condition: &Expr) -> bool {
    let is_lookup = |inner: &Expr, outer: &Expr| {
        matches!(inner, Expr::Column(_)) && !outer.any_column_refs() && !has_subquery(outer)
    };
    !condition.contains_outer()
        || matches!(condition, Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if is_lookup(left, right) || is_lookup(right, left))
}

impl Binder<'_> {
    /// Whether only a `WHERE` at the top of the plan refers outside, to the query right around it, in an allowed way.
    fn is_plain(&self, plan: &LogicalPlan, is_allowed: fn(&Expr) -> bool) -> Result<bool> {
        let parent = self.outer.last().and_then(|scope| scope.rows.as_ref());
        let is_of_parent = |reference: &Expr| {
            parent.zip(column_of(reference)).is_some_and(|(rows, column)| rows.schema().has_column(column))
        };
        let references = free_references(plan)?;
        Ok(match plan {
            _ if references.is_empty() => true,
            _ if !references.iter().all(is_of_parent) => false,
            LogicalPlan::Projection(node) => {
                !node.expr.iter().any(|expr| expr.contains_outer() || has_subquery(expr))
                    && self.is_plain(&node.input, is_allowed)?
            }
            LogicalPlan::Filter(node) => {
                let is_flat = |condition: &&Expr| {
                    !has_subquery(condition)
                        || free_references(
                            &plans::filter(
                                node.input.as_ref().clone(),
                                Typed::new((*condition).clone(), Type::Boolean),
                            )
                            .unwrap_or(plan.clone()),
                        )
                        .is_ok_and(|found| found.is_empty())
                };
                split_conjunction(&node.predicate).iter().all(|condition| is_allowed(condition) && is_flat(condition))
                    && free_references(&node.input)?.is_empty()
            }
            _ => false,
        })
    }

    /// The subquery of `EXISTS` or `IN`, in a form that DataFusion handles.
    pub(super) fn for_semi_join(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if self.is_plain(&plan, |_| true)? { Ok(plan) } else { self.looked_up(&plan) }
    }

    /// `None` if DataFusion handles the scalar subquery as it is. Otherwise its rows, as a lookup by key.
    pub(super) fn keyed_for_scalar(&mut self, plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
        let is_one_group = match plan {
            _ if free_references(plan)?.is_empty() => true,
            LogicalPlan::Projection(top) if let LogicalPlan::Aggregate(node) = top.input.as_ref() => {
                let is_own = |expr: &Expr| !expr.contains_outer() && !has_subquery(expr) && !expr.is_volatile();
                node.group_expr.is_empty()
                    && top.expr.iter().chain(&node.aggr_expr).all(is_own)
                    && self.is_plain(&node.input, is_key_lookup)?
            }
            _ => false,
        };
        Ok(if is_one_group {
            None
        } else {
            Some(if self.is_plain(plan, is_key_lookup)? { plan.clone() } else { self.looked_up(plan)? })
        })
    }

    /// A source that sees the columns of `left`, and the condition that pairs each left row with its own rows.
    pub(super) fn lateral(&mut self, left: &Bound, source: &Source) -> Result<(Bound, Option<Typed>)> {
        self.outer.push(Scope::new(&left.fields, &left.plan));
        let paired = self.source(source).and_then(|rows| {
            let references = free_references(&rows.plan)?;
            if references.is_empty() {
                return Ok((rows, None));
            }
            let domain = self.domain(references)?;
            let (plan, ids) = self.carry(&rows.plan, &domain)?;
            let left_ids =
                domain.references.iter().filter_map(column_of).map(|column| column.name.clone()).collect_vec();
            Ok((
                Bound { plan, ..rows },
                same_keys(&left_ids, &ids).reduce(Expr::and).map(|same| Typed::new(same, Type::Boolean)),
            ))
        });
        self.outer.pop();
        paired
    }

    fn looked_up(&mut self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let domain = self.domain(free_references(plan)?)?;
        let (keyed, ids) = self.carry(plan, &domain)?;
        // As one struct, the key equals itself even where a part of it is NULL.
        let types: Vec<Type> =
            domain.rows.schema().fields().iter().map(|field| Type::from_arrow(field.data_type())).try_collect()?;
        let key = |exprs: Vec<Expr>| {
            self.invoke(
                "struct",
                exprs.into_iter().zip(&types).map(|(expr, ty)| Typed { expr, ty: ty.clone() }).collect_vec(),
            )
        };
        let (mut inner, outer) = (key(ids.iter().map(|id| column(id)).collect())?, key(domain.references)?);
        let keyed = self.materialize(keyed, [&mut inner])?;
        plans::projection(
            plans::filter(keyed, Typed::new(inner.expr.eq(outer.expr), Type::Boolean))?,
            all_columns(plan),
        )
    }

    fn domain(&mut self, references: Vec<Expr>) -> Result<Domain> {
        let (mut rows, mut ordered) = (None, Vec::new());
        for source in self.outer.iter().filter_map(|scope| scope.rows.clone()) {
            let own = references
                .iter()
                .filter(|reference| {
                    !ordered.contains(*reference)
                        && column_of(reference).is_some_and(|column| source.schema().has_column(column))
                })
                .cloned()
                .collect_vec();
            if own.is_empty() {
                continue;
            }
            if !is_deterministic(&source) {
                return Err(Error::unsupported(
                    "this kind of correlated subquery over rows that are random, or limited without an order,",
                ));
            }
            let columns = own.iter().filter_map(column_of).cloned().map(Expr::Column).collect();
            let values =
                LogicalPlan::Distinct(Distinct::All(Arc::new(plans::projection(source.as_ref().clone(), columns)?)));
            rows =
                Some(rows.map_or(Ok(values.clone()), |earlier| plans::join(earlier, JoinType::Inner, values, None))?);
            ordered.extend(own);
        }
        let rows = rows
            .filter(|_| ordered.len() == references.len())
            .ok_or_else(|| Error::unsupported("this correlated subquery"))?;
        Ok(Domain { references: ordered, rows })
    }

    fn fresh_domain(&mut self, domain: &Domain) -> Result<Keyed> {
        let ids = domain.references.iter().map(|_| self.ids.next("outer")).collect_vec();
        Ok((
            plans::projection(
                domain.rows.clone(),
                all_columns(&domain.rows).into_iter().zip(&ids).map(|(value, id)| value.alias(id)).collect(),
            )?,
            ids,
        ))
    }

    /// The rows that the plan gives for each row of the domain, with that row's values.
    #[recursive::recursive]
    fn carry(&mut self, plan: &LogicalPlan, domain: &Domain) -> Result<Keyed> {
        if free_references(plan)?.is_empty() {
            let (values, ids) = self.fresh_domain(domain)?;
            return Ok((plans::join(plan.clone(), JoinType::Inner, values, None)?, ids));
        }
        let sorted_input = plan.inputs().first().map(|input| {
            if let LogicalPlan::Sort(sort) = input {
                (sort.input.as_ref(), sort.expr.clone())
            } else {
                (*input, Vec::new())
            }
        });
        let (input, ids) = match (plan, &sorted_input) {
            (LogicalPlan::Extension(node), _) if let Some(except) = node.node.as_any().downcast_ref::<ExceptAll>() => {
                return self.carry(&keep_by_counts(&except.left, SetOperator::Except, true, &except.right)?, domain);
            }
            (_, Some((input, _))) => self.carry(input, domain)?,
            (_, None) => return Err(Error::unsupported("VALUES that use a column of an enclosing query")),
        };
        let keys = ids.iter().map(|id| column(id)).collect_vec();
        let local = |exprs: &[Expr]| {
            exprs.iter().map(|expr| localize(expr.clone(), domain, &ids, false)).collect::<Result<Vec<_>>>()
        };
        let carried = match plan {
            LogicalPlan::Projection(node) => plans::projection(input, [local(&node.expr)?, keys].concat())?,
            LogicalPlan::Filter(node) => {
                plans::filter(input, Typed::new(localize(node.predicate.clone(), domain, &ids, false)?, Type::Boolean))?
            }
            LogicalPlan::Sort(_) => input,
            LogicalPlan::Distinct(Distinct::All(_)) => LogicalPlan::Distinct(Distinct::All(Arc::new(input))),
            LogicalPlan::Unnest(node) => LogicalPlan::Unnest(df::Unnest::try_new(
                Arc::new(input),
                node.exec_columns.clone(),
                node.options.clone(),
            )?),
            LogicalPlan::Window(node) => {
                let functions = local(&node.window_expr)?.into_iter().map(|mut function| {
                    plans::replace(&mut function, |part| {
                        let Expr::WindowFunction(mut call) = part.clone() else { return Ok(None) };
                        call.params.partition_by.extend(keys.clone());
                        Ok(Some(Expr::WindowFunction(call)))
                    })
                    .map(|()| function)
                });
                LogicalPlan::Window(df::Window::try_new(functions.try_collect()?, Arc::new(input))?)
            }
            LogicalPlan::Limit(node)
                if let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
                    (node.get_skip_type()?, node.get_fetch_type()?) =>
            {
                let window = Window {
                    partition_by: keys.clone(),
                    order_by: sorted_input.map(|(_, order)| order).unwrap_or_default(),
                    frame: WindowFrame::new(None),
                };
                let mut place = Call { window: Some(window), ..Call::new(&self.context, "row_number", []) }.run()?;
                let numbered = self.add_windows(input, &mut [&mut place])?;
                let bound = |rows: usize| lit(i32::try_from(rows).unwrap_or(i32::MAX));
                let is_kept = place
                    .expr
                    .clone()
                    .gt(bound(skip))
                    .and(place.expr.lt_eq(bound(skip.saturating_add(fetch.unwrap_or(usize::MAX)))));
                plans::projection(
                    plans::filter(numbered, Typed::new(is_kept, Type::Boolean))?,
                    [all_columns(plan), keys].concat(),
                )?
            }
            LogicalPlan::Aggregate(node) if !matches!(node.group_expr.first(), Some(Expr::GroupingSet(_))) => {
                let grouped = LogicalPlan::Aggregate(df::Aggregate::try_new(
                    Arc::new(input),
                    [local(&node.group_expr)?, keys].concat(),
                    local(&node.aggr_expr)?,
                )?);
                return if node.group_expr.is_empty() {
                    self.with_empty_groups((grouped, ids), &node.aggr_expr, domain)
                } else {
                    Ok((grouped, ids))
                };
            }
            LogicalPlan::Union(node) => {
                let mut inputs = vec![Arc::new(plans::projection(input, [all_columns(plan), keys].concat())?)];
                for other in &node.inputs[1..] {
                    let (other, own_ids) = self.carry(other, domain)?;
                    inputs.push(Arc::new(plans::projection(
                        other,
                        [all_columns(plan), own_ids.iter().zip(&ids).map(|(own, id)| column(own).alias(id)).collect()]
                            .concat(),
                    )?));
                }
                LogicalPlan::Union(df::Union::try_new(inputs)?)
            }
            LogicalPlan::Join(node) if node.join_type != JoinType::Full => {
                let (right, right_ids) = self.carry(&node.right, domain)?;
                let condition =
                    local(node.filter.as_slice())?.into_iter().chain(same_keys(&ids, &right_ids)).reduce(Expr::and);
                let ids = if node.join_type == JoinType::Right { right_ids } else { ids };
                return Ok((plans::join(input, node.join_type, right, condition)?, ids));
            }
            _ => return Err(Error::unsupported("a full join or grouping sets in a correlated subquery")),
        };
        Ok((carried, ids))
    }

    /// An aggregate without `GROUP BY` gives a row even for no rows, in which a count is 0.
    fn with_empty_groups(
        &mut self,
        (grouped, grouped_ids): Keyed,
        aggregates: &[Expr],
        domain: &Domain,
    ) -> Result<Keyed> {
        let (values, ids) = self.fresh_domain(domain)?;
        let results = aggregates.iter().map(|aggregate| {
            let name = aggregate.schema_name().to_string();
            match aggregate.clone().unalias() {
                Expr::AggregateFunction(call) if call.func.name() == "count" => {
                    Ok(self.invoke("nvl", [Typed::column(&name, Type::BigInt), 0i64.into()])?.expr.alias(name))
                }
                _ => Ok(column(&name)),
            }
        });
        let exprs = results.chain(ids.iter().map(|id| Ok(column(id)))).collect::<Result<_>>()?;
        Ok((
            plans::projection(
                plans::join(values, JoinType::Left, grouped, same_keys(&ids, &grouped_ids).reduce(Expr::and))?,
                exprs,
            )?,
            ids,
        ))
    }
}

fn same_keys<'a>(left: &'a [String], right: &'a [String]) -> impl Iterator<Item = Expr> + 'a {
    left.iter().zip(right).map(|(left, right)| binary_expr(column(left), Operator::IsNotDistinctFrom, column(right)))
}

/// Makes an expression read the domain's columns. To a subquery inside it, those are again outside.
fn localize(mut expr: Expr, domain: &Domain, ids: &[String], is_nested: bool) -> Result<Expr> {
    let in_subquery = |plan: &LogicalPlan| {
        let localized = plan.clone().transform_up(|node| {
            node.map_expressions(|expr| {
                localize(expr, domain, ids, true)
                    .map(Transformed::yes)
                    .map_err(|error| datafusion::common::plan_datafusion_err!("{error}"))
            })
        });
        Ok::<_, Error>(subquery(localized?.data))
    };
    plans::replace(&mut expr, |part| {
        Ok(match part {
            Expr::OuterReferenceColumn(field, _) => {
                domain.references.iter().position(|known| known == part).map(|index| match is_nested {
                    true => Expr::OuterReferenceColumn(
                        Arc::new(field.as_ref().clone().with_name(&ids[index])),
                        Column::new_unqualified(&ids[index]),
                    ),
                    false => column(&ids[index]),
                })
            }
            Expr::ScalarSubquery(inner) => Some(Expr::ScalarSubquery(in_subquery(&inner.subquery)?)),
            Expr::Exists(inner) => {
                Some(Expr::Exists(df::expr::Exists::new(in_subquery(&inner.subquery.subquery)?, inner.negated)))
            }
            Expr::InSubquery(inner) => {
                let tested = Box::new(localize(inner.expr.as_ref().clone(), domain, ids, is_nested)?);
                Some(Expr::InSubquery(df::expr::InSubquery::new(
                    tested,
                    in_subquery(&inner.subquery.subquery)?,
                    inner.negated,
                )))
            }
            _ => None,
        })
    })?;
    Ok(expr)
}
