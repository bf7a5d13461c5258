//! Which IAM statements allow invoking a function.

use std::sync::LazyLock;

use serde_json::Value;

use crate::expression::{descendants, texts};

/// The policies of AWS's own that allow invoking every function.
const ANY_FUNCTION: [&str; 4] = [
    "/AdministratorAccess",
    "/PowerUserAccess",
    "/AWSLambdaRole",
    "/AWSLambda_FullAccess",
];

static EVERYTHING: LazyLock<Value> = LazyLock::new(|| "*".into());

/// What each statement that allows invoking names as its resources. One of those policies counts as `*`.
pub fn invoking_statements(properties: &Value) -> Vec<&Value> {
    let mut resources = Vec::new();
    for statement in descendants(properties) {
        if statement["Effect"] == "Allow" && texts(&statement["Action"]).any(is_invoking) {
            resources.push(&statement["Resource"]);
        }
    }
    let is_broad = |arn: &str| ANY_FUNCTION.iter().any(|end| arn.ends_with(end));
    if texts(&properties["ManagedPolicyArns"]).any(is_broad) {
        resources.push(&EVERYTHING);
    }
    resources
}

fn is_invoking(action: &str) -> bool {
    let action = action.to_ascii_lowercase();
    action == "*" || action == "lambda:*" || action.starts_with("lambda:invoke")
}
