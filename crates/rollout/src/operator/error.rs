//! Why an operator's request was not carried out.

use model::Failure;

use crate::context::Halt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A rule forbids it, or what it names is not there. Nothing was written.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error(transparent)]
    Backend(#[from] crate::Error),
}

impl Error {
    /// Whether trying again in a moment may help, with nobody doing anything.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused(_) => false,
            Self::Failed(failure) => failure.may_pass(),
            Self::Backend(error) => error.may_pass(),
        }
    }
}

impl From<journal::Error> for Error {
    fn from(error: journal::Error) -> Self {
        Self::Backend(error.into())
    }
}

impl From<operations::Error> for Error {
    fn from(error: operations::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Backend(error) => Self::Backend(error),
            other => Self::Failed(other.into_failure()),
        }
    }
}

/// Returns an [`Error::Refused`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::operator::Error::Refused(format!($($message)+)))
    };
}
pub(super) use refuse;
