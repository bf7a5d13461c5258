//! Why a request failed, in words for the stack's events.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// No reply has room for more.
const LONGEST: usize = 4096;

/// It has no `Debug` or `Display`, so that its quotation cannot be logged by accident.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Reason {
    /// Our own words, which are safe to log.
    message: String,
    /// Someone else's output, which may hold secrets. Only the stack gets it.
    quotation: Option<String>,
}

impl Reason {
    pub fn quoting(self, quotation: Option<String>) -> Self {
        Self {
            quotation: quotation.as_deref().map(presentable),
            ..self
        }
    }

    pub fn forget_quotation(&mut self) {
        self.quotation = None;
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn in_full(&self) -> String {
        match &self.quotation {
            Some(quotation) => format!("{}\n{quotation}", self.message),
            None => self.message.clone(),
        }
    }
}

impl<E: Display> From<E> for Reason {
    fn from(error: E) -> Self {
        Self {
            message: presentable(&error.to_string()),
            quotation: None,
        }
    }
}

fn presentable(words: &str) -> String {
    text::cut(&text::printable(words), LONGEST)
}
