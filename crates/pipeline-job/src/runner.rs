//! The one exit: whatever happens to an action, its job gets a result.

use std::time::Duration;

use aws_types::SdkConfig;
use backon::{ConstantBuilder, Retryable};
use lambda_runtime::{LambdaEvent, service_fn};
use platform::{AwsError, Interrupted, guarded};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tracing::Instrument;

use crate::report::Report;
use crate::{Failure, FailureKind, Job, Progress, event};

/// Kept back from the action, to report in.
const REPORTING_TIME: Duration = Duration::from_secs(15);

pub trait Action {
    fn run(&self, job: &Job) -> impl Future<Output = Result<Progress, Failure>>;
}

/// Runs a function's whole life. If `start` fails, every job fails with its message.
pub async fn serve<A: Action>(
    start: impl FnOnce(SdkConfig) -> Result<A, String>,
) -> Result<(), lambda_runtime::Error> {
    platform::logging::init();
    let aws = platform::connect().await?.aws;
    let action = guarded(REPORTING_TIME, async { start(aws.clone()) }).await;
    let runner = &Runner::new(aws, action.unwrap_or_else(|panic| Err(panic.to_string())));
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| async move {
        let answer = runner
            .answer(&event.payload, platform::time_left(&event.context))
            .await;
        answer.map_err(lambda_runtime::Error::from)
    }))
    .await
}

pub struct Runner<A> {
    aws: SdkConfig,
    codepipeline: aws_sdk_codepipeline::Client,
    action: Result<A, String>,
}

impl<A: Action> Runner<A> {
    pub fn new(aws: SdkConfig, action: Result<A, String>) -> Self {
        Self {
            codepipeline: aws_sdk_codepipeline::Client::new(&aws),
            aws,
            action,
        }
    }

    /// Runs the job in `event` and reports it, within `time`.
    ///
    /// A failed job is `Ok`. An error means that CodePipeline could not be told, and makes Lambda deliver the job again.
    pub async fn answer(&self, event: &Value, time: Duration) -> Result<Box<RawValue>, AwsError> {
        let id = event::job_id(event);
        let answering = async {
            let outcome = self
                .work(id, event, time - REPORTING_TIME.min(time / 4))
                .await;
            let mut report = outcome.map_or_else(Report::from, Report::from);
            if let Some(id) = id {
                report = self
                    .deliver(id, report)
                    .await
                    .inspect_err(|error| tracing::error!(%error, "cannot report"))?;
            }
            report.log();
            Ok(to_raw_value(&report).expect("a report has only text keys"))
        };
        answering
            .instrument(tracing::info_span!("job", job = id.unwrap_or("manual")))
            .await
    }

    async fn work(
        &self,
        id: Option<&str>,
        event: &Value,
        time: Duration,
    ) -> Result<Progress, Failure> {
        let working = async {
            let action = self.action.as_ref().map_err(|cause| {
                Failure::new(
                    FailureKind::SystemUnavailable,
                    format!("the function could not start: {cause}"),
                )
            })?;
            let job = Job::new(id, event::data(event)?, &self.aws, time);
            let progress = Box::pin(action.run(&job)).await?;
            if let Progress::Done(done) = &progress {
                job.write_output(done.output.get())
                    .await
                    .map_err(|failure| Failure {
                        message: format!(
                            "{}. The work itself is done: {}",
                            failure.message, done.summary
                        ),
                        execution_id: done.execution_id.clone(),
                        ..failure
                    })?;
            }
            Ok(progress)
        };
        guarded(time, working).await.unwrap_or_else(|interrupted| match interrupted {
            Interrupted::Panicked(_) => Err(Failure::job(interrupted)),
            Interrupted::OutOfTime => Err(Failure::job(format!(
                "{interrupted} ({} s), and part of it may have taken effect: see this function's log",
                time.as_secs()
            ))),
        })
    }

    /// A success that CodePipeline refuses becomes a failure, or the action would hang for 20 minutes.
    async fn deliver(&self, id: &str, report: Report) -> Result<Report, AwsError> {
        match self.send(id, &report).await {
            Err(error) if !error.fault.may_pass() && !matches!(report, Report::Failed { .. }) => {
                let message = format!("CodePipeline did not accept the action's result: {error}");
                let report = Failure::new(error.fault.into(), message).into();
                self.send(id, &report).await.map(|()| report)
            }
            sent => sent.map(|()| report),
        }
    }

    async fn send(&self, id: &str, report: &Report) -> Result<(), AwsError> {
        let patience = ConstantBuilder::new()
            .with_delay(Duration::from_secs(1))
            .with_max_times(2);
        match (|| report.send(&self.codepipeline, id))
            .retry(patience)
            .when(|error| error.fault.may_pass())
            .await
        {
            Err(error)
                if ["InvalidJobStateException", "JobNotFoundException"]
                    .contains(&error.code.as_str()) =>
            {
                tracing::info!(
                    code = error.code,
                    "the job was answered before, or is no longer waited for"
                );
                Ok(())
            }
            sent => sent,
        }
    }
}
