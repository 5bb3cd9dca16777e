//! Where `on_error=local` decides: the next store down.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sluicegate_core::lease::{self, Action, Tally};

use super::backend::{Backend, Call, Decided, Edit, Failure, Item, Reply};
use super::memory::{Memory, MemoryTable};
use super::shared::Unopened;
use super::url::Settings;
use super::{Engine, Store, registry};
use crate::clock::Clock;
use crate::identity::{Id, Name};
use crate::os::fork::without_fork;
use crate::{Error, logbook, os};

const SIZE: u64 = 32 << 20;
/// The longest wait for a lock in the machine's file, after a call's own time is up.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// How long the file is passed over after such a wait, so that calls don't each wait for a stopped process.
const SHUNNED_MS: u64 = 1000;
/// The longest that the first failure waits for another process to make the file.
const FIRST_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Fallback {
    machine: Option<Machine>,
    memory: Memory,
}

/// A remote store's share of this machine's `shared://`.
struct Machine {
    /// Keeps its records apart from the file's own, and from other stores'.
    tenant: u64,
    /// Opened at the first failure.
    store: OnceLock<Option<Store>>,
    timeout: Duration,
    shunned_until: AtomicU64,
}

impl Fallback {
    pub(super) fn in_process(clock: &Clock) -> Result<Self, Error> {
        Ok(Self { machine: None, memory: Memory::new(MemoryTable::new(SIZE)?, clock.clone()) })
    }

    /// `identity` is the same in every process that uses the remote store. A manual clock stays out of the
    /// machine's file, where it would expire other programs' records.
    pub(super) fn on_machine(clock: &Clock, identity: &str, timeout: Duration) -> Result<Self, Error> {
        let (tenant, timeout) = (Name::digest_of(identity), timeout.min(LONGEST_WAIT));
        let machine = Machine { tenant, store: OnceLock::new(), timeout, shunned_until: 0.into() };
        Ok(Self {
            machine: (os::HAS_SHARED_FILES && !clock.is_manual()).then_some(machine),
            ..Self::in_process(clock)?
        })
    }

    /// `None` if there is no room.
    pub(super) fn decide(&self, mode: sluicegate_core::Mode, items: &[Item]) -> Option<Decided> {
        let on_machine = self.machine.as_ref().and_then(|machine| {
            let names: Vec<Name> = items.iter().map(|item| item.id.name.of_tenant(machine.tenant)).collect();
            let items: Vec<Item> = items
                .iter()
                .zip(&names)
                .map(|(item, name)| Item { id: Id { name, ..item.id }, ..*item })
                .collect();
            machine.run(&Call::Decide(mode, &items))
        });
        on_machine.or_else(|| self.memory.run(&Call::Decide(mode, items)).ok()).map(|reply| reply.decided())
    }

    /// `None` if it failed. A lease is in the machine's file or, if that failed at the time, in memory.
    pub(super) fn lease(&self, id: Id, ask: lease::Ask) -> Option<Tally> {
        let in_memory = || self.memory.run(&Call::Lease(id, ask)).ok().map(Reply::leased);
        let Some(machine) = &self.machine else { return in_memory() };
        let call = Call::Lease(Id { name: &id.name.of_tenant(machine.tenant), ..id }, ask);
        let on_machine = || machine.run(&call).map(Reply::leased);
        match ask.action {
            Action::Acquire { .. } => on_machine().or_else(in_memory),
            _ => in_memory().filter(|tally| tally.is_done || machine.is_absent()).or_else(on_machine),
        }
    }

    /// Nothing reports a failure here, which only leaves the fallback stricter than it need be.
    pub(super) fn edit(&self, id: Id, edit: Edit) {
        // Another process may have counted there, but that is no reason to make the file.
        if let Some(machine) = &self.machine
            && (machine.store.get().is_some() || os::default_shared_path().exists())
        {
            machine.run(&Call::Edit(Id { name: &id.name.of_tenant(machine.tenant), ..id }, edit));
        }
        let _ = self.memory.run(&Call::Edit(id, edit));
    }
}

impl Machine {
    fn is_absent(&self) -> bool {
        matches!(self.store.get(), Some(None))
    }

    fn run(&self, call: &Call) -> Option<Reply> {
        if os::coarse_millis() < self.shunned_until.load(Relaxed) {
            return None;
        }
        let reply = self.open()?.run(call);
        if matches!(reply, Err(Failure::Busy(_))) {
            self.shun();
        }
        reply.ok()
    }

    fn shun(&self) {
        self.shunned_until.store(os::coarse_millis() + SHUNNED_MS, Relaxed);
    }

    fn open(&self) -> Option<&dyn Backend> {
        if self.store.get().is_none() {
            let patience = if self.shunned_until.load(Relaxed) == 0 { FIRST_WAIT } else { self.timeout };
            let settings = Settings::parse(&format!("shared://?timeout={}ms", self.timeout.as_millis()));
            let opened = settings.map_err(Unopened::from).and_then(|it| registry::open_within(&it, patience));
            if matches!(opened, Err(Unopened::NotYet(_))) {
                self.shun();
                return None;
            }
            let opened = opened.map_err(Error::from);
            // Inside the gate, so that no child inherits the cell half set.
            if without_fork(|| self.store.set(opened.clone().ok())).is_ok()
                && let Err(error) = opened
            {
                logbook::warn(format_args!("on_error=local counts in this process alone, because {error}"));
            }
        }
        match &self.store.get()?.as_ref()?.0.engine {
            Engine::Shared(shared) => Some(&**shared),
            _ => None,
        }
    }
}
