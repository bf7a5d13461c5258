//! A scratch function and its alias, as Lambda itself reports them.

use std::collections::BTreeMap;
use std::fmt;

use aws_sdk_lambda::Client;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::LastUpdateStatus;
use platform::Fault;
use serde_json::{Value, json};

use crate::account::call;
use crate::outcome::{Result, Stop, ensure};
use crate::wait::{soon, until};

pub(crate) const ALIAS: &str = "live";

pub(crate) struct ScratchFunction<'a> {
    pub client: &'a Client,
    pub name: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Routing {
    pub version: String,
    pub weights: BTreeMap<String, f64>,
}

impl Routing {
    pub fn is_split(&self) -> bool {
        !self.weights.is_empty()
    }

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
        for (version, weight) in &self.weights {
            write!(out, " with a weight of {weight} on {version}")?;
        }
        Ok(())
    }
}

impl ScratchFunction<'_> {
    /// `None` if the alias does not exist.
    pub async fn routing(&self) -> Result<Option<Routing>> {
        let request = self.client.get_alias().function_name(self.name).name(ALIAS);
        let alias = match call("lambda:GetAlias", request.send()).await {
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
            let Some(routing) = self.routing().await? else {
                return Err(Stop::Failed(format!("there is no alias {ALIAS}")));
            };
            let is_published = routing.version.parse::<u64>().is_ok();
            ensure!(
                is_published && !routing.is_split(),
                "the alias was left on {routing}"
            );
            let (version, result) = self.invoke(&json!({})).await?;
            ensure!(
                version == routing.version && result["step"] == step,
                "the alias should run the step {step}, but it is on {routing}, \
                 and version {version} answered {result}"
            );
            Ok(version)
        })
        .await
    }

    /// The version that answered a call to the alias, and its result.
    pub async fn invoke(&self, event: &Value) -> Result<(String, Value)> {
        let invoke = self
            .client
            .invoke()
            .function_name(self.name)
            .qualifier(ALIAS)
            .payload(Blob::new(event.to_string()));
        let answer = call("lambda:InvokeFunction", invoke.send()).await?;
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
        let listed = call("lambda:ListVersionsByFunction", list.send().try_collect()).await?;
        let mut versions: Vec<u64> = listed
            .iter()
            .filter_map(|version| version.version()?.parse().ok())
            .collect();
        versions.sort_unstable();
        Ok(versions)
    }

    /// Publishes the function and points a new alias at it, as a person would, without the backend.
    pub async fn create_alias(&self) -> Result<()> {
        let version = self.publish().await?;
        let request = self
            .client
            .create_alias()
            .function_name(self.name)
            .name(ALIAS)
            .function_version(version);
        match call("lambda:CreateAlias", request.send()).await {
            // A conflict can only be with the SDK's own first attempt.
            Err(error) if error.fault != Fault::Conflict => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Returns the version.
    pub async fn publish(&self) -> Result<String> {
        let request = self.client.publish_version().function_name(self.name);
        let published = call("lambda:PublishVersion", request.send()).await?;
        Ok(published.version.unwrap_or_default())
    }

    /// Replaces the function's code, and waits until Lambda has taken it.
    pub async fn upload(&self, zip: &[u8]) -> Result<()> {
        let request = self
            .client
            .update_function_code()
            .function_name(self.name)
            .zip_file(Blob::new(zip));
        call("lambda:UpdateFunctionCode", request.send()).await?;
        until("the upload", async || {
            let request = self
                .client
                .get_function_configuration()
                .function_name(self.name);
            let function = call("lambda:GetFunctionConfiguration", request.send()).await?;
            match function.last_update_status {
                Some(LastUpdateStatus::InProgress) => Ok(None),
                _ => Ok(Some(())),
            }
        })
        .await
    }

    /// Of the alias's provisioned concurrency, such as `READY`.
    pub async fn concurrency_status(&self) -> Result<String> {
        let get = self
            .client
            .get_provisioned_concurrency_config()
            .function_name(self.name)
            .qualifier(ALIAS);
        let config = call("lambda:GetProvisionedConcurrencyConfig", get.send()).await?;
        Ok(config
            .status
            .map(|status| status.to_string())
            .unwrap_or_default())
    }

    /// The ARN that an event source mapping calls.
    pub async fn target_of(&self, mapping: &str) -> Result<String> {
        let request = self.client.get_event_source_mapping().uuid(mapping);
        let mapping = call("lambda:GetEventSourceMapping", request.send()).await?;
        Ok(mapping.function_arn.unwrap_or_default())
    }
}
