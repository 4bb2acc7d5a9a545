//! The real clients of Kubeflow's API, on the real node.

use loadtest::control_plane::{program, repository};
use loadtest::process::tool;
use tokio::process::Command;

use crate::support::kubeflow::job;
use crate::support::node::{Node, spark_version};
use crate::support::*;

/// A program of a client's Python environment, with nothing ambient.
fn client(node: &Node, name: &str, program_name: &str, home: &std::path::Path) -> Command {
    let mut command = Command::new(tool(name).join("venv/bin").join(program_name));
    let path = format!("{}:/usr/bin:/bin", program("").display());
    command.env_clear().env("HOME", home).env("PATH", path).env("KUBECONFIG", &node.kubeconfig);
    command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).kill_on_drop(true);
    command
}

#[tokio::test]
#[ignore = "needs the real node and Airflow; see `make test-clients`"]
async fn airflows_operator_streams_the_log_and_reports_success_and_failure() {
    let node = Node::with_kubeflows_api().await;
    let home = tempfile::tempdir().unwrap();
    let role = json!({"coreRequest": "50m", "memory": "512m", "serviceAccount": "spark", "labels": {}});
    for (task, argument) in [("good", "2"), ("bad", "many")] {
        let spec = json!({
            "type": "Python", "image": "localhost/spark:local", "sparkVersion": spark_version(), "mainClass": null,
            "mainApplicationFile": "local:///opt/spark/examples/src/main/python/pi.py", "arguments": [argument],
            "driver": with(role.clone(), json!({"annotations": null})), "executor": role,
        });
        std::fs::write(home.path().join(format!("{task}.json")), job(task, spec).to_string()).unwrap();
    }
    let connection = json!({"conn_type": "kubernetes", "extra": {"kube_config_path": node.kubeconfig}});
    let airflow = async |line: &str| {
        let mut command = client(&node, "airflow", "airflow", home.path());
        command.env("MANIFESTS", home.path()).env("NAMESPACE", node.namespace());
        command.env("AIRFLOW__CORE__DAGS_FOLDER", repository().join("tests/python/dags"));
        command.env("AIRFLOW__CORE__LOAD_EXAMPLES", "false");
        command.env("AIRFLOW_CONN_KUBERNETES_DEFAULT", connection.to_string());
        Output::of(command.args(line.split(' ')).spawn().unwrap()).await
    };
    airflow("db migrate").await.success();
    airflow("dags test nightly 2027-01-01").await.says(1, &["Pi is roughly 3", "invalid literal for int()"]);
    for (task, state) in [("good", "success"), ("bad", "failed")] {
        let printed = airflow(&format!("tasks state nightly {task} 2027-01-01")).await.success();
        assert_eq!(printed.lines().last(), Some(state));
    }
    node.leave().await;
}

#[tokio::test]
#[ignore = "needs the real node and the SDK; see `make test-clients`"]
async fn the_kubeflow_sdk_runs_a_job_and_a_connect_session() {
    let node = Node::with_kubeflows_api().await;
    let home = tempfile::tempdir().unwrap();
    let mut python = client(&node, "sdk", "python", home.path());
    python.arg(repository().join("tests/python/sdk.py")).arg(node.namespace());
    Output::of(python.spawn().unwrap()).await.says(0, &["the job counted 7", "the session counted 11"]);
    node.leave().await;
}

const QUERY: &str = "import sys\nfrom pyspark.sql import SparkSession\n\
    print('counted', SparkSession.builder.remote(sys.argv[1]).getOrCreate().range(5).count())";

#[tokio::test]
#[ignore = "needs the real node and the SDK; see `make test-clients`"]
async fn a_connect_server_wants_its_token_and_keeps_its_address_when_it_is_killed() {
    let node = Node::with_kubeflows_api().await;
    node.kubectl(&["create", "secret", "generic", "key", "--from-literal=token=sesame"]).await.success();
    let conf =
        json!({"spark.kubernetes.driver.request.cores": "50m", "spark.kubernetes.executor.request.cores": "50m"});
    let spec = json!({
        "sparkVersion": spark_version(), "image": "localhost/spark:local", "sparkConf": conf, "executor": {"instances": 1},
        "server": {"template": {"spec": {"serviceAccountName": "spark"}}},
    });
    node.submit(annotated(kubeflow::connect("sql", spec), "firesteel.dev/token-secret", "key")).await;
    let is_ready = |server: &Value| server["status"]["state"] == "Ready";
    let first = node.when(CONNECTS, "sql", is_ready).await;
    let address = node.get(SERVICES, "sql-server").await["spec"]["clusterIP"].take();
    node.kubectl(&["exec", "sql-server", "--", "sh", "-c", "kill 1"]).await.success();
    let is_another = |server: &Value| server["status"]["server"]["podIp"] != first["status"]["server"]["podIp"];
    node.when(CONNECTS, "sql", |server| is_ready(server) && is_another(server)).await;
    assert_eq!(node.get(SERVICES, "sql-server").await["spec"]["clusterIP"], address);

    // The client sends a token in clear only to localhost.
    let (home, port) = (tempfile::tempdir().unwrap(), loadtest::process::free_port());
    let mut forward = Command::new(program("kubectl"));
    forward.env("KUBECONFIG", &node.kubeconfig).stdout(std::process::Stdio::null()).kill_on_drop(true);
    forward.args(["-n", node.namespace(), "port-forward", "service/sql-server", &format!("{port}:15002")]);
    let _forward = forward.spawn().unwrap();
    for (token, code, expected) in [(";token=sesame", 0, "counted 5"), ("", 1, "UNAUTHENTICATED")] {
        let mut python = client(&node, "sdk", "python", home.path());
        python.args(["-c", QUERY, &format!("sc://localhost:{port}/{token}")]);
        Output::of(python.spawn().unwrap()).await.says(code, &[expected]);
    }
    node.leave().await;
}
