//! What a release is given: its functions, its attributes and the macro's notes.

use manifest::Document;
use serde_json::{Value, json};

use crate::oracle::World;
use crate::{process, properties, stack, with};

/// The keys that the backend would release, with no condition holding.
fn released(template: &Value) -> Vec<String> {
    let processed = process(template);
    let world = World::new(&processed.template, &[]);
    let document = Document::from_properties(&world.resources["Release"]["Properties"]);
    let manifest = manifest::read_release(&document).unwrap();
    manifest
        .selection
        .functions
        .into_iter()
        .map(|entry| entry.key)
        .collect()
}

#[test]
fn a_release_whose_functions_all_have_a_false_condition_is_valid_and_empty() {
    let mut template = stack("");
    template["Resources"]["F"]["Condition"] = "Prod".into();
    assert!(released(&with(template, "BeforeTraffic", json!({"Function": "F"}))).is_empty());
}

#[test]
fn exclude_takes_patterns() {
    let template =
        stack("\n  JobA: {Type: AWS::Lambda::Function}\n  JobB: {Type: AWS::Lambda::Function}");
    assert_eq!(released(&with(template, "Exclude", json!("Job*"))), ["F"]);
}

#[test]
fn a_framework_s_helper_is_marked_unless_the_release_names_it() {
    let helper = "CustomS3AutoDeleteObjectsCustomResourceProviderHandler9D90184F";
    let template = stack(&format!(
        "
  {helper}: {{Type: AWS::Lambda::Function}}
  Emptier: {{Type: Custom::S3AutoDeleteObjects, Properties: {{ServiceToken: !GetAtt {helper}.Arn}}}}"
    ));
    let processed = process(&with(template.clone(), "RouteEvents", json!("all")));
    assert_eq!(
        properties(&processed, "Release")["MacroNotes"],
        json!({"Helpers": [helper]})
    );
    // A stack that releases it already must go on doing so.
    assert_eq!(released(&template), ["F", helper]);

    let processed = process(&with(template, "AfterTraffic", json!({"Function": helper})));
    assert!(
        properties(&processed, "Release")["MacroNotes"]
            .get("Helpers")
            .is_none()
    );
}

#[test]
fn the_attributes_that_the_template_reads_are_listed() {
    let listed = |written: Value, read: Value| {
        let mut template = stack("\n  G: {Type: AWS::Lambda::Function, Condition: Prod}");
        template["Outputs"] = json!({"Out": {"Value": read}});
        let template = if written.is_null() {
            template
        } else {
            with(template, "attributes", written)
        };
        let processed = process(&template);
        let release = properties(&processed, "Release");
        release
            .get("attributes")
            .unwrap_or(&release["Attributes"])
            .clone()
    };
    let version = json!({"Fn::GetAtt": ["Release", "F.Version"]});
    assert_eq!(
        listed(json!("F.AliasArn"), version.clone()),
        json!(["F.AliasArn", "F.Version"])
    );
    assert_eq!(listed(json!("F.Version"), version.clone()), "F.Version");
    assert_eq!(listed(Value::Null, version), Value::Null);
    assert_eq!(
        listed(
            Value::Null,
            json!({"Fn::Sub": "${Release.F.Version} ${Release.G.AliasArn} ${Release.ReleaseId}"})
        ),
        json!(["F.Version", {"Fn::If": ["Prod", "G.AliasArn", {"Ref": "AWS::NoValue"}]}])
    );
}

#[test]
fn a_no_echo_parameter_updates_the_release_at_each_deployment_and_never_an_invocation() {
    let mut template =
        stack("\n  Seed: {Type: Custom::LambdaInvoke, Properties: {FunctionName: !Ref F}}");
    let run_of = |template: &serde_json::Value, id| {
        properties(&process(template), id)["Triggers"]["LambdaReleaseRun"].clone()
    };
    template["Parameters"]["Password"] = json!({"Type": "String", "NoEcho": "true"});
    assert!(run_of(&template, "Release").is_null());
    template["Resources"]["F"]["Properties"]["Environment"] =
        json!({"Variables": {"URL": {"Fn::Sub": "db://${Password}"}}});
    assert_eq!(run_of(&template, "Release"), "run-1");
    assert!(run_of(&template, "Seed").is_null());
}

#[test]
fn any_value_that_a_trigger_cannot_carry_updates_the_release_at_each_deployment() {
    let long = format!("{} {{{{resolve:ssm:/url}}}}", "x".repeat(600));
    for (value, is_marked) in [
        (json!({"Fn::GetAtt": ["Client", "ClientSecret"]}), true),
        (json!({"Fn::Sub": "id:${Client.ClientSecret}"}), true),
        (json!(long), true),
        (
            json!({"Fn::Join": [":", ["{{resolve:ssm:/user}}", "{{resolve:secretsmanager:db}}"]]}),
            true,
        ),
        (json!("{{resolve:ssm:/url}}"), false),
        (json!("{{resolve:secretsmanager:db}}"), false),
    ] {
        let mut template = stack("\n  Client: {Type: AWS::Cognito::UserPoolClient}");
        template["Resources"]["F"]["Properties"]["Environment"] =
            json!({"Variables": {"A": value}});
        let processed = process(&template);
        let run = &properties(&processed, "Release")["Triggers"]["LambdaReleaseRun"];
        assert_eq!(run == "run-1", is_marked, "{value}");
    }
}

#[test]
fn a_function_from_elsewhere_is_followed_through_its_nested_stack_or_draws_a_warning() {
    let child =
        "\n  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}";
    let with_properties = |properties: Value| {
        let mut template = stack(child);
        template["Resources"]["Release"]["Properties"] = properties;
        process(&with(template, "Alias", json!("live")))
    };
    let nested =
        with_properties(json!({"Functions": {"A": {"Fn::GetAtt": ["Child", "Outputs.Arn"]}}}));
    let triggers = &properties(&nested, "Release")["Triggers"]["LambdaRelease"];
    assert_eq!(triggers["Child"]["TemplateURL"], "child.yaml");
    assert!(nested.warnings.is_empty());

    for (written, warns) in [
        (json!({"Functions": ["billing"]}), true),
        (
            json!({"Functions": {"F": {"Ref": "F"}, "B": {"Fn::ImportValue": "billing"}}}),
            true,
        ),
        (json!({"StackName": "shop"}), true),
        (json!({"Functions": ["orders"]}), false),
        (
            json!({"Functions": ["billing"], "Triggers": {"Build": "7"}}),
            false,
        ),
        (
            json!({"Functions": ["billing"], "FromAlias": "staging"}),
            false,
        ),
        (json!({"Functions": {"billing": {"Version": 7}}}), false),
    ] {
        let warnings = with_properties(written.clone()).warnings.concat();
        assert_eq!(warnings.contains("starts no release"), warns, "{written}");
    }
}
