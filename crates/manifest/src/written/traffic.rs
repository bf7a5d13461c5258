//! Traffic settings: steps, alarms, hooks and retention.

use std::time::Duration;

use model::{Analysis, Callee, Hook, Selection, Step, Traffic};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::WrittenAnalysis;
use super::invocation::{ExpectKeys, Payload, callee};
use super::scalars::{
    Alarm, Approval, Flag, Invocable, Kept, Label, Percentage, Qualifier, Strategy, TenantId, Wait,
};
use super::{Many, at_most, distinct};
use crate::error::{Blame, Error, Origin};
use crate::limits;
use crate::reader::At;
use crate::selection::Keys;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct TrafficKeys {
    /// How traffic shifts. Auto fits the weights and the time to each function's traffic. The default is AllAtOnce.
    strategy: Option<At<Strategy>>,
    /// Your own steps, in place of Strategy. The move to 100% follows the last.
    steps: Option<At<Many<At<StepKeys>>>>,
    /// CloudWatch alarms, by name or ARN. One that fires or does not exist stops the release and undoes it.
    #[serde(default)]
    alarms: Many<At<Alarm>>,
    /// Count an alarm that is already firing only after it has cleared.
    ignore_alarms_at_start: Option<Flag>,
    /// Judge each canary by comparing its errors and latency with the old version's: true, or settings.
    analysis: Option<WrittenAnalysis>,
    /// How long to keep watching the alarms after the last step.
    bake: Option<Wait>,
    /// Invocations that must succeed before any alias moves.
    #[serde(default)]
    before_traffic: Many<At<HookKeys>>,
    /// Invocations that must succeed once all traffic has moved.
    #[serde(default)]
    after_traffic: Many<At<HookKeys>>,
    /// After success, delete unused versions older than the newest this many.
    keep_versions: Option<Kept>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "Step")]
struct StepKeys {
    /// The new version's percentage of the traffic.
    weight: Percentage,
    /// How long to stay at that weight.
    wait: Option<Wait>,
    /// After that, wait this long for `lambda-release approve`, and undo if none comes.
    approval: Option<Approval>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "Hook")]
struct HookKeys {
    /// The key of a function in this release: its new version is invoked.
    function: Option<At<Label>>,
    /// Any other function, in place of Function.
    function_name: Option<Invocable>,
    /// A version or alias of FunctionName.
    qualifier: Option<At<Qualifier>>,
    /// The tenant to run as, for a function with tenant isolation.
    tenant_id: Option<TenantId>,
    /// What to send: a map, a list or text.
    payload: Option<Payload>,
    /// JSON Pointers into the result, each with the value that must be there.
    expect: Option<ExpectKeys>,
}

impl TrafficKeys {
    /// The settings for each function that has none of its own.
    pub fn take_analysis(&mut self) -> Result<Option<Analysis>, Error> {
        match (self.analysis.take(), self.auto()) {
            (None, None) => Ok(None),
            (None, Some(_)) => Ok(Some(Analysis::default())),
            (Some(written), None) => written.normalise(None),
            (Some(written), Some(auto)) => match written.normalise(None)? {
                None => Err(auto.error(
                    "Auto steers by Analysis: remove Analysis: false, or choose another Strategy",
                )),
                analysis => Ok(analysis),
            },
        }
    }

    /// Where it says `Strategy: Auto`, if it does.
    fn auto(&self) -> Option<&Origin> {
        match &self.strategy {
            Some(strategy) if strategy.value.0.auto => Some(&strategy.origin),
            Some(_) | None => None,
        }
    }

