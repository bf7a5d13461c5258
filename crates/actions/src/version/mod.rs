//! `version-action`: publishes functions, and lists the versions.

mod listed;
mod selection;

use std::time::Duration;

use aws_types::SdkConfig;
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use journal::Journal;
use operations::{Aws, Backend};
use pipeline_job::{Action, Done, Job, JobFailure, Progress};
use serde::{Deserialize, Serialize};
use text::counted;

use crate::once::{Jobs, Problem, request_id};
use crate::{continuation, version_list};
use listed::Listed;

/// How long one job waits. Its artifact credentials last about 15 minutes.
const JOB_PATIENCE: Duration = Duration::from_mins(10);
/// How long all the jobs of an action wait. Lambda's own waiter allows 26 minutes.
const ACTION_PATIENCE: SignedDuration = SignedDuration::from_mins(30);

pub struct VersionAction {
    pub aws: Aws,
    pub journal: Journal,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Token {
    waiting_since: Timestamp,
    /// The request whose record has the list so far. A token is too short to hold that.
    request: Option<String>,
}

/// How far a job has come.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct List {
    waiting_since: Timestamp,
    functions: Vec<Listed>,
}

impl Action for VersionAction {
    async fn run(&self, job: &Job) -> Result<Progress, JobFailure> {
        let jobs = Jobs {
            journal: self.journal.clone(),
            clock: self.aws.clock().clone(),
        };
        let list = jobs.once(job, async || self.publish(&jobs, job).await);
        let list = list.await?;
        let Some(unready) = list.unready() else {
            return Ok(Progress::Done(list.done()));
        };
        let token = Token {
            waiting_since: list.waiting_since,
            request: Some(request_id(job)),
        };
        let summary = format!("Waiting for Lambda to get ready: {unready}.");
        Ok(continuation::proceed(&token, summary, None))
    }
}

impl VersionAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Ok(Self {
            journal: Journal::from_env(&config)?,
            aws: Aws::new(config, Backend::from_env()?),
        })
    }

    async fn publish(&self, jobs: &Jobs, job: &Job) -> Result<List, Problem> {
        job.check_in_time()?;
        let mut list = self.list_so_far(jobs, job).await?;
        let patience = JOB_PATIENCE.min(continuation::time_to_wait(job));
        let functions = list.functions.iter_mut();
        try_join_all(functions.map(|function| function.advance(&self.aws, patience))).await?;

        let waited = self.aws.clock().now().duration_since(list.waiting_since);
        match list.unready() {
            Some(unready) if waited >= ACTION_PATIENCE => Err(JobFailure::job(format!(
                "still being updated, or with a version still Pending, after {ACTION_PATIENCE:#}: \
                 {unready}. See their state in Lambda, then retry the action"
            ))
            .into()),
            _ => Ok(list),
        }
    }

    /// A first job finds a missing function or the wrong code before anything is published.
    async fn list_so_far(&self, jobs: &Jobs, job: &Job) -> Result<List, Problem> {
        let token = continuation::token(job)?.unwrap_or(Token {
            waiting_since: self.aws.clock().now(),
            request: None,
        });
        if let Some(request) = &token.request {
            let list = jobs.recorded(request).await?;
            let lost = "what the action's first job found is not on record: retry the action";
            return list.ok_or_else(|| JobFailure::job(lost).into());
        }
        let chosen = selection::choose(&self.aws, job).await?;
        let finding = chosen.into_iter().map(|one| Listed::find(&self.aws, one));
        Ok(List {
            waiting_since: token.waiting_since,
            functions: try_join_all(finding).await?,
        })
    }
}

impl List {
    /// Names the functions that have no version ready yet.
    fn unready(&self) -> Option<String> {
        let functions = self.functions.iter();
        let unready = functions.filter(|function| function.entry().is_none());
        let labels: Vec<_> = unready.map(|function| function.label.as_str()).collect();
        if labels.is_empty() {
            return None;
        }
        Some(labels.join(", "))
    }

    fn done(&self) -> Done {
        let mut entries = Vec::new();
        let mut variables = Vec::new();
        let mut versions = Vec::new();
        for function in &self.functions {
            let entry = function.entry().expect("every function is ready");
            for key in &function.keys {
                variables.push((key.clone(), entry.version.clone()));
            }
            versions.push(format!("{}:{}", entry.function_name, entry.version));
            entries.push(entry);
        }
        let summary = if entries.is_empty() {
            "Found no function to publish.".to_owned()
        } else {
            let functions = counted(entries.len(), "function", "functions");
            format!("Published {functions}: {}.", versions.join(", "))
        };
        Done {
            summary,
            execution_id: None,
            variables,
            output: version_list::write(&entries),
        }
    }
}
