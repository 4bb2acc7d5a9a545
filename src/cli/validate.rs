//! `firesteel validate`: everything that `render` checks, reported by file, line and field.

use std::fmt::Write;
use std::process::ExitCode;

use serde_json::json;

use super::input::{Files, Input};
use super::output::{self, Format};
use super::render::{NOTHING_FOUND, Renderer, locate};
use super::{FOUND_FAULT, SettingsArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// The namespace of objects that name none.
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// Print the findings as data.
    #[arg(short, long, value_enum)]
    output: Option<Format>,
    /// Fail on warnings too.
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (Input { documents, mut complaints }, settings) = (self.files.read()?, self.settings.settings()?);
        let renderer = Renderer::new(&settings, &self.namespace, &documents);
        let checked: Vec<_> =
            documents.iter().filter_map(|document| Some((document, renderer.render(&document.value)?.1))).collect();
        if checked.is_empty() && complaints.is_empty() {
            complaints.push(NOTHING_FOUND.into());
        }

        let mut text: String = complaints.iter().map(|complaint| format!("error: {complaint}\n")).collect();
        let mut data: Vec<_> =
            complaints.iter().map(|complaint| json!({"severity": "error", "message": complaint})).collect();
        for (document, findings) in &checked {
            for (severity, found) in [("error", &findings.errors), ("warning", &findings.warnings)] {
                for invalid in found {
                    writeln!(text, "{severity}: {}", locate(document, invalid))?;
                    let (file, line, object) = (document.file(), document.line(&invalid.field), document.title());
                    data.push(json!({"severity": severity, "file": file, "line": line, "object": object, "field": invalid.field, "message": invalid.problem}));
                }
            }
        }
        let valid = checked
            .iter()
            .filter(|(_, findings)| findings.errors.is_empty() && (!self.strict || findings.warnings.is_empty()))
            .count();
        match self.output {
            Some(format) => format.print(&json!({"checked": checked.len(), "valid": valid, "findings": data}))?,
            None => output::print(&format!("{text}{valid} of {} manifests are valid\n", checked.len()))?,
        }
        Ok(if valid == checked.len() && complaints.is_empty() { ExitCode::SUCCESS } else { FOUND_FAULT })
    }
}
