//! Each mistake gives one FAILED reply that says what to fix, and never blocks the Delete.

use futures::future::join_all;
use serde_json::{Value, json};
use testbed::{Alias, Testbed};

use super::{lambda_writes, live};

/// Valid properties of each binary, which would also act on a Delete.
fn valid(function: &str) -> [(&'static str, Value); 4] {
    [
        (
            "version-resource",
            json!({"FunctionName": function, "VersionDeletionPolicy": "Delete"}),
        ),
        (
            "alias-resource",
            json!({"FunctionName": function, "Name": "live"}),
        ),
        (
            "invoke-resource",
            json!({"FunctionName": function, "InvokeOn": ["Create", "Delete"]}),
        ),
        (
            "release-resource",
            json!({"Alias": "blue", "Functions": [function]}),
        ),
    ]
}

async fn assert_refused(bed: &Testbed, binary: &str, properties: Value, words: &[&str]) {
    let create = bed.request(binary, properties);
    let failed = create.send().await.failed_with(words);
    assert_eq!(
        create
            .delete(&failed)
            .send()
            .await
            .succeeded()
            .physical_id(),
        failed.physical_id()
    );
    assert_eq!(create.replies().len(), 1);
}

#[tokio::test]
async fn missing_mistyped_and_unknown_properties_are_named() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let name = hello.name();
    let cases: [(_, _, &[&str]); 12] = [
        ("version-resource", json!({}), &["FunctionName", "required"]),
        (
            "version-resource",
            json!({"FunctionName": {"a": "b"}}),
            &["FunctionName"],
        ),
        (
            "version-resource",
            json!({"FunctionName": name, "VersionDeletionPolicy": "Drop"}),
            &["Drop", "Retain"],
        ),
        (
            "alias-resource",
            json!({"FunctionName": name}),
            &["Name", "required"],
        ),
        (
            "alias-resource",
            live(&hello, json!({"Adopt": "perhaps"})),
            &["Adopt", "perhaps"],
        ),
        (
            "alias-resource",
            live(&hello, json!({"FunctionVerison": 1})),
            &["FunctionVerison", "FunctionVersion"],
        ),
        (
            "invoke-resource",
            json!({"Payload": {}}),
            &["FunctionName", "required"],
        ),
        (
            "invoke-resource",
            json!({"FunctionName": name, "InvokeOn": "Sometimes"}),
            &["InvokeOn", "Rollback"],
        ),
        (
            "invoke-resource",
            json!({"FunctionName": name, "Paylod": {}}),
            &["Paylod", "Payload"],
        ),
        (
            "release-resource",
            json!({"Functions": [name]}),
            &["Alias", "required"],
        ),
        (
            "release-resource",
            json!({"Alias": "live", "Functions": [name], "KeepVersions": 0}),
            &["KeepVersions"],
        ),
        (
            "release-resource",
            json!({"Alias": "live", "Functions": [name], "Alarm": "a"}),
            &["Alarms"],
        ),
    ];
    for (binary, properties, words) in cases {
        assert_refused(&bed, binary, properties, words).await;
    }
    assert!(bed.calls_to("lambda:*").is_empty() && bed.executions().is_empty());
}

#[tokio::test]
async fn a_property_nested_too_deeply_is_refused_however_deep_it_is() {
    let bed = Testbed::start().await;
    for (levels, (binary, mut properties)) in [65, 122, 130, 300].into_iter().zip(valid("hello")) {
        properties["Triggers"] = (1..levels).fold(json!("x"), |inner, _| json!([inner]));
        let words: &[_] = if levels < 125 {
            &["Triggers", "64 levels"]
        } else {
            &["properties", "125 levels"]
        };
        assert_refused(&bed, binary, properties, words).await;
    }
}

#[tokio::test]
async fn a_missing_function_and_one_of_the_backends_own_are_named() {
    let bed = Testbed::start().await;
    for (name, advice) in [
        (bed.name("missing"), "Check the name"),
        (bed.backend().function("release-worker"), "backend's own"),
    ] {
        let words = [&name, advice];
        join_all(
            valid(&name)
                .map(|(binary, properties)| assert_refused(&bed, binary, properties, &words)),
        )
        .await;
    }
}

#[tokio::test]
async fn a_denied_call_names_its_iam_action() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let actions = [
        "lambda:PublishVersion",
        "lambda:CreateAlias",
        "lambda:InvokeFunction",
        "states:StartExecution",
    ];
    for ((binary, properties), action) in valid(hello.name()).into_iter().zip(actions) {
        let denied = bed.on(action).always().deny();
        assert_refused(&bed, binary, properties, &[action, "denied"]).await;
        denied.lift();
    }
    bed.on("dynamodb:*").always().deny();
    assert_refused(
        &bed,
        "alias-resource",
        live(&hello, json!({})),
        &["dynamodb:GetItem"],
    )
    .await;
    assert_eq!(
        (
            hello.alias("live").await,
            hello.alias("blue").await,
            hello.runs().len()
        ),
        (None, None, 0)
    );
}

#[tokio::test]
async fn a_delete_with_an_id_that_we_did_not_issue_or_with_invalid_properties_changes_nothing() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    for (binary, properties) in valid(hello.name()) {
        let create = bed.request(binary, properties);
        let created = create.send().await.succeeded();
        let writes = lambda_writes(&bed);

        for id in [
            "app-Thing-1A2B3C".to_owned(),
            hello.arn(),
            format!("{}:$LATEST", hello.arn()),
        ] {
            assert_eq!(
                create
                    .delete(&created)
                    .with("PhysicalResourceId", &id)
                    .send()
                    .await
                    .succeeded()
                    .physical_id(),
                id
            );
        }
        let mut invalid = create.delete(&created);
        invalid.event["ResourceProperties"] = json!({"FunctionName": ["?"]});
        invalid.send().await.succeeded();
        assert_eq!(lambda_writes(&bed), writes, "{binary}");
    }
    assert_eq!(hello.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn a_delete_succeeds_when_the_function_is_already_gone() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let mut created = Vec::new();
    for (binary, properties) in valid(hello.name()) {
        let create = bed.request(binary, properties);
        created.push((create.send().await.succeeded(), create));
    }
    bed.lambda()
        .delete_function()
        .function_name(hello.name())
        .send()
        .await
        .unwrap();

    for (reply, create) in created {
        create.delete(&reply).send().await.succeeded();
    }
}
