//! Saving and checking a shared file.

use std::path::PathBuf;

use crate::model::Error;
use crate::os::defaults;
use crate::store::local::shared::Urgency;
use crate::store::{Engine, Store};

/// Saves the default file's long-lived records on this thread. Gives a warning if that has begun to fail.
pub fn save(store: &Store, urgency: Urgency) -> Option<String> {
    if let Engine::Shared(shared) = store.engine() { shared.save(urgency) } else { None }
}

/// For a default file: where its long-lived records are saved, or why they aren't and what to do.
pub fn check_saving(store: &Store) -> Option<Result<PathBuf, String>> {
    let Engine::Shared(shared) = store.engine() else { return None };
    match shared.check_saving() {
        None | Some(Ok(_)) if shared.is_saving_failing() => Some(Err(
            "long quotas and blocks won't outlast a reboot, because the application can't save them: set its \
             XDG_STATE_HOME to a folder that it can write to"
                .to_owned(),
        )),
        checked => checked.map(|path| path.map(Into::into)),
    }
}

/// Why the folder of this user's default files can't be used, if it can't. This makes nothing.
pub fn check_default_folder() -> Option<String> {
    defaults::prepare_folder(false).err().map(|error| error.to_string())
}

/// For a shared file, about how many bytes its live records take, and how many they can before new keys have to share records.
pub fn fullness(store: &Store) -> Option<(u64, u64)> {
    store.fullness()
}

/// Checks every word of a shared file's table, and gives the bytes that its heaps reach over.
pub fn audit(store: &Store) -> Result<u64, Error> {
    match store.engine() {
        Engine::Shared(shared) => shared.audit(),
        _ => Err(Error::config("only a shared file can be audited")),
    }
}
