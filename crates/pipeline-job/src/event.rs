//! The event as CodePipeline sends it.
//!
//! These types stand in for those of aws_lambda_events, which lack the encryption key, refuse the
//! short event of a manual job, and print the credentials.

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use crate::JobFailure;

const JOB: &str = "CodePipeline.job";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Data {
    pub action_configuration: ActionConfiguration,
    pub input_artifacts: Vec<Artifact>,
    pub output_artifacts: Vec<Artifact>,
    pub artifact_credentials: Option<Credentials>,
    pub continuation_token: Option<String>,
    pub encryption_key: Option<EncryptionKey>,
}

#[derive(Default, Deserialize)]
pub(crate) struct ActionConfiguration {
    pub configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Configuration {
    /// Text from CodePipeline. Someone who writes a job by hand may give the map itself.
    pub user_parameters: Value,
}

#[derive(Deserialize)]
pub(crate) struct Artifact {
    pub name: String,
    pub location: Location,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Location {
    pub s3_location: S3Location,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct S3Location {
    pub bucket_name: String,
    pub object_key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Credentials {
    pub access_key_id: SecretString,
    pub secret_access_key: SecretString,
    pub session_token: Option<SecretString>,
    /// In milliseconds of Unix time.
    #[serde(default)]
    pub expiration_time: Value,
}

#[derive(Deserialize)]
pub(crate) struct EncryptionKey {
    pub id: String,
}

/// Cannot fail, so that whatever else is wrong can be reported.
pub(crate) fn job_id(event: &Value) -> Option<&str> {
    event[JOB]["id"].as_str().filter(|id| !id.is_empty())
}

pub(crate) fn data(event: &Value) -> Result<Data, JobFailure> {
    // Only the path is told: serde's message would quote the value, which may be a credential.
    serde_path_to_error::deserialize(&event[JOB]["data"]).map_err(|error| {
        let path = format!("data.{}", error.path());
        let path = path.trim_end_matches('.');
        JobFailure::configuration(format!(
            "the event is not a CodePipeline job: \"{JOB}\".{path} is missing, incomplete \
             or of the wrong type. The folder events/ has samples."
        ))
    })
}
