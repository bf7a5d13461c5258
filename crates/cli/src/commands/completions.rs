use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;
use serde_json::json;

use crate::options::examples;
use crate::output::Report;

/// Print a script that completes these commands in a shell
#[derive(Args)]
#[command(after_help = examples!("completions bash > ~/.local/share/bash-completion/completions/lambda-release"))]
pub struct Options {
    shell: Shell,
}

pub fn run(options: &Options, mut grammar: Command) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut grammar, "lambda-release", &mut script);
    let script = String::from_utf8(script)?;
    Ok(Report::new(&script, json!({"Script": script})))
}
