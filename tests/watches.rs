//! Watches that lag, die in silence, expire or close.

use loadtest::checker::Checker;

use crate::support::*;

#[tokio::test]
async fn a_lagging_pod_watch_fails_nothing_and_blocks_no_launch() {
    let (world, operator) = world().await;
    world.settle().await;
    operator.proxy.pause_watches("pods");
    world
        .submit(tolerating(
            application("unseen"),
            json!({"applicationTimeoutConfig": {"driverStartTimeoutMillis": 2000}}),
        ))
        .await;
    assert_eq!(history(&world.reaches("unseen", "RunningHealthy").await), WHOLE_LIFE[..5]);
}

#[tokio::test]
async fn a_watch_that_dies_in_silence_is_replaced() {
    let (world, operator) = world().await;
    let driver = world.running(manual("old")).await;
    operator.proxy.break_watches("pods", WatchFault::Die);
    driver.exit(0).await;
    // Its own write, which never comes back, is what gives the dead watch away.
    world.submit(application("new")).await;
    assert_eq!(outcome(&world.finished("old").await), Some("Succeeded"));
}

#[tokio::test]
async fn expired_and_closed_watches_lose_nothing_and_trouble_no_probe() {
    let (world, operator) = world().await;
    for (index, fault) in [WatchFault::Expire, WatchFault::Close].into_iter().cycle().take(6).enumerate() {
        let name = format!("app-{index}");
        let driver = world.running(manual(&name)).await;
        operator.proxy.pause_watches("*");
        driver.exit(0).await;
        operator.proxy.break_watches("*", fault);
        operator.proxy.heal();
        for probe in ["/healthz", "/readyz"] {
            assert_eq!(operator.replica.page(probe).await.unwrap().0, 200);
        }
        assert_eq!(history(&world.finished(&name).await), WHOLE_LIFE);
    }
    assert_eq!(operator.replica.metric("firesteel_shard_acquisitions_total").await, 4.0);
}

#[tokio::test]
async fn a_blind_replica_gives_up_its_shards_and_takes_them_back_once_it_sees() {
    let world = World::new().await;
    let checker = Checker::start(&world.api).await;
    let (blind, sighted) = (world.start(&world.install()).await, world.start(&world.install()).await);
    let both = [blind.replica.host.as_str(), sighted.replica.host.as_str()];
    eventually("both lead", async || checker.is_balanced(&both, 4)).await;
    blind.proxy.pause_watches("*");
    eventually("the blind one leads nothing", async || checker.is_balanced(&both[1..], 4)).await;
    world.settle().await;
    blind.proxy.heal();
    eventually("both lead again", async || checker.is_balanced(&both, 4)).await;
    assert_eq!(checker.violations(), Vec::<String>::new());
}

#[tokio::test]
async fn an_outcome_that_was_seen_survives_a_relist_before_it_is_recorded() {
    let (world, operator) = world().await;
    let driver = world.running(manual("job")).await;
    operator.proxy.inject(|call| (call.name == "job" && call.is_write()).then_some(Fault::Refuse(500)));
    let before = operator.work_on("job").len();
    driver.exit(0).await;
    eventually("the outcome is refused", async || operator.work_on("job").len() > before).await;
    operator.proxy.pause_watches("pods");
    driver.remove().await;
    let lists = || operator.proxy.calls().iter().filter(|call| call.is("list", "pods")).count();
    let before = lists();
    operator.proxy.break_watches("pods", WatchFault::Expire);
    eventually("it lists again", async || lists() > before).await;
    operator.proxy.heal();
    assert_eq!(outcome(&world.finished("job").await), Some("Succeeded"));
}

#[tokio::test]
async fn a_driver_that_a_live_read_misses_is_not_given_up_while_the_watch_may_still_tell_its_end() {
    let (world, operator) = world().await;
    world.submit(manual("job")).await;
    let driver = world.driver("job", 0).await;
    world.settle().await;
    operator.proxy.pause_watches("pods");
    driver.exit(0).await;
    driver.remove().await;
    let timeout = json!({"applicationTimeoutConfig": {"driverStartTimeoutMillis": 1}});
    world.edit_spec("job", json!({"applicationTolerations": timeout})).await;
    let is_old_read = |call: &Call| call.is("get", "pods") && call.at.elapsed().as_secs() >= 5;
    eventually("it has missed the pod for a while", async || operator.work_on("job").iter().any(is_old_read)).await;
    operator.proxy.heal();
    assert_eq!(outcome(&world.finished("job").await), Some("Succeeded"));
}

#[tokio::test]
async fn a_replica_writes_less_at_once_while_the_watch_falls_behind_its_writes() {
    let (world, operator) = world().await;
    let gate = Gate::new();
    let held = gate.clone();
    operator.proxy.inject(move |call| call.is("create", "pods").then(|| Fault::Hold(held.clone())));
    for index in 0..60 {
        world.submit(application(&format!("app-{index}"))).await;
    }
    let queue =
        async |stage: &str| operator.replica.metric(&format!("firesteel_queue_objects{{stage=\"{stage}\"")).await;
    eventually("all are queued", async || queue("waiting").await + queue("running").await == 60.0).await;
    operator.proxy.pause_watches("sparkapplications");
    operator.proxy.inject(|call| call.is_work().then_some(Fault::Delay(std::time::Duration::from_millis(500))));
    gate.cancel();
    eventually("workers are left idle", async || queue("running").await <= 4.0 && queue("waiting").await > 10.0).await;
    operator.proxy.heal();
    world.reaches("app-59", "RunningHealthy").await;
}
