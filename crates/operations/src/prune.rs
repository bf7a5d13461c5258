//! Deleting versions that nothing uses. A version is a number here, so no call can name the whole function.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_sdk_lambda::types::ExecutionStatus;
use backon::{BackoffBuilder, ExponentialBuilder};
use platform::Fault;

use crate::error::optional;
use crate::{Error, Function, Result, Tries, Version};

impl Function {
    /// The versions, oldest first, that are not among the newest `keep`, nor `spared`, nor used by an alias or by
    /// provisioned concurrency. Each must still pass [`Self::is_referenced`].
    pub async fn old_versions(&self, keep: usize, spared: &BTreeSet<u64>) -> Result<Vec<u64>> {
        let mut old: Vec<_> = self
            .versions()
            .await?
            .iter()
            .filter_map(Version::number)
            .collect();
        old.truncate(old.len().saturating_sub(keep));
        old.retain(|version| !spared.contains(version));
        if !old.is_empty() {
            let serving = self.serving_versions().await?;
            old.retain(|version| !serving.contains(version));
        }
        Ok(old)
    }

    /// Whether an event source mapping names the version, it has a resource policy, or a durable execution still runs
    /// on it. Lambda is not known to protect any of these.
    pub async fn is_referenced(&self, version: u64) -> Result<bool> {
        let qualifier = version.to_string();
        Ok(self.policy(Some(&qualifier)).await?.is_some()
            || !self.event_sources(Some(&qualifier)).await?.is_empty()
            || self.has_running_execution(&qualifier).await?)
    }

    async fn has_running_execution(&self, version: &str) -> Result<bool> {
        if optional(self.describe(Some(version)).await)?
            .is_none_or(|version| version.0.durable_config.is_none())
        {
            return Ok(false);
        }
        let running = self
            .client
            .list_durable_executions_by_function()
            .function_name(&self.name)
            .qualifier(version);
        let (running, mut marker) = (running.statuses(ExecutionStatus::Running), None);
        loop {
            let (request, doing) = (
                running.clone().set_marker(marker),
                "list its durable executions",
            );
            let page = self
                .call("lambda:ListDurableExecutionsByFunction", doing, || {
                    request.clone().send()
                })
                .await?;
            if !page.durable_executions().is_empty() || page.next_marker.is_none() {
                return Ok(!page.durable_executions().is_empty());
            }
            marker = page.next_marker;
        }
    }

    /// Deletes a version unless something refers to it, or `is_needed` says so. Both are asked again before each
    /// attempt, as the answer may change while Lambda throttles. Returns whether the version is gone.
    pub async fn delete_version<E: From<Error>>(
        &self,
        version: u64,
        is_needed: impl AsyncFn() -> std::result::Result<bool, E>,
    ) -> std::result::Result<bool, E> {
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
        let mut again = false;
        loop {
            if (again && self.is_serving(version).await?)
                || self.is_referenced(version).await?
                || is_needed().await?
            {
                return Ok(false);
            }
            let doing = format!("delete version {version}");
            match (
                optional(
                    once.call("lambda:DeleteFunction", doing, || request.clone().send())
                        .await,
                ),
                pauses.next(),
            ) {
                (Ok(_), _) => return Ok(true),
                (Err(error), Some(pause)) if error.is_outage() => tokio::time::sleep(pause).await,
                // Lambda itself keeps a version that an alias has just taken.
                (Err(error), _)
                    if error.fault() == Some(Fault::Conflict)
                        && self.is_serving(version).await? =>
                {
                    return Ok(false);
                }
                (Err(error), _) => return Err(error.into()),
            }
            again = true;
        }
    }

    /// Whether an alias, a weight or provisioned concurrency uses the version.
    pub async fn is_serving(&self, version: u64) -> Result<bool> {
        Ok(optional(self.serving_versions().await)?
            .is_some_and(|serving| serving.contains(&version)))
    }

    /// The resource policy of exactly this version or alias, or with no qualifier of the function.
    pub async fn policy(&self, qualifier: Option<&str>) -> Result<Option<String>> {
        let request = self
            .client
            .get_policy()
            .function_name(&self.name)
            .set_qualifier(qualifier.map(str::to_owned));
        let found = self
            .call("lambda:GetPolicy", "read a resource policy", || {
                request.clone().send()
            })
            .await;
        Ok(optional(found)?.and_then(|found| found.policy))
    }

    /// The sources of the event source mappings that call exactly this qualifier, or with none the bare function.
    pub async fn event_sources(&self, qualifier: Option<&str>) -> Result<Vec<String>> {
        let arn = qualifier.map_or(self.arn().to_owned(), |qualifier| {
            format!("{}:{qualifier}", self.arn())
        });
        let (mut sources, mut marker) = (Vec::new(), None);
        loop {
            let request = self
                .client
                .list_event_source_mappings()
                .function_name(&arn)
                .set_marker(marker);
            let doing = "list its event source mappings";
            let page = self
                .call("lambda:ListEventSourceMappings", doing, || {
                    request.clone().send()
                })
                .await;
            let Some(page) = optional(page)? else {
                return Ok(sources);
            };
            let mappings = page.event_source_mappings.into_iter().flatten();
            let mappings = mappings.filter(|mapping| mapping.function_arn() == Some(&arn));
            sources.extend(mappings.map(|mapping| {
                mapping
                    .event_source_arn
                    .or(mapping.uuid)
                    .unwrap_or_default()
            }));
            marker = page.next_marker;
            if marker.is_none() {
                return Ok(sources);
            }
        }
    }

    /// The versions that an alias, a weight or provisioned concurrency uses.
    async fn serving_versions(&self) -> Result<BTreeSet<u64>> {
        let aliases = self.aliases().await?;
        let aliased = aliases
            .iter()
            .flat_map(|(_, alias)| alias.routing.versions());
        let mut serving: BTreeSet<u64> =
            aliased.filter_map(|version| version.parse().ok()).collect();
        let mut marker = None;
        loop {
            let request = self
                .client
                .list_provisioned_concurrency_configs()
                .function_name(&self.name)
                .set_marker(marker);
            let doing = "list its provisioned concurrency";
            let page = self
                .call("lambda:ListProvisionedConcurrencyConfigs", doing, || {
                    request.clone().send()
                })
                .await?;
            let arns = page
                .provisioned_concurrency_configs()
                .iter()
                .filter_map(|config| config.function_arn());
            serving.extend(arns.filter_map(|arn| arn.rsplit(':').next()?.parse::<u64>().ok()));
            marker = page.next_marker;
            if marker.is_none() {
                return Ok(serving);
            }
        }
    }
}
