//! The SDK settings that all binaries share.

use std::time::Duration;

use aws_config::environment::{
    EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider,
};
use aws_config::meta::region::ProvideRegion;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::{AppName, BehaviorVersion, ConfigLoader};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::SystemTimeSource;
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;

use crate::http::{SdkTransport, http_client_on_lambda};

/// A function's way out: to AWS, and to a reply address.
#[derive(Clone)]
pub struct Connection {
    pub http: reqwest::Client,
    pub aws: SdkConfig,
}

/// Connects with the Region and credentials that Lambda puts in the environment.
///
/// The settings are [`sdk_loader`]'s, but the loader itself would link profiles, instance metadata and every other
/// source of credentials into each function, and most of a function's memory is its code.
pub async fn connect() -> Result<Connection, String> {
    let http = http_client_on_lambda()?;
    let mut aws = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(EnvironmentVariableRegionProvider::new().region().await)
        .credentials_provider(SharedCredentialsProvider::new(
            EnvironmentVariableCredentialsProvider::new(),
        ))
        .sleep_impl(TokioSleep::new())
        .time_source(SystemTimeSource::new())
        .http_client(SdkTransport(http.clone()))
        .timeout_config(timeouts())
        .retry_config(retries())
        .stalled_stream_protection(stall_protection());
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    aws.set_endpoint_url(variable("AWS_ENDPOINT_URL"));
    aws.set_app_name(variable("AWS_SDK_UA_APP_ID").and_then(|id| AppName::new(id).ok()));
    Ok(Connection {
        http,
        aws: aws.build(),
    })
}

/// The SDK's own search for a Region and credentials, for programs that do not run on Lambda.
pub fn sdk_loader(http: &reqwest::Client) -> ConfigLoader {
    aws_config::from_env()
        .http_client(SdkTransport(http.clone()))
        .timeout_config(timeouts())
        .retry_config(retries())
        .stalled_stream_protection(stall_protection())
}

/// By default the SDK waits for an answer forever.
fn timeouts() -> TimeoutConfig {
    TimeoutConfig::builder()
        .operation_attempt_timeout(Duration::from_secs(10))
        .build()
}

fn retries() -> RetryConfig {
    RetryConfig::standard()
        .with_max_attempts(6)
        .with_initial_backoff(Duration::from_millis(200))
}

/// The timeout covers a stall, and a function that is slow to answer an Invoke is not one.
fn stall_protection() -> StalledStreamProtectionConfig {
    StalledStreamProtectionConfig::disabled()
}

/// Reads a variable that template.yaml sets.
pub fn required_variable(name: &str) -> Result<String, String> {
    std::env::var(name).map_err(|_| {
        format!("the backend's variable {name} is not set: deploy template.yaml again")
    })
}
