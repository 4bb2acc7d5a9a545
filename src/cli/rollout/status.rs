//! `firesteel rollout status`: a canary beside the install that gives it work.
//!
//! It judges by the applications themselves, so it needs no metrics, and a replica's restart loses nothing.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use firesteel_api::Kind;
use firesteel_k8s::Object;
use firesteel_runtime::rollout::RECALLED_ANNOTATION;
use firesteel_runtime::sharding::Rollout;
use firesteel_runtime::{Client, Query, clock};
use serde::Serialize;
use serde_json::json;

use super::tally::Tally;
use crate::cli::application::Application;
use crate::cli::connection::Connection;
use crate::cli::fleet::{Fleet, RingView};
use crate::cli::output::{self, Format, Page, Style};
use crate::cli::{FOUND_FAULT, seconds};

const TOO_EARLY: u8 = 3;
const RECHECK: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// The canary's install name, if there are several.
    canary: Option<String>,
    /// Judge by the applications that were created within this time.
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value = "1h")]
    since: i64,
    /// How many applications each install must have ended, or run for five minutes, before the canary can pass.
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    min_jobs: u32,
    /// Wait this long for enough of them.
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value = "0s")]
    wait: i64,
    #[arg(short, long, value_enum)]
    output: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
enum Verdict {
    NoWorse,
    Worse,
    NotServing,
    TooFewJobs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Side {
    install: String,
    versions: BTreeSet<String>,
    serving_replicas: usize,
    #[serde(flatten)]
    tally: Tally,
}

struct Report {
    verdict: Verdict,
    message: String,
    /// The stable install, and then the canary.
    sides: Option<[Side; 2]>,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<ExitCode> {
        let (client, namespace) = connection.open().await?;
        let began = Instant::now();
        let report = loop {
            let report = self.report(&client, &namespace).await?;
            let has_time = began.elapsed().as_secs_f64() < self.wait as f64;
            if !has_time || matches!(report.verdict, Verdict::NoWorse | Verdict::Worse) {
                break report;
            }
            tokio::time::sleep(RECHECK).await;
        };
        self.print(&report)?;
        Ok(match report.verdict {
            Verdict::NoWorse => ExitCode::SUCCESS,
            Verdict::Worse | Verdict::NotServing => FOUND_FAULT,
            Verdict::TooFewJobs => ExitCode::from(TOO_EARLY),
        })
    }

    async fn report(&self, client: &Client, namespace: &str) -> anyhow::Result<Report> {
        let fleet = Fleet::read(client, namespace).await?;
        let Some((canary, rollout)) = self.canary_of(&fleet, namespace)? else {
            let message =
                format!("No canary is running in or for the namespace {namespace}. One has rollout.from set.");
            return Ok(Report { verdict: Verdict::NotServing, message, sides: None });
        };
        let stable = canary.source().unwrap_or_default();
        let mut sides = [&stable, &canary.install].map(|install| Side::of(&fleet, install));
        let is_whole = canary.has_serving_replica() && !rollout.is_forbidden;
        self.count(client, &fleet, canary, &mut sides).await?;

        let [Side { tally: old, serving_replicas: old_replicas, .. }, Side { tally: new, .. }] = &sides;
        let worse = |what: &str, count: fn(&Tally) -> u32| {
            let figures = format!("{} of {}, against {} of {}", count(new), new.tried, count(old), old.tried);
            (Verdict::Worse, format!("The canary is worse. It has more {what}: {figures}."))
        };
        let (verdict, message) = if new.has_more(Tally::faults, old) {
            worse("faults of the operator's", Tally::faults)
        } else if new.has_more(Tally::failures, old) {
            worse("failed applications", Tally::failures)
        } else if !is_whole {
            (Verdict::NotServing, "The canary is not serving, so it is sent nothing. Its log says why.".into())
        } else if *old_replicas == 0 {
            (Verdict::NotServing, format!("{stable} is not serving, so it sends nothing. Check rollout.from."))
        } else if new.tried.min(old.tried) < self.min_jobs {
            let (least, percent) = (self.min_jobs, rollout.percent);
            (
                Verdict::TooFewJobs,
                format!("Too early to tell. Each install needs {least} jobs, and the share is {percent}%."),
            )
        } else {
            (Verdict::NoWorse, format!("The canary is no worse, with a share of {}%.", rollout.percent))
        };
        Ok(Report { verdict, message, sides: Some(sides) })
    }

    /// While a canary is being changed it has two rings, and one that serves is preferred.
    fn canary_of<'a>(&self, fleet: &'a Fleet, namespace: &str) -> anyhow::Result<Option<(&'a RingView, &'a Rollout)>> {
        let is_meant = |ring: &&RingView| {
            let (home, name) = ring.install.split_once('/').unwrap_or_default();
            self.canary.as_ref().is_none_or(|wanted| wanted == name)
                && (home == namespace || ring.selection.covers(namespace))
        };
        let rings = fleet.rings.iter().filter(is_meant);
        let canaries = Vec::from_iter(rings.filter_map(|ring| Some((ring, ring.rollout.as_ref()?))));
        let installs = BTreeSet::from_iter(canaries.iter().map(|(ring, _)| ring.install.as_str()));
        if installs.len() > 1 {
            bail!("there are several canaries: {}; give the name of one", Vec::from_iter(installs).join(", "));
        }
        Ok(canaries.into_iter().max_by_key(|(ring, _)| ring.has_serving_replica()))
    }

