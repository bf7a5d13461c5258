use judge::Verdict::{InDoubt, NoWorse, TooFewCalls, Worse};
use judge::{Evidence, Latency, Minute};

use crate::{
    USUAL, alone, among_100, at_half, failing, function, said, slow, split, usual, verdict,
};

#[test]
fn a_failing_function_is_named_with_its_counts_and_no_other_is() {
    let evidence = among_100(&[failing(1, 6); 4]);
    assert_eq!(verdict(&evidence), Worse);
    assert_eq!(
        said(&evidence),
        "orders: version 12 failed 24 of 240 calls, version 11 failed 4 of 2,160."
    );
}

#[test]
fn an_outage_that_hits_both_versions_undoes_nothing() {
    assert_eq!(verdict(&alone(&[failing(162, 18); 5])), NoWorse);
    assert_eq!(verdict(&alone(&[failing(540, 60); 5])), NoWorse);
    assert_eq!(verdict(&alone(&[slow([540; 3], [60; 3]); 5])), NoWorse);
}

#[test]
fn a_regression_is_still_caught_after_an_outage() {
    assert_eq!(
        verdict(&alone(
            &[[failing(162, 18); 4], [failing(0, 3); 4]].concat()
        )),
        Worse
    );
}

#[test]
fn one_bad_minute_decides_nothing_unless_most_calls_failed() {
    assert_eq!(verdict(&alone(&[failing(0, 30), failing(0, 0)])), NoWorse);
    assert_eq!(verdict(&alone(&[failing(0, 30), failing(0, 30)])), Worse);
    assert_eq!(verdict(&alone(&[failing(0, 31)])), Worse);
}

#[test]
fn errors_within_the_tolerance_are_no_worse() {
    let mut evidence = alone(&[failing(27, 9); 30]);
    assert_eq!(verdict(&evidence), Worse);
    evidence.functions[0].error_tolerance = 3.0;
    assert_eq!(verdict(&evidence), NoWorse);
}

#[test]
fn the_retries_of_an_asynchronous_event_count_once() {
    let mut evidence = alone(&[failing(0, 3); 2]);
    assert_eq!(verdict(&evidence), Worse);
    evidence.functions[0].asynchronous = true;
    assert_eq!(verdict(&evidence), NoWorse);
}

#[test]
fn a_slower_version_is_worse_and_the_reason_gives_the_limits() {
    let mut evidence = alone(&[at_half(slow(USUAL, [55, 10, 1])); 3]);
    evidence.functions[0].latency = Some(Latency::Limits {
        old: [100.0, 200.0, 400.0],
        new: [120.0, 240.0, 480.0],
    });
    assert_eq!(
        judge::judge(&evidence).functions[0].worse_at(),
        Some("EvenLatency")
    );
    let reason =
        "it took over 120 ms in 165 of 180 calls, version 11 took over 100 ms in 810 of 1,620.";
    assert_eq!(
        said(&evidence),
        format!("orders: version 12 is slower: {reason}")
    );
}

#[test]
fn cold_starts_are_forgiven_once() {
    let with_environments = |environments, minutes| {
        let mut evidence = alone(&vec![at_half(slow(USUAL, [30, 9, 9])); minutes]);
        evidence.functions[0].environments = environments;
        verdict(&evidence)
    };
    assert_eq!(
        [
            with_environments(0, 3),
            with_environments(9, 3),
            with_environments(9, 7)
        ],
        [Worse, NoWorse, Worse]
    );
}

#[test]
fn a_fault_too_small_to_see_in_any_one_function_is_caught_in_all_together() {
    let spread = |index: usize| {
        let mut minutes = [failing(0, 0); 2];
        minutes[index % 2] = failing(0, 1);
        function(&format!("f{index}"), &minutes)
    };
    assert_eq!(verdict(&Evidence::new(vec![spread(0)], 1.0)), NoWorse);
    let all = Evidence::new((0..20).map(spread).collect(), 1.0);
    assert_eq!(verdict(&all), Worse);
    assert!(
        said(&all).ends_with("The same verdict holds for 17 more functions."),
        "{}",
        said(&all)
    );
}

#[test]
fn the_shares_of_all_targets_add_up_to_one_bound() {
    let waves = [1, 49, 4950];
    let total: f64 = waves
        .iter()
        .map(|&targets| f64::from(targets) * judge::share(3, targets))
        .sum();
    assert!((total - 1.0).abs() < 1e-12, "{total}");
}

#[test]
fn a_target_in_a_large_wave_needs_more_evidence() {
    let in_wave = |targets, minutes| {
        let mut evidence = alone(&vec![failing(0, 2); minutes]);
        evidence.share = judge::share(3, targets);
        verdict(&evidence)
    };
    assert_eq!(
        [in_wave(1, 2), in_wave(4950, 2), in_wave(4950, 5)],
        [Worse, NoWorse, Worse]
    );
}

