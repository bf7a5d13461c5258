//! examples/canary: a good release that waits for approval, and then a bad one that the judge catches.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, Function, Testbed, eventually};

use crate::{edited, flask, step};

const TEMPLATE: &str = include_str!("../../../examples/canary/template.yaml");

pub async fn show(bed: &Testbed) {
    println!("\nTwo functions released as one (examples/canary)");
    let shop = bed.stack("shop");
    let deploy = async |template: &str, revision, wait| {
        shop.deploy(template, &[("Revision", revision), ("StepWait", wait)])
            .await
    };
    step("Creating the stack", deploy(TEMPLATE, "first", "3s"))
        .await
        .expect("the stack to be created");
    let orders = bed.function_named(&shop.output("Orders").await);
    let billing = bed.function_named(&shop.output("Billing").await);
    let functions = [("Billing", &billing), ("Orders", &orders)];

    let operator = async {
        let waiting = async || {
            bed.events()
                .into_iter()
                .find(|event| event["State"] == "AwaitingApproval")
        };
        println!(
            "    The bus says: {}",
            eventually("the gate", waiting).await["Message"]
                .as_str()
                .expect("a message")
        );
        command(bed, &["status", "--stack", shop.name()]).await;
        assert_eq!(
            orders.alias("live").await,
            Some(Alias::on("1").with("2", 0.1))
        );
        command(
            bed,
            &[
                "approve",
                orders.name(),
                "--reason",
                "The dashboards look fine",
            ],
        )
        .await;
        command(
            bed,
            &["promote", orders.name(), "--reason", "This is only a demo"],
        )
        .await;
    };
    let good = watching(&functions, async {
        tokio::join!(deploy(TEMPLATE, "good", "3s"), operator).0
    });
    step("Releasing a good revision", good)
        .await
        .expect("the release to land");
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));

    // It passes its health check, and answers a real order with 500.
    let broken = with_flask(bed).await;
    let order = json!({"httpMethod": "GET", "path": "/orders"});
    let customers = async {
        loop {
            let is_error = orders.call("live", &order).await;
            assert!(!is_error, "Lambda should see no error");
            billing.call("live", &json!({})).await;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let bad = async {
        tokio::select! { outcome = deploy(&broken, "bad", "3m") => outcome, never = customers => never }
    };
    let what = "Releasing a Flask route that raises, while customers call. Lambda counts no error, and there is no alarm";
    let failure = step(what, watching(&functions, bad))
        .await
        .expect_err("the release to fail");
    println!("    {}", failure.replace('\n', "\n    "));
    assert!(
        failure.starts_with("UPDATE_ROLLBACK_COMPLETE")
            && failure.contains("Orders: version 3 threw KeyError at index.py:17")
    );
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("2")), Some(Alias::on("2"))]
    );
    command(bed, &["list", "--limit", "4"]).await;
}

/// The template with a zip of the Flask application as the code of Orders.
async fn with_flask(bed: &Testbed) -> String {
    let bucket = bed.upload("orders.zip", flask::package()).await;
    let (_, from_code) = TEMPLATE.split_once("Code:").expect("the code of Orders");
    let (inline_code, _) = from_code.split_once("\n\n").expect("the next resource");
    edited(
        TEMPLATE,
        inline_code,
        &format!(" {{S3Bucket: {bucket}, S3Key: orders.zip}}"),
    )
}

/// Runs the command line, and shows it as a terminal would.
async fn command(bed: &Testbed, arguments: &[&str]) {
    let words: Vec<_> = arguments
        .iter()
        .map(|&word| {
            if word.contains(' ') {
                format!("'{word}'")
            } else {
                word.to_owned()
            }
        })
        .collect();
    let printed = bed.cli(arguments).run().await.succeeded().stdout;
    println!(
        "    $ lambda-release {}\n      {}",
        words.join(" "),
        printed.trim_end().replace('\n', "\n      ")
    );
}

/// Prints where `live` points, each time that changes while `work` runs.
async fn watching<T>(functions: &[(&str, &Function)], work: impl Future<Output = T>) -> T {
    let mut shown = String::new();
    let mut look = async || {
        let mut now = String::new();
        for (key, function) in functions {
            let alias = function.alias("live").await.expect("the alias");
            let canary = alias
                .weights
                .iter()
                .map(|(version, weight)| format!(", {:.0}% on {version}", weight * 100.0));
            now += &format!(
                "{:<40}",
                format!(
                    "{key}:live on version {}{}",
                    alias.version,
                    canary.collect::<String>()
                )
            );
        }
        if now != shown {
            println!("    {}", now.trim_end());
            shown = now;
        }
    };
    let watch = async {
        loop {
            look().await;
            tokio::time::sleep(Duration::from_millis(400)).await;
        }
    };
    let outcome = tokio::select! { outcome = work => outcome, never = watch => never };
    look().await;
    outcome
}
