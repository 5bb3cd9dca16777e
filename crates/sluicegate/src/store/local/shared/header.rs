//! A shared file's first words: making a new file, and refusing one that isn't ours.

use std::fs::File;
use std::io;
use std::path::Path;

use siphasher::sip::SipHasher13;

use crate::Error;
use crate::os::file;
use crate::store::local::table::{JOURNAL_WORDS, Layout, MAX_SIZE, MIN_SIZE};

const MAGIC: u64 = u64::from_le_bytes(*b"SLUICEGT");
const CACHE_MAGIC: u64 = u64::from_le_bytes(*b"SLUICECP");
const VERSION: u64 = 1;
const MAKING: u64 = u64::from_le_bytes(*b"making..");
const READY: u64 = u64::from_le_bytes(*b"ready...");
/// Which word is the checksum. It differs for each file that is made.
pub(super) const CHECKSUM: usize = 5;
/// The byte that the file's maker locks. No token is 0.
const MAKER: u64 = 0;

#[derive(Clone, Copy)]
pub(super) struct Header {
    magic: u64,
    pub(super) size: u64,
    pub(super) seed: [u64; 2],
}

/// Why a file can't be used.
pub(super) enum Unusable {
    Io(io::Error),
    BeingMade,
    Foreign,
    Version(u64),
    Damaged(&'static str),
}

impl From<io::Error> for Unusable {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Unusable {
    pub(super) fn at(self, path: &Path) -> Error {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::StorageFull => Error::store(format!(
                "there is no room for the shared file {path:?}: free some, or give a smaller size= or another path"
            )),
            Self::Io(error) => Error::store(format!("can't use the shared file {path:?}: {error}")),
            Self::BeingMade => Error::store(format!(
                "can't use the shared file {path:?}: another process is still making it, and may be stopped"
            )),
            Self::Foreign => Error::config(format!(
                "{path:?} is not a Sluicegate file, so it is left alone: give another path"
            )),
            Self::Version(version) => Error::config(format!(
                "{path:?} has format version {version}, and this release reads version {VERSION}: upgrade, or give another path"
            )),
            Self::Damaged(how) => Error::store(format!(
                "the shared file {path:?} is damaged ({how}): delete it to start afresh"
            )),
        }
    }
}

impl Header {
    /// Reads the header. If the file is empty, or its maker died, makes it `size` bytes long first.
    pub(super) fn read_or_make(file: &File, size: u64, is_cache: bool) -> Result<Self, Unusable> {
        let magic = if is_cache { CACHE_MAGIC } else { MAGIC };
        if let Ok(Some(header)) = Self::read(file, magic) {
            return Ok(header);
        }
        if !file::try_lock(file, MAKER)? {
            return Err(Unusable::BeingMade);
        }
        let header = Self::read(file, magic)
            .and_then(|header| header.map_or_else(|| Ok(Self::make(file, magic, size)?), Ok));
        file::unlock(file, MAKER)?;
        header
    }

    /// A cache's file takes its room as it fills. A store's takes all of it when it is made.
    pub(super) fn is_cache(&self) -> bool {
        self.magic == CACHE_MAGIC
    }

    pub(super) fn layout(&self) -> Layout {
        (if self.is_cache() { Layout::of_cache } else { Layout::new })(self.size, JOURNAL_WORDS)
    }

    pub(super) fn checksum(&self) -> u64 {
        SipHasher13::new().hash(bytemuck::cast_slice(&[
            self.magic,
            VERSION,
            self.size,
            self.seed[0],
            self.seed[1],
        ]))
    }

    /// Whether `words` are this header, of a file that is ready.
    pub(super) fn is_in(&self, words: [u64; 8]) -> bool {
        words == self.words(READY)
    }

    /// Whether `words` are this header, or what [`retire`](Self::retire) leaves of it, even half way.
    pub(super) fn was_in(&self, words: [u64; 8]) -> bool {
        let (ready, retired) = (self.words(READY), self.retired());
        (0..words.len()).all(|at| words[at] == ready[at] || words[at] == retired[at])
    }

    /// Has every process leave the file at its next call. One that still has a path to it, through a mount
    /// of the file itself, finds a file whose maker died, and makes it afresh.
    pub(super) fn retire(&self, file: &File) -> io::Result<()> {
        file::write_at(file, bytemuck::cast_slice(&self.retired()), 0)
    }

    fn retired(&self) -> [u64; 8] {
        Self { seed: self.seed.map(|word| !word), ..*self }.words(MAKING)
    }

    fn words(&self, state: u64) -> [u64; 8] {
        [self.magic, VERSION, self.size, self.seed[0], self.seed[1], self.checksum(), state, 0]
    }

    /// `None` if the file has yet to be made.
    fn read(file: &File, wanted_magic: u64) -> Result<Option<Self>, Unusable> {
        let len = file.metadata()?.len();
        let mut words = [0; 8];
        file::read_at(file, &mut bytemuck::cast_slice_mut(&mut words)[..len.min(64) as usize], 0)?;
        let [magic, version, size, seed @ .., _, _, _] = words;
        let header = Self { magic, size, seed };
        match () {
            _ if len == 0 => Ok(None),
            _ if magic != wanted_magic => Err(Unusable::Foreign),
            _ if len < 64 => Err(Unusable::Damaged("it was cut short")),
            _ if version != VERSION => Err(Unusable::Version(version)),
            _ if words == header.words(MAKING) => Ok(None),
            _ if !header.is_in(words) || !(MIN_SIZE..=MAX_SIZE).contains(&size) => {
                Err(Unusable::Damaged("its header doesn't match its checksum"))
            }
            _ if len != size => Err(Unusable::Damaged("its length has changed")),
            _ => Ok(Some(header)),
        }
    }

    fn make(file: &File, magic: u64, size: u64) -> io::Result<Self> {
        let header = Self { magic, size, seed: [getrandom::u64()?, getrandom::u64()?] };
        let write = |words: &[u64], offset| file::write_at(file, bytemuck::cast_slice(words), offset);
        let (offset, latches) = header.layout().new_latches();
        let made = file
            .set_len(0)
            .and_then(|()| write(&header.words(MAKING), 0))
            .and_then(|()| header.reserve(file))
            .and_then(|()| write(&latches, offset))
            .and_then(|()| write(&header.words(READY), 0));
        if made.is_err() {
            file.set_len(0)?;
        }
        made.map(|()| header)
    }

    fn reserve(&self, file: &File) -> io::Result<()> {
        if !self.is_cache() {
            return file::reserve(file, self.size);
        }
        file.set_len(self.size)?;
        self.layout().first_touched(JOURNAL_WORDS).try_for_each(|bytes| file::fill_range(file, bytes))
    }
}
