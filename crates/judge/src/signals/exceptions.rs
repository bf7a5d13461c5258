//! More of the new version's calls log an exception. This sees a handler that catches one and returns a 500.
//!
//! Its counts come from the logs, through `Function::record_logs`, so it has no queries.

use super::split;
use crate::counts::Counts;
use crate::evidence::{Function, Logs};
use crate::ledger::Ledger;
use crate::signal::{Case, Payouts, Signal, Stakes, Turn};
use crate::words::{capitalised, count, number};

pub(crate) const NAME: &str = "Exceptions";

pub(super) struct Exceptions;

impl Signal for Exceptions {
    fn name(&self) -> &'static str {
        NAME
    }

    fn stakes(&self) -> Stakes {
        Stakes {
            own: 0.15,
            pooled: 0.02,
        }
    }

    fn bet(&self, turn: &Turn, ledger: &mut Ledger) -> Option<Payouts> {
        let minute = turn.minute;
        let old = minute.old;
        let new = minute.new;
        let is_read = turn.function.logs == Some(Logs::Read) || old.logged > 0 || new.logged > 0;
        let has_exceptions = old.threw > 0 || new.threw > 0;
        if minute.weight >= 1.0 || !(is_read || has_exceptions) {
            return None;
        }
        split::expect_retries(turn, ledger);
        let charged = charged(turn)?;
        ledger.old.add(from_logs(old));
        ledger.new.add(from_logs(new));
        if !has_exceptions {
            return None;
        }
        // Whatever part of the old version's logs is late holds its exceptions too.
        let mut part = minute.weight;
        if split::is_old_short(part, old.logged, new.logged) {
            part = split::seen_part(old.logged, new.logged);
        }
        let mut payouts = split::bet(turn, ledger, part, old.threw, charged);
        let is_counted = new.calls > 0 || new.logged > 0;
        payouts.may_decide_alone = is_counted && new.threw > new.calls_seen() / 2;
        Some(payouts)
    }

    fn shows_totals(&self) -> bool {
        true
    }

    fn reason(&self, case: &Case) -> String {
        sentence(case.function, case.ledger)
    }

    fn blind_spots(&self, function: &Function) -> Vec<String> {
        match &function.logs {
            Some(Logs::Off) => vec!["Logs are not read.".into()],
            Some(Logs::Unseen(reason)) => vec![format!("Its logs are unseen: {reason}.")],
            Some(Logs::Read) | None => Vec::new(),
        }
    }

    fn remark(&self, case: &Case) -> Option<String> {
        let ledger = case.ledger;
        if ledger.new.threw > 0 {
            return Some(capitalised(&sentence(case.function, ledger)));
        }
        if case.function.logs == Some(Logs::Read) {
            return Some("It logged no exception.".into());
        }
        None
    }
}

/// The new version's exceptions that count against it. `None` while that cannot be told.
///
/// Only the new version is starting environments, so each is forgiven one. A log stream does not name the alias, so
/// each call through another alias excuses one too.
pub(super) fn charged(turn: &Turn) -> Option<u64> {
    let new = turn.minute.new;
    let charged = new.threw.saturating_sub(new.threw_first);
    if turn.function.shared_with.is_empty() {
        return Some(charged);
    }
    if !turn.ripe {
        return None;
    }
    Some(charged.saturating_sub(turn.minute.elsewhere?))
}

fn from_logs(counts: Counts) -> Counts {
    let logged = if counts.logged > 0 {
        counts.logged.max(counts.threw)
    } else {
        counts.calls_seen()
    };
    Counts {
        logged,
        threw: counts.threw,
        ..Counts::default()
    }
}

pub(super) fn sentence(function: &Function, ledger: &Ledger) -> String {
    let old_calls = count(ledger.old.logged, "call");
    let old_threw = match ledger.old.threw {
        0 => format!("no exception in {old_calls}"),
        threw => format!("one in {} of {old_calls}", number(threw)),
    };
    format!(
        "{} threw {} in {} of {}. {} logged {old_threw}.",
        function.new_name(),
        function.exception.as_deref().unwrap_or("an exception"),
        number(ledger.new.threw),
        count(ledger.new.logged, "call"),
        capitalised(&function.old_name()),
    )
}
