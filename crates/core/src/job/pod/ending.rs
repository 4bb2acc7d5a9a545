//! How a driver ended, going by its pod.
//!
//! Whatever stopped it from outside decides first, for any exit code. Only a driver that nothing
//! stopped is judged by the exit code of Spark's container.

use firesteel_api::{Cause, Reason};
use firesteel_k8s::time::Later;
use jiff::Timestamp;

use super::Driver;
use super::status::{Exit, Phase, earlier_exit_of, exit_of, is_oom_kill, is_running, sentence, text};
use crate::job::Outcome;

/// Ends the message of every unknown outcome, for the CRDs that prune `status.reason`. It must not change.
pub const UNKNOWN_ENDING: &str = "outcome is unknown.";

/// How late a container may end after its grace period, and still have been stopped within it.
const SLACK_SECONDS: i64 = 5;

#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: Outcome,
    pub cause: Cause,
    pub exit_code: Option<i32>,
    /// Whether something outside stopped it.
    pub was_interrupted: bool,
}

impl Ending {
    pub fn new(outcome: Outcome, cause: Cause) -> Self {
        Self { outcome, cause, exit_code: None, was_interrupted: false }
    }

    /// `why` is the first part of a sentence.
    pub fn unknown(why: &str) -> Self {
        failure(Reason::OutcomeUnknown, format!("{why}, so its {UNKNOWN_ENDING}"))
    }
}

impl Driver {
    pub fn ending(&self) -> Option<Ending> {
        let was_restarted = self.spark().is_some_and(|spark| spark.restart_count > 0);
        if self.is_live() && !was_restarted {
            return None;
        }
        if let Some(why) = self.doubt() {
            return Some(Ending { was_interrupted: true, ..Ending::unknown(why) });
        }
        let ending = match self.interruption() {
            Some(interrupted) => Ending { was_interrupted: true, ..interrupted },
            None if was_restarted => failure(Reason::DriverRestarted, "The driver's container was restarted.".into()),
            None => self.own_ending(),
        };
        Some(Ending { exit_code: self.exit().map(|exit| exit.exit_code), ..ending })
    }

    /// Since when Spark has ended, but not yet the pod. If the kubelet stopped it, it says so only as
    /// it ends the pod.
    pub fn awaits_verdict_since(&self) -> Option<Timestamp> {
        let status = &self.summary.status;
        let have_all_ended = status.all_containers().all(|container| exit_of(container).is_some());
        // Beside a sidecar that runs on, the pod may never end. Only a signal is worth the wait there.
        let was_signalled = self.exit().is_some_and(|exit| matches!(exit.exit_code, 137 | 143) && !is_oom_kill(exit));
        if !status.is_over() && (have_all_ended || was_signalled) { self.summary.exited } else { None }
    }

