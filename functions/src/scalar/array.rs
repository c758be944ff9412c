use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Int32Array, Int64Array, new_empty_array};
use arrow::compute::interleave;
use datafusion::common::{exec_err, plan_err};
use hiveql_types::{Type, list_array, struct_array};
use itertools::Itertools;

use crate::lists::{Lists, Picks, chained, matcher, sort_keys};
use crate::operators::{self, Comparison, compare, field, subscript};
use crate::rows::{Reader, Str};
use crate::table::{Function, function};
use crate::{Call, Result, Typed, coerce};

pub const FUNCTIONS: &[Function] = &[
    function("array([element, ...])", "An array of the elements.", array),
    function("size|cardinality(collection)", "The number of elements of an array or map; -1 for NULL.", |call| {
        size(&call, Some(-1))
    }),
    function("array_size(array)", "The number of elements; NULL for NULL.", |call| size(&call, None)),
    function("get|index(collection, index)", "`collection[index]`.", |call| {
        subscript(call.context, call.get(0), call.get(1))
    }),
    function(
        "element_at|try_element_at(collection, key)",
        "A map's value, or an array's element from 1 or, if negative, from the end.",
        element_at,
    ),
    function("array_contains(array, value)", "Whether an element equals the value.", contains),
    function(
        "array_position(array, value)",
        "The place of the first element that equals the value, from 1, or 0.",
        |call| {
            Ok(call.kernel(with_element(&call, 1)?, Type::BigInt, |arguments| {
                let (lists, wanted) = (Lists::new(&arguments.full(0)?), arguments.full(1)?);
                let is_wanted = matcher(&lists.values, &wanted)?;
                let place = |row| {
                    Some(
                        lists
                            .get(row)
                            .filter(|_| wanted.is_valid(row))?
                            .position(|at| is_wanted(at, row))
                            .map_or(0, |at| at as i64 + 1),
                    )
                };
                Ok(Arc::new((0..arguments.rows).map(place).collect::<Int64Array>()))
            }))
        },
    ),
    function("array_remove(array, value)", "Without the elements that equal the value.", |call| {
        let arguments = with_element(&call, 1)?;
        Ok(call.kernel(arguments.clone(), arguments[0].ty.clone(), |arguments| {
            let (lists, wanted) = (Lists::new(&arguments.full(0)?), arguments.full(1)?);
            let is_wanted = &matcher(&lists.values, &wanted)?;
            Picks::new(arguments.rows, |row| {
                Some(lists.get(row).filter(|_| wanted.is_valid(row))?.filter(move |at| !is_wanted(*at, row)))
            })?
            .lists(&lists.values)
        }))
    }),
    function("array_compact(array)", "Without the NULL elements.", |call| {
        let (array, _) = call.array(0)?;
        Ok(call.kernel([array.clone()], array.ty, |arguments| {
            let lists = Lists::new(&arguments.arrays[0]);
            let nulls = lists.values.logical_nulls();
            Picks::new(arguments.rows, |row| {
                Some(lists.get(row)?.filter(|at| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*at))))
            })?
            .lists(&lists.values)
        }))
    }),
    function("array_distinct(array)", "Without repeated elements.", |call| {
        set_operation(&call.with([call.get(0), call.get(0)]), Some(true))
    }),
    function("array_union(left, right)", "The distinct elements of both.", |call| set_operation(&call, None)),
    function("array_intersect(left, right)", "The distinct elements that are in both.", |call| {
        set_operation(&call, Some(true))
    }),
    function("array_except(left, right)", "The distinct elements that are only in the first.", |call| {
        set_operation(&call, Some(false))
    }),
    function(
        "arrays_overlap(left, right)",
        "Whether they share an element. NULL if only a NULL could be shared.",
        overlap,
    ),
    function("sort_array(array[, ascending])", "Sorted, with NULL as the least.", |call| {
        let call = call.or(1, true);
        let Some(ascends) = call.arguments[1].as_boolean() else { return Err(call.mismatch(1, "true or false")) };
        sorted(&call, None, ascends)
    }),
    function(
        "sort_array_by(array, field[, ...])",
        "Structs sorted by some fields. A last argument may be 'ASC' or 'DESC'.",
        sort_by_fields,
    ),
    function("array_min(array)", "The least element that is not NULL.", |call| extreme(&call, true)),
    function("array_max(array)", "The greatest element.", |call| extreme(&call, false)),
    function("shuffle(array)", "In a random order.", |call| {
        let (array, _) = call.array(0)?;
        Ok(call.volatile([array.clone()], array.ty, |arguments| {
            let lists = Lists::new(&arguments.full(0)?);
            Picks::new(arguments.rows, |row| Some(lists.get(row)?.sorted_by_cached_key(|_| rand::random::<u64>())))?
                .lists(&lists.values)
        }))
    }),
    function(
        "slice(array, start, length)",
        "The elements from `start`, counted from 1 or, if negative, from the end.",
        slice,
    ),
    function("flatten(arrays)", "The arrays of an array, end to end.", |call| {
        let (arrays, inner) = call.array(0)?;
        let Type::Array(_) = inner else { return Err(call.mismatch(0, "an array of arrays")) };
        Ok(call.kernel([arrays], inner, |arguments| {
            let outer = Lists::new(&arguments.arrays[0]);
            let inner = Lists::new(&outer.values);
            Picks::new(arguments.rows, |row| {
                Some(outer.get(row)?.map(|at| inner.get(at)).collect::<Option<Vec<_>>>()?.into_iter().flatten())
            })?
            .lists(&inner.values)
        }))
    }),
    function("array_append(array, element)", "With one more element at the end.", |call| {
        call.invoke("concat", [call.array(0)?.0, call.invoke("array", [call.get(1)])?])
    }),
    function("array_prepend(array, element)", "With one more element at the start.", |call| {
        call.invoke("concat", [call.invoke("array", [call.get(1)])?, call.array(0)?.0])
    }),
    function(
        "array_insert(array, place, element)",
        "With an element at a place, from 1 or, if negative, from the end.",
        insert,
    ),
    function("array_repeat(element, count)", "An array of that many copies.", |call| {
        Ok(call.kernel([call.get(0), call.argument(1, &Type::Int)?], Type::array(call.ty(0).clone()), |arguments| {
            let counts = Reader::<i32>::new(&arguments.arrays[1])?;
            Picks::new(arguments.rows, |row| Some(std::iter::repeat_n(row, counts.get(row)?.max(0) as usize)))?
                .lists(&arguments.full(0)?)
        }))
    }),
    function(
        "array_join(array, separator[, for_null])",
        "The elements as one string. NULL is skipped unless it has a text.",
        join,
    ),
    function("arrays_zip(array[, ...])", "An array of structs, the nth of which holds each array's nth element.", zip),
    function(
        "sequence(first, last[, step])",
        "The integers, dates or timestamps from the first to the last.",
        sequence,
    ),
];

