//! Seeded traffic to one function's two versions, and what CloudWatch would show of it.

pub mod cached;
pub mod draw;
pub mod hosts;
pub mod ordinary;
pub mod recorded;

use judge::{Counts, History};
use rand::RngExt;
use rand::rngs::SmallRng;

use self::draw::binomial;

pub trait Traffic {
    fn history(&self) -> &History;

    /// The next minute, in which the new version has `weight`.
    fn minute(&mut self, weight: f64, limits: &Limits, random: &mut SmallRng) -> Both;

    fn reads_logs(&self) -> bool {
        false
    }
}

/// The milliseconds over which a call is slow.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub old: [f64; 3],
    pub new: [f64; 3],
}

/// Both versions in one minute.
#[derive(Clone, Copy, Default)]
pub struct Both {
    pub old: Sample,
    pub new: Sample,
}

/// One version in one minute.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub counts: Counts,
    pub mean_duration: f64,
    pub environments: u32,
}

impl Both {
    /// What has arrived of a recent minute: half to all of each metric, or one time in ten none.
    pub fn partial(self, random: &mut SmallRng) -> Self {
        Self {
            old: self.old.partial(random),
            new: self.new.partial(random),
        }
    }

    /// What has arrived of the minute that has just ended.
    pub fn logs_only(self) -> Self {
        Self {
            old: self.old.logs_only(),
            new: self.new.logs_only(),
        }
    }
}

impl Sample {
    fn partial(mut self, random: &mut SmallRng) -> Self {
        let counts = &mut self.counts;
        let arrived = arrived_part(random);
        let succeeded = binomial(counts.calls - counts.errors, arrived, random);
        counts.errors = binomial(counts.errors, arrived, random);
        counts.calls = succeeded + counts.errors;

        let arrived = arrived_part(random);
        let [p50, p90, p99] = counts.slow.unwrap_or_default();
        let over_p99 = binomial(p99, arrived, random);
        let over_p90 = over_p99 + binomial(p90 - p99, arrived, random);
        let over_p50 = over_p90 + binomial(p50 - p90, arrived, random);
        counts.timed = over_p50 + binomial(counts.timed - p50, arrived, random);
        counts.slow = Some([over_p50, over_p90, over_p99]);
        self
    }

    fn logs_only(self) -> Self {
        Self {
            counts: Counts {
                logged: self.counts.logged,
                threw: self.counts.threw,
                threw_first: self.counts.threw_first,
                ..Counts::default()
            },
            ..Self::default()
        }
    }
}

fn arrived_part(random: &mut SmallRng) -> f64 {
    if random.random_bool(0.1) {
        0.0
    } else {
        random.random_range(0.5..1.0)
    }
}
