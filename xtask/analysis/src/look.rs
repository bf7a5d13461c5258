//! What one look at 300 functions costs the worker, apart from its calls to AWS.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ProcessTime;
use judge::{Counts, Evidence, Function, Latency, OPEN_MINUTES, Query, Scope};

use crate::release::{Case, Release};
use crate::traffic::WEIGHT;

/// GetMetricData's limit.
const QUERIES_A_CALL: usize = 500;

pub struct Look {
    pub cpu: Duration,
    pub calls: usize,
    pub carried_bytes: usize,
    pub evidence_bytes: usize,
}

/// An hour into a canary: load the state, record a full window of points, judge, explain, settle and store.
pub fn measure() -> Look {
    let case = Case::new(300, 6000, 0.001, 60);
    let mut random = case.random();
    let mut release = Release::new(&case, None, &mut random);
    release.look(case.minutes, &mut random);
    let mut before = release.evidence;
    before.settle();
    let stored = json(&before.carried());
    let queries: Vec<_> = before.functions.iter().map(Function::queries).collect();
    let points: Vec<_> = before
        .functions
        .iter()
        .zip(&queries)
        .map(|(function, queries)| points(function, queries))
        .collect();

    let start = ProcessTime::now();
    let mut evidence: Evidence = serde_json::from_str(&stored).expect("it was just written");
    for (function, points) in evidence.functions.iter_mut().zip(points) {
        black_box(function.queries());
        function.record(&[WEIGHT; OPEN_MINUTES], points);
    }
    black_box(judge::judge(&evidence).to_string());
    evidence.settle();
    let carried_bytes = json(&evidence.carried()).len();
    let cpu = start.elapsed();

    let new_calls = |evidence| {
        judge::judge(evidence)
            .functions
            .iter()
            .map(|finding| finding.new.calls)
            .sum::<u64>()
    };
    assert_eq!(
        new_calls(&evidence),
        new_calls(&before),
        "the look lost points"
    );
    let calls = queries.iter().flatten().count().div_ceil(QUERIES_A_CALL);
    Look {
        cpu,
        calls,
        carried_bytes,
        evidence_bytes: json(&evidence).len(),
    }
}

fn json(evidence: &Evidence) -> String {
    serde_json::to_string(evidence).expect("evidence is plain data")
}

/// What CloudWatch would answer, if the function's open minutes had happened.
fn points<'a>(function: &Function, queries: &'a [Query]) -> Vec<(&'a Query, usize, f64)> {
    let Some(Latency::Limits { old, new }) = function.latency else {
        unreachable!("every function has limits")
    };
    let value =
        |query: &Query, counts: Counts, limits: [f64; 3]| match (&*query.metric, &*query.statistic)
        {
            ("Errors", "SampleCount") => Some(counts.calls),
            ("Errors", _) => Some(counts.errors),
            ("Duration", "SampleCount") => Some(counts.timed),
            ("Duration", statistic) => Some(
                counts.slow?[limits
                    .iter()
                    .position(|limit| statistic == format!("TC({limit}:)"))?],
            ),
            ("ConcurrentExecutions", _) => Some(function.environments.into()),
            _ => None,
        };
    let asked = queries.iter().flat_map(|query| {
        function
            .minutes
            .iter()
            .enumerate()
            .map(move |minute| (query, minute))
    });
    let answered = asked.filter_map(|(query, (index, minute))| {
        let (counts, limits) = if query.scope == Scope::New {
            (minute.new, new)
        } else {
            (minute.old, old)
        };
        Some((query, index, value(query, counts, limits)? as f64))
    });
    answered.collect()
}
