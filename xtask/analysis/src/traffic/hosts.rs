//! Lambda's mix of CPUs, for a short function that only computes.
//!
//! The shares and speeds summarise Jonas Heisterberg's ClassiFaaS measurements of one Node.js function of 512 MB, in
//! us-east-1 on 26 and 27 November 2025.

use rand::RngExt;
use rand::rngs::SmallRng;

use super::draw::{chance_over, log_normal};

/// Each CPU's share of the environments, and how long a call takes on it.
const CPUS: [(f64, f64); 4] = [(0.50, 1.04), (0.18, 1.00), (0.14, 0.88), (0.18, 0.68)];
/// How much the calls of one environment vary.
pub const JITTER: f64 = 0.033;
const MOST_ENVIRONMENTS: usize = 48;
/// At 1 Lambda would fill its environments strictly in order, and at 0 evenly.
const SKEW: f64 = 0.35;

/// One version's environments, as the time that a call takes in each.
pub struct Hosts(Vec<f64>);

impl Hosts {
    pub fn draw(random: &mut SmallRng) -> Self {
        let mut one = || {
            let mut rest: f64 = random.random();
            let is_drawn = |(share, _): &&(f64, f64)| {
                rest -= share;
                rest < 0.0
            };
            let (_, time) = CPUS.iter().find(is_drawn).unwrap_or(&CPUS[0]);
            time * log_normal(0.04, random)
        };
        Self((0..MOST_ENVIRONMENTS).map(|_| one()).collect())
    }

    /// The chance that a call takes over `limit` times the median, when the environments have these shares of calls.
    pub fn chance_over(&self, limit: f64, shares: &[f64]) -> f64 {
        let environments = self.0.iter().zip(shares);
        environments
            .map(|(time, share)| share * chance_over(limit, *time, JITTER))
            .sum()
    }

    pub fn mean(&self, shares: &[f64]) -> f64 {
        let environments = self.0.iter().zip(shares);
        environments.map(|(time, share)| time * share).sum()
    }

    /// The p50, p90 and p99.
    pub fn quantiles(&self, shares: &[f64]) -> [f64; 3] {
        [0.5, 0.1, 0.01].map(|over| {
            let mut low = 0.4;
            let mut high = 1.6;
            while high - low > 0.002 {
                let middle = (low + high) / 2.0;
                if self.chance_over(middle, shares) > over {
                    low = middle;
                } else {
                    high = middle;
                }
            }
            high
        })
    }
}

/// Each environment's share of `calls`, with `load` calls in flight. Erlang's loss formula says how many there are.
pub fn shares(calls: f64, load: f64) -> Vec<f64> {
    let mut shares = Vec::new();
    let mut overflow = 1.0;
    while shares.len() < MOST_ENVIRONMENTS && overflow * calls.max(1.0) >= 0.7 {
        let next = load * overflow / (shares.len() as f64 + 1.0 + load * overflow);
        shares.push((overflow - next).powf(SKEW));
        overflow = next;
    }
    let sum: f64 = shares.iter().sum();
    shares.iter().map(|share| share / sum).collect()
}
