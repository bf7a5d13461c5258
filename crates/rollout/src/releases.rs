//! Starting, reading and stopping releases: what the front doors and the command line use.

use std::ops::Range;
use std::time::Duration;

use aws_types::SdkConfig;
use jiff::Timestamp;
use journal::{Journal, Stored, keys};
use model::{
    Actor, Ending, Event, Failure, FailureCode, Fleet, Happening, Owner, Phase, Plan, Release,
    RollbackOptions, Stop, Target,
};
use platform::Clock;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::execution::{Executions, State};

/// How long a start is tried through an outage.
const START_PATIENCE: Duration = Duration::from_secs(20);
/// A release is lost when no worker has touched it for this long. Its longest pause is under a minute.
const SILENCE: Duration = Duration::from_secs(2 * 60);
/// As that, for one that has been told to stop.
const SILENCE_AFTER_STOP: Duration = Duration::from_secs(10);

/// A request for a release.
pub struct StartRequest {
    /// From [`release_id`] or [`random_id`]. Requests with one id are one release.
    pub id: String,
    /// With its fleet, if it has one.
    pub plan: Plan,
    /// Who asks, in words.
    pub origin: String,
    pub asker: Actor,
    /// A stack or a pipeline asks, and no person.
    pub automatic: bool,
    /// The resource that claims the aliases.
    pub owner: Option<Owner>,
    /// When whoever asks stops waiting. An undo starts in time for it.
    pub answer_by: Option<Timestamp>,
    /// The manifest as its author gave it.
    pub source: Option<String>,
    /// Stored under [`keys::pending_reply`], for the worker's [`crate::Responder`].
    pub pending_reply: Option<Value>,
    /// The release's first warnings.
    pub warnings: Vec<String>,
}

impl StartRequest {
    pub fn new(id: String, plan: Plan, origin: String) -> Self {
        Self {
            id,
            plan,
            origin,
            asker: Actor::default(),
            automatic: false,
            owner: None,
            answer_by: None,
            source: None,
            pending_reply: None,
            warnings: Vec::new(),
        }
    }
}

/// The same id for every delivery of the request that `parts` identify.
pub fn release_id(parts: &[&str]) -> String {
    hex::encode(&Sha256::digest(parts.join("\n"))[..10])
}

pub fn random_id() -> String {
    release_id(&[&uuid::Uuid::new_v4().to_string()])
}

#[derive(Clone)]
pub struct Releases {
    journal: Journal,
    pub(crate) executions: Executions,
    pub(crate) clock: Clock,
}

impl Releases {
    pub fn new(config: &SdkConfig, journal: Journal, state_machine: &str) -> Self {
        Self {
            journal,
            executions: Executions::new(config, state_machine),
            clock: Clock::of(config),
        }
    }

