//! The lives of Kubeflow's `SparkApplication`, as its clients read them.

use std::sync::{Arc, Mutex};

use crate::support::kubeflow::{self, JOBS, SUBMISSION_LABEL, counters, job, state_of};
use crate::support::*;

/// Every state that an application is stored in, in order.
async fn states(world: &World<'_>, name: &'static str) -> (Arc<Mutex<Vec<String>>>, impl Sized) {
    let seen = Arc::new(Mutex::new(Vec::<String>::new()));
    let list = seen.clone();
    let note = move |job: &Value, _| {
        let mut list = list.lock().unwrap();
        if job["metadata"]["name"] == name
            && !job["status"].is_null()
            && list.last().is_none_or(|it| it != state_of(job))
        {
            list.push(state_of(job).into());
        }
    };
    (seen, world.api.follow(JOBS, "", note).await)
}

async fn has_been_through(seen: &Mutex<Vec<String>>, expected: &str) {
    eventually("the watch has caught up", async || seen.lock().unwrap().len() >= expected.split(' ').count()).await;
    assert_eq!(seen.lock().unwrap().join(" "), expected);
}

#[tokio::test]
async fn a_success_under_the_charts_rbac_has_kubeflows_names_states_and_fields() {
    let world = World::on(kubeflow::plane().await).await;
    let release = world.release("main", json!({"apis": ["kubeflow"], "settings": {"events.enabled": true}})).await;
    let _operator = world.start_pod_of(&release.full_name()).await;
    let (seen, _watch) = states(&world, "pi").await;
    let driver = world.running_job(labelled(job("pi", json!({})), json!({"team": "data"}))).await;
    let executors = [world.executor(&driver, 1, json!({})).await, world.executor(&driver, 2, json!({})).await];
    let listed =
        |job: &Value| executors.each_ref().map(|pod| text(&job["status"]["executorState"][pod.name()]).to_owned());
    let running = world.when(JOBS, "pi", |job| listed(job) == ["RUNNING", "RUNNING"]).await;

    let labels = &driver.pod["metadata"]["labels"];
    assert_eq!((&labels["team"], &labels["sparkoperator.k8s.io/app-name"]), (&json!("data"), &json!("pi")));
    assert_eq!(running["status"]["submissionID"], labels[SUBMISSION_LABEL]);
    assert_eq!(running["status"]["sparkApplicationId"], labels["spark-app-selector"]);
    let address = format!("pi-ui-svc.{}.svc:4040", world.namespace());
    let info =
        json!({"podName": "pi-driver", "webUIServiceName": "pi-ui-svc", "webUIPort": 4040, "webUIAddress": address});
    assert_eq!(running["status"]["driverInfo"], info);
    assert!(world.exists(SERVICES, "pi-ui-svc").await);

    executors[0].exit(137).await;
    executors[1].remove().await;
    world.when(JOBS, "pi", |job| listed(job) == ["FAILED", "UNKNOWN"]).await;
    driver.exit(0).await;
    let done = world.is_in("pi", "COMPLETED").await;
    assert_eq!((listed(&done), counters(&done)), (["FAILED".into(), "COMPLETED".into()], (1, 1)));
    assert!(done["status"]["terminationTime"].is_string() && done["status"]["lastSubmissionAttemptTime"].is_string());
    has_been_through(&seen, "SUBMITTED RUNNING SUCCEEDING COMPLETED").await;
    for reason in
        ["SparkApplicationSubmitted", "SparkDriverRunning", "SparkExecutorFailed", "SparkApplicationCompleted"]
    {
        world.event(reason).await;
    }
    assert_eq!(world.uid(PODS, "pi-driver").await, driver.pod["metadata"]["uid"]);

    world.edit(JOBS, "pi", json!({"spec": {"timeToLiveSeconds": 1}})).await;
    world.gone(JOBS, "pi").await;
    world.gone(PODS, "pi-driver").await;
    world.gone(SERVICES, "pi-ui-svc").await;
}

