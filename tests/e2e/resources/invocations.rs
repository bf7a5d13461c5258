//! Custom::LambdaInvoke.

use serde_json::json;
use testbed::codepipeline::Action;
use testbed::{Testbed, eventually};

use super::{custom, template};

#[tokio::test]
async fn plain_text_empty_null_and_one_megabyte_results_all_succeed() {
    let bed = Testbed::start().await;
    let body = "return dict(plain=plain('not \"JSON'), empty=plain(''), null=None, text='hi', map={'a': 1}, \
                big='\"é' * 2**19)[event]";
    let hello = bed.function("hello", body).await;
    let invoke = async |payload: &str| {
        bed.request(
            "invoke-resource",
            json!({"FunctionName": hello.name(), "Payload": payload}),
        )
        .send()
        .await
        .succeeded()
    };
    for (payload, result) in [
        ("plain", "not \"JSON"),
        ("empty", ""),
        ("\"null\"", "null"),
        ("text", "hi"),
    ] {
        let expected = json!({"Result": result, "ResultTruncated": "false", "StatusCode": "200", "ExecutedVersion": "$LATEST"});
        assert_eq!(invoke(payload).await.0["Data"], expected);
    }

    let big = invoke("big").await;
    assert_eq!(big.attribute("ResultTruncated"), "true");
    assert!("\"é".repeat(2000).starts_with(big.attribute("Result")));
    assert!((4090..=4096).contains(&big.0.to_string().len()));
}

#[tokio::test]
async fn a_function_error_fails_the_stack_and_is_quoted_there_but_not_in_our_logs() {
    let bed = Testbed::start().await;
    let hello = bed
        .function("hello", "raise ValueError('the table is locked')")
        .await;
    bed.secret("the table is locked");
    let smoke = custom("Invoke", json!({"FunctionName": hello.name()}));
    let failure = bed
        .stack("app")
        .deploy(&template(&[("Smoke", smoke)], &[]), &[])
        .await
        .unwrap_err();
    assert!(
        failure.starts_with("ROLLBACK_COMPLETE") && failure.contains("the table is locked"),
        "{failure}"
    );
    assert_eq!(hello.runs().len(), 1);
}

#[tokio::test]
async fn another_function_gets_the_create_and_the_old_one_the_delete_but_another_qualifier_is_an_update()
 {
    let bed = Testbed::start().await;
    let old = bed.function("old", "return 1").await;
    let new = bed.function("new", "return 2").await;
    let stack = bed.stack("app");
    old.publish().await;
    for (name, step) in [
        (old.name().to_owned(), "a"),
        (format!("{}:1", old.arn()), "b"),
        (new.name().to_owned(), "c"),
    ] {
        let on = ["Create", "Update", "Delete"];
        let properties = json!({"FunctionName": name, "Payload": {"step": step}, "LifecycleKey": "tf", "InvokeOn": on});
        stack
            .deploy(
                &template(&[("Task", custom("Invoke", properties))], &[]),
                &[],
            )
            .await
            .unwrap();
    }

    let events = |function: &testbed::Function| {
        function
            .runs()
            .into_iter()
            .map(|run| run.event)
            .collect::<Vec<_>>()
    };
    let event = |step, action, previous: Option<&str>| json!({"step": step, "tf": {"action": action, "prev_input": previous.map(|step| json!({"step": step}))}});
    assert_eq!(
        events(&old),
        [
            event("a", "create", None),
            event("b", "update", Some("a")),
            event("b", "delete", Some("b"))
        ]
    );
    assert_eq!(events(&new), [event("c", "create", None)]);
}

