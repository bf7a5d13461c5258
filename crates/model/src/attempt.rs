//! The records that keep a function from being invoked twice, or beside itself.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Failure;

/// One hook, or one invocation, once it has been begun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Attempt<T = ()> {
    /// Recorded before the Invoke is sent.
    Started,
    Succeeded(T),
    /// The function ran, or may have.
    Failed(Failure),
    /// The function did not run, and never will for this attempt.
    NotSent(Failure),
    /// Its account is out of reach, which must not block a stack's deletion.
    Skipped(Failure),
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

/// A call whose end nobody has seen yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RunningCall {
    /// The id of the request or release that made it.
    pub by: String,
    /// How messages name its function.
    pub function: String,
    /// It holds up any other call that shares one of these.
    pub subjects: BTreeSet<String>,
    /// When the function must have timed out.
    pub until: Timestamp,
}

impl<T> Attempt<T> {
    pub fn may_have_run(&self) -> bool {
        match self {
            Self::Started | Self::Succeeded(_) | Self::Failed(_) => true,
            Self::NotSent(_) | Self::Skipped(_) => false,
        }
    }

    pub fn forget_output(&mut self) {
        if let Self::Failed(failure) = self {
            failure.output = None;
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Attempt<U> {
        match self {
            Self::Started => Attempt::Started,
            Self::Succeeded(result) => Attempt::Succeeded(change(result)),
            Self::Failed(failure) => Attempt::Failed(failure),
            Self::NotSent(failure) => Attempt::NotSent(failure),
            Self::Skipped(failure) => Attempt::Skipped(failure),
        }
    }
}
