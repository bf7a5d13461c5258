//! What a rollback or a Delete must find out before an alias can go back: where it is, and whether it may be moved.

use std::time::Duration;

use futures::future::join_all;
use journal::keys;
use model::{
    AliasChange, AliasId, Choice, Destination, Ending, Failure, FailureCode, Plan, Purpose,
    Routing, Target, UndoResult,
};
use operations::{Function, Tries};
use platform::Fault;
use text::cut_words;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::task::record_failure;
use crate::alias_write::read_and_recognise;
use crate::context::{Context, Halt};
use crate::{Error, Releases, locks};

const LOOK: Tries = Tries::For(Duration::from_secs(3));
const LOCKS_AT_ONCE: usize = 50;

/// Only a person's rollback of a release that landed can be refused. A stack whose rollback fails is stuck, and a stuck
/// release is half undone already.
pub(super) async fn may_be_refused(context: &Context<'_>) -> Result<bool, Halt> {
    let (Plan::Restore { release, .. }, None) = (context.plan, &context.release.owner) else {
        return Ok(false);
    };
    let undone = context.journal().get(&keys::release(release)).await?;
    Ok(!context.plan.is_forced()
        && undone.is_some_and(|undone| undone.ending == Some(Ending::Released)))
}

/// Fails if an alias has moved since the release. One that cannot be read now is left to the rounds that follow.
pub(super) async fn refuse_if_moved(
    context: &Context<'_>,
    target: &mut Target,
) -> Result<(), Halt> {
    let Plan::Restore {
        release: undone, ..
    } = context.plan
    else {
        return Ok(());
    };
    let looks = target.changes.iter_mut().map(|change| async move {
        let Ok(function) = context.aws.function_with(&change.alias, LOOK).await else {
            return Ok(());
        };
        if look(&function, change, false).await != Ok(false) {
            return Ok(());
        }
        Err(refusal(context.releases, undone, &function, change)
            .await?
            .into())
    });
    join_all(looks).await.into_iter().collect()
}

pub(super) async fn refusal(
    releases: &Releases,
    undone: &str,
    function: &Function,
    change: &AliasChange,
) -> Result<Failure, Error> {
    let (alias, now) = (
        &change.alias.name,
        change
            .before()
            .map_or("deleted".to_owned(), Routing::to_string),
    );
    let failure = Failure::new(
        FailureCode::Moved,
        format_args!("alias {alias} has been changed since (now {now})"),
    );
    Ok(failure
        .about(function)
        .advise(advice(releases, undone, change).await?))
}

/// Says who moved the alias, and so what to do about it.
async fn advice(releases: &Releases, undone: &str, change: &AliasChange) -> Result<String, Error> {
    if let Some(holder) = locks::running_holder(releases.journal(), &change.alias).await? {
        return Ok(format!(
            "Release {0} is moving it. Stop that first: lambda-release abort {0}",
            holder.id
        ));
    }
    let (
        AliasId {
            place,
            function,
            name,
        },
        undone,
    ) = (&change.alias, releases.status(undone).await?);
    for entry in releases
        .journal()
        .list_last(&keys::history(place, function), 100)
        .await?
    {
        if entry.alias == *name
            && entry.started > undone.started
            && entry.to.as_ref() == change.before()
            && releases.status(&entry.release).await?.ending != Some(Ending::RolledBack)
        {
            return Ok(format!(
                "Roll back the later release first: lambda-release rollback {}",
                entry.release
            ));
        }
    }
    Ok(
        "No release did that, so ask whoever moved it. To take it back all the same, add --force"
            .to_owned(),
    )
}

/// Reads the alias, and returns whether it is as the release left it, or already back. If it is neither, it is
/// left to whoever moved it, unless the rollback is `forced`.
pub(crate) async fn look(
    function: &Function,
    change: &mut AliasChange,
    forced: bool,
) -> Result<bool, Failure> {
    let Purpose::Restore { from, to } = change.purpose.clone() else {
        return Ok(true);
    };
    let reading = read_and_recognise(function, change, &[from, vec![to]].concat()).await?;
    let is_ours = reading.is_ours();
    let alias = reading.alias;
    if alias.is_none() && !is_ours {
        // A function that is gone has not been moved by anyone.
        function
            .describe(None)
            .await
            .map_err(|error| match error.fault() {
                Some(Fault::NotFound) => {
                    Failure::new(FailureCode::NotFound, "the function has been deleted")
                }
                _ => error.into(),
            })?;
    }
    change.find(alias);
    if !is_ours && !forced {
        change.undo = Some(UndoResult::TakenOver(change.before().cloned()));
    }
    Ok(is_ours)
}

