//! One thing that a function's owner should know.

use platform::Fault;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Finding {
    pub code: FindingCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum FindingCode {
    /// Calls reach it past its aliases, or an event source mapping would.
    Bypass,
    NoAlias,
    /// An upload reaches that alias's callers at once.
    AliasOnLatest,
    /// It has enough calls for a canary.
    Canary,
    /// It has enough for the watch after landing.
    Watch,
    /// It has too few for either.
    Samples,
    Denied,
    NotFound,
    /// A read failed for another reason.
    Unread,
}

impl Finding {
    pub(crate) fn new(code: FindingCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message }
    }

    /// A read that failed. A denial is kept short, as it may stand on every row.
    pub(crate) fn unread(action: &str, error: &operations::Error) -> Self {
        match error.fault() {
            Some(Fault::Denied) => Self::new(FindingCode::Denied, format!("{action} was denied")),
            Some(Fault::NotFound) => Self::new(FindingCode::NotFound, "there is no such function"),
            _ => Self::new(FindingCode::Unread, error.to_string()),
        }
    }
}
