//! The manifest and the commands of docs/tutorial.md, in real time.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, eventually, repository};

use super::super::{assert_exit, json, run};
use super::{answer, with_upload_rights};
use crate::installing::blocks;

#[tokio::test]
#[ignore = "waits for minutes of metrics: `cargo xtask test --slow`"]
async fn slow_the_tutorial_approves_a_good_canary_catches_a_bad_one_and_rolls_back() {
    let bed = with_upload_rights().await;
    let hello = bed.function("hello", "return 'one'").await;
    let manifest = blocks(&repository().join("docs/tutorial.md"), "yaml manifest").remove(0);
    let file = bed.file(
        "release.yaml",
        manifest.replace(
            "{Code:",
            &format!("{{FunctionName: {}, Code:", hello.name()),
        ),
    );
    let write = |body: &str| {
        bed.file(
            "hello/index.py",
            format!("def handler(event, context): {body}\n"),
        )
    };

    write("return 'one'");
    run(&bed, &["plan", &file]).await.succeeded();
    run(&bed, &["apply", &file]).await.succeeded();
    assert_eq!(hello.alias("live").await, Some(Alias::on("1")));

    let traffic = async {
        loop {
            hello.call("live", &json!({})).await;
            tokio::time::sleep(Duration::from_millis(700)).await;
        }
    };
    let steps = async {
        write("return 'two'");
        let applying = bed
            .cli(&["apply", &file, "--reason", "My first canary"])
            .on_a_terminal()
            .spawn();
        let waits = async || {
            bed.events()
                .into_iter()
                .find(|event| event["State"] == "AwaitingApproval")
        };
        eventually("the gate", waits).await;
        applying.wait_for("lambda-release approve").await;
        assert_exit(
            &run(&bed, &["status", hello.name()]).await,
            0,
            "1 (50% on 2)",
        );
        run(&bed, &["approve", hello.name()]).await.succeeded();
        assert_exit(&applying.finish().await, 0, "no worse");
        assert_eq!(answer(&hello, "live").await, "two");

        write("raise KeyError('price')");
        assert_exit(&run(&bed, &["apply", &file]).await, 3, "version 3 failed");
        assert_eq!(hello.alias("live").await, Some(Alias::on("2")));
    };
    tokio::select! { () = steps => {}, never = traffic => never }

    run(
        &bed,
        &[
            "rollback",
            hello.name(),
            "--to",
            "1",
            "--reason",
            "It gives the wrong answer",
        ],
    )
    .await
    .succeeded();
    assert_eq!(answer(&hello, "live").await, "one");
    let status = run(&bed, &["status", hello.name()]).await;
    assert!(status.stdout.to_lowercase().contains("held"), "{status:#?}");
    assert_eq!(
        json(&bed, &["history", hello.name()])
            .await
            .as_array()
            .unwrap()
            .len(),
        4
    );
}
