use std::sync::Arc;

use arrow::array::{AsArray, BinaryViewBuilder, StringViewBuilder};
use datafusion::common::exec_err;
use datafusion::functions::{string, unicode};
use datafusion_spark::function::string as spark;
use hiveql_types::Type::{self, Boolean, Int};
use itertools::Itertools;

use crate::lists::Lists;
use crate::operators::{self, Comparison, compare};
use crate::rows::{Bin, Reader, Str, Strings};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

const TEXT: Type = Type::String;
/// The longest string that a function builds.
const LONGEST: usize = 1 << 30;

pub const FUNCTIONS: &[Function] = &[
    function("concat([value, ...])", "The strings, binaries or arrays end to end.", concat),
    function(
        "concat_ws(separator[, value, ...])",
        "The strings, and the elements of arrays, with a separator. Skips NULL.",
        concat_ws,
    ),
    function(
        "length|char_length|character_length|len(text)",
        "The number of characters, or of a binary's bytes.",
        |call| match call.ty(0) {
            Type::Binary => call.invoke("octet_length", [call.get(0)]),
            _ => call.native_of(unicode::character_length(), &[TEXT], Int),
        },
    ),
    function("octet_length(text)", "The number of bytes.", |call| {
        rows!(as_bytes(&call)?, |bytes: Bin| -> i32 { Some(bytes.len() as i32) })
    }),
    function("bit_length(text)", "The number of bits.", |call| {
        rows!(as_bytes(&call)?, |bytes: Bin| -> i32 { Some(bytes.len() as i32 * 8) })
    }),
    function("upper|ucase(text)", "In upper case.", |call| {
        call.native_of(string::upper(), &[TEXT], same_length(&call))
    }),
    function("lower|lcase(text)", "In lower case.", |call| {
        call.native_of(string::lower(), &[TEXT], same_length(&call))
    }),
    function("initcap(text)", "Each word with a capital, and the rest in lower case.", |call| {
        let is_hive = call.is_hive();
        rows!(call, |text: Str| -> Str(out) {
            for word in
                text.to_lowercase().split_inclusive(|letter: char| letter == ' ' || (is_hive && letter.is_whitespace()))
            {
                let mut letters = word.chars();
                out.extend(
                    letters
                        .next()
                        .map(|first| first.to_uppercase().exactly_one().unwrap_or(first))
                        .into_iter()
                        .chain(letters),
                );
            }
            Some(())
        })
    }),
    function(
        "substr|substring(text, start[, length])",
        "The characters from `start`, counted from 1 or, if negative, from the end.",
        substring,
    ),
    function("left(text, length)", "The first characters.", |call| {
        call.invoke("substr", [call.get(0), 1.into(), call.get(1)])
    }),
    function("right(text, length)", "The last characters.", |call| {
        rows!(call, |text: Str, length: i32| -> Piece {
            Some(&text[offset(text, text.chars().count().saturating_sub(length.max(0) as usize))..])
        })
    }),
    function(
        "substring_index(text, delimiter, count)",
        "What precedes the `count`th delimiter or, if negative, follows it.",
        |call| {
            rows!(call, |text: Str, delimiter: Str, count: i32| -> Piece {
                Some(match count {
                    _ if delimiter.is_empty() || count == 0 => "",
                    1.. => text.match_indices(delimiter).nth(count as usize - 1).map_or(text, |(at, _)| &text[..at]),
                    _ => text
                        .rmatch_indices(delimiter)
                        .nth(count.unsigned_abs() as usize - 1)
                        .map_or(text, |(at, _)| &text[at + delimiter.len()..]),
                })
            })
        },
    ),
    function(
        "split_part(text, delimiter, number)",
        "One part, counted from 1 or, if negative, from the end.",
        |call| call.native_of(string::split_part(), &[TEXT, TEXT, Type::BigInt], TEXT),
    ),
    function(
        "trim(text[, characters])",
        "Without these characters, or spaces, at either end. Spark takes the characters first.",
        |call| trim(text_first(call), true, true),
    ),
    function("btrim(text[, characters])", "Without these characters, or spaces, at either end.", |call| {
        trim(call, true, true)
    }),
    function("ltrim(text[, characters])", "As `trim`, at the start only.", |call| trim(text_first(call), true, false)),
    function("rtrim(text[, characters])", "As `trim`, at the end only.", |call| trim(text_first(call), false, true)),
    function("lpad(text, length[, padding])", "Padded at the start, or cut, to a length.", |call| pad(call, true)),
    function("rpad(text, length[, padding])", "Padded at the end, or cut, to a length.", |call| pad(call, false)),
    function(
        "repeat(text, times)",
        "The text several times.",
        |call| rows!(call, try |text: Str, times: i32| -> Str { check_length(text.len() * times.max(0) as usize).map(|()| Some(text.repeat(times.max(0) as usize))) }),
    ),
    function("space(count)", "That many spaces.", |call| call.invoke("repeat", [" ".into(), call.get(0)])),
    function("reverse(value)", "A string or an array, back to front.", |call| match call.ty(0) {
        Type::Array(_) => super::array::rearranged(&call, |range| range.rev().collect()),
        _ => call.native_of(unicode::reverse(), &[TEXT], TEXT),
    }),
    function("replace(text, old[, new])", "With each `old` replaced.", |call| {
        let is_hive = call.is_hive();
        rows!(call.or(2, ""), |text: Str, old: Str, new: Str| -> Str(out) {
            let mut copied = 0;
            for (at, _) in text.match_indices(old).filter(|_| is_hive || !old.is_empty()) {
                out.extend([&text[copied..at], new]);
                copied = at + old.len();
            }
            out.push_str(&text[copied..]);
            Some(())
        })
    }),
    function(
        "translate(text, from, to)",
        "With each character of `from` replaced by the one at its place in `to`.",
        |call| {
            rows!(call, |text: Str, from: Str, to: Str| -> Str(out) {
                out.extend(text.chars().filter_map(|letter| {
                    from.chars().position(|known| known == letter).map_or(Some(letter), |at| to.chars().nth(at))
                }));
                Some(())
            })
        },
    ),
    function("overlay(text, new, start[, length])", "With `new` in place of the characters from `start`.", |call| {
        rows!(call.or(3, -1), |text: Str, new: Str, start: i32, length: i32| -> Str(out) {
            let length = if length < 0 { new.chars().count() as i32 } else { length };
            out.extend([
                slice(text, 1, start.saturating_sub(1), false),
                new,
                slice(text, start.saturating_add(length), i32::MAX, false),
            ]);
            Some(())
        })
    }),
    function("instr(text, part)", "Where the part first occurs, from 1, or 0.", |call| {
        call.native_of(unicode::strpos(), &[TEXT, TEXT], Int)
    }),
    function(
        "locate|position(part, text[, start])",
        "Where the part first occurs at or after `start`, or 0.",
        |call| {
            let call = call.or(2, 1);
            let call = call.with([call.get(0), call.get(1), call.invoke("nvl", [call.argument(2, &Int)?, 0.into()])?]);
            rows!(call, |part: Str, text: Str, start: i32| -> i32 {
                let found = usize::try_from(start).ok().and_then(|start| {
                    let from = offset(text, start.checked_sub(1)?) * usize::from(!part.is_empty());
                    Some(text[..from + text[from..].find(part)?].chars().count() as i32 + 1)
                });
                found.or(Some(0))
            })
        },
    ),
    function("contains(text, part)", "Whether the part occurs.", |call| {
        call.native_of(string::contains(), &[TEXT, TEXT], Boolean)
    }),
    function("startswith(text, part)", "Whether the text starts with the part.", |call| {
        call.native_of(string::starts_with(), &[TEXT, TEXT], Boolean)
    }),
    function("endswith(text, part)", "Whether the text ends with the part.", |call| {
        call.native_of(string::ends_with(), &[TEXT, TEXT], Boolean)
    }),
    function("find_in_set(item, list)", "The place of the item in a comma-separated list, or 0.", |call| {
        rows!(call, |item: Str, list: Str| -> i32 {
            Some(list.split(',').position(|found| found == item).map_or(0, |at| at as i32 + 1))
        })
    }),
    function("field(value, item[, ...])", "The place of the first item that equals the value, or 0.", |call| {
        let items = if call.arguments.iter().all(|item| item.ty.is_numeric() || item.ty == Type::Null) {
            call.arguments.clone()
        } else {
            call.all_as(&TEXT)?
        };
        // Hive never finds a number among texts, nor a text among numbers.
        let is_alike = |at: &usize| call.ty(*at).is_text() == call.ty(0).is_text();
        let tests = (1..items.len()).filter(is_alike).map(|at| {
            Ok((compare(call.context, items[0].clone(), Comparison::Equal, items[at].clone())?, (at as i32).into()))
        });
        let tests: Vec<_> = tests.collect::<Result<_>>()?;
        if tests.is_empty() { Ok(0.into()) } else { operators::case(call.context, tests, Some(0.into())) }
    }),
    function("elt(number, item[, ...])", "The item with that number, from 1.", |call| {
        let number = call.argument(0, &Int)?;
        let items = (1..call.arguments.len()).map(|at| {
            Ok((
                compare(call.context, number.clone(), Comparison::Equal, (at as i32).into())?,
                call.argument(at, &TEXT)?,
            ))
        });
        operators::case(call.context, items.collect::<Result<_>>()?, None)
    }),
    function("ascii(text)", "The code of the first character. Hive gives the first byte, signed.", |call| {
        match call.is_hive() {
            true => {
                rows!(call, |text: Str| -> i32 { Some(text.bytes().next().map_or(0, |byte| i32::from(byte as i8))) })
            }
            false => call.native_of(string::ascii(), &[TEXT], Int),
        }
    }),
    function("chr|char(code)", "The character whose code is `code % 256`.", |call| {
        rows!(call, |code: i64| -> Str(out) {
            out.extend((code >= 0).then(|| char::from(code as u8)));
            Some(())
        })
    }),
    function("levenshtein(left, right[, most])", "The edit distance, or -1 if it exceeds `most`.", |call| {
        let distance = call.native(string::levenshtein(), call.converted(&[TEXT, TEXT])?, Int)?;
        let call = call.or(2, i32::MAX);
        rows!(call.with([distance, call.get(2)]), |distance: i32, most: i32| -> i32 {
            Some(if distance > most { -1 } else { distance })
        })
    }),
    function("soundex(text)", "The Soundex code.", |call| {
        let letters = if call.is_hive() {
            call.invoke("regexp_replace", [call.get(0), r"\P{L}".into(), "".into()])?
        } else {
            call.argument(0, &TEXT)?
        };
        call.native(spark::soundex(), vec![letters], TEXT)
    }),
    function("luhn_check(digits)", "Whether the digits pass the Luhn check.", |call| {
        call.native_of(spark::luhn_check(), &[TEXT], Boolean)
    }),
    function(
        "sentences(text[, language, country])",
        "The sentences of English text, each as an array of words.",
        sentences,
    ),
];

