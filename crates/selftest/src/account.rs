//! The caller's way into the backend's account and Region.

use aws_sdk_cloudformation::config::retry::RetryConfig;
use aws_sdk_cloudformation::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_cloudformation::types::Stack;
use aws_types::SdkConfig;
use platform::AwsError;

use crate::backend::TestedBackend;

pub(crate) struct Account {
    pub backend: TestedBackend,
    pub config: SdkConfig,
    pub cloudformation: aws_sdk_cloudformation::Client,
    pub cloudwatch: aws_sdk_cloudwatch::Client,
    pub lambda: aws_sdk_lambda::Client,
    pub logs: aws_sdk_cloudwatchlogs::Client,
}

impl Account {
    pub fn new(config: &SdkConfig, backend: &Stack) -> Result<Self, String> {
        // About a minute of retries, so that a short outage neither fails a check nor leaves a stack behind.
        let config = config
            .to_builder()
            .retry_config(RetryConfig::standard().with_max_attempts(10))
            .build();
        Ok(Self {
            backend: TestedBackend::of(backend)?,
            cloudformation: aws_sdk_cloudformation::Client::new(&config),
            cloudwatch: aws_sdk_cloudwatch::Client::new(&config),
            lambda: aws_sdk_lambda::Client::new(&config),
            logs: aws_sdk_cloudwatchlogs::Client::new(&config),
            config,
        })
    }

    /// `None` if there is no such stack.
    pub async fn describe(&self, stack: &str) -> Result<Option<Stack>, AwsError> {
        operations::describe_stack(&self.config, stack).await
    }
}

/// Awaits a request of an SDK, and names its action in an error.
pub(crate) async fn call<T, E>(
    action: &'static str,
    request: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<T, AwsError>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    let answer = Box::pin(request).await;
    answer.map_err(|error| AwsError::new(action, &error))
}
