//! Walks JSON text without building a tree, so that picking one field costs little more than reading past the rest.

use std::borrow::Cow;

use hiveql_types::print;

/// Deeper nesting counts as malformed.
const DEEPEST: usize = 500;

/// The text of one valid JSON value.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Spark's parser also takes strings in single quotes.
    single_quotes: bool,
}

type Visit<'a, 'v> = &'v mut dyn FnMut(Option<Json<'a>>, Json<'a>);

impl<'a> Scanner<'a> {
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    #[inline]
    fn string(&mut self) -> Option<Json<'a>> {
        let quote = self.peek().filter(|quote| *quote == b'"' || (*quote == b'\'' && self.single_quotes))?;
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at += 1;
        loop {
            self.at += bytes.get(self.at..)?.iter().position(|byte| *byte == quote || *byte == b'\\')? + 1;
            if bytes[self.at - 1] == quote {
                return Some(Json(&self.text[start..self.at]));
            }
            self.at += 1;
        }
    }

    #[inline]
    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' | b'\'' => return self.string(),
            b'{' | b'[' => self.children(depth + 1, &mut |_, _| ())?,
            _ => {
                let rest = &self.text.as_bytes()[start..];
                let word = &rest[..rest
                    .iter()
                    .position(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte))
                    .unwrap_or(rest.len())];
                self.at += word.len();
                let is_number = match word.strip_prefix(b"-").unwrap_or(word) {
                    [b'0', b'0'..=b'9', ..] => false,
                    digits @ [b'0'..=b'9', ..] => {
                        digits.iter().all(u8::is_ascii_digit) || self.text[start..self.at].parse::<f64>().is_ok()
                    }
                    _ => false,
                };
                (is_number || matches!(word, b"true" | b"false" | b"null")).then_some(())?;
            }
        }
        Some(Json(&self.text[start..self.at]))
    }

    fn children(&mut self, depth: usize, visit: Visit<'a, '_>) -> Option<()> {
        let is_object = self.eat(b'{').is_some();
        (depth < DEEPEST && (is_object || self.eat(b'[').is_some())).then_some(())?;
        let close = if is_object { b'}' } else { b']' };
        if self.eat(close).is_some() {
            return Some(());
        }
        loop {
            let key = if is_object { Some(self.string().filter(|_| self.eat(b':').is_some())?) } else { None };
            visit(key, self.value(depth)?);
            if self.eat(b',').is_none() {
                return self.eat(close);
            }
        }
    }
}

/// Visits the members of an object, with their keys, or the elements of an array. `None` if the text is neither.
/// What follows the value is ignored, as Jackson does.
#[inline]
pub fn children<'a>(text: &'a str, single_quotes: bool, visit: Visit<'a, '_>) -> Option<()> {
    Scanner { text, at: 0, single_quotes }.children(0, visit)
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, single_quotes: bool) -> Option<Self> {
        Scanner { text, at: 0, single_quotes }.value(0)
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    /// Whether this string's content is `text`. Most keys are told apart by their length or first byte.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        let first = self.0.as_bytes().get(1);
        self.0.len() >= text.len() + 2
            && (text.is_empty() || first == text.as_bytes().first() || first == Some(&b'\\'))
            && self.text() == text
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with(['"', '\''])
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn children(self) -> Vec<(Option<Json<'a>>, Json<'a>)> {
        let mut found = Vec::new();
        children(self.0, true, &mut |key, value| found.push((key, value)));
        found
    }

    /// A string's content, or any other value as Jackson writes it back.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self.0.as_bytes() {
            [b'"' | b'\'', inner @ .., _] if !inner.contains(&b'\\') => self.0[1..self.0.len() - 1].into(),
            [b'"' | b'\'', ..] => unescape(&self.0[1..self.0.len() - 1]).into(),
            [b't' | b'f' | b'n', ..] => self.0.into(),
            digits if digits.iter().all(u8::is_ascii_digit) => self.0.into(),
            _ => print::text(|out| self.write(out)).into(),
        }
    }

    /// Writes the value without white space.
    pub fn write(self, out: &mut Vec<u8>) {
        if self.is_string() {
            print::quoted(self.text().as_bytes(), out);
        } else if self.is_array() || self.is_object() {
            out.push(self.0.as_bytes()[0]);
            for (index, (key, value)) in self.children().into_iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                if let Some(key) = key {
                    key.write(out);
                    out.push(b':');
                }
                value.write(out);
            }
            out.push(self.0.as_bytes()[self.0.len() - 1]);
        } else {
            match self.0.parse::<f64>().ok().filter(|_| self.0.contains(['.', 'e', 'E'])) {
                Some(number) => print::floating(number, out),
                None => out.extend_from_slice(self.0.as_bytes()),
            }
        }
    }
}

fn unescape(text: &str) -> String {
    let (mut units, mut letters) = (Vec::new(), text.chars());
    while let Some(letter) = letters.next() {
        let letter = match (letter == '\\').then(|| letters.next()).flatten() {
            Some('u') => {
                units.push(u16::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16).unwrap_or(0xFFFD));
                continue;
            }
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('b') => '\x08',
            Some('f') => '\x0c',
            escaped => escaped.unwrap_or(letter),
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
