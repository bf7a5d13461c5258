//! Seeded traffic to one function's two versions, and what CloudWatch would show of it.
//!
//! Counts are drawn a minute at a time, so a busy function costs no more than a quiet one.

use std::f64::consts::SQRT_2;

use judge::{Counts, History, Latency, Minute};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::{Binomial, Distribution, Gamma, Poisson};

pub const WEIGHT: f64 = 0.1;
const TOLERANCE: f64 = 1.2;
/// Where the p50, p90 and p99 of a normal distribution lie, in standard deviations.
const PERCENTILES: [f64; 3] = [0.0, 1.2816, 2.3263];
const SPEED_WOBBLE: f64 = 0.1;
/// A cold call is over every limit, and adds this many milliseconds.
const COLD_START: f64 = 2000.0;

/// How a version behaves on an ordinary day.
#[derive(Clone, Copy)]
pub struct Behaviour {
    pub error_rate: f64,
    pub slowdown: f64,
}

/// One version in one minute.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub counts: Counts,
    pub mean_duration: f64,
    pub environments: u32,
}

/// One function, whose durations are log-normal.
pub struct Source {
    calls: f64,
    error_rate: f64,
    median: f64,
    spread: f64,
    limits: [[f64; 3]; 2],
    /// How many the old and the new version have started.
    environments: [u32; 2],
}

impl Source {
    pub fn new(calls: f64, error_rate: f64, random: &mut SmallRng) -> Self {
        let (median, spread) = (
            random.random_range(30.0..500.0),
            random.random_range(0.2..0.8),
        );
        let mut source = Self {
            calls,
            error_rate,
            median,
            spread,
            limits: Default::default(),
            environments: [0; 2],
        };
        let Latency::Limits { old, new } = source.latency() else {
            unreachable!("the history has durations")
        };
        source.limits = [old, new];
        source.environments[0] = source.history().environments as u32;
        source
    }

    pub fn history(&self) -> History {
        // An hour's percentiles include the wobble from minute to minute.
        let spread = self.spread.hypot(SPEED_WOBBLE / 3f64.sqrt());
        History {
            calls: self.calls * 60.0,
            errors: self.calls * 60.0 * self.error_rate,
            durations: Some(
                PERCENTILES.map(|deviations| self.median * (spread * deviations).exp()),
            ),
            environments: f64::from(peak_concurrency(self.calls, self.mean(self.median))),
            asynchronous: false,
        }
    }

    pub fn latency(&self) -> Latency {
        Latency::new(&self.history(), Some(TOLERANCE))
    }

    /// The behaviour of the old version, and of a healthy new one.
    pub fn usual(&self) -> Behaviour {
        Behaviour {
            error_rate: self.error_rate,
            slowdown: 1.0,
        }
    }

    /// The old and the new version's next minute. The wobbles and the outage hit both alike.
    pub fn minute(&mut self, new: Behaviour, outage: bool, random: &mut SmallRng) -> [Sample; 2] {
        let [traffic, errors, speed] =
            [0.2, 0.3, SPEED_WOBBLE].map(|by| random.random_range(1.0 - by..1.0 + by));
        let (added_errors, drag) = if outage { (0.3, 3.0) } else { (0.0, 1.0) };
        [(0, 1.0 - WEIGHT, self.usual()), (1, WEIGHT, new)].map(|(version, part, behaviour)| {
            let calls = Poisson::new(self.calls * traffic * part)
                .expect("there is traffic")
                .sample(random) as u64;
            let error_rate = if behaviour.error_rate < 1.0 {
                behaviour.error_rate * errors + added_errors
            } else {
                1.0
            };
            let errors = binomial(calls, error_rate, random);
            let sample = self.durations(
                version,
                calls,
                self.median * speed * drag * behaviour.slowdown,
                random,
            );
            Sample {
                counts: Counts {
                    calls,
                    errors,
                    ..sample.counts
                },
                ..sample
            }
        })
    }

    fn durations(
        &mut self,
        version: usize,
        calls: u64,
        median: f64,
        random: &mut SmallRng,
    ) -> Sample {
        if calls == 0 {
            return Sample::default();
        }
        let environments = peak_concurrency(calls as f64, self.mean(median));
        let started = self.environments[version]..environments;
        let cold = started
            .map(|_| random.random_range(1..=3u64))
            .sum::<u64>()
            .min(calls);
        self.environments[version] = self.environments[version].max(environments);

        // The calls over each limit are drawn from those over the one before.
        let (mut over, mut chance_before) = (calls - cold, 1.0);
        let slow = self.limits[version].map(|limit| {
            let chance = (libm::erfc((limit / median).ln() / self.spread / SQRT_2) / 2.0)
                .max(f64::MIN_POSITIVE);
            (over, chance_before) = (binomial(over, chance / chance_before, random), chance);
            over + cold
        });
        // A gamma distribution with the mean and variance of an average of log-normal draws.
        let shape = calls as f64 / self.spread.powi(2).exp_m1();
        let warm = Gamma::new(shape, self.mean(median) / shape)
            .expect("both are positive")
            .sample(random);
        let counts = Counts {
            timed: calls,
            slow: Some(slow),
            ..Counts::default()
        };
        Sample {
            counts,
            mean_duration: warm + COLD_START * cold as f64 / calls as f64,
            environments,
        }
    }

    fn mean(&self, median: f64) -> f64 {
        median * (self.spread.powi(2) / 2.0).exp()
    }
}

impl Sample {
    /// What has arrived of a recent minute: half to all of each metric, or one time in ten none.
    pub fn partial(self, random: &mut SmallRng) -> Self {
        let [counted, timed] = [(); 2].map(|()| {
            if random.random_bool(0.1) {
                0.0
            } else {
                random.random_range(0.5..1.0)
            }
        });
        let Counts {
            calls,
            errors,
            timed: all,
            slow,
        } = self.counts;
        let [failed, passed] =
            [errors, calls - errors].map(|calls| binomial(calls, counted, random));
        let [p50, p90, p99] = slow.unwrap_or_default();
        let [a, b, c, d] =
            [all - p50, p50 - p90, p90 - p99, p99].map(|calls| binomial(calls, timed, random));
        let counts = Counts {
            calls: failed + passed,
            errors: failed,
            timed: a + b + c + d,
            slow: Some([b + c + d, c + d, d]),
        };
        Self { counts, ..self }
    }
}

pub fn as_minute([old, new]: &[Sample; 2]) -> Minute {
    Minute {
        weight: WEIGHT,
        old: old.counts,
        new: new.counts,
    }
}

/// The mean number of calls in flight, plus two standard deviations.
fn peak_concurrency(calls_a_minute: f64, milliseconds: f64) -> u32 {
    let load = calls_a_minute * milliseconds / 60_000.0;
    (load + 2.0 * load.sqrt()).ceil() as u32
}

fn binomial(tries: u64, chance: f64, random: &mut SmallRng) -> u64 {
    Binomial::new(tries, chance.clamp(0.0, 1.0))
        .expect("the chance is a number")
        .sample(random)
}
