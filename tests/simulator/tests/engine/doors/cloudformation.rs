//! Plays CloudFormation for a stack of `Custom::LambdaInvoke` resources, by the lifecycle in its guide.

use std::collections::BTreeMap;
use std::time::Duration;

use resources::{FrontDoor, InvokeResource};
use serde_json::{Value, json};
use simulator::Backend;
use simulator::aws::{StackStatus, World};
use tokio::time::sleep;

use super::queue::{Delivery, TIMEOUT, releases};
use crate::support::seconds;

const NAME: &str = "shop";
const ID: &str = "arn:aws:cloudformation:eu-west-1:111111111111:stack/shop/1";

/// Properties, by logical id.
pub type Template = BTreeMap<String, Value>;

#[derive(Debug, PartialEq)]
pub enum Ending {
    Complete,
    RolledBack,
    /// A rollback's request or a Delete failed, with this reason.
    Stuck(String),
}

#[derive(Clone)]
struct Resource {
    logical_id: String,
    physical_id: String,
    properties: Value,
}

/// A Create or an Update that was sent.
struct Change {
    request: String,
    old: Option<Resource>,
    new: Resource,
}

pub struct Stack {
    backend: Backend,
    resources: BTreeMap<String, Resource>,
    began: Duration,
    sent: usize,
    /// The requests whose replies were waited for.
    pub awaited: Vec<String>,
    /// The latest reply to a Create or an Update that was no rollback.
    pub last_reply: Value,
    pub delivery: Box<dyn FnMut() -> Delivery>,
    /// AWS does not say whether the rollback of a replacement sends an Update before its Delete.
    pub updates_replaced: bool,
}

pub fn template(logical_id: &str, properties: &Value) -> Template {
    [(logical_id.to_owned(), properties.clone())].into()
}

impl Stack {
    pub fn new(backend: &Backend) -> Self {
        backend
            .world()
            .home_site()
            .stacks
            .entry(NAME.to_owned())
            .or_default();
        Self {
            backend: backend.clone(),
            resources: BTreeMap::new(),
            began: Duration::ZERO,
            sent: 0,
            awaited: Vec::new(),
            last_reply: Value::Null,
            delivery: Box::new(Delivery::default),
            updates_replaced: false,
        }
    }

    pub async fn deploy(&mut self, template: &Template) -> Ending {
        self.run(template, None).await
    }

    /// Another resource fails after this long, which cancels whatever is under way.
    pub async fn deploy_and_fail(&mut self, template: &Template, after: Duration) -> Ending {
        self.run(template, Some(after)).await
    }

    pub async fn run(&mut self, template: &Template, fails_after: Option<Duration>) -> Ending {
        sleep(seconds(2)).await;
        self.began = self.backend.world().now();
        self.enter("UPDATE_IN_PROGRESS");
        let mut changes = self.send_changes(template);
        let succeeded = self.await_changes(&mut changes, fails_after).await;
        let ending = if succeeded {
            self.clean_up(template, changes)
                .await
                .map(|()| Ending::Complete)
        } else {
            self.roll_back(changes).await.map(|()| Ending::RolledBack)
        };
        self.enter("UPDATE_COMPLETE");
        ending.unwrap_or_else(Ending::Stuck)
    }

    fn send_changes(&mut self, template: &Template) -> Vec<Change> {
        let mut changes = Vec::new();
        for (logical_id, properties) in template {
            let old = self.resources.get(logical_id).cloned();
            let mut new = Resource {
                logical_id: logical_id.clone(),
                // For a Create that never answers, CloudFormation makes an id up.
                physical_id: format!("{NAME}-{logical_id}-1K2J3H4G5F6D"),
                properties: properties.clone(),
            };
            let request = match &old {
                None => self.send("Create", &new, None),
                Some(old) if old.properties == *properties => continue,
                Some(old) => {
                    new.physical_id = old.physical_id.clone();
                    self.send("Update", &new, Some(&old.properties))
                }
            };
            changes.push(Change { request, old, new });
        }
        changes
    }

