//! The lease protocol, with no I/O and no clock of its own.
//!
//! - A member renews one heartbeat. A shard's Lease counts while its holder's heartbeat exists.
//! - A peer that sees no renewal for a whole lease duration, on its own clock, revokes the
//!   heartbeat by deleting that exact version. The holder has stopped writing by then.
//! - A holder lets go only once the next leader has the shard cached and its own work is drained.
//! - A member leads a shard from the reply to its own conditional write, and from nothing else.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;

use super::lease::MemberLease;
use super::placement::place;
use super::{Heartbeat, Ring, Roster, Shards, Standing};
use crate::runtime::{Error, Manifest, Object};

/// How long a leaving member waits for its successors' caches.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(10);
/// How long a shard waits for work under way. What is cut short, the next leader finishes.
const DRAIN_PATIENCE: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(200);
/// Shard writes in flight. Each takes a connection.
const PARALLEL_WRITES: usize = 8;

/// What the protocol needs to know of its own replica.
#[derive(Clone, Debug, Default)]
pub struct Local {
    pub warm: Shards,
    pub busy: Shards,
    pub impaired: bool,
    pub leaving: bool,
}

#[derive(Clone, Debug)]
pub enum Call {
    /// Creates the Lease or, if it has a UID and a version, replaces that version.
    Put(Manifest),
    Get(String),
    /// Deletes exactly this version.
    Delete(Rc<Object>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Renew,
    /// Finds out whether a renewal that failed was lost, or the heartbeat revoked.
    Check,
    Resign,
    Acquire(u8),
    Release(u8),
    /// Revokes a silent member, or removes a Lease that nobody needs.
    Remove(Rc<str>),
}

#[derive(Clone, Debug)]
pub struct Request {
    pub purpose: Purpose,
    pub call: Call,
    sent: Instant,
    token: String,
}

pub struct Protocol {
    ring: Ring,
    host: String,
    duration: Duration,
    rng: fastrand::Rng,
    /// Random, and new after a revocation, so that no old Lease names this member.
    token: String,
    /// The heartbeat as last confirmed.
    own: Option<Object>,
    in_doubt: bool,
    published: Option<Heartbeat>,
    /// When the last renewal that succeeded was sent.
    renewed: Option<Instant>,
    /// Since when the heartbeat has been valid without a break.
    connected: Option<Instant>,
    leaving_since: Option<Instant>,
    has_left: bool,
    /// For each heartbeat by name: its version, and when that was first seen.
    sightings: HashMap<Rc<str>, (u64, Instant)>,
    in_flight: HashSet<Purpose>,
    resting: HashMap<Purpose, Instant>,
    pub leading: Shards,
    /// With when each began to drain.
    pub draining: BTreeMap<u8, Instant>,
    /// The shards to cache: those led, and those on their way here.
    pub wanted: Shards,
    pub leaderless: usize,
    pub members: usize,
}

impl Protocol {
    pub fn new(ring: Ring, host: String, duration: Duration, mut rng: fastrand::Rng) -> Self {
        Self {
            ring,
            host,
            duration,
            token: new_token(&mut rng),
            rng,
            own: None,
            in_doubt: false,
            published: None,
            renewed: None,
            connected: None,
            leaving_since: None,
            has_left: false,
            sightings: HashMap::new(),
            in_flight: HashSet::new(),
            resting: HashMap::new(),
            leading: Shards::new(),
            draining: BTreeMap::new(),
            wanted: Shards::new(),
            leaderless: 0,
            members: 0,
        }
    }

    pub fn identity(&self) -> String {
        format!("{}_{}", self.host, self.token)
    }

    /// Writing must stop by then. The last fifth of the duration is for requests under way, and
    /// for clocks that run at different speeds.
    pub fn valid_until(&self) -> Option<Instant> {
        self.renewed.map(|sent| sent + self.duration * 4 / 5)
    }

    pub fn has_left(&self) -> bool {
        self.has_left
    }

    /// When to step again if nothing happens.
    pub fn next_wake(&self, now: Instant) -> Instant {
        let expiries = self
            .sightings
            .values()
            .map(|(_, seen)| self.connected.map_or(*seen, |since| since.max(*seen)) + self.duration);
        let times = expiries
            .chain(self.resting.values().copied())
            .chain(self.renewal_due())
            .chain(self.draining.values().map(|since| *since + DRAIN_PATIENCE));
        times.filter(|time| *time > now).fold(now + self.duration / 5, Instant::min)
    }

