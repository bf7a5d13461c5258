//! `Strategy: Auto` in the engine: each alias's weight at a step, and the end of each wait.
//!
//! Auto uses the phases of any canary. A look ends a wait early by naming the next move, and the schedule follows that.

use std::time::Duration;

use jiff::Timestamp;
use judge::auto::{Move, weight_at};
use model::{Release, Target};

use super::conclusion::{Conclusion, Findings, Times};
use super::look;
use crate::context::{Context, Halt};
use crate::phases::shift::Weights;

/// Looks come every minute, and sooner for logs alone. No weight is raised twice on one reading of the metrics.
const SHORTEST_STEP: Duration = Duration::from_secs(45);

/// The weights of a target's aliases at a partial step. Under Auto the trial is begun first, as it holds their history.
pub(crate) async fn weights(
    context: &Context<'_>,
    target: &Target,
    step: u32,
) -> Result<Weights, Halt> {
    let traffic = context.traffic();
    let mut weights = Weights::all(traffic.weight_at(step));
    if !traffic.is_paced(context.release.wave(target.wave)) {
        return Ok(weights);
    }
    if let Some(trial) = look::open(context, target.wave, target.index).await? {
        for function in &trial.evidence.functions {
            let weight = weight_at(function.first_percent, step);
            weights.by_key.insert(function.key.clone(), weight);
        }
    }
    Ok(weights)
}

/// What a look during the steps leads to. `None` is to stay.
pub(super) fn next_move(
    release: &Release,
    findings: &Findings,
    times: &Times,
    now: Timestamp,
) -> Option<Move> {
    let since =
        |shift: &Timestamp| Duration::try_from(now.duration_since(*shift)).unwrap_or_default();
    let shifts = &release.watch.shifts;
    let wanted = findings.progress.next_move(since(shifts.first()?))?;
    let is_allowed = match wanted {
        Move::Raise => since(shifts.last()?) >= SHORTEST_STEP,
        // A function that expects no call may still have `WhenTooFewCalls`.
        Move::Land => findings.conclude(times) == Conclusion::GoOn,
    };
    if is_allowed { Some(wanted) } else { None }
}

/// Widens the head's range of weights to take in those that a target has just been given.
pub(crate) fn note_weights(release: &mut Release, target: &Target) {
    for change in target.changes.iter().filter(|change| change.has_canary()) {
        if let Some(share) = change.now().and_then(|routing| routing.extra.as_ref()) {
            let [least, most] = release.watch.weights.get_or_insert([share.weight; 2]);
            *least = least.min(share.weight);
            *most = most.max(share.weight);
        }
    }
}
