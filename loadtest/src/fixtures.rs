//! Minimal objects of each kind, and what their status says.

use serde_json::{Value, json};

use crate::{items, text};

pub const IMAGE: &str = "localhost/spark:local";
pub const APPLICATION_LABEL: &str = "spark.operator/spark-app-name";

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
    text(&object["status"]["currentState"]["currentStateSummary"])
}

/// The states in the history, oldest first.
pub fn history(object: &Value) -> Vec<&str> {
    let entries = object["status"]["stateTransitionHistory"].as_object().into_iter().flatten();
    let numbered: std::collections::BTreeMap<u64, _> =
        entries.filter_map(|(key, entry)| Some((key.parse().ok()?, text(&entry["currentStateSummary"])))).collect();
    numbered.into_values().collect()
}

pub fn is_finished(application: &Value) -> bool {
    matches!(state(application), "ResourceReleased" | "TerminatedWithoutReleaseResources")
}

/// The state that ended the current attempt, going by Apache's fields alone.
pub fn outcome(application: &Value) -> Option<&str> {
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
