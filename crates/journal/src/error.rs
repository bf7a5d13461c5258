//! What can go wrong with the journal.

use platform::{AwsError, Fault};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the journal: {0}")]
    Unavailable(#[from] AwsError),
    #[error("the journal item {0} was changed by another writer")]
    Changed(String),
    #[error(
        "the journal item {item} has format {format}, from a newer lambda-release. Upgrade to read it"
    )]
    Newer { item: String, format: u32 },
    #[error("the journal item {0} is missing or damaged")]
    Damaged(String),
}

impl Error {
    /// Says where the parser stopped and no more, as its own words may quote a secret.
    pub(crate) fn damaged(item: &str, error: &serde_json::Error) -> Self {
        Self::Damaged(format!("{item} (at character {})", error.column()))
    }

    /// Whether the same call may work in a moment, with nobody doing anything.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Unavailable(error) => error.fault.may_pass(),
            Self::Changed(_) => true,
            Self::Newer { .. } | Self::Damaged(_) => false,
        }
    }

    /// Whether the fault is in one item, so that the others can still be read.
    pub fn is_unreadable_item(&self) -> bool {
        matches!(self, Self::Newer { .. } | Self::Damaged(_))
    }

    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Unavailable(error) if error.fault == Fault::Denied)
    }
}
