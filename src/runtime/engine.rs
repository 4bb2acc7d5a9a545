//! The loop that turns changes into work: it assesses each changed object, queues those with
//! something to do, and runs a bounded number of turns, never two for one object.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::time::delay_queue::{self, DelayQueue};

use super::controller::{Controller, Reconciler};
use super::queue::Queue;
use super::{Backoff, Client, Error, Event, Feed, Key, Kind, Plan, Priority, Recorder};
use crate::sharding::{Mandate, Slot, Slots, Workload};
use crate::telemetry::metrics;

/// A conflict means that a newer version is on its way, and its event usually ends the wait.
const AFTER_CONFLICT: Backoff = Backoff::doubling(Duration::from_millis(100), Duration::from_secs(5));
/// Wake-ups are times of day but timers are monotonic, so a long wait is taken in stretches.
const LONGEST_TIMER: Duration = Duration::from_secs(600);
/// Every request has a timeout, so a turn this long has hung.
const STUCK_AFTER: Duration = Duration::from_secs(600);
/// How many objects are assessed before watches and heartbeats get the thread again.
const BATCH: usize = 256;

/// Which objects an install serves, and how hard it tries.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// The install's namespace and name.
    pub install: Rc<str>,
    pub selector: String,
    /// `None` stands for the whole cluster.
    pub namespaces: Vec<Option<String>>,
    pub workers: usize,
    pub retry: Backoff,
}

/// An object, by its controller's index and its key.
type Id = (usize, Key);

/// What has changed since the engine last looked.
#[derive(Default)]
pub(super) struct Inbox {
    changed: RefCell<HashSet<Id>>,
    /// Controllers whose objects all need another look.
    sweeps: RefCell<HashSet<usize>>,
    progressed: Cell<bool>,
    wake: Notify,
}

impl Inbox {
    pub fn touch(&self, controller: usize, key: Key) {
        self.changed.borrow_mut().insert((controller, key));
        self.wake.notify_one();
    }

    /// The callback for a feed that has synced, after which the objects of `sweep` can be planned.
    pub fn on_progress(self: &Rc<Self>, sweep: Option<usize>) -> Box<dyn Fn()> {
        let inbox = self.clone();
        Box::new(move || {
            inbox.sweeps.borrow_mut().extend(sweep);
            inbox.progressed.set(true);
            inbox.wake.notify_one();
        })
    }
}

pub(super) struct Shared {
    pub client: Client,
    pub mandate: Rc<Mandate>,
    pub recorder: Recorder,
    pub inbox: Rc<Inbox>,
    wanted: Cell<Slots>,
    feeds: RefCell<JoinSet<()>>,
}

impl Shared {
    pub fn start(&self, feed: &Rc<Feed>) {
        feed.want(self.wanted.get());
        self.feeds.borrow_mut().spawn_local(feed.clone().run(self.client.clone()));
    }
}

pub struct Engine {
    scope: Scope,
    shared: Rc<Shared>,
    controllers: Vec<Rc<dyn Reconciler>>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    queue: Queue<Id>,
    running: HashMap<Id, (Slot, Instant)>,
    timers: DelayQueue<Id>,
    timer_keys: HashMap<Id, delay_queue::Key>,
    setbacks: HashMap<Id, Setback>,
}

#[derive(Default)]
struct Setback {
    failures: u32,
    /// Until then, not even a change is worth another try.
    hold_until: Option<Instant>,
}

impl Engine {
    pub fn new(scope: Scope, client: Client, mandate: Rc<Mandate>, recorder: Recorder) -> Self {
        let shared = Shared {
            client,
            mandate,
            recorder,
            inbox: Rc::default(),
            wanted: Cell::new(Slots::NONE),
            feeds: RefCell::default(),
        };
        Self { scope, shared: Rc::new(shared), controllers: Vec::new(), state: RefCell::default() }
    }

    pub fn serve(&mut self, kind: impl Kind) {
        self.controllers.push(Controller::start(kind, self.controllers.len(), &self.scope, &self.shared));
    }

