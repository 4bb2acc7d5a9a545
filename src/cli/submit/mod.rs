//! `firesteel submit`: creates an application, and follows it to its end.

mod arguments;
mod log;
mod progress;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use serde_json::Value;

use super::connection::Connection;
use super::input::{Files, Input};
use super::output::{self, Format};
use super::render::locate;
use super::renderer::Renderer;
use super::{COULD_NOT_RUN, key_and_value};
use crate::api::{APPLICATIONS, keys};
use crate::config::Settings;
use crate::json::Edit;
use crate::runtime::Manifest;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// A manifest with one SparkApplication, or - for standard input.
    #[arg(short = 'f', long = "filename", value_name = "FILE", conflicts_with = "SparkSubmit")]
    file: Option<PathBuf>,
    /// A label for the application, such as the one that an install selects.
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_parser = key_and_value, value_delimiter = ',')]
    labels: Vec<(String, String)>,
    /// Print the application's name and exit, without waiting.
    #[arg(short, long)]
    detach: bool,
    /// Print the manifest, and create nothing.
    #[arg(long)]
    dry_run: bool,
    /// The format for --dry-run, or to print the created object with --detach.
    #[arg(short, long, value_enum)]
    output: Option<Format>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    spark_submit: arguments::SparkSubmit,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let Some(mut body) = self.manifest()? else { return Ok(COULD_NOT_RUN.into()) };
        body["metadata"]["labels"].merge(self.labels.clone());
        if let Ok(header) = std::env::var("TRACEPARENT") {
            body["metadata"]["annotations"][keys::TRACEPARENT].or_set(header);
        }
        match (self.connection.namespace.as_deref(), body["metadata"]["namespace"].as_str()) {
            (Some(flag), Some(own)) if flag != own => {
                bail!("the application is for the namespace {own}, but --namespace is {flag}")
            }
            (flag, _) => body["metadata"]["namespace"].or_set(flag),
        }
        body.drop_nulls();
        if self.dry_run {
            return self.output.unwrap_or(Format::Yaml).print(&body).map(|()| ExitCode::SUCCESS);
        }

        let (client, namespace) = self.connection.open().await?;
        body["metadata"]["namespace"].or_set(namespace);
        body["apiVersion"] = APPLICATIONS.api_version.into();
        let created = client.create(&Manifest { resource: APPLICATIONS, body }).await?;
        if !self.detach {
            return progress::follow(&client, created).await;
        }
        match self.output {
            Some(format) => {
                format.print(&client.get::<Value>(&APPLICATIONS, &created.key()).await?.unwrap_or_default())?
            }
            None => output::print(&format!("{}\n", created.name()))?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// `None` once its faults are printed.
    fn manifest(&self) -> anyhow::Result<Option<Value>> {
        let Some(path) = &self.file else { return self.spark_submit.manifest().map(Some) };
        let (Input { documents, mut complaints }, settings) =
            (Files { paths: vec![path.clone()] }.read()?, Settings::default());
        match &documents[..] {
            [only] if only.value["kind"] == APPLICATIONS.kind => {
                // Only its shape: the install's own settings may supply what it lacks.
                complaints.extend(
                    Renderer::new(&settings, "default", &[])
                        .check(&only.value)
                        .into_iter()
                        .flat_map(|(_, it)| it.errors)
                        .map(|it| locate(only, &it)),
                );
            }
            _ if complaints.is_empty() => {
                bail!("{} must hold one SparkApplication and nothing else; use kubectl for the rest", path.display())
            }
            _ => {}
        }
        complaints.iter().for_each(|complaint| eprintln!("error: {complaint}"));
        Ok(documents.into_iter().next().filter(|_| complaints.is_empty()).map(|document| document.value))
    }
}
