//! Finds the deployed backend, with the settings that the AWS CLI would use.

use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_cloudformation::types::Stack;
use aws_types::SdkConfig;
use aws_types::region::Region;
use journal::Journal;
use model::{Actor, Feature, Place};
use operations::Aws;
use platform::AwsError;
use rollout::Releases;

use crate::arguments::Access;
use crate::output::note;

/// An abort must not wait long for the caller's name.
const TIME_TO_IDENTIFY: Duration = Duration::from_secs(3);

pub struct Backend {
    pub aws: Aws,
    pub releases: Releases,
    /// What its output `Features` lists.
    features: String,
    /// The options that lead here, for commands that are suggested to the user.
    options: String,
}

impl Backend {
    pub async fn find(access: &Access) -> Result<Self> {
        let config = load(access).await?;
        let stack = describe(&config, &access.backend).await?;
        let output = |key: &str| {
            let found = stack
                .outputs()
                .iter()
                .find(|output| output.output_key() == Some(key));
            found
                .and_then(|output| output.output_value())
                .with_context(|| {
                    format!(
                        "stack {} has no output {key}, so it is no backend, or is not deployed yet",
                        access.backend
                    )
                })
        };
        let parameter = |key: &str| {
            let found = stack
                .parameters()
                .iter()
                .find(|parameter| parameter.parameter_key() == Some(key));
            found
                .and_then(|parameter| parameter.parameter_value())
                .unwrap_or_default()
        };
        let releases = Releases::new(
            &config,
            Journal::new(&config, output("JournalTable")?),
            output("StateMachine")?,
        );
        let id = stack.stack_id().unwrap_or_default();
        let backend =
            operations::Backend::new(id, parameter("SpokeRoleName"), parameter("ExternalId"))
                .map_err(Error::msg)?;
        let features = output("Features").unwrap_or_default().to_owned();
        Ok(Self {
            aws: Aws::new(config, backend),
            releases,
            features,
            options: access.to_options(),
        })
    }

    /// Refuses what this backend would silently leave out.
    pub fn check_features(&self, needed: &[String]) -> Result<()> {
        Ok(model::check_features(
            needed,
            &self.features.split(',').map(str::trim).collect::<Vec<_>>(),
        )?)
    }

    pub fn require(&self, feature: Feature) -> Result<()> {
        self.check_features(&[feature.to_string()])
    }

    /// The caller, with the reason that they gave.
    pub async fn actor(&self, reason: Option<&str>) -> Actor {
        let arn = tokio::time::timeout(TIME_TO_IDENTIFY, self.aws.caller_arn())
            .await
            .ok()
            .and_then(|arn| arn.ok()?);
        if arn.is_none() {
            note("Warning: STS did not say who you are, so this is recorded without your ARN.");
        }
        Actor::new(arn.as_deref(), reason)
    }

    /// The account and Region, the name and the alias of what a user wrote as `FUNCTION[:ALIAS]`.
    pub fn locate(&self, named: &str) -> Result<(Place, String, Option<String>)> {
        let (function, alias) = manifest::parse_function(named).map_err(Error::msg)?;
        Ok((
            self.aws
                .backend()
                .locate(&function, &self.aws.backend().home)?,
            function.name,
            alias,
        ))
    }

    /// A command line that reaches this backend.
    pub fn command(&self, arguments: &str) -> String {
        format!("lambda-release {arguments}{}", self.options)
    }
}

pub async fn load(access: &Access) -> Result<SdkConfig> {
    let mut loader = platform::sdk_loader(&platform::http_client().map_err(Error::msg)?);
    if let Some(profile) = &access.profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = &access.region {
        loader = loader.region(Region::new(region.clone()));
    }
    let config = loader.load().await;
    let config = match &access.profile {
        Some(profile) => with_credentials_of(profile, &config).await?,
        None => config,
    };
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

pub async fn describe(config: &SdkConfig, name: &str) -> Result<Stack> {
    let region = config.region().map(Region::to_string).unwrap_or_default();
    let missing = || {
        format!(
            "there is no stack {name} in {region}: name your backend with --backend, and check --region"
        )
    };
    match aws_sdk_cloudformation::Client::new(config)
        .describe_stacks()
        .stack_name(name)
        .send()
        .await
    {
        Ok(found) => found
            .stacks
            .into_iter()
            .flatten()
            .next()
            .with_context(missing),
        Err(error) => match AwsError::new("cloudformation:DescribeStacks", &error) {
            error if error.code == "ValidationError" => bail!(missing()),
            error => bail!("cannot read the backend's stack {name} in {region}: {error}"),
        },
    }
}
