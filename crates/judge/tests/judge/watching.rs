use std::time::Duration;

use judge::{Counts, Function, Health, Landed, next_watch};

use crate::{function, split, usual};

/// A version that had these calls and errors in these minutes, and none in the others.
fn after(calls: &[(usize, u64, u64)]) -> Function {
    let mut minutes = vec![split(1.0, [0, 0], [0, 0]); 60];
    for &(minute, calls, errors) in calls {
        minutes[minute] = split(1.0, [0, 0], [calls, errors]);
    }
    let mut function = function("orders", &minutes);
    function.usual = usual(1.0);
    function
}

fn landed(function: &Function) -> Landed<'_> {
    Landed {
        function,
        first_minute: 0,
        old_worked_just_before: false,
        old_logs: None,
        start_failure: None,
        functions: 1,
        overtime: false,
    }
}

fn name(landed: &Landed) -> &'static str {
    match landed.health() {
        Health::Unsuspected => "fine",
        Health::Suspect(_) => "suspect",
        Health::NeverWorked(_) => "back",
    }
}

#[test]
fn only_a_version_that_has_never_worked_for_longer_than_an_outage_goes_back() {
    for (calls, expected) in [
        (&[][..], "fine"),
        (&[(1, 600, 3), (2, 600, 4)], "fine"),
        (&[(1, 1, 1)], "fine"),
        (&[(1, 1, 1), (10, 1, 1)], "suspect"),
        (&[(1, 1, 1), (11, 1, 1)], "back"),
        (&[(1, 30, 30)], "suspect"),
        (&[(0, 1, 0), (1, 30, 30), (40, 30, 30)], "suspect"),
    ] {
        assert_eq!(name(&landed(&after(calls))), expected, "{calls:?}");
    }
}

#[test]
fn twenty_failed_events_are_enough_if_the_old_version_worked_just_before_and_retries_count_once() {
    for (calls, asynchronous, expected) in [
        (19, false, "suspect"),
        (20, false, "back"),
        (57, true, "suspect"),
        (60, true, "back"),
    ] {
        let mut function = after(&[(1, calls, calls)]);
        function.asynchronous = asynchronous;
        let landed = Landed {
            old_worked_just_before: true,
            ..landed(&function)
        };
        assert_eq!(name(&landed), expected, "{calls}");
    }
}

#[test]
fn nothing_goes_back_to_a_version_that_was_not_sound() {
    let mut function = after(&[(1, 5, 5), (30, 5, 5)]);
    function.usual.as_mut().unwrap().error_ceiling = 1.0;
    assert_eq!(name(&landed(&function)), "suspect");
    function.usual = None;
    assert_eq!(name(&landed(&function)), "suspect");
}

#[test]
fn after_the_watch_only_a_version_that_cannot_start_goes_back() {
    let function = after(&[(1, 1, 1), (30, 1, 1)]);
    let mut landed = Landed {
        overtime: true,
        ..landed(&function)
    };
    assert_eq!(name(&landed), "suspect");
    landed.start_failure = Some("Runtime.ImportModuleError".into());
    let reason = "version 12 cannot start: Runtime.ImportModuleError.";
    assert_eq!(landed.health(), Health::NeverWorked(reason.into()));
}

#[test]
fn exceptions_count_only_beside_what_the_old_version_logged() {
    let mut function = after(&[(1, 5, 0), (30, 5, 0)]);
    for minute in &mut function.minutes {
        minute.new.threw = minute.new.calls;
    }
    let beside = |threw| Landed {
        old_logs: Some(Counts {
            logged: 100,
            threw,
            ..Counts::default()
        }),
        ..landed(&function)
    };
    assert_eq!(name(&landed(&function)), "fine");
    assert_eq!(name(&beside(0)), "back");
    assert_eq!(name(&beside(100)), "fine");
}

#[test]
fn a_version_without_calls_is_watched_less_and_less_often_for_25_hours() {
    let hour = Duration::from_hours(1);
    let looks = |has_enough_calls| {
        let mut times = vec![Duration::ZERO];
        while let Some(pause) = next_watch(times[times.len() - 1], hour, has_enough_calls) {
            times.push(times[times.len() - 1] + pause);
        }
        (times.len() - 1, times[times.len() - 1])
    };
    assert_eq!(looks(true), (12, hour));
    assert_eq!(looks(false), (27, hour * 25));
}
