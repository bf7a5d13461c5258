//! `status`: what is live now, beside what the journal expects.

use anyhow::Result;
use futures::{StreamExt, stream};
use model::{AliasId, Feature, Kind};
use rollout::{AliasStatus, Listing};
use serde_json::{Value, json};

use crate::arguments::{File, Subjects};
use crate::backend::Backend;
use crate::file::ManifestFile;
use crate::finding::{Functions, complete_lists};
use crate::output::{Exit, Report, table};
use crate::view;

const SIDE_BY_SIDE: usize = 50;
/// With nothing named, the aliases of this many releases are shown, and of this many targets of each.
const RECENT: u32 = 20;

pub async fn status(subjects: &Subjects, backend: &Backend) -> Result<Report> {
    let functions = functions(subjects, backend).await?;
    let reads = stream::iter(&functions.0).map(|((place, function), names)| {
        rollout::status_of(&backend.aws, &backend.releases, (place, function), names)
    });
    let (mut aliases, mut problems) = (Vec::new(), Vec::new());
    for read in reads.buffered(SIDE_BY_SIDE).collect::<Vec<_>>().await {
        match read {
            Ok(found) => aliases.extend(found),
            Err(failure) if functions.0.len() == 1 => return Err(failure.into()),
            // One account that is down must not hide the others.
            Err(failure) => problems.push(failure.to_string()),
        }
    }
    let mut text = match aliases.is_empty() {
        true => "There is no alias to show.".to_owned(),
        false => table(
            [
                "FUNCTION",
                "ALIAS",
                "VERSION",
                "CODE",
                "LAST RELEASE",
                "NOTES",
            ],
            aliases.iter().map(|it| row(it, backend)),
        ),
    };
    text.extend(
        problems
            .iter()
            .map(|problem| format!("\nNot read: {problem}")),
    );
    let json =
        json!({"Aliases": Value::from_iter(aliases.iter().map(to_json)), "Problems": problems});
    Ok(Report::new(text, json).exit(if problems.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    }))
}

async fn functions(
    Subjects {
        functions: named,
        stack,
        manifest,
        variables,
    }: &Subjects,
    backend: &Backend,
) -> Result<Functions> {
    let mut functions = match stack {
        Some(stack) => Functions::of_stack(stack, backend).await?,
        None => Functions::default(),
    };
    for named in named {
        let (place, function, alias) = backend.locate(named)?;
        functions.add(place, function, alias);
    }
    let aliases = match manifest {
        Some(path) => {
            rollout::aliases_of(
                &backend.aws,
                &ManifestFile::read(&File {
                    path: path.clone(),
                    variables: variables.clone(),
                })?
                .manifest,
            )
            .await?
        }
        None if named.is_empty() && stack.is_none() => recently_released(backend).await?,
        None => Vec::new(),
    };
    aliases
        .into_iter()
        .for_each(|alias| functions.add(alias.place, alias.function, Some(alias.name)));
    Ok(functions)
}

async fn recently_released(backend: &Backend) -> Result<Vec<AliasId>> {
    backend.require(Feature::List)?;
    complete_lists(backend).await?;
    let (mut aliases, mut removed) = (Vec::new(), Vec::new());
    for release in backend
        .releases
        .list(Listing::Newest(RECENT as usize))
        .await?
    {
        let targets = backend
            .releases
            .targets(&release.id, 0..release.targets().end.min(RECENT))
            .await?;
        let found = targets
            .into_iter()
            .flat_map(|target| target.changes)
            .filter(|it| it.last_seen().is_some() || release.kind == Kind::Remove);
        let found: Vec<_> = found
            .map(|change| change.alias)
            .filter(|alias| !removed.contains(alias))
            .collect();
        if release.kind == Kind::Remove {
            removed.extend(found)
        } else {
            aliases.extend(found)
        }
    }
    Ok(aliases)
}

fn row(status: &AliasStatus, backend: &Backend) -> [String; 6] {
    let AliasStatus {
        alias,
        live,
        expected,
        ..
    } = status;
    let live = live.as_ref().map(|live| &live.routing);
    let number = |version: &str| version.parse::<u64>().ok();
    // A hold on an older version than the live one matters to nobody but whoever pins that version.
    let holds = status
        .holds
        .iter()
        .filter(|hold| number(&hold.version) > live.and_then(|it| number(&it.version)));
    let mut notes = Vec::new();
    notes.extend(status.running.iter().map(|release| match release.gate() {
        Some(_) => format!("release {} waits for approval", release.id),
        None => format!("release {} is running", release.id),
    }));
    let moved_from = expected.iter().filter(|_| status.has_drifted());
    notes.extend(moved_from.map(|it| {
        format!(
            "drifted: it was left on {}",
            view::routing(it.routing.as_ref())
        )
    }));
    notes.extend(status.freeze.iter().map(ToString::to_string));
    notes.extend(
        status
            .unfrozen_by
            .iter()
            .map(|actor| format!("unfrozen{actor}")),
    );
    notes
        .extend(holds.map(|hold| format!("version {} was rolled back, and is held", hold.version)));
    [
        backend.aws.backend().label(&alias.place, &alias.function),
        alias.name.clone(),
        view::routing(live),
        status
            .code_sha256
            .as_deref()
            .map_or("-".to_owned(), |hash| hash.chars().take(8).collect()),
        expected
            .as_ref()
            .map_or("-".to_owned(), |expected| expected.release.clone()),
        notes.join("; "),
    ]
}

fn to_json(status: &AliasStatus) -> Value {
    let AliasStatus { alias, live, .. } = status;
    let weights = live
        .iter()
        .flat_map(|live| &live.routing.extra)
        .map(|extra| (extra.version.clone(), extra.weight));
    let frozen = status
        .freeze
        .as_ref()
        .map(|it| json!({"By": it.actor.by, "Reason": it.actor.reason, "Until": it.until}));
    json!({
        "AccountId": alias.place.account,
        "Region": alias.place.region,
        "FunctionName": alias.function,
        "Alias": alias.name,
        "Version": live.as_ref().map(|live| &live.routing.version),
        "AdditionalVersionWeights": weights.collect::<Value>(),
        "CodeSha256": status.code_sha256,
        "Description": live.as_ref().map(|live| &live.description),
        "LastRelease": status.expected.as_ref().map(|expected| &expected.release),
        "Running": status.running.as_ref().map(|release| &release.id),
        "Drifted": status.has_drifted(),
        "Frozen": frozen,
        "HeldVersions": Value::from_iter(status.holds.iter().map(|hold| hold.version.as_str())),
    })
}
