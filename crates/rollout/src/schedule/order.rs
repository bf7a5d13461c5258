//! Which phase follows which.

use judge::auto::Move;
use model::{Course, Ending, Gate, Kind, Phase, Plan, Release, Traffic};

/// The next phase that has something to do.
pub(crate) fn next(release: &Release, plan: &Plan) -> Phase {
    let traffic = plan.traffic();
    let mut phase = successor(release.phase, release, traffic);
    while is_idle(phase, release, traffic) {
        phase = successor(phase, release, traffic);
    }
    phase
}

fn successor(phase: Phase, release: &Release, traffic: &Traffic) -> Phase {
    let full = traffic.steps.len() as u32;
    match phase {
        Phase::Expand => Phase::Prepare,
        Phase::Prepare => match release.kind {
            Kind::Release => Phase::Publish,
            Kind::Invoke => Phase::Invoke { wave: 0 },
            Kind::Restore | Kind::Remove => undo_all(release),
        },
        Phase::Publish => begin_wave(0, release),
        Phase::Approve(Gate::BeforeWave { wave }) => Phase::Sample { wave },
        Phase::Sample { wave } => Phase::BeforeTraffic { wave },
        Phase::BeforeTraffic { wave } if release.wave(wave).splits => Phase::Wait { wave, step: 0 },
        Phase::BeforeTraffic { wave } => Phase::Wait { wave, step: full },
        Phase::Wait { wave, step: 0 } => Phase::Shift { wave, step: 0 },
        Phase::Wait { wave, step } if traffic.is_paced(release.wave(wave)) => {
            match release.watch.next_move {
                Some(Move::Raise) if step < full => Phase::Shift { wave, step },
                Some(Move::Land) => Phase::Shift { wave, step: full },
                Some(Move::Raise) | None => Phase::Judge { wave },
            }
        }
        Phase::Wait { wave, step } if step < full => {
            Phase::Approve(Gate::AfterStep { wave, taken: step })
        }
        Phase::Wait { wave, .. } => Phase::Judge { wave },
        Phase::Judge { wave } => Phase::Approve(Gate::AfterStep { wave, taken: full }),
        Phase::Approve(Gate::AfterStep { wave, taken }) if taken == full => {
            Phase::EvenShift { wave }
        }
        Phase::EvenShift { wave } => Phase::EvenJudge { wave },
        Phase::EvenJudge { wave } => Phase::Shift { wave, step: full },
        Phase::Approve(Gate::AfterStep { wave, taken }) => Phase::Shift { wave, step: taken },
        Phase::Shift { wave, step } if step < full => Phase::Wait {
            wave,
            step: step + 1,
        },
        Phase::Shift { wave, .. } => Phase::AfterTraffic { wave },
        Phase::AfterTraffic { wave } => Phase::Bake { wave },
        Phase::Bake { wave } => Phase::Approve(Gate::AfterBake {
            wave,
            taken: full + 1,
        }),
        Phase::Approve(Gate::AfterBake { wave, .. }) => begin_wave(wave + 1, release),
        Phase::Undo { .. } => Phase::FinishUndo,
        Phase::Invoke { wave } => after_invoking(wave, release),
        Phase::Verify | Phase::FinishUndo => Phase::Unlock,
        Phase::Unlock => Phase::Prune,
        Phase::Prune => Phase::Reply,
        Phase::Reply | Phase::Done => Phase::Done,
    }
}

fn begin_wave(wave: u32, release: &Release) -> Phase {
    if (wave as usize) < release.waves.len() {
        Phase::Approve(Gate::BeforeWave { wave })
    } else {
        Phase::Verify
    }
}

fn after_invoking(wave: u32, release: &Release) -> Phase {
    let is_last = wave as usize + 1 == release.waves.len();
    if is_last || release.wave(wave).failed {
        Phase::Unlock
    } else {
        Phase::Invoke { wave: wave + 1 }
    }
}

fn is_idle(phase: Phase, release: &Release, traffic: &Traffic) -> bool {
    let stands_still = |wave| !release.wave(wave).moves;
    match phase {
        // On the way back, only a person's rollback has anything to refuse.
        Phase::Prepare => release.course != Course::Forward && release.owner.is_some(),
        Phase::Sample { wave } => stands_still(wave) || traffic.samples.is_empty(),
        Phase::BeforeTraffic { wave } => stands_still(wave) || traffic.before_traffic.is_empty(),
        Phase::AfterTraffic { wave } => stands_still(wave) || traffic.after_traffic.is_empty(),
        Phase::Approve(gate) => traffic.approval_at(gate, release).is_none(),
        Phase::Judge { wave } => !release.wave(wave).judged,
        Phase::EvenShift { .. } | Phase::EvenJudge { .. } => !release.watch.takes_even_step,
        Phase::Wait { wave, .. } | Phase::Bake { wave } => {
            let takes_no_time = traffic.wait_in(phase, release).is_zero();
            stands_still(wave) || (takes_no_time && traffic.alarms.is_empty())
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
        | Phase::Invoke { .. }
        | Phase::Undo { .. }
        | Phase::Unlock
        | Phase::Reply
        | Phase::Done => false,
    }
}

/// The first phase of putting back every wave.
fn undo_all(release: &Release) -> Phase {
    match release.waves.len().checked_sub(1) {
        Some(last) => Phase::Undo { wave: last as u32 },
        None => Phase::Unlock,
    }
}

/// Where a release goes when its current phase cannot go on; `None` if it must.
pub(crate) fn on_failure(release: &Release) -> Option<Phase> {
    match release.phase {
        Phase::Expand
        | Phase::Prepare
        | Phase::Publish
        | Phase::Invoke { .. }
        | Phase::Undo { .. }
        | Phase::FinishUndo => Some(Phase::Unlock),
        Phase::Sample { wave }
        | Phase::BeforeTraffic { wave }
        | Phase::Wait { wave, .. }
        | Phase::Judge { wave }
        | Phase::EvenShift { wave }
        | Phase::EvenJudge { wave }
        | Phase::Shift { wave, .. }
        | Phase::AfterTraffic { wave }
        | Phase::Bake { wave } => Some(Phase::Undo { wave }),
        Phase::Approve(gate) => Some(Phase::Undo { wave: gate.wave() }),
        Phase::Verify => Some(undo_all(release)),
        Phase::Prune => Some(Phase::Reply),
        Phase::Unlock | Phase::Reply | Phase::Done => None,
    }
}
