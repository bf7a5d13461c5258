//! The functions that CDK and the Serverless Framework add to a stack for their own custom resources.

use std::collections::HashSet;

use crate::expression::{each_reference, fields, references, split_attribute, texts};
use crate::kinds::{FUNCTION, RELEASE};
use crate::sites::is_routed_kind;
use crate::template::Template;
use manifest::property as key;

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
    let mut used = Vec::new();
    for (id, _) in template.resources() {
        let values = fields(template.properties(id))
            .filter(|(name, _)| *name != key::SERVICE_TOKEN)
            .map(|(_, value)| value);
        if template.kind(id) == RELEASE {
            used.extend(values.flat_map(texts));
        } else if is_routed_kind(template.kind(id)) {
            used.extend(values.flat_map(references));
        }
    }
    for section in ["Resources", "Outputs"] {
        each_reference(template.section(section), |_, attribute| {
            used.extend(attribute)
        });
    }
    for dotted in used {
        let (key, _) = split_attribute(dotted);
        helpers.remove(key);
    }
    helpers
}
