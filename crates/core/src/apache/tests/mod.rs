//! Tables of the job's plan, from a stored application and its pods to the next step.

mod case;

use std::time::Duration;

use firesteel_api::keys;
use firesteel_k8s::Error;
use serde_json::json;

use self::case::*;
use crate::failure::{LastFailure, Try};
use crate::job::{self, Lock};
use crate::testing::{at, object, settings, with};

#[test]
fn an_attempt_gets_a_driver_only_once_nothing_stands_in_the_way() {
    let with_executors = |pods| after(&["Submitted"]).executors_before(0, pods);
    check([
        (after(&[]), "CreateDriver"),
        (after(&[]).pod(locked()), "Record Submitted DriverRequested"),
        (after(&[]).annotated(keys::HELD, "true"), "Wait"),
        (after(&[]).suspended(), "Announce SuspendHeld"),
        (after(&[]).suspended().pod(locked()), "RemoveStray"),
        (after(&[]).edited().pod(locked()), "RemoveStray"),
        (after(&[]).pod(namesakes(running())), "RemoveStray"),
        (after(&[]).pod(terminating(namesakes(running()))), "Record Submitted (WaitingForEarlierDriver)"),
        (after(&[]).departed(namesakes(exited(0))), "ListExecutors"),
        (with_executors(Vec::new()), "CreateDriver"),
        (with_executors(vec![Default::default()]), "Record (WaitingForEarlierExecutors)"),
        (after(&[]).queued(), "Queue Create"),
        (after(&[]).workload("QuotaReserved"), "Announce KueueAdmissionPending"),
        (after(&[]).workload("Admitted"), "CreateDriver"),
    ]);
}

#[test]
fn a_missing_reference_is_waited_for_until_a_try_fails_after_the_start_timeout() {
    let refused_at = |seconds: &[i64]| {
        let mut case = after(&[]);
        let job = object(case.application.clone());
        for second in seconds {
            let step = Try { object: &job, settings: &settings(), subject: None, now: at(*second), jitter: 0.0 };
            LastFailure::note(&mut case.local.failure, Err(Error::Missing(String::new()).into()), step).unwrap();
        }
        case.executors_before(0, Vec::new())
    };
    let unlimited = json!({"applicationTimeoutConfig": {"driverStartTimeoutMillis": 0}});
    check([
        (refused_at(&[1]), "Record Submitted (Blocked)"),
        (refused_at(&[1]).at(2).recorded(), "CreateDriver"),
        (refused_at(&[1, 2, 300]).at(300).recorded(), "Wait until 301"),
        (refused_at(&[1, 2, 300]).at(301).recorded(), "CreateDriver"),
        (refused_at(&[1, 301]).at(301), "Record Submitted DriverStartTimedOut (Blocked)"),
        (refused_at(&[1, 9000]).tolerating(unlimited).at(9000).recorded(), "Wait until 9001"),
    ]);
}

#[test]
fn only_the_recorded_driver_is_unlocked_and_only_on_a_fresh_cache() {
    let restartable = with(locked(), json!({"spec": {"restartPolicy": "OnFailure"}}));
    check([
        (requested().pod(locked()), "Unlock"),
        (Case { reached: 4, ..requested().pod(locked()) }, "Wait until 3"),
        (Case { reached: 4, ..requested().pod(locked()).at(3) }, "Refresh"),
        (requested().pod(locked()).pod(terminating(namesakes(running()))), "Record (WaitingForEarlierDriver)"),
        (requested().pod(restartable), "Record SchedulingFailure (Rejected)"),
        (requested().pod(locked()).lock(Lock::StuckAt(at(1))), "Wait until 10"),
        (requested().pod(locked()).lock(Lock::StuckAt(at(1))).at(10), "Unlock"),
        (requested().pod(locked()).lock(Lock::StuckAt(at(10))).at(10), "Record ScheduledToRestart"),
    ]);
}

