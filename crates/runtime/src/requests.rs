//! What a step may ask of the API server.
//!
//! [`Context`](crate::Context) sends these for real. They are a trait so that a simulation can run
//! the very code that performs steps in production.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use firesteel_k8s::{Delete, Error, Event, Manifest, Object, Resource, StatusPatch};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Page, Query};

/// A child that is gone, and how to tell it in the API server's history.
pub struct Departed<'a> {
    pub query: Query,
    /// Tells the child from whatever else `query` selects.
    pub is_it: &'a dyn Fn(&Object) -> bool,
    /// Whether a version of the owner names the child, and so is later than the child's creation.
    pub is_named_by: &'a dyn Fn(&Object) -> bool,
}

/// How much of a log to read, and how long that may take.
#[derive(Clone, Copy)]
pub struct Tail {
    pub lines: i64,
    pub bytes: usize,
    pub patience: Duration,
}

pub enum Creation {
    Created(Object),
    /// The object that already has the name.
    Found(Object),
}

/// Names are in the namespace of the reconciled object, and every reply goes into the cache.
#[expect(async_fn_in_trait, reason = "steps run on one thread, so no future needs to be Send")]
pub trait Requests {
    /// The reconciled object, as the step's plan saw it.
    fn object(&self) -> &Object;

    /// The time by the API server's clock.
    fn now(&self) -> Timestamp;

    fn event(&self, event: Event);

    /// Writes status, if the object is still the version that the plan saw.
    async fn write_status(&self, patch: StatusPatch) -> Result<(), Error>;

    /// Fails with a conflict unless the object is, right now, the version that the plan saw.
    async fn confirm_self(&self) -> Result<(), Error>;

    /// Patches the object itself, if it is still the version that the plan saw.
    async fn patch_self(&self, patch: Value) -> Result<(), Error>;

    /// Deletes the object, if it is still the version that the plan saw.
    async fn delete_self(&self) -> Result<(), Error>;

    async fn get<T: DeserializeOwned>(&self, resource: &Resource, name: &str) -> Result<Option<T>, Error>;

    async fn get_cluster_scoped<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        name: &str,
    ) -> Result<Option<T>, Error>;

    async fn list_cluster_scoped<T: DeserializeOwned>(&self, resource: &Resource) -> Result<Vec<T>, Error>;

    /// The identities of the objects that a label and a field selector match.
    async fn list_identities(&self, resource: &Resource, labels: &str, fields: &str) -> Result<Vec<Object>, Error>;

    /// The same, with their labels and annotations.
    async fn list_metadata(&self, resource: &Resource, labels: &str, fields: &str) -> Result<Vec<Object>, Error>;

    /// How many of the objects that a label selector matches have each value of the label `key`.
    async fn count_by_label(
        &self,
        resource: &Resource,
        labels: &str,
        key: &str,
    ) -> Result<HashMap<String, usize>, Error>;

    /// The first `limit` objects that a label and a field selector match.
    async fn page<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        labels: &str,
        fields: &str,
        limit: u32,
    ) -> Result<Page<T>, Error>;

    /// The end of a container's log.
    async fn log_tail(&self, pod: &str, container: &str, tail: Tail) -> Result<Vec<u8>, Error>;

    /// Looks up the last states of a child that is gone, so that the next plan finds it among the tombstones.
    async fn recall(&self, resource: &Resource, child: Departed<'_>) -> Result<(), Error>;

    /// Lists the object's children of one kind live, and makes the cache agree. Returns the list's version.
    async fn refresh(&self, resource: &Resource) -> Result<u64, Error>;

    /// The object's cached children of one kind.
    fn cached(&self, resource: &Resource) -> Vec<Rc<Object>>;

    /// Caches a child that was read live.
    fn cache(&self, resource: &Resource, child: &Object);

    async fn create(&self, manifest: &Manifest) -> Result<Object, Error>;

    /// Patches a child, or with `below` its status, if it is still the version that was seen.
    async fn patch(&self, resource: &Resource, child: &Object, below: &str, patch: Value) -> Result<(), Error>;

    /// Deletes a child. One that is already gone counts as deleted.
    async fn delete(&self, resource: &Resource, child: &Object, how: Delete) -> Result<(), Error>;

    async fn create_or_find(&self, manifest: &Manifest) -> Result<Creation, Error> {
        let error = match self.create(manifest).await {
            Ok(created) => return Ok(Creation::Created(created)),
            Err(error) => error,
        };
        // Admission runs before the name is checked, so a retry can fail on the quota that its own first try used.
        if !error.is_already_exists() && !error.is_permanent() {
            return Err(error);
        }
        match self.get(&manifest.resource, manifest.name()).await? {
            Some(found) => Ok(Creation::Found(found)),
            None if error.is_not_found() => {
                Err(Error::Refused(format!("this cluster has no {} kind; install its CRD", manifest.resource.kind)))
            }
            None => Err(error),
        }
    }
}
