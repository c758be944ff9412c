//! Table-generating functions. Each gives an array with a struct for each row, which the engine unnests.

use std::sync::Arc;

use arrow::array::Array;
use datafusion::common::plan_err;
use hiveql_types::{Type, struct_array};
use itertools::Itertools;

use crate::lists::{Lists, Picks};
use crate::scalar::{json, map};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

pub const FUNCTIONS: &[Function] = &[
    function(
        "explode|explode_outer(collection)",
        "A row for each element or entry. The `_outer` forms give a row of NULL for none.",
        |call| explode(call, false),
    ),
    function("posexplode|posexplode_outer(collection)", "Like `explode`, with each element's place from 0.", |call| {
        explode(call, true)
    }),
    function(
        "inline|inline_outer(structs)",
        "A row for each struct of an array, with a column for each field.",
        |call| match call.element(0)? {
            Type::Struct(_) => Ok(call.get(0)),
            _ => Err(call.mismatch(0, "an array of structs")),
        },
    ),
    function("stack(rows, value[, ...])", "The values, dealt into that many rows.", |call| {
        let (rows, values) = (call.constant_integer(0)?, &call.arguments[1..]);
        let Ok(rows @ 1..=1_000_000) = usize::try_from(rows) else {
            return plan_err!("stack makes 1 to 1,000,000 rows, not {rows}");
        };
        let width = values.len().div_ceil(rows);
        let value = |index: usize| values.get(index).cloned().unwrap_or(Typed::null(Type::Null));
        let row = |row: usize| {
            map::structure(
                &call,
                (0..width).map(|column| (format!("col{column}"), value(row * width + column))).collect(),
            )
        };
        let mixes_text = |column| {
            values
                .iter()
                .skip(column)
                .step_by(width)
                .filter(|value| value.ty != Type::Null)
                .map(|value| value.ty.is_text())
                .dedup()
                .count()
                > 1
        };
        if let Some(column) = (0..width).find(|column| mixes_text(*column)) {
            return plan_err!("column {} of stack mixes strings with other values", column + 1);
        }
        call.invoke("array", (0..rows).map(row).collect_vec())
    }),
    function("json_tuple(json, key[, ...])", "One row with the text under each key of a JSON object.", |call| {
        call.invoke("array", [json::tuple(&call)?])
    }),
    function(
        "parse_url_tuple(url, part[, ...])",
        "One row with each part of a URL. `QUERY:key` names a key of the query.",
        |call| {
            let parts = (1..call.arguments.len()).map(|index| {
                let arguments = match call.arguments[index].as_text().and_then(|part| part.strip_prefix("QUERY:")) {
                    Some(key) => vec![call.get(0), "QUERY".into(), key.into()],
                    None => vec![call.get(0), call.get(index)],
                };
                Ok((format!("c{}", index - 1), call.invoke("parse_url", arguments)?))
            });
            call.invoke("array", [map::structure(&call, parts.collect::<Result<_>>()?)])
        },
    ),
    function("replicate_rows(count, value[, ...])", "That many rows of the count and the values.", |call| {
        call.invoke("array_repeat", [call.invoke("struct", call.arguments.clone())?, call.get(0)])
    }),
];

fn explode(call: Call, with_places: bool) -> Result<Typed> {
    let is_map = matches!(call.ty(0), Type::Map(..));
    let (lists, element) = if is_map {
        call.with([map::entries(&call)?]).array(0)?
    } else {
        call.array(0).map_err(|_| call.mismatch(0, "an array or a map"))?
    };
    let value_name = if with_places && call.is_hive() { "val" } else { "col" };
    let values = if is_map { element.fields().to_vec() } else { vec![(value_name.to_owned(), element)] };
    let ty = Type::structure(with_places.then(|| ("pos".to_owned(), Type::Int)).into_iter().chain(values));
    Ok(call.kernel([lists], Type::array(ty.clone()), move |arguments| {
        let (mut lists, mut columns) = (Lists::new(&arguments.arrays[0]), Vec::new());
        if with_places {
            let picks = Picks::new(arguments.rows, |row| lists.get(row))?;
            columns.push(Arc::new(picks.places()) as _);
            lists = Lists::new(&picks.lists(&lists.values)?);
        }
        match is_map {
            true => columns.extend_from_slice(arrow::array::AsArray::as_struct(&lists.values).columns()),
            false => columns.push(lists.values.clone()),
        }
        lists.with_values(struct_array(&ty, columns, None, lists.values.len())?)
    }))
}
