//! One minute's bets that the new version is worse.
//!
//! Each bet multiplies its stake by an e-value: a number whose mean is at most 1 if the new version is healthy,
//! whatever that minute's error rate or speed. The logarithm of each is linear in the counts, so a bet is its [`Odds`].

use std::array;

/// How many times as often the new version is bet to fail, at a tolerance of 1.2. They scale with the tolerance.
const ERROR_RATIOS: [f64; 4] = [2.0, 4.0, 16.0, 256.0];
/// The part of the old version's calls that is usually over each limit.
pub(crate) const USUALLY_SLOW: [f64; 3] = [0.5, 0.1, 0.01];
/// How many times the odds of a slow call are bet to be.
const SLOW_RATIOS: [f64; 3] = [2.0, 4.0, 16.0];

pub(crate) const ERROR_BETS: usize = ERROR_RATIOS.len();
pub(crate) const BETS_PER_LIMIT: usize = SLOW_RATIOS.len();
/// The bets on errors come first, then those on each limit.
pub(crate) const BETS: usize = ERROR_BETS + USUALLY_SLOW.len() * BETS_PER_LIMIT;

/// The logarithm of an e-value, as a function of each version's bad calls: the failed ones, or the slow ones.
#[derive(Clone, Copy)]
pub(crate) struct Odds {
    pub per_old: f64,
    pub per_new: f64,
    pub with_none: f64,
}

impl Odds {
    pub fn log_payout(self, old: f64, new: f64) -> f64 {
        self.with_none + self.per_old * old + self.per_new * new
    }
}

/// Bets on which version each error falls to, when the new one has `part` of the calls.
pub(crate) fn on_errors(part: f64, tolerance: f64, asynchronous: bool) -> [Odds; ERROR_BETS] {
    let errors_per_event = if asynchronous { 3.0 } else { 1.0 };
    ERROR_RATIOS.map(|ratio| {
        let beyond = ratio / 1.2;
        let any = ((1.0 - part + part * tolerance) / (1.0 - part + part * tolerance * beyond)).ln();
        Odds {
            per_old: any / errors_per_event,
            per_new: (any + beyond.ln()) / errors_per_event,
            with_none: 0.0,
        }
    })
}

/// Bets on two rates of slow calls, against the one rate that is nearest to both.
#[inline(always)] // Where the limit is known, all but two of each bet's logarithms are constants.
pub(crate) fn on_slowness(limit: usize, old_calls: f64, new_calls: f64) -> [Odds; BETS_PER_LIMIT] {
    let old = USUALLY_SLOW[limit];
    array::from_fn(|bet| {
        let ratio = SLOW_RATIOS[bet];
        let new = ratio * old / (1.0 - old + ratio * old);
        let both = (old_calls * old + new_calls * new) / (old_calls + new_calls);
        let (if_slow, if_quick) = (both.ln(), (1.0 - both).ln());
        let per_old = (old / (1.0 - old)).ln() - if_slow + if_quick;
        let with_none =
            old_calls * ((1.0 - old).ln() - if_quick) + new_calls * ((1.0 - new).ln() - if_quick);
        Odds {
            per_old,
            per_new: per_old + ratio.ln(),
            with_none,
        }
    })
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The exact mean of the e-value, from the binomial distribution's generating function. Sampling would miss the
    /// rare large payouts that decide it. Each bad event is counted `repeats` times.
    fn mean(odds: Odds, calls: [f64; 2], rates: [f64; 2], repeats: f64) -> f64 {
        let version =
            |v: usize, gain: f64| calls[v] * (rates[v] * (gain * repeats).exp_m1()).ln_1p();
        (odds.with_none + version(0, odds.per_old) + version(1, odds.per_new)).exp()
    }

    fn calls(random: &mut SmallRng) -> [f64; 2] {
        [(); 2].map(|()| 10f64.powf(random.random_range(0.0..4.0)).floor())
    }

    /// Half the cases sit at the very edge of what is healthy.
    fn up_to_one(random: &mut SmallRng) -> f64 {
        random.random_range(0.0..2f64).min(1.0)
    }

    #[test]
    fn no_bet_on_errors_gains_on_average_from_a_healthy_version() {
        let mut random = SmallRng::seed_from_u64(1);
        for _ in 0..5_000 {
            let (calls, tolerance) = (calls(&mut random), random.random_range(1.0..5.0));
            let old = 10f64.powf(random.random_range(-5.0..0.0));
            let rates = [old, (old * tolerance * up_to_one(&mut random)).min(1.0)];
            let part = (calls[1] / (calls[0] + calls[1])).max(random.random_range(-1.0..1.0));
            for (asynchronous, repeats) in [(false, 1.0), (true, 1.0), (true, 3.0)] {
                for odds in on_errors(part, tolerance, asynchronous) {
                    let mean = mean(odds, calls, rates, repeats);
                    assert!(
                        mean <= 1.0 + 1e-9,
                        "{mean} for {calls:?} calls that fail at {rates:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn no_bet_on_slowness_gains_on_average_from_a_healthy_version() {
        let mut random = SmallRng::seed_from_u64(2);
        for _ in 0..5_000 {
            let (calls, old) = (
                calls(&mut random),
                10f64.powf(random.random_range(-3.0..0.0)),
            );
            let rates = [old, old * up_to_one(&mut random)];
            for odds in (0..3).flat_map(|limit| on_slowness(limit, calls[0], calls[1])) {
                let mean = mean(odds, calls, rates, 1.0);
                assert!(
                    mean <= 1.0 + 1e-9,
                    "{mean} for {calls:?} calls that are slow at {rates:?}"
                );
            }
        }
    }

    #[test]
    fn every_bet_gains_on_average_from_a_worse_version() {
        let calls = [540.0, 60.0];
        assert!(on_errors(0.1, 1.2, false).iter().all(|&odds| mean(
            odds,
            calls,
            [0.001, 0.05],
            1.0
        ) > 2.0));
        for (limit, usual) in USUALLY_SLOW.into_iter().enumerate() {
            assert!(on_slowness(limit, 540.0, 60.0).iter().all(|&odds| mean(
                odds,
                calls,
                [usual, 0.95],
                1.0
            ) > 2.0));
        }
    }
}
