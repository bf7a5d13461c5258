//! Freezing aliases, and lifting a freeze.

use journal::keys;
use model::{Actor, AliasId, AliasRecord, Freeze, FunctionRef, Release};

use super::error::{Result, refuse};
use super::functions::{Aliases, Functions};
use super::handle::Operator;
use crate::locks;

pub struct FrozenAlias {
    pub alias: AliasId,
    /// The freeze that stands.
    pub freeze: Freeze,
    /// A release that began earlier, and may still move the alias.
    pub running: Option<Release>,
}

impl Operator {
    /// Every name is checked first, as a freeze of a misspelt one would protect nothing.
    pub async fn freeze(&self, functions: &Functions, freeze: &Freeze) -> Result<Vec<FrozenAlias>> {
        let mut frozen = Vec::new();
        for alias in self.existing_aliases(functions).await? {
            let set = |record: &mut AliasRecord| {
                record.freeze = Some(freeze.clone());
                record.unfrozen_by = None;
            };
            self.journal().modify(&keys::alias(&alias), set).await?;
            let running = locks::running_holder(self.journal(), &alias).await?;
            frozen.push(FrozenAlias {
                alias,
                freeze: freeze.clone(),
                running: running.filter(|release| !release.is_leaving()),
            });
        }
        Ok(frozen)
    }

    /// Returns the aliases that were frozen.
    pub async fn unfreeze(&self, functions: &Functions, actor: &Actor) -> Result<Vec<AliasId>> {
        let mut unfrozen = Vec::new();
        for (function, aliases) in functions.iter() {
            let span = keys::aliases(&function.place, &function.name);
            for record in self.journal().list(&span).await? {
                let alias = function.alias(&keys::alias_name(&record));
                if record.freeze.is_none() || !aliases.contains(&alias.name) {
                    continue;
                }
                let lift = |record: &mut AliasRecord| {
                    record.freeze = None;
                    record.unfrozen_by = Some(actor.clone());
                };
                self.journal().modify(&keys::alias(&alias), lift).await?;
                unfrozen.push(alias);
            }
        }
        Ok(unfrozen)
    }

    async fn existing_aliases(&self, functions: &Functions) -> Result<Vec<AliasId>> {
        let mut found = Vec::new();
        for (id, aliases) in functions.iter() {
            let function = self
                .aws
                .function(&FunctionRef::named(&id.name), &id.place)
                .await?;
            let listed = function.aliases().await?;
            let mut names: Vec<_> = listed.into_iter().map(|(name, _)| name).collect();
            names.retain(|name| aliases.contains(name));
            if let Aliases::Named(wanted) = aliases
                && let Some(missing) = wanted.iter().find(|wanted| !names.contains(wanted))
            {
                refuse!("{function} has no alias {missing} to freeze, so nothing was frozen");
            }
            if names.is_empty() {
                refuse!("{function} has no alias to freeze, so nothing was frozen");
            }
            found.extend(names.iter().map(|name| id.alias(name)));
        }
        Ok(found)
    }
}
