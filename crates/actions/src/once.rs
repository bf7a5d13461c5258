//! Gives every delivery of a job one outcome, which is recorded before CodePipeline hears of it.

use std::time::Duration;

use journal::{Journal, LargeKey, keys};
use pipeline_job::{FailureKind, Job, JobFailure};
use platform::{Clock, guarded};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

const PAUSE: Duration = Duration::from_secs(2);
/// Kept back from the work, to record that it ran out of time.
const TIME_TO_RECORD: Duration = Duration::from_secs(5);
/// With less time than this left, an outage is no longer waited out.
const LEAST_TIME: Duration = Duration::from_secs(60);

pub(crate) enum Problem {
    Failed(JobFailure),
    /// The backend's own trouble, which says nothing of the job.
    Backend(rollout::Error),
}

pub(crate) struct Jobs {
    pub journal: Journal,
    pub clock: Clock,
}

/// The same for every delivery of a job. It is also the id of the job's release or invocation.
pub(crate) fn request_id(job: &Job) -> String {
    rollout::release_id(&["codepipeline", job.id()])
}

fn key<T: Serialize + DeserializeOwned>(request: &str) -> LargeKey<Result<T, JobFailure>> {
    keys::job(request)
}

impl Jobs {
    /// Runs `work`, or gives what it came to in another delivery. If that one died first, `work` runs again, so it
    /// must find what it has begun.
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        job: &Job,
        work: impl AsyncFn() -> Result<T, Problem>,
    ) -> Result<T, JobFailure> {
        let lease = keys::job_lease(&request_id(job));
        loop {
            let attempt = Box::pin(self.attempt(job, &work));
            // Dropping the work for an outage of the journal could lose an invocation's result.
            let error = match self.journal.with_lease(&lease, || true, attempt).await {
                Ok(Ok(outcome)) => return outcome,
                Ok(Err(error)) => error,
                Err(error) => error.into(),
            };
            if !error.may_pass() || job.time_left() < LEAST_TIME {
                return Err(unknown_outcome(&error));
            }
            tracing::warn!("trying again: {error}");
            sleep(PAUSE).await;
        }
    }

    /// What the job with this [`request_id`] came to, if it succeeded.
    pub async fn recorded<T: Serialize + DeserializeOwned>(
        &self,
        request: &str,
    ) -> journal::Result<Option<T>> {
        let outcome = self.journal.get_large(&key(request)).await?;
        Ok(outcome.and_then(Result::ok))
    }

    async fn attempt<T: Serialize + DeserializeOwned>(
        &self,
        job: &Job,
        work: &impl AsyncFn() -> Result<T, Problem>,
    ) -> Result<Result<T, JobFailure>, rollout::Error> {
        let key = key(&request_id(job));
        if let Some(outcome) = self.journal.get_large(&key).await? {
            return Ok(outcome);
        }
        let left = job.time_left();
        let time = left - TIME_TO_RECORD.min(left / 6);
        let outcome = match guarded(time, work()).await {
            Ok(Ok(success)) => Ok(success),
            Ok(Err(Problem::Failed(failure))) => Err(failure),
            Ok(Err(Problem::Backend(error))) => return Err(error),
            Err(interrupted) => Err(JobFailure::interrupted(&interrupted, time)),
        };
        let until = self.clock.now() + job.time_left() / 2;
        let journal = self.journal.persisting_until(until);
        if let Err(error) = journal.put_large(&key, &outcome).await {
            tracing::warn!("the outcome is not recorded: {error}");
        }
        Ok(outcome)
    }
}

pub(crate) fn unknown_outcome(error: &rollout::Error) -> JobFailure {
    let message = format!(
        "{error}. If the job was delivered before, its work may have begun: \
         check lambda-release list, or the invoked function's log"
    );
    JobFailure::new(FailureKind::SystemUnavailable, message)
}

impl From<JobFailure> for Problem {
    fn from(failure: JobFailure) -> Self {
        Self::Failed(failure)
    }
}

impl From<rollout::Error> for Problem {
    fn from(error: rollout::Error) -> Self {
        Self::Backend(error)
    }
}

impl From<journal::Error> for Problem {
    fn from(error: journal::Error) -> Self {
        Self::Backend(error.into())
    }
}

impl From<operations::Error> for Problem {
    fn from(error: operations::Error) -> Self {
        let kind = error.fault().map_or(FailureKind::JobFailed, Into::into);
        Self::Failed(JobFailure::new(kind, error))
    }
}
