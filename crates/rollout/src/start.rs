//! Starting a release, so that whoever asks knows whether it can change anything.

use std::time::Duration;

use jiff::Timestamp;
use journal::keys;
use model::{Actor, Failure, FailureCode, Fleet, Happening, Owner, Phase, Plan, Release};

use sha2::{Digest, Sha256};

use crate::execution::{Run, State};
use crate::{Error, Releases};

/// How long a start is tried through an outage.
const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_secs(1);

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

            warnings: Vec::new(),
        }
    }

    fn head(&self, now: Timestamp) -> Release {
        let mut release = Release::new(self.id.clone(), &self.plan, self.origin.clone(), now);
        release.owner = self.owner.clone();
        release.answer_by = self.answer_by;
        release.asker = self.asker.clone();
        release.automatic = self.automatic;
        release.record(now, Happening::started(&release));
        for warning in &self.warnings {
            release.counts.warnings.push(warning.clone());
        }
        release
    }
}

/// The same id for every delivery of the request that `parts` identify.
pub fn release_id(parts: &[&str]) -> String {
    hex::encode(&Sha256::digest(parts.join("\n"))[..10])
}

pub fn random_id() -> String {
    release_id(&[&uuid::Uuid::new_v4().to_string()])
}

impl Releases {
    /// Stores the release and sets it going, or joins the one that has its id. Returns that release as it is now.
    ///
    /// After any error but [`Error::MayHaveStarted`], nothing that this call did can change an alias.
    pub async fn start(&self, mut request: StartRequest) -> Result<Release, Error> {
        let fleet = request.plan.take_fleet();
        let release = request.head(self.clock.now());
        let gives_up_at = release.started + PATIENCE;
        let mut execution_was_asked_for = false;
        let cause = loop {
            let attempt = async {
                let stored = self
                    .store(&request, fleet.as_ref(), release.clone())
                    .await?;
                if stored.phase == Phase::Expand {
                    execution_was_asked_for = true;
                    self.executions
                        .start(&State::first(&stored.id, Run::FIRST, 0))
                        .await?;
                }
                Ok::<_, Error>(stored)
            };
            match attempt.await {
                Ok(started) => return Ok(started),
                Err(error) if error.may_pass() && self.clock.now() < gives_up_at => {
                    tokio::time::sleep(PAUSE).await
                }
                Err(error) => break Box::new(error),
            }
        };
        let id = release.id;
        match self.cancel(&id, &cause).await {
            Ok(Some(running)) => Ok(running),
            Err(error) if execution_was_asked_for || error.may_pass() => {
                Err(Error::MayHaveStarted { id, cause })
            }
            Ok(None) | Err(_) => Err(Error::NotStarted { id, cause }),
        }
    }

    /// The head goes last: once it exists, so does the rest. What an earlier delivery stored stays.
    async fn store(
        &self,
        request: &StartRequest,
        fleet: Option<&Fleet>,
        mut release: Release,
    ) -> Result<Release, Error> {
        let journal = self.journal();
        let id = &request.id;
        journal
            .put_large_once(&keys::plan(id), &request.plan)
            .await?;
        if let Some(fleet) = fleet {
            journal.put_large_once(&keys::fleet(id), fleet).await?;
        }
        if let Some(source) = &request.source {
            journal.put_large_once(&keys::source(id), source).await?;
        }
        let started = release.unwritten.remove(0);
        journal.put_once(&keys::event(id, 0), &started).await?;
        journal.add_to_lists(&release).await?;
        journal.list_as_open(&release, 0).await?;
        match journal.create(&keys::release(id), release).await {
            Err(journal::Error::Changed(_)) => self.status(id).await,
            created => Ok(created?.into_inner()),
        }
    }

    /// Ends a release that no worker has taken up, so that none can. Returns the release if one has.
    async fn cancel(&self, id: &str, cause: &Error) -> Result<Option<Release>, Error> {
        let Some(mut release) = self.journal().get(&keys::release(id)).await? else {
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
        release.fail(Failure::new(code, cause));
        release.ending = Some(release.earned_ending());
        release.begin(Phase::Reply, now);
        let ended = Happening::ended(&release);
        release.record(now, ended);
        release.phase = Phase::Done;
        match self.journal().save(&mut release).await {
            Ok(()) => Ok(None),
            Err(journal::Error::Changed(_)) => Ok(Some(self.status(id).await?)),
            Err(error) => Err(error.into()),
        }
    }
}