    pub fn from_env(config: &SdkConfig) -> Result<Self, String> {
        Ok(Self::new(
            config,
            Journal::from_env(config)?,
            &platform::required_variable("STATE_MACHINE")?,
        ))
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Stores the release and sets it going, or joins the one that has its id. Returns that release as it is now.
    ///
    /// After any error but [`Error::MayHaveStarted`], nothing that this call did can change an alias.
    pub async fn start(&self, mut request: StartRequest) -> Result<Release, Error> {
        let fleet = request.plan.take_fleet();
        let mut release = Release::new(
            request.id.clone(),
            &request.plan,
            request.origin.clone(),
            self.clock.now(),
        );
        (release.owner, release.answer_by) = (request.owner.clone(), request.answer_by);
        (release.asker, release.automatic) = (request.asker.clone(), request.automatic);
        release.record(release.started, Happening::started(&release));
        request
            .warnings
            .drain(..)
            .for_each(|warning| release.counts.warnings.push(warning));
        let mut sent = false;
        let cause = loop {
            let started = async {
                let stored = self
                    .store(&request, fleet.as_ref(), release.clone())
                    .await?;
                if stored.phase == Phase::Expand {
                    sent = true;
                    self.executions
                        .start(&State::first(&stored.id, 0, 0))
                        .await?;
                }
                Ok::<_, Error>(stored)
            };
            match started.await {
                Err(error)
                    if error.may_pass() && self.clock.now() < release.started + START_PATIENCE =>
                {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                Err(error) => break Box::new(error),
                started => return started,
            }
        };
        match self.cancel(&release.id, &cause).await {
            Ok(Some(running)) => Ok(running),
            Err(error) if sent || error.may_pass() => Err(Error::MayHaveStarted {
                id: release.id,
                cause,
            }),
            Ok(None) | Err(_) => Err(Error::NotStarted {
                id: release.id,
                cause,
            }),
        }
    }

    /// The head goes last: once it exists, so does the rest. What an earlier delivery stored stays.
    async fn store(
        &self,
        request: &StartRequest,
        fleet: Option<&Fleet>,
        mut release: Release,
    ) -> Result<Release, Error> {
        let (journal, id) = (&self.journal, &request.id);
        let events: Vec<_> = release.unwritten.drain(..).collect();
        tokio::try_join!(
            async { journal.put_large_once(&keys::plan(id), &request.plan).await },
            async { journal.put_once(&keys::event(id, 0), &events[0]).await },
            self.list_new(&release),
            if_some(fleet, async |fleet| journal
                .put_large_once(&keys::fleet(id), fleet)
                .await),
            if_some(request.source.as_ref(), async |source| journal
                .put_large_once(&keys::source(id), source)
                .await),
            if_some(request.pending_reply.as_ref(), async |it| journal
                .put_once(&keys::pending_reply(id), it)
                .await
                .map(drop)),
        )?;
        match journal.create(&keys::release(id), release).await {
            Err(journal::Error::Changed(_)) => self.status(id).await,
            created => Ok(created?.into_inner()),
        }
    }

    /// Ends a release that no worker has taken up, so that none can. Returns the release if one has.
    async fn cancel(&self, id: &str, cause: &Error) -> Result<Option<Release>, Error> {
        let Some(mut release) = self.journal.get(&keys::release(id)).await? else {
            return Ok(None);
        };
        if release.phase != Phase::Expand || release.execution.is_some() {
            return Ok(Some(release.into_inner()));
        }
        let now = self.clock.now();
        let code = if cause.may_pass() {
            FailureCode::Unavailable
        } else {
            FailureCode::Denied
        };
        release.failure = Some(Failure::new(code, cause));
        release.ending = Some(release.earned_ending());
        release.begin(Phase::Reply, now);
        let ended = Happening::ended(&release);
        release.record(now, ended);
        release.phase = Phase::Done;
        match self.journal.save(&mut release).await {
            Err(journal::Error::Changed(_)) => self.status(id).await.map(Some),
            saved => Ok(saved.map(|()| None)?),
        }
    }

    pub async fn status(&self, id: &str) -> Result<Release, Error> {
        let release = self.journal.get(&keys::release(id)).await?;
        release
            .map(Stored::into_inner)
            .ok_or_else(|| Error::Unknown(id.to_owned()))
    }

    /// Asks a release to undo, unless it has landed already, and wakes it. The first reason given stands.
    pub async fn stop(&self, id: &str, stop: Stop) -> Result<(), Error> {
        if self.record_stop(id, stop).await?
            && let Some(release) = self.journal.get(&keys::release(id)).await?
            && !release.is_leaving()
        {
            self.nudge(id).await;
        }
        Ok(())
    }

    /// Returns whether this was the first stop.
    pub(crate) async fn record_stop(&self, id: &str, stop: Stop) -> Result<bool, Error> {
        Ok(self.journal.put_once(&keys::stop(id), &stop).await?)
    }

    /// Has the worker look at a release now, whether its execution is asleep or lost. The new one takes over.
    pub(crate) async fn nudge(&self, id: &str) {
        // Everyone who asks within the same second names the same execution.
        let run = self.clock.now().as_second().unsigned_abs() * 1000;
        if let Err(error) = self.executions.start(&State::first(id, run, 0)).await {
            tracing::warn!("release {id} will hear of this only when it next looks: {error}");
        }
    }

    /// Whether no worker has touched a release for too long.
    pub async fn is_lost(&self, release: &Release) -> Result<bool, Error> {
        if release.phase == Phase::Done {
            return Ok(false);
        }
        let (lease, stop) = (keys::worker_lease(&release.id), keys::stop(&release.id));
        let (lease, stop) = tokio::try_join!(self.journal.get(&lease), self.journal.get(&stop))?;
        let silence = if stop.is_some() {
            SILENCE_AFTER_STOP
        } else {
            SILENCE
        };
        Ok(self.clock.now() >= lease.map_or(release.started, |lease| lease.until) + silence)
    }

    /// Starts a new execution for a release that no worker has touched for too long, and tells it to undo.
    /// Returns whether it was in that state.
    pub async fn recover_if_lost(&self, release: &Release) -> Result<bool, Error> {
        if !self.is_lost(release).await? {
            return Ok(false);
        }
        self.record_stop(&release.id, Stop::lost("its execution was lost"))
            .await?;
        // Everyone who notices within the same half minute names the same execution.
        let run = self.clock.now().as_second().unsigned_abs() / 30 * 30_000 + 500;
        self.executions
            .start(&State::first(&release.id, run, 0))
            .await?;
        Ok(true)
    }

    /// The plan, without its fleet.
    pub async fn plan(&self, id: &str) -> Result<Plan, Error> {
        self.journal
            .get_large(&keys::plan(id))
            .await?
            .ok_or_else(|| Error::Unknown(id.to_owned()))
    }

    /// The release that a rollback of `id` takes back. A stuck rollback is not undone, but tried again, for
    /// the aliases that it was for unless `options` name others.
    pub async fn release_to_roll_back(
        &self,
        id: &str,
        options: &RollbackOptions,
    ) -> Result<Option<(Release, RollbackOptions)>, Error> {
        let (mut id, mut options) = (id.to_owned(), options.clone());
        loop {
            let Some(release) = self.journal.get(&keys::release(&id)).await? else {
                return Ok(None);
            };
            if release.ending == Some(Ending::Stuck)
                && release.is_way_back()
                && let Plan::Restore {
                    release: earlier,
                    options: its_own,
                    ..
                } = self.plan(&id).await?
            {
                if options.only.is_empty() {
                    options.only = its_own.only;
                }
                id = earlier;
                continue;
            }
            return Ok(Some((release.into_inner(), options)));
        }
    }

    /// The targets with indexes in `range`, which lies within `release.targets()`.
    pub async fn targets(&self, id: &str, range: Range<u32>) -> Result<Vec<Target>, Error> {
        Ok(self
            .stored_targets(id, range)
            .await?
            .into_iter()
            .map(Stored::into_inner)
            .collect())
    }

    pub(crate) async fn stored_targets(
        &self,
        id: &str,
        range: Range<u32>,
    ) -> journal::Result<Vec<Stored<Target>>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let targets = self
            .journal
            .list(&keys::targets(id, range.start, range.end - 1))
            .await?;
        if targets.len() != range.len() {
            return Err(journal::Error::Damaged(
                keys::target(id, range.start).name(),
            ));
        }
        Ok(targets)
    }

    /// What had happened when `release` was read, in order, leaving out the first `skip` events.
    pub async fn trail(&self, release: &Release, skip: u32) -> Result<Vec<Event>, Error> {
        let written = release.events - release.unwritten.len() as u32;
        let mut events = Vec::new();
        if skip < written {
            let stored = self
                .journal
                .list(&keys::events(&release.id, skip, written - 1))
                .await?;
            events.extend(stored.into_iter().map(Stored::into_inner));
        }
        events.extend(
            release
                .numbered_unwritten()
                .filter(|(index, _)| *index >= skip)
                .map(|(_, event)| event.clone()),
        );
        Ok(events)
    }
}

async fn if_some<T>(
    value: Option<T>,
    write: impl AsyncFnOnce(T) -> journal::Result<()>,
) -> journal::Result<()> {
    match value {
        Some(value) => write(value).await,
        None => Ok(()),
    }
}
