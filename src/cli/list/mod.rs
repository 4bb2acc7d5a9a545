//! `firesteel list`: applications, and how each is doing.

mod row;

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Duration;

use firesteel_api::state::{ApplicationState, Phase};
use firesteel_api::{Kind, keys};
use firesteel_k8s::names::is_label_value;
use firesteel_k8s::{Error, Key, Object};
use firesteel_runtime::{Client, Query, clock, lines};
use futures::TryStreamExt;
use serde::Deserialize;

use self::row::{Row, Table};
use super::application::Application;
use super::connection::Connection;
use super::output::{self, Columns, Format, Page};
use super::seconds;

const HEADINGS: [&str; 7] = ["NAME", "STATE", "OUTCOME", "REASON", "ATTEMPT", "STARTED", "DURATION"];
const WATCH_LASTS: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Args {
    /// List the applications of every namespace.
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only those whose labels match.
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Only the runs of this schedule.
    #[arg(long, value_name = "NAME", value_parser = schedule_name)]
    schedule: Option<String>,
    /// Only those with this outcome, such as Succeeded or DriverEvicted.
    #[arg(long, value_parser = outcome_name, group = "ending")]
    outcome: Option<String>,
    /// Only those with any outcome but Succeeded.
    #[arg(long, group = "ending")]
    failed: bool,
    /// Only those with no outcome yet.
    #[arg(long, group = "ending")]
    unfinished: bool,
    /// Only those with this reason, such as OOMKilled.
    #[arg(long)]
    reason: Option<String>,
    /// Only those that started within this time, such as 90m or 2d.
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    since: Option<i64>,
    /// Go on to print each application again whenever it changes.
    #[arg(short, long)]
    watch: bool,
    #[arg(short, long, value_enum)]
    output: Option<Format>,
    #[command(flatten)]
    connection: Connection,
}

fn schedule_name(text: &str) -> Result<String, &'static str> {
    if is_label_value(text) { Ok(text.into()) } else { Err("expected a schedule's name") }
}

fn outcome_name(text: &str) -> Result<String, String> {
    let outcomes = ApplicationState::all().filter(|state| state.phase() == Phase::Stopping);
    let names = Vec::from_iter(outcomes.map(|state| format!("{state:?}")));
    let found = names.iter().find(|name| name.eq_ignore_ascii_case(text));
    found.cloned().ok_or_else(|| format!("expected one of {}", names.join(", ")))
}

