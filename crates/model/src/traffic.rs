//! How traffic moves, and what is checked on the way.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Expect, FunctionRef, Phase, Place, Release};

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
    /// For a function that keeps its tenants apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<String>,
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

    /// Whether anything but a person can find a release unhealthy while it waits.
    pub fn is_watched(&self) -> bool {
        !self.alarms.is_empty()
    }

    /// The new versions' part at a step. The one after the last partial step is the move to 100%.
    pub fn weight_at(&self, step: u32) -> f64 {
        self.steps.get(step as usize).map_or(1.0, |step| step.weight)
    }

    /// How long `phase` watches before the release may go on.
    pub fn wait_in(&self, phase: Phase, release: &Release) -> Duration {
        if let Phase::Wait { wave, step: step @ 1.. } = phase
            && release.wave(wave).splits
        {
            return self.steps.get(step as usize - 1).map_or(Duration::ZERO, |step| step.wait);
        }
        if matches!(phase, Phase::Bake { .. }) { self.bake } else { Duration::ZERO }
    }
}
