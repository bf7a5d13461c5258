//! Plays CloudFormation for a stack with one `Custom::LambdaRelease`, and the function behind its service token.

use std::time::Duration;

use resources::{FrontDoor, ReleaseResource};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::aws::{Process, StackStatus, World};
use crate::backend::{Backend, releases};
use crate::workers::TIMEOUT;

const NAME: &str = "shop";
const ID: &str = "arn:aws:cloudformation:eu-west-1:111111111111:stack/shop/1";
/// The default.
const SERVICE_TIMEOUT: Duration = Duration::from_secs(3600);

/// Each of its methods sends one request, and returns at once.
pub struct Stack {
    backend: Backend,
    sent: Vec<Sent>,
    properties: Value,
    /// As they were before the last update, if there was one.
    old_properties: Option<Value>,
    updated_at: Option<Duration>,
}

/// A request that CloudFormation has sent.
#[derive(Clone)]
pub struct Sent {
    request_id: String,
    /// When it stops listening.
    pub answer_by: Duration,
}

impl Stack {
    pub fn new(backend: &Backend) -> Self {
        backend
            .world()
            .home_site()
            .stacks
            .entry(NAME.to_owned())
            .or_default();
        let (backend, properties) = (backend.clone(), Value::Null);
        Self {
            backend,
            sent: Vec::new(),
            properties,
            old_properties: None,
            updated_at: None,
        }
    }

    /// `properties` are YAML.
    pub fn create(&mut self, properties: &str) -> Sent {
        self.properties = serde_saphyr::from_str(properties).expect("YAML");
        self.send("CREATE_IN_PROGRESS", "Create")
    }

    pub fn update(&mut self, properties: &str) -> Sent {
        let properties = serde_saphyr::from_str(properties).expect("YAML");
        self.old_properties = Some(std::mem::replace(&mut self.properties, properties));
        self.updated_at = Some(self.backend.world().now());
        self.send("UPDATE_IN_PROGRESS", "Update")
    }

    /// Another resource has failed, whether or not this one has answered yet.
    pub fn roll_back(&mut self) -> Sent {
        let Some(old) = &mut self.old_properties else {
            return self.send("ROLLBACK_IN_PROGRESS", "Delete");
        };
        std::mem::swap(old, &mut self.properties);
        self.send("UPDATE_ROLLBACK_IN_PROGRESS", "Update")
    }

    pub fn delete(&mut self) -> Sent {
        self.send("DELETE_IN_PROGRESS", "Delete")
    }

    fn send(&mut self, status: &'static str, kind: &str) -> Sent {
        let mut world = self.backend.world();
        let status = StackStatus {
            status,
            updated_at: self.updated_at.map(World::timestamp),
        };
        world
            .home_site()
            .stack_statuses
            .insert(NAME.to_owned(), status);
        let sent = Sent {
            request_id: format!("request-{}", self.sent.len()),
            answer_by: world.now() + SERVICE_TIMEOUT,
        };
        let signed_at = World::timestamp(world.now()).strftime("%Y%m%dT%H%M%SZ");
        let mut request = json!({
            "RequestType": kind,
            "ResponseURL": format!("https://replies.invalid/{}?X-Amz-Date={signed_at}", sent.request_id),
            "StackId": ID,
            "RequestId": sent.request_id,
            "ResourceType": "Custom::LambdaRelease",
            "LogicalResourceId": "Release",
            "ResourceProperties": self.properties,
        });
        if let Some(create) = self.sent.first() {
            // For a Create that has not answered, CloudFormation makes an id up.
            let issued = create
                .replies(&world)
                .first()
                .map(|(_, reply)| reply["PhysicalResourceId"].clone());
            request["PhysicalResourceId"] = issued.unwrap_or(json!("shop-Release-1K2J3H4G5F6D"));
        }
        if kind == "Update" {
            request["OldResourceProperties"] = json!(self.old_properties);
        }
        self.backend
            .invoke_later(async move |backend| invoke_front_door(backend, request.clone()).await);
        self.sent.push(sent.clone());
        sent
    }
}

impl Sent {
    /// The id of its release, if it starts one.
    pub fn release_id(&self) -> String {
        rollout::release_id(&[ID, &self.request_id])
    }

    /// Every reply to it that has arrived, and when.
    pub fn replies(&self, world: &World) -> Vec<(Duration, Value)> {
        world
            .replies
            .iter()
            .filter(|(_, reply)| reply["RequestId"] == self.request_id)
            .cloned()
            .collect()
    }

    /// Waits until nothing runs any more and the next request would be signed later. Gives the reply's time.
    pub async fn succeeds(&self, backend: &Backend) -> Duration {
        backend.fall_quiet().await;
        sleep(Duration::from_secs(2)).await;
        match &self.replies(&backend.world())[..] {
            [(at, reply)] if reply["Status"] == "SUCCESS" => *at,
            replies => panic!("one SUCCESS was expected, and there came {replies:?}"),
        }
    }
}

/// Returns whether the invocation succeeded.
async fn invoke_front_door(backend: &Backend, request: Value) -> bool {
    let process = Process::new(&backend.cloud);
    let (config, sender) = (process.sdk_config_apart().await, process.reply_sender());
    let provider = Ok(ReleaseResource(FrontDoor {
        aws: backend.aws(&config),
        releases: releases(&config),
    }));
    let now = World::timestamp(backend.world().now());
    let answered = Box::pin(custom_resource::answer(
        &provider, &sender, request, now, TIMEOUT,
    ));
    tokio::select! {
        biased;
        () = process.death() => false,
        answered = timeout(TIMEOUT, answered) => matches!(answered, Ok(Ok(_))),
    }
}
