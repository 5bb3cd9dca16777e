//! What a waiter needs of one record, and the keys of queues.

use std::sync::Arc;

use sluicegate_core::Rule;

use crate::model::identity::{Id, Name};
use crate::store::Store;

/// Which of the process's queues is meant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum QueueKey {
    /// Of those who wait for one record.
    Record(RecordKey),
    /// Of those who wait for the same several records.
    Records(Arc<[RecordKey]>),
    /// Of those who have booked turns that are interchangeable. The numbers are their costs and rules.
    Turns(Arc<[RecordKey]>, Arc<[u64]>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RecordKey {
    pub(super) store: usize,
    name: Arc<str>,
    /// As it is stored.
    pub(super) key: Arc<[u8]>,
}

impl RecordKey {
    pub(super) fn new(store: &Store, id: Id) -> Self {
        Self { store: store.address(), name: (*id.name.text).into(), key: id.key.into() }
    }

    pub(super) fn tickets_name(&self) -> Name {
        Name::stored(self.name.as_bytes()).expect("it came from a name").of_tickets()
    }
}

#[derive(Clone)]
pub(crate) struct Need {
    pub(super) record: RecordKey,
    /// None for a slot.
    pub(crate) rules: Arc<[Rule]>,
    /// With 0 it needs only that the key isn't blocked, and so takes nobody's turn.
    pub(crate) cost: u64,
    /// Whether its rules are an override's.
    pub(crate) is_overridden: bool,
}

impl Need {
    pub(crate) fn new(store: &Store, id: Id, rules: Arc<[Rule]>, cost: u64) -> Self {
        Self { record: RecordKey::new(store, id), rules, cost, is_overridden: false }
    }

    pub(crate) fn with_override(self, is_overridden: bool) -> Self {
        Self { is_overridden, ..self }
    }

    pub(crate) fn is_of_the_record_of(&self, other: &Self) -> bool {
        self.record == other.record
    }
}
