//! The project's chores: `cargo xtask --help`.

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
use xshell::{Shell, cmd};

use crate::cargo::cargo;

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
    sh.change_dir(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .parent()
            .context("xtask has no parent folder")?,
    );
    match task {
        Task::Demo { keep } => {
            tools::install(&sh, &[tools::EMULATOR, tools::SAM])?;
            cargo::build_all(&sh)?;
            let demo = cargo::built("demo");
            Ok(cmd!(sh, "{demo}")
                .args(keep.then_some("--keep"))
                .quiet()
                .run()?)
        }
        Task::Test {
            filter,
            slow: false,
        } => test::usual(&sh, filter),
        Task::Test { filter, slow: true } => test::slow(&sh, filter),
        Task::Contract { live: false, .. } => contract::on_stand_ins(&sh),
        Task::Contract {
            live: true,
            arguments,
        } => contract::live(&sh, &arguments),
        Task::Lint => lint::run(&sh),
        Task::Package { out, binaries } => package::run(
            &sh,
            &here.join(out),
            binaries.map(|folder| here.join(folder)),
        ),
        // The canary judge needs neither the SDK nor the Lambda binaries.
        Task::Bench { arguments } if arguments == ["analysis"] => {
            Ok(cargo(&sh, "run --release -p analysis").run()?)
        }
        Task::Bench { arguments } if is_simulated(&arguments) => {
            Ok(cargo(&sh, "build --workspace --bin bench")
                .run()
                .and_then(|()| bench(&sh, &arguments))?)
        }
        Task::Bench { arguments } => {
            cargo::build_for_lambda(&sh)?;
            // The benchmark is the far end of every handshake that it times, so its TLS is optimised.
            let tls = ["aws-lc-sys", "aws-lc-rs", "rustls"];
            let optimised =
                tls.map(|name| format!("--config=profile.dev.package.{name}.opt-level=3"));
            cargo(&sh, "build --workspace --bin bench --bin lambda-release")
                .args(optimised)
                .run()?;
            Ok(bench(&sh, &arguments)?)
        }
    }
}

/// Whether only parts of the benchmark are named that run no release binary.
fn is_simulated(parts: &[String]) -> bool {
    !parts.is_empty()
        && parts
            .iter()
            .all(|part| ["calls", "fleet", "safety", "status"].contains(&part.as_str()))
}

fn bench(sh: &Shell, arguments: &[String]) -> xshell::Result<()> {
    let bench = cargo::built("bench");
    cmd!(sh, "{bench} {arguments...}").run()
}
