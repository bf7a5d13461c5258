//! Reads from CloudWatch what the judge asks for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;
use judge::{History, Query, Span};
use model::{AliasId, Failure, Place, Subject, Trial};
use operations::{Aws, Metric};

use crate::watch::persist;

pub(super) const MINUTE: Duration = Duration::from_secs(60);
const READ_LIMIT: Duration = Duration::from_secs(20);

/// One function's queries.
pub(super) struct Asked {
    alias: AliasId,
    old_version: Option<u64>,
    new_version: Option<u64>,
    queries: Vec<Query>,
}

/// One function's queries, with their points.
pub(super) struct Answered {
    queries: Vec<Query>,
    /// The query's index, the period's index, and the value.
    points: Vec<(usize, usize, f64)>,
}

/// What is asked of one account and Region.
#[derive(Default)]
struct Request {
    metrics: Vec<Metric>,
    /// For each metric, the index of its function and that of its query.
    owners: Vec<(usize, usize)>,
}

impl Asked {
    pub fn new(subject: &Subject, function: &judge::Function, queries: Vec<Query>) -> Self {
        Self {
            alias: subject.alias.clone(),
            old_version: function.old_version,
            new_version: function.new_version,
            queries,
        }
    }

    fn metric(&self, query: &Query) -> Metric {
        let old = self.old_version.unwrap_or_default().to_string();
        let new = self.new_version.unwrap_or_default().to_string();
        Metric {
            namespace: query.namespace.clone(),
            name: query.metric.clone(),
            dimensions: query.dimensions(&self.alias.function, &self.alias.name, &old, &new),
            statistic: query.statistic.clone(),
        }
    }
}

impl Answered {
    /// As the judge takes them.
    pub fn points(&self) -> impl Iterator<Item = (&Query, usize, f64)> {
        let points = self.points.iter();
        points.map(|&(query, period, value)| (&self.queries[query], period, value))
    }
}

/// Fails if the metrics of the aliases' accounts and Regions may not be read.
pub(super) async fn probe(
    aws: &Aws,
    aliases: impl Iterator<Item = &AliasId>,
) -> Result<(), Failure> {
    let mut queries = Span::LastHour.queries(&[]);
    queries.truncate(1);
    let ask = |alias: &AliasId| Asked {
        alias: alias.clone(),
        old_version: None,
        new_version: None,
        queries: queries.clone(),
    };
    let now = minute_of(aws.clock().now());
    read(aws, aliases.map(ask).collect(), now - MINUTE..now, MINUTE).await?;
    Ok(())
}

/// What each of the trial's aliases did before it began.
pub(super) async fn read_histories(aws: &Aws, trial: &Trial) -> Result<Vec<History>, Failure> {
    let mut histories = vec![History::default(); trial.subjects.len()];
    for span in Span::ALL {
        let asked = ask_each(trial, |function| span.queries(&function.failures));
        let time = trial.began - span.length()..trial.began;
        let answers = read(aws, asked, time, span.period()).await?;
        for (index, answer) in answers.iter().enumerate() {
            let counters = &trial.evidence.functions[index].failures;
            histories[index].record(span, counters, answer.points());
        }
    }
    Ok(histories)
}

/// Reads every open minute anew.
pub(super) async fn read_canary(aws: &Aws, trial: &mut Trial) -> Result<(), Failure> {
    let start = trial.began + MINUTE * trial.evidence.first_open_minute();
    let end = minute_of(aws.clock().now()).max(start) + MINUTE;
    let asked = ask_each(trial, judge::Function::queries);
    let answers = read(aws, asked, start..end, MINUTE).await?;
    for (function, answer) in trial.evidence.functions.iter_mut().zip(answers) {
        function.record(answer.points());
    }
    Ok(())
}

fn ask_each(trial: &Trial, queries: impl Fn(&judge::Function) -> Vec<Query>) -> Vec<Asked> {
    let functions = trial.subjects.iter().zip(&trial.evidence.functions);
    functions
        .map(|(subject, function)| Asked::new(subject, function, queries(function)))
        .collect()
}

/// Gives an answer for each of `asked`. Each account and Region is asked once.
pub(super) async fn read(
    aws: &Aws,
    asked: Vec<Asked>,
    time: Range<Timestamp>,
    period: Duration,
) -> Result<Vec<Answered>, Failure> {
    let mut requests = BTreeMap::<Place, Request>::new();
    let mut answers = Vec::new();
    for (function, asked) in asked.into_iter().enumerate() {
        for (index, query) in asked.queries.iter().enumerate() {
            let request = requests.entry(asked.alias.place.clone()).or_default();
            request.metrics.push(asked.metric(query));
            request.owners.push((function, index));
        }
        answers.push(Answered {
            queries: asked.queries,
            points: Vec::new(),
        });
    }
    let reads = requests.iter().map(async |(place, request)| {
        let subject = aws.backend().label(place, "the metrics");
        let attempt = async || Ok(aws.metrics(place, &request.metrics, &time, period).await?);
        persist(aws, &subject, READ_LIMIT, attempt).await
    });
    let found = try_join_all(reads).await?;
    for (request, points) in requests.values().zip(found) {
        for point in points {
            let (function, query) = request.owners[point.metric];
            let seconds = point.at.duration_since(time.start).as_secs().max(0);
            let index = seconds.unsigned_abs() / period.as_secs();
            answers[function]
                .points
                .push((query, index as usize, point.value));
        }
    }
    Ok(answers)
}

pub(super) fn minute_of(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() / 60 * 60).unwrap_or(time)
}
