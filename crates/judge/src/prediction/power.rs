//! Whether a regression would be caught, from the mean and spread of the judge's own bets.
//!
//! It asks one bet to win alone, in steady traffic, so it errs on the side of promising too little.

use std::f64::consts::SQRT_2;
use std::time::Duration;

use crate::evidence::{self, Evidence, Function};
use crate::history::History;
use crate::ledger::FIRST_STAKE;
use crate::signal::{Odds, Signal};
use crate::signals::errors::Errors;
use crate::signals::latency::{
    self, BETS_PER_LIMIT, COLD_CALLS, EVEN_WEIGHT, Latency, USUALLY_SLOW,
};
use crate::signals::split;

/// Nine draws in ten from a normal distribution are below this many standard deviations.
const NINE_IN_TEN: f64 = 1.2816;
/// A canary is worth its wait if it catches this much more than the tolerated error rate.
const WORTH_CATCHING: f64 = 0.1;
const MOST_SLOWDOWN: f64 = 100.0;
/// What is seen of the step that settles a suspected slowdown.
const EVEN_STEP: Step = Step {
    weight: EVEN_WEIGHT,
    wait: Duration::from_mins(5),
};

/// A partial step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Above 0 and below 1.
    pub weight: f64,
    pub wait: Duration,
}

/// One function's chances with some steps.
#[derive(Clone, Copy)]
pub(super) struct Power<'a> {
    pub evidence: &'a Evidence,
    pub function: &'a Function,
    pub history: &'a History,
    pub steps: &'a [Step],
}

/// The mean and variance of something in one minute.
#[derive(Clone, Copy)]
struct Moments {
    mean: f64,
    variance: f64,
}

impl<'a> Power<'a> {
    pub fn with_steps(self, steps: &'a [Step]) -> Self {
        Self { steps, ..self }
    }

    pub fn new_calls(&self) -> f64 {
        let weighted = self.steps.iter().map(|step| step.weight * minutes(step));
        weighted.sum::<f64>() * self.history.calls_a_minute()
    }

    pub fn is_enough(&self) -> bool {
        let calls = self.new_calls();
        let fewest_calls = calls - NINE_IN_TEN * calls.sqrt();
        let tolerated = self.history.error_rate() * self.function.error_tolerance;
        fewest_calls >= self.function.minimum_calls as f64
            && self.catches_errors((tolerated + WORTH_CATCHING).min(1.0))
    }

    pub fn least_error_rate(&self) -> Option<f64> {
        least(1e-6, 1.0, |rate| self.catches_errors(rate))
    }

    /// Rounded up to a tenth.
    pub fn least_slowdown(&self) -> Option<f64> {
        let Some(evidence::Latency::Limits { old, new }) = self.function.latency else {
            return None;
        };
        // Durations are taken to be log-normal.
        let spread = ((old[1] / old[0]).ln() / NINE_IN_TEN).max(0.01);
        let catches = |factor: f64| {
            (0..USUALLY_SLOW.len()).any(|limit| {
                let deviations = (new[limit] / (old[0] * factor)).ln() / spread;
                self.catches_slowness(limit, libm::erfc(deviations / SQRT_2) / 2.0)
            })
        };
        let factor = least(1.0, MOST_SLOWDOWN, catches)?;
        Some((factor * 10.0).ceil() / 10.0)
    }

    fn catches_errors(&self, rate: f64) -> bool {
        let tries = if self.function.asynchronous {
            split::TRIES
        } else {
            1.0
        };
        // The number of calls varies too, so failed events are Poisson counts.
        let failed_events = |errors: f64| Moments {
            mean: errors / tries,
            variance: errors / tries,
        };
        let needed = self.evidence.bar() / Errors.stakes().own * split::BETS as f64;
        (0..split::BETS).any(|bet| {
            self.wins(needed, rate > 0.5, |step| {
                let odds = split::odds(step.weight, self.function.error_tolerance)[bet];
                let old = self.old_calls_a_minute(step) * self.history.error_rate();
                let new = self.new_calls_a_minute(step) * rate;
                log_payout(odds, failed_events(old), failed_events(new))
            })
        })
    }

    /// The steps must raise the doubt, and the step at 50% must then prove it.
    fn catches_slowness(&self, limit: usize, rate: f64) -> bool {
        let bar = self.evidence.bar();
        let to_convict = bar / Latency::Even.stakes().own;
        self.wins_on_slowness(latency::doubt_bar(bar), limit, rate)
            && self
                .with_steps(&[EVEN_STEP])
                .wins_on_slowness(to_convict, limit, rate)
    }

    fn wins_on_slowness(&self, mean_wealth: f64, limit: usize, rate: f64) -> bool {
        let weights = self.steps.iter().map(|step| step.weight);
        let load = self.history.environments * weights.fold(0.0, f64::max);
        let cold_calls = COLD_CALLS as f64 * (load + load.sqrt()).ceil().max(1.0);
        let forgiven = (cold_calls / self.new_calls()).min(rate);
        let usual = USUALLY_SLOW[limit];
        let needed = mean_wealth * (USUALLY_SLOW.len() * BETS_PER_LIMIT) as f64;
        (0..BETS_PER_LIMIT).any(|bet| {
            self.wins(needed, false, |step| {
                let old = self.old_calls_a_minute(step);
                let new = self.new_calls_a_minute(step);
                let old_slow = Moments {
                    mean: old * usual,
                    variance: old * usual * (1.0 - usual),
                };
                let new_slow = Moments {
                    mean: new * (rate - forgiven),
                    variance: new * rate * (1.0 - rate) + new * (rate - forgiven) / 2.0,
                };
                let odds = latency::odds(limit, old, new * (1.0 - forgiven))[bet];
                log_payout(odds, old_slow, new_slow)
            })
        })
    }

    /// Whether one bet's wealth reaches `needed` nine times in ten, given the logarithm of a minute's payout.
    fn wins(&self, needed: f64, uncapped: bool, minute: impl Fn(&Step) -> Moments) -> bool {
        let mut mean = 0.0;
        let mut variance = 0.0;
        let mut most = 0.0;
        for step in self.steps {
            let payout = minute(step);
            mean += payout.mean * minutes(step);
            variance += payout.variance * minutes(step);
            most += self.evidence.bar().ln() * minutes(step).floor();
        }
        let needed = (needed / f64::from(FIRST_STAKE)).ln();
        mean - NINE_IN_TEN * f64::sqrt(variance) >= needed && (uncapped || most >= needed)
    }

    fn old_calls_a_minute(&self, step: &Step) -> f64 {
        (1.0 - step.weight) * self.history.calls_a_minute()
    }

    fn new_calls_a_minute(&self, step: &Step) -> f64 {
        step.weight * self.history.calls_a_minute()
    }
}

fn minutes(step: &Step) -> f64 {
    step.wait.as_secs_f64() / 60.0
}

/// The logarithm of a payout, from the old and the new version's bad calls.
fn log_payout(odds: Odds, old: Moments, new: Moments) -> Moments {
    Moments {
        mean: odds.log_payout(old.mean, new.mean),
        variance: odds.per_old.powi(2) * old.variance + odds.per_new.powi(2) * new.variance,
    }
}

/// The least value in a range for which `holds`, to about a thousandth of itself.
fn least(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> Option<f64> {
    if !holds(high) {
        return None;
    }
    while high / low > 1.001 {
        let middle = (low * high).sqrt();
        if holds(middle) {
            high = middle;
        } else {
            low = middle;
        }
    }
    Some(high)
}
