use judge::Doubt::{Grave, Lesser, ThinTraffic};
use judge::{Doubt, Evidence, Minute, Verdict};

use crate::{USUAL, alone, among_100, at_half, failing, said, slow, split, usual, verdict};

fn doubt(evidence: &Evidence) -> Option<Doubt> {
    let judgement = judge::judge(evidence);
    assert_ne!(judgement.verdict, Verdict::Worse, "{judgement}");
    judgement.doubt()
}

/// A busy alias whose metrics end after `seen` of 13 minutes.
fn going_silent(seen: usize) -> Vec<Minute> {
    let mut minutes = vec![failing(0, 0); seen];
    minutes.resize(13, split(0.1, [0, 0], [0, 0]));
    minutes
}

#[test]
fn most_of_a_few_calls_failing_is_a_grave_doubt_unless_the_old_version_fails_too() {
    let evidence = alone(&[split(0.5, [1, 0], [1, 1]); 3]);
    assert_eq!(doubt(&evidence), Some(Grave));
    assert_eq!(
        said(&evidence),
        "orders: in doubt: version 12 failed 3 of 3 calls, version 11 failed 0 of 3."
    );
    assert_eq!(doubt(&alone(&[split(0.5, [1, 1], [1, 1]); 3])), None);
}

#[test]
fn the_bar_for_doubt_rises_with_the_number_of_functions() {
    let one_failure = [split(0.1, [9, 0], [1, 1])];
    for (mut evidence, expected) in [
        (alone(&one_failure), Some(Grave)),
        (among_100(&one_failure), None),
    ] {
        evidence.functions[0].usual = usual(10.0);
        assert_eq!(doubt(&evidence), expected);
    }
}

#[test]
fn silence_is_a_doubt_only_if_history_or_the_aliass_total_expects_calls() {
    let mut evidence = alone(&going_silent(4));
    assert_eq!(doubt(&evidence), None);
    evidence.functions[0].usual = usual(600.0);
    assert_eq!(doubt(&evidence), Some(Grave));
    assert!(said(&evidence).contains("metrics are missing"));
    evidence.functions[0].usual = None;
    evidence.functions[0].minutes[9].total = 600;
    assert_eq!(doubt(&evidence), Some(Grave));
}

#[test]
fn late_metrics_are_a_doubt_until_they_cover_the_steps() {
    for (seen, expected) in [(5, Some(Grave)), (6, None)] {
        let mut evidence = alone(&going_silent(seen));
        evidence.functions[0].usual = usual(600.0);
        evidence.due_minutes = Some(7);
        assert_eq!(doubt(&evidence), expected, "{seen}");
    }
}

#[test]
fn one_of_many_steady_functions_may_fall_silent() {
    let mut evidence = among_100(&going_silent(4));
    for function in &mut evidence.functions {
        function.usual = usual(600.0);
    }
    assert_eq!(doubt(&evidence), None);
}

#[test]
fn a_missing_series_of_the_old_version_is_a_doubt_and_convicts_nobody() {
    let evidence = alone(&[split(0.1, [0, 0], [600, 12]); 12]);
    assert_eq!(doubt(&evidence), Some(Grave));
    assert!(said(&evidence).contains("the metrics of version 11 are missing"));
}

#[test]
fn a_slowdown_at_thin_traffic_is_settled_at_half() {
    let slower = slow(USUAL, [55, 25, 9]);
    let after = |more: &[Minute]| alone(&[&[slower; 5], more].concat());
    assert_eq!(doubt(&after(&[])), Some(ThinTraffic));
    let as_quick = at_half(slow(USUAL, [25, 5, 0]));
    assert_eq!(doubt(&after(&[as_quick; 2])), Some(Lesser));
    assert_eq!(verdict(&after(&[as_quick; 3])), Verdict::NoWorse);
    assert_eq!(verdict(&after(&[at_half(slower); 3])), Verdict::Worse);
}

#[test]
fn below_half_only_a_slowdown_of_most_calls_beyond_the_p99_undoes() {
    let over_p99 = |calls| verdict(&alone(&[slow(USUAL, [60, 60, calls]); 5]));
    assert_eq!(over_p99(30), Verdict::InDoubt);
    assert_eq!(over_p99(31), Verdict::Worse);
}
