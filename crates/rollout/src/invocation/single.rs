//! A call that a front door makes itself, which is recorded under its request's id.

use std::cell::Cell;
use std::convert::identity;
use std::time::Duration;

use jiff::Timestamp;
use journal::{Journal, keys};
use model::{Attempt, Failure, FailureCode, Invocation, Invoked, Owner};
use operations::Aws;
use tokio::time::sleep;

use super::attempt::{Caller, Step, outcome};
use super::turn::Turn;
use crate::Error;

const PAUSE: Duration = Duration::from_secs(2);
/// The asker has the outcome either way, so a record is worth only a short wait.
const RECORDING_PATIENCE: Duration = Duration::from_secs(60);

pub struct SingleCall<'a> {
    pub aws: &'a Aws,
    pub journal: &'a Journal,
    /// A [`crate::release_id`].
    pub request: &'a str,
    /// The resource that asks, whose calls never overlap.
    pub resource: Option<&'a Owner>,
    pub invocation: &'a Invocation,
}

impl SingleCall<'_> {
    /// Invokes, or returns the outcome recorded for the request. A delivery that finds another at work waits for that
    /// one. After the outer `Err` nobody knows the outcome yet, and asking again is safe.
    pub async fn once(&self, time_limit: Duration) -> Result<Result<Invoked, Failure>, Error> {
        let now = self.aws.clock().now();
        let until = now + time_limit;
        // A call that began any later would have little time to answer in.
        let begin_by = now + time_limit.mul_f32(0.75);
        let lease = keys::invocation_lease(self.request);
        let listening = Cell::new(0);
        loop {
            let step = Box::pin(self.step(begin_by, until, &listening));
            let only_listening = || listening.get() > 0;
            match self
                .journal
                .with_lease(&lease, only_listening, step)
                .await??
            {
                Step::Ended(attempt) => {
                    return Ok(outcome(attempt, &self.invocation.function.name));
                }
                Step::NotReady(reason) => tracing::info!("waiting, as {reason}"),
            }
            sleep(PAUSE).await;
        }
    }

    async fn step(
        &self,
        begin_by: Timestamp,
        until: Timestamp,
        listening: &Cell<usize>,
    ) -> journal::Result<Step<Invoked>> {
        let clock = self.aws.clock();
        let home = &self.aws.backend().home;
        let key = keys::invocation(self.request);
        let record = async |attempt: &Attempt<Invoked>| {
            let patience = until.min(clock.now() + RECORDING_PATIENCE);
            let journal = self.journal.persisting_until(patience);
            journal.put_large(&key, attempt).await
        };
        let caller = Caller {
            aws: self.aws,
            journal: self.journal,
            invocation: self.invocation,
            place: home,
            turn: Turn::of_request(self.request, self.resource, home),
            until,
            listening,
        };
        let recorded = self.journal.get_large(&key).await?;
        match caller.at_most_once(recorded, identity, &record).await? {
            Step::NotReady(reason) if clock.now() + PAUSE >= begin_by => {
                let message = format!("time ran out before the function was invoked, as {reason}");
                let ending = Attempt::NotSent(Failure::new(FailureCode::Timeout, message));
                record(&ending).await?;
                Ok(Step::Ended(ending))
            }
            step => Ok(step),
        }
    }
}

/// Waits until `request` is no longer at work. If it has not invoked by then, it never will.
pub async fn cancel_invocation(journal: &Journal, request: &str) -> Result<(), Error> {
    let message = "it was cancelled before the function was invoked";
    let cancelled = Attempt::NotSent(Failure::new(FailureCode::Aborted, message));
    let key = keys::invocation(request);
    let lease = keys::invocation_lease(request);
    let cancel = journal.put_large_once(&key, &cancelled);
    Ok(journal.with_lease(&lease, || false, cancel).await??)
}
