//! `firesteel shards`: installs, replicas and shard leaders, and what has no single owner.
//!
//! `--watch` and `--wait` poll. Each look needs one consistent list of the Leases, and `Fleet::read` falls back to
//! one namespace for a user who may not list them across the cluster.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use firesteel_api::Kind;
use firesteel_k8s::names::is_dns_label;
use firesteel_k8s::{Key, Object, Resource};
use firesteel_runtime::sharding::INSTALL_LABEL;
use firesteel_runtime::{Client, Query};
use serde::{Serialize, Serializer};
use tokio::time::Instant;

use super::connection::Connection;
use super::fleet::{Fleet, RingView};
use super::output::{Format, Page, Style};
use super::{FOUND_FAULT, fleet, output};

/// How many objects of each fault the table names. `-o` gives them all.
const NAMED: usize = 10;
/// With `--watch` or `--wait`, Leases are read every second, and objects at every tenth look.
const OBJECTS_EVERY: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Check the objects of every namespace.
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Check only the objects that match.
    #[arg(short = 'l', long, default_value = "")]
    selector: String,
    /// Check only this install of the namespace: that it serves, and that its applications can be listed.
    #[arg(long, value_name = "NAME", value_parser = install_name, conflicts_with_all = ["all_namespaces", "selector"])]
    install: Option<String>,
    /// Print again whenever something changes.
    #[arg(short, long)]
    watch: bool,
    /// Give faults this long to clear before reporting them.
    #[arg(long, value_name = "SECONDS", default_value_t = 0, conflicts_with = "watch")]
    wait: u32,
    #[arg(short, long, value_enum)]
    output: Option<Format>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    installs: &'a [RingView],
    /// Whether other installs may exist, in namespaces whose Leases cannot be read.
    is_partial: bool,
    unreadable: &'a [String],
    /// The installs that were removed, and left their Leases behind. They are no fault.
    #[serde(serialize_with = "as_text")]
    uninstalled: &'a [Key],
    /// A sentence for each reason that the install of `--install` cannot work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    obstacles: Vec<String>,
    unselected: Vec<String>,
    /// Each object, with the installs that select it.
    selected_by_several: BTreeMap<String, Vec<&'a str>>,
}

fn install_name(text: &str) -> Result<String, &'static str> {
    if is_dns_label(text) {
        Ok(text.into())
    } else {
        Err("expected an install's name, with its namespace in --namespace")
    }
}

fn as_text<S: Serializer>(keys: &[Key], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(keys.iter().map(Key::to_string))
}