    /// Plans every object again, after a change of settings.
    pub fn reassess(&self) {
        self.shared.inbox.sweeps.borrow_mut().extend(0..self.controllers.len());
        self.shared.inbox.wake.notify_one();
    }

    /// Whether a turn has hung.
    pub fn is_stuck(&self) -> bool {
        self.state.borrow().running.values().any(|(_, since)| since.elapsed() > STUCK_AFTER)
    }

    /// Sets the gauges that describe this replica.
    pub fn measure(&self, gauges: &metrics::Gauges) {
        let state = self.state.borrow();
        gauges.work(state.queue.len(), state.running.len(), state.setbacks.len());
        for controller in &self.controllers {
            for (name, count) in controller.census(self.shared.mandate.held()) {
                gauges.objects(controller.resource().kind, name, count);
            }
            for feed in controller.feeds() {
                gauges.feed(feed.store().source.resource.plural, feed.store().all().len(), feed.refusal().is_some());
            }
        }
    }

    pub async fn run(&self) {
        let mut turns = FuturesUnordered::new();
        let (mut changed, mut term) = (Vec::new(), self.shared.mandate.term());
        loop {
            if std::mem::replace(&mut term, self.shared.mandate.term()) != term {
                // Shards have moved or an outage has ended: no earlier failure predicts the next try.
                self.state.borrow_mut().setbacks.clear();
                self.reassess();
            }
            if changed.is_empty() {
                changed = self.take_changes();
            }
            for id in changed.drain(changed.len().saturating_sub(BATCH)..) {
                self.assess(id);
            }
            while turns.len() < self.scope.workers
                && let Some(turn) = self.start_turn()
            {
                turns.push(turn);
            }
            // Only now have the objects just listed started their children's feeds.
            let progressed = changed.is_empty() && self.shared.inbox.progressed.take();
            if progressed || self.shared.mandate.is_draining() {
                self.shared.mandate.nudge();
            }
            let due = std::future::poll_fn(|context| self.state.borrow_mut().timers.poll_expired(context));
            tokio::select! {
                biased;
                Some((id, result)) = turns.next() => self.finish_turn(id, result),
                Some(expired) = due => {
                    let id = expired.into_inner();
                    self.state.borrow_mut().timer_keys.remove(&id);
                    self.assess(id);
                }
                () = tokio::task::yield_now(), if !changed.is_empty() => {}
                () = self.shared.inbox.wake.notified() => {}
                () = self.shared.mandate.changed() => {}
            }
        }
    }

    fn take_changes(&self) -> Vec<Id> {
        let mut changed = self.shared.inbox.changed.take();
        for index in self.shared.inbox.sweeps.take() {
            changed.extend(self.controllers[index].keys().into_iter().map(|key| (index, key)));
        }
        changed.into_iter().collect()
    }

    fn assess(&self, id: Id) {
        let (controller, now) = (&self.controllers[id.0], Instant::now());
        if self.state.borrow().running.contains_key(&id) {
            return;
        }
        let plan = catch_unwind(AssertUnwindSafe(|| controller.assess(&id.1)));
        let plan = plan.unwrap_or_else(|_| {
            Plan::Announce(Event::warning("ReconcileError", "Planning panicked; see the operator's log."))
        });
        let mut state = self.state.borrow_mut();
        let wait = match plan {
            Plan::Do(priority, _) => {
                match state.setbacks.get(&id).and_then(|setback| setback.hold_until).filter(|until| *until > now) {
                    Some(until) => state.set_timer(id, Some(until - now)),
                    None => state.queue.push(&id.1.namespace.clone(), id, priority, now),
                }
                return;
            }
            Plan::Wait(until) => {
                until.map(|until| Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default())
            }
            Plan::Settled => None,
            Plan::Announce(event) => {
                controller.announce(&id.1, event);
                None
            }
        };
        state.setbacks.remove(&id);
        state.set_timer(id, wait);
    }

