//! `plan`: what `apply` would do now.

use anyhow::Result;
use jiff::SignedDuration;
use journal::Move;
use model::Traffic;
use rollout::{Bypass, Preview, PreviewedMove};
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::file::ManifestFile;
use crate::output::{Exit, Report, counted, table};
use crate::view;

pub async fn plan(file: ManifestFile, backend: &Backend) -> Result<Report> {
    let Preview { moves, problems } = rollout::preview(&backend.aws, &backend.releases, &file.manifest).await?;
    let mut parts = Vec::new();
    if !moves.is_empty() {
        let rows = moves.iter().map(|it| row(it, backend));
        parts.push(table(["WAVE", "FUNCTION", "ALIAS", "FROM", "TO", "NOTES"], rows));
    }
    let warnings =
        moves.iter().flat_map(|it| it.effects.bypasses.iter().map(|bypass| warning(bypass, &it.step, backend)));
    parts.push(warnings.collect::<Vec<_>>().join("\n"));
    parts.push(if problems.is_empty() {
        totals(&moves, &file.manifest.traffic)?
    } else {
        format!("The release would be refused:\n  {}", problems.join("\n  "))
    });
    parts.retain(|part| !part.is_empty());

    let aliases = moves.iter().map(|PreviewedMove { wave, step, effects }| {
        let mut alias = view::move_json(*wave, step);
        alias["Publishes"] = json!(effects.publishes);
        alias["Prunes"] = json!(effects.prunes);
        alias["Bypasses"] = json!(effects.bypasses);
        alias
    });
    let report = Report::new(parts.join("\n\n"), json!({"Aliases": Value::from_iter(aliases), "Problems": problems}));
    Ok(report.exit(if problems.is_empty() { Exit::Done } else { Exit::Failed }))
}

fn row(PreviewedMove { wave, step, effects }: &PreviewedMove, backend: &Backend) -> [String; 6] {
    let described = step.found.as_ref().map_or("", |found| &found.description);
    let concurrency = step.settings.provisioned_concurrency.filter(|wanted| *wanted != step.found_concurrency);
    let description = step.settings.description.as_ref().filter(|wanted| *wanted != described);
    let left_alone = step.settings.create_only && step.found.is_some();
    let notes = [
        effects.publishes.then(|| "publishes".to_owned()),
        step.found.is_none().then(|| "creates the alias".to_owned()),
        (!step.moves_traffic()).then(|| "stays".to_owned()),
        concurrency.filter(|_| !left_alone).map(|wanted| format!("sets provisioned concurrency to {wanted}")),
        description.filter(|_| !left_alone).map(|_| "sets the description".to_owned()),
        (!effects.prunes.is_empty()).then(|| format!("prunes {}", ranges(&effects.prunes))),
    ];
    [
        (wave + 1).to_string(),
        view::function(step, backend),
        step.alias.name.clone(),
        view::routing(step.before()),
        view::routing(step.after()),
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}

/// Like `1-40, 42`.
fn ranges(rising: &[u64]) -> String {
    let runs = rising.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

fn warning(bypass: &Bypass, step: &Move, backend: &Backend) -> String {
    let what = match bypass {
        Bypass::EventSource { source, version } => format!("the event source {source} calls version {version}"),
        Bypass::Permission { statement, principal, version } => {
            format!("the permission {statement} lets {principal} call version {version}")
        }
    };
    format!("Warning: {}: {what}, bypassing the alias", view::function(step, backend))
}

fn totals(moves: &[PreviewedMove], traffic: &Traffic) -> Result<String> {
    let moving: Vec<_> = moves.iter().map(|it| &it.step).filter(|step| step.moves_traffic()).collect();
    let pruned = moves.iter().map(|it| it.effects.prunes.len()).sum();
    let mut text = format!(
        "{} of {} would move, and {} be pruned.",
        moving.len(),
        counted(moves.len(), "alias", "aliases"),
        counted(pruned, "version", "versions")
    );
    // A new alias has no traffic to split.
    if !traffic.steps.is_empty() && moving.iter().any(|step| step.found.is_some()) {
        text += "\nTraffic: ";
        for step in &traffic.steps {
            text += &format!("{} for {:#}, ", model::percent(step.weight), SignedDuration::try_from(step.wait)?);
        }
        text += "then 100%.";
    }
    Ok(text)
}
