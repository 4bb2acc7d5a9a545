//! Reads what a job needs to know before it takes a namespace's quota.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use firesteel_api::{Kind, keys};
use firesteel_core::failure::ReconcileError;
use firesteel_core::job::pod::{ATTEMPT_LABEL, Driver};
use firesteel_core::job::quota::{Need, Obstacles, Room};
use firesteel_k8s::time::Later;
use firesteel_k8s::{Error, Object, PODS, Resource};
use firesteel_runtime::Requests;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ResourceQuota;
use tokio::sync::OnceCell;
use tokio::time::Instant;

const QUOTAS: Resource = Resource::new("v1", "ResourceQuota", "resourcequotas");
const SHARED_FOR: Duration = Duration::from_secs(1);
/// A reading takes longer as the line grows. Resting this many times as long keeps its share of the time the same.
const REST_PER_READING: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(5);
/// Bounds the length of a URL.
const DRIVERS_PER_LIST: usize = 100;
/// Bounds the memory that one namespace can take.
const MOST_OBJECTS: u32 = 2000;
const LIVE: &str = "status.phase!=Succeeded,status.phase!=Failed";

type Shared = Rc<OnceCell<Result<Reading, Error>>>;

/// The reading of each namespace that is under way or fresh. One for every job would list a long line over and over.
#[derive(Default)]
pub struct Rooms(Rc<RefCell<HashMap<Rc<str>, Shared>>>);

struct Reading {
    obstacles: Obstacles,
    ended: Instant,
    /// How long a job that it does not know must wait before it begins another.
    rest: Duration,
}

pub enum Turn {
    Come,
    /// The job has only now joined the line, and must be planned again.
    Joined,
    /// It joined after the last reading, and the next is due then.
    Unknown(Timestamp),
}

impl Rooms {
    pub async fn await_turn(&self, need: &Need, context: &impl Requests) -> Result<Turn, ReconcileError> {
        let job = context.object();
        if let Some(patch) = need.joining(job, context.now()) {
            if quotas(context).await?.is_empty() {
                return Ok(Turn::Come);
            }
            context.patch_self(patch).await?;
            return Ok(Turn::Joined);
        }
        let shared = self.0.borrow().get(&job.metadata.namespace).cloned();
        if let Some(shared) = shared {
            let reading = self.fill(&shared, context).await?;
            let age = reading.ended.elapsed();
            match reading.obstacles.get(job.uid()) {
                Some(Some(why)) => return Err(ReconcileError::NoRoom(why.clone())),
                // An older job may have joined since, so leave to go does not last through a long rest.
                Some(None) if age < SHARED_FOR => return Ok(Turn::Come),
                None if age < reading.rest => return Ok(Turn::Unknown(context.now().plus(reading.rest - age))),
                Some(None) | None => {}
            }
        }
        let own = Rc::default();
        self.0.borrow_mut().insert(job.metadata.namespace.clone(), Rc::clone(&own));
        match self.fill(&own, context).await?.obstacles.get(job.uid()) {
            Some(Some(why)) => Err(ReconcileError::NoRoom(why.clone())),
            Some(None) | None => Ok(Turn::Come),
        }
    }

    /// Makes the reading, or waits for the job that is making it. All who wait share its failure too.
    async fn fill<'a>(&self, cell: &'a Shared, context: &impl Requests) -> Result<&'a Reading, Error> {
        let make = async || {
            let began = Instant::now();
            let obstacles = read(context).await;
            let rest = (began.elapsed() * REST_PER_READING).min(LONGEST_REST);
            let kept_for = if obstacles.is_ok() { rest.max(SHARED_FOR) } else { Duration::ZERO };
            self.forget_after(kept_for, context.object().metadata.namespace.clone(), cell.clone());
            Ok(Reading { obstacles: obstacles?, ended: Instant::now(), rest })
        };
        cell.get_or_init(make).await.as_ref().map_err(Error::clone)
    }

    fn forget_after(&self, wait: Duration, namespace: Rc<str>, cell: Shared) {
        let readings = self.0.clone();
        tokio::task::spawn_local(async move {
            tokio::time::sleep(wait).await;
            let mut readings = readings.borrow_mut();
            if readings.get(&namespace).is_some_and(|latest| Rc::ptr_eq(latest, &cell)) {
                readings.remove(&namespace);
            }
        });
    }
}

async fn read(context: &impl Requests) -> Result<Obstacles, Error> {
    let began = context.now();
    let mut line = Vec::new();
    for kind in Kind::all().filter(|kind| kind.is_job()) {
        line.extend(unless_unavailable(context.list_metadata(kind.resource(), keys::WAITS_FOR_QUOTA, "").await)?);
    }
    let mut room = Room::new(&line, began);
    let selector = format!("{},{}=driver", keys::WAITS_FOR_QUOTA, keys::ROLE);
    let pods = context.page::<Object>(&PODS, &selector, LIVE, MOST_OBJECTS).await?.items;
    let mut drivers = Vec::from_iter(pods.into_iter().filter_map(|pod| Driver::read(pod, began).ok()));
    drivers.retain(|driver| room.meet(driver));
    for drivers in drivers.chunks(DRIVERS_PER_LIST) {
        let ids = Vec::from_iter(drivers.iter().map(|driver| driver.pod.label(ATTEMPT_LABEL).unwrap_or_default()));
        let executors = format!("{ATTEMPT_LABEL} in ({}),{}=executor", ids.join(","), keys::ROLE);
        let created = context.count_by_label(&PODS, &executors, ATTEMPT_LABEL).await?;
        for (driver, id) in drivers.iter().zip(ids) {
            room.expect(driver, created.get(id).copied().unwrap_or(0));
        }
    }
    Ok(room.obstacles(&quotas(context).await?))
}

/// An install that may not read them waits only when the API server refuses the driver.
async fn quotas(context: &impl Requests) -> Result<Vec<ResourceQuota>, Error> {
    unless_unavailable(context.page(&QUOTAS, "", "", MOST_OBJECTS).await.map(|page| page.items))
}

fn unless_unavailable<T>(listed: Result<Vec<T>, Error>) -> Result<Vec<T>, Error> {
    match listed {
        Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(Vec::new()),
        listed => listed,
    }
}
