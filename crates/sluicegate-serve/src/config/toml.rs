//! From TOML to nodes.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::node::{Mistake, Node, Result, Value};
use crate::error::quote;

pub(super) fn parse(text: &str) -> Result<Node> {
    let source = Source { text, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    match DeTable::parse(text) {
        Ok(table) => Ok(Node { line: 1, value: source.map(table.get_ref()) }),
        Err(error) => {
            let line = source.line_of(&error.span().unwrap_or_default());
            // A line of one word may be a token, from a file that was given by mistake.
            let shown = text.lines().nth(line - 1).map(str::trim).filter(|it| it.contains([' ', '[', '"']));
            let place = shown.map(|it| format!(", in {}", quote(it))).unwrap_or_default();
            Err(Mistake { line, message: error.message().replace('\n', ", ") + &place })
        }
    }
}

struct Source<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
}

impl Source<'_> {
    fn line_of(&self, span: &Range<usize>) -> usize {
        self.line_ends.partition_point(|&end| end < span.start) + 1
    }

    /// In the order of the file.
    fn map(&self, table: &DeTable) -> Value {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let entry = |(key, value): (&toml::Spanned<toml::de::DeString>, _)| {
            (
                Node { line: self.line_of(&key.span()), value: Value::Scalar(key.get_ref().to_string()) },
                self.node(value),
            )
        };
        Value::Map(entries.into_iter().map(entry).collect())
    }

    fn node(&self, spanned: &toml::Spanned<DeValue>) -> Node {
        let value = match spanned.get_ref() {
            DeValue::String(text) => Value::Scalar(text.to_string()),
            DeValue::Array(items) => Value::List(items.iter().map(|item| self.node(item)).collect()),
            DeValue::Table(table) => self.map(table),
            _ => Value::Scalar(self.text.get(spanned.span()).unwrap_or_default().into()),
        };
        Node { line: self.line_of(&spanned.span()), value }
    }
}
