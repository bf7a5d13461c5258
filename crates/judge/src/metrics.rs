//! Which metrics a look needs, and how their points become minutes.

use crate::counts::Minute;
use crate::evidence::Function;
use crate::query::{Points, Query};
use crate::signals::SIGNALS;

/// The new version's part of the traffic in one minute. See [`Minute::weight`] and [`Minute::least_weight`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weight {
    pub most: f64,
    pub least: f64,
}

impl Function {
    /// What one look reads, with a period of 60 seconds.
    pub fn queries(&self) -> Vec<Query> {
        let by_signal = SIGNALS.iter().map(|signal| signal.queries(self));
        by_signal.flatten().collect()
    }

    /// Begins a look, with a weight for each open minute up to the one that is under way.
    pub fn open(&mut self, weights: &[Weight]) {
        self.minutes.resize(weights.len(), Minute::default());
        for (minute, weight) in self.minutes.iter_mut().zip(weights) {
            minute.weight = weight.most;
            minute.least_weight = weight.least;
        }
    }

    /// Replaces what the metrics said of the open minutes. A point is a query, the index of its minute among them, and
    /// its value. Points may come in any order, or not at all.
    pub fn record<'a>(&mut self, points: impl IntoIterator<Item = (&'a Query, usize, f64)>) {
        let minutes = Points::by_period(self.minutes.len(), points);
        for (index, points) in minutes.iter().enumerate() {
            for signal in SIGNALS {
                signal.count(self, index, points);
            }
        }
    }
}
