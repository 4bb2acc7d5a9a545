//! A stored application and its pods, and the step that its plan asks for.

use std::time::Duration;

use firesteel_api::keys;
use firesteel_k8s::{Object, PODS, Plan, View};
use serde_json::{Value, json};

use crate::Settings;
use crate::apache::{Application, Step};
use crate::job::pod::PodSummary;
use crate::job::postmortem::{KeptLog, PostMortem};
use crate::job::{self, ExecutorList, KnownLock, LocalState, Lock, MissingDriver, Refresh};
use crate::kueue::{WORKLOADS, WorkloadSummary};
use crate::testing::{at, cached, settings, summary_of, with};

pub struct Case {
    pub application: Value,
    pub pods: Vec<Value>,
    pub departed: Vec<Value>,
    pub workload: Option<Value>,
    pub local: LocalState,
    pub second: i64,
    /// How far the pod watch has come. Every pod is at version 5.
    pub reached: u64,
    pub default_ttl: Option<Duration>,
}

/// An application that went through these states at second 0, planned at second 1.
pub fn after(states: &[&str]) -> Case {
    let mut application = json!({
        "metadata": {"name": "job", "namespace": "team", "uid": "job-uid", "generation": 1, "creationTimestamp": at(0)},
        "spec": {"runtimeVersions": {"sparkVersion": "4.2.0"}, "mainClass": "Main"},
    });
    for (number, state) in states.iter().enumerate() {
        let entry = json!({"currentStateSummary": state, "lastTransitionTime": at(0)});
        let status = json!({"currentState": entry, "stateTransitionHistory": {number.to_string(): entry}, "observedGeneration": 1});
        application = with(application, json!({"status": status}));
    }
    if states.contains(&"DriverRequested") {
        application["status"]["driverInfo"] = json!({"podName": "driver", "uid": "pod-uid"});
    }
    let local = LocalState::default();
    Case {
        application,
        pods: Vec::new(),
        departed: Vec::new(),
        workload: None,
        local,
        second: 1,
        reached: 5,
        default_ttl: None,
    }
}

pub fn requested() -> Case {
    after(&["Submitted", "DriverRequested"])
}

pub fn healthy() -> Case {
    after(&["Submitted", "DriverRequested", "DriverStarted", "DriverReady", "RunningHealthy"])
}

pub fn ended(last: &[&str]) -> Case {
    after(&[&["Submitted", "DriverRequested"], last].concat())
}

pub fn owner(uid: &str) -> Value {
    json!([{"apiVersion": "spark.apache.org/v1", "kind": "SparkApplication", "name": "job", "uid": uid}])
}

pub fn locked() -> Value {
    let annotations = json!({keys::ATTEMPT: "0", keys::GENERATION: "1", keys::SPEC_DIGEST: "first"});
    json!({
        "metadata": {
            "name": "driver", "uid": "pod-uid", "resourceVersion": "5", "ownerReferences": owner("job-uid"),
            "labels": {keys::ROLE: "driver"}, "annotations": annotations,
        },
        "spec": {"restartPolicy": "Never", "containers": [{"name": "spark"}]},
    })
}

