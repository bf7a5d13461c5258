//! Whether a regression would be caught, from the mean and spread of the judge's own bets.
//!
//! It asks one bet to win alone, in steady traffic, so it errs on the side of promising too little.

use std::f64::consts::SQRT_2;

use super::Step;
use crate::bets::{self, BETS_PER_LIMIT, ERROR_BETS, Odds, USUALLY_SLOW};
use crate::evidence::{Evidence, Function, Latency};
use crate::history::History;
use crate::wealth::{self, COLD_CALLS, FIRST_STAKE, Signal};

/// Nine draws in ten from a normal distribution are below this many standard deviations.
const NINE_IN_TEN: f64 = 1.2816;
/// A canary is worth its wait if it catches this much more than the tolerated error rate.
const WORTH_CATCHING: f64 = 0.1;
const MOST_SLOWDOWN: f64 = 100.0;

#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub evidence: &'a Evidence,
    pub function: &'a Function,
    pub history: &'a History,
    pub steps: &'a [Step],
}

impl Trial<'_> {
    pub fn new_calls(&self) -> f64 {
        self.steps
            .iter()
            .map(|step| self.calls(step)[1] * minutes(step))
            .sum()
    }

    pub fn is_enough(&self) -> bool {
        let calls = self.new_calls();
        let bad =
            (self.history.error_rate() * self.function.error_tolerance + WORTH_CATCHING).min(1.0);
        calls - NINE_IN_TEN * calls.sqrt() >= self.function.minimum_calls as f64
            && self.catches_errors(bad)
    }

    pub fn least_error_rate(&self) -> Option<f64> {
        least(1e-6, 1.0, |rate| self.catches_errors(rate))
    }

    /// Rounded up to a tenth.
    pub fn least_slowdown(&self) -> Option<f64> {
        let Some(Latency::Limits { old, new }) = self.function.latency else {
            return None;
        };
        // Durations are taken to be log-normal.
        let spread = ((old[1] / old[0]).ln() / NINE_IN_TEN).max(0.01);
        let catches = |factor: f64| {
            (0..USUALLY_SLOW.len()).any(|limit| {
                let slow =
                    libm::erfc((new[limit] / (old[0] * factor)).ln() / spread / SQRT_2) / 2.0;
                self.catches_slowness(limit, slow)
            })
        };
        least(1.0, MOST_SLOWDOWN, catches).map(|factor| (factor * 10.0).ceil() / 10.0)
    }

    fn catches_errors(&self, rate: f64) -> bool {
        let asynchronous = self.function.asynchronous || self.history.asynchronous;
        let repeats = if asynchronous { 3.0 } else { 1.0 };
        (0..ERROR_BETS).any(|bet| {
            self.wins(Signal::Errors, rate > 0.5, |step| {
                let odds =
                    bets::on_errors(step.weight, self.function.error_tolerance, asynchronous)[bet];
                let [old, new] = self.calls(step);
                let errors = [old * self.history.error_rate(), new * rate];
                // The number of calls varies too, so errors are Poisson counts.
                moments(odds, errors, errors.map(|errors| errors * repeats))
            })
        })
    }

    fn catches_slowness(&self, limit: usize, rate: f64) -> bool {
        let heaviest = self
            .steps
            .iter()
            .map(|step| step.weight)
            .fold(0.0, f64::max);
        let load = self.history.environments * heaviest;
        let cold = COLD_CALLS as f64 * (load + load.sqrt()).ceil().max(1.0);
        let forgiven = (cold / self.new_calls()).min(rate);
        let usual = USUALLY_SLOW[limit];
        (0..BETS_PER_LIMIT).any(|bet| {
            self.wins(Signal::Latency, false, |step| {
                let [old, new] = self.calls(step);
                let odds = bets::on_slowness(limit, old, new * (1.0 - forgiven))[bet];
                let slow = [old * usual, new * (rate - forgiven)];
                moments(
                    odds,
                    slow,
                    [
                        slow[0] * (1.0 - usual),
                        new * rate * (1.0 - rate) + slow[1] / 2.0,
                    ],
                )
            })
        })
    }

    /// Whether a bet reaches the threshold nine times in ten, given the mean and variance of a minute's log payout.
    fn wins(&self, signal: Signal, uncapped: bool, minute: impl Fn(&Step) -> (f64, f64)) -> bool {
        let cap = wealth::threshold(self.evidence.share) * self.evidence.functions.len() as f64;
        let stake = f64::from(FIRST_STAKE) * signal.stake() / signal.bets().len() as f64;
        let (mut mean, mut variance, mut most) = (0.0, 0.0, 0.0);
        for step in self.steps {
            let (gain, scatter) = minute(step);
            mean += gain * minutes(step);
            variance += scatter * minutes(step);
            most += cap.ln() * minutes(step).floor();
        }
        let needed = (cap / stake).ln();
        mean - NINE_IN_TEN * f64::sqrt(variance) >= needed && (uncapped || most >= needed)
    }

    /// The old and the new version's calls in one minute of a step.
    fn calls(&self, step: &Step) -> [f64; 2] {
        [1.0 - step.weight, step.weight].map(|part| part * self.history.calls_a_minute())
    }
}

fn minutes(step: &Step) -> f64 {
    step.wait.as_secs_f64() / 60.0
}

/// The mean and variance of a log payout, from those of the old and the new version's bad calls.
fn moments(odds: Odds, means: [f64; 2], variances: [f64; 2]) -> (f64, f64) {
    (
        odds.log_payout(means[0], means[1]),
        odds.per_old.powi(2) * variances[0] + odds.per_new.powi(2) * variances[1],
    )
}

/// The least value in a range for which `holds`, to about a thousandth of itself.
fn least(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> Option<f64> {
    holds(high).then(|| {
        while high / low > 1.001 {
            let middle = (low * high).sqrt();
            *(if holds(middle) { &mut high } else { &mut low }) = middle;
        }
        high
    })
}
