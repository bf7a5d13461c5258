//! What the macro tells the backend, in a property of a release or an alias. Authors do not write it.

use serde_json::Value;

pub const KEY: &str = "MacroNotes";

/// Warnings for every release.
pub const WARNINGS: &str = "Warnings";
/// Warnings that matter only in the deployment that brings them about.
pub const GAPS: &str = "Gaps";
/// The keys of a framework's own functions. They are released only if the resource already has their alias.
pub const HELPERS: &str = "Helpers";
/// The conditions that can leave the release with no function at all.
pub const CONDITIONS: &str = "Conditions";

/// A key of `Triggers` whose value differs at every deployment.
pub const RUN: &str = "LambdaReleaseRun";

/// One of those lists, from a resource's properties.
pub fn list(properties: &Value, name: &str) -> Vec<String> {
    let items = properties[KEY][name].as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}
