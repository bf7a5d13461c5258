//! The request that a release be undone.

use serde::{Deserialize, Serialize};

use crate::{Failure, FailureCode};

/// An item of its own, so that it never races the worker's writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Stop {
    pub reason: String,
    /// Nobody asked: the execution or the worker died.
    pub lost: bool,
    /// The undo keeps dying too: end from the journal alone.
    pub give_up: bool,
}

impl Stop {
    const REASON_BYTES: usize = 2000;

    pub fn asked(reason: impl Into<String>) -> Self {
        let reason = text::one_line(&reason.into());
        Self {
            reason: text::cut(&reason, Self::REASON_BYTES),
            ..Self::default()
        }
    }

    pub fn lost(reason: impl Into<String>) -> Self {
        Self {
            lost: true,
            ..Self::asked(reason)
        }
    }

    pub fn failure(&self) -> Failure {
        let code = if self.lost {
            FailureCode::Lost
        } else {
            FailureCode::Aborted
        };
        Failure::new(
            code,
            format_args!("the release was stopped: {}", self.reason),
        )
    }
}
