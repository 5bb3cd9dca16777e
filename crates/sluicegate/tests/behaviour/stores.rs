//! Fresh stores for tests.

use std::path::PathBuf;

use sluicegate::Store;
use tempfile::TempDir;

/// A store, with what must live as long as it does.
pub struct Fresh {
    pub store: Store,
    folder: TempDir,
}

impl Fresh {
    pub fn memory(options: &str) -> Self {
        Self { store: Store::open(&format!("memory://?{options}")).unwrap(), folder: TempDir::new().unwrap() }
    }

    pub fn shared(options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&format!("shared://{}/limits?{options}", folder.path().display())).unwrap();
        Self { store, folder }
    }

    /// Where a shared store's file is.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("limits")
    }
}

/// Runs `test` on each kind of store that keeps its own table.
pub fn on_each_table(options: &str, test: impl Fn(&Store)) {
    for fresh in [Fresh::memory(options), Fresh::shared(options)] {
        println!("on {:?}", fresh.store);
        test(&fresh.store);
    }
}

/// Runs `test` on each kind of store, under a manual clock, with failures as errors.
pub fn on_each_store(test: impl Fn(&Store)) {
    on_each_table("clock=manual&on_error=raise", test);
}

/// Runs `test` on each kind of store, on real time, with failures as errors.
pub fn on_each_real_clock(test: impl Fn(&Store)) {
    on_each_table("on_error=raise", test);
}