/// An array and an element, with the element in the type of the array's.
fn with_element(call: &Call, index: usize) -> Result<Vec<Typed>> {
    let ty = coerce::common_of(call.context, [&call.element(0)?, call.ty(index)])?;
    Ok(vec![call.cast(call.get(0), &Type::array(ty.clone()))?, call.cast(call.get(index), &ty)?])
}

fn array(call: Call) -> Result<Typed> {
    let (elements, ty) = coerce::unify(call.context, call.arguments.clone())?;
    let element = ty.clone();
    Ok(call.kernel(elements, Type::array(ty), move |arguments| {
        let (arrays, width) = (&arguments.arrays, arguments.arrays.len());
        let places = (0..arguments.rows)
            .flat_map(|row| (0..width).map(move |at| (at, row.min(arrays[at].len() - 1))))
            .collect_vec();
        let values = if width == 0 {
            new_empty_array(&element.arrow())
        } else {
            interleave(&arrays.iter().map(AsRef::as_ref).collect_vec(), &places)?
        };
        Ok(list_array(arrow::buffer::OffsetBuffer::from_repeated_length(width, arguments.rows), values, None)?)
    }))
}

fn size(call: &Call, of_null: Option<i32>) -> Result<Typed> {
    let is_map = matches!(call.ty(0), Type::Map(..));
    Ok(call.kernel([if is_map { call.get(0) } else { call.array(0)?.0 }], Type::Int, move |arguments| {
        let lists = if is_map { Lists::keys(&arguments.arrays[0]) } else { Lists::new(&arguments.arrays[0]) };
        Ok(Arc::new(
            (0..arguments.rows)
                .map(|row| lists.get(row).map(|range| range.len() as i32).or(of_null))
                .collect::<Int32Array>(),
        ))
    }))
}

fn element_at(call: Call) -> Result<Typed> {
    if let Type::Map(..) = call.ty(0) {
        return subscript(call.context, call.get(0), call.get(1));
    }
    let index = rows!(call.with([call.get(1), size(&call, None)?]), try |place: i32, size: i32| -> i32 {
        match place {
            0 => exec_err!("element_at counts from 1, not from 0"),
            _ => Ok(Some(if place > 0 { place - 1 } else { size + place })),
        }
    })?;
    subscript(call.context, call.get(0), index)
}

