//! One look at a wave: each target's trial is brought up to date, judged and stored.

use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use journal::{Stored, keys};
use judge::{EVEN_WEIGHT, Verdict};
use model::{Phase, Trial};
use tokio::time::timeout;

use super::conclusion::Findings;
use super::trial::{self, Shift};
use super::{facts, logs, metrics};
use crate::context::{Context, Halt};
use crate::schedule::BATCH;

/// How long an undo waits for the evidence to be stored.
const LAST_SAVE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Logs,
    Everything,
}

pub(super) async fn begin_trials(context: &Context<'_>, wave: u32) -> Result<(), Halt> {
    let targets = stream::iter(context.release.wave(wave).targets());
    let trials = targets.map(|index| open(context, wave, index));
    let trials = trials.buffer_unordered(BATCH as usize);
    trials.try_for_each(async |_| Ok(())).await
}

/// Stops at the first target that is worse, so that one which hangs delays no undo.
pub(super) async fn look(context: &Context<'_>, wave: u32, depth: Depth) -> Result<Findings, Halt> {
    let targets = stream::iter(context.release.wave(wave).targets());
    let looks = targets.map(|index| look_at(context, wave, index, depth));
    let mut looks = pin!(looks.buffer_unordered(BATCH as usize));
    let mut findings = Findings::default();
    while let Some(trial) = looks.try_next().await? {
        let Some(trial) = trial else { continue };
        let judgement = judge::judge(&trial.evidence);
        findings.add(&judgement, &trial.subjects);
        if judgement.verdict == Verdict::Worse {
            break;
        }
    }
    Ok(findings)
}

async fn look_at(
    context: &Context<'_>,
    wave: u32,
    index: u32,
    depth: Depth,
) -> Result<Option<Trial>, Halt> {
    let Some(mut trial) = open(context, wave, index).await? else {
        return Ok(None);
    };
    Box::pin(bring_up_to_date(context, &mut trial, depth)).await?;
    if is_worse(&trial) {
        let _ = timeout(LAST_SAVE, context.journal().save(&mut trial)).await;
    } else {
        context.journal().save(&mut trial).await?;
    }
    Ok(Some(trial.into_inner()))
}

async fn bring_up_to_date(
    context: &Context<'_>,
    trial: &mut Trial,
    depth: Depth,
) -> Result<(), Halt> {
    let aws = context.aws;
    let release = context.release;
    let shifts = shifts(context);
    // The shift was over when this phase began.
    for subject in &mut trial.subjects {
        subject.steps_reached.resize(shifts.len(), release.since);
    }
    let is_concluding = matches!(release.phase, Phase::Judge { .. });
    if is_concluding {
        trial.evidence.due_minutes = Some(trial::minutes_between(trial.began, release.since));
    }
    if depth == Depth::Everything {
        facts::note_warm_ups(aws, trial).await;
    }
    trial::open_minutes(trial, &shifts, context.now());
    let first_shift = shifts.first().map_or(trial.began, |shift| shift.at);
    logs::read_canary(aws, trial, first_shift).await;
    facts::note_other_aliases(aws, trial).await;
    if depth == Depth::Logs {
        return Ok(());
    }
    let read = metrics::read_canary(aws, trial).await;
    if read.is_err() && !is_worse(trial) {
        return Ok(read?);
    }
    trial.evidence.settle();
    if is_concluding {
        facts::excuse_silence(aws, trial).await;
    }
    Ok(())
}

fn is_worse(trial: &Trial) -> bool {
    judge::judge(&trial.evidence).verdict == Verdict::Worse
}

/// The wave's partial steps so far. One beyond those of the manifest is the step at 50%.
fn shifts(context: &Context<'_>) -> Vec<Shift> {
    let steps = &context.traffic().steps;
    let shift = |(index, at): (usize, &Timestamp)| Shift {
        at: *at,
        weight: steps.get(index).map_or(EVEN_WEIGHT, |step| step.weight),
    };
    let times = context.release.watch.shifts.iter();
    times.enumerate().map(shift).collect()
}

/// The target's trial, which is begun if need be. `None` if none of its canaries is judged.
pub(super) async fn open(
    context: &Context<'_>,
    wave: u32,
    index: u32,
) -> Result<Option<Stored<Trial>>, Halt> {
    let release = context.release;
    let key = keys::trial(&release.id, index);
    if let Some(trial) = context.journal().get(&key).await? {
        return Ok(Some(trial));
    }
    let targets = context.releases.targets(&release.id, index..index + 1);
    let target = targets.await?.remove(0);
    let targets_in_wave = release.wave(wave).targets().len() as u32;
    let share = judge::share(release.waves.len() as u32, targets_in_wave);
    let shifted = release.watch.shifts.first().unwrap_or(&release.since);
    let (mut trial, _) = trial::begin(context.aws, target.changes.iter(), share, *shifted).await?;
    if trial.subjects.is_empty() {
        return Ok(None);
    }
    if context.traffic().auto {
        let functions = trial.evidence.functions.iter_mut();
        functions.for_each(judge::Function::choose_first_weight);
    }
    if release.targets().end > 1 {
        trial.evidence.target = Some(target.place.to_string());
    }
    Ok(Some(context.journal().put(&key, trial).await?))
}
