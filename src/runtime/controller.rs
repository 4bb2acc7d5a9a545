//! One kind's feeds and memos. The [`Engine`](super::Engine) drives it without knowing the kind.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use jiff::Timestamp;

use super::chores::{self, Chore};
use super::engine::{Scope, Shared};
use super::{
    Error, Event, Feed, Key, Kind, Meta, Object, Pace, Plan, Priority, Resource, Source, Turn, View, moderation,
};
use crate::sharding::{Slot, Slots};

/// A plan that never comes to rest is a bug; this keeps it from flooding the API server.
const STEPS_PER_TURN: usize = 32;

pub(super) trait Reconciler {
    fn resource(&self) -> Resource;
    /// Plans without acting, to learn how urgent the object's work is. Where that is only a chore,
    /// it comes with the time at which the kind itself wants another look.
    fn assess(&self, key: &Key) -> Plan<Option<Timestamp>>;
    /// Performs steps for as long as they are as urgent as `granted`.
    fn run(self: Rc<Self>, key: Key, granted: Priority) -> LocalBoxFuture<'static, Result<(), Error>>;
    fn announce(&self, key: &Key, event: Event);
    fn watch_lag(&self, key: &Key) -> Duration;
    /// The feeds that have started, the kind's own first.
    fn feeds(&self) -> Vec<Rc<Feed>>;
    fn keys(&self) -> Vec<Key>;
    /// How many objects of the given slots are in each state.
    fn census(&self, slots: Slots) -> BTreeMap<String, u64>;
}

pub(super) struct Controller<K: Kind> {
    kind: K,
    index: usize,
    selector: String,
    shared: Rc<Shared>,
    /// By namespace; one entry under `None` covers the cluster.
    lanes: HashMap<Option<Rc<str>>, Lane>,
    memos: RefCell<HashMap<Key, Memory<K::Memo>>>,
    pruned: Rc<RefCell<Rc<BTreeSet<String>>>>,
}

struct Lane {
    namespace: Option<String>,
    primary: Rc<Feed>,
    children: OnceCell<Rc<[Rc<Feed>]>>,
}

/// What is remembered about the object with this UID.
#[derive(Default)]
struct Memory<M> {
    uid: Box<str>,
    last_status: Rc<Cell<Option<u64>>>,
    own: M,
}

enum Work<S> {
    Step(S),
    Chore(Chore, Option<Timestamp>),
}

impl<K: Kind> Controller<K> {
    pub fn start(kind: K, index: usize, scope: &Scope, shared: &Rc<Shared>) -> Rc<Self> {
        let source = Source { trim: K::trim, ..Source::new(K::RESOURCE, scope.selector.clone()) };
        let lanes = scope.namespaces.iter().map(|namespace| {
            let (inbox, recorder, install) = (shared.inbox.clone(), shared.recorder.clone(), scope.install.clone());
            let synced = inbox.clone();
            let listener = move |key: Key, old: Option<&Object>, new: Option<&Object>| {
                if let Some((new, warning)) =
                    old.zip(new).and_then(|(old, new)| Some((new, chores::rivalry(&install, old, new)?)))
                {
                    recorder.record(&K::RESOURCE, new, warning);
                }
                inbox.touch(index, key);
            };
            let primary = Feed::new(
                source.clone(),
                namespace.clone(),
                Pace::BULK,
                Box::new(listener),
                Box::new(move || synced.progress()),
            );
            shared.start(&primary);
            (
                namespace.as_deref().map(Rc::from),
                Lane { namespace: namespace.clone(), primary, children: OnceCell::new() },
            )
        });
        Rc::new(Self {
            lanes: lanes.collect(),
            selector: scope.selector.clone(),
            kind,
            index,
            shared: shared.clone(),
            memos: RefCell::default(),
            pruned: Rc::default(),
        })
    }

    fn lane(&self, key: &Key) -> Option<&Lane> {
        self.lanes.get(&None).or_else(|| self.lanes.get(&Some(key.namespace.clone())))
    }

