//! What the two versions did in one minute.

use serde::{Deserialize, Serialize};

/// What one version did. A series that has not arrived has no calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Counts {
    #[serde(skip_serializing_if = "is_default")]
    pub calls: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub errors: u64,
    /// The calls whose duration is known. It comes from another metric than `calls`, so the two may differ.
    #[serde(skip_serializing_if = "is_default")]
    pub timed: u64,
    /// The timed calls over each of the three limits.
    #[serde(skip_serializing_if = "is_default")]
    pub slow: Option<[u64; 3]>,
    /// The calls that the logs show. It is 0 if the function does not log the start of a call.
    #[serde(skip_serializing_if = "is_default")]
    pub logged: u64,
    /// The calls that logged an exception.
    #[serde(skip_serializing_if = "is_default")]
    pub threw: u64,
    /// Those of `threw` that were the first to do so in their execution environment.
    #[serde(skip_serializing_if = "is_default")]
    pub threw_first: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Minute {
    /// The new version's part of the traffic, from 0 to 1: the largest that it had in the minute.
    pub weight: f64,
    /// The part that it is sure to have had throughout. It is 0 while a shift or a warm-up is under way.
    pub least_weight: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub old: Counts,
    #[serde(skip_serializing_if = "is_default")]
    pub new: Counts,
    /// The asynchronous events that the function received.
    #[serde(skip_serializing_if = "is_default")]
    pub events: u64,
    /// The alias's calls, whatever their version. They are read only when the old version's are missing.
    #[serde(skip_serializing_if = "is_default")]
    pub total: u64,
    /// The new version's calls through other aliases. `None` if those were not read.
    #[serde(skip_serializing_if = "is_default")]
    pub elsewhere: Option<u64>,
}

impl Counts {
    pub(crate) fn add(&mut self, more: Self) {
        self.calls = self.calls.saturating_add(more.calls);
        self.errors = self.errors.saturating_add(more.errors);
        self.timed = self.timed.saturating_add(more.timed);
        self.logged = self.logged.saturating_add(more.logged);
        self.threw = self.threw.saturating_add(more.threw);
        self.threw_first = self.threw_first.saturating_add(more.threw_first);
        if let Some(slow) = more.slow {
            let totals = self.slow.get_or_insert_default();
            for (total, more) in totals.iter_mut().zip(slow) {
                *total = total.saturating_add(more);
            }
        }
    }

    /// Its calls and errors alone.
    pub(crate) fn outcomes(self) -> Self {
        Self {
            calls: self.calls,
            errors: self.errors,
            ..Self::default()
        }
    }

    /// Its timed and slow calls alone.
    pub(crate) fn durations(self) -> Self {
        Self {
            timed: self.timed,
            slow: self.slow,
            ..Self::default()
        }
    }

    pub(crate) fn mostly_failed(self) -> bool {
        self.errors > self.calls / 2
    }

    /// Logs arrive before metrics, and either may be partial, so the larger count is the better one.
    pub(crate) fn calls_seen(self) -> u64 {
        self.calls.max(self.logged).max(self.threw)
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
