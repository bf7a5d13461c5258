//! Reads from CloudWatch what the judge asks for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;
use judge::{Canary, Evidence, History, Latency, Prediction, Query};
use model::{AliasChange, AliasId, Failure, Place, Subject, Target, Traffic, Trial};
use operations::{Aws, Metric};

use crate::watch::persist;

const MINUTE: Duration = Duration::from_secs(60);
const READ_LIMIT: Duration = Duration::from_secs(20);

/// One function's queries.
struct Asked<'a> {
    alias: &'a AliasId,
    /// The old and the new one.
    versions: [Option<u64>; 2],
    queries: Vec<Query>,
}

/// Each point of a function: the query's index, the period's index, and the value.
type Points = Vec<(usize, usize, f64)>;

/// Refuses, before anything is written, a release whose metrics the worker or a spoke role may not read.
pub(crate) async fn check_readable(aws: &Aws, target: &Target) -> Result<(), Failure> {
    let judged = target
        .changes
        .iter()
        .filter(|change| change.settings.analysis.is_some());
    let one_of_each_place: BTreeMap<_, _> = judged
        .map(|change| (&change.alias.place, &change.alias))
        .collect();
    let probe = |alias| Asked {
        alias,
        versions: [None; 2],
        queries: History::queries().into_iter().take(1).collect(),
    };
    let (asked, now): (Vec<_>, _) = (
        one_of_each_place.into_values().map(probe).collect(),
        minute_of(aws.clock().now()),
    );
    let outcome = read(aws, &asked, now - MINUTE..now, MINUTE).await;
    outcome.map(drop).map_err(|it| {
        it.advise("Analysis needs it. In another account, deploy the current spoke-role.yaml")
    })
}

/// A trial of those of `changes` that are judged, and what each did in the hour before `shifted`.
pub(super) async fn begin(
    aws: &Aws,
    changes: impl Iterator<Item = &AliasChange>,
    share: f64,
    shifted: Timestamp,
) -> Result<(Trial, Vec<History>), Failure> {
    let (began, judged): (_, Vec<_>) = (
        minute_of(shifted),
        changes
            .filter_map(|it| Some((it, it.analysis()?)))
            .collect(),
    );
    let asked: Vec<_> = judged
        .iter()
        .map(|(it, _)| Asked {
            alias: &it.alias,
            versions: [None; 2],
            queries: History::queries(),
        })
        .collect();
    let points = read(aws, &asked, began - History::PERIOD..began, History::PERIOD).await?;
    let history = |(asked, points): (&Asked, Points)| {
        History::new(
            points
                .into_iter()
                .map(|(query, _, value)| (&asked.queries[query], value)),
        )
    };
    let histories: Vec<_> = asked.iter().zip(points).map(history).collect();
    let (mut subjects, mut functions) = (Vec::new(), Vec::new());
    for ((change, analysis), history) in judged.into_iter().zip(&histories) {
        let number = |version: Option<&str>| version?.parse().ok();
        let mut function = judge::Function::new(&change.key);
        function.old_version = number(change.old_version());
        function.new_version = number(change.version());
        function.error_tolerance = analysis.error_tolerance.unwrap_or(function.error_tolerance);
        function.minimum_calls = analysis
            .minimum_calls
            .map_or(function.minimum_calls, u64::from);
        function.latency = Some(Latency::new(history, analysis.slowdown_allowed()));
        (function.failures, function.asynchronous) =
            (analysis.failures.clone(), history.asynchronous);
        functions.push(function);
        subjects.push(Subject {
            alias: change.alias.clone(),
            when_too_few_calls: analysis.when_too_few_calls,
            longest_wait: analysis.longest_wait(),
        });
    }
    Ok((
        Trial {
            began,
            subjects,
            evidence: Evidence::new(functions, share),
        },
        histories,
    ))
}

