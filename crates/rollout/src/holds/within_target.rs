//! What a hold means for the other functions of its target, once every new version is known.

use journal::{Journal, keys};
use model::{AliasChange, AliasId, Held, Selection};
use operations::Aws;

use super::meeting::{keep_back_or_refuse, refusal};
use crate::context::Halt;
use crate::dependencies::dependencies_of_movers;

/// Frees each neighbour or keeps it back, and refuses to move anything that depends on a function which is kept back.
pub(crate) async fn settle(
    aws: &Aws,
    journal: &Journal,
    selection: &Selection,
    changes: &mut [AliasChange],
    needs_aliases: bool,
) -> Result<(), Halt> {
    for index in 0..changes.len() {
        let Some(held) = changes[index].held.clone() else {
            continue;
        };
        let Some(leader) = &held.with else { continue };
        let is_bound = match changes.iter().find(|change| change.alias == *leader) {
            Some(in_this_release) => in_this_release.held.is_some(),
            None => is_still_rejected(journal, leader, &held).await?,
        };
        if is_bound {
            keep_back_or_refuse(aws, &mut changes[index], held, needs_aliases)?;
        } else {
            changes[index].held = None;
        }
    }
    for dependency in dependencies_of_movers(selection, changes) {
        let needed = &changes[dependency.needed];
        if let Some(held) = &needed.held {
            let obstacle = format!(
                "{}, which would move, depends on it",
                changes[dependency.mover].key
            );
            return Err(refusal(aws, &needed.alias, held, &obstacle).into());
        }
    }
    Ok(())
}

/// Whether the alias that a neighbour went back with has had neither a fix nor an `unhold` since.
pub(super) async fn is_still_rejected(
    journal: &Journal,
    leader: &AliasId,
    held: &Held,
) -> journal::Result<bool> {
    let Some(record) = journal.get(&keys::alias(leader)).await? else {
        return Ok(false);
    };
    Ok(record
        .holds
        .iter()
        .any(|hold| hold.rollback == held.rollback && !hold.replaced))
}
