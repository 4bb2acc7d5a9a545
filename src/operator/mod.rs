//! `firesteel run`: one replica, from its start to the handover of its shards.

mod probes;
mod unclaimed;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::application::Applications;
use crate::cluster::Clusters;
use crate::config::{Current, Overrides, Properties, Settings};
use crate::history::HistoryServers;
use crate::runtime::{Client, Engine, Recorder};
use crate::schedule::Schedules;
use crate::sharding::{Mandate, Member};
use crate::telemetry::{self, metrics};
use crate::workload::WithSentinel;

pub fn run(properties: Properties) -> anyhow::Result<()> {
    let settings = Settings::parse(&properties)?;
    let exporter = telemetry::start(&settings)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_park(crate::runtime::moderation::pause_if_busy)
        .build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, Replica::run(properties, settings));
    exporter.into_iter().for_each(telemetry::traces::Exporter::finish);
    result
}

struct Replica {
    /// The properties given at start, on which a reload lays its own.
    base: Properties,
    settings: Current,
    host: String,
    client: Client,
    lease_client: Client,
    recorder: Recorder,
    /// A change of the watched namespaces ends one session and begins another, in a new ring.
    session: Rc<RefCell<Option<Rc<Session>>>>,
    shutdown: CancellationToken,
}

struct Session {
    engine: Engine,
    member: Member,
    leave: CancellationToken,
}

impl Replica {
    async fn run(base: Properties, settings: Settings) -> anyhow::Result<()> {
        let shutdown = on_signal()?;
        let config =
            kube::Config::infer().await.context("no cluster to connect to; set KUBECONFIG, or run in a pod")?;
        let client = Client::new(config.clone(), settings.request_timeout)?;
        // A renewal that takes longer than this is better sent again.
        let lease_client = Client::new(config, settings.lease_duration * 3 / 5)?;
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| format!("pid-{}", std::process::id()));
        let (recorder, event_writer) = Recorder::new(client.clone(), host.clone());
        spawn_local(event_writer);
        recorder.set_policy(settings.events.clone());
        settings.notes.iter().for_each(|note| tracing::warn!("{note}"));

        let session = Rc::default();
        probes::serve(&settings, &session).await?;
        let overrides = settings.dynamic.as_ref().map(|source| Overrides::new(source, &settings.namespace, &client));
        let replica =
            Self { base, settings: Current::new(settings), host, client, lease_client, recorder, session, shutdown };
        match overrides {
            None => replica.sessions().await,
            Some(mut overrides) => {
                // The overrides may narrow the namespaces, so nothing is served before they are read.
                let first = async { while !replica.reload(overrides.next().await) {} };
                if replica.shutdown.run_until_cancelled(first).await.is_none() {
                    return Ok(());
                }
                let reloads = async {
                    loop {
                        replica.reload(overrides.next().await);
                    }
                };
                tokio::select! {
                    () = replica.sessions() => {}
                    () = reloads => {}
                }
            }
        }
        tracing::info!("stopped");
        Ok(())
    }

    async fn sessions(&self) {
        while !self.shutdown.is_cancelled() {
            let (settings, session) = (self.settings.get(), Rc::new(self.new_session()));
            let ring = &settings.ring;
            tracing::info!(version = env!("CARGO_PKG_VERSION"), install = %settings.scope.install, selector = ring.selector, namespaces = ?ring.namespaces, "joining ring {}", ring.digest());
            self.session.replace(Some(session.clone()));
            let out_of_time = async {
                session.leave.cancelled().await;
                sleep(settings.termination_timeout).await;
            };
            tokio::select! {
                () = session.member.run(&session.engine, &session.leave) => {}
                () = session.engine.run() => {}
                () = unclaimed::count(&self.client, &settings, &session.member.mandate), if settings.count_unclaimed => {}
                () = out_of_time => tracing::warn!("could not hand over every shard in time; the rest move when the heartbeat expires"),
            }
        }
    }

    fn new_session(&self) -> Session {
        let (current, settings, mandate) = (&self.settings, self.settings.get(), Rc::new(Mandate::default()));
        let mut engine =
            Engine::new(settings.scope.clone(), self.client.clone(), mandate.clone(), self.recorder.clone());
        engine.serve(WithSentinel(Applications::new(current.clone()), current.clone()));
        engine.serve(WithSentinel(Clusters(current.clone()), current.clone()));
        engine.serve(HistoryServers(current.clone()));
        engine.serve(Schedules(current.clone()));
        let member = Member {
            ring: settings.ring.clone(),
            namespace: settings.namespace.clone(),
            host: self.host.clone(),
            duration: settings.lease_duration,
            client: self.lease_client.clone(),
            mandate,
            stepped: Cell::new(Instant::now()),
        };
        Session { engine, member, leave: self.shutdown.child_token() }
    }

    /// Returns whether the overrides were accepted.
    fn reload(&self, overrides: Result<Properties, String>) -> bool {
        let reloaded = overrides
            .and_then(|overrides| Settings::reloaded(&self.base, &overrides).map_err(|invalid| invalid.to_string()));
        metrics::reload(reloaded.is_ok());
        let settings = match reloaded {
            Ok(settings) => settings,
            Err(problem) => {
                tracing::error!("the dynamic settings are refused, and any that were good before stay: {problem}");
                return false;
            }
        };
        let old = self.settings.get();
        settings.notes.iter().filter(|note| !old.notes.contains(note)).for_each(|note| tracing::warn!("{note}"));
        tracing::info!("the dynamic settings are loaded");
        self.recorder.set_policy(settings.events.clone());
        let is_new_ring = settings.ring != old.ring;
        self.settings.set(settings);
        if let Some(session) = &*self.session.borrow() {
            if is_new_ring { session.leave.cancel() } else { session.engine.reassess() }
        }
        true
    }
}

/// Cancelled by the first SIGTERM or SIGINT. A second one exits at once.
fn on_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let shutdown = CancellationToken::new();
    let token = shutdown.clone();
    spawn_local(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if token.is_cancelled() {
                std::process::exit(130);
            }
            tracing::info!("handing over shards before stopping");
            token.cancel();
        }
    });
    Ok(shutdown)
}
