//! The object says why its driver waits.

use crate::support::*;

#[tokio::test]
async fn the_reason_is_on_the_object_and_is_repeated_when_it_times_out() {
    let (world, _operator) = world().await;
    let waiting = |reason: &str, message: &str| json!({"waiting": {"reason": reason, "message": message}});
    let cases = [
        ("image", "ImagePullBackOff", "Back-off pulling image \"nope\""),
        ("variable", "CreateContainerConfigError", "secret \"warehouse\" not found"),
        ("node", "Unschedulable", "0/3 nodes match the pod's node selector"),
        ("claim", "Unschedulable", "pod has unbound immediate PersistentVolumeClaims"),
    ];
    for (name, reason, detail) in cases {
        world.submit(manual(name)).await;
        let driver = world.driver(name, 0).await;
        match reason {
            "Unschedulable" => driver.set(json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": reason, "message": detail}]})).await,
            _ => driver.set_containers("Pending", waiting(reason, detail)).await,
        }
        let stuck = world.waits_for(name, reason).await;
        assert_has(message(&stuck), detail);
        assert_eq!(condition(&stuck, "Ready")["reason"], reason);

        world
            .edit_spec(
                name,
                json!({"applicationTolerations": {"applicationTimeoutConfig": {"driverStartTimeoutMillis": 1}}}),
            )
            .await;
        let failed = world.finished(name).await;
        assert_eq!((outcome(&failed), text(&failed["status"]["reason"])), (Some("DriverStartTimedOut"), reason));
        assert_has(error(&failed), detail);
    }
}

#[tokio::test]
async fn a_volume_that_cannot_be_mounted_is_found_in_the_pods_events_and_forgotten_once_it_runs() {
    let (world, _operator) = world().await;
    world.submit(manual("mount")).await;
    let driver = world.driver("mount", 0).await;
    driver.set_containers("Pending", json!({"waiting": {"reason": "ContainerCreating"}})).await;
    let about = json!({"kind": "Pod", "namespace": world.namespace(), "name": driver.name(), "uid": driver.pod["metadata"]["uid"]});
    let detail = "MountVolume.SetUp failed for volume \"keys\" : secret \"keys\" not found";
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "mount"}, "involvedObject": about, "type": "Warning", "reason": "FailedMount", "message": detail});
    world.submit(event).await;
    assert_eq!(message(&world.waits_for("mount", "FailedMount").await), detail);

    driver.run().await;
    assert!(world.reaches("mount", "RunningHealthy").await["status"]["reason"].is_null());
}

#[tokio::test]
async fn an_api_error_that_persists_is_shown_and_fails_nothing_unless_a_limit_is_set() {
    let refuse_pods = |call: &Call| call.is("create", "pods").then_some(Fault::Refuse(500));
    let (world, operator) = world().await;
    operator.proxy.inject(refuse_pods);
    world.submit(timed_application("patient", 0, 0)).await;
    assert_eq!(state(&world.waits_for("patient", "ApiError").await), "Submitted");
    operator.proxy.heal();
    assert_eq!(history(&world.finished("patient").await), WHOLE_LIFE);

    let world = World::new().await;
    let limited = world
        .install()
        .set("api.secondaryResourceCreateMaxAttempts", 2)
        .set("api.secondaryResourceCreateInitialBackoffMillis", 10);
    let operator = world.start(&limited).await;
    operator.proxy.inject(refuse_pods);
    world.submit(application("limited")).await;
    assert_eq!(outcome(&world.finished("limited").await), Some("SchedulingFailure"));
    assert_eq!(operator.proxy.calls().iter().filter(|call| call.is("create", "pods")).count(), 2);
}

#[tokio::test]
async fn a_launch_with_many_objects_gets_through_a_server_that_fails_every_fifth_request() {
    let world = World::new().await;
    let operator = world.start(&world.install().set("reconciler.retry.maxIntervalSeconds", 0.25)).await;
    let mut count = 0;
    operator.proxy.inject(move |call| {
        count += u32::from(call.is_work());
        (call.is_work() && count % 5 == 0).then_some(Fault::Refuse(500))
    });
    let maps = Value::from_iter((0..20).map(|index| json!({"name": format!("map-{index}")})));
    world.submit(with(timed_application("job", 0, 0), json!({"spec": {"configMapSpecs": maps}}))).await;
    assert_eq!(outcome(&world.finished("job").await), Some("Succeeded"));
    assert!(operator.work_on("map-").len() < 30);
}

#[tokio::test]
async fn drivers_that_wait_together_share_a_read_of_the_events() {
    let (world, operator) = world().await;
    let names = Vec::from_iter((0..20).map(|index| format!("app-{index}")));
    let wait = async |name: &String| {
        world.submit(manual(name)).await;
        let driver = world.driver(name, 0).await;
        let about = json!({"kind": "Pod", "namespace": world.namespace(), "name": driver.name(), "uid": driver.pod["metadata"]["uid"]});
        let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": about, "type": "Warning", "reason": "FailedMount", "message": name});
        world.submit(event).await;
        driver.set_containers("Pending", json!({"waiting": {"reason": "ContainerCreating"}})).await;
        assert_eq!(message(&world.waits_for(name, "FailedMount").await), name);
    };
    futures::future::join_all(names.iter().map(wait)).await;
    assert!(operator.proxy.calls().iter().filter(|call| call.is("list", "events")).count() < names.len());
}
