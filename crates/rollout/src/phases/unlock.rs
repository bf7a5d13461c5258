//! Gives back a target's locks, recording with each what the release did.

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{
    AliasChange, AliasRecord, Choice, Course, Destination, Expected, HistoryEntry, HoldRule,
    Purpose, Release, Routing, Source, Target,
};

use crate::analysis::after_landing;
use crate::context::{Context, Halt};
use crate::holds::HoldEdit;
use crate::way_back::is_back;

const SIDE_BY_SIDE: usize = 100;

/// What the release does about its owner's claim on an alias.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Add,
    Drop,
    Leave,
}

pub(crate) async fn unlock(context: &Context<'_>, target: &Target) -> Result<(), Halt> {
    after_landing::begin(context, target).await?;
    let unfinished = target.changes.iter().filter(|change| !change.unlocked);
    let unlocks =
        stream::iter(unfinished).map(|change| unlock_alias(context, &target.hold_rule, change));
    unlocks.buffer_unordered(SIDE_BY_SIDE).try_collect().await
}

/// For an alias that is back while others are still being tried.
pub(crate) async fn unlock_early(
    context: &Context<'_>,
    rule: &HoldRule,
    change: &mut AliasChange,
) -> Result<(), Halt> {
    unlock_alias(context, rule, change).await?;
    change.unlocked = true;
    Ok(())
}

/// The lock goes last, so that while the release has it the rest can be done again.
async fn unlock_alias(
    context: &Context<'_>,
    rule: &HoldRule,
    change: &AliasChange,
) -> Result<(), Halt> {
    let release = context.release;
    let claim = claim_of(context, change);
    tokio::try_join!(
        list_claim(context, change, claim),
        add_to_history(context, change)
    )?;
    let holds = HoldEdit::of(context, rule, change).await;
    let close = |record: &mut AliasRecord| {
        let had_lock = record.unlock(&release.id);
        // A rollback that another release kept from its lock has rejected the code all the same.
        if had_lock || (!holds.is_empty() && change.choice != Choice::Made(Destination::Delete)) {
            holds.apply(record);
        }
        if had_lock || change.stays {
            note_claim(record, release, claim);
        }
        if had_lock || (change.stays && is_untouched_since(record, release)) {
            note_move(record, release, change);
            note_outcome(record, release, change);
        }
    };
    Ok(context
        .journal()
        .modify(&keys::alias(&change.alias), close)
        .await?)
}

/// Whether the release has done all that it set out to do with the alias.
fn has_landed(release: &Release, change: &AliasChange) -> bool {
    match release.course {
        Course::Forward => true,
        Course::RollingBack | Course::Removing => is_back(release, change),
        Course::Undoing(_) | Course::Refused(_) => false,
    }
}

fn is_untouched_since(record: &AliasRecord, release: &Release) -> bool {
    record.holder.is_none() && record.settled_by <= Some(release.started)
}

fn claim_of(context: &Context<'_>, change: &AliasChange) -> Claim {
    if !has_landed(context.release, change) {
        Claim::Leave
    } else if context.release.course == Course::Forward {
        Claim::Add
    } else if context.plan.unclaims() || change.choice == Choice::Made(Destination::Delete) {
        Claim::Drop
    } else {
        Claim::Leave
    }
}

/// Keeps the resource's own list of its claims.
async fn list_claim(
    context: &Context<'_>,
    change: &AliasChange,
    claim: Claim,
) -> journal::Result<()> {
    let Some(owner) = &context.release.owner else {
        return Ok(());
    };
    let key = keys::claim(owner, &change.alias);
    match claim {
        Claim::Add => context
            .journal()
            .put_once(&key, &change.alias)
            .await
            .map(drop),
        Claim::Drop => context.journal().delete(&key).await,
        Claim::Leave => Ok(()),
    }
}

fn note_claim(record: &mut AliasRecord, release: &Release, claim: Claim) {
    let Some(owner) = &release.owner else { return };
    match claim {
        Claim::Add => _ = record.claims.insert(owner.clone()),
        Claim::Drop => _ = record.claims.remove(owner),
        Claim::Leave => {}
    }
}

async fn add_to_history(context: &Context<'_>, change: &AliasChange) -> journal::Result<()> {
    if !change.moves_traffic() {
        return Ok(());
    }
    let release = context.release;
    let entry = HistoryEntry {
        release: release.id.clone(),
        kind: release.kind,
        started: release.started,
        alias: change.alias.name.clone(),
        from: change.before().cloned(),
        to: change.after().cloned(),
    };
    let key = keys::history_entry(&change.alias, release.started, &release.id);
    context.journal().put_once(&key, &entry).await?;
    Ok(())
}

/// Keeps what pruning and a later Delete must know.
fn note_move(record: &mut AliasRecord, release: &Release, change: &AliasChange) {
    let may_have_moved =
        change.now() != change.before() || !change.tracked.unconfirmed().is_empty();
    if !may_have_moved {
        return;
    }
    let exists = change.now().is_some();
    record.left = if exists {
        change.before().cloned()
    } else {
        None
    };
    if !exists || change.before().is_none() {
        record.created_by_resource = exists && release.owner.is_some();
    }
}

/// Keeps what `status` compares with, and what later releases must respect.
fn note_outcome(record: &mut AliasRecord, release: &Release, change: &AliasChange) {
    if !change.tracked.is_read() {
        return;
    }
    let landed = has_landed(release, change);
    let moved = change.now() != change.before();
    let is_as_expected = record
        .expected
        .as_ref()
        .is_some_and(|expected| expected.routing.as_ref() == change.now());
    // A release that wrote nothing and failed does not make the alias as it found it the expected one.
    if moved || change.undo.is_some() || (landed && !is_as_expected) {
        record.expected = Some(expected(record.expected.take(), release, change));
        record.unfrozen_by = None;
    }
    let is_rollback = matches!(change.purpose, Purpose::Restore { .. });
    // A release that merely finds the alias where a stuck one left it has mended nothing.
    if landed && (moved || is_rollback) {
        record.settled_by = Some(release.started);
    }
    if release.course == Course::Forward && change.is_managed() {
        record.note_successor(moved);
    }
}

fn expected(earlier: Option<Expected>, release: &Release, change: &AliasChange) -> Expected {
    let main = |routing: Option<&Routing>| routing.map(|routing| routing.version.clone());
    let now = main(change.now());
    let earlier = earlier.filter(|earlier| main(earlier.routing.as_ref()) == now);
    let mut expected = Expected {
        release: release.id.clone(),
        routing: change.now().cloned(),
        code_sha256: earlier
            .as_ref()
            .and_then(|earlier| earlier.code_sha256.clone()),
        version_description: earlier.and_then(|earlier| earlier.version_description),
    };
    if main(change.after()) == now {
        expected.code_sha256 = change.code_sha256.clone().or(expected.code_sha256);
        if change.settings.source == Source::Publish && change.moves_traffic() {
            expected.version_description = change.settings.version_description.clone();
        }
    }
    expected
}
