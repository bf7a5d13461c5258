//! Finds the release that a user means by an id, the start of one, a function or a stack.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{Ending, Feature, Kind, Owner, Place, Release};
use rollout::{Listing, history_of};

use crate::arguments::Which;
use crate::backend::{Backend, describe};
use crate::output::note;

const SIDE_BY_SIDE: usize = 25;
/// How many of the latest releases are searched for a stack's own.
const RECENT: usize = 100;
/// The lengths of the start of an id. A shorter one could be a version's number, given by mistake.
const ID_START: Range<usize> = 4..20;
/// How long a command works at listing the releases of an earlier backend.
const TIME_TO_LIST: Duration = Duration::from_secs(60);

/// Functions, each with the aliases that are meant. No names means all of them.
#[derive(Default)]
pub struct Functions(pub BTreeMap<(Place, String), BTreeSet<String>>);

/// Which of a function's or a stack's releases is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Running,
    /// The one that is running, or else the last.
    Latest,
    /// As that, but neither a way back nor a release that was undone.
    LatestForward,
}

pub async fn find(which: &Which, wanted: Wanted, backend: &Backend) -> Result<Release> {
    if let Some(stack) = &which.stack {
        return of_stack(stack, wanted, backend).await;
    }
    let named = which.release.as_deref().unwrap_or_default().trim();
    let id = named.to_ascii_lowercase();
    if let Some(release) = backend.releases.journal().get(&keys::release(&id)).await? {
        return Ok(release.into_inner());
    }
    let mut by_id = Vec::new();
    let is_hex = id.chars().all(|c| c.is_ascii_hexdigit());
    if is_hex && ID_START.contains(&id.len()) && backend.require(Feature::List).is_ok() {
        complete_lists(backend).await?;
        by_id = backend.releases.starting_with(&id).await?;
    }
    let (place, function, alias) = backend.locate(named)?;
    let is_function = !backend
        .releases
        .journal()
        .list_first(&keys::aliases(&place, &function), 1)
        .await?
        .is_empty();
    match (by_id.len(), is_function) {
        (0, false) if is_hex && id.len() < ID_START.start => {
            bail!(
                "there is no release {named}. The start of an id must have at least {} characters",
                ID_START.start
            )
        }
        (0, false) if is_hex => bail!("there is no release {named}"),
        (0, false) => bail!(
            "there is no release {named}, and no function of that name has been released in {place}"
        ),
        (1, false) => Ok(by_id.remove(0)),
        (0, true) => {
            let mut functions = Functions::default();
            functions.add(place, function, alias);
            of_functions(named, &functions, wanted, backend).await
        }
        (_, true) => bail!(
            "{named} is both a function and the start of an id. Write {named}:ALIAS, or more of the id"
        ),
        (_, false) => bail!("several ids start with {named}: {}", ids(by_id.iter())),
    }
}

/// Has the releases that an earlier backend stored listed, or says that some may be missing.
pub async fn complete_lists(backend: &Backend) -> Result<()> {
    match backend
        .releases
        .list_earlier_releases(backend.aws.clock().now() + TIME_TO_LIST)
        .await
    {
        Ok(true) => {}
        Err(error) if error.may_pass() => return Err(error.into()),
        // A viewer may not write the list.
        Ok(false) | Err(_) => note(
            "Releases from before the backend's last upgrade may be missing for a few minutes.",
        ),
    }
    Ok(())
}

async fn of_stack(stack: &str, wanted: Wanted, backend: &Backend) -> Result<Release> {
    // A stack's first release has locked nothing yet, or releases functions that are not the stack's.
    let mut running = backend.releases.list(Listing::Open).await?;
    running.retain(|release| release.ending.is_none() && is_started_by(stack, release));
    let subject = format!("stack {stack}");
    if let Some(release) = only_one(&subject, running)? {
        return Ok(release);
    }
    let functions = Functions::of_stack(stack, backend).await?;
    let by_function = of_functions(&subject, &functions, wanted, backend).await;
    if wanted != Wanted::Latest {
        return by_function;
    }
    // A release that moved nothing is in no function's history.
    let own = recent_of_stack(stack, backend).await?.into_iter().next();
    match own.filter(|own| {
        !by_function
            .as_ref()
            .is_ok_and(|it| it.ending.is_none() || it.started > own.started)
    }) {
        Some(own) => Ok(own),
        None => by_function,
    }
}

fn is_started_by(stack: &str, release: &Release) -> bool {
    let is_it =
        |owner: &Owner| owner.stack_id == stack || owner.stack_id.split('/').nth(1) == Some(stack);
    release.kind != Kind::Invoke && release.owner.as_ref().is_some_and(is_it)
}

/// Those of the backend's latest releases that the stack started, newest first.
async fn recent_of_stack(stack: &str, backend: &Backend) -> Result<Vec<Release>> {
    let recent = backend.releases.list(Listing::Newest(RECENT)).await?;
    Ok(recent
        .into_iter()
        .filter(|release| is_started_by(stack, release))
        .collect())
}

