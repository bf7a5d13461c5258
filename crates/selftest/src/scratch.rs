//! Deploying one scratch stack, step by step.

use operations::StackOperation;
use std::cell::Cell;

use crate::account::{Account, call};
use crate::function::{Routing, ScratchFunction};
use crate::names::Names;
use crate::operation::{Ending, request_token};
use crate::outcome::{Result, Stop};
use crate::template::Template;
use crate::wait::until;
use aws_sdk_cloudformation::types::{Capability, ChangeSetStatus, Parameter};

pub(crate) struct Scratch<'a> {
    pub account: &'a Account,
    pub names: &'a Names,
    /// Checked only between calls. A CreateStack that was dropped halfway could make a stack after the clean-up.
    pub interrupted: &'a Cell<bool>,
}

/// An update that has ended.
pub(crate) struct Update {
    pub ending: Ending,
    /// Where the alias pointed meanwhile, in order.
    pub seen: Vec<Routing>,
}

impl Scratch<'_> {
    pub fn function(&self) -> ScratchFunction<'_> {
        ScratchFunction {
            client: &self.account.lambda,
            name: &self.names.function,
        }
    }

    pub async fn create(&self, template: Template<'_>, step: &str) -> Result<Ending> {
        self.go_on()?;
        let client = &self.account.cloudformation;
        let request = client
            .create_stack()
            .stack_name(&self.names.stack)
            .template_body(template.body())
            .set_parameters(self.parameters(step))
            .set_capabilities(capabilities())
            .tags(self.account.backend.tag())
            .client_request_token(request_token());
        call("cloudformation:CreateStack", request.send()).await?;
        let operation = StackOperation::first(client, &self.names.stack);
        self.follow(operation, async || Ok(())).await
    }

    /// Creates the stack, which must succeed.
    pub async fn set_up(&self, template: Template<'_>, step: &str) -> Result<()> {
        self.create(template, step).await?.expect_success()
    }

    pub async fn update(&self, template: Template<'_>, step: &str) -> Result<Update> {
        self.update_and(template, step, async |_| Ok(())).await
    }

    /// Calls `react` with each reading of the alias.
    pub async fn update_and(
        &self,
        template: Template<'_>,
        step: &str,
        react: impl AsyncFn(&Routing) -> Result<()>,
    ) -> Result<Update> {
        self.go_on()?;
        let client = &self.account.cloudformation;
        let operation = StackOperation::next(client, &self.names.stack).await?;
        let request = client
            .update_stack()
            .stack_name(&self.names.stack)
            .template_body(template.body())
            .set_parameters(self.parameters(step))
            .set_capabilities(capabilities())
            .tags(self.account.backend.tag())
            .client_request_token(request_token());
        call("cloudformation:UpdateStack", request.send()).await?;

        let mut seen = Vec::new();
        let watch = async || {
            if let Some(routing) = self.function().routing().await? {
                react(&routing).await?;
                seen.push(routing);
            }
            Ok(())
        };
        let ending = self.follow(operation, watch).await?;
        seen.dedup();
        Ok(Update { ending, seen })
    }

    /// Updates as `sam deploy` and the CDK do, and calls `watch` now and then meanwhile.
    pub async fn update_by_change_set(
        &self,
        template: Template<'_>,
        step: &str,
        watch: impl AsyncFnMut() -> Result<()>,
    ) -> Result<Ending> {
        self.go_on()?;
        let client = &self.account.cloudformation;
        let stack = &self.names.stack;
        let request = client
            .create_change_set()
            .stack_name(stack)
            .change_set_name(step)
            .template_body(template.body())
            .set_parameters(self.parameters(step))
            .set_capabilities(capabilities())
            .tags(self.account.backend.tag())
            .client_token(request_token());
        call("cloudformation:CreateChangeSet", request.send()).await?;

        let ready = async || {
            self.go_on()?;
            let request = client
                .describe_change_set()
                .stack_name(stack)
                .change_set_name(step);
            let set = call("cloudformation:DescribeChangeSet", request.send()).await?;
            match set.status() {
                Some(ChangeSetStatus::CreateComplete) => Ok(Some(())),
                Some(ChangeSetStatus::CreatePending | ChangeSetStatus::CreateInProgress) => {
                    Ok(None)
                }
                _ => {
                    let reason = set.status_reason().unwrap_or_default();
                    Err(Stop::Failed(format!("the change set failed: {reason}")))
                }
            }
        };
        until("the change set", ready).await?;

        let operation = StackOperation::next(client, stack).await?;
        let request = client
            .execute_change_set()
            .stack_name(stack)
            .change_set_name(step)
            .client_request_token(request_token());
        call("cloudformation:ExecuteChangeSet", request.send()).await?;
        self.follow(operation, watch).await
    }

    pub async fn output(&self, key: &str) -> Result<String> {
        let stack = self.account.describe(&self.names.stack).await?;
        let mut outputs = stack.and_then(|stack| stack.outputs).into_iter().flatten();
        let value = outputs
            .find(|output| output.output_key() == Some(key))
            .and_then(|output| output.output_value);
        value.ok_or_else(|| Stop::Failed(format!("the stack has no output {key}")))
    }

    async fn follow(
        &self,
        operation: StackOperation,
        mut watch: impl AsyncFnMut() -> Result<()>,
    ) -> Result<Ending> {
        let ended = async || {
            self.go_on()?;
            watch().await?;
            Ending::of(&operation).await
        };
        until(&format!("stack {}", self.names.stack), ended).await
    }

    pub fn go_on(&self) -> Result<()> {
        if self.interrupted.get() {
            Err(Stop::Skipped("the run was interrupted".to_owned()))
        } else {
            Ok(())
        }
    }

    fn parameters(&self, step: &str) -> Option<Vec<Parameter>> {
        let backend = &self.account.backend;
        let values: [(&str, &str); 4] = [
            ("Name", &self.names.function),
            ("Backend", &backend.name),
            ("Boundary", &backend.permissions_boundary),
            ("Step", step),
        ];
        let parameter = |(key, value)| {
            Parameter::builder()
                .parameter_key(key)
                .parameter_value(value)
                .build()
        };
        Some(values.map(parameter).into())
    }
}

fn capabilities() -> Option<Vec<Capability>> {
    Some(vec![
        Capability::CapabilityIam,
        Capability::CapabilityAutoExpand,
    ])
}
