//! `firesteel render`: what the operator would create, by the operator's own code.

use std::cell::OnceCell;
use std::process::ExitCode;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::input::{Document, Files, Input};
use super::output::Format;
use super::schema::Findings;
use super::{FOUND_FAULT, SettingsArgs};
use crate::api::{self, APPLICATIONS, CLUSTERS, HISTORY_SERVERS, KINDS, keys};
use crate::application::{Extras, Launch};
use crate::config::Settings;
use crate::history::{EventLog, Server};
use crate::invalid::{self, Invalid, suggestion};
use crate::json::Edit;
use crate::runtime::selector::{is_dns_label, is_label_key, is_label_value, is_subdomain};
use crate::runtime::{Manifest, Object, Resource};
use crate::{cluster, schedule};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// The namespace of objects that name none.
    #[arg(short, long, default_value = "default")]
    namespace: String,
    #[arg(short, long, value_enum, default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (Input { documents, mut complaints }, settings) = (self.files.read()?, self.settings.settings()?);
        let renderer = Renderer::new(&settings, &self.namespace, &documents);
        let (mut items, mut rendered) = (Vec::new(), 0);
        for document in &documents {
            let Some((manifests, findings)) = renderer.render(&document.value) else { continue };
            rendered += 1;
            findings.warnings.iter().for_each(|warning| eprintln!("warning: {}", locate(document, warning)));
            complaints.extend(findings.errors.iter().map(|error| locate(document, error)));
            items.extend(manifests.into_iter().map(|manifest| manifest.body));
        }
        if rendered == 0 && complaints.is_empty() {
            complaints.push(NOTHING_FOUND.into());
        }
        if !complaints.is_empty() {
            complaints.iter().for_each(|complaint| eprintln!("error: {complaint}"));
            return Ok(FOUND_FAULT);
        }
        let mut list = json!({"apiVersion": "v1", "kind": "List"});
        list["items"] = items.into();
        self.output.print(&list)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub const NOTHING_FOUND: &str =
    "the input has no SparkApplication, SparkCluster, SparkHistoryServer or ScheduledSparkApplication";

pub fn locate(document: &Document, invalid: &Invalid) -> String {
    format!("{}:{}: {}: {invalid}", document.file(), document.line(&invalid.field), document.title())
}

pub struct Renderer<'a> {
    settings: &'a Settings,
    namespace: &'a str,
    /// The history servers in the input, which its applications may name.
    servers: Vec<&'a Value>,
    schemas: [OnceCell<Value>; KINDS.len()],
}

impl<'a> Renderer<'a> {
    pub fn new(settings: &'a Settings, namespace: &'a str, documents: &'a [Document]) -> Self {
        let servers = documents
            .iter()
            .map(|document| &document.value)
            .filter(|value| value["kind"] == HISTORY_SERVERS.kind)
            .collect();
        Self { settings, namespace, servers, schemas: Default::default() }
    }

    /// Checks what the API server would. `None` for a kind that is none of Firesteel's business.
    pub fn check(&self, value: &Value) -> Option<(Option<&'static Resource>, Findings)> {
        let mut findings = Findings::default();
        let kind = kind_of(value).transpose()?.map_err(|invalid| findings.errors.push(invalid)).ok();
        if let Some(index) = kind {
            findings.check(
                "spec",
                &value["spec"],
                self.schemas[index].get_or_init(|| api::crd::spec_schema(KINDS[index])),
            );
            let is_unknown =
                |key: &&String| !["apiVersion", "kind", "metadata", "spec", "status"].contains(&key.as_str());
            let unknown = value.as_object()?.keys().filter(is_unknown);
            findings
                .errors
                .extend(unknown.map(|key| Invalid::new(key, "is not a top-level field; check its indentation")));
            findings.errors.extend(self.object(value).err());
        }
        Some((kind.map(|index| KINDS[index]), findings))
    }

    /// As [`Self::check`], and then builds.
    pub fn render(&self, value: &Value) -> Option<(Vec<Manifest>, Findings)> {
        let (resource, mut findings) = self.check(value)?;
        let built = resource
            .filter(|_| findings.errors.is_empty())
            .map(|resource| self.build(resource, &self.object(value)?, &mut findings));
        let manifests = built.and_then(|built| built.map_err(|invalid| findings.errors.push(invalid)).ok());
        Some((manifests.unwrap_or_default(), findings))
    }

