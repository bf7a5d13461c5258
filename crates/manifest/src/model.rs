//! Settings after parsing: defaults applied, every spelling reduced to one.
//!
//! The journal stores these types, so their serialised form is part of its format.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Fleet;

/// An account and a Region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Place {
    pub account: String,
    pub region: String,
}

/// A function as the user named it: by name, partial ARN or ARN. Never holds a qualifier.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct FunctionRef {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Manifest {
    pub selection: Selection,
    pub traffic: Traffic,
    pub fleet: Option<Fleet>,
    /// Take over an alias that is a native resource of the calling stack.
    pub adopt: bool,
    /// The attributes that Custom::LambdaRelease returns; `None` means its default.
    pub attributes: Option<Vec<String>>,
}

/// Which aliases move, and to what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Selection {
    pub functions: Vec<FunctionEntry>,
    pub stack: Option<StackSelection>,
    pub exclude: Vec<String>,
}

/// A stack whose functions are released too, with the manifest's defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct StackSelection {
    pub name: String,
    pub settings: AliasSettings,
    /// Versions to release in place of publishing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<Vec<PinnedVersion>>,
}

/// A version that an earlier pipeline action published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PinnedVersion {
    pub key: String,
    pub function: FunctionRef,
    pub version: String,
    /// As the list spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_sha256: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct FunctionEntry {
    pub key: String,
    /// `None` when the entry only overrides settings of the stack's function with this key.
    pub function: Option<FunctionRef>,
    pub depends_on: Vec<String>,
    pub settings: AliasSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct AliasSettings {
    pub alias: String,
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
    pub create_only: bool,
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

/// A second version's part of an alias's traffic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Share {
    pub version: String,
    /// From 0 to 1.
    pub weight: f64,
}

/// A selected function once a stack's functions are known.
#[derive(Clone, Debug, PartialEq)]
pub struct Selected {
    pub key: String,
    pub function: FunctionRef,
    /// Zero without `DependsOn`, else one more than the highest rank it depends on.
    pub rank: u32,
    pub settings: AliasSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Traffic {
    /// The partial steps, rising and each below 100%. The move to 100% follows them.
    pub steps: Vec<Step>,
    /// Names or ARNs.
    pub alarms: Vec<AlarmRef>,
    pub ignore_alarms_at_start: bool,
    pub bake: Duration,
    pub before_traffic: Vec<Hook>,
    pub after_traffic: Vec<Hook>,
    pub keep_versions: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Step {
    /// The new version's part, from 0 to 1.
    pub weight: f64,
    pub wait: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AlarmRef {
    pub name: String,
    /// From an ARN; otherwise the alarm is read in each target.
    pub place: Option<Place>,
    /// From an ARN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Hook {
    pub callee: Callee,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<String>,
    /// JSON text, sent as it is; `None` means the default.
    pub payload: Option<String>,
    pub expect: Expect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Callee {
    /// The new version of the release's function with this key.
    Released(String),
    Other {
        function: FunctionRef,
        qualifier: Option<String>,
    },
}

/// JSON Pointer to the value that a result must hold there.
pub type Expect = IndexMap<String, Value>;

/// The properties of Custom::LambdaInvoke and `invoke-action`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Invocation {
    pub function: FunctionRef,
    pub qualifier: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<String>,
    /// JSON text, sent as it is; `None` means `{}`.
    pub payload: Option<String>,
    pub invocation_type: InvocationType,
    pub invoke_on: Vec<Lifecycle>,
    pub lifecycle_key: Option<String>,
    pub expect: Expect,
    /// Attribute name to JSON Pointer.
    pub outputs: IndexMap<String, String>,
    pub no_echo: bool,
    pub fleet: Option<Fleet>,
    pub run_in: RunIn,
    pub parameters: Parameters,
    /// A function that does not exist counts as invoked. No property sets it: it is for a resource's Delete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_gone: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InvocationType {
    #[default]
    RequestResponse,
    Event,
    DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifecycle {
    Create,
    Update,
    Delete,
    Rollback,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunIn {
    #[default]
    Target,
    Hub,
}

pub type Parameters = IndexMap<String, Parameter>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Parameter {
    Literal(Value),
    Ssm { name: String, account: Option<String>, region: Option<String> },
}

/// The properties of Custom::LambdaVersion.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionProperties {
    pub function: FunctionRef,
    /// Base64, as Lambda gives it.
    pub code_sha256: Option<String>,
    pub description: Option<String>,
    pub delete_version: bool,
}

/// The `UserParameters` of `version-action`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PublishSettings {
    /// May be empty. Its aliases have no name, and each entry carries its own version description.
    pub selection: Selection,
    /// For functions that come from elsewhere.
    pub description: Option<String>,
}

/// One account and Region of an expanded fleet.
#[derive(Clone, Debug, PartialEq)]
pub struct FleetTarget {
    pub place: Place,
    /// The account's own parameters.
    pub parameters: Parameters,
}
