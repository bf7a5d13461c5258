//! One creation, update or deletion of a stack, followed through its events.
//!
//! The stack's status would not do: just after a request, it may still be that of the operation before.

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::StackEvent;
use platform::AwsError;

const READ_EVENTS: &str = "cloudformation:DescribeStackEvents";
const STACK: &str = "AWS::CloudFormation::Stack";

pub struct StackOperation {
    client: Client,
    stack: String,
    /// The newest event of earlier operations.
    after: Option<String>,
}

/// What has happened in an operation so far, oldest first.
pub struct StackProgress(pub Vec<ResourceEvent>);

#[derive(Clone)]
pub struct ResourceEvent {
    pub resource: String,
    pub resource_type: String,
    /// Such as `CREATE_FAILED`.
    pub status: String,
    pub reason: String,
}

impl StackOperation {
    /// The creation of a stack.
    pub fn first(client: &Client, stack: &str) -> Self {
        Self {
            client: client.clone(),
            stack: stack.to_owned(),
            after: None,
        }
    }

    /// The one that is about to be requested. A deletion can be followed only by the stack's id.
    pub async fn next(client: &Client, stack: &str) -> Result<Self, AwsError> {
        let request = client.describe_stack_events().stack_name(stack);
        let page = Box::pin(request.send()).await;
        let page = page.map_err(|error| AwsError::new(READ_EVENTS, &error))?;
        let newest = page.stack_events().first();
        Ok(Self {
            after: newest.and_then(|event| event.event_id.clone()),
            ..Self::first(client, stack)
        })
    }

    pub async fn progress(&self) -> Result<StackProgress, AwsError> {
        let request = self.client.describe_stack_events().stack_name(&self.stack);
        let mut newest_first = request.into_paginator().items().send();
        let mut events = Vec::new();
        while let Some(event) = newest_first.next().await {
            let event = event.map_err(|error| AwsError::new(READ_EVENTS, &error))?;
            if event.event_id == self.after {
                break;
            }
            events.push(ResourceEvent::of(event));
        }
        events.reverse();
        Ok(StackProgress(events))
    }
}

impl StackProgress {
    /// The stack's own last event. `None` while the operation, or its rollback, is under way.
    pub fn ending(&self) -> Option<&ResourceEvent> {
        let newest = self.0.iter().rfind(|event| event.resource_type == STACK)?;
        if newest.status.ends_with("IN_PROGRESS") {
            return None;
        }
        Some(newest)
    }

    pub fn touches_a_resource(&self) -> bool {
        self.0.iter().any(|event| event.resource_type != STACK)
    }

    pub fn failures(&self) -> impl Iterator<Item = &ResourceEvent> {
        self.0
            .iter()
            .filter(|event| event.status.ends_with("FAILED"))
    }
}

impl ResourceEvent {
    fn of(event: StackEvent) -> Self {
        let status = event.resource_status.map(|status| status.to_string());
        Self {
            resource: event.logical_resource_id.unwrap_or_default(),
            resource_type: event.resource_type.unwrap_or_default(),
            status: status.unwrap_or_default(),
            reason: event.resource_status_reason.unwrap_or_default(),
        }
    }
}
