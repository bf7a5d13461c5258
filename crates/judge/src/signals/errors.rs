//! The new version fails more of its calls than the old one does in the same minutes.

use super::split;
use crate::counts::Counts;
use crate::evidence::Function;
use crate::ledger::Ledger;
use crate::query::{Points, Query, Scope, round_bad_calls};
use crate::signal::{Case, Payouts, Signal, Stakes, Turn};
use crate::words::{count, number, percent};

pub(crate) const NAME: &str = "Errors";

pub(crate) struct Errors;

impl Signal for Errors {
    fn name(&self) -> &'static str {
        NAME
    }

    fn stakes(&self) -> Stakes {
        Stakes {
            own: 0.4,
            pooled: 0.08,
        }
    }

    fn queries(&self, function: &Function) -> Vec<Query> {
        let mut queries = Vec::new();
        for scope in [Scope::Old, Scope::New] {
            queries.extend(queries_of(function, scope));
            queries.push(Query::lambda("Throttles", "Sum", scope));
        }
        if !function.asynchronous {
            queries.push(Query::lambda("AsyncEventsReceived", "Sum", Scope::Function));
        }
        for alias in &function.shared_with {
            queries.push(Query::calls_through(alias));
        }
        queries
    }

    fn count(&self, function: &mut Function, index: usize, points: &Points) {
        let has_value = |query: Query| points.get(&query).is_some();
        function.silent_counters.retain(|counter| {
            !has_value(Query::counter(counter, Scope::Old))
                && !has_value(Query::counter(counter, Scope::New))
        });
        let elsewhere = calls_elsewhere(function, points);
        // Until the other aliases' calls have arrived, any of the new version's own failures may be theirs.
        let excused = match elsewhere {
            None => 0.0,
            Some(calls) if index < function.ripe_minutes() => calls as f64,
            Some(_) => f64::INFINITY,
        };
        let old = with_throttles(
            outcomes(function, points, Scope::Old, 0.0),
            points,
            Scope::Old,
        );
        let new = outcomes(function, points, Scope::New, excused);
        let new = with_throttles(new, points, Scope::New);
        let minute = &mut function.minutes[index];
        minute.old.calls = old.calls;
        minute.old.errors = old.errors;
        minute.new.calls = new.calls;
        minute.new.errors = new.errors;
        minute.events = points.sum("AsyncEventsReceived", Scope::Function) as u64;
        minute.elsewhere = elsewhere;
    }

    fn bet(&self, turn: &Turn, ledger: &mut Ledger) -> Option<Payouts> {
        let old = turn.minute.old;
        let new = turn.minute.new;
        split::expect_retries(turn, ledger);
        let Some(part) = fair_part(turn) else {
            ledger.uncompared = ledger.uncompared.saturating_add(new.calls);
            return None;
        };
        ledger.old.add(old.outcomes());
        ledger.new.add(new.outcomes());
        let mut payouts = split::bet(turn, ledger, part, old.errors, new.errors);
        payouts.may_decide_alone = new.mostly_failed();
        Some(payouts)
    }

    fn shows_totals(&self) -> bool {
        true
    }

    fn reason(&self, case: &Case) -> String {
        sentence(case.function, case.ledger)
    }

    fn blind_spots(&self, function: &Function) -> Vec<String> {
        let mut spots = Vec::new();
        for counter in &function.silent_counters {
            spots.push(format!(
                "The counter {} in {} has reported nothing, so check its name and dimensions.",
                counter.metric_name, counter.namespace
            ));
        }
        if function.durable {
            spots.push(
                "Failed durable executions are seen only if Lambda reports them by version.".into(),
            );
        }
        if !function.shared_with.is_empty() {
            spots.push(format!(
                "The new version also serves {}, and each call there excuses one exception or counted failure.",
                function.shared_with.join(" and ")
            ));
        }
        spots
    }

    fn remark(&self, case: &Case) -> Option<String> {
        let new = case.ledger.new;
        // Wilson's upper bound, one-sided at 95%.
        let z: f64 = 1.645;
        let calls = new.calls as f64;
        let errors = new.errors as f64;
        let spread = z * (errors * (calls - errors) / calls + z * z / 4.0).sqrt();
        let bound = ((errors + z * z / 2.0 + spread) / (calls + z * z)).min(1.0);
        Some(format!(
            "That rules out an error rate over {}.",
            percent(bound)
        ))
    }
}

