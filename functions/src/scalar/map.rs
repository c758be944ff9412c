use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewBuilder};
use arrow::buffer::OffsetBuffer;
use datafusion::common::{exec_err, plan_err};
use hiveql_types::{Type, list_array, struct_array};
use itertools::Itertools;

use super::regex::Separator;
use crate::java::Compiled;
use crate::lists::{Lists, Picks, sort_keys};
use crate::operators::{self, Comparison, compare, field_at};
use crate::rows::{Reader, Str};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

/// The name under which a struct's construction appears in plans.
pub const STRUCT: &str = "struct";

pub const FUNCTIONS: &[Function] = &[
    function("map([key, value, ...])", "A map of the keys and values.", |call| {
        if call.arguments.len() % 2 == 1 {
            return plan_err!("map needs a value for each key");
        }
        let side =
            |first: usize| call.invoke("array", call.arguments.iter().skip(first).step_by(2).cloned().collect_vec());
        from_arrays(&call.with([side(0)?, side(1)?]))
    }),
    function("map_from_arrays(keys, values)", "A map of two arrays of equal length.", |call| from_arrays(&call)),
    function("map_from_entries(pairs)", "A map of an array of structs of a key and a value.", |call| {
        if call.element(0)?.fields().len() != 2 {
            return Err(call.mismatch(0, "an array of structs with two fields"));
        }
        from_arrays(&call.with([0, 1].map(|index| field_at(call.context, call.get(0), index))))
    }),
    function("map_concat([map, ...])", "One map with the entries of all.", |call| {
        let call = call.clone().or(0, call.invoke("map", [])?);
        let side = |name| {
            call.invoke(
                "concat",
                call.arguments.iter().map(|map| call.invoke(name, [map.clone()])).collect::<Result<Vec<_>>>()?,
            )
        };
        from_arrays(&call.with([side("map_keys")?, side("map_values")?]))
    }),
    function("map_keys(map)", "The keys, as an array.", |call| side(&call, 0)),
    function("map_values(map)", "The values, as an array.", |call| side(&call, 1)),
    function("map_entries(map)", "The entries, as an array of structs.", |call| entries(&call)),
    function("map_contains_key(map, key)", "Whether the map has the key.", |call| {
        call.invoke("array_contains", [side(&call, 0)?, call.get(1)])
    }),
    function(
        "str_to_map(text[, between_entries, before_value])",
        "A map from text like `a:1,b:2`. The separators are regular expressions.",
        from_text,
    ),
    function(
        "struct([value, ...])",
        "A struct with the fields `col1`, `col2` and so on. Spark keeps the names of columns.",
        |call| {
            let own_name = |index: usize| call.argument_names.get(index).cloned().flatten().filter(|_| !call.is_hive());
            let names =
                (0..call.arguments.len()).map(|index| own_name(index).unwrap_or_else(|| format!("col{}", index + 1)));
            Ok(structure(&call, names.zip(call.arguments.clone()).collect()))
        },
    ),
    function("named_struct(name, value[, ...])", "A struct with the named fields.", |call| {
        let fields = (0..call.arguments.len()).step_by(2).map(|index| {
            let (name, Some(value)) = (call.constant_text(index)?, call.arguments.get(index + 1)) else {
                return plan_err!("named_struct needs a value for each name");
            };
            Ok((if call.is_hive() { name.to_lowercase() } else { name.to_owned() }, value.clone()))
        });
        Ok(structure(&call, fields.try_collect()?))
    }),
    function("create_union(tag, value[, ...])", "A union that holds the value with that tag, from 0.", |call| {
        let tag = call.argument(0, &Type::Int)?;
        let ty = Type::Union(call.arguments[1..].iter().map(|value| value.ty.clone()).collect());
        let variants = call.arguments[1..].iter().zip(0..).map(|(value, own)| {
            operators::case(
                call.context,
                vec![(compare(call.context, tag.clone(), Comparison::Equal, Typed::from(own))?, value.clone())],
                None,
            )
        });
        let values: Vec<_> = std::iter::once(Ok(tag.clone())).chain(variants).try_collect()?;
        Ok(Typed {
            ty: ty.clone(),
            ..structure(&call, ty.fields().iter().map(|(name, _)| name.clone()).zip(values).collect())
        })
    }),
    function(
        "extract_union(union[, tag])",
        "The union's value for a tag, or a struct with a field for each tag.",
        |call| {
            let Type::Union(variants) = call.ty(0) else { return Err(call.mismatch(0, "a union")) };
            let variant = |tag: usize| field_at(call.context, call.get(0), tag + 1);
            match call.arguments.get(1).map(|_| call.constant_integer(1)).transpose()? {
                Some(tag) if (0..variants.len() as i64).contains(&tag) => Ok(variant(tag as usize)),
                Some(tag) => plan_err!("the union has no tag {tag}"),
                None => {
                    Ok(structure(&call, (0..variants.len()).map(|tag| (format!("tag_{tag}"), variant(tag))).collect()))
                }
            }
        },
    ),
];

