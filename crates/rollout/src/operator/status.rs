//! What is live, read from Lambda, beside what the journal expects.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use journal::keys;
use model::{
    Actor, AliasId, AliasRecord, AliasState, Ending, Expected, Freeze, FunctionRef, Hold, Release,
};
use operations::Function;
use platform::Fault;

use super::error::Result;
use super::functions::{Aliases, FunctionId, Functions};
use super::handle::Operator;
use crate::locks;

const SIDE_BY_SIDE: usize = 50;

#[derive(Default)]
pub struct Statuses {
    pub aliases: Vec<AliasStatus>,
    /// Why some functions could not be read.
    pub problems: Vec<String>,
}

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
        let Some(expected) = &self.expected else {
            return false;
        };
        let live = self.live.as_ref().map(|live| &live.routing);
        self.running.is_none() && expected.routing.as_ref() != live
    }
}

impl Operator {
    /// For each function it makes one call from the quota that deployments share.
    pub async fn status(&self, functions: &Functions) -> Result<Statuses> {
        let reads = stream::iter(functions.iter())
            .map(|(function, aliases)| self.status_of(function, aliases))
            .buffered(SIDE_BY_SIDE);
        let mut statuses = Statuses::default();
        for read in reads.collect::<Vec<_>>().await {
            match read {
                Ok(aliases) => statuses.aliases.extend(aliases),
                Err(error) if functions.iter().len() == 1 => return Err(error),
                // One account that is down must not hide the others.
                Err(error) => statuses.problems.push(error.to_string()),
            }
        }
        Ok(statuses)
    }

    async fn status_of(&self, id: &FunctionId, aliases: &Aliases) -> Result<Vec<AliasStatus>> {
        let function = self
            .aws
            .function(&FunctionRef::named(&id.name), &id.place)
            .await?;
        let span = keys::aliases(&id.place, &id.name);
        let (live, records) = tokio::join!(function.aliases(), self.journal().list(&span));
        let mut live: BTreeMap<_, _> = live?.into_iter().collect();
        let mut records: BTreeMap<_, _> = records?
            .into_iter()
            .map(|record| (keys::alias_name(&record), record.into_inner()))
            .collect();
        let names = match aliases {
            Aliases::Named(names) => names.clone(),
            Aliases::All => present_or_expected(&live, &records),
        };
        let reads = names.iter().map(|name| {
            self.compare(
                &function,
                id,
                id.alias(name),
                live.remove(name),
                records.remove(name),
            )
        });
        try_join_all(reads.collect::<Vec<_>>()).await
    }

    async fn compare(
        &self,
        function: &Function,
        id: &FunctionId,
        alias: AliasId,
        live: Option<AliasState>,
        record: Option<AliasRecord>,
    ) -> Result<AliasStatus> {
        let expected = match &record {
            Some(AliasRecord { expected: None, .. }) => {
                self.expected_by_history(id, &alias).await?
            }
            Some(record) => record.expected.clone(),
            None => None,
        };
        let record = record.unwrap_or_default();
        let running = match &record.holder {
            Some(holder) => locks::running(self.journal(), holder).await?,
            None => None,
        };
        let code_sha256 = match &live {
            Some(live) => code_of(function, &live.routing.version, expected.as_ref()).await?,
            None => None,
        };
        Ok(AliasStatus {
            alias,
            live,
            code_sha256,
            expected,
            running,
            freeze: record.freeze_at(self.now()).cloned(),
            unfrozen_by: record.unfrozen_by,
            holds: record.holds,
        })
    }

    /// For a record that does not say where its last release left the alias.
    async fn expected_by_history(
        &self,
        id: &FunctionId,
        alias: &AliasId,
    ) -> Result<Option<Expected>> {
        let only = Aliases::Named(BTreeSet::from([alias.name.clone()]));
        let Some(entry) = self.entries_of(id, &only, 1).await?.pop() else {
            return Ok(None);
        };
        let release = self.releases.status(&entry.release).await?;
        let landed = release.ending == Some(Ending::Released);
        Ok(Some(Expected {
            release: entry.release,
            routing: if landed { entry.to } else { entry.from },
            code_sha256: None,
            version_description: None,
        }))
    }
}

fn present_or_expected(
    live: &BTreeMap<String, AliasState>,
    records: &BTreeMap<String, AliasRecord>,
) -> BTreeSet<String> {
    let mut names: BTreeSet<_> = live.keys().cloned().collect();
    for (name, record) in records {
        let expected = record.expected.as_ref();
        if record.holder.is_some() || expected.is_some_and(|expected| expected.routing.is_some()) {
            names.insert(name.clone());
        }
    }
    names
}

async fn code_of(
    function: &Function,
    version: &str,
    expected: Option<&Expected>,
) -> Result<Option<String>> {
    // A published version never changes, so the journal's word is as good as Lambda's.
    if let Some(expected) = expected
        && let Some(routing) = &expected.routing
        && routing.version == version
        && version.parse::<u64>().is_ok()
        && expected.code_sha256.is_some()
    {
        return Ok(expected.code_sha256.clone());
    }
    match function.describe(Some(version)).await {
        // A viewer may not read a function, as that would show its code and its variables.
        Err(error) if error.fault() == Some(Fault::Denied) => Ok(None),
        found => Ok(Some(found?.code_sha256().to_owned())),
    }
}
