use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, NullBufferBuilder, StringViewBuilder};
use arrow::buffer::OffsetBuffer;
use datafusion::common::{exec_err, plan_err};
use datafusion::logical_expr::{Expr, Like};
use hiveql_types::{Type, list_array};

use crate::java::Compiled;
use crate::java::regex::{Regex, Replacement};
use crate::rows::{Reader, Str, Strings};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

pub const FUNCTIONS: &[Function] = &[
    function("like(text, pattern[, escape])", "Whether the text fits a pattern with `%` and `_`.", |call| {
        like(call, false)
    }),
    function("ilike(text, pattern[, escape])", "`like`, whatever the case.", |call| like(call, true)),
    function("likeany|likeall(text, pattern[, ...])", "Whether the text fits any, or all, of the patterns.", |call| {
        let tests: Vec<_> = call.arguments[1..]
            .iter()
            .map(|pattern| like(call.with([call.get(0), pattern.clone()]), false))
            .collect::<Result<_>>()?;
        Ok(if call.name == "likeany" { crate::operators::any(tests) } else { crate::operators::all(tests) })
    }),
    function("rlike|regexp|regexp_like(text, regex)", "Whether a part of the text matches.", |call| {
        let (regex, is_hive) = (Compiled::new(&call, 1, Regex::new)?, call.is_hive());
        rows!(call, try |text: Str, pattern: Str| -> bool { Ok(Some(!(is_hive && pattern.is_empty()) && regex.with(pattern, |regex| regex.is_match(text))??)) })
    }),
    function(
        "regexp_replace(text, regex, replacement[, start])",
        "With each match replaced. `$1` is a group.",
        replace,
    ),
    function(
        "regexp_extract(text, regex[, group])",
        "A group, by default the first, of the first match, or ''.",
        |call| {
            let (regex, unmatched) = (Compiled::new(&call, 1, Regex::new)?, (!call.is_hive()).then_some(""));
            rows!(call.or(2, 1), try |text: Str, pattern: Str, group: i32| -> Str {
                let mut found = Some("");
                regex.with(pattern, |regex| groups(regex, text, group, false, |range| found = range.map(|range| &text[range]).or(unmatched)))??;
                Ok(found)
            })
        },
    ),
    function("regexp_extract_all(text, regex[, group])", "A group, by default the first, of each match.", |call| {
        let regex = Compiled::new(&call, 1, Regex::new)?;
        rows!(call.or(2, 1), try |text: Str, pattern: Str, group: i32| -> Strings {
            let mut found = Vec::new();
            regex.with(pattern, |regex| groups(regex, text, group, true, |range| found.push(Some(&text[range.unwrap_or_default()]))))??;
            Ok(Some(found))
        })
    }),
    function("regexp_count(text, regex)", "The number of matches.", |call| {
        let regex = Compiled::new(&call, 1, Regex::new)?;
        rows!(call, try |text: Str, pattern: Str| -> i32 {
            let mut count = 0;
            regex.with(pattern, |regex| groups(regex, text, 0, true, |_| count += 1))??;
            Ok(Some(count))
        })
    }),
    function("regexp_substr(text, regex)", "The first match, or NULL.", |call| {
        call.invoke("nullif", [call.invoke("regexp_extract", [call.get(0), call.get(1), 0.into()])?, "".into()])
    }),
    function("regexp_instr(text, regex[, unused])", "Where the first match starts, from 1, or 0.", |call| {
        let regex = Compiled::new(&call, 1, Regex::new)?;
        rows!(call, try |text: Str, pattern: Str| -> i32 {
            let mut place = 0;
            regex.with(pattern, |regex| groups(regex, text, 0, false, |range| place = text[..range.unwrap_or_default().start].chars().count() + 1))??;
            Ok(Some(place as i32))
        })
    }),
    function("split(text, regex[, limit])", "The parts between matches, at most `limit` of them.", split),
];

/// Visits one group of the first match, or of every match.
fn groups(regex: &Regex, text: &str, group: i32, all: bool, mut visit: impl FnMut(Option<Range<usize>>)) -> Result<()> {
    let mut is_missing = false;
    regex.each_match(text, group != 0, |groups| {
        is_missing = group as usize > regex.group_count();
        visit(if is_missing { None } else { groups(group as usize) });
        all
    })?;
    if is_missing { exec_err!("the regular expression has no group {group}") } else { Ok(()) }
}

