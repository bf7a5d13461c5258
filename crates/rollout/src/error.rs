//! The backend's own troubles, as opposed to a release that fails.

use platform::AwsError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error("cannot start an execution: {0}")]
    Execution(#[from] AwsError),
    #[error("there is no release {0}")]
    Unknown(String),
    #[error("release {0} cannot be read: the journal does not answer")]
    Unread(String),
    #[error("cannot deliver the outcome: {0}")]
    Undelivered(String),
    /// It has been recorded as failed, so it will never change anything.
    #[error("cannot start release {id}: {cause}. Nothing was changed")]
    NotStarted { id: String, cause: Box<Error> },
    #[error("cannot tell whether release {id} has started: {cause}")]
    MayHaveStarted { id: String, cause: Box<Error> },
    #[error(
        "the event is not the state machine's state, an execution's change of status or a patrol"
    )]
    BadEvent,
}

impl Error {
    /// Whether trying again later may help, if only after someone has mended a permission. The state machine retries
    /// these, under the name `Transient`.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Journal(journal::Error::Newer { .. } | journal::Error::Damaged(_)) => false,
            Self::Unknown(_) | Self::NotStarted { .. } | Self::BadEvent => false,
            Self::Journal(_)
            | Self::Execution(_)
            | Self::Unread(_)
            | Self::Undelivered(_)
            | Self::MayHaveStarted { .. } => true,
        }
    }

    /// Whether trying again in a moment may help, with nobody doing anything.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Journal(error) => error.may_pass(),
            Self::Execution(error) => error.fault.may_pass(),
            Self::Unread(_) | Self::Undelivered(_) | Self::MayHaveStarted { .. } => true,
            Self::Unknown(_) | Self::NotStarted { .. } | Self::BadEvent => false,
        }
    }
}
