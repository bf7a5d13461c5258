//! `show`: one release.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use journal::keys;
use model::Plan;
use serde_json::json;

use crate::backend::Backend;
use crate::output::{Report, note, table};
use crate::view::{self, ReleaseView};

pub async fn show(id: &str, backend: &Backend) -> Result<Report> {
    let view = ReleaseView::read(id, backend).await?;
    let release = &view.release;
    let mut parts = vec![format!("Release {id}: {}", view::status_in_words(release))];
    if view.changes().next().is_some() {
        parts.push(view.aliases_table(backend));
    }
    if view.invocations().next().is_some() {
        let rows = view
            .invocations()
            .map(|(target, outcome)| [target.place.to_string(), outcome]);
        parts.push(table(["TARGET", "OUTCOME"], rows));
    }
    parts.extend(
        view::comparison(&view.trials, std::io::stdout().is_terminal())
            .map(|it| it.trim_end().to_owned()),
    );
    parts.push(
        view.trail
            .iter()
            .map(view::event_line)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    parts.extend(
        release
            .held_up_by
            .iter()
            .map(|reason| format!("Waiting: {reason}")),
    );
    if !release.is_over() {
        parts.extend(
            release
                .counts
                .warnings
                .first
                .iter()
                .map(|warning| format!("Warning: {warning}")),
        );
    }
    let (mut json, lost) = (view.to_json(), backend.releases.is_lost(release).await?);
    json["Lost"] = lost.into();
    if lost {
        let abort = backend.command(&format!("abort {id}"));
        parts.push(format!(
            "It is lost: no worker has touched it for minutes. To undo it now: {abort}"
        ));
    } else if let Some(gate) = release.gate() {
        parts.push(format!(
            "To let it go on: {}",
            backend.command(&gate.approval(id))
        ));
    }
    Ok(Report::new(parts.join("\n\n"), json))
}

pub async fn evidence(id: &str, backend: &Backend) -> Result<Report> {
    let trials = view::trials(id, backend.releases.status(id).await?.targets(), backend).await?;
    if trials.is_empty() {
        bail!("release {id} has no evidence: only a canary with Analysis is judged");
    }
    Ok(Report::json_lines(
        trials.iter().map(|trial| json!(trial.evidence)),
    ))
}

pub async fn manifest(id: &str, backend: &Backend) -> Result<Report> {
    let mut manifest = match backend.releases.plan(id).await? {
        Plan::Release(manifest) => manifest,
        Plan::Restore { release, .. } => {
            bail!("release {id} has no manifest: it rolls back release {release}")
        }
        Plan::Remove { .. } => {
            bail!("release {id} has no manifest: it removes a resource's aliases")
        }
        Plan::Invoke(_) => bail!("{id} has no manifest: it invokes a function"),
    };
    let journal = backend.releases.journal();
    manifest.fleet = journal.get_large(&keys::fleet(id)).await?;
    let (given, normalised) = (
        journal.get_large(&keys::source(id)).await?,
        manifest::normalised(&manifest),
    );
    if backend.releases.status(id).await?.expired {
        note("Its text as given, and its payloads, are gone after PayloadRetentionDays.");
    }
    let as_given = given
        .as_deref()
        .map(|text| format!("# As given\n{}\n\n", text.trim_end()))
        .unwrap_or_default();
    Ok(Report::new(
        format!("{as_given}# Normalised\n{normalised:#}"),
        json!({"Given": given, "Normalised": normalised}),
    ))
}
