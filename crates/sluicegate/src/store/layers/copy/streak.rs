//! How often in quick succession the store has refused a key.

use sluicegate_core::bounds::MILLISECOND;

/// This many refusals are a flood, if each comes within `LONGEST_GAP` of the last.
const FLOOD: u8 = 4;
const LONGEST_GAP: u64 = 100 * MILLISECOND;

#[derive(Clone, Copy, Default)]
pub(super) struct Streak {
    pub(super) refusals: u8,
    pub(super) is_being_rechecked: bool,
    /// How long the store took to give the last of them.
    pub(super) round_trip: u64,
}

impl Streak {
    /// It shares a word with one byte of its entry's.
    pub(super) fn from_word(word: u64) -> Self {
        Self { refusals: (word >> 8) as u8, is_being_rechecked: word >> 16 & 1 == 1, round_trip: word >> 32 }
    }

    pub(super) fn word(self) -> u64 {
        self.round_trip.min(u32::MAX.into()) << 32
            | u64::from(self.is_being_rechecked) << 16
            | u64::from(self.refusals) << 8
    }

    /// After one more refusal, which came `gap` after the store's last reply.
    pub(super) fn extended(self, gap: u64, round_trip: u64) -> Self {
        let earlier = if gap <= LONGEST_GAP { self.refusals } else { 0 };
        Self { refusals: earlier.saturating_add(1), is_being_rechecked: false, round_trip }
    }

    pub(super) fn is_flood(self) -> bool {
        self.refusals >= FLOOD
    }
}
