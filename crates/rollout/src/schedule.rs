//! What is due, as pure functions of a release's record and its traffic settings.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use model::{Ending, Gate, Happening, Kind, Phase, Plan, Release, Traffic, Until};

/// Targets visited side by side on the way forward.
pub(crate) const BATCH: u32 = 25;
/// How often alarms, and anything else that is waited for, are read.
pub(crate) const POLL: Duration = Duration::from_secs(5);
/// How often a long wait looks up when it has no alarm to read.
pub(crate) const IDLE_POLL: Duration = Duration::from_secs(50);
/// How long a phase waits for something outside it. Lambda allows a new version 26 minutes.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// The next phase that has something to do.
pub(crate) fn next(release: &Release, plan: &Plan) -> Phase {
    let mut phase = successor(release.phase, release, plan.traffic());
    while is_idle(phase, release, plan) {
        phase = successor(phase, release, plan.traffic());
    }
    phase
}

fn successor(phase: Phase, release: &Release, traffic: &Traffic) -> Phase {
    let full = traffic.steps.len() as u32;
    let wait = |wave, step, until| Phase::Wait { wave, step, until };
    let wave_or_verify = |wave: u32| {
        if (wave as usize) < release.waves.len() {
            wait(wave, 0, Until::Approved)
        } else {
            Phase::Verify
        }
    };
    match phase {
        Phase::Expand => Phase::Prepare,
        Phase::Prepare => match release.kind {
            Kind::Release => Phase::Publish,
            Kind::Invoke => Phase::Invoke,
            Kind::Restore | Kind::Remove => undo_all(release),
        },
        Phase::Publish => wave_or_verify(0),
        Phase::Wait {
            wave,
            step: 0,
            until: Until::Approved,
        } => Phase::BeforeTraffic { wave },
        Phase::BeforeTraffic { wave } => wait(
            wave,
            if release.wave(wave).splits { 0 } else { full },
            Until::Elapsed,
        ),
        Phase::Wait { wave, step, .. } if step > full => wave_or_verify(wave + 1),
        Phase::Wait {
            wave,
            step: step @ 1..,
            until: Until::Elapsed,
        } => wait(wave, step, Until::Judged),
        Phase::Wait {
            wave,
            step,
            until: Until::Judged,
        } => wait(wave, step, Until::Approved),
        Phase::Wait { wave, step, .. } => Phase::Shift { wave, step },
        Phase::Shift { wave, step } if step < full => wait(wave, step + 1, Until::Elapsed),
        Phase::Shift { wave, .. } => Phase::AfterTraffic { wave },
        Phase::AfterTraffic { wave } => Phase::Bake { wave },
        Phase::Bake { wave } => wait(wave, full + 1, Until::Approved),
        Phase::Undo { .. } => Phase::FinishUndo,
        Phase::Verify | Phase::Invoke | Phase::FinishUndo => Phase::Unlock,
        Phase::Unlock => Phase::Prune,
        Phase::Prune => Phase::Reply,
        Phase::Reply | Phase::Done => Phase::Done,
    }
}

fn is_idle(phase: Phase, release: &Release, plan: &Plan) -> bool {
    let (traffic, still) = (plan.traffic(), |wave| !release.wave(wave).moves);
    match phase {
        // On the way back, only `lambda-release rollback` has anything to refuse.
        Phase::Prepare => release.is_way_back() && release.owner.is_some(),
        Phase::BeforeTraffic { wave } => still(wave) || traffic.before_traffic.is_empty(),
        Phase::AfterTraffic { wave } => still(wave) || traffic.after_traffic.is_empty(),
        Phase::Wait {
            wave,
            step,
            until: Until::Approved,
        } => traffic.approval_at(Gate { wave, step }, release).is_none(),
        Phase::Wait {
            wave,
            step,
            until: Until::Judged,
        } => !release.wave(wave).judged || (step as usize) < traffic.steps.len(),
        Phase::Wait {
            wave,
            until: Until::Elapsed,
            ..
        }
        | Phase::Bake { wave } => {
            still(wave) || (traffic.alarms.is_empty() && traffic.wait_in(phase, release).is_zero())
        }
        // With no time between the writes and the end, reading every alias again would only spend the quota.
        Phase::Verify => {
            traffic.longest(1).is_zero()
                && traffic.after_traffic.is_empty()
                && release.waves.len() < 2
        }
        Phase::FinishUndo => !release.counts.undo_unfinished,
        Phase::Prune => release.ending != Some(Ending::Released) || traffic.keep_versions.is_none(),
        Phase::Expand
        | Phase::Publish
        | Phase::Shift { .. }
        | Phase::Invoke
        | Phase::Undo { .. }
        | Phase::Unlock
        | Phase::Reply
        | Phase::Done => false,
    }
}

