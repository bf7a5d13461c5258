//! What the CodePipeline API reference allows in a job's result.

use serde_json::Value;

/// An error code and its message.
pub(super) type Refusal = (&'static str, String);

const FAILURE_TYPES: [&str; 6] = [
    "JobFailed",
    "ConfigurationError",
    "PermissionError",
    "RevisionOutOfSync",
    "RevisionUnavailable",
    "SystemUnavailable",
];

pub(super) fn check_job_id(request: &Value) -> Result<&str, Refusal> {
    let id = request["jobId"].as_str().unwrap_or_default();
    let canonical = uuid::Uuid::try_parse(id).is_ok_and(|uuid| uuid.to_string() == id);
    require(canonical, "jobId must be a lower-case UUID").map(|()| id)
}

pub(super) fn check_success(request: &Value) -> Result<(), Refusal> {
    optional_text(request, "/continuationToken", 2048)?;
    optional_text(request, "/executionDetails/summary", 2048)?;
    optional_text(request, "/executionDetails/externalExecutionId", 1500)?;
    let percent = &request["executionDetails"]["percentComplete"];
    require(
        percent.is_null() || percent.as_u64().is_some_and(|n| n <= 100),
        "percentComplete must be 0 to 100",
    )?;

    let Some(variables) = request.get("outputVariables") else {
        return Ok(());
    };
    require(
        request.get("continuationToken").is_none(),
        "outputVariables cannot go with a continuationToken",
    )?;
    require(variables.is_object(), "outputVariables must be a map")?;
    let mut size = 0;
    for (name, value) in variables.as_object().into_iter().flatten() {
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || "@_-".contains(letter);
        require(
            !name.is_empty() && name.chars().all(allowed),
            "variable names must match [A-Za-z0-9@_-]+",
        )?;
        require(value.is_string(), "variable values must be strings")?;
        size += name.len() + value.as_str().unwrap_or_default().len();
    }
    if size > 122_880 {
        return Err((
            "OutputVariablesSizeExceededException",
            format!("the variables take {size} bytes"),
        ));
    }
    Ok(())
}

pub(super) fn check_failure(request: &Value) -> Result<(), Refusal> {
    let details = &request["failureDetails"];
    require(
        FAILURE_TYPES.iter().any(|known| details["type"] == *known),
        "failureDetails.type is unknown",
    )?;
    require(
        details["message"].is_string(),
        "failureDetails.message is required",
    )?;
    optional_text(request, "/failureDetails/message", 5000)?;
    optional_text(request, "/failureDetails/externalExecutionId", 1500)
}

fn optional_text(request: &Value, pointer: &str, limit: usize) -> Result<(), Refusal> {
    let fits = |value: &Value| {
        value
            .as_str()
            .is_some_and(|text| (1..=limit).contains(&text.encode_utf16().count()))
    };
    require(
        request.pointer(pointer).is_none_or(fits),
        &format!("{pointer} must have 1 to {limit} characters"),
    )
}

fn require(holds: bool, rule: &str) -> Result<(), Refusal> {
    if holds {
        Ok(())
    } else {
        Err(("ValidationException", rule.to_owned()))
    }
}
