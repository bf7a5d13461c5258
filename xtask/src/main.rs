//! The project's chores: `cargo xtask --help`.

mod bench;
mod cargo;
mod construct;
mod contract;
mod lint;
mod package;
mod test;
mod tools;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Deploy the backend on a local emulator, and show a stack, a pipeline and two canaries
    Demo {
        /// Leave the emulator running until Ctrl-C, and say how to reach it
        #[arg(long)]
        keep: bool,
    },
    /// Build the binaries and run the tests
    Test {
        /// Run only the tests whose names hold this
        filter: Option<String>,
        /// Run the slow tests instead: real installs, the CDK, OpenTofu and more. They need micromamba
        #[arg(long)]
        slow: bool,
    },
    /// Check the facts about AWS that the product relies on, on the simulator and the testbed
    Contract {
        /// Check them with your own credentials instead, on scratch resources, after asking
        #[arg(long)]
        live: bool,
        /// Passed on to the live run: see `--live -- --help`
        #[arg(last = true, requires = "live")]
        arguments: Vec<String>,
    },
    /// Check the templates, and the code that is not Rust
    Lint,
    /// Make a folder with the backend, the command line, the CDK construct and the Terraform module
    Package {
        /// Where to put it
        #[arg(long, default_value = "dist")]
        out: PathBuf,
        /// Take the binaries from this folder, instead of making release builds
        #[arg(long)]
        binaries: Option<PathBuf>,
    },
    /// Measure release builds against the baselines
    Bench {
        /// Passed on to the benchmark
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(task: Task) -> Result<()> {
    let sh = Shell::new()?;
    let here = sh.current_dir();
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    sh.change_dir(xtask.parent().context("xtask has no parent folder")?);
    match task {
        Task::Demo { keep } => demo(&sh, keep),
        Task::Test { filter, slow } if slow => test::slow(&sh, filter),
        Task::Test { filter, .. } => test::usual(&sh, filter),
        Task::Contract { live, arguments } if live => contract::live(&sh, &arguments),
        Task::Contract { .. } => contract::on_stand_ins(&sh),
        Task::Lint => lint::run(&sh),
        Task::Package { out, binaries } => {
            let binaries = binaries.map(|folder| here.join(folder));
            package::run(&sh, &here.join(out), binaries)
        }
        Task::Bench { arguments } => bench::run(&sh, &arguments),
    }
}

fn demo(sh: &Shell, keep: bool) -> Result<()> {
    tools::install(sh, &[tools::EMULATOR, tools::SAM, tools::FLASK])?;
    cargo::build_all(sh)?;
    let mut demo = sh.cmd(cargo::built("demo")).quiet();
    if keep {
        demo = demo.arg("--keep");
    }
    Ok(demo.run()?)
}