fn check_length(bytes: usize) -> Result<()> {
    if bytes > LONGEST { exec_err!("a string would be longer than 1 GiB") } else { Ok(()) }
}

/// Hive keeps a `CHAR` or `VARCHAR` as it is.
fn same_length(call: &Call) -> Type {
    if call.is_hive() && call.ty(0).is_text() { call.ty(0).clone() } else { TEXT }
}

/// The call with its first argument as bytes: a binary as it is, and all else as its text.
pub(super) fn as_bytes<'a>(call: &Call<'a>) -> Result<Call<'a>> {
    let mut call = call.clone();
    if *call.ty(0) != Type::Binary {
        call.arguments[0] = call.cast(call.argument(0, &TEXT)?, &Type::Binary)?;
    }
    Ok(call)
}

/// The byte at which a character starts, or the end of the text.
#[inline]
fn offset(text: &str, characters: usize) -> usize {
    let bytes = characters.min(text.len());
    if text.as_bytes()[..bytes].is_ascii() {
        bytes
    } else {
        text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at)
    }
}

/// How many units `substr` skips and takes. In Hive, a start before the beginning gives nothing.
#[inline]
fn span(start: i32, length: i32, total: impl FnOnce() -> usize, is_hive: bool) -> (usize, usize) {
    let first = if start >= 0 { i64::from(start.max(1)) - 1 } else { total() as i64 + i64::from(start) };
    if first < 0 && is_hive {
        (0, 0)
    } else {
        (first.max(0) as usize, (i64::from(length) + first.min(0)).max(0) as usize)
    }
}

