use hiveql_types::Column;
use iceberg::TableCreation;
use iceberg::spec::{FormatVersion, NullOrder, PartitionSpec, SortDirection, SortField, SortOrder, Transform};

use super::{Name, schema};
use crate::{Error, Properties, Result};

/// What `CREATE TABLE` says.
#[derive(Debug, Clone, Default)]
pub struct Definition {
    pub columns: Vec<Column>,
    pub partitioning: Vec<PartitionBy>,
    /// Columns, each with whether it ascends.
    pub sort_order: Vec<(String, bool)>,
    pub location: Option<String>,
    pub properties: Properties,
}

#[derive(Debug, Clone)]
pub struct PartitionBy {
    pub column: String,
    pub transform: Transform,
}

impl PartitionBy {
    /// The name that Iceberg's Java library gives the field.
    fn field_name(&self) -> String {
        let column = &self.column;
        match self.transform {
            Transform::Identity => column.clone(),
            Transform::Bucket(_) => format!("{column}_bucket"),
            Transform::Truncate(_) => format!("{column}_trunc"),
            other => format!("{column}_{other}"),
        }
    }
}

impl Definition {
    pub(super) fn creation(&self, name: &Name) -> Result<TableCreation> {
        let schema = schema::from_columns(&self.columns)?;
        let mut spec = PartitionSpec::builder(schema.clone());
        for field in &self.partitioning {
            if let Some(column) = self.columns.iter().find(|column| column.name == field.column)
                && let Some(source) = schema.field_by_name(&field.column)
                && field.transform.result_type(&source.field_type).is_err()
            {
                return Err(Error::Invalid(format!(
                    "cannot partition by {} of `{}`, which is {}",
                    field.transform, column.name, column.ty
                )));
            }
            spec = spec.add_partition_field(&field.column, field.field_name(), field.transform)?;
        }
        let sort_fields = self.sort_order.iter().map(|(column, ascends)| {
            let missing = || Error::Invalid(format!("cannot sort by `{column}`: there is no such column"));
            let (direction, null_order) = match ascends {
                true => (SortDirection::Ascending, NullOrder::First),
                false => (SortDirection::Descending, NullOrder::Last),
            };
            Ok(SortField {
                source_id: schema.field_id_by_name(column).ok_or_else(missing)?,
                transform: Transform::Identity,
                direction,
                null_order,
            })
        });
        let fields: Vec<_> = sort_fields.collect::<Result<_>>()?;

        let mut properties = self.properties.clone();
        let format_version = match properties.remove("format-version").as_deref() {
            Some("1") => FormatVersion::V1,
            Some("2") | None => FormatVersion::V2,
            Some(other) => {
                return Err(Error::Unsupported(format!("tables of format version {other} cannot be written yet")));
            }
        };
        properties.entry("write.parquet.compression-codec".into()).or_insert_with(|| "zstd".into());
        for (column, id) in
            self.columns.iter().zip(1..).filter(|(column, _)| schema::stored_type(&column.ty) != column.ty)
        {
            properties.insert(schema::declared_type_key(id), column.ty.to_string());
        }
        Ok(TableCreation {
            name: name.table.clone(),
            location: self.location.clone(),
            partition_spec: Some(spec.build()?.into_unbound()),
            sort_order: (!fields.is_empty()).then_some(SortOrder { order_id: 1, fields }),
            properties: properties.into_iter().collect(),
            schema,
            format_version,
        })
    }
}