#[tokio::test]
async fn a_retry_waits_in_failing_with_its_driver_and_the_last_failure_is_final() {
    let (world, _operator) = kubeflow::world().await;
    let (seen, _watch) = states(&world, "job").await;
    let policy = json!({"type": "OnFailure", "onFailureRetries": 1, "onFailureRetryInterval": 5});
    let first = world.running_job(job("job", json!({"restartPolicy": policy}))).await;
    first.exit(1).await;
    let second = world.next_driver("job", Some(&first)).await;
    let created =
        |driver: &Driver| text(&driver.pod["metadata"]["creationTimestamp"]).parse::<jiff::Timestamp>().unwrap();
    assert!(created(&second).duration_since(created(&first)).as_secs() >= 5);
    assert_ne!(first.pod["metadata"]["labels"][SUBMISSION_LABEL], second.pod["metadata"]["labels"][SUBMISSION_LABEL]);
    second.run().await;
    assert_eq!(error(&world.is_in("job", "RUNNING").await), "");
    second.exit(3).await;
    let failed = world.is_in("job", "FAILED").await;
    assert_eq!(
        (error(&failed), counters(&failed)),
        ("driver container failed with ExitCode: 3, Reason: Error", (2, 2))
    );
    has_been_through(&seen, "SUBMITTED RUNNING FAILING PENDING_RERUN SUBMITTED RUNNING FAILING FAILED").await;
    assert!(world.exists(PODS, "job-driver").await);
}

#[tokio::test]
async fn always_runs_a_success_again() {
    let (world, _operator) = kubeflow::world().await;
    let first = world.running_job(job("job", json!({"restartPolicy": {"type": "Always"}}))).await;
    first.exit(0).await;
    world.next_driver("job", Some(&first)).await;
    assert_eq!(counters(&world.is_in("job", "SUBMITTED").await), (2, 2));
}

#[tokio::test]
async fn what_cannot_be_submitted_says_which_field_and_is_retried_as_its_policy_says() {
    let (world, _operator) = kubeflow::world().await;
    let policy = json!({"type": "OnFailure", "onSubmissionFailureRetries": 2, "onSubmissionFailureRetryInterval": 1});
    world.submit(job("client", json!({"mode": "client", "restartPolicy": policy}))).await;
    world.submit(job("nobody", json!({"driver": {"serviceAccount": "missing"}}))).await;
    let failed = world.is_in("client", "FAILED").await;
    assert_has(error(&failed), "failed to submit spark application: spec.mode: client");
    assert_eq!(counters(&failed), (3, 0));
    let failed = world.is_in("nobody", "FAILED").await;
    assert_has(error(&failed), "serviceaccount \"missing\" not found");
    assert_eq!(counters(&failed), (1, 0));
    world.event("SparkApplicationSubmissionFailed").await;

    world.edit(JOBS, "client", json!({"spec": {"mode": "cluster"}})).await;
    assert_eq!(counters(&world.is_in("client", "SUBMITTED").await), (1, 1));
}

#[tokio::test]
async fn an_edit_runs_it_afresh_unless_it_only_stores_defaults_or_cannot_run() {
    let (world, _operator) = kubeflow::world().await;
    let first = world.running_job(job("job", json!({}))).await;
    let defaults = json!({
        "mode": "cluster", "restartPolicy": {"type": "Never"}, "deps": {}, "timeToLiveSeconds": 3600,
        "driver": {"cores": 1, "memory": "1g"}, "executor": {"cores": 1, "memory": "1g", "instances": 1},
    });
    world.edit(JOBS, "job", json!({"metadata": {"labels": {"team": "data"}}, "spec": defaults})).await;
    world.settle_jobs().await;
    world.edit(JOBS, "job", json!({"spec": {"mode": "client"}})).await;
    assert_has(text(&world.event("InvalidSpec").await["message"]), "The driver is not restarted. spec.mode");
    assert!(world.get(PODS, "job-driver").await["metadata"]["deletionTimestamp"].is_null());

    world.edit(JOBS, "job", json!({"spec": {"mode": "cluster", "arguments": ["again"]}})).await;
    first.is_told_to_stop().await;
    assert_eq!(counters(&world.is_in("job", "PENDING_RERUN").await), (0, 0));
    first.exit(143).await;
    first.remove().await;
    let second = world.next_driver("job", Some(&first)).await;
    assert_eq!(items(&second.pod["spec"]["containers"][0]["args"]).last().unwrap(), "again");
    second.exit(0).await;
    assert_eq!(counters(&world.is_in("job", "COMPLETED").await), (1, 1));

    world.edit(JOBS, "job", json!({"spec": {"suspend": true}})).await;
    world.edit(JOBS, "job", json!({"spec": {"suspend": false}})).await;
    world.settle_jobs().await;
    assert_eq!(state_of(&world.get(JOBS, "job").await), "COMPLETED");
    world.edit(JOBS, "job", json!({"spec": {"arguments": ["a third time"]}})).await;
    world.next_driver("job", Some(&second)).await;
}

