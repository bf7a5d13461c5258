//! Deleting versions that nothing uses. A version is a number here, so no call can name the whole function.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_sdk_lambda::operation::list_durable_executions_by_function::ListDurableExecutionsByFunctionOutput as Executions;
use aws_sdk_lambda::types::ExecutionStatus;
use backon::{BackoffBuilder, ExponentialBuilder};
use platform::Fault;

use crate::error::optional;
use crate::paging::pages_until;
use crate::{Error, Function, Result, Tries, Version};

const ENDINGS: [ExecutionStatus; 4] = [
    ExecutionStatus::Failed,
    ExecutionStatus::Stopped,
    ExecutionStatus::Succeeded,
    ExecutionStatus::TimedOut,
];

impl Function {
    /// The versions, oldest first, that are not among the newest `keep`, nor `spared`, nor used by an alias or by
    /// provisioned concurrency. Each must still pass [`Self::is_referenced`].
    pub async fn old_versions(&self, keep: usize, spared: &BTreeSet<u64>) -> Result<Vec<u64>> {
        let versions = self.versions().await?;
        let mut old: Vec<_> = versions.iter().filter_map(Version::number).collect();
        old.truncate(old.len().saturating_sub(keep));
        old.retain(|version| !spared.contains(version));
        if !old.is_empty() {
            let serving = self.serving_versions().await?;
            old.retain(|version| !serving.contains(version));
        }
        Ok(old)
    }

    /// Whether an event source mapping names the version, it has a resource policy, or a durable execution on it has
    /// not ended. Lambda is not known to protect any of these.
    pub async fn is_referenced(&self, version: u64) -> Result<bool> {
        let qualifier = version.to_string();
        Ok(self.policy(Some(&qualifier)).await?.is_some()
            || !self.event_sources(Some(&qualifier)).await?.is_empty()
            || self.has_running_execution(&qualifier).await?)
    }

    async fn has_running_execution(&self, version: &str) -> Result<bool> {
        let described = optional(self.describe(Some(version)).await)?;
        let is_durable = described.is_some_and(|version| version.0.durable_config.is_some());
        if !is_durable {
            return Ok(false);
        }
        let request = &self
            .client
            .list_durable_executions_by_function()
            .function_name(&self.name)
            .qualifier(version);
        let read = |marker: Option<String>| {
            let action = "lambda:ListDurableExecutionsByFunction";
            let send = move || request.clone().set_marker(marker.clone()).send();
            self.call(action, "list its durable executions", send)
        };
        // One that is paused resumes on its own version, so any status but an ending counts.
        let lists_any = |page: &Executions| {
            let mut executions = page.durable_executions().iter();
            executions.any(|execution| !ENDINGS.contains(execution.status()))
        };
        let pages = pages_until(read, lists_any).await?;
        Ok(pages.iter().any(lists_any))
    }

    /// Deletes a version unless something refers to it, or `is_needed` says so. Both are asked again before each
    /// attempt, as the answer may change while Lambda throttles. Returns whether the version is gone.
    pub async fn delete_version<E: From<Error>>(
        &self,
        version: u64,
        is_needed: impl AsyncFn() -> Result<bool, E>,
    ) -> Result<bool, E> {
        let request = self
            .client
            .delete_function()
            .function_name(&self.name)
            .qualifier(version.to_string());
        let once = self.with_tries(Tries::Once(Duration::from_secs(10)));
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_times(7)
            .build();
        let mut is_retry = false;
        loop {
            if is_retry && self.is_serving(version).await? {
                return Ok(false);
            }
            if self.is_referenced(version).await? || is_needed().await? {
                return Ok(false);
            }
            let doing = format!("delete version {version}");
            let send = || request.clone().send();
            let deleted = once.call("lambda:DeleteFunction", doing, send).await;
            let Err(error) = optional(deleted) else {
                return Ok(true);
            };
            // Lambda itself keeps a version that an alias has just taken.
            if error.fault() == Some(Fault::Conflict) && self.is_serving(version).await? {
                return Ok(false);
            }
            match pauses.next() {
                Some(pause) if error.is_outage() => tokio::time::sleep(pause).await,
                _ => return Err(error.into()),
            }
            is_retry = true;
        }
    }

    /// Whether an alias, a weight or provisioned concurrency uses the version.
    pub async fn is_serving(&self, version: u64) -> Result<bool> {
        let serving = optional(self.serving_versions().await)?;
        Ok(serving.is_some_and(|serving| serving.contains(&version)))
    }

    /// The resource policy of exactly this version or alias, or with no qualifier of the function.
    pub async fn policy(&self, qualifier: Option<&str>) -> Result<Option<String>> {
        let request = self
            .client
            .get_policy()
            .function_name(&self.name)
            .set_qualifier(qualifier.map(str::to_owned));
        let send = || request.clone().send();
        let doing = "read a resource policy";
        let found = self.call("lambda:GetPolicy", doing, send).await;
        Ok(optional(found)?.and_then(|found| found.policy))
    }

    /// The versions that an alias, a weight or provisioned concurrency uses.
    async fn serving_versions(&self) -> Result<BTreeSet<u64>> {
        let mut serving = BTreeSet::new();
        for (_, alias) in self.aliases().await? {
            serving.extend(alias.routing.versions().filter_map(version_number));
        }
        let request = self
            .client
            .list_provisioned_concurrency_configs()
            .function_name(&self.name);
        let send = |marker| request.clone().set_marker(marker).send();
        let action = "lambda:ListProvisionedConcurrencyConfigs";
        for page in self
            .list(action, "list its provisioned concurrency", send)
            .await?
        {
            let configs = page.provisioned_concurrency_configs();
            let arns = configs.iter().filter_map(|config| config.function_arn());
            let qualifiers = arns.filter_map(|arn| arn.rsplit(':').next());
            serving.extend(qualifiers.filter_map(version_number));
        }
        Ok(serving)
    }
}

fn version_number(qualifier: &str) -> Option<u64> {
    qualifier.parse().ok()
}
