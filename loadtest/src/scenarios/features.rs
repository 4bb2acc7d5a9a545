//! What a job or an install can opt into, each at two sizes, to show whether its cost grows faster than its input.

use std::process::Command;

use anyhow::ensure;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::rig::{LONG, Rig};
use super::timer::Timer;
use super::{Figures, Subject, commands};
use crate::api::{APPLICATIONS, CONNECTS, LEASES, QUOTAS};
use crate::fixtures::{self, with};
use crate::replica::Install;
use crate::{text, until};

const TEMPLATE: &str = "{spec: {tolerations: [{key: pool, value: batch}], securityContext: {runAsUser: 185}}}";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Feature {
    /// Failures, whose logs are asked for.
    Failures,
    /// An install's default and enforced templates, and then a cancellation of every job.
    Templates,
    /// Jobs that wait for a quota which has room for all.
    RoomyQuota,
    /// Jobs that wait for a full quota, which is then raised.
    FullQuota,
    /// A canary that takes every job, and is then killed.
    Canary,
    /// A backfill, whose runs take turns.
    Backfill,
    /// Spark Connect servers.
    Connect,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Features {
    #[arg(long, value_delimiter = ',', default_value = "30,300")]
    pub sizes: Vec<usize>,
    /// The features to time, if not all.
    #[arg(long, value_enum, value_delimiter = ',')]
    pub only: Vec<Feature>,
}

impl Features {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let rig = Rig::with_controllers(subject, "garbagecollector,resourcequota").await?;
        rig.plane.add_kubeflows_crds().await?;
        let mut figures = Figures::default();
        let features = if self.only.is_empty() { clap::ValueEnum::value_variants() } else { &self.only[..] };
        for feature in features {
            for &size in &self.sizes {
                let namespace = format!("{feature:?}-{size}").to_lowercase();
                let api = rig.api.new_namespace(&namespace).await?;
                let install = feature.install(subject, &namespace);
                let mut replica = install.start(&rig.plane.kubeconfig("operator")?)?;
                replica.ready().await?;
                let timer = Timer { rig: &rig, operator: &replica.process, figures: &mut figures, api, size };
                feature.measure(subject, &install, timer).await?;
                replica.stop().await?;
            }
        }
        Ok(figures)
    }
}

impl Feature {
    fn install(self, subject: &Subject, namespace: &str) -> Install {
        let install = subject.install().set("namespace", namespace).set("watchedNamespaces", namespace);
        match self {
            Self::Templates => ["default.driver", "default.executor", "enforced.driver", "enforced.executor"]
                .into_iter()
                .fold(install, |install, which| install.set(&format!("podTemplate.{which}"), TEMPLATE)),
            Self::RoomyQuota | Self::FullQuota => install.set("defaultWaitForQuota", true),
            Self::Canary => install.set("installName", "stable"),
            Self::Connect => install.set("apis", "kubeflow"),
            Self::Failures | Self::Backfill => install,
        }
    }

    async fn measure(self, subject: &Subject, install: &Install, mut timer: Timer<'_>) -> anyhow::Result<()> {
        match self {
            Self::Failures => {
                let create = timer.create(|name| fixtures::timed_application(name, 0, 1));
                timer.time("failures recorded", APPLICATIONS, is_finished, create).await
            }
            Self::Templates => templates(timer).await,
            Self::RoomyQuota => {
                limit_pods(&timer, 1_000_000).await?;
                let create = timer.create(fixtures::application);
                timer.time("started within a quota", APPLICATIONS, is_running, create).await
            }
            Self::FullQuota => full_quota(timer).await,
            Self::Canary => canary(subject, install, timer).await,
            Self::Backfill => backfill(subject, timer).await,
            Self::Connect => {
                let create = timer.create(fixtures::connect_server);
                timer.time("Connect servers ready", CONNECTS, |it, _| it["status"]["state"] == "Ready", create).await
            }
        }
    }
}

fn is_running(application: &Value, _: bool) -> bool {
    fixtures::state(application) == "RunningHealthy"
}

fn is_finished(application: &Value, _: bool) -> bool {
    fixtures::is_finished(application)
}

