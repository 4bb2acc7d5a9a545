//! A replica works through whatever it can, and says so when it cannot.

use loadtest::checker::Checker;

use crate::support::*;

async fn leads(operator: &Operator, shards: u32) {
    eventually(&format!("it leads {shards} shards"), async || {
        operator.replica.metric("firesteel_shards_led").await == f64::from(shards)
    })
    .await;
}

async fn heartbeat(world: &World<'_>) -> Value {
    world.api.list(LEASES, "firesteel.dev/member").await.unwrap().remove(0)
}

#[tokio::test]
async fn work_goes_on_with_every_write_five_seconds_late_and_the_lease_is_short_again_afterwards() {
    let world = World::new().await;
    let checker = Checker::start(&world.api).await;
    let ring = [world.start(&world.install()).await, world.start(&world.install()).await];
    let hosts = ring.each_ref().map(|operator| operator.replica.host.as_str());
    eventually("both lead", async || checker.is_balanced(&hosts, 4)).await;
    let webhook = world.hang_writes("*/*", 5).await;
    world.submit(timed_application("job", 0, 0)).await;
    world.when(APPLICATIONS, "job", |job| outcome(job) == Some("Succeeded")).await;
    assert!(checker.is_balanced(&hosts, 4) && checker.driver_starts() == 1);

    drop(webhook);
    eventually("the lease is short again", async || heartbeat(&world).await["spec"]["leaseDurationSeconds"] == 5).await;
}

#[tokio::test]
async fn a_replica_that_cannot_renew_says_so_and_a_step_that_outlives_its_lease_does_too() {
    let (world, operator) = world().await;
    assert_eq!(operator.replica.metric("firesteel_working").await, 1.0);
    let gate = Gate::new();
    let (held, mut is_launching) = (gate.clone(), false);
    operator.proxy.inject(move |call| {
        is_launching |= call.is("create", "pods");
        match call.resource.as_str() {
            "pods" if call.is_write() => Some(Fault::Hold(held.clone())),
            "leases" if is_launching && call.is_write() => Some(Fault::Refuse(500)),
            _ => None,
        }
    });
    world.submit(timed_application("job", 0, 0)).await;
    eventually("it has stopped working", async || operator.replica.metric("firesteel_working").await == 0.0).await;
    gate.cancel();
    eventually("the step says so", async || operator.replica.process.log().contains("the lease ran out")).await;
    assert_has(&operator.replica.process.log(), "cannot renew the heartbeat");
    operator.proxy.heal();
    assert_eq!(history(&world.finished("job").await), WHOLE_LIFE);
}

#[tokio::test]
async fn a_lease_quota_is_logged_and_backed_off_from_until_it_is_raised() {
    let world = World::new().await;
    let (quotas, room) = (QUOTAS, |count: u32| json!({"spec": {"hard": {"count/leases.coordination.k8s.io": count}}}));
    world
        .submit(with(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "room"}}), room(20)))
        .await;
    world.when(quotas, "room", |quota| quota["status"]["used"].is_object()).await;
    let operator = world.start(&world.install().set("sharding.shards", 32)).await;
    leads(&operator, 19).await;
    let count = |verb: &str| operator.proxy.calls().iter().filter(|call| call.is(verb, "leases")).count();
    let renewals_pass = async |more: usize| {
        let before = count("update");
        eventually("it has renewed", async || count("update") >= before + more).await;
    };
    renewals_pass(2).await;
    let before = count("create");
    renewals_pass(2).await;
    assert!(count("create") - before < 15, "{} creates in three seconds", count("create") - before);
    assert_has(&operator.replica.process.log(), "exceeded quota: room");
    assert_eq!(operator.replica.metric("firesteel_shards_leaderless").await, 13.0);

    // The dead replica's heartbeat takes the room that its successor's needs.
    drop(operator);
    let operator = world.start(&world.install().set("sharding.shards", 32)).await;
    leads(&operator, 19).await;

    world.edit(quotas, "room", room(40)).await;
    leads(&operator, 32).await;
}

