//! A proxy between one replica and the real API server, which logs requests and injects faults.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{broadcast, watch};
use tokio::task::JoinSet;
pub use tokio_util::sync::CancellationToken as Gate;
use tokio_util::task::AbortOnDropHandle;

use crate::api::Api;
use crate::control_plane::write_kubeconfig;

/// A request, in the API server's terms.
#[derive(Clone, Debug)]
pub struct Call {
    pub verb: &'static str,
    /// With its subresource, as in `pods/status`.
    pub resource: String,
    /// Empty for a request across the cluster.
    pub namespace: String,
    /// Of the object named in the path, or of the one being created.
    pub name: String,
    pub at: Instant,
}

impl Call {
    pub fn is_write(&self) -> bool {
        !matches!(self.verb, "get" | "list" | "watch")
    }

    /// Whether it is about an object, and not part of holding Leases or watching.
    pub fn is_work(&self) -> bool {
        self.resource != "leases" && self.verb != "watch"
    }

    pub fn is(&self, verb: &str, resource: &str) -> bool {
        self.verb == verb && self.resource == resource
    }
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// Forwards the request late, even if its sender has given up by then.
    Delay(Duration),
    /// As `Delay`, until the gate is cancelled.
    Hold(Gate),
    /// Closes the connection, and forwards nothing.
    Drop,
    /// Never answers, and forwards nothing.
    Swallow,
    /// Forwards the request, and then closes the connection.
    LoseReply,
    /// Forwards the request, and keeps its reply until the gate is cancelled.
    HoldReply(Gate),
    /// Answers with this status code. A 429 asks for a second's wait.
    Refuse(u16),
    /// Removes the version that a patch is conditional on.
    StripPrecondition,
}

/// What happens to the watches that are open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchFault {
    /// They stay open, and never deliver anything again.
    Die,
    Close,
    /// They end with 410 Gone.
    Expire,
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Reply = Response<UnsyncBoxBody<Bytes, std::io::Error>>;

pub struct Proxy {
    pub kubeconfig: PathBuf,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<()>,
}

struct Shared {
    upstream: Api,
    rule: Mutex<Rule>,
    calls: Mutex<Vec<Call>>,
    watch_faults: broadcast::Sender<(&'static str, WatchFault)>,
    /// The resource whose watch events are held back, or `*`.
    paused: watch::Sender<&'static str>,
}

impl Proxy {
    /// Forwards as the user of the kubeconfig `upstream`.
    pub async fn start(upstream: &Path) -> anyhow::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let kubeconfig = upstream.with_file_name(format!("proxy-{}.kubeconfig", listener.local_addr()?.port()));
        write_kubeconfig(&kubeconfig, json!({"server": format!("http://{}", listener.local_addr()?)}), json!({}))?;
        let shared = Arc::new(Shared {
            upstream: Api::connect(upstream).await?,
            rule: Mutex::new(Box::new(|_| None)),
            calls: Mutex::default(),
            watch_faults: broadcast::channel(64).0,
            paused: watch::channel("").0,
        });
        let server = tokio::spawn(accept(listener, shared.clone()));
        Ok(Self { kubeconfig, shared, _server: AbortOnDropHandle::new(server) })
    }

