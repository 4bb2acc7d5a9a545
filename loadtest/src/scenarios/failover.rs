//! How long objects go unserved when replicas come, go and fail, with default settings.
//!
//! Throughout each event, drivers of every shard keep ending, and each one's outcome is timed. The
//! slowest outcome is the longest that an object went unserved, as a user would see it.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio::time::sleep;

use super::rig::{LONG, Rig};
use super::{Figures, Subject, millis};
use crate::api::PODS;
use crate::checker::Checker;
use crate::process::Signal;
use crate::proxy::Proxy;
use crate::replica::{Install, Replica};
use crate::{fixtures, kubelet, until};

const NAMESPACE: &str = "failover";
const WITH_PODS_DELETED: &str = "kill -9, with pods deleted";
const SHARDS: usize = 32;
const PROBE_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, clap::Args)]
pub struct Failover {
    /// How many are running during each event.
    #[arg(long, default_value_t = 3000)]
    pub applications: usize,
    /// How long the API server is away.
    #[arg(long, default_value_t = 60)]
    pub outage_seconds: u64,
}

struct Stage {
    rig: Rig,
    checker: Checker,
    install: Install,
    population: usize,
    /// How many applications have been created, and how many of them ended.
    created: Cell<usize>,
    ended: Cell<usize>,
    /// Whether each pod is deleted as it ends, so that a new leader must read its end from the history.
    removes_pods: Cell<bool>,
}

struct Member {
    replica: Replica,
    proxy: Proxy,
}

impl Failover {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let (rig, mut figures) = (Rig::start(subject).await?, Figures::default());
        rig.api.new_namespace(NAMESPACE).await?;
        let (checker, install) = (Checker::start(&rig.api).await, subject.install());
        let (created, ended, removes_pods) = Default::default();
        let stage = Stage { rig, checker, install, population: self.applications, created, ended, removes_pods };
        let mut ring = vec![stage.join().await?, stage.join().await?, stage.join().await?];
        stage.balanced(&ring).await?;
        stage.fill().await?;
        stage.at_rest(&ring, &mut figures).await?;

        let joins = async {
            ring.push(stage.join().await?);
            stage.balanced(&ring).await
        };
        stage.time("a replica joins", joins, &mut figures).await?;
        ring.remove(0).replica.stop().await?;
        let mut leaver = ring.remove(0);
        stage
            .time("SIGTERM", async { leaver.replica.stop().await.and(stage.balanced(&ring).await) }, &mut figures)
            .await?;

        for event in ["kill -9", WITH_PODS_DELETED, "freeze", "partition"] {
            stage.removes_pods.set(event == WITH_PODS_DELETED);
            ring.push(stage.join().await?);
            stage.balanced(&ring).await?;
            let mut victim = ring.remove(0);
            let failure = async {
                match event {
                    "kill -9" | WITH_PODS_DELETED => victim.replica.process.signal(Signal::KILL),
                    "freeze" => victim.replica.process.signal(Signal::STOP),
                    _ => victim.proxy.partition(),
                }
                stage.balanced(&ring).await
            };
            stage.time(event, failure, &mut figures).await?;
        }

        ring.push(stage.join().await?);
        stage.balanced(&ring).await?;
        stage.fill().await?;
        let leaders = stage.checker.leaders();
        stage.rig.plane.kill_api_server();
        sleep(Duration::from_secs(self.outage_seconds)).await;
        stage.rig.plane.start_api_server().await?;
        let back = Instant::now();
        let first = stage.ended.get();
        futures::future::try_join_all((0..30).map(|_| stage.end_one())).await?;
        figures
            .add("API server back: ready to 30 outcomes recorded, ms", millis(stage.last_outcome(first).await? - back));
        ensure!(ring.iter_mut().all(|member| member.replica.process.exit_status().is_none()), "a replica exited");
        ensure!(stage.checker.leaders() == leaders, "shards moved because of the outage");
        until("the ended applications finish", LONG, async || {
            (stage.checker.finished() >= stage.ended.get()).then_some(())
        })
        .await?;
        stage.rig.quiet().await?;
        figures.add("applications that ended unasked", (stage.checker.finished() - stage.ended.get()) as f64);
        figures.add("violations", stage.checker.violations().len() as f64);
        ensure!(stage.checker.violations().is_empty(), "{:#?}", stage.checker.violations());
        Ok(figures)
    }
}

impl Stage {
    async fn join(&self) -> anyhow::Result<Member> {
        let proxy = Proxy::start(&self.rig.plane.kubeconfig("operator")?).await?;
        Ok(Member { replica: self.install.start(&proxy.kubeconfig)?, proxy })
    }

