//! `version-action`.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::{Map, Value, json};
use testbed::Testbed;

use super::{action, column, lambda_writes, put_json};

#[tokio::test]
async fn only_unqualified_function_arns_are_published_and_each_once() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = bed.function("orders", "return 1").await;
    let billing = bed.function("billing", "return 1").await;
    let skipped = bed.function("skipped", "return 1").await;
    let outputs = json!({
        "Url": "https://example.com/a:b", "Port": 443, "Count": "3", "Nothing": null,
        "Orders": orders.arn(), "OldVersion": format!("{}:1", skipped.arn()), "Name": skipped.name(),
        "Billing": billing.arn(), "OrdersAgain": orders.arn(), "Queue": "arn:aws:sqs:us-east-1:123456789012:jobs",
    });
    put_json(&pipeline, "Outputs", outputs).await;

    let ending = pipeline
        .succeed(&action(&bed, "version").input("Outputs").output("Versions"))
        .await;

    let expected = [("Orders", &orders), ("Billing", &billing)];
    let versions = pipeline.output("Versions").await.unwrap();
    assert_eq!(versions.as_array().unwrap().len(), 2);
    for (index, (key, function)) in expected.into_iter().enumerate() {
        let entry = json!({
            "Key": key, "FunctionName": function.name(), "FunctionArn": format!("{}:1", function.arn()),
            "Version": "1", "CodeSha256": function.configuration().await.code_sha256,
        });
        assert_eq!(versions[index], entry);
    }
    assert_eq!(
        json!(ending.variables),
        json!({"Orders": "1", "OrdersAgain": "1", "Billing": "1"})
    );
    assert_eq!(
        ending.message,
        format!(
            "Published 2 functions: {}:1, {}:1.",
            orders.name(),
            billing.name()
        )
    );
    assert_eq!(bed.calls_to("lambda:PublishVersion").len(), 2);
}

#[tokio::test]
async fn a_stack_with_no_outputs_is_success_for_both_actions() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    put_json(&pipeline, "Outputs", json!({})).await;

    pipeline
        .succeed(&action(&bed, "version").input("Outputs").output("Versions"))
        .await;
    pipeline
        .succeed(
            &action(&bed, "alias")
                .parameters("live")
                .input("Versions")
                .output("Moved"),
        )
        .await;

    assert_eq!(pipeline.output("Versions").await.unwrap(), json!([]));
    assert_eq!(pipeline.output("Moved").await.unwrap(), json!([]));
}

#[tokio::test]
async fn parameters_that_are_not_a_map_are_ignored() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    put_json(
        &pipeline,
        "Outputs",
        json!({"Orders": bed.function("orders", "return 1").await.arn()}),
    )
    .await;
    for note in ["unused", "[1, 2]", "@see the wiki", " "] {
        let ending = pipeline
            .succeed(&action(&bed, "version").parameters(note).input("Outputs"))
            .await;
        assert_eq!(ending.variables["Orders"], "1", "{note}");
    }
}

#[tokio::test]
async fn outputs_of_two_stacks_and_named_functions_combine() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let first = bed.function("first", "return 1").await;
    let second = bed.function("second", "return 1").await;
    let left_out = bed.function("left-out", "return 1").await;
    let abroad = bed
        .in_region("eu-west-1")
        .function("abroad", "return 1")
        .await;
    put_json(
        &pipeline,
        "One",
        json!({"Api": first.arn(), "Migrator": left_out.arn(), "Too": left_out.arn()}),
    )
    .await;
    put_json(&pipeline, "Two", json!({"Api": second.arn()})).await;
    let functions = json!({"eu.api": abroad.arn(), "First": first.name()});
    let parameters =
        json!({"Functions": functions, "Exclude": "Migrator", "VersionDescription": "commit 1a2b"});

    let publish = action(&bed, "version")
        .parameters(parameters)
        .input("One")
        .input("Two")
        .output("Versions");
    let ending = pipeline.succeed(&publish).await;

    let versions = pipeline.output("Versions").await.unwrap();
    assert_eq!(column(&versions, "Key"), ["Api", "Api-2", "eu.api"]);
    assert_eq!(
        column(&versions, "FunctionArn"),
        [&first, &second, &abroad].map(|function| format!("{}:1", function.arn()))
    );
    assert_eq!(
        json!(ending.variables),
        json!({"Api": "1", "First": "1", "Api-2": "1", "eu_api": "1"})
    );
    let published = bed.calls_to("lambda:PublishVersion");
    assert_eq!(
        published
            .iter()
            .map(|call| &call.body["Description"])
            .collect::<Vec<_>>(),
        ["commit 1a2b"; 3]
    );
}

