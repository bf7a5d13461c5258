use judge::{Evidence, FirstExceptions, Logs, SeenCall, Verdict, Weight};

use crate::{alone, said, verdict};

/// One version's calls in a minute, of which the first `threw` logged an exception.
fn calls(minute: u64, stream: &str, count: u64, threw: u64) -> Vec<SeenCall<'_>> {
    let call = |index: u64| SeenCall {
        is_new: stream.starts_with("new"),
        at: minute * 60_000 + index,
        stream,
        threw: index < threw,
    };
    (0..count).map(call).collect()
}

/// A 10% canary of which only the logs have arrived. Each reading is taken in twice, as looks overlap.
fn logged(minutes: usize, readings: &[Vec<SeenCall>]) -> Evidence {
    let mut evidence = alone(&[]);
    let function = &mut evidence.functions[0];
    function.logs = Some(Logs::Read);
    let weight = Weight {
        most: 0.1,
        least: 0.1,
    };
    function.open(&vec![weight; minutes]);
    let mut firsts = FirstExceptions::default();
    for reading in readings {
        function.record_logs(0, reading, true, &mut firsts);
        function.record_logs(0, reading, true, &mut firsts);
    }
    evidence
}

#[test]
fn a_version_that_throws_in_every_call_is_worse_before_any_metric_has_come() {
    let reading = [calls(0, "old", 84, 0), calls(0, "new", 9, 9)].concat();
    let mut evidence = logged(1, &[reading]);
    evidence.functions[0].exception = Some("TypeError at cart.js:41".into());
    assert_eq!(verdict(&evidence), Verdict::Worse);
    assert_eq!(
        said(&evidence),
        "orders: version 12 threw TypeError at cart.js:41 in 9 of 9 calls. Version 11 logged no exception in 84 calls."
    );
}

#[test]
fn exceptions_that_both_versions_log_undo_nothing_even_if_the_old_ones_are_late() {
    for (old_calls, old_threw, new_threw) in [(540, 27, 3), (540, 540, 60), (0, 0, 3)] {
        let minute = |index| {
            let old = calls(index, "old", old_calls, old_threw);
            [old, calls(index, "new", 60, new_threw)].concat()
        };
        let readings: Vec<_> = (0..10).map(minute).collect();
        assert_eq!(verdict(&logged(10, &readings)), Verdict::TooFewCalls);
    }
}

#[test]
fn each_environment_is_forgiven_one_exception_and_only_one() {
    let streams: Vec<_> = (0..8).map(|index| format!("new-{index}")).collect();
    let minute = |index| {
        let new = streams.iter().flat_map(|stream| calls(index, stream, 1, 1));
        calls(index, "old", 72, 0).into_iter().chain(new).collect()
    };
    assert_eq!(verdict(&logged(2, &[minute(0)])), Verdict::TooFewCalls);
    assert_eq!(verdict(&logged(2, &[minute(0), minute(1)])), Verdict::Worse);
}

#[test]
fn exceptions_of_a_version_that_another_alias_also_calls_wait_for_that_aliass_count() {
    let with = |elsewhere| {
        let minute = |index| [calls(index, "old", 540, 0), calls(index, "new", 90, 30)].concat();
        let mut evidence = logged(8, &(0..8).map(minute).collect::<Vec<_>>());
        evidence.functions[0].shared_with.push("staging".into());
        for minute in &mut evidence.functions[0].minutes {
            minute.elsewhere = elsewhere;
        }
        verdict(&evidence)
    };
    assert_eq!(with(None), Verdict::TooFewCalls);
    assert_eq!(with(Some(30)), Verdict::TooFewCalls);
    assert_eq!(with(Some(2)), Verdict::Worse);
}