#[inline]
fn slice(text: &str, start: i32, length: i32, is_hive: bool) -> &str {
    let (skipped, taken) = span(start, length, || text.chars().count(), is_hive);
    let rest = &text[offset(text, skipped)..];
    if taken >= rest.len() { rest } else { &rest[..offset(rest, taken)] }
}

fn substring(call: Call) -> Result<Typed> {
    let (is_hive, call) = (call.is_hive(), call.or(2, i32::MAX));
    if *call.ty(0) != Type::Binary {
        return rows!(call, |text: Str, start: i32, length: i32| -> Piece {
            Some(slice(text, start, length, is_hive))
        });
    }
    rows!(call, |bytes: Bin, start: i32, length: i32| -> Bin {
        let (skipped, taken) = span(start, length, || bytes.len(), is_hive);
        Some(&bytes[skipped.min(bytes.len())..(skipped + taken).min(bytes.len())])
    })
}

fn text_first(mut call: Call) -> Call {
    if !call.is_hive() {
        call.arguments.reverse();
    }
    call
}

fn trim(call: Call, start: bool, end: bool) -> Result<Typed> {
    if call.arguments.len() == 1 {
        return rows!(call, |text: Str| -> Piece {
            let text = if start { text.trim_start_matches(' ') } else { text };
            Some(if end { text.trim_end_matches(' ') } else { text })
        });
    }
    rows!(call, |text: Str, characters: Str| -> Piece {
        let text = if start { text.trim_start_matches(|letter| characters.contains(letter)) } else { text };
        Some(if end { text.trim_end_matches(|letter| characters.contains(letter)) } else { text })
    })
}

