//! Every request is answered. crates/custom-resource has the cases that no built binary can be driven into.

use std::time::Duration;

use aws_sdk_lambda::types::Environment;
use serde_json::{Value, json};
use testbed::{Alias, SECRET, Testbed, eventually};

use super::live;

#[tokio::test]
async fn failed_goes_out_before_the_deadline_of_a_function_that_is_still_waiting() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    hello.stay_updating(Duration::from_secs(600));
    bed.shorten_deadline("version-resource", Duration::from_secs(4));
    bed.request("version-resource", json!({"FunctionName": hello.name()}))
        .send()
        .await
        .failed_with(&["did not finish"]);
    assert!(hello.versions().await.is_empty());
}

#[tokio::test]
async fn a_failed_start_up_is_reported_on_each_request() {
    let mut bed = Testbed::start().await;
    bed.deploy_backend(&[]).await;
    let door = bed.function_named(&bed.backend().function("alias-resource"));
    let mut variables = door
        .configuration()
        .await
        .environment
        .unwrap()
        .variables
        .unwrap();
    variables.remove("JOURNAL_TABLE");
    let environment = Environment::builder()
        .set_variables(Some(variables))
        .build();
    bed.lambda()
        .update_function_configuration()
        .function_name(door.name())
        .environment(environment)
        .send()
        .await
        .unwrap();

    let create = bed.request(
        "alias-resource",
        json!({"FunctionName": "hello", "Name": "live"}),
    );
    let failed = create
        .send()
        .await
        .failed_with(&["could not start", "JOURNAL_TABLE"]);
    create.delete(&failed).send().await.succeeded();
}

#[tokio::test]
async fn a_put_that_fails_is_retried_by_a_front_door_and_by_the_worker() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    // More failures than one invocation's retries, so Lambda and the state machine must take over.
    for (binary, properties) in [
        ("invoke-resource", json!({"FunctionName": hello.name()})),
        ("alias-resource", live(&hello, json!({}))),
    ] {
        let failing = bed.on("reply:Put").times(7).reject(503, "SlowDown");
        let create = bed.request(binary, properties);
        create.send().await.succeeded();
        assert_eq!((failing.hits().len(), create.replies().len()), (7, 1));
    }
    assert_eq!(hello.runs().len(), 1);
}

#[tokio::test]
async fn a_worker_that_dies_for_good_still_leads_to_an_undo_and_a_reply() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let billing = bed.function("billing", "return 1").await;
    orders
        .set_alias("live", Alias::on(&orders.publish().await))
        .await;
    orders.set_code("return 2").await;
    let deaths = bed.on("lambda:CreateAlias").always().kill_before();

    let functions = json!({"Orders": orders.name(), "Billing": {"FunctionName": billing.name(), "DependsOn": "Orders"}});
    let create = bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": functions}),
    );
    create
        .send()
        .await
        .failed_with(&["worker kept failing", "Undone", orders.name()]);

    assert_eq!(deaths.hits().len(), 3);
    assert_eq!(
        (orders.alias("live").await, billing.alias("live").await),
        (Some(Alias::on("1")), None)
    );
}

#[tokio::test]
async fn logs_name_the_stack_resource_and_request_and_the_reply_address_is_forgotten() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = bed.request("alias-resource", live(&hello, json!({})));
    create.send().await.succeeded();

    let span = json!({
        "name": "resource", "stack": create.event["StackId"], "resource": create.event["LogicalResourceId"],
        "request": create.event["RequestId"],
    });
    for binary in ["alias-resource", "release-worker"] {
        eventually(
            &format!("a line from {binary} that names the request"),
            async || {
                let logs: String = bed
                    .invocations()
                    .iter()
                    .filter(|invocation| invocation.binary == binary)
                    .map(|invocation| invocation.log())
                    .collect();
                logs.lines()
                    .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                    .find(|line| line["span"] == span)
            },
        )
        .await;
    }

    let stored: Vec<_> = bed
        .calls_to("dynamodb:PutItem")
        .into_iter()
        .filter(|call| call.mentions(SECRET))
        .collect();
    let [stored] = &stored[..] else {
        panic!("{} items hold the reply address", stored.len())
    };
    let key = json!({"pk": stored.body["Item"]["pk"], "sk": stored.body["Item"]["sk"]});
    let deletion = async || {
        bed.calls_to("dynamodb:DeleteItem")
            .into_iter()
            .find(|call| call.body["Key"] == key)
    };
    eventually("the address to be deleted", deletion).await;
}

#[tokio::test]
async fn a_worker_that_dies_in_the_undo_too_replies_stuck_and_says_so_to_cloudwatch() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    hello
        .set_alias("live", Alias::on(&hello.publish().await))
        .await;
    hello.set_code("return 2").await;
    let deaths = bed.on("lambda:UpdateAlias").skip(1).always().kill_before();

    let create = bed.request(
        "alias-resource",
        live(&hello, json!({"Steps": [{"Weight": "10%", "Wait": "1s"}]})),
    );
    create.deliver_later().await;
    // Each death costs a lease, so the wait is split to stay within the testbed's patience.
    eventually("the first execution to die", async || {
        (deaths.hits().len() >= 3).then_some(())
    })
    .await;
    create
        .reply()
        .await
        .failed_with(&["Stuck", hello.name(), "10% on version 2"]);

    assert_eq!(
        hello.alias("live").await,
        Some(Alias::on("1").with("2", 0.1))
    );
    eventually("the metric", async || {
        bed.logs().contains(r#""Stuck":1"#).then_some(())
    })
    .await;
}
