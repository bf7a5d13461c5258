//! Most of the new version's calls failed, though they are too few to prove it worse.

use super::{errors, exceptions, split};
use crate::counts::Counts;
use crate::doubt::Doubt;
use crate::ledger::Ledger;
use crate::signal::{Case, Payouts, Signal, Turn};

pub(super) struct Majority;

impl Signal for Majority {
    fn name(&self) -> &'static str {
        "Majority"
    }

    /// It only keeps totals, of every minute. A call counts once, whether Lambda or the logs saw it fail.
    fn bet(&self, turn: &Turn, ledger: &mut Ledger) -> Option<Payouts> {
        let old = turn.minute.old;
        let new = turn.minute.new;
        if turn.minute.weight >= 1.0 {
            return None;
        }
        split::expect_retries(turn, ledger);
        ledger.old.add(Counts {
            calls: old.calls_seen(),
            errors: old.errors.max(old.threw),
            ..Counts::default()
        });
        let threw = exceptions::charged(turn).unwrap_or(0);
        let failed = new.errors.max(threw);
        // A call whose exception is forgiven is no success either.
        let succeeded = new.calls_seen().saturating_sub(new.errors.max(new.threw));
        ledger.new.add(Counts {
            calls: failed.saturating_add(succeeded),
            errors: failed,
            threw,
            ..Counts::default()
        });
        None
    }

    fn doubt(&self, case: &Case) -> Option<Doubt> {
        let old = case.ledger.old;
        let new = case.ledger.new;
        // A fix must get through an incident.
        if !new.mostly_failed() || old.mostly_failed() {
            return None;
        }
        let failures = new.errors as f64;
        let retries = if case.function.asynchronous {
            f64::INFINITY
        } else {
            f64::from(case.ledger.retries)
        };
        let failed = (failures - retries).max(failures / split::TRIES).ceil();
        let succeeded = new.calls.saturating_sub(new.errors) as f64;
        let log_odds = log_odds_against(healthy_rate(case), failed, succeeded);
        if log_odds >= case.evidence.bar().ln() {
            Some(Doubt::Grave)
        } else {
            None
        }
    }

    fn reason(&self, case: &Case) -> String {
        if is_by_logs(case.ledger) {
            exceptions::sentence(case.function, (case.ledger_of)(exceptions::NAME))
        } else {
            errors::sentence(case.function, case.ledger)
        }
    }
}

fn is_by_logs(ledger: &Ledger) -> bool {
    ledger.new.threw >= ledger.new.errors
}

/// How often a healthy version may fail. History has no count of exceptions, so for those the old version must tell.
fn healthy_rate(case: &Case) -> f64 {
    let old = case.ledger.old;
    let has_errors = (case.ledger_of)(errors::NAME).new.errors > 0 || !is_by_logs(case.ledger);
    match case.function.usual {
        Some(usual) if has_errors => {
            let old_rate = old.errors as f64 / (old.calls as f64).max(1.0);
            usual.error_ceiling.max(old_rate)
        }
        Some(_) | None => (old.errors as f64 + 0.5) / (old.calls as f64 + 1.0),
    }
}

/// The logarithm of the odds against so many failures at `rate`, by Chernoff's bound.
fn log_odds_against(rate: f64, failed: f64, succeeded: f64) -> f64 {
    let seen = failed / (failed + succeeded);
    if seen <= rate {
        return 0.0;
    }
    let mut log_odds = failed * (seen / rate).ln();
    if succeeded > 0.0 {
        log_odds += succeeded * ((1.0 - seen) / (1.0 - rate)).ln();
    }
    log_odds
}
