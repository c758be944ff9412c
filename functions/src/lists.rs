//! Helpers for functions on arrays and maps of any type. They choose elements by index, and Arrow moves the values.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, NullBufferBuilder, UInt32Array, make_comparator};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, concat, take};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::exec_err;
use hiveql_types::{list_array, map_array};

use crate::Result;

/// The most elements that a function puts into the arrays of one batch.
pub const MOST_ELEMENTS: usize = 1 << 28;

/// An array of arrays, or one side of an array of maps.
pub struct Lists {
    pub offsets: OffsetBuffer<i32>,
    pub values: ArrayRef,
    pub nulls: Option<NullBuffer>,
}

impl Lists {
    pub fn new(array: &ArrayRef) -> Self {
        let lists = array.as_list::<i32>();
        Self { offsets: lists.offsets().clone(), values: lists.values().clone(), nulls: lists.nulls().cloned() }
    }

    pub fn keys(array: &ArrayRef) -> Self {
        let maps = array.as_map();
        Self { offsets: maps.offsets().clone(), values: maps.keys().clone(), nulls: maps.nulls().cloned() }
    }

    /// Where a row's elements are among the values, unless the row is NULL.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Range<usize>> {
        let is_valid = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        is_valid.then(|| self.offsets[row] as usize..self.offsets[row + 1] as usize)
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Arrays of the same shape, with other elements.
    pub fn with_values(&self, values: ArrayRef) -> Result<ArrayRef> {
        Ok(list_array(self.offsets.clone(), values, self.nulls.clone())?)
    }
}

/// For each row, the indexes of the values that make up its new array.
pub struct Picks {
    offsets: OffsetBuffer<i32>,
    pub indexes: UInt32Array,
    nulls: Option<NullBuffer>,
}

impl Picks {
    /// `pick` gives a row's indexes, where `None` stands for a NULL element, or `None` for a NULL row.
    pub fn new<P: Into<Option<usize>>, I: IntoIterator<Item = P>>(
        rows: usize,
        mut pick: impl FnMut(usize) -> Option<I>,
    ) -> Result<Self> {
        let (mut indexes, mut offsets, mut nulls) = (UInt32Array::builder(rows), vec![0], NullBufferBuilder::new(rows));
        for row in 0..rows {
            let picked = pick(row);
            nulls.append(picked.is_some());
            indexes.extend(
                picked.into_iter().flatten().take(MOST_ELEMENTS).map(|index| index.into().map(|index| index as u32)),
            );
            if indexes.values_slice().len() >= MOST_ELEMENTS {
                return exec_err!("the arrays would hold more than {MOST_ELEMENTS} elements");
            }
            offsets.push(indexes.values_slice().len() as i32);
        }
        Ok(Self { offsets: OffsetBuffer::new(offsets.into()), indexes: indexes.finish(), nulls: nulls.finish() })
    }

    pub fn take(&self, values: &dyn Array) -> Result<ArrayRef> {
        Ok(take(values, &self.indexes, None)?)
    }

    /// Arrays of the picked values.
    pub fn lists(&self, values: &dyn Array) -> Result<ArrayRef> {
        self.lists_of(self.take(values)?)
    }

    /// Arrays of elements that stand in the order of the picks.
    pub fn lists_of(&self, elements: ArrayRef) -> Result<ArrayRef> {
        Ok(list_array(self.offsets.clone(), elements, self.nulls.clone())?)
    }

    /// Maps of keys and values that stand in the order of the picks.
    pub fn maps_of(&self, keys: ArrayRef, values: ArrayRef) -> Result<ArrayRef> {
        Ok(map_array(self.offsets.clone(), keys, values, self.nulls.clone())?)
    }

    /// The row that each pick belongs to.
    pub fn parents(&self) -> UInt32Array {
        let rows = self.offsets.lengths().enumerate();
        UInt32Array::from_iter_values(rows.flat_map(|(row, length)| std::iter::repeat_n(row as u32, length)))
    }

    /// The place of each pick in its row.
    pub fn places(&self) -> arrow::array::Int32Array {
        arrow::array::Int32Array::from_iter_values(self.offsets.lengths().flat_map(|length| 0..length as i32))
    }
}

/// The arrays end to end, and where each starts.
pub fn chained(arrays: &[ArrayRef]) -> Result<(ArrayRef, Vec<usize>)> {
    let starts = arrays.iter().scan(0, |next, array| Some(std::mem::replace(next, *next + array.len()))).collect();
    Ok((concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?, starts))
}

/// Each value as bytes that compare and hash as the value does, with NULL first.
pub fn sort_keys(values: &ArrayRef) -> Result<Rows> {
    Ok(RowConverter::new(vec![SortField::new(values.data_type().clone())])?
        .convert_columns(std::slice::from_ref(values))?)
}

/// Tells whether the value at an index equals a row's `wanted`, which may be a constant. NULL equals nothing.
pub fn matcher(values: &ArrayRef, wanted: &ArrayRef) -> Result<impl Fn(usize, usize) -> bool + use<>> {
    let (compare, nulls) = (make_comparator(values, wanted, SortOptions::default())?, wanted.logical_nulls());
    let mask = if wanted.len() == 1 { 0 } else { usize::MAX };
    Ok(move |index, row: usize| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row & mask)) && compare(index, row & mask).is_eq()
    })
}
