//! Aggregates that look at all of a group's values together, after they are collected.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Float64Type;
use datafusion::common::{ScalarValue, plan_err};
use hiveql_types::{Type, list_array, struct_array};
use itertools::Itertools;

use super::{collect, summand};
use crate::lists::{Lists, sort_keys};
use crate::operators::subscript;
use crate::{Call, Result, Typed};

fn doubles(call: &Call) -> Result<Typed> {
    collect(call, call.cast(summand(call, 0)?, &Type::Double)?)
}

/// Each group's values, or `None` where it has none.
fn groups(collected: &ArrayRef) -> Vec<Option<Vec<f64>>> {
    let lists = Lists::new(collected);
    let values = lists.values.as_primitive::<Float64Type>().values();
    (0..lists.rows())
        .map(|row| lists.get(row).filter(|range| !range.is_empty()).map(|range| values[range].to_vec()))
        .collect()
}

/// A list for each group, of `length` of the elements, or NULL.
pub fn lists(lengths: &[Option<usize>], elements: ArrayRef) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    Ok(list_array(offsets, elements, Some(lengths.iter().map(Option::is_some).collect()))?)
}

/// Skewness for the third moment, and excess kurtosis for the fourth.
pub fn moment(call: Call, order: i32) -> Result<Typed> {
    Ok(call.kernel([doubles(&call)?], Type::Double, move |arguments| {
        let moments = groups(&arguments.arrays[0]).into_iter().map(|values| {
            let values = values?;
            let count = values.len() as f64;
            let mean = values.iter().sum::<f64>() / count;
            let [second, higher] =
                [2, order].map(|order| values.iter().map(|value| (value - mean).powi(order)).sum::<f64>());
            (second != 0.0).then(|| {
                if order == 3 {
                    count.sqrt() * higher / (second * second * second).sqrt()
                } else {
                    count * higher / (second * second) - 3.0
                }
            })
        });
        Ok(Arc::new(moments.collect::<Float64Array>()))
    }))
}

pub fn percentile(call: Call) -> Result<Typed> {
    let is_single = !matches!(call.ty(1), Type::Array(_));
    let fractions = call
        .cast(if is_single { call.invoke("array", [call.get(1)])? } else { call.get(1) }, &Type::array(Type::Double))?;
    let fractions =
        fractions.constant().map(ScalarValue::to_array).transpose()?.and_then(|fractions| groups(&fractions).pop()?);
    let Some(fractions) = fractions.filter(|fractions| fractions.iter().all(|fraction| (0.0..=1.0).contains(fraction)))
    else {
        return plan_err!("{} needs constant fractions from 0 to 1", call.name);
    };
    let (pick, ty): (fn(&[f64], f64) -> f64, _) = match call.name.contains("approx") || call.name.ends_with("disc") {
        false => (interpolated, Type::Double),
        true if call.is_hive() && call.name.contains("approx") => (between_distinct_values, Type::Double),
        true => (
            |sorted, fraction| sorted[((fraction * sorted.len() as f64).ceil() as usize).max(1) - 1],
            summand(&call, 0)?.ty,
        ),
    };
    let values = match call.arguments.get(2).filter(|_| call.name == "percentile") {
        Some(frequency) => {
            let repeated = call.invoke("array_repeat", [call.argument(0, &Type::Double)?, frequency.clone()])?;
            call.invoke("array_compact", [call.invoke("flatten", [collect(&call, repeated)?])?])?
        }
        None => doubles(&call)?,
    };
    let found = call.kernel([values], Type::array(Type::Double), move |arguments| {
        let mut groups = groups(&arguments.arrays[0]);
        groups.iter_mut().flatten().for_each(|values| values.sort_by(f64::total_cmp));
        let found = groups.iter().flatten().flat_map(|sorted| fractions.iter().map(|fraction| pick(sorted, *fraction)));
        lists(
            &groups.iter().map(|group| group.as_ref().map(|_| fractions.len())).collect_vec(),
            Arc::new(Float64Array::from_iter_values(found.collect_vec())),
        )
    });
    let found = call.cast(found, &Type::array(ty))?;
    if is_single { subscript(call.context, found, 0.into()) } else { Ok(found) }
}

