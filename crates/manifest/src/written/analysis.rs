//! `Analysis`, at the top and for one function.

use judge::Counter;
use schemars::JsonSchema;
use serde::Deserialize;

use super::scalars::{Count, Flag, Label, Slowdown, Tolerance, Wait, WhenTooFew};
use super::{Many, at_most};
use crate::error::{Blame, Error};
use crate::reader::{At, Shape, by_shape};
use crate::{Analysis, limits};

#[derive(JsonSchema)]
#[schemars(untagged, rename = "Analysis")]
pub(super) enum WrittenAnalysis {
    Switched(Flag),
    Tuned(Box<AnalysisKeys>),
}

by_shape!(WrittenAnalysis {
    Shape::Text(_) => Switched,
    Shape::Map(_) => Tuned,
} else "true, false or a map");

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "AnalysisSettings")]
pub(super) struct AnalysisKeys {
    /// The new version may fail this many times as often as the old. The default is 1.2.
    error_tolerance: Option<Tolerance>,
    /// And take this many times as long. The default is 1.2, or 2 for Java and .NET; off judges errors alone.
    latency_tolerance: Option<Slowdown>,
    /// The calls that a new version needs before "no worse" means anything. The default is 100.
    minimum_calls: Option<Count>,
    /// What to do after fewer calls: Continue, which is the default, Wait or Undo.
    when_too_few_calls: Option<WhenTooFew>,
    /// How long Wait may prolong the last partial step before the release is undone. The default is 30m.
    max_wait: Option<Wait>,
    /// Your own counters of failed calls, with the dimensions FunctionName and ExecutedVersion.
    failures: Option<Many<At<CounterKeys>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "FailureCounter")]
struct CounterKeys {
    namespace: Label,
    metric_name: Label,
}

impl WrittenAnalysis {
    /// What is left out is as in `inherited`.
    pub fn normalise(self, inherited: Option<Analysis>) -> Result<Option<Analysis>, Error> {
        let inherited = inherited.unwrap_or_default();
        let keys = match self {
            Self::Switched(Flag(on)) => return Ok(on.then_some(inherited)),
            Self::Tuned(keys) => keys,
        };
        Ok(Some(Analysis {
            error_tolerance: keys
                .error_tolerance
                .map(|it| it.0)
                .or(inherited.error_tolerance),
            latency_tolerance: keys
                .latency_tolerance
                .map(|it| it.0)
                .or(inherited.latency_tolerance),
            minimum_calls: keys
                .minimum_calls
                .map(|it| it.0)
                .or(inherited.minimum_calls),
            when_too_few_calls: keys
                .when_too_few_calls
                .map_or(inherited.when_too_few_calls, |it| it.0),
            max_wait: keys.max_wait.map(|it| it.0).or(inherited.max_wait),
            failures: keys
                .failures
                .map(counters)
                .transpose()?
                .unwrap_or(inherited.failures),
        }))
    }
}

fn counters(written: Many<At<CounterKeys>>) -> Result<Vec<Counter>, Error> {
    at_most(limits::COUNTERS, "counters", &written.0)?;
    let mut counters = Vec::new();
    for At {
        origin,
        value:
            CounterKeys {
                namespace: Label(namespace),
                metric_name: Label(metric_name),
            },
    } in written.0
    {
        if namespace.len().max(metric_name.len()) > 255 {
            return Err(origin.error("CloudWatch's names have at most 255 characters"));
        }
        // Listed twice, its failures would count twice.
        let counter = Counter {
            namespace,
            metric_name,
        };
        if !counters.contains(&counter) {
            counters.push(counter);
        }
    }
    Ok(counters)
}
