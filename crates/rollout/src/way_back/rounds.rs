//! A round of the way back: which target and which alias has its turn when.

use std::time::Duration;

use futures::future::{join, try_join_all};
use jiff::Timestamp;
use journal::{Stored, keys};
use model::{AliasChange, HoldRule, Phase, Release, Target, UndoResult};
use operations::Tries;

use super::in_order::in_order;
use super::regions::Regions;
use super::{destination, refusal, task};
use crate::context::{Context, Halt};
use crate::phases::unlock;
use crate::schedule::{self, POLL};
use crate::watch::until_cutoff;

const SHORT_TRY: Tries = Tries::Once(Duration::from_secs(3));
const LATER_TRY: Tries = Tries::For(Duration::from_secs(10));
/// Targets visited side by side. At 15 calls each, more would only wait for a socket.
const TARGETS_AT_ONCE: usize = 50;
/// A target's aliases tried side by side: enough to use the quota while every try hangs, and few enough that the next
/// rank does not queue for long behind them.
const ALIASES_AT_ONCE: usize = 60;
/// A round starts no target in the last part of an invocation.
const WIND_DOWN: Duration = Duration::from_secs(3 * 60);

/// A target's place in a round.
#[derive(Clone, Copy)]
struct Slot {
    /// How many targets come before it.
    position: usize,
    wave: u32,
    index: u32,
}

/// What came of a target's turn.
enum Turn {
    Visited {
        /// Why the target needs another round, if it does.
        waits_for: Option<String>,
        /// Its aliases were passed over, and none went back.
        in_vain: bool,
    },
    /// Its Region seems to be down, so it gets its turn after all the others.
    PutOff,
    NoTime,
}

/// Goes over every target that is left of this round.
pub(crate) async fn round(context: &Context<'_>, release: &mut Release) -> Result<(), Halt> {
    if release.phase == Phase::Prepare && !refusal::may_be_refused(context).await? {
        return Ok(());
    }
    let slots = slots(release);
    let left = &slots[release.visited as usize..];
    let mut turns = take_turns(context, left, Some(&Regions::default())).await;
    let put_off = turns
        .iter()
        .filter(|(_, turn)| matches!(turn, Ok(Turn::PutOff)));
    let mut put_off: Vec<_> = put_off.map(|(slot, _)| *slot).collect();
    put_off.sort_by_key(|slot| slot.position);
    turns.extend(take_turns(context, &put_off, None).await);

    // The next invocation begins with the first target that there was no time for.
    let mut visited = slots.len();
    for (slot, turn) in turns {
        // An error waits until here, so that it holds no other target up.
        match turn? {
            Turn::NoTime => visited = visited.min(slot.position),
            Turn::Visited {
                waits_for: Some(reason),
                ..
            } if release.phase == Phase::FinishUndo => {
                release.waiting_for.get_or_insert(reason);
            }
            Turn::Visited {
                waits_for: Some(_), ..
            } => release.counts.undo_unfinished = true,
            Turn::Visited {
                waits_for: None, ..
            }
            | Turn::PutOff => {}
        }
    }
    release.visited = visited as u32;
    if visited < slots.len() {
        Err(Halt::Yield)
    } else {
        Ok(())
    }
}

/// The pause before the next round: short at first, as most trouble is.
pub(crate) fn pause(release: &Release, now: Timestamp) -> Duration {
    let waited = now.duration_since(release.since).unsigned_abs();
    (waited / 2).clamp(Duration::from_secs(1), POLL)
}

/// An undo takes the last wave first. A rollback's waves are stored in that order.
fn slots(release: &Release) -> Vec<Slot> {
    let end = schedule::targets(release).end;
    let mut waves: Vec<_> = (0..)
        .zip(&release.waves)
        .filter(|(_, wave)| wave.end <= end)
        .collect();
    if !release.course.is_way_back() {
        waves.reverse();
    }
    let mut slots = Vec::new();
    for (number, wave) in waves {
        for index in wave.targets() {
            slots.push(Slot {
                position: slots.len(),
                wave: number,
                index,
            });
        }
    }
    slots
}

