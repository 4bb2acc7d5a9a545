//! `SparkCluster`.

use loadtest::kubelet;

use crate::support::*;

const AUTOSCALERS: Kind = Kind("autoscaling/v2", "horizontalpodautoscalers");
const BUDGETS: Kind = Kind("policy/v1", "poddisruptionbudgets");
const POLICIES: Kind = Kind("networking.k8s.io/v1", "networkpolicies");

fn workers(init: u32, min: u32, max: u32) -> Value {
    json!({"spec": {"clusterTolerations": {"instanceConfig": {"initWorkers": init, "minWorkers": min, "maxWorkers": max}}}})
}

async fn ready(world: &World<'_>, name: &str, workers: u32) -> Value {
    let is_current = |cluster: &Value| cluster["status"]["observedGeneration"] == cluster["metadata"]["generation"];
    world
        .when(CLUSTERS, name, |cluster| {
            holds(cluster, "Ready") && is_current(cluster) && cluster["status"]["readyWorkers"] == workers
        })
        .await
}

#[tokio::test]
async fn an_edit_is_applied_in_place_and_each_deleted_child_is_restored() {
    let (world, _operator) = world().await;
    world.submit(with(fixtures::cluster("c", 1), workers(1, 1, 3))).await;
    assert_eq!(history(&ready(&world, "c", 1).await), ["Submitted", "RunningHealthy"]);
    let children = [
        (SERVICES, "c-master-svc"),
        (SERVICES, "c-worker-svc"),
        (POLICIES, "c-worker"),
        (STATEFUL_SETS, "c-worker"),
        (AUTOSCALERS, "c-worker-hpa"),
        (BUDGETS, "c-worker-pdb"),
    ];
    for (kind, name) in children {
        let old = world.uid(kind, name).await;
        world.delete(kind, name).await;
        world.when(kind, name, |child| child["metadata"]["uid"] != old).await;
    }

    let master = world.uid(PODS, "c-master-0").await;
    world.edit(CLUSTERS, "c", workers(2, 0, 0)).await;
    ready(&world, "c", 2).await;
    assert!(!world.exists(AUTOSCALERS, "c-worker-hpa").await && !world.exists(BUDGETS, "c-worker-pdb").await);
    assert_eq!(world.uid(PODS, "c-master-0").await, master);
    world.delete(CLUSTERS, "c").await;
    world.gone(STATEFUL_SETS, "c-master").await;
}

#[tokio::test]
async fn the_autoscalers_count_survives_an_edit() {
    let (world, _operator) = world().await;
    world.submit(with(fixtures::cluster("c", 1), workers(1, 1, 5))).await;
    ready(&world, "c", 1).await;
    world.edit(STATEFUL_SETS, "c-worker/scale", json!({"spec": {"replicas": 3}})).await;
    world.edit(CLUSTERS, "c", json!({"spec": {"sparkConf": {"spark.edited": "yes"}}})).await;
    let edited = world.when(STATEFUL_SETS, "c-worker", |set| set["spec"].to_string().contains("spark.edited")).await;
    assert_eq!(edited["spec"]["replicas"], 3);
}

#[tokio::test]
async fn readiness_is_true_and_two_clusters_never_mix() {
    let (world, _operator) = world().await;
    let never_starts =
        json!({"statefulSetSpec": {"template": {"metadata": {"annotations": {"loadtest/manual": "true"}}}}});
    world.submit(with(fixtures::cluster("stuck", 2), json!({"spec": {"workerSpec": never_starts}}))).await;
    world.submit(fixtures::cluster("fine", 2)).await;
    ready(&world, "fine", 2).await;
    let stuck =
        world.when(CLUSTERS, "stuck", |cluster| condition(cluster, "Ready")["reason"] == "WorkersNotReady").await;
    assert_eq!(condition(&stuck, "Ready")["message"], "0 of 2 workers are ready.");

    let selectors = [
        (SERVICES, "fine-worker-svc", "/spec/selector"),
        (STATEFUL_SETS, "fine-worker", "/spec/selector/matchLabels"),
        (BUDGETS, "fine-worker-pdb", "/spec/selector/matchLabels"),
    ];
    for (kind, name, path) in selectors {
        let selector = world.get(kind, name).await.pointer(path).unwrap().as_object().unwrap().clone();
        let selector = Vec::from_iter(selector.iter().map(|(key, value)| format!("{key}={}", text(value)))).join(",");
        let selected: Vec<_> =
            world.api.list(PODS, &selector).await.unwrap().iter().map(|pod| pod["metadata"]["name"].clone()).collect();
        assert_eq!(selected, ["fine-worker-0", "fine-worker-1"]);
    }
}

#[tokio::test]
async fn a_transient_failure_leaves_it_submitted() {
    let (world, operator) = world().await;
    operator.proxy.inject(|call| call.is("patch", "statefulsets").then_some(Fault::Refuse(500)));
    world.submit(fixtures::cluster("c", 1)).await;
    assert_eq!(
        state(&world.when(CLUSTERS, "c", |cluster| condition(cluster, "Ready")["reason"] == "ApiError").await),
        "Submitted"
    );
    operator.proxy.heal();
    ready(&world, "c", 1).await;
}

