//! The macro's logic, on templates that are written here. tests/e2e/template_macro deploys its output.

mod callers;
mod files;
mod oracle;
mod orders;
mod random_templates;
mod releases;
mod sizes;

use serde_json::{Map, Value, json};
use transform::{MacroBackend, Processed, read_template};

const RELEASE: &str = "
  Release:
    Type: Custom::LambdaRelease
    Properties: {StackName: !Ref AWS::StackName, Alias: live}";

/// A template with the function `F`, which is named `orders`, a release of the whole stack, and these resources.
fn stack(resources: &str) -> Value {
    let text = format!(
        "
Parameters:
  Stage: {{Type: String, Default: prod}}
Conditions:
  Prod: !Equals [!Ref Stage, prod]
Resources:
  FRole: {{Type: AWS::IAM::Role}}
  F:
    Type: AWS::Lambda::Function
    Properties: {{FunctionName: orders, Role: !GetAtt FRole.Arn}}{RELEASE}{resources}"
    );
    read_template(text.as_bytes()).unwrap().into()
}

/// The template, with one more property on its release.
fn with(mut template: Value, key: &str, value: Value) -> Value {
    template["Resources"]["Release"]["Properties"][key] = value;
    template
}

fn try_process(template: &Value) -> Result<Processed, String> {
    let backend = MacroBackend::from_stack_id(
        "arn:aws:cloudformation:eu-west-1:111111111111:stack/backend/1",
    )
    .unwrap();
    transform::process(
        template.as_object().unwrap().clone(),
        Map::new(),
        &backend,
        "run-1",
    )
}

/// Every template that a test processes is also checked for cycles, and for being left alone by a second run.
#[track_caller]
fn process(template: &Value) -> Processed {
    let once = try_process(template).unwrap();
    let twice = try_process(&once.template).unwrap();
    assert!(
        twice.template == once.template,
        "a second run changed {:#} to {:#}",
        once.template,
        twice.template
    );
    oracle::assert_no_cycle(&once.template);
    once
}

#[track_caller]
fn assert_refused(template: &Value, words: &[&str]) {
    let reason = try_process(template).err().expect("a refusal");
    assert!(words.iter().all(|word| reason.contains(word)), "{reason}");
}

#[track_caller]
fn properties<'a>(processed: &'a Processed, id: &str) -> &'a Value {
    &processed.template["Resources"]
        .get(id)
        .unwrap_or_else(|| panic!("no {id} in {:#}", processed.template))["Properties"]
}

fn waits(processed: &Processed, id: &str, first: &str) -> bool {
    oracle::World::new(&processed.template, &["Prod"]).waits(id, first)
}

fn left(processed: &Processed) -> Vec<&str> {
    processed
        .left
        .iter()
        .map(|call| call.caller.as_str())
        .collect()
}

/// All that the release is told to warn of.
fn notes(processed: &Processed) -> String {
    properties(processed, "Release")["MacroNotes"].to_string()
}

fn live() -> Value {
    json!({"Fn::Sub": "${F.Arn}:live"})
}
