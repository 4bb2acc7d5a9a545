//! The other kinds, deletion, TTLs and the commands, each at two sizes.

use serde_json::{Value, json};

use super::rig::{LONG, Rig};
use super::timer::Timer;
use super::{Figures, Subject, commands};
use crate::api::{APPLICATIONS, CLUSTERS, HISTORY_SERVERS, PODS, SCHEDULES};
use crate::fixtures::{self, with};

#[derive(Clone, Debug, clap::Args)]
pub struct Kinds {
    #[arg(long, value_delimiter = ',', default_value = "20,200")]
    pub sizes: Vec<usize>,
}

impl Kinds {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let (rig, mut figures) = (Rig::start(subject).await?, Figures::default());
        for &size in &self.sizes {
            let (namespace, mut operator) = (format!("size-{size}"), subject.start(&rig.plane)?);
            let api = rig.api.new_namespace(&namespace).await?;
            let delete = async |kind| Ok(api.delete(kind, "", &json!({})).await.map(drop)?);
            let mut timer = Timer { rig: &rig, operator: &operator, figures: &mut figures, api: api.clone(), size };

            let create = timer.create(|name| fixtures::cluster(name, 2));
            timer.time("clusters created", CLUSTERS, is_healthy, create).await?;
            let create = timer.create(fixtures::history_server);
            let is_observed = |it: &Value, _| it["status"]["observedGeneration"] == 1;
            timer.time("history servers created", HISTORY_SERVERS, is_observed, create).await?;
            let create = timer.create(every_second);
            timer.time("schedules ticked", SCHEDULES, |it, _| it["status"]["lastRun"].is_object(), create).await?;
            delete(SCHEDULES).await?;
            let create = timer.create(brief);
            let has_expired = |it: &Value, is_gone| is_gone && fixtures::is_finished(it);
            timer.time("applications run and expired", APPLICATIONS, has_expired, create).await?;
            let create = timer.create(fixtures::application);
            timer.time("applications started", APPLICATIONS, is_healthy, create).await?;
            commands::on_cluster(subject, &rig.plane.kubeconfig("admin")?, (&namespace, "x-0"), size, timer.figures)?;
            timer.time("running applications deleted", PODS, |_, is_gone| is_gone, delete(APPLICATIONS)).await?;
            for kind in [CLUSTERS, HISTORY_SERVERS] {
                delete(kind).await?;
            }
            operator.signal(crate::process::Signal::TERM);
            operator.exited(LONG).await?;
        }
        Ok(figures)
    }
}

fn is_healthy(object: &Value, _: bool) -> bool {
    fixtures::state(object) == "RunningHealthy"
}

fn every_second(name: &str) -> Value {
    let held = with(fixtures::application(""), json!({"spec": {"suspend": true}}));
    with(fixtures::schedule(name, "@every 1s", &held), json!({"spec": {"concurrencyPolicy": "Forbid"}}))
}

fn brief(name: &str) -> Value {
    let expiry = json!({"spec": {"applicationTolerations": {"ttlAfterStopMillis": 0}}});
    with(fixtures::timed_application(name, 0, 0), expiry)
}
