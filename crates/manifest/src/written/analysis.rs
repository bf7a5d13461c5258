//! `Analysis`, at the top and for one function.

use judge::Counter;
use model::Analysis;
use schemars::JsonSchema;
use serde::Deserialize;

use super::scalars::{
    Count, Flag, Label, LogText, OnSuspicion, Slowdown, Tolerance, Wait, WatchTime, WhenTooFew,
};
use super::{Many, at_most, distinct};
use crate::error::{Blame, Error};
use crate::limits;
use crate::reader::{At, Shape, by_shape};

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
    /// Count the calls of each version that log an exception. The default is true.
    logs: Option<Flag>,
    /// Texts. A log event or stack trace that holds one does not count as an exception.
    ignore_logs: Option<Many<At<LogText>>>,
    /// How long a landed version is compared with the week before, or off. The default is 1h.
    watch: Option<WatchTime>,
    /// What to do about a landed version that looks worse: Notify, which is the default, or Rollback.
    when_suspect: Option<OnSuspicion>,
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
        match self {
            Self::Switched(Flag(false)) => Ok(None),
            Self::Switched(Flag(true)) => Ok(Some(inherited)),
            Self::Tuned(keys) => keys.apply_to(inherited).map(Some),
        }
    }
}

impl AnalysisKeys {
    fn apply_to(self, mut analysis: Analysis) -> Result<Analysis, Error> {
        let Self {
            error_tolerance,
            latency_tolerance,
            minimum_calls,
            when_too_few_calls,
            max_wait,
            failures,
            logs,
            ignore_logs,
            watch,
            when_suspect,
        } = self;
        if let Some(Tolerance(times)) = error_tolerance {
            analysis.error_tolerance = Some(times);
        }
        if let Some(Slowdown(tolerance)) = latency_tolerance {
            analysis.latency_tolerance = Some(tolerance);
        }
        if let Some(Count(calls)) = minimum_calls {
            analysis.minimum_calls = Some(calls);
        }
        if let Some(WhenTooFew(choice)) = when_too_few_calls {
            analysis.when_too_few_calls = choice;
        }
        if let Some(Wait(wait)) = max_wait {
            analysis.max_wait = Some(wait);
        }
        if let Some(failures) = failures {
            analysis.failures = counters(failures)?;
        }
        if let Some(Flag(on)) = logs {
            analysis.no_logs = !on;
        }
        if let Some(texts) = ignore_logs {
            at_most(limits::IGNORED_TEXTS, "texts", &texts.0)?;
            analysis.ignore_logs = distinct(texts.0.into_iter().map(|text| text.value.0));
        }
        if let Some(WatchTime(time)) = watch {
            analysis.watch = Some(time);
        }
        if let Some(OnSuspicion(choice)) = when_suspect {
            analysis.when_suspect = choice;
        }
        Ok(analysis)
    }
}

fn counters(written: Many<At<CounterKeys>>) -> Result<Vec<Counter>, Error> {
    at_most(limits::COUNTERS, "counters", &written.0)?;
    let mut counters = Vec::new();
    for At { origin, value } in written.0 {
        let namespace = value.namespace.0;
        let metric_name = value.metric_name.0;
        if namespace.len() > 255 || metric_name.len() > 255 {
            return Err(origin.error("CloudWatch's names have at most 255 characters"));
        }
        counters.push(Counter {
            namespace,
            metric_name,
        });
    }
    // Listed twice, a counter's failures would count twice.
    Ok(distinct(counters))
}
