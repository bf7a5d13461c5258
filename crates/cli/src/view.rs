//! A release and its aliases, as people and scripts see them. The JSON is public; the journal's own is not.

use std::collections::BTreeSet;

use jiff::Timestamp;
use model::{
    AliasChange, AliasId, Attempt, Choice, Ending, Event, Freeze, Hold, Kind, Place, Release,
    Routing, Summary, Trial, percent,
};
use rollout::operator::{Operator, ReleaseRecord};
use serde_json::{Value, json};

use crate::output::table;

/// How many functions a comparison shows.
const COMPARED: usize = 5;
const NAMED_IN_A_LINE: usize = 3;

/// The runs of a fleet's invocation, each with its outcome in words.
pub fn invocations(record: &ReleaseRecord) -> Vec<(&Place, String)> {
    if record.release.kind != Kind::Invoke {
        return Vec::new();
    }
    let mut runs = Vec::new();
    for target in &record.targets {
        let outcome = match target.attempts.first() {
            None => "Not started".to_owned(),
            Some(Attempt::Started) => "Started".to_owned(),
            Some(Attempt::Succeeded(())) => "Succeeded".to_owned(),
            Some(Attempt::Failed(failure) | Attempt::NotSent(failure)) => failure.in_full(),
            Some(Attempt::Skipped(failure)) => format!("Skipped: {failure}"),
        };
        runs.push((&target.place, outcome));
    }
    runs
}

/// What moves has a row each, and what stays one line.
pub fn aliases_table(record: &ReleaseRecord, operator: &Operator) -> String {
    let mut rows = Vec::new();
    let mut staying = Vec::new();
    for (target, change) in record.changes() {
        if stays(change) {
            staying.push(&change.alias);
            continue;
        }
        let is_read = change.tracked.is_read();
        let is_chosen = is_read && change.choice != Choice::Open;
        rows.push([
            (target.wave + 1).to_string(),
            operator.function_label(&change.alias),
            change.alias.name.clone(),
            routing_if(is_read, change.before()),
            routing_if(is_chosen, change.after()),
            routing_if(is_read, change.last_seen()),
            change.differences.clone().unwrap_or_default(),
        ]);
    }
    let mut lines = Vec::new();
    if !rows.is_empty() {
        let last = if record.release.is_over() {
            "ENDED ON"
        } else {
            "NOW ON"
        };
        lines.push(table(
            ["WAVE", "FUNCTION", "ALIAS", "FROM", "TO", last, "CHANGES"],
            rows,
        ));
    }
    lines.extend(staying_line(&staying, operator));
    lines.join("\n")
}

/// Whether the release is known to leave the alias where it is, and nobody else has moved it.
pub fn stays(change: &AliasChange) -> bool {
    let is_chosen = matches!(change.choice, Choice::Made(_));
    is_chosen && !change.moves_traffic() && !change.is_taken_over()
}

/// Like `2 aliases stay: billing:live, search:live.`
pub fn staying_line(aliases: &[&AliasId], operator: &Operator) -> Option<String> {
    if aliases.is_empty() {
        return None;
    }
    let named = aliases.iter().take(NAMED_IN_A_LINE);
    let mut names: Vec<_> = named.map(|alias| operator.alias_label(alias)).collect();
    if aliases.len() > NAMED_IN_A_LINE {
        names.push(format!("and {} more", aliases.len() - NAMED_IN_A_LINE));
    }
    let count = text::counted(aliases.len(), "alias stays", "aliases stay");
    Some(format!("{count}: {}.", names.join(", ")))
}

pub fn record_json(record: &ReleaseRecord) -> Value {
    let release = &record.release;
    let mut aliases = Vec::new();
    for (target, change) in record.changes() {
        if target.prepared {
            let mut alias = change_json(target.wave, change);
            alias["LastSeen"] = routing_json(change.last_seen());
            aliases.push(alias);
        }
    }
    let invocations = invocations(record).into_iter().map(|(place, outcome)| {
        json!({"AccountId": place.account, "Region": place.region, "Outcome": outcome})
    });
    let trail = record
        .trail
        .iter()
        .map(|event| json!({"At": event.at, "Text": event.what.in_full()}));
    let mut json = release_json(release);
    json["Summary"] = Summary::of(release).in_full().into();
    json["FailureCode"] = json!(release.failure_code());
    json["Warnings"] = json!(release.counts.warnings.first);
    json["Analysis"] = analysis_json(record);
    json["Samples"] = crate::samples::to_json(&release.samples);
    json["Aliases"] = aliases.into();
    json["Invocations"] = invocations.collect();
    json["Trail"] = trail.collect();
    json
}

fn analysis_json(record: &ReleaseRecord) -> Value {
    let Some(judged) = &record.release.judged else {
        return Value::Null;
    };
    let trials = record.trials.iter();
    let targets: Vec<_> = trials.map(|trial| judge::judge(&trial.evidence)).collect();
    json!({"Verdict": judged.verdict, "Summary": judged.summary, "Targets": targets})
}

/// What every command says of a release.
pub fn release_json(release: &Release) -> Value {
    let status = match final_ending(release) {
        Some(ending) => json!(ending),
        None => json!("Running"),
    };
    json!({
        "ReleaseId": release.id,
        "Kind": release.kind,
        "Status": status,
        "Origin": release.origin,
        "By": release.asker.by,
        "Reason": release.asker.reason,
        "Started": release.started,
        "AwaitingApproval": release.gate().is_some(),
    })
}