/// The first phase of putting back every wave.
pub(crate) fn undo_all(release: &Release) -> Phase {
    release
        .waves
        .len()
        .checked_sub(1)
        .map_or(Phase::Unlock, |last| Phase::Undo { wave: last as u32 })
}

/// The targets that the current phase visits.
pub(crate) fn targets(release: &Release) -> Range<u32> {
    match release.phase {
        Phase::Expand | Phase::Reply | Phase::Done => 0..0,
        // Earlier waves run the new versions too.
        Phase::Wait { wave, .. } | Phase::Bake { wave } | Phase::Undo { wave } => {
            0..release.wave(wave).end
        }
        Phase::BeforeTraffic { wave }
        | Phase::Shift { wave, .. }
        | Phase::AfterTraffic { wave } => release.wave(wave).targets(),
        Phase::Prepare
        | Phase::Publish
        | Phase::Verify
        | Phase::Invoke
        | Phase::FinishUndo
        | Phase::Unlock
        | Phase::Prune => release.targets(),
    }
}

/// The targets whose alarms count now.
pub(crate) fn watched(release: &Release) -> Range<u32> {
    let wave = if release.phase == Phase::Verify {
        release.waves.len().checked_sub(1)
    } else {
        release.phase.live_wave().map(|wave| wave as usize)
    };
    let released = wave.map_or(&[][..], |wave| &release.waves[..=wave]);
    match released.last() {
        Some(last) if released.iter().any(|wave| wave.moves) => 0..last.end,
        _ => 0..0,
    }
}

/// Where a release goes when its current phase cannot go on; `None` if it must.
pub(crate) fn on_failure(release: &Release) -> Option<Phase> {
    match release.phase {
        Phase::Expand
        | Phase::Prepare
        | Phase::Publish
        | Phase::Invoke
        | Phase::Undo { .. }
        | Phase::FinishUndo => Some(Phase::Unlock),
        Phase::BeforeTraffic { wave }
        | Phase::Wait { wave, .. }
        | Phase::Shift { wave, .. }
        | Phase::AfterTraffic { wave }
        | Phase::Bake { wave } => Some(Phase::Undo { wave }),
        Phase::Verify => Some(undo_all(release)),
        Phase::Prune => Some(Phase::Reply),
        Phase::Unlock | Phase::Reply | Phase::Done => None,
    }
}

/// Whether the release is taking aliases back, which nothing but the worker's own death cuts short.
pub(crate) fn is_going_back(release: &Release) -> bool {
    matches!(release.phase, Phase::Undo { .. } | Phase::FinishUndo) || release.is_way_back()
}

/// When the current phase must stop so that the answer is in time. An undo's first round is never cut short.
pub(crate) fn cutoff(release: &Release) -> Option<Timestamp> {
    let answer_by = release.answer_by?;
    let whole = Duration::try_from(answer_by.duration_since(release.started)).unwrap_or_default();
    if matches!(release.phase, Phase::Undo { .. }) || on_failure(release).is_none() {
        None
    } else if is_going_back(release) || release.phase == Phase::Prune {
        Some(answer_by - Duration::from_secs(20).min(whole / 6))
    } else {
        Some(answer_by - (Duration::from_secs(60) + time_to_write(release) * 2).min(whole / 3))
    }
}

/// Roughly how long one call for every alias takes.
pub(crate) fn time_to_write(release: &Release) -> Duration {
    Duration::from_millis(100) * release.counts.widest * release.targets().end.div_ceil(BATCH)
}

/// When the current wait or bake is over. Time in which the alarms went unread does not count.
pub(crate) fn wait_ends(release: &Release, traffic: &Traffic) -> Timestamp {
    release.since + traffic.wait_in(release.phase, release) + release.watch.unwatched
}

/// How long a wait may sleep. A new wait stays alert, as a command line of format 1 cannot wake it for an abort.
pub(crate) fn poll(release: &Release, traffic: &Traffic, now: Timestamp) -> Duration {
    let is_idle = traffic.alarms.is_empty() && now > release.since + Duration::from_secs(10 * 60);
    let next_look = release
        .watch
        .next_look
        .filter(|_| judged_wave(release, traffic).is_some());
    let until_look = next_look.map_or(Duration::MAX, |at| {
        at.duration_since(now).try_into().unwrap_or_default()
    });
    until_look.min(if is_idle { IDLE_POLL } else { POLL })
}

/// The wave whose canary the judge is watching, if it is watching one.
pub(crate) fn judged_wave(release: &Release, traffic: &Traffic) -> Option<u32> {
    let Phase::Wait { wave, step, .. } = release.phase else {
        return None;
    };
    (release.wave(wave).judged && (1..=traffic.steps.len()).contains(&(step as usize)))
        .then_some(wave)
}

/// What the person or the judge whom a wait depends on says of it.
pub(crate) enum Word {
    /// It goes on, for at most this long before they are asked again.
    Stay(Duration),
    /// It may end. The trail gets this when it does.
    Go(Option<Happening>),
}
