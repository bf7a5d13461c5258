//! Which functions and aliases a person means by names, a stack or a manifest.

use std::collections::{BTreeMap, BTreeSet};

use journal::keys;
use model::{AliasId, Kind, Manifest, Owner, Place, Release};

use super::error::{Error, Result};
use super::handle::Operator;
use crate::phases::expand;
use crate::{Listing, checks};

/// How many of the latest releases are searched for a stack's own.
const SEARCHED: usize = 100;
/// With nothing named, the aliases of this many releases are meant, and of this many targets of each.
const RECENT: u32 = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FunctionId {
    pub place: Place,
    pub name: String,
}

/// Functions, each with the aliases that are meant.
#[derive(Default)]
pub struct Functions(BTreeMap<FunctionId, Aliases>);

pub(super) enum Aliases {
    All,
    Named(BTreeSet<String>),
}

impl FunctionId {
    pub(super) fn alias(&self, name: &str) -> AliasId {
        AliasId {
            place: self.place.clone(),
            function: self.name.clone(),
            name: name.to_owned(),
        }
    }
}

impl Aliases {
    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Named(names) => names.contains(name),
        }
    }
}

impl Functions {
    pub fn merge(&mut self, other: Self) {
        for (function, aliases) in other.0 {
            match aliases {
                Aliases::All => self.add(function, None),
                Aliases::Named(names) => {
                    for name in names {
                        self.add(function.clone(), Some(name));
                    }
                }
            }
        }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (&FunctionId, &Aliases)> {
        self.0.iter()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With no `alias`, all of the function's are meant.
    pub(super) fn add(&mut self, function: FunctionId, alias: Option<String>) {
        let none_yet = Aliases::Named(BTreeSet::new());
        let aliases = self.0.entry(function).or_insert(none_yet);
        match (aliases, alias) {
            (aliases, None) => *aliases = Aliases::All,
            (Aliases::Named(names), Some(alias)) => _ = names.insert(alias),
            (Aliases::All, Some(_)) => {}
        }
    }

    fn add_alias(&mut self, alias: AliasId) {
        let function = FunctionId {
            place: alias.place,
            name: alias.function,
        };
        self.add(function, Some(alias.name));
    }
}

impl Operator {
    /// What a person wrote as `FUNCTION[:ALIAS]`.
    pub async fn functions_named(&self, named: &str) -> Result<Functions> {
        let (function, alias) = manifest::parse_function(named).map_err(Error::Refused)?;
        let function = FunctionId {
            place: self.aws.backend().locate(&function, self.home())?,
            name: function.name,
        };
        let mut functions = Functions::default();
        functions.add(function, alias);
        Ok(functions)
    }

    /// A stack's own functions. If it has none, the aliases that its resources have released.
    pub async fn functions_of_stack(&self, stack: &str) -> Result<Functions> {
        let mut functions = Functions::default();
        for (_, name) in self.aws.stack_functions(self.home(), stack).await? {
            let place = self.home().clone();
            functions.add(FunctionId { place, name }, None);
        }
        if !functions.is_empty() {
            return Ok(functions);
        }
        for release in self.recent_releases_of(stack).await? {
            let targets = self
                .releases
                .targets(&release.id, release.targets())
                .await?;
            for change in targets.into_iter().flat_map(|target| target.changes) {
                functions.add_alias(change.alias);
            }
        }
        if !functions.is_empty() {
            return Ok(functions);
        }
        // Claims are complete, but a viewer may not read them.
        self.aliases_claimed_by(stack).await
    }

    /// Every alias that a manifest would release.
    pub async fn functions_of_manifest(&self, manifest: &Manifest) -> Result<Functions> {
        let mut functions = Functions::default();
        let waves = expand::places(&self.aws, manifest.fleet.as_ref()).await?;
        for target in waves.into_iter().flatten() {
            for change in checks::list_changes(&self.aws, manifest, &target.place).await? {
                functions.add_alias(change.alias);
            }
        }
        Ok(functions)
    }

    /// The aliases of the latest releases, but for those that a resource has deleted since.
    pub async fn functions_recently_released(&self) -> Result<Functions> {
        let mut functions = Functions::default();
        let mut removed = BTreeSet::new();
        for release in self.releases.list(Listing::Newest(RECENT as usize)).await? {
            let first = 0..release.targets().end.min(RECENT);
            let targets = self.releases.targets(&release.id, first).await?;
            for change in targets.into_iter().flat_map(|target| target.changes) {
                if release.kind == Kind::Remove {
                    removed.insert(change.alias);
                } else if change.last_seen().is_some() && !removed.contains(&change.alias) {
                    functions.add_alias(change.alias);
                }
            }
        }
        Ok(functions)
    }

    /// Those of the backend's latest releases that the stack started, newest first.
    pub(super) async fn recent_releases_of(&self, stack: &str) -> Result<Vec<Release>> {
        let mut recent = self.releases.list(Listing::Newest(SEARCHED)).await?;
        recent.retain(|release| is_started_by(stack, release));
        Ok(recent)
    }

    async fn aliases_claimed_by(&self, stack: &str) -> Result<Functions> {
        let mut functions = Functions::default();
        let found = operations::describe_stack(self.aws.config(), stack).await;
        let found =
            found.map_err(|error| Error::Refused(format!("cannot read stack {stack}: {error}")))?;
        let stack_id = found.and_then(|found| found.stack_id).unwrap_or_default();
        for resource in self.aws.stack_resources(self.home(), stack).await? {
            let owner = Owner {
                stack_id: stack_id.clone(),
                logical_id: resource.logical_id,
            };
            for claim in self.journal().list(&keys::claims(&owner)).await? {
                functions.add_alias(claim.into_inner());
            }
        }
        Ok(functions)
    }
}

/// `stack` is a name or an id.
pub(super) fn is_started_by(stack: &str, release: &Release) -> bool {
    let Some(owner) = &release.owner else {
        return false;
    };
    let name = owner.stack_id.split('/').nth(1);
    release.kind != Kind::Invoke && (owner.stack_id == stack || name == Some(stack))
}
