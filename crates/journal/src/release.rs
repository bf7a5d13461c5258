//! What is kept once for each release. None of it grows with the fleet.

use jiff::Timestamp;
use model::{AliasId, Invocation, Manifest};
use serde::{Deserialize, Serialize};

/// What a release is to do. Never changes. A fleet is stored apart, so the `fleet` fields in here are empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Plan {
    Release(Box<Manifest>),
    /// Puts back, at once, what another release found before it wrote.
    Restore {
        release: String,
        /// Also drops the owner's claims on those aliases.
        unclaim: bool,
    },
    /// Drops the owner's claims, or just one, and deletes the aliases that this leaves unowned.
    Remove {
        only: Option<AliasId>,
    },
    /// Invokes a function once for each target.
    Invoke(Box<Invocation>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Release,
    Restore,
    Remove,
    Invoke,
}

impl Plan {
    /// Whether it drops its owner's claims.
    pub fn unclaims(&self) -> bool {
        matches!(self, Self::Remove { .. } | Self::Restore { unclaim: true, .. })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Release(_) => Kind::Release,
            Self::Restore { .. } => Kind::Restore,
            Self::Remove { .. } => Kind::Remove,
            Self::Invoke(_) => Kind::Invoke,
        }
    }
}

/// A custom resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Owner {
    pub stack_id: String,
    pub logical_id: String,
}

/// How far a release has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Release {
    pub id: String,
    pub kind: Kind,
    /// Who asked, in words.
    pub origin: String,
    pub owner: Option<Owner>,
    pub started: Timestamp,
    /// When whoever asked stops waiting.
    pub answer_by: Option<Timestamp>,
    pub phase: Phase,
    /// When the phase began.
    pub since: Timestamp,
    /// How many of the phase's targets this round has visited.
    pub visited: u32,
    /// Why a target of this round was not ready, so that the phase needs another.
    pub waiting_for: Option<String>,
    pub waves: Vec<Wave>,
    /// Why it is being undone, or was.
    pub failure: Option<String>,
    /// Set once every lock is given back.
    pub ending: Option<Ending>,
    pub tally: Tally,
    /// The length of the trail.
    pub events: u32,
}

/// Waves and steps count from zero. The step after the last partial one is the move to 100%.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Phase {
    /// Lists the targets.
    Expand,
    /// Validates, locks, and records what is there.
    Survey,
    /// Publishes, and waits until every version is ready.
    Publish,
    BeforeTraffic {
        wave: u32,
    },
    /// Watches alarms until `step` is due.
    Hold {
        wave: u32,
        step: u32,
    },
    Shift {
        wave: u32,
        step: u32,
    },
    AfterTraffic {
        wave: u32,
    },
    Bake {
        wave: u32,
    },
    /// Checks that nobody moved an alias while the release waited.
    Verify,
    /// Invokes a function in each target.
    Invoke,
    Undo {
        wave: u32,
    },
    /// Waits for provisioned concurrency to follow the undo, and for an outage that held it up to pass.
    Settle,
    /// Gives back the locks, and counts.
    Close,
    Prune,
    Answer,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Released,
    RolledBack,
    Stuck,
    /// An invocation across a fleet failed somewhere. There is nothing to undo.
    Failed,
}

/// The targets from `first` up to, but without, `end`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Wave {
    pub first: u32,
    pub end: u32,
    /// Some alias's traffic moves.
    pub moves: bool,
    /// Some alias that moves has traffic to split.
    pub splits: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Tally {
    pub aliases: u32,
    /// The most aliases that one target has.
    pub widest: u32,
    pub moved: u32,
    pub pruned: u32,
    /// Invocations that succeeded.
    pub invoked: u32,
    /// The undo left something to settle: provisioned concurrency warming up, or a write that met an outage.
    pub warming: bool,
    pub restored: Names,
    /// Aliases that could not be put back, or invocations that failed.
    pub problems: Names,
    pub warnings: Names,
}

/// A count, and as many of the things counted as fit a bounded item. The targets hold them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Names {
    pub count: u32,
    pub first: Vec<String>,
}

impl Names {
    const BYTES: usize = 40_000;

    pub fn push(&mut self, name: String) {
        self.count += 1;
        if self.first.len() < 300 && self.first.iter().map(String::len).sum::<usize>() + name.len() <= Self::BYTES {
            self.first.push(name);
        }
    }
}

/// Asks a release to undo. An item of its own, so that it never races the worker's writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Stop {
    pub reason: String,
    /// The undo keeps dying too: end from the journal alone.
    pub give_up: bool,
}

/// A line of the trail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Event {
    pub at: Timestamp,
    /// The phase that began.
    pub phase: Phase,
    pub text: String,
}

impl Release {
    /// Whether the outcome is final, pruning included.
    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Answer | Phase::Done)
    }

    pub fn targets(&self) -> u32 {
        self.waves.last().map_or(0, |wave| wave.end)
    }
}
