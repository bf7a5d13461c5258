//! The metrics that Lambda sends for calls to an alias, and GetMetricData over them.
//!
//! Sources: the Lambda guide's `monitoring-metrics-types`, and CloudWatch's reference for GetMetricData and its
//! statistics. A point bears the time at which its calls began. Times are seconds since 1970.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use crate::{Refusal, refuse};

/// Calls to one version through an alias, all alike.
#[derive(Clone, Debug)]
pub struct Calls {
    pub at: f64,
    pub alias: String,
    pub version: String,
    pub count: u64,
    pub outcome: Outcome,
    pub milliseconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// Lambda turned the call away, and so counts no invocation and no error.
    Refused,
    /// Lambda saw a success, and the function counted it under this metric of its own.
    Counted(&'static str),
}

/// One account and Region's.
#[derive(Default)]
pub struct Metrics {
    /// By function.
    calls: HashMap<String, Vec<Calls>>,
    /// Seconds until a call shows.
    pub lag: f64,
    /// No call shows that began at this time or later.
    pub silent_from: Option<f64>,
    /// At most this many points are in a page. CloudWatch's own limit is 100,800.
    pub page_size: Option<usize>,
    /// Every result has this status, and no points.
    pub broken: Option<&'static str>,
}

impl Metrics {
    pub fn record(&mut self, function: &str, calls: Calls) {
        self.calls
            .entry(function.to_owned())
            .or_default()
            .extend((calls.count > 0).then_some(calls));
    }

    /// Answers GetMetricData.
    pub fn get(&self, request: &Value, now: f64) -> Result<Value, Refusal> {
        let queries = request["MetricDataQueries"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let [start, end] =
            ["StartTime", "EndTime"].map(|name| request[name].as_f64().unwrap_or_default());
        if !(1..=500).contains(&queries.len()) || start >= end {
            return refuse(
                400,
                "ValidationError",
                "Give 1 to 500 queries, and a StartTime before the EndTime",
            );
        }
        let skipped: usize = request["NextToken"]
            .as_str()
            .map_or(0, |token| token.parse().expect("our own token"));
        let page = skipped..skipped.saturating_add(self.page_size.unwrap_or(100_800));
        let (mut results, mut seen) = (Vec::new(), 0);
        for query in queries {
            let points = if self.broken.is_some() {
                Vec::new()
            } else {
                self.points(&query["MetricStat"], start..end, now)?
            };
            let own = (seen..)
                .zip(&points)
                .filter(|(index, _)| page.contains(index));
            let (times, values): (Vec<_>, Vec<_>) = own.map(|(_, point)| *point).unzip();
            seen += points.len();
            let status = if seen > page.end && !points.is_empty() {
                "PartialData"
            } else {
                "Complete"
            };
            let status = self.broken.unwrap_or(status);
            results.push(json!({"Id": query["Id"], "Timestamps": times, "Values": values, "StatusCode": status}));
        }
        let mut reply = json!({"MetricDataResults": results});
        if seen > page.end {
            reply["NextToken"] = page.end.to_string().into();
        }
        Ok(reply)
    }

    /// Newest first. A metric exists only with exactly the dimensions that it was sent with.
    fn points(
        &self,
        stat: &Value,
        time: std::ops::Range<f64>,
        now: f64,
    ) -> Result<Vec<(f64, f64)>, Refusal> {
        let (metric, period) = (&stat["Metric"], stat["Period"].as_f64().unwrap_or_default());
        if period == 0.0 || period % 60.0 != 0.0 {
            return refuse(
                400,
                "ValidationError",
                "The period must be a multiple of 60",
            );
        }
        let dimensions = metric["Dimensions"].as_array().into_iter().flatten();
        let dimensions: HashMap<_, _> = dimensions
            .filter_map(|it| it["Name"].as_str().zip(it["Value"].as_str()))
            .collect();
        let (function, resource, version) = (
            dimensions.get("FunctionName").copied(),
            dimensions.get("Resource"),
            dimensions.get("ExecutedVersion"),
        );
        let (name, is_lambdas) = (
            metric["MetricName"].as_str().unwrap_or_default(),
            metric["Namespace"] == "AWS/Lambda",
        );
        let exists = if is_lambdas {
            version.is_none() || resource.is_some()
        } else {
            version.is_some() && resource.is_none()
        };
        let Some(function) = function.filter(|_| exists) else {
            return Ok(Vec::new());
        };
        let mut periods = BTreeMap::<u64, Vec<(f64, u64)>>::new();
        for calls in self.calls.get(function).into_iter().flatten() {
            let sample = match (is_lambdas, name, calls.outcome) {
                (_, _, Outcome::Refused) => continue,
                (true, "Errors", outcome) => f64::from(outcome == Outcome::Failed),
                (true, "Invocations" | "ConcurrentExecutions", _) => 1.0,
                (true, "Duration", _) => calls.milliseconds,
                (false, name, Outcome::Counted(counter)) if name == counter => 1.0,
                _ => continue,
            };
            if time.contains(&calls.at)
                && calls.at + self.lag <= now
                && self.silent_from.is_none_or(|from| calls.at < from)
                && version.is_none_or(|version| *version == calls.version)
                && resource
                    .is_none_or(|resource| *resource == format!("{function}:{}", calls.alias))
            {
                periods
                    .entry(((calls.at - time.start) / period) as u64)
                    .or_default()
                    .push((sample, calls.count));
            }
        }
        let stat = stat["Stat"].as_str().unwrap_or_default();
        let point = |(index, samples)| {
            Ok((
                time.start + index as f64 * period,
                statistic(stat, samples)?,
            ))
        };
        periods.into_iter().rev().map(point).collect()
    }
}

/// `samples` are values, each with how often it came.
fn statistic(name: &str, mut samples: Vec<(f64, u64)>) -> Result<f64, Refusal> {
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count_over = |limit: f64| {
        samples
            .iter()
            .filter(|it| it.0 > limit)
            .map(|it| it.1 as f64)
            .sum::<f64>()
    };
    let all = count_over(-1.0);
    let percentile = name.strip_prefix('p').and_then(|it| it.parse::<f64>().ok());
    let limit = name
        .strip_prefix("TC(")
        .and_then(|it| it.strip_suffix(":)")?.parse().ok());
    match (name, percentile, limit) {
        ("SampleCount", ..) => Ok(all),
        ("Sum", ..) => Ok(samples
            .iter()
            .map(|(value, count)| value * *count as f64)
            .sum()),
        ("Maximum", ..) => Ok(samples[samples.len() - 1].0),
        (_, Some(rank), _) => Ok(samples
            .iter()
            .find(|it| count_over(it.0) <= all * (1.0 - rank / 100.0))
            .map_or(0.0, |it| it.0)),
        (.., Some(limit)) => Ok(count_over(limit)),
        _ => refuse(400, "ValidationError", format!("{name} is not a statistic")),
    }
}