fn contains(call: Call) -> Result<Typed> {
    let unknown = call.is_hive().then_some(false);
    Ok(call.kernel(with_element(&call, 1)?, Type::Boolean, move |arguments| {
        let (lists, wanted) = (Lists::new(&arguments.full(0)?), arguments.full(1)?);
        let (is_wanted, nulls, wanted_nulls) =
            (matcher(&lists.values, &wanted)?, lists.values.logical_nulls(), wanted.logical_nulls());
        let found = (0..arguments.rows).map(|row| {
            let mut range = lists.get(row).filter(|_| wanted_nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))?;
            let found = range.clone().any(|at| is_wanted(at, row));
            (found || nulls.as_ref().is_none_or(|nulls| range.all(|at| nulls.is_valid(at)))).then_some(found)
        });
        Ok(Arc::new(found.map(|found| found.or(unknown)).collect::<BooleanArray>()))
    }))
}

/// The first argument's elements, in an order that depends only on their number.
pub(super) fn rearranged(call: &Call, order: fn(Range<usize>) -> Vec<usize>) -> Result<Typed> {
    Ok(call.kernel([call.get(0)], call.ty(0).clone(), move |arguments| {
        let lists = Lists::new(&arguments.arrays[0]);
        Picks::new(arguments.rows, |row| lists.get(row).map(order))?.lists(&lists.values)
    }))
}

type Ranges = Vec<Range<usize>>;

/// Several arrays' elements end to end, and a function that gives a row's indexes in each.
fn side_by_side(arrays: &[ArrayRef]) -> Result<(ArrayRef, impl Fn(usize) -> Option<Ranges> + use<>)> {
    let lists = arrays.iter().map(Lists::new).collect_vec();
    let (values, starts) = chained(&lists.iter().map(|lists| lists.values.clone()).collect_vec())?;
    Ok((values, move |row| {
        lists
            .iter()
            .zip(&starts)
            .map(|(lists, start)| lists.get(row).map(|range| range.start + start..range.end + start))
            .collect()
    }))
}

fn unified_arrays(call: &Call) -> Result<(Vec<Typed>, Type)> {
    coerce::unify(call.context, (0..call.arguments.len()).map(|index| Ok(call.array(index)?.0)).collect::<Result<_>>()?)
}

pub(super) fn concat(call: &Call) -> Result<Typed> {
    let (arrays, ty) = unified_arrays(call)?;
    Ok(call.kernel(arrays, ty, |arguments| {
        let (values, ranges) = side_by_side(&arguments.all()?)?;
        Picks::new(arguments.rows, |row| Some(ranges(row)?.into_iter().flatten()))?.lists(&values)
    }))
}

/// The distinct elements of the first array that are, or are not, in the second; or else those of both.
fn set_operation(call: &Call, in_second: Option<bool>) -> Result<Typed> {
    let (arrays, ty) = unified_arrays(call)?;
    Ok(call.kernel(arrays, ty, move |arguments| {
        let (values, ranges) = side_by_side(&arguments.all()?)?;
        let keys = &sort_keys(&values)?;
        let picks = Picks::new(arguments.rows, |row| {
            let [first, second] = ranges(row)?.try_into().ok()?;
            let others: HashSet<_> = second.clone().map(|at| keys.row(at)).collect();
            let kept = first.filter(move |at| in_second.is_none_or(|wanted| others.contains(&keys.row(*at)) == wanted));
            Some(kept.chain(second.filter(move |_| in_second.is_none())).unique_by(|at| keys.row(*at)))
        });
        picks?.lists(&values)
    }))
}

fn overlap(call: Call) -> Result<Typed> {
    let known_size = |array: Typed| call.invoke("array_size", [call.invoke("array_compact", [array])?]);
    let shared = known_size(call.invoke("array_intersect", call.arguments.clone())?)?;
    let [left, right] = [0, 1].map(|index| call.invoke("array_size", [call.get(index)]));
    let counts = [shared, left?, right?, known_size(call.get(0))?, known_size(call.get(1))?];
    rows!(call.with(counts), |shared: i32, left: i32, right: i32, left_known: i32, right_known: i32| -> bool {
        (shared > 0 || left == 0 || right == 0 || (left, right) == (left_known, right_known)).then_some(shared > 0)
    })
}

