//! What is kept for each function, across releases.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Actor, Kind, Owner, Routing, is_default};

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
    #[serde(skip_serializing_if = "is_default")]
    pub expected: Option<Expected>,
    /// When the latest release started that did all it meant to with the alias. That mends an earlier, stuck one.
    #[serde(skip_serializing_if = "is_default")]
    pub settled_by: Option<Timestamp>,
    /// Oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub holds: Vec<Hold>,
    #[serde(skip_serializing_if = "is_default")]
    pub freeze: Option<Freeze>,
    /// Who lifted the last freeze, until a release moves the alias.
    #[serde(skip_serializing_if = "is_default")]
    pub unfrozen_by: Option<Actor>,
}

/// Where the last release left an alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Expected {
    pub release: String,
    /// `None`: there is no alias.
    pub routing: Option<Routing>,
    /// That of the main version.
    pub code_sha256: Option<String>,
}

/// A version that a person has rolled back. No stack or pipeline moves the alias to it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Hold {
    pub version: String,
    /// The id of the rollback.
    pub rollback: String,
}

/// Refuses every release that would move the alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Freeze {
    pub actor: Actor,
    pub until: Option<Timestamp>,
}

impl AliasRecord {
    const HOLDS: usize = 20;

    pub fn freeze_at(&self, now: Timestamp) -> Option<&Freeze> {
        self.freeze
            .as_ref()
            .filter(|freeze| freeze.until.is_none_or(|until| now < until))
    }

    pub fn hold(&mut self, version: &str, rollback: &str) {
        if !self.holds.iter().any(|hold| hold.version == version) {
            self.holds.push(Hold {
                version: version.to_owned(),
                rollback: rollback.to_owned(),
            });
            self.holds
                .drain(..self.holds.len().saturating_sub(Self::HOLDS));
        }
    }

    pub fn lift_holds(&mut self, live: &Routing) {
        self.holds
            .retain(|hold| !live.versions().any(|version| version == hold.version));
    }
}

impl std::fmt::Display for Freeze {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let until = self.until.map_or("further notice".to_owned(), |it| {
            it.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
        });
        let (by, reason) = (
            self.actor.by.as_deref().unwrap_or("someone"),
            self.actor.reason.as_deref(),
        );
        write!(
            f,
            "frozen by {by} until {until} (reason: {})",
            reason.unwrap_or_default()
        )
    }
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
