//! What every signal has in common. `signals` lists them.

use crate::counts::Minute;
use crate::doubt::Doubt;
use crate::evidence::{Evidence, Function};
use crate::ledger::Ledger;
use crate::query::{Points, Query};

const MOST_BETS: usize = 9;

/// One way in which a new version can be worse. It owns its queries, its counts, its bets and its sentences.
pub(crate) trait Signal: Sync {
    /// Its ledger is stored under this, so it must never change.
    fn name(&self) -> &'static str;

    /// A signal without stakes can only raise a doubt.
    fn stakes(&self) -> Stakes {
        Stakes::default()
    }

    /// The metrics that it needs at each look, beyond those of the signals before it.
    fn queries(&self, _function: &Function) -> Vec<Query> {
        Vec::new()
    }

    /// Turns the points of the open minute `index` into its counts.
    fn count(&self, _function: &mut Function, _index: usize, _points: &Points) {}

    /// Adds a minute to the ledger's totals, and bets on it if it can.
    fn bet(&self, _turn: &Turn, _ledger: &mut Ledger) -> Option<Payouts> {
        None
    }

    /// Whether its wealth counts towards `Worse`.
    fn may_convict(&self, _ledger: &Ledger) -> bool {
        true
    }

    /// Whether its ledger's totals are part of those that a verdict shows. Each count is shown by one signal.
    fn shows_totals(&self) -> bool {
        false
    }

    /// Why the new version is worse, or why it is in doubt.
    fn reason(&self, case: &Case) -> String;

    /// Whether something looks wrong that is not proved.
    fn doubt(&self, _case: &Case) -> Option<Doubt> {
        None
    }

    /// What it cannot see of this function, whatever the traffic. Each is a sentence.
    fn blind_spots(&self, _function: &Function) -> Vec<String> {
        Vec::new()
    }

    /// What it adds to the verdict `NoWorse`: what it looked at, or why it could not.
    fn remark(&self, _case: &Case) -> Option<String> {
        None
    }
}

/// A signal's parts of the target's one stake.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stakes {
    /// The functions share this equally.
    pub own: f64,
    /// On all functions being a little worse at once, as a bad shared layer would make them.
    pub pooled: f64,
}

/// One minute of one function, as a signal bets on it.
pub(crate) struct Turn<'a> {
    pub function: &'a Function,
    pub minute: &'a Minute,
    /// The minute is too old for its metrics to be late, so a series that is absent is zero.
    pub ripe: bool,
}

/// The logarithm of what each of a minute's bets multiplies its stake by.
///
/// Each payout is an e-value: its mean is at most 1 if the new version is healthy, whatever else that minute was like.
#[derive(Clone, Copy, Default)]
pub(crate) struct Payouts {
    logs: [f64; MOST_BETS],
    bets: usize,
    /// One sick environment can spoil a minute, so no minute decides alone unless this is set.
    pub may_decide_alone: bool,
}

/// One function after all its minutes, as one signal sees it.
pub(crate) struct Case<'a> {
    pub evidence: &'a Evidence,
    pub function: &'a Function,
    pub ledger: &'a Ledger,
    /// Another signal's ledger, by its name.
    pub ledger_of: &'a dyn Fn(&str) -> &'a Ledger,
}

impl Payouts {
    pub fn new(logs: impl IntoIterator<Item = f64>) -> Self {
        let mut payouts = Self::default();
        for log in logs {
            payouts.logs[payouts.bets] = log;
            payouts.bets += 1;
        }
        payouts
    }

    pub fn logs(&self) -> &[f64] {
        &self.logs[..self.bets]
    }

    /// Multiplies each payout by that of the same bet on another function.
    pub fn pool(&mut self, other: &Self) {
        self.bets = other.bets;
        for (sum, log) in self.logs.iter_mut().zip(other.logs()) {
            *sum += log;
        }
    }
}

/// The logarithm of an e-value, as a function of each version's bad calls: the failed ones, or the slow ones.
#[derive(Clone, Copy)]
pub(crate) struct Odds {
    pub per_old: f64,
    pub per_new: f64,
    pub with_none: f64,
}

impl Odds {
    pub fn log_payout(self, old: f64, new: f64) -> f64 {
        self.with_none + self.per_old * old + self.per_new * new
    }
}
