//! Invoking a function. An Invoke that may have started is never sent again.

use std::time::Duration;

use answers::Part;
use aws_sdk_lambda::error::SdkError;
use aws_sdk_lambda::operation::invoke::{InvokeError, InvokeOutput};
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::{InvocationType as Kind, LastUpdateStatus, LogType};
use aws_smithy_types::timeout::TimeoutConfig;
use backon::BackoffBuilder;
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use model::InvocationType;
use platform::{AwsError, Fault, cut, cut_start};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::time::{Instant, sleep, timeout_at};

use crate::error::reason;
use crate::function::patience;
use crate::{Error, Function, Result, Returned, Version};

const ACTION: &str = "lambda:InvokeFunction";
/// Errors that say the function did not start, and may be able to soon.
const NOT_READY: [&str; 6] = [
    "ResourceNotReadyException",
    "ResourceConflictException",
    "SnapStartNotReadyException",
    "CodeArtifactUserPendingException",
    "ENINotReadyException",
    "EC2ThrottledException",
];
/// How long IAM is given to spread a role or a permission that a stack has only just made.
const IAM_DELAY: Duration = Duration::from_secs(20);
/// With less time than this left, another attempt could only end as "outcome unknown".
const LEAST_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub qualifier: Option<&'a str>,
    pub tenant_id: Option<&'a str>,
    /// JSON text.
    pub payload: &'a str,
    pub invocation_type: InvocationType,
    /// Keeps the function's output out of errors.
    pub no_echo: bool,
    /// How long to wait for the result.
    pub time_limit: Duration,
}

/// Why a call gave no result.
pub enum Unsuccessful {
    /// Lambda says that the function did not start.
    NotStarted(Error),
    /// It ran, and ended with an error.
    Failed(Error),
    /// It may have started, and may still be running.
    Unknown(Error),
}

impl Version {
    pub fn timeout(&self) -> Option<Duration> {
        let seconds = self.0.timeout?.try_into().ok()?;
        Some(Duration::from_secs(seconds))
    }

    /// Why its last update failed, if it did.
    pub fn update_failure(&self) -> Option<&str> {
        if self.0.last_update_status != Some(LastUpdateStatus::Failed) {
            return None;
        }
        Some(reason(self.0.last_update_status_reason()))
    }
}

impl Function {
    /// Runs the function at most once. A function error is an `Err` that quotes it.
    pub async fn invoke(&self, call: Call<'_>) -> Result<Returned> {
        self.invoke_with(call, async || {})
            .await
            .map_err(|unsuccessful| {
                let (Unsuccessful::NotStarted(error)
                | Unsuccessful::Failed(error)
                | Unsuccessful::Unknown(error)) = unsuccessful;
                error
            })
    }

    /// As [`Self::invoke`]. `before_sending` runs each time that the call is about to be sent.
    pub async fn invoke_with(
        &self,
        call: Call<'_>,
        before_sending: impl AsyncFnMut(),
    ) -> Result<Returned, Unsuccessful> {
        let subject = match call.qualifier {
            Some(qualifier) => format!("{self} (qualifier {qualifier})"),
            None => self.to_string(),
        };
        let Some(answer) = Box::pin(self.send_until_started(call, before_sending)).await else {
            let seconds = call.time_limit.as_secs();
            let cause = format!("it did not answer within {seconds} seconds");
            return Err(Unsuccessful::Unknown(outcome_unknown(&subject, &cause)));
        };
        let output = answer.map_err(|error| match error.fault {
            Fault::Unknown => Unsuccessful::Unknown(outcome_unknown(&subject, &error.to_string())),
            Fault::Throttled => {
                let advice = "Check its reserved concurrency, and the account's quota of concurrent executions";
                Unsuccessful::NotStarted(self.failure("invoke it", &error).advise(advice))
            }
            _ => Unsuccessful::NotStarted(self.failure("invoke it", &error)),
        })?;
        let payload = output.payload().map(Blob::as_ref).unwrap_or_default();
        let body = String::from_utf8_lossy(payload).into_owned();
        if output.function_error.is_some() {
            let error = if call.no_echo {
                Error::new("the function failed. NoEcho hides its error; see its logs")
            } else {
                let quote = quote_failure(&body, output.log_result());
                Error::new("the function failed").quoting(&quote)
            };
            return Err(Unsuccessful::Failed(error.about(subject)));
        }
        Ok(Returned {
            function: subject,
            status_code: output.status_code,
            executed_version: output.executed_version,
            body,
            no_echo: call.no_echo,
        })
    }

