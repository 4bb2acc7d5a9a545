//! An attempt that has no driver yet: the first two writes of a launch, and all that must be over
//! before them.

use std::time::Duration;

use firesteel_api::{Cause, Reason, keys};
use firesteel_k8s::time::Later;
use firesteel_k8s::{Delete, Event, Object, Plan, Priority};

use super::drivers::{HOW_TO_RELEASE, is_of_this_name, waiting_for};
use super::recording::queue;
use super::{Decision, HISTORY_TIME, Planner, Step, WATCH_LAG, act};
use crate::job::pod::{self, Driver};
use crate::job::{Links, Outcome, RestartPolicy, Stage, State, restart};
use crate::kueue::{self, Workload};
use crate::restore::Mark;
use crate::spec::spec_digest;

const SHORTEST_POLL: Duration = Duration::from_millis(250);
const LONGEST_POLL: Duration = Duration::from_secs(15);

impl Planner<'_> {
    pub(super) fn pending(mut self) -> Decision {
        // Its schedule has not let it go. A tick's run waits only for a moment, and a triggered one for its turn.
        let job = &self.view.object;
        if job.annotation(keys::HELD).is_some() && !(job.opts_into(keys::TRIGGERED) && self.is_cancelled()) {
            return Plan::Wait(None).into();
        }
        if let Some(decision) = self.recover_lost_status() {
            return decision;
        }
        if let Some(decision) = self.late_success() {
            return decision;
        }
        let queueing = self.queueing();
        if let Some(driver) = self.take_unrecorded(queueing.is_none()) {
            return self.record_driver(&driver);
        }
        if let Some(removal) = self.remove_strays() {
            return removal;
        }
        if self.is_cancelled() {
            let is_any_live = self.drivers.iter().any(|driver| driver.is_live() && self.owns(driver));
            let wait = if is_any_live { self.wait_for_earlier_driver() } else { None };
            return wait.unwrap_or_else(|| self.record_cancellation());
        }
        if self.job.is_suspended {
            return self.held();
        }
        if let Some(release) = self.release_quota() {
            return queue(release).into();
        }
        let backoff_ends = self.entered().plus(restart::wait(&self.progress, &self.job.restart));
        if self.progress.state() == State::ScheduledToRestart && self.now < backoff_ends {
            self.wake_at(backoff_ends);
            return self.rest();
        }
        if let Some(wait) = self.wait_for_earlier_driver() {
            return wait;
        }
        if let Some(wait) = self.wait_for_earlier_executors(self.attempt(), |_| true) {
            return wait;
        }
        if let Some(time) = self.local.next_look_at_quota.filter(|time| self.now < *time) {
            return self.wait_until(time);
        }
        let next = match queueing {
            Some(plan) => queue(plan),
            None => Plan::Do(Priority::Launch, Step::CreateDriver { attempt: self.attempt() }),
        };
        self.launch_with(next, None)
    }

    /// The second write of a launch.
    pub(super) fn record_driver(&mut self, driver: &Driver) -> Decision {
        self.enter_now(State::Active(Stage::Requested), "The driver is requested.");
        self.update.links = Links::of_driver(&driver.pod);
        self.update.driver = Some(driver.reference());
        self.record(Priority::Outcome, Some(driver))
    }

    /// What has to happen before Kueue lets the attempt start; `None` once it does.
    fn queueing(&self) -> Option<Plan<kueue::Step>> {
        if !self.settings.kueue || !self.job.makes_workload {
            return None;
        }
        if let Some(workload) = Workload::of(self.view)
            && self.is_left_over(&workload)
        {
            return Some(workload.delete());
        }
        Workload::gate(self.view, self.attempt(), || spec_digest(&self.view.object), self.now)
    }

    /// A restart queues anew, whereas the attempt after an eviction goes on with the same Workload.
    fn is_left_over(&self, workload: &Workload) -> bool {
        self.progress.state() == State::ScheduledToRestart && workload.is_for_another(self.attempt())
    }

    /// Quota that this attempt cannot use is not held through its back-off, or any other wait.
    fn release_quota(&self) -> Option<Plan<kueue::Step>> {
        let workload = Workload::of(self.view)?;
        if self.drivers.iter().any(Driver::is_live) {
            return None;
        }
        if self.is_left_over(&workload) { Some(workload.delete()) } else { workload.release(self.now) }
    }

    fn held(&mut self) -> Decision {
        if let Some(workload) = Workload::of(self.view) {
            return queue(workload.delete()).into();
        }
        let message = "The application is held until spec.suspend is cleared.";
        let announcement = Plan::Announce(Event::normal(Reason::SuspendHeld, message));
        if !self.has_status {
            return announcement.into();
        }
        self.record_or(Priority::Progress, None, announcement)
    }

    /// A driver that was given up, for a timeout or an edit, may turn out to have finished the job first.
    fn late_success(&mut self) -> Option<Decision> {
        let previous = self.progress.previous.clone()?;
        let was_given_up = match previous.last.state {
            State::Ended(
                Outcome::DriverStartTimedOut | Outcome::DriverReadyTimedOut | Outcome::ExecutorsStartTimedOut,
            ) => true,
            State::Active(Stage::Requested) => !self.view.object.opts_into(keys::RESTART_ON_EDIT),
            _ => false,
        };
        if !was_given_up || self.job.restart.policy == RestartPolicy::Always {
            return None;
        }
        let attempt = self.attempt().checked_sub(1)?;
        let is_last = |driver: &Driver| {
            let is_named = previous.driver.as_ref().is_some_and(|recorded| recorded.names(&driver.pod));
            self.owns(driver) && (driver.attempt() == Some(attempt) || is_named)
        };
        let Some(driver) = self.drivers.iter().cloned().chain(self.departed()).find(is_last) else {
            let has_searched = self.local.missing.is_some_and(|missing| missing.attempt == attempt);
            if has_searched || self.now > self.entered().plus(HISTORY_TIME) {
                return None;
            }
            let find = Step::Find { attempt, recorded: Some(previous.driver?), patience: Duration::ZERO };
            return Some(act(Priority::Outcome, find));
        };
        let success = driver.ending().filter(|ending| ending.outcome == Outcome::Succeeded)?;
        self.update.driver = Some(driver.reference());
        Some(self.stop(success, Some(&driver)))
    }

    fn wait_for_earlier_driver(&mut self) -> Option<Decision> {
        let job = &self.view.object;
        let other =
            self.drivers.iter().find(|driver| driver.is_live() || is_of_this_name(driver, self.job.kind, job))?.clone();
        // One that has ended is usually gone in a moment.
        let worth_telling_at = self.entered().plus(WATCH_LAG);
        if !other.is_live() && self.now < worth_telling_at {
            return Some(self.wait_until(worth_telling_at));
        }
        self.update.cause = Some(waiting_for(&other));
        Some(self.rest())
    }

    /// A wait while any executor from before `attempt` still `matters`. Executors are not watched, so
    /// they are listed, and only where an earlier driver is known of.
    pub(super) fn wait_for_earlier_executors(
        &mut self,
        attempt: i64,
        matters: impl Fn(&Object) -> bool,
    ) -> Option<Decision> {
        let list = act(Priority::Launch, Step::ListExecutors { attempt });
        let Some(listed) = self.local.executors.as_ref().filter(|listed| listed.attempt == attempt) else {
            let has_a_past = self.has_status || !self.view.tombstones.is_empty();
            return has_a_past.then_some(list);
        };
        let first = listed.pods.iter().find(|executor| matters(executor))?;
        for executor in &listed.pods {
            let force = pod::force_at(executor, self.job.timeouts.force_after).is_some_and(|time| time <= self.now);
            // Nothing collects the executors that a restore brought back.
            if force || (self.mark == Mark::Restored && executor.is_orphan()) {
                let removal = Step::RemoveStray(executor.clone().into(), Delete { if_unchanged: false, force });
                return Some(act(Priority::Launch, removal));
            }
        }
        let waited = Duration::try_from(listed.at.duration_since(self.entered())).unwrap_or(Duration::ZERO);
        let next_list = listed.at.plus((waited / 4).clamp(SHORTEST_POLL, LONGEST_POLL));
        if next_list <= self.now {
            return Some(list);
        }
        self.wake_at(next_list);
        let message =
            format!("Pod {}, an executor of an earlier driver, has not stopped yet. {HOW_TO_RELEASE}", first.name());
        self.update.cause = Some(Cause::new(Reason::WaitingForEarlierExecutors, message));
        Some(self.rest())
    }
}
