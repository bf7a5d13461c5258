use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use model::{AliasChange, Choice, Destination, Traffic};
use rollout::operator::Operator;
use rollout::{Bypass, Detail, Preview, PreviewedChange};
use serde_json::{Value, json};
use shipping::{Shipment, Sources};
use text::counted;

use crate::backend::connect;
use crate::file::ManifestFile;
use crate::options::{Access, LargeZips, ManifestPath, examples};
use crate::output::{Exit, Report, table};
use crate::preview::Look;
use crate::{pinning, preview, samples, traffic, uploads, view};

/// Show what apply would do, and change nothing
#[derive(Args)]
#[command(after_help = examples!("plan release.yaml", "plan production.yaml --out pinned.json"))]
pub struct Options {
    #[command(flatten)]
    manifest: ManifestPath,
    #[command(flatten)]
    large_zips: LargeZips,
    /// Also write a manifest that is pinned to the code and configuration that this plan saw, for apply
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// List the files of each zip, folder or S3 object
    #[arg(long)]
    files: bool,
    /// Exit with 5 if an alias would move
    #[arg(long)]
    exit_code: bool,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let file = ManifestFile::read(&options.manifest.path, &options.manifest.variables)?;
    let operator = &connect(access).await?;
    let sources = Sources::gather(&file.code, file.folder())?
        .with_bucket(options.large_zips.bucket.as_deref());
    let look = preview::look(&file, &sources, operator, Detail::Full).await?;
    let Look {
        shipment, preview, ..
    } = &look;
    let changes = &preview.changes;

    let mut parts = vec![aliases(changes, operator)];
    parts.push(uploads::planned(shipment));
    if options.files {
        parts.push(uploads::listed(shipment));
    }
    parts.push(warnings(preview, shipment, operator).join("\n"));
    if let Some(prediction) = &preview.analysis {
        let prediction = prediction.to_string();
        parts.push(format!(
            "What Analysis can see, going by the last hour:\n{}",
            prediction.trim_end()
        ));
    }
    if preview.problems.is_empty() {
        parts.push(totals(changes, &file.manifest.traffic).join("\n"));
        if let Some(out) = &options.out {
            pinning::write(out, &file, &look, operator).await?;
            let apply = operator.command(&format!("apply {}", out.display()));
            parts.push(format!("To release exactly this code: {apply}"));
        }
    } else {
        parts.push(format!(
            "The release would be refused:\n  {}",
            preview.problems.join("\n  ")
        ));
    }
    let mut report = Report::paragraphs(parts, to_json(preview, shipment));
    if options.files {
        report.json["Files"] = json!(uploads::files(shipment));
    }
    if options.exit_code
        && changes
            .iter()
            .any(|previewed| previewed.change.moves_traffic())
    {
        report = report.exit(Exit::Differs);
    }
    Ok(report.unless(&preview.problems))
}

/// What moves comes first, and what stays with nothing else to say is one line.
fn aliases(changes: &[PreviewedChange], operator: &Operator) -> String {
    let mut busy = Vec::new();
    let mut idle = Vec::new();
    for previewed in changes {
        let change = &previewed.change;
        if change.moves_traffic()
            || !setting_notes(change).is_empty()
            || !previewed.effects.prunes.is_empty()
        {
            busy.push(previewed);
        } else {
            idle.push(&change.alias);
        }
    }
    busy.sort_by_key(|previewed| !previewed.change.moves_traffic());
    let mut lines = Vec::new();
    if !busy.is_empty() {
        let header = [
            "WAVE", "FUNCTION", "ALIAS", "FROM", "TO", "CHANGES", "NOTES",
        ];
        lines.push(table(
            header,
            busy.iter().map(|previewed| row(previewed, operator)),
        ));
    }
    lines.extend(view::staying_line(&idle, operator));
    lines.join("\n")
}

fn to_json(preview: &Preview, shipment: &Shipment) -> Value {
    let mut aliases = Vec::new();
    let mut warnings = Vec::from_iter(preview.warnings.iter().chain(shipment.warnings()));
    for previewed in &preview.changes {
        let mut alias = view::change_json(previewed.wave, &previewed.change);
        alias["Publishes"] = json!(previewed.effects.publishes);
        alias["Prunes"] = json!(previewed.effects.prunes);
        alias["Bypasses"] = json!(previewed.effects.bypasses);
        aliases.push(alias);
        warnings.extend(&previewed.change.warning);
    }
    json!({
        "Aliases": aliases,
        "Uploads": Value::from_iter(shipment.uploads().map(uploads::to_json)),
        "Problems": preview.problems,
        "Warnings": warnings,
        "Analysis": preview.analysis.as_ref().map(prediction_json),
    })
}

