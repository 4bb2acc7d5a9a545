//! Moves objects between installs by relabelling them.
//!
//! Every move is planned first, and none is made if one would leave an object with no live install.
//! An annotation on each object keeps the label's earlier values, so a move can be undone.

use std::collections::{BTreeMap, HashSet};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use firesteel_api::{Kind, keys};
use firesteel_core::apache;
use firesteel_k8s::names::{is_label_key, is_label_value};
use firesteel_k8s::{Object, Resource};
use firesteel_runtime::rollout::{SENT_LABEL, rank};
use firesteel_runtime::{Client, Query};
use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;

use crate::cli::application::Application;
use crate::cli::connection::{Connection, kinds_and_name};
use crate::cli::fleet::Fleet;
use crate::cli::output::{Format, Page};
use crate::cli::{FOUND_FAULT, fleet, key_and_value, output};

const AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subset").required(true).multiple(true).args(["names", "percent", "undo"]))]
pub struct Relabel {
    /// The label to give, such as track=canary.
    #[arg(value_name = "KEY=VALUE", value_parser = key_and_value, required = true)]
    pub label: Option<(String, String)>,
    /// Move these objects.
    #[arg(value_name = "[KIND/]NAME")]
    names: Vec<String>,
    /// Move this share of the objects that have not finished. The same objects are picked every time, a larger share
    /// includes a smaller one, and a smaller one moves the rest back.
    #[arg(long, value_parser = clap::value_parser!(u8).range(0..=100), conflicts_with_all = ["names", "undo"])]
    percent: Option<u8>,
    /// Give back the value that each object had before.
    #[arg(long)]
    undo: bool,
    /// Consider only the objects that match.
    #[arg(short = 'l', long, default_value = "")]
    selector: String,
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print the moves, and make none.
    #[arg(long)]
    dry_run: bool,
    #[arg(short, long, value_enum)]
    output: Option<Format>,
}

type Origins = BTreeMap<String, Vec<Option<String>>>;

#[derive(Serialize)]
struct Move<'a> {
    #[serde(skip)]
    target: &'a (Resource, Object),
    #[serde(skip)]
    origins: Origins,
    object: String,
    from: Option<String>,
    to: Option<String>,
    /// The installs that will select the object once it has moved.
    installs: Vec<&'a str>,
}

impl Relabel {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<ExitCode> {
        let (key, value) = self.label();
        ensure!(is_label_key(key) && is_label_value(value), "{key}={value} is not a valid label");
        let mut words = self.selector.split([',', '=', '!', ' ', '(', ')', '<', '>']);
        ensure!(
            words.all(|word| word != key),
            "-l cannot name {key}: what is moved would stop matching, and never move back"
        );
        let (client, namespace) = connection.open().await?;
        // A schedule takes its runs along.
        let comma = if self.selector.is_empty() { "" } else { "," };
        let labels = format!("{}{comma}!{},!{}", self.selector, keys::SCHEDULE, keys::KUBEFLOW_SCHEDULE);
        let query = Query {
            namespace: if self.all_namespaces { None } else { Some(namespace.clone()) },
            labels,
            ..Query::default()
        };
        let (objects, fleet) = tokio::try_join!(fleet::objects(&client, &query), Fleet::read(&client, &namespace))?;
        let finished = if self.percent.is_some() { finished(&client, &query, &objects).await? } else { HashSet::new() };
        let unfinished = self.named(&objects)?.into_iter().filter(|(_, object)| !finished.contains(object.uid()));
        let moves: Vec<_> = unfinished.filter_map(|target| self.plan(target, &fleet)).collect();

