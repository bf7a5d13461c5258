//! Whether a stuck release has been put right since, by a rollback, by a later release or by hand.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{AliasChange, Purpose, Release, Routing, UndoResult};
use operations::{Aws, Tries};

use super::is_back;
use crate::schedule::BATCH;
use crate::{Error, Releases};

const LOOK: Tries = Tries::For(Duration::from_secs(5));

/// An alias that cannot be read counts as not mended.
pub async fn is_mended(aws: &Aws, releases: &Releases, release: &Release) -> Result<bool, Error> {
    let end = release.targets().end;
    for first in (0..end).step_by(BATCH as usize) {
        let targets = releases
            .targets(&release.id, first..end.min(first + BATCH))
            .await?;
        let stuck = targets
            .iter()
            .flat_map(|target| &target.changes)
            .filter(|change| !is_back(release, change));
        let looks = stream::iter(stuck).map(async |change| {
            let record = releases.journal().get(&keys::alias(&change.alias)).await?;
            let settled_later =
                record.is_some_and(|record| record.settled_by > Some(release.started));
            Ok::<_, Error>(
                settled_later || is_clear(aws, release, change).await.unwrap_or_default(),
            )
        });
        if !pin!(looks.buffer_unordered(BATCH as usize))
            .try_all(async |mended| mended)
            .await?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the alias is now where it was to go back to, or has otherwise been taken off what the release left it on.
async fn is_clear(aws: &Aws, release: &Release, change: &AliasChange) -> operations::Result<bool> {
    let function = aws.function_with(&change.alias, LOOK).await?;
    let Some(alias) = function.alias(&change.alias.name).await? else {
        return Ok(true);
    };
    let (goal, concurrency, mut away) = match &change.purpose {
        Purpose::Restore { from, to } if release.is_way_back() => (
            to.as_ref(),
            change.settings.provisioned_concurrency,
            from.clone(),
        ),
        Purpose::Stay if release.is_way_back() => return Ok(false),
        Purpose::Advance | Purpose::Restore { .. } | Purpose::Stay => {
            let concurrency = change
                .concurrency
                .is_written()
                .then_some(change.concurrency.found);
            (change.before(), concurrency, vec![change.after().cloned()])
        }
    };
    if goal == Some(&alias.routing) {
        let Some(wanted) = concurrency else {
            return Ok(true);
        };
        return Ok(function
            .concurrency(&change.alias.name)
            .await?
            .map_or(0, |it| it.requested)
            == wanted);
    }
    away.extend(change.tracked.possible());
    let untouched = away.contains(&Some(alias.routing.clone()))
        || change.undo == Some(UndoResult::TakenOver(Some(alias.routing.clone())));
    let good: BTreeSet<_> = goal.into_iter().flat_map(Routing::versions).collect();
    let mut bad = away
        .iter()
        .flatten()
        .flat_map(Routing::versions)
        .filter(|version| !good.contains(version));
    Ok(!untouched && !bad.any(|bad| alias.routing.versions().any(|version| version == bad)))
}
