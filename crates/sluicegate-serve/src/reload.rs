//! Loading the files again when they change.
//!
//! It compares what is in them, once a second. Notices from the system would miss a swapped symbolic link, which is how
//! Kubernetes updates a ConfigMap, and any change on a network file system.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Notify;

use crate::access::Access;
use crate::config::Config;
use crate::files::Files;
use crate::state::{Loaded, State};

const INTERVAL: Duration = Duration::from_secs(1);
/// A file that is half written may be valid, and lack some limits. So a change must last this long.
const SETTLING: Duration = Duration::from_millis(250);

/// `first` is what the server began with. `asked` has it look at once.
pub(crate) async fn keep_loading(state: Arc<State>, first: Files, asked: Arc<Notify>) {
    let mut last = Some(first);
    loop {
        let _ = tokio::time::timeout(INTERVAL, asked.notified()).await;
        let state = state.clone();
        last = tokio::task::spawn_blocking(move || load_if_changed(&state, last)).await.ok().flatten();
    }
}

/// Gives the reading that has now been dealt with.
fn load_if_changed(state: &State, last: Option<Files>) -> Option<Files> {
    let files = Files::read(&state.settings);
    if last.as_ref() == Some(&files) {
        return last;
    }
    std::thread::sleep(SETTLING);
    if files != Files::read(&state.settings) {
        return last;
    }
    let (config, access) = (Config::load(&state.settings, &files), Access::new(&state.settings, &files));
    state.metrics.is_config_stale.store(config.is_err() || access.is_err(), Relaxed);
    let mistakes = [("limits", config.as_ref().err()), ("tokens and certificates", access.as_ref().err())];
    let mut lines = Vec::new();
    for (what, error) in mistakes {
        lines.extend(
            error.map(|error| format!("error: the old {what} stay in force, because of a mistake: {error}")),
        );
    }
    if let (Ok(config), []) = (&config, &lines[..]) {
        lines.push(format!("reloaded the files ({})", config.in_words()));
    }
    let old = state.loaded();
    state.replace(Loaded {
        config: config.map_or_else(|_| old.config.clone(), Arc::new),
        access: access.map_or_else(|_| old.access.clone(), Arc::new),
    });
    lines.iter().for_each(|line| state.log(line));
    Some(files)
}