    /// Tries again only while Lambda says that the function did not start. `None` if an attempt outlasts the limit.
    async fn send_until_started(
        &self,
        call: Call<'_>,
        mut before_sending: impl AsyncFnMut(),
    ) -> Option<Result<InvokeOutput, AwsError>> {
        let began = Instant::now();
        let mut pauses = patience().build();
        let until = began + call.time_limit;
        let mut with_log = call.invocation_type == InvocationType::RequestResponse && !call.no_echo;
        loop {
            before_sending().await;
            let attempt = timeout_at(until, self.send_invoke(call, with_log));
            let error = match attempt.await.ok()? {
                Ok(output) => return Some(Ok(output)),
                Err(error) => error,
            };
            if with_log && refuses_log(&error) {
                with_log = false;
                continue;
            }
            let may_be_new_role = error.lacks_permission() && began.elapsed() < IAM_DELAY;
            let may_pass = is_passing(&error) || may_be_new_role;
            match pauses.next() {
                Some(pause) if may_pass && Instant::now() + pause + LEAST_TIME < until => {
                    sleep(pause).await
                }
                _ => return Some(Err(error)),
            }
        }
    }

    async fn send_invoke(&self, call: Call<'_>, with_log: bool) -> Result<InvokeOutput, AwsError> {
        let kind = match call.invocation_type {
            InvocationType::RequestResponse => Kind::RequestResponse,
            InvocationType::Event => Kind::Event,
            InvocationType::DryRun => Kind::DryRun,
        };
        let request = self
            .client
            .invoke()
            .function_name(&self.name)
            .set_qualifier(call.qualifier.map(str::to_owned))
            .set_tenant_id(call.tenant_id.map(str::to_owned))
            .invocation_type(kind)
            .set_log_type(with_log.then_some(LogType::Tail))
            .payload(Blob::new(call.payload));
        let unlimited = aws_sdk_lambda::Config::builder().timeout_config(TimeoutConfig::disabled());
        request
            .customize()
            .config_override(unlimited)
            .send()
            .await
            .map_err(|error| classify(&error))
    }
}

/// For an invocation that may have started, and whose end nobody saw.
pub fn outcome_unknown(function: &str, cause: &str) -> Error {
    let advice = "It may have run, so it was not invoked again; check its logs before you retry";
    Error::new(format_args!("outcome unknown: {cause}"))
        .advise(advice)
        .about(function)
}

/// Invoke's own error codes all say that the function did not start, even with a 502 or a 408. The exception is the
/// code for Lambda's internal errors.
fn classify(error: &SdkError<InvokeError>) -> AwsError {
    let mut classified = AwsError::new(ACTION, error);
    let did_not_start = error.as_service_error().is_some_and(is_invokes_own);
    if classified.fault == Fault::Unknown && did_not_start {
        classified.fault = Fault::Rejected;
    }
    classified
}

#[allow(
    deprecated,
    reason = "the SDK has no other way to say that a code is not in its model"
)]
fn is_invokes_own(error: &InvokeError) -> bool {
    !matches!(
        error,
        InvokeError::ServiceException(_) | InvokeError::Unhandled(_)
    )
}

fn is_passing(error: &AwsError) -> bool {
    matches!(error.fault, Fault::Throttled | Fault::NotSent)
        || NOT_READY.contains(&error.code.as_str())
}

/// A function on Managed Instances has no log tail, and Lambda refuses a request for one.
fn refuses_log(error: &AwsError) -> bool {
    error.code == "InvalidParameterValueException" && error.message.contains("Tail logs")
}

fn quote_failure(body: &str, log: Option<&str>) -> String {
    let error = Part::of(body);
    let field = |pointer| error.read_at(pointer, &|field| cut(&field.text(), 800));
    let error = match (field("/errorType"), field("/errorMessage")) {
        (Some(kind), Some(message)) => format!("{kind}: {message}"),
        (None, Some(message)) => message,
        _ => cut(body, 800),
    };
    let log = log
        .and_then(|log| BASE64_STANDARD.decode(log).ok())
        .unwrap_or_default();
    let error = cut(&error, 800);
    match String::from_utf8_lossy(&log).trim() {
        "" => error,
        log => format!("{error}\nThe end of its log: {}", cut_start(log, 1000)),
    }
}

/// Adds `fields` to a JSON object, leaving the text of its other values as it is.
pub fn with_fields<'a>(
    payload: &str,
    fields: impl IntoIterator<Item = (&'a str, Value)>,
) -> Result<String> {
    let mut object: IndexMap<String, Box<RawValue>> =
        serde_json::from_str(payload).map_err(|_| {
            Error::new("Payload must be a map when LifecycleKey or Targets adds keys to it")
        })?;
    for (key, value) in fields {
        object.insert(
            key.to_owned(),
            to_raw_value(&value).expect("a JSON value serialises"),
        );
    }
    Ok(serde_json::to_string(&object).expect("JSON text serialises"))
}
