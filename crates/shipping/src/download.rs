//! Reads code that is already in AWS: an object to learn its hash and contents, and a version's zip to copy it.

use std::io::{BufReader, Cursor, Write};
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use aws_types::SdkConfig;
use backon::{ExponentialBuilder, Retryable};
use base64::prelude::{BASE64_STANDARD, Engine};
use manifest::S3Object;
use operations::Function;
use platform::AwsError;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::contents::Contents;
use crate::limits::{UNZIPPED_BYTES, too_large};
use crate::spool::{Spool, Zip};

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

pub(crate) struct HashedObject {
    /// With the version that was read, if its bucket keeps versions.
    pub object: S3Object,
    /// In base64.
    pub sha256: String,
    pub bytes: u64,
    pub contents: Contents,
}

pub(crate) async fn hash_object(config: &SdkConfig, object: &S3Object) -> Result<HashedObject> {
    let client = aws_sdk_s3::Client::new(config);
    retrying(|| read_object(&client, object)).await
}

async fn read_object(client: &aws_sdk_s3::Client, object: &S3Object) -> Result<HashedObject> {
    let request = client
        .get_object()
        .bucket(&object.bucket)
        .key(&object.key)
        .set_version_id(object.version.clone());
    let answer = request.send().await;
    let mut found = match answer.map_err(|error| AwsError::new("s3:GetObject", &error)) {
        Ok(found) => found,
        Err(error) if error.code == "PermanentRedirect" => {
            bail!("the bucket must be in the function's Region")
        }
        Err(error) => bail!("{error}"),
    };
    let mut hash = Sha256::new();
    let mut bytes = 0;
    let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
    while let Some(chunk) = unless_stalled(found.body.try_next())
        .await?
        .context(BrokeOff)?
    {
        hash.update(&chunk);
        bytes += chunk.len() as u64;
        if bytes > UNZIPPED_BYTES {
            return Err(too_large());
        }
        copy.write_all(&chunk)
            .context("cannot write a temporary file")?;
    }
    let Ok(contents) = Contents::of(BufReader::new(copy)) else {
        bail!("it is not a zip, or an empty one");
    };
    let mut object = object.clone();
    if let Some(version) = found.version_id
        && version != "null"
    {
        object.version = Some(version);
    }
    Ok(HashedObject {
        object,
        sha256: BASE64_STANDARD.encode(hash.finalize()),
        bytes,
        contents,
    })
}

/// Fails unless the zip has the hash that the checks saw.
pub(crate) async fn copy_version(
    function: &Function,
    version: &str,
    sha256: &str,
    spool: &Spool,
) -> Result<(Zip, Contents)> {
    let http = platform::http_client().map_err(Error::msg)?;
    let bytes = retrying(|| read_version(&http, function, version)).await?;
    let zip = spool.keep(&bytes)?;
    ensure!(
        zip.sha256 == sha256,
        "the download has the hash {}, and not {sha256}",
        zip.sha256
    );
    Ok((zip, Contents::of(Cursor::new(bytes))?))
}

async fn read_version(
    http: &reqwest::Client,
    function: &Function,
    version: &str,
) -> Result<Vec<u8>> {
    // The link is a secret.
    let broke = |error: reqwest::Error| Error::new(error.without_url()).context(BrokeOff);
    let code = function.code(Some(version)).await?;
    if let Some(reason) = code.withheld {
        bail!("Lambda withholds it: {reason}");
    }
    let link = code
        .link
        .context("Lambda gives no link to it. Name its zip in Code instead")?;
    let answer = unless_stalled(http.get(link).send())
        .await?
        .map_err(broke)?;
    let mut answer = answer.error_for_status().map_err(broke)?;
    let mut zip = Vec::with_capacity(code.bytes.min(UNZIPPED_BYTES) as usize);
    while let Some(chunk) = unless_stalled(answer.chunk()).await?.map_err(broke)? {
        if (zip.len() + chunk.len()) as u64 > UNZIPPED_BYTES {
            return Err(too_large());
        }
        zip.extend_from_slice(&chunk);
    }
    Ok(zip)
}

async fn unless_stalled<T>(read: impl Future<Output = T>) -> Result<T> {
    timeout(STALL, read).await.context(BrokeOff)
}

/// Starts a download again if it breaks off.
async fn retrying<T, F: Future<Output = Result<T>>>(download: impl FnMut() -> F) -> Result<T> {
    download
        .retry(ExponentialBuilder::new())
        .when(|error: &Error| error.is::<BrokeOff>())
        .await
}
