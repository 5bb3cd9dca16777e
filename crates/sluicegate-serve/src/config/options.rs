//! The keys at the top of a TOML file, which are a gate's options.

use std::collections::HashSet;

use sluicegate::host::gate::Gate;

use super::node::{Node, Result, Table};
use crate::error::quote;

#[derive(Default)]
pub(super) struct Options {
    pub(super) gate: Gate,
    given: HashSet<&'static str>,
}

impl Options {
    pub(super) fn read(&mut self, file: &Table) -> Result<()> {
        if let Some(node) = self.take(file, "headers")? {
            let text = node.text()?;
            let unknown =
                || format!("{} is not a header style: write ietf, legacy, both or none", quote(text));
            let style =
                (!text.trim().eq_ignore_ascii_case("none")).then(|| text.parse().map_err(|_| unknown()));
            self.gate.headers = node.blame(style.transpose())?;
        }
        if let Some(node) = self.take(file, "message")? {
            self.gate.message = Some(node.text()?.into());
        }
        if let Some(node) = self.take(file, "trusted_proxies")? {
            let proxies = node.items().iter().map(Node::text).collect::<Result<Vec<_>>>()?;
            self.gate.trusted_proxies = Some(node.blame(proxies.join(",").parse())?);
        }
        Ok(())
    }

    /// Headers name their limiter, and a YAML limit's name shows its descriptor. So clients get them only on request.
    pub(super) fn gate_for_yaml(self) -> Gate {
        Gate { headers: self.gate.headers.filter(|_| self.given.contains("headers")), ..self.gate }
    }

    fn take<'a>(&mut self, file: &Table<'a>, key: &'static str) -> Result<Option<&'a Node>> {
        match file.get(key) {
            Some(node) if !self.given.insert(key) => {
                Err(node.mistake(format!("another file has {key:?} too")))
            }
            node => Ok(node),
        }
    }
}
