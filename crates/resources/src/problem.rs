//! Why a request has no success to report.

use custom_resource::Reason;
use model::{Failure, Output};

pub(crate) enum Problem {
    /// Nothing that it began can still land.
    Failed(Reason),
    /// It is not known what has become of the request, or what it means. Another attempt may find out.
    Unsure(String),
    /// The journal refuses calls. That is a failure, unless an earlier delivery may have started something.
    Refused(String),
}

impl Problem {
    pub fn failed(reason: impl Into<Reason>) -> Self {
        Self::Failed(reason.into())
    }
}

impl From<rollout::Error> for Problem {
    fn from(error: rollout::Error) -> Self {
        match error {
            rollout::Error::NotStarted { .. } => Self::failed(error),
            _ if error.may_pass() => Self::Unsure(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}

impl From<journal::Error> for Problem {
    fn from(error: journal::Error) -> Self {
        rollout::Error::from(error).into()
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let quotation = failure.output.as_ref().map(Output::quoted);
        Self::Failed(Reason::from(failure).quoting(quotation))
    }
}

impl From<operations::Error> for Problem {
    fn from(error: operations::Error) -> Self {
        Failure::from(error).into()
    }
}

impl From<manifest::Error> for Problem {
    fn from(error: manifest::Error) -> Self {
        Self::failed(error)
    }
}
