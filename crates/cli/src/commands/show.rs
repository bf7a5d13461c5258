use std::io::{IsTerminal, stdout};

use anyhow::{Result, bail};
use clap::Args;
use model::Release;
use rollout::operator::{LoggedException, Operator};
use serde_json::{Value, json};

use crate::backend::connect;
use crate::options::{Access, Following, WhichRelease, examples};
use crate::outcome::Waiter;
use crate::output::{Report, note, table};
use crate::view;

const LONGEST_MESSAGE: usize = 1000;

/// Show a release's state, aliases and trail
#[derive(Args)]
#[command(after_help = examples!("show 3f9a", "show orders --follow", "show orders --evidence > evidence.json"))]
pub struct Options {
    #[command(flatten)]
    which: WhichRelease,
    /// Show its manifest instead: as given, and normalised
    #[arg(long)]
    manifest: bool,
    /// Print the counts that it was judged on instead, as a line of JSON for each target
    #[arg(long, conflicts_with = "manifest")]
    evidence: bool,
    /// Follow it until it ends, and exit as apply would
    #[arg(long, conflicts_with_all = ["manifest", "evidence"])]
    follow: bool,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let release = operator.find_latest(options.which.get()).await?;
    if options.manifest {
        manifest(&release.id, operator).await
    } else if options.evidence {
        evidence(&release, operator).await
    } else if options.follow {
        let waiter = Waiter::new(operator, &Following { detach: false })?;
        Ok(waiter.wait_for(&release.id).await?.report(operator))
    } else {
        overview(&release.id, operator).await
    }
}

async fn overview(id: &str, operator: &Operator) -> Result<Report> {
    let record = operator.record(id).await?;
    let release = &record.release;
    let mut parts = vec![format!("Release {id}: {}", view::status_in_words(release))];
    if record.changes().next().is_some() {
        parts.push(view::aliases_table(&record, operator));
    }
    let invocations = view::invocations(&record);
    if !invocations.is_empty() {
        let rows = invocations
            .into_iter()
            .map(|(place, outcome)| [place.to_string(), outcome]);
        parts.push(table(["TARGET", "OUTCOME"], rows));
    }
    parts.extend(view::comparison(&record.trials, stdout().is_terminal()));
    let exceptions = operator.logged_exceptions(&record).await;
    for logged in &exceptions {
        parts.push(exception_in_words(logged, operator));
    }
    let trail: Vec<_> = record.trail.iter().map(view::event_line).collect();
    parts.push(trail.join("\n"));
    if let Some(reason) = &release.held_up_by {
        parts.push(format!("Waiting: {reason}"));
    }
    // Once it is over, the trail's last event has the warnings.
    if !release.is_over() {
        for warning in &release.counts.warnings.first {
            parts.push(format!("Warning: {warning}"));
        }
    }
    let is_lost = operator.releases().is_lost(release).await?;
    if is_lost {
        let abort = operator.command(&format!("abort {id}"));
        parts.push(format!(
            "It is lost: no worker has touched it for minutes. To undo it now: {abort}"
        ));
    } else if let Some(gate) = release.gate() {
        let approve = operator.command(&gate.approval(id));
        parts.push(format!("To let it go on: {approve}"));
    }
    let mut json = view::record_json(&record);
    json["Lost"] = is_lost.into();
    json["Exceptions"] = exceptions.iter().map(exception_json).collect();
    Ok(Report::paragraphs(parts, json))
}

fn exception_in_words(logged: &LoggedException, operator: &Operator) -> String {
    let function = operator.function_label(&logged.alias);
    let exception = &logged.exception;
    match &logged.message {
        Ok(Some(message)) => {
            let quoted = text::quote(&text::cut(message, LONGEST_MESSAGE));
            format!("{function} logged {exception}:\n{quoted}")
        }
        Ok(None) => format!("{function} logged {exception}. Its logs no longer hold the message."),
        Err(unseen) => {
            format!("{function} logged {exception}. You cannot see the message: {unseen}.")
        }
    }
}

fn exception_json(logged: &LoggedException) -> Value {
    json!({
        "FunctionName": logged.alias.function,
        "Exception": logged.exception,
        "Message": logged.message.as_ref().ok(),
    })
}

async fn evidence(release: &Release, operator: &Operator) -> Result<Report> {
    let id = &release.id;
    let trials = operator.trials(id, release.targets()).await?;
    if trials.is_empty() {
        bail!("release {id} has no evidence: only a canary with Analysis is judged");
    }
    Ok(Report::json_lines(
        trials.iter().map(|trial| trial.evidence.public()),
    ))
}

async fn manifest(id: &str, operator: &Operator) -> Result<Report> {
    let stored = operator.stored_manifest(id).await?;
    if stored.expired {
        note("Its text as given, and its payloads, are gone after PayloadRetentionDays.");
    }
    if stored.withheld {
        note(
            "Its text as given, its payloads and its parameters are left out, as a viewer may not read them.",
        );
    }
    let normalised = manifest::normalised(&stored.manifest);
    let mut parts = Vec::new();
    if let Some(given) = &stored.given {
        parts.push(format!("# As given\n{}", given.trim_end()));
    }
    parts.push(format!("# Normalised\n{normalised:#}"));
    Ok(Report::paragraphs(
        parts,
        json!({"Given": stored.given, "Normalised": normalised}),
    ))
}