    /// Returns whether the deployment has succeeded.
    async fn await_changes(
        &mut self,
        changes: &mut [Change],
        fails_after: Option<Duration>,
    ) -> bool {
        let ends_at = self.began + fails_after.unwrap_or(seconds(3600));
        loop {
            sleep(seconds(1)).await;
            let replies: Vec<_> = changes
                .iter()
                .map(|change| self.reply(&change.request))
                .collect();
            let has_failed = replies
                .iter()
                .flatten()
                .any(|reply| reply["Status"] == "FAILED");
            let is_complete = fails_after.is_none() && replies.iter().all(Option::is_some);
            let is_over = self.backend.world().now() >= ends_at;
            if !(has_failed || is_complete || is_over) {
                continue;
            }
            assert!(
                has_failed || is_complete || fails_after.is_some(),
                "no reply came"
            );
            for (change, reply) in changes.iter_mut().zip(replies) {
                if let Some(reply) = reply {
                    change.new.physical_id =
                        reply["PhysicalResourceId"].as_str().unwrap().to_owned();
                    self.awaited.push(change.request.clone());
                    self.last_reply = reply;
                }
            }
            return is_complete && !has_failed;
        }
    }

    async fn clean_up(&mut self, template: &Template, changes: Vec<Change>) -> Result<(), String> {
        self.enter("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS");
        let mut leftovers: Vec<_> = self.resources.values().cloned().collect();
        for change in changes {
            self.resources
                .insert(change.new.logical_id.clone(), change.new);
        }
        self.resources
            .retain(|logical_id, _| template.contains_key(logical_id));
        leftovers.retain(|old| {
            let successor = self.resources.get(&old.logical_id);
            successor.is_none_or(|new| new.physical_id != old.physical_id)
        });
        self.delete(&leftovers).await
    }

    async fn roll_back(&mut self, changes: Vec<Change>) -> Result<(), String> {
        self.enter("UPDATE_ROLLBACK_IN_PROGRESS");
        let mut made = Vec::new();
        for Change { old, new, .. } in changes {
            let is_new = old
                .as_ref()
                .is_none_or(|old| old.physical_id != new.physical_id);
            if let Some(old) = old
                && (!is_new || self.updates_replaced)
            {
                let restored = Resource {
                    physical_id: new.physical_id.clone(),
                    ..old
                };
                let request = self.send("Update", &restored, Some(&new.properties));
                self.await_success(request).await?;
            }
            if is_new {
                made.push(new);
            }
        }
        self.enter("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS");
        self.delete(&made).await
    }

    async fn delete(&mut self, resources: &[Resource]) -> Result<(), String> {
        let mut requests = Vec::new();
        for resource in resources {
            requests.push(self.send("Delete", resource, None));
        }
        for request in requests {
            self.await_success(request).await?;
        }
        Ok(())
    }

    async fn await_success(&mut self, request: String) -> Result<(), String> {
        for _ in 0..3600 {
            sleep(seconds(1)).await;
            let Some(reply) = self.reply(&request) else {
                continue;
            };
            self.awaited.push(request);
            return match reply["Reason"].as_str() {
                Some(reason) => Err(reason.to_owned()),
                None => Ok(()),
            };
        }
        panic!("no reply came to {request}");
    }

    pub fn replies(&self, request: &str) -> Vec<Value> {
        let world = self.backend.world();
        let replies = world.replies.iter().map(|(_, reply)| reply);
        replies
            .filter(|reply| reply["RequestId"] == request)
            .cloned()
            .collect()
    }

    fn reply(&self, request: &str) -> Option<Value> {
        self.replies(request).into_iter().next()
    }

    fn enter(&self, status: &'static str) {
        let updated_at = Some(World::timestamp(self.began));
        let mut world = self.backend.world();
        let statuses = &mut world.home_site().stack_statuses;
        statuses.insert(NAME.to_owned(), StackStatus { status, updated_at });
    }

    fn send(&mut self, kind: &str, resource: &Resource, old_properties: Option<&Value>) -> String {
        self.sent += 1;
        let id = format!("request-{}", self.sent);
        let signed_at = World::timestamp(self.backend.world().now()).strftime("%Y%m%dT%H%M%SZ");
        let mut request = json!({
            "RequestType": kind,
            "ResponseURL": format!("https://replies.invalid/{id}?X-Amz-Date={signed_at}"),
            "StackId": ID,
            "RequestId": id,
            "LogicalResourceId": resource.logical_id,
            "ResourceProperties": resource.properties,
        });
        if kind != "Create" {
            request["PhysicalResourceId"] = json!(resource.physical_id);
        }
        if let Some(old_properties) = old_properties {
            request["OldResourceProperties"] = old_properties.clone();
        }
        (self.delivery)().send(&self.backend, async move |backend, process| {
            let config = process.sdk_config_apart().await;
            let provider = Ok(InvokeResource(FrontDoor {
                aws: backend.aws(&config),
                releases: releases(&config),
            }));
            let now = World::timestamp(backend.world().now());
            let sender = process.reply_sender();
            let answered =
                custom_resource::answer(&provider, &sender, request.clone(), now, TIMEOUT);
            answered.await.is_ok()
        });
        id
    }
}
