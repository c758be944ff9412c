//! Writes the values of an array as text.

mod scalar;

use std::io::Write;

use arrow::array::{Array, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;
use base64::prelude::*;

pub use scalar::*;

use crate::calendar::MICROS_PER_SECOND;
use crate::{Semantics, Type};

/// A way of writing values. The styles differ mostly in arrays, maps and structs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As `hive -e` prints: `["a",null]`, `{1:"a"}`, `{"x":1}`.
    Hive,
    /// As Spark's `show` prints: `[a, NULL]`, `{1 -> a}`, `{1}`, and binary as `[61 62]`.
    Show,
    /// As `CAST(… AS STRING)` gives: like `Show`, but with `null`, and binary as it is.
    Cast,
    /// Valid JSON.
    Json,
    /// Valid JSON as Spark's `to_json` gives: no NULL fields, and ISO timestamps.
    SparkJson,
}

type WriteValue<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

/// Writes any row of one array.
pub struct Printer<'a> {
    nulls: Option<NullBuffer>,
    null: &'static [u8],
    value: WriteValue<'a>,
}

impl<'a> Printer<'a> {
    /// The array is in the layout of `ty`.
    pub fn new(array: &'a dyn Array, ty: &Type, style: Style, semantics: Semantics) -> Self {
        Form { style, semantics, nested: false }.printer(array, ty)
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        if self.is_null(row) { out.extend_from_slice(self.null) } else { (self.value)(row, out) }
    }

    pub fn text(&self, row: usize) -> String {
        text(|out| self.write(row, out))
    }
}

#[derive(Clone, Copy)]
struct Form {
    style: Style,
    semantics: Semantics,
    nested: bool,
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
) -> WriteValue<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row, out| write(values[row], out))
}

fn in_quotes(write: impl Fn(usize, &mut Vec<u8>), row: usize, out: &mut Vec<u8>) {
    let start = out.len();
    write(row, out);
    let bare = out.split_off(start);
    quoted(&bare, out);
}

impl Form {
    fn is_json(self) -> bool {
        matches!(self.style, Style::Json | Style::SparkJson)
    }

    fn is_spark(self) -> bool {
        matches!(self.style, Style::Show | Style::Cast)
    }

