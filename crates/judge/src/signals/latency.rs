//! The new version is slower than the old one is in the same minutes.
//!
//! Thin traffic keeps a healthy version's connections and caches cold. So below 50% a slowdown is only a doubt, unless
//! it is gross. The minutes at 50% or more have a ledger of their own, and they decide.

use crate::counts::{Counts, Minute};
use crate::doubt::Doubt;
use crate::evidence::{self, Function};
use crate::ledger::Ledger;
use crate::query::{Points, Query, Scope, round_bad_calls};
use crate::signal::{Case, Odds, Payouts, Signal, Stakes, Turn};
use crate::words::{count, number};

/// The weight at which both versions are equally warm.
pub const EVEN_WEIGHT: f64 = 0.5;
/// The part of the old version's calls that is usually over each limit.
pub(crate) const USUALLY_SLOW: [f64; 3] = [0.5, 0.1, 0.01];
/// How many times the odds of a slow call are bet to be.
const RATIOS: [f64; 3] = [1.5, 3.0, 16.0];
pub(crate) const BETS_PER_LIMIT: usize = RATIOS.len();
/// The slow calls that each new environment is forgiven.
pub(crate) const COLD_CALLS: u64 = 3;
/// With fewer calls a minute, a connection that is kept for a few seconds is cold for most of them.
const WARM_CALLS: u64 = 30;
/// A doubt is settled once this many minutes at 50% have left the bets with less than `CLEARED` of their stake.
const EVEN_MINUTES: u32 = 3;
const CLEARED: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Latency {
    /// The minutes below 50%.
    Thin,
    Even,
}

impl Signal for Latency {
    fn name(&self) -> &'static str {
        match self {
            Self::Thin => "Latency",
            Self::Even => "EvenLatency",
        }
    }

    fn stakes(&self) -> Stakes {
        match self {
            Self::Thin => Stakes {
                own: 0.03,
                pooled: 0.0,
            },
            Self::Even => Stakes {
                own: 0.1,
                pooled: 0.02,
            },
        }
    }

    fn queries(&self, function: &Function) -> Vec<Query> {
        let mut queries = Vec::new();
        if *self == Self::Thin
            && let Some(evidence::Latency::Limits { old, new }) = function.latency
        {
            for (scope, limits) in [(Scope::Old, old), (Scope::New, new)] {
                queries.push(Query::lambda("Duration", "SampleCount", scope));
                queries.extend(limits.map(|limit| Query::lambda("Duration", &over(limit), scope)));
            }
            queries.push(Query::lambda("ConcurrentExecutions", "Maximum", Scope::New));
        }
        queries
    }

    fn count(&self, function: &mut Function, index: usize, points: &Points) {
        if *self == Self::Thin
            && let Some(evidence::Latency::Limits { old, new }) = function.latency
        {
            let minute = &mut function.minutes[index];
            count_durations(&mut minute.old, points, Scope::Old, old);
            count_durations(&mut minute.new, points, Scope::New, new);
            if let Some(peak) = points.lambda("ConcurrentExecutions", "Maximum", Scope::New) {
                function.environments = function.environments.max(peak.ceil() as u32);
            }
        }
    }

    fn bet(&self, turn: &Turn, ledger: &mut Ledger) -> Option<Payouts> {
        let minute = turn.minute;
        let old = minute.old;
        let new = minute.new;
        if is_even(minute) != (*self == Self::Even) || minute.weight >= 1.0 {
            return None;
        }
        // A version that fails is quick, and its fix must get through.
        if old.timed == 0 || new.timed == 0 || old.mostly_failed() {
            return None;
        }
        let old_slow = old.slow?;
        let new_slow = new.slow?;
        ledger.old.add(old.durations());
        ledger.new.add(new.durations());
        let allowance = COLD_CALLS * u64::from(turn.function.environments);
        let bets_at = |limit: usize| {
            let cold = new_slow[limit].min(allowance.saturating_sub(ledger.forgiven[limit]));
            ledger.forgiven[limit] += cold;
            let warm = new.timed.saturating_sub(cold) as f64;
            let slow = (new_slow[limit] - cold) as f64;
            odds(limit, old.timed as f64, warm)
                .map(|odds| odds.log_payout(old_slow[limit] as f64, slow))
        };
        Some(Payouts::new([0, 1, 2].map(bets_at).into_iter().flatten()))
    }

    fn may_convict(&self, ledger: &Ledger) -> bool {
        *self == Self::Even || is_gross(ledger)
    }

    fn shows_totals(&self) -> bool {
        true
    }

    fn doubt(&self, case: &Case) -> Option<Doubt> {
        let looks_slower = case.ledger.mean_wealth() >= doubt_bar(case.evidence.bar());
        if !looks_slower {
            return None;
        }
        if *self == Self::Even {
            return Some(Doubt::Lesser);
        }
        let even = (case.ledger_of)(Self::Even.name());
        if even.minutes >= EVEN_MINUTES && even.mean_wealth() < CLEARED {
            return None;
        }
        let last = case.function.minutes.last();
        if last.is_some_and(|minute| minute.weight >= EVEN_WEIGHT) {
            Some(Doubt::Lesser)
        } else {
            Some(Doubt::ThinTraffic)
        }
    }

    fn reason(&self, case: &Case) -> String {
        let function = case.function;
        let ledger = case.ledger;
        let limit = slowest_limit(ledger);
        let usual = format!("the usual {}", ["p50", "p90", "p99"][limit]);
        let [old_limit, new_limit] = match function.latency {
            Some(evidence::Latency::Limits { old, new }) => {
                [old, new].map(|limits| format!("{} ms", limits[limit]))
            }
            _ => [usual.clone(), format!("{usual} and its tolerance")],
        };
        let slow_calls = |counts: Counts| number(counts.slow.unwrap_or_default()[limit]);
        format!(
            "{} is slower: it took over {new_limit} in {} of {}, {} took over {old_limit} in {} of {}.",
            function.new_name(),
            slow_calls(ledger.new),
            count(ledger.new.timed, "call"),
            function.old_name(),
            slow_calls(ledger.old),
            number(ledger.old.timed)
        )
    }

    fn blind_spots(&self, function: &Function) -> Vec<String> {
        if *self == Self::Even {
            return Vec::new();
        }
        match function.latency {
            Some(evidence::Latency::Off) => vec!["Latency is not judged.".into()],
            Some(evidence::Latency::NoHistory) => {
                vec!["Latency was not judged, as the alias had no calls in the hour before.".into()]
            }
            Some(evidence::Latency::Limits { .. }) | None => Vec::new(),
        }
    }

    fn remark(&self, case: &Case) -> Option<String> {
        if *self == Self::Even || !self.blind_spots(case.function).is_empty() {
            return None;
        }
        let even = (case.ledger_of)(Self::Even.name());
        let remark = if case.ledger.new.timed == 0 && even.new.timed == 0 {
            "Latency was not judged, as no durations were reported."
        } else {
            "No slowdown was found."
        };
        Some(remark.into())
    }
}

