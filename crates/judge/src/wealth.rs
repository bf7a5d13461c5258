//! Adds the bets up over minutes and functions, and decides when they have won too much to be luck.
//!
//! All stakes come to 1. For a healthy release their sum never grows on average, so by Ville's inequality it reaches
//! 1/α with a chance of at most α, however often it is looked at.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::bets::{self, BETS, BETS_PER_LIMIT, ERROR_BETS};
use crate::evidence::{Counts, Evidence, Function, Minute, is_default};

/// The bound on false undos, for a whole release.
const ALPHA: f64 = 0.05;
/// The part of each stake that is played from the first minute. The rest comes later, to recover from an outage.
pub(crate) const FIRST_STAKE: f32 = 0.7;
/// The stake, for each signal, on all functions being a little worse at once, as a bad shared layer would make them.
pub(crate) const POOLED_STAKE: f64 = 0.1;
/// The slow calls that each new environment is forgiven.
pub(crate) const COLD_CALLS: u64 = 3;
/// Far beyond any threshold, and still an `f32`.
const MOST_WEALTH: f64 = 1e30;

/// What a new version can be worse at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    Errors,
    Latency,
}

/// What each bet's stake has been multiplied by. Single precision halves what is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wealth([f32; BETS]);

/// One function, after some minutes. Its counts cover only minutes in which both versions were seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Account {
    pub wealth: Wealth,
    pub old: Counts,
    pub new: Counts,
    /// The new version's calls in the other minutes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uncompared: u64,
    forgiven: [u64; 3],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worse: Option<Signal>,
}

/// All functions together, after some minutes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Pool {
    pub minutes: u32,
    pub wealth: Wealth,
}

/// What a target's stakes must grow to.
pub(crate) fn threshold(share: f64) -> f64 {
    1.0 / (ALPHA * share)
}

/// Plays the first `minutes` open minutes, on top of what is settled.
pub(crate) fn play(evidence: &Evidence, minutes: usize) -> (Pool, Vec<Account>) {
    let mut pool = evidence.settled;
    let mut accounts: Vec<_> = evidence
        .functions
        .iter()
        .map(|function| function.settled)
        .collect();
    let threshold = threshold(evidence.share);
    for index in 0..minutes {
        pool.minutes = pool.minutes.saturating_add(1);
        let mut pooled = [0.0; BETS];
        for (function, account) in evidence.functions.iter().zip(&mut accounts) {
            let minute = function.minutes.get(index);
            let payouts = minute.map_or([0.0; BETS], |minute| account.count(function, minute));
            pooled
                .iter_mut()
                .zip(payouts)
                .for_each(|(sum, payout)| *sum += payout);
            // One sick environment can spoil a minute, so no minute decides alone unless most calls failed.
            let mostly_failed =
                minute.is_some_and(|minute| minute.new.errors > minute.new.calls / 2);
            let cap = if mostly_failed {
                MOST_WEALTH
            } else {
                threshold * evidence.functions.len() as f64
            };
            account.wealth.grow(payouts, cap, pool.minutes);
        }
        pool.wealth.grow(pooled, threshold, pool.minutes);
        blame(&pool, &mut accounts, threshold);
    }
    (pool, accounts)
}

/// Marks the functions that are worse. A mark is never taken back, as the release is undone at the first.
fn blame(pool: &Pool, accounts: &mut [Account], threshold: f64) {
    let functions = accounts.len() as f64;
    let [errors, latency] = [Signal::Errors, Signal::Latency].map(|signal| {
        let mut total = POOLED_STAKE * pool.wealth.mean(signal);
        for account in accounts.iter_mut() {
            let own = signal.stake() * account.wealth.mean(signal) / functions;
            total += own;
            account.worse = account.worse.or((own >= threshold).then_some(signal));
        }
        total
    });
    if errors + latency < threshold || accounts.iter().any(|account| account.worse.is_some()) {
        return;
    }
    // No function is enough alone, so name those with at least half as much evidence as the worst.
    let signal = if errors >= latency {
        Signal::Errors
    } else {
        Signal::Latency
    };
    let most = accounts
        .iter()
        .map(|account| account.wealth.mean(signal))
        .fold(0.0, f64::max);
    for account in accounts
        .iter_mut()
        .filter(|account| account.wealth.mean(signal) >= most.sqrt().min(most))
    {
        account.worse = Some(signal);
    }
}

