//! Regroups rows by partition.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{concat, concat_batches, take};
use arrow::datatypes::{Field, Schema};
use datafusion::common::ScalarValue;
use datafusion::physical_plan::aggregates::group_values::new_group_values;
use datafusion::physical_plan::aggregates::order::GroupClustering;
use itertools::Itertools;

use super::Destination;
use crate::Result;

pub(super) type Partition = Vec<ScalarValue>;

/// The rows of each partition, in the order that they came in.
pub(super) fn by_partition(
    batches: Vec<RecordBatch>,
    destination: &dyn Destination,
) -> Result<Vec<(Partition, RecordBatch)>> {
    let Some(schema) = batches.first().map(RecordBatch::schema) else { return Ok(Vec::new()) };
    let keys: Vec<Vec<ArrayRef>> = batches.iter().map(|batch| destination.partitions(batch)).try_collect()?;
    if keys[0].is_empty() {
        return Ok(vec![(Vec::new(), concat_batches(&schema, &batches)?)]);
    }
    let fields = keys[0].iter().map(|key| Field::new("", key.data_type().clone(), true)).collect_vec();
    let mut numbering = new_group_values(Arc::new(Schema::new(fields)), &GroupClustering::None)?;
    let (mut partitions, mut sizes, mut groups, mut numbers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for keys in &keys {
        numbering.intern(keys, &mut numbers)?;
        partitions.resize(numbering.len(), Vec::new());
        sizes.resize(numbering.len(), 0u32);
        for (row, &group) in numbers.iter().enumerate() {
            if sizes[group] == 0 {
                partitions[group] = keys.iter().map(|key| ScalarValue::try_from_array(key, row)).try_collect()?;
            }
            sizes[group] += 1;
        }
        groups.extend(numbers.iter().map(|&group| group as u32));
    }
    let starts = sizes.iter().scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect_vec();
    let (mut next, mut order) = (starts.clone(), vec![0; groups.len()]);
    for (row, group) in groups.into_iter().enumerate() {
        order[next[group as usize] as usize] = row as u32;
        next[group as usize] += 1;
    }
    let order = UInt32Array::from(order);
    // One column at a time, so that the rows being picked from stay in the cache.
    let columns = (0..schema.fields().len()).map(|index| {
        let joined = concat(&batches.iter().map(|batch| batch.column(index).as_ref()).collect_vec())?;
        if partitions.len() == 1 { Ok(joined) } else { take(&joined, &order, None) }
    });
    let grouped = RecordBatch::try_new(schema.clone(), columns.try_collect()?)?;
    let slices = starts.iter().zip(sizes).map(|(&start, size)| grouped.slice(start as usize, size as usize));
    Ok(partitions.into_iter().zip(slices).collect())
}
