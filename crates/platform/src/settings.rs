//! The SDK settings that all binaries share.

use std::time::Duration;

use aws_config::ConfigLoader;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;

use crate::http::{SdkTransport, http_client};

/// A function's way out: to AWS, and to a reply address.
#[derive(Clone)]
pub struct Connection {
    pub http: reqwest::Client,
    pub aws: SdkConfig,
}

/// Connects with the Region and credentials that Lambda puts in the environment.
pub async fn connect() -> Result<Connection, String> {
    let http = http_client()?;
    let aws = sdk_loader(&http).load().await;
    Ok(Connection { http, aws })
}

/// The SDK's own search for a Region and credentials, with our client, timeouts and retries.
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