#[test]
fn a_driver_is_followed_to_its_end() {
    let unlocked = || requested().pod(locked()).lock(Lock::OpenedAt(at(0)));
    check([
        (requested().pod(running()), "Record DriverStarted DriverReady RunningHealthy"),
        (healthy().pod(exited(0)), "Record Succeeded (Completed)"),
        (healthy().pod(exited(1)), "Examine, Record Failed (Error)"),
        (healthy().departed(exited(1)), "Record Failed (Error)"),
        (healthy().suspended().pod(exited(0)), "Record Succeeded (Completed)"),
        (healthy().suspended().pod(running()), "Record Suspended"),
        (healthy().workload("Evicted").pod(running()), "Record Suspended"),
        (healthy().edited().pod(running()), "Record"),
        (healthy().edited().annotated(keys::RESTART_ON_EDIT, "true").pod(running()), "CheckEdit"),
        (healthy().pod(terminating(running())).at(9000), "Record (DriverTerminating)"),
        (unlocked().at(300), "Refresh"),
        (unlocked().at(300).refreshed(), "Record DriverStartTimedOut (DriverStartTimedOut)"),
        (healthy(), "Find"),
        (healthy().departed(exited(0)), "Record Succeeded (Completed)"),
        (healthy().searched(), "Record Failed (OutcomeUnknown)"),
        (requested().departed(terminating(locked())).searched(), "Record Failed (DriverDeleted)"),
        (healthy().patched(json!({"spec": {"jars": 1}})), "Announce Unreadable"),
    ]);
}

#[test]
fn a_suspension_stops_the_driver_and_keeps_an_earlier_success() {
    check([
        (ended(&["Suspended"]).suspended().pod(running()), "Remove"),
        (ended(&["Suspended"]).suspended().pod(exited(0)), "Record Succeeded (Completed)"),
        (ended(&["Suspended"]).suspended().departed(terminating(exited(0))).searched(), "Record"),
        (ended(&["Suspended"]).suspended().workload("Admitted").searched(), "Queue Delete"),
        (ended(&["Suspended"]), "Find"),
        (ended(&["Suspended"]).searched(), "Record Submitted"),
    ]);
}

#[test]
fn a_workload_outlives_an_eviction_and_its_quota_lasts_as_long_as_the_pods() {
    let evicted = || ended(&["Suspended"]).searched().workload("QuotaReserved Admitted Evicted");
    let released = || ended(&["Suspended"]).searched().workload("Evicted");
    let admitted = |case: Case| case.workload("QuotaReserved Admitted").executors_before(1, Vec::new());
    let second_attempt =
        |state| after(&[state]).patched(json!({"status": {"currentAttemptSummary": {"attemptInfo": {"id": 1}}}}));
    let stopping = || vec![object(terminating(json!({})))];
    let labelled =
        |case: Case, key: &str| case.patched(json!({"metadata": {"labels": {format!("kueue.x-k8s.io/{key}"): "60"}}}));
    let inactive = || released().workload_patched(json!({"spec": {"active": false}}));
    let for_another_spec = json!({"metadata": {"annotations": {keys::SPEC_DIGEST: "another"}}});
    check([
        (evicted().pod(running()), "Remove"),
        (evicted(), "ListExecutors"),
        (evicted().executors_before(1, stopping()), "Record (WaitingForEarlierExecutors)"),
        (evicted().at(330).executors_before(1, stopping()).recorded(), "Queue Mark"),
        (evicted().executors_before(1, Vec::new()).recorded(), "Queue Mark"),
        (after(&[]).workload("QuotaReserved Admitted Evicted"), "Queue Mark"),
        (released().recorded(), "Announce KueueAdmissionPending"),
        (labelled(released(), "queue-name").recorded(), "Queue Edit"),
        (labelled(released(), "max-exec-time-seconds").recorded(), "Queue Edit"),
        (labelled(released(), "priority-class").recorded(), "Queue Delete"),
        (released().workload_patched(for_another_spec.clone()).recorded(), "Queue Delete"),
        (inactive(), "Record (KueueDeactivated)"),
        (inactive().workload_patched(for_another_spec).recorded(), "Announce KueueDeactivated"),
        (admitted(ended(&["Suspended"]).searched()), "Record Submitted"),
        (admitted(second_attempt("Submitted")), "CreateDriver"),
        (admitted(second_attempt("ScheduledToRestart")), "Queue Delete"),
    ]);
}

#[test]
fn kueue_hears_that_the_pods_are_ready_once_the_job_can_work() {
    let admitted = || healthy().workload("QuotaReserved Admitted").pod(running());
    let executor = |pod| with(pod, json!({"metadata": {"labels": {keys::ROLE: "executor"}}}));
    let needing_two = json!({"instanceConfig": {"initExecutors": 2}});
    let starting = ended(&["DriverStarted", "DriverReady"]).workload("Admitted").pod(running());
    check([
        (admitted().recorded(), "Wait until 120"),
        (admitted().pod(executor(running())).recorded(), "Queue Mark"),
        (admitted().pod(executor(locked())).at(9000).recorded(), "Wait"),
        (admitted().at(120).recorded(), "Queue Mark"),
        (admitted().workload_patched(json!({"spec": {"podSets": [{"count": 1}]}})).recorded(), "Queue Mark"),
        (starting.tolerating(needing_two).pod(executor(running())).recorded(), "Wait until 301"),
    ]);
}

