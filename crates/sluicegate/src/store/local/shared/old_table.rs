//! A table that is being replaced: one of version 1, a damaged one, or one in a default file that was deleted.
//!
//! It is read from the file a shard at a time, and never mapped, so nothing in it has to be trusted.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::attachment::{Attachment, is_dead};
use super::header::{Description, Earlier};
use super::version_1;
use crate::os::file;
use crate::store::backend::TableFailure;
use crate::store::local::table::{
    self, Area, CONTROL, Control, HEAP, HeapCopy, JOURNAL_WORDS, Latch, Layout, MAX_SIZE, Stored,
};

/// Where a shard's parts are in the file.
pub(super) struct OldShard {
    pub(super) latch: u64,
    pub(super) journal: u64,
    /// The words that its nodes' offsets count, in order. The file may end before they do.
    pub(super) spans: Vec<Range<u64>>,
    pub(super) first_block: usize,
    /// Which word says how far the blocks reach, if what lies beyond them can look like records.
    pub(super) top_at: Option<usize>,
}

pub(super) struct OldTable<'a> {
    file: &'a File,
    /// `None` for version 1, and if it is damaged.
    pub(super) description: Option<Description>,
    /// Where its control words are, if it has any that can be trusted.
    control: Option<u64>,
    shards: Vec<OldShard>,
}

impl<'a> OldTable<'a> {
    /// The table ends at `end`, or before. If its description is damaged, it is taken to have the `usual` layout.
    pub(super) fn new(file: &'a File, earlier: Earlier, end: u64, usual: Layout) -> io::Result<Self> {
        let base = match earlier {
            Earlier::Version1 { size } => {
                return Ok(Self { file, description: None, control: None, shards: version_1::shards(size) });
            }
            Earlier::Table { base } => base,
        };
        let description = Description::read(file, base)?;
        let layout = description.map_or(usual, |description| description.layout);
        let shard = |number| {
            let heap = Layout::padding(number)..layout.bytes(Area::Heap, layout.units_within(MAX_SIZE * 2));
            let spans = layout
                .spans(number, Area::Heap, heap)
                .map(|span| base + span.start..end.min(base + span.end));
            OldShard {
                latch: base + layout.latch_at(number),
                journal: base + layout.journal_at(number),
                spans: spans.take_while(|span| !span.is_empty()).collect(),
                first_block: HEAP,
                top_at: None,
            }
        };
        let (control, shards) =
            (description.map(|_| base + CONTROL), (0..layout.shards).map(shard).collect());
        Ok(Self { file, description, control, shards })
    }

    /// Its control words, if they can be read.
    pub(super) fn control(&self) -> io::Result<Option<Control>> {
        self.control.map(|at| self.words(at).map(Control::from_words)).transpose()
    }

    /// Whether no living process is in the middle of a call.
    pub(super) fn is_idle(&self) -> io::Result<bool> {
        self.shards.iter().try_fold(true, |is_idle, shard| {
            let (holder, _) = Latch::read(self.words(shard.latch)?);
            Ok(is_idle && (holder == 0 || is_dead(self.file, holder)))
        })
    }

    /// Adds every record that can be read to another table. Doing that again changes nothing.
    ///
    /// `moves` frees each shard's room once its records are in the other table, so that both fit a small file system.
    pub(super) fn copy_to(&self, table: &Attachment, moves: bool) -> Result<(), TableFailure> {
        let is_alike = self.description.is_some_and(|own| own.hashes_like(table.description()));
        for (number, shard) in self.shards.iter().enumerate() {
            let heap = self.heap(shard).map_err(|error| table.failure(error))?;
            let top =
                shard.top_at.and_then(|at| heap.words().get(at)).map_or(usize::MAX, |&top| top as usize);
            heap.each_record(
                shard.first_block..shard.first_block.saturating_add(top),
                |id, hash| self.description.is_none_or(|own| own.hash(id) as u32 == hash),
                |id, record, is_overflow| match is_overflow {
                    true if !is_alike => Ok(()),
                    _ => table::import(
                        table,
                        Stored { id, record, overflow_in: is_overflow.then_some(number) },
                    ),
                },
            )?;
            if moves {
                // Where that can't be done, the room stays taken.
                shard.spans.iter().for_each(|span| _ = file::punch(self.file, span.clone()));
            }
        }
        Ok(())
    }

    fn heap(&self, shard: &OldShard) -> io::Result<HeapCopy> {
        let (len, mut words) = (self.file.metadata()?.len(), Vec::new());
        for span in shard.spans.iter().take_while(|span| span.start < len) {
            let (start, count) = (words.len(), (span.end.min(len) - span.start) as usize / 8);
            words.try_reserve_exact(count)?;
            words.resize(start + count, 0);
            file::read_at(self.file, bytemuck::cast_slice_mut(&mut words[start..]), span.start)?;
        }
        let journal: [u64; JOURNAL_WORDS] = self.words(shard.journal)?;
        let (_, journal_len) = Latch::read(self.words(shard.latch)?);
        Ok(HeapCopy::new(words, journal.get(..journal_len).unwrap_or_default()))
    }

    /// Zeros where the file has ended.
    fn words<const N: usize>(&self, at: u64) -> io::Result<[u64; N]> {
        let mut words = [0; N];
        file::read_at(self.file, bytemuck::cast_slice_mut(&mut words), at).map(|_| words)
    }
}
