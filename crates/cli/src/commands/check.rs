use anyhow::Result;
use clap::Args;
use manifest::Exclusion;
use model::{Manifest, Selection, in_words};
use serde_json::json;
use text::counted;

use crate::file::{Input, ManifestFile};
use crate::options::{ManifestPath, examples};
use crate::output::{Report, note};
use crate::template;
use crate::traffic::UNWATCHED;

/// Validate a manifest, or our resources in a template, without calling AWS
#[derive(Args)]
#[command(after_help = examples!("check release.yaml", "check release.yaml --var STAGE=staging", "check template.yaml"))]
pub struct Options {
    #[command(flatten)]
    manifest: ManifestPath,
}

pub fn run(options: &Options) -> Result<Report> {
    let ManifestPath { path, variables } = &options.manifest;
    let input = Input::read(path, manifest::limits::TEXT_BYTES)?;
    if let Some(count) = template::check(&input)? {
        let resources = counted(count, "resource", "resources");
        let text = format!(
            "{} has {resources} of lambda-release, with no mistake in the values that are known before deployment.",
            input.name
        );
        return Ok(Report::new(text, json!({"Resources": count})));
    }
    let file = ManifestFile::of(input, path, variables)?;
    let traffic = &file.manifest.traffic;
    let waits = !traffic.steps.is_empty() || !traffic.bake.is_zero();
    if waits && !traffic.is_watched() {
        note(&format!("warning: {UNWATCHED}"));
    }
    let text = format!(
        "{} is valid: {}.",
        file.name,
        facts(&file.manifest).join(", ")
    );
    let mut json = manifest::normalised_with_code(&file.manifest, &file.code);
    file.pins.add_to(&mut json);
    Ok(Report::new(text, json))
}

fn facts(manifest: &Manifest) -> Vec<String> {
    let traffic = &manifest.traffic;
    let mut facts = vec![functions(&manifest.selection)];
    if let Some(fleet) = &manifest.fleet {
        facts.push(counted(fleet.wave_count(), "wave", "waves"));
    }
    facts.push(match traffic.steps.len() {
        _ if traffic.auto => "by Auto".to_owned(),
        0 => "all at once".to_owned(),
        count => format!("{} before 100%", counted(count, "step", "steps")),
    });
    if !traffic.duration().is_zero() {
        let mut waiting = format!("{} of waiting", in_words(traffic.duration()));
        if traffic.auto {
            waiting = format!(
                "up to {} of waiting",
                in_words(traffic.duration() + traffic.longest_delay())
            );
        }
        if manifest.fleet.is_some() {
            waiting += " in each wave";
        }
        facts.push(waiting);
    }
    if traffic.has_approval() {
        facts.push("with approval".to_owned());
    }
    if traffic.is_judged() {
        facts.push("judged".to_owned());
    }
    facts
}

fn functions(selection: &Selection) -> String {
    let is_excluded = |key: &str| {
        let mut patterns = selection.exclude.iter();
        patterns.any(|pattern| Exclusion::new(pattern).covers(key))
    };
    let entries = selection.functions.iter();
    let count = entries
        .filter(|entry| entry.function.is_some() && !is_excluded(&entry.key))
        .count();
    let own = counted(count, "function", "functions");
    match &selection.stack {
        Some(stack) if count == 0 => format!("the functions of stack {}", stack.name),
        Some(stack) => format!("{own} and those of stack {}", stack.name),
        None => own,
    }
}
