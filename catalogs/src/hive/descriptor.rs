//! What a metastore records. The embedded metastore stores these as JSON, so their field names are a format.

use hiveql_types::Column;
use serde::{Deserialize, Serialize};

use super::Layout;
use crate::Properties;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableDescriptor {
    pub database: String,
    pub name: String,
    pub kind: TableKind,
    pub files: Files,
    #[serde(with = "columns")]
    pub partition_columns: Vec<Column>,
    pub properties: Properties,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableKind {
    Managed,
    External,
    /// With its query.
    View(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartitionDescriptor {
    /// As [`super::partition_name::join`] makes it.
    pub name: String,
    pub files: Files,
}

/// Where the files of a table or partition are, and what they hold.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Files {
    pub location: String,
    pub layout: Layout,
    #[serde(with = "columns")]
    pub columns: Vec<Column>,
}

impl TableDescriptor {
    /// The current metadata file, if this is an Iceberg table that the metastore only tracks.
    pub fn iceberg_metadata(&self) -> Option<&str> {
        let is_iceberg = self.properties.get("table_type").is_some_and(|kind| kind.eq_ignore_ascii_case("iceberg"));
        self.properties.get("metadata_location").map(String::as_str).filter(|_| is_iceberg)
    }

    /// Files that no metastore knows, as a table.
    pub fn anonymous(files: Files, properties: Properties) -> Self {
        let name = files.location.clone();
        Self {
            database: String::new(),
            name,
            kind: TableKind::External,
            files,
            partition_columns: Vec::new(),
            properties,
        }
    }
}

/// Columns as `[name, type, comment]`.
mod columns {
    use super::*;

    pub fn serialize<S: serde::Serializer>(columns: &[Column], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(columns.iter().map(|column| (&column.name, column.ty.to_string(), &column.comment)))
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(input: D) -> Result<Vec<Column>, D::Error> {
        let columns = Vec::<(String, String, Option<String>)>::deserialize(input)?.into_iter();
        let columns = columns.map(|(name, ty, comment)| Ok(Column { comment, ..Column::new(name, ty.parse()?) }));
        columns.collect::<Result<_, String>>().map_err(serde::de::Error::custom)
    }
}
