//! The emulator has no macros, so this test plays CloudFormation's part between `osls package` and the stack.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use testbed::{Testbed, tool};

use super::{assert_live, canaries, copy, edit};
use crate::installing::run;

/// Does what `osls deploy` would, and returns the template that the macro made.
async fn deploy(bed: &Testbed, app: &Path) -> (Value, Result<(), String>) {
    let mut osls = bed.emulator().command(tool("serverless", "osls"));
    osls.current_dir(app).envs([
        ("SLS_TELEMETRY_DISABLED", "1"),
        ("SLS_NOTIFICATIONS_MODE", "off"),
    ]);
    run(osls.args(["package", "--region", bed.region()]));
    let read = |name: &str| fs::read(app.join(".serverless").join(name)).unwrap();
    let stack = bed.stack("shop-dev");
    if stack.status().await == "DELETE_COMPLETE" {
        let first = String::from_utf8(read("cloudformation-template-create-stack.json")).unwrap();
        stack.deploy(&first, &[]).await.unwrap();
    }

    let mut fragment: Value =
        serde_json::from_slice(&read("cloudformation-template-update-stack.json")).unwrap();
    let key = fragment["Resources"]["OrdersLambdaFunction"]["Properties"]["Code"]["S3Key"]
        .as_str()
        .unwrap();
    let upload = bed
        .s3()
        .put_object()
        .bucket(stack.physical_id("ServerlessDeploymentBucket").await)
        .key(key);
    upload
        .body(read(&format!("{}.zip", bed.name("shop"))).into())
        .send()
        .await
        .unwrap();

    assert_eq!(
        fragment.as_object_mut().unwrap().remove("Transform"),
        Some(json!(["LambdaRelease"]))
    );
    let event = json!({"requestId": bed.name("request"), "fragment": fragment, "templateParameterValues": {}});
    let answer = bed.invoke("template-macro", &event).await.result;
    assert_eq!(answer["status"], "success", "{answer}");
    (
        answer["fragment"].clone(),
        stack.deploy(&answer["fragment"].to_string(), &[]).await,
    )
}

#[tokio::test]
#[ignore = "installs and runs osls: `cargo xtask test --slow`"]
async fn slow_the_serverless_recipe_releases_each_change_and_fails_on_a_bad_one() {
    let bed = Testbed::start().await;
    let outside = tempfile::tempdir().unwrap();
    let app = copy("serverless", outside.path());
    let settings = app.join("serverless.yml");
    edit(
        &settings,
        "service: shop",
        &format!("service: {}", bed.name("shop")),
    );
    edit(&settings, "5Minutes", "1Second");
    let orders = bed.function_named(&bed.name("shop-dev-orders"));

    let (template, outcome) = deploy(&bed, &app).await;
    outcome.unwrap();
    assert_live(&orders, "1", "Hello, world").await;
    let resources = template["Resources"].as_object().unwrap();
    for kind in [
        "AWS::ApiGatewayV2::Integration",
        "AWS::Events::Rule",
        "AWS::Lambda::Permission",
    ] {
        let callers: Vec<_> = resources.values().filter(|it| it["Type"] == kind).collect();
        let is_rerouted = |it: &&Value| it["Properties"].to_string().contains("live");
        assert!(
            !callers.is_empty() && callers.iter().all(is_rerouted),
            "{callers:#?}"
        );
    }

    let packaged = app.join(".serverless/cloudformation-template-update-stack.json");
    let previewed = bed
        .cli(&["macro", packaged.to_str().unwrap()])
        .run()
        .await
        .succeeded();
    assert!(
        previewed.stderr.contains("rerouted to the alias") && !previewed.stderr.contains("$LATEST"),
        "{previewed:?}"
    );

    // By default the framework publishes versions too, and the release must come after that.
    edit(
        &settings,
        "versionFunctions: false",
        "versionFunctions: true",
    );
    edit(&app.join("index.js"), "world", "shop");
    let (template, outcome) = deploy(&bed, &app).await;
    outcome.unwrap();
    assert!(
        template["Resources"]["Release"]["DependsOn"]
            .to_string()
            .contains("OrdersLambdaVersion")
    );
    assert_live(&orders, "2", "Hello, shop").await;
    assert_eq!(canaries(&bed), 1);

    edit(&app.join("index.js"), "200", "500");
    let reason = deploy(&bed, &app).await.1.unwrap_err();
    assert!(reason.contains("not what Expect wants"), "{reason}");
    assert_live(&orders, "2", "Hello, shop").await;
}
