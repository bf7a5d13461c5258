//! An alias that is also an `AWS::Lambda::Alias` of the same stack. CloudFormation deletes such an alias when that
//! resource leaves the template, after the release has ended, unless it has been told to keep it.

use std::collections::HashMap;

use manifest::Document;
use model::{AliasChange, Failure, FailureCode, Manifest};
use operations::Aws;
use platform::Fault;
use serde_json::Value;

const NATIVE: &str = "AWS::Lambda::Alias";
const RETAIN_FIRST: &str = "Deploy DeletionPolicy: Retain on that resource first, then remove it";

/// What CloudFormation will do to an alias once its resource is removed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Kept,
    Deleted,
    Unknown,
}

/// What the backend can read of a stack in mid-update.
#[derive(Default)]
struct Evidence {
    /// The running change set's `PolicyAction`, by logical id.
    removals: HashMap<String, String>,
    template: Value,
    /// Why a part is missing.
    unread: Option<operations::Error>,
}

/// Refuses a release of an alias that its own stack might delete.
pub(crate) async fn check(
    aws: &Aws,
    stack: &str,
    manifest: &Manifest,
    changes: &[AliasChange],
) -> Result<(), Failure> {
    let natives = match find(aws, stack, changes).await {
        Ok(natives) => natives,
        Err(_) if manifest.is_retained => return Ok(()),
        Err(error) => return fail_if_any_exists(aws, changes, error).await,
    };
    if natives.is_empty() {
        return Ok(());
    }
    let mut evidence = Evidence::default();
    if manifest.adopt {
        evidence = Evidence::read(aws, stack).await;
    }
    for (id, change) in natives {
        let advice = match evidence.fate(&id) {
            _ if !manifest.adopt => {
                format!("whose clean-up would delete it. {RETAIN_FIRST} and set Adopt: true here")
            }
            Fate::Kept => continue,
            Fate::Unknown if manifest.is_retained => continue,
            Fate::Deleted => format!("whose clean-up would delete it. {RETAIN_FIRST}"),
            Fate::Unknown => evidence.doubt(),
        };
        let alias = &change.alias;
        let name = &alias.name;
        let message = format!("alias {name} is the {NATIVE} {id} of this stack, {advice}");
        let function = aws.backend().label(&alias.place, &alias.function);
        return Err(Failure::new(FailureCode::Invalid, message).about(function));
    }
    Ok(())
}

/// Each change to a native alias, with that resource's logical id.
async fn find<'a>(
    aws: &Aws,
    stack: &str,
    changes: &'a [AliasChange],
) -> operations::Result<Vec<(String, &'a AliasChange)>> {
    let backend = aws.backend();
    let by_arn: HashMap<_, _> = at_home(aws, changes)
        .map(|change| (backend.alias_arn(&change.alias), change))
        .collect();
    if by_arn.is_empty() {
        return Ok(Vec::new());
    }
    let resources = match aws.stack_resources(&backend.home, stack).await {
        // A manual invocation may name a stack that does not exist.
        Err(error) if error.fault() == Some(Fault::Rejected) => Vec::new(),
        resources => resources?,
    };
    let mut natives = Vec::new();
    for resource in resources {
        if resource.kind == NATIVE
            && let Some(&change) = by_arn.get(&resource.physical_id)
        {
            natives.push((resource.logical_id, change));
        }
    }
    Ok(natives)
}

fn at_home<'a>(aws: &Aws, changes: &'a [AliasChange]) -> impl Iterator<Item = &'a AliasChange> {
    let home = aws.backend().home.clone();
    changes
        .iter()
        .filter(move |change| change.alias.place == home)
}

/// A stack that cannot be read does not matter to aliases that are still to be made.
async fn fail_if_any_exists(
    aws: &Aws,
    changes: &[AliasChange],
    error: operations::Error,
) -> Result<(), Failure> {
    let at_home: Vec<_> = at_home(aws, changes).collect();
    for change in at_home {
        let function = aws.function_of(&change.alias).await?;
        if function.alias(&change.alias.name).await?.is_some() {
            return Err(error.into());
        }
    }
    Ok(())
}

impl Evidence {
    async fn read(aws: &Aws, stack: &str) -> Self {
        let mut evidence = Self::default();
        match aws.stack_template(stack).await {
            Ok(text) => {
                if let Ok(template) = Document::parse_template(text.as_bytes()) {
                    evidence.template = template.to_json();
                }
            }
            Err(error) => evidence.unread = Some(error),
        }
        match aws.stack_removals(stack).await {
            Ok(removals) => evidence.removals = removals,
            Err(error) => evidence.unread = Some(error),
        }
        evidence
    }

    /// The template may be the old one or the new one. Either holds the policy that a removal would follow, except
    /// that a new one can itself remove the resource, by a condition.
    fn fate(&self, id: &str) -> Fate {
        match self.removals.get(id).map(String::as_str) {
            Some("Retain") => return Fate::Kept,
            Some("Delete") => return Fate::Deleted,
            _ => {}
        }
        let resource = &self.template["Resources"][id];
        if resource["Type"] != NATIVE {
            return Fate::Unknown;
        }
        let policy = &resource["DeletionPolicy"];
        if policy.is_null() || policy == "Delete" {
            return Fate::Deleted;
        }
        let retains = policy == "Retain" || policy == "RetainExceptOnCreate";
        if retains && resource["Condition"].is_null() {
            Fate::Kept
        } else {
            Fate::Unknown
        }
    }

    fn doubt(&self) -> String {
        let cause = match &self.unread {
            Some(error) => error.to_string(),
            None => "neither its template nor a change set says so".to_owned(),
        };
        format!(
            "and the backend cannot see that CloudFormation will keep it: {cause}. If an earlier deployment gave that \
             resource DeletionPolicy: Retain, write Adopt: Retained. Otherwise deploy that policy first"
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_alias_counts_as_kept_only_on_evidence() {
        let native = |policy: Value| json!({"Type": NATIVE, "DeletionPolicy": policy});
        let conditional = json!({"Type": NATIVE, "DeletionPolicy": "Retain", "Condition": "Old"});
        let other = json!({"Type": "AWS::SQS::Queue", "DeletionPolicy": "Retain"});
        for (action, resource, fate) in [
            (None, native(json!("Retain")), Fate::Kept),
            (None, native(json!("RetainExceptOnCreate")), Fate::Kept),
            (None, native(json!("Delete")), Fate::Deleted),
            (None, json!({"Type": NATIVE}), Fate::Deleted),
            (None, native(json!({"Ref": "Policy"})), Fate::Unknown),
            (None, conditional.clone(), Fate::Unknown),
            (None, other, Fate::Unknown),
            (None, Value::Null, Fate::Unknown),
            (Some("Retain"), Value::Null, Fate::Kept),
            (Some("Retain"), conditional, Fate::Kept),
            (Some("Delete"), native(json!("Retain")), Fate::Deleted),
        ] {
            let removal = action.map(|action| ("Live".to_owned(), action.to_owned()));
            let evidence = Evidence {
                removals: removal.into_iter().collect(),
                template: json!({"Resources": {"Live": resource}}),
                unread: None,
            };
            assert_eq!(evidence.fate("Live"), fate, "{action:?} {resource}");
        }
    }
}
