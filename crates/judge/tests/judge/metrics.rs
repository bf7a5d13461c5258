use judge::Scope::{New, Old};
use judge::{Counter, Counts, Evidence, Function, History, Latency, Scope, Verdict};

use crate::verdict;

/// A metric, a statistic, whose calls it counts, and its value.
type Point = (&'static str, &'static str, Scope, f64);

const WHOLE_MINUTE: [Point; 12] = [
    ("Errors", "SampleCount", Old, 540.0),
    ("Errors", "Sum", Old, 1.0),
    ("Duration", "SampleCount", Old, 538.0),
    ("Duration", "TC(10:)", Old, 268.2),
    ("Duration", "TC(100:)", Old, 54.1),
    ("Duration", "TC(250.5:)", Old, 5.0),
    ("Errors", "SampleCount", New, 60.0),
    ("Errors", "Sum", New, 4.0),
    ("Duration", "SampleCount", New, 61.0),
    ("Duration", "TC(15:)", New, 22.9),
    ("Duration", "TC(120:)", New, 6.5),
    ("Duration", "TC(300.6:)", New, 0.9),
];

fn orders() -> Function {
    let queries = History::queries();
    let point = |(statistic, value)| {
        (
            queries
                .iter()
                .find(|query| query.statistic == statistic)
                .unwrap(),
            value,
        )
    };
    let history = History::new([("p50", 10.0), ("p90", 100.0), ("p99", 250.5)].map(point));
    let mut function = Function::new("orders");
    function.latency = Some(Latency::new(&history, Some(1.2)));
    function
}

fn look(function: &mut Function, minutes: &[&[Point]]) {
    let queries = function.queries();
    let points = minutes
        .iter()
        .enumerate()
        .flat_map(|(minute, points)| points.iter().map(move |point| (minute, point)));
    let points = points.map(|(minute, &(metric, statistic, scope, value))| {
        let query = queries.iter().find(|query| {
            (&*query.metric, &*query.statistic, query.scope) == (metric, statistic, scope)
        });
        (
            query.unwrap_or_else(|| panic!("{statistic} of {metric} is not asked for")),
            minute,
            value,
        )
    });
    function.record(&vec![0.1; minutes.len()], points);
}

#[test]
fn fractions_are_rounded_against_the_undo() {
    let mut function = orders();
    look(&mut function, &[&WHOLE_MINUTE]);
    assert_eq!(
        function.minutes[0].old,
        Counts {
            calls: 540,
            errors: 1,
            timed: 538,
            slow: Some([269, 55, 5])
        }
    );
    assert_eq!(
        function.minutes[0].new,
        Counts {
            calls: 60,
            errors: 4,
            timed: 61,
            slow: Some([22, 6, 0])
        }
    );
}

#[test]
fn a_missing_statistic_is_not_a_zero() {
    let without = |missing: usize| {
        let (mut function, mut points) = (orders(), WHOLE_MINUTE.to_vec());
        points.remove(missing);
        look(&mut function, &[&points]);
        function.minutes[0].old
    };
    assert_eq!((without(1).calls, without(1).timed), (0, 538));
    assert_eq!((without(4).calls, without(4).slow), (540, None));
}

#[test]
fn a_late_series_counts_when_it_arrives_and_only_once() {
    let mut evidence = Evidence::new(vec![orders()], 1.0);
    look(&mut evidence.functions[0], &[&WHOLE_MINUTE[6..]; 3]);
    assert_eq!(verdict(&evidence), Verdict::TooFewCalls);
    look(&mut evidence.functions[0], &[&WHOLE_MINUTE[..]; 3]);
    let judgement = judge::judge(&evidence);
    assert_eq!(
        (judgement.verdict, judgement.functions[0].new.calls),
        (Verdict::Worse, 180)
    );
}

#[test]
fn a_minute_of_which_one_version_is_mostly_missing_undoes_nothing() {
    let partial = |old: f64, new: f64| {
        let version = |scope, calls: f64| {
            [
                ("Errors", "SampleCount", scope, calls),
                ("Errors", "Sum", scope, calls / 10.0),
            ]
        };
        let mut function = orders();
        look(
            &mut function,
            &[&[version(Old, old), version(New, new)].concat()[..]; 10],
        );
        verdict(&Evidence::new(vec![function], 1.0))
    };
    assert_eq!(
        [partial(50.0, 600.0), partial(5400.0, 60.0)],
        [Verdict::NoWorse; 2]
    );
}

#[test]
fn the_users_failures_add_to_errors_but_never_exceed_calls() {
    let mut function = orders();
    function.failures.push(Counter {
        namespace: "Shop".into(),
        metric_name: "Http500".into(),
    });
    let failures = [("Http500", "Sum", Old, 2.0), ("Http500", "Sum", New, 90.0)];
    look(&mut function, &[&[&WHOLE_MINUTE[..], &failures].concat()]);
    assert_eq!(
        (
            function.minutes[0].old.errors,
            function.minutes[0].new.errors
        ),
        (3, 60)
    );
}

#[test]
fn peak_concurrency_and_asynchronous_calls_outlast_their_minutes() {
    let mut function = orders();
    look(
        &mut function,
        &[&[
            ("ConcurrentExecutions", "Maximum", New, 7.0),
            ("AsyncEventsReceived", "Sum", Scope::Function, 1.0),
        ]],
    );
    look(
        &mut function,
        &[&[("ConcurrentExecutions", "Maximum", New, 2.0)]],
    );
    assert_eq!((function.environments, function.asynchronous), (7, true));
}

#[test]
fn each_metric_is_asked_for_by_the_dimensions_that_it_is_sent_with() {
    let mut function = orders();
    function.failures.push(Counter {
        namespace: "Shop".into(),
        metric_name: "Http500".into(),
    });
    let last = |queries: Vec<judge::Query>, metric| {
        let query = queries
            .into_iter()
            .rfind(|query| query.metric == metric)
            .unwrap();
        let dimensions = query.dimensions("f", "live", "11", "12").into_iter();
        dimensions.fold(query.namespace, |text, (name, value)| {
            format!("{text} {name}={value}")
        })
    };
    assert_eq!(
        last(function.queries(), "Errors"),
        "AWS/Lambda FunctionName=f Resource=f:live ExecutedVersion=12"
    );
    assert_eq!(
        last(function.queries(), "Http500"),
        "Shop FunctionName=f ExecutedVersion=12"
    );
    assert_eq!(
        last(History::queries(), "Duration"),
        "AWS/Lambda FunctionName=f Resource=f:live"
    );
    assert!(
        function.queries().len() * 300 <= 10 * 500,
        "a look at 300 functions takes more than ten calls"
    );
}

#[test]
fn with_no_history_no_durations_are_asked_for() {
    let mut function = orders();
    function.latency = Some(Latency::new(&History::new([]), Some(1.2)));
    assert_eq!(function.latency, Some(Latency::NoHistory));
    assert!(
        function
            .queries()
            .iter()
            .all(|query| query.metric != "Duration")
    );
}