impl Signal {
    /// The stake that the functions share equally.
    pub(crate) fn stake(self) -> f64 {
        match self {
            Self::Errors => 0.5,
            Self::Latency => 0.3,
        }
    }

    pub(crate) fn bets(self) -> Range<usize> {
        match self {
            Self::Errors => 0..ERROR_BETS,
            Self::Latency => ERROR_BETS..BETS,
        }
    }
}

impl Default for Wealth {
    fn default() -> Self {
        Self([FIRST_STAKE; BETS])
    }
}

impl Wealth {
    /// Pays out the `minute`th minute, counted from 1, and adds the next one's stake.
    fn grow(&mut self, log_payouts: [f64; BETS], cap: f64, minute: u32) {
        let stake = f64::from(1.0 - FIRST_STAKE) / (f64::from(minute) * (f64::from(minute) + 1.0));
        for (wealth, payout) in self.0.iter_mut().zip(log_payouts) {
            *wealth = (f64::from(*wealth) * payout.exp().min(cap) + stake).min(MOST_WEALTH) as f32;
        }
    }

    fn mean(&self, signal: Signal) -> f64 {
        self.0[signal.bets()]
            .iter()
            .copied()
            .map(f64::from)
            .sum::<f64>()
            / signal.bets().len() as f64
    }

    /// The limit at which the new version looks slowest.
    pub fn slowest_limit(&self) -> usize {
        let bets = self.0[Signal::Latency.bets()].iter().enumerate().rev();
        bets.max_by(|a, b| a.1.total_cmp(b.1))
            .map_or(0, |(bet, _)| bet / BETS_PER_LIMIT)
    }

    pub fn is_possible(&self) -> bool {
        self.0
            .iter()
            .all(|wealth| wealth.is_finite() && *wealth >= 0.0)
    }
}

impl Account {
    /// Adds a minute to the totals, and returns the logarithm of each bet's payout.
    fn count(&mut self, function: &Function, minute: &Minute) -> [f64; BETS] {
        let Minute { weight, old, new } = *minute;
        let mut payouts = [0.0; BETS];
        if minute.compares_errors() {
            // If the new version's calls are reported late, its weight says how many to expect.
            let part = weight.max(new.calls as f64 / (old.calls as f64 + new.calls as f64));
            let odds = bets::on_errors(part, function.error_tolerance, function.asynchronous);
            payouts[..ERROR_BETS].copy_from_slice(
                &odds.map(|bet| bet.log_payout(old.errors as f64, new.errors as f64)),
            );
            self.old.add_calls(&old);
            self.new.add_calls(&new);
        } else {
            self.uncompared = self.uncompared.saturating_add(new.calls);
        }
        let Some((old_slow, new_slow)) = minute.slow_calls() else {
            return payouts;
        };
        for (limit, payouts) in payouts[ERROR_BETS..].chunks_mut(BETS_PER_LIMIT).enumerate() {
            let allowance = (COLD_CALLS * u64::from(function.environments))
                .saturating_sub(self.forgiven[limit]);
            let cold = new_slow[limit].min(allowance);
            self.forgiven[limit] += cold;
            let odds = bets::on_slowness(
                limit,
                old.timed as f64,
                new.timed.saturating_sub(cold) as f64,
            );
            let slow = (old_slow[limit] as f64, (new_slow[limit] - cold) as f64);
            payouts.copy_from_slice(&odds.map(|bet| bet.log_payout(slow.0, slow.1)));
        }
        self.old.add_timed(old.timed, old_slow);
        self.new.add_timed(new.timed, new_slow);
        payouts
    }
}

impl Counts {
    fn add_calls(&mut self, more: &Self) {
        self.calls = self.calls.saturating_add(more.calls);
        self.errors = self.errors.saturating_add(more.errors);
    }

    fn add_timed(&mut self, timed: u64, slow: [u64; 3]) {
        self.timed = self.timed.saturating_add(timed);
        let totals = self.slow.get_or_insert_default();
        totals
            .iter_mut()
            .zip(slow)
            .for_each(|(total, more)| *total = total.saturating_add(more));
    }
}
