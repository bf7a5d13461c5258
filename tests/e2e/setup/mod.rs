//! `lambda-release setup`, each test with a backend of its own. installing.rs has the packaged command line.

mod deploying;
mod earlier_build;
mod recovering;
mod removing;
mod upgrading;

use std::collections::BTreeMap;
use std::path::Path;

use aws_sdk_cloudformation::types::Stack;
use serde_json::Value;
use testbed::{Cli, CliOutput, Testbed};

/// The emulator has no AWS::CloudFormation::Macro.
const NO_MACRO: &str = "--parameter=MacroName=";

/// A command for this test's own backend.
fn cli<'a>(bed: &'a Testbed, arguments: &[&str]) -> Cli<'a> {
    let mut cli = bed.cli(arguments);
    cli.command.arg("--backend").arg(bed.own_backend_name());
    cli
}

async fn json(mut cli: Cli<'_>) -> Value {
    cli.command.arg("--json");
    cli.run().await.succeeded().json()
}

fn setup<'a>(bed: &'a Testbed, functions: &Path, arguments: &[&str]) -> Cli<'a> {
    let mut cli = cli(bed, &[&["setup"], arguments].concat()).as_owner();
    cli.command.arg("--from").arg(functions);
    cli
}

async fn describe(bed: &Testbed) -> Option<Stack> {
    let request = bed.cloudformation().describe_stacks();
    let found = request.stack_name(bed.own_backend_name()).send().await;
    found.ok()?.stacks?.pop()
}

async fn parameters(bed: &Testbed) -> BTreeMap<String, String> {
    let parameters = describe(bed).await.unwrap().parameters.unwrap();
    let pairs = parameters.into_iter();
    pairs
        .filter_map(|pair| pair.parameter_key.zip(pair.parameter_value))
        .collect()
}

async fn is_protected(bed: &Testbed) -> bool {
    describe(bed).await.unwrap().enable_termination_protection == Some(true)
}

fn writes(bed: &Testbed) -> usize {
    let calls = bed.calls().into_iter();
    calls
        .filter(|call| call.method != "GET" && call.is_write())
        .count()
}

#[track_caller]
fn assert_refused(output: &CliOutput, words: &str) {
    assert!(
        output.code == Some(1) && output.stderr.contains(words),
        "wanted 1 and {words:?}: {output:#?}"
    );
}
