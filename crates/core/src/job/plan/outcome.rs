//! Recording an attempt's outcome, and for a failure, its cause.

use firesteel_api::failure::Failure;
use firesteel_api::{Cause, Reason, keys};
use firesteel_k8s::Priority;
use jiff::Timestamp;
use serde_json::Value;

use super::cancelled::cancellation;
use super::{Decision, Planner, Step, act};
use crate::job::pod::{Driver, Ending};
use crate::job::postmortem::{KeptLog, PostMortem};
use crate::job::{Outcome, Stage, State, Transition};
use crate::redact;

impl<'a> Planner<'a> {
    pub(super) fn stop(&mut self, ending: Ending, driver: Option<&Driver>) -> Decision {
        let Ending { mut outcome, mut cause, exit_code, was_interrupted } = ending;
        if outcome.is_failure()
            && let Some(examination) = driver.and_then(|driver| self.examine(driver))
        {
            return examination;
        }
        // A kubelet that restarts can refuse a pod that it was running, and forget its containers.
        let has_started = self.progress.entries.iter().any(|entry| entry.state == State::Active(Stage::Started));
        if outcome == Outcome::Refused && has_started {
            outcome = Outcome::Evicted;
        }
        if cause.reason == Reason::DriverDeleted && self.is_cancelled() {
            cause = cancellation();
        }
        let time = self.now.max(self.entered());
        let mut driver_status = None;
        if outcome.is_failure() {
            cause = self.redacted(cause);
            driver_status = driver.and_then(Driver::status_json).map(|status| self.without_secrets(status));
            let post_mortem = driver.and_then(|driver| self.post_mortem_of(driver));
            self.note_failure(&mut cause, time, post_mortem, was_interrupted);
        }
        self.enter(Transition { driver_status, ..Transition::new(State::Ended(outcome), time, &cause.message) });
        let ran = driver.and_then(|driver| driver.pod.annotation(keys::SPEC_DIGEST));
        self.progress.spec_digest = Some(ran.map_or_else(|| self.job.digest(&self.view.object), String::from));
        self.progress.is_outcome_unknown = cause.reason == Reason::OutcomeUnknown;
        self.update.spec_digest = self.progress.spec_digest.clone();
        self.update.cause = Some(cause);
        self.update.exit_code = exit_code;
        self.update.pending_edit = None;
        self.record(Priority::Outcome, driver)
    }

    /// The step that reads a driver's log, unless it has none, or that has been done.
    pub(super) fn examine(&self, driver: &Driver) -> Option<Decision> {
        driver.telling_container()?;
        let is_present = self.view.children.iter().any(|(_, child)| child.uid() == driver.pod.uid());
        // A pod that is being deleted may lose its log at any moment, so what was read earlier stands.
        let is_done = self
            .post_mortem_of(driver)
            .is_some_and(|done| done.had_ended || driver.is_live() || driver.pod.is_terminating());
        if is_done || !is_present {
            return None;
        }
        Some(act(Priority::Outcome, Step::Examine { attempt: self.attempt(), driver: driver.clone() }))
    }

    fn post_mortem_of(&self, driver: &Driver) -> Option<&'a PostMortem> {
        self.local.post_mortem.as_ref().filter(|done| &*done.pod_uid == driver.pod.uid())
    }

    /// Adds the failure to the status, and makes a bare `Error` precise.
    fn note_failure(&mut self, cause: &mut Cause, time: Timestamp, found: Option<&PostMortem>, was_interrupted: bool) {
        let mut failure =
            Failure { attempt: self.attempt(), time, message: cause.message.clone(), ..Failure::default() };
        match found.map(|found| &found.log) {
            Some(KeptLog::In(name)) => failure.log_config_map = Some(name.clone()),
            Some(KeptLog::Missing(why)) => failure.log_problem = Some(why.clone()),
            None => {}
        }
        // What a driver logs as something stops it is not why it failed.
        let is_its_own = !was_interrupted && !matches!(cause.reason, Reason::OutcomeUnknown | Reason::Cancelled);
        if is_its_own && let Some(diagnosis) = found.and_then(|found| found.diagnosis.as_ref()) {
            if cause.reason == Reason::Error {
                cause.reason = diagnosis.reason.clone();
            }
            failure.root_cause = diagnosis.root_cause.clone();
            failure.cure = Some(diagnosis.cure.clone());
            // After a timeout the driver still runs, and may yet succeed.
            if cause.reason == diagnosis.reason && !self.is_cancelled() {
                failure.memory_raise = diagnosis.memory_raise.clone();
            }
        }
        if failure.memory_raise.is_some() {
            self.progress.raised_after = Some(failure.attempt);
        }
        failure.reason = cause.reason.to_string();
        self.update.failure = Some(failure);
    }

    /// A container's termination message can be the end of its log.
    fn without_secrets(&self, status: Value) -> Value {
        match status {
            Value::Array(items) => items.into_iter().map(|item| self.without_secrets(item)).collect(),
            Value::Object(fields) => {
                let redact = |(key, field)| match field {
                    Value::String(text) if key == "message" => (key, redact::message(&text, &self.view.object).into()),
                    other => (key, self.without_secrets(other)),
                };
                Value::Object(fields.into_iter().map(redact).collect())
            }
            scalar => scalar,
        }
    }
}
