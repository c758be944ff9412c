//! A data file's manifest entry, from its Parquet footer.

use std::collections::HashMap;

use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, Datum, Literal, PrimitiveType, Struct, TableMetadata,
};
use itertools::Itertools;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;

use super::value;
use crate::write::Written;
use crate::{Error, Result};

/// Iceberg's default metrics mode is `truncate(16)`.
const BOUND_LENGTH: usize = 16;

pub fn data_file(file: Written, metadata: &TableMetadata) -> Result<DataFile> {
    let partition: Struct = file
        .partition
        .iter()
        .map(|value| Ok::<_, Error>(value::literal(value)?.map(Literal::Primitive)))
        .try_collect()?;
    let mut entry = DataFileBuilder::default();
    entry
        .content(DataContentType::Data)
        .file_path(file.location)
        .file_format(DataFileFormat::Parquet)
        .partition(partition)
        .partition_spec_id(metadata.default_partition_spec_id())
        .record_count(file.rows)
        .file_size_in_bytes(file.size);
    if let Some(footer) = &file.footer {
        add_metrics(&mut entry, footer, metadata);
    }
    entry.build().map_err(|error| Error::Invalid(error.to_string()))
}

fn add_metrics(entry: &mut DataFileBuilder, footer: &ParquetMetaData, metadata: &TableMetadata) {
    let [mut sizes, mut values, mut nulls, mut nans] = std::array::from_fn(|_| HashMap::new());
    let (mut lower, mut upper) = (HashMap::new(), HashMap::new());
    for (index, column) in footer.file_metadata().schema_descr().columns().iter().enumerate() {
        let id = column.self_type().get_basic_info().id();
        let chunks = footer.row_groups().iter().map(|group| group.column(index)).collect_vec();
        sizes.insert(id, chunks.iter().map(|chunk| chunk.compressed_size() as u64).sum::<u64>());
        // Counts and bounds of values inside arrays and maps say nothing about rows.
        let ty = metadata.current_schema().field_by_id(id).and_then(|field| field.field_type.as_primitive_type());
        let Some(ty) = ty.filter(|_| column.max_rep_level() == 0) else { continue };
        let total = |count: fn(&Statistics) -> Option<u64>| {
            chunks.iter().map(|chunk| count(chunk.statistics()?)).sum::<Option<u64>>()
        };
        values.insert(id, chunks.iter().map(|chunk| chunk.num_values() as u64).sum());
        nulls.extend(total(Statistics::null_count_opt).map(|count| (id, count)));
        nans.extend(total(Statistics::nan_count_opt).map(|count| (id, count)));
        lower.extend(bound(&chunks, ty, false).map(|bound| (id, bound)));
        upper.extend(bound(&chunks, ty, true).map(|bound| (id, bound)));
    }
    let starts = footer.row_groups().iter().filter_map(|group| Some(group.columns().first()?.byte_range().0 as i64));
    entry.column_sizes(sizes).value_counts(values).null_value_counts(nulls).nan_value_counts(nans);
    entry.lower_bounds(lower).upper_bounds(upper).split_offsets(Some(starts.collect()));
}

/// The bound over all row groups. Parquet shortens long strings in its statistics, but keeps them true bounds.
fn bound(chunks: &[&ColumnChunkMetaData], ty: &PrimitiveType, greatest: bool) -> Option<Datum> {
    let has_values = |chunk: &&&ColumnChunkMetaData| {
        let left_out = chunk
            .statistics()
            .map_or(0, |found| found.null_count_opt().unwrap_or(0) + found.nan_count_opt().unwrap_or(0));
        left_out < chunk.num_values() as u64
    };
    let bounds = chunks.iter().filter(has_values).map(|chunk| {
        let statistics = chunk.statistics()?;
        let mut bytes = if greatest { statistics.max_bytes_opt() } else { statistics.min_bytes_opt() }?.to_vec();
        match (ty, statistics) {
            (PrimitiveType::Decimal { .. }, Statistics::Int32(_) | Statistics::Int64(_)) => bytes.reverse(),
            (PrimitiveType::String, _) => bytes = shorten_text(str::from_utf8(&bytes).ok()?, greatest)?.into(),
            (PrimitiveType::Binary, _) => bytes = shorten(bytes, greatest, |byte| byte.checked_add(1))?,
            _ => {}
        }
        Datum::try_from_bytes(&bytes, ty.clone()).ok().filter(|bound| !bound.is_nan())
    });
    let pick = |best: Datum, next: Datum| if (next > best) == greatest { next } else { best };
    bounds.collect::<Option<Vec<_>>>()?.into_iter().reduce(pick)
}

fn shorten_text(text: &str, greatest: bool) -> Option<String> {
    let next = |letter: char| (letter..=char::MAX).nth(1);
    shorten(text.chars().collect(), greatest, next).map(String::from_iter)
}

/// A prefix is a lower bound as it is, and an upper bound once its last unit that can grow has grown.
fn shorten<T: Copy>(mut units: Vec<T>, greatest: bool, next: impl Fn(T) -> Option<T>) -> Option<Vec<T>> {
    let was_cut = units.len() > BOUND_LENGTH;
    units.truncate(BOUND_LENGTH);
    if greatest && was_cut {
        let grown = std::iter::from_fn(|| units.pop()).find_map(next)?;
        units.push(grown);
    }
    Some(units)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn shortened_text_still_bounds_the_text(text in "[az\u{d7ff}\u{10ffff}]{0,24}") {
            let lower = shorten_text(&text, false).unwrap();
            prop_assert!(lower <= text && lower.chars().count() <= BOUND_LENGTH);
            prop_assert!(shorten_text(&text, true).is_none_or(|upper| upper >= text));
        }
    }
}