/// The first argument's elements in their own order, or in that of `keys`, an array of the same shape.
fn sorted(call: &Call, keys: Option<Typed>, ascends: bool) -> Result<Typed> {
    let (array, _) = call.array(0)?;
    Ok(call.kernel([array.clone()].into_iter().chain(keys).collect_vec(), array.ty, move |arguments| {
        let (lists, by) = (Lists::new(&arguments.full(0)?), Lists::new(&arguments.full(arguments.arrays.len() - 1)?));
        let keys = sort_keys(&by.values)?;
        let picks = Picks::new(arguments.rows, |row| {
            let mut order = lists
                .get(row)?
                .zip(by.get(row)?)
                .sorted_by_key(|(_, key)| keys.row(*key))
                .map(|(at, _)| at)
                .collect_vec();
            if !ascends {
                order.reverse();
            }
            Some(order)
        });
        picks?.lists(&lists.values)
    }))
}

fn sort_by_fields(call: Call) -> Result<Typed> {
    let mut names: Vec<&str> = (1..call.arguments.len()).map(|index| call.constant_text(index)).try_collect()?;
    let direction = names.pop_if(|last| ["asc", "desc"].contains(&last.to_ascii_lowercase().as_str()));
    let keys: Vec<Typed> = names.iter().map(|name| field(call.context, call.get(0), name)).try_collect()?;
    sorted(
        &call,
        Some(call.invoke("arrays_zip", keys)?),
        direction.is_none_or(|direction| direction.eq_ignore_ascii_case("asc")),
    )
}

fn extreme(call: &Call, least: bool) -> Result<Typed> {
    subscript(
        call.context,
        call.invoke("sort_array", [call.invoke("array_compact", [call.get(0)])?, least.into()])?,
        0.into(),
    )
}

fn slice(call: Call) -> Result<Typed> {
    let (array, _) = call.array(0)?;
    Ok(call.kernel(
        [array.clone(), call.argument(1, &Type::Int)?, call.argument(2, &Type::Int)?],
        array.ty,
        |arguments| {
            let (lists, starts, lengths) = (
                Lists::new(&arguments.full(0)?),
                Reader::<i32>::new(&arguments.arrays[1])?,
                Reader::<i32>::new(&arguments.arrays[2])?,
            );
            if (0..arguments.rows)
                .any(|row| starts.get(row) == Some(0) || lengths.get(row).is_some_and(i32::is_negative))
            {
                return exec_err!("slice counts from 1, and its length cannot be negative");
            }
            let picks = Picks::new(arguments.rows, |row| {
                let (range, start) = (lists.get(row)?, starts.get(row)?);
                let skipped = if start > 0 { start - 1 } else { range.len() as i32 + start };
                Some(range.skip(usize::try_from(skipped).unwrap_or(usize::MAX)).take(lengths.get(row)? as usize))
            });
            picks?.lists(&lists.values)
        },
    ))
}

fn insert(call: Call) -> Result<Typed> {
    let mut arguments = with_element(&call, 2)?;
    arguments.push(call.argument(1, &Type::Int)?);
    Ok(call.kernel(arguments.clone(), arguments[0].ty.clone(), |arguments| {
        let (lists, places) = (Lists::new(&arguments.full(0)?), Reader::<i32>::new(&arguments.arrays[2])?);
        if (0..arguments.rows).any(|row| places.get(row) == Some(0)) {
            return exec_err!("array_insert counts from 1, not from 0");
        }
        let (values, starts) = chained(&[lists.values.clone(), arguments.full(1)?])?;
        let picks = Picks::new(arguments.rows, |row| {
            let (range, place) = (lists.get(row)?, places.get(row)?);
            let (before, length) =
                (place.unsigned_abs() as usize - 1, range.len().max(place.unsigned_abs() as usize - 1) + 1);
            let new = starts[1] + row;
            Some((0..length).map(move |at| {
                let at = if place > 0 { at } else { length - 1 - at };
                let own = |at| if place > 0 { range.clone().nth(at) } else { range.clone().nth_back(at) };
                if at == before { Some(new) } else { own(at - usize::from(at > before)) }
            }))
        });
        picks?.lists(&values)
    }))
}

fn join(call: Call) -> Result<Typed> {
    let skips_nulls = call.arguments.len() == 2;
    let call = call.or(2, "");
    Ok(call.kernel(
        call.converted(&[Type::array(Type::String), Type::String, Type::String])?,
        Type::String,
        move |arguments| {
            let lists = Lists::new(&arguments.full(0)?);
            let (texts, separators, fillers) = (
                Reader::<Str>::new(&lists.values)?,
                Reader::<Str>::new(&arguments.arrays[1])?,
                Reader::<Str>::new(&arguments.arrays[2])?,
            );
            let joined = (0..arguments.rows).map(|row| {
                let filler = (!skips_nulls).then_some(fillers.get(row)?);
                Some(lists.get(row)?.filter_map(|at| texts.get(at).or(filler)).join(separators.get(row)?))
            });
            Ok(Arc::new(joined.collect::<arrow::array::StringViewArray>()))
        },
    ))
}

