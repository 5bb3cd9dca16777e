//! A cursor over one rule.

/// White space of any kind, with the invisible characters that editors and web pages leave behind.
pub(super) fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Reads a text whose white space has become single spaces, and skips them after each part.
pub(super) struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    /// What was read since [`rest`](Self::rest) gave `start`.
    pub(super) fn since(&self, start: &'a str) -> &'a str {
        start[..start.len() - self.rest.len()].trim_end()
    }

    /// Takes signs and points too, so that an error can quote the whole number.
    pub(super) fn number(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_digit() || matches!(c, '_' | '.' | '-' | '+'))
    }

    pub(super) fn word(&mut self) -> &'a str {
        self.take(|c| c.is_alphabetic() || matches!(c, '_' | '-'))
    }

    pub(super) fn until_space(&mut self) -> &'a str {
        self.take(|c| c != ' ')
    }

    pub(super) fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// Takes the start of a word, as in `perminute`.
    pub(super) fn eat_prefix(&mut self, prefix: &str) -> bool {
        let parts = self.rest.split_at_checked(prefix.len());
        let found = parts.filter(|(start, _)| start.eq_ignore_ascii_case(prefix));
        found.map(|(_, rest)| self.rest = rest.trim_start()).is_some()
    }

    pub(super) fn eat_word(&mut self, choices: &[&str]) -> bool {
        let start = self.rest;
        let word = self.word();
        let found = choices.iter().any(|choice| word.eq_ignore_ascii_case(choice));
        if !found {
            self.rest = start;
        }
        found
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (part, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        part
    }
}
