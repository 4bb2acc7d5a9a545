//! Load and fault runs, each of which prints its figures.

pub mod burst;
pub mod chaos;
pub mod commands;
pub mod executors;
pub mod failover;
pub mod features;
pub mod footprint;
pub mod kinds;
pub mod namespaces;
pub mod neighbours;
mod rig;
pub mod scale_out;
pub mod soak;
pub mod summary;
mod timer;

use std::time::Duration;

pub use rig::Subject;

/// Named figures, in the order that they were measured.
#[derive(Debug, Default)]
pub struct Figures(pub Vec<(String, f64)>);

impl Figures {
    /// Prints the figure at once, since a run can be long.
    pub fn add(&mut self, name: impl Into<String>, value: f64) {
        let name = name.into();
        println!("{name:<72} {value:>10.2}");
        self.0.push((name, value));
    }

    pub fn get(&self, name: &str) -> f64 {
        self.0.iter().find(|(known, _)| known == name).map_or(f64::NAN, |(_, value)| *value)
    }
}

pub fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// The nearest-rank percentile, in milliseconds.
pub fn percentile(samples: impl IntoIterator<Item = Duration>, percent: usize) -> f64 {
    let mut sorted = Vec::from_iter(samples);
    sorted.sort();
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).map_or(f64::NAN, |sample| millis(*sample))
}
