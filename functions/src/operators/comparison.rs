use datafusion::common::{plan_datafusion_err, plan_err};
use datafusion::logical_expr::{Operator, binary_expr};
use hiveql_types::{Type, parse};
use itertools::Itertools;

use super::{all, any, field_at};
use crate::{Context, Result, Typed, coerce};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `<=>`, by which NULL equals NULL.
    Same,
}

/// Hive reads a constant as the type of the column that it is compared with, where it can.
fn adapted_type(column: &Typed, constant: &Typed) -> Option<Type> {
    let is_whole_number = |text: &str| !text.contains('.') && parse::integer(text.as_bytes()).is_some();
    match column.ty {
        _ if column.constant().is_some() || constant.constant().is_none() => None,
        Type::Float if constant.ty.is_numeric() || constant.ty.is_text() => Some(Type::Float),
        _ => (column.ty.is_integer() && constant.as_text().is_some_and(is_whole_number)).then_some(Type::BigInt),
    }
}

fn comparison_type(context: &Context, left: &Typed, right: &Typed) -> Result<Type> {
    // A constant is padded to the length of a CHAR, so spaces at its end do not count. Hive does it only for a column.
    let padded = |column: &Typed, constant: &Typed| {
        let is_padded = matches!(column.ty, Type::Char(_)) && !(context.is_hive() && column.constant().is_some());
        (is_padded && constant.as_text().is_some()).then_some(Type::Char(u16::MAX.into()))
    };
    let adapt =
        |column, constant| padded(column, constant).or(adapted_type(column, constant).filter(|_| context.is_hive()));
    let adapted = adapt(left, right).or_else(|| adapt(right, left));
    let ty = adapted.or_else(|| coerce::comparable(&left.ty, &right.ty, context.semantics.dialect));
    ty.ok_or_else(|| plan_datafusion_err!("cannot compare {} with {}", left.ty, right.ty))
}

/// Both values in the type in which they are compared.
pub fn comparable_pair(context: &Context, left: Typed, right: Typed) -> Result<(Typed, Typed)> {
    let ty = comparison_type(context, &left, &right)?;
    Ok((coerce::cast(context, left, &ty)?, coerce::cast(context, right, &ty)?))
}

pub fn compare(context: &Context, left: Typed, comparison: Comparison, right: Typed) -> Result<Typed> {
    let operator = match comparison {
        Comparison::Equal => Operator::Eq,
        Comparison::NotEqual => Operator::NotEq,
        Comparison::Less => Operator::Lt,
        Comparison::LessOrEqual => Operator::LtEq,
        Comparison::Greater => Operator::Gt,
        Comparison::GreaterOrEqual => Operator::GtEq,
        Comparison::Same => Operator::IsNotDistinctFrom,
    };
    let (left, right) = comparable_pair(context, left, right)?;
    Ok(Typed::new(binary_expr(left.expr, operator, right.expr), Type::Boolean))
}

/// `value IN (list)`.
pub fn in_list(context: &Context, value: Typed, list: Vec<Typed>) -> Result<Typed> {
    if let Type::Struct(fields) = &value.ty {
        return any_row_equal(context, &value, fields.len(), list);
    }
    // Hive compares with each item as `=` would. Spark first brings them all to one type.
    let types: Vec<Type> = match context.is_hive() || matches!(value.ty, Type::Char(_)) {
        true => list.iter().map(|item| comparison_type(context, &value, item)).try_collect()?,
        false => vec![coerce::common_of(context, list.iter().chain([&value]).map(|item| &item.ty))?; list.len()],
    };
    let distinct_types = types.iter().unique().cloned().collect_vec();
    let mut by_type = types.into_iter().zip(list).into_group_map();
    let tests = distinct_types.into_iter().map(|ty| {
        let items = by_type.remove(&ty).into_iter().flatten();
        let ty = if ty == Type::Null { Type::Boolean } else { ty };
        let items = items.map(|item| Ok(coerce::cast(context, item, &ty)?.expr)).collect::<Result<_>>()?;
        Ok(Typed::new(coerce::cast(context, value.clone(), &ty)?.expr.in_list(items, false), Type::Boolean))
    });
    tests.collect::<Result<Vec<_>>>().map(any)
}

fn any_row_equal(context: &Context, row: &Typed, width: usize, list: Vec<Typed>) -> Result<Typed> {
    let comparison = if context.is_hive() { Comparison::Equal } else { Comparison::Same };
    let tests = list.into_iter().map(|item| {
        if item.ty.fields().len() != width {
            return plan_err!("cannot compare {} with {}", row.ty, item.ty);
        }
        let fields = (0..width).map(|index| {
            compare(context, field_at(context, row.clone(), index), comparison, field_at(context, item.clone(), index))
        });
        fields.collect::<Result<Vec<_>>>().map(all)
    });
    tests.collect::<Result<Vec<_>>>().map(any)
}
