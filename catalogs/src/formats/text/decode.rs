//! Turns whole lines into columns. A field that is not a value of its type is NULL, as in Hive.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use bytes::Bytes;
use hiveql_types::{Type, cast, list_array, map_array, parse, struct_array};
use itertools::Itertools;

use super::Text;
use crate::formats::{Decoded, Wanted};
use crate::{Error, Result};

type Field<'a> = Option<&'a [u8]>;

pub(super) fn lines(layout: &Text, mut text: Bytes, columns: &[Arc<Wanted>]) -> Result<Decoded> {
    if columns.is_empty() {
        return Ok(Decoded { rows: memchr::memchr_iter(b'\n', &text).count(), columns: Vec::new() });
    }
    if layout.latin1 {
        text = text.iter().map(|&byte| char::from(byte)).collect::<String>().into();
    }
    let grid = Grid::new(&text, layout);
    // Fields cut from valid UTF-8 at ASCII bytes are valid too.
    let is_utf8 = layout.separators.is_ascii() && simdutf8::basic::from_utf8(&text).is_ok();
    let decoder = Decoder { layout, text: &text, is_utf8 };
    let columns = columns.iter().map(|wanted| {
        let takes_rest = layout.last_column_takes_rest && wanted.position + 1 == layout.types.len();
        let stored = Wanted::by_name(&wanted.name, wanted.position, &layout.types[wanted.position]);
        let array = decoder.column(grid.fields(&text, wanted.position, takes_rest), &stored, 1)?;
        Ok::<_, Error>(cast::cast(&array, &stored.ty, &wanted.ty, layout.semantics)?)
    });
    Ok(Decoded { rows: grid.lines.len() - 1, columns: columns.try_collect()? })
}

/// Where the fields of a piece of text lie.
struct Grid {
    /// The start of every field, and last the end of the text. One separator or line break precedes each.
    starts: Vec<u32>,
    /// For each line, the index in `starts` of its first field; and last, one past the final line's.
    lines: Vec<u32>,
}

/// A bit for each byte of the block that equals `byte`. The compiler turns this into vector instructions.
#[inline]
fn matches(block: &[u8; 64], byte: u8) -> u64 {
    let flags = block.map(|found| u8::from(found == byte));
    let eights = flags
        .as_chunks::<8>()
        .0
        .iter()
        .map(|eight| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56);
    eights.enumerate().fold(0, |bits, (index, eight)| bits | eight << (8 * index))
}

impl Grid {
    fn new(text: &[u8], layout: &Text) -> Self {
        let separator = layout.separators[0];
        let mut grid = Self { starts: Vec::with_capacity(text.len() / 6), lines: vec![0] };
        grid.starts.push(0);
        let (blocks, rest) = text.as_chunks::<64>();
        let mut last = [if separator == b' ' { 0 } else { b' ' }; 64];
        last[..rest.len()].copy_from_slice(rest);
        for (index, block) in blocks.iter().chain([&last]).enumerate() {
            let (base, mut breaks) = (index as u32 * 64, matches(block, b'\n'));
            let mut ends = matches(block, separator) | breaks;
            if let Some(escape) = layout.escape {
                let separators = (0..64).filter(|bit| (ends & !breaks) >> bit & 1 == 1);
                let escaped = separators.filter(|bit| is_escaped(&text[..(base + bit) as usize], escape));
                ends &= !escaped.fold(0, |bits, bit| bits | 1 << bit);
            }
            while breaks != 0 {
                let up_to_break = breaks ^ (breaks - 1);
                grid.lines.push(grid.starts.len() as u32 - 1 + (ends & up_to_break).count_ones());
                breaks &= breaks - 1;
            }
            grid.starts.extend((0..ends.count_ones()).map(|_| {
                let start = base + ends.trailing_zeros() + 1;
                ends &= ends.wrapping_sub(1);
                start
            }));
        }
        grid
    }

    #[inline]
    fn fields<'a>(
        &'a self,
        text: &'a [u8],
        column: usize,
        takes_rest: bool,
    ) -> impl ExactSizeIterator<Item = Field<'a>> {
        self.lines.array_windows().map(move |&[first, next_line]| {
            let field = first as usize + column;
            (field < next_line as usize).then(|| {
                let next = if takes_rest { next_line as usize } else { field + 1 };
                &text[self.starts[field] as usize..self.starts[next] as usize - 1]
            })
        })
    }
}

/// Whether the byte that follows `before` is escaped.
fn is_escaped(before: &[u8], escape: u8) -> bool {
    before.iter().rev().take_while(|byte| **byte == escape).count() % 2 == 1
}

struct Decoder<'a> {
    layout: &'a Text,
    text: &'a Bytes,
    is_utf8: bool,
}

impl<'a> Decoder<'a> {
    #[inline]
    fn column(
        &self,
        fields: impl ExactSizeIterator<Item = Field<'a>>,
        wanted: &Wanted,
        level: usize,
    ) -> Result<ArrayRef> {
        let layout = self.layout;
        let null = layout.null.as_slice();
        let fields = fields.map(|field| field.filter(|text| text.first() != null.first() || *text != null));
        Ok(match &wanted.ty {
            ty if ty.is_text() => cast::cast(&self.strings(fields, wanted)?, &Type::String, ty, layout.semantics)?,
            ty if ty.is_nested() => self.nested(&fields.collect_vec(), wanted, level)?,
            Type::Null => new_null_array(&wanted.ty.arrow(), fields.len()),
            Type::Boolean => Arc::new(fields.map(|field| self.boolean(field?)).collect::<BooleanArray>()),
            Type::Binary => Arc::new(fields.map(|field| Some(self.binary(field?))).collect::<BinaryViewArray>()),
            ty => cast::from_fields(fields, ty, layout.semantics)?,
        })
    }

