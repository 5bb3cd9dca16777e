//! Waking a JavaScript thread from any other.

use std::ptr;

use napi::bindgen_prelude::Unknown;
use napi::{Env, JsValue, check_status, sys};

/// Has Node call a function, with no arguments, from its event loop. It must be dropped before Node
/// frees the thread-safe functions, which is as that loop's thread ends.
pub struct Bell {
    /// They take turns. One that is called again while it runs holds the loop for up to 1,000 calls, so
    /// a steady stream of answers would starve timers and sockets.
    functions: [sys::napi_threadsafe_function; 2],
    turn: usize,
}

// SAFETY: any thread may call or release a thread-safe function.
unsafe impl Send for Bell {}

impl Bell {
    /// The bell doesn't keep the event loop alive yet.
    pub fn new(env: &Env, listener: Unknown) -> napi::Result<Self> {
        let name = env.create_string("sluicegate")?;
        let mut functions = [ptr::null_mut(); 2];
        for function in &mut functions {
            // SAFETY: the values are live, and this is their thread. Every null is of an optional argument.
            unsafe {
                let (unbounded, users) = (0, 1);
                check_status!(sys::napi_create_threadsafe_function(
                    env.raw(),
                    listener.raw(),
                    ptr::null_mut(),
                    name.raw(),
                    unbounded,
                    users,
                    ptr::null_mut(),
                    None,
                    ptr::null_mut(),
                    None,
                    function
                ))?;
                check_status!(sys::napi_unref_threadsafe_function(env.raw(), *function))?;
            }
        }
        Ok(Self { functions, turn: 0 })
    }

    pub fn ring(&mut self) {
        self.turn ^= 1;
        let mode = sys::ThreadsafeFunctionCallMode::nonblocking;
        // SAFETY: the function is live until the bell is dropped. With no bound on its queue, it can't fail.
        unsafe { sys::napi_call_threadsafe_function(self.functions[self.turn], ptr::null_mut(), mode) };
    }

    /// Sets whether the event loop stays alive for this bell.
    pub fn hold_loop(&self, env: &Env, hold: bool) -> napi::Result<()> {
        let set = if hold { sys::napi_ref_threadsafe_function } else { sys::napi_unref_threadsafe_function };
        // SAFETY: the function is live, and whoever has an `Env` is on its thread.
        check_status!(unsafe { set(env.raw(), self.functions[0]) })
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        let mode = sys::ThreadsafeFunctionReleaseMode::abort;
        for function in self.functions {
            // SAFETY: the function is live, and this is its last use.
            unsafe { sys::napi_release_threadsafe_function(function, mode) };
        }
    }
}
