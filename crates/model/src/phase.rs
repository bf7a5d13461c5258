//! Where a release is: its phase, and the gates at which it waits for a person.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// Waves and steps count from zero. The step after the last partial one is the move to 100%.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Phase {
    /// Lists the targets.
    Expand,
    /// Validates, locks, and records what is there.
    Prepare,
    /// Publishes, and waits until every version is ready.
    Publish,
    /// Compares the old and the new versions' answers.
    Sample {
        wave: u32,
    },
    BeforeTraffic {
        wave: u32,
    },
    /// Watches until `step` may be taken.
    Wait {
        wave: u32,
        step: u32,
    },
    /// Watches the last partial step until the judge has had its last look.
    Judge {
        wave: u32,
    },
    /// Watches until a person opens the gate.
    Approve(Gate),
    /// Shifts to 50%, where both versions are equally warm, to settle a suspected slowdown.
    EvenShift {
        wave: u32,
    },
    /// Watches that step until the judge can tell.
    EvenJudge {
        wave: u32,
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
    /// Invokes a function in each target of a wave.
    Invoke {
        wave: u32,
    },
    /// Gives each alias of this wave, and of those before it, one short try at going back.
    Undo {
        wave: u32,
    },
    /// Retries the aliases that were passed over, and waits for provisioned concurrency.
    FinishUndo,
    /// Gives back the locks, and counts.
    Unlock,
    Prune,
    Reply,
    Done,
}

/// A place where a release waits for approval. `taken` is the number of steps that its wave has taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Gate {
    BeforeWave { wave: u32 },
    AfterStep { wave: u32, taken: u32 },
    AfterBake { wave: u32, taken: u32 },
}

impl Phase {
    pub fn gate(self) -> Option<Gate> {
        match self {
            Self::Approve(gate) => Some(gate),
            _ => None,
        }
    }

    /// Whether it only watches while time passes.
    pub fn is_a_wait(self) -> bool {
        matches!(
            self,
            Self::Wait { .. }
                | Self::Judge { .. }
                | Self::EvenJudge { .. }
                | Self::Approve(_)
                | Self::Bake { .. }
        )
    }

    /// The wave whose new versions are going out, if one is.
    pub fn live_wave(self) -> Option<u32> {
        match self {
            Self::Approve(gate) => Some(gate.wave()),
            Self::Sample { wave }
            | Self::BeforeTraffic { wave }
            | Self::Wait { wave, .. }
            | Self::Judge { wave }
            | Self::EvenShift { wave }
            | Self::EvenJudge { wave }
            | Self::Shift { wave, .. }
            | Self::AfterTraffic { wave }
            | Self::Bake { wave } => Some(wave),
            Self::Expand
            | Self::Prepare
            | Self::Publish
            | Self::Verify
            | Self::Invoke { .. }
            | Self::Undo { .. }
            | Self::FinishUndo
            | Self::Unlock
            | Self::Prune
            | Self::Reply
            | Self::Done => None,
        }
    }
}

impl Gate {
    pub fn wave(self) -> u32 {
        match self {
            Self::BeforeWave { wave }
            | Self::AfterStep { wave, .. }
            | Self::AfterBake { wave, .. } => wave,
        }
    }

    pub fn steps_taken(self) -> u32 {
        match self {
            Self::BeforeWave { .. } => 0,
            Self::AfterStep { taken, .. } | Self::AfterBake { taken, .. } => taken,
        }
    }

    /// The arguments of the command that opens this gate of release `id`, and no other.
    pub fn approval(self, id: &str) -> String {
        format!("approve {id} --gate {self}")
    }

    fn position(self) -> (u32, u32) {
        (self.wave(), self.steps_taken())
    }
}

/// In the order in which a release meets them.
impl Ord for Gate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.position().cmp(&other.position())
    }
}

impl PartialOrd for Gate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The wave from one, and the steps that it has taken.
impl Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.wave() + 1, self.steps_taken())
    }
}
