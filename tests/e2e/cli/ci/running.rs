//! `--wait-for-lock`, `--abort-on-exit`, and hooks that read an API's answer.

use serde_json::json;
use testbed::{Alias, RunningCli, Testbed, eventually};

use super::super::{assert_exit, changed, json, manifest, run};
use super::{answer, built, manifest_of, released, uploads, with_upload_rights};

const LONG_CANARY: &str = "Strategy: Canary10Percent30Minutes";

/// Starts a release that holds its aliases until it is aborted, and returns its id.
async fn hold(bed: &Testbed, function: &testbed::Function) -> String {
    let file = manifest_of(bed, "holder.yaml", &[json!(function.name())], LONG_CANARY);
    let id = json(bed, &["apply", &file, "--detach"]).await["ReleaseId"]
        .as_str()
        .unwrap()
        .to_owned();
    eventually("the canary", async || {
        function
            .alias("live")
            .await
            .filter(|it| !it.weights.is_empty())
    })
    .await;
    id
}

/// Starts a queued `apply`, and lets a holder take `function` just before its release starts.
/// `meanwhile` is told the id of that release.
async fn beaten<'a>(
    bed: &'a Testbed,
    file: &str,
    function: &testbed::Function,
    options: &[&str],
    meanwhile: impl FnOnce(&str),
) -> (RunningCli<'a>, String) {
    let slow = bed.on("states:StartExecution").hold();
    let queued = bed
        .cli(
            &[
                &["apply", file, "--wait-for-lock", "10m", "--json"],
                options,
            ]
            .concat(),
        )
        .spawn();
    let execution = slow.fired().await.body["name"].as_str().unwrap().to_owned();
    meanwhile(execution.split('_').next().unwrap());
    // The command sends it again if it is kept waiting.
    let again = bed
        .on("states:StartExecution")
        .about(&execution)
        .always()
        .optional()
        .hold();
    let holder = hold(bed, function).await;
    slow.lift();
    again.lift();
    (queued, holder)
}

#[tokio::test]
async fn a_queued_apply_uploads_nothing_until_the_holder_has_ended() {
    let bed = with_upload_rights().await;
    let orders = changed(&bed, "orders").await;
    let holder = hold(&bed, &orders).await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );

    assert_exit(
        &run(&bed, &["apply", &file]).await,
        1,
        &format!("is locked by release {holder}"),
    );
    assert_exit(
        &run(&bed, &["apply", &file, "--wait-for-lock", "1s"]).await,
        1,
        "still has an alias locked after 1s",
    );
    let queued = bed.cli(&["apply", &file, "--wait-for-lock", "10m"]).spawn();
    queued
        .wait_for(&format!("Waiting for release {holder}"))
        .await;
    assert!(uploads(&bed).is_empty());

    json(&bed, &["abort", &holder]).await;
    queued.finish().await.succeeded();
    assert_eq!(answer(&orders, "live").await, "new");
}

#[tokio::test]
async fn jobs_with_different_code_that_wait_for_one_lock_all_land_in_order_of_arrival() {
    let bed = with_upload_rights().await;
    let orders = changed(&bed, "orders").await;
    let holder = hold(&bed, &orders).await;
    let words = ["first", "cancelled", "second", "third"];
    let mut jobs = Vec::new();
    for word in words {
        let file = manifest_of(
            &bed,
            &format!("{word}.yaml"),
            &[built(&bed, &orders, word, word)],
            "",
        );
        let job = bed.cli(&["apply", &file, "--wait-for-lock", "10m"]).spawn();
        job.wait_for("Waiting for").await;
        jobs.push(job);
    }
    let cancelled = jobs.remove(1);
    cancelled.terminate();
    assert_exit(&cancelled.finish().await, 1, "no code was changed");

    json(&bed, &["abort", &holder]).await;
    for job in jobs {
        job.finish().await.succeeded();
    }
    for (version, word) in [
        ("3", "first"),
        ("4", "second"),
        ("5", "third"),
        ("live", "third"),
    ] {
        assert_eq!(answer(&orders, version).await, word);
    }
}

