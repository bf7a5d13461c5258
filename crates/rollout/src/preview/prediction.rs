//! The two phases that a preview cannot run: publishing and pruning.

use std::collections::BTreeSet;

use journal::{Journal, keys};
use model::{AliasChange, Routing};
use operations::{Function, Version};

use super::PreviewedChange;
use crate::choosing::Chooser;
use crate::context::Halt;

/// Points the alias at the version that publishing would return, and says whether that is a new one.
pub(super) async fn publish(chooser: &Chooser<'_>, change: &mut AliasChange) -> Result<bool, Halt> {
    let function = chooser.function;
    let deployed = function.describe(None).await?;
    if !deployed.is_changing() {
        function.check_deployed(&deployed, change.settings.code_sha256.as_deref())?;
    }
    let newest = function.versions().await?.last().and_then(Version::number);
    if let Some(number) = newest {
        // A listing leaves out part of the configuration.
        let newest = function.describe(Some(&number.to_string())).await?;
        // Any update makes a new version. Lambda's times are all in UTC and sort as text.
        let was_updated = deployed.last_modified() > newest.last_modified();
        if !was_updated && deployed.differences(&newest).is_empty() {
            chooser.choose(change, &newest).await?;
            return Ok(false);
        }
    }
    let next = deployed.numbered(newest.unwrap_or(0) + 1);
    chooser.choose(change, &next).await?;
    Ok(true)
}

/// The versions that pruning would delete once `changes`, all of one function, have landed.
pub(super) async fn prune(
    function: &Function,
    journal: &Journal,
    keep: u32,
    changes: &[PreviewedChange],
) -> Result<Vec<u64>, Halt> {
    let alias = &changes[0].change.alias;
    let records = journal
        .list(&keys::aliases(&alias.place, &alias.function))
        .await?;
    let mut left: Vec<&Routing> = records
        .iter()
        .filter_map(|record| record.left.as_ref())
        .collect();
    // An alias that moves forgets what it left before. What it leaves now is still in use, so needs no sparing here.
    for PreviewedChange { change, .. } in changes
        .iter()
        .filter(|previewed| previewed.change.moves_traffic())
    {
        let forgotten = journal
            .get(&keys::alias(&change.alias))
            .await?
            .and_then(|record| record.left.clone());
        if let Some(index) = left
            .iter()
            .position(|routing| Some(*routing) == forgotten.as_ref())
        {
            left.swap_remove(index);
        }
    }
    let spared = left
        .into_iter()
        .chain(
            changes
                .iter()
                .filter_map(|previewed| previewed.change.after()),
        )
        .flat_map(Routing::versions)
        .chain(records.iter().flat_map(|record| record.held_versions()));
    let spared: BTreeSet<u64> = spared.filter_map(|version| version.parse().ok()).collect();
    let unpublished = usize::from(changes.iter().any(|previewed| previewed.effects.publishes));
    let mut pruned = Vec::new();
    for version in function
        .old_versions((keep as usize).saturating_sub(unpublished), &spared)
        .await?
    {
        if !function.is_referenced(version).await? {
            pruned.push(version);
        }
    }
    Ok(pruned)
}
