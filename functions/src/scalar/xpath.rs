//! XPath 1.0 in its abbreviated syntax: paths, predicates, operators and the common functions.

use datafusion::common::{exec_datafusion_err, plan_datafusion_err};
use itertools::Itertools;
use roxmltree::{Document, Node};

use crate::Result;

const DEEPEST: usize = 100;
/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 7] =
    [&["or"], &["and"], &["!=", "="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "div", "mod"], &["|"]];

pub struct XPath(Option<Expr>);

enum Expr {
    Text(String),
    Number(f64),
    Binary(Box<Expr>, &'static str, Box<Expr>),
    Call(String, Vec<Expr>),
    /// Whether it starts at the root, and its steps.
    Path(bool, Vec<Step>),
}

struct Step {
    /// A name, `*`, `@name`, `@*`, `text()`, `node()`, `.`, `..`, or `//` for a node and all below it.
    test: String,
    predicates: Vec<Expr>,
}

/// An element or text node, or one of an element's attributes.
#[derive(Clone, Copy, PartialEq)]
pub struct Item<'a> {
    node: Node<'a, 'a>,
    attribute: Option<usize>,
}

pub enum Value<'a> {
    Items(Vec<Item<'a>>),
    Text(String),
    Number(f64),
    Truth(bool),
}

impl XPath {
    pub fn new(source: &str) -> Result<Self> {
        let mut parser = Parser { rest: source, depth: 0 };
        let expr = parser.binary(0).filter(|_| parser.rest.trim().is_empty());
        (expr.is_some() || source.is_empty())
            .then_some(Self(expr))
            .ok_or_else(|| plan_datafusion_err!("`{source}` is not an XPath that is supported"))
    }

    /// `None` if the XML or the path is empty.
    pub fn evaluate<T>(&self, xml: &str, read: impl FnOnce(Value) -> T) -> Result<Option<T>> {
        let Some(expr) = self.0.as_ref().filter(|_| !xml.is_empty()) else { return Ok(None) };
        let document = Document::parse(xml).map_err(|error| exec_datafusion_err!("a value is not XML: {error}"))?;
        let value = evaluate(expr, Item { node: document.root(), attribute: None }, (1, 1));
        value
            .map(|value| Some(read(value)))
            .ok_or_else(|| exec_datafusion_err!("an XPath uses a function that is not supported"))
    }
}

/// As in the DOM, an element has no value of its own.
pub fn node_values(value: Value) -> Vec<Option<String>> {
    let Value::Items(items) = value else { return Vec::new() };
    items.into_iter().map(|item| (item.attribute.is_some() || item.node.is_text()).then(|| item.text())).collect()
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }

    fn binary(&mut self, level: usize) -> Option<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expr::Binary(left.into(), operator, self.binary(level + 1)?.into());
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Expr> {
        self.depth += 1;
        let before = (self.depth < DEEPEST).then_some(self.rest.trim_start())?;
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) {
            return self
                .rest
                .split_once(quote)
                .inspect(|(_, rest)| self.rest = rest)
                .map(|(text, _)| Expr::Text(text.into()));
        }
        if self.eat("(") {
            return self.binary(0).filter(|_| self.eat(")"));
        }
        if self.eat("-") {
            return Some(Expr::Binary(Expr::Number(0.0).into(), "-", self.operand()?.into()));
        }
        if before.starts_with(|first: char| first.is_ascii_digit()) {
            return self.take(|letter| letter.is_ascii_digit() || letter == '.').parse().ok().map(Expr::Number);
        }
        let name = self.name();
        if !matches!(name, "" | "text" | "node") && self.eat("(") {
            let mut arguments = Vec::new();
            while !self.eat(")") {
                arguments.push((arguments.is_empty() || self.eat(",")).then(|| self.binary(0))??);
            }
            return Some(Expr::Call(name.into(), arguments));
        }
        self.rest = before;
        self.path()
    }

    fn name(&mut self) -> &'a str {
        self.take(|letter| letter.is_alphanumeric() || "_-:".contains(letter))
    }

    fn path(&mut self) -> Option<Expr> {
        let (is_absolute, mut steps) = (self.rest.starts_with('/'), Vec::new());
        let all_below = || Step { test: "//".into(), predicates: Vec::new() };
        loop {
            if self.eat("//") {
                steps.push(all_below());
            } else if !self.eat("/") && !steps.is_empty() {
                return Some(Expr::Path(is_absolute, steps));
            }
            let test = match ["..", ".", "*", "@*", "text()", "node()"].into_iter().find(|test| self.eat(test)) {
                Some(test) => test.to_owned(),
                None => format!("{}{}", if self.eat("@") { "@" } else { "" }, self.name()),
            };
            if test.is_empty() || test.contains("::") {
                return (is_absolute && steps.is_empty() && test.is_empty()).then_some(Expr::Path(true, steps));
            }
            let mut predicates = Vec::new();
            while self.eat("[") {
                predicates.push(self.binary(0).filter(|_| self.eat("]"))?);
            }
            steps.push(Step { test, predicates });
        }
    }
}

