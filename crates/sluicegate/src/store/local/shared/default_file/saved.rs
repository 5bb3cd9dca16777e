//! The file in the user's state folder that holds the default store's long-lived records. `docs/internals/formats.md` has its layout.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use siphasher::sip::SipHasher13;
use sluicegate_core::bounds::SECOND;
use sluicegate_core::record::Record;

use super::super::attachment::Attachment;
use crate::model::identity::{Id, MAX_STORED_KEY, Name};
use crate::os::{defaults, file};
use crate::runtime::clock::Clock;
use crate::store::backend::Cursor;
use crate::store::local::table::{self, Host, Stored, Wanted};

const MAGIC: u64 = u64::from_le_bytes(*b"SLUICESV");
const VERSION: u64 = 1;
/// Records that have less than this long to live are not worth a write to disk.
const LONG: u64 = 3600 * SECOND;
/// No node is longer.
const MAX_RECORD: usize = 1 << 17;

pub(in crate::store) struct SavedRecords {
    /// `None` if the user has no state folder.
    path: Option<PathBuf>,
}

/// The saved records, after their header.
struct Opened {
    reader: BufReader<File>,
    saved_at: u64,
    /// The sum of the entries' hashes, which doesn't depend on their order.
    digest: u64,
}

impl SavedRecords {
    /// This reads the environment, which only a calling thread may do safely.
    pub(super) fn of_this_user() -> Self {
        Self { path: defaults::saved_records() }
    }

    pub(in crate::store) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub(super) fn exists(&self) -> bool {
        matches!(self.open(), Ok(Some(_)))
    }

    pub(in crate::store) fn were_saved_after(&self, time: u64) -> bool {
        matches!(self.open(), Ok(Some(opened)) if opened.saved_at > time)
    }

    /// Whether they were saved before this table began, and it doesn't have them yet. That happens when the process
    /// that made the table has another state folder.
    pub(in crate::store) fn has_news_for(&self, table: &Attachment) -> bool {
        matches!(self.open(), Ok(Some(opened)) if opened.is_news_for(table, false))
    }

    /// Adds them to a table, unless it has them already. One that `lacks_them`, as a new table does, gets
    /// them whatever the clock says.
    ///
    /// A file that is damaged gives what comes before the damage, and a line to log.
    pub(in crate::store) fn restore(
        &self,
        table: &Attachment,
        lacks_them: bool,
    ) -> io::Result<Option<String>> {
        let Some(mut opened) = self.open()?.filter(|opened| opened.is_news_for(table, lacks_them)) else {
            return Ok(None);
        };
        let (now, mut name) = (Clock::Wall.now(), None::<Name>);
        let mut digest = 0_u64;
        while let Some((text, key, record)) = opened.next()? {
            name = name.filter(|name| name.text.as_bytes() == text).or_else(|| Name::stored(&text));
            let (Some(name), Ok(expiry)) = (&name, Record::new(&record).and_then(Record::expiry)) else {
                break;
            };
            digest = digest.wrapping_add(SipHasher13::new().hash(&entry_of(&text, &key, &record)));
            if expiry > now {
                let stored = Stored { id: Id { name, key: &key }, record: &record, overflow_in: None };
                table::import(table, stored).map_err(io::Error::other)?;
            }
        }
        table.region().control().restored_until.fetch_max(opened.saved_at, Relaxed);
        let path = self.path().filter(|_| digest != opened.digest);
        Ok(path.map(|path| {
            format!("the saved records in {path:?} are damaged, so some quotas and blocks may be lost")
        }))
    }

    /// Replaces them with a table's, unless those are the same. There is no file until there has been a record to save.
    pub(super) fn replace(&self, table: &Attachment) -> io::Result<()> {
        self.restore(table, false)?;
        let created_at = table.region().control().created_at.load(Relaxed);
        let (saved_at, mut digest) = (Clock::Wall.now().max(created_at), 0_u64);
        let (mut draft, mut cursor) = (None::<Draft>, Some(Cursor::default()));
        while let Some(batch) = cursor {
            let records;
            (records, cursor) =
                table::list(table, &Clock::Wall, Wanted::Lasting(LONG), batch).map_err(io::Error::other)?;
            for entry in records.iter().map(|it| entry_of(it.name.as_bytes(), &it.key, it.words())) {
                let draft = match &mut draft {
                    Some(draft) => draft,
                    None => draft.insert(Draft::new(self.path().ok_or_else(no_folder)?)?),
                };
                draft.writer.write_all(&entry)?;
                digest = digest.wrapping_add(SipHasher13::new().hash(&entry));
            }
        }
        // A table that was replaced meanwhile may have shown nothing of its records.
        if !table.is_intact() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let (old, Some(path)) = (self.open()?, self.path()) else { return Ok(()) };
        if old.map_or(draft.is_none(), |old| old.digest == digest) {
            return Ok(());
        }
        // Even with no record it has a time, which keeps an older file in another state folder from being restored.
        draft.map_or_else(|| Draft::new(path), Ok)?.publish(path, [MAGIC, VERSION, saved_at, digest])
    }

