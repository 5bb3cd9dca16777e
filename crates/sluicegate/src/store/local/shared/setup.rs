//! Getting a file to the point where its table can be used.
//!
//! One process does that, under the maker's lock, while the others wait. A new table gets the records of whatever came
//! before it: an older or damaged table in the same file, a default file that was deleted, and the saved records. Each step
//! can be repeated, so the next process finishes the work of one that is killed.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::attachment::{Attachment, TOKENS, default_size, is_cut};
use super::default_file::DefaultFile;
use super::descriptor::open_regular;
use super::header::{ALIGNMENT, Description, Earlier, Header, Start, State};
use super::old_table::OldTable;
use super::opening::{Unopened, Unusable};
use super::reboot;
use super::version_1::{self, Version1};
use crate::os::{self, file, lock, mapping};
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;
use crate::store::local::table::{CONTROL, Control, Host, Latch, Layout, MIN_SIZE};
use crate::store::url::SharedFile;

/// The byte that the file's maker locks. No token is 0.
const MAKER: u64 = 0;
/// How long a call that is under way in the earlier table is waited for. After that its process is taken to be stopped.
const LAST_CALL: Duration = Duration::from_secs(1);
/// A maker writes to the file all the time. After this long without a write, others stop waiting for it.
const SILENCE: Duration = Duration::from_secs(2);
/// A damaged file is kept only if that takes no more than one part in this many of the free room.
const KEPT_SHARE: u64 = 4;

pub(super) struct Setup<'a> {
    pub(super) wanted: &'a SharedFile,
    pub(super) timeout: Duration,
    pub(super) default_file: Option<&'a DefaultFile>,
    /// The table that this process used until now.
    pub(super) former: Option<&'a Attachment>,
}

enum Found {
    Nothing,
    Header(Header),
    Outdated(Earlier),
    Damaged(Earlier),
}

