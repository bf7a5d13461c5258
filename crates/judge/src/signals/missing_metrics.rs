//! The metrics that should show the canary's last minutes are not there, so nothing is known of those.

use super::split;
use crate::counts::Minute;
use crate::doubt::Doubt;
use crate::evidence::{Evidence, Function};
use crate::query::{Points, Query, Scope};
use crate::signal::{Case, Signal};
use crate::words::count;

/// Metrics are missing when the last so many minutes that are due have none, and no later minute has any.
const LAST_MINUTES: usize = 2;
/// In a wave with a smaller share, some target's traffic may well stop by chance.
const SMALL_SHARE: f64 = 0.05;

pub(crate) const NAME: &str = "MissingMetrics";

pub(super) struct MissingMetrics;

enum Gap {
    /// The new version has calls, so the old one must have had some.
    OldVersion,
    /// The alias has calls, and neither version reports them.
    BothVersions,
    /// An alias that always has calls shows none.
    Everything,
}

impl Signal for MissingMetrics {
    fn name(&self) -> &'static str {
        NAME
    }

    /// The alias's total is worth its price only once the old version has gone silent.
    fn queries(&self, function: &Function) -> Vec<Query> {
        let ripe = &function.minutes[..function.ripe_minutes()];
        if ripe.last().is_some_and(|minute| minute.old.calls == 0) {
            vec![Query::lambda("Invocations", "Sum", Scope::Alias)]
        } else {
            Vec::new()
        }
    }

    fn count(&self, function: &mut Function, index: usize, points: &Points) {
        function.minutes[index].total = points.sum("Invocations", Scope::Alias) as u64;
    }

    fn doubt(&self, case: &Case) -> Option<Doubt> {
        match gap(case.evidence, case.function)? {
            Gap::OldVersion | Gap::BothVersions => Some(Doubt::Grave),
            Gap::Everything if !is_widely_silent(case.evidence) => None,
            Gap::Everything if case.evidence.share < SMALL_SHARE => Some(Doubt::Lesser),
            Gap::Everything => Some(Doubt::Grave),
        }
    }

    fn reason(&self, case: &Case) -> String {
        let function = case.function;
        match gap(case.evidence, function) {
            Some(Gap::OldVersion) => format!(
                "the metrics of {} are missing, so there is nothing to compare {} with.",
                function.old_name(),
                function.new_name()
            ),
            Some(Gap::BothVersions) => {
                "the alias has calls, but the metrics of both versions are missing.".into()
            }
            Some(Gap::Everything) | None => {
                let usual = function.usual.map_or(0.0, |usual| usual.calls_a_minute);
                format!(
                    "the canary's last metrics are missing, though the alias had about {} a minute before.",
                    count(usual.ceil() as u64, "call")
                )
            }
        }
    }
}

fn gap(evidence: &Evidence, function: &Function) -> Option<Gap> {
    let mut due = function.ripe_minutes();
    if due == 0 {
        return None;
    }
    if let Some(minutes) = evidence.due_minutes {
        due = due.min(minutes.saturating_sub(evidence.settled_minutes) as usize);
    }
    let last = &function.minutes[due.saturating_sub(LAST_MINUTES)..];
    if last
        .iter()
        .any(|minute| minute.old.calls > 0 || minute.weight >= 1.0)
    {
        return None;
    }
    let sum = |calls: fn(&Minute) -> u64| last.iter().map(calls).fold(0, u64::saturating_add);
    let new = sum(|minute| minute.new.calls);
    let weight = last.iter().map(|minute| minute.weight).fold(0.0, f64::max);
    if new > 0 {
        let log_odds = -(new as f64) * weight.ln();
        let is_missing =
            split::is_old_short(weight, 0, new) && log_odds > 2.0 * evidence.bar().ln();
        return if is_missing {
            Some(Gap::OldVersion)
        } else {
            None
        };
    }
    let ripe = &function.minutes[due.saturating_sub(LAST_MINUTES)..function.ripe_minutes()];
    if ripe.iter().any(|minute| minute.total > 0) {
        return Some(Gap::BothVersions);
    }
    if is_steady(function) {
        return Some(Gap::Everything);
    }
    None
}

fn is_steady(function: &Function) -> bool {
    function.usual.is_some_and(|usual| usual.steady)
}

/// Among many steady functions one may simply stop being called, while trouble at CloudWatch silences several.
fn is_widely_silent(evidence: &Evidence) -> bool {
    let steady = || {
        evidence
            .functions
            .iter()
            .filter(|function| is_steady(function))
    };
    let silent = steady().filter(|function| gap(evidence, function).is_some());
    silent.count() * 4 >= steady().count()
}
