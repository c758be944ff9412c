//! Functions that take a lambda. Its body runs once for all the elements of a batch.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{interleave, take};
use arrow::datatypes::{Field, Int32Type, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, Volatility};
use hiveql_types::Type;
use itertools::Itertools;

use crate::kernel::{self, Arguments};
use crate::lists::{Lists, Picks};
use crate::table::{Function, function};
use crate::{Call, Context, Result, Typed, coerce};

pub const FUNCTIONS: &[Function] = &[
    function("transform(array, lambda)", "The results of `x -> …` or `(x, index) -> …` for each element.", |call| {
        each_element(&call, call.get(1), Type::array(call.ty(1).clone()), |picks, _, results| picks.lists_of(results))
    }),
    function("filter(array, lambda)", "The elements for which the lambda is true.", |call| {
        each_element(
            &call,
            coerce::condition(call.context, call.get(1))?,
            call.array(0)?.0.ty,
            |picks, elements, results| {
                let (results, lists) = (results.as_boolean(), Lists::new(&picks.lists_of(elements)?));
                Picks::new(lists.rows(), |row| {
                    Some(lists.get(row)?.filter(|at| results.is_valid(*at) && results.value(*at)))
                })?
                .lists(&lists.values)
            },
        )
    }),
    function("exists(array, lambda)", "Whether the lambda is true for some element.", |call| quantify(&call, true)),
    function("forall(array, lambda)", "Whether the lambda is true for every element.", |call| quantify(&call, false)),
    function(
        "aggregate|reduce(array, start, step[, finish])",
        "The elements folded by `(total, x) -> …`, then passed through `total -> …`.",
        fold,
    ),
    function("array_sort(array[, compare])", "Sorted with NULL last, or by `(x, y) -> …` giving -1, 0 or 1.", sort),
    function(
        "zip_with(left, right, lambda)",
        "The results of `(x, y) -> …` for the elements at each place.",
        |call| {
            let arrays = vec![call.array(0)?.0, call.array(1)?.0];
            apply(&call, arrays, call.get(2), Type::array(call.ty(2).clone()), |arguments, body| {
                let (picks, columns) = super::array::aligned(&[arguments.full(0)?, arguments.full(1)?])?;
                picks.lists_of(body(columns, &picks.parents())?)
            })
        },
    ),
    function("transform_keys(map, lambda)", "The map with the keys that `(key, value) -> …` gives.", |call| {
        call.invoke("map_from_arrays", [each_entry(&call, call.get(0), 1)?, call.invoke("map_values", [call.get(0)])?])
    }),
    function("transform_values(map, lambda)", "The map with the values that `(key, value) -> …` gives.", |call| {
        call.invoke("map_from_arrays", [call.invoke("map_keys", [call.get(0)])?, each_entry(&call, call.get(0), 1)?])
    }),
    function("map_filter(map, lambda)", "The entries for which `(key, value) -> …` is true.", |call| {
        let tests = call.cast(each_entry(&call, call.get(0), 1)?, &Type::array(Type::Boolean))?;
        Ok(call.kernel([call.map(0)?.0, tests], call.map(0)?.0.ty, |arguments| {
            let (maps, tests) = (arguments.full(0)?, Lists::new(&arguments.full(1)?));
            let (keys, passes) = (Lists::keys(&maps), tests.values.as_boolean());
            let picks = Picks::new(arguments.rows, |row| {
                Some(
                    keys.get(row)?
                        .zip(tests.get(row)?)
                        .filter(|(_, at)| passes.is_valid(*at) && passes.value(*at))
                        .map(|(at, _)| at),
                )
            })?;
            picks.maps_of(picks.take(&keys.values)?, picks.take(maps.as_map().values())?)
        }))
    }),
    function(
        "map_zip_with(left, right, lambda)",
        "A map of the keys of both, with the values that `(key, x, y) -> …` gives.",
        zip_maps,
    ),
];

/// A parameter of a lambda that `depth` others enclose, for its body to use.
pub fn lambda_parameter(depth: usize, index: usize, ty: Type) -> Typed {
    Typed::column(&format!("λ{depth}.{index}"), ty)
}

/// The types of the parameters of the lambda that follows the `earlier` arguments, if the function takes one there.
pub fn lambda_parameter_types(context: &Context, name: &str, earlier: &[Typed]) -> Result<Option<Vec<Type>>> {
    let call = Call::new(context, name, earlier);
    Ok(Some(match (name, earlier.len()) {
        ("transform" | "filter", 1) => vec![call.element(0)?, Type::Int],
        ("exists" | "forall", 1) => vec![call.element(0)?],
        ("aggregate" | "reduce", 2) => vec![call.ty(1).clone(), call.element(0)?],
        ("aggregate" | "reduce", 3) => vec![call.ty(1).clone()],
        ("array_sort", 1) => vec![call.element(0)?; 2],
        ("zip_with", 2) => vec![call.element(0)?, call.element(1)?],
        ("transform_keys" | "transform_values" | "map_filter", 1) => vec![call.map(0)?.1, call.map(0)?.2],
        ("map_zip_with", 2) => {
            vec![coerce::common_of(context, [&call.map(0)?.1, &call.map(1)?.1])?, call.map(0)?.2, call.map(1)?.2]
        }
        _ => return Ok(None),
    }))
}

