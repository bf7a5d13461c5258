//! Whether a function's calls rule out one more failure in 100.

use crate::judgement::{Finding, Verdict};
use crate::ledger::Ledger;
use crate::signals::{errors, exceptions};

/// The likelihood ratio that clears a function.
const ODDS: f64 = 20.0;
/// What is ruled out, beyond the old version's rate with its tolerance.
const MORE_FAILURES: f64 = 0.01;
/// Failures lean against a new version once their bets have won this part of what proves it worse.
const LEANING: f64 = 0.1;

/// The logarithm of what one call does to the odds that the new version fails no more often than the old.
struct PerCall {
    success: f64,
    failure: f64,
}

impl PerCall {
    fn new(old_rate: f64, tolerance: f64) -> Self {
        let healthy = old_rate.clamp(1e-4, 0.9);
        let worse = (healthy * tolerance + MORE_FAILURES).min(0.99);
        Self {
            success: ((1.0 - healthy) / (1.0 - worse)).ln(),
            failure: (healthy / worse).ln(),
        }
    }

    fn log_odds(&self, calls: f64, failures: f64) -> f64 {
        (calls - failures) * self.success + failures * self.failure
    }
}

/// How many calls clear a healthy version, on average.
pub(super) fn calls_to_clear(error_rate: f64, tolerance: f64) -> f64 {
    let per_call = PerCall::new(error_rate, tolerance);
    ODDS.ln() / per_call.log_odds(1.0, error_rate.min(0.9))
}

impl Finding<'_> {
    /// How far the function is towards being cleared, from 0 to 1.
    pub fn clearance(&self) -> f64 {
        let by_errors = self.part_of_odds(self.ledger(errors::NAME), |counts| {
            (counts.calls, counts.errors)
        });
        let by_calls = self.new.calls as f64 / self.function.minimum_calls.max(1) as f64;
        let mut clearance = by_errors.min(by_calls);
        let logged = self.ledger(exceptions::NAME);
        if logged.new.threw > 0 {
            let by_logs = self.part_of_odds(logged, |counts| (counts.logged, counts.threw));
            clearance = clearance.min(by_logs);
        }
        clearance.clamp(0.0, 1.0)
    }

    pub fn is_cleared(&self) -> bool {
        self.verdict == Verdict::NoWorse && self.clearance() >= 1.0
    }

    /// Whether its failures point the wrong way, though they prove nothing yet.
    pub(super) fn leans_worse(&self) -> bool {
        let has_won = |name| self.ledger(name).mean_wealth() >= self.bar() * LEANING;
        !self.is_cleared() && (has_won(errors::NAME) || has_won(exceptions::NAME))
    }

    /// `outcomes` gives a version's calls, and how many of them failed.
    fn part_of_odds(&self, ledger: &Ledger, outcomes: fn(crate::Counts) -> (u64, u64)) -> f64 {
        let (old_calls, old_failures) = outcomes(ledger.old);
        let (new_calls, new_failures) = outcomes(ledger.new);
        let old_rate = old_failures as f64 / old_calls.max(1) as f64;
        let per_call = PerCall::new(old_rate, self.function.error_tolerance);
        per_call.log_odds(new_calls as f64, new_failures as f64) / ODDS.ln()
    }
}
