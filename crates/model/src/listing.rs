//! The entries by which releases are found. Each only points at a release, whose own record has the last word.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Listed {
    pub release: String,
    pub started: Timestamp,
}

/// A release that still needs attention: it runs, it is stuck, or the bus has not had all its events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct OpenRelease {
    pub release: String,
    pub started: Timestamp,
    /// How much of its trail has been announced.
    pub announced: u32,
}

/// How far a pass over the whole journal has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Pass {
    /// The partition and sort key of the last item seen, while a pass is under way.
    pub after: Option<(String, String)>,
    pub finished: Option<Timestamp>,
}
