//! Callers that reach a function past its alias, so that no release changes what they run.

use std::collections::BTreeSet;

use operations::Function;
use serde::Serialize;
use serde_json::Value;

use super::PreviewedChange;
use crate::context::Halt;

const LATEST: &str = "$LATEST";

#[derive(Serialize)]
#[serde(tag = "Kind", rename_all_fields = "PascalCase")]
pub enum Bypass {
    EventSource {
        source: String,
        version: String,
    },
    Permission {
        statement: String,
        principal: String,
        version: String,
    },
}

/// Looks at the bare function, `$LATEST`, and the versions that the aliases are on now.
pub(super) async fn find(
    function: &Function,
    changes: &[PreviewedChange],
) -> Result<Vec<Bypass>, Halt> {
    let mut qualifiers = BTreeSet::from([None, Some(LATEST)]);
    for routing in changes
        .iter()
        .filter_map(|previewed| previewed.change.before())
    {
        qualifiers.extend(routing.versions().map(Some));
    }
    let mut found = Vec::new();
    for qualifier in qualifiers {
        let version = qualifier.unwrap_or(LATEST);
        for source in function.event_sources(qualifier).await? {
            let version = version.to_owned();
            found.push(Bypass::EventSource { source, version });
        }
        // Lambda keeps no policy for $LATEST apart from the function's.
        if qualifier != Some(LATEST) {
            found.extend(permissions(function, qualifier).await?);
        }
    }
    Ok(found)
}

async fn permissions(function: &Function, qualifier: Option<&str>) -> Result<Vec<Bypass>, Halt> {
    let Some(policy) = function.policy(qualifier).await? else {
        return Ok(Vec::new());
    };
    let policy: Value = serde_json::from_str(&policy).unwrap_or_default();
    let arn = match qualifier {
        Some(version) => format!("{}:{version}", function.arn()),
        None => function.arn().to_owned(),
    };
    let mut found = Vec::new();
    for statement in policy["Statement"].as_array().into_iter().flatten() {
        if allows_invoking(statement, &arn) {
            found.push(Bypass::Permission {
                statement: texts(&statement["Sid"]).concat(),
                principal: texts(&statement["Principal"]).join(", "),
                version: qualifier.unwrap_or(LATEST).to_owned(),
            });
        }
    }
    Ok(found)
}

fn allows_invoking(statement: &Value, arn: &str) -> bool {
    let invokes =
        |action: &str| action == "*" || action == "lambda:*" || action.starts_with("lambda:Invoke");
    let covers = |resource: &str| resource == arn || resource.ends_with('*');
    statement["Effect"] == "Allow"
        && texts(&statement["Action"]).into_iter().any(invokes)
        && texts(&statement["Resource"]).into_iter().any(covers)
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