    fn printer<'a>(self, array: &'a dyn Array, ty: &Type) -> Printer<'a> {
        let null: &[u8] = match self.style {
            Style::Show => b"NULL",
            Style::Hive if !self.nested => b"NULL",
            _ => b"null",
        };
        let bare = if ty.is_nested() { self.nested(array, ty) } else { self.primitive(array, ty) };
        let needs_quotes = match self.style {
            Style::Hive => self.nested && (ty.is_text() || (ty.is_temporal() && self.semantics.is_hive())),
            Style::Show | Style::Cast => false,
            Style::Json | Style::SparkJson => !(ty.is_nested() || ty.is_numeric() || *ty == Type::Boolean),
        };
        let value: WriteValue = match needs_quotes {
            // Spark's shell escapes nothing.
            true if self.style == Style::Hive && !self.semantics.is_hive() => {
                Box::new(move |row, out| joined(b"\"\"", [row], out, &bare))
            }
            true => Box::new(move |row, out| in_quotes(&bare, row, out)),
            false => bare,
        };
        Printer { nulls: array.logical_nulls(), null, value }
    }

    fn floating<F: std::fmt::LowerExp + std::fmt::Display + Into<f64> + Copy>(self, value: F, out: &mut Vec<u8>) {
        if self.is_json() && !value.into().is_finite() {
            in_quotes(|_, out| floating(value, out), 0, out);
        } else {
            floating(value, out);
        }
    }

    fn primitive<'a>(self, array: &'a dyn Array, ty: &Type) -> WriteValue<'a> {
        let zone = self.semantics.zone;
        let is_hive = self.semantics.is_hive();
        match *ty {
            Type::Boolean => {
                let values = array.as_boolean();
                Box::new(|row, out| out.extend_from_slice(if values.value(row) { b"true" } else { b"false" }))
            }
            Type::TinyInt => each::<Int8Type>(array, integer),
            Type::SmallInt => each::<Int16Type>(array, integer),
            Type::Int => each::<Int32Type>(array, integer),
            Type::BigInt => each::<Int64Type>(array, integer),
            Type::Float => each::<Float32Type>(array, move |value, out| self.floating(value, out)),
            Type::Double => each::<Float64Type>(array, move |value, out| self.floating(value, out)),
            Type::Decimal(_, scale) if self.style == Style::Cast && !is_hive => {
                each::<Decimal128Type>(array, move |value, out| big_decimal(value, scale, out))
            }
            Type::Decimal(_, scale) => {
                let trims = is_hive && (self.style == Style::Cast || (self.style == Style::Hive && self.nested));
                each::<Decimal128Type>(array, move |value, out| {
                    let (value, scale) = if trims { crate::decimal::normalize(value, scale) } else { (value, scale) };
                    decimal(value, scale, out);
                })
            }
            Type::String | Type::Varchar(_) => {
                let values = array.as_string_view();
                Box::new(|row, out| out.extend_from_slice(values.value(row).as_bytes()))
            }
            Type::Char(length) => {
                let values = array.as_string_view();
                Box::new(move |row, out| _ = write!(out, "{:1$}", values.value(row), length as usize))
            }
            Type::Binary => self.binary(array),
            Type::Date => each::<Date32Type>(array, date),
            Type::Timestamp | Type::Instant if self.style == Style::SparkJson => {
                let zone = (*ty == Type::Instant).then_some(zone);
                each::<TimestampMicrosecondType>(array, move |micros, out| iso_timestamp(micros, zone, out))
            }
            Type::Timestamp => each::<TimestampMicrosecondType>(array, timestamp),
            Type::Instant => each::<TimestampMicrosecondType>(array, move |instant, out| {
                timestamp(zone.to_local(instant), out);
                if is_hive && matches!(self.style, Style::Hive | Style::Cast) {
                    _ = write!(out, "{} {zone}", if instant % MICROS_PER_SECOND == 0 { ".0" } else { "" });
                }
            }),
            Type::YearMonth => each::<IntervalYearMonthType>(array, year_month),
            Type::DayTime => each::<DurationMicrosecondType>(array, day_time),
            Type::Null | Type::Array(_) | Type::Map(..) | Type::Struct(_) | Type::Union(_) => Box::new(|_, _| ()),
        }
    }

    fn binary(self, array: &dyn Array) -> WriteValue<'_> {
        let values = array.as_binary_view();
        Box::new(move |row, out| match self.style {
            Style::Hive | Style::Cast => out.extend_from_slice(values.value(row)),
            Style::Show => joined(b"[ ]", values.value(row), out, |byte, out| _ = write!(out, "{byte:02X}")),
            Style::Json | Style::SparkJson => {
                out.extend_from_slice(BASE64_STANDARD.encode(values.value(row)).as_bytes());
            }
        })
    }

    fn nested<'a>(self, array: &'a dyn Array, ty: &Type) -> WriteValue<'a> {
        let inner = Form { nested: true, ..self };
        let (list, record): (&[u8], &[u8]) = if self.is_spark() { (b"[, ]", b"{, }") } else { (b"[,]", b"{,}") };
        let span = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
        match ty {
            Type::Array(element) => {
                let lists = array.as_list::<i32>();
                let elements = inner.printer(lists.values(), element);
                Box::new(move |row, out| {
                    joined(list, span(lists.offsets(), row), out, |at, out| elements.write(at, out))
                })
            }
            Type::Map(key, value) => {
                let maps = array.as_map();
                let (keys, values) = (inner.printer(maps.keys(), key), inner.printer(maps.values(), value));
                let bare_keys = self.is_json() && (key.is_numeric() || key.is_nested() || **key == Type::Boolean);
                Box::new(move |row, out| {
                    joined(record, span(maps.offsets(), row), out, |at, out| {
                        if bare_keys {
                            in_quotes(&keys.value, at, out)
                        } else {
                            keys.write(at, out)
                        }
                        out.extend_from_slice(if self.is_spark() { b" -> " } else { b":" });
                        values.write(at, out);
                    });
                })
            }
            _ => {
                let (fields, columns) = (ty.fields(), array.as_struct().columns());
                let printers: Vec<_> =
                    fields.iter().zip(columns).map(|((_, ty), array)| inner.printer(array, ty)).collect();
                if matches!(ty, Type::Union(_)) && !self.is_json() {
                    let tags = columns[0].as_primitive::<Int32Type>();
                    return Box::new(move |row, out| {
                        _ = write!(out, "{{{}:", tags.value(row));
                        printers
                            .get((tags.value(row) as usize).wrapping_add(1))
                            .inspect(|variant| variant.write(row, out));
                        out.push(b'}');
                    });
                }
                Box::new(move |row, out| {
                    let shown = fields.iter().zip(&printers);
                    let shown = shown.filter(|(_, field)| self.style != Style::SparkJson || !field.is_null(row));
                    joined(record, shown, out, |((name, _), field), out| {
                        if !self.is_spark() {
                            quoted(name.as_bytes(), out);
                            out.push(b':');
                        }
                        field.write(row, out);
                    });
                })
            }
        }
    }
}

/// `marks` holds the opening bracket, the separator and the closing bracket.
fn joined<T>(marks: &[u8], items: impl IntoIterator<Item = T>, out: &mut Vec<u8>, write: impl Fn(T, &mut Vec<u8>)) {
    let last = marks.len() - 1;
    out.push(marks[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(&marks[1..last]);
        }
        write(item, out);
    }
    out.push(marks[last]);
}

fn iso_timestamp(micros: i64, zone: Option<crate::Zone>, out: &mut Vec<u8>) {
    let local = zone.map_or(micros, |zone| zone.to_local(micros));
    let fraction = local.rem_euclid(MICROS_PER_SECOND);
    let seconds = text(|out| timestamp(local - fraction, out)).replace(' ', "T");
    _ = write!(out, "{seconds}.{:03}", fraction / 1000);
    match zone.map(|zone| zone.offset(micros)) {
        Some(0) => out.push(b'Z'),
        Some(offset) => _ = write!(out, "{}", crate::Zone::Fixed(offset)),
        None => {}
    }
}
