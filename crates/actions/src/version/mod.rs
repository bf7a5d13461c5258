//! `version-action`: publishes functions, and lists the versions.

mod selection;

use std::time::Duration;

use aws_types::SdkConfig;
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use operations::{Aws, Backend, Function, Publish, Version};
use pipeline_job::{Action, Done, Failure, FailureKind, Job, Progress};
use serde::{Deserialize, Serialize};

use crate::continuation;
use crate::version_list::{self, Entry};
use selection::Chosen;

/// How long one job waits. Its artifact credentials last about 15 minutes.
const JOB_PATIENCE: Duration = Duration::from_secs(10 * 60);
/// How long all the jobs of an action wait. Lambda's own waiter allows 26 minutes.
const ACTION_PATIENCE: SignedDuration = SignedDuration::from_mins(30);

pub struct VersionAction {
    aws: Aws,
}

/// A later job publishes again, which gives the same versions as long as the functions are unchanged.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Token {
    waiting_since: Timestamp,
}

impl VersionAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Ok(Self {
            aws: Aws::new(config, Backend::from_env()?),
        })
    }

    /// Finds a missing function or the wrong code before anything is published.
    async fn check(&self, chosen: &Chosen) -> operations::Result<Function> {
        let function = self
            .aws
            .function(&chosen.function, &self.aws.backend().home)
            .await?;
        let deployed = function.describe(None).await?;
        if !deployed.is_changing() {
            function.check_deployed(&deployed, chosen.settings.code_sha256.as_deref())?;
        }
        Ok(function)
    }

    fn keep_waiting(&self, token: &Token, unready: &[String]) -> Result<Progress, Failure> {
        let unready = unready.join(", ");
        if self.aws.clock().now().duration_since(token.waiting_since) >= ACTION_PATIENCE {
            return Err(Failure::job(format!(
                "still being updated, or with a version still Pending, after {ACTION_PATIENCE:#}: {unready}. \
                 See their state in Lambda, then retry the action"
            )));
        }
        Ok(continuation::proceed(
            token,
            format!("Waiting for Lambda to get ready: {unready}."),
            None,
        ))
    }
}

impl Action for VersionAction {
    async fn run(&self, job: &Job) -> Result<Progress, Failure> {
        let token = continuation::token(job)?.unwrap_or(Token {
            waiting_since: self.aws.clock().now(),
        });
        let chosen = selection::choose(&self.aws, job).await?;
        let functions = try_join_all(chosen.iter().map(|it| self.check(it)))
            .await
            .map_err(failure_of)?;

        let patience = JOB_PATIENCE.min(continuation::time_to_wait(job));
        let publishing = functions
            .iter()
            .zip(&chosen)
            .map(|(function, chosen)| async move {
                tokio::time::timeout(patience, publish(function, chosen))
                    .await
                    .ok()
                    .transpose()
            });
        let versions = try_join_all(publishing).await.map_err(failure_of)?;

        let (mut entries, mut variables, mut unready) = (Vec::new(), Vec::new(), Vec::new());
        for ((function, chosen), version) in functions.iter().zip(chosen).zip(versions) {
            let Some(version) = version else {
                unready.push(function.to_string());
                continue;
            };
            entries.push(entry(&chosen.keys[0], function, &version));
            variables.extend(
                chosen
                    .keys
                    .into_iter()
                    .map(|key| (key, version.id().to_owned())),
            );
        }
        if !unready.is_empty() {
            return self.keep_waiting(&token, &unready);
        }
        let output = version_list::write(&entries);
        Ok(Progress::Done(Done {
            summary: summary(&entries),
            execution_id: None,
            variables,
            output,
        }))
    }
}

async fn publish(function: &Function, chosen: &Chosen) -> operations::Result<Version> {
    let request = Publish {
        code_sha256: chosen.settings.code_sha256.as_deref(),
        description: chosen.settings.version_description.as_deref(),
        prove_new: false,
    };
    function
        .wait_until_active(function.publish(request).await?.version)
        .await
}

fn entry(key: &str, function: &Function, version: &Version) -> Entry {
    Entry {
        key: key.to_owned(),
        function_name: function.name().to_owned(),
        function_arn: format!("{}:{}", function.arn(), version.id()),
        version: version.id().to_owned(),
        code_sha256: Some(version.code_sha256().to_owned()),
        alias: None,
    }
}

fn summary(entries: &[Entry]) -> String {
    if entries.is_empty() {
        return "Found no function to publish.".to_owned();
    }
    let versions: Vec<_> = entries
        .iter()
        .map(|it| format!("{}:{}", it.function_name, it.version))
        .collect();
    let noun = if entries.len() == 1 {
        "function"
    } else {
        "functions"
    };
    format!(
        "Published {} {noun}: {}.",
        entries.len(),
        versions.join(", ")
    )
}

fn failure_of(error: operations::Error) -> Failure {
    Failure::new(
        error
            .fault()
            .map_or(FailureKind::JobFailed, FailureKind::from),
        error,
    )
}
