//! The thread that looks after a local store between calls.

use std::sync::Weak;
use std::time::Duration;

use crate::os::process::SingleThread;

const PAUSE: Duration = Duration::from_millis(250);

pub(super) trait Upkeep: Send + Sync + 'static {
    fn thread(&self) -> &SingleThread;

    /// Does what is due. False if the thread is no longer needed.
    fn look_after(&self) -> bool;
}

/// Starts the store's thread, unless this process has it already. It ends when the store is dropped.
#[inline]
pub(super) fn ensure<Store: Upkeep>(store: &Store, this: &Weak<Store>) {
    store.thread().ensure("sluicegate-table", || {
        let this = this.clone();
        move || {
            loop {
                std::thread::sleep(PAUSE);
                let Some(store) = this.upgrade() else { return };
                if !store.look_after() {
                    return store.thread().note_end();
                }
            }
        }
    });
}
