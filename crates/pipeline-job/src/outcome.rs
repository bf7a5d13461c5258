//! What an action has to say about a job.

use std::time::Duration;

use platform::{Fault, Interrupted};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub enum Progress {
    Done(Done),
    /// CodePipeline ends this job and, about 30 seconds later, sends a new one with the token.
    Continue {
        token: String,
        summary: String,
        execution_id: Option<String>,
    },
}

#[derive(Default)]
pub struct Done {
    /// For a person who reads the console. It is logged too.
    pub summary: String,
    /// Shown in the console as the external execution id.
    pub execution_id: Option<String>,
    /// If two have the same [`crate::variable_name`], the first counts.
    pub variables: Vec<(String, String)>,
    /// Becomes `output.json` in every output artifact.
    pub output: Box<RawValue>,
}

/// It has no `Debug` or `Display`, so that its quotation cannot be logged by accident.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct JobFailure {
    pub kind: FailureKind,
    /// Our own words, which are safe to log.
    pub message: String,
    /// Someone else's output, which may hold secrets. Only CodePipeline gets it.
    pub quotation: Option<String>,
    pub execution_id: Option<String>,
}

/// CodePipeline's failure types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    JobFailed,
    ConfigurationError,
    PermissionError,
    RevisionUnavailable,
    SystemUnavailable,
}

impl JobFailure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
            quotation: None,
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

    /// The work panicked, or was cut off after `time`.
    pub fn interrupted(cause: &Interrupted, time: Duration) -> Self {
        match cause {
            Interrupted::Panicked(_) => Self::job(cause),
            Interrupted::OutOfTime => Self::job(format!(
                "{cause} ({} s), and part of it may have taken effect: see this function's log",
                time.as_secs()
            )),
        }
    }

    pub fn quoting(self, quotation: Option<String>) -> Self {
        Self { quotation, ..self }
    }

    pub(crate) fn in_full(&self) -> String {
        match &self.quotation {
            Some(quotation) => format!("{}\n{quotation}", self.message),
            None => self.message.clone(),
        }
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
