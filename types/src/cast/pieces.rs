//! Strings that are cut from other strings, and share their bytes.

use arrow::array::{Array, ByteView, NullBufferBuilder, StringViewArray, make_view};

/// Collects slices of the strings of one array.
pub struct Pieces<'a> {
    source: &'a StringViewArray,
    views: Vec<u128>,
    nulls: NullBufferBuilder,
}

impl<'a> Pieces<'a> {
    pub fn new(source: &'a StringViewArray) -> Self {
        Self { source, views: Vec::with_capacity(source.len()), nulls: NullBufferBuilder::new(source.len()) }
    }

    /// Adds NULL, or a slice of the source's string at `row`. Text of up to 12 bytes may come from anywhere.
    #[inline]
    pub fn push(&mut self, row: usize, piece: Option<&str>) {
        self.nulls.append(piece.is_some());
        let piece = piece.unwrap_or_default();
        if piece.len() <= 12 {
            return self.views.push(make_view(piece.as_bytes(), 0, 0));
        }
        let (text, view) = (self.source.value(row), ByteView::from(self.source.views()[row]));
        let start = piece.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        assert!(piece.len() <= text.len() && start <= text.len() - piece.len(), "a piece lies outside its string");
        self.views.push(make_view(piece.as_bytes(), view.buffer_index, view.offset + start as u32));
    }

    pub fn count(&self) -> usize {
        self.views.len()
    }

    pub fn finish(mut self) -> StringViewArray {
        // SAFETY: each view holds a `str`, or points at one that lies inside a string of the same buffers.
        #[expect(unsafe_code, reason = "checking the text again would double the cost of every substring")]
        unsafe {
            StringViewArray::new_unchecked(self.views.into(), self.source.data_buffers().clone(), self.nulls.finish())
        }
    }
}

/// A piece of each string, or NULL. `piece` gets the row and its text, and returns a slice of that text.
#[inline]
pub fn substrings(
    strings: &StringViewArray,
    mut piece: impl for<'a> FnMut(usize, &'a str) -> Option<&'a str>,
) -> StringViewArray {
    let mut pieces = Pieces::new(strings);
    for (row, text) in strings.iter().enumerate() {
        pieces.push(row, text.and_then(|text| piece(row, text)));
    }
    pieces.finish()
}
