//! Bounds the memory that tenants' objects take in the caches.
//!
//! An object can have 1.5 MB. A small one is always cached whole, and a middling one while a shared
//! budget lasts. Any other is abridged, and is read again for each reconcile. That also moves the
//! cost of planning it into its own namespace's share of the workers.

use std::cell::Cell;
use std::rc::Rc;

use firesteel_k8s::{Object, StringMap};

const SMALL: usize = 8 << 10;
const LARGE: usize = 128 << 10;
const BUDGET: usize = 64 << 20;
/// An abridged object keeps a status of up to this size, so that another install's writes are noticed.
const KEPT_STATUS: usize = 32 << 10;
/// What a label or an annotation takes beyond its text.
const ENTRY_OVERHEAD: usize = 100;

thread_local! {
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

/// A part of the budget, which is given back when the object that holds it is dropped.
#[derive(Debug)]
pub struct Charge(usize);

impl Drop for Charge {
    fn drop(&mut self) {
        SPENT.set(SPENT.get() - self.0);
    }
}

fn map_size(map: &StringMap) -> usize {
    map.iter().map(|(key, value)| key.len() + value.len() + ENTRY_OVERHEAD).sum()
}

fn size(object: &Object) -> usize {
    let parts = [&object.spec, &object.status].into_iter().flatten().map(|json| json.get().len());
    let metadata = &object.metadata;
    parts.sum::<usize>() + map_size(&metadata.labels) + map_size(&metadata.annotations) + lists_size(object)
}

fn lists_size(object: &Object) -> usize {
    let owners = object.metadata.owner_references.iter();
    let owners = owners.map(|owner| owner.api_version.len() + owner.kind.len() + owner.name.len() + owner.uid.len());
    owners.chain(object.metadata.finalizers.iter().map(String::len)).map(|text| text + ENTRY_OVERHEAD).sum()
}

pub(crate) fn is_small(object: &Object) -> bool {
    size(object) <= SMALL
}

/// Charges an object that is about to be cached to the budget, or abridges it.
pub(crate) fn fit(object: &mut Object) {
    let size = size(object);
    if size <= SMALL {
        return;
    }
    if size <= LARGE && SPENT.get() + size <= BUDGET {
        SPENT.set(SPENT.get() + size);
        object.charge = Some(Rc::new(Charge(size)));
        return;
    }
    shed_metadata(object, None);
    (object.metadata.finalizers, object.metadata.owner_references) = Default::default();
    object.spec = None;
    object.status.take_if(|status| status.get().len() > KEPT_STATUS);
    object.is_abridged = true;
}

/// Cuts bulky labels and annotations down to the shortest of Firesteel's own, and the label that names the owner.
pub(crate) fn shed_metadata(object: &mut Object, owner_label: Option<&str>) {
    for map in [&mut object.metadata.labels, &mut object.metadata.annotations] {
        if map_size(map) <= SMALL {
            continue;
        }
        let mut entries = Vec::from_iter(map.iter());
        entries.retain(|(key, _)| key.starts_with("firesteel.dev/") || Some(*key) == owner_label);
        entries.sort_by_key(|(key, value)| (Some(*key) != owner_label, key.len() + value.len()));
        let mut size = 0;
        let fits = |(key, value): &(&str, &str)| {
            size += key.len() + value.len() + ENTRY_OVERHEAD;
            size <= SMALL / 2
        };
        *map = entries.into_iter().take_while(fits).collect();
    }
    // No plan reads a child's finalizers, and Firesteel gives a child one owner.
    if owner_label.is_some() && lists_size(object) > SMALL {
        object.metadata.finalizers = Default::default();
        object.metadata.owner_references = object.metadata.owner_references.iter().take(1).cloned().collect();
    }
}

#[cfg(test)]
mod tests {
    use firesteel_k8s::to_raw;

    use super::*;

    fn cached(bytes: usize) -> Object {
        let mut object = Object { spec: to_raw(&"x".repeat(bytes)), ..Object::default() };
        fit(&mut object);
        object
    }

    #[test]
    fn no_part_of_the_metadata_escapes_the_bound() {
        let filler = "x".repeat(200_000);
        let mut object = Object::default();
        object.metadata.annotations =
            StringMap::from_iter([("firesteel.dev/a", &*filler), ("firesteel.dev/b", "kept")]);
        object.metadata.finalizers = [filler].into();
        fit(&mut object);
        assert!(is_small(&object) && object.annotation("firesteel.dev/b") == Some("kept"));
    }

    #[test]
    fn middling_objects_stay_whole_only_while_the_budget_lasts() {
        assert!(cached(LARGE).is_abridged);
        let mut cache = Vec::from_iter((0..1000).map(|_| cached(100_000)));
        assert_eq!(cache.iter().filter(|object| !object.is_abridged).count(), BUDGET / 100_002);
        assert!(!cached(SMALL - 2).is_abridged);
        cache.remove(0);
        assert!(!cached(100_000).is_abridged);
    }
}
