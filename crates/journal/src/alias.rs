//! What is kept for each function, across releases.

use std::collections::BTreeSet;

use jiff::Timestamp;
use model::{Place, Routing};
use serde::{Deserialize, Serialize};

use crate::{Journal, Kind, Owner, Result, keys};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct AliasRecord {
    /// The lock: the one release that may write the alias.
    pub holder: Option<String>,
    /// The resources that manage the alias.
    pub claims: BTreeSet<Owner>,
    /// Only such an alias is deleted with its last claim.
    pub created_by_resource: bool,
    /// Where it pointed before its last move. Lambda follows a move with a lag, and a rollback goes there.
    pub left: Option<Routing>,
}

/// One release's dealings with one alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct HistoryEntry {
    pub release: String,
    pub kind: Kind,
    pub started: Timestamp,
    pub alias: String,
    /// `None`: there was no alias.
    pub from: Option<Routing>,
    /// Where the release meant to leave it, whatever its ending. `None`: deleted.
    pub to: Option<Routing>,
}

/// Kept for `VersionDeletionPolicy: Delete` alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct VersionRecord {
    pub claims: BTreeSet<Owner>,
    /// A claimant proved that it published the version.
    pub made_by_resource: bool,
}

impl Journal {
    /// The versions that a function's aliases last left, which are never deleted. `None` while a release holds
    /// one of its aliases, as that may need any version.
    pub async fn spared_versions(&self, place: &Place, function: &str) -> Result<Option<BTreeSet<u64>>> {
        let records = self.list(&keys::aliases(place, function)).await?;
        let left = records.iter().filter_map(|record| record.left.as_ref()).flat_map(Routing::versions);
        let spared = left.filter_map(|version| version.parse().ok()).collect();
        Ok(records.iter().all(|record| record.holder.is_none()).then_some(spared))
    }
}
