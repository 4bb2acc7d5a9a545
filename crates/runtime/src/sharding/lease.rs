//! The two kinds of Lease, as stored: a heartbeat for each member, and one for each shard.
//!
//! Labels say which install and ring a Lease belongs to. Only a heartbeat is renewed. A shard's Lease
//! names its holder, and counts for as long as that holder's heartbeat exists.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use firesteel_k8s::json::{digest, from_typed};
use firesteel_k8s::selector::Selector;
use firesteel_k8s::slot::Shards;
use firesteel_k8s::{Invalid, LEASES, Manifest, Object, StringMap, invalid};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde::{Deserialize, Serialize};

use crate::clock;

pub const INSTALL_LABEL: &str = "firesteel.dev/install";
/// On a canary's heartbeats, and on the record of a rollout: the install that gives the work.
pub(crate) const ROLLOUT_FROM_LABEL: &str = "firesteel.dev/rollout-from";
const RING_LABEL: &str = "firesteel.dev/ring";
const SHARD_LABEL: &str = "firesteel.dev/shard";
const MEMBER_LABEL: &str = "firesteel.dev/member";
/// The annotation in which a member publishes its [`Heartbeat`] as JSON.
const MEMBER_ANNOTATION: &str = "firesteel.dev/member";

/// The replicas that agree on what they serve. Any change here starts a new ring.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ring {
    pub install: String,
    pub selector: String,
    /// The namespaces are sorted. None at all means the whole cluster.
    pub namespaces: Vec<String>,
    pub shard_count: u16,
    /// The APIs that it serves, sorted. None at all means the operator's default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Standing {
    Serving,
    /// Its watches or workers are stuck, so it keeps shards only if no other member can have them.
    Impaired,
    Leaving,
    /// A standing that only a newer release knows. Such a member keeps its shards, and is given no more.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(name) => f.write_str(name),
            known => write!(f, "{known:?}"),
        }
    }
}

/// A canary's request for a share of another install's new objects.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// The name of an install in the same namespace.
    pub from: String,
    /// The label that sends an object to the canary.
    pub key: String,
    pub value: String,
    pub percent: u8,
    /// The kinds that the canary serves, each as `PLURAL.GROUP`.
    pub resources: Vec<String>,
    /// Whether the API server forbids one of its watches, so that work sent to it could be left undone.
    #[serde(default)]
    pub is_forbidden: bool,
}

/// What a member publishes about itself. Unknown fields are ignored, and what it serves has no default.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Heartbeat {
    pub version: String,
    pub ring: Ring,
    pub standing: Standing,
    /// The shards that it has cached, and so could lead at once.
    #[serde(default)]
    pub warm: Shards,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
}

impl Heartbeat {
    fn of(lease: &Object) -> Result<Self, Invalid> {
        let json = lease.annotation(MEMBER_ANNOTATION).ok_or_else(|| Invalid::new(MEMBER_ANNOTATION, "is missing"))?;
        let heartbeat: Self = invalid::decode_json(MEMBER_ANNOTATION, json)?;
        if !(1..=256).contains(&heartbeat.ring.shard_count) {
            return Err(Invalid::new(format!("{MEMBER_ANNOTATION}.ring.shardCount"), "is not from 1 to 256"));
        }
        if let Err(problem) = heartbeat.ring.selector.parse::<Selector>() {
            return Err(Invalid::new(format!("{MEMBER_ANNOTATION}.ring.selector"), problem));
        }
        Ok(heartbeat)
    }
}

pub struct MemberLease {
    pub lease: Rc<Object>,
    pub heartbeat: Result<Heartbeat, Invalid>,
    pub duration: Duration,
    /// This is by the member's own clock, so it is only shown to people and never decides an expiry.
    pub renewed: Option<Timestamp>,
}

pub struct ShardLease {
    pub lease: Rc<Object>,
    /// The holder's identity, which is empty once the shard is released.
    pub holder: String,
}

/// One ring's Leases.
#[derive(Default)]
pub struct Roster {
    /// The heartbeats, by the identity of their members.
    pub members: BTreeMap<String, MemberLease>,
    pub shards: BTreeMap<u8, ShardLease>,
}

