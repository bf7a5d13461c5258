//! Refuses evidence that no canary could have left.

use std::collections::HashSet;

use crate::counts::{Counts, Minute};
use crate::evidence::{Evidence, Function, Logs};
use crate::ledger::Settled;
use crate::signals::index_of;

/// As many as a release can have. The work grows with their number times the longest one's minutes.
const MOST_FUNCTIONS: usize = 300;

type Checked = Result<(), String>;

fn require(holds: bool, problem: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(problem.to_owned())
    }
}

pub(super) fn check(evidence: &Evidence) -> Checked {
    require(!evidence.functions.is_empty(), "Functions is empty")?;
    require(
        evidence.functions.len() <= MOST_FUNCTIONS,
        &format!("Functions has more than the {MOST_FUNCTIONS} that a release can have"),
    )?;
    require(
        evidence.share > 0.0 && evidence.share <= 1.0,
        "Share must be above 0 and at most 1",
    )?;
    check_settled(&evidence.settled)?;
    let mut keys = HashSet::new();
    for function in &evidence.functions {
        let key = function.key.escape_debug();
        require(
            keys.insert(&function.key),
            &format!("{key} is listed twice"),
        )?;
        check_function(function).map_err(|problem| format!("{key}: {problem}"))?;
    }
    Ok(())
}

fn check_function(function: &Function) -> Checked {
    require(
        !function.key.is_empty() && !function.key.contains(char::is_control),
        "Key must be a printable name",
    )?;
    require(
        !quoted_texts(function).any(|text| text.contains(char::is_control)),
        "Exception, Logs, SharedWith and SilentCounters must be printable",
    )?;
    require(
        (1.0..=1e6).contains(&function.error_tolerance),
        "ErrorTolerance must be from 1 to 1,000,000",
    )?;
    if let Some(usual) = function.usual {
        require(
            usual.error_ceiling > 0.0 && usual.error_ceiling <= 1.0,
            "ErrorCeiling must be above 0 and at most 1",
        )?;
    }
    check_settled(&function.settled)?;
    for (minute, number) in function.minutes.iter().zip(1..) {
        check_minute(minute).map_err(|problem| format!("minute {number}: {problem}"))?;
    }
    Ok(())
}

/// The texts that a verdict may repeat on a terminal.
fn quoted_texts(function: &Function) -> impl Iterator<Item = &String> {
    let unseen = match &function.logs {
        Some(Logs::Unseen(reason)) => Some(reason),
        Some(Logs::Off | Logs::Read) | None => None,
    };
    let counters = function.silent_counters.iter();
    let names = counters.flat_map(|counter| [&counter.namespace, &counter.metric_name]);
    names
        .chain(&function.shared_with)
        .chain(&function.exception)
        .chain(unseen)
}

fn check_settled(settled: &Settled) -> Checked {
    let is_possible = |amount: &f32| amount.is_finite() && *amount >= 0.0;
    for ledger in settled.signals.values() {
        let is_whole = ledger.wealth.iter().all(is_possible) && is_possible(&ledger.retries);
        require(is_whole, "Settled is damaged")?;
    }
    let worse = settled.worse.as_deref();
    require(
        worse.is_none_or(|signal| index_of(signal).is_some()),
        "Settled names a signal that this version does not know",
    )
}

fn check_minute(minute: &Minute) -> Checked {
    require(
        (0.0..=1.0).contains(&minute.weight),
        "Weight must be from 0 to 1, such as 0.1 for 10%",
    )?;
    require(
        (0.0..=minute.weight).contains(&minute.least_weight),
        "LeastWeight must be from 0 to Weight",
    )?;
    check_counts("Old", minute.old)?;
    check_counts("New", minute.new)
}

fn check_counts(name: &str, counts: Counts) -> Checked {
    let Counts {
        calls,
        errors,
        timed,
        slow,
        logged: _,
        threw,
        threw_first,
    } = counts;
    if errors > calls {
        return Err(format!(
            "{name} has more Errors ({errors}) than Calls ({calls})"
        ));
    }
    if let Some(slow) = slow.into_iter().flatten().find(|&slow| slow > timed) {
        return Err(format!(
            "{name} has more Slow calls ({slow}) than Timed ones ({timed})"
        ));
    }
    if threw_first > threw {
        return Err(format!(
            "{name} has a ThrewFirst ({threw_first}) above its Threw ({threw})"
        ));
    }
    Ok(())
}
