//! Reading driver and executor pods.

use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::keys;
use crate::api::state::ApplicationState;
use crate::api::status::Conditions;
use crate::runtime::{Object, PODS, Source, to_raw};
use crate::spark::{BIND_ADDRESS_VARIABLE, CONF_VOLUME, memory};
use crate::workload::Cause;

pub const ATTEMPT_LABEL: &str = "spark-app-selector";

pub fn source() -> Source {
    Source {
        trim: |pod, previous| trim(pod, previous, Timestamp::now()),
        remember: is_driver,
        ..Source::children(PODS, keys::APPLICATION)
    }
}

pub fn is_driver(pod: &Object) -> bool {
    pod.label(keys::ROLE) == Some("driver")
}

/// What is kept of a driver's spec, and what only its earlier versions showed. Several versions
/// may come before the application's turn does, and its history should have no gaps.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Notes {
    /// The name of Spark's container.
    pub container: String,
    pub conf_map: String,
    pub scheduled: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub ready: Option<Timestamp>,
    /// When something set out to stop the pod, if Spark was not known to have ended by then.
    pub interrupted: Option<Timestamp>,
    /// When Spark was first seen to have ended.
    pub exited: Option<Timestamp>,
}

/// What is kept of an executor.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Executor {
    pub is_ready: bool,
    pub is_live: bool,
    pub cpu: f64,
    pub memory: f64,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PodSpec {
    node_name: String,
    containers: Vec<Container>,
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    env: Vec<Named>,
    resources: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Volume {
    name: String,
    config_map: Named,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PodStatus {
    phase: String,
    reason: String,
    message: String,
    conditions: Conditions,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ContainerStatus {
    name: String,
    ready: bool,
    restart_count: i32,
    state: ContainerState,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Detail>,
    running: Option<Detail>,
    terminated: Option<Detail>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Detail {
    reason: String,
    message: String,
    exit_code: i32,
    finished_at: Option<Timestamp>,
}

impl PodSpec {
    /// Injected sidecars can come first, so Spark's container is known by a variable of its own.
    fn spark(&self, variable: &str) -> Option<&Container> {
        self.containers
            .iter()
            .find(|container| container.env.iter().any(|it| it.name == variable))
            .or(self.containers.last())
    }
}

impl PodStatus {
    fn is_over(&self) -> bool {
        self.phase == "Succeeded" || self.phase == "Failed"
    }

    fn is_ready(&self) -> bool {
        self.phase == "Running" && self.conditions.is_true("Ready")
    }
}

pub fn trim(pod: &mut Object, previous: Option<&Object>, now: Timestamp) {
    let (spec, status): (PodSpec, PodStatus) = (pod.spec().unwrap_or_default(), pod.status().unwrap_or_default());
    if !is_driver(pod) {
        let request = |resource: &str| {
            memory::quantity(spec.spark("SPARK_EXECUTOR_ID")?.resources["requests"][resource].as_str()?)
        };
        let (cpu, memory) = (request("cpu").unwrap_or(0.0), request("memory").unwrap_or(0.0));
        let is_live = !status.is_over() && !pod.is_deleted();
        (pod.spec, pod.status) =
            (to_raw(&Executor { is_ready: is_live && status.is_ready(), is_live, cpu, memory }), None);
        pod.metadata.labels.retain(|key, _| {
            [keys::APPLICATION, keys::ROLE, ATTEMPT_LABEL, crate::sharding::SLOT_LABEL].contains(&key.as_str())
        });
        pod.metadata.annotations.clear();
        return;
    }

    let mut notes: Notes = previous.and_then(|previous| previous.spec().ok()).unwrap_or_default();
    let was_live = notes.exited.is_none();
    notes.container = spec.spark(BIND_ADDRESS_VARIABLE).map(|container| container.name.clone()).unwrap_or_default();
    notes.conf_map = spec
        .volumes
        .into_iter()
        .find(|volume| volume.name == CONF_VOLUME)
        .map(|it| it.config_map.name)
        .unwrap_or_default();
    let spark = status.container_statuses.iter().find(|container| container.name == notes.container);
    notes.scheduled = notes.scheduled.or((!spec.node_name.is_empty()).then_some(now));
    notes.started = notes.started.or((spark.is_some_and(|spark| spark.ready) || status.is_ready()).then_some(now));
    notes.ready = notes.ready.or(status.is_ready().then_some(now));

    // The API server gives no grace period to a pod that has already ended.
    let grace = pod.metadata.deletion_grace_period_seconds.unwrap_or(0);
    let deletion = pod
        .metadata
        .deletion_timestamp
        .and_then(|deadline| deadline.checked_sub(SignedDuration::from_secs(grace)).ok());
    let disruption = status.conditions.get("DisruptionTarget").filter(|it| it.status == "True");
    let signal = disruption
        .map(|it| it.last_transition_time.as_ref().and_then(|time| time.parse().ok()).unwrap_or(now))
        .or(deletion);
    let has_ended = status.is_over() || spark.is_some_and(|spark| spark.state.terminated.is_some());
    notes.exited = has_ended.then(|| notes.exited.unwrap_or(now));
    let may_have_been_running = !has_ended || (was_live && (grace > 0 || disruption.is_some()));
    notes.interrupted = signal.and_then(|signal| notes.interrupted.or(may_have_been_running.then_some(signal)));

    pod.spec = to_raw(&notes);
    pod.metadata.annotations.retain(|key, _| key.starts_with("firesteel.dev/"));
}

/// How a driver ended.
#[derive(Clone, Debug)]
pub struct Ending {
    pub state: ApplicationState,
    pub cause: Cause,
    pub exit_code: Option<i32>,
    /// Whether something outside stopped it.
    pub was_interrupted: bool,
}

#[derive(Debug)]
pub struct Driver {
    pub pod: Rc<Object>,
    pub notes: Notes,
    status: PodStatus,
}

impl Driver {
    pub fn new(pod: Rc<Object>) -> Self {
        Self { notes: pod.spec().unwrap_or_default(), status: pod.status().unwrap_or_default(), pod }
    }

    /// From a whole pod, as the API server sends it.
    pub fn read(mut pod: Object) -> Self {
        trim(&mut pod, None, Timestamp::now());
        Self::new(Rc::new(pod))
    }

    pub fn has_log(&self) -> bool {
        self.spark().is_some_and(|spark| spark.state.running.is_some() || spark.state.terminated.is_some())
    }

    /// Whether Firesteel created it, and so whether it has a lock of its own.
    pub fn is_ours(&self) -> bool {
        self.pod.annotation(keys::ATTEMPT).is_some()
    }

    fn spark(&self) -> Option<&ContainerStatus> {
        self.status.container_statuses.iter().find(|container| container.name == self.notes.container)
    }

    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    fn exit(&self) -> Option<&Detail> {
        self.spark()?.state.terminated.as_ref()
    }

    /// Whether Spark runs in it, or yet could.
    pub fn is_live(&self) -> bool {
        !self.status.is_over() && self.exit().is_none()
    }

    /// Whether no container has started, so that the conf ConfigMap may still be missing.
    pub fn may_be_locked(&self) -> bool {
        matches!(&*self.status.phase, "Pending" | "")
            && self.containers().all(|it| it.state.running.is_none() && it.state.terminated.is_none())
    }

    /// Whether the kubelet is setting it up. A volume that cannot be mounted shows only in events.
    pub fn is_being_set_up(&self) -> bool {
        self.may_be_locked()
            && self.containers().next().is_some()
            && !self.status.conditions.is_true("PodReadyToStartContainers")
    }

    /// Why it has not started, if its status says.
    pub fn waiting(&self) -> Option<Cause> {
        let stuck = self.containers().find_map(|container| {
            let waiting = container
                .state
                .waiting
                .as_ref()
                .filter(|it| !["", "ContainerCreating", "PodInitializing"].contains(&&*it.reason))?;
            Some(Cause::new(
                &waiting.reason,
                format!("Container {} is waiting: {}", container.name, waiting.sentence()),
            ))
        });
        let unscheduled = self.status.conditions.get("PodScheduled").filter(|scheduled| scheduled.status == "False");
        stuck.or(unscheduled
            .map(|it| Cause::new(&it.reason, format!("The driver is not scheduled ({}): {}", it.reason, it.message))))
    }

    pub fn ending(&self) -> Option<Ending> {
        let exit = self.exit();
        // A sidecar among the init containers fails and restarts without ending the pod.
        let failed_init =
            self.status.init_container_statuses.iter().filter(|_| self.status.is_over() && exit.is_none());
        let failed_init = failed_init
            .filter_map(|it| Some((it, it.state.terminated.as_ref()?)))
            .find(|(_, exit)| exit.exit_code != 0);
        let restarted = self.spark().is_some_and(|spark| spark.restart_count > 0);
        if self.is_live() && !restarted {
            return None;
        }

        let finished_first = |signal| exit.and_then(|exit| exit.finished_at).is_some_and(|finished| finished < signal);
        let was_evicted = self.status.reason.eq_ignore_ascii_case("Evicted");
        let is_overdue = self.status.reason == "DeadlineExceeded";
        let disruption = self.status.conditions.get("DisruptionTarget").filter(|it| it.status == "True");
        // The kubelet stamps its own condition after the containers have ended, so that time says nothing.
        let was_interrupted = was_evicted
            || is_overdue
            || disruption.is_some_and(|it| it.reason == "TerminationByKubelet")
            || self.notes.interrupted.is_some_and(|signal| !finished_first(signal));
        let code = exit.map(|exit| format!(" It exited with code {}.", exit.exit_code)).unwrap_or_default();
        use ApplicationState::{DriverEvicted, Failed, Succeeded};
        let (state, reason, message) = match (disruption.filter(|_| was_interrupted), exit, failed_init) {
            _ if was_evicted => {
                (DriverEvicted, "Evicted", format!("The driver was evicted: {}{code}", self.status.message))
            }
            (Some(it), ..) => {
                (DriverEvicted, &*it.reason, format!("The driver was disrupted ({}): {}{code}", it.reason, it.message))
            }
            _ if is_overdue => {
                (Failed, "DeadlineExceeded", format!("The driver pod passed its activeDeadlineSeconds.{code}"))
            }
            _ if was_interrupted => {
                (Failed, "DriverDeleted", format!("The driver pod was deleted before it finished.{code}"))
            }
            _ if restarted => (Failed, "DriverRestarted", "The driver's container was restarted.".into()),
            (_, Some(exit), _) if exit.exit_code != 0 => {
                let reason = Some(&*exit.reason).filter(|reason| !reason.is_empty()).unwrap_or("Error");
                (Failed, reason, format!("The driver exited with code {}: {}", exit.exit_code, exit.sentence()))
            }
            (_, None, Some((container, exit))) => (
                Failed,
                "InitContainerFailed",
                format!("Init container {} exited with code {}: {}", container.name, exit.exit_code, exit.sentence()),
            ),
            (_, None, None) if self.status.phase == "Failed" => {
                let reason = Some(&*self.status.reason).filter(|reason| !reason.is_empty()).unwrap_or("PodFailed");
                (Failed, reason, format!("The driver pod failed before Spark ended: {reason} {}", self.status.message))
            }
            _ => (Succeeded, "Completed", "The driver completed successfully.".into()),
        };
        Some(Ending {
            state,
            cause: Cause::new(reason, message.trim_end()),
            exit_code: exit.map(|exit| exit.exit_code),
            was_interrupted,
        })
    }

    /// Since when every container has ended, but not yet the pod. If the kubelet stopped them, it says
    /// so only as it ends the pod.
    pub fn awaits_verdict_since(&self) -> Option<Timestamp> {
        self.notes
            .exited
            .filter(|_| !self.status.is_over() && self.containers().all(|it| it.state.terminated.is_some()))
    }

    /// When a deletion that does not finish is forced. `None` unless such a one is under way.
    pub fn force_at(&self, patience_millis: i64) -> Option<Timestamp> {
        let deadline =
            self.pod.metadata.deletion_timestamp.filter(|_| self.pod.metadata.deletion_grace_period_seconds != Some(0));
        deadline.map(|deadline| crate::time::Later::plus_millis(deadline, patience_millis))
    }
}

impl Detail {
    fn sentence(&self) -> String {
        [&*self.reason, &*self.message].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}