        for unreadable in &fleet.unreadable {
            output::warning(unreadable);
        }
        let stranded: Vec<_> = moves.iter().filter(|it| it.installs.is_empty()).collect();
        if let Some(first) = stranded.first() {
            output::error(format_args!(
                "nothing was moved, because no live install would select {} of the objects, such as {}",
                stranded.len(),
                first.object
            ));
            output::say("`firesteel shards` shows the installs and their selectors.");
            return Ok(FOUND_FAULT);
        }
        let failures = if self.dry_run { Vec::new() } else { self.make(&client, &moves).await };
        self.print(&moves, moves.len() - failures.len(), objects.len().saturating_sub(finished.len()))?;
        if moves.is_empty() {
            output::say(self.why_nothing_moves(&query, objects.len(), finished.len()));
        }
        for failure in &failures {
            output::error(failure);
        }
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { FOUND_FAULT })
    }

    fn label(&self) -> (&str, &str) {
        self.label.as_ref().map_or(("", ""), |(key, value)| (key, value))
    }

    fn why_nothing_moves(&self, query: &Query, found: usize, finished: usize) -> String {
        let (key, value) = self.label();
        let place = query.namespace.as_ref().map_or("any namespace".into(), |name| format!("the namespace {name}"));
        match self.percent {
            _ if found == 0 && !self.selector.is_empty() => format!("No object in {place} matches -l."),
            _ if found == 0 => {
                format!("There is no object in {place}. -n takes the jobs' namespace, not the operator's, and -A all.")
            }
            _ if self.undo => format!("No object in {place} has {key}={value} from this command."),
            Some(_) if finished == found => {
                "All of them have finished. For a share of new applications, set the canary's rollout.percent.".into()
            }
            Some(percent) => format!("Those that fall within {percent}%, if any, have {key}={value} already."),
            None => format!("They have {key}={value} already."),
        }
    }

    /// Makes the moves, and returns a message for each that failed.
    async fn make(&self, client: &Client, moves: &[Move<'_>]) -> Vec<String> {
        let (key, _) = self.label();
        let make_one = async |it: &Move| {
            let (resource, object) = it.target;
            let origins = if it.origins.is_empty() { None } else { Some(json!(it.origins).to_string()) };
            // What is moved by hand is no longer a canary's share, which would be taken back.
            let labels = json!({key: it.to, SENT_LABEL: null});
            let metadata = json!({"uid": object.uid(), "labels": labels, "annotations": {keys::MOVED_FROM: origins}});
            match client.patch(resource, &object.key(), "", &json!({"metadata": metadata})).await {
                Err(error) if !error.is_not_found() => Some(format!("{} was not moved: {}", it.object, error.detail())),
                _ => None,
            }
        };
        stream::iter(moves).map(make_one).buffer_unordered(AT_ONCE).filter_map(async |failure| failure).collect().await
    }

    /// The objects that the command line names, or all of them if it names none.
    fn named<'a>(&self, objects: &'a [(Resource, Object)]) -> anyhow::Result<Vec<&'a (Resource, Object)>> {
        if self.names.is_empty() {
            return Ok(objects.iter().collect());
        }
        let mut named = Vec::new();
        for target in &self.names {
            let (kinds, name) = kinds_and_name(target)?;
            let is_it = |(resource, object): &&(Resource, Object)| {
                object.name() == name && kinds.iter().any(|kind| kind.resource() == resource)
            };
            match Vec::from_iter(objects.iter().filter(is_it))[..] {
                [only] => named.push(only),
                [] => bail!("there is no {target} to move; a schedule's run moves with its schedule"),
                _ => bail!("{target} names several objects; give its kind and its namespace"),
            }
        }
        Ok(named)
    }

    fn plan<'a>(&self, target: &'a (Resource, Object), fleet: &'a Fleet) -> Option<Move<'a>> {
        let (resource, object) = target;
        let (key, value) = self.label();
        let mut origins = match object.annotation(keys::MOVED_FROM).map(serde_json::from_str) {
            Some(Ok(origins)) => origins,
            // Anyone can edit the annotation. One that cannot be read has nothing to go back to.
            Some(Err(_)) | None => Origins::new(),
        };
        let from = object.label(key).map(String::from);
        let is_picked = !self.undo && self.percent.is_none_or(|percent| rank(key, &object.key()) < percent);
        let to = match (is_picked, from.as_deref() == Some(value)) {
            (true, false) => {
                origins.entry(key.into()).or_default().push(from.clone());
                Some(value.to_owned())
            }
            (false, true) => origins.get_mut(key)?.pop()?,
            _ => return None,
        };
        origins.retain(|_, earlier| !earlier.is_empty());
        let mut labels = object.metadata.labels.clone();
        labels.remove(key);
        if let Some(to) = &to {
            labels.insert(key, to);
        }
        let installs = fleet.installs_serving(resource, &object.metadata.namespace, &labels).into_iter().collect();
        Some(Move { target, origins, object: format!("{} {}", resource.kind, object.key()), from, to, installs })
    }

    fn print(&self, moves: &[Move], moved: usize, considered: usize) -> anyhow::Result<()> {
        if let Some(format) = self.output {
            return format.print(&json!({"dryRun": self.dry_run, "considered": considered, "moves": moves}));
        }
        let or_none = |value: &Option<String>| value.clone().unwrap_or_else(|| "(none)".into());
        let rows =
            moves.iter().map(|it| [it.object.clone(), or_none(&it.from), or_none(&it.to), it.installs.join(", ")]);
        let mut page = Page::stdout();
        if !moves.is_empty() {
            page.table(["OBJECT", "FROM", "TO", "INSTALL"], rows);
        }
        let verb = if self.dry_run { "Would move" } else { "Moved" };
        page.line(format_args!("{verb} {moved} of {considered} objects")).print()
    }
}

/// The UIDs of the applications that have their outcome. Only the kinds among `objects` are read.
async fn finished(client: &Client, query: &Query, objects: &[(Resource, Object)]) -> anyhow::Result<HashSet<String>> {
    let mut uids = HashSet::new();
    let is_present = |kind: &Kind| objects.iter().any(|(resource, _)| resource == kind.resource());
    for kind in Kind::all().filter(|kind| kind.is_job()).filter(is_present) {
        let note = |application: Application| {
            if application.status().is_ok_and(|status| apache::outcome(&status).is_some()) {
                uids.insert(application.uid().to_owned());
            }
        };
        Application::visit_all(client, kind, query, note).await?;
    }
    Ok(uids)
}