    /// Finds out whether they could be saved, and leaves nothing behind but the folder.
    pub(in crate::store) fn check(&self) -> io::Result<()> {
        self.open()?;
        Draft::new(&self.path().ok_or_else(no_folder)?.with_extension("check")).map(drop)
    }

    /// `None` if there is no file that this user saved. One of a later release is an error, and is left alone.
    fn open(&self) -> io::Result<Option<Opened>> {
        let Some(Ok(file)) = self.path().map(file::open_to_read) else { return Ok(None) };
        let is_own = file::status(&file)?.is_regular && file::other_owner(&file)?.is_none();
        let (mut reader, mut header) = (BufReader::new(file), [0; 4]);
        if !is_own || !fill(&mut reader, &mut header)? {
            return Ok(None);
        }
        match header {
            [MAGIC, VERSION, saved_at, digest] => Ok(Some(Opened { reader, saved_at, digest })),
            [MAGIC, version, ..] => Err(io::Error::other(format!(
                "the file there has format version {version}, and this release reads version {VERSION}"
            ))),
            _ => Ok(None),
        }
    }
}

/// A name, a key and a record.
type Entry = (Vec<u8>, Vec<u8>, Vec<u64>);

impl Opened {
    fn is_news_for(&self, table: &Attachment, lacks_them: bool) -> bool {
        let control = table.region().control();
        self.saved_at > control.restored_until.load(Relaxed)
            && (lacks_them || self.saved_at < control.created_at.load(Relaxed))
    }

    fn next(&mut self) -> io::Result<Option<Entry>> {
        let mut lengths = [0];
        let has_lengths = fill(&mut self.reader, &mut lengths)?;
        let [name, key, record] = [0, 16, 32].map(|shift| (lengths[0] >> shift) as usize);
        let (name, key) = (name as u16 as usize, key as u16 as usize);
        if !has_lengths || key > MAX_STORED_KEY || record > MAX_RECORD {
            return Ok(None);
        }
        let (mut text, mut record) = (vec![0; (name + key).div_ceil(8)], vec![0; record]);
        let is_whole = fill(&mut self.reader, &mut text)? && fill(&mut self.reader, &mut record)?;
        let text: &[u8] = bytemuck::cast_slice(&text);
        Ok(is_whole.then(|| (text[..name].to_vec(), text[name..][..key].to_vec(), record)))
    }
}

fn entry_of(name: &[u8], key: &[u8], words: &[u64]) -> Vec<u8> {
    let lengths = name.len() as u64 | (key.len() as u64) << 16 | (words.len() as u64) << 32;
    let mut entry = [&lengths.to_le_bytes(), name, key].concat();
    entry.resize(entry.len().next_multiple_of(8), 0);
    entry.extend(bytemuck::cast_slice(words));
    entry
}

/// False if the file ends first.
fn fill(reader: &mut impl Read, words: &mut [u64]) -> io::Result<bool> {
    match reader.read_exact(bytemuck::cast_slice_mut(words)) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        result => result.map(|()| true),
    }
}

fn no_folder() -> io::Error {
    io::Error::other("this user has no home folder")
}

/// The next file, while it is being written. It is deleted unless it is published.
struct Draft {
    path: PathBuf,
    writer: BufWriter<File>,
}

impl Draft {
    fn new(published: &Path) -> io::Result<Self> {
        published.parent().map(file::create_private_folder).transpose()?;
        let mut path = published.to_owned();
        path.as_mut_os_string().push(".new");
        // A process that was killed may have left one.
        let _ = fs::remove_file(&path);
        let mut writer = BufWriter::with_capacity(64 << 10, file::create_private(&path)?);
        writer.write_all(&[0; 32]).map(|()| Self { path, writer })
    }

    /// A power cut leaves the old file or the new.
    fn publish(mut self, path: &Path, header: [u64; 4]) -> io::Result<()> {
        self.writer.flush()?;
        file::write_at(self.writer.get_ref(), bytemuck::cast_slice(&header), 0)?;
        self.writer.get_ref().sync_data()?;
        fs::rename(std::mem::take(&mut self.path), path)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