async fn of_functions(
    subject: &str,
    functions: &Functions,
    wanted: Wanted,
    backend: &Backend,
) -> Result<Release> {
    let (releases, journal) = (&backend.releases, backend.releases.journal());
    let is_meant = |names: &BTreeSet<String>, name: &str| names.is_empty() || names.contains(name);
    let holders = stream::iter(&functions.0).map(async |((place, function), names)| {
        let records = journal.list(&keys::aliases(place, function)).await?;
        let meant = records
            .into_iter()
            .filter(|record| is_meant(names, &keys::alias_name(record)));
        anyhow::Ok(
            meant
                .filter_map(|record| record.into_inner().holder)
                .collect::<BTreeSet<_>>(),
        )
    });
    let mut running = Vec::new();
    for holder in holders.buffer_unordered(SIDE_BY_SIDE).try_concat().await? {
        running.extend(
            Some(releases.status(&holder).await?).filter(|release| release.ending.is_none()),
        );
    }
    if let Some(release) = only_one(subject, running)? {
        return Ok(release);
    }
    if wanted == Wanted::Running {
        bail!(
            "no release is running on {subject}. To see what is: {}",
            backend.command("list --running")
        );
    }
    let histories = stream::iter(&functions.0).map(async |((place, function), names)| {
        let history = history_of(journal, place, function).await?.into_iter();
        let meant = history.filter(|entry| is_meant(names, &entry.alias));
        anyhow::Ok(
            meant
                .map(|entry| ((place, function), entry))
                .collect::<Vec<_>>(),
        )
    });
    let mut history = histories
        .buffer_unordered(SIDE_BY_SIDE)
        .try_concat()
        .await?;
    history.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.started));
    // The last release of each alias's name by each resource. Older ones that it has succeeded do not count.
    let (mut latest, mut found, mut read) = (
        BTreeMap::new(),
        BTreeSet::new(),
        BTreeMap::<String, Release>::new(),
    );
    for (function, entry) in history
        .into_iter()
        .filter(|(_, it)| wanted == Wanted::Latest || it.kind == Kind::Release)
    {
        if found.contains(&(function, entry.alias.clone())) {
            continue;
        }
        if !read.contains_key(&entry.release) {
            read.insert(
                entry.release.clone(),
                releases.status(&entry.release).await?,
            );
        }
        let release = &read[&entry.release];
        if wanted == Wanted::Latest {
            return Ok(release.clone());
        }
        if release.ending != Some(Ending::RolledBack) {
            found.insert((function, entry.alias.clone()));
            latest
                .entry((entry.alias, release.owner.clone()))
                .or_insert(entry.release);
        }
    }
    // Taking back staging when production was meant, or only a part of a deployment, would be worse than asking.
    if latest.values().collect::<BTreeSet<_>>().len() > 1 {
        let choices: String = latest
            .iter()
            .map(|((alias, _), id)| format!("\n  {id} moved {alias}: {}", read[id].origin))
            .collect();
        bail!(
            "several releases last moved an alias of {subject}. Write FUNCTION:ALIAS, or an id:{choices}"
        );
    }
    let id = latest
        .into_values()
        .next()
        .with_context(|| format!("no finished release has moved an alias of {subject}"))?;
    Ok(read[&id].clone())
}

fn only_one(subject: &str, mut running: Vec<Release>) -> Result<Option<Release>> {
    if running.len() > 1 {
        bail!(
            "several releases are running on {subject}: {}. Name one",
            ids(running.iter())
        );
    }
    Ok(running.pop())
}

fn ids<'a>(releases: impl Iterator<Item = &'a Release>) -> String {
    releases
        .map(|release| release.id.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}

impl Functions {
    pub fn add(&mut self, place: Place, function: String, alias: Option<String>) {
        let known = self.0.contains_key(&(place.clone(), function.clone()));
        let names = self.0.entry((place, function)).or_default();
        match alias {
            Some(alias) if !known || !names.is_empty() => _ = names.insert(alias),
            Some(_) => {}
            None => names.clear(),
        }
    }

    /// A stack's own functions. If it has none, the aliases that its resources have released.
    pub async fn of_stack(stack: &str, backend: &Backend) -> Result<Self> {
        let (mut functions, home) = (Self::default(), &backend.aws.backend().home);
        for (_, name) in backend.aws.stack_functions(home, stack).await? {
            functions.add(home.clone(), name, None);
        }
        if !functions.0.is_empty() {
            return Ok(functions);
        }
        for release in recent_of_stack(stack, backend).await? {
            let targets = backend
                .releases
                .targets(&release.id, release.targets())
                .await?;
            for change in targets.into_iter().flat_map(|target| target.changes) {
                functions.add(
                    change.alias.place,
                    change.alias.function,
                    Some(change.alias.name),
                );
            }
        }
        if !functions.0.is_empty() {
            return Ok(functions);
        }
        // These are complete, but a viewer may not read them.
        let stack_id = describe(backend.aws.config(), stack)
            .await?
            .stack_id
            .unwrap_or_default();
        for resource in backend.aws.stack_resources(home, stack).await? {
            let owner = Owner {
                stack_id: stack_id.clone(),
                logical_id: resource.logical_id,
            };
            for claim in backend
                .releases
                .journal()
                .list(&keys::claims(&owner))
                .await?
            {
                let alias = claim.into_inner();
                functions.add(alias.place, alias.function, Some(alias.name));
            }
        }
        Ok(functions)
    }
}
