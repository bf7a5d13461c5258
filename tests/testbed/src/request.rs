//! Custom-resource requests made by hand, for what a stack on the emulator cannot be made to do.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{ACCOUNT, Invoked, REGION, Testbed, eventually};

/// One request. Delivering it twice is a redelivery. `event` may be edited first.
#[derive(Clone)]
pub struct Request<'a> {
    bed: &'a Testbed,
    binary: String,
    pub event: Value,
}

/// A document that was PUT to a reply address.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply(pub Value);

impl Testbed {
    /// A Create for `binary`, of a new resource in a stack that does not exist. Numbers and booleans in the
    /// properties become strings, as CloudFormation makes them.
    pub fn request(&self, binary: &str, properties: Value) -> Request<'_> {
        let kind = binary
            .strip_suffix("-resource")
            .expect("a resource's binary");
        let event = json!({
            "ServiceToken": self.function_named(&self.backend().function(binary)).arn(),
            "StackId": format!("arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{}/{}", self.name("stack"), self.scope.id),
            "ResourceType": format!("Custom::Lambda{}{}", kind[..1].to_uppercase(), &kind[1..]),
            "LogicalResourceId": format!("Resource{}", fastrand::u32(..)),
        });
        Request {
            bed: self,
            binary: binary.to_owned(),
            event,
        }
        .next("Create", properties)
    }

    /// Every reply received for this test so far, those to real stacks too.
    pub fn replies(&self) -> Vec<Reply> {
        self.scope
            .state()
            .replies
            .iter()
            .cloned()
            .map(Reply)
            .collect()
    }
}

impl Request<'_> {
    /// The Update that follows this request, which `reply` answered.
    pub fn update(&self, reply: &Reply, properties: Value) -> Self {
        let mut update = self
            .next("Update", properties)
            .with("PhysicalResourceId", reply.physical_id());
        update.event["OldResourceProperties"] = self.event["ResourceProperties"].clone();
        update
    }

    /// The Update that swaps this Update's properties back.
    pub fn swap_back(&self, reply: &Reply) -> Self {
        self.update(reply, self.event["OldResourceProperties"].clone())
    }

    /// The Delete that follows this request, which `reply` answered.
    pub fn delete(&self, reply: &Reply) -> Self {
        self.next("Delete", self.event["ResourceProperties"].clone())
            .with("PhysicalResourceId", reply.physical_id())
    }

    /// Sets a top-level field, such as `LogicalResourceId` or `StackId`.
    pub fn with(mut self, field: &str, value: &str) -> Self {
        self.event[field] = value.into();
        self
    }

    /// As if CloudFormation had signed the reply address this long ago.
    pub fn issued_ago(self, age: Duration) -> Self {
        let address = self
            .bed
            .proxy
            .reply_address(&self.bed.scope, &self.event, Some(age), None);
        self.with("ResponseURL", &address)
    }

    /// With a reply address that does not say when it was signed.
    pub fn undated(self) -> Self {
        let address = self
            .bed
            .proxy
            .reply_address(&self.bed.scope, &self.event, None, None);
        self.with("ResponseURL", &address)
    }

    /// Delivers it asynchronously, as CloudFormation does, and waits for its first reply.
    pub async fn send(&self) -> Reply {
        self.deliver_later().await;
        self.reply().await
    }

    pub async fn deliver_later(&self) {
        self.bed.invoke_later(&self.binary, &self.event).await;
    }

    /// Delivers it, and waits for the binary to return, which may be before the reply.
    pub async fn deliver(&self) -> Invoked {
        self.bed.invoke(&self.binary, &self.event).await
    }

    /// Waits for its first reply.
    pub async fn reply(&self) -> Reply {
        eventually(&format!("a reply from {}", self.binary), async || {
            self.replies().into_iter().next()
        })
        .await
    }

    /// Its replies so far.
    pub fn replies(&self) -> Vec<Reply> {
        self.bed
            .replies()
            .into_iter()
            .filter(|reply| reply.0["RequestId"] == self.event["RequestId"])
            .collect()
    }

    fn next(&self, request_type: &str, properties: Value) -> Self {
        let mut next = self
            .clone()
            .with("RequestType", request_type)
            .with("RequestId", &uuid::Uuid::new_v4().to_string());
        next.event
            .as_object_mut()
            .expect("an event")
            .shift_remove("OldResourceProperties");
        next.event["ResourceProperties"] = stringified(properties);
        next.event["ResourceProperties"]["ServiceToken"] = next.event["ServiceToken"].clone();
        next.issued_ago(Duration::ZERO)
    }
}

impl Reply {
    /// Asserts SUCCESS.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.0["Status"], "SUCCESS", "{:#}", self.0);
        self
    }

    /// Asserts FAILED, with a reason that holds each of these.
    #[track_caller]
    pub fn failed_with(self, parts: &[&str]) -> Self {
        assert_eq!(self.0["Status"], "FAILED", "{:#}", self.0);
        for part in parts {
            assert!(
                self.reason().contains(part),
                "the reason lacks {part:?}: {}",
                self.reason()
            );
        }
        self
    }

    pub fn reason(&self) -> &str {
        self.0["Reason"].as_str().unwrap_or_default()
    }

    pub fn physical_id(&self) -> &str {
        self.0["PhysicalResourceId"]
            .as_str()
            .expect("a physical id")
    }

    /// What `Fn::GetAtt` would give.
    #[track_caller]
    pub fn attribute(&self, name: &str) -> &str {
        self.0["Data"][name]
            .as_str()
            .unwrap_or_else(|| panic!("no attribute {name}: {:#}", self.0))
    }
}

fn stringified(value: Value) -> Value {
    match value {
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::Array(items) => items.into_iter().map(stringified).collect(),
        Value::Object(entries) => entries
            .into_iter()
            .map(|(key, value)| (key, stringified(value)))
            .collect(),
        Value::Null | Value::String(_) => value,
    }
}
