//! The Helm chart and the plain manifests, on a real API server.

use loadtest::control_plane::{program, repository};

use crate::support::*;

const ACCOUNTS: Kind = Kind("v1", "serviceaccounts");

async fn template(values: Value) -> Output {
    let chart = repository().join("charts/firesteel").display().to_string();
    run(
        program("helm"),
        None,
        &["template", "r", &chart, "--kube-version", "1.34.0", "--values", "-"],
        values.to_string(),
    )
    .await
}

#[tokio::test]
async fn releases_share_a_namespace_and_its_workload_account_under_the_restricted_level() {
    let world = World::new().await;
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    world.api.within("").patch(NAMESPACES, world.namespace(), &restricted).await.unwrap();
    let stable = world.release("stable", json!({"labelSelector": "track!=canary", "shards": 8})).await;
    let account = world.uid(ACCOUNTS, "spark").await;
    world.release("canary", json!({"labelSelector": "track=canary"})).await;
    eventually("each has two pods", async || world.list(PODS).await.len() == 4).await;

    stable
        .helm(&["upgrade", "--reuse-values"], json!({"settings": {"defaultTtlAfterStopMillis": 86_400_000}}))
        .await
        .success();
    let settings = world.get(CONFIG_MAPS, "stable-firesteel").await["data"]["chart.properties"].clone();
    for line in ["labelSelector=track!=canary", "shards=8", "defaultTtlAfterStopMillis=86400000"] {
        assert_has(text(&settings), line);
    }
    assert_eq!(world.uid(ACCOUNTS, "spark").await, account);

    // Only a real run would show a key that the chart misspells.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text(&settings)).unwrap();
    let arguments = ["validate", "-f", "-", "--config", file.path().to_str().unwrap()];
    assert_eq!(firesteel(None, &arguments, application("a").to_string()).await.stderr, "");
}

#[tokio::test]
async fn the_admission_policy_ties_a_label_to_namespaces() {
    let (home, other) = (World::new().await, World::new().await);
    let policy = json!({"create": true, "required": true, "label": {"key": "team", "value": home.namespace()}});
    home.release("team", json!({"admissionPolicy": policy})).await;
    let ours = |name: &str| labelled(application(name), json!({"team": home.namespace()}));
    let refusal = until("the policy is in force", async || {
        other.api.create(&ours(&format!("probe-{}", fastrand::u32(..)))).await.err()
    });
    assert_has(&refusal.await.message, "is reserved for the namespaces");
    assert_has(&home.api.create(&application("bare")).await.unwrap_err().message, "need the label");
    home.submit(ours("fine")).await;
    other.submit(application("plain")).await;
    let relabel = json!({"metadata": {"labels": {"team": home.namespace()}}});
    assert_eq!(other.api.patch(APPLICATIONS, "plain", &relabel).await.unwrap_err().code, 422);
}

#[tokio::test]
async fn either_spelling_of_apaches_switches_works_and_a_wrong_value_is_refused() {
    for switch in ["enable", "enabled"] {
        let values = json!({"operatorDeployment": {"networkPolicy": {switch: true}}, "operatorConfiguration": {"dynamicConfig": {switch: true}}});
        let manifests = template(values).await.success();
        assert_has(&manifests, "kind: NetworkPolicy");
        assert_has(&manifests, "dynamicConfig.enabled=true");
    }
    assert!(!template(roles_only()).await.success().contains("kind: ClusterRole"));
    assert_has(&template(json!({"shards": 0})).await.stderr, "shards");
    assert_has(&template(json!({"labelSelecter": "a"})).await.stderr, "labelSelecter");
}

#[tokio::test]
async fn the_plain_manifests_and_the_examples_are_accepted() {
    let plane = plane().await;
    let at = |path: &str| repository().join(path).display().to_string();
    plane.admin().await.unwrap().new_namespace("firesteel").await.unwrap();
    assert_has(
        &plane.kubectl(&["apply", "--dry-run=server", "-k", &at("deploy")]).unwrap(),
        "deployment.apps/firesteel",
    );
    for values in ["per-team/team-a.yaml", "canary/stable.yaml", "canary/canary.yaml"] {
        let values = at(&format!("deploy/examples/{values}"));
        assert_has(
            &plane.run("helm", &["template", "r", &at("charts/firesteel"), "-f", &values]).unwrap(),
            "labelSelector=",
        );
    }
    let world = World::new().await;
    world.plane.kubectl(&["apply", "--dry-run=server", "-n", world.namespace(), "-f", &at("examples")]).unwrap();
    firesteel(None, &["validate", "--strict", "-f", &at("examples")], "").await.success();
}