    fn child_feeds<'a>(&self, lane: &'a Lane) -> &'a [Rc<Feed>] {
        lane.children.get_or_init(|| {
            let start = |source| {
                let (inbox, index) = (self.shared.inbox.clone(), self.index);
                let listener =
                    Box::new(move |key: Key, _: Option<&Object>, _: Option<&Object>| inbox.touch(index, key));
                // The lane's objects cannot be planned before their children are known.
                let (inbox, primary) = (self.shared.inbox.clone(), lane.primary.clone());
                let progress = Box::new(move || {
                    primary.store().all().for_each(|object| inbox.touch(index, object.key()));
                    inbox.progress();
                });
                let feed = Feed::new(source, lane.namespace.clone(), Pace::BULK, listener, progress);
                self.shared.start(&feed);
                feed
            };
            self.kind.children().into_iter().map(start).collect()
        })
    }

    fn turn(&self, lane: &Lane, object: Rc<Object>, slot: Slot, memo: &Memory<K::Memo>) -> Turn {
        Turn {
            object,
            resource: K::RESOURCE,
            slot,
            primary: lane.primary.clone(),
            children: lane.children.get().cloned().unwrap_or_default(),
            pruned: self.pruned.clone(),
            last_status: memo.last_status.clone(),
            shared: self.shared.clone(),
        }
    }

    /// The next work for a key, with the turn in which to do it.
    fn next(&self, key: &Key, memo: &mut Memory<K::Memo>) -> Plan<(Work<K::Step>, Turn)> {
        let Some(lane) = self.lane(key) else { return Plan::Settled };
        let (slot, mandate) = (key.slot(), &self.shared.mandate);
        let cached = lane.primary.store().get(key).cloned();
        let children =
            if cached.is_some() { self.child_feeds(lane) } else { lane.children.get().map_or(&[][..], |it| it) };
        if let Some(object) = cached.as_ref().filter(|object| &*memo.uid != object.uid()) {
            *memo = Memory { uid: object.uid().into(), ..Memory::default() };
        }
        let turn = |object, slot| self.turn(lane, object, slot, memo);

        // A copied manifest can carry another name's slot. Only that slot's leader sees it.
        let misrouted = |feed: &Feed, object: &Object| {
            feed.store().source.labelled_slot(object).filter(|labelled| *labelled != slot && mandate.holds(*labelled))
        };
        if let Some(object) = &cached
            && let Some(labelled) = misrouted(&lane.primary, object)
            && let Some(chore) = Chore::tidy(&K::RESOURCE, object, slot)
        {
            return Plan::Do(Priority::Launch, (Work::Chore(chore, None), turn(object.clone(), labelled)));
        }
        for feed in children {
            let store = feed.store();
            if let Some((child, labelled)) =
                store.children(key).find_map(|child| Some((child, misrouted(feed, child)?)))
            {
                let chore =
                    Chore::Reroute { feed: feed.clone(), child: child.clone(), selector: self.selector.clone() };
                let owner = Object {
                    metadata: Meta { namespace: key.namespace.clone(), name: key.name.clone(), ..Meta::default() },
                    ..Object::default()
                };
                return Plan::Do(Priority::Launch, (Work::Chore(chore, None), turn(Rc::new(owner), labelled)));
            }
        }
        let Some(object) = cached else {
            if lane.primary.store().synced.contains(slot) {
                children.iter().for_each(|feed| feed.store_mut().forget_departed(key));
            }
            return Plan::Settled;
        };
        if !mandate.holds(slot) {
            return Plan::Settled;
        }
        let tidy = Chore::tidy(&K::RESOURCE, &object, slot);
        if object.is_deleted() {
            return tidy.map_or(Plan::Settled, |chore| {
                Plan::Do(Priority::Launch, (Work::Chore(chore, None), turn(object, slot)))
            });
        }

        let mut view = View {
            object: object.clone(),
            pruned: self.pruned.borrow().clone(),
            last_status: memo.last_status.get(),
            ..View::default()
        };
        for feed in children {
            let store = feed.store();
            let resource = store.source.resource;
            if !store.synced.contains(slot) {
                let warning = |error: Error| {
                    Event::warning("ReconcileError", format!("The operator cannot watch {}: {error}.", resource.plural))
                };
                return feed.refusal().map_or(Plan::Wait(None), |error| Plan::Announce(warning(error)));
            }
            view.children.extend(store.children(key).map(|child| (resource, child.clone())));
            view.departed.extend_from_slice(store.departed(key));
            view.reached.push((resource, store.reached(slot)));
        }

        match (self.kind.plan(&view, &memo.own, Timestamp::now()), tidy) {
            (Plan::Do(priority, step), _) => Plan::Do(priority, (Work::Step(step), turn(object, slot))),
            (idle, Some(chore)) => {
                let wake = if let Plan::Wait(until) = idle { until } else { None };
                Plan::Do(Priority::Chore, (Work::Chore(chore, wake), turn(object, slot)))
            }
            (idle, None) => {
                children.iter().for_each(|feed| feed.store_mut().forget_departed(key));
                idle.map(|_| unreachable!("a step was matched above"))
            }
        }
    }

    async fn take_steps(&self, key: &Key, granted: Priority, memo: &mut Memory<K::Memo>) -> Result<(), Error> {
        for taken in 0..STEPS_PER_TURN {
            let Plan::Do(priority, (work, turn)) = self.next(key, memo) else { return Ok(()) };
            let is_draining = self.shared.mandate.drains(key.slot()) && priority != Priority::Outcome;
            let must_wait =
                priority == Priority::Progress && granted != priority && moderation::progress_delay().is_some();
            if is_draining || must_wait || (taken > 0 && priority > granted) {
                return Ok(());
            }
            match work {
                Work::Step(step) => self.kind.perform(step, &turn, &mut memo.own).await?,
                Work::Chore(chore, _) => chore.perform(&turn).await?,
            }
        }
        Err(Error::Blocked("the object has more work than one turn allows".into()))
    }

    /// Until an object has its label, every replica is sent each write to it. So where there are
    /// others, its first turn ends with the label.
    async fn label_early(&self, key: &Key, memo: &Memory<K::Memo>) -> Option<()> {
        let (lane, slot, mandate) = (self.lane(key)?, key.slot(), &self.shared.mandate);
        let is_due = mandate.held() != Slots::ALL && !mandate.drains(slot);
        let object = lane.primary.store().get(key).filter(|_| is_due)?.clone();
        // A failure must hold up no other work, so it is left to the ordinary chore.
        Chore::tidy(&K::RESOURCE, &object, slot)?.perform(&self.turn(lane, object, slot, memo)).await.ok()
    }

    fn primaries(&self) -> impl Iterator<Item = &Rc<Feed>> {
        self.lanes.values().map(|lane| &lane.primary)
    }
}

