//! An error, as AWS sends it.

#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

pub fn refuse<T>(
    status: u16,
    code: &'static str,
    message: impl Into<String>,
) -> Result<T, Refusal> {
    Err(Refusal {
        status,
        code,
        message: message.into(),
    })
}

pub fn invalid<T>(message: &str) -> Result<T, Refusal> {
    refuse(400, "InvalidParameterValueException", message)
}

pub fn conflict<T>(message: &str) -> Result<T, Refusal> {
    refuse(409, "ResourceConflictException", message)
}

/// A value outside the pattern or range of the API's model.
pub(crate) fn malformed<T>(field: &str) -> Result<T, Refusal> {
    refuse(
        400,
        "ValidationException",
        format!("Value at '{field}' failed to satisfy constraint"),
    )
}

pub(crate) fn wrong_state<T>(state: &str) -> Result<T, Refusal> {
    conflict(&format!(
        "The operation cannot be performed at this time. The function is in the state {state}"
    ))
}
