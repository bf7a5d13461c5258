//! The list of versions that passes from action to action as `output.json`.

use model::PinnedVersion;
use pipeline_job::{Input, JobFailure};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::parameters::bad_input;

/// Only these fields are written: a function's whole configuration would show its environment variables.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Entry {
    pub key: String,
    pub function_name: String,
    /// With the version, as Lambda gives it on publishing.
    pub function_arn: String,
    pub version: String,
    pub code_sha256: Option<String>,
    #[serde(flatten)]
    pub alias: Option<AliasFields>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct AliasFields {
    pub alias_arn: String,
    pub previous_version: Option<String>,
}

pub(crate) fn write(entries: &[Entry]) -> Box<RawValue> {
    let json = serde_json::to_string_pretty(entries).expect("entries are made of text");
    RawValue::from_string(json).expect("it was just serialised")
}

/// Reads our own list, or one of Lambda's function configurations.
pub(crate) fn read(input: &Input) -> Result<Vec<PinnedVersion>, JobFailure> {
    let expected = "expected the JSON list of versions that version-action writes";
    let list = serde_json::from_str(&input.text)
        .map_err(|error| bad_input(input, format!("{expected}: {error}")))?;
    let Value::Array(entries) = list else {
        return Err(bad_input(
            input,
            format!("{expected}. Pass that action's output artifact"),
        ));
    };
    let read_entry = |(index, entry)| {
        pinned(entry).map_err(|cause| bad_input(input, format!("entry {}: {cause}", index + 1)))
    };
    entries.iter().enumerate().map(read_entry).collect()
}

fn pinned(entry: &Value) -> Result<PinnedVersion, String> {
    // The ARN comes first because it has the account and the Region.
    let name = entry["FunctionArn"]
        .as_str()
        .or(entry["FunctionName"].as_str());
    let (function, _) =
        manifest::parse_function(name.ok_or("FunctionName or FunctionArn is required")?)?;
    let version = match &entry["Version"] {
        Value::Null => return Err("Version is required".to_owned()),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_u64(),
    };
    let version = version
        .filter(|&number| number > 0)
        .ok_or("Version must be the number of a published version")?;
    let key = entry["Key"].as_str().unwrap_or(&function.name).to_owned();
    let code_sha256 = entry["CodeSha256"].as_str().map(str::to_owned);
    Ok(PinnedVersion {
        key,
        function,
        version: version.to_string(),
        code_sha256,
        by_hash: false,
    })
}
