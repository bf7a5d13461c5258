//! Whether code may be promoted from where it runs.

use model::{AliasId, Release};

use super::error::Result;
use super::handle::Operator;
use crate::{check_settled, locks};

/// Why code must not be promoted now.
pub enum Unsettled {
    /// This release has locked the source, and may yet undo what it runs.
    OnTrial(Box<Release>),
    /// In words: it is held there, or a stuck release has rejected it.
    Rejected(String),
}

impl Operator {
    /// `version` is the one that was read from the alias `source`, now or when a plan was pinned.
    pub async fn unsettled(&self, source: &AliasId, version: &str) -> Result<Option<Unsettled>> {
        if let Some(release) = locks::running_holder(self.journal(), source).await? {
            return Ok(Some(Unsettled::OnTrial(Box::new(release))));
        }
        match check_settled(&self.aws, &self.releases, source, version).await {
            Ok(()) => Ok(None),
            Err(failure) => Ok(Some(Unsettled::Rejected(failure.to_string()))),
        }
    }
}
