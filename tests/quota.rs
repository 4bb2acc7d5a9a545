//! Quotas and admission policies.

use crate::support::*;

async fn limit_pods(world: &World<'_>, pods: u32) {
    world.submit(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "room"}, "spec": {"hard": {"pods": pods}}})).await;
    world.when(QUOTAS, "room", |quota| quota["status"]["used"]["pods"].is_string()).await;
}

#[tokio::test]
async fn a_full_quota_fails_the_attempt_with_a_short_reason() {
    let (world, _operator) = world().await;
    limit_pods(&world, 0).await;
    world.submit(application("late")).await;
    let failed = world.finished("late").await;
    assert_eq!((outcome(&failed), text(&failed["status"]["reason"])), (Some("SchedulingFailure"), "QuotaExceeded"));
    assert_has(error(&failed), "exceeded quota: room");
}

#[tokio::test]
async fn those_that_opt_in_say_that_they_wait_and_all_run_in_turn() {
    let (world, _operator) = world().await;
    limit_pods(&world, 2).await;
    let blockers = [world.running(manual("first")).await, world.running(manual("second")).await];
    let names: Vec<_> = (0..6).map(|index| format!("patient-{index}")).collect();
    for name in &names {
        world.submit(annotated(timed_application(name, 0, 0), "firesteel.dev/wait-for-quota", "true")).await;
    }
    assert_has(message(&world.waits_for(&names[5], "WaitingForQuota").await), "exceeded quota: room");
    for blocker in blockers {
        blocker.exit(0).await;
    }
    for name in &names {
        assert_eq!(history(&world.finished(name).await), WHOLE_LIFE);
    }
}

#[tokio::test]
async fn a_retry_is_not_failed_by_the_quota_that_its_first_try_used() {
    let (world, operator) = world().await;
    limit_pods(&world, 1).await;
    world.settle().await;
    world.when(QUOTAS, "room", |quota| quota["status"]["used"]["pods"] == "0").await;
    let mut is_first = true;
    operator
        .proxy
        .inject(move |call| (call.is("create", "pods") && std::mem::take(&mut is_first)).then_some(Fault::LoseReply));
    operator.proxy.pause_watches("pods");
    world.submit(timed_application("retried", 0, 0)).await;
    world.reaches("retried", "DriverRequested").await;
    operator.proxy.heal();
    assert_eq!(outcome(&world.finished("retried").await), Some("Succeeded"));
}

#[tokio::test]
async fn a_policy_rejection_fails_at_once_even_for_one_that_would_wait_for_quota() {
    let (world, _operator) = world().await;
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    world.api.within("").patch(NAMESPACES, world.namespace(), &restricted).await.unwrap();
    let probe = json!({"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    eventually("the policy is in force", async || {
        world.api.post(Kind("v1", "pods?dryRun=All"), "", &probe).await.is_err()
    })
    .await;
    world.submit(annotated(application("rooty"), "firesteel.dev/wait-for-quota", "true")).await;
    let failed = world.finished("rooty").await;
    assert_eq!(failed["status"]["reason"], "Rejected");
    assert_has(error(&failed), "violates PodSecurity");
}

#[tokio::test]
async fn a_job_waits_until_its_executors_fit_too_and_the_oldest_goes_first() {
    let world = World::new().await;
    let release = world.release("main", roles_only()).await;
    let install = world.install().set("defaultWaitForQuota", true);
    let _replicas = [world.start_as(&release, &install).await, world.start_as(&release, &install).await];
    // The release's own two pods never run here, and count too.
    eventually("the release has its pods", async || world.list(PODS).await.len() == 2).await;
    limit_pods(&world, 2 + 4).await;
    let sized = |name: &str, executors: u32| {
        with_conf(manual(name), json!({"spark.executor.instances": executors.to_string()}))
    };
    let first = world.running(sized("first", 2)).await;
    for (name, executors) in [("large", 3), ("small", 0)] {
        world.submit(sized(name, executors)).await;
        assert_has(message(&world.waits_for(name, "WaitingForQuota").await), "Older applications go first");
    }
    let executors = [world.executor(&first, 1, json!({})).await, world.executor(&first, 2, json!({})).await];
    for executor in executors {
        executor.remove().await;
    }
    first.exit(0).await;
    let large = world.driver("large", 0).await;
    assert!(!world.exists(PODS, "small-0-driver").await);
    large.exit(0).await;
    world.driver("small", 0).await.exit(0).await;
    assert_eq!(world.finished("small").await["metadata"]["labels"]["firesteel.dev/quota"], Value::Null);
}

#[tokio::test]
async fn a_burst_within_a_quota_shares_its_readings_of_the_line() {
    const JOBS: usize = 40;
    let world = World::new().await;
    limit_pods(&world, 1000).await;
    let names = Vec::from_iter((0..JOBS).map(|index| format!("job-{index}")));
    for name in &names {
        world.submit(manual(name)).await;
    }
    let operator = world.start(&world.install().set("defaultWaitForQuota", true)).await;
    for name in &names {
        world.reaches(name, "DriverRequested").await;
    }
    let lists = operator.proxy.calls().iter().filter(|call| call.is("list", "pods")).count();
    assert!(lists < JOBS, "{lists} lists of pods");
}

#[tokio::test]
async fn executors_that_exist_are_counted_once_whoever_owns_them() {
    let world = World::new().await;
    let _operator = world.start(&world.install().set("defaultWaitForQuota", true)).await;
    limit_pods(&world, 6).await;
    let with_two_executors = |name| with_conf(manual(name), json!({"spark.executor.instances": "2"}));
    let first = world.running(with_two_executors("first")).await;
    world.owned_executor(&first, 1).await;
    world.executor(&first, 2, json!({})).await;
    world.submit(with_two_executors("second")).await;
    assert_eq!(state(&world.when(APPLICATIONS, "second", |it| it["status"].is_object()).await), "DriverRequested");
}
