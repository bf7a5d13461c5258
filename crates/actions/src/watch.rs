//! Hands a release to the engine, and watches it from job to job. The release never depends on being watched.

use std::time::Duration;

use aws_types::SdkConfig;
use journal::keys;
use manifest::Document;
use model::{Actor, Ending, Kind, Manifest, Output, PinnedVersion, Plan, Release, Summary};
use operations::{Aws, Backend};
use pipeline_job::{FailureKind, Job, JobFailure, Progress};
use rollout::pipeline::PipelineRun;
use rollout::{Follower, Releases, StartRequest};
use serde::{Deserialize, Serialize};

use crate::once::{Jobs, Problem, request_id};
use crate::parameters::refuse_resource_keys;
use crate::stage::{self, Stage};
use crate::{continuation, released};

/// Long enough for a release with no waits. After that, time between jobs costs nothing.
const JOB_PATIENCE: Duration = Duration::from_secs(30);
/// CodePipeline fails an action after 24 hours.
const LONGEST_RELEASE: Duration = Duration::from_hours(23);

/// What the actions that start releases share.
pub struct Watcher {
    pub aws: Aws,
    pub releases: Releases,
}

/// What a job asks the engine for.
pub(crate) struct Order {
    plan: Plan,
    is_fleet: bool,
    /// The manifest as its author gave it.
    source: Option<String>,
    listed: Vec<PinnedVersion>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Token {
    release: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fleet: bool,
}

impl Order {
    /// `written` is the document that `manifest` was read from.
    pub fn release(
        job: &Job,
        manifest: Manifest,
        written: &Document,
        listed: Vec<PinnedVersion>,
    ) -> Result<Self, JobFailure> {
        refuse_resource_keys(written, &["Adopt", "Attributes"])?;
        let fleet = manifest.fleet.as_ref();
        let waves = fleet.map_or(1, |fleet| fleet.wave_count());
        if !job.is_manual() && manifest.traffic.longest(waves) > LONGEST_RELEASE {
            return Err(JobFailure::configuration(
                "the steps, Bake, Approval and Analysis of all waves can take more than 23 hours, \
                 and CodePipeline ends an action after 24 hours: \
                 shorten them, or give each wave an action of its own",
            ));
        }
        Ok(Self {
            is_fleet: fleet.is_some(),
            // A fleet takes a list by its hashes alone.
            listed: if fleet.is_some() { Vec::new() } else { listed },
            source: Some(format!("{:#}", written.to_json())),
            plan: Plan::Release(Box::new(manifest)),
        })
    }

    pub fn fleet_invocation(invocation: model::Invocation) -> Self {
        Self {
            plan: Plan::Invoke(Box::new(invocation)),
            is_fleet: true,
            source: None,
            listed: Vec::new(),
        }
    }
}

impl Watcher {
    pub(crate) fn new(config: SdkConfig) -> Result<Self, String> {
        Ok(Self {
            releases: Releases::from_env(&config)?,
            aws: Aws::new(config, Backend::from_env()?),
        })
    }

    pub(crate) fn jobs(&self) -> Jobs {
        Jobs {
            journal: self.releases.journal().clone(),
            clock: self.aws.clock().clone(),
        }
    }

    /// An action's first job starts what `read` orders. Each job then watches that for a while.
    pub(crate) async fn run(
        &self,
        job: &Job,
        read: impl AsyncFn() -> Result<Order, JobFailure>,
    ) -> Result<Progress, JobFailure> {
        let begin = async || self.begin(job, &read).await;
        let token = match continuation::token(job)? {
            Some(token) => token,
            None => self.jobs().once(job, begin).await?,
        };
        self.watch(job, &token).await
    }

    /// An earlier delivery may have stored the release and died. Then no failure of this one would be true.
    async fn begin(
        &self,
        job: &Job,
        read: &impl AsyncFn() -> Result<Order, JobFailure>,
    ) -> Result<Token, Problem> {
        let order = async {
            job.check_in_time()?;
            self.for_this_execution(job, read().await?).await
        };
        let failure = match order.await {
            Ok(order) => return self.start(job, order).await,
            Err(Problem::Failed(failure)) => failure,
            Err(trouble) => return Err(trouble),
        };
        let journal = self.releases.journal();
        let id = request_id(job);
        if journal.get(&keys::release(&id)).await?.is_none() {
            return Err(failure.into());
        }
        let fleet = journal.get_large(&keys::fleet(&id)).await?;
        Ok(Token {
            release: id,
            fleet: fleet.is_some(),
        })
    }

