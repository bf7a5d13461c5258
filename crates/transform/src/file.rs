//! A template as its author saved it, for showing what the macro would do.

use manifest::Document;
use serde_json::{Map, Value};

use crate::Refusal;
use crate::expression::{fields, items};

/// Reads plain CloudFormation, in JSON or in YAML with short tags such as `!Ref`.
pub fn read_template(bytes: &[u8]) -> Result<Map<String, Value>, Refusal> {
    let document = Document::parse_template(bytes).map_err(|error| error.to_string())?;
    let mut template = match document.to_json() {
        Value::Object(template) if template.get("Resources").is_some_and(Value::is_object) => {
            template
        }
        _ => {
            return Err(
                "this is not a CloudFormation template: it has no map of Resources".to_owned(),
            );
        }
    };
    let mut resources = fields(&template["Resources"]);
    if let Some((id, _)) = resources.find(|(id, resource)| needs_another_transform(id, resource)) {
        return Err(format!(
            "{id} needs SAM's transform or AWS::LanguageExtensions, which only CloudFormation can run. \
             For a deployed stack, use `lambda-release macro --stack NAME`. Before a deployment, make a change set \
             (`sam deploy --no-execute-changeset`), then run `aws cloudformation get-template --change-set-name ARN \
             --template-stage Processed --query TemplateBody | lambda-release macro -`"
        ));
    }
    drop(resources);
    // CloudFormation drops a transform once it has run. Any other macro is still to run.
    if let Some(transform) = template.get_mut("Transform")
        && items(transform).iter().any(is_ours)
    {
        let others = items(transform).iter().filter(|name| !is_ours(name));
        *transform = others.cloned().collect();
        if items(transform).is_empty() {
            template.shift_remove("Transform");
        }
    }
    Ok(template)
}

/// A file does not say which name its backend gave the macro, so this goes by the default.
fn is_ours(transform: &Value) -> bool {
    let name = transform.as_str().or(transform["Name"].as_str());
    name.is_some_and(|name| name.contains("LambdaRelease"))
}

fn needs_another_transform(id: &str, resource: &Value) -> bool {
    let kind = resource["Type"].as_str().unwrap_or_default();
    id.starts_with("Fn::ForEach::") || kind.starts_with("AWS::Serverless::")
}
