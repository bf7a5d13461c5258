//! What is live, read from Lambda, beside what the journal expects.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use model::{AliasId, AliasRecord, AliasState, Expected, Freeze, Release, Routing, Suspicion};
use operations::{Function, Version};
use platform::Fault;

use super::error::{Result, refuse};
use super::functions::{Aliases, FunctionId, Functions, is_in_use};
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
    pub function_is_deleted: bool,
    /// Those of its main version. `None` if neither the journal nor Lambda would tell.
    pub code_sha256: Option<String>,
    pub version_description: Option<String>,
    /// How `$LATEST` differs from its main version. `None` if the caller may not read the function.
    pub unreleased: Option<Vec<String>>,
    /// The release that put its main version there, if one did.
    pub placed_by: Option<Release>,
    pub running: Option<Release>,
    /// The freeze that is in force.
    pub freeze: Option<Freeze>,
    pub record: AliasRecord,
}

impl AliasStatus {
    /// The judge's doubt about the live version.
    pub fn suspicion(&self) -> Option<&Suspicion> {
        let live = self.live.as_ref()?;
        let suspicion = self.record.suspect.as_ref();
        suspicion.filter(|suspicion| live.routing.uses(&suspicion.version))
    }

    /// Whether someone has moved it since the last release. While one runs, that release watches for this.
    pub fn has_drifted(&self) -> bool {
        let Some(expected) = &self.record.expected else {
            return false;
        };
        let live = self.live.as_ref().map(|live| &live.routing);
        self.running.is_none() && !self.function_is_deleted && expected.routing.as_ref() != live
    }
}

impl Operator {
    /// For each function it makes one call from the quota that deployments share.
    pub async fn status(&self, functions: &Functions) -> Result<Statuses> {
        let reader = Reader {
            operator: self,
            is_viewer: Cell::new(false),
        };
        let reads = stream::iter(functions.iter())
            .map(|(function, aliases)| reader.function(function, aliases))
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
}

struct Reader<'a> {
    operator: &'a Operator,
    /// A viewer may not read a function, as that would show its code and its variables. One denial tells.
    is_viewer: Cell<bool>,
}

impl Reader<'_> {
    async fn function(&self, id: &FunctionId, aliases: &Aliases) -> Result<Vec<AliasStatus>> {
        let function = self.operator.function(id).await?;
        let (listed, records) = tokio::join!(function.aliases(), self.operator.records_of(id));
        let mut records = records?;
        let mut is_deleted = false;
        let mut live = BTreeMap::new();
        match listed {
            Ok(listed) => live.extend(listed),
            Err(error) if error.fault() != Some(Fault::NotFound) => return Err(error.into()),
            Err(_) if records.is_empty() => {
                refuse!("there is no function {} in {}", id.name, id.place)
            }
            Err(_) => is_deleted = true,
        }
        let names = match aliases {
            Aliases::Named(names) => names.clone(),
            Aliases::All if is_deleted => records.keys().cloned().collect(),
            Aliases::All => present_or_expected(&live, &records),
        };
        let mut deployed = None;
        if !live.is_empty() {
            deployed = self.describe(&function, None).await?;
        }
        let mut reads = Vec::new();
        for name in names {
            let record = records.remove(&name).unwrap_or_default();
            let status = AliasStatus {
                alias: id.alias(&name),
                live: live.remove(&name),
                function_is_deleted: is_deleted,
                code_sha256: None,
                version_description: None,
                unreleased: None,
                placed_by: None,
                running: None,
                freeze: record.freeze_at(self.operator.now()).cloned(),
                record,
            };
            reads.push(self.complete(status, &function, deployed.as_ref()));
        }
        try_join_all(reads).await
    }

    async fn complete(
        &self,
        mut status: AliasStatus,
        function: &Function,
        deployed: Option<&Version>,
    ) -> Result<AliasStatus> {
        if let Some(holder) = &status.record.holder {
            status.running = locks::running(self.operator.journal(), holder).await?;
        }
        let Some(routing) = status.live.as_ref().map(|live| live.routing.clone()) else {
            return Ok(status);
        };
        if let Some(version) = self.describe(function, Some(&routing.version)).await? {
            status.code_sha256 = Some(version.code_sha256().to_owned());
            status.version_description = Some(version.description().to_owned());
            status.unreleased = deployed.map(|deployed| deployed.differences(&version));
        }
        if let Some(expected) = &status.record.expected
            && is_on_published_version_of(expected, &routing)
        {
            status.code_sha256 = status.code_sha256.or(expected.code_sha256.clone());
            status.version_description = status
                .version_description
                .or(expected.version_description.clone());
            let placing = self
                .operator
                .last_move_to(&status.alias, &routing.version, None)
                .await?;
            status.placed_by = placing.map(|placing| placing.release);
        }
        Ok(status)
    }

    async fn describe(
        &self,
        function: &Function,
        version: Option<&str>,
    ) -> Result<Option<Version>> {
        if self.is_viewer.get() {
            return Ok(None);
        }
        match function.describe(version).await {
            Err(error) if error.fault() == Some(Fault::Denied) => {
                self.is_viewer.set(true);
                Ok(None)
            }
            found => Ok(Some(found?)),
        }
    }
}

/// A published version never changes, so the journal's word on it is as good as Lambda's.
fn is_on_published_version_of(expected: &Expected, live: &Routing) -> bool {
    let left_on = expected.routing.as_ref().map(|routing| &routing.version);
    left_on == Some(&live.version) && live.version.parse::<u64>().is_ok()
}

fn present_or_expected(
    live: &BTreeMap<String, AliasState>,
    records: &BTreeMap<String, AliasRecord>,
) -> BTreeSet<String> {
    let mut names: BTreeSet<_> = live.keys().cloned().collect();
    for (name, record) in records {
        if is_in_use(record) {
            names.insert(name.clone());
        }
    }
    names
}
