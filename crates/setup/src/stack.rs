//! The requests that change the backend's stack. Each is followed to its end.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{Capability, Parameter};
use operations::{Aws, StackOperation, StackProgress};
use tokio::time::{Instant, sleep};

use crate::Progress;
use crate::call::call;
use crate::parameters::Values;

pub(crate) const POLL: Duration = Duration::from_secs(2);
pub(crate) const LONGEST_OPERATION: Duration = Duration::from_hours(1);
/// After one resource has failed, CloudFormation cancels the rest, and reports each as a failure.
const FAILURES_SHOWN: usize = 3;

pub(crate) struct BackendStack<'a> {
    client: Client,
    name: &'a str,
    progress: Progress<'a>,
}

impl<'a> BackendStack<'a> {
    pub fn new(aws: &'a Aws, progress: Progress<'a>) -> Self {
        Self {
            client: Client::new(aws.config()),
            name: &aws.backend().name,
            progress,
        }
    }

    /// It is protected from its first moment, so an interrupted run cannot leave it without.
    pub async fn create(&self, template_url: &str, values: &Values) -> Result<()> {
        let request = self
            .client
            .create_stack()
            .stack_name(self.name)
            .template_url(template_url)
            .set_parameters(Some(parameters(values)))
            .set_capabilities(Some(capabilities()))
            .enable_termination_protection(true)
            .client_request_token(request_token());
        let created = call("cloudformation:CreateStack", request.send()).await?;
        let id = created.stack_id().unwrap_or(self.name);
        let operation = StackOperation::first(&self.client, id);
        self.follow(&operation, "CREATE_COMPLETE").await?;
        Ok(())
    }

    /// Returns whether there was anything to change.
    pub async fn update(&self, id: &str, template_url: &str, values: &Values) -> Result<bool> {
        let operation = StackOperation::next(&self.client, id).await?;
        let request = self
            .client
            .update_stack()
            .stack_name(id)
            .template_url(template_url)
            .set_parameters(Some(parameters(values)))
            .set_capabilities(Some(capabilities()))
            .client_request_token(request_token());
        match call("cloudformation:UpdateStack", request.send()).await {
            // CloudFormation has no code of its own for this.
            Err(error) if error.message.contains("No updates are to be performed") => {
                return Ok(false);
            }
            requested => requested?,
        };
        // A template with a Transform is updated even if nothing has changed.
        let events = self.follow(&operation, "UPDATE_COMPLETE").await?;
        Ok(events.touches_a_resource())
    }

    pub async fn continue_rollback(&self, id: &str) -> Result<()> {
        let operation = StackOperation::next(&self.client, id).await?;
        let request = self.client.continue_update_rollback().stack_name(id);
        let request = request.client_request_token(request_token());
        call("cloudformation:ContinueUpdateRollback", request.send()).await?;
        self.follow(&operation, "UPDATE_ROLLBACK_COMPLETE").await?;
        Ok(())
    }

    pub async fn roll_back(&self, id: &str) -> Result<()> {
        let operation = StackOperation::next(&self.client, id).await?;
        let request = self.client.rollback_stack().stack_name(id);
        let request = request.client_request_token(request_token());
        call("cloudformation:RollbackStack", request.send()).await?;
        self.follow(&operation, "UPDATE_ROLLBACK_COMPLETE").await?;
        Ok(())
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        let operation = StackOperation::next(&self.client, id).await?;
        let request = self.client.delete_stack().stack_name(id);
        let request = request.client_request_token(request_token());
        call("cloudformation:DeleteStack", request.send()).await?;
        self.follow(&operation, "DELETE_COMPLETE").await?;
        Ok(())
    }

    pub async fn set_protection(&self, id: &str, is_on: bool) -> Result<()> {
        let request = self.client.update_termination_protection().stack_name(id);
        let request = request.enable_termination_protection(is_on);
        call("cloudformation:UpdateTerminationProtection", request.send()).await?;
        Ok(())
    }

    async fn follow(&self, operation: &StackOperation, wanted: &str) -> Result<StackProgress> {
        let name = self.name;
        let began = Instant::now();
        let mut shown = 0;
        loop {
            let so_far = operation.progress().await?;
            for event in so_far.0.iter().skip(shown) {
                if !event.status.ends_with("IN_PROGRESS") {
                    (self.progress)(&format!("  {} {}", event.resource, event.status));
                }
            }
            shown = shown.max(so_far.0.len());
            match so_far.ending() {
                Some(ending) if ending.status == wanted => return Ok(so_far),
                Some(ending) => {
                    let causes = causes(&so_far).unwrap_or(ending.reason.clone());
                    bail!("stack {name} ended {}: {causes}", ending.status)
                }
                None => {}
            }
            ensure!(
                began.elapsed() < LONGEST_OPERATION,
                "CloudFormation is still at work on stack {name}. See its events"
            );
            sleep(POLL).await;
        }
    }
}

fn causes(progress: &StackProgress) -> Option<String> {
    let first = progress.failures().take(FAILURES_SHOWN);
    let causes: Vec<_> = first
        .map(|failure| format!("{}: {}", failure.resource, failure.reason))
        .collect();
    if causes.is_empty() {
        return None;
    }
    Some(causes.join("; "))
}

fn parameters(values: &Values) -> Vec<Parameter> {
    let parameter = |(name, value)| {
        let builder = Parameter::builder().parameter_key(name);
        builder.parameter_value(value).build()
    };
    values.iter().map(parameter).collect()
}

/// The template makes roles, and uses SAM's transform.
fn capabilities() -> Vec<Capability> {
    vec![Capability::CapabilityIam, Capability::CapabilityAutoExpand]
}

/// Lets CloudFormation tell the SDK's retry from a second request.
fn request_token() -> String {
    format!("setup-{:016x}", fastrand::u64(..))
}
