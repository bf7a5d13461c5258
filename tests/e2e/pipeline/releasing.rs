//! `release-action`.

use std::time::Duration;

use serde_json::json;
use testbed::codepipeline::zip_of;
use testbed::{Alias, Function, Testbed, eventually};

use super::{action, changed_function, column, put_versions};

#[tokio::test]
async fn release_yaml_is_released_with_each_parameter_overriding_its_key() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    let billing = changed_function(&bed, "billing").await;
    let manifest = format!(
        "\u{feff}Alias: staging\r\nFunctions:\r\n  Orders: {}\r\n  Billing: {}\r\n",
        orders.name(),
        billing.name()
    );
    pipeline
        .put(
            "Source",
            zip_of(&[
                ("README.md", b"hello"),
                ("release.yaml", manifest.as_bytes()),
            ]),
        )
        .await
        .unwrap();

    let release = action(&bed, "release")
        .parameters("Alias: live")
        .input("Source")
        .output("Moved");
    let ending = pipeline.succeed(&release).await;

    for function in [&orders, &billing] {
        assert_eq!(
            (
                function.alias("live").await,
                function.alias("staging").await
            ),
            (Some(Alias::on("2")), None)
        );
    }
    let moved = pipeline.output("Moved").await.unwrap();
    assert_eq!(column(&moved, "Key"), ["Orders", "Billing"]);
    assert_eq!(column(&moved, "PreviousVersion"), ["1"; 2]);
    assert_eq!(
        json!(ending.variables),
        json!({"Orders": "2", "Billing": "2", "ReleaseId": ending.execution_id})
    );
}

#[tokio::test]
async fn a_list_of_versions_pins_them_as_the_second_input_or_the_only_one() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed, "orders").await;
    put_versions(&pipeline, &[&orders]).await;
    orders.set_code("return 'untested'").await;
    let manifest = json!({"Alias": "live", "Functions": {"Orders": orders.name()}}).to_string();
    pipeline
        .put(
            "Source",
            zip_of(&[
                ("release.yaml", b"?"),
                ("ci/live.json", manifest.as_bytes()),
            ]),
        )
        .await
        .unwrap();

    pipeline
        .succeed(
            &action(&bed, "release")
                .parameters("File: ci/live.json")
                .input("Source")
                .input("Versions"),
        )
        .await;
    pipeline
        .succeed(
            &action(&bed, "release")
                .parameters("Alias: blue")
                .input("Versions"),
        )
        .await;

    assert_eq!(
        [orders.alias("live").await, orders.alias("blue").await],
        [Some(Alias::on("2")), Some(Alias::on("2"))]
    );
    assert_eq!(orders.versions().await, [1, 2]);
}

#[tokio::test]
async fn a_bad_manifest_fails_at_once_and_gives_the_place() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    pipeline
        .put(
            "Typo",
            zip_of(&[("release.yaml", b"Alias: live\nFunctions: [a]\nBaek: 5m\n")]),
        )
        .await
        .unwrap();
    pipeline
        .put("Other", zip_of(&[("a.yaml", b""), ("b.yaml", b"")]))
        .await
        .unwrap();
    let release = action(&bed, "release");

    pipeline
        .fail(
            &release.clone().input("Typo"),
            &["release.yaml in input artifact Typo", "line 3", "Bake"],
        )
        .await;
    pipeline
        .fail(
            &release.clone().input("Other"),
            &["no release.yaml", "a.yaml, b.yaml", "File"],
        )
        .await;
    pipeline
        .fail(
            &release.clone().parameters("live").input("Typo"),
            &["UserParameters", "a map"],
        )
        .await;
    pipeline.put("Versions", "[]").await.unwrap();
    pipeline
        .fail(
            &release.clone().input("Versions").input("Typo"),
            &["input artifact Versions", "swap"],
        )
        .await;
    pipeline
        .fail(
            &release.parameters("Alias: live"),
            &["UserParameters", "nothing to release"],
        )
        .await;

    assert!(bed.executions().is_empty());
}

/// Starts a canary, and abandons the pipeline while the traffic is split.
async fn abandon_mid_canary(bed: &Testbed, orders: &Function, more: &str) -> String {
    let pipeline = bed.pipeline().await;
    let manifest = format!("Alias: live\nFunctions: {}\n{more}", orders.name());
    bed.shorten_deadline("release-action", Duration::from_secs(10));
    let (job, event) = pipeline.job(&action(bed, "release").parameters(manifest), None);
    let second_write = bed.on("lambda:UpdateAlias").skip(1).optional().hold();
    bed.invoke_later("release-action", &event).await;
    let split = Some(Alias::on("1").with("2", 0.1));
    eventually("the canary", async || {
        (orders.alias("live").await == split).then_some(())
    })
    .await;
    bed.codepipeline().abandon(&job);
    second_write.lift();
    job
}

/// The action has returned, and the pipeline never called it again.
async fn assert_unattended(bed: &Testbed, job: &str) {
    let jobs = || {
        bed.invocations()
            .into_iter()
            .filter(|invocation| invocation.binary == "release-action")
            .collect::<Vec<_>>()
    };
    eventually("the action to return", async || jobs()[0].result.clone()).await;
    assert_eq!((jobs().len(), bed.codepipeline().attempts(job)), (1, 1));
}

#[tokio::test]
async fn a_pipeline_abandoned_mid_canary_still_ends_at_100_percent() {
    let bed = Testbed::start().await;
    let orders = changed_function(&bed, "orders").await;

    let job = abandon_mid_canary(&bed, &orders, "Steps: [{Weight: 10%, Wait: 10s}]").await;

    eventually("all traffic to move", async || {
        (orders.alias("live").await? == Alias::on("2")).then_some(())
    })
    .await;
    assert_unattended(&bed, &job).await;
}

#[tokio::test]
async fn a_pipeline_abandoned_mid_canary_is_still_rolled_back_by_an_alarm() {
    let bed = Testbed::start().await;
    let orders = changed_function(&bed, "orders").await;
    let errors = bed.alarm("errors").await;
    let settings = format!(
        "Strategy: Canary10Percent5Minutes\nAlarms: {}",
        errors.name()
    );

    let job = abandon_mid_canary(&bed, &orders, &settings).await;
    assert_unattended(&bed, &job).await;
    errors.fire().await;

    eventually("the undo", async || {
        (orders.alias("live").await? == Alias::on("1")).then_some(())
    })
    .await;
}
