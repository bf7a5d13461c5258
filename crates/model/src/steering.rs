//! What people tell a running release, and who they are.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::{Gate, is_default};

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
        if let Some(by) = &self.by {
            write!(f, ", as {by}")?;
        }
        if let Some(reason) = &self.reason {
            write!(f, " (reason: {reason})")?;
        }
        Ok(())
    }
}

impl Steering {
    pub fn decision_at(&self, gate: Gate) -> Option<&Decision> {
        match &self.decision {
            Some((decided, decision)) if *decided == gate => Some(decision),
            Some(_) | None => None,
        }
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
        match &self.promotion {
            Some((promoted, actor)) if *promoted == wave => Some(actor),
            Some(_) | None => None,
        }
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
