//! The counts that one target is judged on, and the settings that they are judged by.

use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::metrics::Counter;
use crate::wealth::{self, Account, Pool};

/// How many of the newest minutes are read again at each look. A call that runs for 15 minutes is reported when it
/// ends, under the minute in which it began.
pub const OPEN_MINUTES: usize = 20;

const ERROR_TOLERANCE: f64 = 1.2;
const MINIMUM_CALLS: u64 = 100;
/// A slowdown of fewer milliseconds never counts.
const LEAST_SLOWDOWN: f64 = 5.0;

/// One target's part of the release's bound on false undos. The waves get equal parts, so a small first wave stays
/// sensitive however large the later ones are.
pub fn share(waves: u32, targets_in_wave: u32) -> f64 {
    1.0 / (f64::from(waves.max(1)) * f64::from(targets_in_wave.max(1)))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with Functions")]
pub struct Evidence {
    /// A name for the reader. The judge does not use it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// See [`share`].
    #[serde(default = "whole")]
    pub share: f64,
    /// The list must stay the same from look to look.
    pub functions: Vec<Function>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled: Pool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "PascalCase",
    expecting = "a function with Key and Minutes"
)]
pub struct Function {
    pub key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_version: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_version: Option<u64>,
    /// The new version may fail this many times as often. At least 1.
    #[serde(default = "error_tolerance")]
    pub error_tolerance: f64,
    #[serde(default = "minimum_calls")]
    pub minimum_calls: u64,
    /// How slow calls are counted. Without it, none are asked for, but those in `minutes` are judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    /// The user's own counters of failures, which are added to Lambda's errors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Counter>,
    /// Lambda retries an asynchronous call twice, so one bad event makes three errors.
    #[serde(default)]
    pub asynchronous: bool,
    /// The new version's peak concurrency, which says how many cold starts it has had.
    #[serde(default)]
    pub environments: u32,
    /// The open minutes. Every function's list starts at the same minute.
    pub minutes: Vec<Minute>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled: Account,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Latency {
    Off,
    NoHistory,
    /// The milliseconds over which a call is slow: the usual p50, p90 and p99, and the same with the tolerance.
    Limits {
        old: [f64; 3],
        new: [f64; 3],
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "PascalCase",
    expecting = "a minute with Weight, Old and New"
)]
pub struct Minute {
    /// The new version's part of the traffic, from 0 to 1.
    pub weight: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub old: Counts,
    #[serde(default, skip_serializing_if = "is_default")]
    pub new: Counts,
}

/// What one version did. A series that has not arrived has no calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "PascalCase",
    expecting = "an object with Calls and Errors"
)]
pub struct Counts {
    pub calls: u64,
    pub errors: u64,
    /// The calls whose duration is known. It comes from another metric than `calls`, so the two may differ.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timed: u64,
    /// The timed calls over each of the three limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slow: Option<[u64; 3]>,
}

impl Evidence {
    pub fn new(functions: Vec<Function>, share: f64) -> Self {
        Self {
            target: None,
            share,
            functions,
            settled: Pool::default(),
        }
    }

    /// Where the next look starts reading, in minutes since the first shift.
    pub fn first_open_minute(&self) -> u32 {
        self.settled.minutes
    }

    /// Folds all but the newest [`OPEN_MINUTES`] into totals. The verdict stays the same.
    pub fn settle(&mut self) {
        let old = self.open_minutes().saturating_sub(OPEN_MINUTES);
        let (pool, accounts) = wealth::play(self, old);
        self.settled = pool;
        for (function, account) in self.functions.iter_mut().zip(accounts) {
            function.settled = account;
            function.minutes.drain(..old.min(function.minutes.len()));
        }
    }

    /// What the next look needs: everything but the open minutes, which it reads again.
    pub fn carried(&self) -> Self {
        let mut carried = self.clone();
        carried
            .functions
            .iter_mut()
            .for_each(|function| function.minutes.clear());
        carried
    }

    pub(crate) fn open_minutes(&self) -> usize {
        self.functions
            .iter()
            .map(|function| function.minutes.len())
            .max()
            .unwrap_or(0)
    }
}

impl Function {
    /// With the default settings, and no minutes.
    pub fn new(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            old_version: None,
            new_version: None,
            error_tolerance: ERROR_TOLERANCE,
            minimum_calls: MINIMUM_CALLS,
            latency: None,
            failures: Vec::new(),
            asynchronous: false,
            environments: 0,
            minutes: Vec::new(),
            settled: Account::default(),
        }
    }
}

impl Latency {
    /// The new version may take `tolerance` times as long, which is at least 1. `None` judges errors alone.
    pub fn new(history: &History, tolerance: Option<f64>) -> Self {
        let Some(tolerance) = tolerance else {
            return Self::Off;
        };
        let Some(usual) = history.durations else {
            return Self::NoHistory;
        };
        // Lambda reports hundredths of a millisecond.
        let rounded = |limit: f64| (limit * 100.0).round() / 100.0;
        let old = usual.map(rounded);
        Self::Limits {
            old,
            new: old.map(|limit| rounded((limit * tolerance).max(limit + LEAST_SLOWDOWN))),
        }
    }
}

impl Minute {
    /// Whether both versions took calls side by side.
    pub(crate) fn compares_errors(&self) -> bool {
        self.weight < 1.0 && self.old.calls > 0 && self.new.calls > 0
    }

    /// The old and the new version's slow calls, if both were timed side by side.
    pub(crate) fn slow_calls(&self) -> Option<([u64; 3], [u64; 3])> {
        self.old
            .slow
            .zip(self.new.slow)
            .filter(|_| self.weight < 1.0 && self.old.timed > 0 && self.new.timed > 0)
    }
}

fn whole() -> f64 {
    1.0
}

fn error_tolerance() -> f64 {
    ERROR_TOLERANCE
}

fn minimum_calls() -> u64 {
    MINIMUM_CALLS
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
