//! Manual invocations, with the samples in events/.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Alias, Function, Testbed, eventually, repository};

use super::live;

fn sample(binary: &str, name: &str) -> String {
    std::fs::read_to_string(repository().join(format!("events/{binary}/{name}.json"))).unwrap()
}

/// Runs a sample twice, on this test's own function and stack, and returns the two replies.
async fn run_twice(bed: &Testbed, hello: &Function, binary: &str, name: &str) -> [Value; 2] {
    let text = sample(binary, name)
        .replace("hello", hello.name())
        .replace("lambda-release-sample", &bed.name("stack"));
    let event: Value = serde_json::from_str(&text).unwrap();
    let replies = [
        bed.invoke(binary, &event).await.result,
        bed.invoke(binary, &event).await.result,
    ];
    for reply in &replies {
        assert_eq!(
            (&reply["Status"], &reply["RequestId"]),
            (&json!("SUCCESS"), &event["RequestId"]),
            "{reply}"
        );
    }
    assert!(bed.calls_to("reply:Put").is_empty());
    replies
}

#[tokio::test]
async fn the_version_alias_and_release_samples_each_work_twice_in_a_row() {
    let bed = Testbed::start().await;
    for (binary, attribute) in [
        ("version-resource", "Version"),
        ("alias-resource", "Version"),
        ("release-resource", "Hello.Version"),
    ] {
        let hello = bed.function(binary, "return 0").await;
        for (name, version) in [("create", "1"), ("update", "2")] {
            hello.set_code(&format!("return {version}")).await;
            for reply in run_twice(&bed, &hello, binary, name).await {
                assert_eq!(reply["Data"][attribute], version, "{binary} {name}");
            }
        }
        assert_eq!(
            hello.alias("sample").await,
            (binary != "version-resource").then(|| Alias::on("2"))
        );
        run_twice(&bed, &hello, binary, "delete").await;
        assert_eq!(
            (hello.alias("sample").await, hello.versions().await),
            (None, vec![1, 2])
        );
    }
}

#[tokio::test]
async fn each_run_of_an_invoke_sample_is_a_new_request() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return event['name']").await;
    for (name, result) in [
        ("create", json!("Ada")),
        ("update", json!("Grace")),
        ("delete", json!(null)),
    ] {
        for reply in run_twice(&bed, &hello, "invoke-resource", name).await {
            assert_eq!(reply["Data"]["Result"], result);
        }
    }
    assert_eq!(hello.runs().len(), 6);
}

#[tokio::test]
async fn the_workers_samples_work_twice_and_change_nothing_for_an_unknown_or_ended_release() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": [hello.name()]}),
    );
    let created = create.send().await.succeeded();
    let ended = async || {
        bed.invocations().into_iter().find(|invocation| {
            invocation
                .result
                .as_ref()
                .is_some_and(|result| result["done"] == true)
        })
    };
    eventually("the release to end", ended).await;

    const SAMPLE_ID: &str = "7f3a9c0d5e1b2a468c90";
    for id in [SAMPLE_ID, created.attribute("ReleaseId")] {
        for name in ["tick", "tick", "execution-failed", "execution-failed"] {
            let event =
                serde_json::from_str(&sample("release-worker", name).replace(SAMPLE_ID, id))
                    .unwrap();
            assert_eq!(
                bed.invoke("release-worker", &event).await.result["done"],
                true,
                "{name}"
            );
        }
    }
    assert_eq!(
        (create.replies().len(), hello.alias("live").await),
        (1, Some(Alias::on("1")))
    );
}

#[tokio::test]
async fn near_its_deadline_a_manual_invocation_returns_the_id_of_the_release_which_goes_on() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    hello.stay_updating(Duration::from_secs(12));
    bed.shorten_deadline("alias-resource", Duration::from_secs(12));

    let result = bed
        .request("alias-resource", live(&hello, json!({})))
        .with("ResponseURL", "")
        .deliver()
        .await
        .result;
    assert_eq!(result["Status"], "IN_PROGRESS");
    assert!(bed.executions()[0].ends_with(result["ReleaseId"].as_str().unwrap()));
    assert_eq!(
        eventually("the alias", async || hello.alias("live").await).await,
        Alias::on("1")
    );
}

#[tokio::test]
async fn a_manual_invocation_across_a_fleet_gets_its_true_outcome() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return event['status']").await;
    for (status, outcome) in [("fine", "SUCCESS"), ("other", "FAILED")] {
        let properties = json!({
            "FunctionName": hello.name(), "Targets": [{"AccountId": bed.account()}],
            "Payload": {"status": status}, "Expect": {"": "fine"},
        });
        let request = bed.request("invoke-resource", properties);
        let reply = request.with("ResponseURL", "").deliver().await.result;
        assert_eq!(reply["Status"], outcome, "{reply}");
    }
    assert_eq!(hello.runs().len(), 2);
}

#[tokio::test]
async fn an_inspection_counts_missing_aliases_sees_a_change_and_writes_nothing() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    hello.set_alias("live", Alias::on("$LATEST")).await;
    let aliases = ["live", "gone"].map(|name| format!("{}:{name}", hello.arn()));
    let question = json!({"Inspect": {"Aliases": aliases, "Functions": [hello.arn()]}});
    let event = json!({"RequestType": "Create", "ResourceProperties": question});
    let ask = async || bed.invoke("version-resource", &event).await.result["Data"].clone();

    let first = ask().await;
    assert_eq!(first["MissingAliases"], "1");
    hello.publish().await;
    assert_eq!(ask().await, first);
    hello.set_environment(&[("LEVEL", "debug")]).await;
    assert_ne!(ask().await["Fingerprint"], first["Fingerprint"]);
    assert!(
        bed.calls()
            .iter()
            .all(|call| call.action == "lambda:GetFunction")
    );
}
