//! The checks that the testbed runs on every test can fail, and its faults do what they say.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;
use testbed::{SECRET, Testbed};

fn findings_at_the_end(bed: Testbed) -> String {
    *catch_unwind(AssertUnwindSafe(|| drop(bed)))
        .unwrap_err()
        .downcast::<String>()
        .unwrap()
}

#[tokio::test]
async fn a_call_outside_the_function_prefix_is_denied_and_fails_the_test() {
    let mut bed = Testbed::start().await;
    let prefix = bed.name("inside");
    bed.deploy_backend(&[
        ("FunctionPrefix", &prefix),
        ("SpokeRoleName", ""),
        ("ExternalId", ""),
    ])
    .await;
    assert!(
        !bed.backend()
            .grants()
            .any(|(_, action)| action == "sts:AssumeRole")
    );
    for (binary, action) in bed
        .backend()
        .grants()
        .filter(|(_, action)| action.starts_with("lambda:"))
    {
        let outside = bed.function_named("outside:1").arn();
        // This action supports no resource but `*`.
        let allowed = action == "lambda:ListEventSourceMappings";
        assert_eq!(
            bed.backend().allows(binary, action, &outside),
            allowed,
            "{binary} {action}"
        );
    }

    let (inside, outside) = (
        bed.function("inside", "pass").await,
        bed.function("outside", "pass").await,
    );
    bed.request("version-resource", json!({"FunctionName": inside.name()}))
        .send()
        .await
        .succeeded();
    assert_eq!(bed.take_findings(), [""; 0]);
    bed.request("version-resource", json!({"FunctionName": outside.name()}))
        .send()
        .await
        .failed_with(&["lambda:"]);
    assert_eq!(outside.versions().await, [0; 0]);

    let failure = findings_at_the_end(bed);
    assert!(
        failure.contains("does not allow") && failure.contains(outside.name()),
        "{failure}"
    );
}

#[tokio::test]
async fn a_secret_is_found_in_a_log_in_step_functions_and_in_an_artifact() {
    let bed = Testbed::start().await;
    let function = bed.function("orders", "pass").await;
    // Texts that belong there stand in for secrets.
    bed.secret(&bed.name("stack"));
    bed.secret("\"rescues\\\"");
    bed.secret("CodeSha256");
    bed.request(
        "alias-resource",
        json!({"FunctionName": function.name(), "Name": "live"}),
    )
    .send()
    .await
    .succeeded();
    let publish = testbed::codepipeline::Action::new(bed.backend().function("version-action"));
    let publish = publish
        .parameters(json!({"Functions": [function.name()]}))
        .output("Versions");
    assert!(bed.pipeline().await.run(&publish).await.unwrap().succeeded);

    let findings = findings_at_the_end(bed);
    for place in [
        "the log of alias-resource",
        "states:StartExecution",
        "s3:PutObject",
    ] {
        assert!(
            findings.contains(&format!("a secret reached {place}")),
            "{place}: {findings}"
        );
    }
}

#[tokio::test]
async fn reply_addresses_and_target_environments_are_secrets_that_the_binaries_really_see() {
    let bed = Testbed::start().await;
    let function = bed.function("orders", "pass").await;
    let read = bed
        .on("lambda:PublishVersion")
        .edit(|published| assert!(published.to_string().contains(SECRET)));
    let template = format!(
        "Resources: {{Version: {{Type: Custom::LambdaVersion, Properties: {{ServiceToken: '{}', FunctionName: {}}}}}}}",
        bed.backend().output("VersionToken"),
        function.name()
    );
    bed.stack("app").deploy(&template, &[]).await.unwrap();

    assert_eq!(read.hits().len(), 1);
    assert!(
        bed.invocations()[0].event["ResponseURL"]
            .as_str()
            .unwrap()
            .contains(SECRET)
    );
    assert!(
        bed.logs().contains(&bed.name("app")) && !bed.logs().contains(SECRET),
        "{}",
        bed.logs()
    );
}

#[tokio::test]
async fn a_fault_that_never_fires_fails_the_test() {
    let bed = Testbed::start().await;
    bed.on("lambda:UpdateAlias").throttle();
    let failure = findings_at_the_end(bed);
    assert!(
        failure.contains("the fault on lambda:UpdateAlias never fired"),
        "{failure}"
    );
}

#[tokio::test]
async fn a_fault_hits_only_its_own_test_and_a_killed_process_gives_no_result() {
    let (bed, neighbour) = (Testbed::start().await, Testbed::start().await);
    let (ours, theirs) = (
        bed.function("orders", "pass").await,
        neighbour.function("orders", "pass").await,
    );
    bed.on("lambda:PublishVersion").kill_after();

    neighbour
        .request("version-resource", json!({"FunctionName": theirs.name()}))
        .send()
        .await
        .succeeded();
    assert!(bed.calls().is_empty());
    let request = bed.request("version-resource", json!({"FunctionName": ours.name()}));
    assert!(request.deliver().await.failed);
    assert_eq!(
        (request.replies(), ours.versions().await),
        (vec![], vec![1])
    );
}

#[tokio::test]
async fn a_region_can_be_made_to_reject_log_alarms_and_only_those() {
    let bed = Testbed::start().await;
    let errors = bed.alarm("errors").await;
    bed.reject_log_alarms();
    let client = aws_sdk_cloudwatch::Client::new(&bed.owner_config());
    let describe = |kind: &str| {
        client
            .describe_alarms()
            .alarm_names(errors.name())
            .alarm_types(kind.into())
            .send()
    };
    assert_eq!(
        describe("LogAlarm")
            .await
            .unwrap_err()
            .into_service_error()
            .meta()
            .code(),
        Some("ValidationError")
    );
    assert_eq!(
        describe("MetricAlarm").await.unwrap().metric_alarms().len(),
        1
    );
}
