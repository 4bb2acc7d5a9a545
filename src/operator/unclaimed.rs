//! Counts the objects that no install has picked up, which is to say given a slot label.

use std::time::Duration;

use jiff::Timestamp;

use crate::api::KINDS;
use crate::config::Settings;
use crate::runtime::{Client, Error, Object, Query, Resource};
use crate::sharding::{Mandate, SLOT_LABEL, Slot};
use crate::telemetry::metrics;
use crate::time::Later;

const INTERVAL: Duration = Duration::from_secs(60);

/// Only the leader of the first shard counts, so that a sum over replicas is right.
pub(super) async fn count(client: &Client, settings: &Settings, mandate: &Mandate) {
    let mut wait = settings.lease_duration;
    loop {
        tokio::time::sleep(std::mem::replace(&mut wait, INTERVAL)).await;
        for resource in KINDS {
            let count = if mandate.holds(Slot(0)) { count_kind(client, settings, resource).await.ok() } else { None };
            metrics::unclaimed(resource.kind, count);
        }
    }
}

async fn count_kind(client: &Client, settings: &Settings, resource: &Resource) -> Result<usize, Error> {
    let (mut count, now) = (0, Timestamp::now());
    for namespace in &settings.scope.namespaces {
        let query = Query { namespace: namespace.clone(), labels: format!("!{SLOT_LABEL}"), fields: String::new() };
        let is_overdue = |object: &&Object| object.metadata.creation_timestamp.plus(INTERVAL) < now;
        count += client.list_metadata(resource, &query).await?.iter().filter(is_overdue).count();
    }
    Ok(count)
}
