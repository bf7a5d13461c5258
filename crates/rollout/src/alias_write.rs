//! The guarded alias write, for the way forward and the way back alike.
//!
//! A write carries the revision last seen. If it fails, the alias is read again: in a state that this release
//! left or intended, or in Lambda's own version of one, the write goes on; in any other it is left alone.
//!
//! An undo is sent even when the write that it undoes seems not to have landed. That changes the revision, so
//! a write that is still on its way is refused when it arrives.

use std::time::Duration;

use model::{AliasChange, AliasState, Failure, FailureCode, Goal, Routing, UndoResult};
use operations::{Aws, Function, Tries};
use platform::Fault;
use tokio::time::sleep;

/// Writes tried against an alias whose revision keeps changing, or that Lambda is busy with.
const ATTEMPTS: usize = 4;
/// A read may lag behind a write, so an alias is read this often before anyone is blamed for it.
const READS: usize = 3;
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
        let Self {
            change,
            goal,
            first,
            sender,
        } = &mut self;
        let sender = &*sender.insert(function.counted_apart());
        let main_version =
            |routing: &Option<Routing>| routing.as_ref().map(|routing| routing.version.clone());
        let other_version = change
            .tracked
            .possible()
            .iter()
            .any(|it| it.is_some() && main_version(it) != main_version(&goal.routing));
        let unweighted = goal
            .routing
            .as_ref()
            .is_some_and(|routing| routing.extra.is_none());
        let warms_up = may_warm_up && other_version && unweighted;
        let other_writes = change.tracked.unconfirmed().len() > 1;
        for attempt in 1.. {
            if goal.routing.is_none() {
                // DeleteAlias takes no revision.
                observe(&function, change).await?;
                if change.now().is_none() && other_writes && change.tracked.before.is_none() {
                    return Ok(Written::Unguarded);
                }
            }
            let error = match send_once(sender, change, goal).await {
                Ok(weighted) => {
                    change.tracked.confirm(warms_up || (weighted && unweighted));
                    break;
                }
                Err(error) => error,
            };
            let mismatch = matches!(
                error.fault(),
                Some(Fault::Stale | Fault::Conflict | Fault::NotFound)
            );
            let in_doubt = !*first || other_writes || sender.has_unanswered_call();
            let single = matches!(tries, Tries::Once(_));
            if !mismatch && (single || !in_doubt) {
                return Err(error.into());
            }
            let sent_with = change.tracked.revision().map(str::to_owned);
            let weighted = observe(&function, change).await?;
            let revised = change.tracked.revision() != sent_with.as_deref();
            // After `Stale`, an unchanged revision can only be a stale read.
            if change.looks_like(goal) && (revised || error.fault() != Some(Fault::Stale)) {
                if other_writes && !revised {
                    return Ok(Written::Unguarded);
                }
                change.tracked.confirm(warms_up || (weighted && unweighted));
                break;
            }
            let busy = matches!(error.fault(), Some(Fault::Conflict | Fault::Stale)) && !single;
            match (revised, attempt < ATTEMPTS) {
                (true, true) => {}
                (true, false) => {
                    let message = format!(
                        "cannot write alias {}: it keeps being changed by someone else",
                        change.alias.name
                    );
                    return Err(Failure::new(FailureCode::Unavailable, message).about(&function));
                }
                (false, true) if busy => sleep(PAUSE).await,
                (false, _) if mismatch && error.fault() != Some(Fault::NotFound) => {
                    return Err(Failure::from(error).with_code(FailureCode::Unavailable));
                }
                (false, _) => return Err(error.into()),
            }
        }
        change.undo = None;
        Ok(Written::Confirmed)
    }
}

impl Drop for Write<'_> {
    fn drop(&mut self) {
        if self.first
            && !self
                .sender
                .as_ref()
                .is_some_and(Function::has_unanswered_call)
        {
            self.change.tracked.withdraw(&self.goal.routing);
        }
    }
}

/// Returns whether Lambda's reply has weights.
async fn send_once(
    function: &Function,
    change: &mut AliasChange,
    goal: &Goal,
) -> operations::Result<bool> {
    let (name, description) = (&change.alias.name, goal.description.as_deref());
    let written = match (&goal.routing, change.tracked.revision()) {
        (None, None) => None,
        (None, Some(_)) => function.delete_alias(name).await.map(|()| None)?,
        (Some(routing), None) => Some(function.create_alias(name, routing, description).await?),
        (Some(routing), Some(revision)) => Some(
            function
                .update_alias(name, revision, routing, description)
                .await?,
        ),
    };
    let weighted = written
        .as_ref()
        .is_some_and(|written| written.routing.extra.is_some());
    change.see(
        written
            .zip(goal.routing.clone())
            .map(|(written, routing)| AliasState { routing, ..written }),
    );
    Ok(weighted)
}

