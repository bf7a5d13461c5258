//! Gives back a target's locks, recording with each what the release did, and counts the outcome.

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{
    AliasChange, AliasRecord, Choice, Counts, Destination, Expected, HistoryEntry, Kind, Purpose,
    Release, Routing, Target, UndoResult,
};

use crate::context::{Context, Halt};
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
    let locked = stream::iter(target.changes.iter().filter(|change| !change.unlocked));
    locked
        .map(|change| unlock_alias(context, change))
        .buffer_unordered(SIDE_BY_SIDE)
        .try_collect()
        .await
}

pub(crate) async fn unlock_early(
    context: &Context<'_>,
    change: &mut AliasChange,
) -> Result<(), Halt> {
    unlock_alias(context, change).await?;
    change.unlocked = true;
    Ok(())
}

/// The lock goes last, so that while it is held the rest can be done again.
async fn unlock_alias(context: &Context<'_>, change: &AliasChange) -> Result<(), Halt> {
    let (release, journal, alias) = (context.release, context.journal(), &change.alias);
    let claim = if release.failure().is_some()
        || (release.course.is_way_back() && !is_back(release, change))
    {
        Claim::Leave
    } else if release.kind == Kind::Release {
        Claim::Add
    } else if context.plan.unclaims() || change.choice == Choice::Made(Destination::Delete) {
        Claim::Drop
    } else {
        Claim::Leave
    };
    let claimed = async {
        match (&release.owner, claim) {
            (Some(owner), Claim::Add) => journal
                .put_once(&keys::claim(owner, alias), alias)
                .await
                .map(drop),
            (Some(owner), Claim::Drop) => journal.delete(&keys::claim(owner, alias)).await,
            (None, _) | (_, Claim::Leave) => Ok(()),
        }
    };
    let noted = async {
        if !change.moves_traffic() {
            return Ok(false);
        }
        let entry = HistoryEntry {
            release: release.id.clone(),
            kind: release.kind,
            started: release.started,
            alias: alias.name.clone(),
            from: change.before().cloned(),
            to: change.after().cloned(),
        };
        journal
            .put_once(
                &keys::history_entry(alias, release.started, &release.id),
                &entry,
            )
            .await
    };
    tokio::try_join!(claimed, noted)?;
    let give_back = |record: &mut AliasRecord| give_back(record, release, change, claim);
    Ok(journal.modify(&keys::alias(alias), give_back).await?)
}

fn give_back(record: &mut AliasRecord, release: &Release, change: &AliasChange, claim: Claim) {
    if record
        .holder
        .take_if(|holder| *holder == release.id)
        .is_none()
    {
        return;
    }
    if change.now() != change.before() || !change.tracked.unconfirmed().is_empty() {
        record.left = change.before().cloned().filter(|_| change.now().is_some());
        if change.before().is_none() || change.now().is_none() {
            record.created_by_resource = change.now().is_some() && release.owner.is_some();
        }
    }
    if change.tracked.is_read() {
        note_outcome(record, release, change);
    }
    match (&release.owner, claim) {
        (Some(owner), Claim::Add) => drop(record.claims.insert(owner.clone())),
        (Some(owner), Claim::Drop) => drop(record.claims.remove(owner)),
        (None, _) | (_, Claim::Leave) => {}
    }
}

