//! Feeds the judge while a canary waits, and acts on its verdict. `after_landing` goes on from there.

pub(crate) mod after_landing;
mod auto;
mod conclusion;
mod facts;
mod logs;
mod look;
mod metrics;
mod prediction;
mod trial;

use std::time::Duration;

use jiff::Timestamp;
use judge::{FIRST_LOOK, LONGEST_DOUBT, QUICK_LOOK, QUICK_LOOKS_FOR, Verdict};
use model::{
    Failure, FailureCode, Gate, Happening, InWave, Judged, Phase, Release, Traffic, Waiting,
};

pub(crate) use self::auto::{note_weights, weights};
use self::conclusion::{Conclusion, Findings, Times};
use self::look::Depth;
pub(crate) use self::prediction::{check_readable, predict};
use crate::context::{Context, Halt};
use crate::schedule::{self, WaitDecision};

const METRICS_EVERY: Duration = Duration::from_secs(60);
/// A doubt waits for one more look only if this much is left for that, and for landing afterwards.
const TIME_FOR_A_LOOK: Duration = Duration::from_secs(90);
/// The step at 50% tells nothing in less.
const TIME_FOR_AN_EVEN_STEP: Duration = Duration::from_mins(5);
/// What a wait in doubt leaves for the hooks that are still to run.
const TIME_FOR_HOOKS: Duration = Duration::from_mins(5);

/// Looks if that is due, and says whether the wait may end.
pub(crate) async fn check(
    context: &Context<'_>,
    release: &mut Release,
) -> Result<WaitDecision, Halt> {
    let traffic = context.traffic();
    let Some(wave) = schedule::judged_wave(release, traffic) else {
        return Ok(WaitDecision::Go(None));
    };
    let now = context.now();
    let ends = schedule::wait_ends(release, traffic);
    let concludes = matches!(release.phase, Phase::Judge { .. } | Phase::EvenJudge { .. });
    let not_yet = if concludes {
        WaitDecision::Stay(context.aws.clock().until(ends))
    } else {
        WaitDecision::Go(None)
    };
    let Some(next_look) = release.watch.next_look else {
        look::begin_trials(context, wave).await?;
        release.watch.next_look = Some(release.since + FIRST_LOOK);
        return Ok(not_yet);
    };
    let is_last = concludes && now >= ends;
    let is_promoted = release.promoted == Some(wave);
    // A round over the aliases that is under way is finished first, or a slow last look would keep interrupting it.
    if is_last && release.visited > 0 {
        return Ok(WaitDecision::Stay(Duration::ZERO));
    }
    if now < next_look {
        if !is_last {
            return Ok(not_yet);
        }
        let is_prolonged = matches!(
            release.held_up_by,
            Some(Waiting::MoreCalls(_) | Waiting::InDoubt(_))
        );
        if is_prolonged && !is_promoted {
            return Ok(WaitDecision::Stay(METRICS_EVERY));
        }
    }

    let findings = take_look(context, release, wave, is_last).await?;
    let Some(judged) = findings.judged() else {
        return Ok(WaitDecision::Go(None));
    };
    release.judged = Some(judged.clone());
    if judged.verdict == Verdict::Worse {
        let message = format!("the new version is worse. {}", judged.summary);
        return Err(failure(message));
    }
    if is_last {
        return conclude(context, release, wave, &findings, judged);
    }
    if traffic.auto && matches!(release.phase, Phase::Wait { .. }) {
        let times = times(context, release, wave);
        release.watch.next_move = auto::next_move(release, &findings, &times, context.now());
    }
    if is_at_last_approval(release, traffic) {
        let times = times(context, release, wave);
        release.watch.takes_even_step = !is_promoted && findings.wants_even_step(&times);
    }
    Ok(not_yet)
}

/// Reads the metrics if they are due, and the logs in any case. Notes when the next look is.
async fn take_look(
    context: &Context<'_>,
    release: &mut Release,
    wave: u32,
    is_last: bool,
) -> Result<Findings, Halt> {
    let began = context.now();
    let metrics_are_due = release.watch.next_metrics.is_none_or(|due| began >= due);
    let depth = if is_last || metrics_are_due {
        Depth::Everything
    } else {
        Depth::Logs
    };
    let findings = look::look(context, wave, depth).await?;
    let now = context.now();
    let watch = &mut release.watch;
    let next_metrics = match watch.next_metrics {
        Some(due) if depth == Depth::Logs => due,
        Some(_) | None => now + METRICS_EVERY,
    };
    let last_shift = watch.shifts.last().copied().unwrap_or(began);
    let mut next_look = next_metrics;
    if findings.reads_logs && now < last_shift + QUICK_LOOKS_FOR {
        next_look = next_look.min(now + QUICK_LOOK);
    }
    watch.next_metrics = Some(next_metrics);
    watch.next_look = Some(next_look);
    Ok(findings)
}