fn interpolated(sorted: &[f64], fraction: f64) -> f64 {
    let place = fraction * (sorted.len() - 1) as f64;
    let (lower, higher) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    if lower == higher { lower } else { (place.ceil() - place) * lower + (place - place.floor()) * higher }
}

/// Hive's estimate, with a bin for each distinct value.
fn between_distinct_values(sorted: &[f64], fraction: f64) -> f64 {
    let (total, mut below, mut previous) = (sorted.len() as f64, 0.0, None);
    for (count, &value) in sorted.iter().dedup_with_count() {
        let count = count as f64;
        if (below + count) / total >= fraction {
            return previous
                .map_or(value, |previous| previous + (fraction * total - below) * (value - previous) / count);
        }
        (below, previous) = (below + count, Some(value));
    }
    f64::NAN
}

pub fn mode(call: Call) -> Result<Typed> {
    Ok(call.kernel([collect(&call, call.get(0))?], call.ty(0).clone(), |arguments| {
        let lists = Lists::new(&arguments.arrays[0]);
        let keys = sort_keys(&lists.values)?;
        let most_frequent = (0..arguments.rows).map(|row| {
            let runs = lists
                .get(row)?
                .sorted_by_key(|at| keys.row(*at))
                .dedup_by_with_count(|left, right| keys.row(*left) == keys.row(*right));
            runs.min_by_key(|(count, _)| std::cmp::Reverse(*count)).map(|(_, at)| at as u32)
        });
        Ok(arrow::compute::take(&lists.values, &most_frequent.collect::<UInt32Array>(), None)?)
    }))
}

/// Ben-Haim and Tom-Tov's streaming histogram: each value adds a bin, and then the two closest merge.
pub fn histogram(call: Call) -> Result<Typed> {
    let Ok(most_bins @ 2..) = usize::try_from(call.constant_integer(1)?) else {
        return plan_err!("histogram_numeric needs at least 2 bins");
    };
    let bin = Type::structure([("x", Type::Double), ("y", Type::Double)]);
    let histogram = call.kernel([doubles(&call)?], Type::array(bin.clone()), move |arguments| {
        let add = |mut bins: Vec<(f64, f64)>, value: f64| {
            match bins.binary_search_by(|bin| bin.0.total_cmp(&value)) {
                Ok(at) => bins[at].1 += 1.0,
                Err(at) => bins.insert(at, (value, 1.0)),
            }
            if bins.len() > most_bins
                && let Some(at) =
                    bins.array_windows().map(|[left, right]| right.0 - left.0).position_min_by(f64::total_cmp)
            {
                let (left, right) = (bins[at], bins.remove(at + 1));
                let height = left.1 + right.1;
                bins[at] = (left.0 * (left.1 / height) + right.0 / height * right.1, height);
            }
            bins
        };
        let histograms = groups(&arguments.arrays[0])
            .into_iter()
            .map(|values| Some(values?.into_iter().fold(Vec::new(), add)))
            .collect_vec();
        let (centres, heights): (Vec<f64>, Vec<f64>) = histograms.iter().flatten().flatten().copied().unzip();
        let (count, columns) =
            (centres.len(), [centres, heights].map(|values| Arc::new(Float64Array::from(values)) as _));
        lists(
            &histograms.iter().map(|bins| bins.as_ref().map(Vec::len)).collect_vec(),
            struct_array(&bin, columns.into(), None, count)?,
        )
    });
    let centre = if call.is_hive() { Type::Double } else { call.ty(0).clone() };
    call.cast(histogram, &Type::array(Type::structure([("x", centre), ("y", Type::Double)])))
}
