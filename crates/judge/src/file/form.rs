//! The keys of a file of evidence. Users keep such files, so a key is never renamed, and a new one is optional.

use serde::{Deserialize, Serialize};

use super::settled::PublicSettled;
use crate::counts::{Counts, Minute, is_default};
use crate::evidence::{Evidence, Function, Latency, Logs};
use crate::history::Usual;
use crate::query::Counter;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with Functions")]
pub(super) struct PublicEvidence {
    #[serde(default, skip_serializing_if = "is_default")]
    target: Option<String>,
    share: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    due_minutes: Option<u32>,
    functions: Vec<PublicFunction>,
    #[serde(default, skip_serializing_if = "is_default")]
    settled: PublicSettled,
}

#[derive(Serialize, Deserialize)]
#[serde(
    rename_all = "PascalCase",
    expecting = "a function with Key and Minutes"
)]
struct PublicFunction {
    key: String,
    #[serde(default, skip_serializing_if = "is_default")]
    old_version: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    new_version: Option<u64>,
    error_tolerance: Option<f64>,
    minimum_calls: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    latency: Option<Latency>,
    #[serde(default, skip_serializing_if = "is_default")]
    failures: Vec<Counter>,
    #[serde(default, skip_serializing_if = "is_default")]
    silent_counters: Vec<Counter>,
    #[serde(default)]
    asynchronous: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    has_url: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    durable: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    shared_with: Vec<String>,
    #[serde(default)]
    environments: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    usual: Option<Usual>,
    #[serde(default, skip_serializing_if = "is_default")]
    logs: Option<Logs>,
    #[serde(default, skip_serializing_if = "is_default")]
    exception: Option<String>,
    minutes: Vec<PublicMinute>,
    #[serde(default, skip_serializing_if = "is_default")]
    settled: PublicSettled,
}

#[derive(Serialize, Deserialize)]
#[serde(
    rename_all = "PascalCase",
    expecting = "a minute with Weight, Old and New"
)]
struct PublicMinute {
    weight: f64,
    least_weight: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    old: PublicCounts,
    #[serde(default, skip_serializing_if = "is_default")]
    new: PublicCounts,
    #[serde(default, skip_serializing_if = "is_default")]
    events: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    total: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    elsewhere: Option<u64>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "PascalCase",
    expecting = "an object with Calls and Errors"
)]
pub(super) struct PublicCounts {
    calls: u64,
    errors: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    timed: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    slow: Option<[u64; 3]>,
    #[serde(default, skip_serializing_if = "is_default")]
    logged: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    threw: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    threw_first: u64,
}

impl PublicEvidence {
    pub fn of(evidence: &Evidence) -> Self {
        Self {
            target: evidence.target.clone(),
            share: Some(evidence.share),
            due_minutes: evidence.due_minutes,
            functions: evidence.functions.iter().map(PublicFunction::of).collect(),
            settled: PublicSettled::of(&evidence.settled, evidence.settled_minutes),
        }
    }

    pub fn into_evidence(self) -> Evidence {
        let settled_minutes = self.settled.minutes;
        let functions = self.functions.into_iter();
        Evidence {
            target: self.target,
            share: self.share.unwrap_or(1.0),
            due_minutes: self.due_minutes,
            functions: functions
                .map(|function| function.into_function(settled_minutes))
                .collect(),
            settled_minutes,
            settled: self.settled.into_settled(settled_minutes),
        }
    }
}

impl PublicFunction {
    fn of(function: &Function) -> Self {
        Self {
            key: function.key.clone(),
            old_version: function.old_version,
            new_version: function.new_version,
            error_tolerance: Some(function.error_tolerance),
            minimum_calls: Some(function.minimum_calls),
            latency: function.latency,
            failures: function.failures.clone(),
            silent_counters: function.silent_counters.clone(),
            asynchronous: function.asynchronous,
            has_url: function.has_url,
            durable: function.durable,
            shared_with: function.shared_with.clone(),
            environments: function.environments,
            usual: function.usual,
            logs: function.logs.clone(),
            exception: function.exception.clone(),
            minutes: function.minutes.iter().map(PublicMinute::of).collect(),
            settled: PublicSettled::of(&function.settled, 0),
        }
    }

    fn into_function(self, settled_minutes: u32) -> Function {
        let defaults = Function::new(self.key);
        let mut minutes: Vec<Minute> = Vec::new();
        for minute in self.minutes {
            let weight_before = match minutes.last() {
                Some(before) => before.weight,
                None if settled_minutes > 0 => minute.weight,
                None => 0.0,
            };
            minutes.push(minute.into_minute(weight_before));
        }
        Function {
            key: defaults.key,
            old_version: self.old_version,
            new_version: self.new_version,
            // It sets the pace, and changes no verdict.
            first_percent: None,
            error_tolerance: self.error_tolerance.unwrap_or(defaults.error_tolerance),
            minimum_calls: self.minimum_calls.unwrap_or(defaults.minimum_calls),
            latency: self.latency,
            failures: self.failures,
            silent_counters: self.silent_counters,
            asynchronous: self.asynchronous,
            has_url: self.has_url,
            durable: self.durable,
            shared_with: self.shared_with,
            environments: self.environments,
            usual: self.usual,
            logs: self.logs,
            exception: self.exception,
            minutes,
            settled: self.settled.into_settled(settled_minutes),
        }
    }
}

impl PublicMinute {
    fn of(minute: &Minute) -> Self {
        Self {
            weight: minute.weight,
            least_weight: Some(minute.least_weight),
            old: PublicCounts::of(minute.old),
            new: PublicCounts::of(minute.new),
            events: minute.events,
            total: minute.total,
            elsewhere: minute.elsewhere,
        }
    }

    fn into_minute(self, weight_before: f64) -> Minute {
        Minute {
            weight: self.weight,
            least_weight: self.least_weight.unwrap_or(self.weight.min(weight_before)),
            old: self.old.into_counts(),
            new: self.new.into_counts(),
            events: self.events,
            total: self.total,
            elsewhere: self.elsewhere,
        }
    }
}

impl PublicCounts {
    pub fn of(counts: Counts) -> Self {
        Self {
            calls: counts.calls,
            errors: counts.errors,
            timed: counts.timed,
            slow: counts.slow,
            logged: counts.logged,
            threw: counts.threw,
            threw_first: counts.threw_first,
        }
    }

    fn into_counts(self) -> Counts {
        Counts {
            calls: self.calls,
            errors: self.errors,
            timed: self.timed,
            slow: self.slow,
            logged: self.logged,
            threw: self.threw,
            threw_first: self.threw_first,
        }
    }
}
