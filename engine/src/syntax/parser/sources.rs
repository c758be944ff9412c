//! `FROM`.

use super::Parser;
use crate::error::{Error, Result};
use crate::syntax::ast::*;

const JOINS: [(&str, JoinKind); 13] = [
    ("join", JoinKind::Inner),
    ("inner join", JoinKind::Inner),
    ("cross join", JoinKind::Inner),
    ("left join", JoinKind::Left),
    ("left outer join", JoinKind::Left),
    ("right join", JoinKind::Right),
    ("right outer join", JoinKind::Right),
    ("full join", JoinKind::Full),
    ("full outer join", JoinKind::Full),
    ("left semi join", JoinKind::Semi),
    ("semi join", JoinKind::Semi),
    ("left anti join", JoinKind::Anti),
    ("anti join", JoinKind::Anti),
];

impl Parser<'_> {
    pub(super) fn sources(&mut self) -> Result<Source> {
        let at = self.at();
        if self.eat("uniquejoin") {
            let input = |parser: &mut Self| {
                let is_preserved = parser.eat("preserve");
                let mut source = parser.table()?;
                if let Some(alias) = parser.alias()? {
                    source = Source::new(SourceKind::Alias(source, alias, Vec::new()), at);
                }
                Ok((is_preserved, source, parser.tuple(Self::expr)?))
            };
            return Ok(Source::new(SourceKind::UniqueJoin(self.list(input)?), at));
        }
        self.nested(1, |parser| parser.joins(true))
    }

    /// In Hive a comma is a join like any other. In Spark it binds more loosely.
    fn joins(&mut self, takes_commas: bool) -> Result<Source> {
        let mut left = self.source()?;
        loop {
            let (at, is_natural) = (self.at(), self.eat("natural"));
            let kind = if let Some(kind) = self.choose(&JOINS) {
                SourceKind::Join(
                    left,
                    kind,
                    self.source()?,
                    if is_natural { JoinCondition::Natural } else { self.join_condition()? },
                )
            } else if takes_commas && self.eat(",") {
                let right = if self.is_hive() { self.source()? } else { self.joins(false)? };
                SourceKind::Join(left, JoinKind::Inner, right, self.join_condition()?)
            } else if self.eat("lateral view") {
                SourceKind::LateralView(left, self.lateral_view()?)
            } else if let Some(form) = self.eat_any(&["pivot", "unpivot"]) {
                let turned = if form == "pivot" { self.pivot(left, at)? } else { self.unpivot(left, at)? };
                left = self.aliased(turned)?;
                self.deepen(2)?;
                continue;
            } else {
                return if is_natural { Err(self.expected("JOIN")) } else { Ok(left) };
            };
            self.deepen(2)?;
            left = Source::new(kind, at);
        }
    }

    fn join_condition(&mut self) -> Result<JoinCondition> {
        if self.eat("using") {
            return self.tuple(Self::ident).map(JoinCondition::Using);
        }
        Ok(self.after("on", Self::expr)?.map_or(JoinCondition::None, JoinCondition::On))
    }

    fn table(&mut self) -> Result<Source> {
        if !self.sees_alias()
            && !self.sees_after(1, ".")
            && !["order", "left", "right", "values", "window"]
                .iter()
                .any(|word| self.sees(word) && !self.sees_after(1, "by"))
        {
            return Err(self.expected("a table"));
        }
        let name = self.table_name()?;
        self.refuse(&[
            "version as of",
            "timestamp as of",
            "for system_version",
            "for system_time",
            "for version",
            "for timestamp",
        ])?;
        if name.0.len() > 1 || !self.ctes.iter().any(|cte| cte.is(&name.0[0].text)) {
            self.tables.push(name.clone());
        }
        Ok(Source { at: name.at(), kind: Box::new(SourceKind::Table(name)) })
    }

    pub(super) fn source(&mut self) -> Result<Source> {
        let at = self.at();
        if self.eat("lateral") {
            return Ok(Source::new(SourceKind::Lateral(self.nested(1, Self::source)?), at));
        }
        if self.sees("table ( values") {
            self.eat("table");
        }
        let source = if self.sees("values") {
            Source::new(SourceKind::Query(Query::new(self.values()?, at)), at)
        } else if let Some(query) = self.subquery()? {
            Source::new(SourceKind::Query(query), at)
        } else if self.sees("(") {
            self.in_parentheses(Self::sources)?
        } else if self.sees_after(1, "( on") {
            return Err(Error::unsupported("a partitioned table function").at(at));
        } else if self.sees_after(1, "(") && !self.sees_after(3, "=") {
            Source::new(SourceKind::Function(self.primary()?), at)
        } else {
            self.table()?
        };
        self.aliased(source)
    }

    /// The sample may come before the alias or after it.
    fn aliased(&mut self, mut source: Source) -> Result<Source> {
        let (at, sample) = (source.at, self.after("tablesample", Self::sample)?);
        if let Some(alias) = self.alias()? {
            source = Source::new(SourceKind::Alias(source, alias, self.optional_tuple(Self::ident)?), at);
        }
        Ok(match sample.or(self.after("tablesample", Self::sample)?) {
            Some(sample) => Source::new(SourceKind::Sample(source, sample), at),
            None => source,
        })
    }

    fn sample(&mut self) -> Result<Sample> {
        let mut sample = self.in_parentheses(|parser| {
            if parser.eat("bucket") {
                let number = parser.number()?;
                parser.expect("out of")?;
                let out_of = parser.number()?;
                return match (1..=out_of).contains(&number) {
                    true => {
                        Ok(Sample::Bucket { number, out_of, on: parser.after("on", Self::exprs)?.unwrap_or_default() })
                    }
                    false => Err(parser.error(format!("there is no bucket {number} out of {out_of}"))),
                };
            }
            let sample = match parser.spelling(1).to_ascii_lowercase().as_str() {
                "rows" => Sample::Rows(parser.number()?),
                "percent" => Sample::Percent { share: parser.number::<f64>()? / 100.0, seed: None },
                _ => {
                    return Err(
                        Error::unsupported("a TABLESAMPLE by anything but ROWS, PERCENT or BUCKET").at(parser.at())
                    );
                }
            };
            parser.next += 1;
            Ok(sample)
        })?;
        if let Sample::Percent { seed, .. } = &mut sample {
            *seed = self.after("repeatable", |parser| parser.in_parentheses(Self::number))?;
        }
        Ok(sample)
    }

    pub(super) fn lateral_view(&mut self) -> Result<LateralView> {
        let is_outer = self.eat("outer");
        let call = self.primary()?;
        let alias = self.sees_alias().then(|| self.ident()).transpose()?;
        let mut columns = Vec::from_iter(self.alias()?);
        // After a comma, a name with an alias or a dot is the next table.
        while !columns.is_empty()
            && self.sees(",")
            && !self.sees_after(1, "(")
            && !self.sees_after(2, ".")
            && self.eat(",")
        {
            columns.push(self.ident()?);
        }
        Ok(LateralView { is_outer, call, alias, columns })
    }

    fn unpivot(&mut self, input: Source, at: usize) -> Result<Source> {
        let keeps_nulls = self.eat_any(&["include nulls", "exclude nulls"]) == Some("include nulls");
        self.in_parentheses(|parser| {
            let value = parser.ident()?;
            parser.expect("for")?;
            let name = parser.ident()?;
            parser.expect("in")?;
            let columns = parser.in_parentheses(|parser| parser.list(Self::item))?;
            Ok(Source::new(SourceKind::Unpivot { input, keeps_nulls, value, name, columns }, at))
        })
    }

    fn pivot(&mut self, input: Source, at: usize) -> Result<Source> {
        self.in_parentheses(|parser| {
            let aggregate = |parser: &mut Self| {
                let value = parser.expr()?;
                Ok(Item {
                    value,
                    aliases: if parser.sees("for") { None } else { parser.alias()? }.into_iter().collect(),
                })
            };
            let aggregates = parser.list(aggregate)?;
            parser.expect("for")?;
            let column = parser.primary()?;
            parser.expect("in")?;
            Ok(Source::new(SourceKind::Pivot { input, aggregates, column, values: parser.tuple(Self::item)? }, at))
        })
    }
}
