//! What an alias did before the release.

use std::time::Duration;

use crate::metrics::{Query, Scope, Series};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct History {
    pub calls: f64,
    pub errors: f64,
    /// The p50, p90 and p99, in milliseconds.
    pub durations: Option<[f64; 3]>,
    /// The peak concurrency.
    pub environments: f64,
    pub asynchronous: bool,
}

impl History {
    /// How far back a history goes.
    pub const PERIOD: Duration = Duration::from_secs(3600);

    /// What to read for each alias, as a single point that covers [`Self::PERIOD`].
    pub fn queries() -> Vec<Query> {
        let alias =
            |metric, statistic, series| Query::lambda(metric, statistic, Scope::Alias, series);
        vec![
            alias("Errors", "SampleCount", Series::Calls),
            alias("Errors", "Sum", Series::Errors),
            alias("Duration", "p50", Series::Percentile(0)),
            alias("Duration", "p90", Series::Percentile(1)),
            alias("Duration", "p99", Series::Percentile(2)),
            alias("ConcurrentExecutions", "Maximum", Series::Environments),
            Query::async_events(),
        ]
    }

    /// From the value of each query that had one.
    pub fn new<'a>(points: impl IntoIterator<Item = (&'a Query, f64)>) -> Self {
        let (mut history, mut durations) = (Self::default(), [None; 3]);
        for (query, value) in points
            .into_iter()
            .filter(|point| point.1.is_finite() && point.1 >= 0.0)
        {
            match query.series {
                Series::Calls => history.calls = value,
                Series::Errors => history.errors = value,
                Series::Percentile(index) => durations[index] = Some(value),
                Series::Environments => history.environments = value,
                Series::AsyncEvents => history.asynchronous = value > 0.0,
                Series::Failures | Series::Timed | Series::Slow(_) => {}
            }
        }
        if let [Some(p50), Some(p90), Some(p99)] = durations {
            history.durations = Some([p50, p90, p99]);
        }
        history
    }

    pub(crate) fn calls_a_minute(&self) -> f64 {
        self.calls * 60.0 / Self::PERIOD.as_secs_f64()
    }

    pub(crate) fn error_rate(&self) -> f64 {
        (self.errors / self.calls.max(1.0)).min(1.0)
    }
}
