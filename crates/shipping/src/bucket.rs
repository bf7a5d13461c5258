//! The way through S3, for a zip that Lambda does not take in a request.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use aws_sdk_s3::primitives::ByteStream;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use manifest::S3Object;
use platform::AwsError;
use tokio::sync::Mutex;

use crate::progress::Progress;
use crate::spool::{Spool, Zip};

const ACTION: &str = "s3:PutObject";

pub(crate) struct Bucket {
    name: String,
    /// By hash, so that a zip which functions share travels once.
    objects: Mutex<HashMap<String, S3Object>>,
}

impl Bucket {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            objects: Mutex::default(),
        }
    }

    /// The bucket must belong to `account`, so that a slip in its name cannot hand the code to a stranger.
    pub async fn put(
        &self,
        config: &SdkConfig,
        account: &str,
        zip: &Zip,
        spool: &Spool,
        progress: &Progress,
    ) -> Result<S3Object> {
        let mut objects = self.objects.lock().await;
        if let Some(object) = objects.get(&zip.sha256) {
            return Ok(object.clone());
        }
        let hash = BASE64_STANDARD.decode(&zip.sha256).context("a bad hash")?;
        let key = format!("lambda-release/{}.zip", hex::encode(hash));
        let config =
            aws_sdk_s3::config::Builder::from(config).timeout_config(TimeoutConfig::disabled());
        let request = aws_sdk_s3::Client::from_conf(config.build())
            .put_object()
            .bucket(&self.name)
            .key(&key)
            .expected_bucket_owner(account)
            .checksum_sha256(&zip.sha256)
            .body(ByteStream::from(spool.read(zip)?));
        let sent = request.customize().interceptor(progress.clone()).send();
        let stored = match progress.watch(ACTION, sent).await {
            Ok(stored) => stored,
            Err(error) => bail!("{}", self.refusal(&error, account)),
        };
        let object = S3Object {
            bucket: self.name.clone(),
            key,
            version: stored.version_id.filter(|id| id != "null"),
        };
        objects.insert(zip.sha256.clone(), object.clone());
        Ok(object)
    }

    fn refusal(&self, error: &AwsError, account: &str) -> String {
        let name = &self.name;
        if error.code == "PermanentRedirect" {
            return format!("the bucket {name} must be in the function's Region");
        }
        format!("{error}. The bucket {name} must be one of account {account} that you may write to")
    }
}