fn like(call: Call, case_insensitive: bool) -> Result<Typed> {
    let call = call.or(2, "\\");
    let Ok(escape) = call.constant_text(2)?.parse::<char>() else {
        return plan_err!("ESCAPE needs a single character");
    };
    // Arrow's patterns escape any character with a backslash. In Hive's, one that escapes no wildcard is itself.
    let is_hive = call.is_hive();
    let pattern = rows!(call.with([call.get(1), call.get(2)]), |pattern: Str| -> Str(out) {
        let mut letters = pattern.chars().peekable();
        while let Some(letter) = letters.next() {
            match letters
                .next_if(|next| letter == escape && (matches!(next, '%' | '_') || (!is_hive && *next == escape)))
            {
                Some(escaped) => out.extend(['\\', escaped]),
                None if letter == '\\' => out.push_str(r"\\"),
                None => out.push(letter),
            }
        }
        Some(())
    })?;
    let (text, pattern) = (Box::new(call.argument(0, &Type::String)?.expr), Box::new(pattern.expr));
    Ok(Typed::new(Expr::Like(Like::new(false, text, pattern, None, case_insensitive)), Type::Boolean))
}

fn replace(call: Call) -> Result<Typed> {
    let call = call.or(3, 1);
    let (regex, replacement) = (Compiled::new(&call, 1, Regex::new)?, Compiled::new(&call, 2, Replacement::new)?);
    let skipped = call.constant_integer(3)?.max(1) as usize - 1;
    Ok(call.kernel(call.converted(&[Type::String, Type::String, Type::String])?, Type::String, move |arguments| {
        let [texts, patterns, templates] = [0, 1, 2].map(|index| Reader::<Str>::new(&arguments.arrays[index]));
        let (texts, patterns, templates) = (texts?, patterns?, templates?);
        let (mut replaced, mut out) = (StringViewBuilder::with_capacity(arguments.rows), String::new());
        for row in 0..arguments.rows {
            let (Some(text), Some(pattern), Some(template)) = (texts.get(row), patterns.get(row), templates.get(row))
            else {
                replaced.append_null();
                continue;
            };
            let (kept, text) = text.split_at(text.char_indices().nth(skipped).map_or(text.len(), |(at, _)| at));
            kept.clone_into(&mut out);
            regex.with(pattern, |regex| {
                replacement.with(template, |replacement| replacement.apply(regex, text, &mut out))
            })???;
            replaced.append_value(&out);
        }
        Ok(Arc::new(replaced.finish()))
    }))
}

/// What `split` cuts at. Most scripts name a single character, which needs no regular expression.
pub(super) enum Separator {
    Byte(u8),
    Regex(Box<Regex>),
}

impl Separator {
    pub fn new(pattern: &str) -> Result<Self> {
        match *pattern.as_bytes() {
            [byte] if !br".$|()[{^?*+\".contains(&byte) => Ok(Self::Byte(byte)),
            [b'\\', byte] if byte.is_ascii_punctuation() => Ok(Self::Byte(byte)),
            _ => Regex::new(pattern).map(Box::new).map(Self::Regex),
        }
    }

    /// Visits the parts as Java's `split` finds them, with the empty ones at the end.
    #[inline]
    pub fn split<'a>(&self, text: &'a str, limit: i32, mut visit: impl FnMut(&'a str)) -> Result<()> {
        let (mut start, mut cuts_left) = (0, if limit > 0 { limit - 1 } else { i32::MAX });
        let mut cut = |found: Range<usize>| {
            if cuts_left > 0 && found.end > 0 {
                visit(&text[start..found.start]);
                (start, cuts_left) = (found.end, cuts_left - 1);
            }
            cuts_left > 0
        };
        match self {
            Self::Byte(byte) => _ = memchr::memchr_iter(*byte, text.as_bytes()).all(|at| cut(at..at + 1)),
            Self::Regex(regex) => regex.each_match(text, false, |groups| cut(groups(0).unwrap_or_default()))?,
        }
        visit(&text[start..]);
        Ok(())
    }
}

fn split(call: Call) -> Result<Typed> {
    let (is_hive, call) = (call.is_hive(), call.or(2, -1));
    let separator = Compiled::new(&call, 1, Separator::new)?;
    Ok(call.kernel(
        call.converted(&[Type::String, Type::String, Type::Int])?,
        Type::array(Type::String),
        move |arguments| {
            let texts = arguments.full(0)?;
            let (patterns, limits) =
                (Reader::<Str>::new(&arguments.arrays[1])?, Reader::<i32>::new(&arguments.arrays[2])?);
            let mut parts = hiveql_types::cast::Pieces::new(texts.as_string_view());
            let (mut offsets, mut nulls) = (vec![0], NullBufferBuilder::new(texts.len()));
            for (row, text) in texts.as_string_view().iter().enumerate() {
                let given = text.zip(patterns.get(row)).zip(limits.get(row));
                if let Some(((text, pattern), limit)) = given {
                    let is_wanted = |part: &str| is_hive || !pattern.is_empty() || !part.is_empty() || text.is_empty();
                    separator.with(pattern, |separator| {
                        separator.split(text, limit, |part| {
                            if is_wanted(part) {
                                parts.push(row, Some(part))
                            }
                        })
                    })??;
                }
                nulls.append(given.is_some());
                offsets.push(parts.count() as i32);
            }
            Ok(list_array(OffsetBuffer::new(offsets.into()), Arc::new(parts.finish()), nulls.finish())?)
        },
    ))
}
