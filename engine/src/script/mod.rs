//! From a script's text to its statements.

mod split;
pub(crate) mod variables;

use std::sync::Arc;

pub use split::Splitter;

use crate::error::Place;
use crate::settings::is_secret;

/// One statement of a script, with where it stands.
#[derive(Clone)]
pub struct Statement {
    file: Arc<str>,
    line: usize,
    /// What precedes the statement on its first line.
    lead: usize,
    text: String,
    /// The text with spaces in place of its comments.
    pub(crate) code: String,
}

impl std::fmt::Debug for Statement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Statement({}:{})", self.file, self.line)
    }
}

/// The statements of a whole script. `file` names it in errors.
pub fn split(file: &str, script: &str) -> Vec<Statement> {
    let mut splitter = Splitter::new(file);
    let mut statements = splitter.push(script);
    statements.extend(splitter.finish());
    statements
}

/// Whether text may give a password or key its value, and so must be neither shown nor saved.
pub fn may_hold_secret(text: &str) -> bool {
    let is_setting = |word: &str| {
        word.contains(['.', '-', ':'])
            || text.trim_start().get(..4).is_some_and(|start| start.eq_ignore_ascii_case("set "))
    };
    let names = text.split('=').rev().skip(1).filter_map(|before| before.split_whitespace().next_back());
    names.into_iter().any(|name| is_secret(name) && (is_setting(name) || name.ends_with(['\'', '"'])))
        || crate::settings::without_passwords(text) != text
}

impl Statement {
    /// As written, without its semicolon.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn place(&self, offset: usize) -> Place {
        const CONTEXT: usize = 60;
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(offset));
        let (earlier_lines, before) =
            before.rsplit_once('\n').map_or((0, before), |(lines, last)| (lines.matches('\n').count() + 1, last));
        let column = before.chars().count();
        let shown = before
            .chars()
            .skip(column.saturating_sub(CONTEXT))
            .chain(after.lines().next().unwrap_or_default().chars().take(CONTEXT));
        let shown: String = shown.map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
        Place {
            file: self.file.to_string(),
            line: self.line + earlier_lines,
            column: column + 1 + if earlier_lines == 0 { self.lead } else { 0 },
            excerpt: (!may_hold_secret(&self.text)).then_some((shown, column.min(CONTEXT))),
        }
    }
}
