//! A resource's record that it needs a version. Pruning spares a version that is claimed.
//!
//! Lambda hands the same version to all who publish an unchanged function. So `VersionDeletionPolicy: Delete` deletes a
//! version only if a resource is known to have made it, and only with its last claim.

use journal::{Journal, Key, keys};
use model::{FunctionRef, Owner, Place, VersionRecord};
use operations::Aws;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct VersionId {
    pub place: Place,
    pub function: String,
    pub number: u64,
}

/// What becomes of a version when its last claim goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Policy {
    Retain,
    Delete,
}

pub(crate) struct Claimant<'a> {
    pub aws: &'a Aws,
    pub journal: &'a Journal,
    pub owner: Owner,
}

impl VersionId {
    fn key(&self) -> Key<VersionRecord> {
        keys::version(&self.place, &self.function, self.number)
    }
}

impl Claimant<'_> {
    /// `made_it`: the claimant has proved that it published the version, and means to delete it.
    pub async fn claim(&self, version: &VersionId, made_it: bool) -> journal::Result<()> {
        let claim = |record: &mut VersionRecord| {
            record.claims.insert(self.owner.clone());
            record.made_by_resource |= made_it;
        };
        self.journal.modify(&version.key(), claim).await
    }

    /// Drops the claim. The record keeps `made_by_resource` until the version is dealt with, so this can be retried.
    pub async fn let_go(&self, version: &VersionId, policy: Policy) -> Result<(), Problem> {
        let key = version.key();
        let unclaim = |record: &mut VersionRecord| {
            record.claims.remove(&self.owner);
            record.made_by_resource && record.claims.is_empty()
        };
        let may_go = self.journal.modify(&key, unclaim).await?;
        if !may_go {
            return Ok(());
        }
        if policy == Policy::Delete {
            let deleted = self.delete_if_unused(version).await?;
            tracing::info!(
                function = version.function,
                version = version.number,
                deleted,
                "let go of the version"
            );
        }
        // A version that was spared existed before any resource that claims it later.
        let disown = |record: &mut VersionRecord| {
            if record.claims.is_empty() {
                record.made_by_resource = false;
            }
        };
        Ok(self.journal.modify(&key, disown).await?)
    }

    async fn delete_if_unused(&self, version: &VersionId) -> Result<bool, Problem> {
        let VersionId {
            place,
            function: name,
            number,
        } = version;
        let is_needed = async || {
            let spared = rollout::spared_versions(self.journal, place, name).await?;
            Ok(spared.is_none_or(|spared| spared.contains(number)))
        };
        let function = self.aws.function(&FunctionRef::named(name), place).await?;
        if function.is_serving(*number).await? {
            return Ok(false);
        }
        function.delete_version(*number, is_needed).await
    }
}
