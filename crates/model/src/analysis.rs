//! Judging a canary: the settings, and what is kept from one look to the next. The `judge` crate does the judging.

use std::time::Duration;

use jiff::Timestamp;
use judge::logs::Source;
use judge::{Counter, Counts, Evidence, FirstExceptions, Verdict};
use serde::{Deserialize, Serialize};

use crate::{AliasId, is_default};

/// One function's settings. What is left out has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
pub struct Analysis {
    #[serde(skip_serializing_if = "is_default")]
    pub error_tolerance: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub latency_tolerance: Option<LatencyTolerance>,
    #[serde(skip_serializing_if = "is_default")]
    pub minimum_calls: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub when_too_few_calls: WhenTooFewCalls,
    #[serde(skip_serializing_if = "is_default")]
    pub max_wait: Option<Duration>,
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<Counter>,
    /// `Logs: false`.
    #[serde(skip_serializing_if = "is_default")]
    pub no_logs: bool,
    /// A log event that holds one of these texts does not count.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_logs: Vec<String>,
    /// How long the version is watched after it has landed. Zero is `off`.
    #[serde(skip_serializing_if = "is_default")]
    pub watch: Option<Duration>,
    #[serde(skip_serializing_if = "is_default")]
    pub when_suspect: WhenSuspect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LatencyTolerance {
    Off,
    Times(f64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum WhenTooFewCalls {
    #[default]
    Continue,
    Wait,
    Undo,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum WhenSuspect {
    #[default]
    Notify,
    /// Takes the whole release back.
    Rollback,
}

/// One target's canary, or its watch after landing, as the judge last saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Trial {
    /// The clock minute of the first shift.
    pub began: Timestamp,
    /// One for each of the evidence's functions.
    pub subjects: Vec<Subject>,
    pub evidence: Evidence,
}

/// What the worker needs, beside the evidence, to look at one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Subject {
    pub alias: AliasId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Analysis,
    /// The alias has provisioned concurrency, so Lambda holds a new weight back until that is warm.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provisioned: bool,
    /// From when each step's weight is known to have been in force.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps_reached: Vec<Timestamp>,
    /// The function's other aliases have been searched for the new version.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aliases_listed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub logs: LogProgress,
    #[serde(default, skip_serializing_if = "is_default")]
    pub watched: Watched,
}

/// How far a function's logs have been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct LogProgress {
    /// Where the old and the new version log, once Lambda has said so.
    pub sources: Option<[Source; 2]>,
    /// When a reading was last begun, and when one last succeeded.
    pub tried_at: Option<Timestamp>,
    pub read_at: Option<Timestamp>,
    /// There has been more to read than one reading takes.
    pub flooded: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub first_exceptions: FirstExceptions,
    /// Why the runtime could not load the new version.
    #[serde(skip_serializing_if = "is_default")]
    pub start_failure: Option<String>,
    /// What the old version logged before the release. Only the watch needs it.
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<Counts>,
}

/// How far the watch after landing is with one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Watched {
    #[default]
    Unsuspected,
    /// That has been announced. It may yet turn out never to have worked.
    Suspect,
    Over,
}

/// The verdict on a wave, with its reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Judged {
    pub verdict: Verdict,
    pub summary: String,
}

/// A target that has landed and is being watched. The patrol finds it by this entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct WatchEntry {
    pub release: String,
    pub target: u32,
    pub landed: Timestamp,
    pub next_look: Timestamp,
}

/// Why the judge distrusts a version that has landed. It holds for as long as that version is live.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Suspicion {
    pub release: String,
    pub version: String,
    pub reason: String,
}

impl Analysis {
    const MAX_WAIT: Duration = Duration::from_mins(30);
    const WATCH: Duration = Duration::from_hours(1);
    const LATENCY_TOLERANCE: f64 = 1.2;
    /// For runtimes that compile as they run, and so are slow for their first thousands of calls.
    const WARMING_TOLERANCE: f64 = 2.0;

    /// How long the last partial step may be prolonged for want of calls.
    pub fn longest_wait(&self) -> Duration {
        match self.when_too_few_calls {
            WhenTooFewCalls::Wait => self.max_wait.unwrap_or(Self::MAX_WAIT),
            WhenTooFewCalls::Continue | WhenTooFewCalls::Undo => Duration::ZERO,
        }
    }

    /// Zero if the version is not watched after it has landed.
    pub fn watch_time(&self) -> Duration {
        self.watch.unwrap_or(Self::WATCH)
    }

    /// Fills in the default that depends on the new version's runtime.
    pub fn suit_runtime(&mut self, runtime: &str) {
        if runtime.starts_with("java") || runtime.starts_with("dotnet") {
            self.allow_for_warming();
        }
    }

    /// Lambda does not know what runs in an image, and it may be Java or .NET.
    pub fn suit_image(&mut self) {
        self.allow_for_warming();
    }

    fn allow_for_warming(&mut self) {
        self.latency_tolerance
            .get_or_insert(LatencyTolerance::Times(Self::WARMING_TOLERANCE));
    }

    /// How many times as long the new version may take. `None` judges errors alone.
    pub fn slowdown_allowed(&self) -> Option<f64> {
        match self.latency_tolerance {
            None => Some(Self::LATENCY_TOLERANCE),
            Some(LatencyTolerance::Times(times)) => Some(times),
            Some(LatencyTolerance::Off) => None,
        }
    }
}
