use judge::{Evidence, Minute, OPEN_MINUTES, Verdict};

use crate::{USUAL, alone, at_half, failing, slow, verdict};

/// Looks once a minute as the worker does, keeping nothing in between but the stored text.
fn watch(minutes: &[Minute]) -> (Evidence, String) {
    let mut evidence = alone(&[]);
    evidence.functions[0].environments = 4;
    let mut stored = serde_json::to_string(&evidence).unwrap();
    for now in 1..=minutes.len() {
        evidence = serde_json::from_str(&stored).unwrap();
        evidence.functions[0].minutes =
            minutes[evidence.first_open_minute() as usize..now].to_vec();
        evidence.settle();
        stored = serde_json::to_string(&evidence.carried()).unwrap();
    }
    (evidence, stored)
}

#[test]
fn settling_changes_no_verdict_and_no_count() {
    let healthy = [slow(USUAL, [25, 5, 1]), failing(2, 0), failing(1, 1)].repeat(15);
    for (ending, expected) in [
        (failing(1, 0), Verdict::NoWorse),
        (slow(USUAL, [55, 30, 9]), Verdict::InDoubt),
        (at_half(slow(USUAL, [55, 30, 9])), Verdict::Worse),
    ] {
        let minutes = [&healthy[..], &[ending; 4]].concat();
        let mut whole = alone(&minutes);
        whole.functions[0].environments = 4;
        let (watched, _) = watch(&minutes);
        assert_eq!(
            (watched.functions[0].minutes.len(), verdict(&watched)),
            (OPEN_MINUTES, expected)
        );
        let json = |evidence| serde_json::to_string(&judge::judge(evidence)).unwrap();
        assert_eq!(json(&watched), json(&whole));
    }
}

#[test]
fn worse_stays_worse_once_its_minutes_are_settled() {
    let (evidence, _) = watch(&[vec![failing(0, 9); 3], vec![failing(9, 0); 40]].concat());
    assert_eq!(verdict(&evidence), Verdict::Worse);
}

#[test]
fn what_is_carried_stays_small_and_readable_for_a_day() {
    for minute in [slow(USUAL, [25, 5, 1]), failing(0, 60)] {
        let (evidence, stored) = watch(&[minute; 1440]);
        assert!(stored.len() < 1500, "{stored}");
        assert_eq!(
            judge::read(evidence.public().to_string().as_bytes()).unwrap(),
            [evidence]
        );
    }
}
