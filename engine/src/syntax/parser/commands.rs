//! Statements, but for those that define tables.

use hiveql_catalogs::Properties;

use super::Parser;
use super::expressions::COMPARISONS;
use crate::error::{Error, Result};
use crate::syntax::ast::{Name, Query, Source};
use crate::syntax::statement::*;

const NO_EFFECT: [(&[&str], &str); 4] = [
    (&["analyze table"], "ANALYZE has no effect: statistics are kept as files are written"),
    (
        &["create index", "drop index", "alter index"],
        "index statements have no effect: files are skipped by their statistics",
    ),
    (&["lock", "unlock", "show locks"], "lock statements have no effect: each write commits atomically"),
    (
        &["cache table", "uncache table", "clear cache", "refresh", "reload"],
        "cache statements have no effect: each statement reads its tables anew",
    ),
];

const REFUSED: [&str; 22] = [
    "update",
    "delete",
    "merge",
    "call",
    "msck",
    "export",
    "import",
    "grant",
    "revoke",
    "start transaction",
    "commit",
    "rollback",
    "abort",
    "repl",
    "create function",
    "create temporary function",
    "drop function",
    "create role",
    "create materialized view",
    "alter materialized view",
    "alter database",
    "replace table",
];

const STARTS: [&str; 14] = [
    "SELECT", "INSERT", "CREATE", "DROP", "ALTER", "WITH", "FROM", "SHOW", "DESCRIBE", "EXPLAIN", "LOAD", "TRUNCATE",
    "USE", "SET",
];

