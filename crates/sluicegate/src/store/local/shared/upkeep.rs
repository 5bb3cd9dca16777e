//! What is done for a shared file between calls: giving room back and, for the default file, following and saving it.

use std::sync::Weak;

use super::Shared;
use super::default_file::Urgency;
use crate::os::fork::{self, Gated};
use crate::os::process::{self, SingleThread};
use crate::runtime::log;
use crate::store::backend::TableFailure;
use crate::store::local::table::{self, Host};
use crate::store::local::upkeep::{self, Upkeep};

/// The default stores that have been called, each with the fork generation of the process that called it.
static TO_SAVE: Gated<Vec<(Weak<Shared>, u64)>> = Gated::new(Vec::new());

impl Shared {
    /// Called before each call that takes the long way, as a process's first does.
    #[inline]
    pub(super) fn ensure_upkeep(&self) {
        // A command that only looks at a store leaves nothing behind.
        if self.thread.is_running() || !self.file.may_make {
            return;
        }
        if self.default_file.is_some() {
            self.save_at_exit();
        }
        if self.default_file.is_some() || self.current().region().has_grown() {
            upkeep::ensure(self, &self.this);
        }
    }

    /// Saves the default file's long-lived records, and gives a line to log if that has begun to fail.
    ///
    /// Under a manual clock, nothing says how long a record has left.
    pub(crate) fn save(&self, urgency: Urgency) -> Option<String> {
        let default_file = self.default_file.as_ref().filter(|_| !self.clock.is_manual())?;
        default_file.saved.save(self.attached().ok()?, urgency)
    }

    /// A process may be too short-lived for its thread to save anything.
    #[cold]
    fn save_at_exit(&self) {
        TO_SAVE.with(|stores| {
            if stores.is_empty() {
                process::at_exit(save_all);
            }
            stores.retain(|(store, _)| !store.ptr_eq(&self.this));
            stores.push((self.this.clone(), fork::generation()));
        });
    }
}

extern "C" fn save_all() {
    let _ = std::panic::catch_unwind(|| {
        log::use_standard_error();
        let stores = TO_SAVE.with(|stores| stores.clone());
        let own = stores.iter().filter(|(_, generation)| *generation == fork::generation());
        let lines = own.filter_map(|(store, _)| store.upgrade()?.save(Urgency::AtExit));
        lines.for_each(|line| log::warn(format_args!("{line}")));
    });
}

impl Upkeep for Shared {
    fn thread(&self) -> &SingleThread {
        &self.thread
    }

    fn look_after(&self) -> bool {
        let is_default = self.default_file.is_some();
        // Only a call may bring back a named file.
        if !is_default && self.is_gone() {
            return false;
        }
        let Ok(table) = self.refresh() else { return is_default };
        if table.region().check_growth() {
            match table::shrink(table, &self.clock) {
                Err(TableFailure::Damaged) if table.is_intact() => table.note_damage(),
                _ => table.trim(),
            }
        }
        self.save(Urgency::WhenDue).into_iter().for_each(|line| log::warn(format_args!("{line}")));
        is_default || table.region().has_grown()
    }
}
