//! Waiting until a namespace's quotas have room for a driver and its first executors, oldest job first.
//!
//! Jobs of one namespace are on many replicas, so the line is in the cluster: a job joins it with a label,
//! and only then looks. A driver carries the same label, so that the executors it has yet to create
//! are counted too. Nothing safe rests on this, since the API server has the last word.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use firesteel_api::keys;
use firesteel_k8s::json::from_typed;
use firesteel_k8s::time::Later;
use firesteel_k8s::{Invalid, Manifest, Object};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ResourceQuota, ScopedResourceSelectorRequirement};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pod::Driver;
use super::size;
use crate::Settings;
use crate::spark::memory::quantity;
use crate::spark::{Submission, executor};

/// A younger job that looked just before this one joined the line has created its driver by then.
const SETTLING_TIME: Duration = Duration::from_secs(3);
/// A driver that has run this long has asked for the executors that it is going to.
const TIME_TO_ASK: Duration = Duration::from_secs(120);
/// When no job has been launched for this long, those that do not fit stop holding up the others. What
/// they wait for may be a server's pods, which never end.
const LONGEST_STALL: Duration = Duration::from_secs(600);
/// Absorbs rounding in sums.
const MARGIN: f64 = 1e-9;

pub fn is_awaited(object: &Object, settings: &Settings) -> bool {
    match object.annotation(keys::WAIT_FOR_QUOTA) {
        Some(_) => object.opts_into(keys::WAIT_FOR_QUOTA),
        None => settings.defaults.waits_for_quota,
    }
}

pub(super) fn is_in_line(job: &Object) -> bool {
    job.label(keys::WAITS_FOR_QUOTA).is_some()
}

pub fn leaving() -> Value {
    json!({"metadata": {"labels": {keys::WAITS_FOR_QUOTA: null}, "annotations": {keys::WAITS_FOR_QUOTA: null}}})
}

/// So many pods that are alike.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Pods {
    count: u32,
    /// What each takes, in thousandths, by the names that a quota has for it.
    each: BTreeMap<String, u64>,
    priority_class: String,
    has_deadline: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Need {
    driver: Pods,
    executors: Pods,
}

/// A job's place in the line, as its annotation has it.
#[derive(Deserialize, Serialize)]
struct Place {
    need: Need,
    since: Timestamp,
    /// The job's version as it joined, which orders those that were created in one second.
    version: u64,
}

impl Pods {
    fn of(pod: &Value, count: u32) -> Self {
        let spec = &pod["spec"];
        let thousandths = |amount: f64| (amount * 1000.0).round() as u64;
        let mut each = BTreeMap::from([("pods".to_owned(), 1000)]);
        for (list, amounts) in [("requests", size::requests(spec)), ("limits", size::limits(spec))] {
            each.extend(amounts.into_iter().map(|(name, amount)| (format!("{list}.{name}"), thousandths(amount))));
        }
        let priority_class = spec["priorityClassName"].as_str().unwrap_or("").into();
        Self { count, each, priority_class, has_deadline: spec["activeDeadlineSeconds"].is_number() }
    }

    fn take(&self, quota: &ResourceQuota, resource: &str) -> f64 {
        let name = match resource {
            "count/pods" => "pods".into(),
            "cpu" | "memory" | "ephemeral-storage" => format!("requests.{resource}"),
            other => other.into(),
        };
        let each = if self.is_within(quota) { self.each.get(&name).copied().unwrap_or(0) } else { 0 };
        each as f64 / 1000.0 * f64::from(self.count)
    }

    fn is_within(&self, quota: &ResourceQuota) -> bool {
        let Some(spec) = &quota.spec else { return true };
        let has = |scope: &str| match scope {
            "Terminating" => self.has_deadline,
            "NotTerminating" => !self.has_deadline,
            "NotBestEffort" => true,
            "PriorityClass" => !self.priority_class.is_empty(),
            _ => false,
        };
        let meets = |rule: &ScopedResourceSelectorRequirement| {
            let is_listed = rule.values.iter().flatten().any(|class| *class == self.priority_class);
            match rule.operator.as_str() {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "DoesNotExist" => !has(&rule.scope_name),
                _ => has(&rule.scope_name),
            }
        };
        let mut rules = spec.scope_selector.iter().flat_map(|selector| selector.match_expressions.iter().flatten());
        spec.scopes.iter().flatten().all(|scope| has(scope)) && rules.all(meets)
    }
}

