//! Tables about a table, such as `db.t.snapshots`, with the columns that Spark gives them.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringViewArray, TimestampMicrosecondArray};
use arrow::buffer::OffsetBuffer;
use hiveql_types::map_array;
use iceberg::spec::TableMetadata;
use itertools::Itertools;

use super::Table;
use crate::Result;

type Builder = fn(&TableMetadata) -> Result<Vec<(&'static str, ArrayRef)>>;

const METADATA_TABLES: [(&str, Builder); 2] = [("snapshots", snapshots), ("history", history)];

impl Table {
    pub fn is_metadata_table(name: &str) -> bool {
        METADATA_TABLES.iter().any(|(known, _)| known.eq_ignore_ascii_case(name))
    }

    pub fn metadata_table(&self, name: &str) -> Result<RecordBatch> {
        let found = METADATA_TABLES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, build) =
            found.ok_or_else(|| self.unsupported(format!("the metadata table `{name}` is not supported yet")))?;
        Ok(RecordBatch::try_from_iter_with_nullable(
            build(self.metadata())?.into_iter().map(|(name, array)| (name, array, true)),
        )?)
    }
}

fn instants(millis: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampMicrosecondArray::from_iter_values(millis.map(|millis| millis * 1000)).with_timezone("+00:00"))
}

fn longs(values: impl Iterator<Item = Option<i64>>) -> ArrayRef {
    Arc::new(values.collect::<Int64Array>())
}

fn strings<T: AsRef<str>>(values: impl Iterator<Item = T>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(values))
}

fn snapshots(metadata: &TableMetadata) -> Result<Vec<(&'static str, ArrayRef)>> {
    let snapshots = metadata
        .snapshots()
        .sorted_by_key(|snapshot| (snapshot.sequence_number(), snapshot.timestamp_ms()))
        .collect_vec();
    let each = || snapshots.iter();
    let entries = || each().flat_map(|snapshot| snapshot.summary().additional_properties.iter().sorted());
    let offsets = OffsetBuffer::from_lengths(each().map(|snapshot| snapshot.summary().additional_properties.len()));
    Ok(vec![
        ("committed_at", instants(each().map(|snapshot| snapshot.timestamp_ms()))),
        ("snapshot_id", longs(each().map(|snapshot| Some(snapshot.snapshot_id())))),
        ("parent_id", longs(each().map(|snapshot| snapshot.parent_snapshot_id()))),
        ("operation", strings(each().map(|snapshot| snapshot.summary().operation.as_str()))),
        ("manifest_list", strings(each().map(|snapshot| snapshot.manifest_list()))),
        (
            "summary",
            map_array(offsets, strings(entries().map(|entry| entry.0)), strings(entries().map(|entry| entry.1)), None)?,
        ),
    ])
}

fn history(metadata: &TableMetadata) -> Result<Vec<(&'static str, ArrayRef)>> {
    let parent = |id: &i64| metadata.snapshot_by_id(*id)?.parent_snapshot_id();
    let ancestors: HashSet<i64> =
        std::iter::successors(metadata.current_snapshot_id(), parent).take(metadata.snapshots().len()).collect();
    let each = || metadata.history().iter();
    Ok(vec![
        ("made_current_at", instants(each().map(|entry| entry.timestamp_ms))),
        ("snapshot_id", longs(each().map(|entry| Some(entry.snapshot_id)))),
        ("parent_id", longs(each().map(|entry| parent(&entry.snapshot_id)))),
        (
            "is_current_ancestor",
            Arc::new(each().map(|entry| Some(ancestors.contains(&entry.snapshot_id))).collect::<BooleanArray>()),
        ),
    ])
}
