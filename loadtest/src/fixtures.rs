//! Minimal objects of each kind, and what their status says.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::api::{APPLICATIONS, CONNECTS, KUBEFLOW_APPLICATIONS, Kind};
use crate::{items, text};

pub const IMAGE: &str = "localhost/spark:local";
pub const APPLICATION_LABEL: &str = "spark.operator/spark-app-name";

pub const KUBEFLOW_LABEL: &str = "sparkoperator.k8s.io/app-name";

/// Whose `SparkApplication` it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    #[default]
    Apache,
    Kubeflow,
}

impl Dialect {
    pub fn of(application: &Value) -> Self {
        if application["apiVersion"] == KUBEFLOW_APPLICATIONS.0 { Self::Kubeflow } else { Self::Apache }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Apache => APPLICATIONS,
            Self::Kubeflow => KUBEFLOW_APPLICATIONS,
        }
    }

    pub fn first_driver(self, application: &str) -> String {
        match self {
            Self::Apache => format!("{application}-0-driver"),
            Self::Kubeflow => format!("{application}-driver"),
        }
    }

    /// Restates an application of Apache's API that this module made.
    pub fn restate(self, mut application: Value) -> Value {
        if self == Self::Apache {
            return application;
        }
        let old = application["spec"].take();
        let restarts = &old["applicationTolerations"]["restartConfig"];
        let mut spec = json!({
            "type": "Scala", "mode": "cluster", "sparkVersion": old["runtimeVersions"]["sparkVersion"], "image": IMAGE,
            "mainClass": old["mainClass"], "mainApplicationFile": old["jars"], "arguments": old["driverArgs"],
            "sparkConf": with(old["sparkConf"].clone(), json!({"spark.kubernetes.container.image": null})),
            "driver": {"template": old["driverSpec"]["podTemplateSpec"]},
            "executor": {"template": old["executorSpec"]["podTemplateSpec"]},
        });
        if restarts["restartPolicy"] == "OnFailure" {
            let retries = &restarts["maxRestartAttempts"];
            spec["restartPolicy"] =
                json!({"type": "OnFailure", "onFailureRetries": retries, "onFailureRetryInterval": 1});
        }
        with(application, json!({"apiVersion": KUBEFLOW_APPLICATIONS.0, "spec": spec}))
    }
}

/// The name of the application that a pod is for, or null.
pub fn application_of(pod: &Value) -> &Value {
    let labels = &pod["metadata"]["labels"];
    labels.get(APPLICATION_LABEL).unwrap_or(&labels[KUBEFLOW_LABEL])
}

pub fn application(name: &str) -> Value {
    json!({
        "apiVersion": "spark.apache.org/v1", "kind": "SparkApplication", "metadata": {"name": name},
        "spec": {
            "mainClass": "org.apache.spark.examples.SparkPi",
            "jars": "local:///opt/spark/examples/jars/spark-examples.jar",
            "runtimeVersions": {"sparkVersion": "4.2.0"},
            "sparkConf": {"spark.kubernetes.container.image": IMAGE},
        },
    })
}

/// An application whose driver the simulated kubelet ends after `millis`, with `exit_code`.
pub fn timed_application(name: &str, millis: u64, exit_code: i32) -> Value {
    let script = json!({"spark.kubernetes.driver.annotation.loadtest/script": format!("{millis},{exit_code}")});
    with(application(name), json!({"spec": {"sparkConf": script}}))
}

/// An application with 500 conf keys and large pod templates.
pub fn heavy(application: Value) -> Value {
    let conf: serde_json::Map<_, _> = (0..500)
        .map(|index| (format!("spark.example.setting.number{index}"), format!("value-{index:020}").into()))
        .collect();
    let env = Value::from_iter(
        (0..100).map(|index| json!({"name": format!("VARIABLE_{index}"), "value": format!("{index:040}")})),
    );
    let role = json!({"podTemplateSpec": {"spec": {"containers": [{"name": "spark", "env": env}]}}});
    with(application, json!({"spec": {"sparkConf": conf, "driverSpec": role, "executorSpec": role}}))
}

