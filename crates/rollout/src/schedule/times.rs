//! When things are due.

use std::time::Duration;

use jiff::Timestamp;
use model::{Phase, Release, Traffic};

use super::{BATCH, is_going_back, judged_wave, on_failure};

/// How often alarms, and anything else that is waited for, are read.
pub(crate) const POLL: Duration = Duration::from_secs(5);
/// How often a wait looks up when it has no alarm to read. Whoever stops or steers a release wakes it.
const IDLE_POLL: Duration = Duration::from_secs(50);
/// How long a phase waits for something outside it. Lambda allows a new version 26 minutes.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30 * 60);
const TIME_TO_ANSWER: Duration = Duration::from_secs(20);
const TIME_TO_UNDO: Duration = Duration::from_secs(60);

/// When the current phase must stop so that the answer is in time. An undo's first round is never cut short.
pub(crate) fn cutoff(release: &Release) -> Option<Timestamp> {
    let answer_by = release.answer_by?;
    if matches!(release.phase, Phase::Undo { .. }) || on_failure(release).is_none() {
        return None;
    }
    let timeout = Duration::try_from(answer_by.duration_since(release.started)).unwrap_or_default();
    let reserve = if is_going_back(release) || release.phase == Phase::Prune {
        TIME_TO_ANSWER.min(timeout / 6)
    } else {
        (TIME_TO_UNDO + time_to_write(release) * 2).min(timeout / 3)
    };
    Some(answer_by - reserve)
}

/// Roughly how long one call for every alias takes.
pub(crate) fn time_to_write(release: &Release) -> Duration {
    let batches = release.targets().end.div_ceil(BATCH);
    Duration::from_millis(100) * release.counts.widest * batches
}

/// When the current wait or bake is over. Time in which the alarms went unread does not count.
pub(crate) fn wait_ends(release: &Release, traffic: &Traffic) -> Timestamp {
    release.since + traffic.wait_in(release.phase, release) + release.watch.unwatched
}

/// How long a wait may sleep.
pub(crate) fn poll(release: &Release, traffic: &Traffic, now: Timestamp) -> Duration {
    let usual = if traffic.alarms.is_empty() {
        IDLE_POLL
    } else {
        POLL
    };
    match release.watch.next_look {
        Some(next_look) if judged_wave(release, traffic).is_some() => {
            let until_look = Duration::try_from(next_look.duration_since(now)).unwrap_or_default();
            usual.min(until_look)
        }
        Some(_) | None => usual,
    }
}