fn pad(call: Call, at_start: bool) -> Result<Typed> {
    if *call.ty(0) == Type::Binary {
        // Latin-1 has a character for each byte.
        let as_text = |bytes: &Typed| {
            if bytes.ty == Type::Binary {
                call.invoke("decode", [bytes.clone(), "latin1".into()])
            } else {
                Ok(bytes.clone())
            }
        };
        let texts = call.clone().or(2, "\0").arguments.iter().map(as_text).collect::<Result<Vec<_>>>()?;
        return call.invoke("encode", [pad(call.with(texts), at_start)?, "latin1".into()]);
    }
    let (is_hive, call) = (call.is_hive(), call.or(2, " "));
    check_length(call.arguments[1].as_integer().unwrap_or(0).max(0) as usize)?;
    rows!(call, |text: Str, length: i32, padding: Str| -> Str(out) {
        let missing = (length.max(0) as usize).saturating_sub(text.chars().count());
        (!is_hive || (length >= 0 && (missing == 0 || !padding.is_empty()))).then_some(())?;
        let text = &text[..offset(text, length.max(0) as usize)];
        out.push_str(if at_start { "" } else { text });
        out.extend(padding.chars().cycle().take(missing));
        out.push_str(if at_start { text } else { "" });
        Some(())
    })
}

