//! Who may call a function: its permissions, and the event source mappings of its Region.

use serde_json::Value;

use crate::{Function, Result};

/// A statement of a resource policy that lets someone invoke.
pub struct Grant {
    pub statement: String,
    pub principal: String,
    action: Value,
    condition: Value,
}

pub struct Mapping {
    /// The queue or stream, or else the mapping's id.
    pub source: String,
    /// With the qualifier that the mapping names, if any.
    pub function_arn: String,
    /// One that is being made, changed or enabled counts too.
    pub is_enabled: bool,
}

impl Grant {
    /// Whether the two admit the same caller.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.principal == other.principal
            && self.action == other.action
            && self.condition == other.condition
    }

    /// The rule, API, bucket or topic that it is limited to.
    pub fn source_arn(&self) -> Option<&str> {
        self.condition_on("aws:SourceArn")
    }

    pub fn is_for_url(&self) -> bool {
        texts(&self.action) == ["lambda:InvokeFunctionUrl"]
            || self.condition_on("lambda:InvokedViaFunctionUrl").is_some()
    }

    /// The first value of a condition key, under any operator. IAM ignores a key's letter case.
    fn condition_on(&self, key: &str) -> Option<&str> {
        let operators = self.condition.as_object()?.values();
        let mut tests = operators.filter_map(Value::as_object).flatten();
        let (_, value) = tests.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
        texts(value).first().copied()
    }
}

impl Function {
    /// The grants on exactly this version or alias, or with no qualifier on the function.
    pub async fn grants(&self, qualifier: Option<&str>) -> Result<Vec<Grant>> {
        let Some(policy) = self.policy(qualifier).await? else {
            return Ok(Vec::new());
        };
        let arn = match qualifier {
            Some(qualifier) => format!("{}:{qualifier}", self.arn()),
            None => self.arn().to_owned(),
        };
        let policy: Value = serde_json::from_str(&policy).unwrap_or_default();
        let statements = policy["Statement"].as_array().into_iter().flatten();
        let grants = statements
            .filter(|statement| lets_invoke(statement, &arn))
            .map(|statement| Grant {
                statement: texts(&statement["Sid"]).concat(),
                principal: texts(&statement["Principal"]).join(", "),
                action: statement["Action"].clone(),
                condition: statement["Condition"].clone(),
            });
        Ok(grants.collect())
    }

    /// The mappings of every function in this one's account and Region.
    pub async fn mappings_of_its_region(&self) -> Result<Vec<Mapping>> {
        let request = self.client.list_event_source_mappings();
        let send = |marker| request.clone().set_marker(marker).send();
        let action = "lambda:ListEventSourceMappings";
        let doing = "list the event source mappings";
        let pages = self.list(action, doing, send).await?;
        let mut mappings = Vec::new();
        for mapping in pages.iter().flat_map(|page| page.event_source_mappings()) {
            let source = mapping.event_source_arn().or(mapping.uuid());
            let is_off = matches!(mapping.state(), Some("Disabled" | "Disabling" | "Deleting"));
            mappings.push(Mapping {
                source: source.unwrap_or_default().to_owned(),
                function_arn: mapping.function_arn().unwrap_or_default().to_owned(),
                is_enabled: !is_off,
            });
        }
        Ok(mappings)
    }
}

fn lets_invoke(statement: &Value, arn: &str) -> bool {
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
