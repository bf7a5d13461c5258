//! The one way back: for an undo in flight, a stack's rollback, a Delete and `lambda-release rollback`.
//!
//! The first round gives every alias one short try, and passes over any that does not go. Later rounds retry those
//! until their patience is spent, and wait for provisioned concurrency. Nothing here fails a release or moves an alias
//! forward again: an alias that cannot go back is recorded, and named at the end.

mod errand;
mod in_order;
mod mended;
mod preview;
mod regions;
mod rollback;

use std::collections::BTreeSet;
use std::future::pending;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{join, try_join_all};
use jiff::Timestamp;
use journal::{Stored, keys};
use model::{Phase, Release, Target, UndoResult};
use operations::Tries;

pub(crate) use errand::is_back;
use in_order::in_order;
pub use mended::is_mended;
pub use preview::{RollbackPreview, preview_rollback};
use regions::Regions;

use crate::context::{Context, Halt};
use crate::phases::unlock;
use crate::schedule::{self, POLL};

const SHORT_TRY: Tries = Tries::Once(Duration::from_secs(3));
const LATER_TRY: Tries = Tries::For(Duration::from_secs(10));
/// Targets visited side by side. At 15 calls each, more would only wait for a socket.
const TARGETS_AT_ONCE: usize = 50;
/// A target's aliases tried side by side: enough to use the quota while every try hangs, and few enough that the next
/// rank does not queue for long behind them.
const ALIASES_AT_ONCE: usize = 60;
/// A round starts no target in the last part of an invocation.
const WIND_DOWN: Duration = Duration::from_secs(3 * 60);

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
    if release.phase == Phase::Prepare && !rollback::may_be_refused(context).await? {
        return Ok(());
    }
    let until = context.call.yield_at.max(context.call.ends_at - WIND_DOWN);
    let left = &targets_in_order(release)[release.visited as usize..];
    let take_turns = async |positions: Vec<usize>, regions: Option<&Regions>| {
        let turn = async |position: usize| match context.now() < until {
            true => Box::pin(visit(context, left[position].1, regions)).await,
            false => Ok(Turn::NoTime),
        };
        let turns = positions
            .into_iter()
            .map(|at| (left[at].0, turn(at).map(move |turn| (at, turn))));
        in_order(TARGETS_AT_ONCE, turns, |(_, turn)| {
            matches!(turn, Ok(Turn::Visited { in_vain: true, .. }))
        })
        .await
    };
    let mut turns = take_turns((0..left.len()).collect(), Some(&Regions::default())).await;
    let put_off = turns
        .iter()
        .filter(|(_, turn)| matches!(turn, Ok(Turn::PutOff)))
        .map(|(at, _)| *at);
    turns.extend(take_turns(BTreeSet::from_iter(put_off).into_iter().collect(), None).await);
    // The next invocation begins with the first target that there was no time for.
    let late = turns
        .iter()
        .filter(|(_, turn)| matches!(turn, Ok(Turn::NoTime)));
    let visited = late.map(|(at, _)| *at).min().unwrap_or(left.len());
    // An error waits until here, so that it holds no other target up.
    for (_, turn) in turns {
        let Turn::Visited {
            waits_for: Some(reason),
            ..
        } = turn?
        else {
            continue;
        };
        match release.phase {
            Phase::FinishUndo => _ = release.waiting_for.get_or_insert(reason),
            _ => release.counts.undo_unfinished = true,
        }
    }
    release.visited += visited as u32;
    if visited < left.len() {
        Err(Halt::Yield)
    } else {
        Ok(())
    }
}

/// The pause before the next round: short at first, as most trouble is.
pub(crate) fn pause(release: &Release, now: Timestamp) -> Duration {
    (now.duration_since(release.since).unsigned_abs() / 2).clamp(Duration::from_secs(1), POLL)
}

/// Each target's wave and index. An undo takes the last wave first; a rollback's waves are stored in that order.
fn targets_in_order(release: &Release) -> Vec<(u32, u32)> {
    let end = schedule::targets(release).end;
    let mut waves: Vec<_> = (0..)
        .zip(&release.waves)
        .filter(|(_, wave)| wave.end <= end)
        .collect();
    if !release.is_way_back() {
        waves.reverse();
    }
    waves
        .into_iter()
        .flat_map(|(number, wave)| wave.targets().map(move |index| (number, index)))
        .collect()
}

async fn visit(context: &Context<'_>, index: u32, regions: Option<&Regions>) -> Result<Turn, Halt> {
    let key = keys::target(&context.release.id, index);
    let mut target = context
        .journal()
        .get(&key)
        .await?
        .ok_or_else(|| journal::Error::Damaged(key.name()))?;
    if regions.is_some_and(|regions| regions.seems_down(&target)) {
        return Ok(Turn::PutOff);
    }
    let out_of_time = async {
        let Some(cutoff) = schedule::cutoff(context.release) else {
            return pending().await;
        };
        tokio::time::sleep(context.aws.clock().until(cutoff)).await;
    };
    let outcome = tokio::select! {
        biased;
        outcome = work_on(context, &mut target) => outcome,
        () = out_of_time => Ok(()),
    };
    context.save(&mut target).await?;
    outcome?;
    let unfinished = || {
        target
            .changes
            .iter()
            .find_map(|change| errand::waits_for(context, change))
    };
    let went_back = target
        .changes
        .iter()
        .any(|change| change.undo == Some(UndoResult::Restored));
    let in_vain = !went_back && target.changes.iter().any(errand::is_passed_over);
    regions.inspect(|regions| regions.note(&target, went_back, in_vain));
    Ok(Turn::Visited {
        waits_for: if context.release.phase == Phase::Prepare {
            None
        } else {
            unfinished()
        },
        in_vain,
    })
}

async fn work_on(context: &Context<'_>, target: &mut Stored<Target>) -> Result<(), Halt> {
    let release = context.release;
    if release.phase == Phase::Prepare {
        return rollback::refuse_if_moved(context, target).await;
    }
    let is_later = release.phase == Phase::FinishUndo;
    let tries = if is_later { LATER_TRY } else { SHORT_TRY };
    let mut chosen = Ok(());
    if release.is_way_back() {
        chosen = rollback::choose_all(context, target, tries).await;
        // Where each alias was is recorded before it moves.
        context.save(target).await?;
    }
    let (back, mut away): (Vec<_>, Vec<_>) = target
        .changes
        .iter_mut()
        .partition(|change| is_back(release, change));
    // A hotfix must not have to wait for the aliases that are in trouble.
    let free = back
        .into_iter()
        .filter(|change| is_later && !change.unlocked);
    let unlocked = try_join_all(free.map(|change| async {
        unlock::unlock_alias(context, change)
            .await
            .map(|()| change.unlocked = true)
    }));
    // A rollback's ranks are stored in the order of going back.
    away.sort_by_key(|change| {
        if release.is_way_back() {
            change.rank
        } else {
            u32::MAX - change.rank
        }
    });
    let errands = away.into_iter().map(|change| {
        (change.rank, async move {
            errand::run(context, change, tries).await;
            errand::is_passed_over(change)
        })
    });
    let (_, unlocked) = join(
        in_order(ALIASES_AT_ONCE, errands, |passed_over| *passed_over),
        unlocked,
    )
    .await;
    chosen.and(unlocked.map(drop))
}
