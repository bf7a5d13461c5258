//! A failed AWS call, reduced to what decides the next step and what a user should read.

use std::error::Error;
use std::fmt;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use crate::cut;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Denied,
    NotFound,
    Conflict,
    /// A `RevisionId` or a condition did not match.
    Stale,
    Throttled,
    /// Refused for another reason; nothing happened.
    Rejected,
    /// No connection was made; nothing happened.
    NotSent,
    /// No answer, or a server error: the call may have taken effect.
    Unknown,
}

impl Fault {
    /// Whether AWS was unreachable, failing or throttling, so that the same call may work later.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Throttled | Self::NotSent | Self::Unknown)
    }
}

#[derive(Clone, Debug)]
pub struct AwsError {
    /// The IAM action, such as `lambda:UpdateAlias`.
    pub action: &'static str,
    pub fault: Fault,
    /// AWS's error code; empty if it gave none.
    pub code: String,
    pub message: String,
}

impl AwsError {
    /// Never quotes a response body, which may hold a function's environment variables.
    pub fn new<E: ProvideErrorMetadata + Error + 'static>(
        action: &'static str,
        error: &SdkError<E, HttpResponse>,
    ) -> Self {
        let code = error.code().unwrap_or_default().to_owned();
        let status = error
            .raw_response()
            .map(|response| response.status().as_u16());
        let fault = match (error, status) {
            (SdkError::ServiceError(_), Some(status)) => classify(status, &code),
            (SdkError::ConstructionFailure(_), _) => Fault::Rejected,
            (SdkError::DispatchFailure(failure), _) => match failure.as_connector_error() {
                Some(cause) if never_connected(cause) => Fault::NotSent,
                _ => Fault::Unknown,
            },
            _ => Fault::Unknown,
        };
        let message = match (error.message(), status) {
            (Some(message), _) => message.to_owned(),
            (None, Some(status)) => format!("HTTP {status}"),
            (None, None) => root_cause(error),
        };
        Self {
            action,
            fault,
            code,
            message: cut(&text::one_line(&message), 700),
        }
    }

    /// A call that its caller stopped waiting for.
    pub fn unanswered(action: &'static str, after: std::time::Duration) -> Self {
        let message = format!("there was no answer within {} seconds", after.as_secs());
        Self::without_code(action, Fault::Unknown, message)
    }

    /// A failure that we found, and AWS did not name.
    pub fn without_code(action: &'static str, fault: Fault, message: String) -> Self {
        Self {
            action,
            fault,
            code: String::new(),
            message,
        }
    }

    /// Whether a policy is the cause. An expired token, or a file system that cannot be mounted, gives a 403 too.
    pub fn lacks_permission(&self) -> bool {
        self.fault == Fault::Denied
            && (self.code.is_empty() || self.code.starts_with("AccessDenied"))
    }
}

fn classify(status: u16, code: &str) -> Fault {
    match (status, code) {
        (429, _) | (_, "Throttling" | "ThrottlingException" | "TooManyRequestsException") => {
            Fault::Throttled
        }
        (_, "ProvisionedThroughputExceededException" | "RequestLimitExceeded") => Fault::Throttled,
        (403, _) | (_, "AccessDenied" | "AccessDeniedException") => Fault::Denied,
        (404, _) => Fault::NotFound,
        (409, _) => Fault::Conflict,
        (412, _) | (_, "ConditionalCheckFailedException") => Fault::Stale,
        (400..500, _) if status != 408 => Fault::Rejected,
        _ => Fault::Unknown,
    }
}

fn never_connected(error: &(dyn Error + 'static)) -> bool {
    causes(error).any(|cause| {
        cause
            .downcast_ref::<reqwest::Error>()
            .is_some_and(reqwest::Error::is_connect)
    })
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

impl fmt::Display for AwsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            action,
            code,
            message,
            ..
        } = self;
        let message = message.trim_end_matches('.');
        if self.lacks_permission() {
            write!(
                f,
                "{action} was denied ({message}): allow that action for the role that made the call"
            )
        } else if code.is_empty() {
            write!(f, "{action} failed: {message}")
        } else {
            write!(f, "{action} failed with {code}: {message}")
        }
    }
}

impl Error for AwsError {}
