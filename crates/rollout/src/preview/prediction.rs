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
    let versions = function.versions().await?;
    let newest = versions.last().and_then(Version::number);
    let has_same_code = versions.last().map(Version::code_sha256) == Some(deployed.code_sha256());
    if has_same_code && let Some(number) = newest {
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

/// The versions that pruning would try to delete once `changes`, all of one function, have landed.
pub(super) async fn old_versions(
    function: &Function,
    journal: &Journal,
    keep: u32,
    changes: &[PreviewedChange],
) -> Result<Vec<u64>, Halt> {
    let spared = spared_versions(journal, changes).await?;
    let publishes = changes.iter().any(|previewed| previewed.effects.publishes);
    // The version that is still to be published will be one of those kept.
    let keep = (keep as usize).saturating_sub(usize::from(publishes));
    Ok(function.old_versions(keep, &spared).await?)
}

/// The versions that the journal will want kept.
async fn spared_versions(
    journal: &Journal,
    changes: &[PreviewedChange],
) -> Result<BTreeSet<u64>, Halt> {
    let alias = &changes[0].change.alias;
    let changes = || changes.iter().map(|previewed| &previewed.change);
    let mut versions = Vec::new();
    let aliases = keys::aliases(&alias.place, &alias.function);
    let records = journal.list(&aliases).await?;
    for record in &records {
        versions.extend(record.held_versions());
        // An alias that moves forgets what it left before. What it leaves now is still in use, so needs no sparing here.
        let name = keys::alias_name(record);
        let moves = changes().any(|change| change.alias.name == name && change.moves_traffic());
        if !moves {
            versions.extend(record.left.iter().flat_map(Routing::versions));
        }
    }
    for change in changes() {
        versions.extend(change.after().into_iter().flat_map(Routing::versions));
    }
    let numbers = versions.iter().filter_map(|version| version.parse().ok());
    let mut spared: BTreeSet<u64> = numbers.collect();
    let claimable = keys::versions(&alias.place, &alias.function);
    for record in journal.list(&claimable).await? {
        if !record.claims.is_empty() {
            spared.extend(keys::version_number(&record));
        }
    }
    Ok(spared)
}
