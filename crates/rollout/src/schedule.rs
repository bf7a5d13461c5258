//! What is due, as pure functions of a release's record and its traffic settings.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use journal::{Kind, Phase, Release, Wave};
use model::Traffic;

/// Targets visited side by side.
pub(crate) const BATCH: u32 = 25;
/// How often alarms, and anything else that is waited for, are read.
pub(crate) const POLL: Duration = Duration::from_secs(5);
/// How long a phase waits for something outside it. Lambda allows a new version 26 minutes.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// The next phase that has something to do.
pub(crate) fn next(release: &Release, traffic: &Traffic) -> Phase {
    let mut phase = successor(release.phase, release, traffic);
    while is_idle(phase, release, traffic) {
        phase = successor(phase, release, traffic);
    }
    phase
}

fn successor(phase: Phase, release: &Release, traffic: &Traffic) -> Phase {
    let full = traffic.steps.len() as u32;
    let wave_or_verify =
        |wave: u32| if (wave as usize) < release.waves.len() { Phase::BeforeTraffic { wave } } else { Phase::Verify };
    match phase {
        Phase::Expand => Phase::Survey,
        Phase::Survey if release.kind == Kind::Invoke => Phase::Invoke,
        Phase::Survey => Phase::Publish,
        Phase::Publish => wave_or_verify(0),
        Phase::BeforeTraffic { wave } => {
            Phase::Hold { wave, step: if wave_of(release, wave).splits { 0 } else { full } }
        }
        Phase::Hold { wave, step } => Phase::Shift { wave, step },
        Phase::Shift { wave, step } if step < full => Phase::Hold { wave, step: step + 1 },
        Phase::Shift { wave, .. } => Phase::AfterTraffic { wave },
        Phase::AfterTraffic { wave } => Phase::Bake { wave },
        Phase::Bake { wave } => wave_or_verify(wave + 1),
        Phase::Undo { wave: 0 } => Phase::Settle,
        Phase::Undo { wave } => Phase::Undo { wave: wave - 1 },
        Phase::Verify | Phase::Invoke | Phase::Settle => Phase::Close,
        Phase::Close => Phase::Prune,
        Phase::Prune => Phase::Answer,
        Phase::Answer | Phase::Done => Phase::Done,
    }
}

fn is_idle(phase: Phase, release: &Release, traffic: &Traffic) -> bool {
    let still = |wave| !wave_of(release, wave).moves;
    match phase {
        Phase::Publish => release.kind != Kind::Release,
        Phase::BeforeTraffic { wave } => still(wave) || traffic.before_traffic.is_empty(),
        Phase::AfterTraffic { wave } => still(wave) || traffic.after_traffic.is_empty(),
        Phase::Hold { wave, .. } | Phase::Bake { wave } => {
            still(wave) || (traffic.alarms.is_empty() && duration(phase, release, traffic).is_zero())
        }
        // With no time between the writes and the end, reading every alias again would only spend the quota.
        Phase::Verify => {
            release.kind != Kind::Release
                || (traffic.duration().is_zero() && traffic.after_traffic.is_empty() && release.waves.len() < 2)
        }
        Phase::Settle => !release.tally.warming,
        Phase::Prune => release.failure.is_some() || traffic.keep_versions.is_none(),
        _ => false,
    }
}

/// The least time that a phase lasts.
pub(crate) fn duration(phase: Phase, release: &Release, traffic: &Traffic) -> Duration {
    match phase {
        Phase::Hold { wave, step } if step > 0 && wave_of(release, wave).splits => {
            traffic.steps[step as usize - 1].wait
        }
        Phase::Bake { .. } => traffic.bake,
        _ => Duration::ZERO,
    }
}

/// The targets that the current phase visits.
pub(crate) fn targets(release: &Release, traffic: &Traffic) -> Range<u32> {
    match release.phase {
        Phase::Expand | Phase::Answer | Phase::Done => 0..0,
        Phase::Hold { .. } | Phase::Bake { .. } if traffic.alarms.is_empty() => 0..0,
        // Earlier waves run the new versions too, so their alarms still count.
        Phase::Hold { wave, .. } | Phase::Bake { wave } => 0..wave_of(release, wave).end,
        Phase::BeforeTraffic { wave }
        | Phase::Shift { wave, .. }
        | Phase::AfterTraffic { wave }
        | Phase::Undo { wave } => wave_of(release, wave).first..wave_of(release, wave).end,
        Phase::Survey
        | Phase::Publish
        | Phase::Verify
        | Phase::Invoke
        | Phase::Settle
        | Phase::Close
        | Phase::Prune => 0..release.targets(),
    }
}

/// Where a release goes when its current phase cannot go on; `None` if it must.
pub(crate) fn retreat(release: &Release) -> Option<Phase> {
    match release.phase {
        Phase::Expand | Phase::Survey | Phase::Publish | Phase::Invoke | Phase::Undo { .. } | Phase::Settle => {
            Some(Phase::Close)
        }
        Phase::BeforeTraffic { wave }
        | Phase::Hold { wave, .. }
        | Phase::Shift { wave, .. }
        | Phase::AfterTraffic { wave }
        | Phase::Bake { wave } => Some(Phase::Undo { wave }),
        Phase::Verify => Some(Phase::Undo { wave: release.waves.len() as u32 - 1 }),
        Phase::Prune => Some(Phase::Answer),
        Phase::Close | Phase::Answer | Phase::Done => None,
    }
}

/// When the current phase must stop so that the answer is in time. An undo is never cut short.
pub(crate) fn cutoff(release: &Release) -> Option<Timestamp> {
    let answer_by = release.answer_by?;
    let whole = Duration::try_from(answer_by.duration_since(release.started)).unwrap_or_default();
    match release.phase {
        Phase::Undo { .. } => None,
        Phase::Settle | Phase::Prune => Some(answer_by - Duration::from_secs(20).min(whole / 6)),
        _ => Some(answer_by - (Duration::from_secs(60) + time_to_write(release) * 2).min(whole / 3)),
    }
}

/// Roughly how long one call for every alias takes.
pub(crate) fn time_to_write(release: &Release) -> Duration {
    Duration::from_millis(100) * release.tally.widest * release.targets().div_ceil(BATCH)
}

fn wave_of(release: &Release, wave: u32) -> &Wave {
    &release.waves[wave as usize]
}
