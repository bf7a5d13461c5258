//! A `Payload` that was meant as JSON.
//!
//! Any other string is sent as a JSON string. So a pasted quote would turn a map into one string, and a function that
//! finds none of its keys may do nothing and succeed.

use serde::de::IgnoredAny;

pub(super) const KEY: &str = "Payload";

pub(super) fn check(text: &str) -> Result<(), String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(());
    }
    // The parser's own words could quote a secret.
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok(()),
        Err(error) => Err(format!(
            "begins like JSON, but is not JSON from its line {}, column {}. \
             Mend it, or put it in double quotes to send it as a string",
            error.line(),
            error.column()
        )),
    }
}
