//! Naming a caller in a few words.

use serde_json::Value;

/// Whom the policy of a bare function lets invoke it.
pub(crate) fn permitted(policy: &str) -> Vec<String> {
    let policy: Value = serde_json::from_str(policy).unwrap_or_default();
    let mut callers = Vec::new();
    for statement in policy["Statement"].as_array().into_iter().flatten() {
        if let Some(caller) = caller_of(statement)
            && !callers.contains(&caller)
        {
            callers.push(caller);
        }
    }
    callers
}

fn caller_of(statement: &Value) -> Option<String> {
    let actions = texts(&statement["Action"]);
    let invokes =
        |action: &&str| matches!(*action, "*" | "lambda:*") || action.starts_with("lambda:Invoke");
    if statement["Effect"] != "Allow" || !actions.iter().any(invokes) {
        return None;
    }
    let is_for_url = actions == ["lambda:InvokeFunctionUrl"]
        || condition(statement, "lambda:InvokedViaFunctionUrl").is_some();
    if is_for_url {
        return Some("its function URL".to_owned());
    }
    if let Some(source) = condition(statement, "aws:SourceArn") {
        return Some(source_name(source));
    }
    match texts(&statement["Principal"])[..] {
        [] => None,
        ["*", ..] => Some("anyone".to_owned()),
        [principal, ..] => Some(principal.to_owned()),
    }
}

/// Such as `the rule nightly`. An ARN of another kind stays as it is.
pub(crate) fn source_name(arn: &str) -> String {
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

/// The first value of a condition key, under any operator. IAM ignores a key's letter case.
fn condition<'a>(statement: &'a Value, key: &str) -> Option<&'a str> {
    let operators = statement["Condition"].as_object()?.values();
    let mut tests = operators.filter_map(Value::as_object).flatten();
    let (_, value) = tests.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    texts(value).first().copied()
}

/// IAM lets a string, a list or a map stand in most places.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(entries) => entries.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
