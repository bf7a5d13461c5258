//! Manual jobs, and the samples in events/.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Alias, Testbed, repository};

use super::changed_function;

#[tokio::test]
async fn each_sample_works_twice_in_a_row_as_a_manual_job() {
    let bed = Testbed::start().await;
    let hello = bed
        .function("hello", "return 'hello ' + event['name']")
        .await;
    let mut releases = Vec::new();
    for binary in [
        "version-action",
        "alias-action",
        "invoke-action",
        "release-action",
    ] {
        for sample in fs::read_dir(repository().join("events").join(binary)).unwrap() {
            let text = fs::read_to_string(sample.unwrap().path()).unwrap();
            // The one edit that the documentation asks for.
            let text = text.replace(
                "us-east-1:123456789012",
                &format!("{}:{}", bed.region(), bed.account()),
            );
            let event: Value = text.replace("hello", hello.name()).parse().unwrap();
            for _ in 0..2 {
                let result = bed.invoke(binary, &event).await.result;
                assert_eq!(result["status"], "Succeeded", "{text}: {result:#}");
                match binary {
                    "invoke-action" => assert_eq!(result["output"], "hello Ada"),
                    _ => assert_eq!(
                        result["output"][0]["FunctionArn"],
                        format!("{}:1", hello.arn())
                    ),
                }
                releases.extend(result["executionId"].as_str().map(str::to_owned));
            }
        }
    }
    releases.dedup();
    assert_eq!(
        (hello.runs().len(), releases.len()),
        (2, 4),
        "each call is a new job"
    );
    assert_eq!(
        [hello.alias("sample").await, hello.alias("live").await],
        [Some(Alias::on("1")), None]
    );
    assert!(bed.calls_to("codepipeline:*").is_empty());
}

#[tokio::test]
async fn a_manual_job_returns_its_failure() {
    let bed = Testbed::start().await;
    for event in [
        json!({}),
        json!([1]),
        json!({"CodePipeline.job": {"id": ""}}),
    ] {
        let result = bed.invoke("invoke-action", &event).await.result;
        assert_eq!(
            (&result["status"], &result["failureType"]),
            (&json!("Failed"), &json!("ConfigurationError"))
        );
        assert!(
            result["message"]
                .as_str()
                .unwrap()
                .contains("not a CodePipeline job"),
            "{result}"
        );
    }
    assert!(bed.calls().is_empty());
}

#[tokio::test]
async fn near_its_deadline_a_manual_job_returns_the_release_and_can_go_on_waiting() {
    let bed = Testbed::start().await;
    let orders = changed_function(&bed, "orders").await;
    let manifest =
        json!({"Alias": "live", "Functions": orders.name(), "Steps": [{"Weight": 10, "Wait": 10}]});
    let mut event = json!({"CodePipeline.job": {"data": {"actionConfiguration": {"configuration": {"UserParameters": manifest}}}}});

    bed.shorten_deadline("release-action", Duration::from_secs(12));
    let first = bed.invoke("release-action", &event).await.result;
    assert_eq!(first["status"], "InProgress", "{first}");

    bed.shorten_deadline("release-action", Duration::from_secs(240));
    event["CodePipeline.job"]["data"]["continuationToken"] = first["continuationToken"].clone();
    let second = bed.invoke("release-action", &event).await.result;
    assert_eq!(
        second["outputVariables"],
        json!({orders.name(): "2", "ReleaseId": first["executionId"]}),
        "{second}"
    );
}
