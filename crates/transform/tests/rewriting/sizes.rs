//! A template that fitted CloudFormation's limits still fits, or is refused in our words.

use serde_json::{Value, json};

use crate::{assert_refused, properties, stack, try_process};

/// Each function has these variables, and `Migrate` invokes the first.
fn application(functions: usize, variables: &Value) -> Value {
    let mut template =
        stack("\n  Migrate: {Type: Custom::LambdaInvoke, Properties: {FunctionName: !Ref G0}}");
    for number in 0..functions {
        template["Resources"][format!("G{number}")] = json!({"Type": "AWS::Lambda::Function", "Properties": {"Environment": {"Variables": variables}}});
    }
    template
}

fn triggers(template: &Value, id: &str) -> Value {
    properties(&try_process(template).unwrap(), id)["Triggers"]["LambdaRelease"].clone()
}

/// Enough references to Parameter Store that eight functions' copies would be too many.
fn from_the_store() -> Value {
    (0..4)
        .map(|number| {
            (
                format!("P{number}"),
                format!("{{{{resolve:ssm:/shop/{number}}}}}"),
            )
        })
        .collect()
}

#[test]
fn copies_that_would_not_fit_become_a_summary_and_an_invocation_keeps_its_own() {
    let variables: Value = (0..40)
        .map(|number| (format!("V{number}"), "x".repeat(100)))
        .collect();
    let large = try_process(&application(150, &variables)).unwrap();
    assert!(large.template.to_string().len() < 750_000);
    assert_eq!(
        properties(&large, "Release")["Triggers"]["LambdaRelease"]["Values"],
        json!([{"Fn::GetAtt": ["FRole", "Arn"]}])
    );
    assert_eq!(
        properties(&large, "Migrate")["Triggers"]["LambdaRelease"],
        triggers(&application(1, &variables), "Migrate")
    );
}

#[test]
fn dynamic_references_are_not_multiplied_past_the_limit() {
    let processed = crate::process(&application(8, &from_the_store()));
    assert_eq!(
        processed.template.to_string().matches("{{resolve").count(),
        32 + 4 + 4
    );
}

#[test]
fn a_summary_changes_with_whatever_changes_a_version_and_holds_no_secret() {
    let summary = |change: &dyn Fn(&mut Value)| {
        let mut variables = from_the_store();
        variables["SECRET"] = json!({"Fn::Sub": "{{resolve:secretsmanager:${Stage}}} ${Password}"});
        variables["CHOICE"] = json!({"Fn::If": ["Prod", {"Fn::ImportValue": "queue"}, "none"]});
        variables["MAPPED"] = json!({"Fn::FindInMap": ["Sizes", {"Ref": "AWS::Region"}, "Size"]});
        let mut template = application(8, &variables);
        template["Parameters"]["Password"] = json!({"Type": "String", "NoEcho": true});
        template["Mappings"] = json!({"Sizes": {"eu-west-1": {"Size": 1}}});
        change(&mut template);
        triggers(&template, "Release")
    };
    let first = summary(&|_| ());
    let choice = json!({"Fn::If": ["Prod", ["yes", {"Fn::ImportValue": "queue"}], ["no"]]});
    for value in [
        json!({"Ref": "Stage"}),
        json!({"Ref": "AWS::Region"}),
        choice,
        json!("{{resolve:ssm:/shop/0}}"),
    ] {
        assert_eq!(
            first["Values"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| **it == value)
                .count(),
            1,
            "{value}"
        );
    }
    assert!(
        !first.to_string().contains("Password") && !first.to_string().contains("secretsmanager")
    );
    assert_ne!(
        first,
        summary(&|it| it["Resources"]["G7"]["Properties"]["Timeout"] = 9.into())
    );
    assert_ne!(
        first,
        summary(&|it| it["Mappings"]["Sizes"]["eu-west-1"]["Size"] = 2.into())
    );
    assert_eq!(
        first,
        summary(&|it| it["Resources"]["G7"]["Properties"]["Tags"] = json!([]))
    );
}

#[test]
fn an_expression_that_reads_a_large_mapping_many_times_is_summarised() {
    let mut parts = vec![json!({"Fn::FindInMap": ["Large", "a", "b"]}); 400];
    parts.push("{{resolve:secretsmanager:database}}".into());
    let mut template = application(1, &json!({"ALL": {"Fn::Join": ["", parts]}}));
    template["Mappings"] = json!({"Large": {"a": {"b": "x".repeat(100_000)}}});
    let summary = triggers(&template, "Release");
    assert!(
        summary["Hash"].is_string() && summary.to_string().len() < 200,
        "{summary}"
    );
}

#[test]
fn what_cannot_fit_is_refused() {
    let mut crowded = stack("");
    let grant =
        json!({"Type": "AWS::Lambda::Permission", "Properties": {"FunctionName": {"Ref": "F"}}});
    (0..250).for_each(|number| crowded["Resources"][format!("P{number}")] = grant.clone());
    assert_refused(&crowded, &["503 resources", "takes 500"]);

    let mut full = stack("");
    full["Description"] = "x".repeat(1024 * 1024 - full.to_string().len() - 20).into();
    assert_refused(&full, &["with what the macro adds", "1 MB"]);
}

#[test]
fn a_summary_repeats_any_lookup_that_is_made_at_deployment() {
    let output = json!({"Fn::GetStackOutput": {"StackName": "layers", "OutputName": "Shared"}});
    let mut variables = from_the_store();
    variables["LAYER"] = json!({"Fn::Join": ["-", ["layer", output]]});
    let summary = triggers(&application(8, &variables), "Release");
    assert!(summary["Values"].as_array().unwrap().contains(&output));
}
