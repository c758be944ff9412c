//! A 128-bit fingerprint of each row: the CBC-MAC of its values under AES, with a random key.
//!
//! The rows' encoding is one to one and prefix-free, so two different rows collide with a chance of about
//! 2^-128, whatever they hold. A column is mixed into all rows at once, which keeps the AES units full.

use aes::Aes128;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use arrow::array::{Array as _, ArrayRef, AsArray, BinaryViewArray, RecordBatch};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{ArrowNativeType, DataType, Float64Type};
use arrow::row::{RowConverter, SortField};
use datafusion::error::Result;

pub type Fingerprint = [u8; 16];

/// No decimal is this small, and no string's first block has these bits without a length.
const NULL: u128 = 1 << 127;
/// The bytes of a string that fit its first block, after its length.
const FIRST_BYTES: usize = 12;

pub struct Fingerprinter(Aes128);

impl Fingerprinter {
    pub fn random() -> Self {
        Self(Aes128::new(&rand::random::<[u8; 16]>().into()))
    }

    pub fn of(&self, batch: &RecordBatch) -> Result<Vec<Fingerprint>> {
        let mut states = vec![[0; 16]; batch.num_rows()];
        // Narrow values share a block. `used` counts the bits of it that are taken.
        let mut used = 0;
        for column in batch.columns() {
            let column = &canonical(column)?;
            let width = column
                .data_type()
                .primitive_width()
                .filter(|bytes| *bytes <= 8)
                .map_or(128, |bytes| 8 * bytes as u32 + 1);
            if used + width > 128 {
                self.encrypt(&mut states);
                used = 0;
            }
            match width {
                9 => mix_narrow::<u8>(&mut states, column, used),
                17 => mix_narrow::<u16>(&mut states, column, used),
                33 => mix_narrow::<u32>(&mut states, column, used),
                65 => mix_narrow::<u64>(&mut states, column, used),
                _ if let Some(strings) = column.as_binary_view_opt() => self.mix_strings(&mut states, strings),
                _ => mix(&mut states, values::<u128>(column).iter().copied(), column.nulls(), NULL),
            }
            used += width;
        }
        self.encrypt(&mut states);
        Ok(states)
    }

    fn encrypt(&self, states: &mut [Fingerprint]) {
        self.0.encrypt_blocks(Array::cast_slice_from_core_mut(states));
    }

    /// A string's first block is its length and first bytes. The rows with longer strings then take further rounds.
    fn mix_strings(&self, states: &mut [Fingerprint], strings: &BinaryViewArray) {
        let mut long = Vec::new();
        let first_blocks = strings.views().iter().enumerate().map(|(row, &view)| {
            if view as u32 as usize <= FIRST_BYTES || strings.is_null(row) {
                return view;
            }
            let (first, rest) = strings.value(row).split_at(FIRST_BYTES);
            let mut block = view.to_le_bytes();
            block[4..].copy_from_slice(first);
            long.push((row, strings.value(row), rest.len()));
            u128::from_le_bytes(block)
        });
        mix(states, first_blocks, strings.nulls(), NULL);
        let mut active: Vec<Fingerprint> = long.iter().map(|(row, ..)| states[*row]).collect();
        while !long.is_empty() {
            self.encrypt(&mut active);
            let mut kept = 0;
            for index in 0..long.len() {
                let (row, text, left) = long[index];
                let state = (u128::from_le_bytes(active[index]) ^ block(text, left)).to_le_bytes();
                (states[row], active[kept], long[kept]) = (state, state, (row, text, left.saturating_sub(16)));
                kept += usize::from(left > 16);
            }
            long.truncate(kept);
            active.truncate(kept);
        }
    }
}

/// The next block of a text of which `left` bytes remain. The last one overlaps its predecessor, to be whole.
#[inline]
fn block(text: &[u8], left: usize) -> u128 {
    match text[(text.len() - left).min(text.len().saturating_sub(16))..].first_chunk() {
        Some(block) => u128::from_le_bytes(*block),
        None => text.last_chunk().map_or(0, |end| u64::from_le_bytes(*end).into()),
    }
}

fn values<T: ArrowNativeType>(column: &ArrayRef) -> ScalarBuffer<T> {
    let data = column.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

#[inline]
fn mix(states: &mut [Fingerprint], blocks: impl Iterator<Item = u128>, nulls: Option<&NullBuffer>, null: u128) {
    let add = |state: &mut Fingerprint, block: u128| *state = (u128::from_le_bytes(*state) ^ block).to_le_bytes();
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        None => states.iter_mut().zip(blocks).for_each(|(state, block)| add(state, block)),
        Some(nulls) => states
            .iter_mut()
            .zip(blocks)
            .zip(nulls)
            .for_each(|((state, block), is_valid)| add(state, if is_valid { block } else { null })),
    }
}

/// The bit above the value marks NULL.
fn mix_narrow<T: ArrowNativeType + Into<u128>>(states: &mut [Fingerprint], column: &ArrayRef, shift: u32) {
    mix(
        states,
        values::<T>(column).iter().map(|&value| value.into() << shift),
        column.nulls(),
        1 << (shift + 8 * size_of::<T>() as u32),
    );
}

/// The column as fixed-width bits or byte strings, which are equal exactly where grouping takes the values for equal.
fn canonical(column: &ArrayRef) -> Result<ArrayRef> {
    Ok(match column.data_type() {
        DataType::Boolean | DataType::Null => cast(column, &DataType::UInt8)?,
        DataType::Float32 | DataType::Float64 => {
            let doubles = cast(column, &DataType::Float64)?;
            std::sync::Arc::new(
                doubles
                    .as_primitive::<Float64Type>()
                    .unary::<_, Float64Type>(|value| if value.is_nan() { f64::NAN } else { value + 0.0 }),
            )
        }
        DataType::Utf8View | DataType::BinaryView => cast(column, &DataType::BinaryView)?,
        ty if ty.primitive_width().is_some_and(|bytes| bytes <= 8) || matches!(ty, DataType::Decimal128(..)) => {
            column.clone()
        }
        ty => {
            let rows =
                RowConverter::new(vec![SortField::new(ty.clone())])?.convert_columns(std::slice::from_ref(column))?;
            std::sync::Arc::new(BinaryViewArray::from_iter_values(rows.iter().map(|row| row.data())))
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Array, Int64Array, StringViewArray};
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The strings are mostly zeros, so that only one byte, the length or a boundary tells rows apart.
        #[test]
        fn fingerprints_are_equal_exactly_for_equal_rows(
            rows in prop::collection::vec((prop::option::of(-1..1i32), prop::option::of(-1..1i64), prop::option::of("\\x00{0,47}a?\\x00{0,3}"), prop::option::of("\\x00{0,1}")), 1..400),
        ) {
            let rows = [rows.clone(), rows].concat();
            let columns: [(&str, ArrayRef); 4] = [
                ("a", Arc::new(rows.iter().map(|row| row.0).collect::<Int32Array>())),
                ("b", Arc::new(rows.iter().map(|row| row.1).collect::<Int64Array>())),
                ("c", Arc::new(rows.iter().map(|row| row.2.clone()).collect::<StringViewArray>())),
                ("d", Arc::new(rows.iter().map(|row| row.3.clone()).collect::<StringViewArray>())),
            ];
            let prints = Fingerprinter::random().of(&RecordBatch::try_from_iter(columns).unwrap()).unwrap();
            let distinct = rows.iter().unique().count();
            prop_assert_eq!((prints.iter().unique().count(), rows.iter().zip(&prints).unique().count()), (distinct, distinct));
        }
    }
}
