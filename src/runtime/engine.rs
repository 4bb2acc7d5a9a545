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
use super::{Backoff, Client, Error, Event, Feed, Key, Kind, Plan, Priority, Recorder, moderation};
use crate::sharding::{Mandate, Slot, Slots, Workload};
use crate::telemetry::metrics;

/// A conflict means that a newer version is on its way, and its event usually ends the wait.
const AFTER_CONFLICT: Backoff = Backoff::doubling(Duration::from_millis(100), Duration::from_secs(5));
/// Wake-ups are times of day but timers are monotonic, so a long wait is taken in stretches.
const LONGEST_TIMER: Duration = Duration::from_secs(600);
/// Every request has a timeout, so a turn this long has hung.
const STUCK_AFTER: Duration = Duration::from_secs(600);
/// A watch that catches up brings only versions that are cached already, which wake nothing.
const LAG_RECHECK: Duration = Duration::from_millis(250);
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
    /// Whether every object needs another look.
    sweep: Cell<bool>,
    progressed: Cell<bool>,
    wake: Notify,
}

impl Inbox {
    pub fn touch(&self, controller: usize, key: Key) {
        self.changed.borrow_mut().insert((controller, key));
        self.wake.notify_one();
    }

    /// Notes that a feed has synced.
    pub fn progress(&self) {
        self.progressed.set(true);
        self.wake.notify_one();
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
    has_lost_a_feed: Cell<bool>,
}

#[derive(Default)]
struct State {
    queue: Queue<Id>,
    running: HashMap<Id, Running>,
    timers: DelayQueue<Id>,
    timer_keys: HashMap<Id, delay_queue::Key>,
    setbacks: HashMap<Id, Setback>,
}

struct Running {
    slot: Slot,
    priority: Priority,
    since: Instant,
}

/// A failure, or a wait for a slow API server.
struct Setback {
    failures: u32,
    /// Until then, only work more urgent than what waits is worth a try.
    hold_until: Instant,
    priority: Priority,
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
        Self {
            scope,
            shared: Rc::new(shared),
            controllers: Vec::new(),
            state: RefCell::default(),
            has_lost_a_feed: Cell::new(false),
        }
    }

    pub fn serve(&mut self, kind: impl Kind) {
        self.controllers.push(Controller::start(kind, self.controllers.len(), &self.scope, &self.shared));
    }

    /// Plans every object again, after a change of settings.
    pub fn reassess(&self) {
        self.shared.inbox.sweep.set(true);
        self.shared.inbox.wake.notify_one();
    }

    /// Whether a turn has hung, or a feed's task has panicked.
    pub fn is_stuck(&self) -> bool {
        let has_panicked = self.shared.feeds.borrow_mut().try_join_next().is_some();
        self.has_lost_a_feed.set(self.has_lost_a_feed.get() || has_panicked);
        self.has_lost_a_feed.get()
            || self.state.borrow().running.values().any(|turn| turn.since.elapsed() > STUCK_AFTER)
    }

    /// Sets the gauges that describe this replica.
    pub fn measure(&self, gauges: &metrics::Gauges) {
        let state = self.state.borrow();
        gauges.work(
            state.queue.len(),
            state.running.len(),
            state.setbacks.values().filter(|it| it.failures > 0).count(),
        );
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
        let mut last_served: Option<Id> = None;
        loop {
            if std::mem::replace(&mut term, self.shared.mandate.term()) != term {
                // Shards have moved or an outage has ended: no earlier failure predicts the next try.
                self.state.borrow_mut().setbacks.clear();
                self.reassess();
                if self.shared.mandate.take_lapse() {
                    self.feeds().for_each(|feed| feed.reconnect());
                }
            }
            if changed.is_empty() {
                changed = self.take_changes();
            }
            for id in changed.drain(changed.len().saturating_sub(BATCH)..) {
                self.assess(id);
            }
            let lag = last_served.as_ref().map(|(controller, key)| self.controllers[*controller].watch_lag(key));
            let workers = moderation::workers(self.scope.workers, lag.unwrap_or_default());
            while turns.len() < workers
                && let Some(turn) = self.start_turn()
            {
                turns.push(turn);
            }
            // Only now have the objects just listed started their children's feeds.
            if changed.is_empty() && self.shared.inbox.progressed.take() {
                self.shared.mandate.nudge();
            }
            let due = std::future::poll_fn(|context| self.state.borrow_mut().timers.poll_expired(context));
            tokio::select! {
                biased;
                Some((id, result)) = turns.next() => {
                    last_served = Some(id.clone());
                    self.finish_turn(id, result);
                }
                Some(expired) = due => {
                    let id = expired.into_inner();
                    self.state.borrow_mut().timer_keys.remove(&id);
                    self.assess(id);
                }
                () = tokio::task::yield_now(), if !changed.is_empty() => {}
                // The wake-up must be left for the pass that takes the changes.
                () = self.shared.inbox.wake.notified(), if changed.is_empty() => {}
                () = self.shared.mandate.changed() => {}
                () = sleep(LAG_RECHECK), if workers < self.scope.workers => {}
            }
        }
    }

    fn take_changes(&self) -> Vec<Id> {
        let mut changed = self.shared.inbox.changed.take();
        if self.shared.inbox.sweep.take() {
            for (index, controller) in self.controllers.iter().enumerate() {
                changed.extend(controller.keys().into_iter().map(|key| (index, key)));
            }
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
        let from_now = |time: Timestamp| Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
        let wait = match plan {
            Plan::Do(priority, wake) => {
                if let Some(delay) = moderation::progress_delay().filter(|_| priority == Priority::Progress) {
                    state.setbacks.entry(id.clone()).or_insert(Setback {
                        failures: 0,
                        hold_until: now + delay,
                        priority,
                    });
                }
                let hold =
                    state.setbacks.get(&id).filter(|setback| setback.hold_until > now && setback.priority <= priority);
                let hold = hold.map(|setback| setback.hold_until - now);
                if hold.is_none() {
                    state.queue.push(&id.1.namespace, id.clone(), priority, now);
                }
                return state.set_timer(id, hold.into_iter().chain(wake.map(from_now)).min());
            }
            Plan::Wait(until) => until.map(from_now),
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
        state.running.insert(id.clone(), Running { slot, priority, since: Instant::now() });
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
        let Some(Running { priority, since, .. }) = state.running.remove(&id) else { return };
        let controller = &self.controllers[id.0];
        let kind = controller.resource().kind;
        metrics::turn(kind, result.as_ref().err(), since.elapsed());
        match result {
            Ok(()) | Err(Error::NotLeading) => drop(state.setbacks.remove(&id)),
            Err(error) => {
                let failures = state.setbacks.get(&id).map_or(0, |earlier| earlier.failures) + 1;
                // The first few conflicts are routine, and the version that won is usually cached by now.
                let wait = match error.is_conflict() || error.is_not_found() {
                    true => AFTER_CONFLICT.jittered(failures).mul_f64(if failures < 4 { 0.1 } else { 1.0 }),
                    false => self.scope.retry.jittered(failures),
                };
                let hold_until = Instant::now() + wait.max(error.retry_after().unwrap_or_default());
                state.setbacks.insert(id.clone(), Setback { failures, hold_until, priority });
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
        if self.shared.mandate.drains(id.1.slot()) {
            self.shared.mandate.nudge();
        }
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
        state.running.values().map(|turn| turn.slot).chain(outcomes).collect()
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
