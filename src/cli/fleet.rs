//! The installs in a cluster, as their Leases describe them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use firesteel_api::{Api, Kind};
use firesteel_k8s::slot::SLOT_LABEL;
use firesteel_k8s::time::Later;
use firesteel_k8s::{DEPLOYMENTS, Error, Key, LEASES, Object, Resource, StringMap};
use firesteel_runtime::sharding::{INSTALL_LABEL, MemberLease, Ring, Rollout, Roster, Selection, Standing};
use firesteel_runtime::{Client, Query, clock};
use serde::Serialize;

#[derive(Default)]
pub struct Fleet {
    pub rings: Vec<RingView>,
    /// A sentence for each heartbeat that this release cannot read. What its replica serves is unknown.
    pub unreadable: Vec<String>,
    /// The installs that were removed, and left their Leases behind.
    pub uninstalled: Vec<Key>,
    /// Whether Leases could be read in only one namespace, so that other installs may exist.
    pub is_partial: bool,
}

/// An install or, while it is being changed, one of its two rings.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RingView {
    /// Its namespace and name.
    pub install: String,
    pub selector: String,
    pub namespaces: Vec<String>,
    pub shard_count: u16,
    pub apis: Vec<String>,
    pub replicas: Vec<ReplicaView>,
    pub leaderless: Vec<u8>,
    /// What it asks of another install, if it is a canary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    #[serde(skip)]
    pub selection: Selection,
}

#[derive(Serialize)]
pub struct ReplicaView {
    pub name: String,
    pub version: String,
    /// `Serving`, `Impaired`, `Leaving`, `Silent`, `Unknown`, or a newer release's own word.
    pub standing: String,
    pub shards: Vec<u8>,
}

const SILENT: &str = "Silent";
const UNKNOWN: &str = "Unknown";

impl Fleet {
    /// `namespace` is where to look if Leases cannot be listed across the cluster.
    pub async fn read(client: &Client, namespace: &str) -> Result<Self, Error> {
        let everywhere = Query { labels: INSTALL_LABEL.into(), ..Query::default() };
        match Self::read_selected(client, &everywhere).await {
            Err(error) if error.code() == Some(403) => {}
            read => return read,
        }
        let visible = match Self::read_selected(client, &Query::within(namespace, INSTALL_LABEL)).await {
            Err(error) if error.code() == Some(403) => Self::default(),
            read => read?,
        };
        Ok(Self { is_partial: true, ..visible })
    }

    pub async fn read_install(client: &Client, install: &Key) -> Result<Self, Error> {
        let labels = format!("{INSTALL_LABEL}={}", install.name);
        Self::read_selected(client, &Query::within(&install.namespace, labels)).await
    }

    async fn read_selected(client: &Client, leases: &Query) -> Result<Self, Error> {
        let installs = rosters_by_install(client.list(&LEASES, leases).await?.items);
        let silent = silent_heartbeats(client, leases, installs.values().flat_map(|rosters| members(rosters))).await?;
        let mut fleet = Self::default();
        for (install, rosters) in &installs {
            if is_uninstalled(client, install, rosters, &silent).await? {
                fleet.uninstalled.push(install.clone());
                continue;
            }
            fleet.rings.extend(rosters.iter().filter_map(|roster| RingView::new(install, roster, &silent)));
            for member in members(rosters) {
                let key = member.lease.key();
                if let (Err(problem), false) = (&member.heartbeat, silent.contains(&key)) {
                    fleet.unreadable.push(format!(
                        "The heartbeat {key} cannot be read ({problem}). Use that install's own release of this command."
                    ));
                }
            }
        }
        Ok(fleet)
    }

    /// The live rings that would serve an object of this kind, with these labels, in this namespace.
    pub fn serving(&self, resource: &Resource, namespace: &str, labels: &StringMap) -> Vec<&RingView> {
        let selects =
            |ring: &&RingView| ring.is_live() && ring.serves(resource) && ring.selection.includes(namespace, labels);
        let mut rings = Vec::from_iter(self.rings.iter().filter(selects));
        // An install leaves alone what its canary selects.
        let sources = Vec::from_iter(rings.iter().filter_map(|ring| ring.source()));
        rings.retain(|ring| !sources.contains(&ring.install));
        rings
    }