    async fn count(&self, client: &Client, fleet: &Fleet, canary: &RingView, sides: &mut [Side]) -> anyhow::Result<()> {
        let now = clock::now();
        let mut namespaces = Vec::from_iter(canary.namespaces.iter().cloned().map(Some));
        if namespaces.is_empty() {
            namespaces.push(None);
        }
        let kinds = Vec::from_iter(Kind::all().filter(|kind| kind.is_job() && canary.serves(kind.resource())));
        let is_recent = |it: &Object| now.duration_since(it.metadata.creation_timestamp).as_secs() <= self.since;
        let mut count = |application: Application| {
            if !is_recent(&application) {
                return;
            }
            let Ok(status) = application.status() else { return };
            let metadata = &application.metadata;
            let serving = || fleet.installs_serving(application.resource(), &metadata.namespace, &metadata.labels);
            let was_recalled = application.annotation(RECALLED_ANNOTATION).is_some();
            let likely = || serving().first().copied().filter(|_| !was_recalled);
            let install = status.reconciled_by.as_deref().or_else(likely);
            if let Some(side) = sides.iter_mut().find(|side| Some(side.install.as_str()) == install) {
                side.tally.add(&application, &status, now);
            }
        };
        for (kind, namespace) in kinds.iter().flat_map(|kind| namespaces.iter().map(move |it| (*kind, it.clone()))) {
            let query = Query { namespace, ..Query::default() };
            let counted = Application::visit_all(client, kind, &query, &mut count).await;
            counted.context("cannot list the canary's applications")?;
        }
        Ok(())
    }

    fn print(&self, Report { verdict, message, sides }: &Report) -> anyhow::Result<()> {
        if let Some(format) = self.output {
            let [stable, canary] = [0, 1].map(|index| sides.as_ref().map(|sides| sides[index].data()));
            return format.print(&json!({"verdict": verdict, "message": message, "stable": stable, "canary": canary}));
        }
        let mut page = Page::stdout();
        if let Some(sides) = sides {
            page.table(["", "STABLE", "CANARY"], rows(sides).into_iter());
        }
        let style = match verdict {
            Verdict::NoWorse => Style::Good,
            Verdict::Worse | Verdict::NotServing => Style::Bad,
            Verdict::TooFewJobs => Style::Bold,
        };
        page.styled(style, message).line("").print()
    }
}

impl Side {
    fn of(fleet: &Fleet, install: &str) -> Self {
        let rings = fleet.rings.iter().filter(|ring| ring.install == install);
        let serving = Vec::from_iter(rings.flat_map(|ring| &ring.replicas).filter(|replica| replica.is_serving()));
        let versions = serving.iter().map(|replica| replica.version.clone()).collect();
        Self { install: install.into(), versions, serving_replicas: serving.len(), tally: Tally::default() }
    }

    fn data(&self) -> serde_json::Value {
        let mut data = json!(self);
        data["launchSeconds"] = json!({"p50": self.tally.launch_seconds(0.5), "p95": self.tally.launch_seconds(0.95)});
        data
    }
}

fn rows(sides: &[Side; 2]) -> Vec<[String; 3]> {
    let row = |title: &str, cell: &dyn Fn(&Side) -> String| [title.into(), cell(&sides[0]), cell(&sides[1])];
    let time = |side: &Side, share| side.tally.launch_seconds(share).map_or("-".into(), output::duration);
    let mut rows = vec![
        row("Install", &|side| side.install.clone()),
        row("Version", &|side| Vec::from_iter(side.versions.iter().map(String::as_str)).join(", ")),
        row("Replicas serving", &|side| side.serving_replicas.to_string()),
        row("Launched", &|side| side.tally.launched.to_string()),
        row("Time to launch, p50 and p95", &|side| format!("{}, {}", time(side, 0.5), time(side, 0.95))),
        row("Succeeded", &|side| side.tally.succeeded.to_string()),
    ];
    let groups: [(_, fn(&Side) -> &_); 2] = [
        ("The operator's faults", |side| &side.tally.operator_faults),
        ("The jobs' own failures", |side| &side.tally.job_failures),
    ];
    for (title, by_reason) in groups {
        rows.push(row(title, &|side| by_reason(side).values().sum::<u32>().to_string()));
        for reason in BTreeSet::from_iter(sides.iter().flat_map(|side| by_reason(side).keys())) {
            rows.push(row(&format!("  {reason}"), &|side| by_reason(side).get(reason).unwrap_or(&0).to_string()));
        }
    }
    rows
}