/// The metrics that say how many of one version's calls failed.
pub(crate) fn queries_of(function: &Function, scope: Scope) -> Vec<Query> {
    // Calls and errors come from one metric, so that they are equally late.
    let mut queries = vec![
        Query::lambda("Errors", "SampleCount", scope),
        Query::lambda("Errors", "Sum", scope),
    ];
    for counter in &function.failures {
        queries.push(Query::counter(counter, scope));
    }
    if function.has_url {
        queries.push(Query::lambda("Url5xxCount", "Sum", scope));
    }
    if function.durable {
        queries.push(Query::lambda("DurableExecutionFailed", "Sum", scope));
    }
    queries
}

/// One version's calls and failures. `excused` of the failures that the user's counters report are left out.
pub(crate) fn outcomes(function: &Function, points: &Points, scope: Scope, excused: f64) -> Counts {
    let calls = points.lambda("Errors", "SampleCount", scope);
    let errors = points.lambda("Errors", "Sum", scope);
    // A metric counts only with all its statistics: a missing one is not a zero.
    let (Some(calls), Some(errors)) = (calls, errors) else {
        return Counts::default();
    };
    let counted: f64 = function
        .failures
        .iter()
        .filter_map(|counter| points.get(&Query::counter(counter, scope)))
        .sum();
    // Lambda's errors are among a URL's 5xx, and may be among the failed executions.
    let failures = (errors + (counted - excused).max(0.0))
        .max(points.sum("Url5xxCount", scope))
        .max(points.sum("DurableExecutionFailed", scope));
    let calls = calls.round() as u64;
    Counts {
        calls,
        errors: round_bad_calls(failures, scope).min(calls),
        ..Counts::default()
    }
}

/// A throttled call is neither an invocation nor an error to Lambda, but its caller saw it fail.
fn with_throttles(mut counts: Counts, points: &Points, scope: Scope) -> Counts {
    let throttles = points.sum("Throttles", scope).round() as u64;
    counts.calls = counts.calls.saturating_add(throttles);
    counts.errors = counts.errors.saturating_add(throttles);
    counts
}

/// The new version's calls through other aliases, if it serves any.
pub(crate) fn calls_elsewhere(function: &Function, points: &Points) -> Option<u64> {
    if function.shared_with.is_empty() {
        return None;
    }
    let aliases = function.shared_with.iter();
    let calls = aliases.filter_map(|alias| points.get(&Query::calls_through(alias)));
    Some(calls.sum::<f64>().ceil() as u64)
}

/// The part of the minute's failures that a healthy new version may have. `None` if the minute compares nothing.
fn fair_part(turn: &Turn) -> Option<f64> {
    let weight = turn.minute.weight;
    let old = turn.minute.old.calls;
    let new = turn.minute.new.calls;
    if weight >= 1.0 || (old == 0 && new == 0) {
        return None;
    }
    if turn.ripe && weight > 0.0 && !split::is_old_short(weight, old, new) {
        return Some(weight);
    }
    if old == 0 || new == 0 {
        return None;
    }
    // Some of the old version's calls, and so of its errors, may be late.
    Some(weight.max(split::seen_part(old, new)))
}

pub(crate) fn sentence(function: &Function, ledger: &Ledger) -> String {
    format!(
        "{} failed {} of {}, {} failed {} of {}.",
        function.new_name(),
        number(ledger.new.errors),
        count(ledger.new.calls, "call"),
        function.old_name(),
        number(ledger.old.errors),
        number(ledger.old.calls)
    )
}
