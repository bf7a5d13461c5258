//! Invoking a function. An Invoke that may have started is never sent again.

use std::time::Duration;

use aws_sdk_lambda::operation::invoke::InvokeOutput;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::{InvocationType as Kind, LogType};
use aws_smithy_types::timeout::TimeoutConfig;
use backon::Retryable;
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use model::InvocationType;
use platform::{AwsError, Fault, cut, cut_start};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::function::patience;
use crate::{Error, Function, Result, Returned};

const ACTION: &str = "lambda:InvokeFunction";
/// Errors that say the function did not start, and may be able to soon.
const NOT_READY: [&str; 5] = [
    "ResourceNotReadyException",
    "ResourceConflictException",
    "SnapStartNotReadyException",
    "CodeArtifactUserPendingException",
    "ENINotReadyException",
];

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub qualifier: Option<&'a str>,
    /// JSON text.
    pub payload: &'a str,
    pub invocation_type: InvocationType,
    /// Keeps the function's output out of errors.
    pub no_echo: bool,
    /// How long to wait for the result.
    pub time_limit: Duration,
}

impl Function {
    /// Runs the function at most once. A function error is an `Err` that quotes it.
    pub async fn invoke(&self, call: Call<'_>) -> Result<Returned> {
        let subject = call.qualifier.map_or(self.to_string(), |qualifier| format!("{self} (qualifier {qualifier})"));
        let unknown = |cause: &str| outcome_unknown(&subject, cause);
        let output = match tokio::time::timeout(call.time_limit, Box::pin(self.send_invoke(call))).await {
            Ok(Ok(output)) => output,
            Ok(Err(error)) if error.fault == Fault::Unknown && !never_started(&error) => {
                return Err(unknown(&error.to_string()));
            }
            Ok(Err(error)) => return Err(self.failure("invoke it", &error)),
            Err(_) => return Err(unknown(&format!("it did not answer within {} seconds", call.time_limit.as_secs()))),
        };
        let body = String::from_utf8_lossy(output.payload.as_ref().map_or(&[], AsRef::as_ref)).into_owned();
        if output.function_error.is_some() {
            return Err(match call.no_echo {
                true => Error::new("the function failed. NoEcho hides its error; see its logs"),
                false => Error::new("the function failed").quoting(&quote_failure(&body, output.log_result())),
            }
            .about(subject));
        }
        Ok(Returned {
            function: subject,
            status_code: output.status_code,
            executed_version: output.executed_version,
            body,
            no_echo: call.no_echo,
        })
    }

    async fn send_invoke(&self, call: Call<'_>) -> std::result::Result<InvokeOutput, AwsError> {
        let (kind, log) = match call.invocation_type {
            InvocationType::RequestResponse => (Kind::RequestResponse, Some(LogType::Tail)),
            InvocationType::Event => (Kind::Event, None),
            InvocationType::DryRun => (Kind::DryRun, None),
        };
        let request = self
            .client
            .invoke()
            .function_name(&self.name)
            .set_qualifier(call.qualifier.map(str::to_owned))
            .invocation_type(kind)
            .set_log_type(log)
            .payload(Blob::new(call.payload));
        let unlimited = aws_sdk_lambda::Config::builder().timeout_config(TimeoutConfig::disabled());
        let attempt = || async {
            let sent = request.clone().customize().config_override(unlimited.clone()).send().await;
            sent.map_err(|error| AwsError::new(ACTION, &error))
        };
        attempt.retry(patience()).when(never_started).await
    }
}

/// For an invocation that may have started, and whose end nobody saw.
pub fn outcome_unknown(function: &str, cause: &str) -> Error {
    let advice = "It may have run, so it was not invoked again; check its logs before you retry";
    Error::new(format_args!("outcome unknown: {cause}")).advise(advice).about(function)
}

fn never_started(error: &AwsError) -> bool {
    matches!(error.fault, Fault::Throttled | Fault::NotSent) || NOT_READY.contains(&error.code.as_str())
}

fn quote_failure(body: &str, log: Option<&str>) -> String {
    let error: Value = serde_json::from_str(body).unwrap_or_default();
    let error = match (error["errorType"].as_str(), error["errorMessage"].as_str()) {
        (Some(kind), Some(message)) => format!("{kind}: {message}"),
        (None, Some(message)) => message.to_owned(),
        _ => body.to_owned(),
    };
    let log = log.and_then(|log| BASE64_STANDARD.decode(log).ok()).unwrap_or_default();
    match String::from_utf8_lossy(&log).trim() {
        "" => cut(&error, 800),
        log => format!("{}\nThe end of its log: {}", cut(&error, 800), cut_start(log, 1000)),
    }
}

/// Adds `fields` to a JSON object, leaving the text of its other values as it is.
pub fn with_fields<'a>(payload: &str, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Result<String> {
    let mut object: IndexMap<String, Box<RawValue>> = serde_json::from_str(payload)
        .map_err(|_| Error::new("Payload must be a map when LifecycleKey or Targets adds keys to it"))?;
    for (key, value) in fields {
        object.insert(key.to_owned(), to_raw_value(&value).expect("a JSON value serialises"));
    }
    Ok(serde_json::to_string(&object).expect("JSON text serialises"))
}
