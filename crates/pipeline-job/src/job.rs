//! One job, as an action sees it.

use std::time::Duration;

use aws_types::SdkConfig;
use jiff::Timestamp;
use platform::Clock;
use serde_json::Value;
use tokio::time::Instant;

use crate::JobFailure;
use crate::archive::{self, Wanted};
use crate::event::Data;
use crate::store::Store;

/// Has no `Debug`: it holds the artifact credentials.
pub struct Job {
    id: String,
    manual: bool,
    deadline: Instant,
    aws: SdkConfig,
    data: Data,
}

/// The file that was read from an input artifact.
pub struct Input {
    /// Names the artifact and the file, for messages.
    pub origin: String,
    pub text: String,
}

impl Job {
    pub(crate) fn new(id: Option<&str>, data: Data, aws: &SdkConfig, time: Duration) -> Self {
        Self {
            id: id.map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned),
            manual: id.is_none(),
            deadline: Instant::now() + time,
            aws: aws.clone(),
            data,
        }
    }

    /// The same on a repeated delivery, but new for each continuation and each manual job.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_manual(&self) -> bool {
        self.manual
    }

    /// How long until the action is interrupted and the job fails.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Refuses a job that arrives so late that CodePipeline may have given up on it.
    /// Nothing dates a job but the credentials that come with it.
    pub fn check_in_time(&self) -> Result<(), JobFailure> {
        match self.credentials_expire_at() {
            Some(expiry) if !self.manual && expiry <= Clock::of(&self.aws).now() => {
                Err(JobFailure::job(format!(
                    "the job arrived after its credentials had expired, at {expiry:.0}, \
                     so no work was begun: retry the action"
                )))
            }
            _ => Ok(()),
        }
    }

    fn credentials_expire_at(&self) -> Option<Timestamp> {
        let credentials = self.data.artifact_credentials.as_ref()?;
        Timestamp::from_millisecond(credentials.expiration_time.as_i64()?).ok()
    }

    /// Empty if there are none.
    pub fn user_parameters(&self) -> String {
        match &self.data.action_configuration.configuration.user_parameters {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    pub fn continuation_token(&self) -> Option<&str> {
        self.data
            .continuation_token
            .as_deref()
            .filter(|token| !token.is_empty())
    }

    pub fn input_count(&self) -> usize {
        self.data.input_artifacts.len()
    }

    /// The bucket and key of each input artifact. CodePipeline gives each execution's artifacts keys of their own.
    pub fn input_places(&self) -> Vec<String> {
        let artifacts = self.data.input_artifacts.iter();
        let places = artifacts.map(|artifact| &artifact.location.s3_location);
        places
            .map(|place| format!("{}/{}", place.bucket_name, place.object_key))
            .collect()
    }

    /// All that tells the job's pipeline from another: the bucket and first folder of its input artifacts.
    pub fn pipeline(&self) -> Option<String> {
        let place = &self.data.input_artifacts.first()?.location.s3_location;
        let folder = place.object_key.split('/').next()?;
        Some(format!("{}/{folder}", place.bucket_name))
    }

    /// Reads one file from the input artifact at `index`, which is below [`Self::input_count`].
    pub async fn read_input(&self, index: usize, wanted: Wanted) -> Result<Input, JobFailure> {
        let artifact = &self.data.input_artifacts[index];
        let origin = format!("input artifact {}", artifact.name);
        let download = self.store()?.download(artifact).await?;
        // On another thread, so that a slow archive cannot hold up the deadline.
        let reading = tokio::task::spawn_blocking(move || archive::read(download, &wanted));
        let file = reading
            .await
            .map_err(|error| JobFailure::job(format!("cannot read {origin}: {error}")))?
            .map_err(|cause| JobFailure::configuration(format!("{origin}: {cause}")))?;
        let origin = match file.name {
            Some(name) => format!("{name} in {origin}"),
            None => origin,
        };
        Ok(Input {
            origin,
            text: file.text,
        })
    }

    pub(crate) async fn write_output(&self, output: &str) -> Result<(), JobFailure> {
        if self.data.output_artifacts.is_empty() {
            return Ok(());
        }
        let store = self.store()?;
        let zip = archive::pack(output)
            .map_err(|error| JobFailure::job(format!("cannot zip the output: {error}")))?;
        for artifact in &self.data.output_artifacts {
            store.upload(artifact, &zip).await?;
        }
        Ok(())
    }

    /// A transfer leaves time for what follows it, if only to say why it failed.
    fn store(&self) -> Result<Store, JobFailure> {
        Store::open(&self.aws, &self.data, self.time_left().mul_f32(0.8))
    }
}