/// Reads the alias into its record, and returns whether it has weights. Fails if someone else has changed its routing.
pub(crate) async fn observe(
    function: &Function,
    change: &mut AliasChange,
) -> Result<bool, Failure> {
    let known = change.tracked.possible();
    let (observed, ours) = read_and_recognise(function, change, &known).await?;
    let theirs = observed.as_ref().map(|alias| alias.routing.clone());
    if let Some(ours) = ours {
        change.see(
            observed
                .zip(ours)
                .map(|(alias, routing)| AliasState { routing, ..alias }),
        );
        return Ok(theirs.is_some_and(|routing| routing.extra.is_some()));
    }
    // Their write changed the revision, so none of ours can still land.
    change.tracked.confirm(false);
    let (name, now) = (
        change.alias.name.clone(),
        theirs
            .as_ref()
            .map_or("deleted".to_owned(), Routing::to_string),
    );
    let message = if theirs.as_ref() == change.before() {
        change.see(observed);
        format!(
            "alias {name} was changed by someone else, back to how it was before the release (now {now})"
        )
    } else {
        change.undo = Some(UndoResult::TakenOver(theirs));
        format!("alias {name} was changed by someone else (now {now}) and was left alone")
    };
    Err(Failure::new(FailureCode::Moved, message).about(function))
}

/// Gives the alias, and which of the `known` routings it is in, if any.
pub(crate) async fn read_and_recognise(
    function: &Function,
    change: &AliasChange,
    known: &[Option<Routing>],
) -> operations::Result<(Option<AliasState>, Option<Option<Routing>>)> {
    let mut reads = 1;
    loop {
        let observed = function.alias(&change.alias.name).await?;
        let ours = recognise(function, change, observed.as_ref(), known).await?;
        if ours.is_some() || reads == READS {
            return Ok((observed, ours));
        }
        sleep(PAUSE).await;
        reads += 1;
    }
}

async fn recognise(
    function: &Function,
    change: &AliasChange,
    observed: Option<&AliasState>,
    known: &[Option<Routing>],
) -> operations::Result<Option<Option<Routing>>> {
    if let Some(same) = known
        .iter()
        .find(|known| known.as_ref() == observed.map(|alias| &alias.routing))
    {
        return Ok(Some(same.clone()));
    }
    let Some(AliasState {
        routing: observed,
        revision,
        ..
    }) = observed
    else {
        return Ok(None);
    };
    if change.tracked.revision() == Some(revision) {
        return Ok(Some(change.now().cloned()));
    }
    if let Some(rounded) = known
        .iter()
        .flatten()
        .find(|known| observed.is_rounding_of(known))
    {
        return Ok(Some(Some(rounded.clone())));
    }
    // With provisioned concurrency, Lambda itself holds traffic back from a version that is warming up. But a weight on
    // any version other than those that this release moves between is someone else's canary.
    let mut involved = known
        .iter()
        .flatten()
        .chain(change.before())
        .chain(change.after());
    let plausible = observed
        .extra
        .as_ref()
        .is_none_or(|extra| involved.any(|it| it.versions().any(|it| it == extra.version)));
    let Some(known) = known
        .iter()
        .flatten()
        .find(|known| plausible && known.version == observed.version)
    else {
        return Ok(None);
    };
    let concurrency = function.concurrency(&change.alias.name).await?;
    // A person who takes a canary's weight away looks just like Lambda, so there it must still be warming up.
    let lambdas =
        concurrency.is_some_and(|it| known.extra.is_none() || (!it.ready && it.failure.is_none()));
    Ok(lambdas.then(|| Some(known.clone())))
}

/// Looks at an alias whose provisioned concurrency is following a move, and returns whether that is over.
/// It is over only when Lambda's own weights are gone and the concurrency is ready.
pub(crate) async fn check_warm_up(
    function: &Function,
    change: &mut AliasChange,
) -> Result<bool, Failure> {
    if let Some(concurrency) = function.concurrency(&change.alias.name).await? {
        let weighted = observe(function, change).await?;
        if let Some(reason) = concurrency.failure {
            return Err(warm_up_failure(function, change, &reason));
        }
        if weighted || !concurrency.ready {
            return Ok(false);
        }
    }
    change.tracked.confirm(false);
    Ok(true)
}

pub(crate) fn warm_up_failure(function: &Function, change: &AliasChange, reason: &str) -> Failure {
    let message = format!(
        "the provisioned concurrency of alias {} failed: {reason}",
        change.alias.name
    );
    Failure::new(FailureCode::ProvisionedConcurrency, message).about(function)
}
