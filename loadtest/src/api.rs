//! A small Kubernetes client that speaks JSON.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use futures::StreamExt;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;
use tokio_util::task::AbortOnDropHandle;

use crate::{items, text};

/// An API version and a plural.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub &'static str, pub &'static str);

pub const APPLICATIONS: Kind = Kind("spark.apache.org/v1", "sparkapplications");
pub const KUBEFLOW_APPLICATIONS: Kind = Kind("sparkoperator.k8s.io/v1beta2", "sparkapplications");
pub const CONNECTS: Kind = Kind("sparkoperator.k8s.io/v1alpha1", "sparkconnects");
pub const CLUSTERS: Kind = Kind("spark.apache.org/v1", "sparkclusters");
pub const HISTORY_SERVERS: Kind = Kind("firesteel.dev/v1alpha1", "sparkhistoryservers");
pub const SCHEDULES: Kind = Kind("firesteel.dev/v1alpha1", "scheduledsparkapplications");
pub const CONFIG_MAPS: Kind = Kind("v1", "configmaps");
pub const DEPLOYMENTS: Kind = Kind("apps/v1", "deployments");
pub const EVENTS: Kind = Kind("v1", "events");
pub const LEASES: Kind = Kind("coordination.k8s.io/v1", "leases");
pub const NAMESPACES: Kind = Kind("v1", "namespaces");
pub const PODS: Kind = Kind("v1", "pods");
pub const QUOTAS: Kind = Kind("v1", "resourcequotas");
pub const SERVICES: Kind = Kind("v1", "services");
pub const STATEFUL_SETS: Kind = Kind("apps/v1", "statefulsets");

#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
    /// Empty for the whole cluster.
    pub namespace: String,
}

#[derive(Debug)]
pub struct Failure {
    /// Zero if there was no answer.
    pub code: u16,
    pub message: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    fn unanswered(error: impl std::fmt::Display) -> Self {
        Self { code: 0, message: error.to_string() }
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.code, 0 | 429 | 500..)
    }
}

pub type Reply = Result<Value, Failure>;

/// Sends a request again for as long as the API server is away.
pub async fn persistently<F: Future<Output = Reply>>(request: impl Fn() -> F) -> Reply {
    for _ in 0..1000 {
        match request().await {
            Err(failure) if failure.is_transient() => tokio::time::sleep(Duration::from_millis(200)).await,
            reply => return reply,
        }
    }
    request().await
}

impl Api {
    pub async fn connect(kubeconfig: &Path) -> anyhow::Result<Self> {
        let mut config =
            kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &KubeConfigOptions::default())
                .await?;
        (config.default_retry, config.proxy_url) = (false, None);
        Ok(Self { client: config.try_into()?, namespace: String::new() })
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { client: self.client.clone(), namespace: namespace.into() }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// `name` may be empty, or have a subresource after it.
    pub fn path(&self, Kind(version, plural): Kind, name: &str) -> String {
        self.url(version, plural, name)
    }

    fn url(&self, version: &str, plural: &str, name: &str) -> String {
        let scope = if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", self.namespace) };
        format!("/{}/{version}{scope}/{plural}/{name}", if version == "v1" { "api" } else { "apis" })
            .trim_end_matches('/')
            .into()
    }

