//! Giving back the part of a [prefetch](super::prefetch) that no call has used.
//!
//! If the record has been reset or lost meanwhile, a refund would cancel other calls' usage. So a fetch marks the record
//! with [its age](age), and the rest is given back only to a record that is as old as the fetch.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use slab::Slab;
use sluicegate_core::Rule;
use sluicegate_core::backlog::age;
use sluicegate_core::edit::Taken;
use sluicegate_core::record::Record;

use super::LocalCopy;
use super::stock::{KEPT_FOR, Stock};
use crate::model::OnError;
use crate::model::identity::{Id, OwnedId};
use crate::os::process::{self, PerProcess};
use crate::os::sync::Mutex;
use crate::runtime::task::{self, Via, finish};
use crate::store::backend::{Call, Context, Edit, Findings, Item, Reply};

/// While the store fails, giving back is tried this often, for as long as a stock is kept.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Some cost, and when the store counted it.
type Rest = (u64, u64);

/// What this process is to give back.
struct Owed {
    copy: Weak<LocalCopy>,
    id: OwnedId,
    rules: Arc<[Rule]>,
    at: u64,
    /// `None` while it is still in the stock.
    cost: Mutex<Option<u64>>,
}

impl LocalCopy {
    /// `findings` are those of the fetch.
    pub(super) async fn mark_record(&self, id: Id<'_>, at: u64, findings: &Findings, via: Via) {
        if let Some((backlog, receipt)) = findings.record(0).and_then(|(it, _)| age::mark(it, at, KEPT_FOR)) {
            let backlog = Arc::new(backlog);
            let mark = Call::Edit(id, Edit::Merge(&backlog, receipt));
            let _ = self.store.run(mark, Context::new(via, OnError::Raise, &mut Findings::default())).await;
        }
    }

    /// Gives back what is then left of the stock that was counted `at` that time.
    pub(super) fn end_stock_after(&self, item: &Item, at: u64, wait: Duration) {
        self.owe(item, at, None, wait);
    }

    pub(super) fn give_back_soon(&self, item: &Item, (cost, at): Rest) {
        if cost > 0 {
            self.owe(item, at, Some(cost), Duration::ZERO);
        }
    }

    /// False if the store can't be read, so that this is to be tried again. A refund that fails joins the key's backlog.
    pub(super) async fn give_back(
        &self,
        id: Id<'_>,
        rules: &Arc<[Rule]>,
        (cost, at): Rest,
        via: Via,
    ) -> bool {
        let read =
            self.store.run(Call::Read(id), Context::new(via, OnError::Raise, &mut Findings::default())).await;
        let Ok(Reply::Record { words, now }) = read else { return false };
        if Record::new(&words).is_ok_and(|record| age::dates_from(record, at, now)) {
            let refund = Edit::Refund { rules, cost, taken: Taken::Unserved(at) };
            let _ = self.edit(id, refund, Context::new(via, OnError::Local, &mut Findings::default())).await;
        }
        true
    }

    fn owe(&self, item: &Item, at: u64, cost: Option<u64>, wait: Duration) {
        let (copy, id, rules) = (self.this.clone(), OwnedId::new(item.id), item.rules.clone());
        let owed = Arc::new(Owed { copy, id, rules, at, cost: Mutex::new(cost) });
        let place = outstanding().lock().insert(owed.clone());
        let pay = async move {
            task::sleep(wait).await;
            for _ in 0..u128::from(KEPT_FOR) / RETRY_PAUSE.as_micros() {
                if owed.pay(Via::Waker).await {
                    break;
                }
                task::sleep(RETRY_PAUSE).await;
            }
            outstanding().lock().remove(place);
        };
        drop(task::start(pay, drop));
    }
}

impl Owed {
    /// Says whether it is settled. Nothing is left of a stock whose place a later one has taken.
    async fn pay(&self, via: Via) -> bool {
        let Some(copy) = self.copy.upgrade() else { return true };
        let take =
            |stock: &mut Stock, _| if stock.at == self.at { std::mem::take(&mut stock.left) } else { 0 };
        let known = self.cost.lock().replace(0);
        let Some(cost @ 1..) = known.or_else(|| copy.change_stock(self.id.borrow(), take)) else {
            return true;
        };
        let is_done = copy.give_back(self.id.borrow(), &self.rules, (cost, self.at), via).await;
        *self.cost.lock() = Some(if is_done { 0 } else { cost });
        is_done
    }
}

/// A process that exits pays these first.
fn outstanding() -> &'static Mutex<Slab<Arc<Owed>>> {
    static OUTSTANDING: PerProcess<Mutex<Slab<Arc<Owed>>>> = PerProcess::new();
    extern "C" fn pay_all() {
        let _ = std::panic::catch_unwind(|| {
            let all = Vec::from_iter(outstanding().lock().iter().map(|(_, owed)| owed.clone()));
            all.iter().for_each(|owed| _ = finish(owed.pay(Via::Thread)));
        });
    }
    static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
    if !HAS_HANDLER.swap(true, Relaxed) {
        process::at_exit(pay_all);
    }
    OUTSTANDING.get_or_init(Mutex::default)
}
