//! Beside Kubeflow's real operator: moving from it and back, and replaying the lives that were recorded of it.

use std::path::Path;

use loadtest::control_plane::{ControlPlane, Options};
use loadtest::kubelet;
use loadtest::scenarios::Subject;

use crate::support::kubeflow::{JOBS, connect, counters, job, state_of};
use crate::support::*;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see `make test-kubeflow`"))
}

#[tokio::test]
#[ignore = "needs Kubeflow's operator; see `make test-kubeflow`"]
async fn nothing_restarts_in_either_direction() {
    let plane = ControlPlane::start(Options { crds: Some(variable("KUBEFLOW_CRDS").into()), ..Options::default() });
    let plane = plane.await.unwrap();
    let theirs = || Subject { command: Some(variable("KUBEFLOW_COMMAND")), ..Subject::firesteel(BINARY) }.start(&plane);
    let world = World::on(&plane).await;
    // Without its webhook, Kubeflow's operator has no default for the mode.
    let job = |name: &str| job(name, json!({"mode": "cluster"}));
    let launch = async |by: &str| {
        world.running_job(job(&format!("{by}-done"))).await.exit(0).await;
        world.is_in(&format!("{by}-done"), "COMPLETED").await;
        world.submit(with(connect(by, json!({})), json!({"spec": {"sparkConf": null}}))).await;
        world.when(CONNECTS, by, |server| server["status"]["state"] == "Ready").await;
        world.running_job(job(by)).await
    };
    let pods = async || {
        let pods =
            world.list(PODS).await.into_iter().filter(|pod| !text(&pod["metadata"]["name"]).starts_with("marker"));
        Vec::from_iter(pods.map(|pod| (pod["metadata"]["uid"].clone(), pod["metadata"]["deletionTimestamp"].clone())))
    };

    let first = theirs().unwrap();
    let (kubeflows, through_both) = (launch("kubeflow").await, world.running_job(job("both")).await);
    drop(first);
    let before = pods().await;
    let mut operator = world.start(&world.kubeflow_install()).await;
    world.settle_jobs().await;
    assert_eq!(pods().await, before);
    kubeflows.exit(0).await;
    world.is_in("kubeflow", "COMPLETED").await;

    let ours = launch("firesteel").await;
    operator.replica.stop().await.unwrap();
    let (before, _second) = (pods().await, theirs().unwrap());
    for (name, driver) in [("firesteel", ours), ("both", through_both)] {
        driver.exit(0).await;
        world.is_in(name, "COMPLETED").await;
    }
    assert_eq!(pods().await, before);
    for job in world.list(JOBS).await {
        assert_eq!((state_of(&job), counters(&job)), ("COMPLETED", (1, 1)), "{}", job["metadata"]["name"]);
    }
    assert!(world.list(CONNECTS).await.iter().all(|server| server["status"]["state"] == "Ready"));
}

/// Firesteel passes over these, or through them, as `docs/kubeflow.md` says.
const PASSING: [&str; 4] = ["INVALIDATING", "SUSPENDING", "RESUMING", "PENDING_RERUN"];

/// What a client reads, without the values that differ from run to run.
fn reading(status: &Value, has_executors: bool) -> Value {
    let present = |map: &Value| {
        let fields = map.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        Vec::from_iter(fields.map(|(field, _)| field.clone()).filter(|field| field != "executorState"))
    };
    let executors = status["executorState"].as_object().filter(|_| has_executors);
    let has_driver = status["executionAttempts"].is_number();
    json!({
        "state": status["applicationState"]["state"],
        "counters": [status["submissionAttempts"], status["executionAttempts"]],
        "fields": has_driver.then(|| [present(status), present(&status["driverInfo"])]),
        "executors": Vec::from_iter(executors.into_iter().flat_map(|states| states.values())),
    })
}

struct Replay<'a> {
    world: World<'a>,
    name: String,
    driver: Option<Driver>,
    executors: Vec<Driver>,
}