/// The old and the new versions side by side, in the target with the worst verdict.
pub fn comparison(trials: &[Trial], plots: bool) -> Option<String> {
    let judgement = trials
        .iter()
        .map(|trial| judge::judge(&trial.evidence))
        .max_by_key(|judgement| judgement.verdict)?;
    let comparison = judge::Comparison {
        judgement: &judgement,
        most_functions: COMPARED,
        plots,
    };
    let text = match judgement.target {
        Some(place) => format!("In {place}:\n{comparison}"),
        None => comparison.to_string(),
    };
    Some(text.trim_end().to_owned())
}

/// The person who asked, or `stack` or `pipeline`.
pub fn person(release: &Release) -> String {
    if release.owner.is_some() {
        return "stack".to_owned();
    }
    if release.automatic {
        return "pipeline".to_owned();
    }
    match &release.asker.by {
        // A user's name, or that of a role's session, ends the ARN.
        Some(arn) => arn.rsplit(['/', ':']).next().unwrap_or(arn).to_owned(),
        None => "-".to_owned(),
    }
}

/// What started a release, and why.
pub fn cause(release: &Release) -> String {
    match &release.asker.reason {
        Some(reason) => format!("{} ({})", release.origin, text::cut_words(reason, 60)),
        None => release.origin.clone(),
    }
}

/// `None` until the outcome is final.
pub fn final_ending(release: &Release) -> Option<Ending> {
    if release.is_over() {
        release.ending
    } else {
        None
    }
}

/// A release that failed is "undone". Only a rollback has "rolled back".
pub fn status_in_words(release: &Release) -> &'static str {
    let is_rollback = release.kind == Kind::Restore;
    match final_ending(release) {
        None if release.gate().is_some() => "Awaiting approval",
        None => "Running",
        Some(Ending::Released) if is_rollback => "Rolled back",
        Some(Ending::Released) => "Released",
        Some(Ending::RolledBack) if is_rollback => "Refused",
        Some(Ending::RolledBack) => "Undone",
        Some(Ending::Stuck) => "Stuck",
        Some(Ending::Failed) => "Failed",
    }
}

/// Like `4`, or `4 (10% on 5)`; `-` for no alias.
pub fn routing(routing: Option<&Routing>) -> String {
    let Some(Routing { version, extra }) = routing else {
        return "-".to_owned();
    };
    match extra {
        Some(extra) => format!("{version} ({} on {})", percent(extra.weight), extra.version),
        None => version.clone(),
    }
}

fn routing_if(is_known: bool, known: Option<&Routing>) -> String {
    if is_known {
        routing(known)
    } else {
        "?".to_owned()
    }
}

/// In the shape that Lambda's API gives an alias.
pub fn routing_json(routing: Option<&Routing>) -> Value {
    let Some(Routing { version, extra }) = routing else {
        return Value::Null;
    };
    let mut json = json!({"Version": version});
    if let Some(extra) = extra {
        json["AdditionalVersionWeights"] = json!({&extra.version: extra.weight});
    }
    json
}

pub fn alias_json(alias: &AliasId) -> Value {
    json!({
        "AccountId": alias.place.account,
        "Region": alias.place.region,
        "FunctionName": alias.function,
        "Alias": alias.name,
    })
}

pub fn change_json(wave: u32, change: &AliasChange) -> Value {
    let mut json = alias_json(&change.alias);
    json["Wave"] = json!(wave + 1);
    json["Key"] = json!(change.key);
    json["Changes"] = json!(change.differences);
    json["From"] = routing_json(change.before());
    json["To"] = match change.choice {
        Choice::Open => Value::Null,
        _ => routing_json(change.after()),
    };
    json
}

pub fn freeze_json(freeze: Option<&Freeze>) -> Value {
    match freeze {
        Some(Freeze { actor, until }) => {
            json!({"By": actor.by, "Reason": actor.reason, "Until": until})
        }
        None => Value::Null,
    }
}

pub fn holds_json(holds: &[Hold]) -> Value {
    let hold_json = |hold: &Hold| {
        json!({
            "Version": hold.version,
            "CodeSha256": hold.code_sha256,
            "Rollback": hold.rollback,
            "With": hold.with.as_ref().map(|leader| &leader.function),
        })
    };
    holds.iter().map(hold_json).collect()
}

pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn event_line(event: &Event) -> String {
    let what = event.what.in_full().replace('\n', "\n    ");
    format!("{}  {what}", time(event.at))
}

/// After `approve` or `promote`: what was done, and what comes next.
pub fn steered(done: &str, record: &ReleaseRecord, operator: &Operator) -> String {
    let release = &record.release;
    let places: BTreeSet<_> = record
        .changes()
        .map(|(_, change)| &change.alias.place)
        .collect();
    let mut done = done.to_owned();
    if places
        .iter()
        .any(|place| **place != operator.aws().backend().home)
    {
        let places: Vec<_> = places.iter().map(ToString::to_string).collect();
        done += &format!(
            "\nIt releases in {}.",
            text::cut_words(&places.join(", "), 200)
        );
    }
    match release.failure() {
        Some(failure) => format!("{done}\nBut it is being undone: {failure}"),
        None => format!(
            "{done}\nTo follow it: {}",
            operator.follow_command(&release.id)
        ),
    }
}
