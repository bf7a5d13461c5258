//! The new version reports fewer calls than its weight sends it. Calls that are refused or throttled look like this.

use crate::counts::Counts;
use crate::doubt::Doubt;
use crate::ledger::Ledger;
use crate::signal::{Case, Payouts, Signal, Stakes, Turn};
use crate::words::{count, number};

/// A healthy version reports at least this part of its calls.
const TOLERATED: f64 = 0.9;
/// The parts that a bad version is bet to report.
const REPORTED: [f64; 2] = [0.5, 0.05];

pub(super) struct LostCalls;

impl Signal for LostCalls {
    fn name(&self) -> &'static str {
        "LostCalls"
    }

    fn stakes(&self) -> Stakes {
        Stakes {
            own: 0.05,
            pooled: 0.0,
        }
    }

    fn bet(&self, turn: &Turn, ledger: &mut Ledger) -> Option<Payouts> {
        let minute = turn.minute;
        let weight = minute.least_weight;
        // The old version's failures are left out, as their retries would swell its part during an incident.
        let old = minute.old.calls.saturating_sub(minute.old.errors);
        // A late series looks the same as a lost one, so only ripe minutes count.
        if !turn.ripe || weight <= 0.0 || minute.weight >= 1.0 || minute.old.calls == 0 {
            return None;
        }
        let new = minute.new.calls;
        let calls = |calls| Counts {
            calls,
            ..Counts::default()
        };
        ledger.old.add(calls(minute.old.calls));
        ledger.new.add(calls(new));
        Some(Payouts::new(log_payouts(weight, old as f64, new as f64)))
    }

    fn doubt(&self, case: &Case) -> Option<Doubt> {
        if case.ledger.mean_wealth() >= case.evidence.bar() {
            Some(Doubt::Grave)
        } else {
            None
        }
    }

    fn reason(&self, case: &Case) -> String {
        format!(
            "{} reported {} beside {} of {}, far fewer than its weight sends it. Its calls may be refused or throttled.",
            case.function.new_name(),
            count(case.ledger.new.calls, "call"),
            number(case.ledger.old.calls),
            case.function.old_name(),
        )
    }
}

pub(super) fn log_payouts(weight: f64, old: f64, new: f64) -> [f64; REPORTED.len()] {
    let part_if = |reported: f64| weight * reported / (1.0 - weight + weight * reported);
    let healthy = part_if(TOLERATED);
    REPORTED.map(|reported| {
        let bad = part_if(reported);
        new * (bad / healthy).ln() + old * ((1.0 - bad) / (1.0 - healthy)).ln()
    })
}
