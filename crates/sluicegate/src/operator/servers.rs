//! Checking a remote store's servers.

use crate::model::Error;
use crate::store::remote::ServerHealth;
use crate::store::{Engine, Store};

/// A server's address, and how it is doing.
pub type Checkup = (String, Result<ServerHealth, Error>);

/// Asks each server that holds keys. A local store has none.
pub fn servers(store: &Store) -> Result<Vec<Checkup>, Error> {
    let Engine::Remote(remote) = store.engine() else { return Ok(Vec::new()) };
    let survey = remote.survey().map_err(|failure| store.error(failure))?;
    Ok(survey.into_iter().map(|(address, health)| (address, health.map_err(Error::store))).collect())
}

/// Sends the servers what this machine counted during an outage. A command ends too soon for the store's own thread to.
pub fn send_backlogs(store: &Store) {
    store.send_before_exit();
}