#[test]
fn only_executors_that_will_be_pods_are_reserved() {
    for (conf, expected) in [
        (json!({}), 2),
        (json!({"spark.kubernetes.driver.master": "https://kubernetes.default.svc"}), 2),
        (json!({"spark.kubernetes.driver.master": "local[*]"}), 0),
        (json!({"spark.kubernetes.driver.master": "local", "spark.dynamicAllocation.enabled": "true"}), 0),
        (json!({"spark.master": "local[2]"}), 0),
    ] {
        let conf = with(conf, json!({"spark.kubernetes.container.image": "spark"}));
        let job = object(after(&[]).patched(json!({"spec": {"sparkConf": conf}})).application);
        let reservation =
            job::reservation::of(&job, &super::driver_spec(&job, &crate::testing::settings()).unwrap(), 0, &settings())
                .unwrap();
        assert_eq!(reservation.pod_sets[1].count, expected, "{conf}");
    }
}

#[test]
fn an_outcome_leads_to_a_restart_or_to_the_clean_up() {
    let unknown = || ended(&["Failed"]).restarting().patched(json!({"status": {"reason": "OutcomeUnknown"}}));
    let retaining = json!({"resourceRetainPolicy": "Always", "resourceRetainDurationMillis": 5000});
    let retained = || ended(&["Succeeded", "TerminatedWithoutReleaseResources"]).tolerating(retaining.clone());
    let released = || ended(&["Succeeded", "ResourceReleased"]);
    check([
        (ended(&["Succeeded"]).pod(exited(0)), "Remove"),
        (ended(&["Succeeded"]).restarting(), "Record ResourceReleased"),
        (ended(&["Failed"]).restarting(), "Record ScheduledToRestart"),
        (unknown(), "Record ResourceReleased (OutcomeUnknown)"),
        (unknown().annotated(keys::RESTART_ON_UNKNOWN_OUTCOME, "true"), "Record ScheduledToRestart"),
        (retained().pod(exited(0)).at(5), "Remove"),
        (retained().at(5), "Record ResourceReleased"),
        (released(), "Settled"),
        (released().pod(locked()), "RemoveStray"),
        (released().tolerating(json!({"ttlAfterStopMillis": 60_000})), "Wait until 60"),
        (released().tolerating(json!({"ttlAfterStopMillis": 60_000})).at(60), "Expire"),
    ]);
}

#[test]
fn a_retained_driver_holds_nothing_but_its_log() {
    let retaining = |states: &[&str]| ended(states).tolerating(json!({"resourceRetainPolicy": "Always"}));
    let retained = |pod| retaining(&["Failed", "TerminatedWithoutReleaseResources"]).pod(pod).recorded();
    let beside_a_sidecar = || in_phase("Running", json!({"terminated": {"exitCode": 1}}));
    let stopped = |pod| with(pod, json!({"metadata": {"annotations": {keys::STOPPED: "true"}}}));
    check([
        (retaining(&["Failed"]).pod(exited(1)), "CleanUpAfter"),
        (retaining(&["Failed"]).pod(exited(1)).cleaned_up(), "Record TerminatedWithoutReleaseResources"),
        (retaining(&["DriverStartTimedOut"]).pod(locked()), "Remove"),
        (retaining(&["ExecutorsStartTimedOut"]).pod(running()), "Record TerminatedWithoutReleaseResources"),
        (retained(exited(1)), "Wait"),
        (retained(beside_a_sidecar()), "Wait until 10"),
        (retained(beside_a_sidecar()).at(10), "Stop"),
        (retained(running()), "Stop"),
        (retained(stopped(running())), "Wait"),
        (retained(stopped(exited(143))), "CleanUpAfter"),
        (retained(stopped(exited(143))).cleaned_up().recorded(), "Wait"),
    ]);
}

