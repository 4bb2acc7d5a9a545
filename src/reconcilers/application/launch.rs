//! The first and the third write of a launch, and taking in a driver that a restore brought back.

use firesteel_api::{Cause, Kind, Reason, keys};
use firesteel_core::failure::ReconcileError;
use firesteel_core::job::pod::Driver;
use firesteel_core::job::{CheckedEdit, KnownLock, Launch, Lock};
use firesteel_core::kueue::ignored_queue;
use firesteel_core::ownership::{self, Ownership};
use firesteel_core::restore::Orphan;
use firesteel_k8s::json::Edit;
use firesteel_k8s::{CONFIG_MAPS, Error, Manifest, Object, PODS};
use firesteel_runtime::{Creation, Requests};
use jiff::Timestamp;
use tracing::{Instrument, Span};

use super::quota::{Rooms, Turn};
use super::{Performer, trace};
use crate::reconcilers::{dependents, extras, kueue};

const LARGEST_KEPT_CONF: usize = 64 << 10;

/// What is left to create for a pod that exists.
pub struct Unfinished {
    pub pod_uid: Box<str>,
    pub dependents: Vec<Manifest>,
    conf_map: Manifest,
    pub began: Timestamp,
    /// Open from the first request until the driver is unlocked.
    pub span: Span,
}

impl Unfinished {
    fn new(launch: Launch, pod: &Object, began: Timestamp, span: Span) -> Self {
        let (dependents, conf_map) = launch.attach(pod);
        Self { pod_uid: pod.uid().into(), dependents, conf_map, began, span }
    }
}

