//! Naming a caller in a few words.

use operations::{Grant, Mapping};

/// Whom these grants admit, each named once.
pub(crate) fn permitted(grants: &[Grant]) -> Vec<String> {
    let mut callers = Vec::new();
    for caller in grants.iter().map(caller_of) {
        if !callers.contains(&caller) {
            callers.push(caller);
        }
    }
    callers
}

/// The enabled event sources that call this function bare or by a version.
pub(crate) fn mapped(function_arn: &str, mappings: &[Mapping]) -> Vec<String> {
    let mut sources = Vec::new();
    for mapping in mappings {
        let Some(suffix) = mapping.function_arn.strip_prefix(function_arn) else {
            continue;
        };
        if mapping.is_enabled && is_no_alias(suffix) {
            sources.push(source_name(&mapping.source));
        }
    }
    sources
}

/// `suffix` follows a function's ARN. Without a colon, it is the rest of another function's name.
fn is_no_alias(suffix: &str) -> bool {
    match suffix.strip_prefix(':') {
        Some(qualifier) => qualifier.starts_with('$') || qualifier.parse::<u64>().is_ok(),
        None => suffix.is_empty(),
    }
}

fn caller_of(grant: &Grant) -> String {
    if grant.is_for_url() {
        return "its function URL".to_owned();
    }
    match grant.source_arn() {
        Some(source) => source_name(source),
        None if grant.principal == "*" => "anyone".to_owned(),
        None => grant.principal.clone(),
    }
}

/// Such as `the rule nightly`. An ARN of another kind stays as it is.
fn source_name(arn: &str) -> String {
    let parts: Vec<&str> = arn.splitn(6, ':').collect();
    let ["arn", _, service, _, _, resource] = parts[..] else {
        return format!("the event source {arn}");
    };
    let path: Vec<&str> = resource.split('/').collect();
    match (service, &path[..]) {
        ("events", ["rule", .., name]) => format!("the rule {name}"),
        ("execute-api", [id, ..]) => format!("the API {id}"),
        ("s3", [name, ..]) => format!("the bucket {name}"),
        ("sns", [name]) => format!("the topic {name}"),
        ("sqs", [name]) => format!("the queue {name}"),
        ("dynamodb", ["table", name, ..]) => format!("the stream of the table {name}"),
        ("kinesis", ["stream", name, ..]) => format!("the stream {name}"),
        _ => arn.to_owned(),
    }
}