    /// Decides the fate of each request from now on.
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.shared.rule.lock() = Box::new(rule);
    }

    /// Ends every standing fault.
    pub fn heal(&self) {
        self.inject(|_| None);
        self.pause_watches("");
    }

    /// Strikes the open watches of `resource`, or with `*`, all of them.
    pub fn break_watches(&self, resource: &'static str, fault: WatchFault) {
        let _ = self.shared.watch_faults.send((resource, fault));
    }

    /// Holds back the events of `resource`, or with `*` all events, in open and future watches.
    pub fn pause_watches(&self, resource: &'static str) {
        self.shared.paused.send_replace(resource);
    }

    /// Lets nothing through, and closes nothing.
    pub fn partition(&self) {
        self.inject(|_| Some(Fault::Swallow));
        self.break_watches("*", WatchFault::Die);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.lock().clone()
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let (shared, _) = (shared.clone(), stream.set_nodelay(true));
        let service = hyper::service::service_fn(move |request| shared.clone().handle(request));
        connections.spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

impl Shared {
    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> std::io::Result<Reply> {
        let (mut head, body) = request.into_parts();
        let mut body = body.collect().await.map_err(std::io::Error::other)?.to_bytes();
        let call = describe(&head, &body);
        let fault = (self.rule.lock())(&call);
        self.calls.lock().push(call.clone());
        match &fault {
            Some(Fault::Drop) => return Err(std::io::ErrorKind::ConnectionReset.into()),
            Some(Fault::Swallow) => return std::future::pending().await,
            Some(Fault::Refuse(code)) => return Ok(refusal(*code)),
            Some(Fault::StripPrecondition) => {
                let mut patch: Value = serde_json::from_slice(&body)?;
                patch["metadata"] = json!({});
                body = patch.to_string().into();
            }
            _ => {}
        }

        head.headers.remove(header::HOST);
        head.headers.remove(header::CONTENT_LENGTH);
        let (faults, client, wait) = (self.watch_faults.subscribe(), self.upstream.client.clone(), fault.clone());
        let forwarded = tokio::spawn(async move {
            match wait {
                Some(Fault::Delay(delay)) => tokio::time::sleep(delay).await,
                Some(Fault::Hold(gate)) => gate.cancelled().await,
                _ => {}
            }
            client.send(Request::from_parts(head, Body::from(body))).await
        });
        let (mut head, body) = forwarded.await?.map_err(std::io::Error::other)?.into_parts();
        match fault {
            Some(Fault::LoseReply) => return Err(std::io::ErrorKind::ConnectionReset.into()),
            Some(Fault::HoldReply(gate)) => gate.cancelled().await,
            _ => {}
        }
        head.headers.remove(header::TRANSFER_ENCODING);
        let body = if call.verb == "watch" {
            self.relay(call.resource, body, faults)
        } else {
            body.map_err(std::io::Error::other).boxed_unsync()
        };
        Ok(Response::from_parts(head, body))
    }

    fn relay(
        &self,
        resource: String,
        body: Body,
        faults: broadcast::Receiver<(&'static str, WatchFault)>,
    ) -> UnsyncBoxBody<Bytes, std::io::Error> {
        // Whole lines, so that a fault never lands in the middle of an event.
        let bytes = tokio_util::io::StreamReader::new(
            body.into_data_stream().map(|chunk| chunk.map_err(std::io::Error::other)),
        );
        let lines = tokio_util::codec::FramedRead::new(bytes, tokio_util::codec::LinesCodec::new());
        let stream = futures::stream::unfold(Some((resource, lines, faults, self.paused.subscribe())), |state| async {
            let (resource, mut lines, mut faults, mut paused) = state?;
            let applies = |target: &str| target == "*" || target == resource;
            let next = async {
                let line = lines.next().await;
                let _ = paused.wait_for(|target| !applies(target)).await;
                line
            };
            let struck = async {
                loop {
                    match faults.recv().await {
                        Ok((target, fault)) if applies(target) => return fault,
                        Err(broadcast::error::RecvError::Closed) => return WatchFault::Close,
                        _ => {}
                    }
                }
            };
            let frame = |line: String| Frame::data(Bytes::from(line + "\n"));
            let line = tokio::select! {
                biased;
                fault = struck => return match fault {
                    WatchFault::Die => std::future::pending().await,
                    WatchFault::Close => None,
                    WatchFault::Expire => Some((Ok(frame(json!({"type": "ERROR", "object": status(410)}).to_string())), None)),
                },
                line = next => line?,
            };
            Some((line.map(frame).map_err(std::io::Error::other), Some((resource, lines, faults, paused))))
        });
        StreamBody::new(stream).boxed_unsync()
    }
}

fn describe(head: &http::request::Parts, body: &[u8]) -> Call {
    let path = head.uri.path();
    let below_version: Vec<_> = path.split('/').skip(if path.starts_with("/apis") { 4 } else { 3 }).collect();
    let (namespace, rest) = match below_version[..] {
        ["namespaces", namespace, ref rest @ ..] if !rest.is_empty() => (namespace, rest),
        ref rest => ("", rest),
    };
    let verb = match head.method.as_str() {
        "GET" if head.uri.query().is_some_and(|query| query.contains("watch=true")) => "watch",
        "GET" if rest.len() < 2 => "list",
        "GET" => "get",
        "POST" => "create",
        "PUT" => "update",
        "PATCH" => "patch",
        _ => "delete",
    };
    let created =
        || crate::text(&serde_json::from_slice::<Value>(body).unwrap_or_default()["metadata"]["name"]).to_owned();
    let resource = Vec::from_iter(rest.first().into_iter().chain(rest.get(2)).copied()).join("/");
    Call {
        verb,
        resource,
        namespace: namespace.into(),
        name: rest.get(1).map_or_else(created, |name| (*name).into()),
        at: Instant::now(),
    }
}

fn status(code: u16) -> Value {
    let reason = http::StatusCode::from_u16(code)
        .ok()
        .and_then(|code| code.canonical_reason())
        .unwrap_or_default()
        .replace(' ', "");
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason, "message": "injected by the fault proxy"})
}

fn refusal(code: u16) -> Reply {
    let mut response =
        Response::new(Full::new(Bytes::from(status(code).to_string())).map_err(std::io::Error::other).boxed_unsync());
    *response.status_mut() = http::StatusCode::from_u16(code).unwrap_or_default();
    if code == 429 {
        response.headers_mut().insert(header::RETRY_AFTER, 1.into());
    }
    response
}
