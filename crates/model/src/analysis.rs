//! Judging a canary: the settings, and what is kept from one look to the next. The `judge` crate does the judging.

use std::time::Duration;

use jiff::Timestamp;
use judge::{Counter, Evidence, Verdict};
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

/// One target's canary, as the judge last saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Trial {
    /// The clock minute of the first shift.
    pub began: Timestamp,
    /// One for each of the evidence's functions.
    pub subjects: Vec<Subject>,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Subject {
    pub alias: AliasId,
    pub when_too_few_calls: WhenTooFewCalls,
    pub longest_wait: Duration,
}

/// The verdict on a wave, with its reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Judged {
    pub verdict: Verdict,
    pub summary: String,
}

impl Analysis {
    const MAX_WAIT: Duration = Duration::from_mins(30);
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

    /// Fills in the default that depends on the new version's runtime.
    pub fn suit_runtime(&mut self, runtime: &str) {
        if runtime.starts_with("java") || runtime.starts_with("dotnet") {
            self.latency_tolerance
                .get_or_insert(LatencyTolerance::Times(Self::WARMING_TOLERANCE));
        }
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
