//! What a release knows of one alias in Lambda, and how each write and each read changes that.

use serde::{Deserialize, Serialize};

use crate::{AliasState, Routing};

/// Throughout, `None` in place of a routing or a state means that there is no alias.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Tracked {
    /// The alias before the release.
    pub before: Option<AliasState>,
    /// The alias as the release found it or last left it, without Lambda's warm-up weights.
    pub current: Option<AliasState>,
    pub certainty: Certainty,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Certainty {
    /// The release has not looked at it yet.
    #[default]
    Unread,
    Confirmed,
    /// Writes to these routings may have been sent, and may land or have landed.
    Unconfirmed(Vec<Option<Routing>>),
    /// Confirmed, but Lambda keeps traffic on the version before until provisioned concurrency is ready.
    WarmingUp,
}

impl Tracked {
    pub fn found(alias: Option<AliasState>) -> Self {
        Self {
            before: alias.clone(),
            current: alias,
            certainty: Certainty::Confirmed,
        }
    }

    pub fn is_read(&self) -> bool {
        self.certainty != Certainty::Unread
    }

    pub fn is_warming_up(&self) -> bool {
        self.certainty == Certainty::WarmingUp
    }

    pub fn unconfirmed(&self) -> &[Option<Routing>] {
        match &self.certainty {
            Certainty::Unconfirmed(writes) => writes,
            Certainty::Unread | Certainty::Confirmed | Certainty::WarmingUp => &[],
        }
    }

    /// Every routing in which the release may have left the alias.
    pub fn possible(&self) -> Vec<Option<Routing>> {
        let current = self.current.as_ref().map(|current| current.routing.clone());
        self.unconfirmed()
            .iter()
            .cloned()
            .chain([current])
            .collect()
    }

    pub fn revision(&self) -> Option<&str> {
        self.current
            .as_ref()
            .map(|current| current.revision.as_str())
    }

    /// A write is about to be sent. Returns whether it is the first to that routing.
    pub fn intend(&mut self, routing: &Option<Routing>) -> bool {
        let first = !self.unconfirmed().contains(routing);
        if first {
            let mut writes = self.unconfirmed().to_vec();
            writes.push(routing.clone());
            self.certainty = Certainty::Unconfirmed(writes);
        }
        first
    }

    /// No write to that routing was applied, and none can still arrive.
    pub fn withdraw(&mut self, routing: &Option<Routing>) {
        if let Certainty::Unconfirmed(writes) = &mut self.certainty {
            writes.retain(|write| write != routing);
            if writes.is_empty() {
                self.certainty = Certainty::Confirmed;
            }
        }
    }

    /// The alias is as `current` says, and no write is left that could change it.
    pub fn confirm(&mut self, warming_up: bool) {
        self.certainty = if warming_up {
            Certainty::WarmingUp
        } else {
            Certainty::Confirmed
        };
    }
}
