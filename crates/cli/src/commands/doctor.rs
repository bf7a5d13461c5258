use anyhow::{Error, Result};
use clap::Args;
use doctor::{Diagnosis, FindingCode, Subjects, grouped};
use serde_json::json;

use crate::backend::without_backend;
use crate::options::{Access, examples};
use crate::output::{Report, table};

const UNKNOWN: &str = "-";

/// Show which functions a release could protect, and how many calls bypass their alias. Needs no backend
#[derive(Args)]
#[command(after_help = examples!("doctor", "doctor orders billing", "doctor --stack shop"))]
pub struct Options {
    /// Names or ARNs. With nothing named, every function in the Region
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// This stack's functions
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let mut subjects = Subjects {
        functions: Vec::new(),
        stack: options.stack.clone(),
    };
    for named in &options.functions {
        let (function, _alias) = manifest::parse_function(named).map_err(Error::msg)?;
        subjects.functions.push(function);
    }
    let aws = without_backend(access).await?;
    let checkup = doctor::examine(&aws, &subjects).await?;

    let mut paragraphs = Vec::new();
    if !checkup.functions.is_empty() {
        let header = ["FUNCTION", "CALLS A DAY", "THROUGH AN ALIAS", "FINDINGS"];
        paragraphs.push(table(header, checkup.functions.iter().map(row)));
    } else if checkup.findings.is_empty() {
        paragraphs.push(format!("Found no functions in {}.", aws.backend().home));
    }
    for finding in &checkup.findings {
        paragraphs.push(finding.message.clone());
    }
    Ok(Report::paragraphs(paragraphs, json!(checkup)))
}

fn row(function: &Diagnosis) -> [String; 4] {
    let findings = function.findings.iter();
    let messages: Vec<_> = findings
        .map(|finding| text::one_line(&finding.message))
        .collect();
    [
        function.function_name.clone(),
        function.calls_per_day.map_or(UNKNOWN.to_owned(), grouped),
        through_alias(function),
        messages.join("; "),
    ]
}

fn through_alias(function: &Diagnosis) -> String {
    let mut codes = function.findings.iter().map(|finding| finding.code);
    if codes.any(|code| code == FindingCode::NoAlias) {
        return "no alias".to_owned();
    }
    match function.through_alias {
        None => UNKNOWN.to_owned(),
        Some(1.0) => "100%".to_owned(),
        // One call that bypasses must not be rounded away.
        Some(share) => format!("{:.0}%", (100.0 * share).min(99.0)),
    }
}
