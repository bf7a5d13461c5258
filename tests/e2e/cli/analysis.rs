//! A canary that is judged on real invocations, from `plan` to a replay of the verdict.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::{assert_exit, changed, json, manifest, run};

#[tokio::test]
async fn a_bad_canary_is_caught_with_no_alarm_and_its_verdict_can_be_replayed() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    orders.set_code("raise KeyError('price')").await;
    let file = manifest(
        &bed,
        &[&orders],
        "Steps: {Weight: 50, Wait: 10m}\nAnalysis: {Logs: false}",
    );
    let planned = run(&bed, &["plan", &file]).await;
    assert_exit(&planned, 0, "It is too few to rely on");
    assert_exit(&planned, 0, "Logs are not read.");

    let applying = bed.cli(&["apply", &file]).spawn();
    applying.wait_for("Waiting 10m").await;
    let mut failed = 0;
    while failed < 20 && orders.alias("live").await != Some(Alias::on("1")) {
        failed += u32::from(orders.call("live", &json!({})).await);
    }
    let applied = applying.finish().await;
    assert_exit(&applied, 3, &format!("{}: version 2 failed", orders.name()));
    assert_exit(&applied, 3, "100% failed");
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));

    let shown = json(&bed, &["show", orders.name()]).await;
    assert_eq!(
        json!([shown["FailureCode"], shown["Analysis"]["Verdict"]]),
        json!(["Analysis", "Worse"])
    );
    let evidence = run(&bed, &["show", orders.name(), "--evidence"])
        .await
        .succeeded()
        .stdout;
    assert_eq!(evidence.lines().count(), 1);
    assert_eq!(
        json(&bed, &["judge", &bed.file("evidence.json", evidence)]).await,
        shown["Analysis"]["Targets"]
    );
}

#[tokio::test]
async fn the_manifest_that_init_prints_is_planned_and_released_by_auto() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let printed = run(&bed, &["init", orders.name()]).await.succeeded();
    let file = bed.file("release.yaml", printed.stdout);
    assert_exit(&run(&bed, &["plan", &file]).await, 0, "Auto gives it 50%");
    let planned = json(&bed, &["plan", &file]).await;
    assert_eq!(planned["Analysis"]["AutoMinutes"], 4);

    let applying = bed.cli(&["apply", &file]).spawn();
    applying.wait_for("0% of the way to cleared").await;
    assert_eq!(
        orders.alias("live").await,
        Some(Alias::on("1").with("2", 0.5))
    );
    run(&bed, &["promote", orders.name()]).await.succeeded();
    applying.finish().await.succeeded();
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
}
