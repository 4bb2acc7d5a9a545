//! Queueing, with a real Kueue controller.

use std::process::Command;

use loadtest::control_plane::{ControlPlane, Options};
use loadtest::process::{Process, free_port, tool};

use crate::support::*;

const VERSION: &str = "kueue.x-k8s.io/v1beta2";
const WORKLOADS: Kind = Kind(VERSION, "workloads");

/// Kueue reads its metrics certificate from a fixed path, so it gets a private /etc.
const START: &str = r#"
    cd "$1" && openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kueue -keyout tls.key -out tls.crt
    mount -t tmpfs tmpfs /etc && mkdir -p /etc/kueue/metrics/certs && cp tls.* /etc/kueue/metrics/certs
    exec "$2" --config kueue.yaml --feature-gates VisibilityOnDemand=false"#;

async fn kueue() -> (ControlPlane, Process) {
    let plane = ControlPlane::start(Options::default()).await.unwrap();
    plane.install_crds(&tool("kueue").join("source/config/components/crd/bases")).await.unwrap();
    plane.start_controllers().unwrap();
    let config = json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "namespace": "default",
        "health": {"healthProbeBindAddress": "0"}, "metrics": {"bindAddress": "0"},
        "webhook": {"host": "127.0.0.1", "port": free_port(), "certDir": plane.path("")},
        "leaderElection": {"leaderElect": false}, "internalCertManagement": {"enable": false},
        "integrations": {"frameworks": ["batch/job"]},
    });
    std::fs::write(plane.path("kueue.yaml"), config.to_string()).unwrap();
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-ec", START, "kueue"])
        .arg(plane.path(""))
        .arg(tool("kueue").join("kueue"));
    let process =
        Process::start(command.env("KUBECONFIG", plane.kubeconfig("admin").unwrap()), &plane.path("kueue.log"));
    (plane, process.unwrap())
}

/// Sets up a queue with room for three cores, and starts an operator under the chart's RBAC.
async fn queue(world: &World<'_>) -> Operator {
    let object =
        |kind, name, rest| with(json!({"apiVersion": VERSION, "kind": kind, "metadata": {"name": name}}), rest);
    let quotas = json!([{"name": "cpu", "nominalQuota": 3}, {"name": "memory", "nominalQuota": "100Gi"}]);
    let group = json!({"coveredResources": ["cpu", "memory"], "flavors": [{"name": "spot", "resources": quotas}]});
    let room = json!({"namespaceSelector": {}, "preemption": {"withinClusterQueue": "LowerPriority"}, "resourceGroups": [group]});
    for shared in [
        object("ResourceFlavor", "spot", json!({"spec": {"nodeLabels": {"pool": "spot"}}})),
        object("ClusterQueue", "room", json!({"spec": room})),
        object("WorkloadPriorityClass", "urgent", json!({"value": 100})),
    ] {
        world.api.within("").create(&shared).await.unwrap();
    }
    world.submit(object("LocalQueue", "jobs", json!({"spec": {"clusterQueue": "room"}}))).await;
    let release = world.release("queued", json!({"operatorRbac": {"kueue": {"enabled": true}}})).await;
    world.start_as(&release, &world.install().set("kueue.enabled", true)).await
}

fn queued(object: Value) -> Value {
    labelled(object, json!({"kueue.x-k8s.io/queue-name": "jobs"}))
}

async fn is_pending(world: &World<'_>, workload: &str) {
    world.when(WORKLOADS, workload, |it| condition(it, "QuotaReserved")["status"] == "False").await;
}

#[tokio::test]
#[ignore = "needs Kueue; see `make test-outside`"]
async fn applications_are_admitted_in_turn_evicted_and_requeued() {
    let (plane, _kueue) = kueue().await;
    let world = World::on(&plane).await;
    let _operator = queue(&world).await;
    let first = world.running(queued(manual("first"))).await;
    assert_eq!(first.pod["spec"]["nodeSelector"], json!({"pool": "spot"}));
    world.submit(queued(manual("second"))).await;
    is_pending(&world, "sparkapplication-second").await;
    assert!(
        world.get(APPLICATIONS, "second").await["status"].is_null() && !world.exists(PODS, "second-0-driver").await
    );

    let oversized = world.executor(&first, 1, json!({"cpu": "4", "memory": "8Gi"})).await;
    world.event("ExceedsReservation").await;
    let requeue = json!({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "other"}}});
    assert_has(&world.api.patch(APPLICATIONS, "first", &requeue).await.unwrap_err().message, "suspend it first");
    oversized.remove().await;
    first.exit(0).await;
    let second = world.driver("second", 0).await;
    second.run().await;
    world.reaches("second", "RunningHealthy").await;

    world.submit(labelled(queued(manual("urgent")), json!({"kueue.x-k8s.io/priority-class": "urgent"}))).await;
    assert_eq!(world.reaches("second", "Suspended").await["status"]["currentState"]["suspendReason"], "KueueEviction");
    second.is_told_to_stop().await;
    assert!(!world.exists(PODS, "urgent-0-driver").await, "the quota is held until the pods are gone");
    second.exit(143).await;
    second.remove().await;
    world.driver("urgent", 0).await.exit(0).await;
    world.driver("second", 1).await.exit(0).await;
    assert_eq!(outcome(&world.finished("second").await), Some("Succeeded"));
    eventually("no Workload is left", async || world.list(WORKLOADS).await.is_empty()).await;
}

#[tokio::test]
#[ignore = "needs Kueue; see `make test-outside`"]
async fn a_cluster_waits_for_room_and_stops_while_its_workload_is_deactivated() {
    let (plane, _kueue) = kueue().await;
    let world = World::on(&plane).await;
    let _operator = queue(&world).await;
    let job = world.running(queued(manual("job"))).await;
    let worker = json!({"containers": [{"name": "worker", "resources": {"requests": {"cpu": "1"}}}]});
    let sized = json!({"spec": {"workerSpec": {"statefulSetSpec": {"template": {"spec": worker}}}}});
    world.submit(queued(with(fixtures::cluster("c", 2), sized))).await;
    is_pending(&world, "sparkcluster-c").await;
    assert!(!world.exists(STATEFUL_SETS, "c-master").await);
    job.exit(0).await;
    world.when(WORKLOADS, "sparkcluster-c", |workload| holds(workload, "PodsReady")).await;

    world.edit(WORKLOADS, "sparkcluster-c", json!({"spec": {"active": false}})).await;
    world.when(CLUSTERS, "c", |cluster| state(cluster) == "Suspended").await;
    world.gone(PODS, "c-worker-0").await;
    world.edit(WORKLOADS, "sparkcluster-c", json!({"spec": {"active": true}})).await;
    world.when(CLUSTERS, "c", |cluster| holds(cluster, "Ready")).await;
}