    fn boolean(&self, text: &[u8]) -> Option<bool> {
        match text {
            _ if text.eq_ignore_ascii_case(b"true") => Some(true),
            _ if text.eq_ignore_ascii_case(b"false") => Some(false),
            b"t" | b"T" | b"1" if self.layout.extended_booleans => Some(true),
            b"f" | b"F" | b"0" if self.layout.extended_booleans => Some(false),
            _ => None,
        }
    }

    /// Hive writes binary in Base64, and takes whatever else it finds as it is.
    fn binary(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let decoded = self.layout.base64_binary.then(|| parse::base64(text)).flatten();
        decoded.map_or(Cow::Borrowed(text), Cow::Owned)
    }

    #[inline]
    fn strings(&self, fields: impl ExactSizeIterator<Item = Field<'a>>, wanted: &Wanted) -> Result<ArrayRef> {
        if !self.is_utf8 || self.layout.escape.is_some_and(|escape| memchr::memchr(escape, self.text).is_some()) {
            let copied: BinaryViewArray = fields.map(|field| field.map(|text| self.unescape(text))).collect();
            return Ok(Arc::new(copied.to_string_view().map_err(|_| {
                Error::Invalid(format!(
                    "its column `{}` is not UTF-8; set the table's `serialization.encoding`, or declare the column BINARY",
                    wanted.name
                ))
            })?));
        }
        let mut nulls = NullBufferBuilder::new(fields.len());
        let views = fields.map(|field| {
            nulls.append(field.is_some());
            field.map_or(0, |text| make_view(text, 0, (text.as_ptr().addr() - self.text.as_ptr().addr()) as u32))
        });
        let (views, buffers) = (views.collect(), vec![Buffer::from(self.text.clone())]);
        // SAFETY: each view is a field of the one buffer, which `is_utf8` vouches for.
        #[expect(unsafe_code, reason = "the whole piece was checked at once, which is many times faster")]
        Ok(Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers.into(), nulls.finish()) }))
    }

    fn unescape(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(escape) = self.layout.escape.filter(|escape| text.contains(escape)) else { return text.into() };
        let (mut plain, mut bytes) = (Vec::new(), text.iter().copied());
        while let Some(byte) = bytes.next() {
            plain.push(match (byte == escape).then(|| bytes.next()).flatten() {
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                escaped => escaped.unwrap_or(byte),
            });
        }
        plain.into()
    }

    /// The parts of a field between separators, at most `most` of them.
    fn split(&self, text: &'a [u8], separator: u8, most: usize) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (escape, mut escaped) = (self.layout.escape, false);
        text.splitn(most, move |&byte| {
            let ends_part = !escaped && byte == separator;
            escaped = !escaped && Some(byte) == escape;
            ends_part
        })
    }

    fn nested(&self, fields: &[Field<'a>], wanted: &Wanted, level: usize) -> Result<ArrayRef> {
        let separator = self.layout.separator(level)?;
        let nulls = Some(NullBuffer::from_iter(fields.iter().map(Option::is_some)));
        let items = |field: &Field<'a>| {
            field
                .filter(|text| !text.is_empty())
                .map(|text| self.split(text, separator, usize::MAX))
                .into_iter()
                .flatten()
        };
        let child = |index: usize, fields: Vec<Field<'a>>, depth| {
            self.column(fields.into_iter(), &wanted.children[index], level + depth)
        };
        Ok(match &wanted.ty {
            Type::Array(_) => {
                let offsets = OffsetBuffer::from_lengths(fields.iter().map(|field| items(field).count()));
                list_array(offsets, child(0, fields.iter().flat_map(items).map(Some).collect(), 1)?, nulls)?
            }
            Type::Map(..) => {
                let key_separator = self.layout.separator(level + 1)?;
                let entry = |text| {
                    let mut parts = self.split(text, key_separator, 2);
                    (parts.next(), parts.next())
                };
                // The first of two equal keys wins, and an entry whose key is NULL is dropped.
                let maps = fields
                    .iter()
                    .map(|field| items(field).map(entry).unique_by(|entry| entry.0).collect_vec())
                    .collect_vec();
                let (keys, values) = maps.iter().flatten().copied().unzip();
                let (keys, values) = (child(0, keys, 2)?, child(1, values, 2)?);
                let has_key = arrow::compute::is_not_null(&keys)?;
                let mut kept = has_key.values().iter();
                let offsets = OffsetBuffer::from_lengths(
                    maps.iter().map(|map| kept.by_ref().take(map.len()).filter(|kept| *kept).count()),
                );
                map_array(
                    offsets,
                    arrow::compute::filter(&keys, &has_key)?,
                    arrow::compute::filter(&values, &has_key)?,
                    nulls,
                )?
            }
            ty => {
                let part = |field: &Field<'a>, index: usize| match ty {
                    Type::Union(_) => {
                        let mut parts = self.split((*field)?, separator, 2);
                        let tag = parts.next()?;
                        if index == 0 {
                            Some(tag)
                        } else {
                            parts.next().filter(|_| parse::integer(tag) == Some(index as i64 - 1))
                        }
                    }
                    _ => self.split((*field)?, separator, usize::MAX).nth(index),
                };
                let children = (0..wanted.children.len())
                    .map(|index| child(index, fields.iter().map(|field| part(field, index)).collect(), 1));
                struct_array(ty, children.try_collect()?, nulls, fields.len())?
            }
        })
    }
}
