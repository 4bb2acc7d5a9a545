//! Creating a driver's objects so that a retry is harmless, and what belongs to others is safe.

use futures::future::join_all;
use serde_json::json;

use crate::api::{APPLICATIONS, keys};
use crate::json::Edit;
use crate::runtime::{Delete, Error, Manifest, Object, PODS, Turn};

const AT_ONCE: usize = 4;

/// Leaves in `pending` only what is still to do, so that each retry gets further than the last.
pub async fn ensure_all(turn: &Turn, pending: &mut Vec<Manifest>) -> Result<(), Error> {
    let mut outcome = Ok(());
    while outcome.is_ok() && !pending.is_empty() {
        let batch = pending.split_off(pending.len().saturating_sub(AT_ONCE));
        let results = join_all(batch.iter().map(|manifest| ensure(turn, manifest))).await;
        for (manifest, result) in batch.into_iter().zip(results).filter(|(_, result)| result.is_err()) {
            pending.push(manifest);
            outcome = result;
        }
    }
    outcome
}

pub async fn ensure(turn: &Turn, manifest: &Manifest) -> Result<(), Error> {
    let Err(found) = turn.create_or_find(manifest).await? else { return Ok(()) };
    let owners = &manifest.body["metadata"]["ownerReferences"];
    if found.is_owned_by(owners[0]["uid"].text()) && !found.is_deleted() {
        return Ok(());
    }
    // A prerequisite, which passes from the application to its pod.
    if found.is_owned_by(turn.object.uid()) {
        return turn
            .patch(&manifest.resource, &found, "", json!({"metadata": {"ownerReferences": owners}}))
            .await
            .map(drop);
    }
    let (kind, name) = (manifest.resource.kind, manifest.name());
    let leftover = || Error::Blocked(format!("{kind} {name}, of an earlier driver, has yet to be deleted"));
    let taken = || {
        Error::Refused(format!(
            "{kind} {name} already exists and belongs to something else; delete it, or choose another name"
        ))
    };
    if found.is_deleted() || found.owner(&APPLICATIONS).is_some_and(|owner| &*owner.name == turn.object.name()) {
        return Err(leftover());
    }
    let Some(owner) = found.owner(&PODS).filter(|_| found.metadata.owner_references.len() == 1) else {
        return Err(taken());
    };
    match turn.get::<Object>(&PODS, &owner.name).await?.filter(|pod| pod.uid() == &*owner.uid) {
        // A prerequisite that has already passed to this attempt's pod.
        Some(pod) if pod.is_owned_by(owners[0]["uid"].text()) => Ok(()),
        Some(pod) if pod.label(keys::APPLICATION) == Some(turn.object.name()) => Err(leftover()),
        Some(_) => Err(taken()),
        // Its only owner is gone, so the garbage collector would delete it too, but later.
        None => {
            turn.delete(&manifest.resource, &found, Delete { if_unchanged: true, force: false }).await?;
            turn.create(manifest).await.map(drop)
        }
    }
}

/// Deletes the prerequisites of a pod that was rejected.
pub async fn withdraw(turn: &Turn, manifests: &[Manifest]) -> Result<(), Error> {
    for manifest in manifests {
        if let Some(own) = turn
            .get::<Object>(&manifest.resource, manifest.name())
            .await?
            .filter(|found| found.is_owned_by(turn.object.uid()))
        {
            turn.delete(&manifest.resource, &own, Delete { if_unchanged: true, force: false }).await?;
        }
    }
    Ok(())
}