impl<'a> Item<'a> {
    fn text(self) -> String {
        match self.attribute.and_then(|index| self.node.attributes().nth(index)) {
            Some(attribute) => attribute.value().into(),
            None => self.node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect(),
        }
    }

    fn step(self, test: &str) -> Vec<Self> {
        let (node, item) = (self.node, |node| Item { node, attribute: None });
        let local = |name: &str| name.rsplit(':').next().unwrap_or_default().to_owned();
        match test {
            "." => vec![self],
            ".." => self.attribute.map(|_| node).or(node.parent()).map(item).into_iter().collect(),
            _ if self.attribute.is_some() => Vec::new(),
            "//" => node.descendants().map(item).collect(),
            "node()" => node.children().map(item).collect(),
            "text()" => node.children().filter(Node::is_text).map(item).collect(),
            _ if let Some(name) = test.strip_prefix('@') => node
                .attributes()
                .positions(|found| name == "*" || found.name() == local(name))
                .map(|index| Item { node, attribute: Some(index) })
                .collect(),
            name => node
                .children()
                .filter(|child| child.is_element() && (name == "*" || child.tag_name().name() == local(name)))
                .map(item)
                .collect(),
        }
    }
}

impl Value<'_> {
    pub fn text(&self) -> String {
        match self {
            Self::Items(items) => items.first().map(|item| item.text()).unwrap_or_default(),
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string().replace("inf", "Infinity"),
            Self::Truth(truth) => truth.to_string(),
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Truth(truth) => u8::from(*truth).into(),
            other => other.text().trim().parse().unwrap_or(f64::NAN),
        }
    }

    pub fn truth(&self) -> bool {
        match self {
            Self::Items(items) => !items.is_empty(),
            Self::Text(text) => !text.is_empty(),
            other => other.number() != 0.0 && !other.number().is_nan(),
        }
    }

    /// The single values that stand for this one in a comparison.
    fn each(self) -> Vec<Self> {
        if let Self::Items(items) = self {
            items.into_iter().map(|item| Self::Text(item.text())).collect()
        } else {
            vec![self]
        }
    }
}

fn in_document_order<'a>(items: impl Iterator<Item = Item<'a>>) -> Vec<Item<'a>> {
    items.sorted_by_key(|item| (item.node.id().get(), item.attribute)).dedup().collect()
}

/// `place` is the item's position among its peers, and their number.
fn evaluate<'a>(expr: &Expr, item: Item<'a>, place: (usize, usize)) -> Option<Value<'a>> {
    Some(match expr {
        Expr::Text(text) => Value::Text(text.clone()),
        Expr::Number(number) => Value::Number(*number),
        Expr::Binary(left, operator, right) => {
            operate(evaluate(left, item, place)?, operator, evaluate(right, item, place)?)?
        }
        Expr::Call(name, arguments) => call(
            name,
            arguments.iter().map(|argument| evaluate(argument, item, place)).collect::<Option<_>>()?,
            item,
            place,
        )?,
        Expr::Path(is_absolute, steps) => {
            let start = if *is_absolute { Item { node: item.node.document().root(), attribute: None } } else { item };
            Value::Items(steps.iter().try_fold(vec![start], |items, step| {
                let next = items.into_iter().map(|item| step.predicates.iter().try_fold(item.step(&step.test), keep));
                Some(in_document_order(next.collect::<Option<Vec<_>>>()?.into_iter().flatten()))
            })?)
        }
    })
}

