//! Notices an alias that someone else has moved while the release waited.

use std::time::Duration;

use model::{AliasChange, Failure, FailureCode, Routing, Target};
use operations::Tries;

use crate::alias_write::{observe, warm_up_failure};
use crate::context::{Context, Halt, side_by_side};
use crate::dependencies::dependencies_of_movers;
use crate::schedule;

const EVERY: Duration = Duration::from_secs(40);
/// An alias that cannot be read in a wait is read again in the next look, and at the end.
const GLANCE: Tries = Tries::Once(Duration::from_secs(3));

/// Whether this round of a wait reads the aliases.
pub(crate) fn is_due(context: &Context<'_>) -> bool {
    let release = context.release;
    let due = release.watch.aliases_read_at.unwrap_or(release.since) + EVERY;
    // It waits for a person, or the judge waits for more calls.
    let is_open_ended = release.gate().is_some() || release.held_up_by.is_some();
    let goes_on = is_open_ended || context.now() < schedule::wait_ends(release, context.traffic());
    let is_under_way = release.visited > 0;
    is_under_way || (goes_on && context.now() >= due)
}

pub(crate) async fn look(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let only_if_moved = |outcome: Result<(), Failure>| match outcome {
        Err(moved) if moved.code == FailureCode::Moved => Err(moved.into()),
        Ok(()) | Err(_) => Ok(()),
    };
    let looks = watched(context, target)
        .map(|change| async move { only_if_moved(check(context, change, GLANCE).await) });
    side_by_side(looks).await
}

/// The last look, which must succeed.
pub(crate) async fn verify(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let reads = watched(context, target).map(|change| async move {
        check(context, change, Tries::Patient).await?;
        if !change.moves_traffic() || !change.concurrency.may_exist() {
            return Ok(());
        }
        let function = context.aws.function_of(&change.alias).await?;
        let concurrency = function.concurrency(&change.alias.name).await?;
        match concurrency.and_then(|concurrency| concurrency.failure) {
            Some(reason) => Err(warm_up_failure(&function, change, &reason).into()),
            None => Ok(()),
        }
    });
    side_by_side(reads).await
}

/// The aliases that the release writes, and of those that stay, the ones that a moving function depends on.
fn watched<'a>(
    context: &Context<'_>,
    target: &'a mut Target,
) -> impl Iterator<Item = &'a mut AliasChange> {
    let dependencies = dependencies_of_movers(context.plan.selection(), &target.changes);
    let changes = target.changes.iter_mut().enumerate();
    changes.filter_map(move |(index, change)| {
        let is_needed = dependencies
            .iter()
            .any(|dependency| dependency.needed == index);
        let is_watched = if change.stays {
            is_needed
        } else {
            change.is_managed()
        };
        if is_watched { Some(change) } else { None }
    })
}

async fn check(
    context: &Context<'_>,
    change: &mut AliasChange,
    tries: Tries,
) -> Result<(), Failure> {
    let function = context.aws.function_with(&change.alias, tries).await?;
    if !change.stays {
        observe(&function, change).await?;
        return Ok(());
    }
    // Others may move an alias that stays, as long as they do not take it back.
    let found = function
        .alias(&change.alias.name)
        .await?
        .map(|alias| alias.routing);
    let number = |routing: Option<&Routing>| {
        routing.map(|routing| routing.busiest().parse().unwrap_or(u64::MAX))
    };
    if number(found.as_ref()) >= number(change.before()) {
        return Ok(());
    }
    let now = found.map_or("deleted".to_owned(), |routing| routing.to_string());
    let message = format!(
        "alias {} went back (now {now}), and a function that this release moves depends on it",
        change.alias.name
    );
    Err(Failure::new(FailureCode::Moved, message).about(function))
}
