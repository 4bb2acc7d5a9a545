//! The applications that a schedule creates.

use firesteel_api::schedule::{ConcurrencyPolicy, RunOutcome, Spec};
use firesteel_api::state::ApplicationState;
use firesteel_api::status::ApplicationStatus;
use firesteel_api::{Kind, keys};
use firesteel_k8s::json::merge_patch;
use firesteel_k8s::slot::SLOT_LABEL;
use firesteel_k8s::{Invalid, Manifest, Object, Summary, invalid};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::kubeflow;
use super::timetable::{TimeZones, Timetable};

/// A run's name ends in ten digits, and must fit in a label.
const LONGEST_NAME: usize = 52;
const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// What the store keeps of a run.
#[derive(Clone, Debug, PartialEq)]
pub enum RunSummary {
    /// It has no driver, so it can still move to another queue.
    Waiting,
    Started,
    Finished(Box<RunOutcome>),
}

impl Summary for RunSummary {
    fn transform(run: &mut Object, _: Option<&Self>, _: Timestamp) -> Result<Self, Invalid> {
        let is_kubeflows = run.label(keys::KUBEFLOW_SCHEDULE).is_some() && run.label(keys::SCHEDULE).is_none();
        let status = if is_kubeflows { crate::kubeflow::retell(run) } else { run.status::<ApplicationStatus>() };
        run.spec = None;
        run.status = None;
        // A run in a newer release's state may well be running, and must not stop its schedule.
        let Ok(status) = status else { return Ok(Self::Started) };
        Ok(match crate::apache::outcome(&status) {
            None => match status.state() {
                ApplicationState::Submitted | ApplicationState::Suspended | ApplicationState::ScheduledToRestart => {
                    Self::Waiting
                }
                _ => Self::Started,
            },
            Some(outcome) => Self::Finished(Box::new(RunOutcome {
                name: run.name().into(),
                outcome: format!("{outcome:?}"),
                reason: status.report.reason.clone(),
                scheduled_time: tick_of(run),
                completion_time: crate::apache::stop(&status).or(status.current()).map_or(tick_of(run), |end| end.time),
                generation: run.annotation(keys::SCHEDULE_GENERATION).and_then(|number| number.parse().ok()),
            })),
        })
    }
}

pub fn tick_of(run: &Object) -> Timestamp {
    run.annotation(keys::SCHEDULED_TIME).and_then(|time| time.parse().ok()).unwrap_or(run.metadata.creation_timestamp)
}

pub fn read(kind: Kind, schedule: &Object, zones: &dyn TimeZones) -> Result<(Spec, Timetable), Invalid> {
    let is_kubeflows = kind == Kind::KubeflowSchedule;
    let longest = if is_kubeflows { 63 } else { LONGEST_NAME };
    if schedule.name().len() > longest {
        let problem = format!("is in the name and a label of each run, so it can have at most {longest} characters");
        return Err(Invalid::new("metadata.name", problem));
    }
    crate::spark::limits::check_spec(schedule)?;
    let spec: Spec = if is_kubeflows { kubeflow::spec(schedule)? } else { schedule.spec()? };
    let zone = spec.time_zone.as_ref().map_or(Some(TimeZone::UTC), |name| zones.get(name));
    let zone =
        zone.ok_or_else(|| Invalid::new("spec.timeZone", "must be a name from the tz database, such as Europe/Paris"))?;
    let timetable = Timetable::parse(&spec.schedule, zone)?;
    Ok((spec, timetable))
}

fn inherited(schedule: &Object) -> Map<String, Value> {
    let labels = schedule.metadata.labels.iter().filter(|(key, _)| *key != SLOT_LABEL);
    labels.map(|(key, value)| (key.to_owned(), value.into())).collect()
}

