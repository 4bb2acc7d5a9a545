//! The part of Kubeflow's spec that Spark has properties for.
//!
//! From weakest to strongest: the defaults, a few general fields, `sparkConf`, and all the other fields.

use std::fmt::Display;

use firesteel_api::keys;
use firesteel_api::kubeflow::{Role, Spec};
use firesteel_k8s::Object;
use firesteel_k8s::json::Edit;
use serde_json::Value;

use super::monitoring::Monitor;
use super::spec::spark_version;
use crate::job::{DYNAMIC_ALLOCATION, is_dynamic, is_inheritable};
use crate::spark::{Conf, is_before, memory};

const POD_NAME: &str = "spark.kubernetes.driver.pod.name";
const HADOOP: &str = "spark.hadoop.";
const EXCLUDED_STEPS: &str = "spark.kubernetes.driver.pod.excludedFeatureSteps";

pub(super) fn of(application: &Object, spec: &Spec, monitor: Option<&Monitor>, scheduler: Option<&str>) -> Conf {
    let mut conf = Conf::default();
    put(&mut conf, "spark.kubernetes.container.image", &spec.image);
    put(&mut conf, "spark.kubernetes.container.image.pullPolicy", &spec.image_pull_policy);
    put_list(&mut conf, "spark.kubernetes.container.image.pullSecrets", &spec.image_pull_secrets);
    put(&mut conf, "spark.kubernetes.pyspark.pythonVersion", &spec.python_version);
    put(&mut conf, memory::OVERHEAD_FACTOR, &spec.memory_overhead_factor);
    // `spark-submit` ignores any other key.
    conf.0.extend(spec.spark_conf.clone().into_iter().filter(|(key, _)| key.starts_with("spark.")));

    conf.set("spark.app.name", application.name());
    conf.set("spark.submit.deployMode", "cluster");
    conf.set(POD_NAME, pod_name(application, spec));
    for (key, value) in &spec.hadoop_conf {
        conf.set(format!("{HADOOP}{}", key.strip_prefix(HADOOP).unwrap_or(key)), value);
    }
    put_all(&mut conf, "spark.kubernetes.node.selector.", &spec.node_selector);
    add_dependencies(&mut conf, spec);
    add_role(&mut conf, application, "driver", &spec.driver);
    add_role(&mut conf, application, "executor", &spec.executor);
    put(&mut conf, "spark.kubernetes.driver.master", &spec.driver.kubernetes_master);
    put_all(&mut conf, "spark.kubernetes.driver.service.label.", &spec.driver.service_labels);
    put_all(&mut conf, "spark.kubernetes.driver.service.annotation.", &spec.driver.service_annotations);
    put(&mut conf, "spark.kubernetes.executor.deleteOnTermination", &spec.executor.delete_on_termination);
    add_executor_counts(&mut conf, spec);
    // These are in the executors' template too, for older versions of Spark. In newer ones, conf wins over that.
    put_all(&mut conf, "spark.kubernetes.executor.node.selector.", &spec.executor.node_selector);
    put(&mut conf, "spark.kubernetes.executor.scheduler.name", &scheduler.or(spec.executor.scheduler_name.as_deref()));
    let grace = spec.executor.termination_grace_period_seconds.map(|seconds| format!("{seconds}s"));
    put(&mut conf, "spark.kubernetes.executor.terminationGracePeriodSeconds", &grace);
    if let Some(monitor) = monitor {
        monitor.configure(&mut conf);
    }
    if is_before(spark_version(spec), (4, 2)) {
        conf.append(EXCLUDED_STEPS, ["org.apache.spark.deploy.k8s.features.NetworkPolicyFeatureStep"]);
    }
    conf
}

pub(super) fn pod_name(application: &Object, spec: &Spec) -> String {
    let chosen = [spec.driver.pod_name.as_ref(), spec.spark_conf.get(POD_NAME)];
    let chosen = chosen.into_iter().flatten().find(|name| !name.is_empty());
    chosen.cloned().unwrap_or_else(|| format!("{}-driver", application.name()))
}

/// The application's labels that its pods get too.
pub(super) fn inherited_labels(application: &Object) -> impl Iterator<Item = (&str, &str)> {
    application.metadata.labels.iter().filter(|(key, _)| is_inheritable(key))
}

/// Each list replaces the one in `sparkConf`, as a flag of `spark-submit` does.
fn add_dependencies(conf: &mut Conf, spec: &Spec) {
    let deps = &spec.deps;
    put_list(conf, "spark.jars", &deps.jars);
    put_list(conf, "spark.files", &deps.files);
    put_list(conf, "spark.submit.pyFiles", &deps.py_files);
    put_list(conf, "spark.archives", &deps.archives);
    put_list(conf, "spark.jars.packages", &deps.packages);
    put_list(conf, "spark.jars.excludes", &deps.exclude_packages);
    put_list(conf, "spark.jars.repositories", &deps.repositories);
}

