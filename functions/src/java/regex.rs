//! Java's regular expressions, translated for Rust's engines.

use std::ops::Range;

use datafusion::common::{exec_datafusion_err, plan_datafusion_err};

use crate::Result;

/// The linear-time engine where it can express the pattern, else the backtracking one.
enum Engine {
    Linear(regex::Regex),
    Backtracking(fancy_regex::Regex),
}

pub struct Regex {
    usual: Engine,
    /// Java's `$` also matches before a last newline, which only the slower engine can say.
    before_newline: Option<Engine>,
}

/// Where each group of a match lies. Group 0 is the whole match.
pub type Groups<'a> = &'a dyn Fn(usize) -> Option<Range<usize>>;

impl Engine {
    fn new(pattern: &str, end: &str) -> Result<Self> {
        let (translated, is_possessive) = translate(pattern, end);
        if !is_possessive && let Ok(regex) = regex::Regex::new(&translated) {
            return Ok(Self::Linear(regex));
        }
        let regex = fancy_regex::Regex::new(&translated);
        regex
            .map(Self::Backtracking)
            .map_err(|error| plan_datafusion_err!("`{pattern}` is not a regular expression: {error}"))
    }
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        let before_newline = pattern.contains('$').then(|| Engine::new(pattern, r"(?:$|(?=\r?\n\z))")).transpose()?;
        Ok(Self { usual: Engine::new(pattern, "$")?, before_newline })
    }

    #[inline]
    fn engine(&self, text: &str) -> &Engine {
        self.before_newline.as_ref().filter(|_| text.ends_with('\n')).unwrap_or(&self.usual)
    }

    pub fn group_count(&self) -> usize {
        match &self.usual {
            Engine::Linear(regex) => regex.captures_len() - 1,
            Engine::Backtracking(regex) => regex.captures_len() - 1,
        }
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> Result<bool> {
        match self.engine(text) {
            Engine::Linear(regex) => Ok(regex.is_match(text)),
            Engine::Backtracking(regex) => regex.is_match(text).map_err(gave_up),
        }
    }

    /// Visits each match until `visit` returns false. Without `with_groups`, only group 0 is known, which is faster.
    #[inline]
    pub fn each_match(&self, text: &str, with_groups: bool, mut visit: impl FnMut(Groups) -> bool) -> Result<()> {
        let (mut start, mut locations) = (0, None);
        while start <= text.len() {
            let found = match self.engine(text) {
                Engine::Linear(regex) if with_groups => {
                    let locations = locations.get_or_insert_with(|| regex.capture_locations());
                    let found = regex.captures_read_at(locations, text, start);
                    found
                        .filter(|_| visit(&|group| locations.get(group).map(|(start, end)| start..end)))
                        .map(|found| found.range())
                }
                Engine::Linear(regex) => regex
                    .find_at(text, start)
                    .map(|found| found.range())
                    .filter(|found| visit(&|_| Some(found.clone()))),
                Engine::Backtracking(regex) => {
                    let found = regex.captures_from_pos(text, start).map_err(gave_up)?;
                    found
                        .filter(|found| visit(&|group| Some(found.get(group)?.range())))
                        .and_then(|found| Some(found.get(0)?.range()))
                }
            };
            let Some(found) = found else { break };
            // Unlike Rust, Java allows an empty match right after another match.
            start = found.end
                + if found.is_empty() { text[found.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
        }
        Ok(())
    }
}

fn gave_up(error: fancy_regex::Error) -> datafusion::error::DataFusionError {
    exec_datafusion_err!("a regular expression gave up: {error}")
}

/// The members of one of Java's named classes, which unlike Rust's are ASCII.
fn class_members(name: &str) -> Option<&'static str> {
    Some(match name {
        "d" | "Digit" => "0-9",
        "w" => "0-9A-Za-z_",
        "s" | "Space" => r"\t-\r\x20",
        "h" => r"\t\p{Zs}",
        "v" => r"\n-\r\x{85}\x{2028}\x{2029}",
        "Lower" => "a-z",
        "Upper" => "A-Z",
        "Alpha" => "A-Za-z",
        "Alnum" => "0-9A-Za-z",
        "ASCII" => r"\x00-\x7F",
        "Punct" => r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E",
        "Graph" => r"\x21-\x7E",
        "Print" => r"\x20-\x7E",
        "Blank" => r"\t\x20",
        "Cntrl" => r"\x00-\x1F\x7F",
        "XDigit" => "0-9A-Fa-f",
        "javaLowerCase" => r"\p{Lowercase}",
        "javaUpperCase" => r"\p{Uppercase}",
        "javaWhitespace" => r"\p{White_Space}",
        "InCJKUnifiedIdeographs" => r"\x{4E00}-\x{9FFF}",
        _ => return None,
    })
}

/// The pattern in Rust's syntax, and whether it has a possessive quantifier, which the linear engine would misread.
fn translate(pattern: &str, end: &str) -> (String, bool) {
    let (mut out, mut rest) = (String::new(), pattern);
    let (mut class_depth, mut after_quantifier, mut is_possessive) = (0, false, false);
    let dot_matches_all = pattern
        .match_indices("(?")
        .any(|(at, _)| pattern[at + 2..].chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 's'));
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        is_possessive |= after_quantifier && letter == '+';
        after_quantifier = class_depth == 0 && "*+?}".contains(letter);
        match letter {
            '\\' => rest = translate_escape(rest, &mut out),
            '[' => {
                class_depth += 1;
                let opening =
                    ["^]", "]", ":"].into_iter().find(|opening| rest.starts_with(opening)).unwrap_or_default();
                out += &format!("[{}", opening.replace(']', r"\]").replace(':', r"\x3A"));
                rest = &rest[opening.len()..];
            }
            ']' if class_depth > 0 => {
                class_depth -= 1;
                out.push(']');
            }
            // In a class, Rust reads these as operators when they are doubled, and a dash after a class as an error.
            '~' if class_depth > 0 => out += r"\~",
            '-' if class_depth > 0 && (out.ends_with([']', '-']) && !out.ends_with(r"\]") || rest.starts_with('-')) => {
                out += r"\-"
            }
            '$' if class_depth == 0 => out += end,
            '.' if class_depth == 0 && !dot_matches_all => out += r"[^\n\r\x{85}\x{2028}\x{2029}]",
            other => out.push(other),
        }
    }
    (out, is_possessive)
}

