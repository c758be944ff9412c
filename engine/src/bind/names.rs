//! The names of columns that have no alias.

use hiveql_functions::operators::Comparison;
use itertools::Itertools;

use super::Binder;
use crate::syntax::ast::{Expr, ExprKind};

impl Binder<'_> {
    /// Hive numbers such columns, and Spark names them by their expression.
    pub(super) fn default_name(&self, expr: &Expr, position: usize) -> String {
        match &*expr.kind {
            ExprKind::Column(name) => self.spelt(&name.last().text),
            ExprKind::Field(_, name) => self.spelt(&name.text),
            _ if self.is_hive() => format!("_c{position}"),
            ExprKind::Cast { value, .. } if matches!(*value.kind, ExprKind::Column(_)) => {
                self.default_name(value, position)
            }
            _ => text(expr),
        }
    }

    pub(super) fn spelt(&self, name: &str) -> String {
        if self.is_hive() { name.to_lowercase() } else { name.to_owned() }
    }
}

fn list(exprs: &[Expr], separator: &str) -> String {
    exprs.iter().map(text).join(separator)
}

#[recursive::recursive]
fn text(expr: &Expr) -> String {
    match &*expr.kind {
        ExprKind::Null => "NULL".into(),
        ExprKind::Boolean(truth) => truth.to_string(),
        ExprKind::Number(text) | ExprKind::Text(text) => text.clone(),
        ExprKind::TypedText(ty, text) => {
            format!("{} '{text}'", ty.to_string().split(' ').next().unwrap_or_default().to_uppercase())
        }
        ExprKind::Interval(amount, unit) => format!("INTERVAL '{}' {}", text(amount), unit.to_uppercase()),
        ExprKind::Column(name) => name.last().text.clone(),
        ExprKind::Star(_) => "1".into(),
        ExprKind::Field(value, name) => format!("{}.{}", text(value), name.text),
        ExprKind::Subscript(value, key) => format!("{}[{}]", text(value), text(key)),
        ExprKind::Row(values) => format!("struct({})", list(values, ", ")),
        ExprKind::Call(call) => match (call.name.as_str(), &call.arguments[..]) {
            ("negative", [value]) => format!("(- {})", text(value)),
            ("isnull", [value]) => format!("({} IS NULL)", text(value)),
            (name, arguments) => {
                format!("{name}({}{})", if call.distinct { "DISTINCT " } else { "" }, list(arguments, ", "))
            }
        },
        ExprKind::Lambda(_, body) => format!("lambdafunction({})", text(body)),
        ExprKind::Cast { value, ty, is_try: _ } => {
            format!("CAST({} AS {})", text(value), ty.to_string().to_uppercase())
        }
        ExprKind::Arithmetic(left, operation, right) => {
            format!("({} {} {})", text(left), operation.symbol(), text(right))
        }
        ExprKind::Compare(left, Comparison::NotEqual, right) => format!("(NOT ({} = {}))", text(left), text(right)),
        ExprKind::Compare(left, comparison, right) => format!(
            "({} {} {})",
            text(left),
            ["=", "<>", "<", "<=", ">", ">=", "<=>"][*comparison as usize],
            text(right)
        ),
        ExprKind::And(conditions) => format!("({})", list(conditions, " AND ")),
        ExprKind::Or(conditions) => format!("({})", list(conditions, " OR ")),
        ExprKind::Not(condition) => format!("(NOT {})", text(condition)),
        ExprKind::Case { subject, branches, otherwise } => {
            let subject = subject.iter().map(|subject| format!(" {}", text(subject)));
            let branches = branches.iter().map(|(test, result)| format!(" WHEN {} THEN {}", text(test), text(result)));
            format!(
                "CASE{} END",
                subject
                    .chain(branches)
                    .chain(otherwise.iter().map(|otherwise| format!(" ELSE {}", text(otherwise))))
                    .join("")
            )
        }
        ExprKind::Between(value, low, high) => {
            format!("(({0} >= {1}) AND ({0} <= {2}))", text(value), text(low), text(high))
        }
        ExprKind::InList(value, items) => format!("({} IN ({}))", text(value), list(items, ", ")),
        ExprKind::Any(value, ..) => format!("({} IN (listquery()))", text(value)),
        ExprKind::Exists(_) => "exists()".into(),
        ExprKind::Scalar(_) => "scalarsubquery()".into(),
    }
}