fn add_role(conf: &mut Conf, application: &Object, name: &str, role: &Role) {
    let spark = |key: &str| format!("spark.{name}.{key}");
    let kubernetes = |key: &str| format!("spark.kubernetes.{name}.{key}");
    conf.or_set(&spark("cores"), "1");
    conf.or_set(&spark("memory"), "1g");
    put(conf, &spark("cores"), &role.cores);
    put(conf, &spark("memory"), &role.memory);
    put(conf, &spark("memoryOverhead"), &role.memory_overhead);
    put(conf, &spark("extraJavaOptions"), &role.java_options);
    put(conf, &kubernetes("request.cores"), &role.core_request);
    put(conf, &kubernetes("limit.cores"), &role.core_limit);
    put(conf, &kubernetes("container.image"), &role.image);
    put(conf, &format!("spark.kubernetes.authenticate.{name}.serviceAccountName"), &role.service_account);

    put_all(conf, &kubernetes("label."), inherited_labels(application));
    put_all(conf, &kubernetes("label."), &role.labels);
    put_all(conf, &kubernetes("annotation."), &role.annotations);
    conf.set(kubernetes(&format!("label.{}", keys::LAUNCHED_BY_KUBEFLOW)), "true");
    if role.template.is_none() {
        conf.set(kubernetes(&format!("label.{}", keys::MUTATED_BY_KUBEFLOW)), "true");
    }

    let variable = if name == "driver" { "spark.kubernetes.driverEnv." } else { "spark.executorEnv." };
    put_all(conf, variable, &role.env_vars);
    for (variable, secret) in &role.env_secret_key_refs {
        conf.set(kubernetes(&format!("secretKeyRef.{variable}")), format!("{}:{}", secret.name, secret.key));
    }
    for secret in &role.secrets {
        conf.set(kubernetes(&format!("secrets.{}", secret.name)), &secret.path);
        let (pointer, file) = match secret.secret_type.as_str() {
            "GCPServiceAccount" => ("GOOGLE_APPLICATION_CREDENTIALS", "key.json"),
            "HadoopDelegationToken" => ("HADOOP_TOKEN_FILE_LOCATION", "hadoop.token"),
            _ => continue,
        };
        conf.set(format!("{variable}{pointer}"), format!("{}/{file}", secret.path.trim_end_matches('/')));
    }
}

fn add_executor_counts(conf: &mut Conf, spec: &Spec) {
    put(conf, "spark.executor.instances", &spec.executor.instances);
    if let Some(dynamic) = spec.dynamic_allocation.as_ref().filter(|dynamic| dynamic.enabled) {
        let key = |name: &str| format!("spark.dynamicAllocation.{name}");
        conf.set(DYNAMIC_ALLOCATION, "true");
        put(conf, &key("initialExecutors"), &dynamic.initial_executors);
        put(conf, &key("minExecutors"), &dynamic.min_executors);
        put(conf, &key("maxExecutors"), &dynamic.max_executors);
        put(conf, &key("shuffleTracking.enabled"), &dynamic.shuffle_tracking_enabled.or(Some(true)));
        put(conf, &key("shuffleTracking.timeout"), &dynamic.shuffle_tracking_timeout);
    }
    if !is_dynamic(conf) {
        conf.or_set("spark.executor.instances", "1");
    }
}

/// Sets properties in a spec so that they take effect, whatever its fields say.
pub fn set_properties(mut conf: Conf, spec: &mut Value) {
    // Kubeflow's `sparkConf` may not have these.
    if let Some(image) = conf.0.remove("spark.kubernetes.container.image") {
        spec["image"] = image.into();
    }
    for role in ["driver", "executor"] {
        for (key, field) in [
            (format!("spark.kubernetes.{role}.container.image"), "image"),
            (format!("spark.kubernetes.authenticate.{role}.serviceAccountName"), "serviceAccount"),
        ] {
            if let Some(value) = conf.0.remove(&key) {
                spec[role][field] = value.into();
            }
        }
    }
    make_way_for(&conf, spec);
    spec["sparkConf"].merge(conf.0);
}

/// Clears the fields that would win over these properties.
fn make_way_for(conf: &Conf, spec: &mut Value) {
    let mut fields = Vec::from(
        [
            ("spark.executor.instances", "/executor/instances"),
            ("spark.dynamicAllocation.initialExecutors", "/dynamicAllocation/initialExecutors"),
            ("spark.dynamicAllocation.minExecutors", "/dynamicAllocation/minExecutors"),
            ("spark.dynamicAllocation.maxExecutors", "/dynamicAllocation/maxExecutors"),
            ("spark.jars", "/deps/jars"),
            ("spark.jars.packages", "/deps/packages"),
            ("spark.files", "/deps/files"),
            ("spark.submit.pyFiles", "/deps/pyFiles"),
            ("spark.archives", "/deps/archives"),
        ]
        .map(|(key, field)| (key.to_owned(), field.to_owned())),
    );
    for role in ["driver", "executor"] {
        fields.extend(
            [
                (format!("spark.{role}.cores"), "cores"),
                (format!("spark.{role}.memory"), "memory"),
                (format!("spark.{role}.memoryOverhead"), "memoryOverhead"),
                (format!("spark.{role}.extraJavaOptions"), "javaOptions"),
                (format!("spark.kubernetes.{role}.request.cores"), "coreRequest"),
                (format!("spark.kubernetes.{role}.limit.cores"), "coreLimit"),
            ]
            .map(|(key, field)| (key, format!("/{role}/{field}"))),
        );
    }
    let hadoop = conf.under(HADOOP).map(|(key, _)| (format!("{HADOOP}{key}"), format!("/hadoopConf/{key}")));
    for (key, field) in fields.into_iter().chain(hadoop) {
        if let Some(value) = spec.pointer_mut(&field).filter(|_| conf.raw(&key).is_some()) {
            value.take();
        }
    }
}

/// A client written in Go may send an empty string for a field that is unset.
pub(super) fn put(conf: &mut Conf, key: &str, value: &Option<impl ToString>) {
    if let Some(value) = value.as_ref().map(ToString::to_string).filter(|value| !value.is_empty()) {
        conf.set(key, value);
    }
}

fn put_list(conf: &mut Conf, key: &str, items: &[String]) {
    put(conf, key, &Some(items.join(",")));
}

fn put_all(conf: &mut Conf, prefix: &str, entries: impl IntoIterator<Item = (impl Display, impl Display)>) {
    conf.0.extend(entries.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value.to_string())));
}
