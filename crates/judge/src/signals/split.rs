//! Bets on which version each failure falls to. Lambda routes at random, so the weight says what is fair.

use crate::ledger::Ledger;
use crate::signal::{Odds, Payouts, Turn};

/// How many times as often the new version is bet to fail, at a tolerance of 1.2. They scale with the tolerance.
const RATIOS: [f64; 4] = [2.0, 4.0, 16.0, 256.0];
/// How often Lambda tries an asynchronous event that fails.
pub(crate) const TRIES: f64 = 3.0;
/// The logarithm of the odds beyond which a split of the calls is not put down to chance.
const IMPLAUSIBLE: f64 = 6.0;

pub(crate) const BETS: usize = RATIOS.len();

/// The bets, when the new version has `part` of the calls.
pub(crate) fn odds(part: f64, tolerance: f64) -> [Odds; BETS] {
    RATIOS.map(|ratio| {
        let beyond = ratio / 1.2;
        let if_healthy = 1.0 - part + part * tolerance;
        let if_worse = 1.0 - part + part * tolerance * beyond;
        let per_failure = (if_healthy / if_worse).ln();
        Odds {
            per_old: per_failure,
            per_new: per_failure + beyond.ln(),
            with_none: 0.0,
        }
    })
}

/// Bets on a minute in which the old and the new version had these failures.
pub(super) fn bet(turn: &Turn, ledger: &mut Ledger, part: f64, old: u64, new: u64) -> Payouts {
    let new = without_retries(turn, ledger, new);
    let old = without_retries(turn, ledger, old);
    if old + new == 0.0 {
        return Payouts::new([0.0; BETS]);
    }
    let bets = odds(part, turn.function.error_tolerance);
    Payouts::new(bets.map(|odds| odds.log_payout(old, new)))
}

/// Notes the minute's asynchronous events, each of which can explain two failures as retries.
pub(super) fn expect_retries(turn: &Turn, ledger: &mut Ledger) {
    if !turn.function.asynchronous {
        ledger.retries += turn.minute.events as f32 * (TRIES - 1.0) as f32;
    }
}

/// How many events failed, at the least.
pub(super) fn without_retries(turn: &Turn, ledger: &mut Ledger, failures: u64) -> f64 {
    let failures = failures as f64;
    if turn.function.asynchronous {
        return failures / TRIES;
    }
    let retries = (failures - failures / TRIES).min(f64::from(ledger.retries));
    ledger.retries -= retries as f32;
    failures - retries
}

/// The new version's part of the calls that were reported.
pub(super) fn seen_part(old: u64, new: u64) -> f64 {
    new as f64 / (old as f64 + new as f64).max(1.0)
}

/// Whether the new version has so many of the calls that some of the old one's must be missing.
pub(super) fn is_old_short(weight: f64, old: u64, new: u64) -> bool {
    let part = seen_part(old, new);
    if part <= weight {
        return false;
    }
    let mut log_odds = new as f64 * (part / weight).ln();
    if old > 0 {
        log_odds += old as f64 * ((1.0 - part) / (1.0 - weight)).ln();
    }
    log_odds > IMPLAUSIBLE
}
