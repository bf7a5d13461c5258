//! An operation's failure, worded for the person who asked for it.

use std::fmt::Display;

use model::{Failure, FailureCode};
use platform::{AwsError, Fault};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A [`Failure`], and how AWS answered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{failure}")]
pub struct Error {
    failure: Failure,
    fault: Option<Fault>,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self {
            failure: Failure::new(FailureCode::Invalid, message),
            fault: None,
        }
    }

    /// `context` says what could not be done.
    pub(crate) fn aws(context: impl Display, error: &AwsError) -> Self {
        let code = match error.fault {
            Fault::Denied => FailureCode::Denied,
            Fault::NotFound => FailureCode::NotFound,
            Fault::Stale => FailureCode::Moved,
            Fault::Rejected => FailureCode::Invalid,
            // Lambda gives 409 while it is busy with a function.
            Fault::Conflict | Fault::Throttled | Fault::NotSent | Fault::Unknown => {
                FailureCode::Unavailable
            }
        };
        Self {
            failure: Failure::new(code, format_args!("{context}: {error}")),
            fault: Some(error.fault),
        }
    }

    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self {
            failure: self.failure.about(subject),
            ..self
        }
    }

    pub(crate) fn advise(self, advice: impl Display) -> Self {
        Self {
            failure: self.failure.advise(advice),
            ..self
        }
    }

    pub(crate) fn quoting(self, output: &str) -> Self {
        Self {
            failure: self.failure.quoting(output),
            ..self
        }
    }

    /// How AWS answered, if it was a call that failed.
    pub fn fault(&self) -> Option<Fault> {
        self.fault
    }

    /// Whether AWS was unreachable, failing or throttling, so that the same call may work later.
    pub fn is_outage(&self) -> bool {
        self.fault.is_some_and(Fault::may_pass)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.failure
    }
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.fault == Some(Fault::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

/// The reason that Lambda gave for a state, as part of a sentence.
pub(crate) fn reason(given: Option<&str>) -> &str {
    given
        .unwrap_or("Lambda gave no reason")
        .trim_end_matches('.')
}
