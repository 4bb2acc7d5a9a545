//! `firesteel validate`: everything that `render` checks, reported by file, line and field.

use std::process::ExitCode;

use serde_json::json;

use super::FOUND_FAULT;
use super::output::{self, Format};
use super::render::{Manifests, locate};

#[derive(clap::Args)]
pub struct Args {
    /// Print the findings as data.
    #[arg(short, long, value_enum)]
    output: Option<Format>,
    /// Fail on warnings too.
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    manifests: Manifests,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (mut lines, mut data, mut checked, mut valid) = (Vec::new(), Vec::new(), 0, 0);
        let complaints = self.manifests.render_each(|document, _, findings| {
            checked += 1;
            valid += usize::from(findings.errors.is_empty() && (!self.strict || findings.warnings.is_empty()));
            for (severity, found) in [("error", &findings.errors), ("warning", &findings.warnings)] {
                for invalid in found {
                    lines.push(format!("{severity}: {}\n", locate(document, invalid)));
                    let (file, line, object) = (document.file(), document.line(&invalid.field), document.title());
                    data.push(json!({"severity": severity, "file": file, "line": line, "object": object, "field": invalid.field, "message": invalid.problem}));
                }
            }
        })?;
        lines.splice(..0, complaints.iter().map(|complaint| format!("error: {complaint}\n")));
        data.splice(..0, complaints.iter().map(|complaint| json!({"severity": "error", "message": complaint})));
        match self.output {
            Some(format) => format.print(&json!({"checked": checked, "valid": valid, "findings": data}))?,
            None => output::print(&format!("{}{valid} of {checked} manifests are valid\n", lines.concat()))?,
        }
        Ok(if valid == checked && complaints.is_empty() { ExitCode::SUCCESS } else { FOUND_FAULT })
    }
}
