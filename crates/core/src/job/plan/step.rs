//! What a plan can ask for, and what a replica remembers of the answers.

use std::rc::Rc;
use std::time::Duration;

use firesteel_api::Cause;
use firesteel_k8s::{Delete, Object};
use jiff::Timestamp;

use crate::failure::{Diagnosis, LastFailure};
use crate::job::DriverRef;
use crate::job::pod::Driver;
use crate::job::postmortem::PostMortem;
use crate::kueue;
use crate::restore::Orphan;

#[derive(Debug)]
pub enum Step {
    CreateDriver {
        attempt: i64,
    },
    /// Creates what the recorded driver still lacks, and last the ConfigMap that lets it start.
    Unlock {
        attempt: i64,
        driver: Driver,
    },
    /// Makes the job the owner of a driver that has none, and the driver the owner of its objects.
    AdoptDriver(Driver),
    Adopt(Orphan),
    /// Lists the executors that have not ended.
    ListExecutors {
        attempt: i64,
    },
    /// Lists the job's pods live.
    Refresh,
    /// Reads a driver that the cache lacks: live, or else from the API server's history.
    Find {
        attempt: i64,
        /// With none, any pod of another operator's or of a restore would do.
        recorded: Option<DriverRef>,
        /// How long the watch may take to bring its last state, if the read does not find it.
        patience: Duration,
    },
    /// Reads a pod's events, to learn why it is not starting.
    Diagnose(Rc<Object>),
    /// Reads a driver's log for the cause of its failure, and keeps the end of it.
    Examine {
        attempt: i64,
        driver: Driver,
    },
    Remove(Rc<Object>, Delete),
    /// As `Remove`, but only if a live read shows the job to be as the plan saw it.
    RemoveStray(Rc<Object>, Delete),
    /// Has the kubelet stop whatever still runs in a retained driver's pod.
    Stop(Rc<Object>),
    /// Removes the executors and claims of a driver that is retained.
    CleanUpAfter(Rc<Object>),
    /// Tries building a driver from the edited spec, and checks that the present one has not just ended.
    CheckEdit,
    /// Takes the job out of the line for quota.
    LeaveLine,
    /// Deletes the job's own object.
    Expire,
    Queue(kueue::Step),
}

#[derive(Default)]
pub struct LocalState {
    pub failure: Option<LastFailure>,
    /// When this replica first tried a launch. The first status is written later than that.
    pub first_launch: Option<Timestamp>,
    /// When the line for quota will next be read, if the job joined it after the last reading.
    pub next_look_at_quota: Option<Timestamp>,
    pub lock: Option<KnownLock>,
    pub executors: Option<ExecutorList>,
    pub refreshed: Option<Refresh>,
    pub missing: Option<MissingDriver>,
    pub diagnosis: Option<Diagnosis>,
    pub post_mortem: Option<PostMortem>,
    pub checked_edit: Option<CheckedEdit>,
    /// Whether the retained driver's executors and claims have been removed.
    pub has_cleaned_up: bool,
}

/// What is known of one driver's conf ConfigMap.
pub struct KnownLock {
    pub pod_uid: Box<str>,
    pub lock: Lock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// This replica created the ConfigMap.
    OpenedAt(Timestamp),
    FoundOpen,
    /// The ConfigMap was missing, and can no longer be built.
    StuckAt(Timestamp),
}

/// The executors of earlier drivers that had not ended when an attempt last looked.
pub struct ExecutorList {
    pub attempt: i64,
    pub at: Timestamp,
    pub pods: Vec<Object>,
}

/// The last live list of the job's pods.
#[derive(Clone, Copy)]
pub struct Refresh {
    pub at: Timestamp,
    pub version: u64,
}

/// A driver that a live read did not find.
#[derive(Clone, Copy)]
pub struct MissingDriver {
    pub attempt: i64,
    pub give_up_at: Timestamp,
}

pub struct CheckedEdit {
    pub generation: i64,
    /// Why no driver can be built from that spec, if none can.
    pub problem: Option<Cause>,
}
