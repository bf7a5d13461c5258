//! Runs actions as a pipeline would, with artifacts in the emulator's S3.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::InvocationType;
use aws_sdk_s3::types::{BucketLocationConstraint, CreateBucketConfiguration};
use aws_types::SdkConfig;
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{CodePipeline, JobResult};

/// The access key that every job lends for its artifacts.
pub const ARTIFACT_ACCESS_KEY: &str = "PIPELINEARTIFACTKEY";
/// Its secret key and session token.
pub const ARTIFACT_SECRETS: [&str; 2] = ["artifact-secret-key-5f1c", "artifact-session-token-9b2e"];

const PATIENCE: Duration = Duration::from_secs(300);
/// CodePipeline takes about 30 seconds.
const CONTINUATION_DELAY: Duration = Duration::from_millis(500);

/// A Lambda invoke action, as a pipeline declares it.
#[derive(Clone, Default)]
pub struct Action {
    function: String,
    parameters: Option<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
    encryption_key: Option<String>,
}

impl Action {
    pub fn new(function: impl Into<String>) -> Self {
        Self {
            function: function.into(),
            ..Self::default()
        }
    }

    pub fn parameters(self, parameters: impl ToString) -> Self {
        Self {
            parameters: Some(parameters.to_string()),
            ..self
        }
    }

    pub fn input(mut self, artifact: &str) -> Self {
        self.inputs.push(artifact.to_owned());
        self
    }

    pub fn output(mut self, artifact: &str) -> Self {
        self.outputs.push(artifact.to_owned());
        self
    }

    pub fn encryption_key(self, key: &str) -> Self {
        Self {
            encryption_key: Some(key.to_owned()),
            ..self
        }
    }
}

/// How an action ended.
#[derive(Debug)]
pub struct Ending {
    pub succeeded: bool,
    pub failure_type: Option<String>,
    /// The summary, or the failure's message.
    pub message: String,
    pub execution_id: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// The first job's id, then each continuation's.
    pub jobs: Vec<String>,
}

/// One execution of a pipeline: its actions share artifacts by name.
#[derive(Clone)]
pub struct Pipeline {
    codepipeline: CodePipeline,
    lambda: aws_sdk_lambda::Client,
    s3: aws_sdk_s3::Client,
    bucket: String,
    /// The end of each artifact's key.
    execution: u32,
}

impl Pipeline {
    pub async fn new(codepipeline: CodePipeline, aws: &SdkConfig) -> Result<Self> {
        let (s3, bucket) = (
            aws_sdk_s3::Client::new(aws),
            format!("artifacts-{}", uuid::Uuid::new_v4()),
        );
        let location = aws
            .region()
            .map(AsRef::as_ref)
            .filter(|&region| region != "us-east-1")
            .map(|region| {
                CreateBucketConfiguration::builder()
                    .location_constraint(BucketLocationConstraint::from(region))
                    .build()
            });
        s3.create_bucket()
            .bucket(&bucket)
            .set_create_bucket_configuration(location)
            .send()
            .await?;
        Ok(Self {
            codepipeline,
            lambda: aws_sdk_lambda::Client::new(aws),
            s3,
            bucket,
            execution: 1,
        })
    }

    /// The execution after this one, whose artifacts have keys of their own.
    pub fn next_execution(&self) -> Self {
        Self {
            execution: self.execution + 1,
            ..self.clone()
        }
    }

    /// Like CodePipeline's own keys, it has no extension.
    fn key_of(&self, artifact: &str) -> String {
        format!("pipeline/{artifact}/aB3dE5{}", self.execution)
    }

    pub fn bucket(&self) -> &str {
        &self.bucket
    }

    /// Stores an artifact, as an earlier action would have.
    pub async fn put(&self, artifact: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.s3
            .put_object()
            .bucket(&self.bucket)
            .key(self.key_of(artifact))
            .body(bytes.into().into())
            .send()
            .await?;
        Ok(())
    }

    /// Reads an artifact that must be a zip of `output.json` alone.
    pub async fn output(&self, artifact: &str) -> Result<Value> {
        let object = self
            .s3
            .get_object()
            .bucket(&self.bucket)
            .key(self.key_of(artifact))
            .send()
            .await?;
        let mut zip = ZipArchive::new(Cursor::new(object.body.collect().await?.into_bytes()))?;
        ensure!(zip.len() == 1, "{artifact} holds {} files", zip.len());
        let mut text = String::new();
        zip.by_name("output.json")?.read_to_string(&mut text)?;
        Ok(serde_json::from_str(&text)?)
    }

