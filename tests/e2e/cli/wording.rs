//! What the terminal says is true, short, and only text.

use serde_json::json;
use testbed::{Alias, Testbed, eventually};

use super::{apply, assert_exit, changed, json, manifest, run};

#[tokio::test]
async fn status_says_who_released_which_commit_and_what_is_not_released_yet() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], "VersionDescription: commit 0a1b2c3");
    let released = json(&bed, &["apply", &file]).await;
    orders.set_environment(&[("DB_URL", "a-secret")]).await;

    let status = run(&bed, &["status", orders.name(), "--json", "--exit-code"])
        .await
        .succeeded();
    let live = &status.json()["Aliases"][0];
    assert_eq!(live["By"], released["By"]);
    assert!(live["Since"].as_str() >= released["Started"].as_str());
    assert_eq!(live["VersionDescription"], "commit 0a1b2c3");
    assert_eq!(live["Unreleased"], "variable DB_URL added");
    assert!(!status.stdout.contains("a-secret"));

    let as_viewer = bed
        .cli(&["status", orders.name(), "--json"])
        .as_viewer()
        .run()
        .await;
    let seen = &as_viewer.succeeded().json()["Aliases"][0];
    assert_eq!(seen["VersionDescription"], "commit 0a1b2c3");
    assert_eq!(seen["Unreleased"], json!(null));
    assert!(
        bed.take_findings()
            .iter()
            .all(|finding| finding.contains("lambda:GetFunction"))
    );

    let person = released["By"]
        .as_str()
        .unwrap()
        .rsplit(['/', ':'])
        .next()
        .unwrap();
    let listed = run(&bed, &["list", "--limit", "100"]).await.stdout;
    let row = listed
        .lines()
        .find(|line| line.contains(orders.name()))
        .unwrap();
    assert!(row.split_whitespace().any(|cell| cell == person), "{row}");

    orders.set_alias("live", Alias::on("1")).await;
    assert_exit(
        &run(&bed, &["status", orders.name(), "--exit-code"]).await,
        5,
        "drifted",
    );
    let delete = bed.lambda().delete_function().function_name(orders.name());
    delete.send().await.unwrap();
    assert_exit(
        &run(&bed, &["status", orders.name()]).await,
        0,
        "the function has been deleted",
    );
}

#[tokio::test]
async fn what_moves_is_shown_with_its_changes_and_what_stays_is_one_line() {
    let bed = Testbed::start().await;
    let mut functions = Vec::new();
    for number in 0..5 {
        functions.push(changed(&bed, &format!("f{number}")).await);
    }
    let all = Vec::from_iter(&functions);
    let file = manifest(&bed, &all, "");
    apply(&bed, &file).await;
    run(&bed, &["plan", &file, "--exit-code"]).await.succeeded();
    let last = &functions[4];
    last.set_code("return 3").await;
    last.set_environment(&[("DB_URL", "a-secret")]).await;
    let memory = last.configuration().await.memory_size.unwrap();
    let update = bed
        .lambda()
        .update_function_configuration()
        .function_name(last.name());
    update.memory_size(384).send().await.unwrap();
    let changes = &format!("code; memory {memory} -> 384; variable DB_URL added");

    let file = manifest(&bed, &all, "Steps: {Weight: 10, Wait: 1s, Approval: 1h}");
    let planned = run(&bed, &["plan", &file, "--exit-code"]).await;
    assert_exit(&planned, 5, changes);
    let lines: Vec<_> = planned.stdout.lines().collect();
    assert!(
        lines[1].contains(last.name()) && lines[2].starts_with("4 aliases stay"),
        "{lines:#?}"
    );

    let reason = "@here see [this](http://example.invalid) ##[error]forged";
    let applying = bed
        .cli(&["apply", &file, "--reason", reason])
        .on_a_terminal()
        .spawn();
    applying.wait_for("staying: 4 aliases").await;
    applying.wait_for("s left").await;
    let waits = async || {
        bed.events()
            .into_iter()
            .find(|event| event["State"] == "AwaitingApproval")
    };
    let message = eventually("the gate", waits).await["Message"].to_string();
    assert!(
        message.contains(&changes.replace("->", "to")) && !message.contains("a-secret"),
        "{message}"
    );
    let shown = run(&bed, &["show", last.name()]).await;
    assert_exit(&shown, 0, changes);
    assert!(shown.stdout.contains("[error]forged") && !shown.stdout.contains("##["));
    let as_json = run(&bed, &["show", last.name(), "--json"]).await;
    assert!(!as_json.stdout.contains("##[") && as_json.json()["Reason"] == reason);

    json(&bed, &["abort", last.name(), "--reason", reason]).await;
    let screen = applying.finish().await.stdout;
    assert!(
        !screen.contains(&format!("{}: live is on", functions[0].name())),
        "{screen}"
    );
    let ends = async || {
        bed.events()
            .into_iter()
            .find(|event| event["State"] == "RolledBack")
    };
    let message = eventually("the end", ends).await["Message"].to_string();
    assert!(message.contains("here see"), "{message}");
    assert!(
        !message.contains("@here") && !message.contains("]("),
        "{message}"
    );
}
