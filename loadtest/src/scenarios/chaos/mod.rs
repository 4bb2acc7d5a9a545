//! Objects of every kind under seeded random faults, judged by the [`Checker`](crate::checker::Checker).
//!
//! Faults strike the replicas (`victim`) and single applications (`story`), while a second tenant
//! does its worst (`hostile`). The seed fixes which faults are drawn. When they land depends on the machine.

mod hostile;
mod others;
mod restore;
mod stage;
mod story;
mod victim;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;

use self::hostile::Tenant;
use self::stage::Stage;
use self::story::Story;
use self::victim::Victim;
use super::{Figures, Subject, percentile};
use crate::api::PODS;
use crate::control_plane::{ControlPlane, Options};
use crate::fixtures::{APPLICATION_LABEL, Dialect};
use crate::until;

const NAMESPACE: &str = "chaos";
const REPLICAS: usize = 3;
/// The most unfinished applications at a time, so that faults meet every stage of a life.
const IN_FLIGHT: usize = 300;
/// How long a run may make no progress. It allows for a few of the operator's longest waits in a row.
const STALL: Duration = Duration::from_secs(120);
/// The same for a run that has a violation, and so has failed already.
const STALL_ONCE_FAILED: Duration = Duration::from_secs(20);
/// Kubernetes' own controllers can take minutes to recover from a restart of the API server.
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

/// One run, and how far it has come.
struct Run<'a> {
    options: &'a Chaos,
    plane: &'a ControlPlane,
    stage: Arc<Stage>,
    hostile: Tenant,
    stories: JoinSet<anyhow::Result<()>>,
    /// When each application was created, by its index.
    created: Vec<Instant>,
    /// The number of the last edit of the other kinds.
    edits: usize,
}

impl Chaos {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let (plane, began) = (ControlPlane::start(Options::default()).await?, Instant::now());
        plane.add_kubeflows_crds().await?;
        let stage = Arc::new(Stage::start(plane.admin().await?.new_namespace(NAMESPACE).await?).await);
        let mut run = Run {
            options: self,
            plane: &plane,
            hostile: Tenant::start(&stage).await?,
            stage: stage.clone(),
            stories: JoinSet::new(),
            created: Vec::new(),
            edits: 0,
        };
        let ended = tokio::select! {
            ended = run.play(subject) => ended,
            never = print_violations(&stage) => match never {},
        };

        // A run that is stuck still gives its figures and its violations.
        let mut figures = Figures::default();
        figures.add("seconds", began.elapsed().as_secs_f64());
        run.measure(&mut figures);
        let mut violations = stage.checker.violations();
        violations.extend(hostile::held_up(&run.launches()));
        if let Some(attempts) = run.hostile.attempts().await {
            figures.add("attempts of the hostile application that fails at once", attempts);
            violations.extend(hostile::did_not_back_off(attempts, began.elapsed()));
        }
        figures.add("violations", violations.len() as f64);
        ended.with_context(|| format!("unfinished: {:?}\nviolations: {violations:#?}", stage.checker.unfinished()))?;
        ensure!(violations.is_empty(), "{violations:#?}");
        Ok(figures)
    }
}

