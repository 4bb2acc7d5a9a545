//! The operator under the chart's RBAC, and in namespaces that it may not use or that go away.

use crate::support::*;

const ROLE_BINDINGS: Kind = Kind("rbac.authorization.k8s.io/v1", "rolebindings");

#[tokio::test]
async fn the_charts_rules_are_enough_for_every_kind() {
    let world = World::new().await;
    let release = world.release("all", json!({})).await;
    let operator = world.start_as(&release, &world.install().set("events.enabled", true)).await;
    let exposed = json!({"driverServiceIngressList": [{"serviceMetadata": {"name": "ui"}, "ingressMetadata": {"name": "ui"}, "serviceSpec": {"ports": [{"port": 80}]}}],
        "configMapSpecs": [{"name": "extra", "data": {"a": "b"}}], "applicationTolerations": {"ttlAfterStopMillis": 0}});
    let driver = world.running(with(manual("job"), json!({"spec": exposed}))).await;
    let scaled = json!({"spec": {"clusterTolerations": {"instanceConfig": {"maxWorkers": 2}}}});
    world.submit(with(fixtures::cluster("c", 1), scaled)).await;
    let on_a_claim = json!({"logs": {"uri": null, "volume": {"claimName": "logs", "size": "1Gi"}}, "ingress": {}});
    world.submit(with(fixtures::history_server("h"), json!({"spec": on_a_claim}))).await;
    world.submit(fixtures::schedule("s", "@every 1s", &timed_application("", 0, 0))).await;

    driver.exit(0).await;
    world.gone(APPLICATIONS, "job").await;
    world.when(CLUSTERS, "c", |cluster| holds(cluster, "Ready")).await;
    world.when(HISTORY_SERVERS, "h", |server| holds(server, "Ready")).await;
    world.when(SCHEDULES, "s", |schedule| schedule["status"]["lastSuccessfulTime"].is_string()).await;
    world.delete(SCHEDULES, "s").await;
    world.event("Succeeded").await;
    let (_, metrics) = operator.replica.page("/metrics").await.unwrap();
    assert!(!metrics.lines().any(|line| line.contains("code=\"403\"") && !line.contains("\"list\"")), "{metrics}");
}

#[tokio::test]
async fn with_roles_only_no_request_is_cluster_scoped_and_a_forbidden_namespace_stops_no_other() {
    let (home, other) = (World::new().await, World::new().await);
    let namespaces = [home.namespace(), other.namespace()];
    let values = with(roles_only(), json!({"workloadResources": {"namespaces": {"data": namespaces}}}));
    let release = home.release("team", values.clone()).await;
    let binding = format!("team-firesteel.{}", home.namespace());
    other.delete(ROLE_BINDINGS, &binding).await;

    let operator = home.start_as(&release, &home.install().set("watchedNamespaces", namespaces.join(","))).await;
    other.submit(timed_application("waiting", 0, 0)).await;
    home.settle().await;
    let log = operator.replica.process.log();
    assert!(log.lines().any(|line| line.contains("cannot watch") && line.contains(other.namespace())), "{log}");
    assert!(operator.replica.metric("firesteel_watches{resource=\"sparkapplications\",state=\"refused\"}").await > 0.0);

    release.helm(&["upgrade"], values).await.success();
    assert_eq!(outcome(&other.finished("waiting").await), Some("Succeeded"));
    assert!(operator.proxy.calls().iter().all(|call| namespaces.contains(&call.namespace.as_str())));
}

#[tokio::test]
async fn a_missing_permission_is_shown_on_the_application_and_does_not_fail_it() {
    let world = World::new().await;
    let release = world.release("team", roles_only()).await;
    let (roles, name) = (Kind(ROLE_BINDINGS.0, "roles"), format!("team-firesteel.{}", world.namespace()));
    let rules = world.get(roles, &name).await["rules"].clone();
    let fewer = Vec::from_iter(items(&rules).iter().filter(|rule| !rule.to_string().contains("configmaps")));
    world.edit(roles, &name, json!({"rules": fewer})).await;
    let _operator = world.start_as(&release, &world.install()).await;
    world.submit(timed_application("job", 0, 0)).await;
    assert_has(message(&world.waits_for("job", "ApiError").await), "configmaps");
    world.edit(roles, &name, json!({"rules": rules})).await;
    assert_eq!(outcome(&world.finished("job").await), Some("Succeeded"));
}

#[tokio::test]
async fn a_namespace_with_live_applications_can_be_deleted_even_with_no_operator() {
    let (world, operator) = world().await;
    let finalizer = json!({"metadata": {"finalizers": ["sparkapplications.spark.apache.org/finalizer"]}});
    world.submit(with(application("from-apache"), finalizer)).await;
    world.submit(fixtures::cluster("c", 1)).await;
    world
        .when(APPLICATIONS, "from-apache", |it| state(it) == "RunningHealthy" && it["metadata"]["finalizers"].is_null())
        .await;
    drop(operator);

    let cluster = world.api.within("");
    cluster.delete(NAMESPACES, world.namespace(), &json!({})).await.unwrap();
    eventually("the namespace is gone", async || cluster.get(NAMESPACES, world.namespace()).await.is_err()).await;
}