#[test]
fn the_default_ttl_spares_what_a_gitops_tool_would_create_again() {
    let overdue = |labels| {
        let case = ended(&["Succeeded", "ResourceReleased"]).patched(json!({"metadata": {"labels": labels}}));
        Case { default_ttl: Some(Duration::ZERO), ..case }
    };
    let flux = json!({"kustomize.toolkit.fluxcd.io/name": "jobs"});
    check([
        (overdue(json!({})), "Expire"),
        (overdue(flux.clone()), "Settled"),
        (overdue(json!({"app.kubernetes.io/instance": "jobs"})), "Settled"),
        (overdue(json!({})).annotated("argocd.argoproj.io/tracking-id", "jobs"), "Settled"),
        (overdue(json!({})).annotated("meta.helm.sh/release-name", "jobs"), "Settled"),
        (overdue(flux.clone()).tolerating(json!({"ttlAfterStopMillis": 0})), "Expire"),
        (overdue(with(flux, json!({keys::SCHEDULE: "nightly"}))), "Expire"),
    ]);
}

#[test]
fn an_outcome_that_0_1_0_stored_is_written_again_only_for_a_gitops_tool_and_only_once() {
    for outcome in ["Succeeded", "Failed"] {
        let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
        let stored = || ended(&[outcome, "ResourceReleased"]).patched(unready.clone());
        let managed = || stored().annotated("argocd.argoproj.io/tracking-id", "jobs");
        check([(stored(), "Settled"), (managed(), "Record"), (managed().recorded(), "Settled")]);
    }
}

#[test]
fn a_restored_application_never_starts_anew() {
    let restored = || after(&[]).annotated(keys::STARTED, "job/original");
    let adopted = |pod| with(pod, json!({"metadata": {"annotations": {keys::RESTORED: "true"}}}));
    check([
        (restored(), "Wait until 10"),
        (restored().at(10), "Find"),
        (restored().at(10).searched(), "Record Submitted Failed (OutcomeUnknown)"),
        (restored().pod(with(running(), json!({"metadata": {"ownerReferences": null}}))), "AdoptDriver"),
        (restored().pod(adopted(running())), "Record Submitted DriverRequested"),
        (restored().departed(adopted(exited(0))), "Record Submitted DriverRequested"),
        (after(&[]).annotated(keys::STARTED, "another-name/original"), "CreateDriver"),
    ]);
}

#[test]
fn a_negative_limit_means_never() {
    let tolerations = json!({"ttlAfterStopMillis": -1, "resourceRetainDurationMillis": 0});
    let retention = super::job_with(&serde_json::from_value(tolerations).unwrap()).retention;
    assert_eq!((retention.ttl, retention.duration), (None, Some(Duration::ZERO)));
}

#[test]
fn a_cancellation_is_recorded_only_once_no_driver_runs() {
    let cancelled = |case: Case| case.restarting().annotated(keys::CANCEL, "true");
    check([
        (cancelled(after(&[])), "Record Submitted Failed (Cancelled)"),
        (cancelled(requested().pod(locked())), "Remove"),
        (cancelled(healthy().pod(running())), "Examine, Remove"),
        (cancelled(healthy().pod(terminating(running()))).recorded(), "Wait until 33"),
        (cancelled(healthy().departed(terminating(exited(0)))), "Record Failed (Cancelled)"),
        (cancelled(healthy().pod(exited(0))), "Record Succeeded (Completed)"),
        (cancelled(healthy().searched()), "Record Failed (OutcomeUnknown)"),
        (cancelled(ended(&["Suspended"])).searched(), "Record Failed (Cancelled)"),
        (cancelled(after(&["ScheduledToRestart"]).pod(terminating(running()))), "Record (WaitingForEarlierDriver)"),
        (cancelled(ended(&["Failed"])), "Record ResourceReleased"),
    ]);
}

#[test]
fn only_a_certain_failure_is_revived_by_a_corrected_spec() {
    let corrected = |outcome: &str, reason: &str| {
        let status = json!({"outcome": outcome, "reason": reason, "specDigest": "first"});
        ended(&[outcome, "ResourceReleased"])
            .edited()
            .annotated(keys::RESTART_ON_EDIT, "true")
            .patched(json!({"status": status}))
    };
    check([
        (corrected("Failed", "Error"), "Record ScheduledToRestart"),
        (corrected("Failed", "Error").annotated(keys::RESTART_ON_EDIT, "false").recorded(), "Settled"),
        (corrected("Failed", "OutcomeUnknown").recorded(), "Settled"),
        (corrected("Failed", "Cancelled").recorded(), "Settled"),
        (corrected("Succeeded", "Completed").recorded(), "Settled"),
    ]);
}
