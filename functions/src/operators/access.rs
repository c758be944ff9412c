//! `a.b` and `a[i]`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::{is_null, nullif, take};
use datafusion::common::plan_err;
use datafusion::logical_expr::Expr;
use hiveql_types::{Type, list_array};
use itertools::Itertools;

use super::comparable_pair;
use crate::lists::{Lists, matcher};
use crate::rows::Reader;
use crate::{Call, Context, Result, Typed};

/// A struct's field by name or, of an array of structs, the array of that field.
pub fn field(context: &Context, value: Typed, name: &str) -> Result<Typed> {
    let fields = match &value.ty {
        Type::Struct(fields) => fields,
        Type::Array(element) if let Type::Struct(fields) = element.as_ref() => fields,
        other => return plan_err!("`.{name}` needs a struct, not {other}"),
    };
    match fields.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)) {
        Some(index) => Ok(field_at(context, value, index)),
        None => {
            plan_err!("there is no field `{name}`; the fields are {}", fields.iter().map(|(name, _)| name).format(", "))
        }
    }
}

pub fn field_at(context: &Context, value: Typed, index: usize) -> Typed {
    let ty = match &value.ty {
        Type::Array(element) => Type::array(element.fields()[index].1.clone()),
        other => other.fields()[index].1.clone(),
    };
    if let Expr::ScalarFunction(made) = &value.expr
        && made.name() == crate::scalar::map::STRUCT
    {
        return Typed { expr: made.args[index].clone(), ty };
    }
    let call = Call::new(context, "field", [(index as i64).into()]);
    call.kernel([value, call.get(0)], ty, move |arguments| match arguments.arrays[0].as_list_opt::<i32>() {
        Some(lists) => Ok(list_array(lists.offsets().clone(), child(lists.values(), index)?, lists.nulls().cloned())?),
        None => child(&arguments.arrays[0], index),
    })
}

fn child(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let child = structs.as_struct().column(index);
    Ok(if structs.null_count() == 0 || child.data_type().is_null() {
        Arc::clone(child)
    } else {
        nullif(child, &is_null(structs)?)?
    })
}

/// An array's element, counted from 0, or a map's value. NULL if there is none.
pub fn subscript(context: &Context, value: Typed, key: Typed) -> Result<Typed> {
    let call = Call::new(context, "subscript", [value, key]);
    match call.ty(0).clone() {
        Type::Null => Ok(call.get(0)),
        Type::Array(element) => {
            Ok(call.kernel([call.get(0), call.argument(1, &Type::BigInt)?], element.as_ref().clone(), |arguments| {
                let (lists, indexes) = (Lists::new(&arguments.full(0)?), Reader::<i64>::new(&arguments.arrays[1])?);
                let places: UInt32Array = (0..arguments.rows)
                    .map(|row| Some(lists.get(row)?.nth(indexes.get(row)?.try_into().ok()?)? as u32))
                    .collect();
                Ok(take(&lists.values, &places, None)?)
            }))
        }
        Type::Map(key, value) => {
            let (_, wanted) = comparable_pair(context, Typed::null(key.as_ref().clone()), call.get(1))?;
            // Converting the keys could make one NULL, so text keys meet the subscript as text.
            let wanted = if key.is_text() { call.cast(call.get(1), &key)? } else { wanted };
            let map = call.cast(call.get(0), &Type::Map(wanted.ty.clone().into(), value.clone()))?;
            Ok(call.kernel([map, wanted], value.as_ref().clone(), |arguments| {
                let maps = arguments.full(0)?;
                let (keys, is_wanted) = (Lists::keys(&maps), matcher(maps.as_map().keys(), &arguments.arrays[1])?);
                let places: UInt32Array = (0..arguments.rows)
                    .map(|row| Some(keys.get(row)?.find(|at| is_wanted(*at, row))? as u32))
                    .collect();
                Ok(take(maps.as_map().values(), &places, None)?)
            }))
        }
        Type::Struct(_) if let Some(name) = call.arguments[1].as_text() => field(context, call.get(0), name),
        other => plan_err!("`[…]` needs an array or a map, not {other}"),
    }
}
