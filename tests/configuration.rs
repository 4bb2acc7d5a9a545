//! Settings, and reloading them.

use crate::support::*;

const PREFIX: &str = "spark.kubernetes.operator";

#[tokio::test]
async fn a_config_map_changes_the_watched_namespaces_and_a_bad_reload_keeps_the_last_good_settings() {
    let (home, added) = (World::new().await, World::new().await);
    let operator =
        home.start(&home.install().set("dynamicConfig.enabled", true).set("dynamicConfig.selector", "overrides")).await;
    added.submit(timed_application("early", 0, 0)).await;
    home.settle().await;
    assert!(added.get(APPLICATIONS, "early").await["status"].is_null());

    let namespaces = format!("{PREFIX}.watchedNamespaces");
    let data = json!({&namespaces: format!("{}, {}", home.namespace(), added.namespace()), format!("{PREFIX}.sharding.shards"): "9"});
    home.submit(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "overrides", "labels": {"overrides": ""}}, "data": data})).await;
    added.finished("early").await;
    eventually("only the new ring's Leases are left", async || home.list(LEASES).await.len() == 4 + 1).await;
    assert_has(&operator.replica.process.log(), "sharding.shards does not reload");

    home.edit(CONFIG_MAPS, "overrides", json!({"data": {&namespaces: "Not A Namespace"}})).await;
    eventually("the reload is rejected", async || {
        operator.replica.metric("firesteel_config_reloads_total{result=\"rejected\"}").await == 1.0
    })
    .await;
    added.settle().await;
}

#[tokio::test]
async fn a_file_sets_default_and_enforced_conf_and_a_default_ttl() {
    let (world, file) = (World::new().await, tempfile::NamedTempFile::new().unwrap());
    let conf = ["default.spark.a=install", "default.spark.b=install", "enforced.spark.c = install"]
        .map(|line| format!("{PREFIX}.sparkConf.{line}\r\n"));
    std::fs::write(&file, format!("\u{feff}# Saved on Windows\r\n{}", conf.concat())).unwrap();
    let install = world.install().set("dynamicConfig.enabled", "TRUE").set("dynamicConfig.source", "file");
    let _operator = world
        .start(
            &install
                .set("dynamicConfig.filePath", file.path().display())
                .set("dynamicConfig.reloadIntervalSeconds", 0.1),
        )
        .await;
    let driver = world.running(with_conf(manual("job"), json!({"spark.b": "user", "spark.c": "user"}))).await;
    let properties = world.get(CONFIG_MAPS, driver.conf_map()).await["data"]["spark.properties"].clone();
    ["spark.a=install\n", "spark.b=user\n", "spark.c=install\n"]
        .into_iter()
        .for_each(|line| assert_has(text(&properties), line));

    driver.exit(0).await;
    world.finished("job").await;
    std::fs::write(&file, format!("{PREFIX}.defaultTtlAfterStopMillis=0")).unwrap();
    world.gone(APPLICATIONS, "job").await;
}

#[tokio::test]
async fn keys_that_do_nothing_are_accepted_and_reported() {
    let world = World::new().await;
    let operator =
        world.start(&world.install().set("leaderElection.enabled", true).set("reconciler.paralelism", 3)).await;
    assert_has(&operator.replica.process.log(), "leaderElection.enabled has no effect");
    assert_has(&operator.replica.process.log(), "did you mean spark.kubernetes.operator.reconciler.parallelism?");
}

#[tokio::test]
async fn a_sentinel_is_written_at_intervals_and_never_runs() {
    let world = World::new().await;
    let _operator = world.start(&world.install().set("health.sentinelResourceReconciliationDelaySeconds", 1)).await;
    let sentinel = labelled(application("sentinel"), json!({"spark.operator/sentinel": "true"}));
    world.submit(with(sentinel, json!({"spec": {"mainClass": null, "jars": null}}))).await;
    let sentinel =
        world.when(APPLICATIONS, "sentinel", |sentinel| sentinel["metadata"]["generation"].as_i64() >= Some(3)).await;
    assert!(sentinel["status"].is_null() && world.list(PODS).await.is_empty());
}

#[tokio::test]
async fn a_replica_that_starts_on_bad_dynamic_settings_serves_nothing_until_they_are_mended() {
    let world = World::new().await;
    let data = |images: &str| json!({format!("{PREFIX}.allow.images"): "only/this", format!("{PREFIX}.events.enabled"): images});
    world.submit(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "o", "labels": {"o": ""}}, "data": data("perhaps")})).await;
    world.submit(application("job")).await;
    let install = world.install().set("dynamicConfig.enabled", true).set("dynamicConfig.selector", "o");
    let replica = install.start(&world.plane.kubeconfig("operator").unwrap()).unwrap();
    eventually("the fault is logged", async || replica.process.log().contains("events.enabled")).await;
    world.edit(CONFIG_MAPS, "o", json!({"data": data("true")})).await;
    assert_has(error(&world.finished("job").await), "allow.images");
}
