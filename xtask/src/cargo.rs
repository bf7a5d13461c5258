//! Running cargo so that nothing is compiled twice.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Cmd, Shell};

use crate::tools;

/// Cargo with these arguments. Always `--workspace`: a lone package resolves other features, which rebuilds the SDK.
pub fn cargo<'a>(sh: &'a Shell, arguments: &str) -> Cmd<'a> {
    let mut command = sh.cmd("cargo").args(arguments.split(' '));
    // `cargo run` describes xtask in these. Build scripts watch them, and would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command = command.env_remove(&name);
        }
    }
    command
}

/// Every binary, for this machine, in the dev profile.
pub fn build_all(sh: &Shell) -> Result<()> {
    Ok(cargo(sh, "build --workspace --bins").run()?)
}

/// The functions, as template.yaml expects them.
pub fn build_for_lambda(sh: &Shell) -> Result<()> {
    tools::install(sh, &[tools::BUILD])?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = [tools::BUILD.programs(sh)]
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    Ok(cargo(sh, "lambda build --release")
        .env("PATH", std::env::join_paths(path)?)
        .run()?)
}

/// The command line for this machine. As a lone package it gets the features that `cargo install` would give it.
pub fn build_command_line(sh: &Shell) -> Result<PathBuf> {
    cargo(sh, "build --release --locked --package lambda-release").run()?;
    Ok(target().join("release/lambda-release"))
}

/// A program of the dev profile.
pub fn built(name: &str) -> PathBuf {
    target().join("debug").join(name)
}

pub fn target() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target");
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(default, PathBuf::from)
}
