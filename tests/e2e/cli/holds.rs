//! Code that was rolled back stays back, whatever `apply` is then given.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::ci::{answer, built, manifest_of, released, uploads, with_upload_rights};
use super::{apply, assert_exit, changed, json, manifest, run};

#[tokio::test]
async fn the_next_commit_releases_the_others_and_neither_uploads_nor_releases_held_code() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let billing = released(&bed, "billing").await;
    let commit = |billing_code: &str| {
        let entries = [
            built(&bed, &orders, "orders", "bad"),
            built(&bed, &billing, "billing", billing_code),
        ];
        manifest_of(&bed, "release.yaml", &entries, "")
    };
    apply(&bed, &commit("first")).await;
    run(&bed, &["rollback", "--only", orders.name()])
        .await
        .succeeded();

    assert_exit(
        &run(&bed, &["apply", &commit("second")]).await,
        0,
        "was rolled back",
    );
    assert_eq!(answer(&orders, "live").await, "old");
    assert_eq!(answer(&billing, "live").await, "second");

    // Someone has put other code on $LATEST, for callers that bypass the alias.
    orders.set_code("return 'by hand'").await;
    let before = uploads(&bed).len();
    let applied = json(&bed, &["apply", &commit("third")]).await;
    assert!(
        applied["Warnings"][0]
            .as_str()
            .unwrap()
            .contains("was rolled back")
    );
    assert_eq!(uploads(&bed).len(), before + 1);
    assert_eq!(answer(&orders, "$LATEST").await, "by hand");
    assert_eq!(answer(&orders, "live").await, "old");
    assert_eq!(answer(&billing, "live").await, "third");

    let status = json(&bed, &["status", orders.name()]).await;
    assert_eq!(status["Aliases"][0]["Holds"][0]["Version"], "2");
    run(
        &bed,
        &["unhold", orders.name(), "--reason", "it was the database"],
    )
    .await
    .succeeded();
    assert_exit(
        &run(&bed, &["status", orders.name()]).await,
        0,
        "it was the database",
    );
    apply(&bed, &commit("third")).await;
    assert_eq!(answer(&orders, "live").await, "bad");
}

#[tokio::test]
async fn a_pinned_plan_is_refused_once_its_source_has_been_rolled_back() {
    let bed = with_upload_rights().await;
    let staging = changed(&bed, "staging").await;
    let production = released(&bed, "production").await;
    staging.set_alias("blue", Alias::on("1")).await;
    apply(&bed, &manifest(&bed, &[&staging], "")).await;
    let entries = [
        json!({"FunctionName": production.name(), "CodeFrom": format!("{}:live", staging.name())}),
        json!({"FunctionName": staging.name(), "Alias": "blue", "FromAlias": "live"}),
    ];
    let names = ["code.json", "alias.json"];
    for (entry, out) in entries.into_iter().zip(names) {
        let file = manifest_of(&bed, "production.yaml", &[entry], "");
        json(&bed, &["plan", &file, "--out", out]).await;
    }

    run(&bed, &["rollback", staging.name()]).await.succeeded();
    for pinned in names {
        assert_exit(
            &run(&bed, &["apply", pinned]).await,
            1,
            "its code is held there",
        );
    }
    assert!(uploads(&bed).is_empty());
    assert_eq!(staging.alias("blue").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn a_pinned_plan_is_refused_once_the_configuration_has_changed() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    orders.set_environment(&[("KEY", "planned-secret")]).await;
    json(
        &bed,
        &[
            "plan",
            &manifest(&bed, &[&orders], ""),
            "--out",
            "pinned.json",
        ],
    )
    .await;
    let pinned = std::fs::read_to_string(bed.folder().join("pinned.json")).unwrap();
    assert!(!pinned.contains("planned-secret"));

    orders.set_environment(&[("KEY", "other")]).await;
    assert_exit(
        &run(&bed, &["apply", "pinned.json"]).await,
        1,
        "its configuration has changed",
    );
    assert_eq!(orders.versions().await, [1]);
    orders.set_environment(&[("KEY", "planned-secret")]).await;
    apply(&bed, "pinned.json").await;
}

#[tokio::test]
async fn rollback_stops_a_canary_holds_its_code_and_says_what_is_live() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], "Strategy: Canary10Percent30Minutes");
    let applying = bed.cli(&["apply", &file]).spawn();
    applying.wait_for("Waiting 30m").await;

    let back = run(&bed, &["rollback", orders.name()]).await;
    assert_exit(
        &back,
        0,
        &format!("{}:live is now on version 1.", orders.name()),
    );
    assert_exit(&applying.finish().await, 3, "Undone");
    assert_exit(&run(&bed, &["apply", &file]).await, 3, "its code is held");
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn a_freeze_stops_an_upload_that_a_frozen_alias_would_run() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    orders.set_alias("edge", Alias::on("$LATEST")).await;
    let edge = format!("{}:edge", orders.name());
    run(&bed, &["freeze", &edge, "--reason", "A demo"])
        .await
        .succeeded();
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );

    assert_exit(&run(&bed, &["apply", &file]).await, 1, "A demo");
    assert_eq!(answer(&orders, "edge").await, "old");
}
