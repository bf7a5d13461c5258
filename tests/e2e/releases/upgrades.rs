//! A newer backend takes over what an older one began.

use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use serde_json::{Value, json};
use testbed::Testbed;

use super::{all_on, live, manifest, reach_ten_percent, shop};

fn traffic(hook: &str) -> Value {
    json!({"Steps": {"Weight": 10, "Wait": 1}, "AfterTraffic": {"FunctionName": hook}})
}

#[tokio::test]
async fn a_release_survives_an_upgrade_of_the_backend_in_mid_canary() {
    let mut bed = Testbed::start().await;
    bed.deploy_backend(&[]).await;
    let (shop, smoke) = tokio::join!(shop(&bed), bed.function("smoke", "return 'ok'"));
    // Refusing the worker its lease keeps the canary where it is, however long the upgrade takes.
    let lease = bed
        .on("dynamodb:GetItem")
        .by("release-worker")
        .when(|call| call.body["Key"]["sk"]["S"] == "lease");
    let pause = lease.skip(1).always().deny();
    let event = bed
        .request("release-resource", manifest(&shop, traffic(smoke.name())))
        .event;
    bed.invoke_later("release-resource", &event).await;
    reach_ten_percent(&shop).await;

    bed.deploy_backend(&[
        ("ExternalId", "changes-every-function"),
        ("WorkerConcurrency", "5"),
    ])
    .await;
    reach_ten_percent(&shop).await;
    pause.lift();

    testbed::eventually("the reply", async || bed.replies().pop())
        .await
        .succeeded();
    assert_eq!(
        (live(&shop).await, smoke.runs().len()),
        (all_on("2", &shop), 1)
    );
}

/// The simulator's fixtures hold every other kind of item. Like them, these two are never edited.
const CALLER: &str = include_str!("format-1-caller.json");
const REQUESTS: &str = include_str!("format-1-requests.json");

#[tokio::test]
async fn what_a_resource_stored_in_format_1_still_gives_its_reply() {
    let bed = Testbed::start().await;
    let (shop, smoke) = tokio::join!(shop(&bed), bed.function("smoke", "return 'ok'"));
    let hook = bed.on("lambda:InvokeFunction").hold();
    let request = bed.request("release-resource", manifest(&shop, traffic(smoke.name())));
    request.deliver_later().await;
    hook.fired().await;
    let id = bed.executions()[0].rsplit(':').next().unwrap().to_owned();
    let field = |name: &str| request.event[name].as_str().unwrap();
    let store = async |pk: String, sk: &str, fixture: &str| {
        let fields = ["StackId", "LogicalResourceId", "RequestId", "ResponseURL"];
        let body = fields
            .iter()
            .fold(fixture.replace("{Release}", &id), |body, name| {
                body.replace(&format!("{{{name}}}"), field(name))
            });
        let put = bed
            .dynamodb()
            .put_item()
            .table_name(bed.backend().output("JournalTable"));
        let put = put
            .item("pk", S(pk))
            .item("sk", S(sk.to_owned()))
            .item("rev", S("old".to_owned()));
        put.item("format", N("1".to_owned()))
            .item("body", S(body))
            .send()
            .await
            .unwrap();
    };

    let todays = bed
        .dynamodb()
        .delete_item()
        .table_name(bed.backend().output("JournalTable"));
    todays
        .key("pk", S(format!("reply#{id}")))
        .key("sk", S("caller".to_owned()))
        .send()
        .await
        .unwrap();
    store(format!("release#{id}"), "caller", CALLER).await;
    hook.lift();
    let reply = request.reply().await.succeeded();
    assert_eq!(
        (reply.physical_id(), reply.attribute("Billing.Version")),
        ("promised-in-format-1", "2")
    );

    store(
        format!(
            "resource#{}#{}",
            field("StackId"),
            field("LogicalResourceId")
        ),
        "requests",
        REQUESTS,
    )
    .await;
    let again = request.deliver().await.result;
    assert_eq!(
        (&again["PhysicalResourceId"], &again["Data"]),
        (
            &json!("answered-in-format-1"),
            &json!({"Orders.Version": "7"})
        )
    );
}
