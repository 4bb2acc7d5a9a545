//! Objects of every kind under seeded random faults, judged by the [`Checker`].
//!
//! The seed fixes which faults are drawn. When they land depends on the machine.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Figures, Subject};
use crate::api::{Api, CLUSTERS, DEPLOYMENTS, HISTORY_SERVERS, PODS, SCHEDULES, STATEFUL_SETS, persistently};
use crate::checker::Checker;
use crate::control_plane::{ControlPlane, Options};
use crate::fixtures::{self, with};
use crate::kubelet::Kubelet;
use crate::process::Signal;
use crate::proxy::{Fault, Proxy, WatchFault};
use crate::replica::{Install, Replica};
use crate::until;

const NAMESPACE: &str = "chaos";
const REPLICAS: usize = 3;
/// Of each kind other than applications.
const OTHERS: usize = 4;
/// The most unfinished applications at a time, so that faults meet every stage of a life.
const IN_FLIGHT: usize = 300;
const RECOVERY: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, clap::Args)]
pub struct Chaos {
    #[arg(long, default_value_t = 10_000)]
    pub applications: usize,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// The most applications created in a second.
    #[arg(long, default_value_t = 100)]
    pub rate: u32,
    /// How many times the API server is killed and started again.
    #[arg(long, default_value_t = 3)]
    pub restarts: usize,
}

struct Victim {
    proxy: Proxy,
    replica: Replica,
}

impl Chaos {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let (plane, began) = (ControlPlane::start(Options::default()).await?, Instant::now());
        let api = plane.admin().await?.new_namespace(NAMESPACE).await?;
        let (checker, _kubelet) = (Checker::start(&api).await, Kubelet::start(&api, true).await);
        // A swallowed request is otherwise waited for half a minute.
        let install =
            subject.install().set("namespace", NAMESPACE).set("reconciler.foregroundRequestTimeoutSeconds", 5);
        let (mut rng, mut victims, mut struck) = (Rng::with_seed(self.seed), Vec::new(), BTreeMap::new());
        for _ in 0..REPLICAS {
            let proxy = Proxy::start(&plane.kubeconfig("operator")?).await?;
            unsteady(&proxy, rng.fork());
            victims.push(Victim { replica: install.start(&proxy.kubeconfig)?, proxy });
        }

        let workload = self.workload(&api, &checker, &plane, rng.fork());
        let faults = async {
            loop {
                sleep(Duration::from_millis(rng.u64(300..2000))).await;
                let victim = &mut victims[rng.usize(..REPLICAS)];
                *struck.entry(victim.strike(&install, &mut rng).await?).or_insert(0) += 1;
            }
        };
        let generation = tokio::select! {
            generation = workload => generation?,
            failed = faults => return failed,
        };
        for victim in &mut victims {
            victim.proxy.heal();
            victim.proxy.break_watches("*", WatchFault::Close);
            victim.replica.process.signal(Signal::CONT);
        }

        let all_done =
            async || (checker.finished() >= self.applications && checker.unfinished().is_empty()).then_some(());
        until("every application has finished", RECOVERY, all_done)
            .await
            .with_context(|| format!("stuck: {:?}", checker.unfinished()))?;
        until("no driver pod is left", RECOVERY, async || {
            api.list(PODS, "spark-role=driver").await.ok().filter(Vec::is_empty)
        })
        .await?;
        until("clusters and history servers are as last edited", RECOVERY, async || {
            others_converged(&api, generation).await
        })
        .await?;
        let mut figures = Figures::default();
        figures.add("seconds", began.elapsed().as_secs_f64());
        figures.add("applications finished", checker.finished() as f64);
        figures.add("  of which runs of schedules", (checker.finished() - self.applications) as f64);
        figures.add("drivers started", checker.driver_starts() as f64);
        struck.into_iter().for_each(|(fault, count)| figures.add(format!("fault: {fault}"), f64::from(count)));
        figures.add("fault: API server restart", self.restarts as f64);
        figures.add("violations", checker.violations().len() as f64);
        ensure!(checker.violations().is_empty(), "{:#?}", checker.violations());
        Ok(figures)
    }

    /// Creates the applications, edits the other kinds meanwhile, and returns the last edit's number.
    async fn workload(
        &self,
        api: &Api,
        checker: &Checker,
        plane: &ControlPlane,
        mut rng: Rng,
    ) -> anyhow::Result<usize> {
        let create = async |object: Value| match persistently(|| api.create(&object)).await {
            Err(failure) if failure.code != 409 => Err(failure),
            _ => Ok(()),
        };
        for index in 0..OTHERS {
            let name = format!("other-{index}");
            create(fixtures::cluster(&name, 1)).await?;
            create(fixtures::history_server(&name)).await?;
            // With no history, a stale replica could create a pruned run again.
            let schedule = fixtures::schedule(&name, "@every 4s", &fixtures::timed_application("", 200, 0));
            create(with(schedule, json!({"spec": {"successfulRunsHistoryLimit": 0}}))).await?;
        }
        let mut edits = 0;
        for index in 0..self.applications {
            until("there is room", RECOVERY, async || (checker.unfinished().len() < IN_FLIGHT).then_some(())).await?;
            let application =
                fixtures::timed_application(&format!("app-{index}"), rng.u64(..1500), i32::from(rng.u8(..4) == 0));
            let restarts = json!({"restartPolicy": "OnFailure", "maxRestartAttempts": 1, "restartBackoffMillis": 100});
            create(if rng.u8(..4) == 0 {
                with(application, json!({"spec": {"applicationTolerations": {"restartConfig": restarts}}}))
            } else {
                application
            })
            .await?;
            sleep(Duration::from_secs(1) / self.rate).await;
            if index % (self.applications / 20).max(1) == 0 {
                edits += 1;
                edit_others(api, CLUSTERS, json!({"sparkConf": {"spark.edit": format!("number-{edits}.")}})).await?;
                edit_others(api, HISTORY_SERVERS, json!({"sparkConf": {"spark.edit": format!("number-{edits}.")}}))
                    .await?;
            }
            if (1..=self.restarts).any(|restart| index == self.applications * restart / (self.restarts + 1)) {
                plane.kill_api_server();
                plane.start_api_server().await?;
            }
        }
        edit_others(api, SCHEDULES, json!({"suspend": true})).await?;
        Ok(edits)
    }
}

