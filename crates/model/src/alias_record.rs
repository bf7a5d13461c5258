//! What is kept for each function, across releases.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Actor, Hold, Kind, Owner, Routing, Suspicion, is_default};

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
    /// Who last lifted holds by hand.
    #[serde(skip_serializing_if = "is_default")]
    pub unheld_by: Option<Actor>,
    #[serde(skip_serializing_if = "is_default")]
    pub freeze: Option<Freeze>,
    /// Who lifted the last freeze, until a release moves the alias.
    #[serde(skip_serializing_if = "is_default")]
    pub unfrozen_by: Option<Actor>,
    /// It says nothing once the alias has left that version.
    #[serde(skip_serializing_if = "is_default")]
    pub suspect: Option<Suspicion>,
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
    /// What the release that published that version said of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version_description: Option<String>,
}

/// Refuses every release that would move the alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Freeze {
    pub actor: Actor,
    pub until: Option<Timestamp>,
}

impl AliasRecord {
    /// Far more than an alias meets in years, and few enough for one item.
    const HOLDS: usize = 500;

    pub fn freeze_at(&self, now: Timestamp) -> Option<&Freeze> {
        self.freeze
            .as_ref()
            .filter(|freeze| freeze.until.is_none_or(|until| now < until))
    }

    /// Returns whether `release` had the lock.
    pub fn unlock(&mut self, release: &str) -> bool {
        let had_lock = self.holder.as_deref() == Some(release);
        if had_lock {
            self.holder = None;
        }
        had_lock
    }

    /// It replaces an earlier hold on the same version, unless that would turn a rejection into a neighbour's hold.
    pub fn hold(&mut self, new: Hold) {
        let is_same =
            |hold: &Hold| hold.version == new.version && hold.code_sha256 == new.code_sha256;
        if new.with.is_some()
            && self
                .holds
                .iter()
                .any(|hold| is_same(hold) && hold.with.is_none())
        {
            return;
        }
        self.holds.retain(|hold| !is_same(hold));
        self.holds.push(new);
        let excess = self.holds.len().saturating_sub(Self::HOLDS);
        self.holds.drain(..excess);
    }

    /// For a person who has taken the alias to `live`, whose main version has that code.
    pub fn lift_holds(&mut self, live: &Routing, code_sha256: Option<&str>) {
        self.holds.retain(|hold| {
            let has_its_code = code_sha256.is_some_and(|code| hold.covers_all_of(code));
            !live.uses(&hold.version) && !has_its_code
        });
    }

    /// Lifts every hold, and returns them.
    pub fn unhold(&mut self, actor: &Actor) -> Vec<Hold> {
        if !self.holds.is_empty() {
            self.unheld_by = Some(actor.clone());
        }
        std::mem::take(&mut self.holds)
    }

    /// A release has landed with something for the alias that no hold keeps back.
    pub fn note_successor(&mut self, moved: bool) {
        if moved {
            self.holds.retain(|hold| hold.with.is_none());
        }
        for hold in &mut self.holds {
            hold.replaced = true;
        }
    }

    /// The versions that its holds are compared with.
    pub fn held_versions(&self) -> impl Iterator<Item = &str> {
        self.holds.iter().map(|hold| hold.version.as_str())
    }
}

impl std::fmt::Display for Freeze {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let by = self.actor.by.as_deref().unwrap_or("someone");
        let reason = self.actor.reason.as_deref().unwrap_or_default();
        let until = match self.until {
            Some(until) => until.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            None => "further notice".to_owned(),
        };
        write!(f, "frozen by {by} until {until} (reason: {reason})")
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
