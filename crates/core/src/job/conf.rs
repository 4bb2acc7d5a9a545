//! The properties of one attempt: the user's, with the install's and the operator's around them.

use firesteel_api::keys;
use firesteel_k8s::Object;
use firesteel_k8s::json::{Edit, digest};
use firesteel_k8s::slot::{SLOT_LABEL, Slot};
use jiff::Timestamp;
use serde_json::json;

use super::{DriverSpec, Extras, RestartPolicy, memory};
use crate::history::EventLog;
use crate::spark::properties::Properties;
use crate::spark::{Conf, Master};
use crate::spec::with_version;
use crate::{Settings, kueue};

pub const DYNAMIC_ALLOCATION: &str = "spark.dynamicAllocation.enabled";
const SCHEDULED_TIME_VARIABLE: &str = "FIRESTEEL_SCHEDULED_TIME";
const SCHEDULED_TIME_PLACEHOLDER: &str = "{{SCHEDULED_TIME}}";

/// From weakest to strongest: the operator's defaults, the install's, the history server's, the user's,
/// what the install enforces, and what keeps the application in its place.
pub(super) fn of(application: &Object, spec: &DriverSpec, settings: &Settings, extras: &Extras) -> Conf {
    let mut conf = merged(&spec.conf, settings, extras.event_log.as_ref());
    for (key, image) in &mut conf.0 {
        if key.starts_with("spark.kubernetes.") && key.ends_with("container.image") {
            *image = with_version(image, &spec.spark_version);
        }
    }
    add_defaults(&mut conf, application, spec);
    for (key, value) in pod_labels(application, settings) {
        for role in ["driver", "executor"] {
            let property = format!("spark.kubernetes.{role}.label.{key}");
            if !settings.enforced_conf.contains_key(&property) {
                conf.set(property, value);
            }
        }
    }
    memory::apply(&mut conf, application, spec, settings);
    if let Some(time) = scheduled_time(application) {
        conf.set(format!("spark.kubernetes.driverEnv.{SCHEDULED_TIME_VARIABLE}"), time.to_string());
        conf.set(format!("spark.executorEnv.{SCHEDULED_TIME_VARIABLE}"), time.to_string());
    }
    if let Some(header) = &extras.traceparent {
        conf.or_set("spark.kubernetes.driverEnv.TRACEPARENT", header);
    }

    conf.set("spark.kubernetes.namespace", &*application.metadata.namespace);
    for (key, value) in owner_labels(application, spec, settings) {
        for target in ["driver", "driver.service", "executor"] {
            conf.set(format!("spark.kubernetes.{target}.label.{key}"), value);
        }
    }
    // A slot that no watch includes makes the executors cost the operator nothing.
    let is_watched = counts_executors(application, spec, settings);
    let slot = if is_watched { application.key().slot().to_string() } else { Slot::UNWATCHED.into() };
    conf.set(format!("spark.kubernetes.executor.label.{SLOT_LABEL}"), slot);
    conf
}

/// Whether a label of an application may go on its pods. With Kueue's, each pod would be queued a second time.
pub(crate) fn is_inheritable(key: &str) -> bool {
    !key.starts_with("kueue.x-k8s.io/") && key != SLOT_LABEL && key != keys::WAITS_FOR_QUOTA
}

/// The application's labels that the install has chosen for its pods. Spark refuses its own.
fn pod_labels<'a>(application: &'a Object, settings: &'a Settings) -> impl Iterator<Item = (&'a str, &'a str)> {
    let is_chosen = |key: &str| !key.starts_with("spark-") && settings.pod_labels.iter().any(|it| it.is_match(key));
    application.metadata.labels.iter().filter(move |(key, _)| is_chosen(key) && is_inheritable(key))
}

fn scheduled_time(application: &Object) -> Option<Timestamp> {
    application.annotation(keys::SCHEDULED_TIME)?.parse().ok()
}

/// The job's arguments, with its scheduled time if it has one.
pub(super) fn arguments(application: &Object, spec: &DriverSpec) -> Vec<String> {
    let Some(time) = scheduled_time(application) else { return spec.arguments.clone() };
    spec.arguments.iter().map(|argument| argument.replace(SCHEDULED_TIME_PLACEHOLDER, &time.to_string())).collect()
}

fn add_defaults(conf: &mut Conf, application: &Object, spec: &DriverSpec) {
    let prefix = conf.raw("spark.master.url.prefix").unwrap_or("k8s://").to_owned();
    conf.or_set("spark.master", format!("{prefix}https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT"));
    conf.or_set("spark.app.name", application.name());
    conf.or_set("spark.kubernetes.driver.annotateExitException", "true");
    // The official image's user has no home directory.
    let java_options = ["spark.driver.extraJavaOptions", "spark.driver.defaultJavaOptions"];
    if !java_options.iter().filter_map(|key| conf.raw(key)).any(|options| options.contains("-Divy.home=")) {
        conf.or_set("spark.jars.ivy", "/tmp/.ivy2");
    }
    if spec.has_strict_defaults {
        add_strict_defaults(conf, spec);
    }
}

fn add_strict_defaults(conf: &mut Conf, spec: &DriverSpec) {
    conf.or_set("spark.kubernetes.executor.useDriverPodIP", "true");
    // Spark makes up a secret for itself, except with a standalone master, which must share it.
    if Master::of(conf) != Master::Standalone || conf.raw("spark.authenticate.secret").is_some() {
        conf.or_set("spark.authenticate", "true");
        conf.or_set("spark.io.encryption.enabled", "true");
    }
    // With a fixed set of executors and no later attempt, garbage collection removes them for free.
    if !is_dynamic(conf) && spec.job.restart.policy == RestartPolicy::Never {
        conf.or_set("spark.kubernetes.executor.deleteOnTermination", "false");
    }
}

pub(super) fn merged(own: &Properties, settings: &Settings, event_log: Option<&EventLog>) -> Conf {
    let mut conf = Conf::from(settings.default_conf.clone());
    conf.0.extend(event_log.iter().flat_map(|log| log.conf.clone()));
    conf.0.extend(own.clone());
    conf.0.extend(settings.enforced_conf.clone());
    conf
}

pub(super) fn settings_digest(spec: &DriverSpec, settings: &Settings, extras: &Extras) -> String {
    let event_log = extras.event_log.as_ref().map(|log| &log.conf);
    let mut inputs = json!([settings.default_conf, event_log, settings.enforced_conf, settings.pod_security]);
    if !settings.default_templates.is_empty() || !settings.enforced_templates.is_empty() {
        inputs.push(json!([settings.default_templates, settings.enforced_templates]));
    }
    if let Some(context) = &spec.context {
        inputs.push(context.clone());
    }
    digest(&inputs.to_string(), 16)
}

/// A value that only the driver can read, or that it will refuse, counts as off.
pub fn is_dynamic(conf: &Conf) -> bool {
    conf.flag(DYNAMIC_ALLOCATION) == Ok(true)
}

pub(super) fn counts_executors(application: &Object, spec: &DriverSpec, settings: &Settings) -> bool {
    spec.job.lists_executors
        || spec.job.thresholds.are_set()
        || (settings.kueue && kueue::queue_of(application).is_some())
}

pub(super) fn owner_labels<'a>(
    application: &'a Object,
    spec: &DriverSpec,
    settings: &'a Settings,
) -> [(&'static str, &'a str); 2] {
    [(keys::OPERATOR, &settings.name), (spec.job.kind.descriptor().owner_label, application.name())]
}
