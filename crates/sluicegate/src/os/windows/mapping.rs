//! Mapping with views of a file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr;

use memmap2::MmapOptions;
use windows_sys::Win32::Foundation::ERROR_INVALID_ADDRESS;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_WRITE, MEM_RELEASE, MEM_RESERVE, MEMORY_MAPPED_VIEW_ADDRESS,
    MapViewOfFileEx, PAGE_NOACCESS, PAGE_READWRITE, UnmapViewOfFile, VirtualAlloc, VirtualFree,
};

use crate::os::fault::FaultFlag;
pub(in crate::os) use crate::os::mapping::resize_by_copying as resize;

/// How often views are placed anew, when another thread has taken some of their addresses.
const ATTEMPTS: usize = 100;

pub(in crate::os) struct Pages {
    start: usize,
    len: usize,
    _owner: Box<dyn Send + Sync>,
}

impl Pages {
    #[inline(always)]
    pub(in crate::os) fn as_mut_ptr(&self) -> *mut u8 {
        self.start as *mut u8
    }

    pub(in crate::os) fn len(&self) -> usize {
        self.len
    }
}

/// The address of a view, which is unmapped when this is dropped.
struct View(usize);

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: it is the start of a view that nothing uses any more.
        unsafe { UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: self.0 as _ }) };
    }
}

/// A file that is mapped can't be cut short here, so there is no fault to survive.
pub(in crate::os) struct Guard;

impl Guard {
    pub(in crate::os) fn new(_start: usize, _len: usize, _flag: &FaultFlag) -> Self {
        Self
    }
}

/// It is the same on every Windows.
pub(crate) fn granularity() -> u64 {
    64 << 10
}

pub(in crate::os) fn zeros(len: usize) -> io::Result<Pages> {
    let mut memory = MmapOptions::new().len(len).map_anon()?;
    Ok(Pages { start: memory.as_mut_ptr() as usize, len, _owner: Box::new(memory) })
}

pub(in crate::os) fn start_of(file: &File, len: usize) -> io::Result<Pages> {
    join(file, std::slice::from_ref(&(0..len as u64)))
}

/// A view can't reach beyond its file's end, so this lengthens the file if it must.
pub(in crate::os) fn join(file: &File, runs: &[Range<u64>]) -> io::Result<Pages> {
    let end = runs.iter().map(|run| run.end).max().unwrap_or(0);
    let (high, low) = ((end >> 32) as u32, end as u32);
    // SAFETY: takes an open handle, numbers and null pointers. A handle that it gives is new, and ours to close.
    let section = unsafe {
        let handle =
            CreateFileMappingW(file.as_raw_handle(), ptr::null(), PAGE_READWRITE, high, low, ptr::null());
        if handle.is_null() {
            return Err(io::Error::last_os_error());
        }
        OwnedHandle::from_raw_handle(handle)
    };
    let is_taken = |error: &io::Error| error.raw_os_error() == Some(ERROR_INVALID_ADDRESS as i32);
    let mut attempts = std::iter::repeat_with(|| place(&section, runs)).take(ATTEMPTS);
    attempts
        .find(|result| !result.as_ref().is_err_and(is_taken))
        .unwrap_or(Err(io::ErrorKind::OutOfMemory.into()))
}

/// A view can't replace reserved addresses. So they are reserved only to find a gap that is long enough, and then freed.
fn place(section: &OwnedHandle, runs: &[Range<u64>]) -> io::Result<Pages> {
    let len = runs.iter().map(|run| (run.end - run.start) as usize).sum();
    // SAFETY: it frees only what it has just reserved.
    let start = unsafe {
        let start = VirtualAlloc(ptr::null(), len, MEM_RESERVE, PAGE_NOACCESS);
        if start.is_null() || VirtualFree(start, 0, MEM_RELEASE) == 0 {
            return Err(io::Error::last_os_error());
        }
        start as usize
    };
    let (mut views, mut at) = (Vec::with_capacity(runs.len()), start);
    for run in runs {
        let (high, low, len) = ((run.start >> 32) as u32, run.start as u32, (run.end - run.start) as usize);
        // SAFETY: the call fails if any of the addresses is in use.
        let view =
            unsafe { MapViewOfFileEx(section.as_raw_handle(), FILE_MAP_WRITE, high, low, len, at as _) };
        if view.Value.is_null() {
            return Err(io::Error::last_os_error());
        }
        views.push(View(view.Value as usize));
        at += len;
    }
    Ok(Pages { start, len, _owner: Box::new(views) })
}

/// A view can't be replaced in one step, so it stays. That keeps no deleted file's room, since an open file can't be deleted.
pub(in crate::os) unsafe fn detach(_pages: &Pages) -> bool {
    true
}