fn prediction_json(prediction: &judge::Prediction) -> Value {
    let functions = prediction.functions.iter().map(|reach| {
        json!({
            "Key": reach.key,
            "ExpectedCalls": reach.calls,
            "Enough": reach.enough,
            "CatchesErrorRate": reach.error_rate,
            "CatchesSlowdown": reach.slowdown,
            "AutoWeights": reach.forecast.as_ref().map(|forecast| forecast.steps()),
            "LooksAt": reach.looks_at,
            "BlindSpots": reach.blind_spots,
            "SuggestedWeight": reach.suggested_weight,
            "SuggestedWaitSeconds": reach.suggested_wait.map(|wait| wait.as_secs()),
        })
    });
    json!({
        "Functions": Value::from_iter(functions),
        "AutoMinutes": prediction.auto_minutes(),
        "Dollars": prediction.dollars,
        "WatchDollars": prediction.watch_dollars,
        "MostDollars": prediction.most_dollars,
    })
}

fn row(previewed: &PreviewedChange, operator: &Operator) -> [String; 7] {
    let change = &previewed.change;
    [
        (previewed.wave + 1).to_string(),
        operator.function_label(&change.alias),
        change.alias.name.clone(),
        view::routing(change.before()),
        view::routing(change.after()),
        change.differences.clone().unwrap_or_default(),
        notes(previewed).join("; "),
    ]
}

fn notes(previewed: &PreviewedChange) -> Vec<String> {
    let PreviewedChange {
        change, effects, ..
    } = previewed;
    let mut notes = Vec::new();
    if effects.publishes {
        notes.push("publishes".to_owned());
    }
    if change.before().is_none() {
        notes.push("creates the alias".to_owned());
    }
    if !change.moves_traffic() {
        notes.push("stays".to_owned());
    }
    if change.splits() && change.settings.no_canary {
        notes.push("no canary".to_owned());
    }
    notes.extend(setting_notes(change));
    if !effects.prunes.is_empty() {
        notes.push(format!("prunes {}", ranges(&effects.prunes)));
    }
    notes
}

/// What would be written to the alias, besides its routing.
fn setting_notes(change: &AliasChange) -> Vec<String> {
    let mut notes = Vec::new();
    let settings = &change.settings;
    let found = change.tracked.before.as_ref();
    if change.choice == Choice::Made(Destination::Keep) {
        return notes;
    }
    if let Some(wanted) = settings.provisioned_concurrency
        && wanted != change.concurrency.found
    {
        notes.push(format!("sets provisioned concurrency to {wanted}"));
    }
    if let Some(wanted) = &settings.description
        && wanted != found.map_or("", |found| &found.description)
    {
        notes.push("sets the description".to_owned());
    }
    notes
}

/// Like `1-40, 42`.
fn ranges(rising: &[u64]) -> String {
    let mut ranges = Vec::new();
    for run in rising.chunk_by(|before, after| before + 1 == *after) {
        ranges.push(match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
    }
    ranges.join(", ")
}

fn warnings(preview: &Preview, shipment: &Shipment, operator: &Operator) -> Vec<String> {
    let mut warnings = Vec::new();
    for warning in preview.warnings.iter().chain(shipment.warnings()) {
        warnings.push(format!("Warning: {warning}"));
    }
    for PreviewedChange {
        change, effects, ..
    } in &preview.changes
    {
        let function = operator.function_label(&change.alias);
        let is_uploaded = preview::uploads_to(shipment, &change.alias, operator);
        for bypass in &effects.bypasses {
            // The shipment has named those that an upload reaches.
            if is_uploaded && bypass.calls_latest() {
                continue;
            }
            warnings.push(format!(
                "Warning: {function}: {}, bypassing the alias",
                caller(bypass)
            ));
        }
        if let Some(warning) = &change.warning {
            warnings.push(format!("Warning: {warning}"));
        }
    }
    warnings
}

fn caller(bypass: &Bypass) -> String {
    match bypass {
        Bypass::EventSource { source, version } => {
            format!("the event source {source} calls version {version}")
        }
        Bypass::Permission {
            statement,
            principal,
            version,
        } => {
            format!("the permission {statement} lets {principal} call version {version}")
        }
    }
}

fn totals(changes: &[PreviewedChange], settings: &Traffic) -> Vec<String> {
    let moving: Vec<_> = changes
        .iter()
        .map(|previewed| &previewed.change)
        .filter(|change| change.moves_traffic())
        .collect();
    let all = counted(changes.len(), "alias", "aliases");
    let mut lines = vec![format!("{} of {all} would move.", moving.len())];
    let pruned: usize = changes
        .iter()
        .map(|previewed| previewed.effects.prunes.len())
        .sum();
    if pruned > 0 {
        lines.push(format!(
            "{} would be pruned.",
            counted(pruned, "version", "versions")
        ));
    }
    if !moving.is_empty() {
        // A new alias has no traffic to split.
        let splits = moving.iter().any(|change| change.splits());
        lines.extend(samples::planned(settings, &moving));
        lines.extend(traffic::in_order(settings, splits));
    }
    lines
}
