//! Delimited text, as Hive's `LazySimpleSerDe` lays it out.

mod decode;
mod encode;
mod lines;

use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use hiveql_types::{Semantics, Type};

pub use encode::TextEncoder;

use super::{Decoded, Format, Request};
use crate::{Error, Properties, Result};

/// Hive's separators for each level of nesting, after the three that a table may choose.
const DEEPER_SEPARATORS: [u8; 21] = [4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29];

#[derive(Debug, Clone)]
pub struct Text {
    separators: Vec<u8>,
    escape: Option<u8>,
    /// Whether `\n` and `\r` after the escape character stand for line breaks.
    escapes_line_breaks: bool,
    null: Vec<u8>,
    header_lines: usize,
    footer_lines: usize,
    last_column_takes_rest: bool,
    extended_booleans: bool,
    base64_binary: bool,
    latin1: bool,
    /// The types that the files were written with, which a partition may keep after its table's change.
    types: Vec<Type>,
    semantics: Semantics,
}

impl Text {
    /// From the properties of the SerDe and of the table.
    pub fn new(properties: &Properties, types: Vec<Type>, semantics: Semantics) -> Result<Self> {
        let get = |name: &str| properties.get(name).map(String::as_str).filter(|value| !value.is_empty());
        // A number is a byte's code, and any other text counts by its first character.
        let byte = |names: &[&str]| {
            let value = names.iter().find_map(|name| get(name))?;
            value.parse::<i8>().map(|code| code as u8).ok().or_else(|| value.chars().next().map(|first| first as u8))
        };
        let flag = |name: &str| get(name).map(|value| value.eq_ignore_ascii_case("true"));
        let count = |name: &str| {
            get(name).map_or(Ok(0), |value| {
                value.trim().parse().map_err(|_| Error::Invalid(format!("`{name}` must be a number, not `{value}`")))
            })
        };
        if get("timestamp.formats").is_some() {
            return Err(Error::Unsupported("the property `timestamp.formats` is not supported yet".into()));
        }
        if byte(&["line.delim"]).is_some_and(|end| end != b'\n') || get("textinputformat.record.delimiter").is_some() {
            return Err(Error::Unsupported("lines can only be terminated by a newline".into()));
        }
        let latin1 = match get("serialization.encoding").map(str::to_ascii_uppercase).as_deref() {
            None | Some("UTF-8" | "UTF8") => false,
            Some("ISO-8859-1" | "ISO8859_1" | "ISO8859-1" | "LATIN1") => true,
            Some(other) => return Err(Error::Unsupported(format!("the text encoding {other} is not supported yet"))),
        };
        let chosen = [
            byte(&["field.delim", "serialization.format"]).unwrap_or(1),
            // Hive wrote the second spelling until version 3.
            byte(&["collection.delim", "colelction.delim"]).unwrap_or(2),
            byte(&["mapkey.delim"]).unwrap_or(3),
        ];
        Ok(Self {
            separators: chosen.into_iter().chain(DEEPER_SEPARATORS).collect(),
            escape: properties.contains_key("escape.delim").then(|| byte(&["escape.delim"]).unwrap_or(b'\\')),
            escapes_line_breaks: flag("serialization.escape.crlf") == Some(true),
            null: properties.get("serialization.null.format").map_or("\\N", String::as_str).into(),
            header_lines: count("skip.header.line.count")?,
            footer_lines: count("skip.footer.line.count")?,
            last_column_takes_rest: flag("serialization.last.column.takes.rest") == Some(true),
            extended_booleans: flag("hive.lazysimple.extended_boolean_literal") == Some(true),
            base64_binary: flag("hive.serialization.decode.binary.as.base64") != Some(false),
            latin1,
            types,
            semantics,
        })
    }

    fn separator(&self, level: usize) -> Result<u8> {
        self.separators
            .get(level)
            .copied()
            .ok_or_else(|| Error::Unsupported("the type is nested too deeply for a text file".into()))
    }
}

#[async_trait]
impl Format for Text {
    /// A header or footer can be told from the rows only by counting lines from the file's start or end.
    fn is_splittable(&self, location: &str) -> bool {
        lines::Codec::of(location).is_none() && self.header_lines <= 1 && self.footer_lines == 0
    }

    async fn read(&self, request: Request) -> Result<BoxStream<'static, Result<Decoded>>> {
        let (layout, columns) = (Arc::new(self.clone()), request.columns.clone());
        let header_lines = if request.range.start == 0 { self.header_lines } else { 0 };
        let pieces = lines::pieces(request, header_lines, self.footer_lines)?;
        Ok(pieces.map(move |piece| decode::lines(&layout, piece?, &columns)).boxed())
    }
}