    pub async fn send(&self, method: Method, path: &str, media: &str, body: Option<&Value>) -> Reply {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, media);
        let request = request
            .body(Body::from(body.map(Value::to_string).unwrap_or_default().into_bytes()))
            .map_err(Failure::unanswered)?;
        let response = self.client.send(request).await.map_err(Failure::unanswered)?;
        let (code, bytes) =
            (response.status().as_u16(), response.into_body().collect_bytes().await.map_err(Failure::unanswered)?);
        let value = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
        if code < 300 {
            Ok(value)
        } else {
            Err(Failure { code, message: value["message"].as_str().unwrap_or(text(&value)).into() })
        }
    }

    pub async fn read(&self, path: &str) -> Reply {
        self.send(Method::GET, path, "application/json", None).await
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Reply {
        self.read(&self.path(kind, name)).await
    }

    pub async fn list(&self, kind: Kind, selector: &str) -> Result<Vec<Value>, Failure> {
        let mut list = self.read(&self.selecting(kind, selector)).await?;
        Ok(list["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Creates an object of any kind whose plural is regular.
    pub async fn create(&self, object: &Value) -> Reply {
        let (version, kind) = (text(&object["apiVersion"]), text(&object["kind"]).to_lowercase());
        let plural = match kind.strip_suffix("cy") {
            Some(stem) => format!("{stem}cies"),
            None => format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
        };
        self.send(Method::POST, &self.url(version, &plural, ""), "application/json", Some(object)).await
    }

    pub async fn post(&self, kind: Kind, subresource: &str, body: &Value) -> Reply {
        self.send(Method::POST, &self.path(kind, subresource), "application/json", Some(body)).await
    }

    pub async fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Reply {
        self.send(Method::PATCH, &self.path(kind, name), "application/merge-patch+json", Some(patch)).await
    }

    pub async fn delete(&self, kind: Kind, name: &str, options: &Value) -> Reply {
        self.send(Method::DELETE, &self.path(kind, name), "application/json", Some(options)).await
    }

    /// Creates a namespace with the account that pods need, and returns a client for it.
    pub async fn new_namespace(&self, name: &str) -> Result<Self, Failure> {
        self.within("").create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await?;
        let inside = self.within(name);
        match inside
            .create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}))
            .await
        {
            Err(failure) if failure.code != 409 => Err(failure),
            _ => Ok(inside),
        }
    }

    fn selecting(&self, kind: Kind, selector: &str) -> String {
        format!(
            "{}?{}",
            self.path(kind, ""),
            form_urlencoded::Serializer::new(String::new()).append_pair("labelSelector", selector).finish()
        )
    }

    /// Calls `see` with every version of every selected object, and whether it is the last. It
    /// returns once the first list is seen. After a gap, it lists again.
    pub async fn follow(
        &self,
        kind: Kind,
        selector: &str,
        mut see: impl FnMut(&Value, bool) + Send + 'static,
    ) -> AbortOnDropHandle<()> {
        let (api, url) = (self.clone(), self.selecting(kind, selector));
        let (listed, first_list) = tokio::sync::oneshot::channel::<()>();
        let task = tokio::spawn(async move {
            let (mut listed, mut known) = (Some(listed), HashMap::<String, Value>::new());
            loop {
                if let Ok(list) = api.read(&url).await {
                    let mut gone = std::mem::take(&mut known);
                    for object in items(&list["items"]) {
                        gone.remove(text(&object["metadata"]["uid"]));
                    }
                    gone.values().for_each(|object| see(object, true));
                    let mut see = |object: &Value, is_gone: bool| {
                        let uid = text(&object["metadata"]["uid"]);
                        let identity = || {
                            let metadata = &object["metadata"];
                            json!({"metadata": {"uid": uid, "name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"]}})
                        };
                        if is_gone {
                            known.remove(uid);
                        } else if !known.contains_key(uid) {
                            known.insert(uid.into(), identity());
                        }
                        see(object, is_gone);
                    };
                    items(&list["items"]).iter().for_each(|object| see(object, false));
                    listed.take();
                    let mut version = text(&list["metadata"]["resourceVersion"]).to_owned();
                    drop(list);
                    while api.watch(&url, &mut version, &mut see).await.is_some() {}
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
        let _ = first_list.await;
        AbortOnDropHandle::new(task)
    }

    /// `None` unless the watch ended in a way that it can be resumed from.
    async fn watch(&self, url: &str, version: &mut String, see: &mut (impl FnMut(&Value, bool) + Send)) -> Option<()> {
        let request = Request::get(format!("{url}&watch=true&resourceVersion={version}")).body(Body::empty()).ok()?;
        let body = self.client.send(request).await.ok().filter(|response| response.status().is_success())?.into_body();
        let bytes = StreamReader::new(body.into_data_stream().map(|chunk| chunk.map_err(std::io::Error::other)));
        let mut lines = FramedRead::new(bytes, AnyDelimiterCodec::new(vec![b'\n'], Vec::new()));
        while let Some(line) = lines.next().await {
            let event = serde_json::from_slice::<Value>(&line.ok()?).ok().filter(|event| event["type"] != "ERROR")?;
            *version = text(&event["object"]["metadata"]["resourceVersion"]).into();
            see(&event["object"], event["type"] == "DELETED");
        }
        Some(())
    }
}
