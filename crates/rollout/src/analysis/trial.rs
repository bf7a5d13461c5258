//! Begins a trial, and keeps its minutes in step with the clock.

use std::time::Duration;

use jiff::Timestamp;
use judge::{Evidence, History, Logs, Weight};
use model::{AliasChange, Failure, Subject, Trial};
use operations::Aws;

use super::metrics::{self, MINUTE, minute_of};

/// Invocations follow a write to an alias with a lag.
const ROUTING_LAG: Duration = Duration::from_secs(15);

/// When a weight was first asked for.
#[derive(Clone)]
pub(super) struct Shift {
    pub at: Timestamp,
    pub weight: f64,
}

/// A trial of those of `changes` that are judged, and what each did before `shifted`.
pub(super) async fn begin(
    aws: &Aws,
    changes: impl Iterator<Item = &AliasChange>,
    share: f64,
    shifted: Timestamp,
) -> Result<(Trial, Vec<History>), Failure> {
    let (subjects, functions) = changes.filter_map(subject).unzip();
    let mut trial = Trial {
        began: minute_of(shifted),
        subjects,
        evidence: Evidence::new(functions, share),
    };
    let histories = metrics::read_histories(aws, &trial).await?;
    for ((subject, function), history) in each(&mut trial).zip(&histories) {
        function.learn(history, subject.settings.slowdown_allowed());
    }
    Ok((trial, histories))
}

fn subject(change: &AliasChange) -> Option<(Subject, judge::Function)> {
    let settings = change.analysis()?;
    let number = |version: Option<&str>| version?.parse().ok();
    let mut function = judge::Function::new(&change.key);
    function.old_version = number(change.old_version());
    function.new_version = number(change.version());
    function.failures = settings.failures.clone();
    if let Some(tolerance) = settings.error_tolerance {
        function.error_tolerance = tolerance;
    }
    if let Some(calls) = settings.minimum_calls {
        function.minimum_calls = calls.into();
    }
    function.logs = Some(if settings.no_logs {
        Logs::Off
    } else {
        Logs::Unseen("their turn to be read has not come".to_owned())
    });
    let subject = Subject {
        alias: change.alias.clone(),
        settings: settings.clone(),
        provisioned: change.concurrency.found > 0,
        steps_reached: Vec::new(),
        aliases_listed: false,
        logs: Default::default(),
        watched: Default::default(),
    };
    Some((subject, function))
}

/// Each function's two halves.
pub(super) fn each(
    trial: &mut Trial,
) -> impl Iterator<Item = (&mut Subject, &mut judge::Function)> {
    trial.subjects.iter_mut().zip(&mut trial.evidence.functions)
}

/// Gives each function its open minutes, up to the one that is under way.
pub(super) fn open_minutes(trial: &mut Trial, shifts: &[Shift], now: Timestamp) {
    let first = trial.evidence.first_open_minute();
    let last = minutes_between(trial.began, now).max(first);
    let began = trial.began;
    for (subject, function) in each(trial) {
        let shifts = own_shifts(shifts, function);
        let weight_in = |minute: u32| weight_in(began + MINUTE * minute, &shifts, subject);
        let weights: Vec<_> = (first..=last).map(weight_in).collect();
        function.open(&weights);
    }
}

/// Under Auto, each function has weights of its own.
fn own_shifts(shifts: &[Shift], function: &judge::Function) -> Vec<Shift> {
    let mut own = shifts.to_vec();
    if function.first_percent.is_some() {
        for (step, shift) in (0..).zip(&mut own) {
            shift.weight = judge::auto::weight_at(function.first_percent, step);
        }
    }
    own
}

fn weight_in(minute: Timestamp, shifts: &[Shift], subject: &Subject) -> Weight {
    let mut weight = Weight {
        most: 0.0,
        least: 0.0,
    };
    for (shift, reached) in shifts.iter().zip(&subject.steps_reached) {
        if shift.at < minute + MINUTE {
            weight.most = shift.weight;
        }
        if *reached + ROUTING_LAG <= minute {
            weight.least = shift.weight;
        }
    }
    weight.least = weight.least.min(weight.most);
    weight
}

/// Whole minutes, and 0 if `end` is the earlier.
pub(super) fn minutes_between(start: Timestamp, end: Timestamp) -> u32 {
    u32::try_from(end.duration_since(start).as_mins()).unwrap_or(0)
}
