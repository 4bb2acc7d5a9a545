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

#[tokio::test]
async fn validate_names_mistakes_that_only_the_cluster_or_the_driver_would_find() {
    let conf = |key: &str, value: &str| with_conf(application("a"), json!({key: value}));
    let workers = json!({"spec": {"clusterTolerations": {"instanceConfig": {"minWorkers": 0, "maxWorkers": 3}}}});
    for (manifest, field) in [
        (with(application("a"), json!({"metadata": {"lables": {"team": "a"}}})), "metadata.lables"),
        (annotated(application("a"), "bad key", ""), "metadata.annotations[bad key]"),
        (with(fixtures::history_server("h"), json!({"apiVersion": "firesteel.dev/v1alpha1beta1"})), "apiVersion"),
        (conf("spark.executor.memory", "1.5g"), "[spark.executor.memory]"),
        (conf("spark.executor.instances", "many"), "[spark.executor.instances]"),
        (with(fixtures::cluster("c", 1), workers), "instanceConfig.minWorkers"),
    ] {
        let output = firesteel(None, &["validate", "--strict", "-f", "-"], manifest.to_string()).await;
        assert!(output.code == 1 && output.stdout.contains(field), "{field}: {output:#?}");
    }
}

#[tokio::test]
async fn a_small_manifest_that_would_build_huge_objects_is_refused() {
    let labels = Value::from_iter((0..500).map(|index| (format!("spark.kubernetes.driver.label.l{index}"), "")));
    let entry = |index| {
        let metadata = json!({"name": format!("n{index}")});
        json!({"serviceMetadata": metadata, "serviceSpec": {}, "ingressMetadata": metadata})
    };
    let exposed =
        json!({"spec": {"sparkConf": labels, "driverServiceIngressList": Value::from_iter((0..200).map(entry))}});
    let long_list = |key: &str| with_conf(application("a"), json!({key: "a,".repeat(1001)}));
    for (manifest, field) in [
        (with(application("a"), exposed), "labels"),
        (long_list("spark.local.dir"), "[spark.local.dir]"),
        (long_list("spark.kubernetes.container.image.pullSecrets"), "pullSecrets]"),
    ] {
        let output = firesteel(None, &["validate", "-f", "-"], manifest.to_string()).await;
        assert!(output.code == 1 && output.stdout.contains(field), "{field}: {output:#?}");
    }
}

#[tokio::test]
async fn render_takes_a_history_server_only_from_the_applications_namespace() {
    let server = |team: &str| {
        let logs = json!({"uri": format!("s3a://{team}/logs")});
        with(fixtures::history_server("h"), json!({"metadata": {"namespace": team}, "spec": {"logs": logs}}))
    };
    let job = annotated(
        with(application("job"), json!({"metadata": {"namespace": "b"}})),
        "firesteel.dev/history-server",
        "h",
    );
    let rendered = render(&json!({"apiVersion": "v1", "kind": "List", "items": [server("a"), server("b"), job]})).await;
    assert_has(text(&rendered.last().unwrap()["data"]["spark.properties"]), "//b/logs");
}

#[tokio::test]
async fn a_daemons_options_from_a_secret_are_joined_by_its_properties() {
    let server = |optional: bool| {
        let source = json!({"secretKeyRef": {"name": "options", "key": "all", "optional": optional}});
        let container = json!({"name": "history-server", "env": [{"name": "SPARK_HISTORY_OPTS", "valueFrom": source}]});
        with(fixtures::history_server("h"), json!({"spec": {"podTemplateSpec": {"spec": {"containers": [container]}}}}))
    };
    let env = render(&server(false)).await[1]["spec"]["template"]["spec"]["containers"][0]["env"].take();
    assert!(
        env[0]["valueFrom"]["secretKeyRef"]["name"] == "options" && env[1]["name"] == "SPARK_HISTORY_OPTS",
        "{env}"
    );
    assert_has(text(&env[1]["value"]), &format!("$({}) \"-Dspark.history.fs.logDirectory=", text(&env[0]["name"])));
    assert_has(&firesteel(None, &["validate", "-f", "-"], server(true).to_string()).await.stdout, "optional");
}

#[tokio::test]
async fn the_word_for_no_main_file_is_not_taken_for_a_jar() {
    let rendered = render(&with(application("a"), json!({"spec": {"jars": "spark-internal"}}))).await;
    assert_eq!(items(&rendered[0]["spec"]["containers"][0]["args"]).last().unwrap(), "spark-internal");
    assert!(!text(&rendered.last().unwrap()["data"]["spark.properties"]).contains("spark-internal"));
}