    /// As [`Self::serving`], by install.
    pub fn installs_serving(&self, resource: &Resource, namespace: &str, labels: &StringMap) -> BTreeSet<&str> {
        self.serving(resource, namespace, labels).into_iter().map(|ring| ring.install.as_str()).collect()
    }
}

fn rosters_by_install(leases: Vec<Object>) -> BTreeMap<Key, Vec<Roster>> {
    let mut by_install = BTreeMap::<_, Vec<_>>::new();
    for lease in leases {
        let install = lease.key().sibling(lease.label(INSTALL_LABEL).unwrap_or_default());
        by_install.entry(install).or_default().push(Rc::new(lease));
    }
    by_install
        .into_iter()
        .map(|(install, leases)| (install, Roster::by_ring(&leases).into_values().collect()))
        .collect()
}

fn members(rosters: &[Roster]) -> impl Iterator<Item = &MemberLease> {
    rosters.iter().flat_map(|roster| roster.members.values())
}

/// A renewal may be on its way, so a heartbeat that looks old is read again before it is called silent.
async fn silent_heartbeats(
    client: &Client,
    leases: &Query,
    members: impl Iterator<Item = &MemberLease>,
) -> Result<BTreeSet<Key>, Error> {
    let suspects: Vec<_> =
        members.filter(|it| it.renewed.is_none_or(|renewed| renewed.plus(it.duration) < clock::now())).collect();
    let Some(longest) = suspects.iter().map(|member| member.duration).max() else { return Ok(BTreeSet::new()) };
    tokio::time::sleep((longest * 2 / 5).min(Duration::from_secs(10))).await;
    let later = client.list::<Object>(&LEASES, leases).await?.items;
    let versions: BTreeMap<_, _> = later.iter().map(|lease| (lease.key(), lease.metadata.version)).collect();
    let is_unchanged =
        |lease: &Object| versions.get(&lease.key()).is_none_or(|version| *version == lease.metadata.version);
    Ok(suspects.iter().filter(|member| is_unchanged(&member.lease)).map(|member| member.lease.key()).collect())
}

/// Leases that have no owner outlive an uninstall, and then look like those of an install whose replicas
/// are all dead. The chart's Deployment, which has the install's name, tells the two apart.
async fn is_uninstalled(
    client: &Client,
    install: &Key,
    rosters: &[Roster],
    silent: &BTreeSet<Key>,
) -> Result<bool, Error> {
    let mut hosts =
        rosters.iter().flat_map(|roster| roster.members.keys()).map(|identity| host_of(identity)).peekable();
    let ran_in_deployment = hosts.peek().is_some() && hosts.all(|host| is_pod_of(&install.name, host));
    if !ran_in_deployment || members(rosters).any(|member| !silent.contains(&member.lease.key())) {
        return Ok(false);
    }
    match client.get::<Object>(&DEPLOYMENTS, install).await {
        Err(error) if error.code() == Some(403) => Ok(false),
        deployment => Ok(deployment?.is_none()),
    }
}

fn host_of(identity: &str) -> &str {
    identity.rsplit_once('_').map_or(identity, |(host, _)| host)
}

/// A Deployment's pod is named `DEPLOYMENT-HASH-XXXXX`, with the part before `XXXXX` cut to 58 characters.
fn is_pod_of(deployment: &str, pod: &str) -> bool {
    let prefix = format!("{deployment}-");
    if pod.len() == 63 {
        return pod.bytes().zip(prefix.bytes()).take(58).all(|(left, right)| left == right);
    }
    pod.strip_prefix(&prefix).and_then(|rest| rest.split_once('-')).is_some_and(|(_, random)| random.len() == 5)
}

impl ReplicaView {
    pub fn is_serving(&self) -> bool {
        self.standing == Standing::Serving.to_string()
    }
}

