//! The one gateway for a kind's requests. It confines them to the object's namespace, refuses
//! writes once the shard is lost, and puts every reply in the cache.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use firesteel_k8s::slot::{Slot, Slots};
use firesteel_k8s::{AnyCached, Delete, Error, Event, Key, Manifest, Object, Resource, StatusPatch};
use futures::TryStreamExt;
use http_body_util::BodyExt;
use jiff::Timestamp;
use kube::core::subresource::LogParams;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::manager::Shared;
use crate::past::Search;
use crate::{Client, Departed, Page, Pages, Query, Reflector, Requests, Tail, WatchConfig, bulk, clock};

/// What an object's reconciles leave for its later plans.
#[derive(Default)]
pub(crate) struct Writes {
    /// A digest of this replica's last status write, if that is known to have succeeded.
    pub last_status: Cell<Option<u64>>,
    pub has_written_status: Cell<bool>,
    last_write_changed_nothing: Cell<bool>,
    /// The whole of an object that is abridged in the cache, until the reconcile ends.
    pub whole: RefCell<Option<AnyCached>>,
}

pub struct Context {
    pub(crate) object: Rc<Object>,
    pub(crate) resource: Resource,
    pub(crate) slot: Slot,
    pub(crate) primary: Rc<Reflector>,
    pub(crate) children: Rc<[Rc<Reflector>]>,
    pub(crate) pruned: Rc<RefCell<Rc<BTreeSet<String>>>>,
    pub(crate) writes: Rc<Writes>,
    pub(crate) shared: Rc<Shared>,
}

impl Requests for Context {
    fn object(&self) -> &Object {
        &self.object
    }

    fn now(&self) -> Timestamp {
        clock::now()
    }

    fn event(&self, event: Event) {
        self.shared.recorder.record(&self.resource, &self.object, event);
    }

    async fn write_status(&self, patch: StatusPatch) -> Result<(), Error> {
        let written = patch.fields.iter().filter(|(_, value)| !value.is_null());
        let written: Vec<_> = written.map(|(field, _)| field.clone()).collect();
        let mut body = json!({"metadata": {"resourceVersion": self.object.metadata.version.to_string()}});
        body["status"] = patch.fields.into();
        // A write whose reply is lost may have replaced the last one.
        self.writes.last_status.set(None);
        self.writes.has_written_status.set(true);
        let reply = match self.writer()?.patch(&self.resource, &self.object.key(), "/status", &body).await {
            Err(error) if error.code() == Some(422) => {
                let problem = "the installed CRD does not accept this status; apply the output of `firesteel crds`";
                return Err(Error::Blocked(problem.into()));
            }
            reply => reply?,
        };
        self.writes.last_status.set(Some(patch.digest));
        self.learn_pruned(written, &reply);
        // The first write that changes nothing may be how pruned fields are learnt of. A second is a loop.
        let has_changed_nothing = reply.metadata.version == self.object.metadata.version;
        if self.writes.last_write_changed_nothing.replace(has_changed_nothing) && has_changed_nothing {
            return Err(Error::Blocked("the API server does not keep the status that is written".into()));
        }
        self.take_own_reply(reply);
        Ok(())
    }

    async fn confirm_self(&self) -> Result<(), Error> {
        self.read_unchanged().await.map(drop)
    }

    async fn patch_self(&self, mut patch: Value) -> Result<(), Error> {
        patch["metadata"]["resourceVersion"] = self.object.metadata.version.to_string().into();
        self.take_own_reply(self.writer()?.patch(&self.resource, &self.object.key(), "", &patch).await?);
        Ok(())
    }

    async fn delete_self(&self) -> Result<(), Error> {
        self.delete_from(Some(&self.primary), &self.resource, &self.object, Delete::IF_UNCHANGED).await
    }

    async fn get<T: DeserializeOwned>(&self, resource: &Resource, name: &str) -> Result<Option<T>, Error> {
        self.shared.client.get(resource, &self.object.key().sibling(name)).await
    }

