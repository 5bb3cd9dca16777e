//! Sorting any number of requests in a fixed amount of memory.
//!
//! Each full batch is sorted and set aside as a run in a temporary file, and the runs are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use crate::failure::Failure;

const BATCH: usize = 1 << 17;
/// The bytes of a request in the file.
const WIDTH: usize = 12;

#[derive(Clone, Copy)]
pub struct Request {
    pub client: u32,
    pub time: u64,
}

/// A request as one number, which sorts by client and then by time.
type Packed = u128;

#[derive(Default)]
pub struct Sorter {
    batch: Vec<Packed>,
    file: Option<File>,
    runs: Vec<Run>,
}

struct Run {
    /// What is in memory, the last request first.
    loaded: Vec<Packed>,
    /// The bytes of the file that have the rest.
    stored: Range<u64>,
}

impl Sorter {
    pub fn push(&mut self, request: Request) -> io::Result<()> {
        self.batch.push(Packed::from(request.client) << 64 | Packed::from(request.time));
        if self.batch.len() == BATCH { self.set_aside().map_err(with_advice) } else { Ok(()) }
    }

    fn set_aside(&mut self) -> io::Result<()> {
        self.batch.sort_unstable();
        let mut bytes = Vec::with_capacity(BATCH * WIDTH);
        self.batch.drain(..).for_each(|packed| bytes.extend_from_slice(&packed.to_le_bytes()[..WIDTH]));
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let start = self.runs.last().map_or(0, |run| run.stored.end);
        self.runs.push(Run { loaded: Vec::new(), stored: start..start + bytes.len() as u64 });
        file.write_all(&bytes)
    }

    pub fn finish(self) -> Result<Sorted, Failure> {
        let Self { mut batch, file, mut runs } = self;
        batch.sort_unstable_by_key(|&packed| Reverse(packed));
        runs.push(Run { loaded: batch, stored: 0..0 });
        let share = (BATCH.div_ceil(runs.len()) * WIDTH) as u64;
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.pop(file.as_ref(), share)?.map(|head| Reverse((head, index))));
        }
        Ok(Sorted { file, runs, share, heads })
    }
}

impl Run {
    fn pop(&mut self, file: Option<&File>, share: u64) -> Result<Option<Packed>, Failure> {
        if let Some(file) = file.filter(|_| self.loaded.is_empty()) {
            self.load(file, share).map_err(|error| Failure::Other(with_advice(error).to_string()))?;
        }
        Ok(self.loaded.pop())
    }

    fn load(&mut self, mut file: &File, share: u64) -> io::Result<()> {
        let mut bytes = vec![0; share.min(self.stored.end - self.stored.start) as usize];
        file.seek(SeekFrom::Start(self.stored.start))?;
        file.read_exact(&mut bytes)?;
        self.stored.start += bytes.len() as u64;
        self.loaded.extend(bytes.chunks_exact(WIDTH).rev().map(|stored| {
            let mut whole = [0; size_of::<Packed>()];
            whole[..WIDTH].copy_from_slice(stored);
            Packed::from_le_bytes(whole)
        }));
        Ok(())
    }
}

pub struct Sorted {
    file: Option<File>,
    runs: Vec<Run>,
    /// How many bytes a run loads at a time.
    share: u64,
    /// Each run's next request, and the run's position.
    heads: BinaryHeap<Reverse<(Packed, usize)>>,
}

impl Sorted {
    pub fn pop(&mut self) -> Result<Option<Request>, Failure> {
        let Some(mut head) = self.heads.peek_mut() else { return Ok(None) };
        let Reverse((packed, index)) = *head;
        match self.runs[index].pop(self.file.as_ref(), self.share)? {
            Some(next) => *head = Reverse((next, index)),
            None => drop(PeekMut::pop(head)),
        }
        Ok(Some(Request { client: (packed >> 64) as u32, time: packed as u64 }))
    }
}

fn with_advice(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "the file for sorting in {} failed: {error}; set TMPDIR to a folder with room for {WIDTH} bytes a line",
        std::env::temp_dir().display()
    ))
}
