//! Sends a write until `decide` says that it is over.

use std::time::Duration;

use model::{AliasChange, AliasState, Failure, FailureCode, Goal};
use operations::{Aws, Function, Tries};
use tokio::time::sleep;

use super::decide::{Attempt, Doubt, Next, Observed, decide, is_worth_reading};
use super::observe::{Weights, observe};

const PAUSE: Duration = Duration::from_secs(1);

/// A write that is about to be sent. However it ends, even by being dropped, the alias's record is left saying whether
/// the write may still land.
pub(crate) struct Write<'a> {
    change: &'a mut AliasChange,
    goal: Goal,
    /// No earlier process may have sent the same write.
    first: bool,
    sender: Option<Function>,
}

pub(crate) enum Written {
    Confirmed,
    /// The alias looks as it should, but an earlier write may still arrive, and nothing would refuse it.
    Unguarded,
}

impl<'a> Write<'a> {
    /// `first` is what `intend` said of the goal.
    pub fn new(change: &'a mut AliasChange, goal: Goal, first: bool) -> Self {
        Self {
            change,
            goal,
            first,
            sender: None,
        }
    }

    /// `may_warm_up`: the alias has provisioned concurrency, or it is not known whether it has.
    pub async fn send(
        mut self,
        aws: &Aws,
        tries: Tries,
        may_warm_up: bool,
    ) -> Result<Written, Failure> {
        let function = aws.function_with(&self.change.alias, tries).await?;
        let changes_version = self.changes_main_version();
        let Some(weights) = self.send_until_over(&function, tries).await? else {
            return Ok(Written::Unguarded);
        };
        // Lambda adds weights of its own while provisioned concurrency follows a move.
        let is_held_back = weights == Weights::Present || (may_warm_up && changes_version);
        let wants_no_weights = self
            .goal
            .routing
            .as_ref()
            .is_some_and(|routing| routing.extra.is_none());
        self.change
            .tracked
            .confirm(wants_no_weights && is_held_back);
        self.change.undo = None;
        Ok(Written::Confirmed)
    }

    /// Gives the weights that the alias was last seen with, or `None` if the write is unguarded.
    async fn send_until_over(
        &mut self,
        function: &Function,
        tries: Tries,
    ) -> Result<Option<Weights>, Failure> {
        let sender = function.counted_apart();
        self.sender = Some(sender.clone());
        let has_other_writes = self.change.tracked.unconfirmed().len() > 1;
        let mut number = 0;
        loop {
            number += 1;
            if self.goal.routing.is_none() {
                // DeleteAlias takes no revision.
                observe(function, self.change).await?;
                let was_never_there = self.change.now().is_none() && self.change.before().is_none();
                if was_never_there && has_other_writes {
                    return Ok(None);
                }
            }
            let error = match send_once(&sender, self.change, &self.goal).await {
                Ok(weights) => return Ok(Some(weights)),
                Err(error) => error,
            };
            let doubt = if has_other_writes {
                Doubt::OtherWrites
            } else if !self.first || sender.has_unanswered_call() {
                Doubt::ThisWrite
            } else {
                Doubt::None
            };
            let hurried = matches!(tries, Tries::Once(_));
            let attempt = Attempt {
                number,
                fault: error.fault(),
                hurried,
                doubt,
            };
            if !is_worth_reading(&attempt) {
                return Err(error.into());
            }
            let sent_with = self.change.tracked.revision().map(str::to_owned);
            let weights = observe(function, self.change).await?;
            let observed = Observed {
                at_goal: self.change.looks_like(&self.goal),
                revised: self.change.tracked.revision() != sent_with.as_deref(),
            };
            match decide(&attempt, observed) {
                Next::Landed => return Ok(Some(weights)),
                Next::MayStillArrive => return Ok(None),
                Next::RetryNow => {}
                Next::RetryAfterPause => sleep(PAUSE).await,
                Next::Contended => return Err(self.contended().about(function)),
                Next::Busy => return Err(Failure::from(error).with_code(FailureCode::Unavailable)),
                Next::Fail => return Err(error.into()),
            }
        }
    }

    fn changes_main_version(&self) -> bool {
        let wanted = self.goal.routing.as_ref().map(|routing| &routing.version);
        let possible = self.change.tracked.possible();
        possible
            .iter()
            .flatten()
            .any(|routing| Some(&routing.version) != wanted)
    }

    fn contended(&self) -> Failure {
        let alias = &self.change.alias.name;
        let message = format!("cannot write alias {alias}: it keeps being changed by someone else");
        Failure::new(FailureCode::Unavailable, message)
    }
}

impl Drop for Write<'_> {
    fn drop(&mut self) {
        let may_land = self
            .sender
            .as_ref()
            .is_some_and(Function::has_unanswered_call);
        if self.first && !may_land {
            self.change.tracked.withdraw(&self.goal.routing);
        }
    }
}

async fn send_once(
    function: &Function,
    change: &mut AliasChange,
    goal: &Goal,
) -> operations::Result<Weights> {
    let name = &change.alias.name;
    let description = goal.description.as_deref();
    let Some(routing) = &goal.routing else {
        if change.now().is_some() {
            function.delete_alias(name).await?;
        }
        change.see(None);
        return Ok(Weights::Absent);
    };
    let written = match change.tracked.revision() {
        None => function.create_alias(name, routing, description).await?,
        Some(revision) => {
            function
                .update_alias(name, revision, routing, description)
                .await?
        }
    };
    let weights = Weights::of(Some(&written.routing));
    change.see(Some(AliasState {
        routing: routing.clone(),
        ..written
    }));
    Ok(weights)
}
