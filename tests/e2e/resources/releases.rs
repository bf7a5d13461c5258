//! Custom::LambdaRelease's attributes, and the worker's metric.

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use testbed::{Alias, Testbed, eventually};

use super::{custom, lambda_writes, live, native, template};

#[tokio::test]
async fn attributes_default_to_every_version_and_can_be_chosen() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let billing = bed.function("billing", "return 1").await;
    billing.publish_many(2).await;
    let mut properties =
        json!({"Alias": "live", "Functions": {"Orders": orders.name(), "Billing": billing.name()}});
    let create = bed.request("release-resource", properties.clone());
    let created = create.send().await.succeeded();
    let id = created.attribute("ReleaseId");
    assert_eq!(
        created.0["Data"],
        json!({"ReleaseId": id, "Orders.Version": "1", "Billing.Version": "2"})
    );
    assert!(bed.executions()[0].ends_with(id));

    properties["Attributes"] = json!(["Orders.AliasArn", "Billing.VersionArn"]);
    let updated = create.update(&created, properties).send().await.succeeded();
    let expected = json!({
        "ReleaseId": updated.attribute("ReleaseId"),
        "Orders.AliasArn": format!("{}:live", orders.arn()), "Billing.VersionArn": format!("{}:2", billing.arn()),
    });
    assert_eq!(updated.0["Data"], expected);
}

#[tokio::test]
async fn an_attribute_of_no_function_in_the_stack_is_refused_before_any_write() {
    let bed = Testbed::start().await;
    let hello = bed.function_named(&bed.name("hello"));
    let stack = bed.stack("app");
    stack
        .deploy(
            &template(&[("Hello", native(&hello, "return 1", "hi"))], &[]),
            &[],
        )
        .await
        .unwrap();
    let release =
        |attribute| json!({"Alias": "live", "StackName": stack.name(), "Attributes": attribute});
    bed.request("release-resource", release("Helo.Version"))
        .send()
        .await
        .failed_with(&["Helo.Version"]);
    assert!(lambda_writes(&bed).is_empty());

    let reader = bed.stack("reader");
    let resources = [("Release", custom("Release", release("Hello.Version")))];
    reader
        .deploy(
            &template(&resources, &[("Version", "Release.Hello.Version")]),
            &[],
        )
        .await
        .unwrap();
    assert_eq!(reader.output("Version").await, "1");
}

#[tokio::test]
async fn two_hundred_functions_need_a_short_list_of_attributes() {
    let bed = Testbed::start().await;
    let create = async |index| bed.function(&format!("f{index}"), "return 1").await;
    let functions: Vec<_> = stream::iter(0..200)
        .map(create)
        .buffered(20)
        .collect()
        .await;
    let keyed = functions
        .iter()
        .enumerate()
        .map(|(index, function)| (format!("Function{index}"), json!(function.name())));
    let mut properties = json!({"Alias": "live", "Functions": keyed.collect::<Value>()});

    bed.request("release-resource", properties.clone())
        .send()
        .await
        .failed_with(&["4096", "Add Attributes"]);
    assert!(lambda_writes(&bed).is_empty());

    properties["Attributes"] = json!(["Function199.Version"]);
    let reply = bed
        .request("release-resource", properties)
        .send()
        .await
        .succeeded();
    assert_eq!(reply.attribute("Function199.Version"), "1");
    for function in &functions {
        assert_eq!(function.alias("live").await, Some(Alias::on("1")));
    }
}

#[tokio::test]
async fn a_strategy_longer_than_service_timeout_is_refused_before_any_write() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = live(
        &hello,
        json!({"Strategy": "Canary10Percent10Minutes", "ServiceTimeout": 300}),
    );
    bed.request("alias-resource", properties)
        .send()
        .await
        .failed_with(&["ServiceTimeout"]);
    assert!(lambda_writes(&bed).is_empty());
}

#[tokio::test]
async fn each_ending_is_logged_as_an_embedded_metric() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    bed.request("alias-resource", live(&hello, json!({})))
        .send()
        .await
        .succeeded();
    bed.request(
        "alias-resource",
        live(&hello, json!({"FunctionVersion": 7})),
    )
    .send()
    .await
    .failed_with(&["7"]);

    let lines = eventually("two metrics", async || {
        let logs = bed.logs();
        let lines = logs
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Some(
            lines
                .filter(|line| line["_aws"].is_object())
                .collect::<Vec<_>>(),
        )
        .filter(|lines| lines.len() >= 2)
    })
    .await;
    let counts: Vec<_> = lines
        .iter()
        .map(|line| json!([line["Released"], line["RolledBack"], line["Stuck"]]))
        .collect();
    assert_eq!(counts, [json!([1, 0, 0]), json!([0, 1, 0])]);
    let directive = &lines[0]["_aws"]["CloudWatchMetrics"][0];
    assert_eq!(
        json!([directive["Namespace"], directive["Dimensions"]]),
        json!(["LambdaRelease", [["Backend"]]])
    );
    assert_eq!(lines[0]["Backend"], bed.backend().name());
}

#[tokio::test]
async fn the_macros_mark_of_each_deployment_changes_the_release_id_only_if_an_alias_moves() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let marked = |run: &str| json!({"Alias": "live", "Functions": hello.name(), "Triggers": {"LambdaReleaseRun": run}});
    let create = bed.request("release-resource", marked("first"));
    let created = create.send().await.succeeded();
    let update = create.update(&created, marked("second"));
    let idle = update.send().await.succeeded();
    assert_eq!(idle.attribute("ReleaseId"), created.attribute("ReleaseId"));

    hello.set_environment(&[("PASSWORD", "new")]).await;
    let moved = update
        .update(&idle, marked("third"))
        .send()
        .await
        .succeeded();
    assert_ne!(moved.attribute("ReleaseId"), created.attribute("ReleaseId"));
    assert_eq!(hello.alias("live").await, Some(Alias::on("2")));
}
