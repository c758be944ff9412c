mod text;

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, BooleanArray, StringViewArray, StringViewBuilder};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::common::plan_datafusion_err;
use hiveql_types::print::{self, Printer, Style};
use hiveql_types::{Semantics, Type, cast, list_array, map_array, parse, struct_array};
use itertools::Itertools;

use self::text::{Json, children};
use crate::java::Compiled;
use crate::rows::{Reader, Str, Strings};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

pub const FUNCTIONS: &[Function] = &[
    function("get_json_object(json, path)", "The value at a path like `$.a[0].b`, as text.", |call| {
        let is_hive = call.is_hive();
        let path = Compiled::new(&call, 1, move |path| Ok(steps(path, is_hive)))?;
        rows!(call, try |json: Str, source: Str| -> Str { path.with(source, |steps| extract(json, steps.as_ref()?, is_hive)) })
    }),
    function("json_array_length(json)", "The number of elements of an array.", |call| {
        rows!(call, |json: Str| -> i32 {
            Json::parse(json, true).filter(|json| json.is_array()).map(|json| json.children().len() as i32)
        })
    }),
    function("json_object_keys(json)", "The keys of an object.", |call| {
        rows!(call, |json: Str| -> Strings {
            Some(
                Json::parse(json, true)
                    .filter(|json| json.is_object())?
                    .children()
                    .into_iter()
                    .map(|(key, _)| key.map(Json::text)),
            )
        })
    }),
    function("to_json(value)", "A struct, map or array as JSON.", |call| {
        let (ty, semantics) = (call.ty(0).clone(), call.context.semantics);
        Ok(call.kernel([call.get(0)], Type::String, move |arguments| {
            let printer = Printer::new(&arguments.arrays[0], &ty, Style::SparkJson, semantics);
            Ok(Arc::new(
                (0..arguments.rows)
                    .map(|row| (!printer.is_null(row)).then(|| printer.text(row)))
                    .collect::<StringViewArray>(),
            ))
        }))
    }),
    function("from_json(json, schema)", "JSON as a value of a type like `a INT, b ARRAY<STRING>`.", from_json),
];

enum Step {
    Key(String),
    Index(usize),
    Every,
}

fn steps(path: &str, is_hive: bool) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix('.') {
            Some(name) => {
                let (name, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
                (!name.is_empty()).then(|| (Step::Key(name.to_owned()), after))?
            }
            None => match rest.strip_prefix('[')?.split_once(']')? {
                ("*", after) => (Step::Every, after),
                (quoted, after) if !is_hive && quoted.starts_with('\'') => {
                    (Step::Key(quoted.trim_matches('\'').to_owned()), after)
                }
                (digits, after) => (Step::Index(digits.parse().ok()?), after),
            },
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// The child at one step. Of equal keys, Hive takes the last and Spark the first.
#[inline]
fn child<'a>(json: &'a str, step: &Step, is_hive: bool) -> Option<Json<'a>> {
    let (mut found, mut place) = (None, 0);
    children(json, !is_hive, &mut |key, value| {
        let is_wanted = match (step, key) {
            (Step::Key(name), Some(key)) => key.is(name),
            (Step::Index(index), None) => *index == place,
            _ => false,
        };
        if is_wanted && (is_hive || found.is_none()) {
            found = Some(value);
        }
        place += 1;
    })?;
    found
}

fn extract<'a>(mut json: &'a str, mut steps: &[Step], is_hive: bool) -> Option<Cow<'a, str>> {
    let mut found = None;
    while let [step, rest @ ..] = steps {
        // Hive looks a key up in each element of an array, as if `[*]` stood before it.
        let is_array = json.trim_ascii_start().starts_with('[');
        if matches!(step, Step::Every) || (is_hive && is_array && matches!(step, Step::Key(_))) {
            return many(Json::parse(json, !is_hive)?, steps, is_hive);
        }
        json = found.insert(child(json, step, is_hive)?).raw();
        steps = rest;
    }
    found.or_else(|| Json::parse(json, !is_hive)).filter(|found| !found.is_null()).map(Json::text)
}

/// Follows steps that may each lead to several values, and gives these as an array.
fn many<'a>(json: Json<'a>, steps: &[Step], is_hive: bool) -> Option<Cow<'a, str>> {
    let elements =
        |json: Json<'a>| json.children().into_iter().filter(move |_| json.is_array()).map(|(_, element)| element);
    let found = steps.iter().fold(vec![json], |found, step| {
        let next = found.into_iter().flat_map(|json| match step {
            Step::Every => elements(json).collect_vec(),
            Step::Key(_) if is_hive && json.is_array() => {
                elements(json).filter_map(|element| child(element.raw(), step, is_hive)).collect()
            }
            _ => child(json.raw(), step, is_hive).into_iter().collect(),
        });
        next.filter(|json| matches!(step, Step::Every) || !json.is_null()).collect()
    });
    let written = found.iter().map(|json| print::text(|out| json.write(out))).join(",");
    match found[..] {
        [] => None,
        [_] if !is_hive => Some(written.into()),
        [only] if matches!(steps.last(), Some(Step::Index(_))) => Some(only.text()),
        _ => Some(format!("[{written}]").into()),
    }
}

