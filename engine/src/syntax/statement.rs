//! The trees of statements.

use std::sync::Arc;

use hiveql_catalogs::Properties;
use hiveql_catalogs::iceberg::PartitionBy;
use hiveql_functions::operators::Comparison;
use hiveql_types::{Column, Type};

use super::ast::{Cte, Expr, Ident, Name, Query, Source};

#[derive(Debug)]
pub enum Command {
    Query(Query),
    /// With a `from`, Hive's multi-insert: each branch reads that source.
    Insert {
        ctes: Vec<Arc<Cte>>,
        from: Option<Source>,
        branches: Vec<Insert>,
    },
    Load {
        path: String,
        overwrite: bool,
        table: Name,
        partition: Vec<PartitionValue>,
    },
    Truncate {
        table: Name,
        partition: Vec<PartitionValue>,
    },
    Explain {
        analyze: bool,
        command: Box<Command>,
    },

    CreateDatabase {
        name: Name,
        if_not_exists: bool,
        properties: Properties,
    },
    DropDatabase {
        name: Name,
        if_exists: bool,
        cascade: bool,
    },
    CreateTable(Box<CreateTable>),
    CreateView(CreateView),
    Drop {
        name: Name,
        is_view: bool,
        if_exists: bool,
        purge: bool,
    },
    Alter {
        name: Name,
        change: Alteration,
    },
    CreateMacro {
        name: Ident,
        definition: Macro,
    },
    DropMacro {
        name: Ident,
        if_exists: bool,
    },

    Use(Name),
    /// With no value it shows the setting, and with no key all of them.
    Set {
        key: Option<String>,
        value: Option<String>,
    },
    Reset(Vec<String>),
    Show(Show),
    /// A statement that only tunes or locks what this engine does not have, with why it has no effect.
    NoEffect(&'static str),
}

#[derive(Debug)]
pub struct Insert {
    pub target: Target,
    pub overwrite: bool,
    pub query: Query,
}

#[derive(Debug)]
pub enum Target {
    Table { name: Name, partition: Vec<PartitionValue>, if_not_exists: bool, columns: Vec<Ident> },
    Directory { path: String, storage: Storage },
}

/// An item of `PARTITION (…)`. One with no value is dynamic.
#[derive(Debug, Clone)]
pub struct PartitionValue {
    pub column: Ident,
    pub value: Option<(Comparison, Expr)>,
}

/// `ROW FORMAT`, `STORED AS` and `USING`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Storage {
    pub stored_as: Option<String>,
    pub input_output_formats: Option<(String, String)>,
    pub serde: Option<String>,
    pub serde_properties: Properties,
    /// After `USING` or `STORED BY`, in lower case.
    pub provider: Option<String>,
}

#[derive(Debug)]
pub struct CreateTable {
    pub name: Name,
    pub if_not_exists: bool,
    pub is_external: bool,
    pub is_temporary: bool,
    pub columns: Vec<Column>,
    /// Hive's partition columns, which follow the others.
    pub partition_columns: Vec<Column>,
    pub partitioning: Vec<PartitionBy>,
    pub buckets: Option<Buckets>,
    pub storage: Storage,
    pub location: Option<String>,
    pub properties: Properties,
    pub like: Option<Name>,
    pub query: Option<Query>,
    /// The clauses that Hive uses only as hints.
    pub hints: Vec<&'static str>,
}

#[derive(Debug)]
pub struct Buckets {
    pub columns: Vec<Ident>,
    pub sorted_by: Vec<(String, bool)>,
    pub count: u32,
}

#[derive(Debug)]
pub struct CreateView {
    pub name: Name,
    pub if_not_exists: bool,
    pub or_replace: bool,
    pub is_temporary: bool,
    pub columns: Vec<(Ident, Option<String>)>,
    pub properties: Properties,
    pub query: Query,
    pub sql: String,
}

#[derive(Debug)]
pub struct Macro {
    pub parameters: Vec<(Ident, Type)>,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Alteration {
    Rename(Name),
    SetProperties(Properties),
    UnsetProperties(Vec<String>),
    SetStorage(Storage),
    AddColumns(Vec<Column>),
    ReplaceColumns(Vec<Column>),
    ChangeColumn { old: Ident, new: Column, place: Option<ColumnPlace> },
    AddPartitions { if_not_exists: bool, partitions: Vec<(Vec<PartitionValue>, Option<String>)> },
    DropPartitions { if_exists: bool, partitions: Vec<Vec<PartitionValue>> },
}

#[derive(Debug)]
pub enum ColumnPlace {
    First,
    After(Ident),
}

/// `SHOW` and `DESCRIBE`. A pattern has `*` for any text and `|` between choices.
#[derive(Debug)]
pub enum Show {
    Catalogs,
    Databases { catalog: Option<Name>, pattern: Option<String> },
    Tables { database: Option<Name>, pattern: Option<String>, only_views: bool },
    Columns { table: Name, pattern: Option<String> },
    Partitions { table: Name, partition: Vec<PartitionValue> },
    Properties { table: Name, key: Option<String> },
    CreateTable(Name),
    Functions(Option<String>),
    Function(String),
    Database(Name),
    Table { table: Name, column: Option<Ident>, in_detail: bool },
    Query(Query),
}
