//! Finding the calling thread's cell for a series, which every decision does.

use std::cell::{self, RefCell};
use std::collections::BTreeMap;

use super::claims::with_process;
use super::file::CounterFile;
use super::layout::{Cell, Layout};
use super::series::{Kind, Series};
use crate::os::fork;

const RECENT: usize = 128;
/// A time without this many of its low bits changes about once a second.
const SECOND_BITS: u32 = 20;

/// What is counted in when there is nowhere else.
static NOWHERE: Cell = Cell::new();

/// The cells that the thread has used lately. It has no destructor, so using it needs no check.
struct Recent {
    layout: cell::Cell<Option<&'static Layout>>,
    cells: [cell::Cell<(u64, Option<&'static Cell>)>; RECENT],
}

/// All of the thread's cells, by their series' numbers.
#[derive(Default)]
struct Owned {
    /// With the fork generation of the process that it belongs to.
    file: Option<(&'static CounterFile, u64)>,
    cells: BTreeMap<usize, &'static Cell>,
}

thread_local! {
    static RECENT_CELLS: Recent = const {
        Recent { layout: cell::Cell::new(None), cells: [const { cell::Cell::new((0, None)) }; RECENT] }
    };
    static OWNED: RefCell<Owned> = RefCell::default();
}

/// Runs `work` on this thread's cell, and the file that it is in. `now` is by any clock: about once a second by that clock,
/// and after a fork, this checks that the cell is still the one to use.
#[inline(always)]
pub(super) fn with_cell<R>(
    series: Series,
    now: u64,
    work: impl FnOnce(&'static Cell, Option<&'static Layout>) -> R,
) -> R {
    match recent_cell(series.kind, series.digest, now) {
        Some(cell) => work(cell, RECENT_CELLS.with(|recent| recent.layout.get())),
        None => {
            let (cell, layout, _borrowed) = look_up(series, now);
            work(cell, layout)
        }
    }
}

/// The cell that [`with_cell`] would use, unless that has something to check.
#[inline(always)]
pub(super) fn recent_cell(kind: Kind, digest: u64, now: u64) -> Option<&'static Cell> {
    let (place, key) = place_and_key(kind, digest, now);
    let (found, cell) = RECENT_CELLS.with(|recent| recent.cells[place].get());
    cell.filter(|_| found == key)
}

#[inline(always)]
fn place_and_key(kind: Kind, digest: u64, now: u64) -> (usize, u64) {
    let id = digest.wrapping_add(kind as u64);
    (id as usize % RECENT, id ^ now >> SECOND_BITS ^ fork::generation() << 40)
}

/// A thread that is ending has no cells of its own any more. It borrows one, until the last value is dropped.
#[cold]
#[inline(never)]
fn look_up(series: Series, now: u64) -> (&'static Cell, Option<&'static Layout>, Option<Box<Owned>>) {
    let Ok(Some((cell, layout))) = OWNED.try_with(|owned| Some(owned.try_borrow_mut().ok()?.cell(series)))
    else {
        let mut borrowed = Box::<Owned>::default();
        let (cell, layout) = borrowed.cell(series);
        return (cell, layout, Some(borrowed));
    };
    let (place, key) = place_and_key(series.kind, series.digest, now);
    RECENT_CELLS.with(|recent| {
        recent.cells[place].set((key, Some(cell)));
        recent.layout.set(layout);
    });
    (cell, layout, None)
}

impl Owned {
    fn cell(&mut self, series: Series) -> (&'static Cell, Option<&'static Layout>) {
        if self.file.is_none_or(|(file, generation)| generation != fork::generation() || file.is_due()) {
            let current = with_process(|process| process.file().map(|file| (file, fork::generation())));
            if !self.file.zip(current).is_some_and(|(own, current)| std::ptr::eq(own.0, current.0)) {
                self.release();
                self.file = current;
            }
        }
        let Some((file, _)) = self.file else { return (&NOWHERE, None) };
        let number = file.layout().number_for(series);
        let take = || with_process(|process| process.take_cell(file, number, series));
        (*self.cells.entry(number).or_insert_with(take), Some(file.layout()))
    }

    fn release(&mut self) {
        if let Some((file, _)) = self.file.take() {
            RECENT_CELLS.with(|recent| recent.cells.iter().for_each(|entry| entry.set((0, None))));
            with_process(|process| process.give_back(file, std::mem::take(&mut self.cells)));
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.release();
    }
}
