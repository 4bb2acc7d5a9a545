//! What a driver's pod says: whether it runs, and why it waits.

use std::rc::Rc;

use firesteel_api::{Cause, Reason, keys};
use firesteel_k8s::json::Edit;
use firesteel_k8s::{AnyCached, Invalid, Object};
use jiff::Timestamp;
use serde_json::Value;

use super::status::{ContainerStatus, Exit, Phase, exit_of, is_oom_kill, is_running, sentence, text};
use super::{DriverSummary, EXIT_EXCEPTION, PodSummary};
use crate::job::DriverRef;

/// The reasons for which a container waits in any healthy start.
const ROUTINE_WAITS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

#[derive(Clone, Debug)]
pub struct Driver {
    pub pod: Rc<Object>,
    pub summary: Rc<DriverSummary>,
}

impl Driver {
    /// `None` for any other child.
    pub fn of(cached: &AnyCached) -> Option<Self> {
        match cached.summary.downcast_ref()? {
            PodSummary::Driver(summary) => Some(Self { pod: cached.object.clone(), summary: summary.clone() }),
            PodSummary::Executor(_) => None,
        }
    }

    /// Decodes a whole pod, as the API server sends it.
    pub fn read(pod: Object, now: Timestamp) -> Result<Self, Invalid> {
        Ok(Self { summary: Rc::new(DriverSummary::of(&pod, None, now)?), pod: Rc::new(pod) })
    }

    pub fn reference(&self) -> DriverRef {
        DriverRef::from(&*self.pod)
    }

    pub fn has_log(&self) -> bool {
        self.spark().is_some_and(has_begun)
    }

    /// The container whose log tells how the driver fared: Spark's, or an init container that failed.
    pub fn telling_container(&self) -> Option<&str> {
        if self.has_log() {
            return Some(&self.summary.container);
        }
        let has_failed = |container: &&ContainerStatus| exit_of(container).is_some_and(|exit| exit.exit_code != 0);
        self.summary.status.init_containers().find(has_failed).map(|container| &*container.name)
    }

    pub fn exit_exception(&self) -> Option<&str> {
        self.pod.annotation(EXIT_EXCEPTION)
    }

    pub fn was_oom_killed(&self) -> bool {
        self.exit().is_some_and(is_oom_kill)
    }

    /// Whether Firesteel created it, and so whether it has a lock of its own.
    pub fn is_ours(&self) -> bool {
        self.pod.annotation(keys::ATTEMPT).is_some()
    }

    /// Whether it was adopted for having no owner. It may have run before, so it is never unlocked.
    pub fn is_restored(&self) -> bool {
        self.pod.opts_into(keys::RESTORED)
    }

    /// The attempt that Firesteel created it for.
    pub fn attempt(&self) -> Option<i64> {
        self.pod.annotation(keys::ATTEMPT)?.parse().ok()
    }

    /// Another operator's executors have no slot label, and so are always watched.
    pub fn has_watched_executors(&self) -> bool {
        self.pod.annotation(keys::COUNTS_EXECUTORS) != Some("false")
    }

    /// Whether Spark runs in it, or yet could.
    pub fn is_live(&self) -> bool {
        !self.summary.status.is_over() && self.exit().is_none()
    }

    /// Whether the whole pod has ended, sidecars included, so that it holds no CPU or memory.
    pub fn is_over(&self) -> bool {
        self.summary.status.is_over()
    }

    /// Whether no container has started, so that the conf ConfigMap may still be missing.
    pub fn may_be_locked(&self) -> bool {
        let status = &self.summary.status;
        status.phase() == Phase::Pending && !status.all_containers().any(has_begun)
    }

    /// Whether the kubelet is setting it up. A volume that cannot be mounted shows only in events.
    pub fn is_being_set_up(&self) -> bool {
        let status = &self.summary.status;
        self.may_be_locked() && status.all_containers().next().is_some() && !status.has_sandbox()
    }

    /// Why it has not started, if its status says.
    pub fn waiting(&self) -> Option<Cause> {
        for container in self.summary.status.all_containers() {
            if let Some(waiting) = &container.state.waiting
                && !ROUTINE_WAITS.contains(&text(&waiting.reason))
            {
                let message =
                    format!("Container {} is waiting: {}", container.name, sentence(&waiting.reason, &waiting.message));
                return Some(Cause::new(Reason::from_word(text(&waiting.reason)), message));
            }
        }
        let unscheduled = self.summary.status.unscheduled()?;
        let reason = text(&unscheduled.reason);
        let message = format!("The driver is not scheduled ({reason}): {}", text(&unscheduled.message));
        Some(Cause::new(Reason::from_word(reason), message))
    }

    /// When Spark's container started, by the kubelet's word.
    pub fn running_since(&self) -> Option<Timestamp> {
        self.spark()?.state.running.as_ref()?.started_at
    }

    pub fn ip(&self) -> Option<String> {
        self.summary.status.ip().map(String::from)
    }

    /// The pod's whole status, for the record of a failure.
    pub fn status_json(&self) -> Option<Value> {
        let mut status: Value = serde_json::from_str(self.summary.whole_status.as_ref()?.get()).ok()?;
        status.drop_nulls();
        Some(status)
    }

    pub(super) fn spark(&self) -> Option<&ContainerStatus> {
        self.summary.status.container(&self.summary.container)
    }

    pub(super) fn exit(&self) -> Option<&Exit> {
        exit_of(self.spark()?)
    }
}

fn has_begun(container: &ContainerStatus) -> bool {
    is_running(container) || exit_of(container).is_some()
}
