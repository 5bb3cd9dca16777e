//! Waking a JavaScript thread's event loop from any other thread.

use std::ptr;
use std::sync::Arc;

use napi::bindgen_prelude::Unknown;
use napi::{Env, JsValue, check_status, sys};
use parking_lot::Mutex;

/// Has Node call a listener from its event loop. It does nothing before [`listen`](Self::listen), or once that loop's
/// thread has ended.
#[derive(Clone, Default)]
pub struct LoopWaker(Arc<Mutex<Option<Functions>>>);

/// Two thread-safe functions that are called in turn. Node runs one function up to 1,000 times before it goes on, if it is
/// called again while it runs. With only one, a steady stream of replies would starve timers and sockets.
struct Functions {
    both: [sys::napi_threadsafe_function; 2],
    turn: usize,
}

// SAFETY: any thread may call or release a thread-safe function.
unsafe impl Send for Functions {}

impl LoopWaker {
    /// This doesn't keep the event loop alive yet.
    pub fn listen(&self, env: &Env, listener: Unknown) -> napi::Result<()> {
        let name = env.create_string("sluicegate")?;
        let mut both = [ptr::null_mut(); 2];
        for function in &mut both {
            let (env, unbounded, users, none) = (env.raw(), 0, 1, ptr::null_mut());
            // SAFETY: the values are live, and this is their thread. Every null is of an optional argument.
            unsafe {
                check_status!(sys::napi_create_threadsafe_function(
                    env,
                    listener.raw(),
                    ptr::null_mut(),
                    name.raw(),
                    unbounded,
                    users,
                    none,
                    None,
                    none,
                    None,
                    function
                ))?;
                check_status!(sys::napi_unref_threadsafe_function(env, *function))?;
            }
        }
        *self.0.lock() = Some(Functions { both, turn: 0 });
        // Hooks run last to first, so this one runs before those with which Node frees the functions.
        env.add_env_cleanup_hook(self.clone(), |waker| *waker.0.lock() = None).map(drop)
    }

    pub fn wake(&self) {
        if let Some(Functions { both, turn }) = &mut *self.0.lock() {
            *turn ^= 1;
            let mode = sys::ThreadsafeFunctionCallMode::nonblocking;
            // SAFETY: the function is live until it is dropped here. With no bound on its queue, the call can't fail.
            unsafe { sys::napi_call_threadsafe_function(both[*turn], ptr::null_mut(), mode) };
        }
    }

    pub fn keep_loop_alive(&self, env: &Env, is_needed: bool) -> napi::Result<()> {
        let Some(functions) = &*self.0.lock() else { return Ok(()) };
        let set =
            if is_needed { sys::napi_ref_threadsafe_function } else { sys::napi_unref_threadsafe_function };
        // SAFETY: the function is live, and whoever has an `Env` is on its thread.
        check_status!(unsafe { set(env.raw(), functions.both[0]) })
    }
}

impl Drop for Functions {
    fn drop(&mut self) {
        for function in self.both {
            // SAFETY: the function is live, and this is its last use.
            unsafe {
                sys::napi_release_threadsafe_function(function, sys::ThreadsafeFunctionReleaseMode::abort)
            };
        }
    }
}
