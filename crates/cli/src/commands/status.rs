use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use rollout::operator::{AliasStatus, Functions, Operator, Statuses};
use serde_json::{Value, json};

use crate::backend::connect;
use crate::file::ManifestFile;
use crate::options::{Access, examples};
use crate::output::{Exit, Report, table};
use crate::view;

/// How much of a hash the table shows.
const HASH_START: usize = 8;
const DESCRIPTION_BYTES: usize = 60;
const UNRELEASED_BYTES: usize = 100;

/// Show what is live, and whether it is what was released
#[derive(Args)]
#[command(after_help = examples!("status orders", "status --stack shop"))]
pub struct Options {
    /// Without :ALIAS, every alias of the function. With nothing named, those of the latest releases
    #[arg(value_name = "FUNCTION[:ALIAS]")]
    functions: Vec<String>,
    /// This stack's functions
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// The aliases that this manifest releases
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Fill ${NAME} inside that manifest's values. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = manifest::parse_variable, requires = "manifest")]
    variables: Vec<(String, String)>,
    /// Exit with 5 if an alias has drifted
    #[arg(long)]
    exit_code: bool,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let functions = functions(options, operator).await?;
    let Statuses { aliases, problems } = operator.status(&functions).await?;
    let mut text = if aliases.is_empty() {
        "There is no alias to show.".to_owned()
    } else {
        let header = [
            "FUNCTION",
            "ALIAS",
            "VERSION",
            "CODE",
            "SINCE",
            "BY",
            "LAST RELEASE",
            "NOTES",
        ];
        table(header, aliases.iter().map(|status| row(status, operator)))
    };
    for problem in &problems {
        text += &format!("\nNot read: {problem}");
    }
    let has_drifted = aliases.iter().any(AliasStatus::has_drifted);
    let aliases = Value::from_iter(aliases.iter().map(to_json));
    let json = json!({"Aliases": aliases, "Problems": problems});
    let mut report = Report::new(text, json);
    if options.exit_code && has_drifted {
        report = report.exit(Exit::Differs);
    }
    Ok(report.unless(&problems))
}

async fn functions(options: &Options, operator: &Operator) -> Result<Functions> {
    if options.functions.is_empty() && options.stack.is_none() && options.manifest.is_none() {
        return Ok(operator.functions_recently_released().await?);
    }
    let mut functions = Functions::default();
    for named in &options.functions {
        functions.merge(operator.functions_named(named).await?);
    }
    if let Some(stack) = &options.stack {
        functions.merge(operator.functions_of_stack(stack).await?);
    }
    if let Some(path) = &options.manifest {
        let file = ManifestFile::read(path, &options.variables)?;
        functions.merge(operator.functions_of_manifest(&file.manifest).await?);
    }
    Ok(functions)
}

fn row(status: &AliasStatus, operator: &Operator) -> [String; 8] {
    let placed_by = status.placed_by.as_ref();
    let code = status.code_sha256.as_deref().unwrap_or("-");
    let last_release = status
        .record
        .expected
        .as_ref()
        .map_or("-", |expected| &expected.release);
    [
        operator.function_label(&status.alias),
        status.alias.name.clone(),
        view::routing(status.live.as_ref().map(|live| &live.routing)),
        code.chars().take(HASH_START).collect(),
        placed_by.map_or("-".to_owned(), |release| view::time(release.since)),
        placed_by.map_or("-".to_owned(), view::person),
        last_release.to_owned(),
        notes(status).join("; "),
    ]
}

fn notes(status: &AliasStatus) -> Vec<String> {
    let mut notes = Vec::new();
    if status.function_is_deleted {
        return vec!["the function has been deleted".to_owned()];
    }
    if let Some(description) = &status.version_description
        && !description.is_empty()
    {
        notes.push(format!(
            "\"{}\"",
            text::cut_words(&text::one_line(description), DESCRIPTION_BYTES)
        ));
    }
    if let Some(release) = &status.running {
        notes.push(match release.gate() {
            Some(_) => format!("release {} waits for approval", release.id),
            None => format!("release {} is running", release.id),
        });
    }
    if status.has_drifted()
        && let Some(expected) = &status.record.expected
    {
        notes.push(format!(
            "drifted: it was left on {}",
            view::routing(expected.routing.as_ref())
        ));
    }
    if let Some(suspicion) = status.suspicion() {
        notes.push(format!("suspect: {}", suspicion.reason));
    }
    if let Some(freeze) = &status.freeze {
        notes.push(freeze.to_string());
    }
    if let Some(actor) = &status.record.unfrozen_by {
        notes.push(format!("unfrozen{actor}"));
    }
    let standing = status.record.holds.iter().filter(|hold| !hold.replaced);
    for hold in standing {
        notes.push(match &hold.with {
            Some(leader) => format!(
                "version {} was rolled back with {}, and is held",
                hold.version, leader.function
            ),
            None => format!("version {} was rolled back, and is held", hold.version),
        });
    }
    if let Some(actor) = &status.record.unheld_by {
        notes.push(format!("its holds were lifted{actor}"));
    }
    if let Some(differences) = &status.unreleased
        && !differences.is_empty()
    {
        let differences = text::cut_words(&differences.join(", "), UNRELEASED_BYTES);
        notes.push(format!("unreleased: {differences}"));
    }
    notes
}

fn to_json(status: &AliasStatus) -> Value {
    let live = status.live.as_ref();
    let extra = live.and_then(|live| live.routing.extra.as_ref());
    let mut json = view::alias_json(&status.alias);
    json["Version"] = json!(live.map(|live| &live.routing.version));
    json["AdditionalVersionWeights"] = match extra {
        Some(extra) => json!({&extra.version: extra.weight}),
        None => json!({}),
    };
    json["CodeSha256"] = json!(status.code_sha256);
    json["Description"] = json!(live.map(|live| &live.description));
    json["LastRelease"] = json!(
        status
            .record
            .expected
            .as_ref()
            .map(|expected| &expected.release)
    );
    json["Running"] = json!(status.running.as_ref().map(|release| &release.id));
    json["Since"] = json!(status.placed_by.as_ref().map(|release| release.since));
    json["By"] = json!(
        status
            .placed_by
            .as_ref()
            .and_then(|release| release.asker.by.as_ref())
    );
    json["VersionDescription"] = json!(status.version_description);
    json["Unreleased"] = json!(
        status
            .unreleased
            .as_ref()
            .map(|differences| differences.join("; "))
    );
    json["Holds"] = view::holds_json(&status.record.holds);
    json["Suspect"] = json!(status.suspicion().map(|suspicion| &suspicion.reason));
    json["Drifted"] = json!(status.has_drifted());
    json["Frozen"] = view::freeze_json(status.freeze.as_ref());
    json["HeldVersions"] = status
        .record
        .holds
        .iter()
        .map(|hold| hold.version.as_str())
        .collect();
    json
}
