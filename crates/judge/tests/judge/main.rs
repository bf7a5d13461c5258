mod auto;
mod doubts;
mod exceptions;
mod files;
mod history;
mod metrics;
mod predictions;
mod settling;
mod text;
mod verdicts;
mod watching;

use judge::{Counts, Evidence, Function, Minute, Usual, Verdict};

/// A minute of a 10% canary at 600 calls, with these errors.
fn failing(old: u64, new: u64) -> Minute {
    let counts = |calls, errors| Counts {
        calls,
        errors,
        ..Counts::default()
    };
    at_ten_percent(counts(540, old), counts(60, new))
}

/// The same with no errors, and these calls over each limit.
fn slow(old: [u64; 3], new: [u64; 3]) -> Minute {
    let counts = |calls, slow| Counts {
        calls,
        errors: 0,
        timed: calls,
        slow: Some(slow),
        ..Counts::default()
    };
    at_ten_percent(counts(540, old), counts(60, new))
}

fn at_ten_percent(old: Counts, new: Counts) -> Minute {
    Minute {
        weight: 0.1,
        least_weight: 0.1,
        old,
        new,
        ..Minute::default()
    }
}

/// A minute at `weight`, with each version's calls and errors.
fn split(weight: f64, old: [u64; 2], new: [u64; 2]) -> Minute {
    let counts = |[calls, errors]: [u64; 2]| Counts {
        calls,
        errors,
        ..Counts::default()
    };
    Minute {
        weight,
        least_weight: weight,
        old: counts(old),
        new: counts(new),
        ..Minute::default()
    }
}

/// The new version gets as many calls as the old one. Its timed ones stay as they are.
fn at_half(minute: Minute) -> Minute {
    let new = Counts {
        calls: minute.old.calls,
        ..minute.new
    };
    Minute {
        weight: 0.5,
        least_weight: 0.5,
        new,
        ..minute
    }
}

/// The history of an alias that seldom fails.
fn usual(calls_a_minute: f64) -> Option<Usual> {
    Some(Usual {
        calls_a_minute,
        error_ceiling: 0.01,
        steady: calls_a_minute >= 6.0,
    })
}

/// The old version's slow calls on an ordinary day.
const USUAL: [u64; 3] = [270, 54, 5];

fn function(key: &str, minutes: &[Minute]) -> Function {
    let mut function = Function::new(key);
    function.old_version = Some(11);
    function.new_version = Some(12);
    function.minutes = minutes.to_vec();
    function
}

fn alone(minutes: &[Minute]) -> Evidence {
    Evidence::new(vec![function("orders", minutes)], 1.0)
}

/// `orders` with these minutes, and then 99 healthy functions.
fn among_100(minutes: &[Minute]) -> Evidence {
    let mut evidence = alone(minutes);
    evidence.functions.extend(
        (1..100).map(|index| function(&format!("f{index}"), &vec![failing(1, 0); minutes.len()])),
    );
    evidence
}

fn verdict(evidence: &Evidence) -> Verdict {
    judge::judge(evidence).verdict
}

fn said(evidence: &Evidence) -> String {
    judge::judge(evidence).to_string()
}