impl Setup<'_> {
    /// Called inside the fork gate, so that no child inherits a locked descriptor. Adds what is to be logged to `notices`.
    pub(super) fn open(&self, notices: &mut Vec<String>) -> Result<Attachment, Unopened> {
        let path = &self.wanted.path;
        let may_make = self.wanted.may_make || self.default_file.is_some_and(DefaultFile::has_records);
        let file = open_regular(self.wanted, may_make)?;
        self.attach_to(&file, notices).map_err(|why| match why {
            // A file that was deleted meanwhile is no reason to fail.
            Unusable::Io(_) if file::status(&file).is_ok_and(|own| own.is_deleted) => {
                Unopened::NotYet(why.at(path).into())
            }
            why => why.at(path),
        })
    }

    fn attach_to(&self, file: &File, notices: &mut Vec<String>) -> Result<Attachment, Unusable> {
        // A maker may be half way through a change, so only a ready table is believed without its lock.
        if let Ok(Found::Header(header @ Header { state: State::Ready, .. })) = self.examine(file) {
            let table = Attachment::new(file, header, self.wanted, self.timeout)?;
            if self.own_former_file(file)?.is_none()
                && !reboot::is_unchecked(&table)
                && !self.default_file.is_some_and(|it| it.saved.has_news_for(&table))
            {
                return Ok(table);
            }
        }
        if !lock::try_lock(file, MAKER)? {
            let is_in_progress = !self.wanted.is_cache && was_written_within(file, SILENCE)?;
            return Err(Unusable::BeingMade { is_in_progress });
        }
        let made = self.turn_to_move(file).and_then(|_turn| self.make(file, notices));
        lock::unlock(file, MAKER)?;
        made
    }

    /// If a file is deleted while it is being filled, its maker still has some of the records. A process that can't look
    /// into that one must not take the rest to yet another file, and count there without them.
    fn turn_to_move(&self, file: &File) -> Result<Option<File>, Unusable> {
        let former = self.former.filter(|_| os::is_portable()).and_then(Attachment::file);
        let turn = self.default_file.filter(|_| former.is_some()).and_then(DefaultFile::begin_moving);
        match (turn, former) {
            (Some((_, true)), Some(former))
                if was_written_within(file, SILENCE)? || was_written_within(&former, SILENCE)? =>
            {
                Err(Unusable::BeingMade { is_in_progress: true })
            }
            (turn, _) => Ok(turn.map(|(folder, _)| folder)),
        }
    }

    fn examine(&self, file: &File) -> Result<Found, Unusable> {
        Ok(match Header::read(file, self.wanted.is_cache)? {
            Start::Nothing => Found::Nothing,
            // The default path is ours, and the file is this user's own.
            Start::Foreign if self.default_file.is_some() => Found::Damaged(self.first_table()),
            Start::Foreign => return Err(Unusable::Foreign),
            Start::LaterVersion(version) => return Err(Unusable::LaterVersion(version)),
            Start::Damaged => Found::Damaged(self.first_table()),
            Start::Version1(words) => match version_1::examine(words, file.metadata()?.len()) {
                (Version1::Unmade, _) => Found::Nothing,
                (Version1::Whole, size) => Found::Outdated(Earlier::Version1 { size }),
                (Version1::Damaged, size) => Found::Damaged(Earlier::Version1 { size }),
            },
            Start::Header(header) if header.state == State::Making => Found::Header(header),
            Start::Header(header) => {
                let earlier = Earlier::Table { base: header.base };
                match Description::read(file, header.base)? {
                    _ if self.former.is_some_and(|former| former.found_damage_in(&header)) => {
                        Found::Damaged(earlier)
                    }
                    Some(Description { layout, .. }) if !is_whole(file, header.base, layout)? => {
                        Found::Damaged(earlier)
                    }
                    // It was copied from a machine that maps smaller pages.
                    Some(Description { layout, .. }) if layout.page < mapping::granularity() => {
                        Found::Outdated(earlier)
                    }
                    Some(_) => Found::Header(header),
                    None => Found::Damaged(earlier),
                }
            }
        })
    }

    /// Where to look for a table that no header tells of.
    fn first_table(&self) -> Earlier {
        Earlier::Table { base: self.former.map_or(0, |former| former.header().base) }
    }

    fn make(&self, file: &File, notices: &mut Vec<String>) -> Result<Attachment, Unusable> {
        let mut header = self.begin(file)?;
        let former_files = self.former_files(file, header.state != State::Ready)?;
        let formers = former_files.iter().map(stop_former).collect::<Result<Vec<_>, _>>()?;
        // A process whose descriptors can't be seen from here brings its file's records within a quarter of a second.
        let is_same_file =
            self.former.is_some_and(|it| file::status(file).is_ok_and(|own| it.file_id() == own.id));
        let lacks_records = header.state != State::Ready && header.earlier.is_none() && formers.is_empty();
        if lacks_records
            && !is_same_file
            && self.default_file.is_some_and(DefaultFile::has_other_users)
            && was_written_within(file, SILENCE)?
        {
            return Err(Unusable::BeingMade { is_in_progress: self.former.is_some() });
        }
        if header.state == State::Making {
            header = self.create_table(file, header, formers.first())?;
        }

        let table = Attachment::new(file, header, self.wanted, self.timeout)?;
        let is_new = header.state == State::Filling;
        let last_call_before_reboot =
            (!is_new && reboot::is_unchecked(&table)).then(|| reboot::last_call(&table));
        if last_call_before_reboot.is_some() && reboot::is_torn(&table) {
            table.note_damage();
            Setup { former: Some(&table), ..*self }.begin(file)?;
            return self.make(file, notices);
        }
        if let Some(earlier) = header.earlier.filter(|_| is_new) {
            if !self.wanted.is_cache {
                let old = OldTable::new(file, earlier, header.base, *table.region().layout())?;
                old.copy_to(&table, true).map_err(unfilled)?;
            }
            let _ = file::punch(file, size_of::<[u64; 8]>() as u64..header.base);
        }
        for (old, old_file) in formers.iter().zip(&former_files) {
            let is_deleted = file::status(old_file)?.is_deleted;
            old.copy_to(&table, is_deleted).map_err(unfilled)?;
            if is_deleted {
                header.retired().write(old_file)?;
            }
        }
        if let Some(default_file) = self.default_file {
            let lacks_them = is_new && formers.is_empty()
                || last_call_before_reboot.is_some_and(|time| default_file.saved.were_saved_after(time));
            // If this fails, the next save tries again before it replaces them, and reports why it can't.
            notices.extend(default_file.saved.restore(&table, lacks_them).ok().flatten());
        }
        reboot::note_checked(&table);
        if is_new {
            Header { state: State::Ready, ..header }.write(file)?;
            notices.extend(header.was_damaged.then(|| self.damage_notice()));
        }
        Ok(table)
    }

    /// The file's header. If its table is to be replaced, this has every process leave that at its next call.
    fn begin(&self, file: &File) -> Result<Header, Unusable> {
        let is_cache = self.wanted.is_cache;
        let (earlier, was_damaged) = match self.examine(file)? {
            Found::Header(header) => return Ok(header),
            Found::Nothing => return Ok(Header::new(is_cache, State::Making, 0, None)?),
            _ if is_cache && std::fs::remove_file(&self.wanted.path).is_ok() => {
                return Err(Unusable::Discarded);
            }
            // Windows deletes no file that is open, so the cache gets an empty table after the last.
            Found::Outdated(earlier) | Found::Damaged(earlier) if is_cache => (earlier, false),
            Found::Outdated(_) if !self.wanted.may_make && lock::has_locks(file, TOKENS)? => {
                return Err(Unusable::InOlderHands);
            }
            // Older processes can go on with the file until there is room.
            Found::Outdated(_) if !has_room_to_replace(file, self.wanted.size) => {
                return Err(io::Error::from(io::ErrorKind::StorageFull).into());
            }
            Found::Outdated(earlier) => (earlier, false),
            Found::Damaged(earlier) => {
                let _ = self.set_aside(file);
                (earlier, true)
            }
        };
        let header = Header { was_damaged, ..Header::new(is_cache, State::Making, 0, Some(earlier))? };
        header.write(file)?;
        Ok(header)
    }

    /// The default file that this process used until it was deleted or moved, unless its records have been taken over.
    fn own_former_file(&self, file: &File) -> io::Result<Option<File>> {
        let id = file::status(file)?.id;
        let former = self.former.filter(|former| self.default_file.is_some() && former.file_id() != id);
        Ok(former.and_then(Attachment::file).filter(has_records))
    }

    /// That file and, for a table that `is_new`, any other deleted default file that one of this user's processes has
    /// open. Such a process may be stopped, or have made no call and so have no thread to notice.
    fn former_files(&self, file: &File, is_new: bool) -> io::Result<Vec<File>> {
        let mut files = Vec::from_iter(self.own_former_file(file)?);
        if is_new && self.default_file.is_some_and(DefaultFile::has_other_users) {
            files.extend(file::deleted_from(&self.wanted.path, file)?.into_iter().filter(has_records));
        }
        let mut seen = HashSet::new();
        files.retain(|old| file::status(old).is_ok_and(|found| seen.insert(found.id)));
        Ok(files)
    }

    /// Makes an empty table, after the earlier one if there is one.
    fn create_table(
        &self,
        file: &File,
        making: Header,
        former: Option<&OldTable>,
    ) -> Result<Header, Unusable> {
        let (is_cache, len) = (self.wanted.is_cache, file.metadata()?.len());
        let mut description =
            Description::new(self.wanted.size.unwrap_or_else(|| default_size(file)), is_cache)?;
        let earlier =
            making.earlier.map(|it| OldTable::new(file, it, len, description.layout)).transpose()?;
        // Processes that have yet to notice still touch the earlier table's latches, even if the file was cut there.
        let base = match making.earlier {
            None => 0,
            Some(Earlier::Version1 { size }) => size.max(len).next_multiple_of(ALIGNMENT),
            Some(Earlier::Table { base }) => (base + 1).max(len).next_multiple_of(ALIGNMENT),
        };
        earlier.as_ref().map(|old| await_last_calls(old, file)).transpose()?;

        let (control, before) = (Control::default(), earlier.as_ref().or(former));
        control.created_at.store(Clock::Wall.now(), Relaxed);
        // Overflow records mean something only under the same hash and shards.
        if let Some(Description { seed, layout }) = before.and_then(|old| old.description) {
            (description.seed, description.layout.shards) = (seed, layout.shards);
        }
        if let Some(old) = before.map(OldTable::control).transpose()?.flatten() {
            control
                .size
                .store(Some(old.size.into_inner()).filter(|&size| size >= MIN_SIZE).unwrap_or(0), Relaxed);
            if earlier.is_none() {
                control.created_at.store(old.created_at.into_inner(), Relaxed);
                control.restored_until.store(old.restored_until.into_inner(), Relaxed);
            }
        }
        let layout = description.layout;
        control.length.store(layout.size_with(1), Relaxed);

        let header = Header {
            was_damaged: making.was_damaged,
            ..Header::new(is_cache, State::Filling, base, making.earlier)?
        };
        let write = |words: &[u64], at| file::write_at(file, bytemuck::cast_slice(words), base + at);
        let start_afresh =
            || if base == 0 { file.set_len(0).and_then(|()| making.write(file)) } else { Ok(()) };
        file::allow_holes(file);
        let made = start_afresh()
            .and_then(|()| file::write_zeros(file, base + CONTROL..base + layout.size_with(1)))
            .and_then(|()| description.write(file, base))
            .and_then(|()| write(&control.into_words(), CONTROL))
            .and_then(|()| write(&Latch::NEW.repeat(layout.shards), layout.latch_at(0)))
            .and_then(|()| header.write(file));
        if made.is_err() {
            file.set_len(if base == 0 { 0 } else { len })?;
        }
        Ok(made.map(|()| header)?)
    }

    /// Keeps a copy of the file beside it, in place of any earlier copy.
    fn set_aside(&self, file: &File) -> io::Result<()> {
        let path = kept_path(&self.wanted.path);
        let _ = std::fs::remove_file(&path);
        if file::status(file)?.room > file::space_of(file)?.free / KEPT_SHARE {
            return Err(io::ErrorKind::StorageFull.into());
        }
        file::copy_sparsely(file, &file::create_private(&path)?)
            .inspect_err(|_| _ = std::fs::remove_file(&path))
    }

    fn damage_notice(&self) -> String {
        let (path, kept) = (&self.wanted.path, kept_path(&self.wanted.path));
        let copy = match kept.exists() {
            true => format!("a copy of the damaged file is at {kept:?}, which you may delete"),
            false => "no copy of the damaged file could be kept".to_owned(),
        };
        format!(
            "{path:?} was damaged, and has been rebuilt from the records that could still be read; {copy}"
        )
    }
}

