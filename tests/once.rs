//! A driver starts at most once for each attempt, and its true outcome is recorded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::join_all;
use loadtest::checker::Checker;

use crate::support::*;

/// How many writes a life takes.
const WRITES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    LostReply,
    CrashBefore,
    CrashAfter,
}

async fn survives(mishap: Mishap, at_write: usize) {
    let world = World::new().await;
    let (checker, install) = (
        Checker::start(&world.api).await,
        world.install().set("sharding.leaseDurationSeconds", 2).set("sharding.shards", 1),
    );
    let mut operator = world.start(&install).await;
    let (struck, mut writes) = (Arc::new(AtomicBool::new(false)), 0);
    let flag = struck.clone();
    operator.proxy.inject(move |call| {
        writes += usize::from(call.is_work() && call.is_write());
        flag.fetch_or(writes >= at_write, Ordering::SeqCst);
        match mishap {
            _ if !call.is_work() || writes < at_write => None,
            Mishap::LostReply => (writes == at_write && call.is_write()).then_some(Fault::LoseReply),
            Mishap::CrashAfter if writes == at_write => Some(Fault::HoldReply(Gate::new())),
            _ => Some(Fault::Swallow),
        }
    });
    world.submit(manual("once")).await;
    let life = async {
        let driver = world.driver("once", 0).await;
        driver.run().await;
        world.reaches("once", "RunningHealthy").await;
        driver.exit(0).await;
        world.finished("once").await
    };
    let crash = async {
        eventually(&format!("write {at_write} is sent"), async || struck.load(Ordering::SeqCst)).await;
        if mishap != Mishap::LostReply {
            operator.replica.process.signal(Signal::KILL);
            return Some(world.start(&install).await);
        }
        None
    };
    let (done, _successor) = tokio::join!(life, crash);
    world.gone(PODS, "once-0-driver").await;
    assert_eq!(
        (history(&done), checker.driver_starts(), checker.violations()),
        (WHOLE_LIFE.to_vec(), 1, vec![]),
        "{mishap:?} at {at_write}"
    );
}

#[tokio::test]
async fn a_lost_reply_at_each_write_changes_nothing() {
    join_all((1..=WRITES).map(|write| survives(Mishap::LostReply, write))).await;
}

#[tokio::test]
async fn a_crash_before_each_write_changes_nothing() {
    join_all((1..=WRITES).map(|write| survives(Mishap::CrashBefore, write))).await;
}

#[tokio::test]
async fn a_crash_after_each_write_changes_nothing() {
    join_all((1..=WRITES).map(|write| survives(Mishap::CrashAfter, write))).await;
}

/// A stale replica creates the driver again after another has run the application to its end.
async fn stale_launch(on_status: Option<Fault>) -> (World<'static>, Checker, [Operator; 2]) {
    let world = World::new().await;
    let (checker, gate) = (Checker::start(&world.api).await, Gate::new());
    let stale = world.start(&world.install().set("installName", "stale")).await;
    let held = gate.clone();
    stale.proxy.inject(move |call| match call.name.starts_with("job") {
        true if call.is("create", "pods") => Some(Fault::Hold(held.clone())),
        true if call.is("patch", "sparkapplications/status") => on_status.clone(),
        _ => None,
    });
    world.submit(timed_application("job", 0, 0)).await;
    stale.sends("create", "pods").await;
    stale.proxy.pause_watches("sparkapplications");

    let mut fresh = world.start(&world.install()).await;
    world.finished("job").await;
    world.gone(PODS, "job-0-driver").await;
    fresh.replica.stop().await.unwrap();
    gate.cancel();
    stale.sends("patch", "sparkapplications/status").await;
    (world, checker, [stale, fresh])
}

#[tokio::test]
async fn a_stale_replicas_pod_never_starts_and_is_removed() {
    let (world, checker, [stale, _]) = stale_launch(None).await;
    assert!(world.exists(PODS, "job-0-driver").await);
    stale.proxy.heal();
    world.gone(PODS, "job-0-driver").await;
    assert_eq!((checker.driver_starts(), checker.violations()), (1, vec![]));
}

#[tokio::test]
async fn the_checker_fails_when_the_status_precondition_is_taken_out() {
    let (_world, checker, _operators) = stale_launch(Some(Fault::StripPrecondition)).await;
    eventually("the checker objects", async || {
        checker.violations().iter().any(|violation| violation.contains("started a driver twice"))
    })
    .await;
}

