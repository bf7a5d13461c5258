//! What each signal remembers of the minutes that it has seen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::counts::{Counts, is_default};

/// The part of each stake that is played from the first minute. The rest comes later, to recover from an outage.
pub(crate) const FIRST_STAKE: f32 = 0.7;
/// Far beyond any threshold, and still an `f32`.
pub(crate) const MOST_WEALTH: f64 = 1e30;

/// One signal's record of one function, or of all functions together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Ledger {
    /// How many minutes have been bet on.
    #[serde(skip_serializing_if = "is_default")]
    pub minutes: u32,
    /// What each bet's stake has been multiplied by. It is empty until the first bet.
    #[serde(skip_serializing_if = "is_default")]
    pub wealth: Vec<f32>,
    /// The totals of the minutes that the signal could use.
    #[serde(skip_serializing_if = "is_default")]
    pub old: Counts,
    #[serde(skip_serializing_if = "is_default")]
    pub new: Counts,
    /// The new version's calls in the other minutes.
    #[serde(skip_serializing_if = "is_default")]
    pub uncompared: u64,
    /// The slow calls at each limit that were put down to cold starts.
    #[serde(skip_serializing_if = "is_default")]
    pub forgiven: [u64; 3],
    /// How many failures may still be retries of asynchronous events.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: f32,
}

/// The ledgers of the minutes that are no longer read. They are kept by name, so a new signal changes no stored item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Settled {
    #[serde(skip_serializing_if = "is_default")]
    pub signals: BTreeMap<String, Ledger>,
    /// The signal that found the function worse.
    #[serde(skip_serializing_if = "is_default")]
    pub worse: Option<String>,
}

impl Ledger {
    /// Pays out a minute's bets, each up to `cap`, and adds the next minute's stake.
    pub fn grow(&mut self, log_payouts: &[f64], cap: f64) {
        self.wealth.resize(log_payouts.len(), FIRST_STAKE);
        self.minutes = self.minutes.saturating_add(1);
        let minute = f64::from(self.minutes);
        let stake = f64::from(1.0 - FIRST_STAKE) / (minute * (minute + 1.0));
        for (wealth, log_payout) in self.wealth.iter_mut().zip(log_payouts) {
            let payout = log_payout.exp().min(cap);
            *wealth = (f64::from(*wealth) * payout + stake).min(MOST_WEALTH) as f32;
        }
    }

    pub fn mean_wealth(&self) -> f64 {
        if self.wealth.is_empty() {
            return f64::from(FIRST_STAKE);
        }
        let sum: f64 = self.wealth.iter().copied().map(f64::from).sum();
        sum / self.wealth.len() as f64
    }
}
