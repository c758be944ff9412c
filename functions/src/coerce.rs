//! Casts, and the types to which values are converted without one.

use datafusion::common::{ScalarValue, plan_datafusion_err, plan_err};
use datafusion::logical_expr;
use hiveql_types::decimal::MAX_PRECISION;
use hiveql_types::{Dialect, Type, cast as kernels};

use crate::{Call, Context, Result, Typed};

/// `CAST(value AS to)`.
pub fn cast(context: &Context, value: Typed, to: &Type) -> Result<Typed> {
    let (from, semantics) = (value.ty.clone(), context.semantics);
    if !kernels::is_allowed(&from, to) {
        return plan_err!("cannot convert {from} to {to}");
    }
    let is_relabelling = match (&from, to) {
        (Type::Varchar(_), Type::String) => true,
        (Type::Char(_), Type::String) => context.is_hive(),
        (Type::Varchar(shorter), Type::Varchar(longer)) | (Type::Char(shorter), Type::Char(longer)) => {
            shorter <= longer
        }
        _ => from == *to,
    };
    if is_relabelling {
        return Ok(Typed { ty: to.clone(), ..value });
    }
    if let Some(constant) = value.constant() {
        let converted = kernels::cast(&constant.to_array()?, &from, to, semantics)?;
        return Ok(Typed::literal(ScalarValue::try_from_array(&converted, 0)?, to.clone()));
    }
    // DataFusion sees through its own casts when it skips files, so it gets those that cannot lose anything.
    let is_widening = match (from.digits(), to.digits()) {
        (Some((precision, scale)), Some((wider, finer))) => {
            (from.is_integer() || to.is_decimal()) && finer >= scale && wider - finer >= precision - scale
        }
        _ => *to == Type::Double && matches!(from, Type::TinyInt | Type::SmallInt | Type::Int | Type::Float),
    };
    if is_widening {
        return Ok(Typed::new(logical_expr::cast(value.expr, to.arrow()), to.clone()));
    }
    let (name, target) = (format!("cast_to_{to}"), to.clone());
    let call = Call::new(context, &name, [Typed::null(from.clone())]);
    Ok(call.kernel([value], to.clone(), move |arguments| {
        Ok(kernels::cast(&arguments.arrays[0], &from, &target, semantics)?)
    }))
}

/// Whether a function that takes `to` accepts `from`.
pub fn is_implicit(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Null, _) => true,
        (Type::Array(from), Type::Array(to)) => is_implicit(from, to),
        _ if from == to => true,
        _ if from.is_nested() || to.is_nested() => false,
        _ => {
            from.is_text()
                || to.is_text()
                || (from.is_numeric() && to.is_numeric())
                || (from.is_temporal() && to.is_temporal())
        }
    }
}

/// The digits that an exact number counts with beside a decimal.
pub(crate) fn digits(ty: &Type, dialect: Dialect) -> Option<(u8, u8)> {
    if *ty == Type::BigInt && dialect == Dialect::Spark { Some((20, 0)) } else { ty.digits() }
}

/// The wider of two numeric types.
pub(crate) fn wider_number(left: &Type, right: &Type, dialect: Dialect) -> Type {
    let has_decimal = left.is_decimal() || right.is_decimal();
    match (digits(left, dialect), digits(right, dialect)) {
        (Some((left_precision, left_scale)), Some((right_precision, right_scale))) if has_decimal => {
            let whole = (left_precision - left_scale).max(right_precision - right_scale);
            let scale = left_scale.max(right_scale);
            let scale = if dialect == Dialect::Hive { scale.min(MAX_PRECISION - whole) } else { scale };
            Type::Decimal(MAX_PRECISION.min(whole + scale), scale)
        }
        (Some(left_digits), Some(right_digits)) => if left_digits >= right_digits { left } else { right }.clone(),
        _ if *left == Type::Double || *right == Type::Double || (has_decimal && dialect == Dialect::Spark) => {
            Type::Double
        }
        _ => Type::Float,
    }
}

/// The type of `CASE`, `coalesce`, `array` or `UNION` over values of both types.
pub fn common(left: &Type, right: &Type, dialect: Dialect) -> Option<Type> {
    use Type::*;
    let prints_as_text = |ty: &Type| ty.is_text() || ty.is_numeric() || ty.is_temporal() || ty.is_interval();
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if left.is_numeric() && right.is_numeric() => wider_number(left, right, dialect),
        (Char(left), Char(right)) => Char(*left.max(right)),
        (Varchar(left), Varchar(right)) => Varchar(*left.max(right)),
        _ if (left.is_text() || right.is_text()) && prints_as_text(left) && prints_as_text(right) => String,
        (Instant, other) | (other, Instant) if other.is_temporal() => Instant,
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        (Array(left), Array(right)) => Type::array(common(left, right, dialect)?),
        (Map(left_key, left), Map(right_key, right)) => {
            Type::map(common(left_key, right_key, dialect)?, common(left, right, dialect)?)
        }
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let fields = left
                .iter()
                .zip(right.iter())
                .map(|((name, left), (_, right))| Some((name.clone(), common(left, right, dialect)?)));
            Struct(fields.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// The common type of all the types.
pub fn common_of<'a>(context: &Context, types: impl IntoIterator<Item = &'a Type>) -> Result<Type> {
    types.into_iter().try_fold(Type::Null, |so_far, ty| {
        common(&so_far, ty, context.semantics.dialect)
            .ok_or_else(|| plan_datafusion_err!("{so_far} and {ty} have no common type; cast one of them"))
    })
}

/// The values, all converted to their common type.
pub fn unify(context: &Context, values: Vec<Typed>) -> Result<(Vec<Typed>, Type)> {
    let ty = common_of(context, values.iter().map(|value| &value.ty))?;
    Ok((values.into_iter().map(|value| cast(context, value, &ty)).collect::<Result<_>>()?, ty))
}

/// The type in which `=` and `<` compare values of two types.
pub fn comparable(left: &Type, right: &Type, dialect: Dialect) -> Option<Type> {
    use Type::*;
    let is_hive = dialect == Dialect::Hive;
    Some(match (left, right) {
        (Null, Null) => Boolean,
        (Null, other) | (other, Null) => other.clone(),
        (Char(left), Char(right)) => Char(*left.max(right)),
        (Date, other) | (other, Date) if other.is_numeric() && is_hive => String,
        _ if left.is_text() && right.is_text() => String,
        (text, other) | (other, text) if text.is_text() && !other.is_nested() => match other {
            Decimal(..) => Double,
            _ if is_hive && (other.is_numeric() || *other == Boolean) => Double,
            other => other.clone(),
        },
        (Boolean, other) | (other, Boolean) if other.is_numeric() => other.clone(),
        (Timestamp, other) | (other, Timestamp) if other.is_numeric() && is_hive => Double,
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let fields = left
                .iter()
                .zip(right.iter())
                .map(|((name, left), (_, right))| Some((name.clone(), comparable(left, right, dialect)?)));
            Struct(fields.collect::<Option<_>>()?)
        }
        _ => return common(left, right, dialect),
    })
}

/// A value where a condition is needed.
pub fn condition(context: &Context, value: Typed) -> Result<Typed> {
    match value.ty {
        Type::Boolean | Type::Null => cast(context, value, &Type::Boolean),
        ty => plan_err!("a condition must be boolean, not {ty}"),
    }
}
