//! Every job gets one result. A panic cannot be provoked in the binaries: crates/pipeline-job tests that.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, Testbed};

use super::{action, changed_function, put_versions};

#[tokio::test]
async fn the_deadline_gives_one_failure() {
    let bed = Testbed::start().await;
    bed.shorten_deadline("version-action", Duration::from_secs(8));
    let hanging = bed.on("s3:GetObject").always().hang();

    let ending = bed
        .pipeline()
        .await
        .fail(
            &action(&bed, "version").input("Outputs"),
            &["did not finish in time"],
        )
        .await;

    hanging.assert_fired();
    assert_eq!(bed.codepipeline().attempts(&ending.jobs[0]), 1);
}

#[tokio::test]
async fn a_failed_start_up_gives_one_failure_for_each_job() {
    let mut bed = Testbed::start().await;
    bed.deploy_backend(&[]).await;
    let pipeline = bed.pipeline().await;
    for kind in ["version", "alias", "invoke", "release"] {
        bed.function_named(&bed.backend().function(&format!("{kind}-action")))
            .set_environment(&[])
            .await;
        for _ in 0..2 {
            let ending = pipeline
                .fail(&action(&bed, kind), &["could not start", "is not set"])
                .await;
            assert_eq!(bed.codepipeline().attempts(&ending.jobs[0]), 1);
        }
    }
}

#[tokio::test]
async fn a_malformed_event_gives_one_failure_that_quotes_none_of_it() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let (job, mut event) = pipeline.job(&action(&bed, "alias"), None);
    event["CodePipeline.job"]["data"]["artifactCredentials"] = json!(testbed::SECRET);

    let delivery = bed.invoke("alias-action", &event).await;

    let result = pipeline.result(&job).await.unwrap();
    assert!(
        result.failure_type.is_some() && result.message.contains("data.artifactCredentials"),
        "{result:?}"
    );
    assert!(!delivery.failed, "Lambda would deliver it again");
    assert_eq!(bed.codepipeline().attempts(&job), 1);
}

#[tokio::test]
async fn a_result_is_sent_again_until_it_is_taken_and_no_further() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = bed.function("orders", "return 1").await;
    let (job, event) = pipeline.job(
        &action(&bed, "version").parameters(json!({"Functions": orders.name()})),
        None,
    );
    let failing = bed
        .on("codepipeline:*")
        .times(2)
        .reject(500, "InternalFailure");
    let lost = bed.on("codepipeline:*").lose_reply();

    let delivery = bed.invoke("version-action", &event).await;

    assert_eq!((failing.hits().len(), lost.hits().len()), (2, 1));
    assert_eq!(pipeline.result(&job).await.unwrap().failure_type, None);
    assert_eq!(delivery.result["status"], "Succeeded");
    assert!(bed.calls_to("codepipeline:PutJobFailureResult").is_empty());
}

#[tokio::test]
async fn a_success_that_codepipeline_refuses_becomes_a_failure() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let refused = bed
        .on("codepipeline:PutJobSuccessResult")
        .reject(400, "OutputVariablesSizeExceededException");
    let publish = action(&bed, "version").parameters(json!({"Functions": orders.name()}));
    bed.pipeline()
        .await
        .fail(&publish, &["OutputVariablesSizeExceededException"])
        .await;
    refused.assert_fired();
}

#[tokio::test]
async fn a_failure_stands_although_a_later_delivery_could_have_done_the_work() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    put_versions(&pipeline, &[&orders]).await;
    let invoke = json!({"FunctionName": orders.name()}).to_string();
    for (kind, parameters) in [
        ("alias", "live"),
        ("release", "Alias: live"),
        ("invoke", &invoke),
    ] {
        let binary = format!("{kind}-action");
        let declared = action(&bed, kind).parameters(parameters).input("Versions");
        let (_, event) = pipeline.job(&declared, None);
        let denied = bed.on("s3:GetObject").by(&binary).deny();
        let first = bed.invoke(&binary, &event).await.result;
        denied.assert_fired();

        assert_eq!(first["status"], "Failed");
        assert_eq!(bed.invoke(&binary, &event).await.result, first);
    }
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
    assert!(orders.runs().is_empty());
}

#[tokio::test]
async fn a_job_whose_credentials_have_expired_begins_no_work() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    for (kind, parameters) in [
        ("version", json!({"Functions": orders.name()})),
        (
            "release",
            json!({"Alias": "live", "Functions": orders.name()}),
        ),
        ("invoke", json!({"FunctionName": orders.name()})),
    ] {
        let (job, mut event) = pipeline.job(&action(&bed, kind).parameters(parameters), None);
        event["CodePipeline.job"]["data"]["artifactCredentials"]["expirationTime"] = json!(1000);
        bed.invoke(&format!("{kind}-action"), &event).await;

        let result = pipeline.result(&job).await.unwrap();
        assert!(result.message.contains("had expired"), "{result:?}");
    }
    assert_eq!(orders.versions().await, [1]);
    assert!(orders.runs().is_empty());
}

#[tokio::test]
async fn a_job_that_codepipeline_does_not_know_says_how_to_run_a_manual_one() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let invoke = action(&bed, "invoke").parameters(json!({"FunctionName": orders.name()}));
    let (_, event) = bed.pipeline().await.job(&invoke, None);
    bed.on("codepipeline:*").reject(400, "JobNotFoundException");

    let result = bed.invoke("invoke-action", &event).await.result;

    assert_eq!(result["status"], "Succeeded");
    let warning = result["warning"].as_str().unwrap();
    assert!(warning.contains("leave the id out"), "{warning}");
}
