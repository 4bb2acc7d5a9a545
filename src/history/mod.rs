//! `SparkHistoryServer`: a Deployment with a Service and, if asked for, an Ingress and a claim.

mod build;
mod reconcile;

pub use build::{EventLog, Server};
pub use reconcile::HistoryServers;