#[tokio::test]
async fn it_is_held_admitted_with_a_selector_suspended_and_resumed_as_kueue_does_it() {
    let (world, _operator) = kubeflow::world().await;
    let (seen, _watch) = states(&world, "job").await;
    world.submit(labelled(job("job", json!({"suspend": true})), json!({"kueue.x-k8s.io/queue-name": "jobs"}))).await;
    world.is_in("job", "SUSPENDED").await;
    let _beside = world.start(&world.install().set("installName", "for-apache")).await;
    let report = world.cli("why job -o json").await.says(1, &["Kueue's queue jobs"]).stdout;
    assert!(!report.contains("for-apache"), "{report}");
    let admitted = json!({"spec": {"suspend": false, "driver": {"nodeSelector": {"pool": "spot"}}}});
    world.edit(JOBS, "job", admitted.clone()).await;
    let first = world.next_driver("job", None).await;
    assert_eq!(first.pod["spec"]["nodeSelector"], json!({"pool": "spot"}));
    assert!(first.pod["metadata"]["labels"]["kueue.x-k8s.io/queue-name"].is_null());
    first.run().await;
    world.is_in("job", "RUNNING").await;

    world.edit(JOBS, "job", json!({"spec": {"suspend": true, "driver": {"nodeSelector": null}}})).await;
    first.is_told_to_stop().await;
    world.settle_jobs().await;
    assert_eq!(state_of(&world.get(JOBS, "job").await), "SUSPENDING");
    first.exit(143).await;
    first.remove().await;
    assert_eq!(world.is_in("job", "SUSPENDED").await["status"]["driverInfo"], json!({}));
    world.edit(JOBS, "job", admitted).await;
    world.next_driver("job", Some(&first)).await;
    assert_eq!(counters(&world.is_in("job", "SUBMITTED").await), (2, 2));
    has_been_through(&seen, "SUSPENDED SUBMITTED RUNNING SUSPENDING SUSPENDED SUBMITTED").await;
}

#[tokio::test]
async fn a_driver_that_waits_says_why_and_one_that_vanishes_is_not_run_again() {
    let (world, _operator) = kubeflow::world().await;
    world.submit(job("job", json!({"restartPolicy": {"type": "OnFailure", "onFailureRetries": 5}}))).await;
    let driver = world.next_driver("job", None).await;
    driver
        .set_containers("Pending", json!({"waiting": {"reason": "ImagePullBackOff", "message": "no such tag"}}))
        .await;
    let waiting = world.when(JOBS, "job", |job| error(job).contains("ImagePullBackOff")).await;
    assert_eq!(state_of(&waiting), "SUBMITTED");
    driver.run().await;
    assert_eq!(error(&world.is_in("job", "RUNNING").await), "");
    driver.remove().await;
    let failed = world.is_in("job", "FAILED").await;
    assert_has(error(&failed), "outcome is unknown");
    assert_eq!(counters(&failed), (1, 1));
}

#[tokio::test]
async fn a_failure_is_explained_and_the_commands_work_for_a_user_with_only_edit() {
    let world = World::on(kubeflow::plane().await).await;
    let release = world.release("main", json!({"apis": ["kubeflow"]})).await;
    let operator = world.start_pod_of(&release.full_name()).await;
    let (logs, user) = (world.node_with_logs().await, world.user().await);
    let on_node = logs.manual("job")["spec"]["driverSpec"]["podTemplateSpec"].take();
    let driver = world.running_job(job("job", json!({"driver": {"template": on_node, "memory": "2g"}}))).await;
    logs.write(
        "job-driver",
        "Traceback (most recent call last):\n  File \"/job.py\", line 7, in load\nValueError: walrus\n",
    );
    driver.exit(1).await;
    let failed = world.is_in("job", "FAILED").await;
    assert_has(error(&failed), "driver container failed with ExitCode: 1, Reason: PythonException\nValueError: walrus");
    world.event("SparkApplicationFailed").await;
    assert!(!format!("{:?}{}", world.list(EVENTS).await, operator.replica.process.log()).contains("walrus"));

    driver.remove().await;
    user.sh("firesteel why job").await.says(1, &["FAILED", "PythonException", "ValueError: walrus"]);
    user.sh("firesteel logs job").await.says(0, &["line 7, in load"]);
    user.sh("firesteel rerun job --detach --conf spark.again=yes -c spark.driver.memory=3g").await.success();
    let copy = world.list(JOBS).await.into_iter().find(|job| job["spec"]["sparkConf"]["spark.again"] == "yes").unwrap();
    let name = text(&copy["metadata"]["name"]);
    let again = world.next_driver(name, None).await;
    assert_eq!(again.pod["spec"]["containers"][0]["resources"]["requests"]["memory"], "3456Mi");
    again.run().await;
    world.is_in(name, "RUNNING").await;
    user.sh("firesteel list").await.says(0, &[name, "RUNNING", "Failed"]);
    let stop = async {
        again.is_told_to_stop().await;
        again.exit(143).await;
    };
    let cancel = format!("firesteel cancel {name}");
    tokio::join!(user.sh(&cancel), stop).0.says(0, &["is cancelled"]);
    world.is_in(name, "FAILED").await;
}

