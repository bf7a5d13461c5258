//! What a check found.

use std::fmt;

use platform::AwsError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Held,
    Failed,
    Skipped,
    /// The check put a question to AWS, and no answer to it is the backend's fault.
    Reported,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// The check's name.
    pub name: &'static str,
    pub outcome: Outcome,
    /// One line.
    pub detail: String,
}

/// Why a check did not hold.
#[derive(Debug, PartialEq)]
pub(crate) enum Stop {
    Failed(String),
    Skipped(String),
    Reported(String),
}

pub(crate) type Result<T> = std::result::Result<T, Stop>;

/// What was seen, if the check held.
pub(crate) type Verdict = Result<String>;

impl Finding {
    pub(crate) fn new(name: &'static str, verdict: Verdict) -> Self {
        let (outcome, detail) = match verdict {
            Ok(detail) => (Outcome::Held, detail),
            Err(Stop::Failed(detail)) => (Outcome::Failed, detail),
            Err(Stop::Skipped(detail)) => (Outcome::Skipped, detail),
            Err(Stop::Reported(detail)) => (Outcome::Reported, detail),
        };
        Self {
            name,
            outcome,
            detail: detail.split_whitespace().collect::<Vec<_>>().join(" "),
        }
    }
}

impl From<AwsError> for Stop {
    fn from(error: AwsError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Failed(detail) | Self::Skipped(detail) | Self::Reported(detail)) = self;
        out.write_str(detail)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

/// Fails the check with this message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::outcome::Stop::Failed(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
