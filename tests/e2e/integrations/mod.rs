//! The examples in integrations/, deployed with the real tools. Their own calls go straight to the emulator.

mod cdk;
mod serverless;
mod terraform;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use testbed::{Alias, Function, Testbed, repository};

use crate::installing::{blocks, run};

/// Copies a folder of integrations/ to `app`, in a folder outside the checkout.
fn copy(example: &str, outside: &Path) -> PathBuf {
    let app = outside.join("app");
    run(Command::new("cp")
        .arg("-R")
        .arg(repository().join("integrations").join(example))
        .arg(&app));
    app
}

#[track_caller]
fn edit(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{} has no {old}", file.display());
    fs::write(file, text.replace(old, new)).unwrap();
}

/// Asserts exit code 1, and returns both streams.
#[track_caller]
fn fail(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{command:?}\n{printed}");
    printed.into_owned()
}

/// Checks where the alias `live` points, and what its callers get.
async fn assert_live(function: &Function, version: &str, body: &str) {
    assert_eq!(function.alias("live").await, Some(Alias::on(version)));
    assert_eq!(
        function.invoke("live", &json!({"count": 1})).await.result["body"],
        body
    );
}

/// How many times an alias was given a canary's weight.
fn canaries(bed: &Testbed) -> usize {
    let is_weighted =
        |call: &&testbed::Call| String::from_utf8_lossy(&call.bytes).contains(":0.1}");
    bed.calls_to("lambda:UpdateAlias")
        .iter()
        .filter(is_weighted)
        .count()
}

#[test]
fn the_manual_quotes_the_examples_that_are_deployed() {
    for (page, fence, example) in [
        ("docs/cdk.md", "ts", "cdk/example/app.ts"),
        ("docs/terraform.md", "hcl", "terraform/example/main.tf"),
        (
            "docs/recipes.md",
            "yaml serverless",
            "serverless/serverless.yml",
        ),
    ] {
        let text = fs::read_to_string(repository().join("integrations").join(example)).unwrap();
        let text = text.replace(
            terraform::SOURCE_IN_THE_CHECKOUT,
            terraform::SOURCE_OF_A_COPY,
        );
        let quoted = blocks(&repository().join(page), fence);
        assert!(!quoted.is_empty(), "{page} has no {fence}");
        for block in quoted {
            assert!(
                text.contains(&block),
                "{page} differs from {example}:\n{block}"
            );
        }
    }
}
