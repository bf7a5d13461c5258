//! The commands that need no AWS account.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;
use text::counted;

use crate::arguments::Arguments;
use crate::file::ManifestFile;
use crate::output::Report;

pub fn check(ManifestFile { name, manifest, code, .. }: &ManifestFile) -> Result<Report> {
    let (selection, traffic) = (&manifest.selection, &manifest.traffic);
    let own = selection.functions.iter().filter(|entry| {
        entry.function.is_some() && !selection.exclude.iter().any(|it| manifest::Exclusion::new(it).covers(&entry.key))
    });
    let functions = match (own.count(), &selection.stack) {
        (0, Some(stack)) => format!("the functions of stack {}", stack.name),
        (count, Some(stack)) => {
            format!("{} and those of stack {}", counted(count, "function", "functions"), stack.name)
        }
        (count, None) => counted(count, "function", "functions"),
    };
    let mut parts = vec![functions];
    parts.extend(manifest.fleet.as_ref().map(|fleet| counted(fleet.wave_count(), "wave", "waves")));
    parts.push(match traffic.steps.len() {
        0 => "all at once".to_owned(),
        count => format!("{} before 100%", counted(count, "step", "steps")),
    });
    if !traffic.duration().is_zero() {
        let each = if manifest.fleet.is_some() { " in each wave" } else { "" };
        parts.push(format!("{} of waiting{each}", model::in_words(traffic.duration())));
    }
    Ok(Report::new(format!("{name} is valid: {}.", parts.join(", ")), manifest::normalised_with_code(manifest, code)))
}

pub fn schema() -> Report {
    let schema = manifest::schema();
    Report::new(format!("{schema:#}"), schema)
}

pub fn completions(shell: Shell) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "lambda-release", &mut script);
    let script = String::from_utf8(script)?;
    Ok(Report::new(&script, json!({"Script": script})))
}