#[tokio::test]
async fn outputs_and_expect_read_the_result_and_no_echo_keeps_it_out_of_logs_and_reasons() {
    let bed = Testbed::start().await;
    let hello = bed
        .function(
            "hello",
            "return dict(count=event['count'] + 1, token='s3' + 'same')",
        )
        .await;
    bed.secret("s3same");
    let create = |expect| {
        let payload = r#"{"count": 1}"#;
        let outputs = json!({"Token": "/token"});
        let properties = json!({"FunctionName": hello.name(), "Payload": payload, "Expect": expect, "Outputs": outputs, "NoEcho": true});
        bed.request("invoke-resource", properties)
    };

    let reply = create(json!({"/count": 2})).send().await.succeeded();
    assert_eq!(
        (reply.attribute("Token"), &reply.0["NoEcho"]),
        ("s3same", &json!(true))
    );
    assert!(
        !create(json!({"/token": "other"}))
            .send()
            .await
            .failed_with(&["/token"])
            .reason()
            .contains("s3same")
    );
}

#[tokio::test]
async fn an_output_too_large_for_the_reply_fails_and_is_never_cut() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 'x' * 5000").await;
    let properties = json!({"FunctionName": hello.name(), "Outputs": {"All": ""}});
    bed.request("invoke-resource", properties)
        .send()
        .await
        .failed_with(&["4096"]);
}

#[tokio::test]
async fn a_request_that_does_not_invoke_keeps_the_attributes_or_gives_empty_ones() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return dict(id=event['step'])").await;
    let properties = |on: &str, step: u32| json!({"FunctionName": hello.name(), "InvokeOn": on, "Payload": {"step": step}, "Outputs": {"Id": "/id"}});
    let create = bed.request("invoke-resource", properties("Create", 1));
    let created = create.send().await.succeeded();
    let updated = create
        .update(&created, properties("Create", 2))
        .send()
        .await
        .succeeded();
    assert_eq!(
        (updated.attribute("Id"), &updated.0["Data"]),
        ("1", &created.0["Data"])
    );

    let idle = bed
        .request("invoke-resource", properties("Delete", 3))
        .send()
        .await
        .succeeded();
    assert_eq!((idle.attribute("Id"), idle.attribute("Result")), ("", ""));
    assert_eq!(hello.runs().len(), 1);
}

#[tokio::test]
async fn a_dry_run_does_not_run_the_function_and_an_event_does() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    for (kind, status) in [("DryRun", "204"), ("Event", "202")] {
        let properties =
            json!({"FunctionName": hello.name(), "InvocationType": kind, "Payload": kind});
        assert_eq!(
            bed.request("invoke-resource", properties)
                .send()
                .await
                .succeeded()
                .attribute("StatusCode"),
            status
        );
    }
    assert_eq!(
        eventually("the event", async || hello.runs().into_iter().next())
            .await
            .event,
        "Event"
    );
}

#[tokio::test]
async fn a_function_that_fails_on_delete_fails_the_delete() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "raise ValueError('not empty')").await;
    let create = bed.request(
        "invoke-resource",
        json!({"FunctionName": hello.name(), "InvokeOn": "Delete"}),
    );
    create
        .delete(&create.send().await.succeeded())
        .send()
        .await
        .failed_with(&["not empty"]);
    assert_eq!(hello.runs().len(), 1);
}

#[tokio::test]
async fn a_fleet_reports_its_count_and_its_delete_passes_over_a_function_that_is_gone() {
    let bed = Testbed::start().await;
    let abroad = bed.in_region("eu-west-1");
    let kept = bed.function("hello", "return 1").await;
    let gone = abroad.function("hello", "return 1").await;
    let targets = json!([{"AccountId": bed.account(), "Regions": [bed.region(), abroad.region()]}]);
    let properties = json!({"FunctionName": kept.name(), "Targets": targets, "LifecycleKey": "tf", "InvokeOn": ["Create", "Delete"]});
    let create = bed.request("invoke-resource", properties.clone());
    let created = create.send().await.succeeded();
    assert_eq!((created.attribute("Count"), gone.runs().len()), ("2", 1));

    abroad
        .lambda()
        .delete_function()
        .function_name(gone.name())
        .send()
        .await
        .unwrap();
    create.delete(&created).send().await.succeeded();
    let actions: Vec<_> = kept
        .runs()
        .iter()
        .map(|run| run.event["tf"]["action"].clone())
        .collect();
    assert_eq!(actions, ["create", "delete"]);
    bed.request("invoke-resource", properties)
        .send()
        .await
        .failed_with(&["1 of 2", "eu-west-1"]);
}

