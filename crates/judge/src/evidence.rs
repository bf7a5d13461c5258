//! The counts that one target is judged on, and the settings that they are judged by.
//!
//! Its serde form is what the journal stores. Users' files have a form of their own, in `file`.

use serde::{Deserialize, Serialize};

use crate::counts::{Minute, is_default};
use crate::history::{History, Usual};
use crate::ledger::Settled;
use crate::query::Counter;

/// How many of the newest minutes are read again at each look. A call that runs for 15 minutes is reported when it
/// ends, under the minute in which it began.
pub const OPEN_MINUTES: usize = 20;
/// The newest minutes, the one under way included, whose metrics may still be on their way.
const YOUNG_MINUTES: usize = 3;

/// The bound on false undos, for a whole release.
const ALPHA: f64 = 0.05;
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
#[serde(rename_all = "PascalCase")]
pub struct Evidence {
    /// A name for the reader. The judge does not use it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<String>,
    /// See [`share`].
    pub share: f64,
    /// The list must stay the same from look to look.
    pub functions: Vec<Function>,
    /// How many minutes the steps lasted, once they are over. Metrics are missing until they cover those.
    #[serde(default, skip_serializing_if = "is_default")]
    pub due_minutes: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled_minutes: u32,
    /// The bets on all functions together.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled: Settled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Function {
    pub key: String,
    pub old_version: Option<u64>,
    pub new_version: Option<u64>,
    /// The new version may fail this many times as often. At least 1.
    pub error_tolerance: f64,
    pub minimum_calls: u64,
    /// How slow calls are counted. Without it, none are asked for, but those in `minutes` are judged.
    pub latency: Option<Latency>,
    /// The user's own counters of failures, which are added to Lambda's errors.
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<Counter>,
    /// Those of `failures` that have never had a value.
    #[serde(skip_serializing_if = "is_default")]
    pub silent_counters: Vec<Counter>,
    /// Lambda retries an asynchronous call twice, so one bad event makes three errors.
    #[serde(skip_serializing_if = "is_default")]
    pub asynchronous: bool,
    /// It is called through a function URL.
    #[serde(skip_serializing_if = "is_default")]
    pub has_url: bool,
    /// Its executions can fail while every call succeeds.
    #[serde(skip_serializing_if = "is_default")]
    pub durable: bool,
    /// The other aliases that serve the new version. Logs and counters do not tell their calls from the canary's.
    #[serde(skip_serializing_if = "is_default")]
    pub shared_with: Vec<String>,
    /// The new version's peak concurrency, which says how many cold starts it has had.
    pub environments: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub usual: Option<Usual>,
    /// `None` if the evidence does not say.
    #[serde(skip_serializing_if = "is_default")]
    pub logs: Option<Logs>,
    /// The type and place of the new version's commonest exception, and never its message.
    #[serde(skip_serializing_if = "is_default")]
    pub exception: Option<String>,
    /// Under `Strategy: Auto`, the percentage of the traffic that its new version starts with.
    #[serde(skip_serializing_if = "is_default")]
    pub first_percent: Option<u32>,
    /// The open minutes, up to the one that is under way. Every function's list starts at the same minute.
    pub minutes: Vec<Minute>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) settled: Settled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Latency {
    Off,
    NoHistory,
    /// The milliseconds over which a call is slow: the last hour's p50, p90 and p99 for the old version, and for the
    /// new one those of the week's slow hours, with the tolerance.
    Limits {
        old: [f64; 3],
        new: [f64; 3],
    },
}

/// How the latest reading of a function's logs went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Logs {
    Off,
    Read,
    /// With the reason.
    Unseen(String),
}

impl Evidence {
    pub fn new(functions: Vec<Function>, share: f64) -> Self {
        Self {
            target: None,
            share,
            functions,
            due_minutes: None,
            settled_minutes: 0,
            settled: Settled::default(),
        }
    }

    /// Where the next look starts reading, in minutes since the first shift.
    pub fn first_open_minute(&self) -> u32 {
        self.settled_minutes
    }

    /// How many minutes there have been, the one under way included.
    pub fn minutes_so_far(&self) -> u32 {
        self.settled_minutes + self.open_minutes() as u32
    }

    /// What the next look needs: everything but the open minutes, which it reads again.
    pub fn carried(&self) -> Self {
        let mut carried = self.clone();
        for function in &mut carried.functions {
            function.minutes.clear();
        }
        carried
    }

    pub(crate) fn open_minutes(&self) -> usize {
        let lengths = self.functions.iter().map(|function| function.minutes.len());
        lengths.max().unwrap_or(0)
    }

    /// What the target's stakes must grow to.
    pub(crate) fn threshold(&self) -> f64 {
        1.0 / (ALPHA * self.share)
    }

    /// The odds that one function's evidence must reach. It rises with the number of functions and targets.
    pub(crate) fn bar(&self) -> f64 {
        self.threshold() * self.functions.len() as f64
    }
}

impl Function {
    /// With the default settings, and no minutes.
    pub fn new(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            error_tolerance: ERROR_TOLERANCE,
            minimum_calls: MINIMUM_CALLS,
            ..Self::default()
        }
    }

    /// Takes from the history all that the judge needs of it. See [`Latency::new`] for `latency_tolerance`.
    pub fn learn(&mut self, history: &History, latency_tolerance: Option<f64>) {
        self.latency = Some(Latency::new(history, latency_tolerance));
        self.usual = history.usual();
        self.asynchronous = history.asynchronous;
        self.has_url = history.has_url;
        self.silent_counters = self.failures.clone();
        self.silent_counters
            .retain(|counter| !history.reported.contains(counter));
    }

    /// How many of the open minutes are too old for their metrics to be late. A call is reported when it ends.
    pub(crate) fn ripe_minutes(&self) -> usize {
        let longest_call = match self.latency {
            Some(Latency::Limits { new, .. }) => (new[2] / 60_000.0).min(15.0) as usize,
            Some(Latency::Off | Latency::NoHistory) | None => 0,
        };
        self.minutes
            .len()
            .saturating_sub(YOUNG_MINUTES + longest_call)
    }

    pub(crate) fn old_name(&self) -> String {
        version_name(self.old_version, "old")
    }

    pub(crate) fn new_name(&self) -> String {
        version_name(self.new_version, "new")
    }
}

fn version_name(version: Option<u64>, age: &str) -> String {
    match version {
        Some(number) => format!("version {number}"),
        None => format!("the {age} version"),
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
        // The old version may be on Lambda's fastest hosts just now. The week shows what the slow ones are like.
        let slow_hours = history.slow_hours.unwrap_or(usual);
        let tolerated = |quantile: usize| {
            let limit = rounded(usual[quantile].max(slow_hours[quantile]));
            rounded((limit * tolerance).max(limit + LEAST_SLOWDOWN))
        };
        Self::Limits {
            old: usual.map(rounded),
            new: [0, 1, 2].map(tolerated),
        }
    }
}
