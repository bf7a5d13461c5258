//! The weights that a function climbs, and the times between which a release lands.

use std::time::Duration;

use crate::evidence::Function;

/// Enough to get from the least weight to the most.
pub const STEPS: u32 = 5;
/// The steps end after this at the latest, and the last look follows.
pub const STEPS_TIME: Duration = Duration::from_mins(10);
/// Metrics and alarms take minutes to show a fault.
pub(super) const EARLIEST_LANDING: Duration = Duration::from_mins(4);

const FIRST_CALLS_A_MINUTE: f64 = 20.0;
const LEAST_PERCENT: u32 = 1;
/// Beyond a half, the old version has too few calls to compare with.
const MOST_PERCENT: u32 = 50;
const GROWTH: u32 = 3;

/// The new version's part of the traffic at `step`, from zero. With nothing known of its traffic, it starts lowest.
pub fn weight_at(first_percent: Option<u32>, step: u32) -> f64 {
    let growth = GROWTH.saturating_pow(step);
    let percent = first_percent
        .unwrap_or(LEAST_PERCENT)
        .saturating_mul(growth);
    f64::from(percent.min(MOST_PERCENT)) / 100.0
}

impl Function {
    /// Puts it under Auto. It must have learnt its history first.
    pub fn choose_first_weight(&mut self) {
        let percent = (100.0 * FIRST_CALLS_A_MINUTE / self.usual_calls_a_minute()).ceil();
        self.first_percent = Some((percent as u32).clamp(LEAST_PERCENT, MOST_PERCENT));
    }

    pub(super) fn usual_calls_a_minute(&self) -> f64 {
        self.usual.map_or(0.0, |usual| usual.calls_a_minute)
    }

    /// Whether its history says that no call will come while the steps last.
    pub(super) fn expects_no_call(&self) -> bool {
        let minutes = STEPS_TIME.as_secs_f64() / 60.0;
        self.usual_calls_a_minute() * minutes < 1.0
    }
}