#[tokio::test]
async fn a_function_whose_update_failed_is_not_invoked_but_still_gets_its_delete() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = json!({"FunctionName": hello.name(), "InvokeOn": ["Create", "Delete"]});
    let create = bed.request("invoke-resource", properties.clone());
    let created = create.send().await.succeeded();
    bed.on("lambda:GetFunction").always().edit(|answer| {
        answer["Configuration"]["LastUpdateStatus"] = json!("Failed");
        answer["Configuration"]["LastUpdateStatusReason"] = json!("The image is gone.");
    });
    let words = ["last update failed", "The image is gone"];

    let another = bed.request("invoke-resource", json!({"FunctionName": hello.name()}));
    another.send().await.failed_with(&words);
    let action = Action::new(bed.backend().function("invoke-action"));
    let action = action.parameters(json!({"FunctionName": hello.name()}));
    bed.pipeline().await.fail(&action, &words).await;
    assert_eq!(hello.runs().len(), 1);

    create.delete(&created).send().await.succeeded();
    assert_eq!(hello.runs().len(), 2);
}

#[tokio::test]
async fn a_smoke_test_that_answers_500_and_a_payload_that_is_nearly_json_fail_both_doors() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return dict(statusCode=500)").await;
    let pipeline = bed.pipeline().await;
    for (payload, words) in [
        ("{}", "statusCode of 500"),
        ("{“a”: 1}", "begins like JSON"),
    ] {
        let settings = json!({"FunctionName": hello.name(), "Payload": payload});
        let create = bed.request("invoke-resource", settings.clone());
        create.send().await.failed_with(&[words]);
        let action = Action::new(bed.backend().function("invoke-action"));
        pipeline.fail(&action.parameters(settings), &[words]).await;
    }
    assert_eq!(hello.runs().len(), 2);
}

#[tokio::test]
async fn a_new_logical_id_keeps_its_data() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = json!({"FunctionName": hello.name(), "LifecycleKey": "tf", "InvokeOn": ["Create", "Delete"]});
    let stack = bed.stack("app");
    for logical_id in ["Seed", "Renamed"] {
        let resources = [(logical_id, custom("Invoke", properties.clone()))];
        stack.deploy(&template(&resources, &[]), &[]).await.unwrap();
    }
    assert_eq!(actions(&hello), ["create", "create"]);
    stack.delete().await.unwrap();
    assert_eq!(actions(&hello), ["create", "create", "delete"]);
}

#[tokio::test]
async fn an_account_that_is_swapped_for_a_unit_gets_its_delete_and_the_units_accounts_their_create()
{
    let bed = Testbed::start().await;
    let unit = bed.unit("production", None).await;
    let leaving = bed.function("hello", "return 1").await;
    let joining = bed.member(&unit).await.function("hello", "return 1").await;
    let stack = bed.stack("app");
    for accounts in [
        json!({"AccountId": bed.account()}),
        json!({"OrganizationalUnit": unit}),
    ] {
        let properties = json!({
            "FunctionName": leaving.name(), "LifecycleKey": "tf", "InvokeOn": ["Create", "Delete"], "Accounts": [accounts],
        });
        let resources = [("Seed", custom("Invoke", properties))];
        stack.deploy(&template(&resources, &[]), &[]).await.unwrap();
    }
    assert_eq!(actions(&leaving), ["create", "delete"]);
    assert_eq!(actions(&joining), ["create"]);
}

fn actions(function: &testbed::Function) -> Vec<serde_json::Value> {
    let runs = function.runs().into_iter();
    runs.map(|run| run.event["tf"]["action"].clone()).collect()
}
