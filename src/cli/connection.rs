//! Reaching the cluster, with `kubectl`'s flags.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::api::{KINDS, SHORT_NAMES};
use crate::runtime::{Client, Error, Resource};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig's namespace by default.
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use.
    #[arg(long)]
    context: Option<String>,
    /// A kubeconfig to use in place of $KUBECONFIG.
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl Connection {
    /// A client, and the namespace to work in.
    pub async fn open(&self) -> anyhow::Result<(Client, String)> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let config = async {
            anyhow::Ok(match &self.kubeconfig {
                Some(path) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
                None if self.context.is_some() => kube::Config::from_kubeconfig(&options).await?,
                None => kube::Config::infer().await?,
            })
        };
        let client = Client::new(
            config.await.context("no cluster to connect to; set KUBECONFIG, --kubeconfig or --context")?,
            Duration::from_secs(60),
        )?;
        let namespace = self.namespace.clone().unwrap_or_else(|| client.default_namespace().into());
        Ok((client, namespace))
    }
}

pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let result = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work);
    // Here the server's own words go only to the person whose request it was.
    result
        .map_err(|error| error.downcast::<Error>().map_or_else(|other| other, |error| anyhow::anyhow!(error.detail())))
}

/// A kind as `kubectl` lets one spell it.
pub fn kind_named(word: &str) -> anyhow::Result<Resource> {
    let word = word.split('.').next().unwrap_or_default().to_lowercase();
    let mut kinds = KINDS.into_iter().zip(SHORT_NAMES);
    let found = kinds.find(|(kind, short)| [kind.plural, &kind.kind.to_lowercase(), short].contains(&word.as_str()));
    found.map(|(kind, _)| *kind).with_context(|| format!("{word} is not a kind; use one of {}", SHORT_NAMES.join(", ")))
}

/// Splits `[KIND/]NAME`.
pub fn kind_and_name(target: &str) -> anyhow::Result<(Option<Resource>, &str)> {
    target.split_once('/').map_or(Ok((None, target)), |(kind, name)| Ok((Some(kind_named(kind)?), name)))
}
