//! Handles. Each is a number that C sees as a pointer, so that a stale one is an error rather than a crash.
//!
//! A handle is a slot's generation, its index and its table's tag. A slot counts its users, so a
//! value that is freed while other threads use it is dropped by the last of them. `sharded-slab`
//! does the like, but takes a process-wide lock that a forked child could inherit locked.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use sluicegate::host::{Gated, Resource, ResourceTable, Uncancellable};

use crate::status::{Failure, SLUICEGATE_HANDLE_ERROR};

const TAG_BITS: u32 = 4;
const INDEX_BITS: u32 = 28;
const FIRST_CHUNK: usize = 16;
/// A slot's state is its generation (high half), this flag, and its number of users.
const OPEN: u64 = 1 << 31;
const USERS: u64 = OPEN - 1;

/// The types of handle, so that one can't pass for another.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tag {
    Text = 1,
    Store,
    Limiter,
    Keys,
    Waiter,
    InFlightLimiter,
    Lease,
    Acquirer,
    Gate,
    Permit,
}

struct Slot<T> {
    state: AtomicU64,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the value is written only while the slot is closed and has no users, by the one thread
// that has its index. Otherwise it is only read.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

/// The values behind the handles of type `*mut H`.
pub(crate) struct Handles<H, T> {
    tag: Tag,
    /// Each is twice as long as the one before. They never move.
    chunks: [OnceLock<Box<[Slot<T>]>>; INDEX_BITS as usize],
    /// The indexes that were given back, and the first that was never used.
    unused: Gated<(Vec<usize>, usize)>,
    handle: PhantomData<fn(H)>,
}

impl<H, T> Handles<H, T> {
    pub(crate) const fn new(tag: Tag) -> Self {
        let chunks = [const { OnceLock::new() }; INDEX_BITS as usize];
        Self { tag, chunks, unused: Gated::new((Vec::new(), 0)), handle: PhantomData }
    }

    pub(crate) fn insert(&self, value: T) -> Result<*mut H, Failure> {
        let found = self.unused.with(|(given_back, fresh)| {
            let index = given_back.pop().unwrap_or_else(|| std::mem::replace(fresh, *fresh + 1));
            let (chunk, offset) = (index >> INDEX_BITS == 0).then(|| place(index))?;
            let empty = |_| Slot { state: AtomicU64::new(0), value: UnsafeCell::new(None) };
            Some((
                index,
                &self.chunks[chunk].get_or_init(|| (0..FIRST_CHUNK << chunk).map(empty).collect())[offset],
            ))
        });
        let (index, slot) = found.ok_or_else(|| Failure::config("too many handles are open: free them"))?;
        // SAFETY: the slot is closed and has no users, and its index is this thread's alone.
        unsafe { *slot.value.get() = Some(value) };
        let generation = ((slot.state.load(Acquire) >> 32) + 1) << 32;
        slot.state.store(generation | OPEN, Release);
        let handle = generation | (index as u64) << TAG_BITS | self.tag as u64;
        Ok(std::ptr::without_provenance_mut(handle as usize))
    }

    #[inline(always)]
    pub(crate) fn get(&self, handle: *const H) -> Result<Held<'_, H, T>, Failure> {
        self.hold(handle.addr() as u64).ok_or_else(|| self.refuse(handle))
    }

