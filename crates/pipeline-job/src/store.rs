//! The pipeline's artifact bucket, reached with the job's own credentials and encryption key.

use std::fs::File;
use std::time::Duration;

use aws_sdk_s3::config::{Credentials, IdentityCache};
use aws_sdk_s3::types::ServerSideEncryption;
use aws_types::SdkConfig;
use backon::{ConstantBuilder, Retryable};
use platform::{AwsError, Fault};
use secrecy::ExposeSecret;
use tokio::io::AsyncSeekExt;

use crate::event::{Artifact, Data};
use crate::{Failure, FailureKind};

/// What fits in the 512 MB of temporary storage that every function has.
const ARTIFACT_LIMIT_MB: i64 = 500;

pub(crate) struct Store {
    s3: aws_sdk_s3::Client,
    key: Option<String>,
}

impl Store {
    pub fn open(aws: &SdkConfig, job: &Data) -> Result<Self, Failure> {
        let Some(lent) = &job.artifact_credentials else {
            return Err(Failure::configuration(
                "the job has artifacts but no artifactCredentials to reach them with",
            ));
        };
        let credentials = Credentials::new(
            lent.access_key_id.expose_secret(),
            lent.secret_access_key.expose_secret(),
            lent.session_token
                .as_ref()
                .map(|token| token.expose_secret().to_owned()),
            None,
            "CodePipeline",
        );
        // The shared cache would keep every job's credentials for as long as the function lives.
        let config = aws_sdk_s3::config::Builder::from(aws)
            .credentials_provider(credentials)
            .identity_cache(IdentityCache::no_cache());
        let key = job.encryption_key.as_ref().map(|key| key.id.clone());
        Ok(Self {
            s3: aws_sdk_s3::Client::from_conf(config.build()),
            key,
        })
    }

    /// To a file with no name, so that a large source zip costs no memory and leaves nothing behind.
    pub async fn download(&self, artifact: &Artifact) -> Result<File, Failure> {
        // The SDK does not retry a body that breaks off.
        (|| self.download_once(artifact))
            .retry(
                ConstantBuilder::new()
                    .with_delay(Duration::from_millis(500))
                    .with_max_times(2),
            )
            .when(|failure| failure.kind == FailureKind::SystemUnavailable)
            .await
    }

    async fn download_once(&self, artifact: &Artifact) -> Result<File, Failure> {
        let place = &artifact.location.s3_location;
        let failure = |kind, cause: String| {
            Failure::new(
                kind,
                format!("input artifact {}: {cause}", describe(artifact)),
            )
        };
        let request = self
            .s3
            .get_object()
            .bucket(&place.bucket_name)
            .key(&place.object_key);
        let object = Box::pin(request.send()).await.map_err(|error| {
            let error = AwsError::new("s3:GetObject", &error);
            let advice = "check that an earlier action writes it";
            match error.fault {
                Fault::NotFound => failure(FailureKind::RevisionUnavailable, format!("it does not exist: {advice}")),
                // Without s3:ListBucket, S3 says the same of an object that is not there.
                Fault::Denied => failure(
                    FailureKind::PermissionError,
                    format!(
                        "it does not exist, or s3:GetObject was denied ({}): {advice}, and that the pipeline's role \
                         may read the bucket and decrypt with its key",
                        error.message
                    ),
                ),
                _ => failure(error.fault.into(), error.to_string()),
            }
        })?;
        if object
            .content_length
            .is_some_and(|bytes| bytes > ARTIFACT_LIMIT_MB << 20)
        {
            let cause = format!(
                "it is larger than the limit of {ARTIFACT_LIMIT_MB} MB: pass a smaller artifact"
            );
            return Err(failure(FailureKind::ConfigurationError, cause));
        }
        let saving = async {
            let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
            tokio::io::copy_buf(&mut object.body.into_async_read(), &mut file).await?;
            file.rewind().await?;
            std::io::Result::Ok(file.into_std().await)
        };
        saving.await.map_err(|error| {
            failure(
                FailureKind::SystemUnavailable,
                format!("the download failed: {error}"),
            )
        })
    }

    /// Pipeline buckets refuse uploads without SSE-KMS. With no key named, S3 uses its AWS managed one.
    pub async fn upload(&self, artifact: &Artifact, zip: Vec<u8>) -> Result<(), Failure> {
        let place = &artifact.location.s3_location;
        let request = self
            .s3
            .put_object()
            .bucket(&place.bucket_name)
            .key(&place.object_key)
            .content_type("application/zip")
            .server_side_encryption(ServerSideEncryption::AwsKms)
            .set_ssekms_key_id(self.key.clone())
            .body(zip.into());
        Box::pin(request.send()).await.map(drop).map_err(|error| {
            let error = AwsError::new("s3:PutObject", &error);
            let message = format!(
                "cannot write output artifact {} as the pipeline's role: {error}",
                describe(artifact)
            );
            Failure::new(error.fault.into(), message)
        })
    }
}

fn describe(artifact: &Artifact) -> String {
    let place = &artifact.location.s3_location;
    format!(
        "{} (s3://{}/{})",
        artifact.name, place.bucket_name, place.object_key
    )
}
