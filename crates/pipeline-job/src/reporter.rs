//! Tells CodePipeline a job's result.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_codepipeline::Client;
use aws_sdk_codepipeline::config::retry::RetryConfig;
use aws_sdk_codepipeline::config::timeout::TimeoutConfig;
use aws_sdk_codepipeline::operation::put_job_success_result::builders::PutJobSuccessResultFluentBuilder as SuccessRequest;
use aws_sdk_codepipeline::types::{ExecutionDetails, FailureDetails, FailureType};
use aws_types::SdkConfig;
use platform::{AwsError, keep_trying};
use tokio::time::Instant;

use crate::FailureKind;
use crate::report::Report;

const ATTEMPT_LIMIT: Duration = Duration::from_secs(4);

pub(crate) struct Reporter(Client);

/// What CodePipeline made of a result.
#[derive(PartialEq)]
pub(crate) enum Receipt {
    Taken,
    /// It was answered before, has timed out or was abandoned.
    NotAwaited,
    UnknownJob,
}

impl Reporter {
    pub fn new(aws: &SdkConfig) -> Self {
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_LIMIT);
        // The SDK's retries would know nothing of the deadline.
        let config = aws_sdk_codepipeline::config::Builder::from(aws)
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeouts.build());
        Self(Client::from_conf(config.build()))
    }

    /// Keeps trying through an outage, for as long as an attempt can end before `deadline`.
    pub async fn send(
        &self,
        job: &str,
        report: &Report,
        deadline: Instant,
    ) -> Result<Receipt, AwsError> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let sent = keep_trying(
            time_left.saturating_sub(ATTEMPT_LIMIT),
            || Box::pin(self.send_once(job, report)),
            |error| error.fault.may_pass(),
        );
        match sent.await {
            Ok(()) => Ok(Receipt::Taken),
            Err(error) if error.code == "InvalidJobStateException" => Ok(Receipt::NotAwaited),
            Err(error) if error.code == "JobNotFoundException" => Ok(Receipt::UnknownJob),
            Err(error) => Err(error),
        }
    }

    async fn send_once(&self, job: &str, report: &Report) -> Result<(), AwsError> {
        let request = match report {
            Report::Succeeded {
                summary,
                execution_id,
                output_variables,
                ..
            } => {
                let request = self.success(job, summary, execution_id);
                if output_variables.is_empty() {
                    request
                } else {
                    let variables = HashMap::from_iter(output_variables.clone());
                    request.set_output_variables(Some(variables))
                }
            }
            Report::InProgress {
                summary,
                execution_id,
                continuation_token,
            } => self
                .success(job, summary, execution_id)
                .continuation_token(continuation_token),
            Report::Failed {
                failure_type,
                message,
                execution_id,
                ..
            } => return self.fail(job, *failure_type, message, execution_id).await,
        };
        match request.send().await {
            Ok(_) => Ok(()),
            Err(error) => Err(AwsError::new("codepipeline:PutJobSuccessResult", &error)),
        }
    }

    fn success(&self, job: &str, summary: &str, execution_id: &Option<String>) -> SuccessRequest {
        let details = ExecutionDetails::builder()
            .summary(summary)
            .set_external_execution_id(execution_id.clone());
        self.0
            .put_job_success_result()
            .job_id(job)
            .execution_details(details.build())
    }

    async fn fail(
        &self,
        job: &str,
        kind: FailureKind,
        message: &str,
        execution_id: &Option<String>,
    ) -> Result<(), AwsError> {
        let details = FailureDetails::builder()
            .r#type(wire_type(kind))
            .message(message)
            .set_external_execution_id(execution_id.clone())
            .build()
            .expect("the type and the message are set");
        let request = self
            .0
            .put_job_failure_result()
            .job_id(job)
            .failure_details(details);
        match request.send().await {
            Ok(_) => Ok(()),
            Err(error) => Err(AwsError::new("codepipeline:PutJobFailureResult", &error)),
        }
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
