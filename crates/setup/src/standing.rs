//! What an earlier run, or another tool, has left under the backend's name.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use aws_sdk_cloudformation::types::Stack;
use operations::{Aws, describe_stack};
use tokio::time::{Instant, sleep};

use crate::Progress;
use crate::stack::{LONGEST_OPERATION, POLL};

/// Every backend has had these.
const OUTPUTS: [&str; 3] = ["JournalTable", "ReleaseToken", "ReleaseAction"];
/// How template.yaml's `Description` has always begun. A stack that failed has no outputs to know it by.
const DESCRIPTION: &str = "lambda-release publishes, aliases, invokes and releases";

/// The backend's stack, while no operation is under way.
pub(crate) struct Standing {
    pub id: String,
    pub state: State,
    pub parameters: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, String>,
    pub is_protected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    Working,
    /// Its creation failed. It can only be deleted.
    NeverWorked,
    /// An update failed, and so did its rollback.
    RollbackFailed,
    /// An update failed with rollback turned off.
    NotRolledBack,
    HalfDeleted,
}

impl Standing {
    /// Waits for an operation that is under way. Refuses a stack that is no backend: an update would replace all
    /// of its resources.
    pub async fn find(aws: &Aws, progress: Progress<'_>) -> Result<Option<Self>> {
        let name = &aws.backend().name;
        let began = Instant::now();
        let mut told = String::new();
        loop {
            let found = describe_stack(aws.config(), name).await;
            let Some(stack) = found.with_context(|| format!("cannot read stack {name}"))? else {
                return Ok(None);
            };
            let status = stack.stack_status().map_or("", |status| status.as_str());
            match status {
                "DELETE_COMPLETE" => return Ok(None),
                "REVIEW_IN_PROGRESS" => bail!(
                    "stack {name} holds only a change set that was never executed. Execute that, or delete the stack"
                ),
                _ => {}
            }
            ensure!(
                is_backend(&stack),
                "stack {name} is not a backend of lambda-release, and was left alone. Choose another name with --backend"
            );
            if !status.ends_with("IN_PROGRESS") {
                let state = State::of(status);
                return Ok(Some(Self::of(stack, state)));
            }
            if told != status {
                progress(&format!("Waiting for stack {name}, which is {status}"));
                told = status.to_owned();
            }
            ensure!(
                began.elapsed() < LONGEST_OPERATION,
                "stack {name} is still {status}. See its events, and run this again once it has ended"
            );
            sleep(POLL).await;
        }
    }

    fn of(stack: Stack, state: State) -> Self {
        let parameters = stack.parameters.into_iter().flatten();
        let outputs = stack.outputs.into_iter().flatten();
        Self {
            id: stack.stack_id.unwrap_or_default(),
            state,
            parameters: parameters
                .filter_map(|parameter| parameter.parameter_key.zip(parameter.parameter_value))
                .collect(),
            outputs: outputs
                .filter_map(|output| output.output_key.zip(output.output_value))
                .collect(),
            is_protected: stack.enable_termination_protection == Some(true),
        }
    }

    pub fn output(&self, key: &str) -> Option<&str> {
        self.outputs.get(key).map(String::as_str)
    }

    /// That of its journal. 0 if the stack does not say.
    pub fn format(&self) -> u32 {
        let format = self.output("Format").unwrap_or_default();
        format.trim().parse().unwrap_or(0)
    }
}

impl State {
    fn of(status: &str) -> Self {
        match status {
            "CREATE_FAILED" | "ROLLBACK_COMPLETE" | "ROLLBACK_FAILED" => Self::NeverWorked,
            "UPDATE_ROLLBACK_FAILED" => Self::RollbackFailed,
            "UPDATE_FAILED" => Self::NotRolledBack,
            "DELETE_FAILED" => Self::HalfDeleted,
            _ => Self::Working,
        }
    }
}

fn is_backend(stack: &Stack) -> bool {
    let description = stack.description().unwrap_or_default();
    let has_output = |key: &str| {
        let mut outputs = stack.outputs().iter();
        outputs.any(|output| output.output_key() == Some(key))
    };
    description.starts_with(DESCRIPTION) || OUTPUTS.into_iter().all(has_output)
}
