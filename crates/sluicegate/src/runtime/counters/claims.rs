//! The file that a process counts in, and the cells that it has taken there.

use super::file::{CounterFile, Location, location};
use super::layout::{Cell, Owner, WORDS};
use super::series::{Kind, Series};
use crate::os::coarse_millis;
use crate::os::fork::{self, Gated};
use crate::runtime::clock::Clock;

/// How many of a series' cells are looked at for one whose process has died, before a new one is taken.
const CANDIDATES: usize = 16;
const FIRST_RETRY_MILLIS: u64 = 1000;

static PROCESS: Gated<Option<Process>> = Gated::new(None);

pub(super) struct Process {
    generation: u64,
    location: Location,
    /// `None` only if the system has refused memory too.
    file: Option<&'static CounterFile>,
    /// Why other processes don't see its counts, unless that was asked for.
    pub(super) trouble: Option<String>,
    /// After each failure the wait doubles, since a mapping that has failed keeps its addresses.
    retry_at: u64,
    retry_pause: u64,
    pub(super) claims: Vec<Claim>,
    /// The cells in `file` that no thread is using, each with its series' number.
    spare: Vec<(usize, &'static Cell)>,
}

pub(super) struct Claim {
    pub(super) cell: &'static Cell,
    pub(super) series: (Kind, u64, String),
    /// What earlier processes had counted in it.
    pub(super) inherited: [u64; WORDS],
}

/// A forked child starts afresh.
pub(super) fn with_process<R>(work: impl FnOnce(&mut Process) -> R) -> R {
    PROCESS.with(|process| {
        process.take_if(|process| process.generation != fork::generation());
        work(process.get_or_insert_with(|| Process {
            generation: fork::generation(),
            location: location(),
            file: None,
            trouble: None,
            retry_at: 0,
            retry_pause: FIRST_RETRY_MILLIS,
            claims: Vec::new(),
            spare: Vec::new(),
        }))
    })
}

impl Process {
    /// Opens it if there is none yet, or if the last has been deleted.
    pub(super) fn file(&mut self) -> Option<&'static CounterFile> {
        if !self.file.is_some_and(CounterFile::is_current) && coarse_millis() >= self.retry_at {
            let has_faulted = self.file.is_some_and(CounterFile::has_faulted);
            let opened = self.open();
            if opened.is_none() || has_faulted {
                self.retry_at = coarse_millis() + self.retry_pause;
                self.retry_pause *= 2;
            }
            if let Some(new) = opened.or_else(|| self.file.is_none().then(CounterFile::private)?.ok()) {
                self.file.replace(Box::leak(new.into())).inspect(|old| old.retire());
                self.spare.clear();
            }
        }
        self.file
    }

    fn open(&mut self) -> Option<CounterFile> {
        let path = self.location.path()?;
        let opened = CounterFile::open(&path, matches!(self.location, Location::Default));
        self.trouble = opened.as_ref().err().map(|error| format!("{path:?} can't be used: {error}"));
        opened.ok()
    }

    /// A cell for one thread to count in, for the series of that number in `file`.
    pub(super) fn take_cell(
        &mut self,
        file: &'static CounterFile,
        number: usize,
        series: Series,
    ) -> &'static Cell {
        if let Some(place) = self.spare.iter().position(|spare| spare.0 == number && self.counts_in(file)) {
            return self.spare.swap_remove(place).1;
        }
        let (layout, owner) = (file.layout(), Owner { token: file.token, series: number });
        layout.name(number, series);
        let cell =
            take_over(file, owner).or_else(|| layout.new_cell().filter(|cell| cell.hand_over(None, owner)));
        let cell = cell.unwrap_or_else(|| {
            self.trouble = Some("the metrics file has no room for more threads and limiters".into());
            Box::leak(Cell::new().into())
        });
        series.kind.gauges().iter().for_each(|&word| cell.add(word, cell.read()[word].wrapping_neg()));
        self.claims.push(Claim { cell, series: layout.describe(number), inherited: cell.read() });
        cell
    }

    /// A thread has finished with these cells of `file`.
    pub(super) fn give_back(
        &mut self,
        file: &CounterFile,
        cells: impl IntoIterator<Item = (usize, &'static Cell)>,
    ) {
        if self.counts_in(file) {
            self.spare.extend(cells);
        }
    }

    fn counts_in(&self, file: &CounterFile) -> bool {
        self.file.is_some_and(|own| std::ptr::eq(own, file))
    }
}

/// A dead process's cell of the same series. The search begins anywhere, so that long-lived processes can't hide them all.
fn take_over(file: &'static CounterFile, owner: Owner) -> Option<&'static Cell> {
    let cells = file.layout().used_cells();
    let of_others = |cell: &'static Cell| {
        Some((cell, cell.owner().filter(|it| it.series == owner.series && it.token != owner.token)?))
    };
    let mut candidates = Vec::from_iter(cells.iter().filter_map(of_others));
    let first = (Clock::Wall.now() as usize).checked_rem(candidates.len())?;
    candidates.rotate_left(first);
    let is_alive = file.liveness();
    let mut dead = candidates.into_iter().take(CANDIDATES).filter(|(_, other)| !is_alive(other.token));
    dead.find(|(cell, other)| cell.hand_over(Some(*other), owner)).map(|(cell, _)| cell)
}
