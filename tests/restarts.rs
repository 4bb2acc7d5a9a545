//! Restart policies and timeouts, from end to end. Their arithmetic is tested beside the code.

use crate::support::*;

fn restarting(application: Value, attempts: u32) -> Value {
    tolerating(
        application,
        json!({"restartConfig": {"restartPolicy": "OnFailure", "maxRestartAttempts": attempts, "restartBackoffMillis": 0}}),
    )
}

#[tokio::test]
async fn it_restarts_until_the_limit_and_only_then_counts_as_failed() {
    let (world, _operator) = world().await;
    world.running(restarting(manual("flaky"), 1)).await.exit(1).await;
    let second = world.driver("flaky", 1).await;
    let between = world.get(APPLICATIONS, "flaky").await;
    assert!(!holds(&between, "Failed") && between["status"]["outcome"].is_null());
    assert_eq!(history(&between), ["ScheduledToRestart", "DriverRequested"]);
    assert_eq!(
        between["status"]["previousAttemptSummary"]["stateTransitionHistory"]["5"]["currentStateSummary"],
        "Failed"
    );
    assert_eq!(
        *attempt(&between),
        json!({"id": 1, "restartCounter": 1, "failureRestartCounter": 1, "schedulingFailureRestartCounter": 0})
    );

    second.exit(1).await;
    let done = world.finished("flaky").await;
    assert!(holds(&done, "Failed"));
    assert_has(message(&done), "maxRestartAttempts");
}

#[tokio::test]
async fn the_next_attempt_waits_out_its_back_off() {
    let (world, _operator) = world().await;
    let slow = tolerating(
        restarting(timed_application("slow", 0, 1), 1),
        json!({"restartConfig": {"restartBackoffMillisForFailure": 3_600_000}}),
    );
    world.submit(slow).await;
    world.reaches("slow", "ScheduledToRestart").await;
    world.settle().await;
    assert!(!world.exists(PODS, "slow-1-driver").await);
    world
        .edit_spec(
            "slow",
            json!({"applicationTolerations": {"restartConfig": {"restartBackoffMillisForFailure": 1500}}}),
        )
        .await;
    assert_eq!(attempt(&world.finished("slow").await)["id"], 1);
}

#[tokio::test]
async fn history_stays_bounded_through_many_restarts_without_trimming() {
    let world = World::new().await;
    let _operator = world.start(&world.install().set("reconciler.trimStateTransitionHistoryEnabled", false)).await;
    // With a fixed pod name, each attempt must also wait for the name. The tenth changes the id's length.
    let fixed = json!({"spark.kubernetes.driver.pod.name": "fixed", "spark.kubernetes.driver.label.run": "{{APP_ID}}"});
    let name = "n".repeat(44);
    world.submit(with_conf(restarting(timed_application(&name, 0, 1), 15), fixed)).await;
    let done = world.finished(&name).await;
    assert_eq!((history(&done).len(), &attempt(&done)["id"], outcome(&done)), (64, &json!(15), Some("Failed")));
}

#[tokio::test]
async fn each_timeout_has_its_own_state() {
    let (world, _operator) = world().await;
    let timeout = |name, field: &str| tolerating(manual(name), json!({"applicationTimeoutConfig": {field: 500}}));
    world.submit(timeout("start", "driverStartTimeoutMillis")).await;

    world.submit(timeout("ready", "driverReadyTimeoutMillis")).await;
    let driver = world.driver("ready", 0).await;
    driver
        .set(with(
            loadtest::kubelet::running(&driver.pod),
            json!({"conditions": [{"type": "Ready", "status": "False"}]}),
        ))
        .await;

    let starved =
        tolerating(timeout("executors", "executorStartTimeoutMillis"), json!({"instanceConfig": {"initExecutors": 1}}));
    let driver = world.running(starved).await;
    for (name, expected) in
        [("start", "DriverStartTimedOut"), ("ready", "DriverReadyTimedOut"), ("executors", "ExecutorsStartTimedOut")]
    {
        assert_eq!(outcome(&world.finished(name).await), Some(expected));
    }
    // That frees the room that a driver with no executors takes.
    driver.is_told_to_stop().await;
}
