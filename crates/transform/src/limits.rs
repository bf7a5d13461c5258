//! What CloudFormation takes of a processed template.

use serde_json::Value;

use crate::Refusal;
use crate::expression::walk;

pub const BYTES: usize = 1024 * 1024;
pub const RESOURCES: usize = 500;
pub const DYNAMIC_REFERENCES: usize = 60;

/// Takes the processed template's number of resources, and its size.
pub fn check_output(count: usize, bytes: usize) -> Result<(), Refusal> {
    if count > RESOURCES {
        return Err(format!(
            "with the permissions and aliases that the macro adds, the template has {count} resources, and \
             CloudFormation takes {RESOURCES}: split the stack, or set RouteEvents: false"
        ));
    }
    if bytes > BYTES {
        Err(too_large())
    } else {
        Ok(())
    }
}

pub fn too_large() -> Refusal {
    "with what the macro adds, the template would pass CloudFormation's limit of 1 MB: split the stack".to_owned()
}

pub fn dynamic_references(value: &Value) -> usize {
    let mut count = 0;
    walk(value, &mut |part| {
        if let Some(text) = part.as_str()
            && text.contains("{{resolve")
        {
            count += text.matches("{{resolve").count();
        }
    });
    count
}