#[tokio::test]
async fn shard_leases_whose_labels_were_changed_are_repaired() {
    let (world, operator) = world().await;
    leads(&operator, 4).await;
    let changes = [json!(null), json!({"firesteel.dev/shard": "3"}), json!({"firesteel.dev/ring": "other"})];
    for (lease, labels) in world.api.list(LEASES, "firesteel.dev/shard").await.unwrap().iter().zip(changes) {
        let name = text(&lease["metadata"]["name"]);
        world.edit(LEASES, name, json!({"metadata": {"labels": labels}})).await;
        world.when(LEASES, name, |it| it["metadata"]["labels"] == lease["metadata"]["labels"]).await;
    }
    leads(&operator, 4).await;
    world.settle().await;
}

#[tokio::test]
async fn a_dead_replicas_heartbeat_is_revoked_even_if_a_finalizer_keeps_it() {
    let (world, mut dead) = world().await;
    leads(&dead, 4).await;
    dead.replica.process.signal(Signal::KILL);
    let kept = json!({"metadata": {"finalizers": ["example.com/keep"]}});
    world.edit(LEASES, text(&heartbeat(&world).await["metadata"]["name"]), kept).await;
    leads(&world.start(&world.install()).await, 4).await;
}

#[tokio::test]
async fn without_kueues_crd_only_the_jobs_that_name_a_queue_wait() {
    let world = World::new().await;
    let _operator = world.start(&world.install().set("kueue.enabled", true)).await;
    world.submit(labelled(application("queued"), json!({"kueue.x-k8s.io/queue-name": "jobs"}))).await;
    world.submit(fixtures::cluster("c", 1)).await;
    world.settle().await;
    world.when(CLUSTERS, "c", |cluster| holds(cluster, "Ready")).await;
    assert_has(text(&world.event("ReconcileError").await["message"]), "cannot watch workloads");
    assert!(world.get(APPLICATIONS, "queued").await["status"].is_null());
}

#[tokio::test]
async fn a_newer_releases_heartbeat_is_understood_and_an_unreadable_one_is_reported() {
    let world = World::new().await;
    world.submit(with(application("job"), json!({"spec": {"suspend": true}}))).await;
    let publish =
        |heartbeat: Value| json!({"metadata": {"annotations": {"firesteel.dev/member": heartbeat.to_string()}}});
    let labels =
        json!({"firesteel.dev/install": "next", "firesteel.dev/ring": "0123abcd", "firesteel.dev/member": "a"});
    let spec = json!({"holderIdentity": "newer_a", "leaseDurationSeconds": 3600, "renewTime": format!("{:.6}", jiff::Timestamp::now())});
    let lease =
        json!({"apiVersion": LEASES.0, "kind": "Lease", "metadata": {"name": "next", "labels": labels}, "spec": spec});
    let ring = json!({"install": "next", "selector": "track=next", "namespaces": [world.namespace()], "shardCount": 4, "zone": "a"});
    world
        .submit(with(lease, publish(json!({"version": "9.0.0", "ring": ring, "standing": "Warming", "load": 3}))))
        .await;

    assert_has(&world.cli("why job").await.stdout, "No live install selects it");
    assert_eq!(world.cli("rollout track=other job --dry-run").await.code, 1);
    world.cli("rollout track=next job --dry-run").await.success();
    assert_has(&world.cli("shards").await.stdout, "Warming");

    for ring in
        [json!("elsewhere"), with(ring.clone(), json!({"shardCount": 0})), with(ring, json!({"selector": null}))]
    {
        world.edit(LEASES, "next", publish(json!({"version": "9.0.0", "ring": ring}))).await;
        for command in ["why job", "rollout track=other job --dry-run", "shards"] {
            let output = world.cli(command).await;
            assert_eq!(output.code, 1, "{output:#?}");
            assert_has(&(output.stdout + &output.stderr), &format!("{}/next cannot be read", world.namespace()));
        }
    }
    world.delete(LEASES, "next").await;
}
