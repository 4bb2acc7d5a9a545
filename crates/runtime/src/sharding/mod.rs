//! Divides objects between replicas. It knows nothing of Spark.
//!
//! An object's name gives it a [`Slot`], a slot belongs to a shard, and each shard has a Lease
//! whose holder does its work. Leases cannot fence a write, so they only divide the work: no
//! guarantee about drivers depends on them.

mod lease;
mod length;
mod member;
pub(crate) mod owner;
mod ownership;
mod placement;
mod protocol;
mod request;
mod retries;
#[cfg(test)]
mod simulation;

pub use firesteel_k8s::slot::Slot;
pub(crate) use lease::ROLLOUT_FROM_LABEL;
pub use lease::{Heartbeat, INSTALL_LABEL, MemberLease, Ring, Rollout, Roster, Selection, Standing};
pub use member::Member;
pub use ownership::{Grant, Report, ShardOwnership};
pub use protocol::Exit;
