//! What is live, read from Lambda, beside what the journal expects.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use journal::{Journal, Stored, keys};
use model::{
    Actor, AliasId, AliasRecord, AliasState, Ending, Expected, Failure, Freeze, HistoryEntry, Hold,
    Manifest, Place, Release,
};
use operations::{Aws, Function};
use platform::Fault;

use crate::context::Halt;
use crate::phases::expand;
use crate::{Releases, checks, locks};

/// How far back a function's history is searched for one alias.
const HISTORY: usize = 200;

pub struct AliasStatus {
    pub alias: AliasId,
    /// `None` if it does not exist.
    pub live: Option<AliasState>,
    /// That of its main version. `None` if neither the journal nor Lambda would tell.
    pub code_sha256: Option<String>,
    /// `None` if no release has dealt with it.
    pub expected: Option<Expected>,
    pub running: Option<Release>,
    pub freeze: Option<Freeze>,
    pub unfrozen_by: Option<Actor>,
    pub holds: Vec<Hold>,
}

impl AliasStatus {
    /// Whether someone has moved it since the last release. While one runs, that release watches for this.
    pub fn has_drifted(&self) -> bool {
        let live = self.live.as_ref().map(|live| &live.routing);
        self.running.is_none()
            && self
                .expected
                .as_ref()
                .is_some_and(|it| it.routing.as_ref() != live)
    }
}

/// The aliases of one function that are `named`. With no names, all that it has or is expected to have.
/// It makes one call from the quota that deployments share.
pub async fn status_of(
    aws: &Aws,
    releases: &Releases,
    (place, name): (&Place, &str),
    named: &BTreeSet<String>,
) -> Result<Vec<AliasStatus>, Failure> {
    let read = async {
        let (journal, span) = (releases.journal(), keys::aliases(place, name));
        let function = aws
            .function(&model::FunctionRef::named(name), place)
            .await?;
        let (live, records) = tokio::join!(function.aliases(), journal.list(&span));
        let (mut live, records): (BTreeMap<_, _>, _) = (live?.into_iter().collect(), records?);
        let mut records: BTreeMap<_, _> = records
            .into_iter()
            .map(|it| (keys::alias_name(&it), it.into_inner()))
            .collect();
        let expected = records.iter().filter(|(_, it)| {
            it.holder.is_some() || it.expected.as_ref().is_some_and(|it| it.routing.is_some())
        });
        let all: BTreeSet<_> = live
            .keys()
            .chain(expected.map(|(name, _)| name))
            .cloned()
            .collect();
        let statuses = if named.is_empty() { &all } else { named }
            .iter()
            .map(|alias| {
                let id = AliasId {
                    place: place.clone(),
                    function: name.to_owned(),
                    name: alias.clone(),
                };
                compare(
                    aws,
                    releases,
                    &function,
                    id,
                    live.remove(alias),
                    records.remove(alias),
                )
            });
        try_join_all(statuses.collect::<Vec<_>>()).await
    };
    read.await.map_err(Halt::into_failure)
}

async fn compare(
    aws: &Aws,
    releases: &Releases,
    function: &Function,
    alias: AliasId,
    live: Option<AliasState>,
    record: Option<AliasRecord>,
) -> Result<AliasStatus, Halt> {
    let expected = match &record {
        Some(AliasRecord { expected: None, .. }) => expected_by_history(releases, &alias).await?,
        Some(record) => record.expected.clone(),
        None => None,
    };
    let record = record.unwrap_or_default();
    let running = match &record.holder {
        Some(holder) => locks::running(releases.journal(), holder).await?,
        None => None,
    };
    let mut code_sha256 = None;
    if let Some(version) = live.as_ref().map(|live| &live.routing.version) {
        // A published version never changes, so the journal's word is as good as Lambda's.
        let same = |it: &&Expected| {
            it.routing.as_ref().is_some_and(|it| it.version == *version)
                && version.parse::<u64>().is_ok()
        };
        code_sha256 = match expected
            .as_ref()
            .filter(same)
            .and_then(|expected| expected.code_sha256.clone())
        {
            Some(known) => Some(known),
            None => match function.describe(Some(version)).await {
                // A viewer may not read a function, as that would show its code and its variables.
                Err(error) if error.fault() == Some(Fault::Denied) => None,
                found => Some(found?.code_sha256().to_owned()),
            },
        };
    }
    let freeze = record.freeze_at(aws.clock().now()).cloned();
    Ok(AliasStatus {
        alias,
        live,
        code_sha256,
        expected,
        running,
        freeze,
        unfrozen_by: record.unfrozen_by,
        holds: record.holds,
    })
}

/// A backend of format 1 recorded only what each release meant to do.
async fn expected_by_history(
    releases: &Releases,
    alias: &AliasId,
) -> Result<Option<Expected>, Halt> {
    let history = history_of(releases.journal(), &alias.place, &alias.function).await?;
    let Some(entry) = history.into_iter().find(|entry| entry.alias == alias.name) else {
        return Ok(None);
    };
    let landed = releases.status(&entry.release).await?.ending == Some(Ending::Released);
    Ok(Some(Expected {
        release: entry.release,
        routing: if landed { entry.to } else { entry.from },
        code_sha256: None,
    }))
}

/// A function's recent history, newest first.
pub async fn history_of(
    journal: &Journal,
    place: &Place,
    function: &str,
) -> journal::Result<Vec<HistoryEntry>> {
    Ok(journal
        .list_last(&keys::history(place, function), HISTORY)
        .await?
        .into_iter()
        .map(Stored::into_inner)
        .collect())
}

/// Every alias that a manifest would release.
pub async fn aliases_of(aws: &Aws, manifest: &Manifest) -> Result<Vec<AliasId>, Failure> {
    let list = async {
        let mut aliases = Vec::new();
        for target in expand::places(aws, manifest.fleet.as_ref())
            .await?
            .into_iter()
            .flatten()
        {
            aliases.extend(
                checks::list_changes(aws, manifest, &target.place)
                    .await?
                    .into_iter()
                    .map(|it| it.alias),
            );
        }
        Ok(aliases)
    };
    list.await.map_err(Halt::into_failure)
}
