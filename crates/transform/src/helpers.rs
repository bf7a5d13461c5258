//! The functions that CDK and the Serverless Framework add to a stack for their own custom resources.

use std::collections::HashSet;

use manifest::property as key;
use serde_json::Value;

use crate::expression::{descendants, each_reference, references};
use crate::routing::is_routed_kind;
use crate::template::{FUNCTION, Template};
use crate::tokens::RELEASE;

/// Pieces of the logical ids that those frameworks give them.
const MARKS: [&str; 11] = [
    "AWS679f53fac002430cb0da5b7982bd2287",
    "AWSCDKCfnUtilsProvider",
    "BucketNotificationsHandler050a0587",
    "CustomCDKBucketDeployment",
    "CustomCDKECRDeployment",
    "CustomDashresourceDash",
    "CustomResourceProviderHandler",
    "LogRetentionaae0aa3c",
    "frameworkisComplete",
    "frameworkonEvent",
    "frameworkonTimeout",
];

/// The helpers that nothing needs an alias of: no event reaches them, and no release names their key.
pub fn unused(template: &Template) -> HashSet<String> {
    let is_helper = |id: &String| MARKS.iter().any(|mark| id.contains(mark));
    let mut helpers: HashSet<_> = template
        .ids_of(&[FUNCTION])
        .into_iter()
        .filter(is_helper)
        .collect();
    if helpers.is_empty() {
        return helpers;
    }
    let mut keep = |name: &str| _ = helpers.remove(name.split('.').next().unwrap_or(name));
    for (id, _) in template.resources() {
        let properties = template.properties(id).as_object().into_iter().flatten();
        let values = properties
            .filter(|(name, _)| *name != key::SERVICE_TOKEN)
            .map(|(_, value)| value);
        if template.kind(id) == RELEASE {
            values
                .flat_map(descendants)
                .filter_map(Value::as_str)
                .for_each(&mut keep);
        } else if is_routed_kind(template.kind(id)) {
            values.flat_map(references).for_each(&mut keep);
        }
    }
    for section in ["Resources", "Outputs"] {
        each_reference(template.section(section), |_, attribute| {
            attribute.into_iter().for_each(&mut keep)
        });
    }
    helpers
}
