//! `firesteel why`, `shards` and `rollout`.

use loadtest::control_plane::{ControlPlane, Options};

use crate::support::*;

async fn selecting(world: &World<'_>, name: &str, selector: &str) -> Operator {
    world.start(&world.install().set("installName", name).set("reconciler.labelSelector", selector)).await
}

#[tokio::test]
async fn why_names_the_owner_the_timeline_the_reason_and_a_cure() {
    let world = World::new().await;
    world.submit(manual("job")).await;
    let orphan = world.cli("why job").await;
    assert!(orphan.code == 1 && orphan.stdout.contains("No live install selects it"), "{orphan:#?}");

    let operator = selecting(&world, "main", "").await;
    let driver = world.driver("job", 0).await;
    driver
        .set_containers("Pending", json!({"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}))
        .await;
    world.waits_for("job", "ImagePullBackOff").await;
    let waiting = world.cli("why job").await.stdout;
    for part in [
        &format!("install {}/main", world.namespace()),
        &operator.replica.host,
        "DriverRequested",
        "no such image",
        "pullSecrets",
    ] {
        assert_has(&waiting, part);
    }
    driver.run().await;
    world.reaches("job", "RunningHealthy").await;
    assert_eq!(world.cli("why sparkapp/job -o json").await.json()["reason"], Value::Null);

    let _rival = selecting(&world, "rival", "").await;
    driver.set_containers("Failed", json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})).await;
    world.finished("job").await;
    let failed = world.cli("why job").await.stdout;
    ["OOMKilled", "memoryOverhead", "Several installs"].into_iter().for_each(|part| assert_has(&failed, part));
    assert_eq!(world.cli("why sparkcluster/job").await.code, 2);
}

#[tokio::test]
async fn shards_flags_what_has_no_leader_and_what_no_install_or_several_select() {
    // It reports on the whole cluster.
    let plane = ControlPlane::start(Options::default()).await.unwrap();
    let world = World::on(&plane).await;
    let (left, mut right) = (selecting(&world, "left", "a").await, selecting(&world, "right", "b").await);
    world.settle_with(json!({"a": ""})).await;
    world.settle_with(json!({"b": ""})).await;
    let table = world.cli("shards").await.success();
    for part in ["/left  selector: a", &left.replica.host, env!("CARGO_PKG_VERSION"), "0,1,2,3"] {
        assert_has(&table, part);
    }

    world.submit(application("none")).await;
    world.submit(labelled(application("two"), json!({"a": "", "b": ""}))).await;
    let faults = world.cli("shards -A -o json").await;
    let report: Value = serde_json::from_str(&faults.stdout).unwrap();
    assert_eq!(
        (faults.code, &report["unselected"]),
        (1, &json!([format!("SparkApplication {}/none", world.namespace())]))
    );
    assert_has(&report["selectedBySeveral"].to_string(), "/two");

    let mut watch = std::process::Command::new(BINARY);
    watch.args(["shards", "--watch", "--kubeconfig"]).arg(plane.kubeconfig("admin").unwrap());
    let watch = loadtest::process::Process::start(&mut watch, &plane.path("watch.log")).unwrap();
    eventually("the watch shows the installs", async || watch.log().contains("/right")).await;
    right.replica.process.signal(Signal::KILL);
    eventually("the watch shows the loss", async || watch.log().contains("No leader: 0,1,2,3")).await;
}

#[tokio::test]
async fn rollout_moves_a_stable_share_there_and_back_and_strands_nothing() {
    let world = World::named("rollout").await;
    let _stable = selecting(&world, "stable", "track notin (canary)").await;
    for index in 0..40 {
        let labels = json!({"track": (index % 2 == 0).then_some("stable")});
        world
            .submit(with(labelled(application(&format!("app-{index}")), labels), json!({"spec": {"suspend": true}})))
            .await;
    }
    let on = async |track: &str| {
        let selected = world.api.list(APPLICATIONS, &format!("track={track}")).await.unwrap();
        Vec::from_iter(selected.iter().map(|it| it["metadata"]["name"].clone()))
    };
    let originally = on("stable").await;
    let refused = world.cli("rollout track=canary --percent 50").await;
    assert!(refused.code == 1 && refused.stderr.contains("no live install"), "{refused:#?}");

    let _canary = selecting(&world, "canary", "track=canary").await;
    let planned = world.cli("rollout track=canary --percent 25 --dry-run -o json").await.json();
    assert!(on("canary").await.is_empty());
    world.cli("rollout track=canary --percent 25").await.success();
    let quarter = on("canary").await;
    assert!(quarter.len() == items(&planned["moves"]).len() && (4..=16).contains(&quarter.len()), "{quarter:?}");
    world.cli("rollout track=canary --percent 75").await.success();
    let most = on("canary").await;
    assert!(most.len() > quarter.len() && quarter.iter().all(|name| most.contains(name)));
    world.cli("rollout track=canary --percent 25").await.success();
    assert_eq!(on("canary").await, quarter);

    world.cli("rollout track=canary --undo").await.success();
    assert!(on("stable").await == originally && on("canary").await.is_empty());
    for step in ["a app-0", "b app-0", "b --undo", "a --undo"] {
        world.cli(&format!("rollout track={step}")).await.success();
    }
    assert_eq!(on("stable").await, originally);
    assert_eq!(world.cli("rollout track=canary -l track=stable --percent 30").await.code, 2);
    assert_has(&world.cli("rollout track=canary app-1 sparkapp/app-2").await.success(), "Moved 2 of 40");
}
