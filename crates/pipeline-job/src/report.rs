//! A job's one result, fitted to CodePipeline's limits. It is the function's own result too.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use text::cut;

use crate::{Done, FailureKind, JobFailure, Progress, variables};

const SUMMARY_LIMIT: usize = 2048;
const MESSAGE_LIMIT: usize = 5000;
const EXECUTION_ID_LIMIT: usize = 1500;
/// Keeps the function's result inside Lambda's 6 MB.
const RETURNED_OUTPUT_LIMIT: usize = 5 << 20;

#[derive(Serialize)]
#[serde(tag = "status", rename_all_fields = "camelCase")]
pub(crate) enum Report {
    Succeeded {
        summary: String,
        execution_id: Option<String>,
        output_variables: BTreeMap<String, String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<Box<RawValue>>,
    },
    InProgress {
        summary: String,
        execution_id: Option<String>,
        continuation_token: String,
    },
    Failed {
        failure_type: FailureKind,
        message: String,
        execution_id: Option<String>,
        /// The part of the message that may be logged.
        #[serde(skip)]
        reason: String,
    },
}

impl From<Progress> for Report {
    fn from(progress: Progress) -> Self {
        match progress {
            Progress::Done(done) => done.into(),
            Progress::Continue {
                token,
                summary,
                execution_id,
            } => Self::InProgress {
                summary: fit_text(&summary, SUMMARY_LIMIT),
                execution_id: fit_id(execution_id),
                continuation_token: token,
            },
        }
    }
}

impl From<Done> for Report {
    fn from(done: Done) -> Self {
        let fitted = variables::fit(done.variables);
        let summary = fit_text(&done.summary, SUMMARY_LIMIT - fitted.note.len());
        let output = if done.output.get().len() <= RETURNED_OUTPUT_LIMIT {
            Some(done.output)
        } else {
            None
        };
        Self::Succeeded {
            summary: summary + &fitted.note,
            execution_id: fit_id(done.execution_id),
            output_variables: fitted.variables,
            output,
        }
    }
}

impl From<JobFailure> for Report {
    fn from(failure: JobFailure) -> Self {
        Self::Failed {
            failure_type: failure.kind,
            message: fit_text(&failure.in_full(), MESSAGE_LIMIT),
            execution_id: fit_id(failure.execution_id),
            reason: cut(&failure.message, MESSAGE_LIMIT),
        }
    }
}

impl Report {
    pub fn log(&self) {
        match self {
            Self::Succeeded { summary, .. } => tracing::info!(summary, "the job succeeded"),
            Self::InProgress { summary, .. } => tracing::info!(summary, "the job continues"),
            Self::Failed { reason, .. } => tracing::warn!(reason, "the job failed"),
        }
    }
}

/// CodePipeline refuses empty text as well as long text.
fn fit_text(text: &str, limit: usize) -> String {
    if text.is_empty() {
        "No details.".to_owned()
    } else {
        cut(text, limit)
    }
}

fn fit_id(id: Option<String>) -> Option<String> {
    let id = id.filter(|id| !id.is_empty())?;
    Some(cut(&id, EXECUTION_ID_LIMIT))
}
