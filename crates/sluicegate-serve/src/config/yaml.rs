//! From YAML to nodes, with its aliases and merge keys resolved.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::node::{Mistake, Node, Result, Value};

const MAX_DEPTH: usize = 64;
/// The bytes that anchors and aliases may copy. A few lines of them could otherwise fill the memory.
const MAX_COPIED: usize = 32 << 20;

pub(super) fn parse(text: &str) -> Result<Node> {
    let mut reader = Reader { parser: Parser::new_from_str(text), anchors: HashMap::new(), copied: 0 };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => {
                return Ok(root.unwrap_or(Node { line: 1, value: Value::Map(Vec::new()) }));
            }
            (Event::DocumentStart(_), _) => match reader.node(0)? {
                None | Some(Node { value: Value::Null, .. }) => {}
                Some(node) if root.is_none() => root = Some(node),
                Some(node) => {
                    return Err(node.mistake("this is a second document: give it a file of its own"));
                }
            },
            _ => {}
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => Err(Mistake {
                line: error.marker().line(),
                message: error.info().escape_debug().to_string().replace("\\'", "'"),
            }),
            None => Ok((Event::StreamEnd, 0)),
        }
    }

    /// `None` at the end of a list or a map.
    fn node(&mut self, depth: usize) -> Result<Option<Node>> {
        let (event, line) = self.next()?;
        if depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => match (style, &*text) {
                (ScalarStyle::Plain, "" | "~" | "null" | "Null" | "NULL") => (Value::Null, anchor),
                _ => (Value::Scalar(text.into()), anchor),
            },
            Event::SequenceStart(anchor, _) => (Value::List(self.children(depth)?), anchor),
            Event::MappingStart(anchor, _) => (map(self.children(depth)?)?, anchor),
            Event::Alias(anchor) => {
                let endless = || Mistake { line, message: "this alias is inside its own anchor".into() };
                let node = self.anchors.get(&anchor).ok_or_else(endless)?;
                return copy(node, line, depth, &mut self.copied).map(Some);
            }
            _ => return Ok(None),
        };
        let node = Node { line, value };
        if anchor > 0 {
            self.anchors.insert(anchor, copy(&node, line, depth, &mut self.copied)?);
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }
}

/// From keys and values in turn. Under the key `<<` are maps whose entries it takes, unless it has their keys already.
fn map(children: Vec<Node>) -> Result<Value> {
    let mut children = children.into_iter();
    let pairs = std::iter::from_fn(|| children.next().zip(children.next()));
    let (merged, mut entries): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key.is_text("<<"));
    if !merged.is_empty() {
        let own_keys = entries.iter().map(|(key, _)| key.text().map(str::to_owned));
        let mut keys = own_keys.collect::<Result<std::collections::HashSet<_>>>()?;
        for other in merged.iter().flat_map(|(_, maps)| maps.items()) {
            for (key, value) in other.entries("what << merges")? {
                entries.extend(keys.insert(key.text()?.into()).then(|| (key.clone(), value.clone())));
            }
        }
    }
    Ok(Value::Map(entries))
}

fn copy(node: &Node, line: usize, depth: usize, copied: &mut usize) -> Result<Node> {
    let mut pending = vec![(node, depth)];
    while let Some((node, depth)) = pending.pop() {
        *copied += size_of::<Node>();
        match &node.value {
            _ if depth > MAX_DEPTH => return Err(too_deep(line)),
            Value::Null => {}
            Value::Scalar(text) => *copied += text.len(),
            Value::List(items) => pending.extend(items.iter().map(|item| (item, depth + 1))),
            Value::Map(entries) => {
                pending
                    .extend(entries.iter().flat_map(|(key, value)| [(key, depth + 1), (value, depth + 1)]));
            }
        }
    }
    if *copied > MAX_COPIED {
        return Err(Mistake {
            line,
            message: format!("the aliases stand for more than {} MB", MAX_COPIED >> 20),
        });
    }
    Ok(node.clone())
}

fn too_deep(line: usize) -> Mistake {
    Mistake { line, message: format!("this is nested more than {MAX_DEPTH} deep") }
}
