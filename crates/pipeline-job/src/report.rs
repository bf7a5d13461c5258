//! A job's one result, fitted to CodePipeline's limits. It is the function's own result too.

use std::collections::BTreeMap;

use aws_sdk_codepipeline::Client;
use aws_sdk_codepipeline::types::{ExecutionDetails, FailureDetails, FailureType};
use platform::{AwsError, cut};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Failure, FailureKind, Progress};

const SUMMARY_LIMIT: usize = 2048;
const MESSAGE_LIMIT: usize = 5000;
const EXECUTION_ID_LIMIT: usize = 1500;
const VARIABLES_LIMIT: usize = 122_880;
/// Quotes, a colon and a comma, in case CodePipeline counts them.
const VARIABLE_OVERHEAD: usize = 6;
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
    },
}

impl From<Progress> for Report {
    fn from(progress: Progress) -> Self {
        match progress {
            Progress::Done(done) => {
                let (output_variables, shortened) = fit_variables(done.variables);
                let note = match shortened.join(", ") {
                    names if names.is_empty() => names,
                    names => format!(
                        " Variables cut to fit CodePipeline's limit: {}.",
                        cut(&names, 200)
                    ),
                };
                Self::Succeeded {
                    summary: fit_text(&done.summary, SUMMARY_LIMIT - note.len()) + &note,
                    execution_id: fit_id(done.execution_id),
                    output_variables,
                    output: Some(done.output)
                        .filter(|output| output.get().len() <= RETURNED_OUTPUT_LIMIT),
                }
            }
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

impl From<Failure> for Report {
    fn from(failure: Failure) -> Self {
        Self::Failed {
            failure_type: failure.kind,
            message: fit_text(&failure.message, MESSAGE_LIMIT),
            execution_id: fit_id(failure.execution_id),
        }
    }
}

impl Report {
    /// Later lines may quote what a function returned.
    pub fn log(&self) {
        match self {
            Self::Succeeded { summary, .. } => {
                tracing::info!(summary = summary.lines().next(), "the job succeeded")
            }
            Self::InProgress { summary, .. } => {
                tracing::info!(summary = summary.lines().next(), "the job continues")
            }
            Self::Failed { message, .. } => {
                tracing::warn!(reason = message.lines().next(), "the job failed")
            }
        }
    }

    pub async fn send(&self, client: &Client, job: &str) -> Result<(), AwsError> {
        let success = |summary: &str, id: &Option<String>| {
            let details = ExecutionDetails::builder()
                .summary(summary)
                .set_external_execution_id(id.clone());
            client
                .put_job_success_result()
                .job_id(job)
                .execution_details(details.build())
        };
        let request = match self {
            Self::Succeeded {
                summary,
                execution_id,
                output_variables,
                ..
            } => {
                let variables = (!output_variables.is_empty())
                    .then(|| output_variables.clone().into_iter().collect());
                success(summary, execution_id).set_output_variables(variables)
            }
            Self::InProgress {
                summary,
                execution_id,
                continuation_token,
            } => success(summary, execution_id).continuation_token(continuation_token),
            Self::Failed {
                failure_type,
                message,
                execution_id,
            } => {
                let details = FailureDetails::builder()
                    .r#type(wire_type(*failure_type))
                    .message(message)
                    .set_external_execution_id(execution_id.clone())
                    .build()
                    .expect("the type and the message are set");
                let sent = Box::pin(
                    client
                        .put_job_failure_result()
                        .job_id(job)
                        .failure_details(details)
                        .send(),
                )
                .await;
                return sent
                    .map(drop)
                    .map_err(|error| AwsError::new("codepipeline:PutJobFailureResult", &error));
            }
        };
        Box::pin(request.send())
            .await
            .map(drop)
            .map_err(|error| AwsError::new("codepipeline:PutJobSuccessResult", &error))
    }
}

fn wire_type(kind: FailureKind) -> FailureType {
    match kind {
        FailureKind::JobFailed => FailureType::JobFailed,
        FailureKind::ConfigurationError => FailureType::ConfigurationError,
        FailureKind::PermissionError => FailureType::PermissionError,
        FailureKind::RevisionUnavailable => FailureType::RevisionUnavailable,
        FailureKind::SystemUnavailable => FailureType::SystemUnavailable,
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
    id.filter(|id| !id.is_empty())
        .map(|id| cut(&id, EXECUTION_ID_LIMIT))
}

/// Serves the shortest first, so that one long value cannot crowd out the rest. Also names those it cut.
fn fit_variables(variables: Vec<(String, String)>) -> (BTreeMap<String, String>, Vec<String>) {
    let mut named = BTreeMap::new();
    for (name, value) in variables.into_iter().filter(|(name, _)| !name.is_empty()) {
        let name = name.replace(
            |letter: char| !letter.is_ascii_alphanumeric() && !"@_-".contains(letter),
            "_",
        );
        named.entry(name).or_insert(value);
    }
    let mut by_size: Vec<_> = named.into_iter().collect();
    by_size.sort_by_key(|(name, value)| name.len() + value.len());

    let (mut fitted, mut shortened, mut room) = (BTreeMap::new(), Vec::new(), VARIABLES_LIMIT);
    for (name, value) in by_size {
        let fixed = name.len() + VARIABLE_OVERHEAD;
        if fixed + value.len() > room {
            shortened.push(name.clone());
        }
        if let Some(for_value) = room.checked_sub(fixed) {
            let value = cut(&value, for_value);
            room = for_value - value.len();
            fitted.insert(name, value);
        }
    }
    (fitted, shortened)
}
