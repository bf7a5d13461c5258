//! Deleting scratch stacks, in whatever state they are.

use std::collections::BTreeSet;

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{Stack, StackStatus};
use aws_types::SdkConfig;
use futures::future::join_all;
use platform::AwsError;

use crate::account::Account;
use crate::operation::{Ending, Operation, describe, request_token};
use crate::outcome::{Finding, Result, Stop, ensure};
use crate::wait::until;

/// The scratch stacks of a backend that exist now.
pub struct Leftovers {
    account: Account,
    pub stacks: Vec<String>,
}

impl Leftovers {
    pub async fn find(config: &SdkConfig, backend: &Stack) -> std::result::Result<Self, String> {
        let account = Account::new(config, backend)?;
        let answer = account
            .cloudformation
            .describe_stacks()
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await;
        let all = answer
            .map_err(|error| AwsError::new("cloudformation:DescribeStacks", &error).to_string())?;
        let stacks = all
            .into_iter()
            .filter(|it| account.backend.owns(it))
            .filter_map(|it| it.stack_name)
            .collect();
        Ok(Self { account, stacks })
    }

    pub async fn remove(&self) -> Finding {
        remove_all(&self.account, &self.stacks).await
    }
}

enum Removal {
    NotThere,
    Deleted,
    /// It is gone, but not at the first attempt. This is how that ended.
    Forced(Ending),
}

pub(crate) async fn remove_all(account: &Account, stacks: &[String]) -> Finding {
    let (mut deleted, mut problems) = (0, Vec::new());
    for (stack, removal) in stacks
        .iter()
        .zip(join_all(stacks.iter().map(|stack| remove(account, stack))).await)
    {
        match removal {
            Ok(Removal::NotThere) => {}
            Ok(Removal::Deleted) => deleted += 1,
            Ok(Removal::Forced(first)) => {
                problems.push(format!("{stack} is gone, but at first {first}."))
            }
            Err(error) => problems.push(format!(
                "{stack} may be left, for selftest --clean to remove: {error}."
            )),
        }
    }
    let verdict = match (problems.is_empty(), deleted) {
        (false, _) => Err(Stop::Failed(problems.join(" "))),
        (true, 0) => Ok("there was no scratch stack to delete".to_owned()),
        (true, 1) => Ok("the scratch stack is deleted".to_owned()),
        (true, _) => Ok(format!("all {deleted} scratch stacks are deleted")),
    };
    Finding::new("clean-up", verdict)
}

async fn remove(account: &Account, name: &str) -> Result<Removal> {
    let client = &account.cloudformation;
    let found = describe(client, name)
        .await?
        .filter(|stack| account.backend.owns(stack));
    // Only its id still names a stack once it is deleted.
    let Some(id) = found.and_then(|stack| stack.stack_id) else {
        return Ok(Removal::NotThere);
    };
    if come_to_rest(client, &id).await? == StackStatus::DeleteComplete {
        return Ok(Removal::Deleted);
    }
    let first = delete(client, &id, Vec::new()).await?;
    if first.status == "DELETE_COMPLETE" {
        return Ok(Removal::Deleted);
    }
    // A broken backend fails its Deletes. Skipping those leaves nothing: aliases and versions go with the function.
    let mut last = delete(client, &id, failed_custom_resources(&first)).await?;
    // A resource that waited for a failed one gets its Delete only now, and may fail in turn.
    if last.status != "DELETE_COMPLETE" {
        last = delete(client, &id, failed_custom_resources(&last)).await?;
    }
    ensure!(last.status == "DELETE_COMPLETE", "{last}");
    Ok(Removal::Forced(first))
}

fn failed_custom_resources(ending: &Ending) -> Vec<String> {
    let custom = ending
        .failures
        .iter()
        .filter(|failure| failure.resource_type.starts_with("Custom::"));
    Vec::from_iter(
        custom
            .map(|failure| failure.resource.clone())
            .collect::<BTreeSet<_>>(),
    )
}

/// CloudFormation refuses to delete a stack in the middle of an update or its rollback.
async fn come_to_rest(client: &Client, id: &str) -> Result<StackStatus> {
    let at_rest = async || {
        let status = describe(client, id)
            .await?
            .and_then(|stack| stack.stack_status);
        let status = status.unwrap_or(StackStatus::DeleteComplete);
        if status == StackStatus::UpdateInProgress {
            // This only saves time: if it is refused, the update ends by itself.
            let _ = client.cancel_update_stack().stack_name(id).send().await;
        }
        Ok((!status.as_str().ends_with("IN_PROGRESS")).then_some(status))
    };
    until("its deployment to end", at_rest).await
}

async fn delete(client: &Client, id: &str, skipped: Vec<String>) -> Result<Ending> {
    let operation = Operation::next(client, id).await?;
    let delete = client
        .delete_stack()
        .stack_name(id)
        .set_retain_resources((!skipped.is_empty()).then_some(skipped));
    let answer = delete.client_request_token(request_token()).send().await;
    answer.map_err(|error| AwsError::new("cloudformation:DeleteStack", &error))?;
    until("its deletion", async || operation.ending().await).await
}
