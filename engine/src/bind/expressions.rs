use std::sync::Arc;

use arrow::datatypes::Field as ArrowField;
use datafusion::logical_expr::Expr as Planned;
use hiveql_catalogs::hive::partition_name;
use hiveql_functions::operators::{self, Comparison, is_null, not};
use hiveql_functions::{Typed, coerce, with_single_draw};
use hiveql_types::Type;
use itertools::Itertools;

use super::Binder;
use super::plans::{self, contains};
use super::scope::Scope;
use crate::error::{At, Error, Result};
use crate::syntax::ast::{Expr, ExprKind, Name};

impl Binder<'_> {
    #[recursive::recursive]
    pub(super) fn expr(&mut self, expr: &Expr, scope: &Scope) -> Result<Typed> {
        self.expr_kind(expr, scope).at(expr.at)
    }

    pub(super) fn exprs(&mut self, exprs: &[Expr], scope: &Scope) -> Result<Vec<Typed>> {
        exprs.iter().map(|expr| self.expr(expr, scope)).collect()
    }

    pub(super) fn condition(&mut self, expr: &Expr, scope: &Scope) -> Result<Typed> {
        let value = self.expr(expr, scope)?;
        // Hive's optimizer takes any primitive for a condition.
        let value = if self.is_hive() && (value.ty.is_numeric() || value.ty.is_text()) && value.constant().is_none() {
            self.cast(value, &Type::Boolean)?
        } else {
            value
        };
        coerce::condition(&self.context, value).at(expr.at)
    }

    /// A condition on single rows, in the clause of that name.
    pub(super) fn row_condition(&mut self, expr: &Expr, scope: &Scope, clause: &str) -> Result<Typed> {
        self.condition(expr, scope).and_then(|condition| of_single_rows(condition, clause)).at(expr.at)
    }

    fn expr_kind(&mut self, expr: &Expr, scope: &Scope) -> Result<Typed> {
        Ok(match &*expr.kind {
            ExprKind::Null => Typed::null(Type::Null),
            ExprKind::Boolean(truth) => (*truth).into(),
            ExprKind::Number(written) => self.number(written)?,
            ExprKind::Text(text) => text.as_str().into(),
            ExprKind::TypedText(ty, text) => self.typed_text(ty, text)?,
            ExprKind::Interval(amount, unit) => {
                let amount = if let ExprKind::Text(text) = &*amount.kind {
                    self.typed_text(&Type::Decimal(27, 9), text)?
                } else {
                    self.expr(amount, scope)?
                };
                operators::interval(&self.context, amount, unit)?
            }
            ExprKind::Column(name) => self.column(name, scope)?,
            ExprKind::Star(_) => {
                return Err(Error::invalid("`*` can stand only in a select list, or as a function's argument"));
            }
            ExprKind::Lambda(..) => return Err(Error::invalid("a lambda cannot stand here")),
            ExprKind::Field(value, name) => self
                .expr(value, scope)
                .and_then(|value| operators::field(&self.context, value, &name.text).at(name.at))?,
            ExprKind::Subscript(value, key) => {
                let (value, key) = (self.expr(value, scope)?, self.expr(key, scope)?);
                operators::subscript(&self.context, value, key)?
            }
            ExprKind::Row(values) => self.exprs(values, scope).and_then(|values| self.invoke("struct", values))?,
            ExprKind::Call(call) => self.scalar_call(call, scope)?,
            ExprKind::Cast { value, ty, is_try } => {
                let value = self.expr(value, scope)?;
                // Spark's answer depends on the units that the interval was written in, which its type here does not keep.
                if value.ty.is_interval() && !self.is_hive() && (ty.is_text() || ty.is_integer()) {
                    return Err(
                        Error::unsupported(format!("casting an interval to {ty} in the spark dialect")).at(expr.at)
                    );
                }
                self.explicit_cast(value, ty, *is_try)?
            }
            ExprKind::Arithmetic(left, operation, right) => {
                let values = [self.expr(left, scope)?, self.expr(right, scope)?];
                // Beside a decimal, Spark counts the digits of a literal, but those of the type of any other constant.
                let [left, right] = [(left, 0), (right, 1)].map(|(written, side)| match values[side].ty.digits() {
                    Some((digits, 0))
                        if !self.is_hive()
                            && values[1 - side].ty.is_decimal()
                            && values[side].ty.is_integer()
                            && !matches!(*written.kind, ExprKind::Number(_)) =>
                    {
                        self.cast(values[side].clone(), &Type::Decimal(if digits == 19 { 20 } else { digits }, 0))
                    }
                    _ => Ok(values[side].clone()),
                });
                operators::arithmetic(&self.context, left?, *operation, right?)?
            }
            ExprKind::Compare(left, comparison, right) => {
                let (left, right) = (self.expr(left, scope)?, self.expr(right, scope)?);
                self.compare(left, *comparison, right, scope)?
            }
            ExprKind::And(conditions) => operators::all(
                conditions.iter().map(|condition| self.condition(condition, scope)).collect::<Result<Vec<_>>>()?,
            ),
            ExprKind::Or(conditions) => operators::any(
                conditions.iter().map(|condition| self.condition(condition, scope)).collect::<Result<Vec<_>>>()?,
            ),
            ExprKind::Not(condition) => not(self.condition(condition, scope)?),
            ExprKind::Case { subject: None, branches, otherwise } => {
                self.case(None, branches, otherwise.as_ref(), scope)?
            }
            ExprKind::Case { subject: Some(subject), branches, otherwise } => {
                with_single_draw(&self.context.clone(), self.expr(subject, scope)?, |subject| {
                    self.case(Some(subject), branches, otherwise.as_ref(), scope)
                })?
            }
            ExprKind::Between(value, low, high) => {
                let (value, low, high) = (self.expr(value, scope)?, self.expr(low, scope)?, self.expr(high, scope)?);
                with_single_draw(&self.context, value, |value| {
                    let above = self.compare(value.clone(), Comparison::GreaterOrEqual, low, scope)?;
                    Ok::<_, Error>(operators::all([above, self.compare(value, Comparison::LessOrEqual, high, scope)?]))
                })?
            }
            ExprKind::InList(value, list) => {
                let (value, mut list) = (self.expr(value, scope)?, self.exprs(list, scope)?);
                let names_null = list.extract_if(.., |item| is_default_partition(&value, item, scope)).count() > 0;
                let null_test = names_null.then(|| is_null(value.clone()));
                let listed =
                    with_single_draw(&self.context, value, |value| operators::in_list(&self.context, value, list))?;
                operators::any(null_test.into_iter().chain([listed]).collect_vec())
            }
            ExprKind::Any(value, comparison, query) => self.any_subquery(value, *comparison, query, scope)?,
            ExprKind::Exists(query) => self.exists_subquery(query, scope)?,
            ExprKind::Scalar(query) => self.scalar_subquery(query, scope)?,
        })
    }

    fn compare(&self, left: Typed, comparison: Comparison, right: Typed, scope: &Scope) -> Result<Typed> {
        let partition = [(&left, &right), (&right, &left)]
            .into_iter()
            .find(|(column, text)| is_default_partition(column, text, scope));
        Ok(match (partition, comparison) {
            (Some((column, _)), Comparison::Equal | Comparison::Same) => is_null(column.clone()),
            (Some((column, _)), Comparison::NotEqual) => not(is_null(column.clone())),
            _ => operators::compare(&self.context, left, comparison, right)?,
        })
    }

    fn case(
        &mut self,
        subject: Option<Typed>,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
        scope: &Scope,
    ) -> Result<Typed> {
        let branches = branches.iter().map(|(test, result)| {
            let condition = match &subject {
                Some(subject) => self
                    .expr(test, scope)
                    .and_then(|value| self.compare(subject.clone(), Comparison::Equal, value, scope))
                    .at(test.at)?,
                None => self.condition(test, scope)?,
            };
            Ok((condition, self.expr(result, scope)?))
        });
        let branches = branches.collect::<Result<_>>()?;
        let otherwise = otherwise.map(|otherwise| self.expr(otherwise, scope)).transpose()?;
        Ok(operators::case(&self.context, branches, otherwise)?)
    }

    fn explicit_cast(&self, value: Typed, ty: &Type, is_try: bool) -> Result<Typed> {
        // Spark applies a length only where a table stores the value.
        let ty = &ty.map_primitives(&|ty| if ty.is_text() && !self.is_hive() { Type::String } else { ty.clone() });
        let converted = self.cast(value.clone(), ty)?;
        if !is_try || !ty.is_integer() {
            return Ok(converted);
        }
        let is_exact = match value.ty.is_text() {
            true => not(self.invoke("contains", [value, ".".into()])?),
            false => self.fits(value, converted.clone())?,
        };
        Ok(operators::case(&self.context, vec![(is_exact, converted)], None)?)
    }

    /// Whether a number survives its cast to an integer type, but for its fraction.
    pub fn fits(&self, value: Typed, converted: Typed) -> Result<Typed> {
        let whole = |value| self.cast(value, &Type::Decimal(38, 0));
        let cut = if value.ty.is_numeric() { self.invoke("trunc", [value])? } else { self.cast(value, &Type::BigInt)? };
        Ok(operators::compare(&self.context, whole(cut)?, Comparison::Equal, whole(converted)?)?)
    }

    fn column(&mut self, name: &Name, scope: &Scope) -> Result<Typed> {
        let mut found = scope.resolve(&name.0)?.map(|(field, taken)| (field.value.clone(), taken));
        for outer in self.outer.iter().rev() {
            if found.is_none()
                && let Some((field, taken)) = outer.resolve(&name.0)?
            {
                found = Some((as_outer(field.value.clone(), outer)?, taken));
            }
        }
        let Some((value, taken)) = found else { return self.word(name, scope) };
        name.0[taken..]
            .iter()
            .try_fold(value, |value, part| operators::field(&self.context, value, &part.text).at(part.at))
    }

    /// A name that is no column.
    fn word(&mut self, name: &Name, scope: &Scope) -> Result<Typed> {
        let word = name.to_string().to_lowercase();
        match word.as_str() {
            "current_date" | "current_timestamp" | "current_user" | "localtimestamp" => self.invoke(&word, []),
            "grouping__id" => self.grouping_bits(None, scope),
            "block__offset__inside__file" | "row__id" | "row__offset__inside__block" => {
                Err(Error::unsupported(format!("the virtual column {}", word.to_uppercase())))
            }
            _ => {
                let known = scope.fields.iter().chain(&scope.preferred).chain(&scope.fallback);
                let spellings = known.map(|field| if name.0.len() > 1 { field.shown() } else { field.name.clone() });
                Err(Error::invalid(format!("there is no column `{name}`")).suggesting(&word, spellings))
            }
        }
    }
}

