//! Reading CloudFormation stacks.

use std::collections::{HashSet, VecDeque};

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::ResourceStatus;
use model::Place;
use platform::AwsError;

use crate::{Aws, Error, Result};

#[derive(Clone, Debug)]
pub struct StackResource {
    pub logical_id: String,
    pub physical_id: String,
    /// Such as `AWS::Lambda::Function`.
    pub kind: String,
}

#[derive(Clone, Debug)]
pub struct StackStatus {
    /// Such as `UPDATE_ROLLBACK_IN_PROGRESS`.
    pub status: String,
    /// When its latest update began, in Unix time.
    pub updated_at_second: Option<i64>,
    /// For a nested stack, the stack at the top.
    pub root_id: Option<String>,
}

impl Aws {
    /// The status of a stack in the backend's account and Region.
    pub async fn stack_status(&self, stack: &str) -> Result<StackStatus> {
        let request = Client::new(self.config())
            .describe_stacks()
            .stack_name(stack);
        let found = Box::pin(request.send()).await.map_err(|error| {
            let cause = AwsError::new("cloudformation:DescribeStacks", &error);
            Error::aws(format_args!("cannot read stack {stack}"), &cause)
        })?;
        let status = found.stacks().first().and_then(|stack| {
            let updated_at_second = stack.last_updated_time().map(|time| time.secs());
            let root_id = stack.root_id().map(str::to_owned);
            Some(StackStatus {
                status: stack.stack_status()?.as_str().to_owned(),
                updated_at_second,
                root_id,
            })
        });
        status.ok_or_else(|| Error::new(format!("stack {stack} was not found")))
    }

    /// The resources that one stack has now. A stack that does not exist fails as `Rejected`.
    pub async fn stack_resources(&self, place: &Place, stack: &str) -> Result<Vec<StackResource>> {
        let client = Client::new(&self.config_for(place).await?);
        let listed = client
            .list_stack_resources()
            .stack_name(stack)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await;
        let listed = listed.map_err(|error| {
            let context = format!(
                "cannot list the resources of stack {}",
                self.backend().label(place, stack)
            );
            Error::aws(
                context,
                &AwsError::new("cloudformation:ListStackResources", &error),
            )
        })?;
        let present = listed
            .into_iter()
            .filter(|resource| resource.resource_status != Some(ResourceStatus::DeleteComplete));
        Ok(present
            .filter_map(|resource| {
                Some(StackResource {
                    logical_id: resource.logical_resource_id?,
                    physical_id: resource.physical_resource_id.filter(|id| !id.is_empty())?,
                    kind: resource.resource_type?,
                })
            })
            .collect())
    }

    /// The key and name of every function in a stack and its nested stacks. The key is the logical id; if a stack
    /// nearer the root has taken that, the nested stacks' logical ids go before it, joined by `-`.
    pub async fn stack_functions(
        &self,
        place: &Place,
        stack: &str,
    ) -> Result<Vec<(String, String)>> {
        let (mut functions, mut keys) = (Vec::new(), HashSet::new());
        let mut stacks = VecDeque::from([(stack.to_owned(), String::new())]);
        while let Some((stack, path)) = stacks.pop_front() {
            for StackResource {
                logical_id,
                physical_id,
                kind,
            } in self.stack_resources(place, &stack).await?
            {
                match kind.as_str() {
                    "AWS::CloudFormation::Stack" => {
                        stacks.push_back((physical_id, format!("{path}{logical_id}-")))
                    }
                    "AWS::Lambda::Function" if keys.insert(logical_id.clone()) => {
                        functions.push((logical_id, physical_id))
                    }
                    "AWS::Lambda::Function" => {
                        functions.push((format!("{path}{logical_id}"), physical_id))
                    }
                    _ => {}
                }
            }
        }
        Ok(functions)
    }
}
