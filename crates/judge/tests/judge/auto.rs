//! `Strategy: Auto`: its weights, and when it raises them or lands.

use std::time::Duration;

use judge::auto::{Move, Progress, weight_at};
use judge::{Canary, Comparison, Counts, Evidence, Function, History, Minute, Usual};

fn function(calls_a_minute: f64) -> Function {
    let mut function = Function::new("orders");
    function.usual = Some(Usual {
        calls_a_minute,
        error_ceiling: 0.01,
        steady: false,
    });
    function.choose_first_weight();
    function
}

/// With `minutes` at `step`, in each of which the new version had `calls` and the old one the rest.
fn after(mut function: Function, step: u32, minutes: usize, calls: u64) -> Function {
    let weight = weight_at(function.first_percent, step);
    let with = |calls| Counts {
        calls,
        ..Counts::default()
    };
    let minute = Minute {
        weight,
        least_weight: weight,
        old: with((calls as f64 * (1.0 - weight) / weight) as u64),
        new: with(calls),
        ..Minute::default()
    };
    function.minutes = vec![minute; minutes];
    function
}

fn next_move(functions: Vec<Function>, minutes: u64) -> Option<Move> {
    let evidence = Evidence::new(functions, 1.0);
    let mut progress = Progress::default();
    progress.add(&judge::judge(&evidence));
    progress.next_move(Duration::from_mins(minutes))
}

#[test]
fn a_function_starts_at_twenty_calls_a_minute_and_triples_up_to_a_half() {
    let cases = [
        (0.0, [50, 50, 50, 50, 50]),
        (6.0, [50, 50, 50, 50, 50]),
        (60.0, [34, 50, 50, 50, 50]),
        (600.0, [4, 12, 36, 50, 50]),
        (1e6, [1, 3, 9, 27, 50]),
    ];
    for (calls, percents) in cases {
        let first = function(calls).first_percent;
        let weights = [0, 1, 2, 3, 4].map(|step| weight_at(first, step));
        assert_eq!(weights, percents.map(|percent| f64::from(percent) / 100.0));
    }
}

#[test]
fn about_300_clean_calls_clear_a_function_and_it_lands_at_minute_4_at_the_earliest() {
    let at_half = |calls| after(function(100.0), 1, 2, calls);
    assert_eq!(next_move(vec![at_half(140)], 4), None);
    assert_eq!(next_move(vec![at_half(150)], 3), None);
    assert_eq!(next_move(vec![at_half(150)], 4), Some(Move::Land));

    let mut with_error = at_half(150);
    with_error.minutes[0].new.errors = 1;
    let mut with_exception = at_half(150);
    with_exception.minutes[0].new.threw = 1;
    let mut demanding = at_half(150);
    demanding.minimum_calls = 1000;
    for uncleared in [with_error, with_exception, demanding] {
        assert_eq!(next_move(vec![uncleared], 4), None);
    }
}

#[test]
fn a_release_waits_for_every_function_but_one_that_expects_no_call_and_has_none() {
    let cleared = || after(function(100.0), 1, 2, 150);
    let beside = |usual, calls| next_move(vec![cleared(), after(function(usual), 0, 2, calls)], 4);
    assert_eq!(beside(0.02, 0), Some(Move::Land));
    assert_eq!(beside(0.02, 1), None);
    assert_eq!(beside(2.0, 0), None);
}

#[test]
fn weights_rise_once_for_each_minute_that_has_been_seen_without_trouble() {
    let busy = |step, minutes, calls| after(function(2000.0), step, minutes, calls);
    assert_eq!(next_move(vec![busy(0, 1, 0)], 1), None);
    assert_eq!(next_move(vec![busy(0, 1, 20)], 2), Some(Move::Raise));
    assert_eq!(next_move(vec![busy(1, 1, 20)], 3), None);
    assert_eq!(next_move(vec![busy(1, 2, 20)], 3), Some(Move::Raise));
    assert_eq!(
        next_move(vec![busy(0, 1, 20), busy(0, 1, 0)], 2),
        Some(Move::Raise)
    );

    let mut failing = busy(0, 1, 20);
    failing.minutes[0].new.errors = 1;
    assert_eq!(next_move(vec![failing], 2), None);
}

#[test]
fn the_comparison_shows_how_far_each_function_is_towards_being_cleared() {
    let heading = |calls| {
        let evidence = Evidence::new(vec![after(function(100.0), 1, 2, calls)], 1.0);
        let comparison = Comparison {
            judgement: &judge::judge(&evidence),
            most_functions: 1,
            plots: false,
        };
        comparison.to_string().lines().next().unwrap().to_owned()
    };
    assert_eq!(heading(75), "orders: no worse, 50% of the way to cleared");
    assert_eq!(heading(150), "orders: no worse, cleared");
}

#[test]
fn a_prediction_gives_the_weights_and_the_time_to_expect() {
    let cases = [
        (
            6000.0,
            "1%, then 3%, and expects to clear it in 5 minutes.",
            5,
        ),
        (
            600.0,
            "4%, then 12%, then 36%, and expects to clear it in 6 minutes.",
            6,
        ),
        (6.0, "50%. That will not clear it", 12),
        (0.0, "50%, and does not wait for it", 4),
    ];
    for (calls_a_minute, words, minutes) in cases {
        let history = History {
            calls: calls_a_minute * 60.0,
            ..History::default()
        };
        let canary = Canary {
            steps: &[],
            longest_delay: Duration::ZERO,
            watches: &[],
            targets: 1,
        };
        let evidence = Evidence::new(vec![function(calls_a_minute)], 1.0);
        let prediction = judge::predict(&evidence, &[history], &canary);
        assert!(prediction.to_string().contains(words), "{prediction}");
        assert_eq!(prediction.auto_minutes(), Some(minutes));
    }
}