/// Runs a lambda's body on values of its parameters, each of which belongs to the row that the second argument names.
type Body<'a> = &'a dyn Fn(Vec<ArrayRef>, &UInt32Array) -> Result<ArrayRef>;

/// A kernel whose further arguments are the parts of `body` that do not depend on the lambda's parameters.
#[track_caller]
fn apply(
    call: &Call,
    mut arguments: Vec<Typed>,
    body: Typed,
    ty: Type,
    compute: impl Fn(&Arguments, Body) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Typed> {
    let (prefix, own_count) = (format!("λ{}.", call.lambda_depth), arguments.len());
    let mut identity = call.identity();
    identity.captured.push(Some(body.expr.clone()));
    let volatility = if body.expr.is_volatile() { Volatility::Volatile } else { Volatility::Immutable };
    let local = body.expr.transform_down(|part| {
        if part.as_literal().is_some()
            || part.is_volatile()
            || part.column_refs().iter().any(|column| column.name.starts_with(&prefix))
        {
            return Ok(Transformed::no(part));
        }
        let captured = Typed::column(&arguments.len().to_string(), Type::Null).expr;
        arguments.push(Typed { expr: part, ty: Type::Null });
        Ok(Transformed::new(captured, true, TreeNodeRecursion::Jump))
    });
    let local: Expr = local?.data;
    let compute = move |arguments: &Arguments| {
        compute(arguments, &|parameters, parents| {
            let parameters =
                parameters.into_iter().enumerate().map(|(index, values)| Ok((format!("{prefix}{index}"), values)));
            let captured = (own_count..arguments.arrays.len())
                .map(|index| Ok((index.to_string(), take(&arguments.full(index)?, parents, None)?)));
            let (names, columns): (Vec<String>, Vec<ArrayRef>) = parameters.chain(captured).collect::<Result<_>>()?;
            let fields = names
                .into_iter()
                .zip(&columns)
                .map(|(name, column)| Field::new(name, column.data_type().clone(), true));
            let options = RecordBatchOptions::new().with_row_count(Some(parents.len()));
            let batch =
                RecordBatch::try_new_with_options(Arc::new(Schema::new(fields.collect_vec())), columns, &options)?;
            Typed { expr: local.clone(), ty: Type::Null }.evaluate(&batch)
        })
    };
    Ok(kernel::apply(identity, volatility, arguments, ty, Box::new(compute)))
}

/// Builds an expression that may use `value` several times, while a random `value` is still drawn once for each row.
pub fn with_single_draw<E: From<datafusion::error::DataFusionError>>(
    context: &Context,
    value: Typed,
    build: impl FnOnce(Typed) -> Result<Typed, E>,
) -> Result<Typed, E> {
    /// Beyond the depth of any lambda that a statement can have.
    static NEXT_DEPTH: AtomicUsize = AtomicUsize::new(1 << 20);
    if !value.expr.is_volatile() {
        return build(value);
    }
    let call = Call { lambda_depth: NEXT_DEPTH.fetch_add(1, Ordering::Relaxed), ..Call::new(context, "once", []) };
    let body = build(lambda_parameter(call.lambda_depth, 0, value.ty.clone()))?;
    Ok(of_value(&call, value, body)?)
}

/// Runs a lambda of one parameter on each row's `value`.
fn of_value(call: &Call, value: Typed, body: Typed) -> Result<Typed> {
    let ty = body.ty.clone();
    apply(call, vec![value], body, ty, |arguments, body| {
        body(vec![arguments.full(0)?], &UInt32Array::from_iter_values(0..arguments.rows as u32))
    })
}

/// Runs a lambda of an element and its place, and hands `finish` the shape, the elements and the results.
#[track_caller]
fn each_element(
    call: &Call,
    body: Typed,
    ty: Type,
    finish: impl Fn(&Picks, ArrayRef, ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Typed> {
    apply(call, vec![call.array(0)?.0], body, ty, move |arguments, body| {
        let lists = Lists::new(&arguments.full(0)?);
        let picks = Picks::new(arguments.rows, |row| lists.get(row))?;
        let elements = picks.take(&lists.values)?;
        finish(&picks, elements.clone(), body(vec![elements, Arc::new(picks.places())], &picks.parents())?)
    })
}

fn quantify(call: &Call, decisive: bool) -> Result<Typed> {
    each_element(call, coerce::condition(call.context, call.get(1))?, Type::Boolean, move |picks, _, results| {
        let lists = Lists::new(&picks.lists_of(results.clone())?);
        let results = results.as_boolean();
        let answers = (0..lists.rows()).map(|row| {
            match lists.get(row)?.any(|at| results.is_valid(at) && results.value(at) == decisive) {
                true => Some(decisive),
                false => lists.get(row)?.all(|at| results.is_valid(at)).then_some(!decisive),
            }
        });
        Ok(Arc::new(answers.collect::<BooleanArray>()))
    })
}

/// The array of a lambda's results for each entry of a map.
fn each_entry(call: &Call, map: Typed, lambda: usize) -> Result<Typed> {
    apply(
        call,
        vec![call.with([map]).map(0)?.0],
        call.get(lambda),
        Type::array(call.ty(lambda).clone()),
        |arguments, body| {
            let maps = arguments.full(0)?;
            let keys = Lists::keys(&maps);
            let picks = Picks::new(arguments.rows, |row| keys.get(row))?;
            picks
                .lists_of(body(vec![picks.take(&keys.values)?, picks.take(maps.as_map().values())?], &picks.parents())?)
        },
    )
}

fn zip_maps(call: Call) -> Result<Typed> {
    let keys =
        call.invoke("array_union", [call.invoke("map_keys", [call.get(0)])?, call.invoke("map_keys", [call.get(1)])?])?;
    let parameter = |index, ty| lambda_parameter(call.lambda_depth, index, ty);
    let key = parameter(0, call.with([keys.clone()]).element(0)?);
    let mut body = call.get(2);
    for side in 0..2 {
        let (old, new) = (
            parameter(side + 1, Type::Null).expr,
            crate::operators::subscript(call.context, call.get(side), key.clone())?.expr,
        );
        body.expr = body
            .expr
            .transform_up(|part| Ok(if part == old { Transformed::yes(new.clone()) } else { Transformed::no(part) }))?
            .data;
    }
    call.invoke("map_from_arrays", [keys.clone(), Call { name: "transform", ..call.with([keys, body]) }.run()?])
}

fn fold(call: Call) -> Result<Typed> {
    let ty = call.ty(1).clone();
    let total = apply(
        &call,
        vec![call.array(0)?.0, call.get(1)],
        call.cast(call.get(2), &ty)?,
        ty.clone(),
        |arguments, body| {
            let (lists, mut totals) = (Lists::new(&arguments.full(0)?), arguments.full(1)?);
            for place in 0.. {
                let (rows, elements): (Vec<u32>, Vec<u32>) = (0..arguments.rows)
                    .filter_map(|row| Some((row as u32, lists.get(row)?.nth(place)? as u32)))
                    .unzip();
                if rows.is_empty() {
                    break;
                }
                let mut sources = (0..arguments.rows).map(|row| (0, row)).collect_vec();
                rows.iter().enumerate().for_each(|(at, row)| sources[*row as usize] = (1, at));
                let rows = UInt32Array::from(rows);
                let next = body(
                    vec![take(&totals, &rows, None)?, take(&lists.values, &UInt32Array::from(elements), None)?],
                    &rows,
                )?;
                totals = interleave(&[&totals, &next], &sources)?;
            }
            Ok(totals)
        },
    )?;
    let result = match call.arguments.get(3) {
        Some(finish) => of_value(&call, total, finish.clone())?,
        None => total,
    };
    call.invoke("if", [crate::operators::is_null(call.get(0)), Typed::null(Type::Null), result])
}

fn sort(call: Call) -> Result<Typed> {
    let (array, _) = call.array(0)?;
    if call.arguments.len() == 1 {
        let sorted = call.invoke("sort_array", [array.clone()])?;
        return Ok(call.kernel([sorted], array.ty, |arguments| {
            let lists = Lists::new(&arguments.arrays[0]);
            Picks::new(arguments.rows, |row| Some(lists.get(row)?.sorted_by_key(|at| lists.values.is_null(*at))))?
                .lists(&lists.values)
        }));
    }
    // An element's place is the number of others that the lambda puts before it.
    apply(&call, vec![array.clone()], call.argument(1, &Type::Int)?, array.ty, |arguments, body| {
        let lists = Lists::new(&arguments.full(0)?);
        let pairs = |row| lists.get(row).map(|range| range.clone().cartesian_product(range));
        let left = Picks::new(arguments.rows, |row| Some(pairs(row)?.map(|pair| pair.0)))?;
        let right = Picks::new(arguments.rows, |row| Some(pairs(row)?.map(|pair| pair.1)))?;
        let orders = body(vec![left.take(&lists.values)?, right.take(&lists.values)?], &left.parents())?;
        let mut ranks = vec![0; lists.values.len()];
        for (at, order) in left.indexes.values().iter().zip(orders.as_primitive::<Int32Type>()) {
            ranks[*at as usize] += usize::from(order > Some(0));
        }
        Picks::new(arguments.rows, |row| Some(lists.get(row)?.sorted_by_key(|at| ranks[*at])))?.lists(&lists.values)
    })
}