    fn start_turn(&self) -> Option<LocalBoxFuture<'static, (Id, Result<(), Error>)>> {
        let mandate = &self.shared.mandate;
        if !mandate.is_valid() {
            return None;
        }
        let mut state = self.state.borrow_mut();
        let (id, slot, priority) =
            std::iter::from_fn(|| state.queue.pop()).map(|(id, priority)| (id.1.slot(), id, priority)).find_map(
                // A shard on its way out still records outcomes: the next leader may not have the evidence.
                |(slot, id, priority)| {
                    (!mandate.drains(slot) || priority == Priority::Outcome).then_some((id, slot, priority))
                },
            )?;
        state.running.insert(id.clone(), (slot, Instant::now()));
        let turn = AssertUnwindSafe(self.controllers[id.0].clone().run(id.1.clone(), priority)).catch_unwind();
        Some(Box::pin(async move {
            let result = turn.await.unwrap_or_else(|_| Err(Error::Blocked("a step panicked".into())));
            // Keeping the worker idle is what turns the server's throttling into back-pressure.
            if let Some(wait) = result.as_ref().err().and_then(Error::retry_after) {
                sleep(wait.min(Duration::from_secs(1))).await;
            }
            (id, result)
        }))
    }

    fn finish_turn(&self, id: Id, result: Result<(), Error>) {
        let mut state = self.state.borrow_mut();
        let started = state.running.remove(&id).map(|(_, started)| started);
        let controller = &self.controllers[id.0];
        let kind = controller.resource().kind;
        metrics::turn(kind, result.as_ref().err(), started.map(|started| started.elapsed()).unwrap_or_default());
        match result {
            Ok(()) | Err(Error::NotLeading) => drop(state.setbacks.remove(&id)),
            Err(error) => {
                let setback = state.setbacks.entry(id.clone()).or_default();
                setback.failures += 1;
                let failures = setback.failures;
                // The first few conflicts are routine, and the version that won is usually cached by now.
                let wait = match error.is_conflict() || error.is_not_found() {
                    true => AFTER_CONFLICT.jittered(failures).mul_f64(if failures < 4 { 0.1 } else { 1.0 }),
                    false => self.scope.retry.jittered(failures),
                };
                setback.hold_until = Some(Instant::now() + wait.max(error.retry_after().unwrap_or_default()));
                if failures >= 3 && failures.is_power_of_two() && !error.is_conflict() {
                    tracing::warn!(kind, object = %id.1, failures, "will try again: {error}");
                    controller.announce(
                        &id.1,
                        Event::warning("ReconcileError", format!("The operator will try again: {error}.")),
                    );
                } else {
                    tracing::debug!(kind, object = %id.1, failures, "will try again: {error}");
                }
            }
        }
        drop(state);
        self.assess(id);
    }

    fn feeds(&self) -> impl Iterator<Item = Rc<Feed>> {
        self.controllers.iter().flat_map(|controller| controller.feeds())
    }
}

impl State {
    fn set_timer(&mut self, id: Id, wait: Option<Duration>) {
        if let Some(key) = self.timer_keys.remove(&id) {
            self.timers.remove(&key);
        }
        if let Some(wait) = wait {
            let key = self.timers.insert(id.clone(), wait.clamp(Duration::from_millis(1), LONGEST_TIMER));
            self.timer_keys.insert(id, key);
        }
    }
}

impl Workload for Engine {
    fn want(&self, slots: Slots) {
        if self.shared.wanted.replace(slots) != slots {
            self.feeds().for_each(|feed| feed.want(slots));
        }
    }

    fn warm(&self) -> Slots {
        let served = self.feeds().filter(|feed| feed.refusal().is_none());
        served.fold(self.shared.wanted.get(), |warm, feed| warm & feed.store().synced)
    }

    fn busy(&self) -> Slots {
        let state = self.state.borrow();
        let outcomes =
            state.queue.iter().filter(|(_, priority)| *priority == Priority::Outcome).map(|(id, _)| id.1.slot());
        state.running.values().map(|(slot, _)| *slot).chain(outcomes).collect()
    }

    fn is_healthy(&self) -> bool {
        !self.is_stuck() && !self.feeds().any(|feed| feed.is_blind())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shared.feeds.borrow_mut().abort_all();
    }
}
