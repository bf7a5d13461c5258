//! How a creation, update or deletion of a scratch stack ended.

use std::fmt;

use operations::{ResourceEvent, StackOperation};
use platform::cut;

use crate::outcome::{Result, ensure};

/// What the scratch function raises when it is told to fail.
const ON_PURPOSE: &str = "failed on purpose in step";

pub(crate) struct Ending {
    /// Such as `UPDATE_ROLLBACK_COMPLETE`.
    pub status: String,
    /// Oldest first.
    pub failures: Vec<ResourceEvent>,
}

/// Lets CloudFormation tell the SDK's retry from a second request.
pub(crate) fn request_token() -> String {
    format!("selftest-{:016x}", fastrand::u64(..))
}

impl Ending {
    /// `None` while the operation, or its rollback, is under way.
    pub async fn of(operation: &StackOperation) -> Result<Option<Self>> {
        let progress = operation.progress().await?;
        Ok(progress.ending().map(|ending| Self {
            status: ending.status.clone(),
            failures: progress.failures().cloned().collect(),
        }))
    }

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
