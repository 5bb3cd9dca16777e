//! Sleeping on a caller's thread, in a call that is otherwise ready at once.

use std::sync::OnceLock;
use std::time::Duration;

static HOOK: OnceLock<fn(&dyn Fn())> = OnceLock::new();

/// Has the library call `hook` with a function that sleeps, in place of sleeping itself. Only the first hook is kept.
///
/// Calls on a local store are ready at once, even the async ones. But they sleep while a stopped process holds a lock in a
/// shared file, or while another rebuilds the file. On tokio's multi-threaded runtime,
/// `set_blocking_hook(|sleep| tokio::task::block_in_place(sleep))` keeps the other tasks running meanwhile.
pub fn set_blocking_hook(hook: fn(&dyn Fn())) {
    let _ = HOOK.set(hook);
}

pub(crate) fn sleep(duration: Duration) {
    let sleep = || std::thread::sleep(duration);
    match HOOK.get() {
        Some(hook) => hook(&sleep),
        None => sleep(),
    }
}
