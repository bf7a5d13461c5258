//! Requests that come twice, late or out of order.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use testbed::{Alias, Testbed, eventually};

use super::{describe_stacks, lambda_writes, live};

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn an_invoke_request_delivered_three_times_at_once_and_again_later_runs_once() {
    let bed = Testbed::start().await;
    let hello = bed
        .function("hello", "time.sleep(2)\nreturn time.time()")
        .await;
    let create = bed.request("invoke-resource", json!({"FunctionName": hello.name()}));
    join_all([(); 3].map(|()| create.deliver())).await;
    create.deliver().await;
    let created = create.reply().await.succeeded();
    create.delete(&created).send().await.succeeded();
    create.deliver().await;

    assert_eq!(create.replies(), vec![created; 5]);
    assert_eq!(hello.runs().len(), 1);
}

#[tokio::test]
async fn an_invoke_whose_reply_is_lost_or_whose_caller_dies_is_not_sent_again() {
    let bed = Testbed::start().await;
    for name in ["lost", "killed"] {
        let function = bed.function(name, "return 1").await;
        let trap = bed.on("lambda:InvokeFunction").about(function.name());
        let fault = if name == "lost" {
            trap.lose_reply()
        } else {
            trap.kill_after()
        };
        let create = bed.request("invoke-resource", json!({"FunctionName": function.name()}));
        let failed = create
            .send()
            .await
            .failed_with(&["outcome unknown", function.name()]);

        assert_eq!(create.deliver().await.result, failed.0);
        fault.assert_fired();
        assert_eq!(function.runs().len(), 1);
    }
}

#[tokio::test]
async fn a_redelivered_alias_request_joins_its_release_and_gets_its_outcome() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let held = bed.on("lambda:CreateAlias").hold();
    let create = bed.request("alias-resource", live(&hello, json!({})));
    join_all([(); 3].map(|()| create.deliver())).await;
    held.fired().await;
    held.lift();
    let created = create.reply().await.succeeded();

    hello.set_code("return 2").await;
    assert_eq!(create.deliver().await.result, created.0);
    assert_eq!(
        (bed.executions().len(), hello.versions().await),
        (1, vec![1])
    );
}

#[tokio::test]
async fn a_request_past_its_service_timeout_or_older_than_the_newest_moves_nothing() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let cases = [
        ("alias-resource", live(&hello, json!({}))),
        (
            "release-resource",
            json!({"Alias": "blue", "Functions": [hello.name()]}),
        ),
        ("invoke-resource", json!({"FunctionName": hello.name()})),
        (
            "version-resource",
            json!({"FunctionName": hello.name(), "VersionDeletionPolicy": "Delete"}),
        ),
    ];
    for (binary, mut properties) in cases {
        properties["ServiceTimeout"] = json!(600);
        let create = bed.request(binary, properties.clone());
        let created = create.send().await.succeeded();
        let writes = lambda_writes(&bed);
        hello.set_code(&format!("return '{binary}'")).await;
        properties["Triggers"] = json!(2);

        for (age, words) in [
            (MINUTE * 11, "ServiceTimeout"),
            (MINUTE * 5, "newer request"),
        ] {
            let late = create.update(&created, properties.clone()).issued_ago(age);
            assert_eq!(
                late.send().await.failed_with(&[words]).physical_id(),
                created.physical_id()
            );
        }
        assert_eq!(lambda_writes(&bed), writes, "{binary}");
    }
}

#[tokio::test]
async fn a_newer_request_stops_the_canary_of_the_earlier_one() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = bed.request("alias-resource", live(&hello, json!({})));
    let created = create.send().await.succeeded();
    hello.set_code("return 2").await;
    let slow = create.update(
        &created,
        live(&hello, json!({"Strategy": "Canary10Percent30Minutes"})),
    );
    slow.deliver_later().await;
    let canary = Some(Alias::on("1").with("2", 0.1));
    eventually("the canary", async || {
        (hello.alias("live").await == canary).then_some(())
    })
    .await;

    let rolled_back = slow.swap_back(&created).send().await.succeeded();
    slow.reply().await.failed_with(&["a later request"]);
    assert_eq!(rolled_back.attribute("Version"), "1");
    assert_eq!(hello.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn an_update_whose_url_has_no_date_is_late_once_its_stack_has_finished() {
    let bed = Testbed::start().await;
    for (binary, mut properties) in [
        ("alias-resource", json!({"Name": "live"})),
        ("version-resource", json!({})),
    ] {
        let hello = bed.function(binary, "return 1").await;
        properties["FunctionName"] = hello.name().into();
        let create = bed.request(binary, properties.clone());
        let created = create.send().await.succeeded();
        hello.set_code("return 2").await;
        properties["Triggers"] = json!(2);
        let send_while = async |status| {
            let stack = describe_stacks(bed.on("cloudformation:DescribeStacks"), status, 2000, "");
            let reply = create
                .update(&created, properties.clone())
                .undated()
                .send()
                .await;
            stack.lift();
            reply
        };

        send_while("UPDATE_ROLLBACK_COMPLETE")
            .await
            .failed_with(&["after its stack had finished"]);
        assert_eq!(hello.versions().await, [1]);
        assert_eq!(
            send_while("UPDATE_IN_PROGRESS")
                .await
                .succeeded()
                .attribute("Version"),
            "2"
        );
    }
}
