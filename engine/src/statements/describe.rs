//! `DESCRIBE` and `SHOW CREATE TABLE`.

use hiveql_catalogs::Properties;
use hiveql_catalogs::hive::Layout;
use hiveql_catalogs::iceberg::{PartitionBy, Transform};
use hiveql_types::{Column, Type};
use itertools::Itertools;

use super::{CLUSTERED_BY, Run, layout};
use crate::bind::QUERY_COLUMNS;
use crate::error::{Error, Result};
use crate::outcome::Rows;
use crate::resolve::{Found, Relation};
use crate::settings::is_secret;
use crate::syntax::ast::Ident;
use crate::syntax::{quote_name, quote_text};

fn without_secrets(properties: Properties) -> Properties {
    properties
        .into_iter()
        .map(|(key, value)| if is_secret(&key) { (key, "***".into()) } else { (key, value) })
        .collect()
}

/// The properties that users set, without those that hold what other clauses said.
pub(super) fn properties(table: &Found) -> Properties {
    let mut properties = match &table.relation {
        Relation::Iceberg(table) => table.definition().properties,
        Relation::Hive(table) => table.descriptor().properties.clone(),
        Relation::View(view) => view.properties.clone(),
        Relation::Rows(_) => Properties::new(),
    };
    properties.retain(|key, _| !key.starts_with(layout::PREFIX) && key != CLUSTERED_BY && key != QUERY_COLUMNS);
    without_secrets(properties)
}

impl Run<'_> {
    fn column_row(&self, column: &Column) -> [String; 3] {
        [
            column.name.clone(),
            column.ty.name_in(self.state.settings.dialect()),
            column.comment.clone().unwrap_or_default(),
        ]
    }

    pub(super) fn describe_columns(&self, columns: &[Column], more: Vec<[String; 3]>) -> Rows {
        Rows::of_text(
            ["col_name", "data_type", "comment"],
            columns.iter().map(|column| self.column_row(column)).chain(more),
        )
    }

    pub(super) fn describe_table(&self, table: &Found, only: Option<Ident>, in_detail: bool) -> Result<Rows> {
        let columns = table.columns()?;
        if let Some(name) = only {
            let index = Column::position(&columns, &name.text)
                .ok_or_else(|| Error::invalid(format!("the table has no column `{}`", name.text)).at(name.at))?;
            return Ok(self.describe_columns(&columns[index..=index], Vec::new()));
        }
        let row = |name: &str, value: &str| [name.to_owned(), value.to_owned(), String::new()];
        let mut more = Vec::new();
        if !table.partition_columns().is_empty() {
            more.extend(self.state.settings.semantics().is_hive().then(|| row("", "")));
            more.extend([
                row("# Partition Information", ""),
                ["# col_name", "data_type", "comment"].map(str::to_owned),
            ]);
            more.extend(table.partition_columns().into_iter().map(|index| self.column_row(&columns[index])));
        }
        if in_detail {
            more.extend([row("", ""), row("# Detailed Table Information", ""), row("Name", &table.full_name())]);
            more.extend(match &table.relation {
                Relation::Iceberg(table) => vec![
                    row("Provider", "iceberg"),
                    row("Location", table.location()),
                    row("Partitioning", &table.definition().partitioning.iter().map(transform).join(", ")),
                ],
                Relation::Hive(table) => vec![
                    row("Provider", "hive"),
                    row("Location", &table.descriptor().files.location),
                    row("SerDe Library", &table.descriptor().files.layout.serde),
                ],
                Relation::View(view) => vec![row("View Text", &view.sql)],
                Relation::Rows(_) => Vec::new(),
            });
            more.extend(
                properties(table).iter().map(|(key, value)| ["Table Property".into(), key.clone(), value.clone()]),
            );
        }
        Ok(self.describe_columns(&columns, more))
    }
}

fn transform(field: &PartitionBy) -> String {
    let column = quote_name(&field.column);
    match field.transform {
        Transform::Identity => column,
        Transform::Bucket(count) => format!("bucket({count}, {column})"),
        Transform::Truncate(width) => format!("truncate({width}, {column})"),
        unit => format!("{unit}s({column})"),
    }
}

