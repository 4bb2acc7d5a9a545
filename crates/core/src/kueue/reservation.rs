//! What an attempt asks of Kueue, and the Workload that asks it.

use firesteel_api::{Kind, keys};
use firesteel_k8s::json::{Edit, digest};
use firesteel_k8s::slot::SLOT_LABEL;
use firesteel_k8s::{Manifest, Meta, Object, Resource};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{POD_PRIORITIES, PRIORITY_LABEL, WORKLOAD_PRIORITIES, WORKLOADS, queue_of};

const PLACEMENT_FIELDS: [&str; 7] =
    ["nodeSelector", "affinity", "tolerations", "priorityClassName", "runtimeClassName", "overhead", "resources"];

/// Pods of one role.
pub struct PodSet {
    pub name: &'static str,
    pub count: i64,
    pub pod: Value,
}

impl PodSet {
    /// Keeps only what decides quota and placement, since the rest of a pod can hold secrets.
    fn to_json(&self) -> Value {
        let spec = &self.pod["spec"];
        let sized = |list: &str| -> Vec<_> {
            let container = |it: &Value| json!({"name": it["name"], "resources": it["resources"], "restartPolicy": it["restartPolicy"]});
            spec[list].items().iter().map(container).collect()
        };
        let mut reserved = json!({"containers": sized("containers"), "initContainers": sized("initContainers")});
        reserved.merge(PLACEMENT_FIELDS.map(|field| (field, spec[field].clone())));
        json!({"name": self.name, "count": self.count, "template": {"spec": reserved}})
    }

    pub fn digest(sets: &[Self]) -> String {
        digest(&Value::from_iter(sets.iter().map(Self::to_json)).to_string(), 16)
    }
}

/// What a new Workload is made from.
pub struct Reservation {
    pub kind: Kind,
    pub attempt: i64,
    /// A Workload with another digest is for another spec, and is replaced.
    pub digest: String,
    pub pod_sets: Vec<PodSet>,
    /// For how many seconds it may be admitted, over all its admissions.
    pub time_limit: Option<i32>,
}

pub struct PriorityClassName<'a> {
    pub resource: Resource,
    pub name: &'a str,
}

/// What Kubernetes' PriorityClass and Kueue's WorkloadPriorityClass have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PriorityClass {
    metadata: Meta,
    #[serde(default)]
    value: i32,
    #[serde(default)]
    pub global_default: bool,
}

pub fn workload_name(kind: Kind, owner: &Object) -> String {
    format!("{}-{}", kind.resource().kind.to_lowercase(), owner.name())
}

impl Reservation {
    /// The owner's own class, or else the first that a pod names. With neither, the cluster's default applies.
    pub fn priority_class<'a>(&'a self, owner: &'a Object) -> Option<PriorityClassName<'a>> {
        if let Some(name) = owner.label(PRIORITY_LABEL) {
            return Some(PriorityClassName { resource: WORKLOAD_PRIORITIES, name });
        }
        let name = self.pod_sets.iter().find_map(|set| set.pod["spec"]["priorityClassName"].as_str())?;
        Some(PriorityClassName { resource: POD_PRIORITIES, name })
    }

    pub fn workload(&self, owner: &Object, priority: Option<(Resource, PriorityClass)>) -> Manifest {
        let pod_sets: Vec<_> = self.pod_sets.iter().filter(|set| set.count > 0).map(PodSet::to_json).collect();
        let mut spec =
            json!({"queueName": queue_of(owner), "podSets": pod_sets, "maximumExecutionTimeSeconds": self.time_limit});
        if let Some((resource, class)) = priority {
            spec["priority"] = class.value.into();
            spec["priorityClassRef"] =
                json!({"group": resource.group_version().0, "kind": resource.kind, "name": class.metadata.name});
        }
        let mut workload = Manifest::new(WORKLOADS, &workload_name(self.kind, owner), json!({"spec": spec}));
        workload.label(owner.metadata.labels.iter());
        workload.label([(self.kind.descriptor().owner_label, owner.name())]);
        workload.label([(SLOT_LABEL, owner.key().slot().to_string())]);
        workload.annotate([(keys::ATTEMPT, self.attempt.to_string()), (keys::SPEC_DIGEST, self.digest.clone())]);
        workload.place(&owner.metadata.namespace, self.kind.resource().owner_reference(owner.name(), owner.uid()));
        workload
    }
}
