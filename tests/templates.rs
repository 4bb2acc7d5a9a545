//! A user's pod template survives, in every role, with fields newer than this release too.

use std::collections::BTreeMap;

use crate::support::*;

/// A value that sets every field of a schema.
fn fill(schema: &Value, name: &str) -> Value {
    match text(&schema["type"]) {
        "object" if schema["properties"].is_object() => {
            let known =
                schema["properties"].as_object().unwrap().iter().map(|(key, inner)| (key.clone(), fill(inner, key)));
            known.chain([("fromTheFuture".to_owned(), json!({"kept": true}))]).collect()
        }
        "object" if schema["additionalProperties"].is_object() => {
            json!({"user-key": fill(&schema["additionalProperties"], name)})
        }
        "object" => json!({}),
        "array" => json!([fill(&schema["items"], name)]),
        "integer" => 7.into(),
        "boolean" => true.into(),
        _ if name.ends_with("Timestamp") || name == "time" => "2027-01-01T00:00:00Z".into(),
        _ => format!("user-{name}").into(),
    }
}

fn leaves(value: &Value, path: String, into: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, inner)| leaves(inner, format!("{path}/{key}"), into)),
        Value::Array(list) => {
            list.iter().enumerate().for_each(|(index, inner)| leaves(inner, format!("{path}/{index}"), into))
        }
        _ => drop(into.insert(path, value.clone())),
    }
}

/// The paths at which `built` does not have what `template` has.
fn changes(template: &Value, built: &Value) -> Vec<String> {
    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    leaves(template, String::new(), &mut before);
    leaves(built, String::new(), &mut after);
    assert!(before.len() > 900, "{}", before.len());
    before.into_iter().filter(|(path, value)| after.get(path) != Some(value)).map(|(path, _)| path).collect()
}

fn full_pod_spec(container: &str) -> Value {
    let schema = firesteel::api::crd::spec_schema(&firesteel::api::APPLICATIONS);
    let mut spec = fill(&schema["properties"]["driverSpec"]["properties"]["podTemplateSpec"]["properties"]["spec"], "");
    spec["containers"][0]["name"] = container.into();
    spec
}

#[tokio::test]
async fn only_documented_fields_change_in_the_driver_and_none_in_the_executors() {
    let template = json!({"podTemplateSpec": {"spec": full_pod_spec("spark")}});
    let rendered =
        render(&with(application("full"), json!({"spec": {"driverSpec": template, "executorSpec": template}}))).await;
    assert_eq!(
        changes(&full_pod_spec("spark"), &rendered[0]["spec"]),
        ["/containers/0/image", "/containers/0/imagePullPolicy", "/restartPolicy"]
    );
    let executor = rendered.iter().find_map(|object| object["data"]["podspec-configmap-key"].as_str()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(executor).unwrap()["spec"], full_pod_spec("spark"));
}

#[tokio::test]
async fn only_the_image_changes_in_the_master_and_the_workers() {
    let role = |name| json!({"statefulSetSpec": {"template": {"spec": full_pod_spec(name)}}});
    let cluster = with(
        fixtures::cluster("full", 1),
        json!({"spec": {"masterSpec": role("master"), "workerSpec": role("worker")}}),
    );
    let pods = async |cluster: &Value| {
        let sets = render(cluster).await.into_iter().filter(|object| object["kind"] == "StatefulSet");
        Vec::from_iter(sets.map(|set| set["spec"]["template"]["spec"].clone()))
    };
    let built = pods(&cluster).await;
    for (name, pod) in ["master", "worker"].into_iter().zip(&built) {
        assert_eq!(changes(&full_pod_spec(name), pod), ["/containers/0/image"]);
    }
    assert_eq!(
        built[1]["dnsConfig"]["searches"],
        json!(["user-searches", "full-worker-svc.default.svc.cluster.local"])
    );
    assert_eq!(
        pods(&with_conf(cluster, json!({"spark.kubernetes.scheduler.name": "batch"}))).await[0]["schedulerName"],
        "batch"
    );
}

#[tokio::test]
async fn the_crd_stores_partial_templates_and_unknown_fields_and_checks_known_ones() {
    let world = World::new().await;
    let with_template = |name, spec: Value| {
        with(application(name), json!({"spec": {"executorSpec": {"podTemplateSpec": {"spec": spec}}}}))
    };
    for (name, spec) in
        [("full", full_pod_spec("spark")), ("partial", json!({"containers": [{"env": [{"name": "A"}]}]}))]
    {
        assert_eq!(
            world.submit(with_template(name, spec.clone())).await["spec"]["executorSpec"]["podTemplateSpec"]["spec"],
            spec
        );
    }
    assert_eq!(world.api.create(&with_template("wrong", json!({"hostNetwork": "yes"}))).await.unwrap_err().code, 422);
}

#[tokio::test]
async fn python_and_r_files_reach_the_driver_in_their_places() {
    const PYTHON: &str = "org.apache.spark.deploy.PythonRunner";
    let cases = [
        (json!({"pyFiles": "local:///a.py"}), [PYTHON, "local:///a.py"], "spark.submit.pyFiles=local\\:///a.py\n"),
        (
            json!({"pyFiles": "local:///a.py, s3a://b/c.zip"}),
            [PYTHON, "local:///a.py"],
            "spark.submit.pyFiles=local\\:///a.py,s3a\\://b/c.zip\n",
        ),
        (
            json!({"pyFiles": "local:///a.py,local:///b.py", "mainClass": PYTHON}),
            [PYTHON, "local:///a.py"],
            "spark.submit.pyFiles=local\\:///b.py\n",
        ),
        (
            json!({"pyFiles": "local:///a.py", "jars": "local:///x.jar"}),
            [PYTHON, "local:///a.py"],
            "spark.jars=local\\:///x.jar\n",
        ),
        (
            json!({"sparkRFiles": "local:///a.R,local:///b.R"}),
            ["org.apache.spark.deploy.RRunner", "local:///a.R"],
            "spark.files=local\\:///b.R\n",
        ),
    ];
    let bare = with(application("script"), json!({"spec": {"mainClass": null, "jars": null}}));
    for (spec, arguments, property) in cases {
        let rendered = render(&with(bare.clone(), json!({"spec": spec}))).await;
        assert_eq!(items(&rendered[0]["spec"]["containers"][0]["args"])[4..], arguments);
        assert_has(text(&rendered.last().unwrap()["data"]["spark.properties"]), property);
    }
    let no_file = with(bare, json!({"spec": {"mainClass": PYTHON}}));
    assert_has(
        &firesteel(None, &["render", "-f", "-"], no_file.to_string()).await.stderr,
        "spec.pyFiles: PythonRunner needs a file to run",
    );
}
