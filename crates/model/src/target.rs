//! One account and Region of a release.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AliasChange, Attempt, HoldRule, Parameters, Place, Sampling, is_default};

/// A release without a fleet has one target, the backend's own place, though its aliases may lie elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Target {
    pub index: u32,
    pub wave: u32,
    pub place: Place,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Parameters,
    pub changes: Vec<AliasChange>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hold_rule: HoldRule,
    /// It has passed its checks, and every alias is locked and read.
    pub prepared: bool,
    /// Where an alarm with a plain name is read, if its functions are not in `place`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alarm_place: Option<Place>,
    /// When its alarms were first read. Nothing that they did earlier counts.
    pub alarms_read_at: Option<Timestamp>,
    /// The alarms that were firing then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored_alarms: Vec<String>,
    /// One for each hook, or for a fleet's invocation, that has been begun, in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sampling: Sampling,
}

impl Target {
    pub fn new(place: Place) -> Self {
        Self {
            index: 0,
            wave: 0,
            place,
            parameters: Parameters::new(),
            changes: Vec::new(),
            hold_rule: HoldRule::Leave,
            prepared: false,
            alarm_place: None,
            alarms_read_at: None,
            ignored_alarms: Vec::new(),
            attempts: Vec::new(),
            sampling: Sampling::default(),
        }
    }

    /// Lowest first.
    pub fn ranks(&self) -> BTreeSet<u32> {
        self.changes.iter().map(|change| change.rank).collect()
    }

    /// Leaves out what was sent to a function, and what that returned.
    pub fn forget_payloads(&mut self) {
        self.parameters.clear();
        self.attempts.iter_mut().for_each(Attempt::forget_output);
    }
}