#[tokio::test]
async fn a_replica_frozen_past_its_lease_does_no_harm_when_it_thaws() {
    let world = World::new().await;
    let (checker, install) =
        (Checker::start(&world.api).await, world.install().set("sharding.leaseDurationSeconds", 2));
    let (mut frozen, gate) = (world.start(&install).await, Gate::new());
    let held = gate.clone();
    frozen.proxy.inject(move |call| call.is("create", "pods").then(|| Fault::Hold(held.clone())));
    let restarts =
        json!({"restartConfig": {"restartPolicy": "OnFailure", "maxRestartAttempts": 1, "restartBackoffMillis": 0}});
    world.submit(tolerating(manual("job"), restarts)).await;
    frozen.sends("create", "pods").await;
    frozen.replica.process.signal(Signal::STOP);

    let successor = world.start(&install).await;
    world.driver("job", 0).await.exit(1).await;
    let second = world.driver("job", 1).await;
    second.run().await;
    gate.cancel();
    frozen.replica.process.signal(Signal::CONT);
    eventually("it has rejoined", async || checker.is_balanced(&[&frozen.replica.host, &successor.replica.host], 4))
        .await;
    world.gone(PODS, "job-0-driver").await;
    second.exit(0).await;
    assert_eq!(outcome(&world.finished("job").await), Some("Succeeded"));
    eventually("the checker has seen the end", async || checker.finished() == 1).await;
    assert_eq!((checker.driver_starts(), checker.violations()), (2, vec![]));
}

#[tokio::test]
async fn the_next_attempt_waits_until_a_slow_driver_has_stopped() {
    let (world, _operator) = world().await;
    let tolerations = json!({
        "restartConfig": {"restartPolicy": "OnFailure", "restartBackoffMillis": 0},
        "instanceConfig": {"initExecutors": 1}, "applicationTimeoutConfig": {"executorStartTimeoutMillis": 100},
    });
    world.submit(tolerating(manual("slow"), tolerations)).await;
    let first = world.driver("slow", 0).await;
    first.run().await;
    world.waits_for("slow", "WaitingForEarlierDriver").await;
    world.settle().await;
    assert!(!world.exists(PODS, "slow-1-driver").await);
    first.remove().await;
    world.driver("slow", 1).await;
}

#[tokio::test]
async fn a_new_application_waits_for_the_driver_of_a_deleted_namesake() {
    let (world, _operator) = world().await;
    let shared = json!({"spec": {"configMapSpecs": [{"name": "settings", "data": {"owner": "old"}}]}});
    let old = world
        .running(with_conf(with(manual("twin"), shared), json!({"spark.kubernetes.driver.pod.name": "twin-0-driver"})))
        .await;
    world.delete(APPLICATIONS, "twin").await;
    let shared = json!({"spec": {"configMapSpecs": [{"name": "settings", "data": {"owner": "new"}}]}});
    world
        .submit(with_conf(
            with(application("twin"), shared),
            json!({"spark.kubernetes.driver.pod.name": "another-name"}),
        ))
        .await;
    world.waits_for("twin", "WaitingForEarlierDriver").await;
    old.remove().await;
    world.reaches("twin", "RunningHealthy").await;
    assert_eq!(world.get(CONFIG_MAPS, "settings").await["data"]["owner"], "new");
}

#[tokio::test]
async fn a_finished_application_never_runs_again() {
    let world = World::new().await;
    let mut first = world.start(&world.install().set("reconciler.labelSelector", "!moved")).await;
    world.submit(tolerating(timed_application("kept", 0, 0), json!({"resourceRetainPolicy": "Always"}))).await;
    world.submit(timed_application("failed", 0, 1)).await;
    let before = [world.finished("kept").await, world.finished("failed").await];
    world.delete(PODS, "kept-0-driver").await;
    first.replica.stop().await.unwrap();

    let second = world.start(&world.install().set("installName", "other").set("sharding.shards", 7)).await;
    for (name, before) in ["kept", "failed"].into_iter().zip(before) {
        let edit = json!({"metadata": {"labels": {"moved": "true"}}, "spec": {"applicationTolerations": {"restartConfig": {"restartPolicy": "Always"}}}});
        world.edit(APPLICATIONS, name, edit).await;
        world.settle().await;
        assert_eq!(history(&world.get(APPLICATIONS, name).await), history(&before));
        assert!(!second.work_on(name).iter().any(|call| call.is("create", "pods")));
    }
}

#[tokio::test]
async fn conflicts_and_refused_status_writes_leave_the_history_whole() {
    let (world, operator) = world().await;
    let mut codes = [409, 0, 429, 0, 503, 0, 0].into_iter().cycle();
    operator.proxy.inject(move |call| {
        call.is("patch", "sparkapplications/status")
            .then(|| codes.next())
            .flatten()
            .filter(|code| *code > 0)
            .map(Fault::Refuse)
    });
    world.submit(timed_application("busy", 300, 0)).await;
    let annotate = async {
        for count in 0.. {
            world.edit(APPLICATIONS, "busy", json!({"metadata": {"annotations": {"count": count.to_string()}}})).await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        done = world.finished("busy") => assert_eq!(history(&done), WHOLE_LIFE),
        () = annotate => unreachable!(),
    }
}

#[tokio::test]
async fn a_conflict_on_a_delete_is_not_taken_for_the_pod_being_gone() {
    let (world, operator) = world().await;
    let mut refusals = [Fault::Refuse(409)].into_iter();
    operator.proxy.inject(move |call| call.is("delete", "pods").then(|| refusals.next()).flatten());
    world.submit(timed_application("job", 0, 0)).await;
    world.finished("job").await;
    world.gone(PODS, "job-0-driver").await;
}