impl Run<'_> {
    async fn play(&mut self, subject: &Subject) -> anyhow::Result<()> {
        // A swallowed request is otherwise waited for half a minute.
        let install =
            subject.install().set("namespace", NAMESPACE).set("reconciler.foregroundRequestTimeoutSeconds", 5);
        let install = install.set("apis", "apache,kubeflow");
        let stage = self.stage.clone();
        let mut rng = Rng::with_seed(self.options.seed);
        let mut victims = Vec::new();
        for _ in 0..REPLICAS {
            victims.push(Victim::start(self.plane, &install, &stage, rng.fork()).await?);
        }

        let workload = self.workload(rng.fork());
        let faults = async {
            loop {
                sleep(Duration::from_millis(rng.u64(300..2000))).await;
                let victim = &mut victims[rng.usize(..REPLICAS)];
                stage.count(victim.strike(&install, &mut rng).await?);
            }
        };
        tokio::select! {
            created = workload => created?,
            failed = faults => return failed,
        }
        victims.iter_mut().for_each(Victim::heal);
        self.settle().await
    }

    /// Creates the applications, and edits the other kinds meanwhile.
    async fn workload(&mut self, mut rng: Rng) -> anyhow::Result<()> {
        let Chaos { applications, rate, restarts, .. } = *self.options;
        let stage = self.stage.clone();
        others::create_all(&stage.api).await?;
        for index in 0..applications {
            self.drain("there is room", |run| (run.stage.checker.unfinished().len() + 1).saturating_sub(IN_FLIGHT))
                .await?;
            let story = Story::of(index);
            let dialect = Story::dialect(index);
            stage::create(&stage.api, &dialect.restate(story.application(&name(index), &mut rng))).await?;
            self.created.push(Instant::now());
            self.stories.spawn(story.play(stage.clone(), dialect.kind(), name(index), rng.fork()));
            sleep(Duration::from_secs(1) / rate).await;
            if index == applications / 10 {
                self.hostile.attack(applications).await?;
            }
            if index % (applications / 20).max(1) == 0 {
                eprintln!("created {index} of {applications} applications");
                self.edits += 1;
                others::edit(&stage.api, self.edits).await?;
            }
            if (1..=restarts).any(|restart| index == applications * restart / (restarts + 1)) {
                let _down = stage.uptime.write().await;
                self.plane.kill_api_server();
                self.plane.start_api_server().await?;
                stage.count("API server restart");
            }
        }
        others::suspend_schedules(&stage.api).await
    }

    async fn settle(&mut self) -> anyhow::Result<()> {
        let applications = self.options.applications;
        let copies = (0..applications).filter(|index| Story::of(*index).is_restore()).count();
        self.drain("every application has finished", |run| {
            // The checker may not have seen the newest applications yet, so it is the finished that are counted.
            let census = run.stage.checker.census();
            let awaited = (applications - copies).saturating_sub(census.finished_originals)
                + copies.saturating_sub(census.finished_copies);
            awaited + run.stage.checker.unfinished().len() + run.stories.len()
        })
        .await?;

        // The rest can take minutes, and cannot save a run that has failed.
        if !self.stage.checker.violations().is_empty() {
            return Ok(());
        }
        let api = &self.stage.api;
        // Kubeflow's API keeps its drivers.
        let released = format!("spark-role=driver,{APPLICATION_LABEL}");
        let no_drivers = async || api.list(PODS, &released).await.ok().filter(Vec::is_empty);
        until("no driver pod is left", RECOVERY, no_drivers).await?;
        let converged = async || others::converged(api, self.edits).await;
        until("clusters and history servers are as last edited", RECOVERY, converged).await
    }

    /// Waits until `left` is zero, for as long as it keeps falling.
    async fn drain(&mut self, what: &str, left: impl Fn(&Self) -> usize) -> anyhow::Result<()> {
        let mut least = usize::MAX;
        let mut progressed = Instant::now();
        loop {
            while let Some(played) = self.stories.try_join_next() {
                played??;
            }
            let left = left(self);
            if left == 0 {
                return Ok(());
            }
            if left < least {
                least = left;
                progressed = Instant::now();
            }
            let stalled = progressed.elapsed();
            if stalled < STALL_ONCE_FAILED {
                sleep(Duration::from_millis(20)).await;
                continue;
            }
            let may_recover = stalled < STALL && self.stage.checker.violations().is_empty();
            ensure!(may_recover, "stuck for {stalled:.0?} while waiting until {what}");
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// How long each application waited for its first driver.
    fn launches(&self) -> Vec<Duration> {
        self.stage.journal.read(|drivers| {
            let launch = |(index, created): (usize, &Instant)| {
                Some(drivers.get(&name(index))?.first()?.started.duration_since(*created))
            };
            Vec::from_iter(self.created.iter().enumerate().filter_map(launch))
        })
    }

    fn measure(&self, figures: &mut Figures) {
        let Stage { checker, journal, .. } = &*self.stage;
        let census = checker.census();
        let finished = census.finished_originals + census.finished_copies + census.finished_runs_of_schedules;
        figures.add("applications finished", finished as f64);
        figures.add("  of which runs of schedules", census.finished_runs_of_schedules as f64);
        figures.add("  of which restored copies", census.finished_copies as f64);
        let of_kubeflow = (0..self.created.len()).filter(|index| Story::dialect(*index) == Dialect::Kubeflow);
        figures.add("applications created in Kubeflow's API", of_kubeflow.count() as f64);
        figures.add("drivers started", checker.driver_starts() as f64);
        for percent in [50, 99] {
            figures.add(format!("creation to first driver, p{percent}, ms"), percentile(self.launches(), percent));
        }

        for (fault, count) in self.stage.faults() {
            figures.add(format!("fault: {fault}"), count as f64);
        }
        let scaled_down = journal.read(|drivers| drivers.values().flatten().filter(|it| it.was_scaled_down).count());
        figures.add("fault: pod deleted soon after its end", scaled_down as f64);
        figures.add("OutcomeUnknown", census.wrongly_unknown as f64);
        figures.add("OutcomeUnknown, rightly, of copies restored without status", census.rightly_unknown as f64);
    }
}

fn name(index: usize) -> String {
    format!("app-{index}")
}

/// Prints each violation soon after it happens, since a run can be long.
async fn print_violations(stage: &Stage) -> std::convert::Infallible {
    let mut printed = HashSet::new();
    loop {
        sleep(Duration::from_secs(5)).await;
        for violation in stage.checker.violations() {
            if printed.insert(violation.clone()) {
                println!("violation: {violation}");
            }
        }
    }
}
