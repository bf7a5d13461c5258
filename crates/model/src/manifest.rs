//! A manifest after parsing: defaults applied, every spelling reduced to one.

use serde::{Deserialize, Serialize};

use crate::{Analysis, Fleet, FunctionRef, Share, Traffic, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Manifest {
    pub selection: Selection,
    pub traffic: Traffic,
    pub fleet: Option<Fleet>,
    /// Take over an alias that is a native resource of the calling stack.
    pub adopt: bool,
    /// `Adopt: Retained`: the author's word that CloudFormation will keep that alias.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_retained: bool,
    /// The attributes that Custom::LambdaRelease returns; `None` means its default.
    pub attributes: Option<Vec<String>>,
}

/// Which aliases move, and to what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Selection {
    pub functions: Vec<FunctionEntry>,
    pub stack: Option<StackSelection>,
    pub exclude: Vec<String>,
}

/// A stack whose functions are released too, with the manifest's defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct StackSelection {
    pub name: String,
    pub settings: AliasSettings,
    /// Versions to release in place of publishing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<Vec<PinnedVersion>>,
}

/// A version that an earlier pipeline action published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct PinnedVersion {
    pub key: String,
    pub function: FunctionRef,
    pub version: String,
    /// As the list spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_sha256: Option<String>,
    /// Only its code counts, as each target of a fleet numbers its versions by itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_hash: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct FunctionEntry {
    pub key: String,
    /// `None` when the entry only overrides settings of the stack's function with this key.
    pub function: Option<FunctionRef>,
    pub depends_on: Vec<String>,
    pub settings: AliasSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
pub struct AliasSettings {
    pub alias: String,
    #[serde(skip_serializing_if = "is_default")]
    pub source: Source,
    /// Base64, as Lambda gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_description: Option<String>,
    /// The alias's description; `None` leaves it as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A lasting second version (`RoutingConfig`).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Share>,
    /// `None` leaves it as it is; zero removes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provisioned_concurrency: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub create_only: bool,
    /// `Canary: false`: it takes no partial step, and moves with the last one.
    #[serde(skip_serializing_if = "is_default")]
    pub no_canary: bool,
    /// Code may be uploaded although callers of `$LATEST` would get it at once.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_latest: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub analysis: Option<Analysis>,
}

/// Where an alias's new version comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Source {
    #[default]
    Publish,
    FromAlias(String),
    /// A number, `$LATEST` or `$LATEST.PUBLISHED`.
    Version(String),
}

impl AliasSettings {
    /// With nothing else set.
    pub fn of_alias(alias: &str) -> Self {
        Self {
            alias: alias.to_owned(),
            ..Self::default()
        }
    }
}

impl Selection {
    /// The settings of each entry, and those of the stack's other functions.
    pub fn settings(&self) -> impl Iterator<Item = &AliasSettings> {
        self.functions
            .iter()
            .map(|entry| &entry.settings)
            .chain(self.stack.iter().map(|stack| &stack.settings))
    }
}
