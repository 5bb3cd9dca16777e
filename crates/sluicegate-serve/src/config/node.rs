//! A file's values with their lines, whether it is TOML or YAML.

use std::collections::HashSet;
use std::fmt::Display;

use crate::error::quote;

/// What is wrong in a file.
pub(super) struct Mistake {
    pub(super) line: usize,
    pub(super) message: String,
}

pub(super) type Result<T> = std::result::Result<T, Mistake>;

#[derive(Clone)]
pub(super) struct Node {
    pub(super) line: usize,
    pub(super) value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    /// Text, a number or a flag. Whoever reads it knows which to expect.
    Scalar(String),
    List(Vec<Node>),
    /// Keys and their values.
    Map(Vec<(Node, Node)>),
}

/// A map whose keys are all known.
pub(super) struct Table<'a> {
    node: &'a Node,
    what: &'a str,
    entries: &'a [(Node, Node)],
}

impl Node {
    pub(super) fn mistake(&self, message: impl Display) -> Mistake {
        Mistake { line: self.line, message: message.to_string() }
    }

    /// Puts this line on an error.
    pub(super) fn blame<T>(&self, result: std::result::Result<T, impl Display>) -> Result<T> {
        result.map_err(|error| self.mistake(error))
    }

    pub(super) fn text(&self) -> Result<&str> {
        match &self.value {
            Value::Scalar(text) => Ok(text),
            _ => Err(self.mistake("there must be one value here, not a list or a table")),
        }
    }

    pub(super) fn flag(&self) -> Result<bool> {
        match self.text()?.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Ok(true),
            "false" | "no" | "n" | "off" => Ok(false),
            other => Err(self.mistake(format!("write true or false, not {}", quote(other)))),
        }
    }

    /// A leading zero is refused, because YAML's versions disagree on whether it means octal.
    pub(super) fn number(&self, max: u64) -> Result<u64> {
        let text = self.text()?;
        let digits = text.trim().replace('_', "");
        let number = digits.parse().ok().filter(|&it| it <= max && (it == 0 || !digits.starts_with('0')));
        number
            .ok_or_else(|| self.mistake(format!("write a whole number from 0 to {max}, not {}", quote(text))))
    }

    /// A list's items. Anything else is a list of one.
    pub(super) fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// `what` says which map this is, for messages.
    pub(super) fn entries(&self, what: &str) -> Result<&[(Self, Self)]> {
        let Value::Map(entries) = &self.value else {
            return Err(self.mistake(format!("{what} must have keys and their values")));
        };
        let mut seen = HashSet::new();
        for (key, _) in entries {
            if !seen.insert(key.text()?) {
                return Err(key.mistake(format!("{what} has {} twice", quote(key.text()?))));
            }
        }
        Ok(entries)
    }

    pub(super) fn table<'a>(&'a self, what: &'a str, known: &[&str]) -> Result<Table<'a>> {
        let entries = self.entries(what)?;
        for (key, _) in entries {
            if !known.contains(&key.text()?) {
                let (key_text, known) = (quote(key.text()?), known.join(", "));
                return Err(
                    key.mistake(format!("{key_text} is not supported in {what}, whose keys are {known}"))
                );
            }
        }
        Ok(Table { node: self, what, entries })
    }

    pub(super) fn is_text(&self, text: &str) -> bool {
        matches!(&self.value, Value::Scalar(own) if own == text)
    }
}

impl<'a> Table<'a> {
    pub(super) fn get(&self, key: &str) -> Option<&'a Node> {
        let (_, node) = self.entries.iter().find(|(own, _)| own.is_text(key))?;
        Some(node).filter(|node| !matches!(node.value, Value::Null))
    }

    /// It may not be empty text.
    pub(super) fn required(&self, key: &str) -> Result<&'a Node> {
        let node = self.get(key).filter(|node| !node.is_text(""));
        node.ok_or_else(|| self.node.mistake(format!("{} has no {key:?}", self.what)))
    }

    /// Empty if it is absent.
    pub(super) fn text(&self, key: &str) -> Result<&'a str> {
        self.get(key).map_or(Ok(""), Node::text)
    }

    /// False if it is absent.
    pub(super) fn flag(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), Node::flag)
    }

    pub(super) fn items(&self, key: &str) -> &'a [Node] {
        self.get(key).map_or(&[], Node::items)
    }
}
