//! Hands a release to the engine, and watches it from job to job. The release never depends on being watched.

use std::time::Duration;

use aws_types::SdkConfig;
use manifest::Document;
use model::{Actor, AliasChange, Ending, Kind, Manifest, Plan, Release, Summary};
use operations::Backend;
use pipeline_job::{Done, Failure, FailureKind, Job, Progress};
use rollout::{Follower, Releases, StartRequest};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::to_raw_value;

use crate::continuation;
use crate::parameters::refuse_resource_keys;
use crate::version_list::{self, AliasFields, Entry};

/// Long enough for a release with no waits. After that, time between jobs costs nothing.
const JOB_PATIENCE: Duration = Duration::from_secs(30);
/// CodePipeline fails an action after 24 hours.
const LONGEST_RELEASE: Duration = Duration::from_secs(23 * 60 * 60);
/// The most aliases that an output lists, which bounds the action's memory.
const LISTED_ALIASES: u32 = 50_000;
const TARGETS_READ_AT_ONCE: u32 = 25;

pub(crate) struct Watcher {
    pub releases: Releases,
    pub backend: Backend,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Token {
    release: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fleet: bool,
}

/// The same for every delivery of a job.
pub(crate) fn request_id(job: &Job) -> String {
    rollout::release_id(&["codepipeline", job.id()])
}

impl Watcher {
    pub fn new(config: &SdkConfig) -> Result<Self, String> {
        Ok(Self {
            backend: Backend::from_env()?,
            releases: Releases::from_env(config)?,
        })
    }

    /// `written` is the document that `manifest` was read from.
    pub async fn release(
        &self,
        job: &Job,
        manifest: Manifest,
        written: &Document,
    ) -> Result<Progress, Failure> {
        refuse_resource_keys(written, &["Adopt", "Attributes"])?;
        let waves = manifest
            .fleet
            .as_ref()
            .map_or(1, |fleet| fleet.wave_count());
        if !job.is_manual() && manifest.traffic.longest(waves) > LONGEST_RELEASE {
            return Err(Failure::configuration(
                "the steps, Bake, Approval and Analysis of all waves can take more than 23 hours, and CodePipeline ends an action after \
                 24 hours: shorten them, or give each wave an action of its own",
            ));
        }
        let (fleet, source) = (manifest.fleet.is_some(), format!("{:#}", written.to_json()));
        self.start(job, Plan::Release(Box::new(manifest)), fleet, Some(source))
            .await
    }

    pub async fn start(
        &self,
        job: &Job,
        plan: Plan,
        fleet: bool,
        source: Option<String>,
    ) -> Result<Progress, Failure> {
        let origin = if job.is_manual() {
            "a manual job".to_owned()
        } else {
            format!("CodePipeline job {}", job.id())
        };
        let token = Token {
            release: request_id(job),
            fleet,
        };
        let asker = Actor::new(Some(&origin), None);
        let request = StartRequest {
            source,
            asker,
            automatic: true,
            ..StartRequest::new(token.release.clone(), plan, origin)
        };
        match self.releases.start(request).await {
            // Following it finds out.
            Ok(_) | Err(rollout::Error::MayHaveStarted { .. }) => self.watch(job, token).await,
            Err(error) => Err(token.failure(FailureKind::SystemUnavailable, error)),
        }
    }

    /// A job that is delivered again may fail to read what its first delivery has read, and released.
    pub async fn unless_started(&self, job: &Job, failure: Failure) -> Result<Progress, Failure> {
        if job.is_manual()
            || failure.kind == FailureKind::ConfigurationError
            || failure.execution_id.is_some()
        {
            return Err(failure);
        }
        let id = request_id(job);
        match self
            .releases
            .journal()
            .get_large(&journal::keys::fleet(&id))
            .await
        {
            Ok(fleet) if self.releases.status(&id).await.is_ok() => {
                self.watch(
                    job,
                    Token {
                        release: id,
                        fleet: fleet.is_some(),
                    },
                )
                .await
            }
            _ => Err(failure),
        }
    }

    pub async fn watch(&self, job: &Job, token: Token) -> Result<Progress, Failure> {
        let most = continuation::time_to_wait(job);
        let patience = if job.is_manual() {
            most
        } else {
            most.min(JOB_PATIENCE)
        };
        match self.look(&token, patience).await {
            Ok(outcome) => outcome,
            // The release goes on, so failing the action now would be untrue.
            Err(error) if error.is_transient() => {
                Ok(token.proceed(&format!("Its state cannot be read now: {error}")))
            }
            Err(error) => Err(token.failure(FailureKind::JobFailed, error)),
        }
    }

