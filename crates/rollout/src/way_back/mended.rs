//! Whether a stuck release has been put right since, by a rollback, by a later release or by hand.

use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{AliasChange, Purpose, Release, Routing, UndoResult};
use operations::{Aws, Tries};

use super::task::is_back;
use crate::schedule::{self, BATCH};
use crate::{Error, Releases};

const LOOK: Tries = Tries::For(Duration::from_secs(5));

/// What a stuck release failed to do with an alias.
struct Unfinished<'a> {
    goal: Option<&'a Routing>,
    concurrency: Option<u32>,
    /// The routings that the alias was to leave.
    away_from: Vec<Option<Routing>>,
}

/// An alias that cannot be read counts as not mended.
pub async fn is_mended(aws: &Aws, releases: &Releases, release: &Release) -> Result<bool, Error> {
    for batch in schedule::batches(release.targets()) {
        let targets = releases.targets(&release.id, batch).await?;
        let changes = targets.iter().flat_map(|target| &target.changes);
        let stuck = changes.filter(|change| !is_back(release, change));
        let looks = stream::iter(stuck).map(async |change| {
            let record = releases.journal().get(&keys::alias(&change.alias)).await?;
            let is_settled_later =
                record.is_some_and(|record| record.settled_by > Some(release.started));
            Ok::<_, Error>(
                is_settled_later || is_clear(aws, release, change).await.unwrap_or_default(),
            )
        });
        let looks = pin!(looks.buffer_unordered(BATCH as usize));
        if !looks.try_all(async |is_mended| is_mended).await? {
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
    let Some(Unfinished {
        goal,
        concurrency,
        mut away_from,
    }) = unfinished(release, change)
    else {
        return Ok(false);
    };
    if goal == Some(&alias.routing) {
        let Some(wanted) = concurrency else {
            return Ok(true);
        };
        let found = function.concurrency(&change.alias.name).await?;
        return Ok(found.map_or(0, |found| found.requested) == wanted);
    }
    away_from.extend(change.tracked.possible());
    let now = Some(alias.routing.clone());
    let is_untouched = away_from.contains(&now) || change.undo == Some(UndoResult::TakenOver(now));
    let left_versions = away_from.iter().flatten().flat_map(Routing::versions);
    let mut bad_versions =
        left_versions.filter(|version| !goal.is_some_and(|goal| goal.uses(version)));
    let serves_a_bad_version = bad_versions.any(|version| alias.routing.uses(version));
    Ok(!is_untouched && !serves_a_bad_version)
}

/// `None` if the alias was to be deleted.
fn unfinished<'a>(release: &Release, change: &'a AliasChange) -> Option<Unfinished<'a>> {
    if !release.course.is_way_back() {
        return Some(Unfinished {
            goal: change.before(),
            concurrency: change.concurrency.to_restore(),
            away_from: vec![change.after().cloned()],
        });
    }
    let Purpose::Restore { from, to } = &change.purpose else {
        return None;
    };
    Some(Unfinished {
        goal: to.as_ref(),
        concurrency: change.settings.provisioned_concurrency,
        away_from: from.clone(),
    })
}