/// The patch that takes a run along when its schedule is relabelled, if it has been.
///
/// A run that has started keeps its queue. Its quota is booked there, and the chart's admission
/// policy would refuse the whole patch.
pub fn relabelling(schedule: &Object, run: &Object, summary: &RunSummary) -> Option<Value> {
    // A run that Kubeflow's operator made does not say what it inherited.
    let had = run.annotation(keys::INHERITED_LABELS).or(run.label(keys::KUBEFLOW_SCHEDULE).map(|_| "{}"))?;
    let had: Map<String, Value> = serde_json::from_str(had).ok()?;
    let mut wanted = inherited(schedule);
    if *summary != RunSummary::Waiting {
        match had.get(QUEUE_LABEL) {
            Some(queue) => wanted.insert(QUEUE_LABEL.into(), queue.clone()),
            None => wanted.remove(QUEUE_LABEL),
        };
    }
    if had == wanted {
        return None;
    }
    let annotations = json!({keys::INHERITED_LABELS: Value::from(wanted.clone()).to_string()});
    Some(json!({"metadata": {"labels": merge_patch(&had, wanted), "annotations": annotations}}))
}

/// The run for a tick, held.
pub fn build(kind: Kind, schedule: &Object, spec: &Spec, tick: Timestamp) -> Result<Manifest, Invalid> {
    let template = &spec.template;
    let name = if kind == Kind::KubeflowSchedule {
        kubeflow::run_name(schedule, tick)
    } else {
        format!("{}-{}", schedule.name(), tick.as_second())
    };
    let mut run = Manifest::new(
        *kind.jobs().resource(),
        &name,
        json!({"spec": invalid::decode_json::<Value>("spec.template.spec", template.spec.get())?}),
    );
    run.label(template.metadata.labels.clone());
    run.label(inherited(schedule));
    run.label([
        (kind.descriptor().owner_label, schedule.name().to_owned()),
        (keys::SCHEDULE_SLOT, schedule.key().slot().to_string()),
    ]);
    run.annotate(template.metadata.annotations.clone());
    run.annotate([(keys::SCHEDULED_TIME, tick.to_string()), (keys::HELD, "true".into())]);
    run.annotate([(keys::SCHEDULE_GENERATION, schedule.metadata.generation.to_string())]);
    run.annotate([(keys::INHERITED_LABELS, Value::from(inherited(schedule)).to_string())]);
    run.place(&schedule.metadata.namespace, kind.resource().owner_reference(schedule.name(), schedule.uid()));
    Ok(run)
}

/// The run of the first tick after `now`, once it is let go.
pub fn next_run(kind: Kind, schedule: &Object, zones: &dyn TimeZones, now: Timestamp) -> Result<Manifest, Invalid> {
    let (spec, timetable) = read(kind, schedule, zones)?;
    let mut run = build(kind, schedule, &spec, timetable.after(now, now).unwrap_or(now))?;
    let_go(&mut run);
    Ok(run)
}

/// The run that a person asks for. Its name is no tick's, and is the same each time, so that a
/// backfill can be resumed. If it is one of several, or runs may not overlap, it is held until its turn.
pub fn triggered_run(
    kind: Kind,
    schedule: &Object,
    spec: &Spec,
    time: Timestamp,
    is_alone: bool,
) -> Result<Manifest, Invalid> {
    let mut run = build(kind, schedule, spec, time)?;
    let prefix = format!("{:.51}", schedule.name());
    run.body["metadata"]["name"] = format!("{}-t{}", prefix.trim_end_matches('.'), time.as_second()).into();
    // Blocking an owner's deletion needs a permission that `edit` lacks.
    run.body["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = false.into();
    // A restored schedule has another UID, and cannot know whether this run went on to start.
    run.annotate([(keys::TRIGGERED, "true"), (keys::HELD, schedule.uid())]);
    if is_alone && allows_overlap(spec) {
        let_go(&mut run);
    }
    Ok(run)
}

pub fn allows_overlap(spec: &Spec) -> bool {
    spec.concurrency_policy.is_none_or(|policy| policy == ConcurrencyPolicy::Allow)
}

fn let_go(run: &mut Manifest) {
    if let Some(annotations) = run.body["metadata"]["annotations"].as_object_mut() {
        annotations.remove(keys::HELD);
    }
}

pub fn has_succeeded(run: &RunOutcome) -> bool {
    run.outcome == format!("{:?}", ApplicationState::Succeeded)
}
