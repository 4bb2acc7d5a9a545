//! Metrics, logs, events and exported spans.

use std::sync::{Arc, Mutex};

use loadtest::control_plane::repository;
use loadtest::process::tool;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::support::*;

/// Keeps all that is sent to it. Protobuf leaves strings as they are, so they can be searched for.
async fn collector(answers: bool) -> (String, Arc<Mutex<Vec<u8>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (endpoint, received) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<u8>>>::default());
    let sink = received.clone();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let (mut chunk, mut must_answer) = (vec![0; 1 << 16], answers);
            while let Ok(length @ 1..) = stream.read(&mut chunk).await {
                sink.lock().unwrap().extend(&chunk[..length]);
                if std::mem::take(&mut must_answer) {
                    let _ =
                        stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").await;
                }
            }
        }
    });
    (endpoint, received)
}

#[tokio::test]
async fn promtool_accepts_the_metrics_and_the_rules_and_dashboard_use_only_those_that_exist() {
    let world = World::new().await;
    let install = world.install().set("metrics.unclaimed.enabled", true).set("dynamicConfig.enabled", true);
    let operator = world.start(&install).await;
    world.submit(timed_application("secret-name", 0, 1)).await;
    world.finished("secret-name").await;
    operator.proxy.break_watches("pods", WatchFault::Expire);
    world.settle().await;
    let never = json!({"schedule": "never", "template": {"spec": application("a")["spec"]}});
    world.submit(json!({"apiVersion": SCHEDULES.0, "kind": "ScheduledSparkApplication", "metadata": {"name": "bad"}, "spec": never})).await;

    let files = ["alerts.yaml", "dashboard.json"].map(|name| repository().join("charts/firesteel/files").join(name));
    let used: String = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert_eq!(used.matches("- alert: ").count(), used.matches(" runbook: ").count());
    let words = used.split(|symbol: char| symbol != '_' && !symbol.is_alphanumeric());
    for name in words.filter(|word| word.starts_with("firesteel_")) {
        eventually(name, async || operator.replica.page("/metrics").await.unwrap().1.contains(name)).await;
    }
    let (_, page) = operator.replica.page("/prometheus").await.unwrap();
    assert_has(&page, "firesteel_objects{kind=\"SparkApplication\",state=\"ResourceReleased\"} 2");
    assert!(!page.contains("secret-name") && !page.contains(world.namespace()));
    let promtool = tool("linters").join("promtool");
    run(&promtool, None, &["check", "metrics"], page).await.success();
    run(&promtool, None, &["check", "rules", files[0].to_str().unwrap()], "").await.success();
}

#[tokio::test]
async fn the_alerts_about_jobs_fire_only_for_the_install_that_has_the_fault() {
    let cases = repository().join("tests/alerts/jobs.yaml");
    run(tool("linters").join("promtool"), None, &["test", "rules", cases.to_str().unwrap()], "").await.success();
}

#[tokio::test]
async fn a_secret_in_a_spec_reaches_no_log_status_event_metric_or_span() {
    const CANARY: &str = "canary-f00d";
    let (world, (endpoint, spans)) = (World::new().await, collector(true).await);
    let install = world.install().set("logging.level", "debug").set("events.enabled", true);
    let install = install.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).env("OTEL_BSP_SCHEDULE_DELAY", 50);
    let mut operator = world.start(&install.set("sparkConf.default.spark.ssl.keyPassword", CANARY)).await;
    let conf = json!({
        "spark.hadoop.fs.s3a.secret.key": CANARY,
        "spark.jdbc.url": format!("jdbc:postgresql://db/x?password={CANARY}"),
        "spark.driver.extraJavaOptions": format!("-Ddb.password={CANARY}"),
    });
    let secretive =
        |application| with(with_conf(application, conf.clone()), json!({"spec": {"driverArgs": ["--token", CANARY]}}));
    let cases = [
        ("succeeds", json!({})),
        ("invalid", json!({"spark.driver.memory": CANARY})),
        // The API server's refusal quotes the value.
        ("rejected", json!({"spark.kubernetes.node.selector.token": format!("{CANARY}!"), "spark.password": CANARY})),
    ];
    for (name, more) in cases {
        world.submit(with_conf(secretive(timed_application(name, 0, 0)), more)).await;
        world.finished(name).await;
    }
    let dying_words = json!({"terminated": {"exitCode": 1, "message": format!("cannot log in with {CANARY}")}});
    world.running(secretive(manual("fails"))).await.set_containers("Failed", dying_words).await;
    world.finished("fails").await;
    world.settle().await;

    let (_, metrics) = operator.replica.page("/metrics").await.unwrap();
    operator.replica.stop().await.unwrap();
    let statuses: String = world.list(APPLICATIONS).await.iter().map(|it| it["status"].to_string()).collect();
    let (events, log) = (json!(world.list(EVENTS).await).to_string(), operator.replica.process.log());
    let spans = String::from_utf8_lossy(&spans.lock().unwrap()).into_owned();
    assert!(statuses.contains("[redacted]") && [&events, &log, &spans].iter().all(|it| it.contains("rejected")));
    for place in [statuses, events, log, metrics, spans] {
        assert!(!place.contains(CANARY), "{place}");
    }
}

#[tokio::test]
async fn an_attempt_joins_the_submitters_trace_in_its_status_logs_and_driver_though_the_collector_hangs() {
    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    let (world, (endpoint, received)) = (World::new().await, collector(false).await);
    let install = world.install().set("logging.format", "json").env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    let mut operator = world.start(&install.env("OTEL_BSP_SCHEDULE_DELAY", 50)).await;
    eventually("an export hangs", async || !received.lock().unwrap().is_empty()).await;
    let traced = annotated(manual("job"), "firesteel.dev/traceparent", &format!("00-{TRACE}-00f067aa0ba902b7-01"));
    let driver = world.running(traced).await;
    let variable = items(&driver.pod["spec"]["containers"][0]["env"]).iter().find(|it| it["name"] == "TRACEPARENT");
    assert_has(text(&variable.unwrap()["value"]), TRACE);
    driver.exit(0).await;
    assert_eq!(world.finished("job").await["status"]["traceId"], TRACE);

    operator.replica.stop().await.unwrap();
    let log = operator.replica.process.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["trace_id"] == TRACE && line["state"] == "Succeeded"), "{log}");
}

#[tokio::test]
async fn every_transition_can_be_an_event_and_reasons_can_be_excluded() {
    let world = World::new().await;
    let install =
        world.install().set("events.enabled", true).set("events.excludedReasons", "Driver(Started|Ready),Run");
    let _operator = world.start(&install).await;
    world.running(manual("job")).await.exit(0).await;
    for reason in ["Submitted", "DriverRequested", "RunningHealthy", "Succeeded", "ResourceReleased"] {
        let event = world.event(reason).await;
        assert!(event["type"] == "Normal" && event["reportingComponent"] == "spark-kubernetes-operator", "{event:#}");
    }
    assert!(!world.list(EVENTS).await.iter().any(|event| event["reason"] == "DriverReady"));
}
