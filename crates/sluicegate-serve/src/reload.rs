//! Loading the files again when they change.
//!
//! It compares what is in them, once a second. Notices from the system would miss a swapped symbolic link, which is how
//! Kubernetes updates a ConfigMap, and any change on a network file system.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Notify;

use crate::error::Error;
use crate::files::Files;
use crate::state::{Loaded, State};

const INTERVAL: Duration = Duration::from_secs(1);
/// A file that is half written may be valid, and lack some limits. So a change must last this long.
const SETTLING: Duration = Duration::from_millis(250);

/// `first` is what the server began with. `asked` has it look at once.
pub(crate) async fn keep_loading(state: Arc<State>, first: Files, asked: Arc<Notify>) {
    let mut last = Ok(first);
    loop {
        let _ = tokio::time::timeout(INTERVAL, asked.notified()).await;
        let state = state.clone();
        match tokio::task::spawn_blocking(move || load_if_changed(&state, last)).await {
            Ok(seen) => last = seen,
            Err(error) => last = Err(Error(error.to_string())),
        }
    }
}

/// Gives the reading that has now been dealt with.
fn load_if_changed(state: &State, last: Result<Files, Error>) -> Result<Files, Error> {
    let files = Files::read(&state.settings);
    if files == last {
        return last;
    }
    std::thread::sleep(SETTLING);
    if files != Files::read(&state.settings) {
        return last;
    }
    let loaded = files.as_ref().map_err(Error::clone).and_then(|files| Loaded::new(&state.settings, files));
    state.metrics.is_config_stale.store(loaded.is_err(), Relaxed);
    match loaded {
        Ok(loaded) => {
            state.replace(loaded);
            state.log("reloaded the files");
        }
        Err(error) => {
            state.log(&format!("error: the old limits stay in force, because of a mistake: {error}"))
        }
    }
    files
}
