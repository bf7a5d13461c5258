//! The commands that need no AWS account.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;
use text::counted;

use crate::arguments::Arguments;
use crate::file::{ManifestFile, read_up_to};
use crate::output::Report;

const EVIDENCE_BYTES: usize = 64 * 1024 * 1024;

pub fn check(
    ManifestFile {
        name,
        manifest,
        code,
        ..
    }: &ManifestFile,
) -> Result<Report> {
    let (selection, traffic) = (&manifest.selection, &manifest.traffic);
    let own = selection.functions.iter().filter(|entry| {
        entry.function.is_some()
            && !selection
                .exclude
                .iter()
                .any(|it| manifest::Exclusion::new(it).covers(&entry.key))
    });
    let functions = match (own.count(), &selection.stack) {
        (0, Some(stack)) => format!("the functions of stack {}", stack.name),
        (count, Some(stack)) => {
            format!(
                "{} and those of stack {}",
                counted(count, "function", "functions"),
                stack.name
            )
        }
        (count, None) => counted(count, "function", "functions"),
    };
    let mut parts = vec![functions];
    parts.extend(
        manifest
            .fleet
            .as_ref()
            .map(|fleet| counted(fleet.wave_count(), "wave", "waves")),
    );
    parts.push(match traffic.steps.len() {
        0 => "all at once".to_owned(),
        count => format!("{} before 100%", counted(count, "step", "steps")),
    });
    if !traffic.duration().is_zero() {
        let each = if manifest.fleet.is_some() {
            " in each wave"
        } else {
            ""
        };
        parts.push(format!(
            "{} of waiting{each}",
            model::in_words(traffic.duration())
        ));
    }
    parts.extend(traffic.has_approval().then(|| "with approval".to_owned()));
    parts.extend(traffic.is_judged().then(|| "judged".to_owned()));
    Ok(Report::new(
        format!("{name} is valid: {}.", parts.join(", ")),
        manifest::normalised_with_code(manifest, code),
    ))
}

pub fn judge(path: &Path) -> Result<Report> {
    let (name, bytes) = read_up_to(path, EVIDENCE_BYTES)?;
    if bytes.len() > EVIDENCE_BYTES {
        bail!("{name} is over the limit of 64 MiB: give fewer of its lines at a time");
    }
    let evidence = judge::read(&bytes).with_context(|| name)?;
    let judgements: Vec<_> = evidence.iter().map(judge::judge).collect();
    let texts = judgements.iter().map(|judgement| {
        let place = judgement
            .target
            .map(|place| format!("In {}:\n", text::one_line(place)))
            .unwrap_or_default();
        let comparison = judge::Comparison {
            judgement,
            most_functions: 20,
            plots: std::io::stdout().is_terminal(),
        };
        format!(
            "{place}{comparison}\nVerdict: {}. {judgement}",
            judgement.verdict
        )
    });
    Ok(Report::new(
        texts.collect::<Vec<_>>().join("\n\n"),
        json!(judgements),
    ))
}

pub fn schema() -> Report {
    let schema = manifest::schema();
    Report::new(format!("{schema:#}"), schema)
}

pub fn completions(shell: Shell) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Arguments::command(),
        "lambda-release",
        &mut script,
    );
    let script = String::from_utf8(script)?;
    Ok(Report::new(&script, json!({"Script": script})))
}
