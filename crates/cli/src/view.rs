//! A release and its aliases, as people and scripts see them. The JSON is public; the journal's own is not.

use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use journal::{Stored, keys};
use model::{
    AliasChange, Attempt, Choice, Ending, Event, Kind, Release, Routing, Summary, Target, Trial,
    percent,
};
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::output::table;

/// How many functions a comparison shows.
const COMPARED: usize = 5;

pub struct ReleaseView {
    pub release: Release,
    pub targets: Vec<Target>,
    pub trail: Vec<Event>,
    pub trials: Vec<Trial>,
}

impl ReleaseView {
    pub async fn read(id: &str, backend: &Backend) -> Result<Self> {
        let release = backend.releases.status(id).await?;
        let targets = backend.releases.targets(id, release.targets()).await?;
        let judged = if release.judged.is_some() {
            release.targets()
        } else {
            0..0
        };
        let trials = trials(id, judged, backend).await?;
        Ok(Self {
            trail: backend.releases.trail(&release, 0).await?,
            release,
            targets,
            trials,
        })
    }

    /// Each alias, with its target.
    pub fn changes(&self) -> impl Iterator<Item = (&Target, &AliasChange)> {
        self.targets
            .iter()
            .flat_map(|target| target.changes.iter().map(move |change| (target, change)))
    }

    /// The runs of a fleet's invocation.
    pub fn invocations(&self) -> impl Iterator<Item = (&Target, String)> {
        let targets = self
            .targets
            .iter()
            .filter(|_| self.release.kind == Kind::Invoke);
        targets.map(|target| match target.attempts.first() {
            None => (target, "Not started".to_owned()),
            Some(Attempt::Started) => (target, "Started".to_owned()),
            Some(Attempt::Succeeded(())) => (target, "Succeeded".to_owned()),
            Some(Attempt::Failed(failure)) => (target, failure.in_full()),
        })
    }

    pub fn aliases_table(&self, backend: &Backend) -> String {
        let rows = self.changes().map(|(target, change)| {
            let known = |routing_if_known| {
                if change.tracked.is_read() {
                    routing(routing_if_known)
                } else {
                    "?".to_owned()
                }
            };
            let to = if change.choice != Choice::Open {
                known(change.after())
            } else {
                "?".to_owned()
            };
            let (wave, alias) = ((target.wave + 1).to_string(), change.alias.name.clone());
            [
                wave,
                function(change, backend),
                alias,
                known(change.before()),
                to,
                known(change.last_seen()),
            ]
        });
        table(
            [
                "WAVE",
                "FUNCTION",
                "ALIAS",
                "FROM",
                "TO",
                if self.release.is_over() {
                    "ENDED ON"
                } else {
                    "NOW ON"
                },
            ],
            rows,
        )
    }

    pub fn to_json(&self) -> Value {
        let release = &self.release;
        let aliases =
            self.changes()
                .filter(|(target, _)| target.prepared)
                .map(|(target, change)| {
                    let mut alias = change_json(target.wave, change);
                    alias["LastSeen"] = routing_json(change.last_seen());
                    alias
                });
        let invocations = self.invocations().map(|(Target { place, .. }, outcome)| {
            json!({"AccountId": place.account, "Region": place.region, "Outcome": outcome})
        });
        let mut json = release_json(release);
        json["Summary"] = Summary::of(release).in_full().into();
        json["FailureCode"] = json!(release.failure_code());
        json["Warnings"] = json!(release.counts.warnings.first);
        json["Analysis"] = json!(release.judged.as_ref().map(|judged| {
            let targets: Vec<_> = self
                .trials
                .iter()
                .map(|trial| judge::judge(&trial.evidence))
                .collect();
            json!({"Verdict": judged.verdict, "Summary": judged.summary, "Targets": targets})
        }));
        json["Aliases"] = aliases.collect();
        json["Invocations"] = invocations.collect();
        json["Trail"] = self
            .trail
            .iter()
            .map(|event| json!({"At": event.at, "Text": event.what.in_full()}))
            .collect();
        json
    }
}

