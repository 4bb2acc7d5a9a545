//! The pod group that Volcano schedules the application as.

use serde_json::json;

use super::Draft;
use crate::invalid::Invalid;
use crate::json::Edit;
use crate::runtime::{Manifest, POD_GROUPS};
use crate::spark::Submission;
use crate::spark::files::one_object;

const FILE: &str = "spark.kubernetes.scheduler.volcano.podGroupTemplateFile";
const INLINE: &str = "spark.kubernetes.scheduler.volcano.podGroupTemplateJson";

pub(super) fn apply(submission: &Submission, draft: &mut Draft) -> Result<(), Invalid> {
    let mut group = match (submission.conf.raw(FILE), submission.conf.raw(INLINE)) {
        (Some(location), _) => submission.files.object(FILE, location)?,
        (None, Some(text)) => one_object(INLINE, text)?,
        (None, None) => json!({}),
    };
    group["spec"].or_set(json!({}));
    let name = format!("{}-podgroup", submission.id);
    draft.pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = name.as_str().into();
    draft.prerequisites.push(Manifest::new(POD_GROUPS, &name, group));
    Ok(())
}
