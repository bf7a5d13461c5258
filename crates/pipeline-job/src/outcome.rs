//! What an action has to say about a job.

use platform::Fault;
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Debug)]
pub enum Progress {
    Done(Done),
    /// CodePipeline ends this job and, about 30 seconds later, sends a new one with the token.
    Continue {
        token: String,
        summary: String,
        execution_id: Option<String>,
    },
}

#[derive(Debug, Default)]
pub struct Done {
    /// For a person who reads the console.
    pub summary: String,
    /// Shown in the console as the external execution id.
    pub execution_id: Option<String>,
    /// If two have the same name, the first counts.
    pub variables: Vec<(String, String)>,
    /// Becomes `output.json` in every output artifact.
    pub output: Box<RawValue>,
}

#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// Only its first line is logged: the rest may quote what a function returned.
    pub message: String,
    pub execution_id: Option<String>,
}

/// CodePipeline's failure types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum FailureKind {
    JobFailed,
    ConfigurationError,
    PermissionError,
    RevisionUnavailable,
    SystemUnavailable,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
            execution_id: None,
        }
    }

    /// The work was tried, and failed.
    pub fn job(message: impl ToString) -> Self {
        Self::new(FailureKind::JobFailed, message)
    }

    /// The action's settings or its input are wrong.
    pub fn configuration(message: impl ToString) -> Self {
        Self::new(FailureKind::ConfigurationError, message)
    }
}

impl From<Fault> for FailureKind {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Denied => Self::PermissionError,
            Fault::Throttled | Fault::NotSent | Fault::Unknown => Self::SystemUnavailable,
            Fault::NotFound | Fault::Conflict | Fault::Stale | Fault::Rejected => Self::JobFailed,
        }
    }
}
