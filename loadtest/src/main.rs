//! Runs a scenario on a control plane of its own, and prints the figures.

use std::process::{Command, ExitCode};

use clap::{Parser, Subcommand};
use loadtest::control_plane::{ControlPlane, Options};
use loadtest::kubelet::Kubelet;
use loadtest::scenarios::{
    Figures, Subject, burst, chaos, commands, executors, failover, features, footprint, kinds, namespaces, neighbours,
    scale_out, soak, summary,
};

/// Measures a Spark operator on a real local control plane with a simulated kubelet.
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    subject: Subject,
    /// Measure Firesteel too, in turn with the operator of --command, and print the ratios.
    #[arg(long, requires = "command")]
    beside: bool,
    /// Run this many times, each on a new control plane, and print the medians.
    #[arg(long, default_value_t = 1)]
    rounds: usize,
    #[command(subcommand)]
    scenario: Scenario,
}

#[derive(Subcommand)]
enum Scenario {
    #[command(flatten)]
    Measured(Measured),
    /// Starts only the control plane and the kubelet, and runs a command with KUBECONFIG set.
    Cluster {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
}

#[derive(Subcommand)]
enum Measured {
    /// Throughput, latency, requests, CPU and memory. Works for any operator.
    Burst(burst::Burst),
    /// Memory and start-up time with many finished applications. Works for any operator.
    Footprint(footprint::Footprint),
    /// One tenant's latency beside another's burst, heavy manifests, webhook or logs. Works for any operator.
    Neighbours(neighbours::Neighbours),
    /// Memory and status writes with very many executors. Works for any operator.
    Executors(executors::Executors),
    /// Start-up, memory and requests at rest with many listed namespaces.
    Namespaces(namespaces::Namespaces),
    /// Memory through a long churn. Works for any operator.
    Soak(soak::Soak),
    /// How long objects go unserved when replicas come, go and fail.
    Failover(failover::Failover),
    /// Every kind under random faults, with the invariants checked.
    Chaos(chaos::Chaos),
    /// The same burst on different numbers of replicas, or through a slow API server.
    ScaleOut(scale_out::ScaleOut),
    /// The other kinds, deletion, TTLs and the commands.
    Kinds(kinds::Kinds),
    /// Failures, templates, quotas, canaries, backfills and Connect servers, each at two sizes.
    Features(features::Features),
    /// The commands that need no cluster.
    Commands(commands::Commands),
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let Cli { subject, beside, rounds, scenario } = Cli::parse();
    let scenario = match scenario {
        Scenario::Measured(scenario) => scenario,
        Scenario::Cluster { command } => return inside_cluster(subject, &command).await,
    };
    let firesteel = beside.then(|| Subject { command: None, crds: None, ..subject.clone() });
    let subjects = Vec::from_iter(firesteel.into_iter().chain([subject]));
    let mut results = Vec::from_iter(subjects.iter().map(|subject| (subject.name(), Vec::new())));
    for round in 1..=rounds {
        for (subject, (name, runs)) in subjects.iter().zip(&mut results) {
            println!("# {name}, round {round} of {rounds}");
            runs.push(scenario.run(subject).await?);
        }
    }
    if beside || rounds > 1 {
        println!("\n{}", summary::table(&results));
    }
    Ok(ExitCode::SUCCESS)
}

impl Measured {
    async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        match self {
            Self::Burst(scenario) => scenario.run(subject).await,
            Self::Footprint(scenario) => scenario.run(subject).await,
            Self::Neighbours(scenario) => scenario.run(subject).await,
            Self::Executors(scenario) => scenario.run(subject).await,
            Self::Namespaces(scenario) => scenario.run(subject).await,
            Self::Soak(scenario) => scenario.run(subject).await,
            Self::Failover(scenario) => scenario.run(subject).await,
            Self::Chaos(scenario) => scenario.run(subject).await,
            Self::ScaleOut(scenario) => scenario.run(subject).await,
            Self::Kinds(scenario) => scenario.run(subject).await,
            Self::Features(scenario) => scenario.run(subject).await,
            Self::Commands(scenario) => scenario.run(subject),
        }
    }
}

async fn inside_cluster(subject: Subject, command: &[String]) -> anyhow::Result<ExitCode> {
    let plane =
        ControlPlane::start(Options { crds: subject.crds.or(Options::default().crds), ..Options::default() }).await?;
    let _kubelet = Kubelet::start(&plane.admin().await?, true).await;
    let mut inside = Command::new(&command[0]);
    inside.args(&command[1..]).env("KUBECONFIG", plane.kubeconfig("admin")?).env("KUBECACHEDIR", plane.path("cache"));
    let status = tokio::process::Command::from(inside).status().await?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
