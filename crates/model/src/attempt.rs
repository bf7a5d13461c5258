//! The record that keeps a function from being invoked twice.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Failure;

/// One hook, or one invocation, once it has been begun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Attempt<T = ()> {
    /// Recorded before the Invoke is sent.
    Started,
    Succeeded(T),
    Failed(Failure),
}

/// It has no `Debug`, as a result may be secret.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Invoked {
    pub status_code: i32,
    pub executed_version: Option<String>,
    /// As the function gave it: JSON, plain text or nothing.
    pub body: String,
    pub outputs: IndexMap<String, String>,
}

impl<T> Attempt<T> {
    pub fn forget_output(&mut self) {
        if let Self::Failed(failure) = self {
            failure.output = None;
        }
    }
}

impl Invoked {
    /// The body, unquoted if it is a JSON string.
    pub fn text(&self) -> String {
        serde_json::from_str(&self.body).unwrap_or_else(|_| self.body.clone())
    }
}
