//! `alias-action`.

use std::time::Duration;

use serde_json::json;
use testbed::codepipeline::zip_of;
use testbed::{Alias, SECRET, Testbed};

use super::{action, changed_function, column, lambda_writes, put_json, put_versions};

#[tokio::test]
async fn a_pipeline_written_for_the_qblu_actions_works() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    let billing = bed.function("billing", "return 1").await;
    let outputs = json!({"OrdersArn": orders.arn(), "BillingArn": billing.arn(), "Url": "https://example.com"});
    pipeline
        .put(
            "Outputs",
            zip_of(&[("stack-outputs.json", outputs.to_string().as_bytes())]),
        )
        .await
        .unwrap();

    pipeline
        .succeed(&action(&bed, "version").input("Outputs").output("Versions"))
        .await;
    pipeline
        .succeed(&action(&bed, "alias").parameters("live").input("Versions"))
        .await;

    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
    assert_eq!(billing.alias("live").await, Some(Alias::on("1")));
    assert_eq!(bed.calls_to("s3:PutObject").len(), 1);
}

#[tokio::test]
async fn the_qblu_versioners_artifact_is_read_and_its_environment_is_not_passed_on() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    let configuration = json!({
        "FunctionName": orders.name(), "FunctionArn": format!("{}:2", orders.arn()), "Version": orders.publish().await,
        "MemorySize": 128, "Environment": {"Variables": {"PASSWORD": SECRET}},
    });
    put_json(&pipeline, "Versions", json!([configuration])).await;

    let ending = pipeline
        .succeed(
            &action(&bed, "alias")
                .parameters("live")
                .input("Versions")
                .output("Moved"),
        )
        .await;

    let moved = json!([{
        "Key": orders.name(), "FunctionName": orders.name(), "FunctionArn": format!("{}:2", orders.arn()),
        "Version": "2", "CodeSha256": orders.configuration().await.code_sha256,
        "AliasArn": format!("{}:live", orders.arn()), "PreviousVersion": "1",
    }]);
    assert_eq!(pipeline.output("Moved").await.unwrap(), moved);
    assert_eq!(
        json!(ending.variables),
        json!({orders.name(): "2", "ReleaseId": ending.execution_id.unwrap()})
    );
    assert!(
        ending
            .message
            .contains(&format!("{}:live from 1 to 2", orders.name())),
        "{}",
        ending.message
    );
}

#[tokio::test]
async fn one_artifact_promotes_the_same_versions_to_two_aliases_although_the_code_changed() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = bed.function("orders", "return 'tested'").await;
    let billing = bed
        .in_region("eu-west-1")
        .function("billing", "return 'tested'")
        .await;
    put_json(
        &pipeline,
        "Outputs",
        json!({"Orders": orders.arn(), "Billing": billing.arn()}),
    )
    .await;
    pipeline
        .succeed(&action(&bed, "version").input("Outputs").output("Versions"))
        .await;

    pipeline
        .succeed(
            &action(&bed, "alias")
                .parameters("staging")
                .input("Versions")
                .output("Staged"),
        )
        .await;
    for function in [&orders, &billing] {
        function.set_code("return 'untested'").await;
    }
    let live = pipeline
        .succeed(
            &action(&bed, "alias")
                .parameters("Alias: live\r\n")
                .input("Versions"),
        )
        .await;

    for function in [&orders, &billing] {
        assert_eq!(function.alias("staging").await, Some(Alias::on("1")));
        assert_eq!(function.invoke("live", &json!({})).await.result, "tested");
        assert_eq!(function.versions().await, [1]);
    }
    assert_eq!(
        (&*live.variables["Orders"], &*live.variables["Billing"]),
        ("1", "1")
    );
    assert_eq!(
        column(&pipeline.output("Staged").await.unwrap(), "PreviousVersion"),
        ["none"; 2]
    );
}

#[tokio::test]
async fn when_one_alias_cannot_move_the_others_go_back() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    let billing = changed_function(&bed, "billing").await;
    put_versions(&pipeline, &[&orders, &billing]).await;
    let refused = bed
        .on("lambda:UpdateAlias")
        .about(billing.name())
        .reject(400, "InvalidParameterValueException");

    let promote = action(&bed, "alias")
        .parameters("live")
        .input("Versions")
        .output("Moved");
    let ending = pipeline
        .fail(
            &promote,
            &[billing.name(), "InvalidParameterValueException"],
        )
        .await;

    refused.assert_fired();
    let writes = bed
        .calls_to("lambda:UpdateAlias")
        .into_iter()
        .filter(|call| call.function == orders.name());
    assert_eq!(
        writes
            .map(|call| call.body["FunctionVersion"].clone())
            .collect::<Vec<_>>(),
        ["2", "1"]
    );
    for function in [&orders, &billing] {
        assert_eq!(function.alias("live").await, Some(Alias::on("1")));
    }
    assert!(ending.message.contains(&ending.execution_id.unwrap()));
    assert!(bed.calls_to("s3:PutObject").is_empty());
}