impl Replay<'_> {
    fn pod(&self, action: &str) -> &Driver {
        match action.split_once("-exec-") {
            Some((_, rest)) => &self.executors[usize::from(rest.as_bytes()[0] - b'1')],
            None => self.driver.as_ref().unwrap(),
        }
    }

    async fn act(&mut self, action: &Value) {
        let world = &self.world;
        let Some(action) = action.as_str() else {
            world.edit(JOBS, &self.name, action["patch"].clone()).await;
            return;
        };
        let is_start = action.ends_with("-driver runs") || action.contains("ImagePullBackOff");
        if is_start {
            self.driver = Some(world.next_driver(&self.name, self.driver.as_ref()).await);
        }
        if action.starts_with("the driver creates") {
            let number = self.executors.len() as u32 + 1;
            let executor = world.pending_executor(self.pod(""), number, json!({}), self.pod("").as_owner()).await;
            kubelet::bind(&world.api, &executor.pod).await.unwrap();
            self.executors.push(executor);
            return;
        }
        let pod = self.pod(action);
        let code = action.split_once("exits ").and_then(|(_, rest)| rest.split([' ', ',']).next()?.parse().ok());
        match code {
            Some(code) if action.contains("stays Running") => {
                let mut status = kubelet::running(&pod.pod);
                status["containerStatuses"][0] = kubelet::exited(&pod.pod, code)["containerStatuses"][0].take();
                pod.set(status).await;
            }
            Some(code) if action.contains("terminating") => {
                pod.is_told_to_stop().await;
                pod.exit(code).await;
                pod.remove().await;
            }
            // The end of a driver may have taken its executors away.
            Some(code) => drop(kubelet::set_status(&world.api, &pod.pod, kubelet::exited(&pod.pod, code)).await),
            None if action.ends_with("runs") => pod.run().await,
            None if action.contains("no grace period") => pod.remove().await,
            None if action.contains("deletes") => world.delete(PODS, pod.name()).await,
            None if is_start => pod.set_containers("Pending", json!({"waiting": {"reason": "ImagePullBackOff"}})).await,
            None if action.contains("Evicted") => pod.set(json!({"phase": "Failed", "reason": "Evicted"})).await,
            None => panic!("unknown action: {action}"),
        }
    }
}

async fn replay(file: &Path) {
    let life: Value = serde_saphyr::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    if life["input"]["kind"] != "SparkApplication" {
        return;
    }
    let (world, _operator) = kubeflow::world().await;
    world.submit(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "spark"}})).await;
    let name = text(&life["input"]["metadata"]["name"]).to_owned();
    let seen = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let record = seen.clone();
    let _watch = world.api.follow(JOBS, "", move |job, _| record.lock().unwrap().push(job["status"].clone())).await;
    let manual = json!({"driver": {"annotations": {"loadtest/manual": "true"}}});
    world.submit(with(life["input"].clone(), json!({"metadata": {"namespace": null}, "spec": manual}))).await;

    let mut replay = Replay { world, name, driver: None, executors: Vec::new() };
    let mut steps = items(&life["steps"])[1..].to_vec();
    // Firesteel says that a job is suspended only once its driver is gone.
    if let Some(early) = steps.iter().position(|step| step["status"]["applicationState"]["state"] == "SUSPENDED")
        && let Some(wait) = steps[early..].iter().position(|step| text(&step["do"]).contains("terminating"))
    {
        steps[early..=early + wait].rotate_left(1);
    }
    let (mut read, mut expected) = (0, Vec::new());
    for step in &steps {
        if !step["do"].is_null() {
            replay.act(&step["do"]).await;
        }
        let state = text(&step["status"]["applicationState"]["state"]);
        // Kubeflow fills in a submission's status in two writes.
        let is_partial = state == "SUBMITTED" && step["status"]["sparkApplicationId"].is_null();
        if state.is_empty() || is_partial || PASSING.contains(&state) {
            continue;
        }
        expected.push(state);
        // What becomes of executors after the end is one of the documented differences.
        let wanted = reading(&step["status"], state == "RUNNING");
        let find = async || {
            seen.lock().unwrap()[read..].iter().position(|status| reading(status, state == "RUNNING") == wanted)
        };
        let found = loadtest::until("", PATIENCE, find).await;
        let last = || reading(seen.lock().unwrap().last().unwrap(), true);
        read += found.unwrap_or_else(|_| panic!("{}: expected {wanted}, and the last is {}", replay.name, last()));
    }
    let seen = seen.lock().unwrap().clone();
    let states = seen.iter().map(|status| text(&status["applicationState"]["state"]));
    let mut states = Vec::from_iter(states.filter(|state| !state.is_empty() && !PASSING.contains(state)));
    states.dedup();
    expected.dedup();
    assert_eq!(states, expected, "{}", replay.name);
}

#[tokio::test]
#[ignore = "needs recordings of Kubeflow's operator; see `make test-kubeflow`"]
async fn a_client_reads_the_same_states_and_fields_in_each_recorded_life() {
    let files = Vec::from_iter(std::fs::read_dir(variable("KUBEFLOW_LIVES")).unwrap().map(|file| file.unwrap().path()));
    assert!(!files.is_empty());
    futures::future::join_all(files.iter().map(|file| replay(file))).await;
}
