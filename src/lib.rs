//! Firesteel, a sharded Kubernetes operator for Apache Spark. `docs/architecture.md` is the map.
//!
//! This library exists for the `firesteel` binary and its tests, and has no stable API.

pub mod cli;
mod config;
mod operator;
mod reconcilers;
mod telemetry;
mod time_zones;
pub mod tls;

pub use firesteel_api as api;
pub use firesteel_runtime as runtime;
pub use firesteel_runtime::sharding;
