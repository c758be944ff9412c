//! `ROW FORMAT` and `STORED AS`. An Iceberg table keeps them in its properties, and `LOAD DATA` reads by them.

use hiveql_catalogs::Properties;
use hiveql_catalogs::hive::Layout;

use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::syntax::statement::Storage;

pub const PREFIX: &str = "hiveql.layout.";
const SERDE_PROPERTY: &str = "hiveql.layout.property.";

/// The layout of a table that declares none.
pub fn default(settings: &Settings) -> Result<Layout> {
    Ok(Layout::stored_as(settings.get("hive.default.fileformat").unwrap_or("textfile"))?)
}

/// What the clauses make of a layout.
pub fn declared(base: Layout, storage: &Storage) -> Result<Layout> {
    let Storage { stored_as, input_output_formats, serde, serde_properties, provider } = storage;
    let format = match provider.as_deref() {
        Some(format @ ("parquet" | "orc" | "avro")) => Some(format),
        None | Some("hive") => stored_as.as_deref(),
        Some(_) if is_iceberg(storage) => stored_as.as_deref(),
        Some(other) => return Err(Error::unsupported(format!("a table stored by or using `{other}`"))),
    };
    let mut layout = format.map_or(Ok(base.clone()), Layout::stored_as)?;
    layout.serde_properties = base.serde_properties.into_iter().chain(serde_properties.clone()).collect();
    if let Some(formats) = input_output_formats {
        (layout.input_format, layout.output_format) = formats.clone();
    }
    Ok(Layout { serde: serde.clone().unwrap_or(layout.serde.clone()), ..layout })
}

/// Whether the clauses ask for Iceberg by name.
pub fn is_iceberg(storage: &Storage) -> bool {
    storage
        .provider
        .as_ref()
        .is_some_and(|provider| provider == "iceberg" || provider.ends_with(".hiveicebergstoragehandler"))
}

pub fn to_properties(layout: &Layout) -> Properties {
    let classes =
        [("serde", &layout.serde), ("input-format", &layout.input_format), ("output-format", &layout.output_format)];
    let classes = classes.into_iter().map(|(key, class)| (format!("{PREFIX}{key}"), class.clone()));
    classes
        .chain(layout.serde_properties.iter().map(|(key, value)| (format!("{SERDE_PROPERTY}{key}"), value.clone())))
        .collect()
}

pub fn from_properties(properties: &Properties) -> Option<Layout> {
    let class = |key: &str| properties.get(&format!("{PREFIX}{key}")).cloned();
    Some(Layout {
        serde: class("serde")?,
        input_format: class("input-format")?,
        output_format: class("output-format")?,
        serde_properties: properties
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(SERDE_PROPERTY)?.to_owned(), value.clone())))
            .collect(),
    })
}
