//! How traffic moves, and what is checked on the way.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Expect, FunctionRef, Gate, Phase, Place, Release, Samples, Wave, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
pub struct Traffic {
    /// The partial steps, rising and each below 100%. The move to 100% follows them.
    pub steps: Vec<Step>,
    /// `Strategy: Auto`. The judge then sets the weights and the waits, and `steps` is for what it does not judge.
    #[serde(skip_serializing_if = "is_default")]
    pub auto: bool,
    /// Names or ARNs.
    pub alarms: Vec<AlarmRef>,
    pub ignore_alarms_at_start: bool,
    pub bake: Duration,
    /// By the key of their function.
    #[serde(skip_serializing_if = "is_default")]
    pub samples: IndexMap<String, Samples>,
    pub before_traffic: Vec<Hook>,
    pub after_traffic: Vec<Hook>,
    pub keep_versions: Option<u32>,
    /// The `Approval` of a last step that spells out the 100%.
    #[serde(skip_serializing_if = "is_default")]
    pub approval_after_bake: Option<Duration>,
    /// By the wave's place in the manifest, from zero.
    #[serde(skip_serializing_if = "is_default")]
    pub wave_approvals: BTreeMap<u32, Duration>,
    /// Set if any function is judged: how long the last partial step may be prolonged for want of calls.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_for_calls: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Step {
    /// The new version's part, from 0 to 1.
    pub weight: f64,
    pub wait: Duration,
    /// How long to wait for a person after that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct AlarmRef {
    pub name: String,
    /// From an ARN; otherwise the alarm is read in each target.
    pub place: Option<Place>,
    /// From an ARN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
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
#[serde(rename_all_fields = "PascalCase", deny_unknown_fields)]
pub enum Callee {
    /// The new version of the release's function with this key.
    Released(String),
    Other {
        function: FunctionRef,
        qualifier: Option<String>,
    },
}

impl Step {
    /// The step that the judge adds to settle a suspected slowdown.
    pub const EVEN: Self = Self {
        weight: judge::EVEN_WEIGHT,
        wait: Duration::ZERO,
        approval: None,
    };
}

/// Until the judge names the next move, or the time for the steps is up.
fn paced_wait(release: &Release) -> Duration {
    if release.watch.next_move.is_some() {
        return Duration::ZERO;
    }
    let began = *release.watch.shifts.first().unwrap_or(&release.since);
    let left = (began + judge::auto::STEPS_TIME).duration_since(release.since);
    Duration::try_from(left).unwrap_or_default()
}

impl Traffic {
    /// How long one wave waits: every step, then the bake.
    pub fn duration(&self) -> Duration {
        let steps: Duration = self.steps.iter().map(|step| step.wait).sum();
        steps + self.bake
    }

    /// The most that approvals and the judge can add to one wave, without the approval before it.
    pub fn longest_delay(&self) -> Duration {
        let at_steps: Duration = self.steps.iter().filter_map(|step| step.approval).sum();
        let after_bake = self.approval_after_bake.unwrap_or_default();
        let for_judge = self
            .wait_for_calls
            .map_or(Duration::ZERO, |wait| judge::LAST_LOOK_DELAY + wait);
        at_steps + after_bake + for_judge
    }

    /// The longest that a release of this many waves can wait in all.
    pub fn longest(&self, waves: usize) -> Duration {
        let one_wave = self.duration() + self.longest_delay();
        let before_waves: Duration = self.wave_approvals.values().sum();
        one_wave * waves as u32 + before_waves
    }

    pub fn has_approval(&self) -> bool {
        let at_a_step = self.steps.iter().any(|step| step.approval.is_some());
        at_a_step || self.approval_after_bake.is_some() || !self.wave_approvals.is_empty()
    }

    pub fn is_judged(&self) -> bool {
        self.wait_for_calls.is_some()
    }

    /// Whether the judge sets the wave's weights and waits.
    pub fn is_paced(&self, wave: &Wave) -> bool {
        self.auto && wave.judged
    }

    /// Whether anything but a person can find a release unhealthy while it waits.
    pub fn is_watched(&self) -> bool {
        !self.alarms.is_empty() || self.is_judged()
    }

    /// The new versions' part at a step. The one after the last partial step is the move to 100%.
    pub fn weight_at(&self, step: u32) -> f64 {
        self.steps
            .get(step as usize)
            .map_or(1.0, |step| step.weight)
    }

    /// How long `phase` watches before the release may go on. An approval takes as long as it takes.
    pub fn wait_in(&self, phase: Phase, release: &Release) -> Duration {
        if phase.live_wave() == release.promoted {
            return Duration::ZERO;
        }
        match phase {
            Phase::Wait { wave, step: 1.. } if self.is_paced(release.wave(wave)) => {
                paced_wait(release)
            }
            Phase::Wait { wave, step } if release.wave(wave).splits => {
                self.last_of(step).map_or(Duration::ZERO, |step| step.wait)
            }
            Phase::Judge { .. } | Phase::EvenJudge { .. } => judge::LAST_LOOK_DELAY,
            Phase::Bake { .. } => self.bake,
            _ => Duration::ZERO,
        }
    }

    /// How long a person has to approve at `gate`. `None` if the release does not stop there.
    pub fn approval_at(&self, gate: Gate, release: &Release) -> Option<Duration> {
        let wave = release.wave(gate.wave());
        let waves_left = &release.waves[gate.wave() as usize..];
        match gate {
            // It guards the waves behind it too, even if its own has nothing to do.
            Gate::BeforeWave { .. } if waves_left.iter().any(|wave| wave.moves) => wave.approval,
            Gate::AfterStep { taken, .. } if wave.splits => self.last_of(taken)?.approval,
            Gate::AfterBake { .. } if wave.moves => self.approval_after_bake,
            Gate::BeforeWave { .. } | Gate::AfterStep { .. } | Gate::AfterBake { .. } => None,
        }
    }

    /// The last of the first `taken` steps.
    fn last_of(&self, taken: u32) -> Option<&Step> {
        self.steps.get(taken.checked_sub(1)? as usize)
    }
}