    /// The outer error is the journal's, and the inner one the release's.
    async fn look(
        &self,
        token: &Token,
        patience: Duration,
    ) -> Result<Result<Progress, Failure>, rollout::Error> {
        let release = Follower::new(&self.releases, &token.release)
            .wait(patience)
            .await?;
        if !release.is_over() && release.kind == Kind::Invoke {
            return Ok(Ok(token.proceed("Invoking")));
        }
        if !release.is_over() {
            let trail = self
                .releases
                .trail(&release, release.events.saturating_sub(1))
                .await?;
            let mut latest = trail
                .last()
                .map_or("Starting".to_owned(), |event| event.what.to_string());
            if let Some(gate) = release.gate() {
                let command = self.backend.command(&gate.approval(&release.id));
                latest += &format!(". It waits for a person to run: {command}");
            }
            return Ok(Ok(token.proceed(&latest)));
        }
        let summary = Summary::of(&release).short();
        if release.ending != Some(Ending::Released) {
            return Ok(Err(token.failure(FailureKind::JobFailed, summary.in_full())));
        }
        let mut done = Done {
            summary: summary.to_string(),
            execution_id: Some(release.id.clone()),
            variables: vec![("ReleaseId".to_owned(), release.id.clone())],
            output: version_list::write(&[]),
        };
        if release.kind == Kind::Invoke {
            let count = release.counts.invoked;
            done.variables.push(("Count".to_owned(), count.to_string()));
            done.output = to_raw_value(&json!({"Count": count, "ReleaseId": release.id}))
                .expect("JSON serialises");
        } else if release.counts.aliases > LISTED_ALIASES {
            done.summary +=
                &format!("\nThe output is empty: it can list {LISTED_ALIASES} aliases at most.");
        } else {
            let entries = self.entries(&release).await?;
            done.output = version_list::write(&entries);
            if !token.fleet {
                done.variables.extend(
                    entries
                        .iter()
                        .map(|entry| (entry.key.clone(), entry.version.clone())),
                );
                done.summary.extend(entries.iter().map(describe));
            }
        }
        Ok(Ok(Progress::Done(done)))
    }

    async fn entries(&self, release: &Release) -> Result<Vec<Entry>, rollout::Error> {
        let mut entries = Vec::new();
        for first in (0..release.targets().end).step_by(TARGETS_READ_AT_ONCE as usize) {
            let end = release.targets().end.min(first + TARGETS_READ_AT_ONCE);
            let targets = self.releases.targets(&release.id, first..end).await?;
            entries.extend(
                targets
                    .iter()
                    .flat_map(|target| &target.changes)
                    .filter_map(|moved| self.entry(moved)),
            );
        }
        Ok(entries)
    }

    fn entry(&self, moved: &AliasChange) -> Option<Entry> {
        let version = moved.version()?;
        Some(Entry {
            key: moved.key.clone(),
            function_name: moved.alias.function.clone(),
            function_arn: self.backend.version_arn(&moved.alias, version),
            version: version.to_owned(),
            code_sha256: moved.code_sha256.clone(),
            alias: Some(AliasFields {
                alias_arn: self.backend.alias_arn(&moved.alias),
                previous_version: moved.before().map(|routing| routing.version.clone()),
            }),
        })
    }
}

impl Token {
    fn proceed(&self, state: &str) -> Progress {
        let summary = format!("Release {} is running. {state}", self.release);
        continuation::proceed(self, summary, Some(self.release.clone()))
    }

    fn failure(&self, kind: FailureKind, message: impl ToString) -> Failure {
        Failure {
            execution_id: Some(self.release.clone()),
            ..Failure::new(kind, message)
        }
    }
}

/// A line of the summary.
fn describe(entry: &Entry) -> String {
    let Entry {
        function_name,
        version,
        alias: Some(alias),
        ..
    } = entry
    else {
        return String::new();
    };
    let name = alias.alias_arn.rsplit(':').next().unwrap_or_default();
    match &alias.previous_version {
        None => format!("\n{function_name}:{name} created on {version}"),
        Some(previous) if previous == version => {
            format!("\n{function_name}:{name} stays on {version}")
        }
        Some(previous) => format!("\n{function_name}:{name} from {previous} to {version}"),
    }
}