impl<R: Requests> Performer<'_, R> {
    pub(super) async fn create_driver(&mut self, attempt: i64, rooms: &Rooms) -> Result<(), ReconcileError> {
        let began = self.context.now();
        let span = self.span(attempt, "launch");
        self.local.known.first_launch.get_or_insert(began);
        let launch = self.build(attempt, None).instrument(span.clone()).await?;
        if let Some(need) = &launch.need {
            match rooms.await_turn(need, self.context).await? {
                Turn::Come => {}
                Turn::Joined => return Ok(()),
                Turn::Unknown(until) => {
                    self.local.known.next_look_at_quota = Some(until);
                    return Ok(());
                }
            }
        }
        match self.create_pod(&launch).instrument(span.clone()).await? {
            Creation::Created(pod) => {
                self.local.launch = Some(Unfinished::new(launch, &pod, began, span));
                if self.kind == Kind::Application
                    && let Some(warning) = ignored_queue(self.context.object(), self.settings)
                {
                    self.context.event(warning);
                }
                Ok(())
            }
            Creation::Found(found) => Ok(self.meet_namesake(found).await?),
        }
    }

    async fn create_pod(&self, launch: &Launch) -> Result<Creation, Error> {
        dependents::ensure_all(self.context, self.kind, &mut launch.prerequisites.clone()).await?;
        let created = self.context.create_or_find(&launch.pod).await;
        if created.as_ref().is_err_and(|error| error.is_permanent() || error.is_missing_reference()) {
            dependents::withdraw(self.context, &launch.prerequisites).await?;
        }
        created
    }

    /// If the pod is for this name, the next plan decides whether it is the attempt's driver or a stray.
    async fn meet_namesake(&self, found: Object) -> Result<(), Error> {
        let is_for_this_name = match ownership::classify(&found, self.kind, self.context.object()) {
            Ownership::Ours | Ownership::Leftover => true,
            Ownership::Orphaned => Driver::read(found.clone(), self.context.now()).is_ok_and(|driver| driver.is_live()),
            Ownership::Foreign => false,
        };
        if is_for_this_name {
            return self.track(&found).await;
        }
        let problem = format!(
            "pod {} already exists and belongs to something else; delete it, or choose another name",
            found.name()
        );
        Err(if found.is_terminating() { Error::Blocked(problem) } else { Error::Refused(problem) })
    }

    pub(super) async fn unlock(&mut self, attempt: i64, driver: &Driver) -> Result<(), ReconcileError> {
        let lock = if driver.is_restored() {
            let has_conf = self.adopt_dependents(driver).await?;
            if has_conf || !driver.may_be_locked() { Lock::FoundOpen } else { Lock::StuckAt(self.context.now()) }
        } else if let Some(launch) = self.local.launch.take().filter(|launch| &*launch.pod_uid == driver.pod.uid()) {
            self.finish(launch).await?
        } else {
            self.resume(attempt, driver).await?
        };
        self.local.known.lock = Some(KnownLock { pod_uid: driver.pod.uid().into(), lock });
        Ok(())
    }

    /// Finishes a launch that another replica began, if what it began with can be built again.
    async fn resume(&mut self, attempt: i64, driver: &Driver) -> Result<Lock, ReconcileError> {
        let Some(name) = &driver.summary.conf_map else { return Ok(Lock::FoundOpen) };
        let conf_map: Option<Object> = self.context.get(&CONFIG_MAPS, name).await?;
        if conf_map.is_some_and(|found| found.is_owned_by(driver.pod.uid())) {
            return Ok(Lock::FoundOpen);
        }
        let launch = self.build(attempt, Some(driver)).await?;
        if !launch.matches(&driver.pod) {
            return Ok(Lock::StuckAt(self.context.now()));
        }
        self.local.known.lock = None;
        let launch = Unfinished::new(launch, &driver.pod, self.context.now(), self.span(attempt, "finish launch"));
        Ok(self.finish(launch).await?)
    }

    async fn finish(&mut self, mut launch: Unfinished) -> Result<Lock, Error> {
        let create = async {
            dependents::ensure_all(self.context, self.kind, &mut launch.dependents).await?;
            dependents::ensure(self.context, self.kind, &launch.conf_map).await
        };
        if let Err(error) = create.instrument(launch.span.clone()).await {
            // The retry goes on from here, unless that would keep a huge conf in memory while it waits.
            if launch.conf_map.body["data"]["spark.properties"].text().len() <= LARGEST_KEPT_CONF {
                self.local.launch = Some(launch);
            }
            return Err(error);
        }
        Ok(Lock::OpenedAt(self.context.now()))
    }

    pub(super) async fn check_edit(&mut self) -> Result<(), Error> {
        let problem = match self.build(0, None).await {
            Ok(_) | Err(ReconcileError::NoRoom(_)) => None,
            Err(ReconcileError::Invalid(invalid) | ReconcileError::Unsupported(invalid)) => {
                Some(Cause::new(Reason::InvalidSpec, format!("The driver is not restarted. {invalid}")))
            }
            Err(ReconcileError::Api(error)) => return Err(error),
        };
        self.refresh().await?;
        self.local.known.checked_edit =
            Some(CheckedEdit { generation: self.context.object().metadata.generation, problem });
        Ok(())
    }

    /// The pod comes last, since having an owner is what shows that this is done.
    pub(super) async fn adopt_driver(&self, driver: &Driver) -> Result<(), Error> {
        let application = self.context.object();
        // The cache may not yet show that the application was deleted, and let its driver go on purpose.
        self.context.confirm_self().await?;
        self.adopt_dependents(driver).await?;
        tracing::info!(object = %application.key(), pod = driver.pod.name(), "adopting a driver that has no owner");
        let mut patch = Orphan { resource: PODS, child: driver.pod.clone() }.adoption(self.kind, application);
        patch["metadata"]["annotations"][keys::RESTORED] = "true".into();
        self.context.patch(&PODS, &driver.pod, "", patch).await
    }

    /// Returns whether the driver has its conf ConfigMap.
    async fn adopt_dependents(&self, driver: &Driver) -> Result<bool, Error> {
        let conf_map = &driver.summary.conf_map;
        // Only the spec says what else the driver has. If nothing can be built from it now, that stays as it is.
        match self.build(driver.attempt().unwrap_or(0), Some(driver)).await {
            Ok(launch) => {
                for dependent in launch.attach(&driver.pod).0 {
                    dependents::adopt(self.context, self.kind, &driver.pod, &dependent.resource, dependent.name())
                        .await?;
                }
            }
            Err(ReconcileError::Api(error)) if !matches!(error, Error::Blocked(_)) => return Err(error),
            Err(_) => {}
        }
        match conf_map {
            Some(name) => dependents::adopt(self.context, self.kind, &driver.pod, &CONFIG_MAPS, name).await,
            None => Ok(false),
        }
    }

    fn span(&self, attempt: i64, name: &'static str) -> Span {
        trace::of(self.context.object(), attempt).map_or_else(Span::none, |trace| trace.step(name))
    }

    /// Fetches what a launch needs beyond the spec, and builds it.
    async fn build(&self, attempt: i64, existing: Option<&Driver>) -> Result<Launch, ReconcileError> {
        let application = self.context.object();
        let mut extras = extras::of(self.context, existing).await?;
        extras.traceparent = trace::of(application, attempt).map(|trace| trace.traceparent());
        let spec = self.driver_spec()?;
        if spec.job.makes_workload {
            extras.placement = kueue::placement(self.kind, self.context, self.settings).await?;
        }
        Ok(Launch::build(application, &spec, attempt, self.settings, &extras)?)
    }
}
