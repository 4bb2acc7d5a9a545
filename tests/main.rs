//! Firesteel's behaviour, through its binary, on a real API server. One file for each behaviour.
//!
//! The tests share one control plane, and each has a namespace and replicas of its own.

mod support;

mod access;
mod clusters;
mod configuration;
mod disruption;
mod edits;
mod history_servers;
mod installs;
mod isolation;
mod lifecycle;
mod load;
mod once;
mod quota;
mod restarts;
mod schedules;
mod sharding;
mod spark_submit;
mod suspend;
mod takeover;
mod telemetry;
mod templates;
mod waiting;
mod watches;
