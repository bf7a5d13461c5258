//! `show`: one release.

use anyhow::{Result, bail};
use journal::keys;
use model::Plan;
use serde_json::json;

use crate::backend::Backend;
use crate::output::{Report, table};
use crate::view::{self, ReleaseView};

pub async fn show(id: &str, backend: &Backend) -> Result<Report> {
    let view = ReleaseView::read(id, backend).await?;
    let release = &view.release;
    let mut parts = vec![format!("Release {id}: {}", view::status(release))];
    if view.changes().next().is_some() {
        parts.push(view.aliases_table(backend));
    }
    if view.invocations().next().is_some() {
        let rows = view.invocations().map(|(target, outcome)| [target.place.to_string(), outcome]);
        parts.push(table(["TARGET", "OUTCOME"], rows));
    }
    parts.push(view.trail.iter().map(view::event_line).collect::<Vec<_>>().join("\n"));
    parts.extend(release.held_up_by.iter().map(|reason| format!("Waiting: {reason}")));
    Ok(Report::new(parts.join("\n\n"), view.to_json()))
}

pub async fn manifest(id: &str, backend: &Backend) -> Result<Report> {
    let mut manifest = match backend.releases.plan(id).await? {
        Plan::Release(manifest) => manifest,
        Plan::Restore { release, .. } => bail!("release {id} has no manifest: it rolls back release {release}"),
        Plan::Remove { .. } => bail!("release {id} has no manifest: it removes a resource's aliases"),
        Plan::Invoke(_) => bail!("{id} has no manifest: it invokes a function"),
    };
    let journal = backend.releases.journal();
    manifest.fleet = journal.get_large(&keys::fleet(id)).await?;
    let (given, normalised) = (journal.get_large(&keys::source(id)).await?, manifest::normalised(&manifest));
    let as_given = given.as_deref().map(|text| format!("# As given\n{}\n\n", text.trim_end())).unwrap_or_default();
    Ok(Report::new(
        format!("{as_given}# Normalised\n{normalised:#}"),
        json!({"Given": given, "Normalised": normalised}),
    ))
}
