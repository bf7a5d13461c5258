//! Traffic settings: steps, alarms, hooks and retention.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::WrittenAnalysis;
use super::invocation::{ExpectKeys, Payload, callee};
use super::scalars::{
    Alarm, Approval, Flag, Invocable, Kept, Label, Percentage, Qualifier, Strategy, TenantId, Wait,
};
use super::{Many, at_most};
use crate::error::Blame;
use crate::error::Error;
use crate::reader::{At, present};
use crate::selection::Keys;
use crate::{Analysis, Callee, Hook, Selection, Step, Traffic, limits};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct TrafficKeys {
    /// How traffic shifts. The default is AllAtOnce.
    #[serde(default, deserialize_with = "present")]
    strategy: Option<At<Strategy>>,
    /// Your own steps, in place of Strategy. The move to 100% follows the last.
    steps: Option<At<Many<At<StepKeys>>>>,
    /// CloudWatch alarms, by name or ARN. One that fires or does not exist stops the release and undoes it.
    #[serde(default)]
    alarms: Many<At<Alarm>>,
    /// Count an alarm that is already firing only after it has cleared.
    ignore_alarms_at_start: Option<Flag>,
    /// Judge each canary by comparing its errors and latency with the old version's: true, or settings.
    #[serde(default, deserialize_with = "present")]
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
    #[serde(default, deserialize_with = "present")]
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
        Ok(self
            .analysis
            .take()
            .map(|written| written.normalise(None))
            .transpose()?
            .flatten())
    }

    pub fn normalise(self, selection: &Selection, keys: &Keys) -> Result<Traffic, Error> {
        let (origin, (steps, full)) = match (self.strategy, self.steps) {
            (Some(_), Some(steps)) => {
                return Err(steps.origin.error("give Strategy or Steps, not both"));
            }
            (Some(strategy), None) => (strategy.origin, (strategy.value.0, None)),
            (None, Some(steps)) => (steps.origin, partial_steps(steps.value.0)?),
            (None, None) => Default::default(),
        };
        let wait_for_calls = selection
            .settings()
            .filter_map(|it| it.analysis.as_ref())
            .map(Analysis::longest_wait)
            .max();
        if wait_for_calls.is_some() && steps.is_empty() {
            let advice = "give Steps, or a Strategy such as Canary10Percent5Minutes";
            return Err(origin.error(format!(
                "Analysis compares two versions side by side, so it needs a canary: {advice}"
            )));
        }
        let split = selection
            .functions
            .iter()
            .find(|entry| entry.settings.extra.is_some() && !entry.settings.no_canary);
        if let Some(entry) = split.filter(|_| !steps.is_empty()) {
            let why = "an alias can split its traffic between two versions only";
            return Err(origin.error(format!(
                "{} has a RoutingConfig, so it must move all at once: {why}",
                entry.key
            )));
        }
        at_most(limits::ALARMS, "alarms", &self.alarms.0)?;
        let mut alarms = Vec::new();
        for At {
            value: Alarm(alarm),
            ..
        } in self.alarms.0
        {
            if !alarms.contains(&alarm) {
                alarms.push(alarm);
            }
        }
        Ok(Traffic {
            steps,
            alarms,
            ignore_alarms_at_start: self.ignore_alarms_at_start.is_some_and(|flag| flag.0),
            bake: full.as_ref().map_or(Duration::ZERO, |full| full.wait)
                + self.bake.map_or(Duration::ZERO, |bake| bake.0),
            before_traffic: hooks(self.before_traffic, keys)?,
            after_traffic: hooks(self.after_traffic, keys)?,
            keep_versions: self.keep_versions.map(|kept| kept.0),
            approval_after_bake: full.and_then(|full| full.approval),
            wave_approvals: Default::default(),
            wait_for_calls,
        })
    }
}

/// The steps below 100%, and a last step that spells out the 100%.
fn partial_steps(written: Vec<At<StepKeys>>) -> Result<(Vec<Step>, Option<Step>), Error> {
    at_most(limits::STEPS, "steps", &written)?;
    let mut steps: Vec<Step> = Vec::new();
    for At {
        origin,
        value:
            StepKeys {
                weight: Percentage(weight),
                wait,
                approval,
            },
    } in written
    {
        if steps.last().is_some_and(|last| last.weight >= weight) {
            return Err(origin.error("each Weight must be higher than the one before it"));
        }
        if wait.is_none() && approval.is_none() && weight < 1.0 {
            return Err(origin.error("Wait is required, unless the step has an Approval"));
        }
        steps.push(Step {
            weight,
            wait: wait.map_or(Duration::ZERO, |wait| wait.0),
            approval: approval.map(|it| it.0),
        });
    }
    let full = steps.pop_if(|last| last.weight >= 1.0);
    Ok((steps, full))
}

fn hooks(written: Many<At<HookKeys>>, keys: &Keys) -> Result<Vec<Hook>, Error> {
    at_most(limits::HOOKS, "hooks", &written.0)?;
    written.map(
        |At {
             origin,
             value: hook,
         }| {
            let callee =
                match (hook.function, hook.function_name, hook.qualifier) {
                    (Some(key), None, None) => {
                        Callee::Released(keys.released(&key.value.0, &key.origin)?)
                    }
                    (Some(_), None, Some(qualifier)) => {
                        return Err(qualifier.origin.error(
                            "goes with FunctionName: Function always means the new version",
                        ));
                    }
                    (None, Some(name), qualifier) => {
                        let (function, qualifier) = callee(name, qualifier)?;
                        Callee::Other {
                            function,
                            qualifier,
                        }
                    }
                    _ => return Err(origin.error(
                        "give either Function (a key of this release) or FunctionName (any other)",
                    )),
                };
            let expect = hook.expect.map(ExpectKeys::normalise).unwrap_or_default();
            Ok(Hook {
                callee,
                tenant_id: hook.tenant_id.map(|tenant| tenant.0),
                payload: hook.payload.map(Payload::json),
                expect,
            })
        },
    )
}