impl Need {
    /// Sizes a job from its finished driver, and has that pod stand for the executors.
    pub(super) fn reserve(driver: &mut Manifest, submission: &Submission) -> Result<Self, Invalid> {
        let Submission { conf, entry, executor_template, .. } = submission;
        let executor = executor::pod(conf, entry.language, executor_template.clone())?;
        let executors = Pods::of(&executor, size::first_executors(conf)?.unsigned_abs());
        driver.label([(keys::WAITS_FOR_QUOTA, "true")]);
        driver.annotate([(keys::WAITS_FOR_QUOTA, from_typed(&executors).to_string())]);
        Ok(Self { driver: Pods::of(&driver.body, 1), executors })
    }

    /// The patch that puts the job in the line, unless it is there with this need.
    pub fn joining(&self, job: &Object, now: Timestamp) -> Option<Value> {
        if is_in_line(job) && Place::of(job).is_some_and(|place| place.need == *self) {
            return None;
        }
        let place = from_typed(&Place { need: self.clone(), since: now, version: job.metadata.version }).to_string();
        Some(
            json!({"metadata": {"labels": {keys::WAITS_FOR_QUOTA: "true"}, "annotations": {keys::WAITS_FOR_QUOTA: place}}}),
        )
    }

    /// A job that is larger than the whole quota waits for room for one executor, and runs with those that fit.
    fn take(&self, quota: &ResourceQuota, resource: &str, hard: f64) -> f64 {
        let driver = self.driver.take(quota, resource);
        let executors = self.executors.take(quota, resource);
        let sizes = [driver + executors, driver + executors / f64::from(self.executors.count.max(1)), driver];
        // One whose driver alone is too large must not hold up the line. The API server refuses it.
        sizes.into_iter().find(|size| *size <= hard * (1.0 + MARGIN)).unwrap_or(0.0)
    }
}

impl Place {
    fn of(job: &Object) -> Option<Self> {
        serde_json::from_str(job.annotation(keys::WAITS_FOR_QUOTA)?).ok()
    }
}

struct Waiter {
    created: Timestamp,
    place: Place,
}

/// A namespace's line, the executors that are on their way, and its quotas. They are read in that order, so
/// that a job which moves on meanwhile is counted at least once.
pub struct Room {
    /// When the reading began.
    at: Timestamp,
    line: HashMap<Box<str>, Waiter>,
    coming: Vec<Pods>,
    last_launch: Option<Timestamp>,
}

/// For each job in a line, by its UID: why it must wait, if it must. The text has nothing that changes while it does.
pub type Obstacles = HashMap<Box<str>, Option<String>>;

/// One resource of one quota.
struct Limit<'a> {
    quota: &'a ResourceQuota,
    resource: &'a str,
    as_written: &'a str,
    hard: f64,
    /// What pods use, and what the executors that are on their way will.
    taken: f64,
}

impl Limit<'_> {
    fn take(&self, need: &Need) -> f64 {
        need.take(self.quota, self.resource, self.hard)
    }

    fn lacks_room(&self, own: f64, others: f64) -> bool {
        own > 0.0 && self.taken + others + own > self.hard * (1.0 + MARGIN)
    }

    fn shortage(&self, need: &Need) -> String {
        format!(
            "exceeded quota: {}, whose {} of {} has no room yet for the driver and its {} first executors. \
            Older applications go first",
            self.quota.metadata.name.as_deref().unwrap_or(""),
            self.resource,
            self.as_written,
            need.executors.count,
        )
    }
}

impl Room {
    pub fn new(jobs: &[Object], at: Timestamp) -> Self {
        let waiter = |job: &Object| {
            Some((job.uid().into(), Waiter { created: job.metadata.creation_timestamp, place: Place::of(job)? }))
        };
        let line = jobs.iter().filter(|job| !job.is_terminating()).filter_map(waiter).collect();
        Self { at, line, coming: Vec::new(), last_launch: None }
    }

    /// Takes the job of a live driver out of the line. Returns whether the driver may yet create executors.
    pub fn meet(&mut self, driver: &Driver) -> bool {
        if !driver.is_live() || driver.pod.is_terminating() {
            return false;
        }
        self.last_launch = self.last_launch.max(Some(driver.pod.metadata.creation_timestamp));
        for owner in driver.pod.metadata.owner_references.iter() {
            self.line.remove(&owner.uid);
        }
        driver.running_since().is_none_or(|since| self.at < since.plus(TIME_TO_ASK))
    }