/// The commands whose text is not SQL, and so is not split into tokens.
pub(super) fn setting(text: &str) -> Option<Result<Command>> {
    let (command, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    let rest = rest.trim();
    Some(Ok(match command.to_ascii_lowercase().as_str() {
        "set" => match rest.split_once('=') {
            Some((key, value)) => {
                Command::Set { key: Some(key.trim().trim_matches('`').into()), value: Some(value.replace("\\;", ";")) }
            }
            None if let Some(zone) = rest
                .get(..9)
                .filter(|start| start.eq_ignore_ascii_case("time zone"))
                .map(|_| rest[9..].trim().trim_matches(['\'', '"'])) =>
            {
                Command::Set { key: Some("spark.sql.session.timeZone".into()), value: Some(zone.into()) }
            }
            None => {
                Command::Set { key: Some(rest.to_owned()).filter(|key| !key.is_empty() && key != "-v"), value: None }
            }
        },
        "reset" => Command::Reset(rest.split_whitespace().filter(|key| *key != "-d").map(str::to_owned).collect()),
        "add" | "dfs" | "source" => {
            let what = if command.eq_ignore_ascii_case("add") {
                rest.split_whitespace().next().unwrap_or_default()
            } else {
                ""
            };
            return Some(Err(Error::unsupported(format!("{command} {what}").trim().to_uppercase())));
        }
        _ if command.starts_with('!') => return Some(Err(Error::unsupported("running a shell command with `!`"))),
        _ => return None,
    }))
}

impl Parser<'_> {
    pub(super) fn command(&mut self) -> Result<Command> {
        self.refuse(&REFUSED)?;
        let defines_view = self.sees("cache table") && self.tokens.len() > 6;
        if let Some((_, reason)) =
            NO_EFFECT.iter().find(|(starts, _)| starts.iter().any(|words| self.sees(words))).filter(|_| !defines_view)
        {
            self.skip_to_end();
            return Ok(Command::NoEffect(reason));
        }
        if self.starts_query(0) || ["(", "insert", "table"].iter().any(|word| self.sees(word)) {
            return self.query_or_insert();
        }
        match self.eat_any(&[
            "create",
            "drop",
            "alter",
            "show",
            "describe",
            "desc",
            "explain",
            "load data",
            "truncate",
            "use",
        ]) {
            Some("create") => self.create(),
            Some("drop") => self.drop(),
            Some("alter") => self.alter(),
            Some("show") => self.show().map(Command::Show),
            Some("describe" | "desc") => self.describe().map(Command::Show),
            Some("explain") => {
                let analyze = self.eat("analyze");
                while self
                    .eat_any(&[
                        "extended",
                        "formatted",
                        "cbo",
                        "logical",
                        "cost",
                        "codegen",
                        "vectorization",
                        "only",
                        "summary",
                        "operator",
                        "expression",
                        "detail",
                    ])
                    .is_some()
                {}
                Ok(Command::Explain { analyze, command: self.nested(8, Self::command)?.into() })
            }
            Some("load data") => self.load(),
            Some("truncate") => {
                self.eat("table");
                let (table, partition) = (self.table_name()?, self.partition()?);
                self.refuse(&["columns"]).map(|()| Command::Truncate { table, partition })
            }
            Some(_) => {
                if !matches!(self.ahead(1).kind, crate::syntax::lexer::Kind::End) {
                    self.eat_any(&["database", "schema", "namespace", "catalog"]);
                }
                self.table_name().map(Command::Use)
            }
            None => Err(self.expected("a statement").suggesting(self.spelling(0), STARTS)),
        }
    }

    fn query_or_insert(&mut self) -> Result<Command> {
        let at = self.at();
        let ctes = self.ctes()?;
        let from = self.after("from", Self::sources)?;
        if !self.sees("insert") {
            return Ok(Command::Query(Query { ctes, at, ..self.query_body(from)? }));
        }
        let mut branches = vec![self.insert(from.as_ref())?];
        while from.is_some() && self.sees("insert") {
            branches.push(self.insert(from.as_ref())?);
        }
        Ok(Command::Insert { ctes, from, branches })
    }

    fn insert(&mut self, from: Option<&Source>) -> Result<Insert> {
        self.expect("insert")?;
        let overwrite = self.eat("overwrite");
        if !overwrite {
            self.expect("into")?;
        }
        let target = if overwrite && self.eat_any(&["local directory", "directory"]).is_some() {
            let (path, mut storage) = (self.string()?, Storage::default());
            while self.storage_clause(&mut storage)? {}
            Target::Directory { path, storage }
        } else {
            self.eat("table");
            let (name, partition, if_not_exists) = (self.table_name()?, self.partition()?, self.eat("if not exists"));
            let columns =
                if self.starts_query(1) || self.sees("( (") { Vec::new() } else { self.optional_tuple(Self::ident)? };
            Target::Table { name, partition, if_not_exists, columns }
        };
        let query = match from {
            Some(from) => self.query_body(Some(from.clone()))?,
            None if self.sees("values") => Query::new(self.values()?, self.at()),
            None => self.query()?,
        };
        Ok(Insert { target, overwrite, query })
    }

    /// `PARTITION (…)`, if it is next.
    pub(super) fn partition(&mut self) -> Result<Vec<PartitionValue>> {
        let item = |parser: &mut Self| {
            let column = parser.ident()?;
            let value = parser
                .choose(&COMPARISONS)
                .map(|comparison| parser.expr().map(|value| (comparison, value)))
                .transpose()?;
            Ok(PartitionValue { column, value })
        };
        Ok(self.after("partition", |parser| parser.tuple(item))?.unwrap_or_default())
    }

    fn load(&mut self) -> Result<Command> {
        self.eat("local");
        self.expect("inpath")?;
        let (path, overwrite) = (self.string()?, self.eat("overwrite"));
        self.expect("into table")?;
        let (table, partition) = (self.table_name()?, self.partition()?);
        self.refuse(&["inputformat"]).map(|()| Command::Load { path, overwrite, table, partition })
    }

    pub(super) fn properties(&mut self) -> Result<Properties> {
        let property = |parser: &mut Self| {
            let key = parser.property_key()?;
            parser.eat("=");
            let start = parser.ahead(0).clone();
            let value = if parser.sees_string() {
                parser.string()?
            } else {
                parser.primary().map(|_| parser.text[start.start..start.end].to_owned())?
            };
            Ok((key, value))
        };
        Ok(self.tuple(property)?.into_iter().collect())
    }

    pub(super) fn property_key(&mut self) -> Result<String> {
        if self.sees_string() { self.string() } else { self.name().map(|name| name.to_string()) }
    }

    pub(super) fn create_database(&mut self) -> Result<Command> {
        let (if_not_exists, name, mut properties) = (self.eat("if not exists"), self.table_name()?, Properties::new());
        loop {
            match self.eat_any(&["comment", "location", "with dbproperties", "with properties"]) {
                Some(key @ ("comment" | "location")) => _ = properties.insert(key.into(), self.string()?),
                Some(_) => properties.extend(self.properties()?),
                None => return Ok(Command::CreateDatabase { name, if_not_exists, properties }),
            }
        }
    }

    fn drop(&mut self) -> Result<Command> {
        let kind =
            self.eat_any(&["table", "view", "materialized view", "database", "schema", "namespace", "temporary macro"]);
        let kind = kind.ok_or_else(|| self.expected("TABLE, VIEW, DATABASE or TEMPORARY MACRO"))?;
        let if_exists = self.eat("if exists");
        Ok(match kind {
            "temporary macro" => Command::DropMacro { name: self.ident()?, if_exists },
            "table" | "view" | "materialized view" => Command::Drop {
                name: self.table_name()?,
                is_view: kind != "table",
                if_exists,
                purge: self.eat("purge"),
            },
            _ => Command::DropDatabase {
                name: self.table_name()?,
                if_exists,
                cascade: self.eat_any(&["cascade", "restrict"]) == Some("cascade"),
            },
        })
    }

    /// `IN name` or `FROM name`.
    fn container(&mut self) -> Result<Option<Name>> {
        self.eat_any(&["in", "from"]).map(|_| self.table_name()).transpose()
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        self.eat("like");
        (!self.is_at_end()).then(|| self.property_key()).transpose()
    }

    fn show(&mut self) -> Result<Show> {
        let kinds = [
            "catalogs",
            "databases",
            "schemas",
            "namespaces",
            "tables",
            "views",
            "columns",
            "partitions",
            "tblproperties",
            "create table",
            "functions",
        ];
        self.eat_any(&["all", "system"]);
        Ok(
            match self
                .eat_any(&kinds)
                .ok_or_else(|| Error::unsupported(format!("SHOW {}", self.spelling(0).to_uppercase())).at(self.at()))?
            {
                "catalogs" => Show::Catalogs,
                kind @ ("tables" | "views") => {
                    Show::Tables { database: self.container()?, pattern: self.pattern()?, only_views: kind == "views" }
                }
                "columns" => {
                    let table = self.container()?.ok_or_else(|| self.expected("IN"))?;
                    let database = self.container()?.map_or(Vec::new(), |database| database.0);
                    Show::Columns { table: Name([database, table.0].concat()), pattern: self.pattern()? }
                }
                "partitions" => Show::Partitions { table: self.table_name()?, partition: self.partition()? },
                "tblproperties" => {
                    Show::Properties { table: self.table_name()?, key: self.optional_tuple(Self::property_key)?.pop() }
                }
                "create table" => Show::CreateTable(self.table_name()?),
                "functions" => Show::Functions(self.pattern()?),
                _ => Show::Databases { catalog: self.container()?, pattern: self.pattern()? },
            },
        )
    }

    fn describe(&mut self) -> Result<Show> {
        let is_before_name = self.tokens.len() - self.next > 2;
        let kind = is_before_name
            .then(|| self.eat_any(&["function", "database", "schema", "namespace", "query", "table"]))
            .flatten();
        let in_detail = self.eat_any(&["extended", "formatted"]).is_some();
        Ok(match kind {
            Some("function") => Show::Function(self.property_key()?.to_lowercase()),
            Some("database" | "schema" | "namespace") => Show::Database(self.table_name()?),
            _ if self.starts_query(0) => Show::Query(self.query()?),
            _ => {
                let table = self.table_name()?;
                self.refuse(&["partition ("])?;
                Show::Table { table, column: (!self.is_at_end()).then(|| self.ident()).transpose()?, in_detail }
            }
        })
    }
}