fn definitions(columns: &[Column]) -> String {
    let definitions = columns.iter().map(|column| {
        // A bare TIMESTAMP would mean another type in the other dialect.
        let ty = column.ty.to_string().replace(&Type::Instant.to_string(), "timestamp_ltz");
        let ty = regex::Regex::new(r"\btimestamp([,>]|$)")
            .map_or(ty.clone(), |bare| bare.replace_all(&ty, "timestamp_ntz$1").into_owned());
        let comment =
            column.comment.as_ref().map(|comment| format!(" COMMENT {}", quote_text(comment))).unwrap_or_default();
        format!("\n  {} {ty}{}{comment}", quote_name(&column.name), if column.required { " NOT NULL" } else { "" })
    });
    format!("({})", definitions.format(","))
}

fn pairs(keyword: &str, properties: &Properties) -> Option<String> {
    let pairs = properties.iter().map(|(key, value)| format!("\n  {}={}", quote_text(key), quote_text(value)));
    (!properties.is_empty()).then(|| format!("{keyword} ({})", pairs.format(",")))
}

fn storage(layout: &Layout) -> [Option<String>; 3] {
    [
        Some(format!("ROW FORMAT SERDE {}", quote_text(&layout.serde))),
        pairs("WITH SERDEPROPERTIES", &without_secrets(layout.serde_properties.clone())),
        Some(format!(
            "STORED AS INPUTFORMAT {} OUTPUTFORMAT {}",
            quote_text(&layout.input_format),
            quote_text(&layout.output_format)
        )),
    ]
}

/// A statement that makes the table again, empty, in either dialect.
pub(super) fn create_statement(table: &Found) -> Result<Rows> {
    let name = table.namespace.levels.iter().chain([&table.name]).map(|part| quote_name(part)).join(".");
    let mut clauses = Vec::new();
    match &table.relation {
        Relation::View(view) => {
            let columns = view.columns.iter().map(|column| quote_name(&column.name)).join(", ");
            clauses.extend([
                Some(format!("CREATE VIEW {name} ({columns})")),
                pairs("TBLPROPERTIES", &properties(table)),
                Some(format!("AS {}", view.sql)),
            ]);
        }
        Relation::Hive(hive) => {
            let descriptor = hive.descriptor();
            clauses.push(Some(format!("CREATE EXTERNAL TABLE {name} {}", definitions(&descriptor.files.columns))));
            clauses.push(
                (!descriptor.partition_columns.is_empty())
                    .then(|| format!("PARTITIONED BY {}", definitions(&descriptor.partition_columns))),
            );
            clauses.extend(storage(&descriptor.files.layout));
            clauses.extend([
                Some(format!("LOCATION {}", quote_text(&descriptor.files.location))),
                pairs("TBLPROPERTIES", &properties(table)),
            ]);
        }
        Relation::Iceberg(iceberg) => {
            let mut definition = iceberg.definition();
            let buckets = definition.partitioning.pop_if(|field| {
                iceberg.property(CLUSTERED_BY).is_some() && matches!(field.transform, Transform::Bucket(_))
            });
            definition.partitioning.retain(|field| field.transform != Transform::Void);
            clauses.push(Some(format!("CREATE TABLE {name} {}", definitions(&definition.columns))));
            clauses.push(
                (!definition.partitioning.is_empty()).then(|| {
                    format!("PARTITIONED BY ({})", definition.partitioning.iter().map(transform).format(", "))
                }),
            );
            if let (Some(PartitionBy { transform: Transform::Bucket(count), .. }), Some(columns)) =
                (buckets, iceberg.property(CLUSTERED_BY))
            {
                let keys = definition
                    .sort_order
                    .iter()
                    .map(|(column, ascends)| {
                        format!("{} {}", quote_name(column), if *ascends { "ASC" } else { "DESC" })
                    })
                    .join(", ");
                let sorted = if keys.is_empty() { keys } else { format!(" SORTED BY ({keys})") };
                clauses.push(Some(format!(
                    "CLUSTERED BY ({}){sorted} INTO {count} BUCKETS",
                    columns.split(',').map(quote_name).format(", ")
                )));
            }
            clauses.extend(
                layout::from_properties(&definition.properties)
                    .map_or([Some("USING iceberg".into()), None, None], |layout| storage(&layout)),
            );
            clauses.push(pairs("TBLPROPERTIES", &properties(table)));
        }
        Relation::Rows(_) => return Err(Error::invalid("a metadata table has no CREATE statement")),
    }
    Ok(Rows::of_text(
        ["createtab_stmt"],
        clauses.iter().flatten().flat_map(|clause| clause.lines()).map(|line| [line.to_owned()]),
    ))
}
