//! Hive's `ngrams` and `context_ngrams`, counted exactly.

use std::cmp::Reverse;
use std::sync::Arc;

use arrow::array::{AsArray, Float64Array};
use hiveql_types::{Type, struct_array};
use itertools::Itertools;

use super::{collect, distribution};
use crate::lists::Lists;
use crate::rows::{Sql, Strings};
use crate::{Call, Result, Typed};

pub fn in_context(call: Call) -> Result<Typed> {
    let context = call.argument(1, &Type::array(Type::String))?;
    let context = context.constant().ok_or_else(|| call.mismatch(1, "a constant"))?.to_array()?;
    let words = Lists::new(&context).values.as_string_view().iter().map(|word| word.map(str::to_owned)).collect_vec();
    if words.contains(&None) { most_frequent(&call, words) } else { Err(call.mismatch(1, "an array with a NULL")) }
}

/// Counts what stands in the gaps of `pattern`, wherever its words match.
pub fn most_frequent(call: &Call, pattern: Vec<Option<String>>) -> Result<Typed> {
    let top = call.constant_integer(2)?.max(1) as usize;
    let collected = collect(call, call.get(0))?;
    let sentences = if call.element(0)?.is_nested() { call.invoke("flatten", [collected])? } else { collected };
    let sentences = call.cast(sentences, &Type::array(Type::array(Type::String)))?;
    let entry = Type::structure([("ngram", Type::array(Type::String)), ("estfrequency", Type::Double)]);
    Ok(call.kernel([sentences], Type::array(entry.clone()), move |arguments| {
        let groups = Lists::new(&arguments.arrays[0]);
        let sentences = Lists::new(&groups.values);
        let words = sentences.values.as_string_view().iter().collect_vec();
        let gaps = |run: &[Option<&str>]| {
            let fits = run.iter().zip(&pattern).all(|(word, wanted)| wanted.is_none() || *word == wanted.as_deref());
            fits.then(|| {
                run.iter()
                    .zip(&pattern)
                    .filter(|(_, wanted)| wanted.is_none())
                    .map(|(word, _)| word.map(str::to_owned))
                    .collect_vec()
            })
        };
        let tops = (0..arguments.rows).map(|row| {
            let runs = groups
                .get(row)?
                .filter_map(|sentence| sentences.get(sentence))
                .flat_map(|range| words[range].windows(pattern.len()));
            let counts = runs.filter_map(gaps).counts().into_iter().map(|(words, count)| (Reverse(count), words));
            Some(counts.sorted().take(top).collect_vec()).filter(|top| !top.is_empty())
        });
        let tops = tops.collect_vec();
        let (counts, runs): (Vec<f64>, Vec<_>) =
            tops.iter().flatten().flatten().map(|(count, words)| (count.0 as f64, Some(words.clone()))).unzip();
        let (entries, columns) =
            (counts.len(), vec![Strings::finish(runs.into_iter().collect()), Arc::new(Float64Array::from(counts))]);
        distribution::lists(
            &tops.iter().map(|top| top.as_ref().map(Vec::len)).collect_vec(),
            struct_array(&entry, columns, None, entries)?,
        )
    }))
}
