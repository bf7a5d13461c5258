//! Reads samples from files and folders, and says what a release does with them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use model::{AliasChange, Findings, Sample, Traffic};
use serde_json::{Value, json};
use text::counted;

/// The events of a file, or of the `.json` files directly in a folder, by name.
pub fn read(path: &Path) -> Result<Vec<Sample>> {
    if !path.is_dir() {
        return read_file(path);
    }
    let folder = path.display();
    let files = json_files(path).with_context(|| format!("cannot read {folder}"))?;
    ensure!(!files.is_empty(), "the folder {folder} has no .json file");
    let mut samples = Vec::new();
    for file in files {
        samples.extend(read_file(&file)?);
    }
    Ok(samples)
}

fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        // Editors and macOS leave hidden files with the same ending.
        if name.ends_with(".json") && !name.starts_with('.') {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

fn read_file(path: &Path) -> Result<Vec<Sample>> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    manifest::read_sample_file(&stem, &bytes).context(name)
}

/// How many samples a release would send to the alias's function.
fn count(traffic: &Traffic, change: &AliasChange) -> usize {
    match traffic.samples.get(&change.key) {
        Some(samples) if change.versions_to_compare().is_some() => samples.events.len(),
        Some(_) | None => 0,
    }
}

/// A line for each function of `moving` that has samples.
pub fn planned(traffic: &Traffic, moving: &[&AliasChange]) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, samples) in &traffic.samples {
        let own: Vec<_> = moving.iter().filter(|change| change.key == *key).collect();
        if own.is_empty() {
            continue;
        }
        let sent: usize = own.iter().map(|change| count(traffic, change)).sum();
        if sent == 0 {
            lines.push(format!(
                "Samples: none for {key}, which has no other version to compare with."
            ));
            continue;
        }
        let events = counted(samples.events.len(), "event", "events");
        let mut line = format!(
            "Samples: {events} for {key}. Each runs it three times under its production role, {} calls in all.",
            sent * 3
        );
        if samples.side_effects {
            line += " SideEffects is on.";
        }
        if samples.same_answers {
            line += " Any difference stops the release.";
        }
        lines.push(line);
    }
    lines
}

/// What a release's samples showed, or null if it had none.
pub fn to_json(findings: &Findings) -> Value {
    if findings.is_empty() {
        return Value::Null;
    }
    let changes = findings.changes.iter().map(
        |change| json!({"Key": change.key, "Pointer": change.pointer, "Sample": change.sample}),
    );
    json!({
        "Compared": findings.compared,
        "Changed": findings.changed,
        "OldFails": findings.old_fails,
        "Unsent": findings.unsent,
        "Changes": Value::from_iter(changes),
    })
}