impl<K: Kind> Reconciler for Controller<K> {
    fn resource(&self) -> Resource {
        K::RESOURCE
    }

    fn assess(&self, key: &Key) -> Plan<Option<Timestamp>> {
        let remembered = self.memos.borrow_mut().remove(key);
        let keep = remembered.is_some();
        let mut memo = remembered.unwrap_or_default();
        let plan = self.next(key, &mut memo).map(|(work, _)| if let Work::Chore(_, wake) = work { wake } else { None });
        if keep && !matches!(plan, Plan::Settled) {
            self.memos.borrow_mut().insert(key.clone(), memo);
        }
        plan
    }

    fn run(self: Rc<Self>, key: Key, granted: Priority) -> LocalBoxFuture<'static, Result<(), Error>> {
        Box::pin(async move {
            let mut memo = self.memos.borrow_mut().remove(&key).unwrap_or_default();
            let result = self.take_steps(&key, granted, &mut memo).await;
            if result.is_ok() {
                self.label_early(&key, &memo).await;
            }
            self.memos.borrow_mut().insert(key, memo);
            result
        })
    }

    fn announce(&self, key: &Key, event: Event) {
        if let Some(object) = self.lane(key).and_then(|lane| lane.primary.store().get(key).cloned()) {
            self.shared.recorder.record(&K::RESOURCE, &object, event);
        }
    }

    fn watch_lag(&self, key: &Key) -> Duration {
        self.lane(key).map_or(Duration::ZERO, |lane| lane.primary.lag())
    }

    fn feeds(&self) -> Vec<Rc<Feed>> {
        let children = self.lanes.values().filter_map(|lane| lane.children.get()).flat_map(|feeds| feeds.iter());
        self.primaries().chain(children).cloned().collect()
    }

    fn keys(&self) -> Vec<Key> {
        self.primaries().flat_map(|feed| Vec::from_iter(feed.store().all().map(|object| object.key()))).collect()
    }

    fn census(&self, slots: Slots) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for feed in self.primaries() {
            for object in feed.store().all().filter(|object| slots.contains(object.key().slot())) {
                *counts.entry(K::state(object)).or_default() += 1;
            }
        }
        counts
    }
}
