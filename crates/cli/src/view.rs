//! A release and its aliases, as people and scripts see them. The JSON is public; the journal's own is not.

use anyhow::Result;
use jiff::Timestamp;
use journal::{Event, Fate, Move, Release, Run, Target};
use model::{Routing, percent};
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::output::table;

pub struct ReleaseView {
    pub release: Release,
    pub targets: Vec<Target>,
    pub trail: Vec<Event>,
}

impl ReleaseView {
    pub async fn read(id: &str, backend: &Backend) -> Result<Self> {
        let release = backend.releases.status(id).await?;
        let targets = backend.releases.targets(id, 0..release.targets()).await?;
        Ok(Self { release, targets, trail: backend.releases.trail(id, 0).await? })
    }

    /// Each alias, with its target.
    pub fn moves(&self) -> impl Iterator<Item = (&Target, &Move)> {
        self.targets.iter().flat_map(|target| target.moves.iter().map(move |step| (target, step)))
    }

    /// The runs of a fleet's invocation.
    pub fn invocations(&self) -> impl Iterator<Item = (&Target, &str)> {
        let targets = self.targets.iter().filter(|_| self.release.kind == journal::Kind::Invoke);
        targets.map(|target| match target.runs.first() {
            None => (target, "Not started"),
            Some(Run::Started) => (target, "Started"),
            Some(Run::Succeeded) => (target, "Succeeded"),
            Some(Run::Failed(reason)) => (target, reason.as_str()),
        })
    }

    pub fn aliases_table(&self, backend: &Backend) -> String {
        let rows = self.moves().map(|(target, step)| {
            let known = |routing_if_known| if target.surveyed { routing(routing_if_known) } else { "?".to_owned() };
            let to = if step.change.is_some() { known(step.after()) } else { "?".to_owned() };
            let (wave, alias) = ((target.wave + 1).to_string(), step.alias.name.clone());
            [wave, function(step, backend), alias, known(step.before()), to, known(last_seen(step))]
        });
        table(["WAVE", "FUNCTION", "ALIAS", "FROM", "TO", "LAST SEEN"], rows)
    }

    pub fn to_json(&self) -> Value {
        let release = &self.release;
        let aliases = self.moves().filter(|(target, _)| target.surveyed).map(|(target, step)| {
            let mut alias = move_json(target.wave, step);
            alias["LastSeen"] = routing_json(last_seen(step));
            alias
        });
        let invocations = self.invocations().map(|(Target { place, .. }, outcome)| {
            json!({"AccountId": place.account, "Region": place.region, "Outcome": outcome})
        });
        let mut json = release_json(release);
        json["Summary"] = rollout::summary(release).into();
        json["Aliases"] = aliases.collect();
        json["Invocations"] = invocations.collect();
        json["Trail"] = self.trail.iter().map(|event| json!({"At": event.at, "Text": event.text})).collect();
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
        "Started": release.started,
    })
}

pub fn status(release: &Release) -> String {
    release.ending.filter(|_| release.is_over()).map_or("Running".to_owned(), |ending| format!("{ending:?}"))
}

/// Where the alias pointed when the release last wrote or read it.
pub fn last_seen(step: &Move) -> Option<&Routing> {
    match &step.fate {
        Some(Fate::TakenOver(theirs)) => theirs.as_ref(),
        _ => step.now(),
    }
}

/// The function's name, with its account and Region unless they are the backend's.
pub fn function(step: &Move, backend: &Backend) -> String {
    backend.aws.backend().label(&step.alias.place, &step.alias.function)
}

/// Like `4`, or `4 (10% on 5)`; `-` for no alias.
pub fn routing(routing: Option<&Routing>) -> String {
    match routing {
        None => "-".to_owned(),
        Some(Routing { version, extra: None }) => version.clone(),
        Some(Routing { version, extra: Some(extra) }) => {
            format!("{version} ({} on {})", percent(extra.weight), extra.version)
        }
    }
}

/// In the shape that Lambda's API gives an alias.
pub fn routing_json(routing: Option<&Routing>) -> Value {
    match routing {
        None => Value::Null,
        Some(Routing { version, extra: None }) => json!({"Version": version}),
        Some(Routing { version, extra: Some(extra) }) => {
            json!({"Version": version, "AdditionalVersionWeights": {&extra.version: extra.weight}})
        }
    }
}

pub fn move_json(wave: u32, step: &Move) -> Value {
    json!({
        "Wave": wave + 1,
        "AccountId": step.alias.place.account,
        "Region": step.alias.place.region,
        "Key": step.key,
        "FunctionName": step.alias.function,
        "Alias": step.alias.name,
        "From": routing_json(step.before()),
        "To": routing_json(step.after().filter(|_| step.change.is_some())),
    })
}

pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn event_line(event: &Event) -> String {
    format!("{}  {}", time(event.at), event.text.replace('\n', "\n    "))
}
