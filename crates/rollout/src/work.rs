//! What a phase has to hand, and the ways in which it can stop short.

use std::time::Duration;

use jiff::Timestamp;
use journal::{Journal, Move, Plan, Release, Stored, Target};
use model::Traffic;
use operations::Aws;

use crate::{Error, Releases};

pub(crate) struct Work<'a> {
    pub aws: &'a Aws,
    pub releases: &'a Releases,
    pub release: &'a Release,
    pub plan: &'a Plan,
    /// All at once and unchecked, unless the plan is a release.
    pub traffic: &'a Traffic,
    /// After this, start nothing new: a hook must have most of an invocation to run in.
    pub rest_at: Timestamp,
    /// When Lambda ends this invocation.
    pub ends_at: Timestamp,
}

#[derive(Debug)]
pub(crate) enum Halt {
    /// This is not ready; visit again after a pause.
    Wait(String),
    /// Out of time; go on in the next invocation.
    Rest,
    /// The release cannot land.
    Fail(String),
    /// As `Fail`, but the cause may pass, so an undo keeps trying.
    Outage(String),
    /// The backend itself failed; the state machine retries.
    Broken(Error),
}

pub(crate) type Step<T = ()> = Result<T, Halt>;

impl Work<'_> {
    pub fn journal(&self) -> &Journal {
        self.releases.journal()
    }

    pub fn now(&self) -> Timestamp {
        self.aws.clock().now()
    }

    pub async fn save(&self, target: &mut Stored<Target>) -> Step {
        Ok(self.journal().save(target).await?)
    }

    pub fn check_time(&self) -> Step {
        if self.now() < self.rest_at { Ok(()) } else { Err(Halt::Rest) }
    }

    /// How long an invoked function may take, with time left to record its outcome.
    pub fn invoke_limit(&self) -> Duration {
        self.aws.clock().until(self.ends_at).saturating_sub(Duration::from_secs(15))
    }

    /// How messages name a move's function.
    pub fn label(&self, step: &Move) -> String {
        self.aws.backend().label(&step.alias.place, &step.alias.function)
    }
}

/// Folds the outcomes of work done side by side into the gravest. A failure outranks a broken backend, since the
/// retry might not meet it again.
pub(crate) fn gravest(outcomes: impl IntoIterator<Item = Step>) -> Step {
    let gravity = |halt: &Halt| match halt {
        Halt::Fail(_) | Halt::Outage(_) => 0,
        Halt::Broken(_) => 1,
        Halt::Rest => 2,
        Halt::Wait(_) => 3,
    };
    outcomes.into_iter().filter_map(Result::err).min_by_key(gravity).map_or(Ok(()), Err)
}

impl From<operations::Error> for Halt {
    fn from(error: operations::Error) -> Self {
        if error.is_outage() { Self::Outage(error.to_string()) } else { Self::Fail(error.to_string()) }
    }
}

impl From<manifest::Error> for Halt {
    fn from(error: manifest::Error) -> Self {
        Self::Fail(error.to_string())
    }
}

impl From<journal::Error> for Halt {
    fn from(error: journal::Error) -> Self {
        Self::Broken(error.into())
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}