#[tokio::test]
async fn stack_name_finds_the_functions_of_nested_stacks_past_the_first_page() {
    let bed = Testbed::start().await;
    let function = |short: &str| {
        json!({"Type": "AWS::Lambda::Function", "Properties": {
            "FunctionName": bed.name(short), "Runtime": "python3.12", "Handler": "index.handler",
            "Role": "arn:aws:iam::123456789012:role/target", "Code": {"ZipFile": "def handler(e, c): pass"},
        }})
    };
    // The names and the order both put `last` after a full page.
    let after_a_page = |last: &str, mut resource: Value| {
        let filler = |number| {
            (
                format!("Filler{number:03}"),
                json!({"Type": "AWS::CloudFormation::WaitConditionHandle"}),
            )
        };
        let mut resources: Map<_, _> = (0..101).map(filler).collect();
        resource["DependsOn"] = resources.keys().cloned().collect();
        resources.insert(last.to_owned(), resource);
        json!({"Resources": resources})
    };
    let url = bed
        .template_url(&after_a_page("Inner", function("inner")).to_string())
        .await;
    let mut root = after_a_page(
        "Nested",
        json!({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}}),
    );
    root["Resources"]["Outer"] = function("outer");
    root["Resources"]["Migrator"] = function("migrator");
    let stack = bed.stack("app");
    stack.deploy(&root.to_string(), &[]).await.unwrap();

    let parameters = json!({"StackName": stack.name(), "Exclude": ["Migrator"]});
    let ending = bed
        .pipeline()
        .await
        .succeed(&action(&bed, "version").parameters(parameters))
        .await;

    assert_eq!(json!(ending.variables), json!({"Inner": "1", "Outer": "1"}));
    assert_eq!(bed.function_named(&bed.name("inner")).versions().await, [1]);
    let listings = bed.calls_to("cloudformation:ListStackResources");
    assert_eq!(
        listings
            .iter()
            .filter(|call| call.body["NextToken"].is_string())
            .count(),
        2
    );
}

#[tokio::test]
async fn a_missing_function_fails_the_job_before_anything_is_published() {
    let bed = Testbed::start().await;
    let functions = [
        bed.function("orders", "return 1").await.name().to_owned(),
        bed.name("missing"),
    ];
    let publish = action(&bed, "version").parameters(json!({"Functions": functions}));
    bed.pipeline()
        .await
        .fail(&publish, &[&functions[1], "Check the name"])
        .await;
    assert_eq!(lambda_writes(&bed), 0);
}

#[tokio::test]
async fn a_denied_call_is_a_permission_error_that_names_the_action() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let denied = bed.on("lambda:PublishVersion").deny();
    let publish = action(&bed, "version").parameters(json!({"Functions": orders.name()}));
    let ending = bed
        .pipeline()
        .await
        .fail(
            &publish,
            &[orders.name(), "lambda:PublishVersion was denied"],
        )
        .await;
    assert_eq!(ending.failure_type.unwrap(), "PermissionError");
    denied.assert_fired();
}

#[tokio::test]
async fn a_version_that_outlasts_the_invocation_is_waited_for_by_continuation() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = bed.function("orders", "return 1").await;
    orders.publish_slowly(Duration::from_secs(12));
    bed.shorten_deadline("version-action", Duration::from_secs(12));

    let publish = action(&bed, "version")
        .parameters(json!({"Functions": orders.name()}))
        .output("Versions");
    let ending = pipeline.succeed(&publish).await;

    assert!(ending.jobs.len() > 1, "{ending:?}");
    assert_eq!(
        column(&pipeline.output("Versions").await.unwrap(), "Version"),
        ["1"]
    );
    assert_eq!(orders.versions().await, [1]);
}