pub(crate) fn structure(call: &Call, fields: Vec<(String, Typed)>) -> Typed {
    let ty = Type::structure(fields.iter().map(|(name, value)| (name, value.ty.clone())));
    let values = fields.into_iter().map(|(_, value)| value).collect_vec();
    Call::new(call.context, STRUCT, [])
        .kernel(values, ty.clone(), move |arguments| Ok(struct_array(&ty, arguments.all()?, None, arguments.rows)?))
}

pub(crate) fn entries(call: &Call) -> Result<Typed> {
    let (map, key, value) = call.map(0)?;
    let ty = Type::structure([("key", key), ("value", value)]);
    Ok(call.kernel([map], Type::array(ty.clone()), move |arguments| {
        let pairs = arguments.arrays[0].as_map().entries();
        Lists::keys(&arguments.arrays[0]).with_values(struct_array(&ty, pairs.columns().to_vec(), None, pairs.len())?)
    }))
}

/// The keys or the values. Hive gives an empty array for NULL.
fn side(call: &Call, index: usize) -> Result<Typed> {
    let side = field_at(call.context, entries(call)?, index);
    if call.is_hive() { call.invoke("nvl", [side, call.invoke("array", [])?]) } else { Ok(side) }
}

/// Maps of arrays of keys and values. Of equal keys, the last wins in Hive, and Spark refuses them.
pub(super) fn build(keys: &Lists, values: &Lists, is_hive: bool) -> Result<ArrayRef> {
    let (sort_keys, mut value_places, mut problem) = (sort_keys(&keys.values)?, Vec::new(), None);
    let picks = Picks::new(keys.rows(), |row| {
        let (key_range, value_range) = (keys.get(row)?, values.get(row)?);
        problem = problem.or((key_range.len() != value_range.len()).then_some("a map needs as many values as keys"));
        let mut kept = indexmap::IndexMap::<_, _, foldhash::fast::RandomState>::default();
        for (key, value) in key_range.zip(value_range) {
            let is_repeated = kept.insert(sort_keys.row(key), (key, value)).is_some();
            problem = problem.or((is_repeated && !is_hive).then_some("a map cannot have the same key twice"));
        }
        value_places.extend(kept.values().map(|(_, value)| *value as u32));
        Some(kept.into_values().map(|(key, _)| key))
    })?;
    if let Some(problem) = problem {
        return exec_err!("{problem}");
    }
    picks.maps_of(
        picks.take(&keys.values)?,
        arrow::compute::take(&values.values, &arrow::array::UInt32Array::from(value_places), None)?,
    )
}

fn from_arrays(call: &Call) -> Result<Typed> {
    let (is_hive, (keys, key), (values, value)) = (call.is_hive(), call.array(0)?, call.array(1)?);
    // Arrow has no map whose keys are of the type of NULL.
    let key = if key == Type::Null { Type::String } else { key };
    Ok(call.kernel([call.cast(keys, &Type::array(key.clone()))?, values], Type::map(key, value), move |arguments| {
        build(&Lists::new(&arguments.full(0)?), &Lists::new(&arguments.full(1)?), is_hive)
    }))
}

fn from_text(call: Call) -> Result<Typed> {
    let (is_hive, call) = (call.is_hive(), call.or(1, ",").or(2, ":"));
    let before_value = Compiled::new(&call, 2, Separator::new)?;
    let entries = call.invoke("split", [call.get(0), call.get(1)])?;
    Ok(call.kernel(
        [entries, call.argument(2, &Type::String)?],
        Type::map(Type::String, Type::String),
        move |arguments| {
            let entries = Lists::new(&arguments.full(0)?);
            let (texts, patterns) = (entries.values.as_string_view(), Reader::<Str>::new(&arguments.arrays[1])?);
            let (mut keys, mut values, mut lengths) = (StringViewBuilder::new(), StringViewBuilder::new(), Vec::new());
            for row in 0..arguments.rows {
                let mut range = entries.get(row).unwrap_or_default();
                // Hive's split drops the empty entries at the end.
                while is_hive && range.len() > 1 && texts.value(range.end - 1).is_empty() {
                    range.end -= 1;
                }
                lengths.push(range.len());
                for at in range {
                    let mut parts = Vec::with_capacity(2);
                    before_value.with(patterns.get(row).unwrap_or(":"), |separator| {
                        separator.split(texts.value(at), 2, |part| parts.push(part))
                    })??;
                    keys.append_value(parts[0]);
                    values.append_option(parts.get(1));
                }
            }
            let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths), entries.nulls.clone().filter(|_| !is_hive));
            let side = |mut texts: StringViewBuilder| {
                list_array(offsets.clone(), Arc::new(texts.finish()), nulls.clone()).map(|lists| Lists::new(&lists))
            };
            build(&side(keys)?, &side(values)?, is_hive)
        },
    ))
}