    async fn get_cluster_scoped<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        name: &str,
    ) -> Result<Option<T>, Error> {
        self.shared.client.get(resource, &Key::new("", name)).await
    }

    async fn list_cluster_scoped<T: DeserializeOwned>(&self, resource: &Resource) -> Result<Vec<T>, Error> {
        Ok(self.shared.client.list(resource, &Query::default()).await?.items)
    }

    async fn list_identities(&self, resource: &Resource, labels: &str, fields: &str) -> Result<Vec<Object>, Error> {
        let within = Query::within(&self.object.metadata.namespace, labels);
        let query = Query { fields: fields.into(), is_metadata_only: true, ..within };
        let mut pages = Pages::new(&self.shared.client, resource, &query);
        let mut objects = Vec::new();
        while let Some(page) = pages.next::<Object>().await? {
            for mut object in page.items {
                object.metadata.labels.clear();
                object.metadata.annotations.clear();
                objects.push(object);
            }
        }
        Ok(objects)
    }

    async fn list_metadata(&self, resource: &Resource, labels: &str, fields: &str) -> Result<Vec<Object>, Error> {
        let within = Query::within(&self.object.metadata.namespace, labels);
        let query = Query { fields: fields.into(), is_metadata_only: true, ..within };
        Ok(self.shared.client.list(resource, &query).await?.items)
    }

    async fn count_by_label(
        &self,
        resource: &Resource,
        labels: &str,
        key: &str,
    ) -> Result<HashMap<String, usize>, Error> {
        let query = Query { is_metadata_only: true, ..Query::within(&self.object.metadata.namespace, labels) };
        let mut pages = Pages::new(&self.shared.client, resource, &query);
        let mut counts = HashMap::new();
        while let Some(page) = pages.next::<Object>().await? {
            for value in page.items.iter().filter_map(|object| object.label(key)) {
                *counts.entry(value.to_owned()).or_default() += 1;
            }
        }
        Ok(counts)
    }

    async fn page<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        labels: &str,
        fields: &str,
        limit: u32,
    ) -> Result<Page<T>, Error> {
        let query = Query { fields: fields.into(), ..Query::within(&self.object.metadata.namespace, labels) };
        self.shared.client.page(resource, &query, limit, "").await
    }

    async fn log_tail(&self, pod: &str, container: &str, tail: Tail) -> Result<Vec<u8>, Error> {
        let params =
            LogParams { container: Some(container.into()), tail_lines: Some(tail.lines), ..LogParams::default() };
        let body =
            self.shared.client.with_timeout(tail.patience).logs(&self.object.key().sibling(pod), &params).await?;
        // The server's own limit on bytes would keep the start, and a line can be of any length.
        let reading = async {
            let mut chunks = body.into_data_stream();
            let mut end = VecDeque::new();
            while let Some(chunk) = chunks.try_next().await.map_err(|error| Error::transport(&error))? {
                end.extend(&chunk[..]);
                end.drain(..end.len().saturating_sub(tail.bytes));
            }
            Ok(end.into())
        };
        tokio::time::timeout(tail.patience, reading).await.unwrap_or(Err(Error::Timeout))
    }

    async fn recall(&self, resource: &Resource, child: Departed<'_>) -> Result<(), Error> {
        let search = Search { resource, child, owner_resource: &self.resource, owner: &self.object };
        let states = search.last_states(&self.shared.client).await?;
        if let Some(reflector) = self.reflector(resource) {
            reflector.store_mut().take_past(states);
        }
        Ok(())
    }

    async fn refresh(&self, resource: &Resource) -> Result<u64, Error> {
        let Some(reflector) = self.reflector(resource) else { return Ok(0) };
        let key = self.object.key();
        let config = reflector.store().config.clone();
        let owner_label = config.owner_label.unwrap_or_default();
        let query =
            Query::within(&key.namespace, format!("{},{owner_label}={}", config.selector_for(Slots::ALL), key.name));
        let mut pages = Pages::new(&self.shared.client, resource, &query);
        let mut live = BTreeSet::new();
        let mut version = 0;
        while let Some(page) = pages.next::<Object>().await? {
            version = page.metadata.version;
            for child in page.items {
                live.insert(child.key());
                // A child that was restored into another namespace before its owner has another name's slot.
                if config.labelled_slot(&child).is_some_and(|labelled| labelled != key.slot()) {
                    self.reroute(&config, &child).await?;
                } else {
                    reflector.take_reply(child);
                }
            }
        }
        for child in self.cached(resource) {
            if !live.contains(&child.key()) {
                reflector.store_mut().remove_up_to(&child.key(), version);
            }
        }
        Ok(version)
    }

    fn cached(&self, resource: &Resource) -> Vec<Rc<Object>> {
        let Some(reflector) = self.reflector(resource) else { return Vec::new() };
        reflector.store().children(&self.object.key()).map(|child| child.object.clone()).collect()
    }

    fn cache(&self, resource: &Resource, child: &Object) {
        if let Some(reflector) = self.reflector(resource) {
            reflector.take_reply(child.clone());
        }
    }

    async fn create(&self, manifest: &Manifest) -> Result<Object, Error> {
        let created = self.writer_of(manifest)?.create(manifest).await?;
        self.cache(&manifest.resource, &created);
        Ok(created)
    }

    async fn patch(&self, resource: &Resource, child: &Object, below: &str, mut patch: Value) -> Result<(), Error> {
        patch["metadata"]["resourceVersion"] = child.metadata.version.to_string().into();
        let patched = self.writer()?.patch(resource, &self.object.key().sibling(child.name()), below, &patch).await?;
        self.cache(resource, &patched);
        Ok(())
    }

    async fn delete(&self, resource: &Resource, child: &Object, how: Delete) -> Result<(), Error> {
        self.delete_from(self.reflector(resource), resource, child, how).await
    }
}

