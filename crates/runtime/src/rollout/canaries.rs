//! What an install knows of its canaries, and so where each of its objects belongs.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use firesteel_k8s::json::digest;
use firesteel_k8s::time::Later;
use firesteel_k8s::{Key, Object, Resource, StringMap};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::sharding::{Heartbeat, MemberLease, Rollout, Roster, Selection, Standing};

/// On an object that was sent to a canary, and on the rollout's record: the rollout's id.
pub const SENT_LABEL: &str = "firesteel.dev/rollout";
/// Both installs follow the API server's clock to within this.
const CLOCK_ERROR: Duration = Duration::from_secs(1);
/// How long a canary keeps its objects once it has stopped serving.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Canaries {
    /// False until the Leases have been listed.
    is_known: bool,
    /// By the id of their rollout.
    canaries: BTreeMap<String, Canary>,
    last_served: BTreeMap<String, Instant>,
}

#[derive(Clone, PartialEq)]
struct Canary {
    selection: Selection,
    rollout: Rollout,
    is_serving: bool,
    has_record: bool,
}

pub(crate) enum Route {
    Here,
    /// A canary serves it.
    Away,
    /// This patch gives it to one.
    Send(Value),
    /// It is new, and whether there are canaries is not yet known.
    Undecided,
}

/// A number under 100. It is independent of the slot, or a share would fall on a few shards alone.
pub fn rank(label_key: &str, object: &Key) -> u8 {
    (u32::from_str_radix(&digest(&format!("{label_key}/{object}"), 8), 16).unwrap_or(0) % 100) as u8
}

impl Canaries {
    /// Returns whether any object's route may have changed. Silence counts only while this replica is
    /// itself `is_connected`, or an outage of the API server would take everything back.
    pub fn observe(&mut self, leases: &[Rc<Object>], is_connected: bool, now: Timestamp, instant: Instant) -> bool {
        let mut found = BTreeMap::<String, Canary>::new();
        for member in Roster::by_ring(leases).values().flat_map(|roster| roster.members.values()) {
            let Ok(Heartbeat { ring, warm, rollout: Some(rollout), .. }) = &member.heartbeat else { continue };
            let id = digest(&format!("{}/{}={}", rollout.from, rollout.key, rollout.value), 10);
            let has_record = leases.iter().any(|lease| lease.label(SENT_LABEL) == Some(&id));
            // Its caches must fill before it gets work. They cool for a moment when a namespace's first job comes.
            let is_warm = !warm.is_empty() || self.canaries.get(&id).is_some_and(|known| known.is_serving);
            let is_serving = is_warm && is_serving(member, now) && !rollout.is_forbidden;
            let canary = Canary { selection: ring.selection(), rollout: rollout.clone(), is_serving, has_record };
            // While its share is being changed, the smaller one holds.
            let order = |canary: &Canary| (!canary.is_serving, canary.rollout.percent);
            if found.get(&id).is_none_or(|other| order(&canary) < order(other)) {
                found.insert(id, canary);
            }
        }
        for (id, canary) in &found {
            if canary.is_serving || (!is_connected && self.canaries.contains_key(id)) {
                self.last_served.insert(id.clone(), instant);
            }
        }
        self.last_served.retain(|id, served| found.contains_key(id) && instant < *served + PATIENCE);
        found.retain(|id, _| self.last_served.contains_key(id));
        let has_changed = !self.is_known || found != self.canaries;
        self.is_known = true;
        self.canaries = found;
        has_changed
    }

    /// The rollouts that are to have objects, by id, each with whether it has its record.
    pub fn wanted(&self) -> impl Iterator<Item = (&str, &Rollout, bool)> {
        let wanted = self.canaries.iter().filter(|(_, canary)| canary.rollout.percent > 0);
        wanted.map(|(id, canary)| (id.as_str(), &canary.rollout, canary.has_record))
    }

    pub fn is_away(&self, resource: &Resource, object: &Object) -> bool {
        self.canaries.values().any(|canary| {
            object.label(&canary.rollout.key) == Some(&canary.rollout.value)
                && canary.selects(resource, &object.metadata.namespace, &object.metadata.labels)
        })
    }

    /// `is_new` says whether nothing has been done for the object yet.
    pub fn route(&self, resource: &Resource, object: &Object, is_new: impl FnOnce() -> bool) -> Route {
        if self.is_away(resource, object) {
            return Route::Away;
        }
        // One that was sent and then relabelled by hand stays where it was put.
        if (self.is_known && self.canaries.is_empty()) || object.label(SENT_LABEL).is_some() || !is_new() {
            return Route::Here;
        }
        if !self.is_known {
            return Route::Undecided;
        }
        for (id, canary) in self.canaries.iter().filter(|(_, canary)| canary.is_serving && canary.has_record) {
            let Rollout { key, value, percent, .. } = &canary.rollout;
            let mut labels = object.metadata.labels.clone();
            labels.insert(key, value);
            if object.label(key).is_none()
                && rank(key, &object.key()) < *percent
                && canary.selects(resource, &object.metadata.namespace, &labels)
            {
                return Route::Send(json!({"metadata": {"labels": {key: value, SENT_LABEL: id}}}));
            }
        }
        Route::Here
    }
}

impl Canary {
    fn selects(&self, resource: &Resource, namespace: &str, labels: &StringMap) -> bool {
        self.rollout.resources.contains(&resource.full_name()) && self.selection.includes(namespace, labels)
    }
}

fn is_serving(member: &MemberLease, now: Timestamp) -> bool {
    let is_fresh = member.renewed.is_some_and(|renewed| now < renewed.plus(member.duration + CLOCK_ERROR));
    is_fresh && member.heartbeat.as_ref().is_ok_and(|heartbeat| heartbeat.standing == Standing::Serving)
}
