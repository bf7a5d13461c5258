//! The two phases that a preview cannot run: publishing and pruning.

use std::collections::BTreeSet;

use journal::{Journal, Move, keys};
use model::{Routing, Traffic};
use operations::{Function, Version};

use super::PreviewedMove;
use crate::phases::publish::point_at;
use crate::work::Step;

/// Points the move at the version that publishing would return, and says whether that is a new one.
pub(super) async fn publish(function: &Function, traffic: &Traffic, step: &mut Move) -> Step<bool> {
    let deployed = function.describe(None).await?;
    if !deployed.is_changing() {
        function.check_deployed(&deployed, step.settings.code_sha256.as_deref())?;
    }
    let newest = function.versions().await?.last().and_then(Version::number);
    if let Some(number) = newest {
        // A listing leaves out part of the configuration.
        let newest = function.describe(Some(&number.to_string())).await?;
        if deployed.same_as(&newest) && !is_redescribed(&deployed, &newest) {
            return point_at(function, traffic, step, &newest).await.map(|()| false);
        }
    }
    point_at(function, traffic, step, &deployed.numbered(newest.unwrap_or(0) + 1)).await.map(|()| true)
}

/// A new description makes a new version. But a version may have been given its own, so a difference counts only
/// if the function was updated afterwards. Lambda's times are all in UTC and sort as text.
fn is_redescribed(deployed: &Version, newest: &Version) -> bool {
    deployed.description() != newest.description() && deployed.last_modified() > newest.last_modified()
}

/// The versions that pruning would delete once `moves`, all of one function, have landed.
pub(super) async fn prune(
    function: &Function,
    journal: &Journal,
    keep: u32,
    moves: &[PreviewedMove],
) -> Step<Vec<u64>> {
    let alias = &moves[0].step.alias;
    let records = journal.list(&keys::aliases(&alias.place, &alias.function)).await?;
    let mut left: Vec<&Routing> = records.iter().filter_map(|record| record.left.as_ref()).collect();
    // An alias that moves forgets what it left before. What it leaves now is still in use, so needs no sparing here.
    for PreviewedMove { step, .. } in moves.iter().filter(|it| it.step.moves_traffic()) {
        let forgotten = journal.get(&keys::alias(&step.alias)).await?.and_then(|record| record.left.clone());
        if let Some(index) = left.iter().position(|routing| Some(*routing) == forgotten.as_ref()) {
            left.swap_remove(index);
        }
    }
    let spared = left.into_iter().chain(moves.iter().filter_map(|it| it.step.after())).flat_map(Routing::versions);
    let spared: BTreeSet<u64> = spared.filter_map(|version| version.parse().ok()).collect();
    let unpublished = usize::from(moves.iter().any(|it| it.effects.publishes));
    let mut pruned = Vec::new();
    for version in function.old_versions((keep as usize).saturating_sub(unpublished), &spared).await? {
        if !function.is_referenced(version).await? {
            pruned.push(version);
        }
    }
    Ok(pruned)
}
