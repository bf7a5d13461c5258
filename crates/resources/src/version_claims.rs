//! `VersionDeletionPolicy: Delete`. Lambda hands the same version to all who publish an unchanged function, so a
//! version goes only if a resource is known to have made it, and only with its last claim.

use journal::{Journal, Key, keys};
use model::{FunctionRef, Owner, VersionRecord};
use operations::{Aws, Published};

use crate::admission::Problem;

pub(crate) struct Claimant<'a> {
    pub aws: &'a Aws,
    pub journal: &'a Journal,
    pub owner: Owner,
}

impl Claimant<'_> {
    pub async fn claim(
        &self,
        function: &FunctionRef,
        published: &Published,
    ) -> journal::Result<()> {
        let Some(version) = published.version.number() else {
            return Ok(());
        };
        let claim = |record: &mut VersionRecord| {
            record.claims.insert(self.owner.clone());
            record.made_by_resource |= published.proven_new;
        };
        self.journal
            .modify(&self.key(function, version), claim)
            .await
    }

    /// Drops the claim. The record keeps `made_by_resource` until the version is dealt with, so this can be retried.
    pub async fn let_go(&self, function: &FunctionRef, version: u64) -> Result<(), Problem> {
        let key = self.key(function, version);
        let unclaim = |record: &mut VersionRecord| {
            record.claims.remove(&self.owner);
            record.made_by_resource && record.claims.is_empty()
        };
        if !self.journal.modify(&key, unclaim).await? {
            return Ok(());
        }
        let deleted = self.delete_if_unused(function, version).await?;
        tracing::info!(
            function = function.name,
            version,
            deleted,
            "let go of the version"
        );
        // A version that was spared existed before any resource that claims it later.
        let disown =
            |record: &mut VersionRecord| record.made_by_resource &= !record.claims.is_empty();
        Ok(self.journal.modify(&key, disown).await?)
    }

    async fn delete_if_unused(
        &self,
        function: &FunctionRef,
        version: u64,
    ) -> Result<bool, Problem> {
        let home = &self.aws.backend().home;
        let (place, name) = (function.place(home), &function.name);
        let is_needed = async || {
            let spared = rollout::spared_versions(self.journal, &place, name).await?;
            Ok(spared.is_none_or(|spared| spared.contains(&version)))
        };
        let function = self.aws.function(function, home).await?;
        if function.is_serving(version).await? {
            return Ok(false);
        }
        function.delete_version(version, is_needed).await
    }

    fn key(&self, function: &FunctionRef, version: u64) -> Key<VersionRecord> {
        keys::version(
            &function.place(&self.aws.backend().home),
            &function.name,
            version,
        )
    }
}
