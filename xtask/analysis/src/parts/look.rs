//! What a look costs the worker apart from its calls to AWS, and what a release costs in dollars.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ProcessTime;
use judge::{Evidence, Function, Latency, Minute, Query, Scope, Step};

use crate::options::Options;
use crate::release::{Canary, Release};
use crate::report::Report;
use crate::traffic::Traffic;
use crate::traffic::draw::seeded;
use crate::traffic::ordinary::Ordinary;

/// GetMetricData's limit.
const QUERIES_A_CALL: usize = 500;

pub fn measure(_: &Options, report: &mut Report) {
    measure_look(report);
    let rows = [1, 300].map(|functions| {
        let prediction = predict(functions);
        format!(
            "{functions} | ${:.4} | ${:.4} | ${:.4}",
            prediction.dollars - prediction.watch_dollars,
            prediction.watch_dollars,
            prediction.most_dollars
        )
    });
    report.section(
        "Cost",
        "GetMetricData at its list price, for a canary of ten minutes and a watch of an hour.",
        "Functions | Canary | Watch | Both, after the longest doubt and a watch of 25 hours",
        &rows,
    );
}

/// After an hour of a canary.
fn release_of(functions: usize) -> Release<Ordinary<'static>> {
    let random = &mut seeded("look");
    let traffic = (0..functions).map(|_| Ordinary::steady(6000.0, 0.001, random));
    let mut release = Release::new(traffic.collect(), 1.0);
    for _ in 0..60 {
        release.pass_minute(Canary::TEN_FOR_TEN.weight, random);
    }
    release.look(random);
    release.evidence.settle();
    release
}

fn predict(functions: usize) -> judge::Prediction {
    let release = release_of(functions);
    let histories = release.traffic.iter().map(|own| own.history().clone());
    let canary = judge::Canary {
        steps: &[Step {
            weight: 0.1,
            wait: Duration::from_mins(10),
        }],
        longest_delay: Duration::ZERO,
        watches: &vec![Duration::from_hours(1); functions],
        targets: 1,
    };
    judge::predict(&release.evidence, &histories.collect::<Vec<_>>(), &canary)
}

/// Loads the state, records a full window of points, judges, explains, settles and stores.
fn measure_look(report: &mut Report) {
    let before = release_of(300).evidence;
    let stored = json(&before);
    let queries: Vec<_> = before.functions.iter().map(Function::queries).collect();
    let asked = before.functions.iter().zip(&queries);
    let points: Vec<_> = asked
        .map(|(function, queries)| points(function, queries))
        .collect();

    let start = ProcessTime::now();
    let mut evidence: Evidence = serde_json::from_str(&stored).expect("it was just written");
    for (function, points) in evidence.functions.iter_mut().zip(points) {
        black_box(function.queries());
        function.record(points);
    }
    black_box(judge::judge(&evidence).to_string());
    evidence.settle();
    let whole_bytes = json(&evidence).len();
    let cpu = start.elapsed();
    assert_eq!(new_calls(&evidence), new_calls(&before), "points were lost");

    let case = "A look at 300 functions";
    let time = format!("{} ms", cpu.as_millis());
    let is_quick = cpu <= Duration::from_secs(1);
    report.goal(case, "at most 1 s of CPU", time, is_quick);
    let calls = queries.iter().flatten().count().div_ceil(QUERIES_A_CALL);
    report.goal(case, "at most 10 calls for metrics", calls, calls <= 10);
    let carried_bytes = json(&evidence.carried()).len();
    report.section(
        "Size",
        "As JSON, for 300 functions after an hour.",
        "Without the open minutes | With them",
        &[format!(
            "{} KB | {} KB",
            carried_bytes / 1000,
            whole_bytes / 1000
        )],
    );
}

fn new_calls(evidence: &Evidence) -> u64 {
    let findings = judge::judge(evidence).functions;
    findings.iter().map(|finding| finding.new.calls).sum()
}

fn json(evidence: &Evidence) -> String {
    serde_json::to_string(evidence).expect("evidence is plain data")
}

/// What CloudWatch would answer, if the function's open minutes had happened.
fn points<'a>(function: &Function, queries: &'a [Query]) -> Vec<(&'a Query, usize, f64)> {
    let mut points = Vec::new();
    for query in queries {
        for (index, minute) in function.minutes.iter().enumerate() {
            if let Some(value) = value(function, query, minute) {
                points.push((query, index, value as f64));
            }
        }
    }
    points
}

fn value(function: &Function, query: &Query, minute: &Minute) -> Option<u64> {
    let Some(Latency::Limits { old, new }) = function.latency else {
        return None;
    };
    let is_new = query.scope == Scope::New;
    let counts = if is_new { minute.new } else { minute.old };
    let limits = if is_new { new } else { old };
    match (query.metric.as_str(), query.statistic.as_str()) {
        ("Errors", "SampleCount") => Some(counts.calls),
        ("Errors", _) => Some(counts.errors),
        ("Duration", "SampleCount") => Some(counts.timed),
        ("Duration", statistic) => {
            let is_asked = |limit: &f64| statistic == format!("TC({limit}:)");
            Some(counts.slow?[limits.iter().position(is_asked)?])
        }
        ("ConcurrentExecutions", _) => Some(function.environments.into()),
        _ => None,
    }
}
