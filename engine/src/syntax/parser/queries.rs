use std::sync::Arc;

use itertools::Itertools;

use super::{Parser, QUERY_DEPTH};
use crate::error::{Error, Result};
use crate::syntax::ast::*;

/// Spark's limit; Hive's is 64 keys.
const MOST_GROUPING_SETS: usize = 4096;

impl Parser<'_> {
    pub(super) fn starts_query(&self, skipped: usize) -> bool {
        ["select", "with", "from", "values"].iter().any(|word| self.sees_after(skipped, word))
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(QUERY_DEPTH, |parser| {
            let (at, outer_ctes) = (parser.at(), parser.ctes.len());
            let ctes = parser.ctes()?;
            let query = parser.query_body(None)?;
            parser.ctes.truncate(outer_ctes);
            Ok(Query { ctes, at, ..query })
        })
    }

    /// A query without `WITH`, whose `FROM` may have come first.
    pub(super) fn query_body(&mut self, from: Option<Source>) -> Result<Query> {
        let at = self.at();
        let body = self.set_operations(from, false)?;
        Ok(Query { ending: self.ending()?, ..Query::new(body, at) })
    }

    pub(super) fn ctes(&mut self) -> Result<Vec<Arc<Cte>>> {
        if !self.sees("with recursive as") {
            self.refuse(&["with recursive"])?;
        }
        let outer = self.ctes.len();
        let ctes = self.after("with", |parser| {
            parser.list(|parser| {
                let name = parser.ident()?;
                let columns = if parser.starts_query(1) { Vec::new() } else { parser.optional_tuple(Self::ident)? };
                parser.eat("as");
                let query = parser.in_parentheses(Self::query)?;
                if parser.ctes[outer..].iter().any(|known| known.is(&name.text)) {
                    return Err(Error::invalid(format!("`{}` is defined twice", name.text)).at(name.at));
                }
                parser.ctes.push(name.clone());
                Ok(Arc::new(Cte { name, columns, query }))
            })
        });
        Ok(ctes?.unwrap_or_default())
    }

    /// In Hive all set operators bind alike. In Spark, `INTERSECT` binds tighter.
    fn set_operations(&mut self, from: Option<Source>, only_intersections: bool) -> Result<Body> {
        let at = self.at();
        let mut body = self.query_term(from)?;
        let operators = [
            ("intersect", SetOperator::Intersect),
            ("union", SetOperator::Union),
            ("except", SetOperator::Except),
            ("minus", SetOperator::Except),
        ];
        while let Some(operator) = self.choose(&operators[..if only_intersections { 1 } else { 4 }]) {
            let (all, right_at) = (self.eat_any(&["all", "distinct"]) == Some("all"), self.at());
            let right = if self.is_hive() || operator == SetOperator::Intersect {
                self.query_term(None)?
            } else {
                self.set_operations(None, true)?
            };
            match &mut body {
                Body::Set { operator: SetOperator::Union, all: same, inputs }
                    if operator == SetOperator::Union && *same == all =>
                {
                    inputs.push(Query::new(right, right_at))
                }
                _ => {
                    self.deepen(QUERY_DEPTH)?;
                    body = Body::Set { operator, all, inputs: vec![Query::new(body, at), Query::new(right, right_at)] };
                }
            }
        }
        Ok(body)
    }

    fn query_term(&mut self, from: Option<Source>) -> Result<Body> {
        let from = if from.is_some() { from } else { self.after("from", Self::sources)? };
        if from.is_some() || self.sees("select") {
            self.select(from).map(Body::Select)
        } else if self.sees("(") {
            self.in_parentheses(Self::query).map(Body::Nested)
        } else if self.sees("values") || self.eat("table") {
            Ok(Body::Nested(Query::all_of(self.source()?)))
        } else {
            self.refuse(&["map", "reduce"]).and_then(|()| Err(self.expected("SELECT")))
        }
    }

    pub(super) fn values(&mut self) -> Result<Body> {
        self.expect("values")?;
        let row = |parser: &mut Self| match parser.sees("(") && !parser.starts_query(1) {
            true => parser.in_parentheses(|parser| parser.list(Self::item)),
            false => Ok(vec![parser.expr()?.into()]),
        };
        self.list(row).map(Body::Values)
    }

    fn select(&mut self, from: Option<Source>) -> Result<Select> {
        self.refuse(&["map", "reduce"])?;
        self.expect("select")?;
        let distinct = self.eat_any(&["distinct", "all"]) == Some("distinct");
        let items = self.list(Self::item)?;
        if items.iter().any(|item| matches!(&*item.value.kind, ExprKind::Call(call) if call.name == "transform"))
            && ["using", "row", "format"].iter().any(|word| self.sees(word))
        {
            return Err(Error::unsupported("TRANSFORM … USING").at(items[0].value.at));
        }
        let from = if from.is_some() { from } else { self.after("from", Self::sources)? };
        let mut lateral_views = Vec::new();
        while let Some(view) = self.after("lateral view", Self::lateral_view)? {
            self.deepen(2)?;
            lateral_views.push(view);
        }
        let filter = self.after("where", Self::expr)?;
        let group_by = self.after("group by", Self::group_by)?;
        let having = self.after("having", Self::expr)?;
        let mut qualify = self.after("qualify", Self::expr)?;
        let window =
            |parser: &mut Self| Ok((parser.ident()?, parser.expect("as").and_then(|()| parser.window_spec())?));
        let windows = self.after("window", |parser| parser.list(window))?.unwrap_or_default();
        qualify = qualify.or(self.after("qualify", Self::expr)?);
        Ok(Select { distinct, items, from, lateral_views, filter, group_by, having, windows, qualify })
    }

    pub(super) fn item(&mut self) -> Result<Item> {
        let value = self.expr()?;
        let aliases = if self.sees("as (") && self.eat("as") {
            self.tuple(Self::ident)?
        } else {
            self.alias()?.into_iter().collect()
        };
        Ok(Item { value, aliases })
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        let mut group_by = GroupBy::default();
        let choices = self.list(|parser| parser.grouping_element(&mut group_by))?;
        let every_key = || (0..group_by.keys.len()).map(|key| vec![key]).collect_vec();
        let sets = match self.eat_any(&["with rollup", "with cube"]) {
            Some(form) => self.expand(form == "with cube", every_key())?,
            None if self.sees("grouping sets") => self.grouping_element(&mut group_by)?,
            None if group_by.sets.is_none() => return Ok(group_by),
            None => choices
                .into_iter()
                .multi_cartesian_product()
                .map(|sets| sets.concat())
                .take(MOST_GROUPING_SETS + 1)
                .collect(),
        };
        if sets.len() > MOST_GROUPING_SETS {
            return Err(self.error(format!("there are more than {MOST_GROUPING_SETS} grouping sets")));
        }
        Ok(GroupBy { sets: Some(sets), ..group_by })
    }

    /// The grouping sets of one item of `GROUP BY`, whose keys it adds.
    fn grouping_element(&mut self, group_by: &mut GroupBy) -> Result<Vec<Vec<usize>>> {
        let form = ["rollup (", "cube (", "grouping sets ("].into_iter().find(|form| self.sees(form));
        let Some(form) = form else {
            let key = if self.eat("( )") { None } else { Some(self.expr()?) };
            let keys =
                key.into_iter().flat_map(|key| if let ExprKind::Row(keys) = *key.kind { keys } else { vec![key] });
            let first = group_by.keys.len();
            group_by.keys.extend(keys);
            return Ok(vec![(first..group_by.keys.len()).collect()]);
        };
        self.eat(form.trim_end_matches(" ("));
        group_by.sets = Some(Vec::new());
        let sets = self.nested(1, |parser| parser.tuple(|parser| parser.grouping_element(group_by)))?.concat();
        if form == "grouping sets (" { Ok(sets) } else { self.expand(form == "cube (", sets) }
    }

    /// The sets of a cube or a rollup of these groups of keys.
    fn expand(&self, is_cube: bool, groups: Vec<Vec<usize>>) -> Result<Vec<Vec<usize>>> {
        Ok(match is_cube {
            true => groups.into_iter().powerset().map(|groups| groups.concat()).take(MOST_GROUPING_SETS + 1).collect(),
            false => (0..=groups.len()).rev().map(|count| groups[..count].concat()).collect(),
        })
    }

    fn ending(&mut self) -> Result<Ending> {
        let mut ending =
            Ending { order_by: self.after("order by", Self::sort_keys)?.unwrap_or_default(), ..Ending::default() };
        let clustered = self.after("cluster by", Self::keys)?.into_iter().flatten();
        ending.order_by.extend(clustered.map(|value| SortKey { value, ascends: true, nulls_first: None }));
        ending.distribute_by = self.after("distribute by", Self::keys)?.unwrap_or_default();
        ending.order_by.extend(self.after("sort by", Self::sort_keys)?.into_iter().flatten());
        if !self.eat("limit all") {
            ending.limit = self.after("limit", Self::expr)?;
        }
        if ending.limit.is_some() && self.eat(",") {
            ending.offset = ending.limit.replace(self.expr()?);
        } else {
            ending.offset = self.after("offset", Self::expr)?;
        }
        Ok(ending)
    }
}
