//! One round of a phase. It takes the phase's targets a batch at a time, so nothing here grows with the fleet.

use std::ops::Range;
use std::time::Duration;

use journal::Stored;
use model::{AliasChange, Choice, Failure, FailureCode, Phase, Release, Step, Target, Waiting};

use crate::context::{Context, Halt, side_by_side};
use crate::phases::{
    drift, expand, fleet_invoke, hooks, outcome, prepare, prune, publish, samples, shift, unlock,
};
use crate::schedule::{self, PATIENCE, POLL, WaitDecision};
use crate::watch::Alarms;
use crate::{Responder, analysis, holds, pipeline, steering, way_back};

pub(crate) enum Round {
    /// The phase needs another round after this pause.
    Again(Duration),
    Last,
}

/// `batch` holds the targets last visited, before and after.
pub(crate) async fn run(
    context: &Context<'_>,
    responder: &impl Responder,
    release: &mut Release,
    batch: &mut Vec<Stored<Target>>,
    alarms: &Alarms,
) -> Result<Round, Halt> {
    let of_person = steering::check(context, release).await?;
    let of_judge = Box::pin(analysis::check(context, release)).await?;
    visit_all(context, responder, release, batch, alarms).await?;
    release.visited = 0;
    alarms.record(context, release);
    if let Some(reason) = release.waiting_for.take() {
        return wait_until_ready(context, release, reason);
    }
    if release.phase == Phase::Publish {
        holds::check_across_targets(context, release).await?;
    }
    Ok(conclude(context, release, [of_person, of_judge]))
}

/// Changes `release` only between batches, so a round that is dropped leaves it whole.
async fn visit_all(
    context: &Context<'_>,
    responder: &impl Responder,
    release: &mut Release,
    batch: &mut Vec<Stored<Target>>,
    alarms: &Alarms,
) -> Result<(), Halt> {
    match release.phase {
        Phase::Expand => return Box::pin(expand::expand(context, release)).await,
        Phase::Reply => {
            load(context, batch, 0..release.targets().end.min(1)).await?;
            let first = batch.first().map(|target| &**target);
            return Ok(responder.reply(release, first).await?);
        }
        Phase::Prepare | Phase::Undo { .. } | Phase::FinishUndo
            if schedule::is_going_back(release) =>
        {
            batch.clear();
            return way_back::round(context, release).await;
        }
        phase if phase.is_a_wait() && !drift::is_due(context) => {
            release.watch.aliases_read_at.get_or_insert(release.since);
            alarms.read_afresh().await;
            return Ok(());
        }
        // `visit` names every phase.
        _ => {}
    }
    let all = schedule::targets(release);
    for wanted in schedule::batches(all.start + release.visited..all.end) {
        context.check_time()?;
        load(context, batch, wanted).await?;
        let visits = batch
            .iter_mut()
            .map(|target| visit(context, responder, target));
        match side_by_side(visits).await {
            Ok(()) => {}
            Err(Halt::NotReady(reason)) => _ = release.waiting_for.get_or_insert(reason),
            Err(halt) => return Err(halt),
        }
        for target in batch.iter() {
            count(context, release, target);
        }
        release.visited += batch.len() as u32;
    }
    if release.phase.is_a_wait() {
        alarms.read_afresh().await;
        release.watch.aliases_read_at = Some(context.now());
    }
    Ok(())
}

async fn load(
    context: &Context<'_>,
    batch: &mut Vec<Stored<Target>>,
    wanted: Range<u32>,
) -> Result<(), Halt> {
    let is_at_hand = batch.iter().map(|target| target.index).eq(wanted.clone());
    if !is_at_hand {
        *batch = context
            .releases
            .stored_targets(&context.release.id, wanted)
            .await?;
    }
    Ok(())
}

