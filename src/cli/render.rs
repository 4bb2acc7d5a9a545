//! `firesteel render`: what the operator would create.

use std::process::ExitCode;

use serde_json::json;

use super::input::{Document, Files, Input};
use super::output::Format;
use super::renderer::Renderer;
use super::schema::Findings;
use super::{FOUND_FAULT, SettingsArgs};
use crate::invalid::Invalid;
use crate::runtime::Manifest;

#[derive(clap::Args)]
pub struct Args {
    #[arg(short, long, value_enum, default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    manifests: Manifests,
}

/// The flags that `render` and `validate` share.
#[derive(clap::Args)]
pub struct Manifests {
    #[command(flatten)]
    files: Files,
    /// The namespace of objects that name none.
    #[arg(short, long, default_value = "default")]
    namespace: String,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Manifests {
    /// Renders each document of Firesteel's kinds. Returns the complaints that are about none of them.
    pub fn render_each(&self, mut take: impl FnMut(&Document, Vec<Manifest>, Findings)) -> anyhow::Result<Vec<String>> {
        let (Input { documents, mut complaints }, settings) = (self.files.read()?, self.settings.settings()?);
        let renderer = Renderer::new(&settings, &self.namespace, &documents);
        let mut is_empty = true;
        for document in &documents {
            let Some((manifests, findings)) = renderer.render(&document.value) else { continue };
            is_empty = false;
            take(document, manifests, findings);
        }
        if is_empty && complaints.is_empty() {
            complaints.push(
                "the input has no SparkApplication, SparkCluster, SparkHistoryServer or ScheduledSparkApplication"
                    .into(),
            );
        }
        Ok(complaints)
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (mut items, mut errors) = (Vec::new(), Vec::new());
        let complaints = self.manifests.render_each(|document, manifests, findings| {
            findings.warnings.iter().for_each(|warning| eprintln!("warning: {}", locate(document, warning)));
            errors.extend(findings.errors.iter().map(|error| locate(document, error)));
            items.extend(manifests.into_iter().map(|manifest| manifest.body));
        })?;
        if !complaints.is_empty() || !errors.is_empty() {
            complaints.iter().chain(&errors).for_each(|complaint| eprintln!("error: {complaint}"));
            return Ok(FOUND_FAULT);
        }
        let mut list = json!({"apiVersion": "v1", "kind": "List"});
        list["items"] = items.into();
        self.output.print(&list)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn locate(document: &Document, invalid: &Invalid) -> String {
    format!("{}:{}: {}: {invalid}", document.file(), document.line(&invalid.field), document.title())
}