pub fn in_phase(phase: &str, state: Value) -> Value {
    let container = json!({"name": "spark", "state": state});
    let status =
        json!({"phase": phase, "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]});
    with(locked(), json!({"status": status}))
}

pub fn running() -> Value {
    in_phase("Running", json!({"running": {}}))
}

pub fn exited(code: i32) -> Value {
    in_phase(if code == 0 { "Succeeded" } else { "Failed" }, json!({"terminated": {"exitCode": code}}))
}

pub fn terminating(pod: Value) -> Value {
    with(pod, json!({"metadata": {"deletionTimestamp": at(30), "deletionGracePeriodSeconds": 30}}))
}

/// The driver of a deleted application with the same name.
pub fn namesakes(pod: Value) -> Value {
    with(pod, json!({"metadata": {"uid": "other-pod", "ownerReferences": owner("deleted")}}))
}

impl Case {
    pub fn patched(mut self, patch: Value) -> Self {
        self.application = with(self.application, patch);
        self
    }

    pub fn annotated(self, key: &str, value: &str) -> Self {
        self.patched(json!({"metadata": {"annotations": {key: value}}}))
    }

    pub fn edited(self) -> Self {
        self.patched(json!({"metadata": {"generation": 2}}))
    }

    pub fn suspended(self) -> Self {
        self.patched(json!({"spec": {"suspend": true}}))
    }

    pub fn tolerating(self, tolerations: Value) -> Self {
        self.patched(json!({"spec": {"applicationTolerations": tolerations}}))
    }

    pub fn restarting(self) -> Self {
        self.tolerating(json!({"restartConfig": {"restartPolicy": "OnFailure"}}))
    }

    pub fn queued(self) -> Self {
        self.patched(json!({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "queue"}}}))
    }

    /// With a Workload from attempt 0 for a driver and two executors, of which these conditions hold.
    pub fn workload(mut self, conditions: &str) -> Self {
        let conditions = Value::from_iter(conditions.split(' ').map(|kind| json!({"type": kind, "status": "True"})));
        self.workload = Some(json!({
            "metadata": {"ownerReferences": owner("job-uid"), "annotations": {keys::ATTEMPT: "0"}},
            "spec": {"queueName": "queue", "podSets": [{"count": 1}, {"count": 2}]},
            "status": {"conditions": conditions},
        }));
        self.queued()
    }

    pub fn workload_patched(mut self, patch: Value) -> Self {
        self.workload = self.workload.map(|workload| with(workload, patch));
        self
    }

    pub fn executors_before(mut self, attempt: i64, pods: Vec<Object>) -> Self {
        self.local.executors = Some(ExecutorList { attempt, at: at(self.second), pods });
        self
    }

    /// With the status that a first plan would write, so that the next step shows.
    pub fn recorded(self) -> Self {
        let Plan::Do(_, Step::Record { record, .. }) = self.plan() else { return self };
        self.patched(json!({"status": record.patch().fields}))
    }

    pub fn pod(mut self, pod: Value) -> Self {
        self.pods.push(pod);
        self
    }

    pub fn departed(mut self, pod: Value) -> Self {
        self.departed.push(pod);
        self
    }

    pub fn lock(mut self, lock: Lock) -> Self {
        self.local.lock = Some(KnownLock { pod_uid: "pod-uid".into(), lock });
        self
    }

    pub fn searched(mut self) -> Self {
        self.local.missing = Some(MissingDriver { attempt: 0, give_up_at: at(0) });
        self
    }

    pub fn cleaned_up(mut self) -> Self {
        self.local.has_cleaned_up = true;
        self
    }

    pub fn refreshed(mut self) -> Self {
        self.local.refreshed = Some(Refresh { at: at(self.second), version: 5 });
        self
    }

    pub fn at(self, second: i64) -> Self {
        Self { second, ..self }
    }

    pub fn plan(&self) -> Plan<Step> {
        let application = cached::<Application>(&self.application, None, at(0));
        let pod = |pod: &Value| cached::<PodSummary>(pod, None, at(0));
        let mut view = View {
            object: application.object.clone(),
            children: self.pods.iter().map(|it| (PODS, pod(it))).collect(),
            tombstones: self.departed.iter().map(pod).collect(),
            reached: vec![(PODS, self.reached)],
            ..View::default()
        };
        view.children.extend(self.workload.iter().map(|it| (WORKLOADS, cached::<WorkloadSummary>(it, None, at(0)))));
        let settings = Settings { kueue: true, default_ttl: self.default_ttl, ..settings() };
        let summary: &Application = application.summary.downcast_ref().unwrap();
        summary.plan(&view, &self.local, &settings, at(self.second))
    }

    /// The step's name, or for a status write, the states that it enters and its reason.
    pub fn next(mut self) -> String {
        match self.plan() {
            Plan::Do(_, Step::Job(job::Step::Examine { driver, .. })) => {
                let log = KeptLog::In("log".into());
                let had_ended = !driver.is_live();
                self.local.post_mortem =
                    Some(PostMortem { pod_uid: driver.pod.uid().into(), had_ended, diagnosis: None, log });
                format!("Examine, {}", self.next())
            }
            Plan::Do(_, Step::Record { record, .. }) => {
                let states = record.transitions().map(|entered| format!("{:?}", entered.state));
                let reason = record.after.report.reason.iter().map(|reason| format!("({reason})"));
                Vec::from_iter(["Record".into()].into_iter().chain(states).chain(reason)).join(" ")
            }
            Plan::Do(_, Step::Job(job::Step::Queue(step))) => {
                format!("Queue {}", summary_of(&Plan::Do(firesteel_k8s::Priority::Launch, step)))
            }
            other => summary_of(&other.map(|step| if let Step::Job(step) = step { step } else { unreachable!() })),
        }
    }
}

pub fn check(cases: impl IntoIterator<Item = (Case, &'static str)>) {
    for (index, (case, expected)) in cases.into_iter().enumerate() {
        assert_eq!(case.next(), expected, "case {index}");
    }
}
