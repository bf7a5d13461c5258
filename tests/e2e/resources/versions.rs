//! Custom::LambdaVersion.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Alias, Function, Testbed};

use super::{custom, template};

fn deletable(function: &Function) -> Value {
    json!({"FunctionName": function.name(), "VersionDeletionPolicy": "Delete"})
}

#[tokio::test]
async fn a_create_makes_two_calls_to_lambda_and_records_its_outcome_before_it_replies() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = json!({"FunctionName": hello.name(), "Description": "first"});
    let reply = bed
        .request("version-resource", properties)
        .send()
        .await
        .succeeded();

    let actions: Vec<_> = bed.calls().into_iter().map(|call| call.action).collect();
    let replied = actions.iter().position(|action| action == "reply:Put");
    let recorded = actions
        .iter()
        .rposition(|action| action == "dynamodb:PutItem");
    assert!(recorded.is_some() && recorded < replied, "{actions:?}");
    let calls = bed.calls_to("lambda:*");
    let actions: Vec<_> = calls.iter().map(|call| &call.action).collect();
    assert_eq!(actions, ["lambda:GetFunction", "lambda:PublishVersion"]);
    assert_eq!(calls[1].body["Description"], "first");
    assert_eq!(
        Some(reply.attribute("CodeSha256")),
        hello.configuration().await.code_sha256()
    );
}

#[tokio::test]
async fn it_waits_out_an_update_and_a_pending_version_and_reports_a_failed_one() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = || bed.request("version-resource", json!({"FunctionName": hello.name()}));
    hello.stay_updating(Duration::from_secs(2));
    hello.publish_slowly(Duration::from_secs(2));
    assert_eq!(create().send().await.succeeded().attribute("Version"), "1");
    assert!(
        bed.calls_to("lambda:GetFunction")
            .iter()
            .any(|call| call.qualifier.as_deref() == Some("1"))
    );

    hello.set_code("return 2").await;
    hello.publish_badly(Duration::from_secs(1));
    create()
        .send()
        .await
        .failed_with(&["version 2 failed to start"]);
}

#[tokio::test]
async fn other_code_than_code_sha256_names_is_not_published() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = json!({"FunctionName": hello.name(), "CodeSha256": "ab".repeat(32)});
    bed.request("version-resource", properties)
        .send()
        .await
        .failed_with(&["CodeSha256", hello.name()]);
    assert!(hello.versions().await.is_empty());
}

#[tokio::test]
async fn the_delete_policy_spares_a_version_in_use_and_one_that_was_there_before() {
    let bed = Testbed::start().await;
    let made = bed.function("made", "return 1").await;
    let used = bed.function("used", "return 1").await;
    let older = bed.function("older", "return 1").await;
    older.publish().await;
    let stack = bed.stack("app");
    let deploy = async |trigger: &str| {
        let mut resources = [("Made", &made), ("Used", &used), ("Older", &older)]
            .map(|(id, function)| (id, custom("Version", deletable(function))));
        resources[0].1["Properties"]["Triggers"] = trigger.into();
        stack.deploy(&template(&resources, &[]), &[]).await.unwrap();
    };
    deploy("a").await;
    used.set_alias("pinned", Alias::on("1")).await;
    made.set_code("return 2").await;
    deploy("b").await;
    assert_eq!(made.versions().await, [2]);

    stack.delete().await.unwrap();
    assert_eq!(
        [
            made.versions().await,
            used.versions().await,
            older.versions().await
        ],
        [vec![], vec![1], vec![1]]
    );
}

#[tokio::test]
async fn a_shared_version_goes_with_its_last_claim_even_if_that_delete_must_be_repeated() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let [first, second] = [(); 2].map(|()| bed.request("version-resource", deletable(&hello)));
    let first_reply = first.send().await.succeeded();
    let second_reply = second.send().await.succeeded();

    first.delete(&first_reply).send().await.succeeded();
    assert_eq!(hello.versions().await, [1]);
    let denied = bed.on("lambda:DeleteFunction").deny();
    second
        .delete(&second_reply)
        .send()
        .await
        .failed_with(&["lambda:DeleteFunction"]);
    denied.assert_fired();
    second.delete(&second_reply).send().await.succeeded();
    assert!(hello.versions().await.is_empty());
}

#[tokio::test]
async fn a_version_that_was_spared_is_not_deleted_by_a_later_resource() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let first = bed.request("version-resource", deletable(&hello));
    let reply = first.send().await.succeeded();
    hello.set_alias("pinned", Alias::on("1")).await;
    first.delete(&reply).send().await.succeeded();
    hello.set_alias("pinned", Alias::on("$LATEST")).await;

    let later = bed.request("version-resource", deletable(&hello));
    later
        .delete(&later.send().await.succeeded())
        .send()
        .await
        .succeeded();
    assert_eq!(hello.versions().await, [1]);
}

#[tokio::test]
async fn a_later_delivery_repeats_the_outcome_and_publishes_nothing() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = || bed.request("version-resource", json!({"FunctionName": hello.name()}));
    let succeeding = create();
    succeeding.send().await.succeeded();
    hello.set_code("return 2").await;
    let denied = bed.on("lambda:PublishVersion").deny();
    let failing = create();
    failing.send().await.failed_with(&["denied"]);
    denied.assert_fired();

    for request in [succeeding, failing] {
        request.deliver().await;
        let replies = request.replies();
        assert_eq!(replies[0], replies[1]);
    }
    assert_eq!(hello.versions().await, [1]);
}

#[tokio::test]
async fn pruning_spares_a_version_for_as_long_as_a_resource_holds_it() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let holder = bed.request("version-resource", json!({"FunctionName": hello.name()}));
    let held = holder.send().await.succeeded();
    let release = async |code: &str| {
        hello.set_code(code).await;
        let manifest = json!({"Alias": "live", "Functions": hello.name(), "KeepVersions": 1});
        let request = bed.request("release-resource", manifest);
        request.send().await.succeeded();
        hello.versions().await
    };
    assert_eq!(release("return 2").await, [1, 2]);

    holder.delete(&held).send().await.succeeded();
    assert_eq!(release("return 3").await, [2, 3]);
}
