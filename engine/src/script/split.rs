use std::sync::Arc;

use super::Statement;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Code,
    Quoted(char),
    LineComment,
    BlockComment,
}

/// Cuts text into statements at semicolons, as the text arrives.
#[derive(Clone)]
pub struct Splitter {
    file: Arc<str>,
    state: State,
    /// Where the next character stands: its line from 1, and the characters before it.
    cursor: (usize, usize),
    /// The character before, unless it has been used up as the second of a pair.
    previous: Option<char>,
    current: Option<Statement>,
}

impl Splitter {
    pub fn new(file: &str) -> Self {
        Self { file: file.into(), state: State::Code, cursor: (1, 0), previous: None, current: None }
    }

    /// Takes more text, in whole lines or all at once, and returns the statements that it completes.
    pub fn push(&mut self, text: &str) -> Vec<Statement> {
        let mut complete = Vec::new();
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            let is_mark = letter == '\u{feff}' && self.current.is_none() && self.state == State::Code;
            if is_mark || (letter == '\r' && letters.peek() == Some(&'\n')) {
                continue;
            }
            let letter = if letter == '\r' && !matches!(self.state, State::Quoted(_)) { '\n' } else { letter };
            complete.extend(self.take(letter, letters.peek().copied()));
            self.cursor = if letter == '\n' { (self.cursor.0 + 1, 0) } else { (self.cursor.0, self.cursor.1 + 1) };
        }
        complete
    }

    /// Whether a statement or comment has begun and not ended.
    pub fn is_midway(&self) -> bool {
        self.current.is_some() || self.state == State::BlockComment
    }

    /// The last statement, if it lacks its semicolon.
    pub fn finish(&mut self) -> Option<Statement> {
        // A comment that never ends may hide statements, so the parser must see it and object.
        if std::mem::replace(&mut self.state, State::Code) == State::BlockComment {
            "/*".chars().for_each(|letter| self.append(letter, true));
        }
        self.current.take()
    }

    fn take(&mut self, letter: char, next: Option<char>) -> Option<Statement> {
        let previous = self.previous.replace(letter);
        let before = self.state;
        self.state = match (before, letter) {
            (State::Code | State::Quoted('\'' | '"'), _) if previous == Some('\\') => {
                self.previous = None;
                before
            }
            (State::Code, ';') => return self.current.take(),
            (State::Code, '\'' | '"' | '`') => State::Quoted(letter),
            (State::Code, '-') if next == Some('-') => State::LineComment,
            (State::Code, '/') if next == Some('*') && !self.takes_paths() => State::BlockComment,
            (State::Quoted(quote), _) if quote == letter => State::Code,
            (State::LineComment, '\n') => State::Code,
            (State::BlockComment, '/') if previous == Some('*') => State::Code,
            (State::BlockComment, '*') if previous == Some('\0') => {
                self.previous = None;
                before
            }
            _ => before,
        };
        // Marks the opening slash, so that the star after it cannot also close the comment.
        if before == State::Code && self.state == State::BlockComment {
            self.previous = Some('\0');
        }
        let is_comment = |state| matches!(state, State::LineComment | State::BlockComment);
        self.append(letter, !is_comment(before) && !is_comment(self.state));
        None
    }

    /// In these commands, `/*` is part of a path.
    fn takes_paths(&self) -> bool {
        let command = self.current.as_ref().and_then(|statement| statement.code.split_whitespace().next());
        command.is_some_and(|command| {
            ["set", "add", "dfs", "source"].iter().any(|known| known.eq_ignore_ascii_case(command))
        })
    }

    fn append(&mut self, letter: char, is_code: bool) {
        if self.current.is_none() && is_code && !letter.is_whitespace() {
            let (line, lead) = self.cursor;
            self.current =
                Some(Statement { file: self.file.clone(), line, lead, text: String::new(), code: String::new() });
        }
        if let Some(statement) = &mut self.current {
            statement.text.push(letter);
            match is_code || letter == '\n' {
                true => statement.code.push(letter),
                false => statement.code.extend(std::iter::repeat_n(' ', letter.len_utf8())),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::script::split;

    fn codes(script: &str) -> Vec<String> {
        split("", script)
            .iter()
            .map(|statement| statement.code.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    }

    #[test]
    fn semicolons_in_strings_and_comments_do_not_split() {
        assert_eq!(codes("a ';' \"\\\";\" `;`; -- it's; no\nb /* ; ' */ c;;"), ["a ';' \"\\\";\" `;`", "b c"]);
        assert_eq!(codes("a '\\\\'; b '--' /*/ ; */"), ["a '\\\\'", "b '--'"]);
    }

    #[test]
    fn a_path_in_a_setting_is_no_comment() {
        assert_eq!(codes("SET p=/data/*/x; b"), ["SET p=/data/*/x", "b"]);
    }

    #[test]
    fn marks_and_line_ends_leave_no_trace() {
        assert_eq!(codes("\u{feff}SET a=b\r\n;\r\n-- c\rd"), ["SET a=b", "d"]);
    }

    #[test]
    fn an_unclosed_comment_is_not_dropped() {
        assert_eq!(codes("a; /* b; c"), ["a", "/*"]);
    }
}
