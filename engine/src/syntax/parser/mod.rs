//! A recursive-descent parser. No word is reserved, except where it could be taken for an alias.

mod commands;
mod expressions;
mod queries;
mod sources;
mod tables;
mod types;

use hiveql_types::Dialect;

use super::ast::{Ident, Name, Query};
use super::lexer::{self, Kind, Token};
use super::statement::Command;
use crate::error::{Error, ErrorKind, Result};

/// How deep a statement's tree may be. Each operator in a chain counts as a level; lists of any length do not.
const DEEPEST: usize = 1000;
/// How many levels a subquery counts for, since it takes that much more stack to run.
const QUERY_DEPTH: usize = 8;

/// Words that may follow an expression or a table, and so are no alias unless `AS` precedes them.
const CLAUSE_WORDS: &str = "and anti as between by case cluster cross distribute else end except from full group having in inner insert \
    intersect into is join lateral left like limit minus natural not offset on or order outer pivot qualify right select semi sort \
    tablesample then union unpivot using values when where window with";

/// A tree, and the tables that it names.
pub struct Parsed<T> {
    pub tree: T,
    pub tables: Vec<Name>,
}

pub fn parse(text: &str, dialect: Dialect) -> Result<Parsed<Command>> {
    match commands::setting(text) {
        Some(tree) => Ok(Parsed { tree: tree?, tables: Vec::new() }),
        None => Parser::run(text, dialect, Parser::command),
    }
}

pub fn parse_query(text: &str, dialect: Dialect) -> Result<Parsed<Query>> {
    Parser::run(text, dialect, Parser::query)
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    dialect: Dialect,
    depth: usize,
    /// The names of the common table expressions in scope, which are no tables.
    ctes: Vec<Ident>,
    tables: Vec<Name>,
}

impl<'a> Parser<'a> {
    fn run<T>(text: &'a str, dialect: Dialect, rule: fn(&mut Self) -> Result<T>) -> Result<Parsed<T>> {
        let mut parser = Self {
            text,
            tokens: lexer::tokens(text)?,
            next: 0,
            dialect,
            depth: 0,
            ctes: Vec::new(),
            tables: Vec::new(),
        };
        let tree = rule(&mut parser)?;
        if parser.is_at_end() {
            Ok(Parsed { tree, tables: parser.tables })
        } else {
            Err(parser.expected("the end of the statement"))
        }
    }

    fn is_hive(&self) -> bool {
        self.dialect == Dialect::Hive
    }

    fn ahead(&self, count: usize) -> &Token<'a> {
        &self.tokens[(self.next + count).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &Kind<'a> {
        &self.ahead(0).kind
    }

    fn at(&self) -> usize {
        self.ahead(0).start
    }

    fn is_at_end(&self) -> bool {
        *self.peek() == Kind::End
    }

