//! The finished releases that set out to move a function's aliases.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{AliasId, Ending, HistoryEntry, Kind, Release};
use platform::Fault;

use super::error::{Error, Result, refuse};
use super::functions::{Aliases, FunctionId, Functions};
use super::handle::Operator;

const SIDE_BY_SIDE: usize = 25;
/// How many entries are read first. An alias that moves seldom may lie far behind those of its siblings.
const FIRST_READ: usize = 20;

/// How many of an alias's own entries are searched.
const SEARCHED: usize = 200;

/// One release's dealings with one alias.
pub struct Move {
    pub alias: AliasId,
    pub entry: HistoryEntry,
    pub release: Release,
}

impl Operator {
    /// Newest first. Refuses a function that has no history and does not exist.
    pub async fn history(&self, functions: &Functions, limit: usize) -> Result<Vec<Move>> {
        let moves = self.moves_of(functions, limit).await?;
        if moves.is_empty() {
            for (function, _) in functions.iter() {
                self.check_exists(function).await?;
            }
        }
        Ok(moves)
    }

    /// The newest `limit` of them all, newest first.
    pub(super) async fn moves_of(&self, functions: &Functions, limit: usize) -> Result<Vec<Move>> {
        let reads = stream::iter(functions.iter()).map(async |(function, aliases)| {
            let entries = self.entries_of(function, aliases, limit).await?;
            let with_alias = |entry: HistoryEntry| (function.alias(&entry.alias), entry);
            Ok::<Vec<_>, Error>(entries.into_iter().map(with_alias).collect())
        });
        let mut entries = reads.buffered(SIDE_BY_SIDE).try_concat().await?;
        entries.sort_by_key(|(_, entry)| Reverse(entry.started));
        entries.truncate(limit);
        let reads = stream::iter(entries).map(async |(alias, entry)| {
            let release = self.releases.status(&entry.release).await?;
            Ok(Move {
                alias,
                entry,
                release,
            })
        });
        reads.buffered(SIDE_BY_SIDE).try_collect().await
    }

    /// The last release that set out to move `alias`, not counting a rollback that was refused.
    pub(super) async fn last_move(&self, alias: &AliasId) -> Result<Option<Move>> {
        let counts =
            |release: &Release| release.kind == Kind::Release || release.failure().is_none();
        self.find_move(alias, |_| true, counts).await
    }

    /// The last release that landed `alias` on `version`. With a `kind`, the last of that kind.
    pub(super) async fn last_move_to(
        &self,
        alias: &AliasId,
        version: &str,
        kind: Option<Kind>,
    ) -> Result<Option<Move>> {
        let leads_there = |entry: &HistoryEntry| {
            let is_there = entry.to.as_ref().is_some_and(|to| to.version == version);
            is_there && kind.is_none_or(|kind| kind == entry.kind)
        };
        let has_landed = |release: &Release| release.ending == Some(Ending::Released);
        self.find_move(alias, leads_there, has_landed).await
    }

    async fn find_move(
        &self,
        alias: &AliasId,
        entry_fits: impl Fn(&HistoryEntry) -> bool,
        release_fits: impl Fn(&Release) -> bool,
    ) -> Result<Option<Move>> {
        let function = FunctionId::of(alias);
        let only = Aliases::Named(BTreeSet::from([alias.name.clone()]));
        // It is nearly always the very last.
        for limit in [1, SEARCHED] {
            let entries = self.entries_of(&function, &only, limit).await?;
            if entries.is_empty() {
                break;
            }
            for entry in entries.into_iter().filter(&entry_fits) {
                let release = self.releases.status(&entry.release).await?;
                if release_fits(&release) {
                    let alias = alias.clone();
                    return Ok(Some(Move {
                        alias,
                        entry,
                        release,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// The newest `limit` entries of these aliases, however many others lie between them.
    async fn entries_of(
        &self,
        function: &FunctionId,
        aliases: &Aliases,
        limit: usize,
    ) -> Result<Vec<HistoryEntry>> {
        let span = keys::history(&function.place, &function.name);
        let mut wanted = limit.max(FIRST_READ);
        loop {
            let read = self.journal().list_last(&span, wanted).await?;
            let is_all = read.len() < wanted;
            let entries: Vec<_> = read
                .into_iter()
                .map(|entry| entry.into_inner())
                .filter(|entry| aliases.contains(&entry.alias))
                .take(limit)
                .collect();
            if is_all || entries.len() == limit {
                return Ok(entries);
            }
            wanted = wanted.saturating_mul(8);
        }
    }

    /// A caller who may not ask Lambda still gets the journal's answer.
    async fn check_exists(&self, function: &FunctionId) -> Result<()> {
        let FunctionId { place, name } = function;
        let listed = async { self.function(function).await?.aliases().await };
        match listed.await {
            Err(error) if error.fault() == Some(Fault::NotFound) => {
                refuse!("there is no function {name} in {place}")
            }
            _ => Ok(()),
        }
    }
}
