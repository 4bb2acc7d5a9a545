//! Firesteel, a sharded Kubernetes operator for Apache Spark. `docs/architecture.md` is the map.
//!
//! This library exists for the `firesteel` binary and its tests, and has no stable API.

pub mod api;
mod application;
pub mod cli;
mod cluster;
mod config;
mod history;
mod invalid;
mod json;
mod manifests;
mod operator;
pub mod runtime;
mod schedule;
pub mod sharding;
mod spark;
mod telemetry;
mod time;
mod workload;
