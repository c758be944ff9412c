use crate::error::{Error, ErrorKind, Result};

/// The longest first, so that each is matched whole. `>` stays single, as it closes nested types.
const SYMBOLS: [&str; 32] = [
    "<=>", "<=", ">=", "<>", "!=", "==", "||", "&&", "->", "=>", "(", ")", "[", "]", ",", ".", ":", "+", "-", "*", "/",
    "%", "<", ">", "=", "!", "~", "&", "|", "^", "{", "}",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Kind<'a> {
    /// A name or keyword.
    Word(&'a str),
    /// A name in backticks.
    Quoted(String),
    /// With its suffix, such as `10L` or `1.5BD`.
    Number(&'a str),
    Text(String),
    Symbol(&'static str),
    End,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind<'a>,
    pub start: usize,
    pub end: usize,
}

pub fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut start) = (Vec::<Token>::new(), 0);
    loop {
        let rest = skip_blanks(&text[start..]);
        let touching = tokens.last().filter(|last| last.end == text.len() - rest.len()).map(|last| &last.kind);
        start = text.len() - rest.len();
        let (kind, length) =
            token(rest, touching).map_err(|message| Error::new(ErrorKind::Syntax, message).at(start))?;
        let is_end = kind == Kind::End;
        // The end stands right after the last token, where something is missing.
        let at = if is_end { tokens.last().map_or(0, |last| last.end) } else { start };
        start += length;
        tokens.push(Token { kind, start: at, end: start });
        if is_end {
            return Ok(tokens);
        }
    }
}

/// A view's text or a variable's value may still hold comments. Hints are comments too.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        text = match (text.strip_prefix("--"), text.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))) {
            (Some(comment), _) => comment.split_once('\n').map_or("", |(_, rest)| rest),
            (_, Some((_, rest))) => rest,
            _ => return text,
        }
    }
}

fn word_length(text: &str) -> usize {
    text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len())
}

/// `touching` is the token that ends just where this one starts.
fn token<'a>(text: &'a str, touching: Option<&Kind>) -> Result<(Kind<'a>, usize), String> {
    let may_be_number = match touching {
        Some(Kind::Symbol(".")) => false,
        Some(Kind::Word(_) | Kind::Quoted(_) | Kind::Symbol(")" | "]")) => !text.starts_with('.'),
        _ => true,
    };
    Ok(match text.as_bytes() {
        [] => (Kind::End, 0),
        [b'/', b'*', ..] => return Err("this comment is never closed".into()),
        [b'\'' | b'"', ..] => string(text)?,
        [b'r' | b'R', quote @ (b'\'' | b'"'), ..] if let Some(end) = text[2..].find(char::from(*quote)) => {
            (Kind::Text(text[2..2 + end].into()), end + 3)
        }
        [b'`', ..] => quoted_name(text)?,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] if may_be_number && let Some(length) = number_length(text) => {
            (Kind::Number(&text[..length]), length)
        }
        _ if let length @ 1.. = word_length(text) => (Kind::Word(&text[..length]), length),
        _ if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) => {
            (Kind::Symbol(symbol), symbol.len())
        }
        _ => return Err(format!("the character `{}` does not belong here", text.chars().next().unwrap_or_default())),
    })
}

/// `None` if the text starts with a name, such as `2020_sales` or `1a.b`.
fn number_length(text: &str) -> Option<usize> {
    let digits_from = |start: usize| start + text[start..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits_from(0);
    let mut end = if text[whole..].starts_with('.') { digits_from(whole + 1) } else { whole };
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = text.as_bytes()[end..] {
        end = digits_from(end + 2);
    }
    let suffix = &text[end..end + word_length(&text[end..])];
    let is_known = ["", "y", "s", "l", "d", "f", "bd"].iter().any(|known| known.eq_ignore_ascii_case(suffix));
    if is_known { Some(end + suffix.len()) } else { text[..end].contains('.').then_some(end) }
}

fn quoted_name(text: &str) -> Result<(Kind<'_>, usize), String> {
    let mut end = 0;
    while text[end..].starts_with('`') {
        end += text[end + 1..].find('`').ok_or("this name's backtick is never closed")? + 2;
    }
    Ok((Kind::Quoted(text[1..end - 1].replace("``", "`")), end))
}

fn string(text: &str) -> Result<(Kind<'_>, usize), String> {
    let (quote, mut rest) = text.split_at(1);
    let mut units = Vec::new();
    loop {
        let stop =
            rest.find(|letter| letter == '\\' || quote.starts_with(letter)).ok_or("this string is never closed")?;
        units.extend(rest[..stop].encode_utf16());
        let Some(escaped) = rest[stop..].strip_prefix('\\') else {
            return Ok((Kind::Text(String::from_utf16_lossy(&units)), text.len() - rest.len() + stop + 1));
        };
        let code = |range, radix| {
            escaped
                .get(range)
                .filter(|digits: &&str| !digits.starts_with('+'))
                .and_then(|digits| u16::from_str_radix(digits, radix).ok())
        };
        let letter = escaped.chars().next().unwrap_or_default();
        let (unit, length) = match letter {
            'u' if let Some(unit) = code(1..5, 16) => (Some(unit), 5),
            '0' | '1' if let Some(unit) = code(0..3, 8) => (Some(unit), 3),
            '0' => (Some(0), 1),
            'b' => (Some(8), 1),
            't' => (Some(9), 1),
            'n' => (Some(10), 1),
            'r' => (Some(13), 1),
            'Z' => (Some(26), 1),
            // These keep their backslash, for `LIKE`.
            '%' | '_' => (Some(b'\\'.into()), 0),
            '\\' | '\'' | '"' => (Some(letter as u16), 1),
            _ => (None, 0),
        };
        units.extend(unit);
        rest = &escaped[length..];
    }
}