/// Locks each alias that has no destination yet, and gives it one. An `Err` is the journal's.
pub(super) async fn choose_all(
    context: &Context<'_>,
    target: &mut Target,
    tries: Tries,
) -> Result<(), Halt> {
    let open = target
        .changes
        .iter_mut()
        .filter(|change| change.choice == Choice::Open);
    let slots = &Semaphore::new(LOCKS_AT_ONCE);
    let choices = open.map(|change| async move {
        match Box::pin(choose(context, change, tries, slots)).await {
            Ok(destination) => {
                change.choice = Choice::Made(destination);
                change
                    .undo
                    .take_if(|result| !matches!(result, UndoResult::TakenOver(_)));
            }
            Err(Halt::Failed(failure)) => record_failure(context.release, change, &failure),
            Err(halt) => return Err(halt),
        }
        Ok(())
    });
    let outcomes = join_all(choices).await;
    target.prepared = true;
    outcomes.into_iter().collect()
}

async fn choose(
    context: &Context<'_>,
    change: &mut AliasChange,
    tries: Tries,
    slots: &Semaphore,
) -> Result<Destination, Halt> {
    let locked = {
        let _slot = slots.acquire().await;
        let lock = locks::lock(context, &change.alias);
        let silent = || {
            Failure::new(
                FailureCode::Unavailable,
                "its lock cannot be taken: the journal does not answer",
            )
            .into()
        };
        timeout(tries.limit(), lock)
            .await
            .unwrap_or_else(|_| Err(silent()))
    };
    let record = match locked {
        Ok(Ok(record)) => record,
        Ok(Err(held)) if context.plan.unclaims() => return Err(held.failure.into()),
        // Whoever holds it may be taking it to the same place.
        Ok(Err(held)) => {
            let alias = context
                .aws
                .function_with(&change.alias, tries)
                .await?
                .alias(&change.alias.name)
                .await?;
            let routing = alias.as_ref().map(|alias| alias.routing.clone());
            if !matches!(&change.purpose, Purpose::Restore { to, .. } if *to == routing) {
                return Err(held.failure.into());
            }
            change.find(alias);
            return Ok(Destination::Keep);
        }
        Err(halt) => return Err(halt),
    };
    let shared = record
        .claims
        .iter()
        .any(|claim| Some(claim) != context.release.owner.as_ref());
    if context.plan.unclaims() && record.created_by_resource && !shared && !record.claims.is_empty()
    {
        return remove(context, change, tries).await;
    }
    let Purpose::Restore { to, .. } = change.purpose.clone() else {
        return Ok(Destination::Keep);
    };
    let function = context.aws.function_with(&change.alias, tries).await?;
    if !change.tracked.is_read() {
        match look(&function, change, context.plan.is_forced()).await {
            // Nothing of the release is left in a function that is gone, and a stack could never get past it.
            Err(gone) if gone.code == FailureCode::NotFound && context.release.owner.is_some() => {
                change.undo = Some(UndoResult::TakenOver(None));
            }
            looked => _ = looked?,
        }
    }
    if change.settings.provisioned_concurrency.is_some() && change.before().is_some() {
        let found = function.concurrency(&change.alias.name).await?;
        change.find_concurrency(found.map_or(0, |found| found.requested));
    }
    Ok(match to {
        _ if change.is_taken_over() => Destination::Keep,
        None if shared => Destination::Keep,
        None => Destination::Delete,
        Some(routing) => Destination::Point(routing),
    })
}

/// A claim outlives its account's place in a fleet, and a closed account must not block a stack's deletion.
async fn remove(
    context: &Context<'_>,
    change: &mut AliasChange,
    tries: Tries,
) -> Result<Destination, Halt> {
    match context.aws.function_with(&change.alias, tries).await {
        Err(error) if matches!(error.fault(), None | Some(Fault::Denied)) => {
            let left = format!(
                "{}: alias {} was left: {error}",
                context.label(change),
                change.alias.name
            );
            change.warning = Some(cut_words(&left, 250));
            Ok(Destination::Keep)
        }
        function => {
            change.find(function?.alias(&change.alias.name).await?);
            Ok(Destination::Delete)
        }
    }
}
