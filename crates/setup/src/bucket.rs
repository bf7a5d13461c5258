//! The bucket that CloudFormation takes the backend's code and template from.
//!
//! An account has one in each Region, with a folder for each backend. A new bucket is private and encrypted. Objects
//! are named by their hashes and stay until the backend is removed, as a failed upgrade rolls back to the earlier ones.

use std::time::Duration;

use anyhow::{Context, Result};
use aws_sdk_s3::Client;
use aws_sdk_s3::presigning::PresigningConfig;
use aws_sdk_s3::types::{BucketNamespace, CreateBucketConfiguration};
use aws_smithy_types::timeout::TimeoutConfig;
use bytes::Bytes;
use operations::Aws;
use platform::Fault;
use sha2::{Digest, Sha256};

use crate::call::call;

/// Elsewhere, a name that ends in the account, the Region and `-an` can belong to no other account.
const REGIONS_WITHOUT_NAMESPACES: [&str; 2] = ["me-central-1", "me-south-1"];
/// S3 refuses to be told of this one.
const DEFAULT_REGION: &str = "us-east-1";
const TIME_TO_UPLOAD: Duration = Duration::from_mins(10);

pub(crate) struct Bucket {
    client: Client,
    pub name: String,
    /// Every request names it, so that no code goes to, or comes from, a stranger's bucket.
    owner: String,
    region: String,
    folder: String,
    namespace: Option<BucketNamespace>,
}

impl Bucket {
    pub fn of(aws: &Aws) -> Self {
        let backend = aws.backend();
        let owner = backend.home.account.clone();
        let region = backend.home.region.clone();
        let mut name = format!("lambda-release-{owner}-{region}");
        let mut namespace = None;
        if !REGIONS_WITHOUT_NAMESPACES.contains(&region.as_str()) {
            name += "-an";
            namespace = Some(BucketNamespace::AccountRegional);
        }
        Self {
            client: Client::new(aws.config()),
            name,
            owner,
            region,
            folder: format!("{}/", backend.name),
            namespace,
        }
    }

    pub async fn make_if_missing(&self) -> Result<()> {
        if self.exists().await? {
            return Ok(());
        }
        let request = self.client.create_bucket().bucket(&self.name);
        let mut request = request.set_bucket_namespace(self.namespace.clone());
        if self.region != DEFAULT_REGION {
            let location = CreateBucketConfiguration::builder()
                .location_constraint(self.region.as_str().into());
            request = request.create_bucket_configuration(location.build());
        }
        match call("s3:CreateBucket", request.send()).await {
            Err(error) if error.code != "BucketAlreadyOwnedByYou" => {
                Err(error).with_context(|| format!("cannot make the bucket {}", self.name))
            }
            _ => Ok(()),
        }
    }

    /// Returns the object's key.
    pub async fn upload(&self, file_name: &str, content: Bytes) -> Result<String> {
        let hash = hex::encode(Sha256::digest(&content));
        let key = format!("{}{hash}/{file_name}", self.folder);
        let patience = TimeoutConfig::builder().operation_attempt_timeout(TIME_TO_UPLOAD);
        let patient = aws_sdk_s3::config::Builder::new().timeout_config(patience.build());
        let request = self
            .client
            .put_object()
            .bucket(&self.name)
            .expected_bucket_owner(&self.owner)
            .key(&key)
            .body(content.into())
            .customize()
            .config_override(patient);
        let uploaded = call("s3:PutObject", request.send()).await;
        uploaded.with_context(|| format!("cannot upload {file_name} to {}", self.name))?;
        Ok(key)
    }

    /// An object's HTTPS address. The SDK knows each partition's host, and tells it only by presigning.
    pub async fn url(&self, key: &str) -> Result<String> {
        let request = self.client.get_object().bucket(&self.name).key(key);
        let briefly = PresigningConfig::expires_in(Duration::from_secs(1))?;
        let presigned = call("s3:GetObject", request.presigned(briefly)).await?;
        let address = presigned.uri().split('?').next().unwrap_or_default();
        Ok(address.to_owned())
    }

    /// Deletes this backend's folder, and the bucket too if no other backend uses it.
    pub async fn remove(&self) -> Result<()> {
        if !self.exists().await? {
            return Ok(());
        }
        let listing = self.client.list_objects_v2().bucket(&self.name);
        let listing = listing.expected_bucket_owner(&self.owner);
        let pages = listing.prefix(&self.folder).into_paginator().send();
        let pages = call("s3:ListBucket", pages.try_collect()).await?;
        for object in pages.into_iter().flat_map(|page| page.contents).flatten() {
            let request = self.client.delete_object().bucket(&self.name);
            let request = request.expected_bucket_owner(&self.owner);
            call("s3:DeleteObject", request.set_key(object.key).send()).await?;
        }
        let request = self.client.delete_bucket().bucket(&self.name);
        let request = request.expected_bucket_owner(&self.owner);
        match call("s3:DeleteBucket", request.send()).await {
            Err(error) if error.code != "BucketNotEmpty" => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn exists(&self) -> Result<bool> {
        let request = self.client.head_bucket().bucket(&self.name);
        let request = request.expected_bucket_owner(&self.owner);
        match call("s3:ListBucket", request.send()).await {
            Ok(_) => Ok(true),
            Err(error) if error.fault == Fault::NotFound => Ok(false),
            Err(error) => {
                Err(error).with_context(|| format!("cannot use the bucket {}", self.name))
            }
        }
    }
}
