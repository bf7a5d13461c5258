//! Deleting scratch stacks, in whatever state they are.

use operations::StackOperation;
use std::collections::BTreeSet;

use crate::account::{Account, call};
use crate::operation::{Ending, request_token};
use crate::outcome::{Finding, Result, Stop, ensure};
use crate::wait::until;
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{Stack, StackStatus};
use aws_types::SdkConfig;
use futures::future::join_all;

/// The scratch stacks of a backend that exist now.
pub struct Leftovers {
    account: Account,
    pub stacks: Vec<String>,
}

impl Leftovers {
    pub async fn find(config: &SdkConfig, backend: &Stack) -> std::result::Result<Self, String> {
        let account = Account::new(config, backend)?;
        let pages = account.cloudformation.describe_stacks().into_paginator();
        let all = call(
            "cloudformation:DescribeStacks",
            pages.items().send().try_collect(),
        )
        .await;
        let stacks = all
            .map_err(|error| error.to_string())?
            .into_iter()
            .filter(|stack| account.backend.owns(stack))
            .filter_map(|stack| stack.stack_name)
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
    let removals = join_all(stacks.iter().map(|stack| remove(account, stack))).await;
    let mut deleted = 0;
    let mut problems = Vec::new();
    for (stack, removal) in stacks.iter().zip(removals) {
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
    let verdict = match deleted {
        _ if !problems.is_empty() => Err(Stop::Failed(problems.join(" "))),
        0 => Ok("there was no scratch stack to delete".to_owned()),
        1 => Ok("the scratch stack is deleted".to_owned()),
        _ => Ok(format!("all {deleted} scratch stacks are deleted")),
    };
    Finding::new("clean-up", verdict)
}

async fn remove(account: &Account, name: &str) -> Result<Removal> {
    let client = &account.cloudformation;
    let found = account
        .describe(name)
        .await?
        .filter(|stack| account.backend.owns(stack));
    // Only its id still names a stack once it is deleted.
    let Some(id) = found.and_then(|stack| stack.stack_id) else {
        return Ok(Removal::NotThere);
    };
    if come_to_rest(account, &id).await? == StackStatus::DeleteComplete {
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
    let distinct: BTreeSet<_> = ending
        .failures
        .iter()
        .filter(|failure| failure.resource_type.starts_with("Custom::"))
        .map(|failure| failure.resource.clone())
        .collect();
    distinct.into_iter().collect()
}

/// CloudFormation refuses to delete a stack in the middle of an update or its rollback.
async fn come_to_rest(account: &Account, id: &str) -> Result<StackStatus> {
    let at_rest = async || {
        let status = account
            .describe(id)
            .await?
            .and_then(|stack| stack.stack_status);
        let status = status.unwrap_or(StackStatus::DeleteComplete);
        if status == StackStatus::UpdateInProgress {
            // This only saves time: if it is refused, the update ends by itself.
            let cancel = account.cloudformation.cancel_update_stack().stack_name(id);
            let _ = cancel.send().await;
        }
        if status.as_str().ends_with("IN_PROGRESS") {
            return Ok(None);
        }
        Ok(Some(status))
    };
    until("its deployment to end", at_rest).await
}

async fn delete(client: &Client, id: &str, skipped: Vec<String>) -> Result<Ending> {
    let operation = StackOperation::next(client, id).await?;
    let mut request = client
        .delete_stack()
        .stack_name(id)
        .client_request_token(request_token());
    if !skipped.is_empty() {
        request = request.set_retain_resources(Some(skipped));
    }
    call("cloudformation:DeleteStack", request.send()).await?;
    until("its deletion", async || Ending::of(&operation).await).await
}
