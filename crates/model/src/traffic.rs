//! How traffic moves, and what is checked on the way.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Expect, FunctionRef, Place};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Traffic {
    /// The partial steps, rising and each below 100%. The move to 100% follows them.
    pub steps: Vec<Step>,
    /// Names or ARNs.
    pub alarms: Vec<AlarmRef>,
    pub ignore_alarms_at_start: bool,
    pub bake: Duration,
    pub before_traffic: Vec<Hook>,
    pub after_traffic: Vec<Hook>,
    pub keep_versions: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Step {
    /// The new version's part, from 0 to 1.
    pub weight: f64,
    pub wait: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AlarmRef {
    pub name: String,
    /// From an ARN; otherwise the alarm is read in each target.
    pub place: Option<Place>,
    /// From an ARN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Hook {
    pub callee: Callee,
    /// JSON text, sent as it is; `None` means the default.
    pub payload: Option<String>,
    pub expect: Expect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Callee {
    /// The new version of the release's function with this key.
    Released(String),
    Other {
        function: FunctionRef,
        qualifier: Option<String>,
    },
}

impl Traffic {
    /// How long one wave waits: every step, then the bake.
    pub fn duration(&self) -> Duration {
        self.steps.iter().map(|step| step.wait).sum::<Duration>() + self.bake
    }
}
