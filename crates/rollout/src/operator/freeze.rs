//! Freezing aliases, and lifting a freeze or a hold.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{Actor, AliasId, AliasRecord, Freeze, Hold, Release};
use platform::Fault;

use super::error::{Error, Result, refuse};
use super::functions::{Aliases, FunctionId, Functions, is_in_use};
use super::handle::Operator;
use crate::locks;

const SIDE_BY_SIDE: usize = 25;

pub struct FrozenAlias {
    pub alias: AliasId,
    /// The freeze that stands, which is an earlier one if that lasts longer.
    pub freeze: Freeze,
    /// A release that began earlier, and may still move the alias.
    pub running: Option<Release>,
}

pub struct Unheld {
    pub alias: AliasId,
    pub holds: Vec<Hold>,
}

impl Operator {
    /// The aliases that there are among `functions`. Refuses if there is none, as freezing a misspelt name would
    /// protect nothing. `subject` is how the person named them.
    pub async fn aliases_to_freeze(
        &self,
        functions: &Functions,
        subject: &str,
    ) -> Result<BTreeSet<AliasId>> {
        let reads = stream::iter(functions.iter())
            .map(|(function, aliases)| self.existing(function, aliases));
        let found: BTreeSet<_> = reads.buffered(SIDE_BY_SIDE).try_concat().await?;
        if !found.is_empty() {
            return Ok(found);
        }
        if let Some((function, Aliases::Named(names))) = functions.iter().next()
            && let Some(name) = names.first()
        {
            refuse!(
                "{} has no alias {name} to freeze, so nothing was frozen",
                function.name
            );
        }
        refuse!("{subject} has no alias to freeze, so nothing was frozen")
    }

    pub async fn freeze(
        &self,
        aliases: BTreeSet<AliasId>,
        freeze: &Freeze,
    ) -> Result<Vec<FrozenAlias>> {
        let writes = stream::iter(aliases).map(|alias| self.freeze_one(alias, freeze));
        writes.buffered(SIDE_BY_SIDE).try_collect().await
    }

    /// Returns the aliases that were frozen.
    pub async fn unfreeze(&self, functions: &Functions, actor: &Actor) -> Result<Vec<AliasId>> {
        let mut unfrozen = Vec::new();
        for (alias, record) in self.records(functions).await? {
            if record.freeze.is_none() {
                continue;
            }
            let lift = |record: &mut AliasRecord| {
                record.freeze = None;
                record.unfrozen_by = Some(actor.clone());
            };
            self.journal().modify(&keys::alias(&alias), lift).await?;
            unfrozen.push(alias);
        }
        Ok(unfrozen)
    }

    /// Returns the aliases that had holds.
    pub async fn unhold(&self, functions: &Functions, actor: &Actor) -> Result<Vec<Unheld>> {
        let mut unheld = Vec::new();
        for (alias, record) in self.records(functions).await? {
            if record.holds.is_empty() {
                continue;
            }
            let lift = |record: &mut AliasRecord| _ = record.unhold(actor);
            self.journal().modify(&keys::alias(&alias), lift).await?;
            let holds = record.holds;
            unheld.push(Unheld { alias, holds });
        }
        Ok(unheld)
    }

    /// Why new code on a function's `$LATEST` would break a freeze, if it would.
    pub async fn frozen_on_latest(&self, id: &FunctionId) -> Result<Option<String>> {
        for (name, record) in self.records_of(id).await? {
            let Some(freeze) = record.freeze_at(self.now()) else {
                continue;
            };
            let function = self.function(id).await?;
            let alias = function.alias(&name).await?;
            if alias.is_some_and(|alias| alias.routing.uses("$LATEST")) {
                let unfreeze = self.command(&format!(
                    "unfreeze {}",
                    self.argument(&id.alias(&name)).await?
                ));
                return Ok(Some(format!(
                    "{function}: an upload would change what alias {name} runs, as it points at $LATEST, \
                     and it is {freeze}. To lift that: {unfreeze}"
                )));
            }
        }
        Ok(None)
    }

    async fn freeze_one(&self, alias: AliasId, wanted: &Freeze) -> Result<FrozenAlias> {
        let set = |record: &mut AliasRecord| {
            let standing = match record.freeze.take() {
                Some(earlier) if outlasts(&earlier, wanted) => earlier,
                Some(_) | None => wanted.clone(),
            };
            record.freeze = Some(standing.clone());
            record.unfrozen_by = None;
            standing
        };
        let freeze = self.journal().modify(&keys::alias(&alias), set).await?;
        let running = locks::running_holder(self.journal(), &alias).await?;
        Ok(FrozenAlias {
            alias,
            freeze,
            running: running.filter(|release| !release.is_leaving()),
        })
    }

    /// A freeze lies in the journal alone, so an account that cannot be reached is frozen by what that knows of it.
    async fn existing(&self, id: &FunctionId, aliases: &Aliases) -> Result<BTreeSet<AliasId>> {
        let records = self.records_of(id).await?;
        let listed = async { self.function(id).await?.aliases().await };
        let names: Vec<_> = match listed.await {
            Ok(listed) => listed.into_iter().map(|(name, _)| name).collect(),
            Err(error) if records.is_empty() => return Err(Error::from(error)),
            Err(error) if error.fault() == Some(Fault::NotFound) => Vec::new(),
            Err(_) => {
                let known = records.into_iter().filter(|(_, record)| is_in_use(record));
                known.map(|(name, _)| name).collect()
            }
        };
        let meant = names.iter().filter(|name| aliases.contains(name));
        Ok(meant.map(|name| id.alias(name)).collect())
    }
}

fn outlasts(earlier: &Freeze, later: &Freeze) -> bool {
    match (earlier.until, later.until) {
        (_, None) => false,
        (None, Some(_)) => true,
        (Some(earlier), Some(later)) => earlier > later,
    }
}
