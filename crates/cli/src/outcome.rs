//! Starts a release, follows it to its end, and says how it ended.

use std::io::{IsTerminal, stdout};

use anyhow::{Context, Result};
use model::{Ending, FailureCode, Plan, Stop, Summary};
use rollout::StartRequest;
use rollout::operator::{Operator, ReleaseRecord};
use serde_json::json;

use crate::backend::{actor, origin};
use crate::follow::follow;
use crate::options::{Following, Why};
use crate::output::{Exit, Report, note};
use crate::signals::{Hangup, Signals};
use crate::view;

/// If more aliases than this move, the outcome leaves their table to `show`.
const ALIASES_LISTED: usize = 50;

/// How a command waits for a release.
pub struct Waiter<'a> {
    operator: &'a Operator,
    pub signals: Signals,
    detach: bool,
    /// The first signal stops the release, in place of detaching from it.
    abort_on_exit: bool,
}

pub enum Outcome {
    /// The release as last read. It is over, unless the command was not to wait.
    Read(Box<ReleaseRecord>),
    /// A signal ended the wait for the release with this id.
    Interrupted(String),
}

pub async fn request(plan: Plan, command: &str, why: &Why, operator: &Operator) -> StartRequest {
    StartRequest {
        asker: actor(operator, why.reason.as_deref()).await,
        ..StartRequest::new(rollout::random_id(), plan, origin(command))
    }
}

impl<'a> Waiter<'a> {
    /// From now on, a signal no longer ends the process.
    pub fn new(operator: &'a Operator, following: &Following) -> Result<Self> {
        Ok(Self {
            operator,
            signals: Signals::listen(Hangup::Untouched)?,
            detach: following.detach,
            abort_on_exit: false,
        })
    }

    pub fn aborting_on_exit(self, abort_on_exit: bool) -> Self {
        Self {
            abort_on_exit,
            ..self
        }
    }

    pub async fn start(&self, request: StartRequest) -> Result<Outcome> {
        let id = request.id.clone();
        match self.operator.releases().start(request).await {
            Ok(_) => {}
            // Following it finds out.
            Err(error @ rollout::Error::MayHaveStarted { .. }) if !self.detach => {
                note(&error.to_string())
            }
            Err(error) => return Err(error.into()),
        }
        if !self.detach {
            note(&format!("Release {id}"));
        }
        self.wait_for(&id).await
    }

    pub async fn wait_for(&self, id: &str) -> Result<Outcome> {
        if !self.detach {
            tokio::select! {
                followed = follow(id, self.operator) => followed.with_context(|| {
                    format!("lost sight of release {id} (try {})", self.operator.follow_command(id))
                })?,
                interrupted = self.interruption(id) => {
                    interrupted?;
                    return Ok(Outcome::Interrupted(id.to_owned()));
                }
            }
        }
        let record = self.operator.record(id).await?;
        Ok(Outcome::Read(Box::new(record)))
    }

    /// Returns when signals have asked the command to stop waiting.
    async fn interruption(&self, id: &str) -> Result<()> {
        self.signals.wait_for(1).await;
        if !self.abort_on_exit {
            return Ok(());
        }
        // A runner that cancels a job kills it within seconds, so nothing is looked up first.
        let stop = Stop::asked(origin("apply --abort-on-exit"));
        let stopped = self.operator.releases().stop(id, stop).await;
        stopped.with_context(|| {
            let abort = self.operator.command(&format!("abort {id}"));
            format!("release {id} could not be aborted, and goes on (try {abort})")
        })?;
        note("Aborting. The backend puts every alias back, even if this command is ended.");
        self.signals.wait_for(2).await;
        Ok(())
    }
}

impl Outcome {
    /// `None` while the release goes on.
    pub fn ending(&self) -> Option<Ending> {
        match self {
            Self::Read(record) => view::final_ending(&record.release),
            Self::Interrupted(_) => None,
        }
    }

    pub fn failure_code(&self) -> Option<FailureCode> {
        match self {
            Self::Read(record) => record.release.failure_code(),
            Self::Interrupted(_) => None,
        }
    }

    pub fn report(&self, operator: &Operator) -> Report {
        let record = match self {
            Self::Read(record) => record,
            Self::Interrupted(id) => {
                let text = format!("Detached. {}", goes_on(id, operator));
                let json = json!({"ReleaseId": id, "Status": "Running"});
                return Report::new(text, json).exit(Exit::Detached);
            }
        };
        let json = view::record_json(record);
        let exit = match self.ending() {
            None => return Report::new(goes_on(&record.release.id, operator), json),
            Some(Ending::Released) => Exit::Done,
            Some(Ending::RolledBack) => Exit::Undone,
            Some(Ending::Stuck) => Exit::Stuck,
            Some(Ending::Failed) => Exit::Failed,
        };
        let mut parts = Vec::new();
        let is_prepared = record.changes().any(|(target, _)| target.prepared);
        let moving = record.changes().filter(|(_, change)| !view::stays(change));
        if is_prepared && moving.count() <= ALIASES_LISTED {
            parts.push(view::aliases_table(record, operator));
        }
        parts.extend(view::comparison(&record.trials, stdout().is_terminal()));
        parts.push(Summary::of(&record.release).in_full());
        Report::paragraphs(parts, json).exit(exit)
    }
}

fn goes_on(id: &str, operator: &Operator) -> String {
    let follow = operator.follow_command(id);
    let abort = operator.command(&format!("abort {id}"));
    format!(
        "Release {id} goes on.\n  To follow it:         {follow}\n  To stop and undo it:  {abort}"
    )
}
