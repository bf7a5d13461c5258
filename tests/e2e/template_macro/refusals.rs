//! The macro always answers, and says what to fix.

use serde_json::{Value, json};
use testbed::Testbed;

use super::{alias, function, mapping, release_of_the_stack, run};

async fn refusal(bed: &Testbed, resources: Value) -> String {
    run(bed, &json!({"Resources": resources}), &json!({}))
        .await
        .unwrap_err()
}

#[tokio::test]
async fn listed_before_another_transform_it_says_to_swap_them() {
    let bed = Testbed::start().await;
    let reason = refusal(
        &bed,
        json!({"Orders": {"Type": "AWS::Serverless::Function"}}),
    )
    .await;
    assert!(
        reason.contains("Orders") && reason.contains("Swap them"),
        "{reason}"
    );
    let reason = refusal(&bed, json!({"Fn::ForEach::Queues": ["Name", ["A"], {}]})).await;
    assert!(reason.contains("AWS::LanguageExtensions first"), "{reason}");
}

#[tokio::test]
async fn a_template_that_cannot_work_is_refused_with_the_remedy() {
    let bed = Testbed::start().await;
    let plain = function(json!({}));
    let with = |key: &str, value: Value| {
        let mut release = release_of_the_stack();
        release["Properties"][key] = value;
        json!({"F": plain, "Release": release})
    };
    let cases = [
        (
            json!({"F": plain, "A": alias("F", "live"), "B": alias("F", "beta"), "M": mapping("F")}),
            "RouteEvents: false",
        ),
        (
            json!({"F": function(json!({"Description": {"Ref": "R"}})), "R": release_of_the_stack()}),
            "add F to Exclude",
        ),
        (
            json!({"Release": release_of_the_stack()}),
            "no function left",
        ),
        (
            with("RouteEvents", json!("sometimes")),
            "RouteEvents must be true, false",
        ),
        (with("Exclude", json!({"Ref": "Names"})), "as plain text"),
        (
            with("Functions", json!([{"Fn::ImportValue": "name"}])),
            "write Functions as a map",
        ),
        (
            json!({"A": {"Type": "Custom::LambdaAlias", "Properties": []}}),
            "A: Properties must be a map",
        ),
        (
            (0..1001)
                .map(|number| (format!("Q{number}"), json!({})))
                .collect(),
            "the limit is 1000",
        ),
    ];
    for (resources, remedy) in cases {
        let reason = refusal(&bed, resources).await;
        assert!(reason.contains(remedy), "{reason}");
    }
}

#[tokio::test]
async fn a_malformed_request_is_answered() {
    let bed = Testbed::start().await;
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let cases = [
        (json!(testbed::SECRET), "not a macro request"),
        (json!({"Type": "AWS::SQS::Queue"}), "top-level Transform"),
        (json!({"Resources": {}, "Metadata": deep}), "levels deep"),
    ];
    for (fragment, cause) in cases {
        let reason = run(&bed, &fragment, &json!({})).await.unwrap_err();
        assert!(
            reason.contains(cause) && !reason.contains(testbed::SECRET),
            "{reason}"
        );
    }
}
