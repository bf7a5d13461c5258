//! What a request's stack is doing. Nothing in the request itself says so.

use custom_resource::{Change, Request};
use jiff::Timestamp;
use operations::{Aws, StackStatus};

use crate::problem::Problem;

pub(crate) struct Stack {
    own: StackStatus,
    /// Read only while a nested stack is being deleted.
    root: Option<StackStatus>,
}

impl Stack {
    /// `None` for a Create, which is never part of a rollback, and if the stack can never be read.
    pub async fn of(aws: &Aws, request: &Request) -> Result<Option<Self>, Problem> {
        let id = &request.address.stack_id;
        if matches!(request.change, Change::Create) || id.is_empty() {
            return Ok(None);
        }
        let Some(own) = status(aws, id).await? else {
            return Ok(None);
        };
        let root = match &own.root_id {
            Some(root) if own.status == "DELETE_IN_PROGRESS" => status(aws, root).await?,
            _ => None,
        };
        Ok(Some(Self { own, root }))
    }

    pub fn is_rolling_back(&self) -> bool {
        is_rolling_back(&self.own)
    }

    /// Whether a request made at that time belongs to the stack's latest update.
    pub fn update_includes(&self, made_at: Timestamp) -> bool {
        update_includes(&self.own, made_at)
    }

    /// A nested stack that a failed update made does not roll back: its root does, and deletes it.
    pub fn is_deleted_to_undo(&self, made_at: Timestamp) -> bool {
        self.root
            .as_ref()
            .is_some_and(|root| is_rolling_back(root) && update_includes(root, made_at))
    }

    /// A reply URL of the older kind has no signing time, so only the stack can show that its Update is late.
    pub fn no_longer_awaits(&self, request: &Request) -> bool {
        let undated = !request.address.is_manual() && request.address.signed_at().is_none();
        undated
            && matches!(request.change, Change::Update { .. })
            && !self.own.status.ends_with("IN_PROGRESS")
    }
}

/// A guess could leave a failed deployment's code live, so an outage is waited out.
async fn status(aws: &Aws, stack: &str) -> Result<Option<StackStatus>, Problem> {
    let cannot_tell = |error| format!("cannot tell whether the stack is rolling back: {error}");
    match Box::pin(aws.stack_status(stack)).await {
        Err(error) if error.is_outage() => Err(Problem::Unsure(cannot_tell(error))),
        Err(error) => {
            tracing::warn!("{}", cannot_tell(error));
            Ok(None)
        }
        Ok(status) => Ok(Some(status)),
    }
}

/// Includes the clean-up after a rollback, in which what the failed update made is deleted.
fn is_rolling_back(stack: &StackStatus) -> bool {
    stack.status.contains("ROLLBACK") && stack.status.ends_with("IN_PROGRESS")
}

fn update_includes(stack: &StackStatus, made_at: Timestamp) -> bool {
    stack
        .updated_at_second
        .is_none_or(|began| began <= made_at.as_second())
}
