//! The one exit: whatever happens to an action, its job gets a result.

use std::time::Duration;

use aws_types::SdkConfig;
use lambda_runtime::{LambdaEvent, service_fn};
use platform::{AwsError, guarded};
use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;
use tracing::Instrument;

use crate::report::Report;
use crate::reporter::{Receipt, Reporter};
use crate::{Done, FailureKind, Job, JobFailure, Progress, event};

/// Kept back from the action, to report in.
const REPORTING_TIME: Duration = Duration::from_secs(15);

const UNKNOWN_JOB: &str = "CodePipeline does not know this job, so its result was reported to nobody. \
    Every event with this id gets the same result, and does no more work. \
    To run a manual job, leave the id out.";

pub trait Action {
    fn run(&self, job: &Job) -> impl Future<Output = Result<Progress, JobFailure>>;
}

/// The function's own result, which only a manual invocation gets to see.
#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    report: Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

/// Runs a function's whole life. If `start` fails, every job fails with its message.
pub async fn serve<A: Action>(
    start: impl FnOnce(SdkConfig) -> Result<A, String>,
) -> Result<(), lambda_runtime::Error> {
    platform::logging::init();
    let aws = platform::connect().await?.aws;
    let started = guarded(REPORTING_TIME, async { start(aws.clone()) }).await;
    let action = started.unwrap_or_else(|interrupted| Err(interrupted.to_string()));
    let runner = &Runner::new(aws, action);
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| async move {
        let time = platform::time_left(&event.context);
        let answer = runner.answer(&event.payload, time).await;
        answer.map_err(lambda_runtime::Error::from)
    }))
    .await
}

pub struct Runner<A> {
    aws: SdkConfig,
    reporter: Reporter,
    action: Result<A, String>,
}

impl<A: Action> Runner<A> {
    pub fn new(aws: SdkConfig, action: Result<A, String>) -> Self {
        Self {
            reporter: Reporter::new(&aws),
            aws,
            action,
        }
    }

    /// Runs the job in `event` and reports it, within `time`.
    ///
    /// A failed job is `Ok`. An error means that CodePipeline could not be told, and makes Lambda deliver the job again.
    pub async fn answer(&self, event: &Value, time: Duration) -> Result<Answer, AwsError> {
        let id = event::job_id(event);
        let deadline = Instant::now() + time;
        let time_to_work = time - REPORTING_TIME.min(time / 4);
        let answering = async {
            let report = match self.guarded_work(id, event, time_to_work).await {
                Ok(progress) => Report::from(progress),
                Err(failure) => Report::from(failure),
            };
            let answer = match id {
                Some(id) => self
                    .deliver(id, report, deadline)
                    .await
                    .inspect_err(|error| tracing::error!(%error, "cannot report"))?,
                None => Answer {
                    report,
                    warning: None,
                },
            };
            answer.report.log();
            Ok(answer)
        };
        let span = tracing::info_span!("job", job = id.unwrap_or("manual"));
        answering.instrument(span).await
    }

    async fn guarded_work(
        &self,
        id: Option<&str>,
        event: &Value,
        time: Duration,
    ) -> Result<Progress, JobFailure> {
        match guarded(time, self.work(id, event, time)).await {
            Ok(outcome) => outcome,
            Err(interrupted) => Err(JobFailure::interrupted(&interrupted, time)),
        }
    }

    async fn work(
        &self,
        id: Option<&str>,
        event: &Value,
        time: Duration,
    ) -> Result<Progress, JobFailure> {
        let action = self.action.as_ref().map_err(|cause| {
            let message = format!("the function could not start: {cause}");
            JobFailure::new(FailureKind::SystemUnavailable, message)
        })?;
        let job = Job::new(id, event::data(event)?, &self.aws, time);
        let progress = Box::pin(action.run(&job)).await?;
        if let Progress::Done(done) = &progress {
            let written = job.write_output(done.output.get()).await;
            written.map_err(|failure| although_done(failure, done))?;
        }
        Ok(progress)
    }

    /// A success that CodePipeline refuses becomes a failure, or the action would hang for 20 minutes.
    async fn deliver(
        &self,
        id: &str,
        mut report: Report,
        deadline: Instant,
    ) -> Result<Answer, AwsError> {
        let is_failure = matches!(report, Report::Failed { .. });
        let receipt = match self.reporter.send(id, &report, deadline).await {
            Err(error) if !error.fault.may_pass() && !is_failure => {
                let message = format!("CodePipeline did not accept the action's result: {error}");
                report = JobFailure::new(error.fault.into(), message).into();
                self.reporter.send(id, &report, deadline).await?
            }
            sent => sent?,
        };
        if receipt != Receipt::Taken {
            tracing::info!("the job was answered before, or is not waited for");
        }
        let warning = if receipt == Receipt::UnknownJob {
            Some(UNKNOWN_JOB)
        } else {
            None
        };
        Ok(Answer { report, warning })
    }
}

fn although_done(failure: JobFailure, done: &Done) -> JobFailure {
    JobFailure {
        message: format!(
            "{}. The work itself is done: {}",
            failure.message, done.summary
        ),
        execution_id: done.execution_id.clone(),
        ..failure
    }
}
