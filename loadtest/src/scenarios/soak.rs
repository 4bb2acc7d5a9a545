//! A steady churn of applications that run, finish and expire, to see whether memory stays flat.

use std::time::{Duration, Instant};

use serde_json::json;

use super::rig::Rig;
use super::{Figures, Subject};
use crate::fixtures::{self, with};

#[derive(Clone, Debug, clap::Args)]
pub struct Soak {
    #[arg(long, default_value_t = 20)]
    pub minutes: u32,
    /// Applications a second.
    #[arg(long, default_value_t = 10)]
    pub rate: u32,
}

impl Soak {
    pub async fn run(&self, subject: &Subject) -> anyhow::Result<Figures> {
        let (rig, mut figures) = (Rig::start(subject).await?, Figures::default());
        rig.api.new_namespace("soak").await?;
        let (operator, began) = (subject.start(&rig.plane)?, Instant::now());
        let (mut ticks, mut created) = (tokio::time::interval(Duration::from_secs(1) / self.rate), 0);
        for minute in 1..=self.minutes {
            while began.elapsed() < Duration::from_secs(60) * minute {
                ticks.tick().await;
                created += 1;
                // One in ten fails, which writes a Warning and a larger status.
                let application =
                    fixtures::timed_application(&format!("app-{created}"), 1000, i32::from(created % 10 == 0));
                rig.create(
                    "soak",
                    &with(application, json!({"spec": {"applicationTolerations": {"ttlAfterStopMillis": 5000}}})),
                )
                .await?;
            }
            figures.add(format!("minute {minute}: resident memory, MiB"), operator.resident_mib());
        }
        figures.add("lives", rig.finished() as f64);
        Ok(figures)
    }
}
