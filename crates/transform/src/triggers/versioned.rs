//! The properties of a function that a version freezes.

use serde_json::Value;

use crate::expression::fields;
use crate::template::Template;

/// Listed this way round so that a property that Lambda adds later counts as a change.
const UNVERSIONED: [&str; 8] = [
    "CodeSigningConfigArn",
    "FunctionName",
    "FunctionScalingConfig",
    "PublishToLatestPublished",
    "RecursiveLoop",
    "ReservedConcurrentExecutions",
    "RuntimeManagementConfig",
    "Tags",
];

pub fn versioned<'a>(
    template: &'a Template,
    id: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    fields(template.properties(id)).filter(|(key, _)| !UNVERSIONED.contains(&key.as_str()))
}
