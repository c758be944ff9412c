//! Replaces `${name}` in a statement's text.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::settings::Settings;

/// Hive's `hive.variable.substitute.depth`.
const DEEPEST: usize = 40;
const LONGEST: usize = 1 << 30;

/// A statement's text after substitution.
pub struct Substituted {
    pub text: String,
    /// For each variable: where its value now stands, and where its name stood.
    replacements: Vec<(Range<usize>, Range<usize>)>,
}

impl Substituted {
    /// The byte of the written statement that a byte of the text came from.
    pub fn original(&self, offset: usize) -> usize {
        match self.replacements.iter().rfind(|(value, _)| value.start <= offset) {
            Some((value, name)) if offset < value.end => name.start,
            Some((value, name)) => name.end + offset - value.end,
            None => offset,
        }
    }
}

pub fn substitute(code: &str, settings: &Settings) -> Result<Substituted> {
    let is_on =
        settings.flag("hive.variable.substitute").or(settings.flag("spark.sql.variable.substitute")) != Some(false);
    if is_on { expand(code, settings, 0) } else { Ok(Substituted { text: code.to_owned(), replacements: Vec::new() }) }
}

/// The length of the `${…}` that the text starts with. Its name may hold further variables.
fn reference_length(text: &str) -> Option<usize> {
    let mut open = 0usize;
    let end = text.bytes().take_while(|byte| !byte.is_ascii_whitespace()).position(|byte| {
        open = open + usize::from(byte == b'{') - usize::from(byte == b'}');
        byte == b'}' && open == 0
    });
    end.filter(|end| *end > 2).map(|end| end + 1)
}

fn expand(code: &str, settings: &Settings, depth: usize) -> Result<Substituted> {
    let (mut done, mut copied) = (Substituted { text: String::new(), replacements: Vec::new() }, 0);
    for (start, _) in code.match_indices("${") {
        let Some(length) = reference_length(&code[start..]).filter(|_| start >= copied) else { continue };
        let value = value(&code[start + 2..start + length - 1], settings, depth)
            .map_err(|error| Error::new(error.kind(), error.message()).at(start))?;
        done.text.push_str(&code[copied..start]);
        copied = start + length;
        done.replacements.push((done.text.len()..done.text.len() + value.len(), start..copied));
        done.text.push_str(&value);
        if done.text.len() > LONGEST {
            return Err(Error::invalid("the variables make the statement longer than 1 GiB"));
        }
    }
    done.text.push_str(&code[copied..]);
    Ok(done)
}

fn value(name: &str, settings: &Settings, depth: usize) -> Result<String> {
    if depth >= DEEPEST {
        return Err(Error::invalid(format!(
            "the variable `{name}` refers to itself, or through more than {DEEPEST} others"
        )));
    }
    let name = expand(name, settings, depth + 1)?.text;
    let value = settings.variable(&name).ok_or_else(|| {
        let bare = name.rsplit(':').next().unwrap_or_default();
        Error::invalid(format!("the variable `{name}` is not set; pass --hivevar {bare}=VALUE or use SET"))
            .suggesting(bare, settings.variable_names())
    })?;
    Ok(expand(&value, settings, depth + 1)?.text)
}
