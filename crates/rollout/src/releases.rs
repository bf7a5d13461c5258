//! Reading and stopping releases: what the front doors and the command line use.

use std::ops::Range;
use std::time::Duration;

use aws_types::SdkConfig;
use journal::{Journal, Stored, keys};
use model::{Course, Ending, Event, Phase, Plan, Release, RollbackOptions, Stop, Target};
use platform::Clock;

use crate::Error;
use crate::execution::{Executions, Run, State};

/// A release is lost when no worker has touched it for this long. Its longest pause is under a minute.
const SILENCE: Duration = Duration::from_secs(2 * 60);
/// As that, for one that has been told to stop.
const SILENCE_AFTER_STOP: Duration = Duration::from_secs(10);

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
        let state_machine = platform::required_variable("STATE_MACHINE")?;
        Ok(Self::new(
            config,
            Journal::from_env(config)?,
            &state_machine,
        ))
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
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
            self.wake(id).await;
        }
        Ok(())
    }

    /// Returns whether this was the first stop.
    pub(crate) async fn record_stop(&self, id: &str, stop: Stop) -> Result<bool, Error> {
        Ok(self.journal.put_once(&keys::stop(id), &stop).await?)
    }

    /// Has the worker look at a release now, whether its execution is asleep or lost. The new one takes over.
    pub(crate) async fn wake(&self, id: &str) {
        let state = State::first(id, Run::wake_up(self.clock.now()), 0);
        if let Err(error) = self.executions.start(&state).await {
            tracing::warn!("release {id} will hear of this only when it next looks: {error}");
        }
    }

    /// Whether no worker has touched a release for too long.
    pub async fn is_lost(&self, release: &Release) -> Result<bool, Error> {
        if release.phase == Phase::Done {
            return Ok(false);
        }
        let lease = self.journal.get(&keys::worker_lease(&release.id)).await?;
        let stop = self.journal.get(&keys::stop(&release.id)).await?;
        let touched = lease.map_or(release.started, |lease| lease.until);
        let silence = if stop.is_some() {
            SILENCE_AFTER_STOP
        } else {
            SILENCE
        };
        Ok(self.clock.now() >= touched + silence)
    }

    /// Starts a new execution for a release that no worker has touched for too long, and tells it to undo.
    /// Returns whether it was in that state.
    pub async fn recover_if_lost(&self, release: &Release) -> Result<bool, Error> {
        if !self.is_lost(release).await? {
            return Ok(false);
        }
        self.record_stop(&release.id, Stop::lost("its execution was lost"))
            .await?;
        let state = State::first(&release.id, Run::recovery(self.clock.now()), 0);
        self.executions.start(&state).await?;
        Ok(true)
    }

    /// The plan, without its fleet.
    pub async fn plan(&self, id: &str) -> Result<Plan, Error> {
        let plan = self.journal.get_large(&keys::plan(id)).await?;
        plan.ok_or_else(|| Error::Unknown(id.to_owned()))
    }

    /// The release that a rollback of `id` takes back. A stuck rollback is not undone, but tried again, for
    /// the aliases that it was for unless `options` name others.
    pub async fn release_to_roll_back(
        &self,
        id: &str,
        options: &RollbackOptions,
    ) -> Result<Option<(Release, RollbackOptions)>, Error> {
        let mut id = id.to_owned();
        let mut options = options.clone();
        loop {
            let Some(release) = self.journal.get(&keys::release(&id)).await? else {
                return Ok(None);
            };
            if release.ending == Some(Ending::Stuck)
                && release.course == Course::RollingBack
                && let Plan::Restore {
                    release: earlier,
                    options: its_own,
                    ..
                } = self.plan(&id).await?
            {
                if options.only.is_empty() {
                    options.only = its_own.only;
                    options.aliases = its_own.aliases;
                }
                id = earlier;
                continue;
            }
            return Ok(Some((release.into_inner(), options)));
        }
    }

    /// The targets with indexes in `range`, which lies within `release.targets()`.
    pub async fn targets(&self, id: &str, range: Range<u32>) -> Result<Vec<Target>, Error> {
        let stored = self.stored_targets(id, range).await?;
        Ok(stored.into_iter().map(Stored::into_inner).collect())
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
        let written = release.written_events();
        let mut events = Vec::new();
        if skip < written {
            let stored = self
                .journal
                .list(&keys::events(&release.id, skip, written - 1))
                .await?;
            events.extend(stored.into_iter().map(Stored::into_inner));
        }
        let unwritten = release
            .numbered_unwritten()
            .filter(|(index, _)| *index >= skip);
        events.extend(unwritten.map(|(_, event)| event.clone()));
        Ok(events)
    }
}
