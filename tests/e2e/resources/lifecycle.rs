//! A stack's life, from creation to deletion.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::{custom, native, template};

#[tokio::test]
async fn each_change_gives_a_version_and_old_versions_keep_their_code_and_outlive_the_stack() {
    let bed = Testbed::start().await;
    let hello = bed
        .function("hello", "return 'one ' + os.environ.get('GREETING', '')")
        .await;
    let stack = bed.stack("app");
    let version = json!({"Fn::GetAtt": ["Version", "Version"]});
    let deploy = async |trigger: &str| {
        let resources = [
            (
                "Version",
                custom(
                    "Version",
                    json!({"FunctionName": hello.name(), "Triggers": trigger}),
                ),
            ),
            (
                "Live",
                custom(
                    "Alias",
                    json!({"FunctionName": hello.name(), "Name": "live", "FunctionVersion": version}),
                ),
            ),
            (
                "Smoke",
                custom(
                    "Invoke",
                    json!({"FunctionName": {"Ref": "Live"}, "Triggers": version}),
                ),
            ),
        ];
        let outputs = [
            ("Ref", "Version"),
            ("Alias", "Live"),
            ("Live", "Live.Version"),
            ("Said", "Smoke.Result"),
        ];
        stack
            .deploy(&template(&resources, &outputs), &[])
            .await
            .unwrap();
        let outputs = stack.outputs().await;
        assert_eq!(
            outputs["Ref"],
            format!("{}:{}", hello.arn(), outputs["Live"])
        );
        assert_eq!(outputs["Alias"], format!("{}:live", hello.arn()));
        assert_eq!(hello.alias("live").await, Some(Alias::on(&outputs["Live"])));
        format!("version {}: {}", outputs["Live"], outputs["Said"])
    };

    assert_eq!(deploy("a").await, "version 1: one ");
    hello
        .set_code("return 'two ' + os.environ.get('GREETING', '')")
        .await;
    assert_eq!(deploy("b").await, "version 2: two ");
    hello.set_environment(&[("GREETING", "hi")]).await;
    assert_eq!(deploy("c").await, "version 3: two hi");
    assert_eq!(deploy("nothing to publish").await, "version 3: two hi");
    assert_eq!(hello.invoke("1", &json!({})).await.result, "one ");

    stack.delete().await.unwrap();
    assert_eq!(hello.versions().await, [1, 2, 3]);
    assert_eq!(hello.alias("live").await, None);
}

#[tokio::test]
async fn a_template_for_the_hand_made_version_resource_works_with_our_token() {
    let bed = Testbed::start().await;
    let hello = bed.function_named(&bed.name("hello"));
    let stack = bed.stack("app");
    for (body, version) in [("return 1", "1"), ("return 2", "2")] {
        let published = custom(
            "Version",
            json!({"FunctionName": {"Ref": "Hello"}, "Nonce": body}),
        );
        let resources = [
            ("Hello", native(&hello, body, "hi")),
            ("Published", published),
        ];
        let outputs = [
            ("Ref", "Published"),
            ("Version", "Published.Version"),
            ("Arn", "Published.FunctionArn"),
        ];
        stack
            .deploy(&template(&resources, &outputs), &[])
            .await
            .unwrap();

        let outputs = stack.outputs().await;
        let arn = format!("{}:{version}", hello.arn());
        assert_eq!(
            [&outputs["Version"], &outputs["Ref"], &outputs["Arn"]],
            [version, &arn, &arn]
        );
    }
    stack.delete().await.unwrap();
}

#[tokio::test]
async fn an_arn_is_called_in_its_region_and_a_name_in_the_backends() {
    let bed = Testbed::start().await;
    let here = bed.function("hello", "return 'here'").await;
    let there = bed
        .in_region("eu-west-1")
        .function("hello", "return 'there'")
        .await;

    for (name, function, result) in [
        (there.arn(), &there, "there"),
        (here.name().to_owned(), &here, "here"),
    ] {
        assert!(function.versions().await.is_empty());
        let version = bed
            .request("version-resource", json!({"FunctionName": name}))
            .send()
            .await
            .succeeded();
        assert_eq!(version.physical_id(), format!("{}:1", function.arn()));
        let alias = bed
            .request(
                "alias-resource",
                json!({"FunctionName": name, "Name": "live"}),
            )
            .send()
            .await
            .succeeded();
        assert_eq!(alias.attribute("VersionArn"), version.physical_id());
        assert_eq!(function.alias("live").await, Some(Alias::on("1")));
        let invoked = bed
            .request("invoke-resource", json!({"FunctionName": name}))
            .send()
            .await
            .succeeded();
        assert_eq!(invoked.attribute("Result"), result);
    }
}