/// Translates what follows a backslash, and returns the rest.
fn translate_escape<'a>(escaped: &'a str, out: &mut String) -> &'a str {
    let Some(letter) = escaped.chars().next() else {
        out.push('\\');
        return escaped;
    };
    let rest = &escaped[letter.len_utf8()..];
    let class = |members: &str| format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" });
    let (translated, rest) = match letter {
        'Q' => {
            let (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
            (regex::escape(quoted), rest)
        }
        'p' | 'P' if let Some((name, rest)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) => (
            class_members(name)
                .map_or_else(|| format!(r"\{letter}{{{}}}", name.strip_prefix("Is").unwrap_or(name)), class),
            rest,
        ),
        '0' => {
            let digits = rest
                .bytes()
                .take(if rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 })
                .take_while(|digit| (b'0'..b'8').contains(digit))
                .count();
            (format!(r"\x{:02X}", u8::from_str_radix(&rest[..digits], 8).unwrap_or_default()), &rest[digits..])
        }
        'e' => (r"\x1B".to_owned(), rest),
        'R' => (r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])".to_owned(), rest),
        'Z' => (r"(?=\n?\z)".to_owned(), rest),
        _ if let Some(members) = class_members(&letter.to_ascii_lowercase().to_string()) => (class(members), rest),
        _ if letter.is_ascii_alphanumeric() => (format!(r"\{letter}"), rest),
        _ => (format!(r"\x{{{:X}}}", letter as u32), rest),
    };
    *out += &translated;
    rest
}

/// The second argument of `replaceAll`: text, `$1` for a group, and a backslash before a literal character.
pub struct Replacement {
    /// Text, and the group that follows it.
    pieces: Vec<(String, Option<usize>)>,
}

impl Replacement {
    pub fn new(template: &str) -> Result<Self> {
        let (mut pieces, mut text, mut letters) = (Vec::new(), String::new(), template.chars());
        while let Some(letter) = letters.next() {
            let bad = || {
                plan_datafusion_err!("the replacement `{template}` has a lone `{letter}`; put a backslash before it")
            };
            match letter {
                '\\' => text.push(letters.next().ok_or_else(bad)?),
                '$' => pieces.push((
                    std::mem::take(&mut text),
                    Some(letters.next().and_then(|digit| digit.to_digit(10)).ok_or_else(bad)? as usize),
                )),
                other => text.push(other),
            }
        }
        pieces.push((text, None));
        Ok(Self { pieces })
    }

    /// Appends `text` with each match replaced.
    pub fn apply(&self, regex: &Regex, text: &str, out: &mut String) -> Result<()> {
        let (mut copied, mut missing) = (0, None);
        regex.each_match(text, self.pieces.len() > 1, |groups| {
            let whole = groups(0).unwrap_or_default();
            out.push_str(&text[std::mem::replace(&mut copied, whole.end)..whole.start]);
            let mut skipped = 0;
            for (index, (piece, group)) in self.pieces.iter().enumerate() {
                out.push_str(&piece[std::mem::take(&mut skipped)..]);
                let Some(mut group) = *group else { continue };
                // `$12` is group 12 if there is one, and else group 1 and a digit.
                let next_digit = self.pieces[index + 1].0.chars().next().and_then(|digit| digit.to_digit(10));
                if let Some(longer) =
                    next_digit.map(|digit| group * 10 + digit as usize).filter(|longer| *longer <= regex.group_count())
                {
                    (group, skipped) = (longer, 1);
                }
                missing = missing.or((group > regex.group_count()).then_some(group));
                out.push_str(&text[groups(group).unwrap_or_default()]);
            }
            true
        })?;
        out.push_str(&text[copied..]);
        missing.map_or(Ok(()), |group| Err(exec_datafusion_err!("the regular expression has no group {group}")))
    }
}
