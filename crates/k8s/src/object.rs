//! An object as the caches hold it.

use std::fmt;
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::slot::Slot;
use crate::{Invalid, Resource, StringMap, invalid};

/// Any Kubernetes object. Its spec and status stay JSON text, which is compact and always decodes,
/// so one odd object cannot fail a list.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Object {
    pub metadata: Meta,
    /// A ConfigMap's data stands here too.
    #[serde(alias = "data")]
    pub spec: Option<Box<RawValue>>,
    pub status: Option<Box<RawValue>>,
    /// Whether it was too large to cache whole, so that a plan must read it again.
    #[serde(skip)]
    pub is_abridged: bool,
    /// The object's part of the caches' memory budget, which is given back when it is dropped.
    #[serde(skip)]
    pub charge: Option<Rc<dyn std::any::Any>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Meta {
    pub name: Rc<str>,
    pub namespace: Rc<str>,
    pub uid: Box<str>,
    /// Kubernetes guarantees that versions of one resource are numbers that grow.
    #[serde(rename = "resourceVersion", deserialize_with = "number")]
    pub version: u64,
    pub generation: i64,
    /// Before Kubernetes 1.34, a bookmark's is null.
    #[serde(deserialize_with = "null_as_default")]
    pub creation_timestamp: Timestamp,
    pub deletion_timestamp: Option<Timestamp>,
    pub deletion_grace_period_seconds: Option<i64>,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub owner_references: Rc<[Owner]>,
    pub finalizers: Box<[String]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Owner {
    pub api_version: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
}

pub fn number<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    match String::deserialize(from)?.as_str() {
        "" => Ok(0),
        text => text.parse().map_err(serde::de::Error::custom),
    }
}

pub fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

pub fn to_raw(value: &impl Serialize) -> Option<Box<RawValue>> {
    serde_json::value::to_raw_value(value).ok()
}

impl Object {
    pub fn key(&self) -> Key {
        Key { namespace: self.metadata.namespace.clone(), name: self.metadata.name.clone() }
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn uid(&self) -> &str {
        &self.metadata.uid
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.get(key)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key)
    }

    /// Whether an annotation is `true`, in any case.
    pub fn opts_into(&self, key: &str) -> bool {
        self.annotation(key).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.metadata.owner_references.iter().any(|owner| &*owner.uid == uid)
    }

    pub fn is_orphan(&self) -> bool {
        self.metadata.owner_references.is_empty() && !self.is_terminating()
    }

    /// The first owner of the given kind.
    pub fn owner(&self, resource: &Resource) -> Option<&Owner> {
        // Other operators have a SparkApplication too.
        let group = |owner: &Owner| {
            owner.api_version.split_once('/').map_or("", |(group, _)| group) == resource.group_version().0
        };
        self.metadata.owner_references.iter().find(|owner| &*owner.kind == resource.kind && group(owner))
    }

    pub fn spec<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Invalid> {
        invalid::decode_json("spec", self.spec.as_deref().map_or("{}", RawValue::get))
    }

    pub fn status<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Invalid> {
        invalid::decode_json("status", self.status.as_deref().map_or("{}", RawValue::get))
    }
}

/// A namespace and a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Rc<str>,
    pub name: Rc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }

    pub fn slot(&self) -> Slot {
        Slot::of(&self.namespace, &self.name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_an_older_servers_bookmark() {
        let bookmark =
            r#"{"metadata": {"resourceVersion": "7", "creationTimestamp": null}, "spec": {"containers": null}}"#;
        assert_eq!(serde_json::from_str::<super::Object>(bookmark).unwrap().metadata.version, 7);
    }
}