async fn templates(mut timer: Timer<'_>) -> anyhow::Result<()> {
    let create = timer.create(fixtures::application);
    timer.time("started with an install's templates", APPLICATIONS, is_running, create).await?;

    let api = timer.api.clone();
    let patch = json!({"metadata": {"annotations": {"firesteel.dev/cancel": "true"}}});
    let cancel = async |name: String| anyhow::Ok(api.patch(APPLICATIONS, &name, &patch).await.map(drop)?);
    let cancel_all = stream::iter(timer.names()).map(cancel).buffer_unordered(8).try_collect();
    timer.time("cancelled", APPLICATIONS, is_finished, cancel_all).await
}

async fn limit_pods(timer: &Timer<'_>, pods: u32) -> anyhow::Result<()> {
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "room"}});
    timer.api.create(&with(quota, json!({"spec": {"hard": {"pods": pods}}}))).await?;
    let is_counted = async || timer.api.get(QUOTAS, "room").await.ok()?["status"]["used"].as_object().map(drop);
    until("the quota is in force", LONG, is_counted).await
}

async fn full_quota(mut timer: Timer<'_>) -> anyhow::Result<()> {
    limit_pods(&timer, 1).await?;
    let pod = json!({"containers": [{"name": "main", "image": fixtures::IMAGE}]});
    timer.api.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "first"}, "spec": pod})).await?;
    let create = timer.create(fixtures::application);
    let waits = |application: &Value, _| application["status"]["reason"] == "WaitingForQuota";
    timer.time("in line for a full quota", APPLICATIONS, waits, create).await?;

    let api = timer.api.clone();
    let raise =
        async { Ok(api.patch(QUOTAS, "room", &json!({"spec": {"hard": {"pods": 1_000_000}}})).await.map(drop)?) };
    timer.time("started once the quota is raised", APPLICATIONS, is_running, raise).await
}

async fn canary(subject: &Subject, stable: &Install, mut timer: Timer<'_>) -> anyhow::Result<()> {
    let install = stable.clone().set("installName", "canary").set("rollout.from", "stable").set("rollout.percent", 100);
    let canary = install.start(&timer.rig.plane.kubeconfig("operator")?)?;
    canary.ready().await?;
    let has_record = async || timer.api.list(LEASES, "firesteel.dev/rollout").await.ok()?.pop();
    until("the stable install knows of the canary", LONG, has_record).await?;
    let create = timer.create(fixtures::application);
    timer.time("started by a canary", APPLICATIONS, is_running, create).await?;

    let status = ["rollout", "status", "--min-jobs=0", "-n", timer.api.namespace()];
    let took = commands::time(subject, &timer.rig.plane.kubeconfig("admin")?, &status)?;
    timer.figures.add(format!("{} applications: firesteel rollout status, ms", timer.size), took);

    let is_back = |application: &Value, _| application["metadata"]["labels"]["track"].is_null();
    let kill = async move {
        drop(canary);
        Ok(())
    };
    timer.time("taken back from a killed canary", APPLICATIONS, is_back, kill).await?;
    // A later command would wait to see whether the dead heartbeat is renewed.
    for lease in timer.api.list(LEASES, "firesteel.dev/install=canary").await? {
        timer.api.delete(LEASES, text(&lease["metadata"]["name"]), &json!({})).await?;
    }
    Ok(())
}

async fn backfill(subject: &Subject, mut timer: Timer<'_>) -> anyhow::Result<()> {
    let hourly = fixtures::schedule("hourly", "@hourly", &fixtures::timed_application("", 0, 0));
    timer.api.create(&with(hourly, json!({"spec": {"suspend": true, "concurrencyPolicy": "Forbid"}}))).await?;
    let from = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(480_000);
    let to = from + SignedDuration::from_hours(timer.size as i64 - 1);
    let mut trigger = Command::new(&subject.binary);
    trigger.args(["trigger", "hourly", "--detach", "-n", timer.api.namespace()]);
    trigger.args([format!("--from={from}"), format!("--to={to}")]);
    trigger.env("KUBECONFIG", timer.rig.plane.kubeconfig("admin")?);
    let trigger = async {
        let output = tokio::process::Command::from(trigger).output().await?;
        ensure!(output.status.success(), "trigger failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    timer.time("runs of a backfill", APPLICATIONS, is_finished, trigger).await
}
