//! A control plane with only Kubeflow's API, and its applications.

use loadtest::control_plane::repository;

use super::*;

pub const JOBS: Kind = Kind("sparkoperator.k8s.io/v1beta2", "sparkapplications");
pub const SUBMISSION_LABEL: &str = "sparkoperator.k8s.io/submission-id";

/// Its CRD prunes what Firesteel adds to the status, as Kubeflow's own does. `KUBEFLOW_CRDS` can name
/// a directory with the real ones.
pub async fn plane() -> &'static ControlPlane {
    static PLANE: OnceCell<ControlPlane> = OnceCell::const_new();
    let start = async || {
        let real = std::env::var_os("KUBEFLOW_CRDS").map(std::path::PathBuf::from);
        let crds = real.clone().unwrap_or_else(|| repository().join("crds/kubeflow"));
        let plane = ControlPlane::start(Options { crds: Some(crds), ..Options::default() }).await.unwrap();
        if real.is_none() {
            let status = "/spec/versions/0/schema/openAPIV3Schema/properties/status";
            let removal = |field| json!({"op": "remove", "path": format!("{status}/properties/{field}")});
            let mut patch =
                Vec::from(["reason", "failures", "raisedMemory", "historyServerUrl", "logsUrl"].map(removal));
            patch.push(json!({"op": "add", "path": format!("{status}/required"), "value": ["driverInfo"]}));
            let patch = Value::from(patch).to_string();
            let crd = "sparkapplications.sparkoperator.k8s.io";
            plane.kubectl(&["patch", "crd", crd, "--type=json", "-p", &patch]).unwrap();
        }
        plane
    };
    PLANE.get_or_init(start).await
}

pub async fn world() -> (World<'static>, Operator) {
    let world = World::on(plane().await).await;
    let operator = world.start(&world.kubeflow_install()).await;
    (world, operator)
}

/// An application whose driver's status the test writes.
pub fn job(name: &str, spec: Value) -> Value {
    let usual = json!({
        "type": "Scala", "sparkVersion": "4.2.0", "image": "spark:4.2.0", "mainClass": "Main",
        "mainApplicationFile": "local:///job.jar", "driver": {"annotations": {"loadtest/manual": "true"}}, "executor": {},
    });
    json!({"apiVersion": JOBS.0, "kind": "SparkApplication", "metadata": {"name": name}, "spec": with(usual, spec)})
}

/// A Connect server whose pod's status the test writes.
pub fn connect(name: &str, spec: Value) -> Value {
    let conf = json!({"spark.kubernetes.driver.annotation.loadtest/manual": "true"});
    with(loadtest::fixtures::connect_server(name), json!({"spec": with(json!({"sparkConf": conf}), spec)}))
}

pub fn state_of(job: &Value) -> &str {
    text(&job["status"]["applicationState"]["state"])
}

/// The submissions, and the executions.
pub fn counters(job: &Value) -> (i64, i64) {
    let count = |field: &str| job["status"][field].as_i64().unwrap_or(0);
    (count("submissionAttempts"), count("executionAttempts"))
}

impl World<'_> {
    pub fn kubeflow_install(&self) -> Install {
        self.install().set("apis", "kubeflow")
    }

    #[track_caller]
    pub fn is_in(&self, name: &str, state: &'static str) -> impl Future<Output = Value> {
        self.when(JOBS, name, move |job| state_of(job) == state)
    }

    /// The unlocked driver of the submission that follows `earlier`'s.
    pub async fn next_driver(&self, name: &str, earlier: Option<&Driver>) -> Driver {
        let is_new =
            |pod: &Value| earlier.is_none_or(|earlier| earlier.pod["metadata"]["uid"] != pod["metadata"]["uid"]);
        self.driver_named(&format!("{name}-driver"), is_new).await
    }

    pub async fn running_job(&self, job: Value) -> Driver {
        let name = text(&self.submit(job).await["metadata"]["name"]).to_owned();
        let driver = self.next_driver(&name, None).await;
        driver.run().await;
        self.is_in(&name, "RUNNING").await;
        driver
    }

    /// As [`Self::settle`], for an install that serves only Kubeflow's API.
    pub async fn settle_jobs(&self) {
        let name = format!("marker-{:06x}", fastrand::u32(..) >> 8);
        self.running_job(job(&name, json!({}))).await.exit(0).await;
        let is_labelled = |marker: &Value| marker["metadata"]["labels"]["firesteel.dev/slot"].is_string();
        self.when(JOBS, &name, |marker| state_of(marker) == "COMPLETED" && is_labelled(marker)).await;
    }
}
