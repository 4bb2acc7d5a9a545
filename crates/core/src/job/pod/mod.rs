//! What the store keeps of driver and executor pods.
//!
//! A summary holds facts, and when each was first seen. Several versions of a pod may come before
//! its job is planned, and only an earlier one may show that it was ready, or was told to stop
//! while it still ran. What the facts mean is decided in [`Driver::ending`].

mod driver;
mod ending;
#[cfg(test)]
mod ending_tests;
mod restarts;
mod spec;
mod status;

use std::rc::Rc;
use std::time::Duration;

use firesteel_api::keys;
use firesteel_k8s::slot::SLOT_LABEL;
use firesteel_k8s::time::Later;
use firesteel_k8s::{Invalid, Object, Summary};
use jiff::{SignedDuration, Timestamp};
use serde_json::value::RawValue;

pub use self::driver::Driver;
pub use self::ending::{Ending, UNKNOWN_ENDING};
pub use self::restarts::check_restarts;
use self::spec::Spec;
pub use self::status::Phase;
use self::status::{Status, exit_of, is_oom_kill};
use crate::spark::memory::Requests;
use crate::spark::{APP_NAME_LABEL, BIND_ADDRESS_VARIABLE, CONF_VOLUME};

/// Spark's label with the application id, which differs from attempt to attempt.
pub const ATTEMPT_LABEL: &str = "spark-app-selector";
/// From Spark 4.1, the driver annotates its pod with the start of the exception that ends it.
const EXIT_EXCEPTION: &str = "spark.exit-exception";
const EXECUTOR_VARIABLE: &str = "SPARK_EXECUTOR_ID";
pub const EXECUTOR_ID_LABEL: &str = "spark-exec-id";
const KEPT_LABELS: [&str; 8] = [
    keys::APPLICATION,
    keys::KUBEFLOW_APPLICATION,
    keys::SUBMISSION_ID,
    keys::OPERATOR,
    keys::ROLE,
    ATTEMPT_LABEL,
    APP_NAME_LABEL,
    SLOT_LABEL,
];

pub enum PodSummary {
    Driver(Rc<DriverSummary>),
    Executor(Executor),
}

