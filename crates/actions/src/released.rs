//! The summary, variables and artifact of a release that has landed.

use model::{AliasChange, Kind, Release, Summary};
use operations::Backend;
use pipeline_job::Done;
use rollout::Releases;
use serde_json::json;
use serde_json::value::to_raw_value;

use crate::version_list::{self, AliasFields, Entry};

/// The most aliases that an output lists, which bounds the action's memory.
const LISTED_ALIASES: u32 = 50_000;
const TARGETS_READ_AT_ONCE: u32 = 25;

pub(crate) async fn done(
    releases: &Releases,
    backend: &Backend,
    release: &Release,
    is_fleet: bool,
) -> Result<Done, rollout::Error> {
    let mut done = Done {
        summary: Summary::of(release).short().to_string(),
        execution_id: Some(release.id.clone()),
        variables: vec![("ReleaseId".to_owned(), release.id.clone())],
        output: version_list::write(&[]),
    };
    if release.kind == Kind::Invoke {
        let count = release.counts.invoked;
        let output = json!({"Count": count, "ReleaseId": release.id});
        done.variables.push(("Count".to_owned(), count.to_string()));
        done.output = to_raw_value(&output).expect("JSON serialises");
        return Ok(done);
    }
    if release.counts.aliases > LISTED_ALIASES {
        done.summary +=
            &format!("\nThe output is empty: it can list {LISTED_ALIASES} aliases at most.");
        return Ok(done);
    }
    let entries = entries(releases, backend, release).await?;
    done.output = version_list::write(&entries);
    // In a fleet, each target numbers its versions by itself.
    if !is_fleet {
        for entry in &entries {
            done.summary += &describe(entry);
            let variable = (entry.key.clone(), entry.version.clone());
            done.variables.push(variable);
        }
    }
    Ok(done)
}

async fn entries(
    releases: &Releases,
    backend: &Backend,
    release: &Release,
) -> Result<Vec<Entry>, rollout::Error> {
    let count = release.targets().end;
    let mut entries = Vec::new();
    for first in (0..count).step_by(TARGETS_READ_AT_ONCE as usize) {
        let end = count.min(first + TARGETS_READ_AT_ONCE);
        let targets = releases.targets(&release.id, first..end).await?;
        let changes = targets.iter().flat_map(|target| &target.changes);
        entries.extend(changes.filter_map(|change| entry(backend, change)));
    }
    Ok(entries)
}

fn entry(backend: &Backend, change: &AliasChange) -> Option<Entry> {
    let version = change.version()?;
    Some(Entry {
        key: change.key.clone(),
        function_name: change.alias.function.clone(),
        function_arn: backend.version_arn(&change.alias, version),
        version: version.to_owned(),
        code_sha256: change.code_sha256.clone(),
        alias: Some(AliasFields {
            alias_arn: backend.alias_arn(&change.alias),
            previous_version: change.before().map(|routing| routing.version.clone()),
        }),
    })
}

/// A line of the summary.
fn describe(entry: &Entry) -> String {
    let Some(alias) = &entry.alias else {
        return String::new();
    };
    let function = &entry.function_name;
    let name = alias.alias_arn.rsplit(':').next().unwrap_or_default();
    let version = &entry.version;
    match &alias.previous_version {
        None => format!("\n{function}:{name} created on {version}"),
        Some(previous) if previous == version => format!("\n{function}:{name} stays on {version}"),
        Some(previous) => format!("\n{function}:{name} from {previous} to {version}"),
    }
}
