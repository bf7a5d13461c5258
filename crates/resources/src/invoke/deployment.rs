//! What one Create or Update set out to do. It is recorded before any call, for the requests that follow it.

use std::collections::BTreeSet;

use journal::{Journal, LargeKey, keys};
use model::Place;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::declared::Units;
use super::holders::Holder;
use crate::version_claims::VersionId;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct Deployment {
    pub physical_id: String,
    /// The resource as it was before, unless it had another function or is not on record.
    pub before: Option<Holder>,
    pub units: Units,
    pub places: BTreeSet<Place>,
    /// Those of `places` that the resource did not have before.
    pub joining: BTreeSet<Place>,
    /// It claims these, for a later `delete` or `rollback`.
    pub versions: BTreeSet<VersionId>,
    /// It goes on claiming those of the deployment before it, which its rollback would call.
    pub earlier_versions: BTreeSet<VersionId>,
    /// The requests that may have the resource's latest result, newest first.
    pub results: Vec<String>,
    /// Kept for a replacement, whose rollback is a Delete that does not carry them.
    pub old_properties: Option<Value>,
    /// The requests that have set out to undo it.
    pub undos: Vec<String>,
}

pub(super) fn key(request: &str) -> LargeKey<Deployment> {
    keys::deployment(request)
}

impl Deployment {
    pub fn claims(&self) -> BTreeSet<VersionId> {
        &self.versions | &self.earlier_versions
    }
}

/// Drops the payload that the deployment of `request` has kept, if it has.
pub(crate) async fn forget_properties(journal: &Journal, request: &str) -> journal::Result<()> {
    let key = key(request);
    if let Some(mut deployment) = journal.get_large(&key).await?
        && deployment.old_properties.take().is_some()
    {
        journal.shrink_large(&key, Some(&deployment)).await?;
    }
    Ok(())
}