/// A doubt about latency costs only time, so it needs less evidence than an undo.
pub(crate) fn doubt_bar(bar: f64) -> f64 {
    bar / 5.0
}

/// Bets on two rates of slow calls, against the one rate that is nearest to both.
#[inline(always)] // Where the limit is known, all but two of each bet's logarithms are constants.
pub(crate) fn odds(limit: usize, old_calls: f64, new_calls: f64) -> [Odds; BETS_PER_LIMIT] {
    let old = USUALLY_SLOW[limit];
    RATIOS.map(|ratio| {
        let new = ratio * old / (1.0 - old + ratio * old);
        let both = (old_calls * old + new_calls * new) / (old_calls + new_calls);
        let if_slow = both.ln();
        let if_quick = (1.0 - both).ln();
        let per_old = (old / (1.0 - old)).ln() - if_slow + if_quick;
        let with_none =
            old_calls * ((1.0 - old).ln() - if_quick) + new_calls * ((1.0 - new).ln() - if_quick);
        Odds {
            per_old,
            per_new: per_old + ratio.ln(),
            with_none,
        }
    })
}

/// The limit at which the new version looks slowest.
pub(crate) fn slowest_limit(ledger: &Ledger) -> usize {
    let bets = ledger.wealth.iter().enumerate().rev();
    let richest = bets.max_by(|a, b| a.1.total_cmp(b.1));
    richest.map_or(0, |(bet, _)| (bet / BETS_PER_LIMIT).min(2))
}

/// An outage or a warm-up can hold a shift back for minutes. So in one that may have had less, the calls decide.
fn is_even(minute: &Minute) -> bool {
    let had_a_quarter = minute.new.calls.saturating_mul(3) >= minute.old.calls;
    minute.weight >= EVEN_WEIGHT && (minute.least_weight >= EVEN_WEIGHT || had_a_quarter)
}

/// Whether so many calls exceed the p99 limit that thin traffic does not explain it.
fn is_gross(ledger: &Ledger) -> bool {
    let cold = ledger.forgiven[2];
    let calls = ledger.new.timed.saturating_sub(cold) as f64;
    let slow = ledger.new.slow.unwrap_or_default()[2].saturating_sub(cold) as f64;
    let is_warm = ledger.new.timed >= WARM_CALLS * u64::from(ledger.minutes);
    let needed = if is_warm { 0.5 } else { 0.95 };
    slow > calls * needed
}

/// The statistic that counts the calls over `limit`.
fn over(limit: f64) -> String {
    format!("TC({limit}:)")
}

/// A metric counts only with all its statistics: a missing one is not a zero.
fn count_durations(counts: &mut Counts, points: &Points, scope: Scope, limits: [f64; 3]) {
    let timed = points.lambda("Duration", "SampleCount", scope);
    let slow = limits.map(|limit| points.lambda("Duration", &over(limit), scope));
    counts.timed = 0;
    counts.slow = None;
    if let (Some(timed), [Some(p50), Some(p90), Some(p99)]) = (timed, slow) {
        let timed = timed.round() as u64;
        counts.timed = timed;
        counts.slow = Some([p50, p90, p99].map(|slow| round_bad_calls(slow, scope).min(timed)));
    }
}