    /// Counts on the executors of a driver that has created only `created` of them.
    pub fn expect(&mut self, driver: &Driver, created: usize) {
        let stored = driver.pod.annotation(keys::WAITS_FOR_QUOTA);
        if let Some(executors) = stored.and_then(|json| serde_json::from_str::<Pods>(json).ok()) {
            let count = executors.count.saturating_sub(u32::try_from(created).unwrap_or(u32::MAX));
            self.coming.push(Pods { count, ..executors });
        }
    }

    /// Decides for the whole line at once, in time that grows only with its length.
    pub fn obstacles(&self, quotas: &[ResourceQuota]) -> Obstacles {
        let mut line = Vec::from_iter(&self.line);
        line.sort_by_key(|(uid, waiter)| (waiter.created, waiter.place.version, *uid));
        let limits = Vec::from_iter(quotas.iter().flat_map(|quota| self.limits(quota)));
        let is_passed_over = Vec::from_iter(line.iter().map(|(_, waiter)| self.passes_over(&waiter.place, &limits)));
        let mut obstacles = Obstacles::from_iter(line.iter().map(|(uid, _)| ((*uid).clone(), None)));
        for limit in &limits {
            let needs = Vec::from_iter(line.iter().map(|(_, waiter)| limit.take(&waiter.place.need)));
            let claim = |index: usize| if is_passed_over[index] { 0.0 } else { needs[index] };
            let all: f64 = (0..line.len()).map(claim).sum();
            let mut older = 0.0;
            for (index, (uid, Waiter { place, .. })) in line.iter().enumerate() {
                let others = if self.at < place.since.plus(SETTLING_TIME) { all - claim(index) } else { older };
                older += claim(index);
                if limit.lacks_room(needs[index], others)
                    && let Some(obstacle) = obstacles.get_mut(*uid)
                {
                    obstacle.get_or_insert_with(|| limit.shortage(&place.need));
                }
            }
        }
        obstacles
    }

    fn limits<'a>(&'a self, quota: &'a ResourceQuota) -> impl Iterator<Item = Limit<'a>> {
        let used = |resource| quantity(&quota.status.as_ref()?.used.as_ref()?.get(resource)?.0);
        quota.spec.iter().flat_map(|spec| spec.hard.iter().flatten()).filter_map(move |(resource, hard)| {
            let coming: f64 = self.coming.iter().map(|pods| pods.take(quota, resource)).sum();
            let taken = used(resource).unwrap_or(0.0) + coming;
            Some(Limit { quota, resource, as_written: &hard.0, hard: quantity(&hard.0)?, taken })
        })
    }

    fn passes_over(&self, place: &Place, limits: &[Limit]) -> bool {
        let stalled_since = self.last_launch.map_or(place.since, |launch| launch.max(place.since));
        self.at > stalled_since.plus(LONGEST_STALL)
            && limits.iter().any(|limit| limit.lacks_room(limit.take(&place.need), 0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, object};

    fn waiter(number: i64, executors: u32) -> Object {
        let pods = |count| Pods::of(&json!({}), count);
        let need = Need { driver: pods(1), executors: pods(executors) };
        let mut job = need.joining(&Object::default(), at(number)).unwrap();
        job["metadata"]["uid"] = number.to_string().into();
        job["metadata"]["creationTimestamp"] = json!(at(number));
        object(job)
    }

    #[test]
    fn jobs_go_in_order_and_none_holds_up_the_line_for_good() {
        // The pods in use of ten, each job's executors from the oldest on, the time, and which of them may go.
        for (used, executors, seconds, expected) in [
            (0, [4, 4, 0], 10, [true, true, false]),
            (3, [7, 0, 0], 10, [false, false, false]),
            (3, [7, 2, 5], 700, [false, true, false]),
            (3, [50, 4, 0], 10, [true, true, false]),
            (9, [50, 0, 0], 10, [false, false, false]),
            // One that has only just joined leaves room for the younger ones too.
            (0, [4, 4, 0], 3, [true, false, false]),
        ] {
            let jobs = [0, 1, 2].map(|index| waiter(index as i64, executors[index]));
            let quota = json!({"spec": {"hard": {"pods": "10"}}, "status": {"used": {"pods": used.to_string()}}});
            let obstacles = Room::new(&jobs, at(seconds)).obstacles(&[serde_json::from_value(quota).unwrap()]);
            assert_eq!(jobs.each_ref().map(|job| obstacles[job.uid()].is_none()), expected, "{used} {executors:?}");
        }
    }
}
