//! The commands that need no cluster, and a clock for those that do.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::ensure;

use super::{Figures, Subject, millis};

const OURS: &str = include_str!("../../../examples/python-with-retries.yaml");
const KUBEFLOWS: &str = "\
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: job}
spec:
  {type: Python, image: spark, mainApplicationFile: 'local:///job.py', driver: {memory: 1g}, executor: {instances: 2}}
";

#[derive(Clone, Debug, clap::Args)]
pub struct Commands {
    #[arg(long, value_delimiter = ',', default_value = "1,1000,10000")]
    pub manifests: Vec<usize>,
}

impl Commands {
    pub fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let (file, mut figures) = (tempfile::NamedTempFile::new()?, Figures::default());
        for &count in &self.manifests {
            for (command, manifest) in [("render", OURS), ("validate", OURS), ("convert", KUBEFLOWS)] {
                std::fs::write(&file, vec![manifest; count].join("---\n"))?;
                let took = time(subject, Path::new("/nonexistent"), &[command, "-f", &file.path().to_string_lossy()])?;
                figures.add(format!("{count} manifests: firesteel {command}, ms"), took);
            }
        }
        Ok(figures)
    }
}

/// Times the commands that read a cluster, where `application` is one of `count` in `namespace`.
pub(super) fn on_cluster(
    subject: &Subject,
    kubeconfig: &Path,
    (namespace, application): (&str, &str),
    count: usize,
    figures: &mut Figures,
) -> anyhow::Result<()> {
    let rollout = ["rollout", "track=canary", "--percent=10", "--dry-run", "-n", namespace];
    for arguments in
        [&["why", application, "-n", namespace][..], &["list", "-n", namespace], &["shards", "-A"], &rollout]
    {
        figures.add(
            format!("{count} applications: firesteel {}, ms", arguments[0]),
            time(subject, kubeconfig, arguments)?,
        );
    }
    Ok(())
}

/// The best of three runs, in milliseconds.
pub(super) fn time(subject: &Subject, kubeconfig: &Path, arguments: &[&str]) -> anyhow::Result<f64> {
    let mut best = f64::MAX;
    for _ in 0..3 {
        let (mut command, began) = (Command::new(&subject.binary), Instant::now());
        let output = command.args(arguments).env("KUBECONFIG", kubeconfig).stdout(Stdio::null()).output()?;
        ensure!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        best = best.min(millis(began.elapsed()));
    }
    Ok(best)
}
