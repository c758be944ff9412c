//! The one table of functions, which also gives `SHOW FUNCTIONS` and the reference.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use datafusion::common::plan_err;

use crate::{Call, Result, Typed, aggregate, generator, scalar, window};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    Aggregate,
    Window,
    /// Gives rows, as an array with a struct for each.
    Generator,
}

const FAMILIES: [(&str, Kind, &[Function]); 18] = [
    ("Conditions", Kind::Scalar, scalar::conditional::FUNCTIONS),
    ("Conversion", Kind::Scalar, scalar::conversion::FUNCTIONS),
    ("Mathematics", Kind::Scalar, scalar::math::FUNCTIONS),
    ("Strings", Kind::Scalar, scalar::string::FUNCTIONS),
    ("Formatting and masking", Kind::Scalar, scalar::format::FUNCTIONS),
    ("Regular expressions", Kind::Scalar, scalar::regex::FUNCTIONS),
    ("Dates and times", Kind::Scalar, scalar::datetime::FUNCTIONS),
    ("Arrays", Kind::Scalar, scalar::array::FUNCTIONS),
    ("Maps, structs and unions", Kind::Scalar, scalar::map::FUNCTIONS),
    ("Lambdas", Kind::Scalar, scalar::lambda::FUNCTIONS),
    ("JSON", Kind::Scalar, scalar::json::FUNCTIONS),
    ("URLs and XML", Kind::Scalar, scalar::web::FUNCTIONS),
    ("Encodings", Kind::Scalar, scalar::encoding::FUNCTIONS),
    ("Hashes", Kind::Scalar, scalar::hash::FUNCTIONS),
    ("The session and Java", Kind::Scalar, scalar::system::FUNCTIONS),
    ("Aggregates", Kind::Aggregate, aggregate::FUNCTIONS),
    ("Windows", Kind::Window, window::FUNCTIONS),
    ("Table-generating functions", Kind::Generator, generator::FUNCTIONS),
];

/// An entry of the table.
pub struct Function {
    /// `name|other_name(required[, optional], ...)`, from which the names and the number of arguments are read.
    usage: &'static str,
    summary: &'static str,
    build: fn(Call) -> Result<Typed>,
}

pub(crate) const fn function(usage: &'static str, summary: &'static str, build: fn(Call) -> Result<Typed>) -> Function {
    Function { usage, summary, build }
}

impl Function {
    fn split(&self) -> (impl Iterator<Item = &'static str> + use<>, &'static str) {
        let (names, parameters) = self.usage.split_at(self.usage.find('(').unwrap_or_default());
        (names.split('|'), parameters)
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let count = |text: &str| text.split(',').filter(|name| name.contains(char::is_alphabetic)).count();
        let parameters = self.split().1;
        let required = count(parameters.split('[').next().unwrap_or_default());
        required..=if parameters.contains("...") { usize::MAX } else { count(parameters) }
    }
}

/// A function under one of its names.
#[derive(Clone, Copy)]
pub struct Listing {
    pub name: &'static str,
    pub kind: Kind,
    function: &'static Function,
}

impl Listing {
    pub fn usage(&self) -> String {
        format!("{}{}", self.name, self.function.split().1)
    }

    pub fn summary(&self) -> &'static str {
        self.function.summary
    }

    pub fn build(&self, call: Call) -> Result<Typed> {
        let (name, count) = (self.name, call.arguments.len());
        if !self.function.arity().contains(&count) {
            return plan_err!(
                "{name} cannot take {count} argument{}; its form is {}",
                if count == 1 { "" } else { "s" },
                self.usage()
            );
        }
        match self.kind {
            Kind::Scalar | Kind::Generator
                if call.window.is_some() || call.distinct || call.filter.is_some() || call.ignore_nulls =>
            {
                plan_err!(
                    "{name} is not an aggregate or window function, so it takes no DISTINCT, FILTER, IGNORE NULLS or OVER"
                )
            }
            Kind::Window if call.window.is_none() => plan_err!("{name} is a window function, and needs an OVER clause"),
            Kind::Window if call.distinct || call.filter.is_some() => plan_err!("{name} takes no DISTINCT or FILTER"),
            // A definition may use an argument twice. `if` and `coalesce` do not, and must skip what they do not need.
            Kind::Scalar
                if !matches!(name, "if" | "coalesce" | "nvl" | "ifnull")
                    && let Some(index) = random_argument(&call) =>
            {
                crate::with_single_draw(call.context, call.get(index), |drawn| {
                    let mut call = call.clone();
                    call.arguments[index] = drawn;
                    self.build(call)
                })
            }
            _ => (self.function.build)(call),
        }
    }
}

/// The first argument that differs from one evaluation to the next, leaving out lambdas.
fn random_argument(call: &Call) -> Option<usize> {
    let is_value = |index: usize| {
        crate::lambda_parameter_types(call.context, call.name, &call.arguments[..index])
            .is_ok_and(|types| types.is_none())
    };
    (0..call.arguments.len()).find(|&index| call.arguments[index].expr.is_volatile() && is_value(index))
}

static BY_NAME: LazyLock<HashMap<&str, Listing>> =
    LazyLock::new(|| listings().map(|listing| (listing.name, listing)).collect());

fn listings() -> impl Iterator<Item = Listing> {
    FAMILIES.iter().flat_map(|&(_, kind, functions)| {
        functions.iter().flat_map(move |function| function.split().0.map(move |name| Listing { name, kind, function }))
    })
}

/// The function with that name, given in lower case.
pub fn find(name: &str) -> Option<Listing> {
    BY_NAME.get(name).copied()
}

/// Every function, by name.
pub fn all() -> Vec<Listing> {
    let mut all: Vec<_> = listings().collect();
    all.sort_by_key(|listing| listing.name);
    all
}

/// The table in Markdown, a section for each family.
pub fn reference() -> String {
    let mut page = String::new();
    for (title, _, functions) in FAMILIES {
        _ = write!(page, "\n## {title}\n\n| Function | Also | Gives |\n|---|---|---|\n");
        for function in functions {
            let (mut names, parameters) = function.split();
            let first = names.next().unwrap_or_default();
            let others: Vec<_> = names.map(|name| format!("`{name}`")).collect();
            _ = writeln!(page, "| `{first}{parameters}` | {} | {} |", others.join(", "), function.summary);
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    #[test]
    fn the_docs_list_the_table() -> std::io::Result<()> {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md");
        let page = std::fs::read_to_string(path)?;
        let current = format!("{}{}", page.split("\n## ").next().unwrap_or_default(), super::reference());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            return std::fs::write(path, current);
        }
        assert!(page == current, "run UPDATE_DOCS=1 cargo test");
        Ok(())
    }

    #[test]
    fn no_name_is_taken_twice() {
        assert_eq!(super::listings().map(|listing| listing.name).duplicates().collect_vec(), [""; 0]);
    }
}
