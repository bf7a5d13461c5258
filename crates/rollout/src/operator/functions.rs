//! Which functions and aliases a person means by names, a stack or a manifest.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Stored, keys};
use model::{AliasId, AliasRecord, FunctionRef, Kind, Manifest, Owner, Place, Release, StackId};
use operations::Function;

use super::error::{Error, Result, refuse};
use super::handle::Operator;
use crate::phases::expand;
use crate::{Listing, checks};

const SIDE_BY_SIDE: usize = 25;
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
    pub fn of(alias: &AliasId) -> Self {
        Self {
            place: alias.place.clone(),
            name: alias.function.clone(),
        }
    }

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
        self.add(FunctionId::of(&alias), Some(alias.name));
    }
}

impl Operator {
    /// What a person wrote as `FUNCTION[:ALIAS]`. A plain name means every function of that name that this backend has
    /// released, or else the one in the backend's own account and Region.
    pub async fn functions_named(&self, named: &str) -> Result<Functions> {
        let (function, alias) = manifest::parse_function(named).map_err(Error::Refused)?;
        let mut places = BTreeSet::new();
        if function.is_plain_name() {
            places = self.places_of(&function.name).await?;
        }
        if places.is_empty() {
            places.insert(self.aws.backend().locate(&function, self.home())?);
        }
        let mut functions = Functions::default();
        for place in places {
            let name = function.name.clone();
            functions.add(FunctionId { place, name }, alias.clone());
        }
        Ok(functions)
    }

    /// Each of `keys` is a function's name, or its key in one of the latest releases.
    pub(super) async fn functions_by_key(&self, keys: &[String]) -> Result<Functions> {
        let mut functions = Functions::default();
        for key in keys {
            let mut found = self.functions_named(key).await?;
            if self.records(&found).await?.is_empty() {
                found = self.functions_recently_keyed(key).await?;
            }
            functions.merge(found);
        }
        Ok(functions)
    }

    /// Refuses a key that has stood for several functions, as keys are unique only within one manifest.
    async fn functions_recently_keyed(&self, key: &str) -> Result<Functions> {
        let mut functions = Functions::default();
        for release in self.releases.list(Listing::Newest(SEARCHED)).await? {
            let Some(first) = self.journal().get(&keys::target(&release.id, 0)).await? else {
                continue;
            };
            for change in first.into_inner().changes {
                if change.key == key {
                    functions.add_alias(change.alias);
                }
            }
        }
        let names: BTreeSet<_> = functions
            .0
            .keys()
            .map(|function| function.name.as_str())
            .collect();
        let key = text::one_line(key);
        match Vec::from_iter(names)[..] {
            [] => refuse!(
                "no recent release has a function {key}. See: {}",
                self.command("list")
            ),
            [_] => Ok(functions),
            ref several => refuse!(
                "the key {key} has stood for {}. Give the function's name",
                several.join(" and ")
            ),
        }
    }

    /// How a command names `alias` and no namesake of it.
    pub(super) async fn argument(&self, alias: &AliasId) -> Result<String> {
        let places = self.places_of(&alias.function).await?;
        let is_meant = places.contains(&alias.place) || alias.place == *self.home();
        if is_meant && places.iter().all(|place| *place == alias.place) {
            Ok(format!("{}:{}", alias.function, alias.name))
        } else {
            Ok(self.aws.backend().alias_arn(alias))
        }
    }

    /// Where this backend has released a function of that name.
    async fn places_of(&self, name: &str) -> Result<BTreeSet<Place>> {
        let listed = keys::places(name);
        let at_home = keys::aliases(self.home(), name);
        let (listed, at_home) = tokio::try_join!(
            self.journal().list(&listed),
            self.journal().list_first(&at_home, 1)
        )?;
        let mut places: BTreeSet<_> = listed.into_iter().map(Stored::into_inner).collect();
        if !at_home.is_empty() {
            places.insert(self.home().clone());
        }
        Ok(places)
    }

    pub(super) async fn function(&self, id: &FunctionId) -> operations::Result<Function> {
        self.aws
            .function(&FunctionRef::named(&id.name), &id.place)
            .await
    }

    /// The records that there are of these aliases.
    pub(super) async fn records(
        &self,
        functions: &Functions,
    ) -> Result<Vec<(AliasId, AliasRecord)>> {
        let reads = stream::iter(functions.iter()).map(async |(function, aliases)| {
            let mut meant = Vec::new();
            for (name, record) in self.records_of(function).await? {
                if aliases.contains(&name) {
                    meant.push((function.alias(&name), record));
                }
            }
            Ok(meant)
        });
        reads.buffered(SIDE_BY_SIDE).try_concat().await
    }

    /// By the alias's name.
    pub(super) async fn records_of(
        &self,
        function: &FunctionId,
    ) -> Result<BTreeMap<String, AliasRecord>> {
        let span = keys::aliases(&function.place, &function.name);
        let mut records = BTreeMap::new();
        for record in self.journal().list(&span).await? {
            records.insert(keys::alias_name(&record), record.into_inner());
        }
        Ok(records)
    }

    pub(super) async fn record_of(&self, alias: &AliasId) -> Result<AliasRecord> {
        let record = self.journal().get(&keys::alias(alias)).await?;
        Ok(record.map(Stored::into_inner).unwrap_or_default())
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
        let places = expand::places(&self.aws, manifest.fleet.as_ref()).await?;
        for target in places.waves.into_iter().flatten() {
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
    let name = StackId::name_in(&owner.stack_id);
    release.kind != Kind::Invoke && (owner.stack_id == stack || name == stack)
}

/// Whether a release has the alias, or has left it in place.
pub(super) fn is_in_use(record: &AliasRecord) -> bool {
    let expected = record.expected.as_ref();
    record.holder.is_some() || expected.is_some_and(|expected| expected.routing.is_some())
}