/// Acts on the last look, or on one of a step that is being prolonged.
fn conclude(
    context: &Context<'_>,
    release: &mut Release,
    wave: u32,
    findings: &Findings,
    judged: Judged,
) -> Result<WaitDecision, Halt> {
    // Whoever promotes has decided not to wait for more evidence.
    let conclusion = if release.promoted == Some(wave) {
        Conclusion::GoOn
    } else {
        findings.conclude(&times(context, release, wave))
    };
    let in_wave = InWave::of(wave, release);
    match conclusion {
        Conclusion::Undo(message) => return Err(failure(message)),
        Conclusion::WaitForCalls(finding) => {
            release.held_up_by = Some(Waiting::MoreCalls(finding));
            return Ok(WaitDecision::Stay(METRICS_EVERY));
        }
        Conclusion::WaitInDoubt => {
            if !matches!(release.held_up_by, Some(Waiting::InDoubt(_))) {
                let what = Happening::Doubting {
                    wave: in_wave,
                    reason: judged.summary.clone(),
                };
                release.record(context.now(), what);
            }
            release.held_up_by = Some(Waiting::InDoubt(judged.summary));
            return Ok(WaitDecision::Stay(METRICS_EVERY));
        }
        Conclusion::TakeEvenStep => release.watch.takes_even_step = true,
        Conclusion::GoOn => release.watch.takes_even_step = false,
    }
    Ok(WaitDecision::Go(Some(Happening::Judged {
        wave: in_wave,
        judged,
    })))
}

fn is_at_last_approval(release: &Release, traffic: &Traffic) -> bool {
    let Some(Gate::AfterStep { taken, .. }) = release.gate() else {
        return false;
    };
    taken as usize == traffic.steps.len()
}

fn times(context: &Context<'_>, release: &Release, wave: u32) -> Times {
    let traffic = context.traffic();
    let now = context.now();
    let since =
        |start: Timestamp| Duration::try_from(now.duration_since(start)).unwrap_or_default();
    let is_even_step = matches!(release.phase, Phase::EvenJudge { .. });
    let waited = if is_even_step {
        since(release.since)
    } else {
        since(schedule::wait_ends(release, traffic))
    };
    let spare = match schedule::cutoff(release) {
        Some(cutoff) => {
            let left = context.aws.clock().until(cutoff);
            left.saturating_sub(time_still_needed(release, traffic, wave))
        }
        None => Duration::MAX,
    };
    Times {
        waited,
        is_even_step,
        may_wait_in_doubt: waited < LONGEST_DOUBT && spare >= TIME_FOR_A_LOOK,
        may_take_even_step: !is_even_step && spare >= TIME_FOR_AN_EVEN_STEP,
    }
}

/// The longest that the release may still have to wait once this wave's canary is over.
fn time_still_needed(release: &Release, traffic: &Traffic, wave: u32) -> Duration {
    let later_waves = &release.waves[wave as usize + 1..];
    let each_wave = traffic.duration() + traffic.longest_delay();
    let mut needed = traffic.bake + traffic.approval_after_bake.unwrap_or_default();
    for later in later_waves {
        needed += each_wave + later.approval.unwrap_or_default();
    }
    if matches!(release.phase, Phase::Judge { .. }) {
        let last_step = traffic.steps.last();
        needed += last_step.and_then(|step| step.approval).unwrap_or_default();
    }
    let has_hooks = !traffic.after_traffic.is_empty()
        || (!later_waves.is_empty() && !traffic.before_traffic.is_empty());
    if has_hooks {
        needed += TIME_FOR_HOOKS;
    }
    needed
}

/// Is told of each phase that begins. A wave's first shift begins a new canary, and its move to 100% ends it.
pub(crate) fn note_phase(release: &mut Release, traffic: &Traffic, now: Timestamp) {
    let partial_steps = traffic.steps.len();
    let (wave, step) = match release.phase {
        Phase::Shift { wave, step } => (wave, step as usize),
        Phase::EvenShift { wave } => (wave, partial_steps),
        _ => return,
    };
    if !release.wave(wave).judged || partial_steps == 0 {
        return;
    }
    let watch = &mut release.watch;
    watch.next_move = None;
    watch.weights = None;
    // Auto may skip steps, which then count as taken now.
    watch.shifts.resize(step, now);
    watch.shifts.push(now);
    if step == 0 {
        watch.next_look = None;
        watch.next_metrics = None;
    }
    watch.next_look = watch.next_look.map(|due| due.min(now + FIRST_LOOK));
    if step == partial_steps && matches!(release.phase, Phase::Shift { .. }) {
        release.watch.takes_even_step = false;
        note_landing(release, wave, now);
    }
}

/// Says what is still unknown of a wave that goes to 100%.
fn note_landing(release: &mut Release, wave: u32, now: Timestamp) {
    let Some(Judged { verdict, summary }) = release.judged.clone() else {
        return;
    };
    let warning = match verdict {
        Verdict::NoWorse | Verdict::Worse => return,
        Verdict::TooFewCalls => format!("it went on unjudged: {summary}"),
        Verdict::InDoubt if release.promoted == Some(wave) => {
            format!("promote overrode the judge's doubt: {summary}")
        }
        Verdict::InDoubt => {
            release.watch.landed_in_doubt = true;
            let reason = summary.clone();
            release.record(now, Happening::Suspect { reason });
            format!("it landed as suspect: {summary}")
        }
    };
    release.counts.warnings.lead_with(warning);
}

fn failure(message: String) -> Halt {
    Failure::new(FailureCode::Analysis, message).into()
}
