//! Work that outlasts one job. Tokens are JSON, and one written before an upgrade must still be read after it.

use std::time::Duration;

use pipeline_job::{Job, JobFailure, Progress};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Kept back from waiting, to gather the result and upload it.
const FINISHING_TIME: Duration = Duration::from_secs(20);

/// `None` in an action's first job.
pub(crate) fn token<T: DeserializeOwned>(job: &Job) -> Result<Option<T>, JobFailure> {
    let Some(token) = job.continuation_token() else {
        return Ok(None);
    };
    serde_json::from_str(token).map(Some).map_err(|_| {
        JobFailure::configuration("the continuationToken is not one that this action gave")
    })
}

pub(crate) fn proceed(
    token: &impl Serialize,
    summary: String,
    execution_id: Option<String>,
) -> Progress {
    let token = serde_json::to_string(token).expect("a token is a struct of text");
    Progress::Continue {
        token,
        summary,
        execution_id,
    }
}

/// How long this job can wait for something and still answer.
pub(crate) fn time_to_wait(job: &Job) -> Duration {
    let left = job.time_left();
    left - FINISHING_TIME.min(left / 3)
}