/// For each array, its elements padded with NULL to the length of the row's longest.
pub(super) fn aligned(arrays: &[ArrayRef]) -> Result<(Picks, Vec<ArrayRef>)> {
    let lists = arrays.iter().map(Lists::new).collect_vec();
    let longest = |row| lists.iter().try_fold(0, |longest, lists| Some(lists.get(row)?.len().max(longest)));
    let pad = |own: &Lists| {
        Picks::new(own.rows(), |row| Some(own.get(row)?.map(Some).chain(std::iter::repeat(None)).take(longest(row)?)))
    };
    let columns = lists.iter().map(|lists| pad(lists)?.take(&lists.values)).try_collect()?;
    Ok((pad(&lists[0])?, columns))
}

fn zip(call: Call) -> Result<Typed> {
    let (arrays, elements): (Vec<_>, Vec<_>) =
        (0..call.arguments.len()).map(|index| call.array(index)).collect::<Result<_>>()?;
    let name = |index: usize| call.argument_names.get(index).cloned().flatten().unwrap_or_else(|| index.to_string());
    let ty = Type::structure(elements.into_iter().enumerate().map(|(index, ty)| (name(index), ty)));
    Ok(call.kernel(arrays, Type::array(ty.clone()), move |arguments| {
        let (picks, columns) = aligned(&arguments.all()?)?;
        picks.lists_of(struct_array(&ty, columns, None, picks.indexes.len())?)
    }))
}

fn sequence(call: Call) -> Result<Typed> {
    use operators::{Arithmetic::*, arithmetic};
    let context = call.context;
    let (bounds, ty) = coerce::unify(context, call.arguments[..2].to_vec())?;
    let unit = match &ty {
        ty if ty.is_integer() => 1.into(),
        ty if ty.is_temporal() => operators::interval(context, 1.into(), "day")?,
        _ => return plan_err!("sequence needs integers, dates or timestamps, not {ty}"),
    };
    let ascends = compare(context, bounds[0].clone(), Comparison::LessOrEqual, bounds[1].clone())?;
    let step = call
        .arguments
        .get(2)
        .cloned()
        .map_or_else(|| call.invoke("if", [ascends, unit.clone(), operators::negate(context, unit)?]), Ok)?;
    // The number of steps, as a distance and a step in one unit.
    let (distance, length) = match step.ty {
        Type::YearMonth => (
            call.invoke("months_between", [bounds[1].clone(), bounds[0].clone()])?,
            call.cast(step.clone(), &Type::Int)?,
        ),
        Type::DayTime => {
            let micros = |span: Typed| rows!(call.with([span]), |micros: crate::rows::Micros| -> i64 { Some(micros) });
            (micros(arithmetic(context, bounds[1].clone(), Subtract, bounds[0].clone())?)?, micros(step.clone())?)
        }
        _ => (
            arithmetic(context, call.cast(bounds[1].clone(), &Type::BigInt)?, Subtract, bounds[0].clone())?,
            step.clone(),
        ),
    };
    let count = rows!(call.with([distance, length]), try |distance: i64, step: i64| -> i64 {
        match distance.checked_div(step).filter(|_| distance.signum() == step.signum()) {
            Some(steps) => Ok(Some(steps.saturating_add(1))),
            None if distance == 0 => Ok(Some(1)),
            None => exec_err!("the step of a sequence must lead from its first value to its last"),
        }
    })?;
    let element = arithmetic(
        context,
        Typed::column("first", ty.clone()),
        Add,
        arithmetic(context, Typed::column("step", step.ty.clone()), Multiply, Typed::column("place", Type::Int))?,
    )?;
    let element = call.cast(element, &ty)?;
    Ok(call.kernel([bounds[0].clone(), step, count], Type::array(ty), move |arguments| {
        let counts = Reader::<i64>::new(&arguments.arrays[2])?;
        let picks = Picks::new(arguments.rows, |row| Some(std::iter::repeat_n(row, counts.get(row)? as usize)))?;
        let columns = [
            ("first", picks.take(&arguments.full(0)?)?),
            ("step", picks.take(&arguments.full(1)?)?),
            ("place", Arc::new(picks.places())),
        ];
        picks.lists_of(element.evaluate(&arrow::array::RecordBatch::try_from_iter(columns)?)?)
    }))
}