    /// Decides on a consistent snapshot of the install's Leases, which has this member's own writes.
    pub fn step(&mut self, leases: &[Rc<Object>], local: &Local, now: Instant) -> Vec<Request> {
        self.resting.retain(|_, until| *until > now);
        if local.leaving {
            self.leaving_since.get_or_insert(now);
        }
        let mut rings = Roster::by_ring(leases);
        self.note_sightings(&rings, now);
        let roster = rings.remove(&self.ring.digest()).unwrap_or_default();
        let me = self.identity();
        self.leading.retain(|shard| roster.leader(*shard) == Some(&me));
        self.members = roster.members.len();
        self.leaderless = self.shards().filter(|shard| roster.leader(*shard).is_none()).count();

        let mut calls = Vec::new();
        if self.valid_until().is_some_and(|until| now < until) && roster.members.contains_key(&me) {
            self.revoke_silent(rings.values().chain([&roster]), now, &mut calls);
            self.move_shards(&roster, local, now, &mut calls);
            let abandoned =
                rings.values().filter(|other| other.members.is_empty()).flat_map(|other| other.shards.values());
            calls.extend(abandoned.map(|shard| removal(&shard.lease)));
        }
        let is_done = local.leaving && calls.is_empty() && self.leading.is_empty() && self.in_flight.is_empty();
        let room = PARALLEL_WRITES.saturating_sub(self.in_flight.len());
        calls.retain(|(purpose, _)| self.may_send(purpose));
        calls.truncate(room);
        calls.extend(self.tend_heartbeat(local, is_done, now));

        let requests =
            calls.into_iter().map(|(purpose, call)| Request { purpose, call, sent: now, token: self.token.clone() });
        let requests: Vec<_> = requests.collect();
        for request in &requests {
            if let Purpose::Release(shard) = request.purpose {
                self.leading.remove(&shard);
            }
            self.in_flight.insert(request.purpose.clone());
        }
        requests
    }

    /// Takes a request's result: the Lease that a `Put` or `Get` returned, if any.
    pub fn finish(&mut self, request: &Request, result: &Result<Option<Object>, Error>, now: Instant) {
        self.in_flight.remove(&request.purpose);
        if let Err(error) = result {
            self.resting
                .insert(request.purpose.clone(), now + error.retry_after().unwrap_or(RETRY).min(self.duration / 5));
        }
        if request.token != self.token {
            return;
        }
        match (&request.purpose, result) {
            (Purpose::Acquire(shard), Ok(_)) => drop(self.leading.insert(*shard)),
            (Purpose::Renew, Ok(lease)) => {
                if self.valid_until().is_none_or(|until| until <= now) {
                    self.connected = Some(now);
                }
                (self.own, self.renewed) = (lease.clone(), Some(request.sent));
            }
            (Purpose::Renew | Purpose::Resign, Err(error)) => {
                self.published = None;
                self.in_doubt |= error.is_conflict() || error.is_not_found();
            }
            (Purpose::Check, Ok(found)) => {
                self.in_doubt = false;
                match found {
                    Some(lease) if self.own.as_ref().is_none_or(|own| own.uid() == lease.uid()) => {
                        self.own = Some(lease.clone())
                    }
                    _ => self.start_over(),
                }
            }
            (Purpose::Resign, Ok(_)) => self.has_left = true,
            _ => {}
        }
    }

    fn start_over(&mut self) {
        self.token = new_token(&mut self.rng);
        (self.own, self.renewed, self.published) = (None, None, None);
        self.leading.clear();
        self.draining.clear();
    }

    fn shards(&self) -> impl Iterator<Item = u8> + use<> {
        (0..self.ring.shard_count).map(|shard| shard as u8)
    }

    fn may_send(&self, purpose: &Purpose) -> bool {
        let rival = match purpose {
            Purpose::Acquire(shard) => Some(Purpose::Release(*shard)),
            Purpose::Release(shard) => Some(Purpose::Acquire(*shard)),
            _ => None,
        };
        !self.in_flight.contains(purpose)
            && !self.resting.contains_key(purpose)
            && rival.is_none_or(|it| !self.in_flight.contains(&it))
    }

    fn renewal_due(&self) -> Option<Instant> {
        self.renewed.map(|sent| sent + self.duration * 3 / 10)
    }

    fn tend_heartbeat(&mut self, local: &Local, is_done: bool, now: Instant) -> Option<(Purpose, Call)> {
        if self.has_left
            || [Purpose::Renew, Purpose::Check, Purpose::Resign].iter().any(|purpose| !self.may_send(purpose))
        {
            return None;
        }
        if self.in_doubt {
            return Some((Purpose::Check, Call::Get(self.ring.heartbeat_name(&self.token))));
        }
        let standing = standing(local);
        // A successor can take the shards of a member that has resigned, but no one else would
        // remove them if this is the last member. So resigning waits until peers know of the leaving.
        if is_done && (self.own.is_none() || self.published.as_ref().is_some_and(|it| it.standing == standing)) {
            self.has_left = self.own.is_none();
            self.renewed = None;
            return self.own.clone().map(|own| (Purpose::Resign, Call::Delete(Rc::new(own))));
        }
        let heartbeat = Heartbeat {
            version: env!("CARGO_PKG_VERSION").into(),
            ring: self.ring.clone(),
            standing,
            warm: local.warm.clone(),
        };
        if self.published.as_ref() == Some(&heartbeat) && self.renewal_due().is_some_and(|due| now < due) {
            return None;
        }
        let lease = self.ring.heartbeat_lease(&self.token, &self.identity(), &heartbeat, self.duration);
        self.published = Some(heartbeat);
        Some((Purpose::Renew, put(lease, self.own.as_ref())))
    }

