//! Versions: their states, and publishing, listing, scaling and deleting them.

use std::time::Instant;

use lambda_rules::versions::{as_listed, check_delete, check_publish, durable_executions};
use lambda_rules::{LATEST, Refusal};
use serde_json::Value;

use super::{Condition, Outcome, not_found, now};
use crate::proxy::{Answer, Call, Proxy};

impl Condition {
    fn show(&mut self, configuration: &mut Value) {
        let version = configuration["Version"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        if let Some((until, then)) = self.pending.get(&version) {
            configuration["State"] = if Instant::now() < *until {
                "Pending"
            } else {
                then
            }
            .into();
        }
        if configuration["State"] == "Failed" {
            configuration["StateReason"] = "The function's snapshot could not be made.".into();
            configuration["StateReasonCode"] = "FunctionError".into();
        }
        if self.inactive.contains(&version) {
            configuration["State"] = "Inactive".into();
        }
        if version == LATEST {
            if self
                .updating
                .as_mut()
                .is_some_and(|update| update.is_running())
            {
                configuration["LastUpdateStatus"] = "InProgress".into();
            }
            // On AWS the revision also changes when an update ends, and with each new version.
            let (revision, status) = (
                &configuration["RevisionId"],
                &configuration["LastUpdateStatus"],
            );
            configuration["RevisionId"] = format!("{revision}-{status}-{}", self.last_published)
                .replace('"', "")
                .into();
        }
        super::code::show_image_hash(configuration);
        self.switches.show(configuration);
        self.scaling.show(configuration, now());
    }

    /// An Inactive version that is invoked is Pending for as long as a new one, and then Active.
    pub(super) fn revive(&mut self, version: &str) {
        if self.inactive.remove(version) {
            let (takes, _) = self.publishing.unwrap_or_default();
            self.pending
                .insert(version.to_owned(), (Instant::now() + takes, "Active"));
        }
    }
}

impl Proxy {
    /// Lays the function's condition over one of its configurations.
    pub(super) fn pretend(&self, call: &Call, configuration: &mut Value) {
        self.condition_of(call, |condition| condition.show(configuration));
    }

    pub(super) async fn configuration(&self, call: &Call, qualifier: &str) -> Option<Value> {
        let mut configuration = self
            .read(call, &format!("/configuration?Qualifier={qualifier}"))
            .await?;
        self.pretend(call, &mut configuration);
        Some(configuration)
    }

    /// The configuration of the version that `call` is about.
    pub(super) async fn addressed(&self, call: &Call) -> Result<Value, Refusal> {
        let found = self
            .configuration(call, call.qualifier.as_deref().unwrap_or(LATEST))
            .await;
        found.map_or_else(|| not_found(call), Ok)
    }

    pub(super) async fn publish(&self, call: &Call) -> Outcome {
        let latest = self.addressed(call).await?;
        self.condition_of(call, |condition| {
            check_publish(&call.body, &latest, &condition.switches)
        })?;
        Ok(self.forward(call).await.edited(|published| {
            self.condition_of(call, |condition| {
                condition.last_published =
                    published["Version"].as_str().unwrap_or_default().to_owned();
                if let Some((time, then)) = condition.publishing {
                    condition
                        .pending
                        .entry(condition.last_published.clone())
                        .or_insert((Instant::now() + time, then));
                }
                condition.show(published);
            });
        }))
    }

    pub(super) async fn list_versions(&self, call: &Call) -> Answer {
        self.forward(call).await.edited(|page| {
            let Some(versions) = page["Versions"].as_array_mut() else {
                return;
            };
            self.condition_of(call, |condition| {
                versions
                    .iter_mut()
                    .for_each(|it| condition.switches.show(it))
            });
            as_listed(versions);
        })
    }

    pub(super) async fn delete_version(&self, call: &Call) -> Outcome {
        call.qualifier.as_deref().map_or(Ok(()), check_delete)?;
        Ok(self.forgive_absence(call).await)
    }

    /// The emulator has no scaling configurations.
    pub(super) async fn scale(&self, call: &Call) -> Outcome {
        let configuration = self.addressed(call).await?;
        let document = self.condition_of(call, |condition| match call.is_write() {
            true => condition.scaling.put(
                call.qualifier.as_deref(),
                &configuration,
                &call.body,
                now(),
                &condition.switches,
            ),
            false => condition
                .scaling
                .get(call.qualifier.as_deref(), &configuration, now()),
        });
        Ok(Answer::json(200, &document?))
    }

    pub(super) async fn list_durable_executions(&self, call: &Call) -> Outcome {
        let configuration = self.addressed(call).await?;
        let statuses = call
            .path
            .split(['?', '&'])
            .filter_map(|pair| pair.strip_prefix("Statuses="));
        let statuses: Vec<_> = statuses.map(str::to_owned).collect();
        Ok(Answer::json(
            200,
            &self.condition_of(call, |it| {
                durable_executions(&configuration, &statuses, &it.switches)
            }),
        ))
    }

    /// A qualified name finds only that qualifier's mappings. The emulator ignores the qualifier.
    pub(super) async fn list_mappings(&self, call: &Call) -> Answer {
        let named = call.query().remove("FunctionName").unwrap_or_default();
        let name = named.rsplit("function:").next().unwrap_or_default();
        self.forward(call).await.edited(|page| {
            if let Some(mappings) = page["EventSourceMappings"]
                .as_array_mut()
                .filter(|_| name.contains(':'))
            {
                mappings.retain(|mapping| {
                    mapping["FunctionArn"]
                        .as_str()
                        .is_some_and(|arn| arn.ends_with(name))
                });
            }
        })
    }
}