#[tokio::test]
async fn what_is_managed_elsewhere_or_not_served_is_left_alone_and_a_field_without_effect_is_reported() {
    let world = World::on(kubeflow::plane().await).await;
    let mut apaches = world.start(&world.install()).await;
    world.submit(job("limited", json!({"executor": {"memoryLimit": "8g"}}))).await;
    apaches.replica.stop().await.unwrap();
    assert!(!apaches.proxy.calls().iter().any(|call| call.name.starts_with("limited")));

    let _operator = world.start(&world.kubeflow_install()).await;
    assert_has(text(&world.event("FieldNotApplied").await["message"]), "spec.executor.memoryLimit");
    let remote = world.submit(job("remote", json!({"managedBy": "kueue.x-k8s.io/multikueue"}))).await;
    world.settle_jobs().await;
    // A CRD from before Kubeflow 2.6 prunes the field.
    assert_eq!(world.get(JOBS, "remote").await["status"].is_null(), remote["spec"]["managedBy"].is_string());
}

/// An application and its driver as Kubeflow's operator leaves them. With no state, it stopped before its first write.
async fn left_by_kubeflow(world: &World<'_>, name: &str, state: Option<&str>) -> Driver {
    let submission = format!("a20400bd-31e4-45b4-89a3-{:012x}", fastrand::u64(..1 << 48));
    let stored = world.submit(job(name, json!({"mode": "cluster", "driver": {"cores": 1, "memory": "1g"}}))).await;
    let owners = json!([{"apiVersion": JOBS.0, "kind": "SparkApplication", "name": name, "uid": stored["metadata"]["uid"], "controller": true}]);
    let labels = json!({
        "sparkoperator.k8s.io/app-name": name, SUBMISSION_LABEL: submission, "spark-role": "driver", "spark-app-selector": "spark-1",
    });
    let (pod_name, service) = (format!("{name}-driver"), format!("{name}-ui-svc"));
    let spec = json!({
        "containers": [{"name": "spark-kubernetes-driver", "image": "spark"}], "restartPolicy": "Never",
        "volumes": [{"name": "spark-conf-volume-driver", "configMap": {"name": name}}],
    });
    let metadata = json!({"name": pod_name, "labels": labels, "annotations": {"loadtest/manual": "true"}, "ownerReferences": owners});
    world.submit(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await;
    world.submit(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})).await;
    let metadata = json!({"name": service, "ownerReferences": owners});
    world
        .submit(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 1}]}}))
        .await;
    if let Some(state) = state {
        let status = json!({
            "applicationState": {"state": state}, "driverInfo": {"podName": pod_name}, "submissionID": submission,
            "submissionAttempts": 1, "executionAttempts": 1, "lastSubmissionAttemptTime": "2027-01-02T15:41:05Z",
        });
        world.edit(JOBS, &format!("{name}/status"), json!({"status": status})).await;
    }
    let driver = world.next_driver(name, None).await;
    driver.run().await;
    driver
}

