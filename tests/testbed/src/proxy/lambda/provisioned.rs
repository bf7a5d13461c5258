//! Provisioned concurrency, which in the emulator is ready at once and never conflicts.

use std::sync::Arc;

use futures::future::join_all;
use http::Method;
use lambda_rules::provisioned::{Allocation, WarmUp, check_put, check_target};
use lambda_rules::{Refusal, Routing};
use serde_json::{Value, json};

use super::aliases::{alias_of, with_routing};
use super::{Outcome, function_arn, now};
use crate::proxy::{Answer, Call, Proxy};

impl Proxy {
    /// The routing that the alias of `call` really gets when `requested` is asked for.
    pub(super) async fn warm_up_towards(
        &self,
        call: &Call,
        current: &Routing,
        requested: &Routing,
    ) -> Result<Routing, Refusal> {
        if self.provisioned(call, [alias_of(call)]).await.is_empty() {
            return Ok(requested.clone());
        }
        check_target(
            requested,
            &qualifiers(self.provisioned(call, requested.versions()).await),
        )?;
        let warm_up = self.warm_up_of(call, requested).await?;
        self.condition_of(call, |condition| {
            let allocation = condition
                .allocations
                .entry(alias_of(call).to_owned())
                .or_default();
            allocation.route(current, requested, warm_up, now(), &condition.switches)
        })
    }

    /// Completes the write when the warm-up has succeeded, if the alias then still has `revision`.
    pub(super) async fn finish_warm_up(self: &Arc<Self>, call: &Call, revision: Value) {
        let (proxy, call, takes) = (
            self.clone(),
            call.clone(),
            self.condition_of(call, |it| it.warming.0),
        );
        let finish = async move {
            tokio::time::sleep(takes).await;
            let alias = alias_of(&call);
            if let Some(held) =
                proxy.condition_of(&call, |it| it.allocations.get_mut(alias)?.finish(now()))
            {
                let write = with_routing(json!({"RevisionId": revision}), &held.requested);
                proxy
                    .ask(&call, Method::PUT, &format!("/aliases/{alias}"), &write)
                    .await;
            }
        };
        if takes.is_zero() {
            finish.await
        } else {
            drop(tokio::spawn(finish))
        }
    }

    /// Going back to an older version always works; it is the newest that cannot start.
    async fn warm_up_of(&self, call: &Call, routing: &Routing) -> Result<WarmUp, Refusal> {
        let versions = self.read_all(call, "Versions").await?;
        let newest = versions
            .iter()
            .filter_map(|version| version["Version"].as_str()?.parse::<u64>().ok())
            .max();
        let (takes, fails) = self.condition_of(call, |condition| condition.warming);
        Ok(WarmUp {
            ready_at: now() + takes,
            fails: fails && newest.is_some_and(|it| routing.uses(&it.to_string())),
        })
    }

    pub(super) async fn get_provisioned(&self, call: &Call) -> Outcome {
        self.addressed(call).await?;
        Ok(self
            .forward(call)
            .await
            .edited(|config| self.pretend_warm_up(call, alias_of(call), config)))
    }

    pub(super) async fn put_provisioned(&self, call: &Call) -> Outcome {
        let version = Routing::to(
            self.addressed(call).await?["Version"]
                .as_str()
                .unwrap_or_default(),
        );
        let aliases = self.read_all(call, "Aliases").await?;
        let aliases = aliases
            .iter()
            .filter_map(|it| Some((it["Name"].as_str()?.to_owned(), Routing::of(it))));
        check_put(
            alias_of(call),
            &call.body,
            &aliases.collect(),
            &qualifiers(self.all_provisioned(call).await?),
        )?;
        let allocation = Allocation::new(self.warm_up_of(call, &version).await?);
        self.condition_of(call, |condition| {
            condition
                .allocations
                .insert(alias_of(call).to_owned(), allocation)
        });
        Ok(self
            .forward(call)
            .await
            .edited(|config| config["Status"] = "IN_PROGRESS".into()))
    }

    pub(super) async fn delete_provisioned(&self, call: &Call) -> Answer {
        self.condition_of(call, |condition| {
            condition.allocations.remove(alias_of(call))
        });
        self.forward(call).await
    }

    /// An alias takes its provisioned concurrency with it.
    pub(super) async fn forget_provisioned(&self, call: &Call) {
        self.condition_of(call, |condition| {
            condition.allocations.remove(alias_of(call))
        });
        self.ask(call, Method::DELETE, &path_of(alias_of(call)), &Value::Null)
            .await;
    }

    pub(super) async fn list_provisioned(&self, call: &Call) -> Outcome {
        let configs =
            self.all_provisioned(call)
                .await?
                .into_iter()
                .map(|(qualifier, mut config)| {
                    config["FunctionArn"] = format!("{}:{qualifier}", function_arn(call)).into();
                    self.pretend_warm_up(call, &qualifier, &mut config);
                    config
                });
        Ok(Answer::json(
            200,
            &json!({"ProvisionedConcurrencyConfigs": Value::from_iter(configs)}),
        ))
    }

    /// The emulator cannot list them, so each version and alias is asked.
    async fn all_provisioned(&self, call: &Call) -> Result<Vec<(String, Value)>, Refusal> {
        let (versions, aliases) = (
            self.read_all(call, "Versions").await?,
            self.read_all(call, "Aliases").await?,
        );
        let names = versions
            .iter()
            .map(|it| &it["Version"])
            .chain(aliases.iter().map(|it| &it["Name"]));
        let (names, mut configs) = (Vec::from_iter(names.filter_map(Value::as_str)), Vec::new());
        // A few at a time: one by one, a hundred versions can outlast the caller's timeout on a busy machine.
        for few in names.chunks(32) {
            configs.extend(self.provisioned(call, few.to_vec()).await);
        }
        Ok(configs)
    }

    /// Those of `qualifiers` that have provisioned concurrency, each with its configuration.
    async fn provisioned<'a>(
        &self,
        call: &Call,
        qualifiers: impl IntoIterator<Item = &'a str>,
    ) -> Vec<(String, Value)> {
        let mut reads = Vec::new();
        for qualifier in qualifiers {
            reads.push(async move {
                Some((
                    qualifier.to_owned(),
                    self.read(call, &path_of(qualifier)).await?,
                ))
            });
        }
        join_all(reads).await.into_iter().flatten().collect()
    }

    fn pretend_warm_up(&self, call: &Call, qualifier: &str, config: &mut Value) {
        self.condition_of(call, |condition| {
            condition
                .allocations
                .get(qualifier)
                .map(|it| it.show(config, now()))
        });
    }
}

fn path_of(qualifier: &str) -> String {
    format!("/provisioned-concurrency?Qualifier={qualifier}")
}

fn qualifiers(configs: Vec<(String, Value)>) -> Vec<String> {
    configs
        .into_iter()
        .map(|(qualifier, _)| qualifier)
        .collect()
}
