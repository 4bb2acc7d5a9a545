//! Real Spark on a real kubelet, with the operator installed by Helm. `make test` starts the node.

use std::path::PathBuf;
use std::time::Duration;

use loadtest::control_plane::{program, repository};
use loadtest::process::tool;

use crate::support::*;

struct Node {
    space: Namespace,
    kubeconfig: PathBuf,
}

impl std::ops::Deref for Node {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.space
    }
}

impl Node {
    async fn new() -> Self {
        let kubeconfig = PathBuf::from(std::env::var("REAL_NODE_KUBECONFIG").expect("`make test-real-node` sets it"));
        let space = Namespace::new(&Api::connect(&kubeconfig).await.unwrap(), Duration::from_secs(300)).await;
        Self { space, kubeconfig }
    }

    async fn install(&self, name: &str, values: Value) -> Release {
        let small = json!({"operatorPod": {"operatorContainer": {"resources": {"requests": {"cpu": "10m"}}}}});
        let local =
            json!({"image": {"repository": "localhost/firesteel", "tag": "local"}, "operatorDeployment": small});
        let release = Release::install(&self.kubeconfig, self.namespace(), name, with(local, values)).await;
        self.rolled_out(&release).await;
        release
    }

    async fn rolled_out(&self, release: &Release) {
        self.kubectl(&["rollout", "status", "deployment", &release.full_name()]).await.success();
    }

    async fn kubectl(&self, arguments: &[&str]) -> Output {
        run(program("kubectl"), Some(&self.kubeconfig), &[&["-n", self.namespace()], arguments].concat(), "").await
    }

    /// Runs `firesteel submit`, and returns the driver's log.
    async fn run(&self, application: &Value) -> String {
        let arguments = ["submit", "-n", self.namespace(), "-f", "-"];
        let log = firesteel(Some(&self.kubeconfig), &arguments, application.to_string()).await.success();
        assert!(!log.contains("Forbidden"), "{log}");
        let pod = format!("{}-0-driver", text(&application["metadata"]["name"]));
        // A late ConfigMap is "not found". The kubelet's cache fails to sync when the node authorizer lags.
        let is_bad = |event: &Value| {
            event["reason"] == "FailedMount"
                && event["involvedObject"]["name"] == *pod
                && !text(&event["message"]).contains("failed to sync")
        };
        assert_eq!(self.list(EVENTS).await.into_iter().find(is_bad), None);
        log
    }

    /// A volume for a claim of this namespace's storage class, since the node has no provisioner.
    async fn volume(&self, access_mode: &str) -> tempfile::TempDir {
        let directory = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&directory, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
        let spec = json!({"storageClassName": self.namespace(), "capacity": {"storage": "1Gi"}, "hostPath": {"path": directory.path()},
            "accessModes": [access_mode]});
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": self.namespace()}, "spec": spec});
        self.api.within("").create(&volume).await.unwrap();
        directory
    }

    async fn page(&self, service: &str, path: &str) -> Value {
        self.api.read(&format!("{}/proxy/{path}", self.api.path(SERVICES, service))).await.unwrap_or_default()
    }

    async fn leave(self) {
        self.api.within("").delete(NAMESPACES, self.namespace(), &json!({})).await.unwrap();
    }
}

