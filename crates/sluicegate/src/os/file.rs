//! Opening, reading, writing and sizing a shared file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

pub(crate) use super::system::file::{
    allow_holes, create_private, create_private_folder, deleted_from, max_len, open, open_to_read,
    other_owner, path_from_url, path_in_url, punch, space_at, space_of, status, status_at,
};
use super::system::file::{create, read_some, write_some};

/// Which file a path or a descriptor leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    pub(super) volume: u64,
    pub(super) number: u64,
}

/// What the system says of a file.
pub(crate) struct Status {
    pub(crate) id: FileId,
    pub(crate) len: u64,
    /// The bytes that it takes, which leaves out its holes.
    pub(crate) room: u64,
    pub(crate) is_regular: bool,
    pub(crate) is_deleted: bool,
}

/// A file system's bytes. One that has no bound has a capacity of 0.
pub(crate) struct Space {
    pub(crate) capacity: u64,
    pub(crate) free: u64,
}

/// Tries to open it first, because Linux's `fs.protected_regular` refuses `O_CREAT` on another user's file.
pub(crate) fn open_or_create(path: &Path, mode: u32) -> io::Result<File> {
    match open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        result => return result,
    }
    match create(path, mode) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => open(path),
        result => result,
    }
}

/// Another `open` of a file, which has locks of its own. It fails if the path now leads elsewhere.
pub(crate) fn open_again(path: &Path, id: FileId) -> io::Result<File> {
    let file = open(path)?;
    if status(&file)?.id == id { Ok(file) } else { Err(io::Error::other("it was replaced")) }
}

/// Says how many bytes it read, which is fewer than asked for only at the file's end.
pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut done = 0;
    while done < bytes.len() {
        match read_some(file, &mut bytes[done..], offset + done as u64) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match write_some(file, &bytes[done..], offset + done as u64) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

const CHUNK: usize = 32 << 10;
static ZEROS: [u8; CHUNK] = [0; CHUNK];

pub(crate) fn write_zeros(file: &File, bytes: Range<u64>) -> io::Result<()> {
    if bytes.end > max_len() {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut starts = bytes.clone().step_by(CHUNK);
    starts.try_for_each(|at| write_at(file, &ZEROS[..(bytes.end - at).min(CHUNK as u64) as usize], at))
}

/// Copies a file's bytes to a new file, which has holes for its runs of zeros.
pub(crate) fn copy_sparsely(from: &File, to: &File) -> io::Result<()> {
    let (len, mut chunk) = (from.metadata()?.len(), vec![0; CHUNK]);
    allow_holes(to);
    to.set_len(len)?;
    for at in (0..len).step_by(CHUNK) {
        let count = read_at(from, &mut chunk, at)?;
        if chunk[..count] != ZEROS[..count] {
            write_at(to, &chunk[..count], at)?;
        }
    }
    Ok(())
}
