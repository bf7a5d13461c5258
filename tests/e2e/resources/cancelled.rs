//! When another resource fails, CloudFormation stops listening to a Create, and deletes it under an id of its own.

use aws_sdk_dynamodb::types::AttributeValue::S;
use serde_json::{Value, json};
use testbed::{Alias, Function, Request, Testbed, eventually};

use super::{
    AFTER_THE_TEST, BEFORE_THE_TEST, describe_stacks, lambda_writes, live, roll_back_stack,
};
use crate::releases::{changed, reach_ten_percent};

const MADE_UP: &str = "app-Thing-1A2B3C";

pub fn delete_under_a_made_up_id<'a>(create: &Request<'a>) -> Request<'a> {
    create.delete(&testbed::Reply(json!({"PhysicalResourceId": MADE_UP})))
}

/// A Create of each resource that moves an alias, for a function of its own.
async fn movers<'a>(bed: &'a Testbed, strategy: &str) -> [(Function, Request<'a>); 2] {
    let (orders, billing) = tokio::join!(changed(bed, "orders"), changed(bed, "billing"));
    let alias = bed.request(
        "alias-resource",
        live(&orders, json!({"Strategy": strategy})),
    );
    let release = bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": billing.name(), "Strategy": strategy}),
    );
    [(orders, alias), (billing, release)]
}

fn invocation<'a>(bed: &'a Testbed, function: &Function) -> Request<'a> {
    let properties = json!({"FunctionName": function.name(), "InvokeOn": ["Create", "Delete"], "LifecycleKey": "tf"});
    bed.request("invoke-resource", properties)
}

fn version<'a>(bed: &'a Testbed, function: &Function) -> Request<'a> {
    bed.request(
        "version-resource",
        json!({"FunctionName": function.name(), "VersionDeletionPolicy": "Delete"}),
    )
}

fn actions(function: &Function) -> Vec<Value> {
    function
        .runs()
        .into_iter()
        .map(|run| run.event["tf"]["action"].clone())
        .collect()
}

/// How many aliases the resource claims.
async fn claims(bed: &Testbed, request: &Request<'_>) -> i32 {
    let [stack, resource] =
        ["StackId", "LogicalResourceId"].map(|name| request.event[name].as_str().unwrap());
    let query = bed
        .dynamodb()
        .query()
        .table_name(bed.backend().output("JournalTable"));
    let query = query.key_condition_expression("pk = :owner AND begins_with(sk, :claim)");
    let query =
        query.expression_attribute_values(":owner", S(format!("resource#{stack}#{resource}")));
    query
        .expression_attribute_values(":claim", S("claim#".to_owned()))
        .send()
        .await
        .unwrap()
        .count
}

#[tokio::test]
async fn a_cancelled_create_that_has_landed_is_put_back_and_leaves_no_claim() {
    let bed = Testbed::start().await;
    describe_stacks(
        bed.on("cloudformation:DescribeStacks"),
        "ROLLBACK_IN_PROGRESS",
        BEFORE_THE_TEST,
        "",
    );
    for (function, create) in movers(&bed, "AllAtOnce").await {
        create.send().await.succeeded();
        assert_eq!(
            (function.alias("live").await, claims(&bed, &create).await),
            (Some(Alias::on("2")), 1)
        );

        assert_eq!(
            delete_under_a_made_up_id(&create)
                .send()
                .await
                .succeeded()
                .physical_id(),
            MADE_UP
        );
        assert_eq!(
            (function.alias("live").await, claims(&bed, &create).await),
            (Some(Alias::on("1")), 0)
        );
    }
}

#[tokio::test]
async fn a_create_cancelled_in_mid_canary_is_back_before_its_delete_is_answered() {
    let bed = Testbed::start().await;
    roll_back_stack(&bed, BEFORE_THE_TEST);
    for (function, create) in movers(&bed, "Canary10Percent30Minutes").await {
        create.deliver_later().await;
        reach_ten_percent(std::slice::from_ref(&function)).await;

        delete_under_a_made_up_id(&create).send().await.succeeded();
        assert_eq!(
            (function.alias("live").await, claims(&bed, &create).await),
            (Some(Alias::on("1")), 0)
        );
        create.reply().await.failed_with(&["a later request"]);
    }
}

#[tokio::test]
async fn a_cancelled_invocation_gets_its_delete_call_and_a_cancelled_version_goes() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    roll_back_stack(&bed, BEFORE_THE_TEST);
    for create in [invocation(&bed, &hello), version(&bed, &hello)] {
        create.send().await.succeeded();
        assert_eq!(
            delete_under_a_made_up_id(&create)
                .send()
                .await
                .succeeded()
                .physical_id(),
            MADE_UP
        );
    }

    assert_eq!(actions(&hello), ["create", "delete"]);
    assert_eq!(
        (
            bed.calls_to("lambda:PublishVersion").len(),
            hello.versions().await
        ),
        (1, vec![])
    );
}

#[tokio::test]
async fn an_invocation_cancelled_while_it_runs_gets_its_delete_call_only_afterwards() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    roll_back_stack(&bed, BEFORE_THE_TEST);
    let running = bed.on("lambda:InvokeFunction").hold();
    let create = invocation(&bed, &hello);
    create.deliver_later().await;
    running.fired().await;

    let lease_reads = || {
        bed.calls_to("dynamodb:GetItem")
            .iter()
            .filter(|call| call.mentions("\"lease\""))
            .count()
    };
    let delete = delete_under_a_made_up_id(&create);
    let before = lease_reads();
    delete.deliver_later().await;
    eventually("the Delete to wait", async || {
        (lease_reads() > before + 1).then_some(())
    })
    .await;
    assert!(delete.replies().is_empty() && hello.runs().is_empty());
    running.lift();

    delete.reply().await.succeeded();
    assert_eq!(actions(&hello), ["create", "delete"]);
}

#[tokio::test]
async fn a_version_cancelled_while_it_is_being_published_goes_once_it_exists() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    roll_back_stack(&bed, BEFORE_THE_TEST);
    let publishing = bed.on("lambda:PublishVersion").hold();
    let create = version(&bed, &hello);
    create.deliver_later().await;
    publishing.fired().await;

    delete_under_a_made_up_id(&create).send().await.succeeded();
    publishing.lift();

    assert_eq!(create.reply().await.succeeded().attribute("Version"), "1");
    assert!(hello.versions().await.is_empty());
}

#[tokio::test]
async fn a_made_up_id_undoes_nothing_outside_the_rollback_of_the_deployment_that_made_the_resource()
{
    let bed = Testbed::start().await;
    let (hello, [(orders, alias), (billing, release)]) =
        tokio::join!(bed.function("hello", "return 1"), movers(&bed, "AllAtOnce"));
    let creates = [
        alias,
        release,
        invocation(&bed, &hello),
        version(&bed, &hello),
    ];
    for create in &creates {
        create.send().await.succeeded();
    }
    let writes = lambda_writes(&bed);

    for (status, began) in [
        ("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", BEFORE_THE_TEST),
        ("UPDATE_ROLLBACK_IN_PROGRESS", AFTER_THE_TEST),
    ] {
        let stack = describe_stacks(bed.on("cloudformation:DescribeStacks"), status, began, "");
        for create in &creates {
            delete_under_a_made_up_id(create).send().await.succeeded();
        }
        stack.lift();
        assert_eq!(lambda_writes(&bed), writes, "{status}");
    }
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("2")), Some(Alias::on("2"))]
    );
    assert_eq!(
        [
            claims(&bed, &creates[0]).await,
            claims(&bed, &creates[1]).await
        ],
        [1, 1]
    );
}