#[tokio::test]
async fn a_version_that_fails_or_never_gets_ready_fails_the_action() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let broken = bed.function("broken", "return 1").await;
    let slow = bed.function("slow", "return 1").await;
    let publish = |name: &str| action(&bed, "version").parameters(json!({"Functions": name}));
    broken.publish_badly(Duration::from_secs(1));
    pipeline
        .fail(
            &publish(broken.name()),
            &[broken.name(), "version 1 failed to start"],
        )
        .await;

    slow.publish_slowly(Duration::from_secs(600));
    bed.shorten_deadline("version-action", Duration::from_secs(12));
    let (job, event) = pipeline.job(
        &publish(slow.name()),
        Some(r#"{"WaitingSince":"2020-01-01T00:00:00Z"}"#),
    );
    bed.invoke("version-action", &event).await;
    let result = pipeline.result(&job).await.unwrap();
    assert!(
        result.failure_type.is_some() && result.message.contains(slow.name()),
        "{result:?}"
    );
}

#[tokio::test]
async fn two_hundred_functions_are_published_within_the_quota() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let create = async |number| {
        (
            format!("F{number}"),
            json!(bed.function(&format!("f{number}"), "return 1").await.arn()),
        )
    };
    let outputs: Map<_, _> = stream::iter(0..200)
        .map(create)
        .buffered(20)
        .collect()
        .await;
    put_json(&pipeline, "Outputs", outputs.clone().into()).await;
    bed.enforce_quota();
    // Someone else is using the quota too.
    let crowded = bed.on("lambda:PublishVersion").skip(50).times(5).throttle();

    let ending = pipeline
        .succeed(&action(&bed, "version").input("Outputs").output("Versions"))
        .await;

    let versions = pipeline.output("Versions").await.unwrap();
    assert_eq!(column(&versions, "Key"), outputs.keys().collect::<Vec<_>>());
    assert_eq!(column(&versions, "Version"), ["1"; 200]);
    assert_eq!(ending.variables.len(), 200);
    assert!(
        ending.message.starts_with("Published 200 functions") && ending.message.ends_with("...")
    );
    crowded.assert_fired();
    let calls: Vec<_> = bed
        .calls()
        .into_iter()
        .filter(|call| call.is_control_plane())
        .collect();
    let throttled = calls.iter().filter(|call| call.status == Some(429)).count();
    assert_eq!(calls.len() - throttled, 200);
    println!(
        "{throttled} of {} calls throttled, in {:?}",
        calls.len(),
        calls[calls.len() - 1].at - calls[0].at
    );
}

#[tokio::test]
async fn what_was_nearly_a_map_and_outputs_that_are_no_arns_fail_the_action() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = bed.function("orders", "return 1").await;
    put_json(&pipeline, "Outputs", json!({"Orders": orders.arn()})).await;
    for nearly in ["Exclude:Orders", "exclude = Orders", "[Exclude: Orders]"] {
        let publish = action(&bed, "version").parameters(nearly).input("Outputs");
        pipeline.fail(&publish, &["Exclude", "not a map"]).await;
    }

    put_json(&pipeline, "Names", json!({"Orders": orders.name()})).await;
    let publish = action(&bed, "version").input("Names");
    pipeline.fail(&publish, &["found no function"]).await;
    assert!(orders.versions().await.is_empty());
}

#[tokio::test]
async fn a_job_that_is_delivered_again_lists_the_same_version_although_the_code_changed() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = bed.function("orders", "return 1").await;
    let publish = action(&bed, "version")
        .parameters(json!({"Functions": orders.name()}))
        .output("Versions");
    let (_, event) = pipeline.job(&publish, None);
    bed.invoke("version-action", &event).await;
    orders.set_code("return 2").await;

    bed.invoke("version-action", &event).await;

    let list = pipeline.output("Versions").await.unwrap();
    assert_eq!(column(&list, "Version"), ["1"]);
    assert_eq!(orders.versions().await, [1]);
}
