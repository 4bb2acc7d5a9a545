//! What a driver's pod says: why it waits, and how it ended.

use std::rc::Rc;

use jiff::Timestamp;

use super::{ContainerStatus, Detail, Notes, PodStatus, trim};
use crate::api::keys;
use crate::api::state::ApplicationState;
use crate::runtime::Object;
use crate::workload::Cause;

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
        let ended_alone = self.ended_well_before_the_rest();
        let was_stopped_for = |reason: &str| self.status.reason.eq_ignore_ascii_case(reason) && !ended_alone;
        let (was_evicted, is_overdue) = (was_stopped_for("Evicted"), was_stopped_for("DeadlineExceeded"));
        let disruption = self.status.conditions.get("DisruptionTarget").filter(|it| it.status == "True");
        // The kubelet stamps its own condition after the containers have ended, so that time says nothing.
        let was_interrupted = was_evicted
            || is_overdue
            || (disruption.is_some_and(|it| it.reason == "TerminationByKubelet") && !ended_alone)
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

    /// Containers that are stopped together end within one grace period, so this one was not stopped.
    fn ended_well_before_the_rest(&self) -> bool {
        const SLACK_SECONDS: i64 = 5;
        let last = self.containers().filter_map(|it| it.state.terminated.as_ref()?.finished_at).max();
        self.exit()
            .and_then(|exit| exit.finished_at)
            .zip(last)
            .is_some_and(|(own, last)| last.as_second() - own.as_second() - SLACK_SECONDS > self.notes.grace_seconds)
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
