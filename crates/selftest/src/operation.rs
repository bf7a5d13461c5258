//! One creation, update or deletion of a stack, followed through its events.
//!
//! The stack's status would not do: just after a request, it may still be that of the operation before.

use std::fmt;

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::StackEvent;
use platform::cut;

use crate::account::call;
use crate::outcome::{Result, ensure};

const READ_EVENTS: &str = "cloudformation:DescribeStackEvents";

/// What the scratch function raises when it is told to fail.
const ON_PURPOSE: &str = "failed on purpose in step";

pub(crate) struct Operation<'a> {
    client: &'a Client,
    stack: &'a str,
    /// The newest event of earlier operations.
    after: Option<String>,
}

pub(crate) struct Ending {
    /// Such as `UPDATE_ROLLBACK_COMPLETE`.
    pub status: String,
    /// Oldest first.
    pub failures: Vec<FailedResource>,
}

pub(crate) struct FailedResource {
    pub resource: String,
    pub resource_type: String,
    pub reason: String,
}

/// Lets CloudFormation tell the SDK's retry from a second request.
pub(crate) fn request_token() -> String {
    format!("selftest-{:016x}", fastrand::u64(..))
}

impl<'a> Operation<'a> {
    pub fn first(client: &'a Client, stack: &'a str) -> Self {
        Self {
            client,
            stack,
            after: None,
        }
    }

    /// The one that is about to be requested.
    pub async fn next(client: &'a Client, stack: &'a str) -> Result<Self> {
        let request = client.describe_stack_events().stack_name(stack);
        let page = call(READ_EVENTS, request.send()).await?;
        let newest = page.stack_events().first();
        let after = newest.and_then(|event| event.event_id.clone());
        Ok(Self {
            client,
            stack,
            after,
        })
    }

    /// `None` while it, or its rollback, is under way.
    pub async fn ending(&self) -> Result<Option<Ending>> {
        let mut stream = self
            .client
            .describe_stack_events()
            .stack_name(self.stack)
            .into_paginator()
            .items()
            .send();
        let mut events = Vec::new();
        while let Some(event) = call(READ_EVENTS, stream.try_next()).await? {
            if event.event_id == self.after {
                break;
            }
            events.push(event);
        }
        let newest = events
            .iter()
            .find(|event| event.resource_type() == Some("AWS::CloudFormation::Stack"));
        let failures = events
            .iter()
            .rev()
            .filter(|event| status(event).ends_with("FAILED"))
            .map(FailedResource::of);
        let ended = newest
            .map(status)
            .filter(|status| !status.ends_with("IN_PROGRESS"));
        Ok(ended.map(|status| Ending {
            status: status.to_owned(),
            failures: failures.collect(),
        }))
    }
}

fn status(event: &StackEvent) -> &str {
    event.resource_status().map_or("", |status| status.as_str())
}

impl FailedResource {
    fn of(event: &StackEvent) -> Self {
        let text = |field: Option<&str>| field.unwrap_or_default().to_owned();
        Self {
            resource: text(event.logical_resource_id()),
            resource_type: text(event.resource_type()),
            reason: text(event.resource_status_reason()),
        }
    }
}

impl Ending {
    pub fn failed_with(&self, resource: &str, words: &str) -> bool {
        self.failures
            .iter()
            .any(|failure| failure.resource == resource && failure.reason.contains(words))
    }

    pub fn expect_success(&self) -> Result<()> {
        ensure!(
            matches!(self.status.as_str(), "CREATE_COMPLETE" | "UPDATE_COMPLETE"),
            "{self}"
        );
        Ok(())
    }

    /// The reason is checked too, or a backend that fails at everything would pass.
    pub fn expect_rollback(&self, resource: &str, words: &str) -> Result<()> {
        ensure!(
            self.status == "UPDATE_ROLLBACK_COMPLETE" && self.failed_with(resource, words),
            "{resource} should have failed with \"{words}\" and the stack rolled back, but {self}"
        );
        Ok(())
    }

    /// `resource` must have called the function as `step` left it, and quoted its error.
    pub fn expect_planned_failure(&self, resource: &str, step: &str) -> Result<()> {
        self.expect_rollback(resource, &format!("{ON_PURPOSE} {step}"))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the stack ended {}", self.status)?;
        for failure in self.failures.iter().take(3) {
            write!(out, "; {}: {}", failure.resource, cut(&failure.reason, 700))?;
        }
        Ok(())
    }
}
