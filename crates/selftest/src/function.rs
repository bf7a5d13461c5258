//! A scratch function and its alias, as Lambda itself reports them.

use std::collections::BTreeMap;
use std::fmt;

use aws_sdk_lambda::Client;
use aws_sdk_lambda::primitives::Blob;
use platform::{AwsError, Fault};
use serde_json::Value;

use crate::outcome::{Result, Stop, ensure};
use crate::wait::soon;

pub(crate) const ALIAS: &str = "live";

pub(crate) struct Function<'a> {
    pub client: &'a Client,
    pub name: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Routing {
    pub version: String,
    pub weights: BTreeMap<String, f64>,
}

impl Routing {
    /// The part of the traffic that `version` gets, from 0 to 1.
    pub fn share(&self, version: &str) -> f64 {
        match self.weights.get(version) {
            Some(weight) => *weight,
            None if self.version == version => 1.0 - self.weights.values().sum::<f64>(),
            None => 0.0,
        }
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "version {}", self.version)?;
        self.weights.iter().try_for_each(|(version, weight)| {
            write!(out, " with a weight of {weight} on {version}")
        })
    }
}

impl Function<'_> {
    /// `None` if the alias does not exist.
    pub async fn routing(&self) -> Result<Option<Routing>> {
        let answer = self
            .client
            .get_alias()
            .function_name(self.name)
            .name(ALIAS)
            .send()
            .await;
        let alias = match answer.map_err(|error| AwsError::new("lambda:GetAlias", &error)) {
            Err(error) if error.fault == Fault::NotFound => return Ok(None),
            answer => answer?,
        };
        let weights = alias
            .routing_config
            .and_then(|config| config.additional_version_weights);
        let weights = weights.into_iter().flatten().collect();
        Ok(Some(Routing {
            version: alias.function_version.unwrap_or_default(),
            weights,
        }))
    }

    /// The alias must be wholly on a published version, and answer with what `step` deployed. Returns that version.
    pub async fn expect_live(&self, step: &str) -> Result<String> {
        soon(async || {
            let routing = self.routing().await?.ok_or_else(|| Stop::Failed(format!("there is no alias {ALIAS}")))?;
            let published = routing.version.parse::<u64>().is_ok();
            ensure!(published && routing.weights.is_empty(), "the alias was left on {routing}");
            let (version, result) = self.invoke().await?;
            ensure!(
                version == routing.version && result["step"] == step,
                "the alias should run the step {step}, but it is on {routing}, and version {version} answered {result}"
            );
            Ok(version)
        })
        .await
    }

    /// The version that answered a call to the alias, and its result.
    async fn invoke(&self) -> Result<(String, Value)> {
        let invoke = self
            .client
            .invoke()
            .function_name(self.name)
            .qualifier(ALIAS)
            .payload(Blob::new("{}"));
        let answer = invoke
            .send()
            .await
            .map_err(|error| AwsError::new("lambda:InvokeFunction", &error))?;
        let result = answer
            .payload()
            .and_then(|payload| serde_json::from_slice(payload.as_ref()).ok());
        Ok((
            answer.executed_version.unwrap_or_default(),
            result.unwrap_or_default(),
        ))
    }

    /// The published ones, oldest first.
    pub async fn versions(&self) -> Result<Vec<u64>> {
        let list = self
            .client
            .list_versions_by_function()
            .function_name(self.name)
            .into_paginator()
            .items();
        let answer = list.send().try_collect().await;
        let listed =
            answer.map_err(|error| AwsError::new("lambda:ListVersionsByFunction", &error))?;
        let mut versions: Vec<u64> = listed
            .iter()
            .filter_map(|it| it.version()?.parse().ok())
            .collect();
        versions.sort_unstable();
        Ok(versions)
    }

    /// Publishes the function and points a new alias at it, as a person would, without the backend.
    pub async fn create_alias(&self) -> Result<()> {
        let answer = self
            .client
            .publish_version()
            .function_name(self.name)
            .send()
            .await;
        let version = answer
            .map_err(|error| AwsError::new("lambda:PublishVersion", &error))?
            .version;
        let create = self
            .client
            .create_alias()
            .function_name(self.name)
            .name(ALIAS)
            .set_function_version(version);
        match create
            .send()
            .await
            .map_err(|error| AwsError::new("lambda:CreateAlias", &error))
        {
            // A conflict can only be with the SDK's own first attempt.
            Err(error) if error.fault != Fault::Conflict => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Of the alias's provisioned concurrency, such as `READY`.
    pub async fn concurrency_status(&self) -> Result<String> {
        let get = self
            .client
            .get_provisioned_concurrency_config()
            .function_name(self.name)
            .qualifier(ALIAS);
        let answer = get.send().await;
        let config = answer
            .map_err(|error| AwsError::new("lambda:GetProvisionedConcurrencyConfig", &error))?;
        Ok(config
            .status
            .map(|status| status.to_string())
            .unwrap_or_default())
    }

    /// The ARN that an event source mapping calls.
    pub async fn target_of(&self, mapping: &str) -> Result<String> {
        let answer = self
            .client
            .get_event_source_mapping()
            .uuid(mapping)
            .send()
            .await;
        let mapping =
            answer.map_err(|error| AwsError::new("lambda:GetEventSourceMapping", &error))?;
        Ok(mapping.function_arn.unwrap_or_default())
    }
}
