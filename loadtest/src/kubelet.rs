//! A simulated kubelet. Like a real one, it starts a pod only once its ConfigMaps exist.
//!
//! A pod with the annotation `loadtest/script: MILLIS,CODE` exits that long after it starts. Any
//! other runs until it is deleted, and then exits with 143. It leaves alone a pod with the
//! annotation `loadtest/manual`, whose status a test writes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, CONFIG_MAPS, PODS, Reply, persistently};
use crate::fixtures::APPLICATION_LABEL;
use crate::{items, text};

pub struct Kubelet {
    state: Arc<Mutex<State>>,
    _watches: [AbortOnDropHandle<()>; 2],
}

/// When a driver became able to start, and when it ended.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub startable: Instant,
    pub ended: Option<Instant>,
}

/// A namespace and a name.
type Name = (String, String);

#[derive(Default)]
struct State {
    config_maps: HashSet<Name>,
    /// By the ConfigMap that each waits for, then by UID.
    waiting: HashMap<Name, HashMap<String, Value>>,
    /// By UID, with whether the pod is being deleted.
    pods: HashMap<String, (Option<AbortOnDropHandle<()>>, bool)>,
    /// By application.
    runs: HashMap<Name, Run>,
}

#[derive(Clone)]
struct Node {
    api: Api,
    state: Arc<Mutex<State>>,
    binds: bool,
}

impl Kubelet {
    /// With `binds`, pods are bound to a node first, which gives their deletion a grace period.
    pub async fn start(api: &Api, binds: bool) -> Self {
        let node = Node { api: api.clone(), state: Arc::default(), binds };
        let (for_maps, for_pods) = (node.clone(), node.clone());
        let maps = api.follow(CONFIG_MAPS, "", move |map, is_gone| for_maps.see_config_map(map, is_gone)).await;
        let pods = api
            .follow(PODS, "spark-role,spark-role!=executor", move |pod, is_gone| for_pods.see_pod(pod, is_gone))
            .await;
        Self { state: node.state, _watches: [maps, pods] }
    }

    pub fn run_of(&self, namespace: &str, application: &str) -> Option<Run> {
        self.state.lock().runs.get(&(namespace.into(), application.into())).copied()
    }

    /// How many applications have had a driver started.
    pub fn started(&self) -> usize {
        self.state.lock().runs.len()
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.state.lock().pods.clear();
    }
}

fn name_in(object: &Value, name: &Value) -> Name {
    (text(&object["metadata"]["namespace"]).into(), text(name).into())
}

impl Node {
    fn see_config_map(&self, map: &Value, is_gone: bool) {
        let (mut state, name) = (self.state.lock(), name_in(map, &map["metadata"]["name"]));
        if is_gone {
            state.config_maps.remove(&name);
        } else if state.config_maps.insert(name.clone()) {
            state.waiting.remove(&name).into_iter().flatten().for_each(|(_, pod)| self.admit(&mut state, pod));
        }
    }

    fn see_pod(&self, pod: &Value, is_gone: bool) {
        let (mut state, metadata) = (self.state.lock(), &pod["metadata"]);
        let (uid, is_deleted) = (text(&metadata["uid"]).to_owned(), metadata["deletionTimestamp"].is_string());
        if is_gone || metadata["annotations"]["loadtest/manual"].is_string() {
            state.pods.remove(&uid);
        } else if is_deleted
            && pod["spec"]["nodeName"].is_string()
            && state.pods.get(&uid).is_none_or(|(_, stopping)| !stopping)
        {
            let stop = tokio::spawn(self.clone().stop(pod.clone()));
            state.pods.insert(uid, (Some(AbortOnDropHandle::new(stop)), true));
        } else if !is_deleted && pod["status"]["phase"] == "Pending" && !state.pods.contains_key(&uid) {
            state.pods.insert(uid, (None, false));
            self.admit(&mut state, pod.clone());
        }
    }

