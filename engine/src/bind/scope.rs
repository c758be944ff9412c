//! What names mean at a place in a query.

use std::sync::Arc;

use datafusion::logical_expr::{Expr, LogicalPlan};
use hiveql_functions::Typed;
use itertools::Itertools;

use super::grouping::Grouping;
use crate::error::{Error, Result};
use crate::syntax::ast::{Ident, WindowSpec};

/// A column as users know it.
#[derive(Debug, Clone)]
pub struct Field {
    /// What may qualify it: a table's catalog, database and name, or an alias.
    pub table: Vec<String>,
    pub name: String,
    pub value: Typed,
    pub visibility: Visibility,
    pub is_partition: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Always,
    /// Left out of `*`.
    Virtual,
    /// One side of a `USING` column, which needs its table's name.
    Qualified,
}

impl Field {
    pub fn new(name: impl Into<String>, value: Typed) -> Self {
        Self { table: Vec::new(), name: name.into(), value, visibility: Visibility::Always, is_partition: false }
    }

    pub fn is_of(&self, qualifier: &[Ident]) -> bool {
        let same =
            |(own, written): (&String, &Ident)| written.is(own) || (own == "hive" && written.is("spark_catalog"));
        qualifier.len() <= self.table.len() && self.table.iter().rev().zip(qualifier.iter().rev()).all(same)
    }

    pub fn shown(&self) -> String {
        self.table.last().map_or(self.name.clone(), |table| format!("{table}.{}", self.name))
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub fields: Arc<[Field]>,
    /// The rows that the fields come from, for subqueries that need to know their values.
    pub rows: Option<Arc<LogicalPlan>>,
    /// Names that win over the fields: parameters of lambdas, and select-list aliases in `ORDER BY`.
    pub preferred: Vec<Field>,
    /// Names that count only where no field has them: select-list aliases elsewhere.
    pub fallback: Vec<Field>,
    pub grouping: Option<Arc<Grouping>>,
    pub windows: Arc<[(Ident, WindowSpec)]>,
    pub lambda_depth: usize,
}

impl Scope {
    pub fn new(fields: &[Field], rows: &LogicalPlan) -> Self {
        Self { fields: fields.into(), rows: Some(Arc::new(rows.clone())), ..Self::default() }
    }

    /// The field that a dotted name starts with, and how many of its parts that takes. The rest name struct fields.
    pub fn resolve(&self, parts: &[Ident]) -> Result<Option<(&Field, usize)>> {
        // A table's name wins over a struct column's, also where an alias has it.
        for (index, name) in parts.iter().enumerate().take(4).rev() {
            for fields in [&self.preferred[..], &self.fields, &self.fallback] {
                let is_meant = |field: &&Field| {
                    name.is(&field.name)
                        && field.is_of(&parts[..index])
                        && (index > 0 || field.visibility != Visibility::Qualified)
                };
                let found = fields.iter().filter(is_meant).collect_vec();
                if !found.iter().map(|field| &field.value).all_equal() {
                    let choices = found.iter().map(|field| format!("`{}`", field.shown())).join(" or ");
                    return Err(Error::invalid(format!(
                        "the column `{}` is ambiguous: it could be {choices}",
                        name.text
                    ))
                    .at(name.at));
                }
                if let Some(field) = found.first() {
                    return Ok(Some((field, index + 1)));
                }
            }
        }
        Ok(None)
    }

    /// What `*` or `t.*` stands for.
    pub fn star(&self, qualifier: &[Ident]) -> Vec<Field> {
        let is_shown = |field: &&Field| {
            field.visibility == Visibility::Always
                || (field.visibility == Visibility::Qualified && !qualifier.is_empty())
        };
        self.fields.iter().filter(|field| field.is_of(qualifier)).filter(is_shown).cloned().collect()
    }

    pub fn is_partition(&self, expr: &Expr) -> bool {
        self.fields.iter().any(|field| field.is_partition && field.value.expr == *expr)
    }
}
