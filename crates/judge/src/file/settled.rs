//! `Settled` in a file of evidence. It has a ledger for each signal, or the single `Wealth` of earlier files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::counts::{Counts, is_default};
use crate::ledger::{Ledger, Settled};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct PublicSettled {
    /// Only the target's has this.
    #[serde(skip_serializing_if = "is_default")]
    pub minutes: u32,
    #[serde(skip_serializing_if = "is_default")]
    signals: BTreeMap<String, Ledger>,
    #[serde(skip_serializing_if = "is_default")]
    worse: Option<String>,
    /// Four bets on errors, and then nine on latency. It and the keys below it are only read.
    #[serde(skip_serializing)]
    wealth: Option<[f32; 13]>,
    #[serde(skip_serializing)]
    old: Counts,
    #[serde(skip_serializing)]
    new: Counts,
    #[serde(skip_serializing)]
    uncompared: u64,
    #[serde(skip_serializing)]
    forgiven: [u64; 3],
}

impl PublicSettled {
    pub fn of(settled: &Settled, minutes: u32) -> Self {
        Self {
            minutes,
            signals: settled.signals.clone(),
            worse: settled.worse.clone(),
            ..Self::default()
        }
    }

    pub fn into_settled(mut self, minutes: u32) -> Settled {
        if let Some(wealth) = self.wealth {
            let (on_errors, on_latency) = wealth.split_at(4);
            let errors = Ledger {
                minutes,
                wealth: on_errors.to_vec(),
                old: self.old.outcomes(),
                new: self.new.outcomes(),
                uncompared: self.uncompared,
                ..Ledger::default()
            };
            let latency = Ledger {
                minutes,
                wealth: on_latency.to_vec(),
                old: self.old.durations(),
                new: self.new.durations(),
                forgiven: self.forgiven,
                ..Ledger::default()
            };
            self.signals.insert("Errors".to_owned(), errors);
            self.signals.insert("Latency".to_owned(), latency);
        }
        Settled {
            signals: self.signals,
            worse: self.worse,
        }
    }
}