#[tokio::test]
async fn a_job_that_is_cancelled_just_as_it_loses_the_lock_does_not_try_again() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], "");
    // The command sees the outcome only after the signal, and its abort comes too late to change it.
    let mut late = None;
    let delay = |id: &str| {
        let reads = bed
            .on("dynamodb:Query")
            .by("lambda-release")
            .about(&format!("release#{id}"));
        late = Some(reads.always().hold());
    };
    let (queued, holder) = beaten(&bed, &file, &orders, &["--abort-on-exit"], delay).await;
    let late = late.unwrap();
    let has_lost = async || {
        bed.events()
            .into_iter()
            .find(|event| event["FailureCode"] == "Locked")
    };
    eventually("the lost race", has_lost).await;
    queued.interrupt();
    queued.wait_for("Aborting").await;
    late.fired().await;
    late.lift();

    let ended = queued.finish().await;
    assert_eq!(ended.code, Some(3));
    assert!(!ended.stderr.contains("Trying again"), "{}", ended.stderr);
    json(&bed, &["abort", &holder]).await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn code_that_staging_is_still_baking_is_not_promoted_until_its_release_has_ended() {
    let bed = with_upload_rights().await;
    let (staging, production) = (
        changed(&bed, "staging").await,
        released(&bed, "production").await,
    );
    json(
        &bed,
        &[
            "apply",
            &manifest(&bed, &[&staging], "Bake: 30m"),
            "--detach",
        ],
    )
    .await;
    eventually("the bake", async || {
        staging
            .alias("live")
            .await
            .filter(|it| *it == Alias::on("2"))
    })
    .await;
    let from =
        json!({"FunctionName": production.name(), "CodeFrom": format!("{}:live", staging.name())});
    let file = manifest_of(&bed, "production.yaml", &[from], "");

    assert_exit(
        &run(&bed, &["apply", &file]).await,
        1,
        "is still trying the code",
    );
    let queued = bed.cli(&["apply", &file, "--wait-for-lock", "10m"]).spawn();
    queued.wait_for("Waiting for release").await;
    json(&bed, &["abort", staging.name()]).await;
    queued.finish().await.succeeded();
    assert_eq!(answer(&production, "live").await, 1);
}

#[tokio::test]
async fn a_queued_apply_that_is_beaten_to_the_lock_queues_again() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let (queued, holder) =
        beaten(&bed, &manifest(&bed, &[&orders], ""), &orders, &[], |_| {}).await;

    queued.wait_for("Another release took an alias first").await;
    queued
        .wait_for(&format!("Waiting for release {holder}"))
        .await;
    json(&bed, &["abort", &holder]).await;
    queued.finish().await.succeeded();
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
}

#[tokio::test]
async fn an_apply_that_gives_up_after_a_lost_race_names_the_code_that_it_uploaded_before() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    let (queued, holder) = beaten(&bed, &file, &orders, &[], |_| {}).await;

    queued
        .wait_for(&format!("Waiting for release {holder}"))
        .await;
    run(&bed, &["freeze", orders.name(), "--reason", "Stocktaking"])
        .await
        .succeeded();
    json(&bed, &["abort", &holder]).await;
    let refused = queued.finish().await;
    let error = &refused.json()["Error"];
    assert_eq!(
        (refused.code, &error["NewCode"]),
        (Some(1), &json!([orders.arn()]))
    );
    let message = error["Message"].as_str().unwrap();
    let said = [
        "Stocktaking",
        "No alias has moved",
        "These have new code",
        "no code was changed",
        "nothing was",
    ];
    assert_eq!(
        said.map(|words| message.matches(words).count()),
        [1, 1, 1, 0, 0],
        "{message}"
    );
}

#[tokio::test]
async fn sigterm_detaches_and_with_abort_on_exit_either_signal_undoes_the_release() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], LONG_CANARY);
    for by_keyboard in [true, false] {
        let applying = bed
            .cli(&["apply", &file, "--abort-on-exit", "--json"])
            .spawn();
        applying.wait_for("with 10% on version 2").await;
        if by_keyboard {
            applying.interrupt()
        } else {
            applying.terminate()
        }
        let ended = applying.finish().await;
        assert_eq!(
            (ended.code, &ended.json()["FailureCode"]),
            (Some(3), &json!("Aborted"))
        );
        assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
    }

    let applying = bed.cli(&["apply", &file]).spawn();
    let progress = applying.wait_for("with 10% on version 2").await;
    let id = progress
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("Release "))
        .unwrap();
    applying.terminate();
    assert_exit(
        &applying.finish().await,
        130,
        &format!("Detached. Release {id} goes on"),
    );
    assert_eq!(
        orders.alias("live").await,
        Some(Alias::on("1").with("2", 0.1))
    );
    json(&bed, &["abort", id]).await;
}

#[tokio::test]
async fn a_pointer_goes_on_into_a_string_that_holds_json() {
    let bed = Testbed::start().await;
    let body = "dict(ok=True, items=[{'a/b': json.dumps(dict(id=7))}])";
    let api = bed
        .function(
            "api",
            &format!("return dict(statusCode=200, text='plain', body=json.dumps({body}))"),
        )
        .await;
    let invoke = async |keys: serde_json::Value| {
        let mut properties = keys;
        properties["FunctionName"] = api.name().into();
        bed.request("invoke-resource", properties).send().await
    };

    let expect = json!({"/body/ok": "true", "/body/items/0/a~1b": {"id": "7"}});
    let reply = invoke(
        json!({"Expect": expect, "Outputs": {"Id": "/body/items/0/a~1b/id", "Body": "/body"}}),
    )
    .await;
    let reply = reply.succeeded();
    assert_eq!(reply.attribute("Id"), "7");
    assert!(
        reply.attribute("Body").starts_with("{\"ok\": true, "),
        "a pointer that ends at a string gives it unchanged"
    );
    invoke(json!({"Expect": {"/body/ok": "false"}}))
        .await
        .failed_with(&["not what Expect wants"]);
    invoke(json!({"Expect": {"/text/ok": "true"}}))
        .await
        .failed_with(&["which the result lacks"]);
}
