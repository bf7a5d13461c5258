//! Which metrics a look needs, and how their points become minutes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::evidence::{Counts, Function, Latency, Minute};

/// The newest minute or two are often short, so the last look comes this long after the last step's wait.
pub const LAST_LOOK_DELAY: Duration = Duration::from_secs(120);

/// A metric of the user's that counts failures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Counter {
    pub namespace: String,
    pub metric_name: String,
}

/// One query of GetMetricData.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub namespace: String,
    pub metric: String,
    pub statistic: String,
    pub scope: Scope,
    pub(crate) series: Series,
}

/// Whose calls a query counts. [`Query::dimensions`] says it in CloudWatch's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Function,
    Alias,
    Old,
    New,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Series {
    Calls,
    Errors,
    Failures,
    Timed,
    Slow(usize),
    Percentile(usize),
    Environments,
    AsyncEvents,
}

/// What has arrived for one version in one minute.
#[derive(Clone, Copy, Default)]
struct Arrived {
    calls: Option<f64>,
    errors: Option<f64>,
    failures: f64,
    timed: Option<f64>,
    slow: [Option<f64>; 3],
}

impl Query {
    pub(crate) fn lambda(
        metric: &str,
        statistic: impl Into<String>,
        scope: Scope,
        series: Series,
    ) -> Self {
        Self {
            namespace: "AWS/Lambda".into(),
            metric: metric.into(),
            statistic: statistic.into(),
            scope,
            series,
        }
    }

    pub(crate) fn async_events() -> Self {
        Self::lambda(
            "AsyncEventsReceived",
            "Sum",
            Scope::Function,
            Series::AsyncEvents,
        )
    }

    /// Names and values, for the function of this name. The queries of a history use neither version.
    pub fn dimensions(
        &self,
        function: &str,
        alias: &str,
        old: &str,
        new: &str,
    ) -> Vec<(&'static str, String)> {
        let mut dimensions = vec![("FunctionName", function.to_owned())];
        if self.scope != Scope::Function && self.series != Series::Failures {
            dimensions.push(("Resource", format!("{function}:{alias}")));
        }
        match self.scope {
            Scope::Old => dimensions.push(("ExecutedVersion", old.to_owned())),
            Scope::New => dimensions.push(("ExecutedVersion", new.to_owned())),
            Scope::Function | Scope::Alias => {}
        }
        dimensions
    }
}

impl Function {
    /// What one look reads, with a period of 60 seconds: at most 14 queries, and two for each counter of failures.
    pub fn queries(&self) -> Vec<Query> {
        let mut queries = Vec::new();
        for scope in [Scope::Old, Scope::New] {
            // Calls and errors come from one metric, so that they are equally late.
            queries.push(Query::lambda("Errors", "SampleCount", scope, Series::Calls));
            queries.push(Query::lambda("Errors", "Sum", scope, Series::Errors));
            queries.extend(self.failures.iter().map(|counter| Query {
                namespace: counter.namespace.clone(),
                ..Query::lambda(&counter.metric_name, "Sum", scope, Series::Failures)
            }));
        }
        if let Some(Latency::Limits { old, new }) = self.latency {
            for (scope, limits) in [(Scope::Old, old), (Scope::New, new)] {
                queries.push(Query::lambda(
                    "Duration",
                    "SampleCount",
                    scope,
                    Series::Timed,
                ));
                for (index, limit) in limits.into_iter().enumerate() {
                    queries.push(Query::lambda(
                        "Duration",
                        format!("TC({limit}:)"),
                        scope,
                        Series::Slow(index),
                    ));
                }
            }
            queries.push(Query::lambda(
                "ConcurrentExecutions",
                "Maximum",
                Scope::New,
                Series::Environments,
            ));
        }
        queries.extend((!self.asynchronous).then(Query::async_events));
        queries
    }

    /// Replaces the open minutes with what a look read. There is one weight for each open minute, and a point is a
    /// query, the index of its minute among them, and its value. Points may come in any order, or not at all.
    pub fn record<'a>(
        &mut self,
        weights: &[f64],
        points: impl IntoIterator<Item = (&'a Query, usize, f64)>,
    ) {
        let mut arrived = vec![[Arrived::default(); 2]; weights.len()];
        for (query, minute, value) in points
            .into_iter()
            .filter(|point| point.2.is_finite() && point.2 >= 0.0)
        {
            let Some(versions) = arrived.get_mut(minute) else {
                continue;
            };
            let version = &mut versions[usize::from(query.scope == Scope::New)];
            match query.series {
                Series::Calls => version.calls = Some(value),
                Series::Errors => version.errors = Some(value),
                Series::Failures => version.failures += value,
                Series::Timed => version.timed = Some(value),
                Series::Slow(limit) => version.slow[limit] = Some(value),
                Series::Environments => {
                    self.environments = self.environments.max(value.ceil() as u32)
                }
                Series::AsyncEvents => self.asynchronous |= value > 0.0,
                Series::Percentile(_) => {}
            }
        }
        // CloudWatch interpolates, so a count may be a fraction. It is rounded in the new version's favour.
        let minute = |(&weight, [old, new]): (&f64, [Arrived; 2])| Minute {
            weight,
            old: old.counts(f64::ceil),
            new: new.counts(f64::floor),
        };
        self.minutes = weights.iter().zip(arrived).map(minute).collect();
    }
}

impl Arrived {
    /// A metric counts only with all its statistics: a missing one is not a zero.
    fn counts(self, round: fn(f64) -> f64) -> Counts {
        let mut counts = Counts::default();
        if let Some((calls, errors)) = self.calls.zip(self.errors) {
            counts.calls = calls.round() as u64;
            counts.errors = counts.calls.min(round(errors + self.failures) as u64);
        }
        if let (Some(timed), [Some(p50), Some(p90), Some(p99)]) = (self.timed, self.slow) {
            counts.timed = timed.round() as u64;
            counts.slow = Some([p50, p90, p99].map(|slow| counts.timed.min(round(slow) as u64)));
        }
        counts
    }
}
