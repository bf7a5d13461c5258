//! What is kept for each function, across releases.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Kind, Owner, Routing};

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
