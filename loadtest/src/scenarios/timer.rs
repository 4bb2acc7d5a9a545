//! Times one action on many objects of a namespace.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;

use super::rig::{LONG, Rig};
use super::{Figures, millis};
use crate::api::{Api, Kind};
use crate::process::Process;
use crate::{text, until};

pub(super) struct Timer<'a> {
    pub rig: &'a Rig,
    pub operator: &'a Process,
    pub figures: &'a mut Figures,
    /// A client for the namespace.
    pub api: Api,
    pub size: usize,
}

impl<'a> Timer<'a> {
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        (0..self.size).map(|index| format!("x-{index}"))
    }

    /// An action that creates an object for each name.
    pub fn create(&self, make: fn(&str) -> Value) -> impl Future<Output = anyhow::Result<()>> + use<'a> {
        let (rig, namespace) = (self.rig, self.api.namespace().to_owned());
        let objects = self.names().map(move |name| (namespace.clone(), make(&name)));
        async move { Ok(rig.create_all(objects).await?) }
    }

    /// Times `action`, until `size` objects of `kind` have been seen done.
    pub async fn time(
        &mut self,
        what: &str,
        kind: Kind,
        is_done: fn(&Value, bool) -> bool,
        action: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        let done = Arc::new(Mutex::new(HashSet::new()));
        let seen = done.clone();
        let see = move |object: &Value, is_gone| {
            seen.lock().extend(is_done(object, is_gone).then(|| text(&object["metadata"]["uid"]).to_owned()))
        };
        let _watch = self.api.follow(kind, "", see).await;
        self.rig.quiet().await?;
        let began = Instant::now();
        let operator = self.operator.cpu();
        let api_server = self.rig.api_server_cpu();
        action.await?;
        until(what, LONG, async || (done.lock().len() >= self.size).then_some(())).await?;

        let what = format!("{} {what}", self.size);
        self.figures.add(format!("{what}, ms"), millis(began.elapsed()));
        for (process, used) in
            [("operator", self.operator.cpu() - operator), ("API server", self.rig.api_server_cpu() - api_server)]
        {
            self.figures.add(format!("{what}: {process} CPU for each, ms"), millis(used) / self.size as f64);
        }
        Ok(())
    }
}