    async fn balanced(&self, ring: &[Member]) -> anyhow::Result<()> {
        let hosts: Vec<_> = ring.iter().map(|member| member.replica.host.as_str()).collect();
        until("the shards are balanced", LONG, async || self.checker.is_balanced(&hosts, SHARDS).then_some(())).await
    }

    /// Brings the running applications back to their full number.
    async fn fill(&self) -> anyhow::Result<()> {
        let wanted = self.population + self.ended.get();
        let new = (self.created.replace(wanted)..wanted)
            .map(|index| (NAMESPACE.into(), fixtures::application(&format!("app-{index}"))));
        self.rig.create_all(new).await?;
        until("all are running", LONG, async || (self.rig.running() >= wanted).then_some(())).await?;
        self.rig.quiet().await
    }

    async fn at_rest(&self, ring: &[Member], figures: &mut Figures) -> anyhow::Result<()> {
        // Long enough for every watch to be renewed once.
        let (window, began) = (Duration::from_secs(70), Instant::now());
        sleep(window).await;
        let (mut requests, mut cached, mut watches) = (0_f64, 0_f64, 0_f64);
        for Member { replica, proxy } in ring {
            requests = requests
                .max(proxy.calls().iter().filter(|call| call.at >= began).count() as f64 / window.as_secs_f64());
            cached = cached
                .max(replica.metric("firesteel_cached_objects").await / (2 * self.population / ring.len()) as f64);
            watches = watches.max(replica.metric("firesteel_watches{").await + 1.0);
        }
        let loads = Vec::from_iter(self.checker.leaders().into_values());
        figures.add("at rest: most requests a second from one replica", requests);
        figures.add("at rest: largest cache over an equal share", cached);
        figures.add("at rest: watches per replica", watches);
        figures.add(
            "at rest: largest difference in shards",
            (loads.iter().max().unwrap_or(&0) - loads.iter().min().unwrap_or(&0)) as f64,
        );
        Ok(())
    }

    /// Ends the next driver, and returns when that was stored.
    async fn end_one(&self) -> anyhow::Result<(String, Instant)> {
        let (name, api) = (format!("app-{}", self.ended.replace(self.ended.get() + 1)), self.rig.api.within(NAMESPACE));
        let pod = api.get(PODS, &format!("{name}-0-driver")).await?;
        kubelet::set_status(&api, &pod, kubelet::exited(&pod, 0)).await?;
        let ended = Instant::now();
        if self.removes_pods.get() {
            // The operator may have deleted it first.
            let _ = kubelet::remove(&api, &pod).await;
        }
        Ok((name, ended))
    }

    async fn outcomes(&self) -> anyhow::Result<HashMap<String, Instant>> {
        let all = async || {
            let outcomes: HashMap<_, _> =
                self.rig.lives(NAMESPACE).into_iter().filter_map(|(name, life)| Some((name, life.outcome?))).collect();
            (outcomes.len() >= self.ended.get()).then_some(outcomes)
        };
        until("every outcome is recorded", LONG, all).await
    }

    async fn last_outcome(&self, first: usize) -> anyhow::Result<Instant> {
        let outcomes = self.outcomes().await?;
        Ok((first..self.ended.get())
            .filter_map(|index| outcomes.get(&format!("app-{index}")).copied())
            .max()
            .unwrap_or_else(Instant::now))
    }

    async fn time(
        &self,
        name: &str,
        event: impl Future<Output = anyhow::Result<()>>,
        figures: &mut Figures,
    ) -> anyhow::Result<()> {
        self.fill().await?;
        self.checker.take_longest_gap();
        let (began, settled) = (Instant::now(), Cell::new(None));
        let event = async { event.await.map(|()| settled.set(Some(Instant::now()))) };
        let probes = async {
            let mut ends = Vec::new();
            while settled.get().is_none_or(|settled| settled.elapsed() < Duration::from_secs(1)) {
                ends.push(tokio::join!(self.end_one(), sleep(PROBE_INTERVAL)).0?);
            }
            anyhow::Ok(ends)
        };
        let ((), ends) = tokio::try_join!(event, probes)?;
        let outcomes = self.outcomes().await?;
        let slowest = ends.iter().map(|(name, ended)| outcomes[name] - *ended).max().unwrap_or_default();
        figures.add(format!("{name}: slowest outcome, ms"), millis(slowest));
        figures.add(format!("{name}: longest that a Lease had no leader, ms"), millis(self.checker.take_longest_gap()));
        figures.add(
            format!("{name}: until every shard had its new leader, ms"),
            millis(settled.get().unwrap_or(began) - began),
        );
        Ok(())
    }
}