/// The struct of `json_tuple`: the text under each key, from one pass over the JSON.
pub(crate) fn tuple(call: &Call) -> Result<Typed> {
    let (is_hive, ty) = (
        call.is_hive(),
        Type::structure((1..call.arguments.len()).map(|index| (format!("c{}", index - 1), Type::String))),
    );
    Ok(call.kernel(call.all_as(&Type::String)?, ty.clone(), move |arguments| {
        let texts: Vec<_> = arguments.arrays.iter().map(Reader::<Str>::new).try_collect()?;
        let mut columns = texts[1..].iter().map(|_| StringViewBuilder::with_capacity(arguments.rows)).collect_vec();
        let mut found = vec![None; columns.len()];
        for row in 0..arguments.rows {
            found.fill(None);
            let is_valid = texts[0].get(row).and_then(|json| {
                children(json, !is_hive, &mut |key, value| {
                    let key = key.map(Json::text);
                    let wanting = texts[1..]
                        .iter()
                        .zip(&mut found)
                        .filter(|(wanted, _)| key.is_some() && wanted.get(row) == key.as_deref());
                    wanting.for_each(|(_, found)| *found = Some(value));
                })
            });
            for (column, found) in columns.iter_mut().zip(&found) {
                column.append_option(is_valid.and(*found).filter(|found| !found.is_null()).map(Json::text));
            }
        }
        Ok(struct_array(
            &ty,
            columns.iter_mut().map(|column| Arc::new(column.finish()) as _).collect(),
            None,
            arguments.rows,
        )?)
    }))
}

/// Spark's schema strings: a type, or the fields of a struct, with or without colons.
fn schema(text: &str, semantics: Semantics) -> Result<Type> {
    let field = regex::Regex::new(r"(`[^`]*`|\w+)\s+([A-Za-z])").map_err(|error| plan_datafusion_err!("{error}"))?;
    let spelt = field.replace_all(text, "$1:$2");
    let ty = spelt
        .parse()
        .or_else(|_| format!("struct<{spelt}>").parse::<Type>())
        .map_err(|_| plan_datafusion_err!("`{text}` is not a schema"))?;
    Ok(ty.map_primitives(&|ty| if *ty == Type::Timestamp { semantics.dialect.timestamp() } else { ty.clone() }))
}

fn from_json(call: Call) -> Result<Typed> {
    let semantics = call.context.semantics;
    let ty = schema(call.constant_text(1)?, semantics)?;
    Ok(call.kernel([call.argument(0, &Type::String)?], ty.clone(), move |arguments| {
        // Malformed text gives a struct of NULLs, and not NULL.
        let malformed = Json::parse("{}", true).filter(|_| matches!(ty, Type::Struct(_)));
        let texts = arguments.arrays[0].as_string_view().iter().map(|text| text.filter(|text| !text.trim().is_empty()));
        let values = texts
            .map(|text| Json::parse(text?, true).filter(|json| malformed.is_none() || json.is_object()).or(malformed));
        decode(&values.collect_vec(), &ty, semantics)
    }))
}

fn decode(values: &[Option<Json>], ty: &Type, semantics: Semantics) -> Result<ArrayRef> {
    let values = values.iter().map(|value| value.filter(|value| !value.is_null()));
    if !ty.is_nested() {
        return Ok(match ty {
            Type::Boolean => Arc::new(values.map(|value| value?.raw().parse().ok()).collect::<BooleanArray>()),
            Type::Binary => {
                Arc::new(values.map(|value| parse::base64(value?.text().as_bytes())).collect::<BinaryViewArray>())
            }
            _ => {
                let fits = |value: &Json| !ty.is_integer() || value.raw().parse::<i64>().is_ok();
                let texts: StringViewArray = values
                    .map(|value| {
                        value.filter(fits).map(|value| {
                            if ty.is_numeric() && !value.is_string() { value.raw().into() } else { value.text() }
                        })
                    })
                    .collect();
                cast::cast(&(Arc::new(texts) as _), &Type::String, ty, semantics)?
            }
        });
    }
    let is_list = matches!(ty, Type::Array(_));
    let rows = values
        .map(|value| {
            value.filter(|value| if is_list { value.is_array() } else { value.is_object() }).map(Json::children)
        })
        .collect_vec();
    let nulls = Some(NullBuffer::from_iter(rows.iter().map(Option::is_some)));
    let offsets = OffsetBuffer::from_lengths(rows.iter().map(|row| row.as_ref().map_or(0, Vec::len)));
    let (keys, inner): (Vec<_>, Vec<_>) =
        rows.iter().flatten().flatten().map(|(key, value)| (*key, Some(*value))).unzip();
    Ok(match ty {
        Type::Array(element) => list_array(offsets, decode(&inner, element, semantics)?, nulls)?,
        Type::Map(key, value) => {
            map_array(offsets, decode(&keys, key, semantics)?, decode(&inner, value, semantics)?, nulls)?
        }
        _ => {
            let fields = ty.fields();
            let fields = fields.iter().map(|(name, ty)| {
                let values = rows.iter().map(|row| {
                    Some(row.as_ref()?.iter().rfind(|(key, _)| key.is_some_and(|key| key.text() == *name))?.1)
                });
                decode(&values.collect_vec(), ty, semantics)
            });
            struct_array(ty, fields.try_collect()?, nulls, rows.len())?
        }
    })
}
