//! The operator's settings: Apache's property keys, and ours under the same prefix.

mod keys;
mod reload;
mod settings;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub use keys::{PREFIX, reference};
pub use reload::Overrides;
pub use settings::{AllowLists, Dynamic, Settings};

use crate::manifests;

pub type Properties = BTreeMap<String, String>;

/// Reads a Java `.properties` file.
pub fn read_properties(bytes: &[u8]) -> Result<Properties, String> {
    let (text, mut properties) = (manifests::text(bytes)?, Properties::new());
    let mut lines = java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
    let read = lines.read_into(|key, value| drop(properties.insert(key, value)));
    read.map(|()| properties).map_err(|error| {
        format!("line {} has a malformed escape; write a backslash as \\\\", error.line_number().unwrap_or(0))
    })
}

/// The settings in force, which a reload replaces.
#[derive(Clone, Default)]
pub struct Current(Rc<RefCell<Rc<Settings>>>);

impl Current {
    pub fn new(settings: Settings) -> Self {
        Self(Rc::new(RefCell::new(Rc::new(settings))))
    }

    pub fn get(&self) -> Rc<Settings> {
        self.0.borrow().clone()
    }

    pub fn set(&self, settings: Settings) {
        self.0.replace(Rc::new(settings));
    }
}
