//! The one call that changes a function's code.

use std::time::Duration;

use aws_sdk_lambda::Client;
use aws_sdk_lambda::operation::update_function_code::UpdateFunctionCodeOutput;
use aws_sdk_lambda::operation::update_function_code::builders::UpdateFunctionCodeFluentBuilder;
use aws_sdk_lambda::primitives::Blob;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;
use operations::DeployedCode;
use platform::AwsError;

use crate::origin::Content;
use crate::progress::Progress;

const ACTION: &str = "lambda:UpdateFunctionCode";
/// An upload may take any time, but not stand still for this long. Lambda reads the whole zip before it answers.
const STALL: Duration = Duration::from_secs(2 * 60);

pub(crate) struct Upload(UpdateFunctionCodeFluentBuilder);

impl Upload {
    /// Replaces `before`, and nothing later. A zip's bytes are added by [`Self::with_zip`].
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
            .architectures(before.architecture.as_str().into())
            .set_source_kms_key_arn(before.kms_key.clone());
        Self(match content {
            Content::Object(object) => request
                .s3_bucket(&object.bucket)
                .s3_key(&object.key)
                .set_s3_object_version(object.version.clone()),
            Content::Image(uri) => request.image_uri(uri),
            Content::Zip(_) | Content::Version(..) => request,
        })
    }

    pub fn with_zip(self, zip: Vec<u8>) -> Self {
        Self(self.0.zip_file(Blob::new(zip)))
    }

    pub fn dry_run(self) -> Self {
        Self(self.0.dry_run(true))
    }

    /// The SDK may send it again, which the revision makes safe.
    pub async fn send(self, progress: &Progress) -> Result<UpdateFunctionCodeOutput, AwsError> {
        tokio::select! {
            answer = Box::pin(self.0.customize().interceptor(progress.clone()).send()) => {
                answer.map_err(|error| AwsError::new(ACTION, &error))
            }
            () = progress.stalled(STALL) => Err(AwsError::unanswered(ACTION, STALL)),
        }
    }
}
