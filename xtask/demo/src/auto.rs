//! `Strategy: Auto`: a release that lands as soon as its calls have cleared it.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, Testbed};

/// Returns what the command printed. Auto takes at least four minutes, so this runs beside the rest of the tour.
pub async fn release() -> String {
    let bed = Testbed::start().await;
    let search = bed.function("search", "return 'first'").await;
    search
        .set_alias("live", Alias::on(&search.publish().await))
        .await;
    search.set_code("return 'second'").await;
    bed.file(
        "release.yaml",
        format!(
            "Alias: live\nFunctions: {}\nStrategy: Auto\n",
            search.name()
        ),
    );

    let apply = bed.cli(&["apply", "release.yaml"]).spawn();
    let is_split = async || {
        !search
            .alias("live")
            .await
            .expect("the alias")
            .weights
            .is_empty()
    };
    apply.wait_for("Shifted").await;
    while is_split().await {
        for _ in 0..5 {
            search.call("live", &json!({})).await;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let landed = apply.finish().await.succeeded();
    assert_eq!(search.alias("live").await, Some(Alias::on("2")));
    assert!(
        landed.stdout.contains("ruled out for 1 of 1 function"),
        "{}",
        landed.stdout
    );
    let progress = landed
        .stderr
        .lines()
        .filter(|line| !line.starts_with("    "));
    let lines: Vec<_> = progress.chain(landed.stdout.lines()).collect();
    lines.join("\n")
}
