//! What people tell a running release, and who they are.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::is_default;

/// Who did something, and why. Displays as the end of a sentence, which is empty if neither is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Actor {
    /// The caller's ARN, or the stack or the pipeline's job.
    #[serde(skip_serializing_if = "is_default")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
}

/// A place where a release waits for approval: before `step` of `wave`. Step 0 stands for the whole wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Gate {
    pub wave: u32,
    pub step: u32,
}

/// An item of its own, so that it never races the worker's writes. Each entry names what it is for, so a late one
/// cannot count for a later gate or wave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Steering {
    decision: Option<(Gate, Decision)>,
    promotion: Option<(u32, Actor)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Approved(Actor),
    TimeUp,
}

impl Actor {
    pub const REASON_BYTES: usize = 1000;

    pub fn new(by: Option<&str>, reason: Option<&str>) -> Self {
        let tidy = |text: &str| text::cut(&text::one_line(text), Self::REASON_BYTES);
        Self {
            by: by.map(tidy),
            reason: reason.map(tidy),
        }
    }
}

impl Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by.iter().try_for_each(|by| write!(f, ", as {by}"))?;
        self.reason
            .iter()
            .try_for_each(|reason| write!(f, " (reason: {reason})"))
    }
}

impl Gate {
    /// The arguments of the command that opens this gate of release `id`, and no other.
    pub fn approval(self, id: &str) -> String {
        format!("approve {id} --gate {self}")
    }
}

/// The wave from one, and the steps that it has taken.
impl Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.wave + 1, self.step)
    }
}

impl Steering {
    pub fn decision_at(&self, gate: Gate) -> Option<&Decision> {
        self.decision
            .as_ref()
            .filter(|(decided, _)| *decided == gate)
            .map(|(_, decision)| decision)
    }

    /// The first decision for a gate stands, and is returned. `None` if a later gate has one already.
    pub fn decide(&mut self, gate: Gate, decision: Decision) -> Option<Decision> {
        if self
            .decision
            .as_ref()
            .is_none_or(|(decided, _)| *decided < gate)
        {
            self.decision = Some((gate, decision));
        }
        self.decision_at(gate).cloned()
    }

    pub fn promoter_of(&self, wave: u32) -> Option<&Actor> {
        self.promotion
            .as_ref()
            .filter(|(promoted, _)| *promoted == wave)
            .map(|(_, actor)| actor)
    }

    pub fn promote(&mut self, wave: u32, actor: Actor) {
        if self
            .promotion
            .as_ref()
            .is_none_or(|(promoted, _)| *promoted < wave)
        {
            self.promotion = Some((wave, actor));
        }
    }
}