/// Hive keeps a NULL partition value as a text, which scripts compare with.
fn is_default_partition(column: &Typed, text: &Typed, scope: &Scope) -> bool {
    text.as_text() == Some(partition_name::DEFAULT) && scope.is_partition(&column.expr)
}

/// A value of an enclosing query, as a subquery refers to it.
fn as_outer(mut value: Typed, outer: &Scope) -> Result<Typed> {
    plans::replace(&mut value.expr, |part| match (part, &outer.rows) {
        (Planned::Column(column), Some(rows))
            if let Ok((_, field)) = rows.schema().qualified_field_from_column(column) =>
        {
            Ok(Some(Planned::OuterReferenceColumn(
                Arc::new(ArrowField::new(&column.name, field.data_type().clone(), true)),
                column.clone(),
            )))
        }
        (Planned::Column(_) | Planned::AggregateFunction(_) | Planned::WindowFunction(_), _) => {
            Err(Error::unsupported("a subquery that uses this value of its enclosing query"))
        }
        _ => Ok(None),
    })?;
    Ok(value)
}

pub(super) fn of_single_rows(value: Typed, clause: &str) -> Result<Typed> {
    match contains(&value.expr, |part| matches!(part, Planned::AggregateFunction(_) | Planned::WindowFunction(_))) {
        true => Err(Error::invalid(format!("an aggregate or window function cannot stand in {clause}"))),
        false => Ok(value),
    }
}