async fn visit(
    context: &Context<'_>,
    responder: &impl Responder,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    let outcome = match context.release.phase {
        Phase::Prepare => Box::pin(prepare::prepare(context, responder, target)).await,
        Phase::Publish => Box::pin(publish_and_check(context, target)).await,
        Phase::Sample { .. } => Box::pin(samples::run(context, target)).await,
        Phase::BeforeTraffic { .. } => Box::pin(hooks::before_traffic(context, target)).await,
        Phase::AfterTraffic { .. } => Box::pin(hooks::after_traffic(context, target)).await,
        Phase::Wait { .. }
        | Phase::Judge { .. }
        | Phase::EvenJudge { .. }
        | Phase::Approve(_)
        | Phase::Bake { .. } => Box::pin(drift::look(context, target)).await,
        Phase::Shift { step, .. } if (step as usize) < context.traffic().steps.len() => {
            let weights = Box::pin(analysis::weights(context, target, step)).await?;
            Box::pin(shift::shift(context, target, Some(&weights))).await
        }
        Phase::Shift { .. } => Box::pin(shift::shift(context, target, None)).await,
        Phase::EvenShift { .. } => {
            let weights = shift::Weights::all(Step::EVEN.weight);
            Box::pin(shift::shift(context, target, Some(&weights))).await
        }
        Phase::Verify => Box::pin(drift::verify(context, target)).await,
        Phase::Invoke { .. } => Box::pin(fleet_invoke::invoke(context, target)).await,
        Phase::Unlock => Box::pin(record_and_unlock(context, target)).await,
        Phase::Prune => Box::pin(prune::prune(context, target)).await,
        Phase::Expand | Phase::Undo { .. } | Phase::FinishUndo | Phase::Reply | Phase::Done => {
            Ok(())
        }
    };
    // A failure is reported first and saved afterwards, so that it does not wait for the journal.
    if !matches!(outcome, Err(Halt::Backend(_) | Halt::Failed(_))) {
        context.save(target).await?;
    }
    outcome
}

async fn publish_and_check(context: &Context<'_>, target: &mut Stored<Target>) -> Result<(), Halt> {
    publish::publish(context, target).await?;
    pipeline::check(context, target).await
}

async fn record_and_unlock(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    pipeline::compare_with_first_wave(context, target).await?;
    pipeline::record(context, target).await?;
    unlock::unlock(context, target).await
}

/// Carries over to the head what later phases need to know. Only a phase of a single round may add to a number.
fn count(context: &Context<'_>, release: &mut Release, target: &Target) {
    match release.phase {
        Phase::Prepare => count_aliases(release, target),
        Phase::Publish => note_moves(release, target),
        Phase::Sample { .. } => release.samples.add(&target.sampling.findings),
        Phase::Shift { .. } if context.traffic().auto => analysis::note_weights(release, target),
        Phase::Unlock => {
            count_aliases(release, target);
            outcome::count(context, &mut release.counts, target);
            fleet_invoke::count(context, &mut release.counts, target);
        }
        Phase::Invoke { .. } => fleet_invoke::note_failure(context, release, target),
        Phase::Prune => prune::count(&mut release.counts, target),
        _ => {}
    }
}

/// Each round counts anew.
fn count_aliases(release: &mut Release, target: &Target) {
    if target.index == 0 {
        release.counts.aliases = 0;
    }
    let aliases = target.changes.len() as u32;
    release.counts.aliases += aliases;
    release.counts.widest = release.counts.widest.max(aliases);
}

/// Only once every destination of the target is final.
fn note_moves(release: &mut Release, target: &Target) {
    let changes = &target.changes;
    if !changes
        .iter()
        .all(|change| matches!(change.choice, Choice::Made(_)))
    {
        return;
    }
    let wave = &mut release.waves[target.wave as usize];
    wave.moves |= changes.iter().any(AliasChange::moves_traffic);
    wave.splits |= changes.iter().any(AliasChange::waits_for_steps);
    wave.meets_hold |= changes.iter().any(|change| change.held.is_some());
    wave.judged |= changes.iter().any(|change| change.analysis().is_some());
}

fn wait_until_ready(
    context: &Context<'_>,
    release: &mut Release,
    reason: String,
) -> Result<Round, Halt> {
    let now = context.now();
    let gives_up_at = release.since + PATIENCE + schedule::time_to_write(release) * 4;
    if now > gives_up_at {
        let minutes = PATIENCE.as_secs() / 60;
        let message = format!("{reason}, and still is after {minutes} minutes");
        return Err(Failure::new(FailureCode::Timeout, message).into());
    }
    let pause = if release.phase == Phase::FinishUndo {
        way_back::pause(release, now)
    } else {
        POLL
    };
    release.held_up_by = Some(Waiting::NotReady(reason));
    Ok(Round::Again(pause))
}

/// Every target is ready, so the phase ends unless a person, the judge or the clock keeps it.
fn conclude(context: &Context<'_>, release: &mut Release, decisions: [WaitDecision; 2]) -> Round {
    let now = context.now();
    let poll = schedule::poll(release, context.traffic(), now);
    let mut parting_words = Vec::new();
    for decision in decisions {
        match decision {
            WaitDecision::Stay(time) => return Round::Again(time.min(poll)),
            WaitDecision::Go(what) => parting_words.extend(what),
        }
    }
    release.held_up_by = None;
    let left = context
        .aws
        .clock()
        .until(schedule::wait_ends(release, context.traffic()));
    if !left.is_zero() {
        return Round::Again(left.min(poll));
    }
    for what in parting_words {
        release.record(now, what);
    }
    if release.phase == Phase::Unlock {
        release.ending = Some(release.earned_ending());
    }
    Round::Last
}