    /// The keyword or symbol that stands `count` tokens ahead, or the empty string.
    fn spelling(&self, count: usize) -> &'a str {
        match self.ahead(count).kind {
            Kind::Word(spelling) | Kind::Symbol(spelling) => spelling,
            _ => "",
        }
    }

    /// Whether these keywords and symbols, separated by spaces, stand `skipped` tokens ahead.
    fn sees_after(&self, skipped: usize, words: &str) -> bool {
        let first = self.spelling(skipped);
        words
            .as_bytes()
            .get(..first.len())
            .is_some_and(|start| !first.is_empty() && start.eq_ignore_ascii_case(first.as_bytes()))
            && words
                .split(' ')
                .enumerate()
                .all(|(index, word)| self.spelling(skipped + index).eq_ignore_ascii_case(word))
    }

    fn sees(&self, words: &str) -> bool {
        self.sees_after(0, words)
    }

    fn eat(&mut self, words: &str) -> bool {
        let found = self.sees(words);
        if found {
            self.next += words.split(' ').count();
        }
        found
    }

    /// Takes the first of the choices that is there.
    fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|words| self.eat(words))
    }

    /// Takes the first of the choices that is there, and gives its meaning.
    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.eat(words)).map(|(_, meaning)| *meaning)
    }

    fn expect(&mut self, words: &str) -> Result<()> {
        if self.eat(words) { Ok(()) } else { Err(self.expected(&format!("`{}`", words.to_uppercase()))) }
    }

    fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            Kind::End => "the statement ends".to_owned(),
            Kind::Text(_) => "found a string".to_owned(),
            _ => format!("found `{}`", &self.text[self.at()..self.ahead(0).end]),
        };
        self.error(format!("expected {what}, but {found}"))
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, message).at(self.at())
    }

    /// Refuses a clause by its name, if it is next.
    fn refuse(&self, clauses: &[&str]) -> Result<()> {
        clauses
            .iter()
            .find(|words| self.sees(words))
            .map_or(Ok(()), |words| Err(Error::unsupported(words.to_uppercase()).at(self.at())))
    }

    /// Counts a level of the tree, which lasts until the enclosing [`Self::nested`] ends.
    fn deepen(&mut self, levels: usize) -> Result<()> {
        self.depth += levels;
        if self.depth > DEEPEST {
            Err(self.error(format!("the statement is nested more than {DEEPEST} levels deep")))
        } else {
            Ok(())
        }
    }

    #[recursive::recursive]
    fn nested<T>(&mut self, levels: usize, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let tree = self.deepen(levels).and_then(|()| rule(self));
        self.depth = depth;
        tree
    }

    /// Runs the rule if these words come first.
    fn after<T>(&mut self, words: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(words).then(|| rule(self)).transpose()
    }

    fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    fn in_parentheses<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let tree = rule(self)?;
        self.expect(")").map(|()| tree)
    }

    /// `(a, b)` or `()`.
    fn tuple<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.in_parentheses(|parser| if parser.sees(")") { Ok(Vec::new()) } else { parser.list(rule) })
    }

    /// A tuple if one is next.
    fn optional_tuple<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.sees("(") { self.tuple(rule) } else { Ok(Vec::new()) }
    }

    fn ident(&mut self) -> Result<Ident> {
        let (text, is_quoted) = match self.peek() {
            Kind::Word(text) => ((*text).to_owned(), false),
            Kind::Quoted(text) => (text.clone(), true),
            _ => return Err(self.expected("a name")),
        };
        self.next += 1;
        Ok(Ident { text, is_quoted, at: self.tokens[self.next - 1].start })
    }

    /// Whether a name is next that cannot be the start of a clause.
    fn sees_alias(&self) -> bool {
        match self.peek() {
            Kind::Word(word) => !CLAUSE_WORDS.split(' ').any(|clause| clause.eq_ignore_ascii_case(word)),
            other => matches!(other, Kind::Quoted(_)),
        }
    }

    fn alias(&mut self) -> Result<Option<Ident>> {
        (self.eat("as") || self.sees_alias()).then(|| self.ident()).transpose()
    }

    fn name(&mut self) -> Result<Name> {
        let mut parts = vec![self.ident()?];
        while !self.sees(". *") && self.eat(".") {
            parts.push(self.ident()?);
        }
        Ok(Name(parts))
    }

    /// The name of a table or database. Hive reads `` `db.t` `` as two names.
    fn table_name(&mut self) -> Result<Name> {
        let name = self.name()?;
        match &name.0[..] {
            [only] if self.is_hive() => {
                Ok(Name(only.text.split('.').map(|part| Ident { text: part.into(), ..only.clone() }).collect()))
            }
            _ => Ok(name),
        }
    }

    /// Adjacent strings are one.
    fn string(&mut self) -> Result<String> {
        let mut joined = None::<String>;
        while let Kind::Text(text) = self.peek() {
            joined.get_or_insert_default().push_str(text);
            self.next += 1;
        }
        joined.ok_or_else(|| self.expected("a string"))
    }

    fn sees_string(&self) -> bool {
        matches!(self.peek(), Kind::Text(_))
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let number = if let Kind::Number(digits) = self.peek() { digits.parse().ok() } else { None };
        number.ok_or_else(|| self.expected("a number")).inspect(|_| self.next += 1)
    }

    fn skip_to_end(&mut self) {
        self.next = self.tokens.len() - 1;
    }
}