#[tokio::test]
async fn a_canary_continues_by_token_and_a_redelivered_job_joins_it() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    put_versions(&pipeline, &[&orders]).await;
    bed.shorten_deadline("alias-action", Duration::from_secs(12));
    let parameters = "{Alias: live, Steps: [{Weight: 10%, Wait: 10s}]}";
    let promote = action(&bed, "alias")
        .parameters(parameters)
        .input("Versions")
        .output("Moved");

    let twice = async |event| {
        tokio::join!(
            bed.invoke("alias-action", &event),
            bed.invoke("alias-action", &event)
        );
        Ok(())
    };
    let ending = pipeline.run_with(&promote, twice).await.unwrap();

    assert!(ending.succeeded && ending.jobs.len() > 1, "{ending:?}");
    let writes: Vec<_> = bed
        .calls_to("lambda:UpdateAlias")
        .into_iter()
        .map(|call| call.body)
        .collect();
    assert_eq!(writes.len(), 2);
    assert_eq!(
        writes[0]["RoutingConfig"]["AdditionalVersionWeights"],
        json!({"2": 0.1})
    );
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
    assert_eq!(
        column(&pipeline.output("Moved").await.unwrap(), "PreviousVersion"),
        ["1"]
    );
}

#[tokio::test]
async fn a_journal_outage_while_watching_does_not_fail_the_action() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    put_versions(&pipeline, &[&orders]).await;
    let promote = action(&bed, "alias").parameters("live").input("Versions");
    let release = pipeline.succeed(&promote).await.execution_id.unwrap();
    let token = json!({"Release": release}).to_string();

    let outage = bed
        .on("dynamodb:*")
        .by("alias-action")
        .always()
        .reject(500, "InternalServerError");
    let (job, event) = pipeline.job(&promote, Some(&token));
    bed.invoke("alias-action", &event).await;

    outage.assert_fired();
    assert_eq!(
        pipeline.result(&job).await.unwrap().continuation_token,
        Some(token)
    );
}

#[tokio::test]
async fn bad_parameters_and_bad_lists_fail_at_once_and_say_why() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    put_json(
        &pipeline,
        "Versions",
        json!([{"FunctionName": "orders", "Version": 3}]),
    )
    .await;
    put_json(&pipeline, "Outputs", json!({"Url": "https://example.com"})).await;
    put_json(&pipeline, "Unnumbered", json!([{"FunctionName": "orders"}])).await;
    let promote =
        |parameters: &str, input: &str| action(&bed, "alias").parameters(parameters).input(input);
    let cases: [(_, &[&str]); 10] = [
        (
            action(&bed, "alias").input("Versions"),
            &["UserParameters", "Alias is required"],
        ),
        (
            action(&bed, "alias").parameters("live"),
            &["input artifact", "version-action"],
        ),
        (
            promote("not an alias", "Versions"),
            &["UserParameters", "not an alias"],
        ),
        (
            promote(r#"{"Alias": "live""#, "Versions"),
            &["UserParameters", "line 1"],
        ),
        (
            promote("{Alias: live, Stratgy: AllAtOnce}", "Versions"),
            &["Stratgy", "Strategy"],
        ),
        (
            promote("{Alias: live, Adopt: true}", "Versions"),
            &["Adopt", "only in a stack"],
        ),
        (
            promote("{Alias: live, Bake: 24h}", "Versions"),
            &["24 hours"],
        ),
        (
            promote("{Alias: live, Input: []}", "Versions"),
            &["Input is only for a manual job"],
        ),
        (
            promote("live", "Outputs"),
            &["input artifact Outputs", "list of versions"],
        ),
        (
            promote("live", "Unnumbered"),
            &["entry 1: Version is required"],
        ),
    ];
    for (action, parts) in cases {
        let ending = pipeline.fail(&action, parts).await;
        assert_eq!(
            (ending.failure_type.unwrap().as_str(), ending.jobs.len()),
            ("ConfigurationError", 1)
        );
    }
    assert_eq!((lambda_writes(&bed), bed.executions().len()), (0, 0));
}

#[tokio::test]
async fn a_listed_version_with_other_code_than_the_list_says_is_not_released() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    let entry = json!({"FunctionName": orders.name(), "Version": orders.publish().await, "CodeSha256": "ab".repeat(32)});
    put_json(&pipeline, "Versions", json!([entry])).await;

    pipeline
        .fail(
            &action(&bed, "alias").parameters("live").input("Versions"),
            &[orders.name(), "CodeSha256"],
        )
        .await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn a_release_of_more_than_50_000_aliases_succeeds_with_an_empty_list() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    put_versions(&pipeline, &[&orders]).await;
    for (aliases, listed) in [(50_000, 1), (50_001, 0)] {
        let inflated = bed
            .on("dynamodb:GetItem")
            .by("alias-action")
            .always()
            .edit(move |answer| {
                if let Some(serde_json::Value::String(body)) = answer.pointer_mut("/Item/body/S") {
                    *body = body.replace(r#""Aliases":1,"#, &format!(r#""Aliases":{aliases},"#));
                }
            });
        let ending = pipeline
            .succeed(
                &action(&bed, "alias")
                    .parameters("live")
                    .input("Versions")
                    .output("Moved"),
            )
            .await;
        inflated.assert_fired();
        inflated.lift();
        assert_eq!(
            column(&pipeline.output("Moved").await.unwrap(), "Version").len(),
            listed
        );
        assert_eq!(
            ending.message.contains("50000 aliases at most"),
            listed == 0,
            "{}",
            ending.message
        );
    }
}

#[tokio::test]
async fn a_stage_that_runs_again_with_an_earlier_executions_artifact_goes_back_and_stays_back() {
    let bed = Testbed::start().await;
    let first = bed.pipeline().await;
    let second = first.next_execution();
    let orders = changed_function(&bed, "orders").await;
    let promote = action(&bed, "alias").parameters("live").input("Versions");
    put_versions(&first, &[&orders]).await;
    first.succeed(&promote).await;
    orders.set_code("return 'bad'").await;
    put_versions(&second, &[&orders]).await;
    second.succeed(&promote).await;

    first.succeed(&promote).await;
    second.fail(&promote, &["unhold"]).await;

    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
}