#[tokio::test]
async fn a_rejection_fails_it_until_it_is_edited_but_a_rejected_edit_leaves_it_running() {
    let (world, _operator) = world().await;
    let set = |spec: Value| json!({"spec": {"workerSpec": {"statefulSetSpec": spec}}});
    world.submit(with(fixtures::cluster("c", 1), set(json!({"minReadySeconds": -1})))).await;
    let failed = world.when(CLUSTERS, "c", |cluster| holds(cluster, "Failed")).await;
    assert_eq!(history(&failed), ["Submitted", "SchedulingFailure", "Failed"]);
    assert_has(message(&failed), "minReadySeconds");
    world.gone(STATEFUL_SETS, "c-master").await;

    world.edit(CLUSTERS, "c", set(json!({"minReadySeconds": 0}))).await;
    ready(&world, "c", 1).await;
    world.edit(CLUSTERS, "c", set(json!({"template": {"spec": {"nodeSelecter": {"a": "b"}}}}))).await;
    let running = world.when(CLUSTERS, "c", |cluster| holds(cluster, "EditPending")).await;
    assert!(state(&running) == "RunningHealthy" && holds(&running, "Ready"));
    assert_has(text(&condition(&running, "EditPending")["message"]), "nodeSelecter");
}

#[tokio::test]
async fn a_namesake_that_it_does_not_own_is_never_overwritten() {
    let (world, _operator) = world().await;
    let theirs = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "c-master-svc"}, "spec": {"clusterIP": "None", "ports": [{"name": "x", "port": 1}]}});
    let theirs = world.submit(theirs).await;
    world.submit(fixtures::cluster("c", 1)).await;
    assert_has(
        message(&world.when(CLUSTERS, "c", |cluster| state(cluster) == "Failed").await),
        "Service c-master-svc already exists",
    );
    assert_eq!(world.get(SERVICES, "c-master-svc").await, theirs);
}

#[tokio::test]
async fn suspending_removes_the_pods_and_keeps_the_services() {
    let (world, _operator) = world().await;
    let suspend = |suspend: bool| json!({"spec": {"suspend": suspend}});
    world.submit(with(fixtures::cluster("c", 1), suspend(true))).await;
    world.settle().await;
    assert!(world.get(CLUSTERS, "c").await["status"].is_null() && !world.exists(SERVICES, "c-master-svc").await);
    world.edit(CLUSTERS, "c", suspend(false)).await;
    ready(&world, "c", 1).await;

    let service = world.uid(SERVICES, "c-master-svc").await;
    world.edit(PODS, "c-worker-0", json!({"metadata": {"finalizers": ["example.com/slow"]}})).await;
    world.edit(CLUSTERS, "c", suspend(true)).await;
    world.gone(PODS, "c-master-0").await;
    world.gone(BUDGETS, "c-worker-pdb").await;
    world.edit(CLUSTERS, "c", suspend(false)).await;
    world.settle().await;
    assert_eq!(state(&world.get(CLUSTERS, "c").await), "Suspended");
    world.edit(PODS, "c-worker-0", json!({"metadata": {"finalizers": null}})).await;
    assert_eq!(history(&ready(&world, "c", 1).await), ["Submitted", "RunningHealthy"]);
    assert_eq!(world.uid(SERVICES, "c-master-svc").await, service);
}

#[tokio::test]
async fn an_edit_is_not_ready_until_the_pods_have_it() {
    let (world, operator) = world().await;
    world.submit(fixtures::cluster("c", 1)).await;
    ready(&world, "c", 1).await;
    operator.proxy.pause_watches("statefulsets");
    world.edit(CLUSTERS, "c", json!({"spec": {"sparkConf": {"spark.edited": "yes"}}})).await;
    assert!(!holds(&world.when(CLUSTERS, "c", |cluster| cluster["status"]["observedGeneration"] == 2).await, "Ready"));
    operator.proxy.heal();
    ready(&world, "c", 1).await;
    for pod in ["c-master-0", "c-worker-0"] {
        assert_has(&world.get(PODS, pod).await["spec"].to_string(), "spark.edited");
    }

    // Pods that only a person replaces are not waited for.
    let by_hand = json!({"statefulSetSpec": {"updateStrategy": {"type": "OnDelete"}}});
    world.submit(with(fixtures::cluster("d", 1), json!({"spec": {"workerSpec": by_hand}}))).await;
    ready(&world, "d", 1).await;
    world.edit(CLUSTERS, "d", json!({"spec": {"sparkConf": {"spark.edited": "yes"}}})).await;
    ready(&world, "d", 1).await;
}

#[tokio::test]
async fn readiness_comes_back_after_the_reply_to_its_loss_is_lost() {
    let (world, operator) = world().await;
    let manual = json!({"statefulSetSpec": {"template": {"metadata": {"annotations": {"loadtest/manual": "true"}}}}});
    world.submit(with(fixtures::cluster("c", 1), json!({"spec": {"workerSpec": manual}}))).await;
    let worker = world.when(PODS, "c-worker-0", |_| true).await;
    let set = async |status| kubelet::set_status(&world.api, &worker, status).await.unwrap();
    set(kubelet::running(&worker)).await;
    ready(&world, "c", 1).await;
    operator.proxy.inject(|call| call.is("patch", "sparkclusters/status").then_some(Fault::LoseReply));
    set(kubelet::status(&worker, "Running", json!({"waiting": {}}))).await;
    world.when(CLUSTERS, "c", |cluster| !holds(cluster, "Ready")).await;
    operator.proxy.heal();
    set(kubelet::running(&worker)).await;
    ready(&world, "c", 1).await;
}