    /// Invokes the deployed function asynchronously, for the first job and for each continuation.
    pub async fn run(&self, action: &Action) -> Result<Ending> {
        let deliver = async |event: Value| {
            let invoke = self
                .lambda
                .invoke()
                .function_name(&action.function)
                .invocation_type(InvocationType::Event);
            invoke.payload(Blob::new(event.to_string())).send().await?;
            Ok(())
        };
        self.run_with(action, deliver).await
    }

    /// Runs an action, and asserts that it succeeds.
    pub async fn succeed(&self, action: &Action) -> Ending {
        let ending = self.run(action).await.expect("the action to end");
        assert!(
            ending.succeeded,
            "{} failed: {}",
            action.function, ending.message
        );
        ending
    }

    /// Runs an action, and asserts that it fails with a message that holds each of `parts`.
    pub async fn fail(&self, action: &Action, parts: &[&str]) -> Ending {
        let ending = self.run(action).await.expect("the action to end");
        assert!(
            !ending.succeeded,
            "{} did not fail with {parts:?}: {}",
            action.function, ending.message
        );
        for part in parts {
            assert!(
                ending.message.contains(part),
                "the message lacks {part:?}: {}",
                ending.message
            );
        }
        ending
    }

    /// As [`Self::run`], with another way to hand each job to the function.
    pub async fn run_with(
        &self,
        action: &Action,
        deliver: impl AsyncFn(Value) -> Result<()>,
    ) -> Result<Ending> {
        let (mut jobs, mut token, started) = (Vec::new(), None, Instant::now());
        loop {
            let (job, event) = self.job(action, token.as_deref());
            deliver(event).await?;
            let result = self.result(&job).await?;
            jobs.push(job);
            let JobResult {
                failure_type,
                message,
                execution_id,
                continuation_token,
                variables,
            } = result;
            if continuation_token.is_none() {
                let succeeded = failure_type.is_none();
                return Ok(Ending {
                    succeeded,
                    failure_type,
                    message,
                    execution_id,
                    variables,
                    jobs,
                });
            }
            ensure!(
                started.elapsed() < PATIENCE,
                "the action never ends: {message}"
            );
            token = continuation_token;
            tokio::time::sleep(CONTINUATION_DELAY).await;
        }
    }

    /// Opens a job, and gives its id and its event.
    pub fn job(&self, action: &Action, continuation_token: Option<&str>) -> (String, Value) {
        let artifacts = |names: &[String]| -> Vec<Value> {
            let place =
                |name: &str| json!({"bucketName": self.bucket, "objectKey": self.key_of(name)});
            let location = |name: &str| json!({"type": "S3", "s3Location": place(name)});
            names
                .iter()
                .map(|name| json!({"name": name, "revision": null, "location": location(name)}))
                .collect()
        };
        let mut data = json!({
            "actionConfiguration": {"configuration": {"FunctionName": action.function}},
            "inputArtifacts": artifacts(&action.inputs),
            "outputArtifacts": artifacts(&action.outputs),
            "artifactCredentials": {
                "accessKeyId": ARTIFACT_ACCESS_KEY,
                "secretAccessKey": ARTIFACT_SECRETS[0],
                "sessionToken": ARTIFACT_SECRETS[1],
                "expirationTime": jiff::Timestamp::now().as_millisecond() + 900_000,
            },
        });
        if let Some(parameters) = &action.parameters {
            data["actionConfiguration"]["configuration"]["UserParameters"] = json!(parameters);
        }
        if let Some(key) = &action.encryption_key {
            data["encryptionKey"] = json!({"id": key, "type": "KMS"});
        }
        if let Some(token) = continuation_token {
            data["continuationToken"] = json!(token);
        }
        let id = self.codepipeline.open_job();
        let event =
            json!({"CodePipeline.job": {"id": id, "accountId": crate::ACCOUNT, "data": data}});
        (id, event)
    }

    /// Waits for the job's result.
    pub async fn result(&self, job: &str) -> Result<JobResult> {
        let polling = async {
            loop {
                match self.codepipeline.result(job) {
                    Some(result) => return result,
                    None => tokio::time::sleep(Duration::from_millis(25)).await,
                }
            }
        };
        tokio::time::timeout(PATIENCE, polling)
            .await
            .with_context(|| format!("job {job} got no result"))
    }
}

/// A name that ends in `/` makes a folder entry.
pub fn zip_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        if name.ends_with('/') {
            zip.add_directory(*name, SimpleFileOptions::default())
                .expect("a zip in memory takes a folder");
        } else {
            zip.start_file(name, SimpleFileOptions::default())
                .expect("a zip in memory takes a file");
            zip.write_all(bytes).expect("a zip in memory takes bytes");
        }
    }
    zip.finish()
        .expect("a zip in memory can be closed")
        .into_inner()
}
