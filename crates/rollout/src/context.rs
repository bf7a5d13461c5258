//! What a phase has to hand, and the ways in which it can stop short.

use std::cell::Cell;
use std::fmt::Display;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use journal::{Journal, Stored};
use model::{AliasChange, Failure, FailureCode, Plan, Release, Target, Traffic};
use operations::Aws;
use tokio::time::timeout;

use crate::announcer::Announcer;
use crate::{Error, Releases};

/// How long the calls that are under way may still take once one beside them has failed. One that is dropped leaves
/// a doubt, which costs the undo time.
const GRACE: Duration = Duration::from_secs(1);

/// What stays the same throughout one call of the worker.
pub(crate) struct WorkerCall<'a> {
    pub aws: &'a Aws,
    pub releases: &'a Releases,
    /// After this, start nothing new: a hook must have most of an invocation to run in.
    pub yield_at: Timestamp,
    /// When Lambda ends this invocation.
    pub ends_at: Timestamp,
    /// How many functions have been invoked whose outcomes are not recorded yet.
    pub listening: Cell<usize>,
    pub announcer: Announcer,
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub call: &'a WorkerCall<'a>,
    pub aws: &'a Aws,
    pub releases: &'a Releases,
    /// As it was when this round of the phase began.
    pub release: &'a Release,
    pub plan: &'a Plan,
}

#[derive(Debug)]
pub(crate) enum Halt {
    /// Visit again after a pause.
    NotReady(String),
    /// Out of time; go on in the next invocation.
    Yield,
    /// The release cannot land.
    Failed(Failure),
    /// The backend itself failed; the state machine retries.
    Backend(Error),
}

impl<'a> Context<'a> {
    pub fn journal(&self) -> &'a Journal {
        self.releases.journal()
    }

    pub fn traffic(&self) -> &'a Traffic {
        self.plan.traffic()
    }

    pub fn now(&self) -> Timestamp {
        self.aws.clock().now()
    }

    pub async fn save(&self, target: &mut Stored<Target>) -> Result<(), Halt> {
        Ok(self.journal().save(target).await?)
    }

    pub fn check_time(&self) -> Result<(), Halt> {
        if self.now() < self.call.yield_at {
            Ok(())
        } else {
            Err(Halt::Yield)
        }
    }

    /// How messages name an alias's function.
    pub fn label(&self, change: &AliasChange) -> String {
        self.aws
            .backend()
            .label(&change.alias.place, &change.alias.function)
    }
}

impl Halt {
    pub fn failed(code: FailureCode, subject: impl Display, message: impl Display) -> Self {
        Self::Failed(Failure::new(code, message).about(subject))
    }

    /// For a caller that has no release to halt.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Failed(failure) => failure,
            Self::Backend(error) => Failure::new(FailureCode::Unavailable, error),
            Self::NotReady(reason) => Failure::new(FailureCode::Unavailable, reason),
            Self::Yield => Failure::new(FailureCode::Timeout, "there was no time left"),
        }
    }

    /// A failure is worse than a broken backend, since the retry might not meet it again.
    fn severity(&self) -> u8 {
        match self {
            Self::NotReady(_) => 0,
            Self::Yield => 1,
            Self::Backend(_) => 2,
            Self::Failed(_) => 3,
        }
    }
}

/// Runs `jobs` side by side, and gives their worst outcome. A failure soon drops the rest, so that the undo waits
/// for no hook and no retry.
pub(crate) async fn side_by_side<F>(jobs: impl IntoIterator<Item = F>) -> Result<(), Halt>
where
    F: Future<Output = Result<(), Halt>>,
{
    let mut running: FuturesUnordered<_> = jobs.into_iter().collect();
    let mut worst: Option<Halt> = None;
    while let Some(outcome) = running.next().await {
        let Err(halt) = outcome else { continue };
        if matches!(halt, Halt::Failed(_)) {
            let _ = timeout(GRACE, running.count()).await;
            return Err(halt);
        }
        if worst
            .as_ref()
            .is_none_or(|worst| halt.severity() > worst.severity())
        {
            worst = Some(halt);
        }
    }
    worst.map_or(Ok(()), Err)
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<operations::Error> for Halt {
    fn from(error: operations::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<manifest::Error> for Halt {
    fn from(error: manifest::Error) -> Self {
        Self::Failed(Failure::new(FailureCode::Invalid, error))
    }
}

impl From<journal::Error> for Halt {
    fn from(error: journal::Error) -> Self {
        Self::Backend(error.into())
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Backend(error)
    }
}
