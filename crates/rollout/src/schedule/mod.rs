//! What is due, as pure functions of a release's head and its traffic settings.

mod order;
#[cfg(test)]
mod tests;
mod times;

use std::ops::Range;
use std::time::Duration;

use model::{Gate, Happening, Phase, Release, Traffic};

pub(crate) use order::{next, on_failure};
pub(crate) use times::{PATIENCE, POLL, cutoff, poll, time_to_write, wait_ends};

/// Targets visited side by side on the way forward.
pub(crate) const BATCH: u32 = 25;

/// What the person or the judge whom a wait depends on says of it.
pub(crate) enum WaitDecision {
    /// It goes on, for at most this long before they are asked again.
    Stay(Duration),
    /// It may end. The trail gets this when it does.
    Go(Option<Happening>),
}

/// `targets`, a batch at a time.
pub(crate) fn batches(targets: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    let end = targets.end;
    targets
        .step_by(BATCH as usize)
        .map(move |first| first..end.min(first + BATCH))
}

/// The targets that the current phase visits.
pub(crate) fn targets(release: &Release) -> Range<u32> {
    match release.phase {
        Phase::Expand | Phase::Reply | Phase::Done => 0..0,
        // Earlier waves run the new versions too.
        Phase::Wait { wave, .. }
        | Phase::Judge { wave }
        | Phase::EvenJudge { wave }
        | Phase::Bake { wave }
        | Phase::Undo { wave } => 0..release.wave(wave).end,
        Phase::Approve(gate) => 0..release.wave(gate.wave()).end,
        Phase::Sample { wave }
        | Phase::BeforeTraffic { wave }
        | Phase::EvenShift { wave }
        | Phase::Shift { wave, .. }
        | Phase::AfterTraffic { wave }
        | Phase::Invoke { wave } => release.wave(wave).targets(),
        Phase::Prepare
        | Phase::Publish
        | Phase::Verify
        | Phase::FinishUndo
        | Phase::Unlock
        | Phase::Prune => release.targets(),
    }
}

/// The targets whose alarms count now.
pub(crate) fn watched(release: &Release) -> Range<u32> {
    let begun = match release.phase.live_wave() {
        Some(wave) => &release.waves[..=wave as usize],
        None if release.phase == Phase::Verify => &release.waves[..],
        None => &[],
    };
    match begun.last() {
        Some(last) if begun.iter().any(|wave| wave.moves) => 0..last.end,
        _ => 0..0,
    }
}

/// Whether the release is taking aliases back, which nothing but the worker's own death cuts short.
pub(crate) fn is_going_back(release: &Release) -> bool {
    matches!(release.phase, Phase::Undo { .. } | Phase::FinishUndo) || release.course.is_way_back()
}

/// The wave whose canary the judge is watching, if it is watching one.
pub(crate) fn judged_wave(release: &Release, traffic: &Traffic) -> Option<u32> {
    let wave = match release.phase {
        Phase::Wait { wave, step: 1.. } if !traffic.steps.is_empty() => wave,
        Phase::Judge { wave }
        | Phase::EvenJudge { wave }
        | Phase::Approve(Gate::AfterStep { wave, .. }) => wave,
        _ => return None,
    };
    if release.wave(wave).judged {
        Some(wave)
    } else {
        None
    }
}
