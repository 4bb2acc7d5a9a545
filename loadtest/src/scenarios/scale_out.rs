//! What more replicas buy, and what they cost the API server.

use std::time::Duration;

use super::rig::{LONG, Rig};
use super::{Figures, Subject, millis};
use crate::checker::Checker;
use crate::proxy::{Fault, Proxy};
use crate::replica::{Install, Replica};
use crate::{fixtures, until};

#[derive(Clone, Debug, clap::Args)]
pub struct ScaleOut {
    #[arg(long, value_delimiter = ',', default_value = "1,4,16")]
    pub replicas: Vec<usize>,
    #[arg(long, default_value_t = 1000)]
    pub applications: usize,
    /// Applications to leave running, to compare memory by.
    #[arg(long, default_value_t = 0)]
    pub running: usize,
    /// Delay each request by this much, which with few workers makes the replicas the bottleneck.
    #[arg(long, default_value_t = 0)]
    pub delay_ms: u64,
    /// Answer this share of requests with 429 and a Retry-After.
    #[arg(long, default_value_t = 0)]
    pub throttle_percent: u8,
}

impl ScaleOut {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let mut figures = Figures::default();
        for &count in &self.replicas {
            let rig = Rig::start(subject).await?;
            for namespace in ["warm-up", "burst", "running"] {
                rig.api.new_namespace(namespace).await?;
            }
            let (replicas, _proxy) = self.start_ring(&rig, &subject.install(), count).await?;
            rig.burst("warm-up", 10 * count, |application| application).await?;
            rig.quiet().await?;
            let (empty, before): (Vec<_>, Vec<_>) =
                replicas.iter().map(|it| (it.process.resident_mib(), it.process.cpu())).unzip();
            let (server_cpu, each) = (rig.api_server_cpu(), |total: Duration| millis(total) / self.applications as f64);

            let status_writes = || rig.plane.audited().iter().filter(|request| request.ends_with("/status")).count();
            let (written, mut most_files) = (status_writes(), 0);
            let count_files = async {
                loop {
                    most_files =
                        replicas.iter().map(|replica| replica.process.open_files()).fold(most_files, usize::max);
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            };
            let took = tokio::select! {
                took = rig.burst("burst", self.applications, |application| application) => took?,
                never = count_files => never,
            };
            rig.quiet().await?;
            let busiest = replicas
                .iter()
                .zip(before)
                .map(|(replica, before)| replica.process.cpu() - before)
                .max()
                .unwrap_or_default();
            figures.add(format!("{count} replicas: lives a second"), self.applications as f64 / took.as_secs_f64());
            figures.add(format!("{count} replicas: busiest replica's CPU per application, ms"), each(busiest));
            figures.add(
                format!("{count} replicas: API server CPU per application, ms"),
                each(rig.api_server_cpu() - server_cpu),
            );
            let writes = (status_writes() - written) as f64 / self.applications as f64;
            figures.add(format!("{count} replicas: status writes per application"), writes);
            figures.add(format!("{count} replicas: most open files"), most_files as f64);

            let before = rig.running();
            rig.create_all(
                (0..self.running).map(|index| ("running".into(), fixtures::application(&format!("app-{index}")))),
            )
            .await?;
            until("all are running", LONG, async || (rig.running() >= before + self.running).then_some(())).await?;
            rig.quiet().await?;
            let growth = replicas
                .iter()
                .zip(empty)
                .map(|(replica, empty)| replica.process.resident_mib() - empty)
                .fold(0.0, f64::max);
            figures.add(format!("{count} replicas: most memory above empty, MiB"), growth);
        }
        Ok(figures)
    }

    async fn start_ring(&self, rig: &Rig, install: &Install, count: usize) -> anyhow::Result<(Vec<Replica>, Proxy)> {
        let direct = rig.plane.kubeconfig("operator")?;
        let (proxy, delay, percent) =
            (Proxy::start(&direct).await?, Duration::from_millis(self.delay_ms), self.throttle_percent);
        proxy.inject(move |call| {
            Some(if call.is_work() && fastrand::u8(..100) < percent { Fault::Refuse(429) } else { Fault::Delay(delay) })
        });
        let kubeconfig = if delay.is_zero() && percent == 0 { &direct } else { &proxy.kubeconfig };
        let replicas = (0..count).map(|_| install.start(kubeconfig)).collect::<Result<Vec<_>, _>>()?;
        let (checker, hosts) =
            (Checker::start(&rig.api).await, Vec::from_iter(replicas.iter().map(|replica| replica.host.as_str())));
        let shards = install.settings.get("sharding.shards").and_then(|shards| shards.parse().ok()).unwrap_or(32);
        until("the shards are balanced", LONG, async || checker.is_balanced(&hosts, shards).then_some(())).await?;
        Ok((replicas, proxy))
    }
}
