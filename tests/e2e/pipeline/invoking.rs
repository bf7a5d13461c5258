//! `invoke-action`.

use serde_json::json;
use testbed::Testbed;
use testbed::codepipeline::zip_of;

use super::action;

#[tokio::test]
async fn the_result_becomes_variables_and_an_artifact() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let migrate = bed
        .function("migrate", "return {'schema': {'version': event['to']}}")
        .await;
    let parameters = json!({
        "FunctionName": migrate.name(), "Qualifier": migrate.publish().await, "Payload": {"to": 42},
        "Expect": {"/schema/version": 42}, "Outputs": {"Schema.Version": "/schema/version"},
    });

    let mut ending = pipeline
        .succeed(
            &action(&bed, "invoke")
                .parameters(parameters)
                .output("Result"),
        )
        .await;

    let result = json!({"schema": {"version": 42}});
    assert_eq!(pipeline.output("Result").await.unwrap(), result);
    assert_eq!(
        ending
            .variables
            .remove("Result")
            .unwrap()
            .parse::<serde_json::Value>()
            .unwrap(),
        result
    );
    let others = json!({"Schema_Version": "42", "StatusCode": "200", "ExecutedVersion": "1", "ResultTruncated": "false"});
    assert_eq!(json!(ending.variables), others);
}

#[tokio::test]
async fn the_target_runs_once_however_often_the_job_is_delivered() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let migrate = bed
        .function("migrate", "time.sleep(2)\nreturn 'done'")
        .await;
    let invoke = action(&bed, "invoke").parameters(json!({"FunctionName": migrate.name()}));
    let (job, event) = pipeline.job(&invoke, None);

    let deliver = async || bed.invoke("invoke-action", &event).await;
    let (first, second, third) = tokio::join!(deliver(), deliver(), deliver());
    let late = deliver().await;

    assert_eq!(migrate.runs().len(), 1);
    assert_eq!(
        pipeline.result(&job).await.unwrap().variables["Result"],
        "done"
    );
    for delivery in [first, second, third, late] {
        assert_eq!(delivery.result["outputVariables"]["Result"], "done");
    }
    pipeline.succeed(&invoke).await;
    assert_eq!(migrate.runs().len(), 2, "a new job runs it again");
}

#[tokio::test]
async fn an_invoke_whose_reply_is_lost_is_not_sent_again() {
    let bed = Testbed::start().await;
    let migrate = bed.function("migrate", "return 'done'").await;
    let lost = bed.on("lambda:InvokeFunction").lose_reply();
    let invoke = action(&bed, "invoke").parameters(json!({"FunctionName": migrate.name()}));
    bed.pipeline()
        .await
        .fail(&invoke, &["outcome unknown"])
        .await;
    lost.assert_fired();
    assert_eq!(migrate.runs().len(), 1);
}

#[tokio::test]
async fn the_input_artifact_is_the_payload_unless_one_is_given() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let echo = bed.function("echo", "return event").await;
    pipeline
        .put(
            "Json",
            zip_of(&[("event.json", "\u{feff}{\"to\": 42}\r\n".as_bytes())]),
        )
        .await
        .unwrap();
    pipeline.put("Text", "drop table x").await.unwrap();
    let invoke = |more: &str| {
        action(&bed, "invoke").parameters(format!("FunctionName: {}\n{more}", echo.name()))
    };

    pipeline.succeed(&invoke("").input("Json")).await;
    pipeline.succeed(&invoke("").input("Text")).await;
    pipeline
        .succeed(&invoke("Payload: [1]").input("Json"))
        .await;
    pipeline.succeed(&invoke("")).await;
    pipeline
        .fail(
            &invoke("Payload: [1]\nFile: event.json").input("Json"),
            &["Payload", "File"],
        )
        .await;
    pipeline
        .fail(
            &invoke("").input("Json").input("Text"),
            &["one input artifact"],
        )
        .await;
    pipeline
        .fail(
            &invoke("InvokeOn: Delete"),
            &["InvokeOn", "only in a stack"],
        )
        .await;

    let events: Vec<_> = echo.runs().into_iter().map(|run| run.event).collect();
    assert_eq!(
        events,
        [
            json!({"to": 42}),
            json!("drop table x"),
            json!([1]),
            json!({})
        ]
    );
}

#[tokio::test]
async fn plain_empty_and_large_results_succeed() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let text = bed
        .function("text", "return plain('é' * event['length'])")
        .await;
    for (length, truncated) in [(0, "false"), (5, "false"), (500_000, "true")] {
        let parameters = json!({"FunctionName": text.name(), "Payload": {"length": length}});
        let ending = pipeline
            .succeed(
                &action(&bed, "invoke")
                    .parameters(parameters)
                    .output("Result"),
            )
            .await;
        assert_eq!(pipeline.output("Result").await.unwrap(), "é".repeat(length));
        assert_eq!(ending.variables["ResultTruncated"], truncated);
        assert!(ending.variables["Result"].starts_with(&"é".repeat(length.min(8000))));
    }
}

#[tokio::test]
async fn a_function_error_or_an_unmet_expectation_fails_the_action_and_stays_out_of_the_log() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let smoke = bed
        .function(
            "smoke",
            "if event: raise ValueError('the table is locked')\nreturn {'code': 503}",
        )
        .await;
    let invoke = |more: &str| {
        action(&bed, "invoke").parameters(format!("FunctionName: {}\n{more}", smoke.name()))
    };

    pipeline
        .fail(
            &invoke("Payload: {fail: true}"),
            &[smoke.name(), "the table is locked"],
        )
        .await;
    pipeline
        .fail(&invoke("Expect: {/code: 200}"), &["/code", "200", "503"])
        .await;

    assert!(
        bed.logs().contains("the function failed") && !bed.logs().contains("the table is locked")
    );
}

#[tokio::test]
async fn no_echo_masks_the_variables_and_the_artifact() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    bed.secret("hunter2");
    let mint = bed.function("mint", "return {'token': 'hunter2'}").await;
    let parameters =
        json!({"FunctionName": mint.name(), "NoEcho": true, "Outputs": {"Token": "/token"}});

    let ending = pipeline
        .succeed(
            &action(&bed, "invoke")
                .parameters(parameters)
                .output("Result"),
        )
        .await;

    assert_eq!(
        [&ending.variables["Result"], &ending.variables["Token"]],
        ["****"; 2]
    );
    assert_eq!(pipeline.output("Result").await.unwrap(), "****");
}

#[tokio::test]
async fn two_outputs_that_would_be_one_variable_are_refused_before_the_call() {
    let bed = Testbed::start().await;
    let migrate = bed.function("migrate", "return dict(a=1, b=2)").await;
    let outputs = json!({"db.host": "/a", "db_host": "/b"});
    let invoke = action(&bed, "invoke")
        .parameters(json!({"FunctionName": migrate.name(), "Outputs": outputs}));
    bed.pipeline()
        .await
        .fail(&invoke, &["db.host and db_host"])
        .await;
    assert!(migrate.runs().is_empty());
}