impl Args {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (client, namespace) = self.connection.open().await?;
        let query = Query {
            namespace: if self.all_namespaces { None } else { Some(namespace.clone()) },
            labels: self.selector.clone(),
            ..Query::default()
        };
        let deadline = Instant::now() + Duration::from_secs(self.wait.into());
        let mut objects = Vec::new();
        let mut shown = Page::default();
        for look in 0.. {
            let fleet = match &self.install {
                Some(install) => Fleet::read_install(&client, &Key::new(&namespace, install)).await?,
                None => Fleet::read(&client, &namespace).await?,
            };
            if self.install.is_none() && look % OBJECTS_EVERY == 0 {
                objects = doubtful_objects(&client, &fleet, &query).await?;
            }
            let mut report = Report::new(&fleet, &objects);
            if self.install.is_some() {
                report.obstacles = obstacles(&client, &fleet).await;
            }
            let is_due = report.is_sound() || Instant::now() >= deadline;
            if is_due && !(self.show(&report, &mut shown)? && self.watch) {
                return Ok(if report.is_sound() { ExitCode::SUCCESS } else { FOUND_FAULT });
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Prints the report unless it is the one `shown`. Returns whether anyone is still reading.
    fn show(&self, report: &Report, shown: &mut Page) -> anyhow::Result<bool> {
        let page = match self.output {
            Some(format) => format.page(&serde_json::to_value(report)?)?,
            None => report.page(),
        };
        if page == *shown {
            return Ok(true);
        }
        if self.watch && self.output.is_none() && std::io::stdout().is_terminal() {
            output::print_own("\x1b[H\x1b[2J")?;
        } else if *shown != Page::default() {
            output::print_own("\n")?;
        }
        *shown = page;
        shown.print_to_reader()
    }
}

/// A lone replica leads its shards even with no CRD or no permission, so the Leases do not show that it
/// works. `helm test` runs this with the operator's own account.
async fn obstacles(client: &Client, fleet: &Fleet) -> Vec<String> {
    let mut obstacles = Vec::new();
    for ring in &fleet.rings {
        if !ring.has_serving_replica() {
            obstacles.push("No replica is Serving. Their logs say why.".into());
        }
        let mut scopes = Vec::from_iter(ring.namespaces.iter().cloned().map(Some));
        if scopes.is_empty() {
            scopes.push(None);
        }
        let kinds = Kind::all().filter(|kind| kind.is_job() && ring.serves(kind.resource()));
        for (kind, namespace) in kinds.flat_map(|kind| scopes.iter().map(move |scope| (kind, scope.clone()))) {
            let query = Query { namespace, is_metadata_only: true, ..Query::default() };
            match client.page::<Object>(kind.resource(), &query, 1, "").await {
                Ok(_) => {}
                Err(error) if error.is_not_found() => {
                    let option = if kind == Kind::KubeflowApplication { " --apis kubeflow" } else { "" };
                    return vec![format!("The CRDs are missing. Apply what `firesteel crds{option}` prints.")];
                }
                Err(error) => obstacles.push(format!("Its applications cannot be listed: {}", error.detail())),
            }
        }
    }
    obstacles
}

/// The objects that may not have exactly one install: none, if one alone selects everything in view.
async fn doubtful_objects(client: &Client, fleet: &Fleet, query: &Query) -> anyhow::Result<Vec<(Resource, Object)>> {
    let takes_all = |ring: &RingView| {
        ring.selector.is_empty()
            && ring.is_live()
            && ring.selection.includes(query.namespace.as_deref().unwrap_or_default(), &Default::default())
    };
    if matches!(&fleet.rings[..], [only] if takes_all(only)) {
        return Ok(Vec::new());
    }
    Ok(fleet::objects(client, query).await?)
}

impl<'a> Report<'a> {
    fn new(fleet: &'a Fleet, objects: &[(Resource, Object)]) -> Self {
        let mut report = Report {
            installs: &fleet.rings,
            is_partial: fleet.is_partial,
            unreadable: &fleet.unreadable,
            uninstalled: &fleet.uninstalled,
            obstacles: Vec::new(),
            unselected: Vec::new(),
            selected_by_several: BTreeMap::new(),
        };
        for (resource, object) in objects {
            let title = || format!("{} {}", resource.kind, object.key());
            match Vec::from_iter(fleet.installs_serving(resource, &object.metadata.namespace, &object.metadata.labels))
            {
                // An install that cannot be seen may select it.
                installs if installs.is_empty() && !fleet.is_partial => report.unselected.push(title()),
                installs if installs.len() > 1 => drop(report.selected_by_several.insert(title(), installs)),
                _ => {}
            }
        }
        report
    }

    fn is_sound(&self) -> bool {
        let may_have_install = !self.installs.is_empty() || self.is_partial;
        let all_led = may_have_install && self.installs.iter().all(|ring| ring.leaderless.is_empty());
        let all_claimed_once = self.unselected.is_empty() && self.selected_by_several.is_empty();
        all_led && all_claimed_once && self.unreadable.is_empty() && self.obstacles.is_empty()
    }

    fn page(&self) -> Page {
        let mut page = Page::stdout();
        for ring in self.installs {
            add_ring(&mut page, ring);
        }
        for fault in self.unreadable.iter().chain(&self.obstacles) {
            page.styled(Style::Bad, fault).line("");
        }
        if self.installs.is_empty() && self.unreadable.is_empty() && !self.is_partial {
            page.styled(Style::Bad, "No install is running.").line("");
        }
        for Key { namespace, name } in self.uninstalled {
            page.line(format_args!("{namespace}/{name} was uninstalled, and left its Leases. To delete them:"));
            page.line(format_args!("  kubectl delete leases -n {namespace} -l {INSTALL_LABEL}={name}"));
        }
        if self.is_partial {
            page.line("You may not list Leases across the cluster, so only installs in this namespace are shown. One elsewhere may serve it.");
        }
        let several = self
            .selected_by_several
            .iter()
            .map(|(title, installs)| format!("{title} ({})", installs.join(", ")))
            .collect();
        for (heading, titles) in [("no live install", &self.unselected), ("several installs", &several)] {
            if !titles.is_empty() {
                page.styled(Style::Bad, format_args!("Selected by {heading}: {}", titles.len())).line("");
                for title in titles.iter().take(NAMED) {
                    page.plain("  ").line(title);
                }
            }
        }
        page
    }
}

fn add_ring(page: &mut Page, ring: &RingView) {
    let numbers = |shards: &[u8]| Vec::from_iter(shards.iter().map(u8::to_string)).join(",");
    let or_all = |text: &str| if text.is_empty() { "(all)".to_owned() } else { text.into() };
    page.styled(Style::Bold, &ring.install).line(format_args!(
        "  selector: {}  namespaces: {}  shards: {}",
        or_all(&ring.selector),
        or_all(&ring.namespaces.join(",")),
        ring.shard_count
    ));
    let rows = ring.replicas.iter().map(|it| {
        [it.name.clone(), it.version.clone(), it.standing.clone(), it.shards.len().to_string(), numbers(&it.shards)]
    });
    page.table(["REPLICA", "VERSION", "STANDING", "LEADS", "SHARDS"], rows);
    if !ring.leaderless.is_empty() {
        page.plain("  ").styled(Style::Bad, "No leader:").plain(" ").line(numbers(&ring.leaderless));
    }
}