fn keep<'a>(items: Vec<Item<'a>>, predicate: &Expr) -> Option<Vec<Item<'a>>> {
    let mut kept = Vec::new();
    for (item, position) in items.iter().zip(1..) {
        let value = evaluate(predicate, *item, (position, items.len()))?;
        kept.extend(
            if let Value::Number(wanted) = value { wanted == position as f64 } else { value.truth() }.then_some(item),
        );
    }
    Some(kept)
}

fn operate<'a>(left: Value<'a>, operator: &str, right: Value<'a>) -> Option<Value<'a>> {
    let (x, y) = (left.number(), right.number());
    Some(match (left, operator, right) {
        (left, "or", right) => Value::Truth(left.truth() || right.truth()),
        (left, "and", right) => Value::Truth(left.truth() && right.truth()),
        (Value::Items(left), "|", Value::Items(right)) => {
            Value::Items(in_document_order(left.into_iter().chain(right)))
        }
        (_, "|", _) => return None,
        (_, "+", _) => Value::Number(x + y),
        (_, "-", _) => Value::Number(x - y),
        (_, "*", _) => Value::Number(x * y),
        (_, "div", _) => Value::Number(x / y),
        (_, "mod", _) => Value::Number(x % y),
        (left, _, right) => {
            let (left, right) = (left.each(), right.each());
            Value::Truth(left.iter().cartesian_product(&right).any(|pair| {
                match (pair, operator) {
                    ((Value::Text(left), Value::Text(right)), "=" | "!=") => (left == right) == (operator == "="),
                    ((left, right), "!=") => left.number() != right.number(),
                    ((left, right), _) => left
                        .number()
                        .partial_cmp(&right.number())
                        .is_some_and(|order| operator.contains(['<', '=', '>'][(order as i8 + 1) as usize])),
                }
            }))
        }
    })
}

fn call<'a>(
    name: &str,
    mut arguments: Vec<Value<'a>>,
    item: Item<'a>,
    (position, last): (usize, usize),
) -> Option<Value<'a>> {
    if arguments.is_empty() {
        arguments.push(Value::Items(vec![item]));
    }
    Some(match (name, &arguments[..]) {
        ("position", _) => Value::Number(position as f64),
        ("last", _) => Value::Number(last as f64),
        ("true" | "false", _) => Value::Truth(name == "true"),
        ("count", [Value::Items(items)]) => Value::Number(items.len() as f64),
        ("sum", [Value::Items(items)]) => {
            Value::Number(items.iter().fold(0.0, |sum, item| sum + Value::Text(item.text()).number()))
        }
        ("name" | "local-name", [Value::Items(items)]) => {
            Value::Text(items.first().map_or("", |item| item.node.tag_name().name()).into())
        }
        ("string", [value]) => Value::Text(value.text()),
        ("number", [value]) => Value::Number(value.number()),
        ("boolean" | "not", [value]) => Value::Truth(value.truth() == (name == "boolean")),
        ("floor", [value]) => Value::Number(value.number().floor()),
        ("ceiling", [value]) => Value::Number(value.number().ceil()),
        ("round", [value]) => Value::Number((value.number() + 0.5).floor()),
        ("string-length", [value]) => Value::Number(value.text().chars().count() as f64),
        ("normalize-space", [value]) => Value::Text(value.text().split_whitespace().join(" ")),
        ("concat", values) => Value::Text(values.iter().map(Value::text).collect()),
        ("contains", [text, part]) => Value::Truth(text.text().contains(&part.text())),
        ("starts-with", [text, part]) => Value::Truth(text.text().starts_with(&part.text())),
        _ => return None,
    })
}
