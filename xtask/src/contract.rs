//! Running the contract suite.

use std::process::Command;

use anyhow::Result;
use xshell::Shell;

use crate::cargo::{self, cargo};
use crate::tools;

pub fn on_stand_ins(sh: &Shell) -> Result<()> {
    tools::install(sh, &[tools::EMULATOR, tools::SAM])?;
    cargo::build_all(sh)?;
    Ok(cargo(sh, "test --workspace --test stand_ins every_fact").run()?)
}

pub fn live(sh: &Shell, arguments: &[String]) -> Result<()> {
    cargo(sh, "build --workspace --bin contract").run()?;
    become_program(Command::new(cargo::built("contract")).args(arguments))
}

/// As a child, it would still be cleaning up when Ctrl-C had ended this process and the prompt was back.
#[cfg(unix)]
fn become_program(command: &mut Command) -> Result<()> {
    Err(std::os::unix::process::CommandExt::exec(command).into())
}

#[cfg(not(unix))]
fn become_program(_: &mut Command) -> Result<()> {
    anyhow::bail!("the contract suite needs Linux or macOS")
}
