//! Functions that are durable, keep tenants apart, run on Managed Instances or have a KMS key, through the binaries.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, Testbed};

use crate::releases::changed;

#[tokio::test]
async fn an_invocation_and_a_hook_name_their_tenant() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 'done'").await;
    orders.switch(|it| it.tenant_isolation = true);
    let invoke = |tenant| {
        bed.request(
            "invoke-resource",
            json!({"FunctionName": orders.name(), "TenantId": tenant}),
        )
    };
    bed.request("invoke-resource", json!({"FunctionName": orders.name()}))
        .send()
        .await
        .failed_with(&["tenancy"]);
    invoke("blue?")
        .send()
        .await
        .failed_with(&["TenantId", "1 to 256 letters"]);
    assert_eq!(
        invoke("blue").send().await.succeeded().attribute("Result"),
        "done"
    );

    let hook = json!({"Function": "Orders", "TenantId": "green"});
    let release =
        json!({"Alias": "live", "Functions": {"Orders": orders.name()}, "BeforeTraffic": hook});
    bed.request("release-resource", release)
        .send()
        .await
        .succeeded();
    let calls = bed.calls_to("lambda:InvokeFunction");
    assert_eq!(
        Vec::from_iter(calls.iter().map(|it| it.header("x-amz-tenant-id"))),
        [None, Some("blue"), Some("green")]
    );
}

#[tokio::test]
async fn a_function_on_managed_instances_can_be_invoked() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 'done'").await;
    orders.switch(|it| it.managed_instances = true);
    let properties = json!({"FunctionName": orders.name(), "Qualifier": orders.publish().await});
    assert_eq!(
        bed.request("invoke-resource", properties)
            .send()
            .await
            .succeeded()
            .attribute("Result"),
        "done"
    );
    assert_eq!(
        (
            bed.calls_to("lambda:InvokeFunction")[0].status,
            orders.runs().len()
        ),
        (Some(400), 1)
    );
}

#[tokio::test]
async fn a_plan_expects_a_new_version_when_hidden_variables_have_changed() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    orders
        .set_alias("live", Alias::on(&orders.publish().await))
        .await;
    orders.set_environment(&[("COLOUR", "green")]).await;
    orders.switch(|it| it.environment_hidden = true);
    let file = bed.file(
        "release.json",
        json!({"Alias": "live", "Functions": orders.name()}).to_string(),
    );
    assert_eq!(
        bed.cli(&["plan", &file, "--json"])
            .run()
            .await
            .succeeded()
            .json()["Aliases"][0]["Publishes"],
        true
    );
}

#[tokio::test]
async fn a_release_on_managed_instances_carries_the_scaling_over() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    orders.switch(|it| it.managed_instances = true);
    orders.scale("1", 40, 90);
    bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": orders.name()}),
    )
    .send()
    .await
    .succeeded();
    assert_eq!(
        (orders.scaling("2"), orders.alias("live").await),
        ([Some(40), Some(90)], Some(Alias::on("2")))
    );
}

#[tokio::test]
async fn a_version_with_a_running_durable_execution_is_never_deleted() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    orders.switch(|it| {
        (it.durable_timeout, it.running_executions) =
            (Some(Duration::from_secs(60)), ["1".to_owned()].into())
    });
    let create = bed.request(
        "version-resource",
        json!({"FunctionName": orders.name(), "VersionDeletionPolicy": "Delete"}),
    );
    create
        .delete(&create.send().await.succeeded())
        .send()
        .await
        .succeeded();
    orders.publish_many(2).await;

    let file = bed.file(
        "release.json",
        json!({"Alias": "live", "Functions": orders.name(), "KeepVersions": 1}).to_string(),
    );
    assert_eq!(
        bed.cli(&["plan", &file, "--json"])
            .run()
            .await
            .succeeded()
            .json()["Aliases"][0]["Prunes"],
        json!([2])
    );
    bed.cli(&["apply", &file]).run().await.succeeded();
    assert_eq!(orders.versions().await, [1, 3]);
}

#[tokio::test]
async fn alarms_are_read_in_a_region_that_has_no_log_alarms() {
    let bed = Testbed::start().await;
    let (orders, errors) = (changed(&bed, "orders").await, bed.alarm("errors").await);
    bed.reject_log_alarms();
    let release = |alarm: &str| {
        bed.request(
            "release-resource",
            json!({"Alias": "live", "Functions": orders.name(), "Alarms": alarm}),
        )
    };
    release("misspelt")
        .send()
        .await
        .failed_with(&["alarm misspelt was not found"]);
    assert!(
        bed.calls_to("cloudwatch:DescribeAlarms")
            .iter()
            .any(|call| call.status == Some(400))
    );
    release(errors.name()).send().await.succeeded();
}
