//! What this replica may work on right now. The member sets it; the runtime obeys it.

use std::cell::Cell;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Slot, Slots};

#[derive(Default)]
pub struct Mandate {
    held: Cell<Slots>,
    draining: Cell<Slots>,
    valid_until: Cell<Option<Instant>>,
    is_settled: Cell<bool>,
    has_lapsed: Cell<bool>,
    term: Cell<u64>,
    changed: Notify,
    nudged: Notify,
}

impl Mandate {
    pub fn held(&self) -> Slots {
        self.held.get()
    }

    pub fn holds(&self, slot: Slot) -> bool {
        self.held.get().contains(slot)
    }

    /// Whether the heartbeat is recent enough that no peer can have revoked it.
    pub fn is_valid(&self) -> bool {
        self.valid_until.get().is_some_and(|until| Instant::now() < until)
    }

    pub fn may_write(&self, slot: Slot) -> bool {
        self.holds(slot) && self.is_valid()
    }

    /// Whether the slot is about to be released, so that no new work should start.
    pub fn drains(&self, slot: Slot) -> bool {
        self.draining.get().contains(slot)
    }

    /// Whether the heartbeat has lapsed since this was last asked.
    pub fn take_lapse(&self) -> bool {
        self.has_lapsed.take()
    }

    /// Whether the replica is in its ring, and has cached every shard that is meant for it.
    pub fn is_settled(&self) -> bool {
        self.is_settled.get() && self.is_valid()
    }

    pub(super) fn set_settled(&self, is_settled: bool) {
        self.is_settled.set(is_settled);
    }

    /// Grows whenever work becomes possible that was not before.
    pub fn term(&self) -> u64 {
        self.term.get()
    }

    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Tells the member that caches have warmed or work has drained.
    pub fn nudge(&self) {
        self.nudged.notify_one();
    }

    pub(super) async fn nudged(&self) {
        self.nudged.notified().await;
    }

    pub(super) fn set(&self, held: Slots, draining: Slots, valid_until: Option<Instant>) {
        let open = |mandate: &Self| {
            if mandate.is_valid() { mandate.held.get() & !mandate.draining.get() } else { Slots::NONE }
        };
        let before = open(self);
        self.has_lapsed.set(self.has_lapsed.get() || (self.valid_until.get().is_some() && !self.is_valid()));
        self.held.set(held);
        self.draining.set(draining);
        self.valid_until.set(valid_until);
        if open(self) & !before != Slots::NONE {
            self.term.set(self.term.get() + 1);
            self.changed.notify_one();
        }
    }
}
