//! What the backend and the command line make of the macro's findings.

use serde_json::{Value, json};
use testbed::{Alias, Testbed};

use super::{function, release_of_the_stack, transform};

async fn warnings(bed: &Testbed, release: &str) -> String {
    bed.cli(&["show", release, "--json"])
        .run()
        .await
        .succeeded()
        .json()["Warnings"]
        .to_string()
}

#[tokio::test]
async fn a_caller_left_on_latest_is_named_by_the_release_and_by_the_command() {
    let bed = Testbed::start().await;
    let holder = json!({"Name": bed.name("holder"), "Type": "String", "Value": {"Fn::GetAtt": ["F", "Arn"]}});
    let template = json!({
        "Resources": {
            "F": function(json!({})), "Release": release_of_the_stack(),
            "Holder": {"Type": "AWS::SSM::Parameter", "Properties": holder},
        },
        "Outputs": {"Id": {"Value": {"Fn::GetAtt": ["Release", "ReleaseId"]}}},
    });
    let (stack, processed) = (
        bed.stack("app"),
        transform(&bed, &template, &json!({})).await,
    );
    stack.deploy(&processed.to_string(), &[]).await.unwrap();
    assert!(
        warnings(&bed, &stack.output("Id").await)
            .await
            .contains("Holder (calls F)")
    );

    let shown = bed
        .cli(&["macro", "--stack", stack.name()])
        .run()
        .await
        .succeeded();
    assert!(
        shown
            .stderr
            .lines()
            .any(|line| line.starts_with("Holder") && line.ends_with("left on $LATEST"))
    );
    assert_eq!(shown.json(), processed);
}

#[tokio::test]
async fn a_release_whose_only_function_has_a_false_condition_succeeds() {
    let bed = Testbed::start().await;
    let mut optional = function(json!({}));
    optional["Condition"] = "Never".into();
    let template = json!({
        "Conditions": {"Never": {"Fn::Equals": ["a", "b"]}},
        "Resources": {"F": optional, "Release": release_of_the_stack()},
    });
    let stack = bed.stack("app");
    stack
        .deploy(
            &transform(&bed, &template, &json!({})).await.to_string(),
            &[],
        )
        .await
        .unwrap();
    assert!(bed.calls_to("lambda:PublishVersion").is_empty());
    stack.delete().await.unwrap();
}

#[tokio::test]
async fn new_notes_release_nothing_and_drop_no_helper_that_is_released_already() {
    let bed = Testbed::start().await;
    let (old, new) = (
        bed.function("old", "return 1").await,
        bed.function("new", "return 1").await,
    );
    let mut properties = json!({"Alias": "live", "Functions": {"Old": old.name()}});
    let create = bed.request("release-resource", properties.clone());
    let created = create.send().await.succeeded();

    old.set_code("return 2").await;
    properties["MacroNotes"] =
        json!({"Helpers": ["Old", "New"], "Gaps": ["a known gap"], "Warnings": ["a caller"]});
    let upgrade = create.update(&created, properties.clone());
    let upgraded = upgrade.send().await.succeeded();
    assert_eq!(
        (&upgraded.0["Data"], old.alias("live").await),
        (&created.0["Data"], Some(Alias::on("1")))
    );

    properties["Functions"]["New"] = Value::from(new.name());
    let updated = upgrade
        .update(&upgraded, properties)
        .send()
        .await
        .succeeded();
    assert_eq!(
        (old.alias("live").await, new.alias("live").await),
        (Some(Alias::on("2")), None)
    );
    assert_eq!(
        warnings(&bed, updated.attribute("ReleaseId")).await,
        r#"["a caller"]"#
    );
}

#[tokio::test]
async fn a_gap_is_named_for_a_new_alias_and_not_for_one_that_is_adopted() {
    let bed = Testbed::start().await;
    for (name, adopt, is_named) in [("new", "false", true), ("adopted", "true", false)] {
        let function = bed.function(name, "return 1").await;
        let properties = json!({
            "Alias": "live",
            "Functions": function.name(),
            "Adopt": adopt,
            "MacroNotes": {"Gaps": ["Their calls can fail."]},
        });
        let reply = bed
            .request("release-resource", properties)
            .send()
            .await
            .succeeded();
        let said = warnings(&bed, reply.attribute("ReleaseId")).await;
        assert_eq!(said.contains("calls can fail"), is_named, "{name}: {said}");
    }
}
