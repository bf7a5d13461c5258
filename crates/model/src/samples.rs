//! `Samples`: events whose answers are compared before any traffic moves.

use std::fmt::{self, Debug};

use serde::{Deserialize, Serialize};

use crate::AliasChange;

/// One function's samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Samples {
    pub events: Vec<Sample>,
    /// Any difference stops the release.
    pub same_answers: bool,
    /// JSON Pointers that may differ.
    pub ignore: Vec<String>,
    /// Any event may be sent, and not only an HTTP request for GET, HEAD or OPTIONS.
    pub side_effects: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Sample {
    /// Its file's name, or else its place in the list, from one.
    pub name: String,
    /// JSON text. It may be secret.
    pub event: String,
}

impl Samples {
    pub const MOST_EVENTS: usize = 20;

    /// `Ignore` goes too, as a pointer may hold data.
    pub fn forget_events(&mut self) {
        self.ignore.clear();
        for sample in &mut self.events {
            sample.event.clear();
        }
    }
}

impl Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sample")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

/// The two versions that samples go to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VersionPair<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

impl AliasChange {
    /// `None` if the alias is new, or stays on its version.
    pub fn versions_to_compare(&self) -> Option<VersionPair<'_>> {
        let old = self.old_version()?;
        let new = self.version()?;
        if self.moves_traffic() && old != new {
            Some(VersionPair { old, new })
        } else {
            None
        }
    }
}
