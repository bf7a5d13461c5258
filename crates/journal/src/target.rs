//! What is kept for each account and Region of a release.

use model::{AliasId, AliasSettings, AliasState, Parameters, Place, Routing};
use serde::{Deserialize, Serialize};

/// A release without a fleet has one target, the backend's own place, though its moves may lie elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Target {
    pub index: u32,
    pub wave: u32,
    pub place: Place,
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
    #[serde(default)]
    pub moves: Vec<Move>,
    #[serde(default)]
    pub surveyed: bool,
    /// Alarms that were firing at the start and have not cleared since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub muted: Vec<String>,
    /// One for each hook, or for a fleet's invocation, that has been started, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Run {
    /// Written before the Invoke is sent.
    Started,
    Succeeded,
    Failed(String),
}

/// One alias in one release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Move {
    pub key: String,
    pub alias: AliasId,
    /// Lower ranks move first and are undone last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rank: u32,
    pub settings: AliasSettings,
    pub purpose: Purpose,
    /// The alias before the release. In a surveyed target, `None` means that there was none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: Option<AliasState>,
    /// Read only if the settings name a provisioned concurrency.
    #[serde(default, skip_serializing_if = "is_default")]
    pub found_concurrency: u32,
    /// `None` until the version is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub change: Option<Change>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code_sha256: Option<String>,
    /// The version can take traffic, and has passed its checks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready: bool,
    /// The alias as the release found it or last left it, without Lambda's warm-up weights.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seen: Option<AliasState>,
    /// Writes that may have been sent and are not confirmed; `None` is a deletion.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intents: Vec<Option<Routing>>,
    /// Lambda is warming up provisioned concurrency behind weights of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub warming: bool,
    /// A write of the provisioned concurrency may have been sent, and is not undone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub concurrency_sent: bool,
    /// Lambda has the provisioned concurrency that the settings name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub concurrency_ready: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fate: Option<Fate>,
    /// Pruning has dealt with every version below this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pruned_below: u64,
    /// How many versions pruning deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pruned: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Purpose {
    /// To the version that the settings name.
    Advance,
    /// Back to `to`, if the alias is still in one of the states `from`. `None` is no alias.
    Restore { from: Vec<Option<Routing>>, to: Option<Routing> },
    /// Nowhere: it is in the release for its claim.
    Stay,
}

/// Where the release means to leave an alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Point(Routing),
    Delete,
    Keep,
}

/// What became of an alias that did not simply move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Restored,
    /// Someone else pointed it here, or deleted it.
    TakenOver(Option<Routing>),
    /// Putting it back failed, for this reason.
    Stuck(String),
    /// As `Stuck`, but the cause may pass.
    Retrying(String),
}

impl Move {
    pub fn new(key: String, alias: AliasId, rank: u32, settings: AliasSettings, purpose: Purpose) -> Self {
        Self {
            key,
            alias,
            rank,
            settings,
            purpose,
            found: None,
            found_concurrency: 0,
            change: None,
            code_sha256: None,
            ready: false,
            seen: None,
            intents: Vec::new(),
            warming: false,
            concurrency_sent: false,
            concurrency_ready: false,
            fate: None,
            pruned_below: 0,
            pruned: 0,
            warning: None,
        }
    }

    /// Where the alias pointed before the release.
    pub fn before(&self) -> Option<&Routing> {
        self.found.as_ref().map(|found| &found.routing)
    }

    /// Where it points as far as the release knows.
    pub fn now(&self) -> Option<&Routing> {
        self.seen.as_ref().map(|seen| &seen.routing)
    }

    /// Where it points if the release lands.
    pub fn after(&self) -> Option<&Routing> {
        match &self.change {
            Some(Change::Point(routing)) => Some(routing),
            Some(Change::Delete) => None,
            Some(Change::Keep) | None => self.before(),
        }
    }

    /// The main version if the release lands.
    pub fn version(&self) -> Option<&str> {
        self.after().map(|routing| routing.version.as_str())
    }

    pub fn moves_traffic(&self) -> bool {
        self.after() != self.before()
    }

    /// The description that the alias had, if the release replaces it or deletes the alias.
    pub fn description_to_restore(&self) -> Option<String> {
        let replaced = self.settings.description.is_some() || self.change == Some(Change::Delete);
        self.found.as_ref().filter(|_| replaced).map(|found| found.description.clone())
    }

    /// Whether anything that the release wrote may still stand.
    pub fn is_written(&self) -> bool {
        let description = |state: &Option<AliasState>| state.as_ref().map(|state| state.description.clone());
        !self.intents.is_empty()
            || self.now() != self.before()
            || self.concurrency_sent
            || (self.settings.description.is_some() && description(&self.seen) != description(&self.found))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
