//! What the kubelet's events say about pods that are not starting.
//!
//! The API server caches no events, so any list of them scans a whole namespace's in etcd. Drivers
//! that wait at the same time therefore share one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::runtime::{EVENTS, Object, Owner, Turn};
use crate::spark::CONF_VOLUME;
use crate::workload::Cause;

const SHARED_FOR: Duration = Duration::from_secs(2);

/// The latest warning of each pod, by its UID.
type Latest = HashMap<Box<str>, Cause>;
/// The lists that are under way or fresh, by namespace.
type Lists = HashMap<Rc<str>, Rc<OnceCell<Latest>>>;

#[derive(Default)]
pub struct Warnings(Rc<RefCell<Lists>>);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Event {
    involved_object: Owner,
    reason: String,
    message: String,
    last_timestamp: Option<String>,
}

impl Warnings {
    pub async fn latest(&self, turn: &Turn, pod: &Object) -> Option<Cause> {
        let namespace = pod.metadata.namespace.clone();
        let shared = self.0.borrow_mut().entry(namespace.clone()).or_default().clone();
        let read = async || {
            let (latest, lists) = (list(turn).await, self.0.clone());
            tokio::task::spawn_local(async move {
                tokio::time::sleep(SHARED_FOR).await;
                lists.borrow_mut().remove(&namespace);
            });
            latest
        };
        shared.get_or_init(read).await.get(pod.uid()).cloned()
    }
}

async fn list(turn: &Turn) -> Latest {
    let fields = "involvedObject.kind=Pod,type=Warning,reason!=FailedScheduling";
    // It is only an explanation, so an install that may not read events does without.
    let mut events: Vec<Event> = turn.list(&EVENTS, "", fields).await.unwrap_or_default();
    events.retain(|event| !event.message.contains(CONF_VOLUME));
    events.sort_by(|a, b| a.last_timestamp.cmp(&b.last_timestamp));
    events.into_iter().map(|event| (event.involved_object.uid, Cause::new(event.reason, event.message))).collect()
}