#[test]
fn too_few_calls_never_passes_for_no_worse() {
    let mut evidence = among_100(&[failing(0, 0); 2]);
    assert_eq!(verdict(&evidence), NoWorse);
    evidence.functions[0].minutes.pop();
    assert_eq!(verdict(&evidence), TooFewCalls);
    assert_eq!(
        said(&evidence),
        "orders: too few calls to tell: version 12 had 60 calls, and needs 100."
    );
}

#[test]
fn no_calls_at_all_are_too_few_whatever_the_minimum() {
    let mut evidence = alone(&[]);
    evidence.functions[0].minimum_calls = 0;
    assert_eq!(verdict(&evidence), TooFewCalls);
    assert_eq!(verdict(&Evidence::new(Vec::new(), 1.0)), TooFewCalls);
}

#[test]
fn calls_with_nothing_to_compare_them_with_prove_nothing() {
    let without_old = |errors| split(0.1, [0, 0], [60, errors]);
    assert_eq!(verdict(&alone(&[without_old(60); 5])), InDoubt);
    let evidence = alone(&[without_old(6); 3]);
    assert_eq!(verdict(&evidence), TooFewCalls);
    assert!(said(&evidence).ends_with("It had 180 more while version 11 had none to compare."));
    assert_eq!(
        verdict(&alone(
            &[Minute {
                weight: 1.0,
                ..failing(0, 0)
            }; 5]
        )),
        TooFewCalls
    );
}

#[test]
fn no_worse_says_when_latency_was_not_judged() {
    let mut evidence = alone(&[failing(0, 0); 2]);
    evidence.functions[0].latency = Some(Latency::NoHistory);
    assert!(
        said(&evidence)
            .ends_with("Latency was not judged, as the alias had no calls in the hour before.")
    );
    assert!(
        said(&among_100(&[slow(USUAL, [20, 3, 0]); 2]))
            .ends_with("Latency was not judged for 99 of them.")
    );
}

#[test]
fn a_timer_whose_versions_never_share_a_minute_is_judged_by_the_weight() {
    let turns = |old_errors| {
        [
            split(0.5, [1, old_errors], [0, 0]),
            split(0.5, [0, 0], [1, 1]),
        ]
    };
    let evidence = alone(&turns(0).repeat(30));
    assert_eq!(verdict(&evidence), Worse);
    assert!(said(&evidence).contains("failed 28 of 28 calls"));
    assert_eq!(verdict(&alone(&turns(1).repeat(30))), TooFewCalls);
}

#[test]
fn a_version_that_reports_too_few_of_its_calls_is_worse_once_they_cannot_be_late() {
    for reported in [0, 300] {
        let minute = split(0.1, [5400, 0], [reported, 0]);
        assert!(verdict(&alone(&[minute; 3])) < InDoubt);
        let evidence = alone(&[minute; 6]);
        assert_eq!(verdict(&evidence), Worse);
        assert!(said(&evidence).contains("far fewer than its weight sends it"));
        let warming_up = Minute {
            least_weight: 0.0,
            ..minute
        };
        assert!(verdict(&alone(&[warming_up; 20])) < InDoubt);
    }
}

#[test]
fn a_fix_gets_through_an_incident_although_the_old_version_retries_and_fails_quickly() {
    let mut minute = slow([0; 3], [60; 3]);
    minute.old.calls = 1620;
    minute.old.errors = 1620;
    assert_eq!(verdict(&alone(&[minute; 12])), NoWorse);
}

#[test]
fn a_warmers_event_excuses_two_errors_and_no_more() {
    let after_one_event = |errors| {
        let mut minutes = [failing(0, errors); 2];
        minutes[0].events = 1;
        verdict(&alone(&minutes))
    };
    assert_eq!([after_one_event(2), after_one_event(4)], [NoWorse, Worse]);
}

#[test]
fn two_failures_convict_a_quiet_function_that_never_failed_unless_the_old_version_fails_too() {
    let with_old_errors = |errors| {
        let mut evidence = alone(&[split(0.5, [1, errors], [1, 1]); 2]);
        evidence.functions[0].usual = usual(2.0);
        evidence
    };
    assert_eq!(verdict(&with_old_errors(0)), Worse);
    assert!(said(&with_old_errors(0)).contains("failed 2 of 2 calls, where the week before"));
    assert_eq!(verdict(&with_old_errors(1)), TooFewCalls);
}

#[test]
fn no_worse_says_what_it_rules_out_and_what_it_could_not_see() {
    let mut evidence = alone(&[failing(1, 0); 10]);
    evidence.functions[0].logs = Some(judge::Logs::Unseen("the group is missing".into()));
    evidence.functions[0].durable = true;
    for words in [
        "That rules out an error rate over 0.45%.",
        "Its logs are unseen: the group is missing.",
        "Failed durable executions are seen only if",
    ] {
        assert!(said(&evidence).contains(words), "{}", said(&evidence));
    }
}
