//! From a query's tree to DataFusion's logical plan.
//!
//! Every column gets an id that is unique in the statement, and is known to DataFusion only by that.
//! Every cast is inserted here, so DataFusion's own coercion has nothing left to decide.

mod calls;
mod decorrelate;
mod expressions;
mod from;
mod grouping;
mod joins;
mod literals;
mod names;
mod pivot;
mod plans;
mod query;
mod scope;
mod select;
mod set_operations;
mod subqueries;

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use hiveql_functions::{Context, Typed};
use hiveql_types::{Column, Type};

pub use from::QUERY_COLUMNS;
pub use scope::Field;
pub use set_operations::keep_by_counts;

use self::scope::Scope;
use crate::catalogs::Namespace;
use crate::error::Result;
use crate::resolve::Resolver;
use crate::session::State;
use crate::settings::user;
use crate::syntax::ast::{Cte, Expr, Source};

/// A plan, and the columns that users see of it.
#[derive(Clone)]
pub struct Bound {
    pub plan: LogicalPlan,
    pub fields: Vec<Field>,
}

impl Bound {
    pub fn columns(&self) -> Vec<Column> {
        self.fields.iter().map(|field| Column::new(&field.name, field.value.ty.clone())).collect()
    }

    pub fn values(&self) -> Vec<Typed> {
        self.fields.iter().map(|field| field.value.clone()).collect()
    }
}

/// A common table expression, and those that it can see.
struct CteChain {
    cte: Arc<Cte>,
    earlier: Option<Arc<CteChain>>,
    /// The rest of its `WITH` clause, which only Hive lets it see.
    later: Vec<Arc<Cte>>,
    /// How many queries lie around its definition. It sees no column of those between there and its use.
    outer: usize,
}

pub struct Binder<'a> {
    state: &'a State,
    resolver: &'a Resolver,
    pub context: Context,
    current: Namespace,
    ctes: Option<Arc<CteChain>>,
    /// The scopes of the queries that enclose this one, the innermost last.
    outer: Vec<Scope>,
    /// The views and macros being expanded, to catch one that uses itself.
    expanding: Vec<String>,
    /// Levels of subqueries, views and common table expressions.
    depth: usize,
    ids: plans::Ids,
    /// A multi-insert's source, bound once, and where it stands in the statement.
    shared_source: Option<(usize, Bound)>,
}

impl<'a> Binder<'a> {
    pub fn new(state: &'a State, resolver: &'a Resolver) -> Self {
        let semantics = state.settings.semantics();
        let context = Context {
            semantics,
            now: chrono::Utc::now().timestamp_micros() / 1000 * 1000,
            catalog: state.current.catalog.clone().unwrap_or_else(|| state.catalogs.default.clone()),
            database: state.current.levels.join("."),
            user: user(),
            trims_constants: semantics.is_hive() && state.settings.flag("hive.cbo.enable") != Some(false),
        };
        let (current, ids) = (state.current.clone(), plans::Ids::default());
        Self {
            state,
            resolver,
            context,
            current,
            ctes: None,
            outer: Vec::new(),
            expanding: Vec::new(),
            depth: 0,
            ids,
            shared_source: None,
        }
    }

    pub fn add_ctes(&mut self, ctes: &[Arc<Cte>]) {
        for (index, cte) in ctes.iter().enumerate() {
            let later = if self.context.semantics.is_hive() { ctes[index + 1..].to_vec() } else { Vec::new() };
            self.ctes = Some(Arc::new(CteChain {
                cte: cte.clone(),
                earlier: self.ctes.take(),
                later,
                outer: self.outer.len(),
            }));
        }
    }

    /// From now on, `source` stands for these rows.
    pub fn share_source(&mut self, source: &Source, rows: Bound) {
        self.shared_source = Some((source.at, rows));
    }

    /// An expression that names no column.
    pub fn standalone(&mut self, expr: &Expr) -> Result<Typed> {
        self.expr(expr, &Scope::default())
    }

    pub fn cast(&self, value: Typed, ty: &Type) -> Result<Typed> {
        Ok(hiveql_functions::coerce::cast(&self.context, value, ty)?)
    }

    /// Calls a scalar function.
    pub fn invoke(&self, name: &str, arguments: impl Into<Vec<Typed>>) -> Result<Typed> {
        Ok(hiveql_functions::Call::new(&self.context, name, arguments).run()?)
    }

    fn is_hive(&self) -> bool {
        self.context.is_hive()
    }
}
