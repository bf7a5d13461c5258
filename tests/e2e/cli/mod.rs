//! The `lambda-release` command against a backend. crates/cli/tests has the commands that need none.

mod access;
mod analysis;
mod ci;
mod credentials;
mod day_to_day;
mod doctor;
mod holds;
mod operating;
mod oversight;
mod plan;
mod samples;
mod selftest;
mod wording;

use serde_json::Value;
use testbed::{Alias, CliOutput, Function, Testbed};

/// A function whose alias `live` is on version 1, and whose code has changed since.
async fn changed(bed: &Testbed, name: &str) -> Function {
    let function = bed.function(name, "return 1").await;
    function
        .set_alias("live", Alias::on(&function.publish().await))
        .await;
    function.set_code("return 2").await;
    function
}

/// Writes a manifest for the alias `live`, and returns its path.
fn manifest(bed: &Testbed, functions: &[&Function], keys: &str) -> String {
    let names: Vec<_> = functions.iter().map(|function| function.name()).collect();
    bed.file(
        "release.yaml",
        format!("Alias: live\nFunctions: {names:?}\n{keys}\n"),
    )
}

async fn run(bed: &Testbed, arguments: &[&str]) -> CliOutput {
    bed.cli(arguments).run().await
}

async fn json(bed: &Testbed, arguments: &[&str]) -> Value {
    run(bed, &[arguments, &["--json"]].concat())
        .await
        .succeeded()
        .json()
}

/// Applies a manifest that is to land, and returns the release's id.
async fn apply(bed: &Testbed, file: &str) -> String {
    json(bed, &["apply", file]).await["ReleaseId"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[track_caller]
fn assert_exit(output: &CliOutput, code: i32, words: &str) {
    let said = format!("{}{}", output.stdout, output.stderr);
    assert!(
        output.code == Some(code) && said.contains(words),
        "wanted {code} and {words:?}, got {:?}:\n{said}",
        output.code
    );
}
