//! Notices an alias that someone else has moved while the release waited.

use std::time::Duration;

use model::{AliasChange, FailureCode, Target};
use operations::Tries;

use crate::alias_write::{observe, warm_up_failure};
use crate::context::{Context, Halt, side_by_side};
use crate::schedule;

const EVERY: Duration = Duration::from_secs(40);
/// An alias that cannot be read in a wait is read again in the next look, and at the end.
const GLANCE: Tries = Tries::Once(Duration::from_secs(3));

/// Whether this round of a wait reads the aliases.
pub(crate) fn is_due(context: &Context<'_>) -> bool {
    let release = context.release;
    let due = release.watch.aliases_read_at.unwrap_or(release.since) + EVERY;
    // It waits for a person, or the judge waits for more calls.
    let open_ended = release.gate().is_some() || release.held_up_by.is_some();
    let goes_on = open_ended || context.now() < schedule::wait_ends(release, context.traffic());
    release.visited > 0 || (goes_on && context.now() >= due)
}

pub(crate) async fn look(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let looks = managed(target).map(|change| async move {
        let Ok(function) = context.aws.function_with(&change.alias, GLANCE).await else {
            return Ok(());
        };
        match observe(&function, change).await {
            Err(moved) if moved.code == FailureCode::Moved => Err(moved.into()),
            Ok(_) | Err(_) => Ok(()),
        }
    });
    side_by_side(looks).await
}

/// The last look, which must succeed.
pub(crate) async fn verify(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let reads = managed(target).map(|change| async move {
        let function = context.aws.function_of(&change.alias).await?;
        observe(&function, change).await?;
        if change.moves_traffic()
            && (change.concurrency.found > 0 || change.concurrency.is_written())
            && let Some(reason) = function
                .concurrency(&change.alias.name)
                .await?
                .and_then(|it| it.failure)
        {
            return Err(warm_up_failure(&function, change, &reason).into());
        }
        Ok(())
    });
    side_by_side(reads).await
}

fn managed(target: &mut Target) -> impl Iterator<Item = &mut AliasChange> {
    target
        .changes
        .iter_mut()
        .filter(|change| change.is_managed())
}
