//! Publishing, listing and deleting versions.

use serde_json::{Value, json};

use crate::refusal::malformed;
use crate::{Refusal, Switches, conflict, invalid, refuse};

/// Refuses a request whose `RevisionId` is not that of `current`, an alias or a configuration.
pub fn check_revision(request: &Value, current: &Value) -> Result<(), Refusal> {
    if request["RevisionId"].is_string() && request["RevisionId"] != current["RevisionId"] {
        return refuse(
            412,
            "PreconditionFailedException",
            "The Revision Id provided does not match the latest",
        );
    }
    Ok(())
}

pub fn check_publish(request: &Value, latest: &Value, switches: &Switches) -> Result<(), Refusal> {
    if request["Description"]
        .as_str()
        .is_some_and(|text| text.chars().count() > 256)
    {
        return malformed("description");
    }
    if let Some(message) = &switches.publish_conflict {
        return conflict(message);
    }
    if latest["LastUpdateStatus"] == "InProgress" || latest["State"] == "Pending" {
        return conflict(
            "The operation cannot be performed at this time. An update is in progress",
        );
    }
    check_revision(request, latest)?;
    match (
        request["CodeSha256"].as_str(),
        latest["CodeSha256"].as_str(),
    ) {
        (Some(wanted), Some(actual)) if wanted != actual => invalid(&format!(
            "CodeSHA256 ({wanted}) is different from current CodeSHA256 in $LATEST ({actual})"
        )),
        _ => Ok(()),
    }
}

/// A listing has no states. It promises no order, so it gets that of text, where 100 comes before 2.
pub fn as_listed(versions: &mut [Value]) {
    versions.sort_by_key(|version| version["Version"].as_str().map(str::to_owned));
    for version in versions.iter_mut().filter_map(Value::as_object_mut) {
        version.retain(|field, _| {
            !field.starts_with("State") && !field.starts_with("LastUpdateStatus")
        });
    }
}

/// Checks the qualifier of a DeleteFunction.
pub fn check_delete(qualifier: &str) -> Result<(), Refusal> {
    match qualifier.parse::<u64>() {
        Ok(_) => Ok(()),
        Err(_) => invalid(&format!(
            "{qualifier} cannot be deleted without deleting the function"
        )),
    }
}

/// Answers ListDurableExecutionsByFunction for the version that has this configuration.
pub fn durable_executions(
    configuration: &Value,
    statuses: &[String],
    switches: &Switches,
) -> Value {
    let arn = configuration["FunctionArn"].as_str().unwrap_or_default();
    let version = configuration["Version"].as_str().unwrap_or_default();
    let status = if switches.running_executions.contains(version) {
        "RUNNING"
    } else if switches.paused_executions.contains(version) {
        "PAUSED"
    } else {
        "SUCCEEDED"
    };
    let mut executions = Vec::new();
    if statuses.is_empty() || statuses.iter().any(|wanted| wanted == status) {
        executions.push(json!({
            "DurableExecutionArn": format!("{arn}/durable-execution/order/1"),
            "DurableExecutionName": "order",
            "FunctionArn": arn,
            "Status": status,
            "StartTimestamp": 1_800_000_000,
        }));
    }
    json!({"DurableExecutions": executions})
}
