//! The shared HTTP client under the SDK's connection settings.

use std::time::Duration;

use aws_credential_types::Credentials;
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::{TimeoutConfig, TimeoutConfigBuilder};
use aws_types::region::Region;
use platform::{AwsError, Fault};

const LIMIT: Duration = Duration::from_millis(50);

/// Calls a server of this test's own that never says a word.
async fn call_silence(scheme: &str, timeouts: TimeoutConfigBuilder) -> AwsError {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let loader = platform::sdk_loader(&platform::http_client().unwrap())
        .empty_test_environment()
        .endpoint_url(format!("{scheme}://{}", silent.local_addr().unwrap()))
        .region(Region::new("eu-west-1"))
        .credentials_provider(Credentials::from_keys("none", "none", None))
        .retry_config(RetryConfig::disabled())
        .timeout_config(timeouts.build());
    let error = aws_sdk_sts::Client::new(&loader.load().await)
        .get_caller_identity()
        .send()
        .await
        .unwrap_err();
    AwsError::new("sts:GetCallerIdentity", &error)
}

#[tokio::test]
async fn the_connect_timeout_is_kept_and_means_that_nothing_was_sent() {
    let error = call_silence("https", TimeoutConfig::builder().connect_timeout(LIMIT)).await;
    assert_eq!(
        (error.fault, error.message.as_str()),
        (Fault::NotSent, "no connection within 50ms")
    );
}

#[tokio::test]
async fn the_read_timeout_is_kept_and_leaves_the_outcome_unknown() {
    let error = call_silence("http", TimeoutConfig::builder().read_timeout(LIMIT)).await;
    assert_eq!(
        (error.fault, error.message.as_str()),
        (Fault::Unknown, "operation timed out")
    );
}
