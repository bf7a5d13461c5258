//! Why something failed, in parts, so that nobody has to cut a sentence up again.

use std::fmt::{self, Debug, Display};

use serde::{Deserialize, Serialize};
use text::{cut, cut_words, one_line, quote};

const MESSAGE_BYTES: usize = 3000;
const OUTPUT_BYTES: usize = 2500;

/// A stable word for scripts: `FailureCode` in the command line's JSON and in events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureCode {
    /// The settings, or what they name, cannot be released.
    Invalid,
    /// The plan has a key that the backend does not know.
    Unsupported,
    /// Another release has locked an alias.
    Locked,
    Frozen,
    /// A person has rolled that code back.
    Held,
    /// Someone else moved an alias.
    Moved,
    Alarm,
    /// The judge found a new version worse, or had too few calls to tell.
    Analysis,
    /// The time for an approval ran out.
    NotApproved,
    /// A sample failed, or changed under `SameAnswers`.
    Sample,
    Hook,
    Invocation,
    ProvisionedConcurrency,
    Aborted,
    /// The release's execution or its worker died.
    Lost,
    Timeout,
    Denied,
    NotFound,
    /// AWS was throttling, failing, busy or unreachable.
    Unavailable,
    /// Also any failure that was recorded without a code.
    #[default]
    Other,
}

/// Displays as one line that is safe to log and to publish.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Failure {
    pub code: FailureCode,
    /// What it concerns, such as a function.
    pub subject: Option<String>,
    pub message: String,
    pub output: Option<Output>,
}

/// What a function returned or logged. It may hold secrets, so only [`Output::quoted`] shows it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Output(String);

impl Failure {
    pub fn new(code: FailureCode, message: impl Display) -> Self {
        Self {
            code,
            subject: None,
            message: cut_words(&one_line(&message.to_string()), MESSAGE_BYTES),
            output: None,
        }
    }

    /// An earlier subject becomes the start of the message.
    pub fn about(self, subject: impl Display) -> Self {
        Self {
            subject: Some(one_line(&subject.to_string())),
            message: self.to_string(),
            ..self
        }
    }

    pub fn with_code(self, code: FailureCode) -> Self {
        Self { code, ..self }
    }

    pub fn quoting(self, output: &str) -> Self {
        Self {
            output: Some(Output::new(output)),
            ..self
        }
    }

    /// Adds a sentence that says what to do.
    pub fn advise(self, advice: impl Display) -> Self {
        Self {
            message: format!("{}. {advice}", self.message),
            ..self
        }
    }

    /// Whether the same work may succeed later, with nobody doing anything.
    pub fn may_pass(&self) -> bool {
        matches!(self.code, FailureCode::Unavailable | FailureCode::Locked)
    }

    /// With the function's output: for whoever asked, and never for a log or an event.
    pub fn in_full(&self) -> String {
        with_output(self.to_string(), self.output.as_ref())
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Some(subject) => write!(f, "{subject}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Failure {}

impl Output {
    pub fn new(text: &str) -> Self {
        Self(cut(text, OUTPUT_BYTES))
    }

    pub fn quoted(&self) -> String {
        quote(&self.0)
    }

    /// As the function gave it, for storing.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Output(..)")
    }
}

pub(crate) fn with_output(text: String, output: Option<&Output>) -> String {
    match output {
        Some(output) => format!("{text}\n{}", output.quoted()),
        None => text,
    }
}
