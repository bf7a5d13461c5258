//! The caller's way into the backend's account and Region.

use aws_sdk_cloudformation::config::retry::RetryConfig;
use aws_sdk_cloudformation::types::Stack;
use aws_types::SdkConfig;

use crate::backend::Backend;

pub(crate) struct Account {
    pub backend: Backend,
    pub cloudformation: aws_sdk_cloudformation::Client,
    pub cloudwatch: aws_sdk_cloudwatch::Client,
    pub lambda: aws_sdk_lambda::Client,
}

impl Account {
    pub fn new(config: &SdkConfig, backend: &Stack) -> Result<Self, String> {
        // About a minute of retries, so that a short outage neither fails a check nor leaves a stack behind.
        let config = config
            .to_builder()
            .retry_config(RetryConfig::standard().with_max_attempts(10))
            .build();
        Ok(Self {
            backend: Backend::of(backend)?,
            cloudformation: aws_sdk_cloudformation::Client::new(&config),
            cloudwatch: aws_sdk_cloudwatch::Client::new(&config),
            lambda: aws_sdk_lambda::Client::new(&config),
        })
    }
}
