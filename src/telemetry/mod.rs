//! Logs, metrics, traces and probes.

pub mod metrics;
pub mod redact;
pub mod server;
pub mod traces;

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

use crate::config::Settings;

/// Starts logging and, if the environment asks for it, exporting traces.
pub fn start(settings: &Settings) -> anyhow::Result<Option<traces::Exporter>> {
    let level = settings.log_level;
    // Libraries stay silent, since some log whole requests. The exporter's complaints are worth having.
    let logged = filter_fn(move |site| match site.target().split([':', '_', '-']).next() {
        _ if site.is_span() => false,
        Some("firesteel") => *site.level() <= level,
        Some("opentelemetry") => *site.level() <= Level::WARN,
        _ => false,
    });
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match settings.json_logs {
        true => lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
        false => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
    };

    let exporter = traces::Exporter::from_environment(settings)?;
    let spans = exporter.as_ref().map(|exporter| {
        let layer = tracing_opentelemetry::layer().with_tracer(exporter.tracer());
        let layer = layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        layer
            .with_context_activation(false)
            .with_filter(filter_fn(|site| site.is_span() && site.target().starts_with("firesteel")))
    });
    tracing_subscriber::registry().with(lines.with_filter(logged)).with(spans).try_init()?;
    Ok(exporter)
}