    /// `None` for NULL, and for a handle that has been freed.
    fn get_if_open(&self, handle: *const H) -> Result<Option<Held<'_, H, T>>, Failure> {
        if handle.is_null() || self.is_of_this_type(handle) {
            Ok(self.hold(handle.addr() as u64))
        } else {
            Err(self.refuse(handle))
        }
    }

    pub(crate) fn is_of_this_type(&self, handle: *const H) -> bool {
        handle.addr() % (1 << TAG_BITS) == self.tag as usize
    }

    /// Does nothing for a handle that isn't open.
    pub(crate) fn free(&self, handle: *const H) {
        // A destructor's panic must not cross the ABI, and there is no status to report it in.
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            if let Some(held) = self.hold(handle.addr() as u64) {
                held.slot.state.fetch_and(!OPEN, AcqRel);
            }
        }));
    }

    #[inline(always)]
    fn hold(&self, handle: u64) -> Option<Held<'_, H, T>> {
        let index = (handle as u32 >> TAG_BITS) as usize;
        let (chunk, offset) = (handle % (1 << TAG_BITS) == self.tag as u64).then(|| place(index))?;
        let slot = &self.chunks[chunk].get()?[offset];
        let open = handle >> 32 << 32 | OPEN;
        slot.state
            .fetch_update(Acquire, Acquire, |state| (state & !USERS == open).then(|| state + 1))
            .ok()?;
        Some(Held { handles: self, slot, index })
    }

    #[cold]
    fn refuse(&self, handle: *const H) -> Failure {
        let why = match handle.addr() {
            0 => "is NULL",
            _ if !self.is_of_this_type(handle) => "is some other pointer",
            _ => "has been closed",
        };
        let name = match self.tag {
            Tag::InFlightLimiter => "in-flight limiter".to_owned(),
            Tag::Permit => "pass".to_owned(),
            tag => format!("{tag:?}").to_lowercase(),
        };
        Failure::new(SLUICEGATE_HANDLE_ERROR, format!("the {name} handle {why}"))
    }
}

impl<H> Handles<H, Resource> {
    /// The resource of a lease or a pass. That of NULL or of a freed handle is empty.
    pub(crate) fn resource(&self, handle: *const H) -> Result<Resource, Failure> {
        Ok(self.get_if_open(handle)?.map_or_else(new_resource, |held| held.clone()))
    }

    /// [`resource`](Self::resource), which also frees the handle.
    pub(crate) fn take_resource(&self, handle: *const H) -> Result<Resource, Failure> {
        self.resource(handle).inspect(|_| self.free(handle))
    }
}

/// One that is released when the process exits, if not before.
pub(crate) fn new_resource() -> Resource {
    Resource::new(ResourceTable::of_process())
}

/// An index's chunk, and its offset there.
#[inline(always)]
fn place(index: usize) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, index + FIRST_CHUNK - (FIRST_CHUNK << chunk))
}

/// A value in use.
pub(crate) struct Held<'a, H, T> {
    handles: &'a Handles<H, T>,
    slot: &'a Slot<T>,
    index: usize,
}

impl<H, T> Held<'_, H, T> {
    #[cold]
    fn empty(&self) {
        let _uncancellable = Uncancellable::begin();
        // SAFETY: the slot is closed and this was its last user, so its index is this thread's alone.
        let value = unsafe { (*self.slot.value.get()).take() };
        self.handles.unused.with(|(given_back, _)| given_back.push(self.index));
        drop(value);
    }
}

impl<H, T> Deref for Held<'_, H, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes the value while the slot has a user.
        unsafe { &*self.slot.value.get() }.as_ref().expect("a slot with a user has a value")
    }
}

impl<H, T> Drop for Held<'_, H, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.slot.state.fetch_sub(1, AcqRel) as u32 == 1 {
            self.empty();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_value_that_is_freed_in_use_lives_until_its_last_user_leaves() {
        let (handles, value) = (Handles::<(), _>::new(Tag::Store), Arc::new(()));
        let handle = handles.insert(value.clone()).ok().unwrap();
        let held = handles.get(handle).ok().unwrap();
        handles.free(handle);
        assert!(handles.get(handle).is_err());
        assert_eq!(Arc::strong_count(&held), 2);
        drop(held);
        assert_eq!(Arc::strong_count(&value), 1);
    }

    #[test]
    fn a_stale_handle_never_reaches_its_slots_next_value() {
        let handles = Handles::<(), _>::new(Tag::Store);
        let insert_all = || (0..1000).map(|number| handles.insert(number).ok().unwrap()).collect::<Vec<_>>();
        let stale = insert_all();
        stale.iter().for_each(|&handle| handles.free(handle));
        let live = insert_all();
        stale.iter().for_each(|&handle| handles.free(handle));
        assert!(stale.iter().all(|&handle| handles.get(handle).is_err()));
        assert!(live.iter().map(|&handle| *handles.get(handle).ok().unwrap()).eq(0..1000));
        assert_eq!(handles.unused.with(|unused| unused.1), 1000);
    }
}