    pub fn normalise(self, selection: &Selection, keys: &Keys) -> Result<Traffic, Error> {
        let auto = self.auto().is_some();
        let Self {
            strategy,
            steps,
            alarms,
            ignore_alarms_at_start,
            // It is in each function's settings by now.
            analysis: _,
            bake,
            before_traffic,
            after_traffic,
            keep_versions,
        } = self;
        let At {
            origin,
            value: mut steps,
        } = all_steps(strategy, steps)?;
        let full = steps.pop_if(|last| last.weight >= 1.0);
        // Without a partial step, Analysis only watches after landing.
        let mut wait_for_calls = None;
        if !steps.is_empty() {
            wait_for_calls = selection
                .settings()
                .filter_map(|settings| settings.analysis.as_ref())
                .map(Analysis::longest_wait)
                .max();
            refuse_lasting_splits(selection, &origin)?;
        }
        at_most(limits::ALARMS, "alarms", &alarms.0)?;
        let mut bake = bake.map_or(Duration::ZERO, |bake| bake.0);
        if let Some(full) = &full {
            bake += full.wait;
        }
        Ok(Traffic {
            steps,
            auto,
            alarms: distinct(alarms.0.into_iter().map(|alarm| alarm.value.0)),
            ignore_alarms_at_start: Flag::is_on(ignore_alarms_at_start),
            bake,
            samples: Default::default(),
            before_traffic: hooks(before_traffic, keys)?,
            after_traffic: hooks(after_traffic, keys)?,
            keep_versions: keep_versions.map(|kept| kept.0),
            approval_after_bake: full.and_then(|full| full.approval),
            wave_approvals: Default::default(),
            wait_for_calls,
        })
    }
}

/// The steps, however they were given. The last may spell out the 100%.
fn all_steps(
    strategy: Option<At<Strategy>>,
    steps: Option<At<Many<At<StepKeys>>>>,
) -> Result<At<Vec<Step>>, Error> {
    match (strategy, steps) {
        (Some(_), Some(steps)) => Err(steps.origin.error("give Strategy or Steps, not both")),
        (Some(strategy), None) => Ok(At {
            origin: strategy.origin,
            value: strategy.value.0.steps,
        }),
        (None, Some(steps)) => Ok(At {
            origin: steps.origin,
            value: own_steps(steps.value.0)?,
        }),
        (None, None) => Ok(At {
            origin: Origin::default(),
            value: Vec::new(),
        }),
    }
}

fn own_steps(written: Vec<At<StepKeys>>) -> Result<Vec<Step>, Error> {
    at_most(limits::STEPS, "steps", &written)?;
    let mut steps: Vec<Step> = Vec::new();
    for At { origin, value } in written {
        let StepKeys {
            weight: Percentage(weight),
            wait,
            approval,
        } = value;
        if steps.last().is_some_and(|last| last.weight >= weight) {
            return Err(origin.error("each Weight must be higher than the one before it"));
        }
        if wait.is_none() && approval.is_none() && weight < 1.0 {
            return Err(origin.error("Wait is required, unless the step has an Approval"));
        }
        steps.push(Step {
            weight,
            wait: wait.map_or(Duration::ZERO, |wait| wait.0),
            approval: approval.map(|approval| approval.0),
        });
    }
    Ok(steps)
}

fn refuse_lasting_splits(selection: &Selection, steps: &Origin) -> Result<(), Error> {
    for entry in &selection.functions {
        if entry.settings.extra.is_some() && !entry.settings.no_canary {
            let key = &entry.key;
            let why = "an alias can split its traffic between two versions only";
            return Err(steps.error(format!(
                "{key} has a RoutingConfig, so it must move all at once: {why}"
            )));
        }
    }
    Ok(())
}

fn hooks(written: Many<At<HookKeys>>, keys: &Keys) -> Result<Vec<Hook>, Error> {
    at_most(limits::HOOKS, "hooks", &written.0)?;
    written.map(|written| hook(written, keys))
}

fn hook(written: At<HookKeys>, keys: &Keys) -> Result<Hook, Error> {
    let HookKeys {
        function,
        function_name,
        qualifier,
        tenant_id,
        payload,
        expect,
    } = written.value;
    let callee = match (function, function_name) {
        (Some(key), None) => {
            if let Some(qualifier) = qualifier {
                let cause = "goes with FunctionName: Function always means the new version";
                return Err(qualifier.origin.error(cause));
            }
            Callee::Released(keys.released(&key.value.0, &key.origin)?)
        }
        (None, Some(name)) => {
            let (function, qualifier) = callee(name, qualifier)?;
            Callee::Other {
                function,
                qualifier,
            }
        }
        _ => {
            let cause = "give either Function (a key of this release) or FunctionName (any other)";
            return Err(written.origin.error(cause));
        }
    };
    Ok(Hook {
        callee,
        tenant_id: tenant_id.map(|tenant| tenant.0),
        payload: payload.map(Payload::json),
        expect: expect.map(ExpectKeys::normalise).unwrap_or_default(),
    })
}
