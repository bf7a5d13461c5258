//! Provisioned concurrency.

use std::time::Duration;

use lambda_rules::provisioned::{Allocation, WarmUp, check_put, check_target};
use lambda_rules::{Refusal, Routing, refuse};
use serde_json::{Value, json};

use super::Addressed;
use super::function::Function;

#[derive(Default)]
pub(super) struct Provisioned {
    executions: u64,
    allocation: Allocation,
}

impl Function {
    /// Gives a version or an alias provisioned concurrency that is ready.
    pub fn provision(&mut self, qualifier: &str, executions: u64) {
        self.provisioned.insert(
            qualifier.to_owned(),
            Provisioned {
                executions,
                ..Provisioned::default()
            },
        );
    }

    pub fn provisioned(&self, qualifier: &str) -> Option<u64> {
        self.provisioned
            .get(qualifier)
            .map(|config| config.executions)
    }

    /// Completes the write behind every warm-up that has finished by `now`, unless the alias has moved since.
    pub(in crate::aws) fn catch_up(&mut self, now: Duration) {
        let configs = self.provisioned.iter_mut();
        let warmed: Vec<_> = configs
            .filter_map(|(alias, config)| Some((alias.clone(), config.allocation.finish(now)?)))
            .collect();
        for (alias, held) in warmed {
            if self.routing(&alias) == Some(held.shown) {
                self.point(&alias, held.requested);
            }
        }
    }

    /// The routing that an alias really gets when `requested` is asked for.
    pub(super) fn warm_up_towards(
        &mut self,
        alias: &str,
        requested: &Routing,
        now: Duration,
    ) -> Result<Routing, Refusal> {
        let (warm_up, provisioned) = (
            self.warm_up_of(requested, now),
            self.provisioned_qualifiers(),
        );
        let (Some(current), Some(config)) = (self.routing(alias), self.provisioned.get_mut(alias))
        else {
            return Ok(requested.clone());
        };
        check_target(requested, &provisioned)?;
        config
            .allocation
            .route(&current, requested, warm_up, now, &self.switches)
    }

    /// Going back to an older version always works; it is the newest that cannot start.
    fn warm_up_of(&self, routing: &Routing, now: Duration) -> WarmUp {
        let fails = self.warm_up_fails && routing.uses(&self.last_number.to_string());
        WarmUp {
            ready_at: now + self.warm_up,
            fails,
        }
    }

    fn provisioned_qualifiers(&self) -> Vec<String> {
        self.provisioned.keys().cloned().collect()
    }

    pub(super) fn put_provisioned(&mut self, to: &Addressed) -> Result<Value, Refusal> {
        let (qualifier, version) = (to.call.required("Qualifier")?, self.resolve(to)?);
        let aliases = self
            .aliases
            .iter()
            .map(|(name, alias)| (name.clone(), alias.routing.clone()))
            .collect();
        check_put(
            qualifier,
            &to.call.input,
            &aliases,
            &self.provisioned_qualifiers(),
        )?;
        let executions = to.call.input["ProvisionedConcurrentExecutions"]
            .as_u64()
            .unwrap_or_default();
        let allocation = Allocation::new(self.warm_up_of(&Routing::to(version), to.now));
        self.provisioned.insert(
            qualifier.to_owned(),
            Provisioned {
                executions,
                allocation,
            },
        );
        Ok(json!({"RequestedProvisionedConcurrentExecutions": executions, "Status": "IN_PROGRESS"}))
    }

    pub(super) fn get_provisioned(&self, to: &Addressed) -> Result<Value, Refusal> {
        self.resolve(to)?;
        match self
            .provisioned
            .get_key_value(to.call.required("Qualifier")?)
        {
            Some((qualifier, config)) => Ok(config.document(to, qualifier)),
            None => refuse(
                404,
                "ProvisionedConcurrencyConfigNotFoundException",
                "No Provisioned Concurrency Config found",
            ),
        }
    }

    pub(super) fn delete_provisioned(&mut self, to: &Addressed) -> Value {
        self.provisioned.remove(to.qualifier.unwrap_or_default());
        json!({})
    }

    pub(super) fn list_provisioned(&self, to: &Addressed) -> Value {
        let configs = self
            .provisioned
            .iter()
            .map(|(qualifier, config)| config.document(to, qualifier));
        to.page("ProvisionedConcurrencyConfigs", configs.collect())
    }
}

impl Provisioned {
    fn document(&self, to: &Addressed, qualifier: &str) -> Value {
        let mut document = json!({
            "FunctionArn": format!("{}:{qualifier}", to.arn),
            "RequestedProvisionedConcurrentExecutions": self.executions,
        });
        self.allocation.show(&mut document, to.now);
        document
    }
}