fn concat(call: Call) -> Result<Typed> {
    if call.arguments.iter().any(|value| matches!(value.ty, Type::Array(_))) {
        return super::array::concat(&call);
    }
    let is_binary = call.arguments.iter().any(|value| value.ty == Type::Binary)
        && call.arguments.iter().all(|value| matches!(value.ty, Type::Binary | Type::Null));
    if is_binary {
        return Ok(call.kernel(call.all_as(&Type::Binary)?, Type::Binary, |arguments| {
            let parts: Vec<_> = arguments.arrays.iter().map(Reader::<Bin>::new).try_collect()?;
            let mut joined = BinaryViewBuilder::new();
            joined.extend((0..arguments.rows).map(|row| {
                parts.iter().map(|part| part.get(row)).collect::<Option<Vec<_>>>().map(|parts| parts.concat())
            }));
            Ok(Arc::new(joined.finish()))
        }));
    }
    let lengths =
        call.arguments.iter().map(|value| if let Type::Char(length) = value.ty { Some(length) } else { None });
    let ty = lengths
        .sum::<Option<u32>>()
        .filter(|length| call.is_hive() && (1..=255).contains(length))
        .map_or(TEXT, Type::Char);
    Ok(call.kernel(call.all_as(&TEXT)?, ty, |arguments| {
        let parts: Vec<_> = arguments.arrays.iter().map(Reader::<Str>::new).try_collect()?;
        let (mut joined, mut text) = (StringViewBuilder::with_capacity(arguments.rows), String::new());
        for row in 0..arguments.rows {
            text.clear();
            let complete = parts.iter().try_for_each(|part| part.get(row).map(|part| text.push_str(part)));
            joined.append_option(complete.map(|()| &text));
        }
        Ok(Arc::new(joined.finish()))
    }))
}

fn concat_ws(call: Call) -> Result<Typed> {
    let texts = (0..call.arguments.len()).map(|index| match call.ty(index) {
        Type::Array(_) if index > 0 => call.argument(index, &Type::array(TEXT)),
        _ => call.argument(index, &TEXT),
    });
    // Hive writes out the NULL elements of an array.
    let null_element = call.is_hive().then_some("null");
    Ok(call.kernel(texts.collect::<Result<Vec<_>>>()?, TEXT, move |arguments| {
        let separators = Reader::<Str>::new(&arguments.arrays[0])?;
        let lists = arguments.arrays[1..]
            .iter()
            .map(|array| array.as_list_opt::<i32>().map(|_| Lists::new(array)))
            .collect_vec();
        let values = arguments.arrays[1..]
            .iter()
            .zip(&lists)
            .map(|(array, lists)| lists.as_ref().map_or(array, |lists| &lists.values));
        let values: Vec<_> = values.map(Reader::<Str>::new).try_collect()?;
        let (mut joined, mut text) = (StringViewBuilder::with_capacity(arguments.rows), String::new());
        for row in 0..arguments.rows {
            let Some(separator) = separators.get(row) else {
                joined.append_null();
                continue;
            };
            text.clear();
            let mut append = |part: &str| text.extend([separator, part]);
            for (values, lists) in values.iter().zip(&lists) {
                match lists {
                    Some(lists) => lists
                        .get(row.min(lists.rows() - 1))
                        .into_iter()
                        .flatten()
                        .filter_map(|at| values.get(at).or(null_element))
                        .for_each(&mut append),
                    None => values.get(row).into_iter().for_each(&mut append),
                }
            }
            joined.append_value(text.get(separator.len()..).unwrap_or_default());
        }
        Ok(Arc::new(joined.finish()))
    }))
}

fn sentences(call: Call) -> Result<Typed> {
    // A full stop ends a sentence only before a capital; a word may hold inner hyphens, apostrophes and stops.
    let sentences = call.invoke(
        "regexp_extract_all",
        [call.get(0), r#"(?s).+?(?:[!?]+["')]*\s*|\.["')]*\s+(?=[\p{Lu}"(])|$)"#.into(), 0.into()],
    )?;
    let word = regex::Regex::new(r"[\p{L}\p{N}]+(?:(?:[-'._]|,\p{N})[\p{L}\p{N}]*[\p{L}\p{N}])*")
        .map_err(|error| datafusion::error::DataFusionError::External(error.into()))?;
    Ok(call.kernel([sentences], Type::array(Type::array(TEXT)), move |arguments| {
        let sentences = Lists::new(&arguments.arrays[0]);
        let words = sentences
            .values
            .as_string_view()
            .iter()
            .map(|sentence| Some(word.find_iter(sentence?).map(|found| Some(found.as_str()))));
        sentences.with_values(<Strings as crate::rows::Sql>::finish(words.collect()))
    }))
}
