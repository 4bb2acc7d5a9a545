//! Traces, as a real Jaeger receives them.

use std::collections::BTreeSet;
use std::process::Command;

use loadtest::process::{Process, free_port, tool};
use loadtest::replica::http_get;

use crate::support::*;

async fn one_trace_through_a_failover(protocol: &str) {
    let (world, [grpc, http, query, query_grpc]) = (World::new().await, [(); 4].map(|()| free_port()));
    let at = |port| json!({"endpoint": format!("127.0.0.1:{port}")});
    let pipeline = json!({"receivers": ["otlp"], "exporters": ["jaeger_storage_exporter"]});
    let config = json!({
        "service": {"extensions": ["jaeger_storage", "jaeger_query"], "pipelines": {"traces": pipeline}, "telemetry": {"metrics": {"level": "none"}}},
        "extensions": {
            "jaeger_storage": {"backends": {"memory": {"memory": {"max_traces": 1000}}}},
            "jaeger_query": {"storage": {"traces": "memory"}, "http": at(query), "grpc": at(query_grpc)},
        },
        "receivers": {"otlp": {"protocols": {"grpc": at(grpc), "http": at(http)}}},
        "exporters": {"jaeger_storage_exporter": {"trace_storage": "memory"}},
    });
    let file = world.plane.path(&format!("jaeger-{query}.yaml"));
    std::fs::write(&file, config.to_string()).unwrap();
    let mut command = Command::new(tool("jaeger").join("jaeger"));
    command.env("OTEL_TRACES_SAMPLER", "always_off").arg("--config").arg(&file);
    let _jaeger = Process::start(&mut command, &file.with_extension("log")).unwrap();
    let ask = async |path: &str| serde_json::from_str::<Value>(&http_get(query, path).await?.1).ok();
    until("Jaeger answers", async || ask("/api/services").await).await;

    let endpoint = format!("http://127.0.0.1:{}", if protocol == "grpc" { grpc } else { http });
    let install =
        world.install().env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
    let mut first = world.start(&install).await;
    let driver = world.running(manual("job")).await;
    first.replica.stop().await.unwrap();
    let mut second = world.start(&install).await;
    driver.exit(1).await;
    let id = text(&world.finished("job").await["status"]["traceId"]).to_owned();
    second.replica.stop().await.unwrap();

    let trace = ask(&format!("/api/traces/{id}")).await.unwrap();
    let spans = items(&trace["data"][0]["spans"]);
    let names = BTreeSet::from_iter(spans.iter().map(|span| text(&span["operationName"])));
    for name in
        ["waiting", "launch", "create pods", "create configmaps", "scheduling", "start-up", "running", "clean-up"]
    {
        assert!(names.contains(name), "{name} is not in {names:?}");
    }
    let has_parent = |span: &&Value| spans.iter().any(|parent| span["references"][0]["spanID"] == parent["spanID"]);
    let roots = Vec::from_iter(spans.iter().filter(|span| !has_parent(span)));
    assert!(
        matches!(roots[..], [root] if root["operationName"] == "attempt" && root.to_string().contains("ERROR")),
        "{roots:#?}"
    );
    assert!(spans.iter().all(|span| span["startTime"].as_u64() >= roots[0]["startTime"].as_u64()));
    let operations = ask("/api/services/firesteel/operations").await.unwrap().to_string();
    ["acquire shard", "release shard"].into_iter().for_each(|name| assert_has(&operations, name));
}

#[tokio::test]
#[ignore = "needs Jaeger; see `make test-outside`"]
async fn over_grpc() {
    one_trace_through_a_failover("grpc").await;
}

#[tokio::test]
#[ignore = "needs Jaeger; see `make test-outside`"]
async fn over_http() {
    one_trace_through_a_failover("http/protobuf").await;
}
