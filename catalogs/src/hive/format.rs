//! From the Java classes that Hive names to our readers.

use std::sync::Arc;

use hiveql_types::{Column, Semantics};
use serde::{Deserialize, Serialize};

use crate::formats::{Format, Orc, Owner, Parquet, Text};
use crate::{Error, Properties, Result};

const SIMPLE_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

/// For each name after `STORED AS`: the SerDe, input format and output format that Hive gives it.
const STORED_AS: [(&str, &str, &str, &str); 7] = [
    (
        "textfile",
        SIMPLE_SERDE,
        "org.apache.hadoop.mapred.TextInputFormat",
        "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
    ),
    (
        "parquet",
        "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
        "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    ),
    (
        "orc",
        "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
        "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
        "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    ),
    (
        "avro",
        "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
        "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
        "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
    ),
    (
        "sequencefile",
        SIMPLE_SERDE,
        "org.apache.hadoop.mapred.SequenceFileInputFormat",
        "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
    ),
    (
        "rcfile",
        "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe",
        "org.apache.hadoop.hive.ql.io.RCFileInputFormat",
        "org.apache.hadoop.hive.ql.io.RCFileOutputFormat",
    ),
    (
        "jsonfile",
        "org.apache.hadoop.hive.serde2.JsonSerDe",
        "org.apache.hadoop.mapred.TextInputFormat",
        "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
    ),
];

/// How a table's files are laid out: its `ROW FORMAT` and `STORED AS`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub serde: String,
    pub input_format: String,
    pub output_format: String,
    pub serde_properties: Properties,
}

/// The formats that we read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Parquet,
    Orc,
}

impl Layout {
    pub fn stored_as(name: &str) -> Result<Self> {
        let is_meant =
            |known: &str| name.eq_ignore_ascii_case(known) || name.eq_ignore_ascii_case(&format!("{known}file"));
        let found = STORED_AS.iter().find(|format| is_meant(format.0));
        let (_, serde, input, output) =
            *found.ok_or_else(|| Error::Invalid(format!("`{name}` is not a file format")))?;
        Ok(Self {
            serde: serde.into(),
            input_format: input.into(),
            output_format: output.into(),
            serde_properties: Properties::new(),
        })
    }

    pub(super) fn kind(&self) -> Result<Kind> {
        let class = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
        match (class(&self.serde).as_str(), class(&self.input_format).as_str()) {
            ("LazySimpleSerDe", "TextInputFormat") => Ok(Kind::Text),
            ("ParquetHiveSerDe", "MapredParquetInputFormat" | "DeprecatedParquetInputFormat") => Ok(Kind::Parquet),
            ("OrcSerde", "OrcInputFormat") => Ok(Kind::Orc),
            _ => Err(Error::Unsupported(format!(
                "files in {} with {} are not supported yet",
                self.input_format, self.serde
            ))),
        }
    }

    /// The SerDe's properties, overridden by the table's as in Hive.
    fn properties(&self, table: &Properties) -> Properties {
        self.serde_properties.clone().into_iter().chain(table.clone()).collect()
    }

    pub(super) fn text(&self, columns: &[Column], table: &Properties, semantics: Semantics) -> Result<Text> {
        Text::new(&self.properties(table), columns.iter().map(|column| column.ty.clone()).collect(), semantics)
    }

    pub(super) fn reader(
        &self,
        columns: &[Column],
        table: &Properties,
        semantics: Semantics,
    ) -> Result<Arc<dyn Format>> {
        let flag =
            |name: &str| self.properties(table).get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        Ok(match self.kind()? {
            Kind::Text => Arc::new(self.text(columns, table, semantics)?),
            Kind::Parquet => {
                Arc::new(Parquet { owner: Owner::Hive, semantics, by_position: flag("parquet.column.index.access") })
            }
            Kind::Orc => Arc::new(Orc { semantics, by_position: flag("orc.force.positional.evolution") }),
        })
    }
}