    fn admit(&self, state: &mut State, pod: Value) {
        let uid = text(&pod["metadata"]["uid"]).to_owned();
        let needed = items(&pod["spec"]["volumes"])
            .iter()
            .map(|volume| &volume["configMap"]["name"])
            .filter(|name| name.is_string());
        if let Some(missing) = needed.map(|name| name_in(&pod, name)).find(|name| !state.config_maps.contains(name)) {
            state.waiting.entry(missing).or_default().insert(uid, pod);
        } else if let Some((task, false)) = state.pods.get_mut(&uid) {
            if let application @ Value::String(_) = &pod["metadata"]["labels"][APPLICATION_LABEL] {
                state.runs.insert(name_in(&pod, application), Run { startable: Instant::now(), ended: None });
            }
            *task = Some(AbortOnDropHandle::new(tokio::spawn(self.clone().run(pod))));
        }
    }

    async fn run(self, pod: Value) {
        let api = self.api.within(text(&pod["metadata"]["namespace"]));
        if self.binds {
            let _ = bind(&api, &pod).await;
        }
        if set_status(&api, &pod, running(&pod)).await.is_err() {
            return;
        }
        let script = text(&pod["metadata"]["annotations"]["loadtest/script"]).split_once(',');
        let Some((millis, code)) = script.and_then(|(millis, code)| millis.parse().ok().zip(code.parse().ok())) else {
            return;
        };
        tokio::time::sleep(Duration::from_millis(millis)).await;
        let _ = set_status(&api, &pod, exited(&pod, code)).await;
        if let Some(run) = self.state.lock().runs.get_mut(&name_in(&pod, &pod["metadata"]["labels"][APPLICATION_LABEL]))
        {
            run.ended = Some(Instant::now());
        }
    }

    async fn stop(self, pod: Value) {
        let api = self.api.within(text(&pod["metadata"]["namespace"]));
        if pod["status"]["phase"] == "Running" {
            let _ = set_status(&api, &pod, exited(&pod, 143)).await;
        }
        let _ = remove(&api, &pod).await;
    }
}

pub async fn bind(api: &Api, pod: &Value) -> Reply {
    let metadata = json!({"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"kind": "Node", "name": "simulated"}});
    let subresource = format!("{}/binding", text(&pod["metadata"]["name"]));
    persistently(|| api.post(PODS, &subresource, &binding)).await
}

/// Patches the status of this pod, and of no namesake.
pub async fn set_status(api: &Api, pod: &Value, status: Value) -> Reply {
    let patch = json!({"metadata": {"uid": pod["metadata"]["uid"]}, "status": status});
    let subresource = format!("{}/status", text(&pod["metadata"]["name"]));
    persistently(|| api.patch(PODS, &subresource, &patch)).await
}

/// Deletes with no grace period, as a kubelet does once the containers have stopped.
pub async fn remove(api: &Api, pod: &Value) -> Reply {
    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
    persistently(|| api.delete(PODS, text(&pod["metadata"]["name"]), &options)).await
}

/// A status in which every container is in the same state.
pub fn status(pod: &Value, phase: &str, state: Value) -> Value {
    let is_ready = state["running"].is_object();
    let container = |it: &Value| json!({"name": it["name"], "image": it["image"], "imageID": "", "ready": is_ready, "restartCount": 0, "state": state});
    let conditions = json!([{"type": "Ready", "status": if is_ready { "True" } else { "False" }}]);
    json!({"phase": phase, "conditions": conditions, "containerStatuses": Value::from_iter(items(&pod["spec"]["containers"]).iter().map(container))})
}

pub fn running(pod: &Value) -> Value {
    status(pod, "Running", json!({"running": {"startedAt": now()}}))
}

pub fn exited(pod: &Value, code: i32) -> Value {
    let (phase, reason) = if code == 0 { ("Succeeded", "Completed") } else { ("Failed", "Error") };
    status(pod, phase, json!({"terminated": {"exitCode": code, "reason": reason, "finishedAt": now()}}))
}

pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
