//! Finds the deployed backend, with the settings that the AWS CLI would use.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_cloudformation::types::Stack;
use aws_types::SdkConfig;
use aws_types::region::Region;
use model::Actor;
use operations::Aws;

use rollout::operator::Operator;

use crate::options::Access;
use crate::output::note;

/// An abort must not wait long for the caller's name.
const TIME_TO_IDENTIFY: Duration = Duration::from_secs(3);

pub async fn connect(access: &Access) -> Result<Operator> {
    let config = load(access).await?;
    let stack = backend_stack(&config, access).await?;
    let backend = operations::Backend::new(
        stack.stack_id().unwrap_or_default(),
        parameter(&stack, "SpokeRoleName").unwrap_or_default(),
        parameter(&stack, "ExternalId").unwrap_or_default(),
    );
    let aws = Aws::new(config, backend.map_err(Error::msg)?);
    let operator = Operator::connect(aws, |key| output(&stack, key))?;
    Ok(operator.suggesting(access.to_options()))
}

/// AWS as the caller, in their own account and Region, for a command that needs no backend.
pub async fn without_backend(access: &Access) -> Result<Aws> {
    Ok(Aws::as_caller(load(access).await?, &access.backend).await?)
}

/// The caller, with the reason that they gave.
pub async fn actor(operator: &Operator, reason: Option<&str>) -> Actor {
    let asked = tokio::time::timeout(TIME_TO_IDENTIFY, operator.aws().caller_arn());
    let Ok(Ok(Some(arn))) = asked.await else {
        note("Warning: STS did not say who you are, so this is recorded without your ARN.");
        return Actor::new(None, reason);
    };
    Actor::new(Some(&arn), reason)
}

/// Who runs `command`, in words.
pub fn origin(command: &str) -> String {
    match std::env::var("USER").or_else(|_| std::env::var("USERNAME")) {
        Ok(user) => format!("{user} with lambda-release {command}"),
        Err(_) => format!("lambda-release {command}"),
    }
}

pub async fn load(access: &Access) -> Result<SdkConfig> {
    let http = platform::http_client().map_err(Error::msg)?;
    let mut loader = platform::sdk_loader(&http);
    if let Some(profile) = &access.profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = &access.region {
        loader = loader.region(Region::new(region.clone()));
    }
    let mut config = loader.load().await;
    if let Some(profile) = &access.profile {
        config = with_credentials_of(profile, &config).await?;
    }
    if config.region().is_none() {
        bail!("no Region is set: pass --region, set AWS_REGION, or give the profile one");
    }
    Ok(config)
}

/// As in the AWS CLI, a named profile wins over keys in the environment. The SDK would take the keys.
async fn with_credentials_of(profile: &str, config: &SdkConfig) -> Result<SdkConfig> {
    let http = config.http_client().context("the SDK has no HTTP client")?;
    let surroundings = ProviderConfig::without_region()
        .with_region(config.region().cloned())
        .with_http_client(http);
    let provider = ProfileFileCredentialsProvider::builder()
        .configure(&surroundings)
        .profile_name(profile)
        .build();
    provider
        .provide_credentials()
        .await
        .with_context(|| format!("cannot use the profile {profile}"))?;
    Ok(config
        .to_builder()
        .credentials_provider(SharedCredentialsProvider::new(provider))
        .build())
}

pub async fn backend_stack(config: &SdkConfig, access: &Access) -> Result<Stack> {
    let name = &access.backend;
    match find_stack(config, name).await? {
        Some(stack) => Ok(stack),
        None => bail!(
            "there is no stack {name} in {}: name your backend with --backend, and check --region. \
             To deploy one, run lambda-release setup",
            region(config)
        ),
    }
}

/// One of the user's own stacks.
pub async fn stack(config: &SdkConfig, name: &str) -> Result<Stack> {
    match find_stack(config, name).await? {
        Some(stack) => Ok(stack),
        None => bail!("there is no stack {name} in {}", region(config)),
    }
}

async fn find_stack(config: &SdkConfig, name: &str) -> Result<Option<Stack>> {
    let found = operations::describe_stack(config, name).await;
    found.map_err(|error| anyhow!("cannot read stack {name} in {}: {error}", region(config)))
}

fn region(config: &SdkConfig) -> String {
    config.region().map(Region::to_string).unwrap_or_default()
}

fn output<'a>(stack: &'a Stack, key: &str) -> Option<&'a str> {
    let mut outputs = stack.outputs().iter();
    outputs
        .find(|output| output.output_key() == Some(key))?
        .output_value()
}

fn parameter<'a>(stack: &'a Stack, key: &str) -> Option<&'a str> {
    let mut parameters = stack.parameters().iter();
    parameters
        .find(|parameter| parameter.parameter_key() == Some(key))?
        .parameter_value()
}
