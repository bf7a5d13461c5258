//! The one call that changes a function's code.

use aws_sdk_lambda::Client;
use aws_sdk_lambda::operation::update_function_code::UpdateFunctionCodeOutput;
use aws_sdk_lambda::operation::update_function_code::builders::UpdateFunctionCodeFluentBuilder;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::S3ObjectStorageMode;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;
use manifest::S3Object;
use operations::DeployedCode;
use platform::AwsError;

use crate::origin::Content;
use crate::progress::Progress;

const ACTION: &str = "lambda:UpdateFunctionCode";

pub(crate) struct Upload(UpdateFunctionCodeFluentBuilder);

impl Upload {
    /// Replaces `before`, and nothing later. A zip is added by [`Self::with_zip`] or [`Self::with_object`].
    pub fn new(
        config: &SdkConfig,
        function: &str,
        before: &DeployedCode,
        content: &Content,
    ) -> Self {
        let config =
            aws_sdk_lambda::config::Builder::from(config).timeout_config(TimeoutConfig::disabled());
        // Lambda documents defaults for the architecture and the key, so leaving them out could change them.
        let request = Client::from_conf(config.build())
            .update_function_code()
            .function_name(function)
            .set_revision_id(before.revision.clone())
            .architectures(before.launch.architecture.as_str().into())
            .set_source_kms_key_arn(before.kms_key.clone());
        let upload = Self(request);
        match content {
            Content::Object(object) => upload.with_object(object, before),
            Content::Image(uri) => Self(upload.0.image_uri(uri)),
            Content::Zip(_) | Content::Version(..) => upload,
        }
    }

    pub fn with_object(self, object: &S3Object, before: &DeployedCode) -> Self {
        let request = self
            .0
            .s3_bucket(&object.bucket)
            .s3_key(&object.key)
            .set_s3_object_version(object.version.clone());
        if before.referenced.is_none() {
            return Self(request);
        }
        // An update that names no mode goes back to COPY.
        Self(request.s3_object_storage_mode(S3ObjectStorageMode::Reference))
    }

    pub fn with_zip(self, zip: Vec<u8>) -> Self {
        Self(self.0.zip_file(Blob::new(zip)))
    }

    pub fn dry_run(self) -> Self {
        Self(self.0.dry_run(true))
    }

    /// The SDK may send it again, which the revision makes safe.
    pub async fn send(self, progress: &Progress) -> Result<UpdateFunctionCodeOutput, AwsError> {
        let request = self.0.customize().interceptor(progress.clone()).send();
        progress.watch(ACTION, request).await
    }
}
