//! `KeepVersions`: deletes old versions that nothing uses. A failure is only a warning.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use model::{AliasChange, Counts, Failure, FailureCode, Target};
use text::cut_words;

use crate::context::{Context, Halt};
use crate::locks::spared_versions;

/// Few, as pruning shares its quota with every deployment in the account.
const SIDE_BY_SIDE: usize = 4;
/// After this many versions in a row that met an outage, the rest would only meet it too.
const OUTAGES: usize = 3;
const FINISHED: u64 = u64::MAX;
const WARNING_BYTES: usize = 250;

pub(crate) async fn prune(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let mut functions = HashSet::new();
    let first_of_each_function = target.changes.iter_mut().filter(|change| {
        let function = (change.alias.place.clone(), change.alias.function.clone());
        functions.insert(function)
    });
    let unfinished = first_of_each_function.filter(|change| change.pruning.below != FINISHED);
    let runs = unfinished.map(|change| async move {
        match prune_function(context, change).await {
            Err(Halt::Failed(failure)) => warn(change, &failure),
            other => other?,
        }
        change.pruning.below = FINISHED;
        Ok(())
    });
    let outcomes: Vec<_> = stream::iter(runs)
        .buffer_unordered(SIDE_BY_SIDE)
        .collect()
        .await;
    outcomes.into_iter().collect()
}

async fn prune_function(context: &Context<'_>, change: &mut AliasChange) -> Result<(), Halt> {
    context.check_time()?;
    let keep = context
        .traffic()
        .keep_versions
        .map_or(usize::MAX, |keep| keep as usize);
    let function = context.aws.function_of(&change.alias).await?;
    let alias = change.alias.clone();
    let spared = async || {
        let spared = spared_versions(context.journal(), &alias.place, &alias.function).await?;
        let locked = || {
            Halt::failed(
                FailureCode::Locked,
                &function,
                "not pruned, as another release has locked it",
            )
        };
        spared.ok_or_else(locked)
    };
    let mut old = function.old_versions(keep, &spared().await?).await?;
    old.retain(|version| *version >= change.pruning.below);
    let mut outages = 0;
    for version in old {
        // Another release may have started, or come and gone, since the listing.
        let is_needed = async || Ok(spared().await?.contains(&version));
        match function.delete_version(version, is_needed).await {
            Ok(deleted) => {
                change.pruning.deleted += u32::from(deleted);
                outages = 0;
            }
            Err(Halt::Failed(failure))
                if failure.code != FailureCode::Locked && outages < OUTAGES =>
            {
                outages += usize::from(failure.may_pass());
                warn(change, &failure);
            }
            Err(halt) => return Err(halt),
        }
        change.pruning.below = version + 1;
        context.check_time()?;
    }
    Ok(())
}

/// The first warning stands.
fn warn(change: &mut AliasChange, failure: &Failure) {
    if change.warning.is_none() {
        change.warning = Some(cut_words(&failure.to_string(), WARNING_BYTES));
    }
}

pub(crate) fn count(counts: &mut Counts, target: &Target) {
    for change in &target.changes {
        counts.pruned += change.pruning.deleted;
        if let Some(warning) = &change.warning {
            counts.warnings.push_new(warning.clone());
        }
    }
}