fn small(application: Value) -> Value {
    let conf = json!({
        "spark.kubernetes.authenticate.driver.serviceAccountName": "spark", "spark.executor.instances": "1",
        "spark.kubernetes.driver.request.cores": "50m", "spark.kubernetes.executor.request.cores": "50m",
        "spark.driver.memory": "512m", "spark.executor.memory": "512m",
        // Compiling less starts a JVM sooner on two cores.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1", "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    });
    with(with_conf(json!({}), conf), application)
}

#[tokio::test]
#[ignore = "needs the real node"]
async fn pi_runs_through_a_helm_upgrade_and_leaves_nothing() {
    let node = Node::new().await;
    let (release, _volume) = (node.install("main", json!({})).await, node.volume("ReadWriteOncePod").await);
    let claim = [
        ("mount.path", "/data"),
        ("options.claimName", "OnDemand"),
        ("options.sizeLimit", "1Gi"),
        ("options.storageClass", node.namespace()),
    ];
    let claim = claim
        .map(|(key, value)| (format!("spark.kubernetes.executor.volumes.persistentVolumeClaim.data.{key}"), value));
    let counted = json!({"instanceConfig": {"initExecutors": 1, "minExecutors": 1, "maxExecutors": 1}});
    let pi = tolerating(with_conf(small(application("pi")), Value::from_iter(claim)), counted);
    let upgrade = async {
        let driver = node.uid(PODS, "pi-0-driver").await;
        release.helm(&["upgrade", "--reuse-values"], json!({"shards": 16})).await.success();
        node.rolled_out(&release).await;
        driver
    };
    let (log, driver) = tokio::join!(node.run(&pi), upgrade);
    assert_has(&log, "Pi is roughly 3.1");
    let done = node.finished("pi").await;
    assert!(history(&done).contains(&"RunningHealthy") && history(&done).ends_with(&WHOLE_LIFE[5..]), "{done:#}");
    assert_eq!(done["status"]["driverInfo"]["uid"], driver);
    for kind in [PODS, SERVICES, CONFIG_MAPS, Kind("v1", "persistentvolumeclaims")] {
        node.eventually(kind.1, async || node.api.list(kind, "spark-app-selector").await.unwrap().is_empty()).await;
    }
    assert_eq!(node.list(LEASES).await.len(), 16 + 2);
    node.leave().await;
}

#[tokio::test]
#[ignore = "needs the real node"]
async fn a_python_job_runs_on_one_of_two_roles_only_releases_and_the_history_server_lists_it() {
    let node = Node::new().await;
    let _volume = node.volume("ReadWriteMany").await;
    for team in ["a", "b"] {
        node.install(team, with(roles_only(), json!({"labelSelector": format!("team={team}")}))).await;
    }
    let logs =
        json!({"uri": null, "volume": {"claimName": "events", "size": "1Gi", "storageClassName": node.namespace()}});
    let spec = json!({"logs": logs, "sparkConf": {"spark.history.fs.update.interval": "1s"}});
    node.submit(labelled(with(fixtures::history_server("h"), json!({"spec": spec})), json!({"team": "a"}))).await;
    node.when(HISTORY_SERVERS, "h", |server| holds(server, "Ready")).await;

    let python = json!({"spec": {"mainClass": null, "jars": null, "pyFiles": "local:///opt/spark/examples/src/main/python/pi.py"}});
    let job = annotated(small(with(application("py"), python)), "firesteel.dev/history-server", "h");
    assert_has(&node.run(&labelled(job, json!({"team": "b"}))).await, "Pi is roughly 3.1");
    assert_eq!(node.finished("py").await["status"]["reconciledBy"], format!("{}/b-firesteel", node.namespace()));
    let is_listed = async || node.page("h-history:18080", "api/v1/applications").await[0]["id"] == "py-0";
    node.eventually("the history server lists the job", is_listed).await;
    node.leave().await;
}

#[tokio::test]
#[ignore = "needs the real node"]
async fn a_worker_registers_runs_a_job_and_gets_its_conf_intact() {
    const ODD: &str = r#"two  words, 'single' "double" $HOME $(SPARK_HOME) `id` \ *"#;
    let node = Node::new().await;
    node.install("main", json!({})).await;
    node.submit(with_conf(fixtures::cluster("c", 1), json!({"spark.odd": ODD}))).await;
    node.eventually("a worker registers", async || node.page("c-master-svc:8080", "json/").await["aliveworkers"] == 1)
        .await;
    let command_lines =
        node.kubectl(&["exec", "c-worker-0", "--", "sh", "-c", "cat /proc/[0-9]*/cmdline || true"]).await;
    assert_has(&command_lines.success(), &format!("\0-Dspark.odd={ODD}\0"));

    let conf = json!({"spark.master": "spark://c-master-svc:7077", "spark.cores.max": "1", "spark.authenticate": "false", "spark.io.encryption.enabled": "false"});
    assert_has(&node.run(&small(with_conf(application("pi"), conf))).await, "Pi is roughly 3.1");
    assert_eq!(items(&node.page("c-master-svc:8080", "json/").await["completedapps"]).len(), 1);
    node.leave().await;
}

#[tokio::test]
#[ignore = "needs the real node"]
async fn spark_connect_is_suspended_resumed_and_answers_a_query() {
    let node = Node::new().await;
    node.install("main", json!({})).await;
    let server =
        json!({"spec": {"jars": null, "mainClass": "org.apache.spark.sql.connect.service.SparkConnectServer"}});
    node.submit(small(with(application("connect"), server))).await;
    let executors = async || node.api.list(PODS, "spark-role=executor").await.unwrap().len();
    node.eventually("it has an executor", async || executors().await == 1).await;
    node.edit_spec("connect", json!({"suspend": true})).await;
    node.reaches("connect", "Suspended").await;
    node.gone(PODS, "connect-0-driver").await;
    node.eventually("the executor is gone", async || executors().await == 0).await;

    node.edit_spec("connect", json!({"suspend": false})).await;
    let pod = node.when(PODS, "connect-1-driver", |pod| pod["status"]["podIP"].is_string()).await;
    let address = format!("{}:15002", text(&pod["status"]["podIP"]));
    node.eventually("it listens", async || tokio::net::TcpStream::connect(&address).await.is_ok()).await;
    let jars = format!("{0}/connect-repl/*:{0}/*", tool("spark").join("pyspark/jars").display());
    let client = repository().join("tests/java/Query.java").display().to_string();
    let arguments = [
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "-cp",
        &jars,
        &client,
        &address,
        "SELECT sum(id) FROM range(101)",
    ];
    assert_eq!(run(java(), None, &arguments, "").await.success().trim(), "5050");
    node.leave().await;
}
