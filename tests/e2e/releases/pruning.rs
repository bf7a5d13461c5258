use serde_json::json;
use testbed::{Alias, Testbed};

#[tokio::test]
async fn of_130_versions_the_newest_and_those_in_use_are_kept_and_no_other_function_is_touched() {
    let bed = Testbed::start().await;
    let (orders, other) = tokio::join!(
        bed.function("orders", "return 1"),
        bed.function("orders-too", "return 1")
    );
    tokio::join!(orders.publish_many(129), other.publish_many(5));
    orders.set_alias("live", Alias::on("100")).await;
    orders
        .set_alias("trial", Alias::on("7").with("70", 0.1))
        .await;
    let lambda = bed.lambda();
    let warm = lambda
        .put_provisioned_concurrency_config()
        .function_name(orders.name())
        .qualifier("20");
    warm.provisioned_concurrent_executions(1)
        .send()
        .await
        .unwrap();
    let grant = lambda
        .add_permission()
        .function_name(orders.name())
        .qualifier("40")
        .statement_id("bucket");
    grant
        .action("lambda:InvokeFunction")
        .principal("s3.amazonaws.com")
        .send()
        .await
        .unwrap();
    let queue = "{Resources: {Queue: {Type: 'AWS::SQS::Queue'}}, Outputs: {Arn: {Value: !GetAtt Queue.Arn}}}";
    bed.stack("queue")
        .deploy(&format!("---\n{queue}"), &[])
        .await
        .unwrap();
    let mapping = lambda
        .create_event_source_mapping()
        .function_name(format!("{}:60", orders.arn()));
    mapping
        .event_source_arn(bed.stack("queue").output("Arn").await)
        .enabled(false)
        .send()
        .await
        .unwrap();
    orders.set_code("return 2").await;
    let keep =
        |count: u32| json!({"Alias": "live", "Functions": orders.name(), "KeepVersions": count});

    bed.request("release-resource", keep(0))
        .send()
        .await
        .failed_with(&["KeepVersions"]);
    assert!(bed.calls_to("lambda:*").is_empty());
    bed.request("release-resource", keep(3))
        .send()
        .await
        .succeeded();

    assert_eq!(
        orders.versions().await,
        [7, 20, 40, 60, 70, 100, 128, 129, 130]
    );
    assert_eq!(other.versions().await.len(), 5);
    assert_eq!(bed.calls_to("lambda:ListVersionsByFunction").len(), 3);
}
