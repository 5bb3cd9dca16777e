//! Reading and writing a caller's structs, which may come from an older or a newer header.
//!
//! Each begins with its `size`, and a later version only adds fields after all of the earlier version's bytes, padding
//! included. A field that the caller's struct lacks reads as zero, and is not written.

use crate::argument::null;
use crate::status::Failure;

/// A struct of the header.
///
/// # Safety
///
/// It must be `repr(C)`, begin with a `u32` size, and be valid when all of its bytes are zero.
pub(crate) unsafe trait Versioned: Sized {
    const NAME: &str;
    /// Its size in the first release that had it. This never changes.
    const FIRST_SIZE: usize;

    /// With its `size` set, and all else zero.
    fn empty() -> Self {
        // SAFETY: as the trait requires.
        unsafe {
            let mut empty: Self = std::mem::zeroed();
            *(&raw mut empty).cast() = size_of::<Self>() as u32;
            empty
        }
    }
}

/// Implements [`Versioned`], given the struct's first size.
macro_rules! versioned {
    ($name:ident, $first_size:literal) => {
        // SAFETY: every struct of the header has only numbers and pointers, after its size.
        unsafe impl $crate::structs::Versioned for $name {
            const NAME: &str = stringify!($name);
            const FIRST_SIZE: usize = $first_size;
        }
    };
}
pub(crate) use versioned;

/// `pointer` is NULL, or points to as many bytes as its `size` says.
#[inline(always)]
unsafe fn check_size<T: Versioned>(pointer: *const T) -> Result<usize, Failure> {
    // SAFETY: the caller's promise.
    match unsafe { pointer.cast::<u32>().as_ref() }.map(|&size| size as usize) {
        None => Err(null(&format!("the {}", T::NAME))),
        Some(size) if size >= T::FIRST_SIZE && size.is_multiple_of(align_of::<T>()) => Ok(size),
        Some(size) => {
            Err(Failure::config(format!("set the size of the {0} to sizeof({0}), not {size}", T::NAME)))
        }
    }
}

/// `pointer` points to `size` bytes.
#[inline(always)]
unsafe fn copy<T: Versioned>(pointer: *const T, size: usize) -> T {
    let mut copy = T::empty();
    // SAFETY: the caller's promise, and no more is copied than either has.
    unsafe {
        (&raw mut copy).cast::<u8>().copy_from_nonoverlapping(pointer.cast(), size.min(size_of::<T>()))
    };
    copy
}

/// `pointer` is NULL, or points to as many bytes as its `size` says.
#[inline(always)]
pub(crate) unsafe fn read<T: Versioned>(pointer: *const T) -> Result<T, Failure> {
    // SAFETY: the caller's promise.
    unsafe { Ok(copy(pointer, check_size(pointer)?)) }
}

/// [`read`], where NULL means the defaults.
pub(crate) unsafe fn read_options<T: Versioned>(pointer: *const T) -> Result<T, Failure> {
    // SAFETY: the caller's promise.
    if pointer.is_null() { Ok(T::empty()) } else { unsafe { read(pointer) } }
}

/// `first` is NULL, or points to `count` structs that are each as long as the first says, and that outlive the result.
pub(crate) unsafe fn read_array<T: Versioned>(
    first: *const T,
    count: usize,
) -> Result<impl Iterator<Item = T>, Failure> {
    // SAFETY: the caller's promise.
    let size = unsafe { check_size(first) }?;
    // SAFETY: the same.
    Ok((0..count).map(move |index| unsafe { copy(first.byte_add(index * size), size) }))
}

/// A caller's struct whose size has been checked. Make it before the call, so that a bad one changes no count.
pub(crate) struct Destination<T> {
    pointer: *mut T,
    size: usize,
}

impl<T: Versioned> Destination<T> {
    /// `pointer` is NULL, or points to as many bytes as its `size` says, for as long as the result lives.
    #[inline(always)]
    pub(crate) unsafe fn new(pointer: *mut T) -> Result<Self, Failure> {
        // SAFETY: the caller's promise.
        Ok(Self { pointer, size: unsafe { check_size(pointer) }? })
    }

    /// What the caller has put in it.
    pub(crate) fn read(&self) -> T {
        // SAFETY: `new` checked the size.
        unsafe { copy(self.pointer, self.size) }
    }

    /// Writes every field that the caller's struct has, except its `size`.
    #[inline(always)]
    pub(crate) fn write(self, value: T) {
        // SAFETY: `new` checked the size, and no more is written than that.
        unsafe {
            if self.size >= size_of::<T>() {
                self.pointer.write(value);
            } else {
                self.pointer.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), self.size);
            }
            *self.pointer.cast() = self.size as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It has gained `added` since its first release.
    #[repr(C)]
    #[derive(Debug, PartialEq)]
    struct Grown {
        size: u32,
        original: u32,
        added: u32,
    }
    versioned!(Grown, 8);

    #[test]
    fn an_older_struct_is_read_and_written_only_as_far_as_its_size() {
        let mut two_old_structs = [8u32, 1, 8, 2];
        let first = two_old_structs.as_mut_ptr().cast::<Grown>();
        // SAFETY: there are two structs of 8 bytes.
        unsafe {
            let all: Vec<_> = read_array(first, 2).ok().unwrap().map(|it| (it.original, it.added)).collect();
            assert_eq!(all, [(1, 0), (2, 0)]);
            Destination::new(first).ok().unwrap().write(Grown { size: 12, original: 5, added: 6 });
        }
        assert_eq!(two_old_structs, [8, 5, 8, 2]);
    }

    #[test]
    fn a_newer_struct_keeps_its_size_and_the_fields_that_are_unknown_here() {
        let mut newer = [16u32, 1, 2, 3];
        // SAFETY: it has 16 bytes.
        unsafe { Destination::new(newer.as_mut_ptr().cast()) }.ok().unwrap().write(Grown::empty());
        assert_eq!(newer, [16, 0, 0, 3]);
    }

    #[test]
    fn a_size_that_no_release_had_is_refused() {
        // SAFETY: only the size is read.
        assert!(unsafe { read([4u32].as_ptr().cast::<Grown>()) }.is_err());
    }
}
