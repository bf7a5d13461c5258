//! Callers that reach a function past its alias, so that no release changes what they run.

use std::collections::BTreeSet;

use model::Routing;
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
    let live = changes
        .iter()
        .filter_map(|it| it.change.before())
        .flat_map(Routing::versions);
    let qualifiers: BTreeSet<_> = live.map(Some).chain([None, Some(LATEST)]).collect();
    let mut found = Vec::new();
    for qualifier in qualifiers {
        let version = || qualifier.unwrap_or(LATEST).to_owned();
        let sources = function.event_sources(qualifier).await?;
        found.extend(sources.into_iter().map(|source| Bypass::EventSource {
            source,
            version: version(),
        }));
        // Lambda keeps no policy for $LATEST apart from the function's.
        if qualifier != Some(LATEST)
            && let Some(policy) = function.policy(qualifier).await?
        {
            let arn = qualifier.map_or(function.arn().to_owned(), |version| {
                format!("{}:{version}", function.arn())
            });
            let grants = grants(&serde_json::from_str(&policy).unwrap_or_default(), &arn);
            found.extend(
                grants
                    .into_iter()
                    .map(|(statement, principal)| Bypass::Permission {
                        statement,
                        principal,
                        version: version(),
                    }),
            );
        }
    }
    Ok(found)
}

/// The id and principal of each statement that lets someone invoke `arn`.
fn grants(policy: &Value, arn: &str) -> Vec<(String, String)> {
    let invokes = |action: &&str| {
        *action == "*" || *action == "lambda:*" || action.starts_with("lambda:Invoke")
    };
    let covers = |resource: &&str| *resource == arn || resource.ends_with('*');
    let statements = policy["Statement"].as_array().into_iter().flatten();
    let statements = statements.filter(|it| texts(&it["Resource"]).iter().any(covers));
    let granting =
        statements.filter(|it| it["Effect"] == "Allow" && texts(&it["Action"]).iter().any(invokes));
    granting
        .map(|it| {
            (
                texts(&it["Sid"]).concat(),
                texts(&it["Principal"]).join(", "),
            )
        })
        .collect()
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
