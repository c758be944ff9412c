use hiveql_types::{Column, Dialect};
use iceberg::spec::{Schema, ViewFormatVersion, ViewMetadata, ViewMetadataBuilder, ViewRepresentation, ViewVersion};
use serde_json::json;

use super::schema;
use crate::{Error, Properties, Result};

/// A stored query.
#[derive(Debug, Clone)]
pub struct View {
    pub sql: String,
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    /// Where the query's unqualified names are looked up.
    pub default_catalog: Option<String>,
    pub default_namespace: Vec<String>,
    pub properties: Properties,
}

impl View {
    pub(super) fn from_metadata(metadata: &ViewMetadata) -> Result<Self> {
        let version = metadata.current_version();
        let mut texts = version.representations().iter().map(|ViewRepresentation::Sql(text)| text);
        let known = texts.find_map(|text| Some((text.sql.clone(), text.dialect.parse().ok()?)));
        let (sql, dialect) =
            known.ok_or_else(|| Error::Unsupported("the view is in neither Hive's nor Spark's SQL".into()))?;
        Ok(Self {
            sql,
            dialect,
            columns: schema::columns(metadata.current_schema(), &Default::default()),
            default_catalog: version.default_catalog().cloned(),
            default_namespace: version.default_namespace().to_vec(),
            properties: metadata.properties().clone().into_iter().collect(),
        })
    }

    /// A view's schema only informs other engines, so a type that Iceberg lacks is given as a string.
    pub(super) fn schema(&self) -> Result<Schema> {
        use hiveql_types::Type;
        let storable = |ty: &Type| if ty.is_interval() || *ty == Type::Null { Type::String } else { ty.clone() };
        let columns =
            self.columns.iter().map(|column| Column { ty: column.ty.map_primitives(&storable), ..column.clone() });
        schema::from_columns(&columns.collect::<Vec<_>>())
    }

    /// The library has no public way to build representations, so the version is read from its JSON.
    pub(super) fn version(&self, schema_id: i32) -> Result<ViewVersion> {
        Ok(serde_json::from_value(json!({
            "version-id": 1,
            "schema-id": schema_id,
            "timestamp-ms": chrono::Utc::now().timestamp_millis(),
            "summary": { "engine-name": "hiveql" },
            "representations": [{ "type": "sql", "sql": self.sql, "dialect": self.dialect.to_string() }],
            "default-catalog": self.default_catalog,
            "default-namespace": self.default_namespace,
        }))?)
    }

    pub(super) fn metadata(&self, location: String, existing: Option<ViewMetadata>) -> Result<ViewMetadata> {
        let (schema, version, properties) =
            (self.schema()?, self.version(0)?, self.properties.clone().into_iter().collect());
        let builder = match existing {
            Some(existing) => {
                existing.into_builder().set_current_version(version, schema)?.set_properties(properties)?
            }
            None => ViewMetadataBuilder::new(location, schema, version, ViewFormatVersion::V1, properties)?,
        };
        Ok(builder.build()?.metadata)
    }
}