async fn edit_others(api: &Api, kind: crate::api::Kind, spec: Value) -> anyhow::Result<()> {
    let patch = json!({"spec": spec});
    for name in (0..OTHERS).map(|index| format!("other-{index}")) {
        persistently(|| api.patch(kind, &name, &patch)).await?;
    }
    Ok(())
}

async fn others_converged(api: &Api, edit: usize) -> Option<()> {
    let edited = async |kind| {
        let children = api.list(kind, "").await.ok()?;
        Some(children.iter().filter(|child| child["spec"].to_string().contains(&format!("number-{edit}."))).count())
    };
    let ready = async |kind| {
        Some(api.list(kind, "").await.ok()?.iter().filter(|object| fixtures::holds(object, "Ready")).count())
    };
    let counts = [
        edited(STATEFUL_SETS).await?,
        edited(DEPLOYMENTS).await?,
        ready(CLUSTERS).await?,
        ready(HISTORY_SERVERS).await?,
    ];
    (counts == [2 * OTHERS, OTHERS, OTHERS, OTHERS]).then_some(())
}

/// Spoils about one request in twelve.
fn unsteady(proxy: &Proxy, mut rng: Rng) {
    proxy.inject(move |call| match rng.u16(..1000) {
        0..30 => Some(Fault::Delay(Duration::from_millis(rng.u64(..400)))),
        // Long enough to land after its sender has given up, or lost the shard.
        30..32 => Some(Fault::Delay(Duration::from_secs(rng.u64(5..12)))),
        32..42 => Some(Fault::Drop),
        42..57 => Some(Fault::LoseReply),
        57..67 if call.is_write() => Some(Fault::Refuse(409)),
        67..72 => Some(Fault::Refuse(429)),
        72..82 => Some(Fault::Refuse([500, 502, 503, 504][rng.usize(..4)])),
        _ => None,
    });
}

impl Victim {
    async fn strike(&mut self, install: &Install, rng: &mut Rng) -> anyhow::Result<&'static str> {
        ensure!(
            self.replica.process.exit_status().is_none(),
            "a replica exited by itself:\n{}",
            self.replica.process.log()
        );
        let (outage, resource) =
            (Duration::from_millis(rng.u64(500..8000)), ["*", "pods", "sparkapplications", "leases"][rng.usize(..4)]);
        Ok(match rng.u8(..8) {
            0 => {
                self.replica = install.start(&self.proxy.kubeconfig)?;
                "kill -9"
            }
            1 => {
                // As in a rolling update, the successor starts first.
                std::mem::replace(&mut self.replica, install.start(&self.proxy.kubeconfig)?).stop().await.ok();
                "SIGTERM"
            }
            2 => {
                self.replica.process.signal(Signal::STOP);
                sleep(outage).await;
                self.replica.process.signal(Signal::CONT);
                "SIGSTOP"
            }
            3 => {
                self.proxy.partition();
                sleep(outage).await;
                unsteady(&self.proxy, rng.fork());
                "partition"
            }
            4 => {
                self.proxy.pause_watches(resource);
                sleep(outage).await;
                self.proxy.pause_watches("");
                "delayed watch"
            }
            other => {
                let (fault, name) =
                    [(WatchFault::Die, "dead watch"), (WatchFault::Expire, "410"), (WatchFault::Close, "closed watch")]
                        [usize::from(other - 5)];
                self.proxy.break_watches(resource, fault);
                name
            }
        })
    }
}
