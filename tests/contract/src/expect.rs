//! Comparisons that give an error, so that one broken fact does not end the run.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use aws_sdk_lambda::error::{ProvideErrorMetadata, SdkError};

pub fn same<A: PartialEq<B> + Debug, B: Debug>(found: A, expected: B) -> Result<()> {
    ensure!(found == expected, "expected {expected:?}, found {found:?}");
    Ok(())
}

/// Expects an error with this status and code, and gives its message.
pub fn refused<T, E: ProvideErrorMetadata>(
    answer: Result<T, SdkError<E>>,
    status: u16,
    code: &str,
) -> Result<String> {
    let Err(error) = answer else {
        bail!("expected {status} {code}, but the call succeeded")
    };
    let found = (
        error
            .raw_response()
            .map_or(0, |response| response.status().as_u16()),
        error.code().unwrap_or("none"),
    );
    let message = error.message().unwrap_or_default();
    ensure!(
        found == (status, code),
        "expected {status} {code}, found {} {}: {message}",
        found.0,
        found.1
    );
    Ok(message.to_owned())
}

pub(crate) fn invalid<T, E: ProvideErrorMetadata>(answer: Result<T, SdkError<E>>) -> Result<()> {
    refused(answer, 400, "InvalidParameterValueException").map(drop)
}

pub(crate) fn malformed<T, E: ProvideErrorMetadata>(answer: Result<T, SdkError<E>>) -> Result<()> {
    refused(answer, 400, "ValidationException").map(drop)
}

pub(crate) fn not_found<T, E: ProvideErrorMetadata>(answer: Result<T, SdkError<E>>) -> Result<()> {
    refused(answer, 404, "ResourceNotFoundException").map(drop)
}

pub(crate) fn conflict<T, E: ProvideErrorMetadata>(answer: Result<T, SdkError<E>>) -> Result<()> {
    refused(answer, 409, "ResourceConflictException").map(drop)
}

pub(crate) fn stale<T, E: ProvideErrorMetadata>(answer: Result<T, SdkError<E>>) -> Result<()> {
    refused(answer, 412, "PreconditionFailedException").map(drop)
}