impl RingView {
    /// Only a heartbeat says what a ring serves, so one with none that is readable cannot be shown.
    fn new(install: &Key, roster: &Roster, silent: &BTreeSet<Key>) -> Option<Self> {
        let heartbeat = roster.members.values().find_map(|member| member.heartbeat.as_ref().ok())?;
        let Ring { selector, namespaces, shard_count, apis, .. } = heartbeat.ring.clone();
        let shards = || (0..shard_count).map(|shard| shard as u8);
        let replicas = roster.members.iter().map(|(identity, member)| ReplicaView {
            name: host_of(identity).into(),
            version: member.heartbeat.as_ref().map_or(UNKNOWN, |heartbeat| &heartbeat.version).into(),
            standing: match &member.heartbeat {
                _ if silent.contains(&member.lease.key()) => SILENT.into(),
                Ok(heartbeat) => heartbeat.standing.to_string(),
                Err(_) => UNKNOWN.into(),
            },
            shards: shards().filter(|shard| roster.leader(*shard) == Some(identity)).collect(),
        });
        let mut ring = Self {
            install: install.to_string(),
            selection: heartbeat.ring.selection(),
            selector,
            namespaces,
            shard_count,
            apis: if apis.is_empty() { vec!["apache".into()] } else { apis },
            replicas: replicas.collect(),
            leaderless: Vec::new(),
            // While its share is being changed, the smaller one holds.
            rollout: roster
                .members
                .values()
                .filter(|member| !silent.contains(&member.lease.key()))
                .filter_map(|member| member.heartbeat.as_ref().ok()?.rollout.clone())
                .min_by_key(|rollout| rollout.percent)
                .or_else(|| heartbeat.rollout.clone()),
        };
        ring.leaderless = shards().filter(|shard| ring.leader(*shard).is_none()).collect();
        Some(ring)
    }

    /// The install that a canary takes its share from.
    pub fn source(&self) -> Option<String> {
        let (namespace, _) = self.install.split_once('/')?;
        Some(format!("{namespace}/{}", self.rollout.as_ref()?.from))
    }

    pub fn serves(&self, resource: &Resource) -> bool {
        let wanted = Kind::of(resource).and_then(Kind::api);
        wanted.is_none() || self.apis.iter().any(|api| api.parse().ok() == wanted)
    }

    pub fn is_live(&self) -> bool {
        self.replicas
            .iter()
            .any(|replica| replica.standing != SILENT && replica.standing != Standing::Leaving.to_string())
    }

    pub fn has_serving_replica(&self) -> bool {
        self.replicas.iter().any(ReplicaView::is_serving)
    }

    pub fn leader(&self, shard: u8) -> Option<&ReplicaView> {
        self.replicas.iter().find(|replica| replica.standing != SILENT && replica.shards.contains(&shard))
    }
}

/// The metadata of every selected object of our kinds. A kind with no CRD has none.
///
/// Kubeflow's own operator may be what serves its applications, so only those that an install has labelled count.
pub async fn objects(client: &Client, query: &Query) -> Result<Vec<(Resource, Object)>, Error> {
    let query = Query { is_metadata_only: true, ..query.clone() };
    let list = async |kind: Kind| {
        let is_kubeflows = kind.api() == Some(Api::Kubeflow);
        let mut objects = match client.list::<Object>(kind.resource(), &query).await {
            Err(error) if error.is_not_found() || (is_kubeflows && error.code() == Some(403)) => Vec::new(),
            listed => listed?.items,
        };
        objects.retain(|object| !is_kubeflows || object.label(SLOT_LABEL).is_some());
        Ok::<_, Error>(Vec::from_iter(objects.into_iter().map(|object| (*kind.resource(), object))))
    };
    Ok(futures::future::try_join_all(Kind::all().map(list)).await?.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::is_pod_of;

    #[test]
    fn a_deployments_pods_are_told_by_their_names_however_long() {
        for length in [1, 46, 47, 57, 58, 63] {
            let deployment = "d".repeat(length);
            let pod = format!("{:.58}x2k9p", format!("{deployment}-5d8f7c9b64-"));
            assert!(is_pod_of(&deployment, &pod) && !is_pod_of("other", &pod), "{pod}");
        }
        for host in ["main", "main-0", "pid-4887", "main-canary-5d8f7c9b64-x2k9p"] {
            assert!(!is_pod_of("main", host), "{host}");
        }
    }
}
