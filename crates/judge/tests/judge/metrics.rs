use judge::Scope::{New, Old};
use judge::{Counter, Counts, Evidence, Function, History, Latency, Scope, Span, Verdict, Weight};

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
    let history = History {
        durations: Some([10.0, 100.0, 250.5]),
        ..History::default()
    };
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
    let weight = Weight {
        most: 0.1,
        least: 0.1,
    };
    function.open(&vec![weight; minutes.len()]);
    function.record(points);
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
            slow: Some([269, 55, 5]),
            ..Counts::default()
        }
    );
    assert_eq!(
        function.minutes[0].new,
        Counts {
            calls: 60,
            errors: 4,
            timed: 61,
            slow: Some([22, 6, 0]),
            ..Counts::default()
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
fn a_minute_of_which_one_version_is_mostly_late_undoes_nothing() {
    let partial = |old: f64, new: f64, minutes: usize| {
        let version = |scope, calls: f64| {
            [
                ("Errors", "SampleCount", scope, calls),
                ("Errors", "Sum", scope, calls / 10.0),
            ]
        };
        let mut function = orders();
        look(
            &mut function,
            &vec![&[version(Old, old), version(New, new)].concat()[..]; minutes],
        );
        verdict(&Evidence::new(vec![function], 1.0))
    };
    assert_eq!(
        [partial(50.0, 600.0, 10), partial(5400.0, 60.0, 3)],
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
fn peak_concurrency_outlasts_its_minute_and_one_event_makes_no_function_asynchronous() {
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
    assert_eq!((function.environments, function.asynchronous), (7, false));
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
        last(Span::LastHour.queries(&[]), "Duration"),
        "AWS/Lambda FunctionName=f Resource=f:live"
    );
    assert!(
        orders().queries().len() * 300 <= 10 * 500,
        "a look at 300 functions takes more than ten calls"
    );
}

#[test]
fn with_no_history_no_durations_are_asked_for() {
    let mut function = orders();
    function.latency = Some(Latency::new(&History::default(), Some(1.2)));
    assert_eq!(function.latency, Some(Latency::NoHistory));
    assert!(
        function
            .queries()
            .iter()
            .all(|query| query.metric != "Duration")
    );
}

#[test]
fn throttles_count_as_failed_calls_of_either_version() {
    let mut function = orders();
    let throttles = [
        ("Throttles", "Sum", Old, 9.0),
        ("Throttles", "Sum", New, 30.0),
    ];
    look(&mut function, &[&[&WHOLE_MINUTE[..], &throttles].concat()]);
    let minute = function.minutes[0];
    assert_eq!((minute.old.calls, minute.old.errors), (549, 10));
    assert_eq!((minute.new.calls, minute.new.errors), (90, 34));
}

#[test]
fn a_urls_5xx_and_failed_durable_executions_count_without_doubling_lambdas_errors() {
    for (metric, reported, errors) in [
        ("Url5xxCount", 3.0, 4),
        ("Url5xxCount", 50.0, 50),
        ("DurableExecutionFailed", 20.0, 20),
    ] {
        let mut function = orders();
        function.has_url = true;
        function.durable = true;
        let more = [(metric, "Sum", New, reported)];
        look(&mut function, &[&[&WHOLE_MINUTE[..], &more].concat()]);
        assert_eq!(function.minutes[0].new.errors, errors, "{metric}");
    }
}

fn counting() -> Function {
    let mut function = Function::new("orders");
    function.failures.push(Counter {
        namespace: "Shop".into(),
        metric_name: "Http500".into(),
    });
    function.learn(&History::default(), None);
    function
}

const HEALTHY: [Point; 4] = [
    ("Errors", "SampleCount", Old, 540.0),
    ("Errors", "Sum", Old, 0.0),
    ("Errors", "SampleCount", New, 60.0),
    ("Errors", "Sum", New, 0.0),
];

#[test]
fn a_counter_that_has_never_reported_is_named_in_the_verdict() {
    let said = |counted: &[Point]| {
        let mut function = counting();
        look(&mut function, &[&[&HEALTHY[..], counted].concat()[..]; 3]);
        crate::said(&Evidence::new(vec![function], 1.0))
    };
    let words = "The counter Http500 in Shop has reported nothing";
    assert!(said(&[]).contains(words));
    assert!(!said(&[("Http500", "Sum", Old, 0.0)]).contains(words));
}

#[test]
fn failures_that_another_alias_may_have_had_are_not_charged_to_the_canary() {
    for (failures, expected) in [(30.0, Verdict::NoWorse), (90.0, Verdict::Worse)] {
        let mut function = counting();
        function.shared_with.push("staging".into());
        let shared = [
            ("Invocations", "Sum", New, 30.0),
            ("Http500", "Sum", New, failures),
        ];
        look(&mut function, &[&[&HEALTHY[..], &shared].concat()[..]; 8]);
        assert_eq!(verdict(&Evidence::new(vec![function], 1.0)), expected);
    }
}
