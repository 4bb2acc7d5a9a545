//! Runs a scenario on a control plane of its own, and prints the figures.

use std::process::{Command, ExitCode};

use clap::{Parser, Subcommand};
use loadtest::control_plane::{ControlPlane, Options};
use loadtest::kubelet::Kubelet;
use loadtest::scenarios::{Subject, burst, chaos, commands, failover, footprint, kinds, scale_out, soak};

/// Measures a Spark operator on a real local control plane with a simulated kubelet.
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    subject: Subject,
    #[command(subcommand)]
    scenario: Scenario,
}

#[derive(Subcommand)]
enum Scenario {
    /// Throughput, latency, requests, CPU and memory. Works for any operator.
    Burst(burst::Burst),
    /// Memory and start-up time with many finished applications or executors. Works for any operator.
    Footprint(footprint::Footprint),
    /// Memory through a long churn. Works for any operator.
    Soak(soak::Soak),
    /// How long objects go unserved when replicas come, go and fail.
    Failover(failover::Failover),
    /// Every kind under random faults, with the invariants checked.
    Chaos(chaos::Chaos),
    /// The same burst on different numbers of replicas, or through a slow API server.
    ScaleOut(scale_out::ScaleOut),
    /// The other kinds, deletion, TTLs, many namespaces and the commands.
    Kinds(kinds::Kinds),
    /// The commands that need no cluster.
    Commands(commands::Commands),
    /// Starts only the control plane and the kubelet, and runs a command with KUBECONFIG set.
    Cluster {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let Cli { subject, scenario } = Cli::parse();
    match scenario {
        Scenario::Burst(scenario) => scenario.run(&subject).await?,
        Scenario::Footprint(scenario) => scenario.run(&subject).await?,
        Scenario::Soak(scenario) => scenario.run(&subject).await?,
        Scenario::Failover(scenario) => scenario.run(&subject).await?,
        Scenario::Chaos(scenario) => scenario.run(&subject).await?,
        Scenario::ScaleOut(scenario) => scenario.run(&subject).await?,
        Scenario::Kinds(scenario) => scenario.run(&subject).await?,
        Scenario::Commands(scenario) => scenario.run(&subject)?,
        Scenario::Cluster { command } => {
            let plane =
                ControlPlane::start(Options { crds: subject.crds.or(Options::default().crds), ..Options::default() })
                    .await?;
            let _kubelet = Kubelet::start(&plane.admin().await?, true).await;
            let mut inside = Command::new(&command[0]);
            inside
                .args(&command[1..])
                .env("KUBECONFIG", plane.kubeconfig("admin")?)
                .env("KUBECACHEDIR", plane.path("cache"));
            let status = tokio::process::Command::from(inside).status().await?;
            return Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
    };
    Ok(ExitCode::SUCCESS)
}