/// Whether a file's file system has room for a new table, and for a few shards to be in both tables at once.
pub(super) fn has_room_to_replace(file: &File, size: Option<u64>) -> bool {
    let has_room = || -> io::Result<bool> {
        let new = Description::new(size.unwrap_or_else(|| default_size(file)), false)?.layout;
        Ok(file::space_of(file)?.free >= new.size_with(1) + file::status(file)?.room / 16)
    };
    has_room().unwrap_or(true)
}

/// False for a former default file whose records have been taken over, or that another release is using.
fn has_records(file: &File) -> bool {
    let start = Header::read(file, false);
    let is_taken = matches!(start, Ok(Start::Header(Header { state: State::Making, earlier: None, .. })));
    !is_taken && !matches!(start, Ok(Start::Nothing | Start::Version1(_) | Start::LaterVersion(_)))
}

/// Has every process leave a former default file, if that is deleted. One that was moved is somebody's to keep.
fn stop_former(file: &File) -> Result<OldTable<'_>, Unusable> {
    // It was deleted while it was being filled.
    if lock::is_locked(file, MAKER)? && was_written_within(file, SILENCE)? {
        return Err(Unusable::BeingMade { is_in_progress: true });
    }
    let (earlier, is_stopped) = match Header::read(file, false)? {
        Start::Header(Header { state: State::Making, earlier: Some(earlier), .. }) => (earlier, true),
        Start::Header(header) => (Earlier::Table { base: header.base }, false),
        _ => (Earlier::Table { base: 0 }, false),
    };
    let old = OldTable::new(file, earlier, u64::MAX, Description::new(default_size(file), false)?.layout)?;
    if file::status(file)?.is_deleted {
        if !is_stopped {
            Header::new(false, State::Making, 0, Some(earlier))?.write(file)?;
        }
        await_last_calls(&old, file)?;
    }
    Ok(old)
}