pub fn cluster(name: &str, workers: u32) -> Value {
    json!({
        "apiVersion": "spark.apache.org/v1", "kind": "SparkCluster", "metadata": {"name": name},
        "spec": {
            "runtimeVersions": {"sparkVersion": "4.2.0"},
            "sparkConf": {"spark.kubernetes.container.image": IMAGE},
            "clusterTolerations": {"instanceConfig": {"initWorkers": workers, "minWorkers": workers, "maxWorkers": workers}},
        },
    })
}

pub fn history_server(name: &str) -> Value {
    json!({
        "apiVersion": "firesteel.dev/v1alpha1", "kind": "SparkHistoryServer", "metadata": {"name": name},
        "spec": {"runtimeVersions": {"sparkVersion": "4.2.0"}, "image": IMAGE, "logs": {"uri": "s3a://logs/events"}},
    })
}

pub fn connect_server(name: &str) -> Value {
    json!({
        "apiVersion": CONNECTS.0, "kind": "SparkConnect", "metadata": {"name": name},
        "spec": {"sparkVersion": "4.2.0", "image": "spark:4.2.0", "server": {}, "executor": {}},
    })
}

pub fn schedule(name: &str, schedule: &str, application: &Value) -> Value {
    json!({
        "apiVersion": "firesteel.dev/v1alpha1", "kind": "ScheduledSparkApplication", "metadata": {"name": name},
        "spec": {"schedule": schedule, "template": {"spec": application["spec"]}},
    })
}

/// `base` with `patch` merged in, as by a JSON merge patch.
pub fn with(mut base: Value, patch: Value) -> Value {
    let Value::Object(fields) = patch else { return patch };
    for (key, value) in fields {
        match value {
            Value::Null => drop(base.as_object_mut().map(|base| base.remove(&key))),
            value => base[&key] = with(Some(base[&key].take()).filter(Value::is_object).unwrap_or(json!({})), value),
        }
    }
    base
}

pub fn state(object: &Value) -> &str {
    match Dialect::of(object) {
        Dialect::Apache => text(&object["status"]["currentState"]["currentStateSummary"]),
        Dialect::Kubeflow => text(&object["status"]["applicationState"]["state"]),
    }
}

/// The states in the history, oldest first.
pub fn history(object: &Value) -> Vec<&str> {
    let entries = object["status"]["stateTransitionHistory"].as_object().into_iter().flatten();
    let numbered: std::collections::BTreeMap<u64, _> =
        entries.filter_map(|(key, entry)| Some((key.parse().ok()?, text(&entry["currentStateSummary"])))).collect();
    numbered.into_values().collect()
}

pub fn is_finished(application: &Value) -> bool {
    matches!(state(application), "ResourceReleased" | "TerminatedWithoutReleaseResources" | "COMPLETED" | "FAILED")
}

/// The state that ended the current attempt, in Apache's terms, going by the peers' fields alone.
pub fn outcome(application: &Value) -> Option<&str> {
    match state(application) {
        "SUCCEEDING" | "COMPLETED" => return Some("Succeeded"),
        "FAILING" | "FAILED" => return Some("Failed"),
        _ => {}
    }
    let is_outcome = |state: &&str| {
        ["Succeeded", "Failed", "SchedulingFailure", "DriverEvicted"].contains(state) || state.ends_with("TimedOut")
    };
    history(application)
        .into_iter()
        .rev()
        .take_while(|state| *state != "ScheduledToRestart" && *state != "Submitted")
        .find(is_outcome)
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub fn holds(object: &Value, kind: &str) -> bool {
    condition(object, kind)["status"] == "True"
}

/// Makes each of the operators' writes of `resources` in a namespace wait for a webhook at `address`.
pub fn webhook(namespace: &str, address: SocketAddr, resources: &str, seconds: u32) -> Value {
    let webhook = json!({
        "name": "hangs.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": format!("https://{address}")},
        "failurePolicy": "Ignore", "timeoutSeconds": seconds,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "matchConditions": [{"name": "operators", "expression": "'operators' in request.userInfo.groups"}],
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": [resources], "scope": "Namespaced"}],
    });
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": namespace}, "webhooks": [webhook],
    })
}

/// A node whose logs the API server fetches from `kubelet`.
pub fn node(name: &str, kubelet: SocketAddr) -> Value {
    let status = json!({
        "addresses": [{"type": "InternalIP", "address": kubelet.ip().to_string()}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.port()}},
    });
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})
}