async fn take_turns(
    context: &Context<'_>,
    slots: &[Slot],
    regions: Option<&Regions>,
) -> Vec<(Slot, Result<Turn, Halt>)> {
    let last_start = context.call.yield_at.max(context.call.ends_at - WIND_DOWN);
    let take_turn = async |slot: Slot| {
        if context.now() >= last_start {
            return (slot, Ok(Turn::NoTime));
        }
        (slot, Box::pin(visit(context, slot.index, regions)).await)
    };
    let turns = slots.iter().map(|slot| (slot.wave, take_turn(*slot)));
    in_order(TARGETS_AT_ONCE, turns, |(_, turn)| {
        matches!(turn, Ok(Turn::Visited { in_vain: true, .. }))
    })
    .await
}

async fn visit(context: &Context<'_>, index: u32, regions: Option<&Regions>) -> Result<Turn, Halt> {
    let key = keys::target(&context.release.id, index);
    let target = context.journal().get(&key).await?;
    let mut target = target.ok_or_else(|| journal::Error::Damaged(key.name()))?;
    if regions.is_some_and(|regions| regions.seems_down(&target)) {
        return Ok(Turn::PutOff);
    }
    let outcome = tokio::select! {
        biased;
        outcome = work_on(context, &mut target) => outcome,
        () = until_cutoff(context) => Ok(()),
    };
    context.save(&mut target).await?;
    outcome?;
    let changes = &target.changes;
    let went_back = changes
        .iter()
        .any(|change| change.undo == Some(UndoResult::Restored));
    let in_vain = !went_back && changes.iter().any(task::is_passed_over);
    if let Some(regions) = regions {
        regions.note(&target, went_back, in_vain);
    }
    let waits_for = match context.release.phase {
        Phase::Prepare => None,
        _ => changes
            .iter()
            .find_map(|change| task::waits_for(context, change)),
    };
    Ok(Turn::Visited { waits_for, in_vain })
}

async fn work_on(context: &Context<'_>, target: &mut Stored<Target>) -> Result<(), Halt> {
    let release = context.release;
    let tries = match release.phase {
        Phase::Prepare => return refusal::refuse_if_need_be(context, target).await,
        Phase::FinishUndo => LATER_TRY,
        _ => SHORT_TRY,
    };
    let mut chosen = Ok(());
    if release.course.is_way_back() {
        chosen = destination::choose_all(context, target, tries).await;
        // Where each alias was is recorded before it moves.
        context.save(target).await?;
    }
    let rule = target.hold_rule.clone();
    let (back, away) = target
        .changes
        .iter_mut()
        .partition(|change| task::is_back(release, change));
    let ((), unlocked) = join(
        take_back(context, away, tries),
        unlock_early(context, &rule, back),
    )
    .await;
    chosen.and(unlocked)
}

async fn take_back(context: &Context<'_>, mut changes: Vec<&mut AliasChange>, tries: Tries) {
    // A rollback's ranks are stored in the order of going back.
    if context.release.course.is_way_back() {
        changes.sort_by_key(|change| change.rank);
    } else {
        changes.sort_by_key(|change| std::cmp::Reverse(change.rank));
    }
    let tasks = changes.into_iter().map(|change| {
        let rank = change.rank;
        let task = async move {
            task::run(context, change, tries).await;
            task::is_passed_over(change)
        };
        (rank, task)
    });
    in_order(ALIASES_AT_ONCE, tasks, |is_passed_over| *is_passed_over).await;
}

/// A hotfix must not have to wait for the aliases that are in trouble.
async fn unlock_early(
    context: &Context<'_>,
    rule: &HoldRule,
    back: Vec<&mut AliasChange>,
) -> Result<(), Halt> {
    if context.release.phase != Phase::FinishUndo {
        return Ok(());
    }
    let locked = back.into_iter().filter(|change| !change.unlocked);
    try_join_all(locked.map(|change| unlock::unlock_early(context, rule, change))).await?;
    Ok(())
}
