//! Kubeflow's `SparkConnect`.

use loadtest::kubelet;

use crate::support::kubeflow::{self, connect};
use crate::support::*;

async fn is_in(world: &World<'_>, state: &str) -> Value {
    world.when(CONNECTS, "sql", |server| server["status"]["state"] == state).await
}

async fn next_server(world: &World<'_>, earlier: Option<&Driver>) -> Driver {
    let is_new = |pod: &Value| earlier.is_none_or(|earlier| earlier.pod["metadata"]["uid"] != pod["metadata"]["uid"]);
    world.driver_named("sql-server", is_new).await
}

#[tokio::test]
async fn it_is_ready_only_with_its_port_and_is_replaced_behind_the_same_service_under_the_charts_rbac() {
    let world = World::on(kubeflow::plane().await).await;
    let release = world.release("main", json!({"apis": ["kubeflow"]})).await;
    let _operator = world.start_pod_of(&release.full_name()).await;
    world.submit(connect("sql", json!({}))).await;
    let first = next_server(&world, None).await;
    assert_eq!(first.pod["spec"]["containers"][0]["readinessProbe"]["tcpSocket"]["port"], 15002);
    let service = world.get(SERVICES, "sql-server").await;
    let selects_it = |service: &Value| {
        let selector = service["spec"]["selector"].as_object().unwrap();
        selector.iter().all(|(key, value)| first.pod["metadata"]["labels"][key] == *value)
    };
    assert_eq!(world.list(SERVICES).await.iter().filter(|service| selects_it(service)).count(), 2);

    let unready = json!({"podIP": "10.0.0.7", "conditions": [{"type": "Ready", "status": "False"}]});
    first.set(with(kubelet::running(&first.pod), unready)).await;
    let starting = world.when(CONNECTS, "sql", |it| it["status"]["server"]["podIp"] == "10.0.0.7").await;
    assert_eq!(starting["status"]["state"], "NotReady");
    first.run().await;
    world.owned_executor(&first, 1).await;
    let ready = world.when(CONNECTS, "sql", |it| it["status"]["executors"] == json!({"running": 1})).await;
    assert!(ready["status"]["state"] == "Ready" && holds(&ready, "ServerPodReady"));
    assert_eq!(
        ready["status"]["server"],
        json!({"podName": "sql-server", "podIp": "10.0.0.7", "serviceName": "sql-server"})
    );

    first.exit(137).await;
    is_in(&world, "NotReady").await;
    let second = next_server(&world, Some(&first)).await;
    let id = |server: &Driver| server.pod["metadata"]["labels"]["spark-app-selector"].clone();
    assert_ne!(id(&first), id(&second));
    second.run().await;
    is_in(&world, "Ready").await;
    assert_eq!(world.uid(SERVICES, "sql-server").await, service["metadata"]["uid"]);
    world.delete(CONNECTS, "sql").await;
    world.gone(SERVICES, "sql-server").await;
}

#[tokio::test]
async fn a_bad_spec_fails_by_name_and_an_edit_ends_no_session_unless_asked_to() {
    let (world, _operator) = kubeflow::world().await;
    world.submit(connect("sql", json!({"server": {"memory": "lots"}}))).await;
    is_in(&world, "Failed").await;
    world.cli("why sparkconn/sql").await.says(1, &["Failed", "spark.driver.memory"]);
    world.edit(CONNECTS, "sql", json!({"spec": {"server": {"memory": "1g"}}})).await;
    let first = next_server(&world, None).await;
    first.run().await;
    is_in(&world, "Ready").await;

    world.edit(CONNECTS, "sql", json!({"metadata": {"annotations": {"firesteel.dev/token-secret": "key"}}})).await;
    world.when(CONNECTS, "sql", |server| holds(server, "EditPending")).await;
    assert!(world.get(PODS, "sql-server").await["metadata"]["deletionTimestamp"].is_null());
    world.edit(CONNECTS, "sql", json!({"metadata": {"annotations": {"firesteel.dev/restart-on-edit": "true"}}})).await;
    first.is_told_to_stop().await;
    first.remove().await;
    let variables = next_server(&world, Some(&first)).await.pod["spec"]["containers"][0]["env"].take();
    let token = items(&variables).iter().find(|it| it["name"] == "SPARK_CONNECT_AUTHENTICATE_TOKEN").unwrap();
    assert_eq!(token["valueFrom"]["secretKeyRef"], json!({"name": "key", "key": "token"}));
}

#[tokio::test]
async fn the_server_is_sized_and_what_its_template_and_service_set_is_kept() {
    let own = json!({
        "name": "spark-kubernetes-driver", "image": "own:1", "imagePullPolicy": "Always", "command": ["ignored"],
        "resources": {"limits": {"memory": "1Gi"}}, "lifecycle": {"postStart": {"exec": {"command": ["go"]}}},
    });
    let service = json!({"metadata": {"name": "own"}, "spec": {"ports": [{"name": "tls", "port": 443}]}});
    let server = json!({"cores": 2, "template": {"spec": {"containers": [own]}}, "service": service});
    let objects = render(&connect("sql", json!({"server": server}))).await;
    let container = &objects[0]["spec"]["containers"][0];
    assert_eq!(container["resources"], json!({"requests": {"cpu": "2"}, "limits": {"memory": "1Gi"}}));
    for field in ["image", "imagePullPolicy", "lifecycle"] {
        assert_eq!(container[field], own[field]);
    }
    assert!(container["command"].is_null());
    let ports = &objects.iter().find(|object| object["metadata"]["name"] == "own").unwrap()["spec"]["ports"];
    assert_eq!(Vec::from_iter(items(ports).iter().map(|port| port["port"].clone())), [443, 7078, 7079, 4040, 15002]);

    let old = annotated(connect("sql", json!({"image": "spark:3.5.3"})), "firesteel.dev/token-secret", "key");
    firesteel(None, &["validate", "-f", "-"], old.to_string()).await.says(1, &["needs Spark 4.0"]);
}
