//! Random numbers.

use std::f64::consts::SQRT_2;
use std::hash::{DefaultHasher, Hash, Hasher};

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Binomial, Distribution, LogNormal, Poisson};

/// Each case has a seed of its own, so that adding one changes no other's figures.
pub fn seeded(case: &str) -> SmallRng {
    let mut seed = DefaultHasher::new();
    case.hash(&mut seed);
    SmallRng::seed_from_u64(seed.finish())
}

pub fn binomial(tries: u64, chance: f64, random: &mut SmallRng) -> u64 {
    if tries == 0 || chance <= 0.0 {
        return 0;
    }
    let distribution = Binomial::new(tries, chance.min(1.0));
    distribution.expect("the chance is a number").sample(random)
}

pub fn poisson(mean: f64, random: &mut SmallRng) -> u64 {
    Poisson::new(mean).expect("there is traffic").sample(random) as u64
}

/// A factor whose median is 1.
pub fn log_normal(spread: f64, random: &mut SmallRng) -> f64 {
    let distribution = LogNormal::new(0.0, spread);
    distribution.expect("the spread is a number").sample(random)
}

/// The chance that a log-normal duration is over `limit`.
pub fn chance_over(limit: f64, median: f64, spread: f64) -> f64 {
    libm::erfc((limit / median).ln() / spread / SQRT_2) / 2.0
}
