//! An application of either API, as the commands read it.

use std::ops::Deref;

use anyhow::{Context, ensure};
use firesteel_api::status::ApplicationStatus;
use firesteel_api::{Api, Kind};
use firesteel_core::kubeflow;
use firesteel_k8s::{Error, Invalid, Key, Object, Resource};
use firesteel_runtime::{Client, Pages, Query};

use super::connection::kinds_and_name;

#[derive(Clone)]
pub struct Application {
    pub kind: Kind,
    pub object: Object,
}

impl Deref for Application {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

impl Application {
    /// Reads the application that `[KIND/]NAME` names.
    pub async fn find(client: &Client, namespace: &str, target: &str) -> anyhow::Result<Self> {
        let (mut kinds, name) = kinds_and_name(target)?;
        kinds.retain(|kind| kind.is_job());
        ensure!(!kinds.is_empty(), "this command is for a SparkApplication");
        let found = first_of(client, &kinds, &Key::new(namespace, name)).await?;
        let (kind, object) =
            found.with_context(|| format!("there is no SparkApplication {name} in the namespace {namespace}"))?;
        Ok(Self { kind, object })
    }

    /// Visits every selected application of a kind, a page at a time. Returns the list's version.
    pub async fn visit_all(
        client: &Client,
        kind: Kind,
        query: &Query,
        mut visit: impl FnMut(Self),
    ) -> Result<u64, Error> {
        let mut pages = Pages::new(client, kind.resource(), query);
        let mut version = 0;
        while let Some(page) = pages.next::<Object>().await? {
            version = page.metadata.version;
            page.items.into_iter().for_each(|object| visit(Self { kind, object }));
        }
        Ok(version)
    }

    pub fn resource(&self) -> &'static Resource {
        self.kind.resource()
    }

    /// In the shape of Apache's, whichever API it is in.
    pub fn status(&self) -> Result<ApplicationStatus, Invalid> {
        if self.is_kubeflows() { kubeflow::retell(&self.object) } else { self.object.status() }
    }

    /// Its state, if that goes by another name in its own API.
    pub fn own_state(&self) -> Option<&'static str> {
        if !self.is_kubeflows() {
            return None;
        }
        let status: firesteel_api::kubeflow::Status = self.object.status().ok()?;
        Some(status.application_state?.state.into())
    }

    pub fn is_kubeflows(&self) -> bool {
        self.kind.api() == Some(Api::Kubeflow)
    }
}

/// A user has no rights on an API that the cluster does not serve. So a refusal counts only if nothing
/// is found, and no kind was readable.
pub async fn first_of(client: &Client, kinds: &[Kind], key: &Key) -> Result<Option<(Kind, Object)>, Error> {
    let mut refusals = Vec::new();
    for kind in kinds {
        match client.get(kind.resource(), key).await {
            Ok(Some(object)) => return Ok(Some((*kind, object))),
            Ok(None) => {}
            Err(error) if error.code() == Some(403) => refusals.push(error),
            Err(error) => return Err(error),
        }
    }
    if refusals.len() == kinds.len() { refusals.into_iter().next().map_or(Ok(None), Err) } else { Ok(None) }
}