    fn object(&self, value: &Value) -> Result<Object, Invalid> {
        let mut metadata = value["metadata"]
            .as_object()
            .cloned()
            .map(Value::from)
            .ok_or_else(|| Invalid::new("metadata.name", "is required"))?;
        if let Some(prefix) = metadata["generateName"].as_str().map(String::from) {
            metadata["name"].or_set(format!("{prefix:.58}xxxxx"));
        }
        metadata["namespace"].or_set(self.namespace);
        metadata["uid"].or_set("00000000-0000-0000-0000-000000000000");
        metadata["generation"].or_set(1);
        metadata.drop_nulls();
        let object = Object {
            metadata: invalid::decode("metadata", &metadata)?,
            spec: crate::runtime::to_raw(&value["spec"]),
            ..Object::default()
        };
        if !is_subdomain(object.name()) {
            return Err(Invalid::new("metadata.name", "must be a name of lower-case letters, digits, '-' and '.'"));
        }
        if !is_dns_label(&object.metadata.namespace) {
            return Err(Invalid::new("metadata.namespace", "must be at most 63 lower-case letters, digits and '-'"));
        }
        match object.metadata.labels.iter().find(|(key, value)| !is_label_key(key) || !is_label_value(value)) {
            Some((key, _)) => Err(Invalid::new(
                format!("metadata.labels[{key}]"),
                "is not a valid label: at most 63 letters, digits, '-', '_' and '.'",
            )),
            None => Ok(object),
        }
    }

    fn build(&self, resource: &Resource, object: &Object, findings: &mut Findings) -> Result<Vec<Manifest>, Invalid> {
        match *resource {
            APPLICATIONS => self.launch(object, findings),
            CLUSTERS => cluster::build(object, self.settings),
            HISTORY_SERVERS => Server::build(object, self.settings)
                .map(|server| server.claim.into_iter().chain(server.children).collect()),
            _ => {
                let run = schedule::next_run(object, Timestamp::now())?;
                let in_template =
                    |invalid: Invalid| Invalid::new(format!("spec.template.{}", invalid.field), invalid.problem);
                self.object(&run.body).and_then(|run| self.launch(&run, findings)).map_err(in_template)?;
                Ok(vec![run])
            }
        }
    }

    fn launch(&self, application: &Object, findings: &mut Findings) -> Result<Vec<Manifest>, Invalid> {
        // The same input gives the same output, so that two renderings can be compared.
        let nonce =
            u128::from_str_radix(&crate::json::digest(&application.key().to_string(), 32), 16).unwrap_or_default();
        let mut extras = Extras { nonce, ..Extras::default() };
        if let Some(name) = application.annotation(keys::USE_HISTORY_SERVER) {
            match self.servers.iter().find(|server| server["metadata"]["name"] == name) {
                Some(server) => extras.event_log = self.object(server).and_then(|server| EventLog::of(&server)).ok(),
                None => {
                    let field = format!("metadata.annotations[{}]", keys::USE_HISTORY_SERVER);
                    findings.warnings.push(Invalid::new(
                        field,
                        "names a server that is not in the input, so its event-log settings are left out",
                    ));
                }
            }
        }
        crate::application::check_queueing(application, self.settings)?;
        Ok(Launch::build(application, 0, self.settings, &extras)?.into_manifests())
    }
}

/// The index in [`KINDS`], or `None` for another project's kind.
fn kind_of(value: &Value) -> Result<Option<usize>, Invalid> {
    let (api_version, kind) = (value["apiVersion"].text(), value["kind"].text());
    if let Some((field, _)) =
        [("apiVersion", api_version), ("kind", kind)].into_iter().find(|(_, text)| text.is_empty())
    {
        return Err(Invalid::new(field, "is required in every Kubernetes object"));
    }
    let group = api_version.split('/').next().unwrap_or_default().to_lowercase();
    if ["sparkoperator.k8s.io", "radanalytics.io"].contains(&group.as_str()) {
        return Err(Invalid::new(
            "apiVersion",
            "is another operator's; turn the manifest into Firesteel's with `firesteel convert`",
        ));
    }
    match KINDS.iter().position(|known| known.kind == kind) {
        Some(index)
            if api_version == KINDS[index].api_version
                || api_version == format!("{}beta1", KINDS[index].api_version) =>
        {
            Ok(Some(index))
        }
        Some(index) => Err(Invalid::new("apiVersion", format!("must be {} for a {kind}", KINDS[index].api_version))),
        None if KINDS.iter().any(|known| known.group_version().0 == group) => Err(Invalid::new(
            "kind",
            format!("is not a kind of {group}{}", suggestion(kind, KINDS.map(|known| known.kind))),
        )),
        None => Ok(None),
    }
}
