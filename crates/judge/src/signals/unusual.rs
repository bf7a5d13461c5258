//! A quiet function's new version fails far more often than the alias did in the week before.
//!
//! Such a function has too few calls for the split to decide. History cannot tell a release from an outage, so the bet
//! is void while the old version fails too.

use super::split;
use crate::ledger::Ledger;
use crate::signal::{Case, Payouts, Signal, Stakes, Turn};
use crate::words::{count, number, percent};

/// A function with fewer calls a minute is quiet.
const QUIET_CALLS: f64 = 6.0;
/// No error rate is far enough above a higher ceiling to bet on.
const HIGHEST_CEILING: f64 = 0.9;
/// Each bet is on this many times the ceiling, and on at least this error rate.
const BETS: [(f64, f64); 3] = [(2.0, 0.04), (4.0, 0.3), (16.0, 0.9)];

pub(super) struct Unusual;

impl Signal for Unusual {
    fn name(&self) -> &'static str {
        "Unusual"
    }

    fn stakes(&self) -> Stakes {
        Stakes {
            own: 0.15,
            pooled: 0.0,
        }
    }

    fn bet(&self, turn: &Turn, ledger: &mut Ledger) -> Option<Payouts> {
        let usual = turn.function.usual?;
        if usual.calls_a_minute >= QUIET_CALLS {
            return None;
        }
        let new = turn.minute.new;
        ledger.old.add(turn.minute.old.outcomes());
        ledger.new.add(new.outcomes());
        split::expect_retries(turn, ledger);
        let ceiling = usual.error_ceiling * turn.function.error_tolerance / 1.2;
        let old_fails_too = ledger.old.errors as f64 > ceiling * ledger.old.calls as f64 + 0.5;
        if old_fails_too {
            return Some(Payouts::new([f64::NEG_INFINITY; BETS.len()]));
        }
        // In a burst the split decides, and the old version's series may only be late.
        if new.calls == 0
            || split::is_old_short(turn.minute.weight, turn.minute.old.calls, new.calls)
        {
            return None;
        }
        let failed = split::without_retries(turn, ledger, new.errors);
        let mut payouts =
            against_ceiling(ceiling, failed, new.calls.saturating_sub(new.errors) as f64)?;
        payouts.may_decide_alone = new.mostly_failed();
        Some(payouts)
    }

    fn reason(&self, case: &Case) -> String {
        let ledger = case.ledger;
        let ceiling = case.function.usual.map_or(0.0, |usual| usual.error_ceiling);
        format!(
            "{} failed {} of {}, where the week before gives at most {}. Beside it, {} failed {} of {}.",
            case.function.new_name(),
            number(ledger.new.errors),
            count(ledger.new.calls, "call"),
            percent(ceiling),
            case.function.old_name(),
            number(ledger.old.errors),
            number(ledger.old.calls),
        )
    }
}

/// Bets that the error rate is above `ceiling`. `None` if that leaves no room.
pub(crate) fn against_ceiling(ceiling: f64, failed: f64, succeeded: f64) -> Option<Payouts> {
    if ceiling >= HIGHEST_CEILING {
        return None;
    }
    Some(Payouts::new(BETS.map(|(times, least)| {
        let rate = (ceiling * times).clamp(least, 0.99);
        failed * (rate / ceiling).ln() + succeeded * ((1.0 - rate) / (1.0 - ceiling)).ln()
    })))
}
