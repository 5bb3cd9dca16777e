//! How full a table or a server is.

use std::fmt;

use sluicegate::Store;
use sluicegate::operator::{self, ServerHealth};

use crate::failure::Failure;
use crate::text;

const TOO_FULL_PERCENT: u64 = 70;

pub struct Room {
    pub place: String,
    /// `None` if the server won't say.
    pub used: Option<u64>,
    /// `None` if it has no bound.
    pub size: Option<u64>,
}

impl Room {
    /// The table's, or each server's.
    pub fn of(store: &Store) -> Result<Vec<Self>, Failure> {
        let servers = operator::servers(store)?;
        if servers.is_empty() {
            store.ping()?;
            let stats = store.stats();
            return Ok(vec![Self {
                place: store.url().to_owned(),
                used: stats.bytes_used,
                size: stats.size,
            }]);
        }
        servers.into_iter().map(|(address, health)| Ok(Self::of_server(&address, &health?))).collect()
    }

    pub(super) fn of_server(address: &str, health: &ServerHealth) -> Self {
        let number = |names: [&str; 2]| names.iter().find_map(|name| health.facts.get(*name)?.parse().ok());
        let size = number(["maxmemory", "limit_maxbytes"]).filter(|&size| size > 0);
        Self { place: address.to_owned(), used: number(["used_memory", "bytes"]), size }
    }

    pub(super) fn is_too_full(&self) -> bool {
        self.percent().is_some_and(|percent| percent >= TOO_FULL_PERCENT)
    }

    fn percent(&self) -> Option<u64> {
        Some(self.used?.saturating_mul(100) / self.size?)
    }
}

impl fmt::Display for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.used.map(text::bytes), self.size.map(text::bytes), self.percent()) {
            (Some(used), Some(size), Some(percent)) => write!(f, "{used} of {size} in use ({percent}%)"),
            (Some(used), ..) => write!(f, "{used} in use, with no bound set"),
            _ => f.write_str("it doesn't say how much memory is in use"),
        }
    }
}
