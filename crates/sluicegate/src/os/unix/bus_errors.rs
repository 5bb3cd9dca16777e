//! Surviving a mapped file's being cut short.
//!
//! Touching a mapped page beyond a file's end raises `SIGBUS`, so `> file` would kill every process
//! that uses it. A handler swaps such a mapping for zeros, and sets a flag for its store to find.
//! Any other `SIGBUS` goes to the handler that was there before, as the kernel would have delivered it.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use crate::os::fault::{FAULTED, FaultFlag};
use crate::os::fork::without_fork;

/// A signal that a process sent has a lower code on Linux, and a higher one on macOS.
const FAULT_CODES: std::ops::Range<c_int> = 1..0x10000;

/// While it lives, the handler looks after one mapping.
pub(in crate::os) struct Guard {
    range: &'static Range,
    _flag: FaultFlag,
}

impl Guard {
    pub(in crate::os) fn new(start: usize, len: usize, flag: &FaultFlag) -> Self {
        Self { range: without_fork(|| guard(start, len, flag)), _flag: flag.clone() }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.range.start.store(0, Release);
    }
}

/// An entry in a list that only grows, so that a signal handler can walk it. Free while `start` is 0.
struct Range {
    start: AtomicUsize,
    len: AtomicUsize,
    flag: AtomicPtr<AtomicU64>,
    next: Option<&'static Range>,
}

static RANGES: AtomicPtr<Range> = AtomicPtr::new(ptr::null_mut());
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();
/// Whether a previous handler that asked for one signal only has had it.
static IS_SPENT: AtomicBool = AtomicBool::new(false);

fn ranges() -> impl Iterator<Item = &'static Range> {
    // SAFETY: the pointer is null, or from a leaked box.
    std::iter::successors(unsafe { RANGES.load(Acquire).as_ref() }, |range| range.next)
}

/// Called inside the fork gate, so by one thread at a time.
fn guard(start: usize, len: usize, flag: &AtomicU64) -> &'static Range {
    if PREVIOUS.get().is_none() {
        install();
    }
    let range = ranges().find(|range| range.start.load(Acquire) == 0).unwrap_or_else(|| {
        let range: &Range = Box::leak(Box::new(Range {
            start: 0.into(),
            len: 0.into(),
            flag: AtomicPtr::default(),
            next: ranges().next(),
        }));
        RANGES.store(ptr::from_ref(range).cast_mut(), Release);
        range
    });
    range.flag.store(ptr::from_ref(flag).cast_mut(), Release);
    range.len.store(len, Release);
    range.start.store(start, Release);
    range
}

fn install() {
    // SAFETY: zero is a valid sigaction, and with no new action the call only fills it in.
    let previous = PREVIOUS.get_or_init(|| unsafe {
        let mut previous = std::mem::zeroed();
        libc::sigaction(libc::SIGBUS, ptr::null(), &mut previous);
        previous
    });
    // The previous handler runs inside ours, so ours takes its mask, its stack and its other terms.
    let terms = match previous.sa_sigaction {
        libc::SIG_DFL | libc::SIG_IGN => libc::SA_ONSTACK | libc::SA_RESTART,
        _ => previous.sa_flags & (libc::SA_ONSTACK | libc::SA_RESTART | libc::SA_NODEFER),
    };
    let mut ours = *previous;
    (ours.sa_sigaction, ours.sa_flags) = (on_bus_error as *const () as usize, libc::SA_SIGINFO | terms);
    // SAFETY: the pointer is live, and the handler has the signature that SA_SIGINFO asks for.
    unsafe { libc::sigaction(libc::SIGBUS, &ours, ptr::null_mut()) };
}

/// # Safety
///
/// The range is a live Mapping's.
pub(super) unsafe fn swap_for_zeros(start: usize, len: usize) -> bool {
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: it replaces that Mapping's pages and no others, in one step.
    unsafe {
        libc::mmap(start as _, len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) != libc::MAP_FAILED
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid siginfo, whose address is only compared.
    let (is_fault, address) = unsafe { (FAULT_CODES.contains(&(*info).si_code), (*info).si_addr() as usize) };
    for range in ranges().filter(|_| is_fault) {
        let (start, len) = (range.start.load(Acquire), range.len.load(Acquire));
        if start != 0 && (start..start + len).contains(&address) {
            // SAFETY: the thread that faulted is using that Mapping, so it is live, and so is its flag. For the
            // references that the thread may have, see `slices` in the table's region.
            unsafe {
                (*range.flag.load(Acquire)).store(FAULTED, SeqCst);
                if swap_for_zeros(start, len) {
                    return;
                }
            }
        }
    }
    // A one-shot handler returns so that the fault, repeated, kills the process.
    let previous = PREVIOUS.get().filter(|action| {
        action.sa_sigaction == libc::SIG_IGN
            || action.sa_flags & libc::SA_RESETHAND == 0
            || !IS_SPENT.swap(true, Relaxed)
    });
    let (handler, flags) =
        previous.map_or((libc::SIG_DFL, 0), |action| (action.sa_sigaction, action.sa_flags));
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
