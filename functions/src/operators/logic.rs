use datafusion::logical_expr::{Case, Expr};
use hiveql_types::Type;

use crate::{Context, Result, Typed, coerce};

/// Joins the conditions in a balanced tree, so that thousands of them need no deep recursion.
fn joined(mut conditions: Vec<Typed>, join: fn(Expr, Expr) -> Expr, neutral: bool) -> Typed {
    if conditions.len() <= 1 {
        return conditions.pop().unwrap_or(neutral.into());
    }
    let right = conditions.split_off(conditions.len() / 2);
    Typed::new(join(joined(conditions, join, neutral).expr, joined(right, join, neutral).expr), Type::Boolean)
}

pub fn all(conditions: impl Into<Vec<Typed>>) -> Typed {
    joined(conditions.into(), Expr::and, true)
}

pub fn any(conditions: impl Into<Vec<Typed>>) -> Typed {
    joined(conditions.into(), Expr::or, false)
}

pub fn not(condition: Typed) -> Typed {
    Typed::new(!condition.expr, Type::Boolean)
}

pub fn is_null(value: Typed) -> Typed {
    Typed::new(value.expr.is_null(), Type::Boolean)
}

/// `CASE WHEN … THEN … ELSE … END`. A result is computed only for the rows that take its branch.
pub fn case(context: &Context, branches: Vec<(Typed, Typed)>, otherwise: Option<Typed>) -> Result<Typed> {
    let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    results.push(otherwise.unwrap_or(Typed::null(Type::Null)));
    let (mut results, ty) = coerce::unify(context, results)?;
    let otherwise = results.pop().map(|result| Box::new(result.expr));
    let branches = conditions
        .into_iter()
        .zip(results)
        .map(|(condition, result)| Ok((Box::new(coerce::condition(context, condition)?.expr), Box::new(result.expr))));
    let case = Expr::Case(Case::new(None, branches.collect::<Result<_>>()?, otherwise));
    Ok(if ty == Type::Null { Typed::null(ty) } else { Typed::new(case, ty) })
}