/// Keeps what `status` compares with, and what later releases must respect.
fn note_outcome(record: &mut AliasRecord, release: &Release, change: &AliasChange) {
    let (now, landed) = (
        change.now(),
        release.failure().is_none() && (!release.course.is_way_back() || is_back(release, change)),
    );
    let differs = record
        .expected
        .as_ref()
        .is_none_or(|expected| expected.routing.as_ref() != now);
    // A release that wrote nothing and failed does not make the alias as it found it the expected one.
    if now != change.before() || change.undo.is_some() || (landed && differs) {
        let main = |routing: Option<&Routing>| routing.map(|routing| routing.version.clone());
        let own = change
            .code_sha256
            .clone()
            .filter(|_| main(change.after()) == main(now));
        let earlier = record
            .expected
            .take()
            .filter(|expected| main(expected.routing.as_ref()) == main(now));
        let code_sha256 = own.or(earlier.and_then(|expected| expected.code_sha256));
        record.expected = Some(Expected {
            release: release.id.clone(),
            routing: now.cloned(),
            code_sha256,
        });
        record.unfrozen_by = None;
    }
    let is_rollback = matches!(change.purpose, Purpose::Restore { .. });
    // A release that merely finds the alias where a stuck one left it has mended nothing.
    if landed && (now != change.before() || is_rollback) {
        record.settled_by = Some(release.started);
    }
    if let Purpose::Restore { from, to } = &change.purpose
        && release.owner.is_none()
        && release.course.is_way_back()
        && !change.is_taken_over()
    {
        let left = from
            .iter()
            .flatten()
            .chain(change.before())
            .flat_map(Routing::versions);
        // `$LATEST` is other code tomorrow.
        left.filter(|version| version.parse::<u64>().is_ok())
            .for_each(|version| record.hold(version, &release.id));
        to.iter().for_each(|to| record.lift_holds(to));
    }
    if let Some(now) = now.filter(|_| landed && !release.automatic) {
        record.lift_holds(now);
    }
}

pub(crate) fn count(context: &Context<'_>, counts: &mut Counts, target: &Target) {
    let release = context.release;
    for change in &target.changes {
        let (function, alias) = (context.label(change), &change.alias.name);
        let went_back = release.failure().is_some() || release.course.is_way_back();
        change
            .warning
            .iter()
            .for_each(|warning| counts.warnings.push(warning.clone()));
        if went_back && !is_back(release, change) {
            counts.problems.push(format!(
                "{function} alias {alias} {}",
                whereabouts(release, change)
            ));
        } else if change.is_taken_over() {
            // The failure names the alias that it is about.
            if release
                .failure()
                .is_none_or(|failure| failure.subject.as_ref() != Some(&function))
            {
                counts.warnings.push(format!(
                    "{function} alias {alias} {}",
                    whereabouts(release, change)
                ));
            }
        } else if release.failure().is_none() && change.moves_traffic() {
            counts.moved += 1;
            if went_back {
                counts.restored.push(match change.after() {
                    Some(routing) => format!("{function}:{alias} to {routing}"),
                    None => format!("{function}:{alias} deleted"),
                });
            }
        } else if release.failure().is_some() && change.undo == Some(UndoResult::Restored) {
            counts.restored.push(function);
        }
    }
}

fn whereabouts(release: &Release, change: &AliasChange) -> String {
    let on = |routing: Option<&Routing>| {
        routing.map_or("absent".to_owned(), |routing| format!("on {routing}"))
    };
    let cause = match &change.undo {
        Some(UndoResult::TakenOver(theirs)) => {
            return format!("is {}, as someone else left it", on(theirs.as_ref()));
        }
        Some(UndoResult::Refused(reason) | UndoResult::Retrying(reason)) => reason,
        Some(UndoResult::Restored) => "its provisioned concurrency is still warming up",
        None => "no attempt to put it back is on record",
    };
    let (mut states, was) = match &change.purpose {
        Purpose::Restore { from, to } if !change.tracked.is_read() => (from.clone(), to.as_ref()),
        Purpose::Restore { to, .. } if release.course.is_way_back() => {
            (change.tracked.possible(), to.as_ref())
        }
        Purpose::Stay if release.course.is_way_back() => {
            return format!("is still there ({cause})");
        }
        Purpose::Advance | Purpose::Restore { .. } | Purpose::Stay => {
            (change.tracked.possible(), change.before())
        }
    };
    states.reverse();
    states.dedup();
    let states: Vec<_> = states.iter().map(|state| on(state.as_ref())).collect();
    format!("is {} and was {} ({cause})", states.join(" or "), on(was))
}
