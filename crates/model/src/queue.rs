//! The line in which `apply --wait-for-lock` waits. Locks keep releases apart; this gives waiters their order, and
//! keeps one from uploading over the code that another has yet to publish.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// In order of arrival.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Queue {
    pub waiters: Vec<Waiter>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Waiter {
    pub ticket: String,
    /// Who waits, in words.
    pub origin: String,
    /// The aliases that it would release, by a short hash of each function.
    pub aliases: BTreeMap<String, BTreeSet<String>>,
    /// The id of the release that it starts in its turn. `None` while it waits.
    pub turn: Option<String>,
    /// It is taken for dead if it has not renewed its place by then.
    pub until: Timestamp,
}

impl Queue {
    pub fn waiter(&mut self, ticket: &str) -> Option<&mut Waiter> {
        self.waiters
            .iter_mut()
            .find(|waiter| waiter.ticket == ticket)
    }

    /// Those who come before `ticket`: whoever came earlier for one of its aliases, and whoever is having a turn with
    /// one of its functions.
    pub fn ahead_of(&self, ticket: &str) -> Vec<&Waiter> {
        let Some(place) = self
            .waiters
            .iter()
            .position(|waiter| waiter.ticket == ticket)
        else {
            return Vec::new();
        };
        let own = &self.waiters[place];
        let mut ahead = Vec::new();
        for (index, other) in self.waiters.iter().enumerate() {
            let came_first = index < place && other.shares_an_alias(own);
            let is_uploading =
                index != place && other.turn.is_some() && other.shares_a_function(own);
            if came_first || is_uploading {
                ahead.push(other);
            }
        }
        ahead
    }
}

impl Waiter {
    fn shares_a_function(&self, other: &Self) -> bool {
        self.aliases
            .keys()
            .any(|function| other.aliases.contains_key(function))
    }

    fn shares_an_alias(&self, other: &Self) -> bool {
        self.aliases.iter().any(|(function, names)| {
            let theirs = other.aliases.get(function);
            theirs.is_some_and(|theirs| !theirs.is_disjoint(names))
        })
    }
}
