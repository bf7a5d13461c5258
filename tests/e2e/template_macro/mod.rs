//! The macro. The emulator has no macros, so these tests run the transforms in CloudFormation's order themselves.

mod deployments;
mod notes;
mod refusals;
mod routing;
mod triggers;

use serde_json::{Value, json};
use testbed::{Testbed, tool};

/// Reads YAML as CloudFormation does, and applies SAM's transform if the template lists it.
const SAM: &str = "
import json, sys, types
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse
template = yaml_parse(sys.argv[1])
if 'Serverless' in str(template.get('Transform')):
    template = transform(template, {}, types.SimpleNamespace(load=dict))
template.pop('Transform', None)
print(json.dumps(template))";

/// What the macro is given.
fn fragment(bed: &Testbed, yaml: &str) -> Value {
    let output = bed
        .emulator()
        .command(tool("ministack", "python"))
        .args(["-c", SAM, yaml])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The processed template, or the macro's reason for refusing it.
async fn run(bed: &Testbed, fragment: &Value, parameters: &Value) -> Result<Value, String> {
    let id = bed.name("request");
    let event = json!({"requestId": id, "fragment": fragment, "params": {}, "templateParameterValues": parameters});
    let answer = bed.invoke("template-macro", &event).await.result;
    assert_eq!(answer["requestId"], id, "{answer}");
    match answer["status"].as_str() {
        Some("success") => Ok(answer["fragment"].clone()),
        _ => Err(answer["errorMessage"].as_str().unwrap().to_owned()),
    }
}

/// Every template that a test transforms is also checked for idempotence.
async fn transform(bed: &Testbed, fragment: &Value, parameters: &Value) -> Value {
    let once = run(bed, fragment, parameters).await.unwrap();
    assert_eq!(
        run(bed, &once, parameters).await.unwrap(),
        once,
        "a second run changed the template"
    );
    once
}

async fn process(bed: &Testbed, yaml: &str) -> Value {
    transform(bed, &fragment(bed, yaml), &json!({})).await
}

/// cfn-lint finds cycles, dangling references, and references to a resource whose condition may not hold.
fn assert_valid(bed: &Testbed, template: &Value) {
    let file = bed.folder().join("processed.json");
    std::fs::write(&file, format!("{template:#}")).unwrap();
    let mut lint = bed.emulator().command(tool("build", "cfn-lint"));
    let output = lint
        .arg(&file)
        .args(["--non-zero-exit-code", "error"])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && !printed.contains("W1001"),
        "{printed}"
    );
}

fn properties<'a>(template: &'a Value, id: &str) -> &'a Value {
    &template["Resources"]
        .get(id)
        .unwrap_or_else(|| panic!("no {id} in {template:#}"))["Properties"]
}

/// A plain function with these properties too.
fn function(mut properties: Value) -> Value {
    properties["Runtime"] = "python3.13".into();
    properties["Handler"] = "index.handler".into();
    properties["Role"] = "arn:aws:iam::123456789012:role/target".into();
    if properties["Code"].is_null() {
        properties["Code"] = json!({"ZipFile": "def handler(event, context): pass"});
    }
    json!({"Type": "AWS::Lambda::Function", "Properties": properties})
}

fn release_of_the_stack() -> Value {
    json!({"Type": "Custom::LambdaRelease", "Properties": {"StackName": {"Ref": "AWS::StackName"}, "Alias": "live"}})
}

fn alias(function: &str, name: &str) -> Value {
    json!({"Type": "Custom::LambdaAlias", "Properties": {"FunctionName": {"Ref": function}, "Name": name}})
}

fn mapping(function: &str) -> Value {
    let queue = "arn:aws:sqs:us-east-1:123456789012:orders";
    json!({"Type": "AWS::Lambda::EventSourceMapping", "Properties": {"FunctionName": {"Ref": function}, "EventSourceArn": queue}})
}