impl Args {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (client, namespace) = self.connection.open().await?;
        let query = |kind: Kind| {
            let label = if kind == Kind::Application { keys::SCHEDULE } else { keys::KUBEFLOW_SCHEDULE };
            let of_schedule = self.schedule.iter().map(|name| format!("{label}={name}"));
            let labels = Vec::from_iter(self.selector.iter().cloned().chain(of_schedule)).join(",");
            Query { namespace: (!self.all_namespaces).then(|| namespace.clone()), labels, ..Query::default() }
        };
        let mut lists = read_all(&client, query).await?;
        lists.iter_mut().for_each(|list| list.rows.retain(|row| self.wants(row)));
        let rows = lists.iter().flat_map(|list| &list.rows);
        let now = clock::now();
        let timed = rows.map(|row| row.clone().timed(now));
        if let (Some(format), false) = (self.output, self.watch) {
            format.print(&serde_json::to_value(Vec::from_iter(timed))?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let cells = timed.map(|row| row.cells(self.all_namespaces));
        let table = Vec::from_iter([HEADINGS.map(String::from)].into_iter().chain(cells));
        let columns = Columns::fitting(&table);
        if self.output.is_none() {
            if table.len() == 1 && !self.watch {
                output::say("No application matches.");
                return Ok(ExitCode::SUCCESS);
            }
            let mut page = Page::stdout();
            for row in &table {
                page.row(&columns, row);
            }
            if !page.print_to_reader()? || !self.watch {
                return Ok(ExitCode::SUCCESS);
            }
        }
        let watches = lists.into_iter().map(|list| Box::pin(self.watch(&client, query(list.kind), list, &columns)));
        futures::future::select_all(watches).await.0
    }

    fn wants(&self, row: &Row) -> bool {
        let is = |wanted: &Option<String>, actual: &Option<String>| {
            wanted
                .as_ref()
                .is_none_or(|wanted| actual.as_ref().is_some_and(|actual| actual.eq_ignore_ascii_case(wanted)))
        };
        let has_failed =
            row.outcome.as_ref().is_some_and(|outcome| *outcome != format!("{:?}", ApplicationState::Succeeded));
        let age = row.start_time.map(|start| clock::now().as_second() - start.as_second());
        is(&self.outcome, &row.outcome)
            && is(&self.reason, &row.reason)
            && (has_failed || !self.failed)
            && (row.outcome.is_none() || !self.unfinished)
            && self.since.is_none_or(|since| age.is_some_and(|age| age <= since))
    }

    /// Prints each change after the list, until the reader goes. As data, the list's own rows come first.
    async fn watch(&self, client: &Client, query: Query, list: List, columns: &Columns<7>) -> anyhow::Result<ExitCode> {
        let List { kind, rows: mut listed, mut version } = list;
        let mut shown = HashMap::new();
        if self.output.is_none() {
            shown.extend(listed.drain(..).map(|row| (Key::new(&row.namespace, &row.name), row)));
        }
        loop {
            for row in listed.drain(..) {
                if !self.show(row, columns, &mut shown)? {
                    return Ok(ExitCode::SUCCESS);
                }
            }
            let mut events = lines(client.watch(kind.resource(), &query, version, WATCH_LASTS).await?);
            while let Ok(Some(line)) = events.try_next().await {
                let (change, application) = match serde_json::from_slice::<Event>(&line) {
                    Ok(Event { kind: change, object }) => (change, Application { kind, object }),
                    // The server ends a watch with an error when the version is too old.
                    Err(_) => {
                        List { rows: listed, version, .. } = read(client, kind, &query).await?;
                        break;
                    }
                };
                version = application.metadata.version;
                let row = match change {
                    Change::Added | Change::Modified => Row::of(&application),
                    Change::Deleted => Row { state: Some("Deleted".into()), ..Row::of(&application) },
                    Change::Bookmark => continue,
                };
                if !self.show(row, columns, &mut shown)? {
                    return Ok(ExitCode::SUCCESS);
                }
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// A row that stops matching is shown one last time. Returns whether there still is a reader.
    fn show(&self, row: Row, columns: &Columns<7>, shown: &mut HashMap<Key, Row>) -> anyhow::Result<bool> {
        let key = Key::new(&row.namespace, &row.name);
        let before = if self.wants(&row) { shown.insert(key, row.clone()) } else { shown.remove(&key) };
        if before.as_ref().map_or(!self.wants(&row), |before| *before == row) {
            return Ok(true);
        }
        let row = row.timed(clock::now());
        match self.output {
            Some(format) => format.print_next(&serde_json::to_value(row)?),
            None => {
                let mut page = Page::stdout();
                page.row(columns, &row.cells(self.all_namespaces));
                page.print_to_reader()
            }
        }
    }
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: Change,
    object: Object,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
}

/// The applications of one API, at one version.
struct List {
    kind: Kind,
    rows: Vec<Row>,
    version: u64,
}

/// An API that is not installed, or not this user's to read, is left out, unless that leaves none.
async fn read_all(client: &Client, query: impl Fn(Kind) -> Query) -> Result<Vec<List>, Error> {
    let reads = Kind::all().filter(|kind| kind.is_job()).map(async |kind| read(client, kind, &query(kind)).await);
    let mut lists = futures::future::join_all(reads).await;
    if lists.iter().any(Result::is_ok) {
        lists.retain(|list| !list.as_ref().is_err_and(|error| matches!(error.code(), Some(403 | 404))));
    }
    lists.into_iter().collect()
}

async fn read(client: &Client, kind: Kind, query: &Query) -> Result<List, Error> {
    // The table is several times faster, but only Firesteel's CRD for Apache's API has every column.
    if kind == Kind::Application {
        let table: Table = client.table(kind.resource(), query).await?;
        let version = table.metadata.version;
        if let Some(rows) = table.rows(query.namespace.as_deref().unwrap_or_default()) {
            return Ok(List { kind, rows, version });
        }
    }
    let mut rows = Vec::new();
    let version = Application::visit_all(client, kind, query, |application| rows.push(Row::of(&application))).await?;
    Ok(List { kind, rows, version })
}
