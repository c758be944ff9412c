//! Partition names such as `dt=2024-01-01/city=S%2FP`.

use arrow::array::{ArrayRef, StringViewArray};
use datafusion::common::ScalarValue;
use hiveql_types::print::{Printer, Style};
use hiveql_types::{Column, Semantics, Type, cast};
use itertools::Itertools;
use std::sync::Arc;

use crate::{Error, Result};

/// What Hive writes for NULL.
pub const DEFAULT: &str = "__HIVE_DEFAULT_PARTITION__";

fn escape(text: &str) -> String {
    let needs_escape = |letter: char| letter.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(letter);
    text.chars()
        .map(|letter| if needs_escape(letter) { format!("%{:02X}", letter as u32) } else { letter.into() })
        .collect()
}

/// The name of the partition with these values.
pub fn join(columns: &[Column], values: &[ScalarValue], semantics: Semantics) -> Result<String> {
    let parts = columns.iter().zip(values).map(|(column, value)| {
        let text = Printer::new(&value.to_array()?, &column.ty, Style::Cast, semantics).text(0);
        let text = if value.is_null() || text.is_empty() { DEFAULT.to_owned() } else { escape(&text) };
        Ok::<_, Error>(format!("{}={text}", escape(&column.name)))
    });
    parts.process_results(|mut parts| parts.join("/"))
}

/// The values in a name, as the metastore holds them.
pub fn split(name: &str) -> Vec<String> {
    let values = name.split('/').map(|part| part.split_once('=').map_or(part, |(_, value)| value));
    values.map(|value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned()).collect()
}

/// An array for each column, with a row for each name.
pub fn values(columns: &[Column], names: &[String], semantics: Semantics) -> Result<Vec<ArrayRef>> {
    let rows = names.iter().map(|name| split(name)).collect_vec();
    let arrays = columns.iter().enumerate().map(|(index, column)| {
        let texts: StringViewArray = rows.iter().map(|row| row.get(index).filter(|text| *text != DEFAULT)).collect();
        Ok(cast::cast(&(Arc::new(texts) as _), &Type::String, &column.ty, semantics)?)
    });
    arrays.collect()
}
