//! An outage may delay a resource's answer, but never makes it untrue.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::cancelled::delete_under_a_made_up_id;
use super::{custom, failing_after, live, template};
use crate::releases::{changed, reach_ten_percent};

/// One more than the attempts that the SDK makes by itself.
const OUTAGE: usize = 7;

#[tokio::test]
async fn a_create_delivered_again_while_the_journal_throttles_is_not_failed_and_its_delete_still_stops_it()
 {
    let bed = Testbed::start().await;
    let orders = [changed(&bed, "orders").await];
    let create = bed.request(
        "alias-resource",
        live(&orders[0], json!({"Strategy": "Canary10Percent30Minutes"})),
    );
    create.deliver().await;
    reach_ten_percent(&orders).await;

    let throttled = bed
        .on("dynamodb:*")
        .by("alias-resource")
        .times(OUTAGE)
        .throttle();
    assert_eq!(create.deliver().await.result["Status"], "IN_PROGRESS");
    assert_eq!((throttled.hits().len(), create.replies()), (OUTAGE, vec![]));

    delete_under_a_made_up_id(&create).send().await.succeeded();
    create.reply().await.failed_with(&["a later request"]);
    assert_eq!(
        (orders[0].alias("live").await, create.replies().len()),
        (Some(Alias::on("1")), 1)
    );
}

#[tokio::test]
async fn a_first_deployment_that_fails_puts_its_aliases_back_though_its_status_is_throttled() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let throttled = bed
        .on("cloudformation:DescribeStacks")
        .by("alias-resource")
        .times(OUTAGE)
        .throttle();
    let resources = [
        ("Live", custom("Alias", live(&orders, json!({})))),
        failing_after(&bed, &["Live"]),
    ];

    let failure = bed
        .stack("app")
        .deploy(&template(&resources, &[]), &[])
        .await
        .unwrap_err();

    assert!(failure.starts_with("ROLLBACK_COMPLETE"), "{failure}");
    assert_eq!(
        (
            throttled.hits().len(),
            bed.calls_to("lambda:UpdateAlias").len()
        ),
        (OUTAGE, 2)
    );
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn an_invocation_s_result_outlasts_an_outage_of_the_journal() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 'migrated'").await;
    let ran = hello.clone();
    let throttled = bed
        .on("dynamodb:*")
        .when(move |_| !ran.runs().is_empty())
        .times(OUTAGE)
        .throttle();
    let create = bed.request("invoke-resource", json!({"FunctionName": hello.name()}));

    let created = create.send().await.succeeded();

    assert_eq!(
        (created.attribute("Result"), throttled.hits().len()),
        ("migrated", OUTAGE)
    );
    assert_eq!(
        (create.deliver().await.result, hello.runs().len()),
        (created.0, 1)
    );
}

#[tokio::test]
async fn a_write_that_is_throttled_for_good_is_given_up_for_the_service_timeout_and_the_rest_go_back()
 {
    let bed = Testbed::start().await;
    let (orders, billing) = tokio::join!(changed(&bed, "orders"), changed(&bed, "billing"));
    bed.on("lambda:UpdateAlias")
        .about(billing.name())
        .always()
        .throttle();
    let properties = json!({"Alias": "live", "Functions": [orders.name(), billing.name()], "ServiceTimeout": 30});

    let reply = bed.request("release-resource", properties).send().await;

    reply.failed_with(&[
        "could not finish inside ServiceTimeout",
        &format!("Undone: {}.", orders.name()),
    ]);
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("1"))]
    );
}
