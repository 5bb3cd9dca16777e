//! Mapped memory that survives its file being cut short.
//!
//! Touching a mapped page beyond a file's end raises `SIGBUS`, so `> file` would kill every process
//! that uses it. A handler swaps such a mapping for zeros, in which the store then finds no header.
//! Any other `SIGBUS` goes to the handler that was there before.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{io, ptr};

use memmap2::{MmapOptions, MmapRaw};

use super::fork::without_fork;

pub(crate) struct Mapping {
    memory: MmapRaw,
    guarded: Option<&'static Range>,
}

impl Mapping {
    /// Zeros that take memory only once they are written.
    pub(crate) fn private(len: usize) -> io::Result<Self> {
        Ok(Self { memory: MmapOptions::new().len(len).no_reserve_swap().map_anon()?.into(), guarded: None })
    }

    pub(crate) fn shared(file: &File, len: usize) -> io::Result<Self> {
        let memory = MmapOptions::new().len(len).map_raw(file)?;
        let guarded = Some(without_fork(|| guard(memory.as_ptr() as usize, len)));
        Ok(Self { memory, guarded })
    }

    /// Aligned to a page.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.memory.as_mut_ptr()
    }

    pub(crate) fn len(&self) -> usize {
        self.memory.len()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if let Some(range) = self.guarded {
            range.start.store(0, Release);
        }
    }
}

/// An entry in a list that only grows, so that a signal handler can walk it. Free while `start` is 0.
struct Range {
    start: AtomicUsize,
    len: AtomicUsize,
    next: Option<&'static Range>,
}

static RANGES: AtomicPtr<Range> = AtomicPtr::new(ptr::null_mut());
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

fn ranges() -> impl Iterator<Item = &'static Range> {
    // SAFETY: the pointer is null, or from a leaked box.
    std::iter::successors(unsafe { RANGES.load(Acquire).as_ref() }, |range| range.next)
}

/// Called inside the fork gate, so by one thread at a time.
fn guard(start: usize, len: usize) -> &'static Range {
    PREVIOUS.get_or_init(|| {
        // SAFETY: zero is a valid sigaction, both pointers are live, and the handler has the
        // signature that SA_SIGINFO asks for.
        unsafe {
            let (mut ours, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            ours.sa_sigaction = on_bus_error as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &ours, &mut previous);
            previous
        }
    });
    let range = ranges().find(|range| range.start.load(Acquire) == 0).unwrap_or_else(|| {
        let range: &Range =
            Box::leak(Box::new(Range { start: 0.into(), len: 0.into(), next: ranges().next() }));
        RANGES.store(ptr::from_ref(range).cast_mut(), Release);
        range
    });
    range.len.store(len, Release);
    range.start.store(start, Release);
    range
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid siginfo, whose address is only compared.
    let (is_fault, address) = unsafe { ((*info).si_code > 0, (*info).si_addr() as usize) };
    for range in ranges().filter(|_| is_fault) {
        let (start, len) = (range.start.load(Acquire), range.len.load(Acquire));
        if start != 0 && (start..start + len).contains(&address) {
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: the range is a live Mapping's, whose users expect others to change its bytes.
            let zeros =
                unsafe { libc::mmap(start as _, len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
            if zeros != libc::MAP_FAILED {
                return;
            }
        }
    }
    let (handler, flags) =
        PREVIOUS.get().map_or((libc::SIG_DFL, 0), |action| (action.sa_sigaction, action.sa_flags));
    // SAFETY: a handler that isn't one of the two constants is a function, of the signature that
    // its flags say. `signal` and `raise` may be called in a signal handler.
    unsafe {
        match handler {
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            _ if flags & libc::SA_SIGINFO != 0 => {
                type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            _ => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