    fn note_sightings(&mut self, rings: &BTreeMap<String, Roster>, now: Instant) {
        let sighting = |member: &MemberLease| {
            let (name, version) = (member.lease.metadata.name.clone(), member.lease.metadata.version);
            let seen = self.sightings.get(&name).filter(|(last, _)| *last == version).map_or(now, |(_, seen)| *seen);
            (name, (version, seen))
        };
        self.sightings = rings.values().flat_map(|roster| roster.members.values()).map(sighting).collect();
    }

    /// Silence counts only while this member could itself renew. Otherwise the first replica back
    /// from an outage would revoke all the others.
    fn revoke_silent<'a>(
        &self,
        rings: impl Iterator<Item = &'a Roster>,
        now: Instant,
        calls: &mut Vec<(Purpose, Call)>,
    ) {
        let me = self.identity();
        for (_, member) in rings.flat_map(|roster| &roster.members).filter(|(identity, _)| **identity != me) {
            let seen = self.sightings.get(&member.lease.metadata.name).map_or(now, |(_, seen)| *seen);
            if now >= self.connected.map_or(now, |since| since.max(seen)) + member.duration {
                calls.push(removal(&member.lease));
            }
        }
    }

    fn move_shards(&mut self, roster: &Roster, local: &Local, now: Instant, calls: &mut Vec<(Purpose, Call)>) {
        let me = self.identity();
        let in_standing = |wanted: Standing| -> Vec<&str> {
            let of = |identity: &String, member: &MemberLease| {
                if *identity == me { standing(local) } else { member.heartbeat.standing }
            };
            roster
                .members
                .iter()
                .filter(|(identity, member)| of(identity, member) == wanted)
                .map(|(identity, _)| identity.as_str())
                .collect()
        };
        let candidates = Some(in_standing(Standing::Serving))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| in_standing(Standing::Impaired));
        let placement = place(self.ring.shard_count, &candidates);
        let out_of_patience = self.leaving_since.is_some_and(|since| now >= since + HANDOVER_PATIENCE);

        let was_draining = std::mem::take(&mut self.draining);
        self.wanted = self.leading.clone();
        for shard in self.shards() {
            let successor = placement.get(usize::from(shard)).map(|member| candidates[*member]);
            let lease = roster.shards.get(&shard).map(|it| &it.lease);
            let (leader, leads) = (roster.leader(shard), self.leading.contains(&shard));
            // After a lost reply, the Lease can name this member although it does not lead.
            let is_mine = leader == Some(&me);
            if successor == Some(&me) {
                self.wanted.insert(shard);
                if !leads && (is_mine || leader.is_none()) {
                    calls.push((
                        Purpose::Acquire(shard),
                        put(self.ring.shard_lease(shard, Some(&me)), lease.map(Rc::as_ref)),
                    ));
                }
                continue;
            }
            let Some(lease) = lease.filter(|_| is_mine || (leader.is_none() && successor.is_none())) else { continue };
            if leads {
                let is_ready =
                    successor.is_none_or(|successor| roster.members[successor].heartbeat.warm.contains(&shard));
                if !is_ready && !out_of_patience {
                    continue;
                }
                let since = *self.draining.entry(shard).or_insert(was_draining.get(&shard).copied().unwrap_or(now));
                if local.busy.contains(&shard) && now < since + DRAIN_PATIENCE {
                    continue;
                }
            }
            let call = match successor {
                Some(_) => put(self.ring.shard_lease(shard, None), Some(lease)),
                None => Call::Delete(lease.clone()),
            };
            calls.push((Purpose::Release(shard), call));
        }
    }
}

fn standing(local: &Local) -> Standing {
    match local {
        Local { leaving: true, .. } => Standing::Leaving,
        Local { impaired: true, .. } => Standing::Impaired,
        _ => Standing::Serving,
    }
}

fn new_token(rng: &mut fastrand::Rng) -> String {
    format!("{:010x}", rng.u64(..) >> 24)
}

fn removal(lease: &Rc<Object>) -> (Purpose, Call) {
    (Purpose::Remove(lease.metadata.name.clone()), Call::Delete(lease.clone()))
}

/// Without the UID, a PUT would create a deleted Lease anew.
fn put(mut lease: Manifest, over: Option<&Object>) -> Call {
    if let Some(old) = over {
        lease.body["metadata"]["uid"] = old.uid().into();
        lease.body["metadata"]["resourceVersion"] = old.metadata.version.to_string().into();
    }
    Call::Put(lease)
}