    /// Records where a release comes from, and makes it a way back if its artifacts have landed before.
    async fn for_this_execution(&self, job: &Job, mut order: Order) -> Result<Order, Problem> {
        let Plan::Release(manifest) = &order.plan else {
            return Ok(order);
        };
        let id = request_id(job);
        let run = PipelineRun {
            pipeline: job.pipeline(),
            artifacts: job.input_places(),
            listed: std::mem::take(&mut order.listed),
        };
        let stage = Stage::of(&self.releases, self.aws.backend(), &run, manifest);
        if let Some(stage) = stage
            && let Some(aliases) = Box::pin(stage.way_back_or_note(&id)).await?
        {
            order.plan = Plan::Return { aliases };
        }
        let key = keys::pipeline_run(&id);
        self.releases.journal().put_large_once(&key, &run).await?;
        Ok(order)
    }

    async fn start(&self, job: &Job, order: Order) -> Result<Token, Problem> {
        let origin = if job.is_manual() {
            "a manual job".to_owned()
        } else {
            format!("CodePipeline job {}", job.id())
        };
        let token = Token {
            release: request_id(job),
            fleet: order.is_fleet,
        };
        let request = StartRequest {
            source: order.source,
            asker: Actor::new(Some(&origin), None),
            automatic: true,
            ..StartRequest::new(token.release.clone(), order.plan, origin)
        };
        match self.releases.start(request).await {
            // Following it finds out.
            Ok(_) | Err(rollout::Error::MayHaveStarted { .. }) => Ok(token),
            Err(error) => Err(token.failure(FailureKind::SystemUnavailable, error).into()),
        }
    }

    async fn watch(&self, job: &Job, token: &Token) -> Result<Progress, JobFailure> {
        let mut patience = continuation::time_to_wait(job);
        if !job.is_manual() {
            patience = patience.min(JOB_PATIENCE);
        }
        match self.look(token, patience).await {
            Ok(progress) => Ok(progress),
            Err(Problem::Failed(failure)) => Err(failure),
            // The release goes on, so failing the action now would be untrue.
            Err(Problem::Backend(error)) if error.is_transient() => {
                Ok(token.proceed(&format!("Its state cannot be read now: {error}")))
            }
            Err(Problem::Backend(error)) => Err(token.failure(FailureKind::JobFailed, error)),
        }
    }

    async fn look(&self, token: &Token, patience: Duration) -> Result<Progress, Problem> {
        let follower = Follower::new(&self.releases, &token.release);
        let release = follower.wait(patience).await?;
        if !release.is_over() {
            return Ok(token.proceed(&self.state(&release).await?));
        }
        let backend = self.aws.backend();
        if release.ending != Some(Ending::Released) {
            let summary = Summary::of(&release).short();
            let quotation = summary.output().map(Output::quoted);
            let mut failure = token.failure(FailureKind::JobFailed, summary);
            if let Some(advice) = stage::advice(&self.releases, backend, &release).await? {
                failure.message += &format!("\n{advice}");
            }
            return Err(failure.quoting(quotation).into());
        }
        let done = released::done(&self.releases, backend, &release, token.fleet).await?;
        Ok(Progress::Done(done))
    }

    /// What a running release is doing, in words.
    async fn state(&self, release: &Release) -> Result<String, rollout::Error> {
        if release.kind == Kind::Invoke {
            return Ok("Invoking".to_owned());
        }
        let all_but_the_last = release.events.saturating_sub(1);
        let trail = self.releases.trail(release, all_but_the_last).await?;
        let mut state = match trail.last() {
            Some(event) => event.what.to_string(),
            None => "Starting".to_owned(),
        };
        if let Some(gate) = release.gate() {
            let command = self.aws.backend().command(&gate.approval(&release.id));
            state += &format!(". It waits for a person to run: {command}");
        }
        Ok(state)
    }
}

impl Token {
    fn proceed(&self, state: &str) -> Progress {
        let summary = format!("Release {} is running. {state}", self.release);
        continuation::proceed(self, summary, Some(self.release.clone()))
    }

    fn failure(&self, kind: FailureKind, message: impl ToString) -> JobFailure {
        JobFailure {
            execution_id: Some(self.release.clone()),
            ..JobFailure::new(kind, message)
        }
    }
}