/// Reads every open minute anew. `shifts` says when each weight was first asked for.
pub(super) async fn read_minutes(
    aws: &Aws,
    trial: &mut Trial,
    shifts: &[(Timestamp, f64)],
) -> Result<(), Failure> {
    let start = trial.began + MINUTE * trial.evidence.first_open_minute();
    let end = (minute_of(aws.clock().now()) + MINUTE).max(start + MINUTE);
    // A minute counts with the largest weight that it had.
    let weight_until = |end: Timestamp| {
        shifts
            .iter()
            .rfind(|(at, _)| *at < end)
            .map_or(0.0, |(_, weight)| *weight)
    };
    let ends = (1..)
        .map(|count| start + MINUTE * count)
        .take_while(|its_end| *its_end <= end);
    let weights: Vec<_> = ends.map(weight_until).collect();
    let functions = trial.subjects.iter().zip(&trial.evidence.functions);
    let asked: Vec<_> = functions
        .map(|(it, own)| Asked {
            alias: &it.alias,
            versions: [own.old_version, own.new_version],
            queries: own.queries(),
        })
        .collect();
    let points = read(aws, &asked, start..end, MINUTE).await?;
    for ((function, asked), points) in trial.evidence.functions.iter_mut().zip(&asked).zip(points) {
        function.record(
            &weights,
            points
                .into_iter()
                .map(|(query, minute, value)| (&asked.queries[query], minute, value)),
        );
    }
    trial.evidence.settle();
    Ok(())
}

/// What the canaries of one target could catch, and what `targets` like it would cost. `None` if none is judged.
pub(crate) async fn predict(
    aws: &Aws,
    traffic: &Traffic,
    changes: impl Iterator<Item = &AliasChange>,
    share: f64,
    targets: u32,
) -> Result<Option<Prediction>, Failure> {
    let (trial, histories) = begin(aws, changes, share, aws.clock().now()).await?;
    let steps: Vec<_> = traffic
        .steps
        .iter()
        .map(|step| judge::Step {
            weight: step.weight,
            wait: step.wait,
        })
        .collect();
    let longest_delay = traffic
        .steps
        .iter()
        .filter_map(|step| step.approval)
        .chain(traffic.wait_for_calls)
        .sum();
    let canary = Canary {
        steps: &steps,
        longest_delay,
        targets,
    };
    Ok((!histories.is_empty()).then(|| judge::predict(&trial.evidence, &histories, &canary)))
}

/// Gives the points of each of `asked`. Each account and Region is asked once.
async fn read(
    aws: &Aws,
    asked: &[Asked<'_>],
    time: Range<Timestamp>,
    period: Duration,
) -> Result<Vec<Points>, Failure> {
    let mut by_place = BTreeMap::<&Place, (Vec<_>, Vec<_>)>::new();
    for (
        function,
        Asked {
            alias,
            versions,
            queries,
        },
    ) in asked.iter().enumerate()
    {
        let [old, new] = versions.map(|version| version.unwrap_or_default().to_string());
        let (owners, metrics) = by_place.entry(&alias.place).or_default();
        for (index, query) in queries.iter().enumerate() {
            owners.push((function, index));
            metrics.push(Metric {
                namespace: query.namespace.clone(),
                name: query.metric.clone(),
                dimensions: query.dimensions(&alias.function, &alias.name, &old, &new),
                statistic: query.statistic.clone(),
            });
        }
    }
    let reads = by_place.iter().map(async |(place, (_, metrics))| {
        let subject = aws.backend().label(place, "the metrics");
        persist(aws, &subject, READ_LIMIT, async || {
            Ok(aws.metrics(place, metrics, &time, period).await?)
        })
        .await
    });
    let mut points = vec![Points::new(); asked.len()];
    for ((owners, _), found) in by_place.values().zip(try_join_all(reads).await?) {
        for point in found {
            let (function, query) = owners[point.metric];
            let since_start = point
                .at
                .duration_since(time.start)
                .as_secs()
                .max(0)
                .unsigned_abs();
            points[function].push((
                query,
                (since_start / period.as_secs()) as usize,
                point.value,
            ));
        }
    }
    Ok(points)
}

fn minute_of(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() / 60 * 60).unwrap_or(time)
}
