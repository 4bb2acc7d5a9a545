//! The simulated API server, as one step of one replica sees it. It keeps the application, its
//! pods and the names of ConfigMaps, and accepts and forgets everything else.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use firesteel_k8s::json::apply_merge_patch;
use firesteel_k8s::{CONFIG_MAPS, Delete, Error, Event, Manifest, Object, PODS, Resource, StatusPatch};
use firesteel_runtime::{Departed, Page, Requests, Tail};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Replica, World, object};

pub struct Simulated<'a> {
    /// The application that the step was planned on.
    pub seen: Rc<Object>,
    pub world: RefCell<&'a mut World>,
    pub replica: RefCell<&'a mut Replica>,
}

impl Requests for Simulated<'_> {
    fn object(&self) -> &Object {
        &self.seen
    }

    fn now(&self) -> Timestamp {
        self.world.borrow().now
    }

    fn event(&self, _: Event) {}

    async fn write_status(&self, patch: StatusPatch) -> Result<(), Error> {
        if self.world.borrow().checks_versions {
            self.confirm_self().await?;
        }
        let mut world = self.world.borrow_mut();
        let mut application = (*world.stored().application).clone();
        apply_merge_patch(&mut application, json!({"status": patch.fields}));
        world.write_application(application);
        Ok(())
    }

    async fn patch_self(&self, _: Value) -> Result<(), Error> {
        unreachable!("only a job that waits for Kueue or for quota patches itself")
    }

    async fn confirm_self(&self) -> Result<(), Error> {
        let live = object(&self.world.borrow().stored().application);
        if live.metadata.version == self.seen.metadata.version { Ok(()) } else { Err(Error::conflict()) }
    }

    async fn get<T: DeserializeOwned>(&self, resource: &Resource, name: &str) -> Result<Option<T>, Error> {
        let world = self.world.borrow();
        let pod = if *resource == PODS { world.stored().pods.get(name) } else { None };
        Ok(pod.map(|pod| serde_json::from_value((**pod).clone()).unwrap()))
    }

    async fn list_identities(&self, _: &Resource, _: &str, _: &str) -> Result<Vec<Object>, Error> {
        Ok(Vec::new())
    }

    async fn list_metadata(&self, _: &Resource, _: &str, _: &str) -> Result<Vec<Object>, Error> {
        Ok(Vec::new())
    }

    async fn count_by_label(&self, _: &Resource, _: &str, _: &str) -> Result<HashMap<String, usize>, Error> {
        Ok(HashMap::new())
    }

    /// The history is taken to be compacted, which is the harder case.
    async fn recall(&self, _: &Resource, _: Departed<'_>) -> Result<(), Error> {
        Ok(())
    }

    async fn refresh(&self, _: &Resource) -> Result<u64, Error> {
        let world = self.world.borrow();
        let latest = world.versions.len() - 1;
        world.watch_pods(&mut self.replica.borrow_mut(), latest);
        Ok(latest as u64)
    }

    fn cached(&self, resource: &Resource) -> Vec<Rc<Object>> {
        if *resource != PODS {
            return Vec::new();
        }
        self.replica.borrow().pods.values().map(|pod| pod.object.clone()).collect()
    }

    /// No reply reaches the cache, as if each were lost.
    fn cache(&self, _: &Resource, _: &Object) {}

    async fn create(&self, manifest: &Manifest) -> Result<Object, Error> {
        let mut world = self.world.borrow_mut();
        let mut body = manifest.body.clone();
        if manifest.resource == CONFIG_MAPS {
            world.config_maps.insert(manifest.name().into());
        } else if manifest.resource == PODS {
            if world.stored().pods.contains_key(manifest.name()) {
                return Err(Error::Status {
                    code: 409,
                    reason: "AlreadyExists".into(),
                    message: String::new(),
                    retry_after: None,
                });
            }
            body["metadata"]["uid"] = format!("pod-{}", world.versions.len()).into();
            world.write_pod(manifest.name(), Some(body.clone()));
        }
        Ok(object(&body))
    }

    async fn delete(&self, _: &Resource, pod: &Object, how: Delete) -> Result<(), Error> {
        self.world.borrow_mut().delete(pod, how);
        Ok(())
    }

    async fn delete_self(&self) -> Result<(), Error> {
        unreachable!("no simulated application has a TTL")
    }

    /// A stale cache may show a retained pod as running. Asking the kubelet to stop that changes nothing.
    async fn patch(&self, _: &Resource, _: &Object, _: &str, patch: Value) -> Result<(), Error> {
        assert_eq!(patch, firesteel_core::job::retained::stopping(), "no simulated pod loses its labels or its owner");
        Ok(())
    }

    async fn page<T: DeserializeOwned>(&self, _: &Resource, _: &str, _: &str, _: u32) -> Result<Page<T>, Error> {
        Err(Error::Timeout)
    }

    async fn log_tail(&self, _: &str, _: &str, _: Tail) -> Result<Vec<u8>, Error> {
        Err(Error::Timeout)
    }

    async fn get_cluster_scoped<T: DeserializeOwned>(&self, _: &Resource, _: &str) -> Result<Option<T>, Error> {
        unreachable!("no simulated application is queued")
    }

    async fn list_cluster_scoped<T: DeserializeOwned>(&self, _: &Resource) -> Result<Vec<T>, Error> {
        unreachable!("no simulated application is queued")
    }
}
