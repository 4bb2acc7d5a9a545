//! The fields of a pod's status that decisions read, nearly all of which are optional.
//!
//! The store keeps one for each driver, and `k8s-openapi`'s whole `PodStatus` takes several kilobytes.

use firesteel_k8s::object::null_as_default;
use jiff::Timestamp;
use serde::Deserialize;

const DISRUPTION: &str = "DisruptionTarget";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    phase: Text,
    reason: Text,
    message: Text,
    #[serde(rename = "podIP")]
    pod_ip: Text,
    #[serde(deserialize_with = "null_as_default")]
    conditions: Box<[Condition]>,
    #[serde(deserialize_with = "null_as_default")]
    init_container_statuses: Box<[ContainerStatus]>,
    #[serde(deserialize_with = "null_as_default")]
    container_statuses: Box<[ContainerStatus]>,
}

type Text = Option<Box<str>>;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Condition {
    #[serde(rename = "type")]
    kind: Text,
    status: Text,
    pub reason: Text,
    pub message: Text,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ContainerStatus {
    pub name: Box<str>,
    pub ready: bool,
    pub restart_count: i32,
    #[serde(deserialize_with = "null_as_default")]
    pub state: ContainerState,
    #[serde(deserialize_with = "null_as_default")]
    last_state: ContainerState,
}

#[derive(Debug, Default, Deserialize)]
pub struct ContainerState {
    pub waiting: Option<Box<Waiting>>,
    pub running: Option<Box<Running>>,
    terminated: Option<Box<Exit>>,
}

#[derive(Debug, Deserialize)]
pub struct Waiting {
    pub reason: Text,
    pub message: Text,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Running {
    pub started_at: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Exit {
    pub exit_code: i32,
    pub reason: Text,
    pub message: Text,
    pub finished_at: Option<Timestamp>,
}

impl Status {
    /// Drops the conditions that only a pod which has yet to end is asked about.
    pub fn shrink(&mut self) {
        if self.is_over() {
            let conditions = std::mem::take(&mut self.conditions).into_iter();
            self.conditions = conditions.filter(|condition| text(&condition.kind) == DISRUPTION).collect();
        }
    }

    /// Whether the pod has ended, and nothing in it hints at a failure.
    pub fn is_plain_success(&self) -> bool {
        self.phase() == Phase::Succeeded
            && self.verdict().is_none()
            && self.disruption().is_none()
            && self.all_containers().all(|container| container.restart_count == 0)
    }

    pub fn phase(&self) -> Phase {
        match text(&self.phase) {
            "" | "Pending" => Phase::Pending,
            "Running" => Phase::Running,
            "Succeeded" => Phase::Succeeded,
            "Failed" => Phase::Failed,
            _ => Phase::Unknown,
        }
    }

    /// Why the kubelet ended or refused the whole pod, such as `Evicted`.
    pub fn verdict(&self) -> Option<&str> {
        self.reason.as_deref().filter(|reason| !reason.is_empty())
    }

    pub fn ip(&self) -> Option<&str> {
        self.pod_ip.as_deref()
    }

    pub fn message(&self) -> &str {
        text(&self.message)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase(), Phase::Succeeded | Phase::Failed)
    }

    pub fn is_ready(&self) -> bool {
        self.phase() == Phase::Running && self.condition("Ready", "True").is_some()
    }

    pub fn has_sandbox(&self) -> bool {
        self.condition("PodReadyToStartContainers", "True").is_some()
    }

    pub fn disruption(&self) -> Option<&Condition> {
        self.condition(DISRUPTION, "True")
    }

    pub fn unscheduled(&self) -> Option<&Condition> {
        self.condition("PodScheduled", "False")
    }

    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.container_statuses.iter().find(|container| &*container.name == name)
    }

    pub fn init_containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter()
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_containers().chain(self.container_statuses.iter())
    }

    fn condition(&self, kind: &str, status: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| text(&condition.kind) == kind && text(&condition.status) == status)
    }
}

pub fn is_running(container: &ContainerStatus) -> bool {
    container.state.running.is_some()
}

pub fn exit_of(container: &ContainerStatus) -> Option<&Exit> {
    container.state.terminated.as_deref()
}

pub fn earlier_exit_of(container: &ContainerStatus) -> Option<&Exit> {
    container.last_state.terminated.as_deref()
}

pub fn is_oom_kill(exit: &Exit) -> bool {
    text(&exit.reason) == "OOMKilled"
}

/// Kubernetes leaves out a string that is empty.
pub fn text(field: &Text) -> &str {
    field.as_deref().unwrap_or("")
}

/// Joins a reason and a message, either of which may be empty.
pub fn sentence(reason: &Text, message: &Text) -> String {
    let parts: Vec<_> = [text(reason), text(message)].into_iter().filter(|part| !part.is_empty()).collect();
    parts.join(": ")
}