#[derive(Debug)]
pub struct DriverSummary {
    /// The name of Spark's container.
    pub container: String,
    /// The name of the ConfigMap with Spark's conf, if the pod mounts one.
    pub conf_map: Option<String>,
    pub node: Option<String>,
    /// The field that would let the kubelet start Spark's container again, if admission added one.
    pub cause_of_restarts: Option<String>,
    pub scheduled: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub ready: Option<Timestamp>,
    grace_seconds: i64,
    /// When something set out to stop the pod, if Spark was not known to have ended by then.
    interrupted: Option<Timestamp>,
    /// When Spark was first seen to have ended.
    exited: Option<Timestamp>,
    status: Status,
    /// It is not kept of a success, which Kubeflow's API leaves in the cache for as long as its job.
    whole_status: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Executor {
    /// Spark's number for it, unless a StatefulSet or a Deployment made it.
    pub id: Option<u32>,
    pub phase: Phase,
    pub is_ready: bool,
    pub is_live: bool,
    pub requests: Requests,
}

pub fn is_driver(pod: &Object) -> bool {
    pod.label(keys::ROLE) == Some("driver")
}

/// The name of Spark's container in a whole executor pod.
pub fn executor_container(pod: &Object) -> Result<String, Invalid> {
    let spec: Spec = pod.spec()?;
    Ok(spec.spark_container(EXECUTOR_VARIABLE).map_or("", |spark| &spark.name).into())
}

/// Whether any container of a whole pod has passed its memory limit.
pub fn was_oom_killed(pod: &Object) -> bool {
    pod.status::<Status>().is_ok_and(|status| status.all_containers().filter_map(exit_of).any(is_oom_kill))
}

/// When a deletion that does not finish is forced. `None` unless one is under way, and has such a limit.
pub fn force_at(pod: &Object, limit: Option<Duration>) -> Option<Timestamp> {
    if pod.metadata.deletion_grace_period_seconds == Some(0) {
        return None;
    }
    Some(pod.metadata.deletion_timestamp?.plus(limit?))
}

impl Summary for PodSummary {
    fn transform(pod: &mut Object, previous: Option<&Self>, now: Timestamp) -> Result<Self, Invalid> {
        let summary = if is_driver(pod) {
            let previous = match previous {
                Some(Self::Driver(previous)) => Some(&**previous),
                _ => None,
            };
            let driver = DriverSummary::of(pod, previous, now)?;
            pod.metadata.annotations.retain(|key| key.starts_with("firesteel.dev/") || key == EXIT_EXCEPTION);
            Self::Driver(Rc::new(driver))
        } else {
            pod.metadata.annotations.clear();
            Self::Executor(Executor::of(pod)?)
        };
        pod.metadata.labels.retain(|key| KEPT_LABELS.contains(&key));
        pod.spec = None;
        pod.status = None;
        Ok(summary)
    }
}

impl Executor {
    pub(crate) fn of(pod: &Object) -> Result<Self, Invalid> {
        let spec: Spec = pod.spec()?;
        let status: Status = pod.status()?;
        let is_live = !status.is_over() && !pod.is_terminating();
        let requests =
            spec.spark_container(EXECUTOR_VARIABLE).map_or(Requests::default(), |spark| Requests::of(&spark.resources));
        let id = pod.label(EXECUTOR_ID_LABEL).and_then(|id| id.parse().ok());
        Ok(Self { id, phase: status.phase(), is_ready: is_live && status.is_ready(), is_live, requests })
    }
}

impl DriverSummary {
    fn of(pod: &Object, previous: Option<&Self>, now: Timestamp) -> Result<Self, Invalid> {
        let spec: Spec = pod.spec()?;
        let mut status: Status = pod.status()?;
        status.shrink();
        let container = spec.spark_container(BIND_ADDRESS_VARIABLE).map_or("", |spark| &spark.name).to_owned();
        let spark = status.container(&container);
        let node = spec.node_name.clone().filter(|node| !node.is_empty());
        let has_started = spark.is_some_and(|spark| spark.ready) || status.is_ready();
        let has_ended = status.is_over() || spark.and_then(exit_of).is_some();
        // Each time is that of the first version that showed it.
        let first =
            |earlier: fn(&Self) -> Option<Timestamp>, holds: bool| previous.and_then(earlier).or(holds.then_some(now));
        let conf_volume = spec.volumes.iter().find(|volume| volume.name == CONF_VOLUME);
        let interrupted = interrupted_at(pod, &status, has_ended, previous, now);
        Ok(Self {
            conf_map: conf_volume.and_then(|volume| Some(volume.config_map.as_ref()?.name.clone())),
            cause_of_restarts: restarts::cause_of_restarts(&spec),
            scheduled: first(|it| it.scheduled, node.is_some()),
            started: first(|it| it.started, has_started),
            ready: first(|it| it.ready, status.is_ready()),
            exited: if has_ended { first(|it| it.exited, true) } else { None },
            interrupted,
            whole_status: if status.is_plain_success() && interrupted.is_none() { None } else { pod.status.clone() },
            grace_seconds: spec.termination_grace_period_seconds.unwrap_or(0),
            container,
            node,
            status,
        })
    }
}

/// When a disruption or a deletion began, if Spark may have been running then.
fn interrupted_at(
    pod: &Object,
    status: &Status,
    has_ended: bool,
    previous: Option<&DriverSummary>,
    now: Timestamp,
) -> Option<Timestamp> {
    let grace = pod.metadata.deletion_grace_period_seconds.unwrap_or(0);
    let signal = match status.disruption() {
        Some(disruption) => disruption.last_transition_time.unwrap_or(now),
        None => pod.metadata.deletion_timestamp?.checked_sub(SignedDuration::from_secs(grace)).ok()?,
    };
    if let Some(earlier) = previous.and_then(|previous| previous.interrupted) {
        return Some(earlier);
    }
    let was_live = previous.is_none_or(|previous| previous.exited.is_none());
    // The API server gives no grace period to a pod that has already ended.
    let may_have_been_running = !has_ended || (was_live && (grace > 0 || status.disruption().is_some()));
    may_have_been_running.then_some(signal)
}
