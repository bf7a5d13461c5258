use serde_json::json;
use testbed::{Alias, Testbed};

use super::{apply, assert_exit, changed, json, manifest, run};

#[tokio::test]
async fn ctrl_c_detaches_and_abort_in_mid_canary_puts_every_alias_back() {
    let bed = Testbed::start().await;
    let (orders, billing) = (
        changed(&bed, "orders").await,
        changed(&bed, "billing").await,
    );
    let fresh = bed.function("fresh", "return 1").await;
    let file = manifest(
        &bed,
        &[&orders, &billing, &fresh],
        "Strategy: Canary10Percent30Minutes",
    );
    let applying = bed.cli(&["apply", &file]).spawn();
    applying.wait_for("Waiting 30m").await;
    let progress = applying
        .wait_for(&format!(
            "{}: live is on version 1 with 10% on version 2",
            orders.name()
        ))
        .await;
    let id = progress
        .stderr
        .lines()
        .next()
        .unwrap()
        .strip_prefix("Release ")
        .unwrap();
    applying.interrupt();
    assert_exit(
        &applying.finish().await,
        130,
        &format!("lambda-release abort {id}"),
    );

    assert_eq!(json(&bed, &["show", id]).await["Status"], "Running");
    assert_eq!(
        billing.alias("live").await,
        Some(Alias::on("1").with("2", 0.1))
    );
    assert_exit(
        &run(&bed, &["plan", &file]).await,
        1,
        &format!("is locked by release {id}"),
    );
    assert_exit(&run(&bed, &["rollback", id]).await, 1, "is still running");

    assert_eq!(json(&bed, &["abort", id]).await["Status"], "RolledBack");
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("1"))]
    );
    assert_eq!(fresh.alias("live").await, None);
    assert_exit(
        &run(&bed, &["show", id, "--follow"]).await,
        3,
        "lambda-release abort",
    );
}

#[tokio::test]
async fn rollback_returns_to_the_versions_that_were_live_and_not_the_next_lower() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(
        &bed,
        &[&orders],
        &format!("AfterTraffic: {{Function: {}}}", orders.name()),
    );
    let first = apply(&bed, &file).await;
    orders.publish_many(2).await;
    orders.set_code("return 5").await;
    let second = apply(&bed, &file).await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("5")));

    assert_exit(
        &run(&bed, &["abort", &second]).await,
        1,
        "has landed already",
    );
    assert_exit(
        &run(&bed, &["rollback", &first]).await,
        1,
        &format!("has been changed since by release {second}"),
    );
    let rollback = json(&bed, &["rollback", &second]).await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
    assert_eq!(
        (orders.versions().await, orders.runs().len()),
        (vec![1, 2, 3, 4, 5], 2)
    );

    let history = json(&bed, &["history", &orders.arn()]).await;
    let line = |it: &serde_json::Value| {
        json!([
            it["ReleaseId"],
            it["Kind"],
            it["From"]["Version"],
            it["To"]["Version"]
        ])
    };
    assert_eq!(
        history
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect::<Vec<_>>(),
        [
            json!([rollback["ReleaseId"], "Restore", "5", "2"]),
            json!([second, "Release", "2", "5"]),
            json!([first, "Release", "1", "2"])
        ]
    );
    let newest = run(
        &bed,
        &[
            "history",
            &format!("{}:live", orders.name()),
            "--limit",
            "1",
        ],
    )
    .await
    .succeeded();
    assert_eq!(
        (
            newest.stdout.lines().count(),
            newest.stdout.contains(&format!("rollback {second}"))
        ),
        (2, true)
    );
    assert_exit(
        &run(&bed, &["history", &format!("{}:other", orders.name())]).await,
        0,
        "No finished release",
    );
}

#[tokio::test]
async fn show_prints_the_trail_and_the_manifest_as_given_and_normalised() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], "steps: {weight: 25, wait: 1} # gently");
    let id = json(&bed, &["apply", &file, "--detach"]).await["ReleaseId"]
        .as_str()
        .unwrap()
        .to_owned();
    let followed = run(&bed, &["show", &id, "--follow"]).await;
    assert_exit(&followed, 0, "Released: 1 of 1 alias changed");
    assert!(
        !followed.stderr.contains(['\x1b', '\r']),
        "{:?}",
        followed.stderr
    );

    let shown = run(&bed, &["show", &id]).await.succeeded().stdout;
    let places = [
        "Started by",
        "Publishing",
        "Shifting to 25%",
        "Shifting to 100%",
    ]
    .map(|text| shown.find(text).expect(text));
    assert!(places.is_sorted(), "{shown}");
    let stored = json(&bed, &["show", &id, "--manifest"]).await;
    assert_eq!(stored["Given"], std::fs::read_to_string(&file).unwrap());
    assert_eq!(stored["Normalised"], json(&bed, &["check", &file]).await);
}

#[tokio::test]
async fn the_exit_code_tells_rolled_back_from_stuck_and_rollback_frees_what_is_stuck() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(
        &bed,
        &[&orders],
        &format!(
            "AfterTraffic: {{Function: {}, Expect: {{'': 7}}}}",
            orders.name()
        ),
    );
    assert_exit(&run(&bed, &["apply", &file]).await, 3, "Undone");

    let denied = bed.on("lambda:UpdateAlias").skip(1).always().deny();
    let stuck = run(&bed, &["apply", &file, "--json"]).await;
    assert_exit(&stuck, 4, "could not be put back");
    denied.assert_fired();
    denied.lift();
    assert_eq!(
        stuck.json()["Aliases"][0]["LastSeen"],
        json!({"Version": "2"})
    );
    json(
        &bed,
        &["rollback", stuck.json()["ReleaseId"].as_str().unwrap()],
    )
    .await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn on_a_terminal_progress_is_redrawn_in_place() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], "Strategy: Canary20Percent8Seconds");
    let screen = bed
        .cli(&["apply", &file])
        .on_a_terminal()
        .run()
        .await
        .stdout;
    let state = format!(
        "{}: live is on version 1 with 20% on version 2",
        orders.name()
    );
    assert!(
        screen.matches(&state).count() > 1 && screen.contains("\x1b[2K"),
        "{screen:?}"
    );
    assert!(
        screen.contains("Released: 1 of 1 alias changed"),
        "{screen:?}"
    );
}