/// What every command says of a release.
pub fn release_json(release: &Release) -> Value {
    json!({
        "ReleaseId": release.id,
        "Kind": release.kind,
        "Status": status(release),
        "Origin": release.origin,
        "By": release.asker.by,
        "Reason": release.asker.reason,
        "Started": release.started,
        "AwaitingApproval": release.gate().is_some(),
    })
}

/// The trials of those of `targets` that have one.
pub async fn trials(
    id: &str,
    targets: Range<u32>,
    backend: &Backend,
) -> Result<Vec<Trial>, rollout::Error> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let found = backend
        .releases
        .journal()
        .list(&keys::trials(id, targets.start, targets.end - 1))
        .await?;
    Ok(found.into_iter().map(Stored::into_inner).collect())
}

/// The old and the new versions side by side, in the target with the worst verdict.
pub fn comparison(trials: &[Trial], plots: bool) -> Option<String> {
    let judgement = trials
        .iter()
        .map(|trial| judge::judge(&trial.evidence))
        .max_by_key(|it| it.verdict)?;
    let place = judgement
        .target
        .map(|place| format!("In {place}:\n"))
        .unwrap_or_default();
    Some(format!(
        "{place}{}",
        judge::Comparison {
            judgement: &judgement,
            most_functions: COMPARED,
            plots
        }
    ))
}

pub fn asker(release: &Release) -> String {
    let reason = release
        .asker
        .reason
        .as_ref()
        .map(|reason| format!(" ({})", text::cut_words(reason, 60)));
    release.origin.clone() + &reason.unwrap_or_default()
}

/// As [`status`], but a finished rollback is not called `Released`.
pub fn status_in_words(release: &Release) -> String {
    match release.ending.filter(|_| release.is_over()) {
        Some(Ending::Released) if release.kind == Kind::Restore => "Rolled back".to_owned(),
        Some(Ending::RolledBack) if release.kind == Kind::Restore => "Refused".to_owned(),
        None if release.gate().is_some() => "Awaiting approval".to_owned(),
        _ => status(release),
    }
}

pub fn status(release: &Release) -> String {
    release
        .ending
        .filter(|_| release.is_over())
        .map_or("Running".to_owned(), |ending| format!("{ending:?}"))
}

/// The function's name, with its account and Region unless they are the backend's.
pub fn function(change: &AliasChange, backend: &Backend) -> String {
    backend
        .aws
        .backend()
        .label(&change.alias.place, &change.alias.function)
}

/// Like `4`, or `4 (10% on 5)`; `-` for no alias.
pub fn routing(routing: Option<&Routing>) -> String {
    match routing {
        None => "-".to_owned(),
        Some(Routing {
            version,
            extra: None,
        }) => version.clone(),
        Some(Routing {
            version,
            extra: Some(extra),
        }) => {
            format!("{version} ({} on {})", percent(extra.weight), extra.version)
        }
    }
}

/// In the shape that Lambda's API gives an alias.
pub fn routing_json(routing: Option<&Routing>) -> Value {
    match routing {
        None => Value::Null,
        Some(Routing {
            version,
            extra: None,
        }) => json!({"Version": version}),
        Some(Routing {
            version,
            extra: Some(extra),
        }) => {
            json!({"Version": version, "AdditionalVersionWeights": {&extra.version: extra.weight}})
        }
    }
}

pub fn change_json(wave: u32, change: &AliasChange) -> Value {
    json!({
        "Wave": wave + 1,
        "AccountId": change.alias.place.account,
        "Region": change.alias.place.region,
        "Key": change.key,
        "FunctionName": change.alias.function,
        "Alias": change.alias.name,
        "From": routing_json(change.before()),
        "To": routing_json(change.after().filter(|_| change.choice != Choice::Open)),
    })
}

pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn event_line(event: &Event) -> String {
    format!(
        "{}  {}",
        time(event.at),
        event.what.in_full().replace('\n', "\n    ")
    )
}
