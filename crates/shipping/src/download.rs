//! Reads code that is already in AWS: an object to learn its hash, and a version's zip to copy it.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use aws_types::SdkConfig;
use backon::{ExponentialBuilder, Retryable};
use base64::prelude::{BASE64_STANDARD, Engine};
use manifest::S3Object;
use operations::Function;
use platform::AwsError;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::spool::{Spool, Zip};
use crate::{ZIP_BYTES, too_large};

/// A download may take any time, but not stand still for this long.
const STALL: Duration = Duration::from_secs(60);

/// Marks a download that broke off, and is worth starting again.
#[derive(Debug)]
struct BrokeOff;

impl std::fmt::Display for BrokeOff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the download broke off")
    }
}

/// The object with the version that was read, if its bucket keeps versions; its hash in base64; and its size.
pub(crate) async fn hash_object(
    config: &SdkConfig,
    object: &S3Object,
) -> Result<(S3Object, String, u64)> {
    let client = aws_sdk_s3::Client::new(config);
    let attempt = || async {
        let request = client.get_object().bucket(&object.bucket).key(&object.key);
        let mut found = request
            .set_version_id(object.version.clone())
            .send()
            .await
            .map_err(|error| match AwsError::new("s3:GetObject", &error) {
                error if error.code == "PermanentRedirect" => {
                    anyhow!("the bucket must be in the function's Region")
                }
                error => anyhow!("{error}"),
            })?;
        let (mut hash, mut bytes) = (Sha256::new(), 0);
        while let Some(chunk) = timeout(STALL, found.body.try_next())
            .await
            .context(BrokeOff)?
            .context(BrokeOff)?
        {
            hash.update(&chunk);
            bytes += chunk.len() as u64;
        }
        let version = found
            .version_id
            .filter(|id| id != "null")
            .or(object.version.clone());
        Ok((
            S3Object {
                version,
                ..object.clone()
            },
            BASE64_STANDARD.encode(hash.finalize()),
            bytes,
        ))
    };
    attempt
        .retry(ExponentialBuilder::new())
        .when(|error: &Error| error.is::<BrokeOff>())
        .await
}

/// Fails unless the zip has the hash that the checks saw.
pub(crate) async fn copy_version(
    function: &Function,
    version: &str,
    sha256: &str,
    spool: &Spool,
) -> Result<Zip> {
    let http = platform::http_client().map_err(Error::msg)?;
    // The link is a secret.
    let broke = |error: reqwest::Error| Error::new(error.without_url()).context(BrokeOff);
    let attempt = || async {
        let code = function.code(Some(version)).await?;
        let link = code
            .link
            .context("Lambda gives no link to it. Name its zip in Code instead")?;
        let answer = timeout(STALL, http.get(link).send())
            .await
            .context(BrokeOff)?;
        let mut answer = answer
            .and_then(reqwest::Response::error_for_status)
            .map_err(broke)?;
        let mut zip = Vec::with_capacity(code.bytes.min(ZIP_BYTES) as usize);
        while let Some(chunk) = timeout(STALL, answer.chunk())
            .await
            .context(BrokeOff)?
            .map_err(broke)?
        {
            if (zip.len() + chunk.len()) as u64 > ZIP_BYTES {
                return Err(too_large());
            }
            zip.extend_from_slice(&chunk);
        }
        spool.keep(&zip)
    };
    let zip = attempt
        .retry(ExponentialBuilder::new())
        .when(|error: &Error| error.is::<BrokeOff>())
        .await?;
    ensure!(
        zip.sha256 == sha256,
        "the download has the hash {}, and not {sha256}",
        zip.sha256
    );
    Ok(zip)
}
