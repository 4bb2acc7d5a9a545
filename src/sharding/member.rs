//! Runs the lease [`Protocol`] against the API server.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::protocol::{Call, Local, Protocol, Purpose, Request};
use super::{INSTALL_LABEL, Mandate, Ring, Shards, Slots};
use crate::runtime::{Client, Delete, Error, Feed, Key, LEASES, Object, Pace, Source};
use crate::telemetry::{metrics, traces};

/// The work that shards stand for.
pub trait Workload {
    /// Starts caching these slots, and only these.
    fn want(&self, slots: Slots);
    /// The slots whose caches are complete.
    fn warm(&self) -> Slots;
    /// The slots with work that must finish before a handover.
    fn busy(&self) -> Slots;
    fn is_healthy(&self) -> bool;
}

pub struct Member {
    pub ring: Ring,
    /// Where the Leases live.
    pub namespace: String,
    pub host: String,
    pub duration: Duration,
    /// For Leases alone, so that heartbeats never wait behind other requests.
    pub client: Client,
    pub mandate: Rc<Mandate>,
    /// When the protocol last took a step.
    pub stepped: Cell<Instant>,
}

impl Member {
    /// Takes part in the ring until `leave` is cancelled and its shards are handed over.
    pub async fn run(&self, workload: &impl Workload, leave: &CancellationToken) {
        let changed = Rc::new(Notify::new());
        let source = Source::unsharded(LEASES, format!("{INSTALL_LABEL}={}", self.ring.install));
        let pace = Pace { page: None, patience: self.duration / 2 };
        let feed = Feed::whole(source, Some(self.namespace.clone()), pace, &changed);
        tokio::select! {
            () = feed.clone().run(self.client.clone()) => {}
            () = self.take_part(&feed, &changed, workload, leave) => {}
        }
        self.mandate.set(Slots::NONE, Slots::NONE, None);
    }

    async fn take_part(&self, feed: &Feed, changed: &Notify, workload: &impl Workload, leave: &CancellationToken) {
        let count = self.ring.shard_count;
        let mut protocol = Protocol::new(self.ring.clone(), self.host.clone(), self.duration, fastrand::Rng::new());
        let mut requests = FuturesUnordered::new();
        let (mut announced, mut failures) = (Shards::new(), 0_u32);
        while !protocol.has_left() {
            let (now, leaving) = (Instant::now(), leave.is_cancelled());
            self.stepped.set(now);
            match feed.snapshot() {
                Some(leases) => {
                    let cold = (!workload.warm()).shards(count);
                    let warm = protocol.wanted.difference(&cold).copied().collect();
                    let local = Local {
                        warm,
                        busy: workload.busy().shards(count),
                        impaired: !workload.is_healthy() || feed.is_blind(),
                        leaving,
                    };
                    requests.extend(protocol.step(&leases, &local, now).into_iter().map(|request| self.send(request)));
                }
                None if leaving => return,
                None => {}
            }
            let slots = |shards: &Shards| Slots::of_shards(shards, count);
            workload.want(slots(&protocol.wanted));
            self.mandate.set(
                slots(&protocol.leading),
                slots(&protocol.draining.keys().copied().collect()),
                protocol.valid_until(),
            );
            self.mandate.set_settled(workload.warm() == slots(&protocol.wanted));
            metrics::ring(protocol.leading.len(), protocol.leaderless, protocol.members);
            if requests.is_empty() && announced != protocol.leading {
                announced = protocol.leading.clone();
                tracing::info!(member = protocol.identity(), shards = ?announced, "leading {} of {count} shards", announced.len());
            }

            tokio::select! {
                Some((request, result)) = requests.next() => {
                    match (&request.call, &result) {
                        (Call::Put(_), Ok(Some(lease))) => feed.take_reply(lease.clone()),
                        (Call::Delete(lease), Ok(_)) => feed.forget(lease),
                        _ => {}
                    }
                    if request.purpose == Purpose::Renew {
                        failures = if result.is_ok() { 0 } else { failures + 1 };
                    }
                    if let Err(error) = result.as_ref().inspect_err(|error| tracing::debug!(purpose = ?request.purpose, "{error}"))
                        && request.purpose == Purpose::Renew
                        && failures > 1
                        && failures.is_power_of_two()
                    {
                        tracing::warn!(namespace = self.namespace, failures, "cannot renew the heartbeat Lease: {}", error.detail());
                    }
                    protocol.finish(&request, &result, Instant::now());
                }
                () = changed.notified() => {}
                () = self.mandate.nudged() => {}
                () = leave.cancelled(), if !leaving => {}
                () = sleep_until(protocol.next_wake(now)) => {}
            }
        }
    }

    async fn send(&self, request: Request) -> (Request, Result<Option<Object>, Error>) {
        let call = async {
            match request.call.clone() {
                Call::Put(mut lease) => {
                    lease.body["metadata"]["namespace"] = self.namespace.as_str().into();
                    let exists = lease.body["metadata"]["uid"].is_string();
                    if exists { self.client.replace(&lease).await } else { self.client.create(&lease).await }.map(Some)
                }
                Call::Get(name) => self.client.get(&LEASES, &Key::new(&self.namespace, &name)).await,
                Call::Delete(lease) => {
                    match self.client.delete(&LEASES, &lease, Delete { if_unchanged: true, force: false }).await {
                        Err(error) if !error.is_not_found() => Err(error),
                        _ => Ok(None),
                    }
                }
            }
        };
        let span = match &request.purpose {
            Purpose::Acquire(shard) => traces::handover("acquire shard", &shard.to_string()),
            Purpose::Release(shard) => traces::handover("release shard", &shard.to_string()),
            Purpose::Remove(lease) => traces::handover("revoke lease", lease),
            _ => tracing::Span::none(),
        };
        let result = tracing::Instrument::instrument(call, span).await;
        if let (Purpose::Acquire(_), Ok(_)) = (&request.purpose, &result) {
            metrics::shard_acquired();
        }
        (request, result)
    }
}
