//! Reading CloudFormation stacks.

use std::collections::{HashSet, VecDeque};

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{ResourceStatus, Stack};
use aws_types::SdkConfig;
use model::Place;
use platform::{AwsError, Fault};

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

/// Reads a stack by its name or id. `None` if there is no such stack.
pub async fn describe_stack(config: &SdkConfig, stack: &str) -> Result<Option<Stack>, AwsError> {
    let request = Client::new(config).describe_stacks().stack_name(stack);
    let error = match Box::pin(request.send()).await {
        Ok(found) => return Ok(found.stacks.into_iter().flatten().next()),
        Err(error) => AwsError::new("cloudformation:DescribeStacks", &error),
    };
    // CloudFormation has no code of its own for a missing stack.
    if error.code == "ValidationError" && error.message.contains("does not exist") {
        return Ok(None);
    }
    Err(error)
}

impl Aws {
    /// The status of a stack in the backend's account and Region. A stack that does not exist fails as `Rejected`.
    pub async fn stack_status(&self, stack: &str) -> Result<StackStatus> {
        let failure = |cause| Error::aws(format_args!("cannot read stack {stack}"), &cause);
        let Some(found) = describe_stack(self.config(), stack)
            .await
            .map_err(failure)?
        else {
            let action = "cloudformation:DescribeStacks";
            let message = "it does not exist".to_owned();
            return Err(failure(AwsError::without_code(
                action,
                Fault::Rejected,
                message,
            )));
        };
        let Some(status) = found.stack_status() else {
            return Err(Error::new(format!("stack {stack} has no status")));
        };
        Ok(StackStatus {
            status: status.as_str().to_owned(),
            updated_at_second: found.last_updated_time().map(|time| time.secs()),
            root_id: found.root_id().map(str::to_owned),
        })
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
            let label = self.backend().label(place, stack);
            let cause = AwsError::new("cloudformation:ListStackResources", &error);
            Error::aws(
                format!("cannot list the resources of stack {label}"),
                &cause,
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
        let mut functions = Vec::new();
        let mut keys = HashSet::new();
        let mut stacks = VecDeque::from([(stack.to_owned(), String::new())]);
        while let Some((stack, path)) = stacks.pop_front() {
            for resource in self.stack_resources(place, &stack).await? {
                let logical_id = resource.logical_id;
                if resource.kind == "AWS::CloudFormation::Stack" {
                    stacks.push_back((resource.physical_id, format!("{path}{logical_id}-")));
                } else if resource.kind == "AWS::Lambda::Function" {
                    let is_free = keys.insert(logical_id.clone());
                    let key = if is_free {
                        logical_id
                    } else {
                        format!("{path}{logical_id}")
                    };
                    functions.push((key, resource.physical_id));
                }
            }
        }
        Ok(functions)
    }
}
