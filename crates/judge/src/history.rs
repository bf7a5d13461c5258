//! What an alias did before the release.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::query::{Counter, Points, Query, Scope};

const QUANTILES: [&str; 3] = ["p50", "p90", "p99"];
/// A period with fewer calls says little about how bad a bad day is.
const CALLS_FOR_A_RATE: f64 = 20.0;
/// An alias is steady if each ten minutes of the last hour had this many calls.
const STEADY_CALLS: f64 = 30.0;
/// An alias with fewer hours of calls may have met only Lambda's fastest hosts.
const HOURS_FOR_ALL_HOSTS: usize = 12;
/// With the default tolerance this makes 1.6, which covers the slowest hosts.
const SLOWER_HOSTS: f64 = 1.34;
const LEAST_CEILING: f64 = 0.01;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// In the last hour.
    pub calls: f64,
    pub errors: f64,
    /// The last hour's p50, p90 and p99, in milliseconds.
    pub durations: Option<[f64; 3]>,
    /// The last hour's peak concurrency.
    pub environments: f64,
    /// Much of the traffic is asynchronous.
    pub asynchronous: bool,
    /// The calls and errors of each ten minutes of the week, oldest first.
    pub week: Vec<Period>,
    /// What each hourly quantile stayed under in 19 of the week's hours in 20.
    pub slow_hours: Option<[f64; 3]>,
    /// The alias was called through its function URL.
    pub has_url: bool,
    /// The user's counters that the old version reported.
    pub reported: Vec<Counter>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub calls: f64,
    pub errors: f64,
}

/// What is kept of a history once the canary has begun.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Usual {
    pub calls_a_minute: f64,
    /// The error rate that the alias is not expected to exceed, even on a bad day.
    pub error_ceiling: f64,
    /// It has had calls all the time, so that silence would be a surprise.
    pub steady: bool,
}

/// One of the three reads that make a history. Each ends at the shift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    LastHour,
    WeekByTenMinutes,
    WeekByHours,
}

impl Span {
    pub const ALL: [Self; 3] = [Self::LastHour, Self::WeekByTenMinutes, Self::WeekByHours];

    pub fn length(self) -> Duration {
        match self {
            Self::LastHour => Duration::from_hours(1),
            Self::WeekByTenMinutes | Self::WeekByHours => Duration::from_hours(7 * 24),
        }
    }

    pub fn period(self) -> Duration {
        match self {
            Self::WeekByTenMinutes => Duration::from_mins(10),
            Self::LastHour | Self::WeekByHours => Duration::from_hours(1),
        }
    }

    pub fn queries(self, counters: &[Counter]) -> Vec<Query> {
        let of_alias = |metric, statistic| Query::lambda(metric, statistic, Scope::Alias);
        // Throttles and a URL's preflights add samples to Errors, so its SampleCount is no count of calls here.
        let outcomes = [of_alias("Invocations", "Sum"), of_alias("Errors", "Sum")];
        let quantiles = QUANTILES.map(|quantile| of_alias("Duration", quantile));
        let mut queries = Vec::new();
        match self {
            Self::LastHour => {
                queries.extend(outcomes);
                queries.extend(quantiles);
                queries.push(of_alias("ConcurrentExecutions", "Maximum"));
                queries.push(Query::lambda("AsyncEventsReceived", "Sum", Scope::Function));
            }
            Self::WeekByTenMinutes => queries.extend(outcomes),
            Self::WeekByHours => {
                queries.extend(quantiles);
                queries.push(of_alias("UrlRequestCount", "Sum"));
                queries.push(Query::lambda("AsyncEventsReceived", "Sum", Scope::Function));
                for counter in counters {
                    queries.push(Query::counter(counter, Scope::Old));
                }
            }
        }
        queries
    }

    fn periods(self) -> usize {
        (self.length().as_secs() / self.period().as_secs()) as usize
    }
}

impl History {
    /// Takes in one span's points, in the order of [`Span::ALL`]. A point is a query, its period's index, and its value.
    pub fn record<'a>(
        &mut self,
        span: Span,
        counters: &[Counter],
        points: impl IntoIterator<Item = (&'a Query, usize, f64)>,
    ) {
        let periods = Points::by_period(span.periods(), points);
        match span {
            Span::LastHour => self.record_last_hour(&periods[0]),
            Span::WeekByTenMinutes => self.week = periods.iter().map(outcomes).collect(),
            Span::WeekByHours => self.record_hours(counters, &periods),
        }
    }

