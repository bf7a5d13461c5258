//! Deploying one scratch stack, step by step.

use std::cell::Cell;

use aws_sdk_cloudformation::types::{Capability, ChangeSetStatus, Parameter};
use platform::AwsError;

use crate::account::Account;
use crate::function::{Function, Routing};
use crate::names::Names;
use crate::operation::{Ending, Operation, describe, request_token};
use crate::outcome::{Result, Stop};
use crate::template::Template;
use crate::wait::until;

pub(crate) struct Scratch<'a> {
    pub account: &'a Account,
    pub names: &'a Names,
    /// Heeded only between calls. A CreateStack that was dropped halfway could make a stack after the clean-up.
    pub interrupted: &'a Cell<bool>,
}

/// An update that has ended.
pub(crate) struct Update {
    pub ending: Ending,
    /// Where the alias pointed meanwhile, in order.
    pub seen: Vec<Routing>,
}

impl Scratch<'_> {
    pub fn function(&self) -> Function<'_> {
        Function {
            client: &self.account.lambda,
            name: &self.names.function,
        }
    }

    pub async fn create(&self, template: Template<'_>, step: &str) -> Result<Ending> {
        self.go_on()?;
        let (client, stack) = (&self.account.cloudformation, &self.names.stack);
        let create = client
            .create_stack()
            .stack_name(stack)
            .template_body(template.body());
        let create = create
            .set_parameters(self.parameters(step))
            .set_capabilities(capabilities());
        let answer = create
            .tags(self.account.backend.tag())
            .client_request_token(request_token())
            .send()
            .await;
        answer.map_err(|error| AwsError::new("cloudformation:CreateStack", &error))?;
        self.follow(Operation::first(client, stack), async || Ok(()))
            .await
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
        let (client, stack) = (&self.account.cloudformation, &self.names.stack);
        let operation = Operation::next(client, stack).await?;
        let update = client
            .update_stack()
            .stack_name(stack)
            .template_body(template.body());
        let update = update
            .set_parameters(self.parameters(step))
            .set_capabilities(capabilities());
        let answer = update
            .tags(self.account.backend.tag())
            .client_request_token(request_token())
            .send()
            .await;
        answer.map_err(|error| AwsError::new("cloudformation:UpdateStack", &error))?;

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

    /// Updates as `sam deploy` and the CDK do.
    pub async fn update_by_change_set(&self, template: Template<'_>, step: &str) -> Result<Ending> {
        self.go_on()?;
        let (client, stack) = (&self.account.cloudformation, &self.names.stack);
        let create = client
            .create_change_set()
            .stack_name(stack)
            .change_set_name(step)
            .template_body(template.body());
        let create = create
            .set_parameters(self.parameters(step))
            .set_capabilities(capabilities());
        let answer = create
            .tags(self.account.backend.tag())
            .client_token(request_token())
            .send()
            .await;
        answer.map_err(|error| AwsError::new("cloudformation:CreateChangeSet", &error))?;

        let ready = async || {
            self.go_on()?;
            let answer = client
                .describe_change_set()
                .stack_name(stack)
                .change_set_name(step)
                .send()
                .await;
            let set = answer
                .map_err(|error| AwsError::new("cloudformation:DescribeChangeSet", &error))?;
            match set.status() {
                Some(ChangeSetStatus::CreateComplete) => Ok(Some(())),
                Some(ChangeSetStatus::CreatePending | ChangeSetStatus::CreateInProgress) => {
                    Ok(None)
                }
                _ => Err(Stop::Failed(format!(
                    "the change set failed: {}",
                    set.status_reason().unwrap_or_default()
                ))),
            }
        };
        until("the change set", ready).await?;

        let operation = Operation::next(client, stack).await?;
        let execute = client
            .execute_change_set()
            .stack_name(stack)
            .change_set_name(step);
        let answer = execute.client_request_token(request_token()).send().await;
        answer.map_err(|error| AwsError::new("cloudformation:ExecuteChangeSet", &error))?;
        self.follow(operation, async || Ok(())).await
    }

    pub async fn output(&self, key: &str) -> Result<String> {
        let stack = describe(&self.account.cloudformation, &self.names.stack).await?;
        let mut outputs = stack.and_then(|stack| stack.outputs).into_iter().flatten();
        let value = outputs
            .find(|output| output.output_key() == Some(key))
            .and_then(|output| output.output_value);
        value.ok_or_else(|| Stop::Failed(format!("the stack has no output {key}")))
    }

    async fn follow(
        &self,
        operation: Operation<'_>,
        mut watch: impl AsyncFnMut() -> Result<()>,
    ) -> Result<Ending> {
        let ended = async || {
            self.go_on()?;
            watch().await?;
            operation.ending().await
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
        Some(
            values
                .map(|(key, value)| {
                    Parameter::builder()
                        .parameter_key(key)
                        .parameter_value(value)
                        .build()
                })
                .into(),
        )
    }
}

fn capabilities() -> Option<Vec<Capability>> {
    Some(vec![
        Capability::CapabilityIam,
        Capability::CapabilityAutoExpand,
    ])
}
