//! The pipeline's artifact bucket, reached with the job's own credentials and encryption key.

use std::fs::File;
use std::io;
use std::time::Duration;

use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::{Credentials, IdentityCache};
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::ServerSideEncryption;
use aws_types::SdkConfig;
use platform::{AwsError, Fault, keep_trying};
use secrecy::ExposeSecret;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::event::{Artifact, Data};
use crate::{FailureKind, JobFailure};

/// What fits in the 512 MB of temporary storage that every function has.
const ARTIFACT_LIMIT_MB: i64 = 500;
/// A download that brings nothing for this long is begun again.
const STALL: Duration = Duration::from_secs(5);

pub(crate) struct Store {
    s3: aws_sdk_s3::Client,
    key: Option<String>,
    /// How long each transfer is tried through an outage.
    patience: Duration,
}

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error(transparent)]
    Call(AwsError),
    #[error("it is larger than the limit of {ARTIFACT_LIMIT_MB} MB: pass a smaller artifact")]
    TooLarge,
    #[error("the download failed: {0}")]
    BrokenOff(String),
    #[error("cannot save it: {0}")]
    Disk(#[from] io::Error),
}

impl Store {
    pub fn open(aws: &SdkConfig, job: &Data, patience: Duration) -> Result<Self, JobFailure> {
        let Some(lent) = &job.artifact_credentials else {
            return Err(JobFailure::configuration(
                "the job has artifacts but no artifactCredentials to reach them with",
            ));
        };
        let session_token = lent.session_token.as_ref();
        let credentials = Credentials::new(
            lent.access_key_id.expose_secret(),
            lent.secret_access_key.expose_secret(),
            session_token.map(|token| token.expose_secret().to_owned()),
            None,
            "CodePipeline",
        );
        let config = aws_sdk_s3::config::Builder::from(aws)
            .credentials_provider(credentials)
            // The shared cache would keep every job's credentials for as long as the function lives.
            .identity_cache(IdentityCache::no_cache())
            // The SDK would not retry a body that breaks off.
            .retry_config(RetryConfig::disabled());
        Ok(Self {
            s3: aws_sdk_s3::Client::from_conf(config.build()),
            key: job.encryption_key.as_ref().map(|key| key.id.clone()),
            patience,
        })
    }

    /// To a file with no name, so that a large source zip costs no memory and leaves nothing behind.
    pub async fn download(&self, artifact: &Artifact) -> Result<File, JobFailure> {
        let attempt = || self.download_once(artifact);
        let downloaded = keep_trying(self.patience, attempt, DownloadError::may_pass).await;
        downloaded.map_err(|error| error.about(artifact))
    }

    async fn download_once(&self, artifact: &Artifact) -> Result<File, DownloadError> {
        let place = &artifact.location.s3_location;
        let request = self
            .s3
            .get_object()
            .bucket(&place.bucket_name)
            .key(&place.object_key);
        let object = Box::pin(request.send())
            .await
            .map_err(|error| DownloadError::Call(AwsError::new("s3:GetObject", &error)))?;
        if object.content_length > Some(ARTIFACT_LIMIT_MB << 20) {
            return Err(DownloadError::TooLarge);
        }
        save(object.body).await
    }

    pub async fn upload(&self, artifact: &Artifact, zip: &[u8]) -> Result<(), JobFailure> {
        let attempt = || self.upload_once(artifact, zip);
        let uploaded = keep_trying(self.patience, attempt, is_outage).await;
        uploaded.map_err(|error| {
            let artifact = describe(artifact);
            let message =
                format!("cannot write output artifact {artifact} as the pipeline's role: {error}");
            JobFailure::new(error.fault.into(), message)
        })
    }

    /// Pipeline buckets refuse uploads without SSE-KMS. With no key named, S3 uses its AWS managed one.
    async fn upload_once(&self, artifact: &Artifact, zip: &[u8]) -> Result<(), AwsError> {
        let place = &artifact.location.s3_location;
        let request = self
            .s3
            .put_object()
            .bucket(&place.bucket_name)
            .key(&place.object_key)
            .content_type("application/zip")
            .server_side_encryption(ServerSideEncryption::AwsKms)
            .set_ssekms_key_id(self.key.clone())
            .body(zip.to_vec().into());
        match Box::pin(request.send()).await {
            Ok(_) => Ok(()),
            Err(error) => Err(AwsError::new("s3:PutObject", &error)),
        }
    }
}

async fn save(mut body: ByteStream) -> Result<File, DownloadError> {
    let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
    loop {
        match timeout(STALL, body.try_next()).await {
            Ok(Ok(Some(bytes))) => file.write_all(&bytes).await?,
            Ok(Ok(None)) => break,
            Ok(Err(error)) => return Err(DownloadError::BrokenOff(error.to_string())),
            Err(_) => return Err(DownloadError::BrokenOff("it stalled".to_owned())),
        }
    }
    file.flush().await?;
    file.rewind().await?;
    Ok(file.into_std().await)
}

/// S3 reports a slow connection as 400.
fn is_outage(error: &AwsError) -> bool {
    error.fault.may_pass() || error.code == "RequestTimeout"
}

impl DownloadError {
    fn may_pass(&self) -> bool {
        match self {
            Self::Call(error) => is_outage(error),
            Self::BrokenOff(_) => true,
            Self::TooLarge | Self::Disk(_) => false,
        }
    }

    fn about(&self, artifact: &Artifact) -> JobFailure {
        const ADVICE: &str = "check that an earlier action writes it";
        let kind = match self {
            Self::Call(error) if error.fault == Fault::NotFound => FailureKind::RevisionUnavailable,
            Self::Call(error) => error.fault.into(),
            Self::TooLarge => FailureKind::ConfigurationError,
            Self::BrokenOff(_) | Self::Disk(_) => FailureKind::SystemUnavailable,
        };
        let cause = match self {
            Self::Call(error) if error.fault == Fault::NotFound => {
                format!("it does not exist: {ADVICE}")
            }
            // Without s3:ListBucket, S3 says the same of an object that is not there.
            Self::Call(error) if error.fault == Fault::Denied => format!(
                "it does not exist, or s3:GetObject was denied ({}): {ADVICE}, \
                 and that the pipeline's role may read the bucket and decrypt with its key",
                error.message
            ),
            other => other.to_string(),
        };
        let artifact = describe(artifact);
        JobFailure::new(kind, format!("input artifact {artifact}: {cause}"))
    }
}

fn describe(artifact: &Artifact) -> String {
    let place = &artifact.location.s3_location;
    format!(
        "{} (s3://{}/{})",
        artifact.name, place.bucket_name, place.object_key
    )
}
