//! Gives back a target's locks, recording with each what the release did, and counts the outcome.

use futures::{StreamExt, TryStreamExt, stream};
use journal::{AliasRecord, Change, Ending, Fate, HistoryEntry, Kind, Move, Release, Run, Tally, Target, keys};
use model::Routing;
use platform::cut;

use crate::work::{Step, Work};

const SIDE_BY_SIDE: usize = 50;

pub(crate) async fn close(work: &Work<'_>, target: &Target) -> Step {
    stream::iter(&target.moves).map(|step| close_move(work, step)).buffer_unordered(SIDE_BY_SIDE).try_collect().await
}

/// What the release does about its owner's claim on an alias.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Add,
    Drop,
    Leave,
}

/// The lock goes last, so that while it is held the rest can be done again.
async fn close_move(work: &Work<'_>, step: &Move) -> Step {
    let (release, journal) = (work.release, work.journal());
    let claim = match release.kind {
        _ if release.failure.is_some() => Claim::Leave,
        Kind::Release => Claim::Add,
        _ if work.plan.unclaims() || step.change == Some(Change::Delete) => Claim::Drop,
        _ => Claim::Leave,
    };
    match (&release.owner, claim) {
        (Some(owner), Claim::Add) => journal.put(&keys::claim(owner, &step.alias), &step.alias).await?,
        (Some(owner), Claim::Drop) => journal.delete(&keys::claim(owner, &step.alias)).await?,
        _ => {}
    }
    if step.moves_traffic() {
        let entry = HistoryEntry {
            release: release.id.clone(),
            kind: release.kind,
            started: release.started,
            alias: step.alias.name.clone(),
            from: step.before().cloned(),
            to: step.after().cloned(),
        };
        journal.put(&keys::history_entry(&step.alias, release.started, &release.id), &entry).await?;
    }
    Ok(journal.modify(&keys::alias(&step.alias), |record| unlock(record, release, step, claim)).await?)
}

fn unlock(record: &mut AliasRecord, release: &Release, step: &Move, claim: Claim) {
    if record.holder.take_if(|holder| *holder == release.id).is_none() {
        return;
    }
    if step.now() != step.before() || !step.intents.is_empty() {
        record.left = step.before().cloned().filter(|_| step.seen.is_some());
        if step.found.is_none() || step.seen.is_none() {
            record.created_by_resource = step.seen.is_some() && release.owner.is_some();
        }
    }
    match (&release.owner, claim) {
        (Some(owner), Claim::Add) => drop(record.claims.insert(owner.clone())),
        (Some(owner), Claim::Drop) => drop(record.claims.remove(owner)),
        _ => {}
    }
}

pub(crate) fn count(work: &Work<'_>, tally: &mut Tally, target: &Target) {
    if work.release.kind == Kind::Invoke {
        let place = &target.place;
        match target.runs.first() {
            Some(Run::Succeeded) => tally.invoked += 1,
            Some(Run::Failed(reason)) => {
                tally.problems.push(format!("{place}: {}", cut(&reason.replace('\n', " "), 300)))
            }
            Some(Run::Started) => tally.problems.push(format!("{place}: outcome unknown")),
            None => {}
        }
    }
    for step in &target.moves {
        let name = format!("{} alias {}", work.label(step), step.alias.name);
        let landed = work.release.failure.is_none();
        tally.aliases += 1;
        tally.moved += u32::from(landed && step.moves_traffic());
        if let Some(warning) = &step.warning {
            tally.warnings.push(warning.clone());
        }
        match &step.fate {
            _ if !landed && (step.is_written() || step.warming) => {
                tally.problems.push(format!("{name} {}", whereabouts(step)))
            }
            Some(Fate::TakenOver(_)) => tally.warnings.push(format!("{name} {}", whereabouts(step))),
            Some(Fate::Restored) => tally.restored.push(work.label(step)),
            _ => {}
        }
    }
}

fn whereabouts(step: &Move) -> String {
    let on = |routing: Option<&Routing>| routing.map_or("absent".to_owned(), |routing| format!("on {routing}"));
    if let Some(Fate::TakenOver(routing)) = &step.fate {
        return format!("is {}, as someone else left it", on(routing.as_ref()));
    }
    let mut states = vec![on(step.now())];
    states.extend(step.intents.iter().filter(|intent| intent.as_ref() != step.now()).map(|intent| on(intent.as_ref())));
    let cause = match &step.fate {
        Some(Fate::Stuck(reason) | Fate::Retrying(reason)) => reason,
        _ if step.warming => "its provisioned concurrency is still warming up",
        _ => "the undo did not reach it",
    };
    format!("is {} and was {} ({cause})", states.join(" or "), on(step.before()))
}

pub(crate) fn ending(release: &Release) -> Ending {
    match (release.kind, release.failure.is_some(), release.tally.problems.count) {
        (_, false, 0) => Ending::Released,
        (Kind::Invoke, ..) => Ending::Failed,
        (_, _, 0) => Ending::RolledBack,
        _ => Ending::Stuck,
    }
}