fn kept_path(path: &Path) -> PathBuf {
    [path.as_os_str(), ".damaged".as_ref()].into_iter().collect::<std::ffi::OsString>().into()
}

/// Whether the file is as long as its table, and has all of its latches.
fn is_whole(file: &File, base: u64, layout: Layout) -> io::Result<bool> {
    let mut latches = vec![[0; 8]; layout.shards];
    file::read_at(file, bytemuck::cast_slice_mut(&mut latches), base + layout.latch_at(0))?;
    let length = || {
        let mut words = [0; Control::WORDS];
        file::read_at(file, bytemuck::cast_slice_mut(&mut words), base + CONTROL)?;
        Ok(Control::from_words(words).length.into_inner().max(layout.size_with(1)))
    };
    Ok(latches.into_iter().all(Latch::is_in) && !is_cut(file, base, length)?)
}

fn await_last_calls(old: &OldTable, file: &File) -> Result<(), Unusable> {
    match old.is_idle()? || !was_written_within(file, LAST_CALL)? {
        true => Ok(()),
        false => Err(Unusable::BeingMade { is_in_progress: true }),
    }
}

fn was_written_within(file: &File, time: Duration) -> io::Result<bool> {
    let since = SystemTime::now().duration_since(file.metadata()?.modified()?);
    Ok(since.unwrap_or_else(|ahead| ahead.duration()) < time)
}

/// Why records could not be added to a table. They stay where they are, for the next attempt.
fn unfilled(failure: TableFailure) -> Unusable {
    match failure {
        TableFailure::Full => io::Error::from(io::ErrorKind::StorageFull).into(),
        TableFailure::LockHeld(_) => Unusable::BeingMade { is_in_progress: false },
        failure => io::Error::other(failure).into(),
    }
}
