//! Functions with tenant isolation, on Managed Instances or with a KMS key of their own, through the binaries.

use serde_json::json;
use testbed::{Alias, Testbed};

#[tokio::test]
async fn an_invocation_and_a_hook_name_their_tenant() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 'done'").await;
    orders.switch(|it| it.tenant_isolation = true);
    let invoke = |tenant| bed.request("invoke-resource", json!({"FunctionName": orders.name(), "TenantId": tenant}));
    bed.request("invoke-resource", json!({"FunctionName": orders.name()})).send().await.failed_with(&["tenancy"]);
    invoke("blue?").send().await.failed_with(&["TenantId", "1 to 256 letters"]);
    assert_eq!(invoke("blue").send().await.succeeded().attribute("Result"), "done");

    let hook = json!({"Function": "Orders", "TenantId": "green"});
    let release = json!({"Alias": "live", "Functions": {"Orders": orders.name()}, "BeforeTraffic": hook});
    bed.request("release-resource", release).send().await.succeeded();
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
    assert_eq!(bed.request("invoke-resource", properties).send().await.succeeded().attribute("Result"), "done");
    assert_eq!((bed.calls_to("lambda:InvokeFunction")[0].status, orders.runs().len()), (Some(400), 1));
}

#[tokio::test]
async fn a_plan_expects_a_new_version_when_hidden_variables_have_changed() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    orders.set_alias("live", Alias::on(&orders.publish().await)).await;
    orders.set_environment(&[("COLOUR", "green")]).await;
    orders.switch(|it| it.environment_hidden = true);
    let file = bed.file("release.json", json!({"Alias": "live", "Functions": orders.name()}).to_string());
    assert_eq!(bed.cli(&["plan", &file, "--json"]).run().await.succeeded().json()["Aliases"][0]["Publishes"], true);
}