impl Context {
    /// Sends a server-side apply.
    pub async fn apply(&self, manifest: &Manifest) -> Result<(), Error> {
        self.cache(&manifest.resource, &self.writer_of(manifest)?.apply(manifest).await?);
        Ok(())
    }

    /// Reads the whole of an object that is abridged in the cache.
    pub(crate) async fn load(&self) -> Result<(), Error> {
        self.keep_whole(self.read_unchanged().await?);
        Ok(())
    }

    /// Gives a child the slot label of the object's name.
    pub(crate) async fn reroute(&self, config: &WatchConfig, child: &Object) -> Result<(), Error> {
        let Some(label) = config.slot_label else { return Ok(()) };
        let patch = json!({"metadata": {"labels": {label: self.object.key().slot().to_string()}}});
        self.patch(&config.resource, child, "", patch).await
    }

    fn take_own_reply(&self, reply: Object) {
        if !bulk::is_small(&reply) {
            self.keep_whole(reply.clone());
        }
        self.primary.take_reply(reply);
    }

    fn keep_whole(&self, object: Object) {
        let store = self.primary.store();
        let previous = store.get(&object.key()).filter(|cached| cached.uid() == object.uid());
        self.writes.whole.replace(Some(store.summarise(object, previous)));
    }

    /// Notes which fields the CRD dropped, so that they alone never cause another write.
    fn learn_pruned(&self, written: Vec<String>, reply: &Object) {
        let Ok(kept) = reply.status::<BTreeMap<&str, IgnoredAny>>() else { return };
        let mut pruned = self.pruned.borrow_mut();
        let was_whole = pruned.is_empty();
        for field in written {
            let is_kept = kept.contains_key(field.as_str());
            if is_kept && pruned.contains(&field) {
                Rc::make_mut(&mut pruned).remove(&field);
            } else if !is_kept && !pruned.contains(&field) {
                Rc::make_mut(&mut pruned).insert(field);
            }
        }
        if was_whole && !pruned.is_empty() {
            tracing::warn!(
                kind = self.resource.kind,
                dropped = ?pruned,
                "the installed CRD is outdated and drops status fields; apply the output of `firesteel crds`"
            );
        }
    }

    async fn read_unchanged(&self) -> Result<Object, Error> {
        match self.shared.client.get::<Object>(&self.resource, &self.object.key()).await? {
            Some(live) if live.metadata.version == self.object.metadata.version => Ok(live),
            _ => Err(Error::conflict()),
        }
    }

    async fn delete_from(
        &self,
        reflector: Option<&Rc<Reflector>>,
        resource: &Resource,
        object: &Object,
        how: Delete,
    ) -> Result<(), Error> {
        let is_gone = match self.writer()?.delete(resource, object, how).await {
            Ok(()) => false,
            Err(error) if error.is_not_found() => true,
            // A namesake may have taken its place, but a webhook or a proxy can answer with a conflict too.
            Err(error) if error.is_conflict() && !how.if_unchanged => {
                if self.get::<Object>(resource, object.name()).await?.is_some_and(|live| live.uid() == object.uid()) {
                    return Err(error);
                }
                true
            }
            Err(error) => return Err(error),
        };
        match reflector {
            None => {}
            Some(reflector) if is_gone => reflector.forget(object),
            Some(reflector) => reflector.store_mut().amend(&object.key(), object.uid(), |cached| {
                cached.metadata.deletion_timestamp.get_or_insert_with(clock::now);
                if how.force {
                    cached.metadata.deletion_grace_period_seconds = Some(0);
                }
            }),
        }
        Ok(())
    }

    fn reflector(&self, resource: &Resource) -> Option<&Rc<Reflector>> {
        self.children.iter().find(|reflector| reflector.store().config.resource == *resource)
    }

    fn writer(&self) -> Result<&Client, Error> {
        if self.shared.ownership.may_write(self.slot) { Ok(&self.shared.client) } else { Err(Error::NotLeading) }
    }

    fn writer_of(&self, manifest: &Manifest) -> Result<&Client, Error> {
        if manifest.body["metadata"]["namespace"] != *self.object.metadata.namespace {
            let kind = manifest.resource.kind;
            return Err(Error::Refused(format!("{kind} {} is outside its owner's namespace", manifest.name())));
        }
        self.writer()
    }
}
