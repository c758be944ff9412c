//! `CREATE` and `ALTER`.

use hiveql_catalogs::Properties;
use hiveql_catalogs::iceberg::{PartitionBy, Transform};
use hiveql_types::Column;

use super::Parser;
use crate::error::{Error, Result};
use crate::syntax::ast::Name;
use crate::syntax::statement::*;

const DELIMITERS: [(&str, &str); 6] = [
    ("fields terminated by", "field.delim"),
    ("escaped by", "escape.delim"),
    ("collection items terminated by", "collection.delim"),
    ("map keys terminated by", "mapkey.delim"),
    ("lines terminated by", "line.delim"),
    ("null defined as", "serialization.null.format"),
];

const CONSTRAINT_HINT: &str = "a constraint that is not enforced";

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Command> {
        if self.eat_any(&["database", "schema", "namespace"]).is_some() {
            return self.create_database();
        }
        let (at, or_replace) = (self.at(), self.eat("or replace"));
        let is_temporary = self.eat_any(&["temporary", "temp"]).is_some();
        if is_temporary && self.eat("macro") {
            let name = self.ident()?;
            let parameters = self.tuple(|parser| Ok((parser.ident()?, parser.sql_type()?)))?;
            return Ok(Command::CreateMacro { name, definition: Macro { parameters, body: self.expr()? } });
        }
        if self.eat("view") {
            let (if_not_exists, name) = (self.eat("if not exists"), self.table_name()?);
            return self.view(name, if_not_exists, or_replace, is_temporary);
        }
        let is_external = self.eat_any(&["external", "transactional", "managed"]) == Some("external");
        self.refuse(&["function", "global"])?;
        self.expect("table")?;
        if or_replace {
            return Err(Error::unsupported("CREATE OR REPLACE TABLE").at(at));
        }
        let mut table = CreateTable {
            if_not_exists: self.eat("if not exists"),
            name: self.table_name()?,
            is_external,
            is_temporary,
            columns: Vec::new(),
            partition_columns: Vec::new(),
            partitioning: Vec::new(),
            buckets: None,
            storage: Storage::default(),
            location: None,
            properties: Properties::new(),
            like: self.after("like", Self::table_name)?,
            query: None,
            hints: Vec::new(),
        };
        if self.sees("(") && !self.starts_query(1) {
            table.columns = self.columns(&mut table.hints)?;
        }
        while self.table_clause(&mut table)? {}
        if self.eat("as") || self.starts_query(0) || self.sees("(") {
            table.query = Some(self.query()?);
        }
        Ok(Command::CreateTable(table.into()))
    }

    fn view(&mut self, name: Name, if_not_exists: bool, or_replace: bool, is_temporary: bool) -> Result<Command> {
        let columns = self.optional_tuple(|parser| Ok((parser.ident()?, parser.after("comment", Self::string)?)))?;
        let mut properties: Properties =
            self.after("comment", Self::string)?.map(|comment| ("comment".into(), comment)).into_iter().collect();
        // A view's partitions are only names that Hive lists.
        self.after("partitioned on", |parser| parser.tuple(Self::ident))?;
        properties.extend(self.after("tblproperties", Self::properties)?.into_iter().flatten());
        self.expect("as")?;
        let sql = self.text[self.at()..].trim().to_owned();
        Ok(Command::CreateView(CreateView {
            name,
            if_not_exists,
            or_replace,
            is_temporary,
            columns,
            properties,
            query: self.query()?,
            sql,
        }))
    }

    fn column_name(&mut self) -> Result<String> {
        self.ident().map(|name| if self.is_hive() { name.lower() } else { name.text })
    }

    fn columns(&mut self, hints: &mut Vec<&'static str>) -> Result<Vec<Column>> {
        let columns = self.tuple(|parser| {
            match ["constraint", "primary key", "foreign key", "unique (", "check ("]
                .iter()
                .any(|words| parser.sees(words))
            {
                true => parser.constraint(hints).map(|_| None),
                false => parser.column(hints).map(Some),
            }
        });
        Ok(columns?.into_iter().flatten().collect())
    }

    fn column(&mut self, hints: &mut Vec<&'static str>) -> Result<Column> {
        let mut column = Column::new(self.column_name()?, self.sql_type()?);
        loop {
            if self.eat("comment") {
                column.comment = Some(self.string()?);
            } else if ["constraint", "not null", "primary key", "unique", "references", "default", "check"]
                .iter()
                .any(|words| self.sees(words))
            {
                column.required |= self.constraint(hints)?;
            } else {
                return Ok(column);
            }
        }
    }

    /// Returns whether it is an enforced `NOT NULL`. Hive enforces no keys, so they are only hints.
    fn constraint(&mut self, hints: &mut Vec<&'static str>) -> Result<bool> {
        self.after("constraint", Self::ident)?;
        let (at, kind) =
            (self.at(), self.eat_any(&["not null", "primary key", "foreign key", "unique", "default", "check"]));
        match kind {
            Some("default" | "check") => _ = self.primary()?,
            _ => _ = self.optional_tuple(Self::ident)?,
        }
        self.after("references", |parser| parser.table_name().and_then(|_| parser.optional_tuple(Self::ident)))?;
        let mut is_enforced = true;
        while let Some(option) =
            self.eat_any(&["enable", "enforced", "disable", "not enforced", "validate", "novalidate", "rely", "norely"])
        {
            is_enforced &= !matches!(option, "disable" | "not enforced");
        }
        match kind {
            Some(kind @ ("default" | "check")) if is_enforced => {
                Err(Error::unsupported(format!("a {} constraint", kind.to_uppercase())).at(at))
            }
            Some("not null") if is_enforced => Ok(true),
            _ => Ok(false).inspect(|_| hints.push(CONSTRAINT_HINT)),
        }
    }

    fn table_clause(&mut self, table: &mut CreateTable) -> Result<bool> {
        match self.eat_any(&[
            "comment",
            "partitioned by spec",
            "partitioned by",
            "clustered by",
            "skewed by",
            "location",
            "tblproperties",
            "options",
        ]) {
            None => return self.storage_clause(&mut table.storage),
            Some("comment") => _ = table.properties.insert("comment".into(), self.string()?),
            Some("location") => table.location = Some(self.string()?),
            Some("tblproperties") => table.properties.extend(self.properties()?),
            Some("options") => table.storage.serde_properties.extend(self.properties()?),
            Some("clustered by") => table.buckets = Some(self.buckets()?),
            Some("skewed by") => {
                self.skew()?;
                table.hints.push("SKEWED BY");
            }
            Some(_) => _ = self.tuple(|parser| parser.partition_field(table))?,
        }
        Ok(true)
    }

    fn skew(&mut self) -> Result<()> {
        self.tuple(Self::ident)?;
        self.expect("on")?;
        self.tuple(Self::expr)?;
        self.eat("stored as directories");
        Ok(())
    }

    fn buckets(&mut self) -> Result<Buckets> {
        let columns = self.tuple(Self::ident)?;
        let key = |parser: &mut Self| Ok((parser.column_name()?, parser.eat_any(&["asc", "desc"]) != Some("desc")));
        let sorted_by = self.after("sorted by", |parser| parser.tuple(key))?.unwrap_or_default();
        self.expect("into")?;
        let count = self.number::<std::num::NonZeroU32>()?.get();
        self.expect("buckets").map(|()| Buckets { columns, sorted_by, count })
    }

    /// A column with its type, a column that the table has already, or a transform of one.
    fn partition_field(&mut self, table: &mut CreateTable) -> Result<()> {
        let field = if self.sees_after(1, "(") {
            self.transform()?
        } else if self.sees_after(1, ",") || self.sees_after(1, ")") {
            PartitionBy { column: self.column_name()?, transform: Transform::Identity }
        } else {
            let column = table.partition_columns.push_mut(self.column(&mut table.hints)?);
            PartitionBy { column: column.name.clone(), transform: Transform::Identity }
        };
        table.partitioning.push(field);
        Ok(())
    }

    fn transform(&mut self) -> Result<PartitionBy> {
        let name = self.ident()?;
        let (mut size, mut column) = (None::<u32>, None);
        self.tuple(|parser| {
            match parser.number::<std::num::NonZeroU16>().map(|size| u32::from(size.get())).or_else(|_| parser.number())
            {
                Ok(number) => size = Some(number),
                Err(_) => column = Some(parser.column_name()?),
            }
            Ok(())
        })?;
        let transform =
            match (name.lower().trim_end_matches('s'), size.filter(|size| (1..=i32::MAX as u32).contains(size))) {
                ("identity", None) => Transform::Identity,
                ("year", None) => Transform::Year,
                ("month", None) => Transform::Month,
                ("day" | "date", None) => Transform::Day,
                ("hour" | "date_hour", None) => Transform::Hour,
                ("bucket", Some(count)) => Transform::Bucket(count),
                ("truncate", Some(width)) => Transform::Truncate(width),
                _ => Transform::Unknown,
            };
        let field = column.filter(|_| transform != Transform::Unknown).map(|column| PartitionBy { column, transform });
        field.ok_or_else(|| Error::invalid("a partition transform is years(c), months(c), days(c), hours(c), bucket(n, c) or truncate(n, c), with n above 0").at(name.at))
    }

    pub(super) fn storage_clause(&mut self, storage: &mut Storage) -> Result<bool> {
        match self.eat_any(&[
            "row format delimited",
            "row format serde",
            "with serdeproperties",
            "stored as",
            "stored by",
            "using",
        ]) {
            None => return Ok(false),
            Some("row format delimited") => {
                while let Some(property) = self.choose(&DELIMITERS) {
                    storage.serde_properties.insert(property.into(), self.string()?);
                }
            }
            Some("row format serde") => storage.serde = Some(self.string()?),
            Some("with serdeproperties") => storage.serde_properties.extend(self.properties()?),
            Some("stored as") => self.file_format(storage)?,
            Some(_) => storage.provider = Some(self.property_key()?.to_lowercase()),
        }
        Ok(true)
    }

    fn file_format(&mut self, storage: &mut Storage) -> Result<()> {
        if !self.eat("inputformat") {
            return self.ident().map(|name| storage.stored_as = Some(name.lower()));
        }
        let input = self.string()?;
        self.expect("outputformat")?;
        storage.input_output_formats = Some((input, self.string()?));
        storage.serde = self.after("serde", Self::string)?.or(storage.serde.take());
        Ok(())
    }

    pub(super) fn alter(&mut self) -> Result<Command> {
        let is_view = self.eat_any(&["table", "view"]).ok_or_else(|| self.expected("TABLE or VIEW"))? == "view";
        let (name, mut storage) = (self.table_name()?, Storage::default());
        if is_view && self.sees("as") {
            return self.view(name, false, true, false);
        }
        let is_for_partition = !self.partition()?.is_empty();
        let tuning = [
            "concatenate",
            "compact",
            "touch",
            "update statistics",
            "clustered by",
            "not clustered",
            "not sorted",
            "skewed by",
            "not skewed",
            "drop constraint",
        ];
        let is_constraint = self.sees("add constraint")
            && ["primary key", "foreign key", "unique"].iter().any(|words| self.sees_after(3, words));
        if is_constraint || tuning.iter().any(|words| self.sees(words)) {
            self.skip_to_end();
            return Ok(Command::NoEffect("this ALTER TABLE has no effect: it only tunes how Hive stores or plans"));
        }
        if is_for_partition {
            return Err(Error::unsupported("ALTER TABLE on a single partition").at(self.at()));
        }
        let forms = [
            "rename to",
            "set tblproperties",
            "unset tblproperties if exists",
            "unset tblproperties",
            "set fileformat",
            "set serdeproperties",
            "set serde",
            "add columns",
            "add column",
            "replace columns",
            "change column",
            "change",
            "add",
            "drop",
        ];
        self.refuse(&[
            "add constraint",
            "add partition field",
            "drop partition field",
            "drop column",
            "drop columns",
            "drop branch",
            "drop tag",
        ])?;
        let unknown = Error::unsupported(
            format!("ALTER TABLE … {} {}", self.spelling(0), self.spelling(1)).trim().to_uppercase(),
        )
        .at(self.at());
        let change = match self.eat_any(&forms).ok_or(unknown)? {
            "rename to" => Alteration::Rename(self.table_name()?),
            "set tblproperties" => Alteration::SetProperties(self.properties()?),
            "set fileformat" => self.file_format(&mut storage).map(|()| Alteration::SetStorage(storage))?,
            "set serdeproperties" => {
                Alteration::SetStorage(Storage { serde_properties: self.properties()?, ..storage })
            }
            "set serde" => {
                storage.serde = Some(self.string()?);
                self.storage_clause(&mut storage).map(|_| Alteration::SetStorage(storage))?
            }
            "add columns" | "add column" if self.sees("(") => Alteration::AddColumns(self.columns(&mut Vec::new())?),
            "add columns" | "add column" => Alteration::AddColumns(self.list(|parser| parser.column(&mut Vec::new()))?),
            "replace columns" => Alteration::ReplaceColumns(self.columns(&mut Vec::new())?),
            "change column" | "change" => {
                let (old, new) = (self.ident()?, self.column(&mut Vec::new())?);
                let place = if self.eat("first") {
                    Some(ColumnPlace::First)
                } else {
                    self.after("after", Self::ident)?.map(ColumnPlace::After)
                };
                Alteration::ChangeColumn { old, new, place }
            }
            "add" => Alteration::AddPartitions {
                if_not_exists: self.eat("if not exists"),
                partitions: self
                    .partitions(|parser, partition| Ok((partition, parser.after("location", Self::string)?)))?,
            },
            "drop" => Alteration::DropPartitions {
                if_exists: self.eat("if exists"),
                partitions: self.partitions(|_, partition| Ok(partition))?,
            },
            _ => Alteration::UnsetProperties(self.tuple(Self::property_key)?),
        };
        // Iceberg's schema holds for every partition, and dropped files go when their snapshots do.
        self.eat_any(&["cascade", "restrict", "purge"]);
        Ok(Command::Alter { name, change })
    }

    fn partitions<T>(&mut self, finish: fn(&mut Self, Vec<PartitionValue>) -> Result<T>) -> Result<Vec<T>> {
        let mut partitions = Vec::new();
        while partitions.is_empty() || self.sees("partition") {
            let partition = Some(self.partition()?)
                .filter(|values| !values.is_empty())
                .ok_or_else(|| self.expected("PARTITION (…)"))?;
            partitions.push(finish(self, partition)?);
            self.eat(",");
        }
        Ok(partitions)
    }
}