    /// Why the pod does not show whether the job was done, if it does not.
    fn doubt(&self) -> Option<&'static str> {
        let spark = self.spark()?;
        let status = &self.summary.status;
        if status.verdict().is_some() {
            return None;
        }
        // The pod collector fails the pod of a node that is gone, and knows nothing of its containers.
        if status.phase() == Phase::Failed && is_running(spark) {
            return Some("The driver's node never reported how it ended");
        }
        let has_left_no_trace =
            exit_of(spark).is_some_and(is_made_up) || earlier_exit_of(spark).is_some_and(is_made_up);
        if has_left_no_trace && (self.has_started() || spark.restart_count > 0) {
            return Some("The node lost the driver's container");
        }
        // A node that heard of the deletion would have killed it by then. This one was cut off.
        let allowed_seconds = self.summary.grace_seconds.saturating_add(SLACK_SECONDS);
        let deadline = self.summary.interrupted?.plus_millis(allowed_seconds.saturating_mul(1000));
        let exit = self.exit()?;
        if exit.exit_code == 0 && exit.finished_at? > deadline {
            return Some("The driver exited with 0 long after it was told to stop");
        }
        None
    }

    fn interruption(&self) -> Option<Ending> {
        let status = &self.summary.status;
        let has_ended_alone = self.ended_well_before_the_rest();
        let verdict = if has_ended_alone { None } else { status.verdict() };
        let code = self.exit().map_or(String::new(), |exit| format!(" It exited with code {}.", exit.exit_code));
        if verdict.is_some_and(|verdict| verdict.eq_ignore_ascii_case("Evicted")) {
            return Some(eviction(Reason::Evicted, format!("The driver was evicted: {}{code}", status.message())));
        }
        if let Some(disruption) = status.disruption() {
            let reason = text(&disruption.reason);
            // The kubelet stamps its own condition after the containers have ended, so that time says nothing.
            let is_kubelets = reason == "TerminationByKubelet" && !has_ended_alone;
            if self.was_running_when_told_to_stop() || is_kubelets || verdict.is_some() {
                let message = format!("The driver was disrupted ({reason}): {}{code}", text(&disruption.message));
                return Some(eviction(Reason::from_word(reason), message));
            }
        }
        if verdict == Some("DeadlineExceeded") {
            let message = format!("The driver pod passed its activeDeadlineSeconds.{code}");
            return Some(failure(Reason::DeadlineExceeded, message));
        }
        if let Some(verdict) = verdict
            && status.phase() == Phase::Failed
        {
            let reason = Reason::from_word(verdict);
            if self.has_started() {
                return Some(eviction(
                    reason,
                    format!("The node stopped the driver ({verdict}): {}{code}", status.message()),
                ));
            }
            let message = format!("The node refused the driver ({verdict}): {}", status.message());
            return Some(Ending::new(Outcome::Refused, Cause::new(reason, message.trim_end())));
        }
        if self.was_running_when_told_to_stop() {
            return Some(failure(
                Reason::DriverDeleted,
                format!("The driver pod was deleted before it finished.{code}"),
            ));
        }
        None
    }

    fn own_ending(&self) -> Ending {
        let status = &self.summary.status;
        let told =
            |exit: &Exit| format!("exited with code {}: {}", exit.exit_code, sentence(&exit.reason, &exit.message));
        let completed =
            Ending::new(Outcome::Succeeded, Cause::new(Reason::Completed, "The driver completed successfully."));
        if let Some(exit) = self.exit() {
            if exit.exit_code == 0 {
                return completed;
            }
            let reason = match text(&exit.reason) {
                "" => Reason::Error,
                word => Reason::from_word(word),
            };
            return failure(reason, format!("The driver {}", told(exit)));
        }
        for container in status.init_containers() {
            if let Some(exit) = exit_of(container).filter(|exit| exit.exit_code != 0) {
                return failure(
                    Reason::InitContainerFailed,
                    format!("Init container {} {}", container.name, told(exit)),
                );
            }
        }
        if status.phase() == Phase::Failed {
            return failure(
                Reason::PodFailed,
                format!("The driver pod failed before Spark ended. {}", status.message()),
            );
        }
        completed
    }

    fn was_running_when_told_to_stop(&self) -> bool {
        let Some(signal) = self.summary.interrupted else { return false };
        self.exit().and_then(|exit| exit.finished_at).is_none_or(|finished| finished >= signal)
    }

    fn has_started(&self) -> bool {
        let has_exit = self.exit().is_some_and(|exit| !is_made_up(exit));
        self.summary.started.is_some() || has_exit || self.spark().is_some_and(is_running)
    }

    /// Containers that are stopped together end within one grace period, so this one was not stopped.
    fn ended_well_before_the_rest(&self) -> bool {
        let last = self.summary.status.all_containers().filter_map(exit_of).filter_map(|exit| exit.finished_at).max();
        match (self.exit().and_then(|exit| exit.finished_at), last) {
            (Some(own), Some(last)) => last.as_second() - own.as_second() - SLACK_SECONDS > self.summary.grace_seconds,
            _ => false,
        }
    }
}

/// The kubelet makes up an exit for a container of which it finds no trace.
fn is_made_up(exit: &Exit) -> bool {
    text(&exit.reason) == "ContainerStatusUnknown"
}

fn failure(reason: Reason, message: String) -> Ending {
    Ending::new(Outcome::Failed, Cause::new(reason, message.trim_end()))
}

fn eviction(reason: Reason, message: String) -> Ending {
    Ending::new(Outcome::Evicted, Cause::new(reason, message))
}
