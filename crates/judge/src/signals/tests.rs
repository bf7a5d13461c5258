use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::latency::USUALLY_SLOW;
use super::{SIGNALS, latency, lost_calls, split, unusual};
use crate::signal::Odds;

/// The exact mean of the e-value, from the binomial distribution's generating function. Sampling would miss the rare
/// large payouts that decide it.
fn mean(odds: Odds, calls: [f64; 2], rates: [f64; 2]) -> f64 {
    let old = calls[0] * (rates[0] * odds.per_old.exp_m1()).ln_1p();
    let new = calls[1] * (rates[1] * odds.per_new.exp_m1()).ln_1p();
    (odds.with_none + old + new).exp()
}

fn calls(random: &mut SmallRng) -> [f64; 2] {
    [(); 2].map(|()| 10f64.powf(random.random_range(0.0..4.0)).floor())
}

/// Half the cases sit at the very edge of what is healthy.
fn up_to_one(random: &mut SmallRng) -> f64 {
    random.random_range(0.0..2f64).min(1.0)
}

#[test]
fn the_stakes_add_up_to_one_and_no_two_signals_share_a_name() {
    let stakes = SIGNALS.iter().map(|signal| signal.stakes());
    let total: f64 = stakes.map(|stakes| stakes.own + stakes.pooled).sum();
    assert!((total - 1.0).abs() < 1e-12, "{total}");
    for (index, signal) in SIGNALS.iter().enumerate() {
        assert_eq!(super::index_of(signal.name()), Some(index));
    }
}

#[test]
fn no_bet_on_errors_gains_on_average_from_a_healthy_version() {
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..5_000 {
        let calls = calls(&mut random);
        let tolerance = random.random_range(1.0..5.0);
        let old = 10f64.powf(random.random_range(-5.0..0.0));
        let rates = [old, (old * tolerance * up_to_one(&mut random)).min(1.0)];
        let part = (calls[1] / (calls[0] + calls[1])).max(random.random_range(-1.0..1.0));
        for odds in split::odds(part, tolerance) {
            let mean = mean(odds, calls, rates);
            assert!(
                mean <= 1.0 + 1e-9,
                "{mean} for {calls:?} calls that fail at {rates:?}"
            );
        }
    }
}

#[test]
fn no_bet_on_the_weight_gains_on_average_from_a_call_that_is_routed_at_random() {
    let mut random = SmallRng::seed_from_u64(4);
    for _ in 0..5_000 {
        let weight = random.random_range(0.001..0.999);
        let tolerance = random.random_range(1.0..5.0);
        let old_rate = random.random_range(0.0..0.2);
        let new_rate = old_rate * tolerance * up_to_one(&mut random);
        for odds in split::odds(weight, tolerance) {
            let from_old = (1.0 - weight) * old_rate * odds.per_old.exp_m1();
            let from_new = weight * new_rate * odds.per_new.exp_m1();
            assert!(from_old + from_new <= 1e-12, "errors at {weight}");
        }
        let to_old = lost_calls::log_payouts(weight, 1.0, 0.0);
        let to_new = lost_calls::log_payouts(weight, 0.0, 1.0);
        for (old, new) in to_old.into_iter().zip(to_new) {
            let mean = (1.0 - weight) * old.exp() + weight * new.exp();
            assert!(mean <= 1.0 + 1e-12, "lost calls at {weight}");
        }
    }
}

#[test]
fn no_bet_on_history_gains_on_average_from_a_version_under_its_ceiling() {
    let mut random = SmallRng::seed_from_u64(5);
    for _ in 0..5_000 {
        let ceiling = random.random_range(0.01..0.9);
        let rate = ceiling * up_to_one(&mut random);
        let failure = unusual::against_ceiling(ceiling, 1.0, 0.0).unwrap();
        let success = unusual::against_ceiling(ceiling, 0.0, 1.0).unwrap();
        for (failure, success) in failure.logs().iter().zip(success.logs()) {
            let mean = rate * failure.exp() + (1.0 - rate) * success.exp();
            assert!(mean <= 1.0 + 1e-12, "{mean} at {rate} of {ceiling}");
        }
    }
}

#[test]
fn no_bet_on_slowness_gains_on_average_from_a_healthy_version() {
    let mut random = SmallRng::seed_from_u64(2);
    for _ in 0..5_000 {
        let calls = calls(&mut random);
        let old = 10f64.powf(random.random_range(-3.0..0.0));
        let rates = [old, old * up_to_one(&mut random)];
        for odds in (0..3).flat_map(|limit| latency::odds(limit, calls[0], calls[1])) {
            let mean = mean(odds, calls, rates);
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
    for odds in split::odds(0.1, 1.2) {
        assert!(mean(odds, calls, [0.001, 0.05]) > 2.0);
    }
    for (limit, usual) in USUALLY_SLOW.into_iter().enumerate() {
        for odds in latency::odds(limit, 540.0, 60.0) {
            assert!(mean(odds, calls, [usual, 0.95]) > 2.0);
        }
    }
}
