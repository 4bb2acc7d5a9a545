//! Moving from Apache's real operator, and back to it.

use std::path::PathBuf;

use loadtest::checker::Checker;
use loadtest::control_plane::{ControlPlane, Options};
use loadtest::scenarios::Subject;

use crate::support::*;

async fn there_and_back(crds: Option<PathBuf>) {
    let plane = ControlPlane::start(Options { crds, ..Options::default() }).await.unwrap();
    let command = Some(std::env::var("APACHE_COMMAND").expect("APACHE_COMMAND runs Apache's operator"));
    let apache = || Subject { command: command.clone(), ..Subject::firesteel(BINARY) }.start(&plane).unwrap();
    let world = World::on(&plane).await;
    let checker = Checker::start(&world.api).await;
    let launch = async |by: &str| {
        world.submit(fixtures::cluster(by, 1)).await;
        world.submit(timed_application(&format!("{by}-done"), 1000, 0)).await;
        let driver = world.running(manual(by)).await;
        world.finished(&format!("{by}-done")).await;
        world.gone(PODS, &format!("{by}-done-0-driver")).await;
        world.when(STATEFUL_SETS, &format!("{by}-worker"), |set| set["status"]["readyReplicas"] == 1).await;
        driver
    };
    let pods = async || Vec::from_iter(world.list(PODS).await.iter().map(|pod| pod["metadata"]["uid"].clone()));

    let first = apache();
    let (apaches, through_both) = (launch("apache").await, world.running(manual("both")).await);
    drop(first);
    let before = pods().await;
    let mut operator = world.start(&world.install()).await;
    world.settle().await;
    assert_eq!(pods().await, before);
    apaches.exit(0).await;
    assert_eq!(outcome(&world.finished("apache").await), Some("Succeeded"));
    world.gone(PODS, apaches.name()).await;

    let ours = launch("firesteel").await;
    operator.replica.stop().await.unwrap();
    let (before, _second) = (pods().await, apache());
    for (kind, name) in [(APPLICATIONS, "firesteel"), (APPLICATIONS, "firesteel-done"), (CLUSTERS, "firesteel")] {
        world.when(kind, name, |taken| taken["metadata"]["finalizers"].is_array()).await;
    }
    assert_eq!(pods().await, before);
    for (name, driver) in [("firesteel", ours), ("both", through_both)] {
        driver.exit(0).await;
        assert_eq!(outcome(&world.finished(name).await), Some("Succeeded"));
    }
    assert_eq!(state(&world.get(CLUSTERS, "firesteel").await), "RunningHealthy");
    assert_eq!(checker.driver_starts(), 6);
}

#[tokio::test]
#[ignore = "needs Apache's operator; see `make test-apache`"]
async fn nothing_restarts_on_apaches_crds() {
    there_and_back(Some(std::env::var("APACHE_CRDS").expect("APACHE_CRDS is a directory of its CRDs").into())).await;
}

#[tokio::test]
#[ignore = "needs Apache's operator; see `make test-apache`"]
async fn nothing_restarts_on_firesteels_crds() {
    there_and_back(Options::default().crds).await;
}