impl Roster {
    /// Sorts the Leases of one install by their ring's digest.
    pub fn by_ring<'a>(leases: impl IntoIterator<Item = &'a Rc<Object>>) -> BTreeMap<String, Self> {
        let mut rings = BTreeMap::<String, Self>::new();
        for lease in leases {
            let Some(ring) = lease.label(RING_LABEL) else { continue };
            let roster = rings.entry(ring.into()).or_default();
            if let Some(shard) = lease.label(SHARD_LABEL).and_then(|shard| shard.parse().ok()) {
                roster.add_shard(shard, lease);
            } else if lease.label(MEMBER_LABEL).is_some() && !lease.is_terminating() {
                roster.add_member(lease);
            }
        }
        rings
    }

    fn add_shard(&mut self, shard: u8, lease: &Rc<Object>) {
        // A Lease with another shard's label is left out, and so gets repaired.
        if !lease.name().ends_with(&format!("-shard-{shard}")) {
            return;
        }
        let holder = match lease.spec::<LeaseSpec>() {
            Ok(LeaseSpec { holder_identity: Some(holder), .. }) => holder,
            // A Lease that cannot be read names no leader, so the next one to acquire it rewrites it.
            Ok(_) | Err(_) => String::new(),
        };
        self.shards.insert(shard, ShardLease { lease: lease.clone(), holder });
    }

    fn add_member(&mut self, lease: &Rc<Object>) {
        let spec = match lease.spec::<LeaseSpec>() {
            Ok(spec) => spec,
            Err(problem) => {
                // It is reported as unreadable, and with no duration its peers revoke it at once.
                let member = MemberLease {
                    lease: lease.clone(),
                    heartbeat: Err(problem),
                    duration: Duration::ZERO,
                    renewed: None,
                };
                self.members.insert(lease.name().into(), member);
                return;
            }
        };
        let member = MemberLease {
            lease: lease.clone(),
            heartbeat: Heartbeat::of(lease),
            duration: Duration::from_secs(spec.lease_duration_seconds.unwrap_or(0).max(0) as u64),
            renewed: spec.renew_time.map(|time| time.0),
        };
        self.members.insert(spec.holder_identity.unwrap_or_default(), member);
    }

    /// A shard's holder counts for as long as its heartbeat exists.
    pub fn leader(&self, shard: u8) -> Option<&str> {
        self.shards.get(&shard).map(|lease| lease.holder.as_str()).filter(|holder| self.members.contains_key(*holder))
    }
}

/// Which objects a ring serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// None at all means the whole cluster.
    namespaces: BTreeSet<String>,
    /// One that this release cannot parse selects nothing.
    selector: Option<Selector>,
}

impl Selection {
    pub fn covers(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.contains(namespace)
    }

    pub fn includes(&self, namespace: &str, labels: &StringMap) -> bool {
        self.covers(namespace) && self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }
}

impl Ring {
    pub fn selection(&self) -> Selection {
        Selection { namespaces: self.namespaces.iter().cloned().collect(), selector: self.selector.parse().ok() }
    }

    pub fn digest(&self) -> String {
        let parts = [self.selector.clone(), self.namespaces.join(","), self.shard_count.to_string()];
        digest(&[&parts[..], &self.apis].concat().join("\n"), 8)
    }

    pub(super) fn heartbeat_name(&self, token: &str) -> String {
        format!("{}-{}-member-{token}", self.install, self.digest())
    }

    pub(super) fn heartbeat_lease(
        &self,
        token: &str,
        identity: &str,
        heartbeat: &Heartbeat,
        duration: Duration,
    ) -> Manifest {
        let spec = LeaseSpec {
            holder_identity: Some(identity.into()),
            lease_duration_seconds: Some(duration.as_secs().try_into().unwrap_or(i32::MAX)),
            renew_time: Some(MicroTime(clock::now())),
            ..LeaseSpec::default()
        };
        let mut lease = self.lease(&self.heartbeat_name(token), (MEMBER_LABEL, token), spec);
        lease.annotate([(MEMBER_ANNOTATION, from_typed(heartbeat).to_string())]);
        lease.label(heartbeat.rollout.iter().map(|rollout| (ROLLOUT_FROM_LABEL, rollout.from.as_str())));
        lease
    }

    pub(super) fn shard_lease(&self, shard: u8, holder: Option<&str>) -> Manifest {
        let mut spec = LeaseSpec::default();
        if let Some(holder) = holder {
            spec.holder_identity = Some(holder.into());
            spec.acquire_time = Some(MicroTime(clock::now()));
        }
        self.lease(&self.shard_name(shard), (SHARD_LABEL, &shard.to_string()), spec)
    }

    pub(super) fn shard_name(&self, shard: u8) -> String {
        format!("{}-{}-shard-{shard}", self.install, self.digest())
    }

    /// Whether a shard's Lease has the labels by which members find it.
    pub(super) fn labels_shard(&self, shard: u8, lease: &Object) -> bool {
        let wanted =
            [(INSTALL_LABEL, self.install.clone()), (RING_LABEL, self.digest()), (SHARD_LABEL, shard.to_string())];
        wanted.iter().all(|(key, value)| lease.label(key) == Some(value))
    }

    fn lease(&self, name: &str, role: (&str, &str), spec: LeaseSpec) -> Manifest {
        let mut lease = Manifest::typed(LEASES, name, &Lease { spec: Some(spec), ..Lease::default() });
        lease.label([(INSTALL_LABEL, self.install.as_str()), (RING_LABEL, &self.digest()), role]);
        lease
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_shards_lease_has_the_six_digits_that_the_api_server_demands_and_is_empty_once_released() {
        let held = Ring::default().shard_lease(3, Some("me"));
        let time = held.body["spec"]["acquireTime"].as_str().unwrap();
        assert_eq!(time, format!("{:.6}", time.parse::<Timestamp>().unwrap()));
        assert_eq!(held.body["spec"], json!({"holderIdentity": "me", "acquireTime": time}));
        assert_eq!(Ring::default().shard_lease(3, None).body["spec"], json!({}));
    }
}
