//! Labels or annotations, in as little memory as they can take.
//!
//! A cache holds a map or two for every object, and a B-tree's smallest node is over 500 bytes. This is one
//! text of the sorted entries, which clones share. Each change copies it, so collect many entries at once.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Default, PartialEq, Eq)]
pub struct StringMap(Option<Rc<Entries>>);

#[derive(PartialEq, Eq)]
struct Entries {
    text: Box<str>,
    spans: Box<[Span]>,
}

/// Where an entry is in the text.
#[derive(PartialEq, Eq)]
struct Span {
    key: usize,
    value: usize,
    end: usize,
}

impl Entries {
    fn entry(&self, span: &Span) -> (&str, &str) {
        (&self.text[span.key..span.value], &self.text[span.value..span.end])
    }
}

impl StringMap {
    pub fn get(&self, key: &str) -> Option<&str> {
        let entries = self.0.as_ref()?;
        let index = entries.spans.binary_search_by(|span| entries.entry(span).0.cmp(key)).ok()?;
        Some(entries.entry(&entries.spans[index]).1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|entries| entries.spans.iter().map(|span| entries.entry(span)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn insert(&mut self, key: &str, value: &str) {
        *self = self.iter().chain([(key, value)]).collect();
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn remove(&mut self, key: &str) {
        if self.contains_key(key) {
            self.retain(|known| known != key);
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        if !self.keys().all(&is_kept) {
            *self = self.iter().filter(|(key, _)| is_kept(key)).collect();
        }
    }

    fn pack(sorted: BTreeMap<&str, &str>) -> Self {
        if sorted.is_empty() {
            return Self(None);
        }
        let mut text = String::with_capacity(sorted.iter().map(|(key, value)| key.len() + value.len()).sum());
        let append = |(key, value): (&str, &str)| {
            let start = text.len();
            text.extend([key, value]);
            Span { key: start, value: start + key.len(), end: text.len() }
        };
        let spans = sorted.into_iter().map(append).collect();
        Self(Some(Rc::new(Entries { text: text.into(), spans })))
    }
}

/// The last value of a key counts.
impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for StringMap {
    fn from_iter<T: IntoIterator<Item = (K, V)>>(entries: T) -> Self {
        let entries = Vec::from_iter(entries);
        Self::pack(entries.iter().map(|(key, value)| (key.as_ref(), value.as_ref())).collect())
    }
}

/// Text that is borrowed from the input unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for StringMap {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::<Text, Text>::deserialize(from)?.into_iter().map(|(key, value)| (key.0, value.0)).collect())
    }
}

impl Serialize for StringMap {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

impl fmt::Debug for StringMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_b_tree_and_a_change_leaves_a_clone_alone() {
        let (mut rng, mut map, mut model) = (fastrand::Rng::with_seed(3), StringMap::default(), BTreeMap::new());
        for step in 0..500 {
            let (key, before) = (rng.u8(..12).to_string(), (map.clone(), model.clone()));
            if rng.bool() {
                map.insert(&key, &step.to_string());
                model.insert(key.clone(), step.to_string());
            } else {
                map.remove(&key);
                model.remove(&key);
            }
            assert_eq!(serde_json::json!([&map, &before.0]), serde_json::json!([&model, &before.1]));
            assert_eq!(map.get(&key), model.get(&key).map(String::as_str));
        }
    }
}
