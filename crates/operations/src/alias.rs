//! Reading and writing aliases, and their provisioned concurrency.

use std::collections::HashMap;

use aws_sdk_lambda::types::{
    AliasRoutingConfiguration, ProvisionedConcurrencyStatusEnum as Status,
};
use model::{AliasState, Routing, Share};
use platform::Fault;

use crate::error::{optional, reason};
use crate::{Function, Result};

/// The SDK has four types for an alias, all with these fields.
macro_rules! alias_state {
    ($output:expr) => {{
        let output = $output;
        let weights = output
            .routing_config
            .and_then(|config| config.additional_version_weights);
        let extra = weights
            .into_iter()
            .flatten()
            .next()
            .map(|(version, weight)| Share { version, weight });
        AliasState {
            routing: Routing {
                version: output.function_version.unwrap_or_default(),
                extra,
            },
            description: output.description.unwrap_or_default(),
            revision: output.revision_id.unwrap_or_default(),
        }
    }};
}

/// An alias's provisioned concurrency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concurrency {
    pub requested: u32,
    pub ready: bool,
    pub failure: Option<String>,
}

impl Function {
    /// `None` if the alias, or the function, does not exist.
    pub async fn alias(&self, name: &str) -> Result<Option<AliasState>> {
        if let Some(foresight) = &self.foresight {
            return Ok(foresight.alias(name));
        }
        let request = self.client.get_alias().function_name(&self.name).name(name);
        let send = || request.clone().send();
        let doing = format!("read alias {name}");
        let found = self.call("lambda:GetAlias", doing, send).await;
        Ok(optional(found)?.map(|output| alias_state!(output)))
    }

    /// Every alias, by name.
    pub async fn aliases(&self) -> Result<Vec<(String, AliasState)>> {
        let request = self.client.list_aliases().function_name(&self.name);
        let send = |marker| request.clone().set_marker(marker).send();
        let pages = self
            .list("lambda:ListAliases", "list its aliases", send)
            .await?;
        let mut aliases = Vec::new();
        for alias in pages.into_iter().flat_map(|page| page.aliases).flatten() {
            let name = alias.name.clone().unwrap_or_default();
            aliases.push((name, alias_state!(alias)));
        }
        Ok(aliases)
    }

    pub async fn create_alias(
        &self,
        name: &str,
        routing: &Routing,
        description: Option<&str>,
    ) -> Result<AliasState> {
        let mut request = self
            .client
            .create_alias()
            .function_name(&self.name)
            .name(name)
            .function_version(&routing.version)
            .set_description(description.map(str::to_owned));
        if routing.extra.is_some() {
            request = request.routing_config(weights(routing));
        }
        let send = || request.clone().send();
        let doing = format!("create alias {name} on {routing}");
        let created = self.call("lambda:CreateAlias", doing, send).await?;
        Ok(alias_state!(created))
    }

    /// Fails as `Stale` unless the alias still has `revision`. With no `description`, it keeps its own.
    pub async fn update_alias(
        &self,
        name: &str,
        revision: &str,
        routing: &Routing,
        description: Option<&str>,
    ) -> Result<AliasState> {
        let request = self
            .client
            .update_alias()
            .function_name(&self.name)
            .name(name)
            .revision_id(revision)
            .function_version(&routing.version)
            // Sent even when empty: left out, the old weights would stay.
            .routing_config(weights(routing))
            .set_description(description.map(str::to_owned));
        let doing = format!("move alias {name} to {routing}");
        let send = || request.clone().send();
        let updated = self.call("lambda:UpdateAlias", doing, send).await?;
        Ok(alias_state!(updated))
    }

    /// Lambda offers no guard on this call. Succeeds if the alias is gone already.
    pub async fn delete_alias(&self, name: &str) -> Result<()> {
        let request = self
            .client
            .delete_alias()
            .function_name(&self.name)
            .name(name);
        let send = || request.clone().send();
        let doing = format!("delete alias {name}");
        optional(self.call("lambda:DeleteAlias", doing, send).await)?;
        Ok(())
    }

    pub async fn concurrency(&self, alias: &str) -> Result<Option<Concurrency>> {
        let request = self
            .client
            .get_provisioned_concurrency_config()
            .function_name(&self.name)
            .qualifier(alias);
        let doing = format!("read the provisioned concurrency of alias {alias}");
        let action = "lambda:GetProvisionedConcurrencyConfig";
        let found = self.call(action, doing, || request.clone().send()).await;
        // Lambda may answer 400 for a function or an alias that can have none.
        if matches!(&found, Err(error) if error.fault() == Some(Fault::Rejected)) {
            return Ok(None);
        }
        let Some(found) = optional(found)? else {
            return Ok(None);
        };
        let requested = found.requested_provisioned_concurrent_executions;
        let failure = match found.status {
            Some(Status::Failed) => Some(reason(found.status_reason()).to_owned()),
            _ => None,
        };
        Ok(Some(Concurrency {
            requested: requested.unwrap_or_default().unsigned_abs(),
            ready: found.status == Some(Status::Ready),
            failure,
        }))
    }

    /// Zero removes it. Lambda refuses to set it while the alias has weights.
    pub async fn set_concurrency(&self, alias: &str, executions: u32) -> Result<()> {
        let doing = format!("set the provisioned concurrency of alias {alias} to {executions}");
        if executions == 0 {
            let request = self
                .client
                .delete_provisioned_concurrency_config()
                .function_name(&self.name)
                .qualifier(alias);
            let action = "lambda:DeleteProvisionedConcurrencyConfig";
            let deleted = self.call(action, doing, || request.clone().send()).await;
            return optional(deleted).map(drop);
        }
        let request = self
            .client
            .put_provisioned_concurrency_config()
            .function_name(&self.name)
            .qualifier(alias)
            .provisioned_concurrent_executions(executions.try_into().unwrap_or(i32::MAX));
        let action = "lambda:PutProvisionedConcurrencyConfig";
        self.call(action, doing, || request.clone().send()).await?;
        Ok(())
    }
}

fn weights(routing: &Routing) -> AliasRoutingConfiguration {
    let weights: HashMap<_, _> = routing
        .extra
        .iter()
        .map(|extra| (extra.version.clone(), extra.weight))
        .collect();
    AliasRoutingConfiguration::builder()
        .set_additional_version_weights(Some(weights))
        .build()
}