    fn record_last_hour(&mut self, hour: &Points) {
        let period = outcomes(hour);
        self.calls = period.calls;
        self.errors = period.errors;
        self.durations = durations(hour);
        let peak = hour.lambda("ConcurrentExecutions", "Maximum", Scope::Alias);
        self.environments = peak.unwrap_or(0.0);
        let events = hour.sum("AsyncEventsReceived", Scope::Function);
        self.asynchronous = is_asynchronous(events, self.calls);
    }

    fn record_hours(&mut self, counters: &[Counter], hours: &[Points]) {
        let sum = |metric, scope| -> f64 { hours.iter().map(|hour| hour.sum(metric, scope)).sum() };
        self.has_url = sum("UrlRequestCount", Scope::Alias) > 0.0;
        if self.calls == 0.0 {
            let events = sum("AsyncEventsReceived", Scope::Function);
            self.asynchronous = is_asynchronous(events, self.whole_week().calls);
        }
        let hourly: Vec<_> = hours.iter().filter_map(durations).collect();
        self.slow_hours = Self::slow_hours_of(&hourly);
        for counter in counters {
            let query = Query::counter(counter, Scope::Old);
            if hours.iter().any(|hour| hour.get(&query).is_some()) {
                self.reported.push(counter.clone());
            }
        }
    }

    /// The 95th percentile of each quantile, over the hours that had calls.
    pub fn slow_hours_of(hours: &[[f64; 3]]) -> Option<[f64; 3]> {
        if hours.is_empty() {
            return None;
        }
        let rank = hours.len() * 95 / 100;
        let slow = [0, 1, 2].map(|quantile| {
            let mut values: Vec<_> = hours.iter().map(|hour| hour[quantile]).collect();
            values.sort_by(f64::total_cmp);
            values[rank]
        });
        if hours.len() >= HOURS_FOR_ALL_HOSTS {
            return Some(slow);
        }
        Some(slow.map(|time| time.max(slow[0] * SLOWER_HOSTS)))
    }

    /// `None` if the alias has had no calls.
    pub fn usual(&self) -> Option<Usual> {
        let week = self.whole_week();
        if week.calls == 0.0 {
            return None;
        }
        // Half an error is added, as a few calls without one prove little.
        let usual_rate = (week.errors + 0.5) / (week.calls + 1.0);
        let worst_rate = self
            .week
            .iter()
            .filter(|period| period.calls >= CALLS_FOR_A_RATE)
            .map(|period| period.errors / period.calls)
            .fold(self.error_rate(), f64::max);
        Some(Usual {
            calls_a_minute: self.calls_a_minute(),
            error_ceiling: (2.0 * usual_rate).max(worst_rate).clamp(LEAST_CEILING, 1.0),
            steady: self.is_steady(),
        })
    }

    pub(crate) fn calls_a_minute(&self) -> f64 {
        self.calls / 60.0
    }

    pub(crate) fn error_rate(&self) -> f64 {
        (self.errors / self.calls.max(1.0)).min(1.0)
    }

    fn whole_week(&self) -> Period {
        let calls: f64 = self.week.iter().map(|period| period.calls).sum();
        let errors: f64 = self.week.iter().map(|period| period.errors).sum();
        Period {
            calls: calls.max(self.calls),
            errors: errors.max(self.errors),
        }
    }

    /// An alias that is younger than an hour is judged on its whole life, without the period in which that began.
    fn is_steady(&self) -> bool {
        let Some(first) = self.week.iter().position(|period| period.calls > 0.0) else {
            return false;
        };
        let whole_periods = self.week.len() - first - 1;
        let mut recent = self.week.iter().rev().take(whole_periods.clamp(1, 6));
        recent.all(|period| period.calls >= STEADY_CALLS)
    }
}

fn outcomes(points: &Points) -> Period {
    Period {
        calls: points.sum("Invocations", Scope::Alias),
        errors: points.sum("Errors", Scope::Alias),
    }
}

fn durations(points: &Points) -> Option<[f64; 3]> {
    let [p50, p90, p99] =
        QUANTILES.map(|quantile| points.lambda("Duration", quantile, Scope::Alias));
    Some([p50?, p90?, p99?])
}

/// Even if every event fails and is tried three times, events are a third of the calls.
fn is_asynchronous(events: f64, calls: f64) -> bool {
    events > 0.0 && events * 4.0 >= calls
}
