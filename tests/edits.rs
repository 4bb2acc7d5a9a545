//! Changes to an application that is running.

use crate::support::*;

#[tokio::test]
async fn harmless_edits_keep_the_driver_and_a_new_ttl_is_honoured() {
    let (world, _operator) = world().await;
    let manifest = annotated(manual("steady"), "firesteel.dev/restart-on-edit", "true");
    let driver = world.running(manifest.clone()).await;
    let file = world.plane.path(&format!("{}.json", world.namespace()));
    std::fs::write(&file, manifest.to_string()).unwrap();
    world.plane.kubectl(&["apply", "-n", world.namespace(), "-f", file.to_str().unwrap()]).unwrap();
    world
        .edit(APPLICATIONS, "steady", json!({"metadata": {"labels": {"team": "a"}, "annotations": {"note": "b"}}}))
        .await;
    world.edit(APPLICATIONS, "steady/status", json!({"status": {"traceId": "written by someone else"}})).await;
    world.edit_spec("steady", json!({"applicationTolerations": {"ttlAfterStopMillis": 0}})).await;
    let seen = world
        .when(APPLICATIONS, "steady", |it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
        .await;
    world.settle().await;

    assert!(!holds(&seen, "EditPending"));
    let pod = world.get(PODS, driver.name()).await;
    assert!(pod["metadata"]["uid"] == driver.pod["metadata"]["uid"] && pod["metadata"]["deletionTimestamp"].is_null());
    driver.exit(0).await;
    world.gone(APPLICATIONS, "steady").await;
}

#[tokio::test]
async fn a_new_image_is_pending_until_the_user_opts_into_a_restart() {
    let (world, _operator) = world().await;
    world.submit(application("server")).await;
    let uid = world.reaches("server", "RunningHealthy").await["status"]["driverInfo"]["uid"].clone();
    world.edit_spec("server", json!({"sparkConf": {"spark.kubernetes.container.image": "newer"}})).await;
    world.when(APPLICATIONS, "server", |server| holds(server, "EditPending")).await;
    assert_eq!(world.uid(PODS, "server-0-driver").await, uid);

    world
        .edit(APPLICATIONS, "server", json!({"metadata": {"annotations": {"firesteel.dev/restart-on-edit": "true"}}}))
        .await;
    let restarted = world
        .when(APPLICATIONS, "server", |server| attempt(server)["id"] == 1 && state(server) == "RunningHealthy")
        .await;
    assert!(!holds(&restarted, "EditPending") && attempt(&restarted)["restartCounter"] == 0);
    assert_eq!(world.get(PODS, "server-1-driver").await["spec"]["containers"][0]["image"], "newer");
    world.gone(PODS, "server-0-driver").await;
}

#[tokio::test]
async fn settled_objects_of_every_kind_get_no_request_even_when_their_status_is_touched() {
    let (world, mut operator) = world().await;
    let objects = [
        (APPLICATIONS, application("calm")),
        (CLUSTERS, fixtures::cluster("calm", 1)),
        (HISTORY_SERVERS, fixtures::history_server("calm")),
        (SCHEDULES, fixtures::schedule("calm", "0 0 29 2 *", &application(""))),
    ];
    for (kind, object) in &objects {
        world.submit(object.clone()).await;
        world
            .when(*kind, "calm", |it| holds(it, "Ready") && it["metadata"]["labels"]["firesteel.dev/slot"].is_string())
            .await;
    }
    world.settle().await;
    let before = operator.work_on("calm").len();
    for (kind, _) in objects {
        let mut conditions = world.get(kind, "calm").await["status"]["conditions"].clone();
        conditions
            .as_array_mut()
            .unwrap()
            .push(json!({"type": "Audited", "status": "True", "reason": "ByAnother", "message": ""}));
        world.edit(kind, "calm/status", json!({"status": {"conditions": conditions}})).await;
    }
    world.settle().await;
    assert_eq!(operator.work_on("calm").len(), before);

    operator.replica.stop().await.unwrap();
    let successor = world.start(&world.install().set("name", "renamed")).await;
    world.settle().await;
    assert!(successor.work_on("calm").is_empty(), "{:#?}", successor.work_on("calm"));
}

#[tokio::test]
async fn an_edit_that_could_not_launch_does_not_stop_the_driver() {
    let (world, _operator) = world().await;
    let driver = world.running(annotated(manual("job"), "firesteel.dev/restart-on-edit", "true")).await;
    world.edit_spec("job", json!({"sparkConf": {"spark.driver.memory": "lots"}})).await;
    let pending = world.when(APPLICATIONS, "job", |it| condition(it, "EditPending")["reason"] == "InvalidSpec").await;
    assert_eq!(state(&pending), "RunningHealthy");
    assert!(world.get(PODS, driver.name()).await["metadata"]["deletionTimestamp"].is_null());
}