#[tokio::test]
async fn a_takeover_touches_no_running_job_and_runs_no_finished_one_again() {
    let world = World::on(kubeflow::plane().await).await;
    let running = left_by_kubeflow(&world, "running", Some("RUNNING")).await;
    let unrecorded = left_by_kubeflow(&world, "unrecorded", None).await;
    let completed = left_by_kubeflow(&world, "completed", Some("COMPLETED")).await;
    completed.exit(0).await;
    let before = world.get(JOBS, "completed").await;
    let operator = world.start(&world.kubeflow_install()).await;
    world.is_in("unrecorded", "RUNNING").await;
    world.edit(JOBS, "completed", json!({"spec": {"mode": null, "driver": {"cores": null, "memory": null}}})).await;
    world.settle_jobs().await;
    assert_eq!(world.get(JOBS, "completed").await["status"], before["status"]);
    for (name, driver) in [("running", running), ("unrecorded", unrecorded)] {
        driver.exit(0).await;
        assert_eq!(counters(&world.is_in(name, "COMPLETED").await), (1, 1));
    }
    let calls = operator.proxy.calls();
    assert!(calls.iter().filter(|call| call.is("create", "pods")).all(|call| call.name.starts_with("marker")));
    assert!(!calls.iter().any(|call| call.is("delete", "pods")));

    world.edit(JOBS, "completed", json!({"spec": {"arguments": ["again"]}})).await;
    world.next_driver("completed", Some(&completed)).await;
    assert_eq!(world.get(SERVICES, "completed-ui-svc").await["spec"]["ports"][0]["port"], 4040);
}

#[tokio::test]
async fn a_job_that_kubeflow_lost_is_not_retried_and_one_of_its_drivers_is_adopted_after_a_restore() {
    let world = World::on(kubeflow::plane().await).await;
    let lost = left_by_kubeflow(&world, "lost", Some("FAILING")).await;
    lost.remove().await;
    world.edit(JOBS, "lost", json!({"spec": {"restartPolicy": {"type": "OnFailure", "onFailureRetries": 3}}})).await;
    let not_found = json!({"status": {"applicationState": {"errorMessage": "driver pod not found"}}});
    world.edit(JOBS, "lost/status", not_found).await;
    let restored = left_by_kubeflow(&world, "restored", Some("RUNNING")).await;
    world.edit(PODS, restored.name(), json!({"metadata": {"ownerReferences": null}})).await;
    world
        .edit(JOBS, "restored", json!({"metadata": {"annotations": {"firesteel.dev/started": "restored/another"}}}))
        .await;

    let _operator = world.start(&world.kubeflow_install()).await;
    assert_eq!(counters(&world.is_in("lost", "FAILED").await), (1, 1));
    world.when(PODS, restored.name(), |pod| pod["metadata"]["ownerReferences"].is_array()).await;
    restored.exit(0).await;
    assert_eq!(counters(&world.is_in("restored", "COMPLETED").await), (1, 1));
}

#[tokio::test]
async fn a_job_in_one_of_kueues_queues_gets_the_defaults_that_kueue_sizes_it_by() {
    let (world, _operator) = kubeflow::world().await;
    let spec = json!({"suspend": true, "sparkConf": {"spark.driver.memory": "2g"}});
    world.submit(labelled(job("queued", spec.clone()), json!({"kueue.x-k8s.io/queue-name": "q"}))).await;
    world.submit(job("plain", spec)).await;
    let queued = world.is_in("queued", "SUSPENDED").await["spec"].take();
    assert_eq!(
        (&queued["executor"], &queued["driver"]["memory"]),
        (&json!({"instances": 1, "memory": "1g"}), &Value::Null)
    );
    assert_eq!(world.is_in("plain", "SUSPENDED").await["metadata"]["generation"], 1);
}

#[tokio::test]
async fn an_executor_that_ends_and_goes_between_two_writes_keeps_its_ending() {
    let (world, _operator) = kubeflow::world().await;
    let driver = world.running_job(job("job", json!({}))).await;
    let executor = world.owned_executor(&driver, 1).await;
    world.when(JOBS, "job", |job| job["status"]["executorState"][executor.name()] == "RUNNING").await;
    executor.exit(0).await;
    executor.remove().await;
    let later = world.when(JOBS, "job", |job| job["status"]["executorState"][executor.name()] != "RUNNING").await;
    assert_eq!(later["status"]["executorState"][executor.name()], "COMPLETED");
}

#[tokio::test]
async fn the_charts_own_test_passes_for_a_release_that_serves_only_this_api() {
    let world = World::on(kubeflow::plane().await).await;
    let release = world.release("main", json!({"apis": ["kubeflow"]})).await;
    let name = release.full_name();
    let _operator = world.start_pod_of(&name).await;
    let arguments = ["shards", "-n", world.namespace(), "--install", &name, "--wait", "10"];
    firesteel(Some(&world.kubeconfig_of(&name).await), &arguments, "").await.success();
}
