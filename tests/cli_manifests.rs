//! `firesteel validate` and `render`, which need no cluster.

use crate::support::*;

const PI: &str = include_str!("../examples/pi.yaml");

#[tokio::test]
async fn validate_reports_every_fault_by_file_line_and_field() {
    let manifests = "\
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: one}
spec:
  mainClass: Main
  runtimeVersions: {sparkVersion: 4.2.0}
  sparkConf:
    spark.kubernetes.container.image: spark
    spark.driver.memory: lots
---
apiVersion: spark.apache.org/v1
kind: SparkCluster
metadata: {name: two}
spec:
  runtimeVersions: {sparkVersion: 4.2.0}
  clusterTolerations:
    instanceConfig: {initWorkers: many, minWorkers: 1, maxWorkers: 1}
";
    let output = firesteel(None, &["validate", "-f", "-"], format!("{manifests}---\n{PI}")).await;
    assert_eq!(output.code, 1);
    assert_has(&output.stdout, "<stdin>:9: SparkApplication/one: spec.sparkConf[spark.driver.memory]: must be");
    assert_has(&output.stdout, "<stdin>:17: SparkCluster/two: spec.clusterTolerations.instanceConfig.initWorkers");
    assert_has(&output.stdout, "1 of 3 manifests are valid");
}

#[tokio::test]
async fn a_manifest_renders_alike_however_it_was_saved() {
    let render = async |bytes: Vec<u8>| firesteel(None, &["render", "-f", "-"], bytes).await.success();
    let clean = render(PI.into()).await;
    let utf16 = format!("\u{feff}{PI}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        PI.replace('\n', "\r\n").into(),
        format!("\u{feff}{PI}").into(),
        format!("---\n---\n{PI}\n---\n# end\n").into(),
        utf16,
    ] {
        assert_eq!(render(saved).await, clean);
    }
}

#[tokio::test]
async fn input_that_is_too_deep_or_expands_without_end_is_refused() {
    let levels =
        (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", vec![format!("*l{}", level - 1); 9].join(",")));
    for input in ["[".repeat(100_000), format!("l0: &l0 x\n{}", String::from_iter(levels))] {
        let output = firesteel(None, &["validate", "-f", "-"], input).await;
        assert!(output.code == 1 && output.stdout.starts_with("error: <stdin>"), "{output:#?}");
    }
}

#[tokio::test]
async fn it_works_as_a_kubectl_plugin_and_has_completions() {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(BINARY, directory.path().join("kubectl-firesteel")).unwrap();
    let (path, kubectl) = (format!("PATH={}", directory.path().display()), loadtest::control_plane::program("kubectl"));
    let arguments = [&path, kubectl.to_str().unwrap(), "firesteel", "validate", "-f", "-"];
    assert_has(&run("/usr/bin/env", None, &arguments, PI).await.success(), "1 of 1");
    assert_has(&firesteel(None, &["completions", "bash"], "").await.success(), "--dry-run");
}

#[test]
fn a_reader_that_has_gone_does_not_turn_a_failure_into_success() {
    let (_, unread) = std::io::pipe().unwrap();
    let status = std::process::Command::new(BINARY).args(["validate", "-f", "/dev/null"]).stdout(unread).status();
    assert_eq!(status.unwrap().code(), Some(1));
}
