//! How a command that failed says so, in words or as JSON.

use std::process::ExitCode;

use anyhow::Error;
use serde_json::{Value, json};

use crate::file::InvalidManifest;
use crate::output::{Exit, Report, note};
use crate::uploads::Unreleased;

pub fn print(error: &Error, as_json: bool) -> ExitCode {
    if !as_json {
        note(&format!("error: {error:#}"));
        return ExitCode::FAILURE;
    }
    let report = Report::new("", json!({"Error": details(error)}));
    report.exit(Exit::Failed).print(true)
}

fn details(error: &Error) -> Value {
    if let Some(invalid) = error.downcast_ref::<InvalidManifest>() {
        return invalid.to_json();
    }
    if let Some(unreleased) = error.downcast_ref::<Unreleased>() {
        return unreleased.to_json();
    }
    json!({"Message": format!("{error:#}")})
}
