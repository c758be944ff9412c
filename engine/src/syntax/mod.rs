//! From a statement's text to its tree. Both dialects parse everything.

pub mod ast;
mod lexer;
mod parser;
pub mod statement;

pub use parser::{Parsed, parse, parse_query};

/// A name as a statement must spell it.
pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Text as a string literal.
pub fn quote_text(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\\' | '\'' => format!("\\{letter}"),
        // A dollar sign could start a variable.
        _ if letter.is_control() || letter == '$' => format!("\\u{:04x}", letter as u32),
        _ => letter.into(),
    });
    format!("'{}'", escaped.collect::<String>())
}
