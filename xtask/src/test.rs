//! Running the tests, with the tools that they need.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::cargo::{self, cargo};
use crate::construct;
use crate::tools::{self, Tools};

const SLOW: &str = "test --workspace --test e2e --test engine -- --ignored";
/// Its tens of thousands of runs are worth an optimised build, for which the lone package needs less compiled.
const SWEEP: &str =
    "test --release --package simulator --test engine -- --ignored --test-threads 1";

/// The large tools, by the module whose slow tests use them.
const LARGE: [(&str, &[Tools]); 5] = [
    ("cli::ci::builders::", &[tools::NODE_BUILDERS]),
    (
        "logs::frameworks::",
        &[tools::NODE_FRAMEWORKS, tools::PYTHON_FRAMEWORKS],
    ),
    ("integrations::cdk::", &[tools::CDK]),
    ("integrations::serverless::", &[tools::SERVERLESS]),
    (
        "integrations::terraform::",
        &[tools::OPENTOFU, tools::AWS_PROVIDER],
    ),
];

pub fn usual(sh: &Shell, filter: Option<String>) -> Result<()> {
    prepare(sh)?;
    if filter.as_ref().is_none_or(|filter| filter == "cdk") {
        construct::test(sh)?;
    }
    let actions = sh
        .create_dir("target/testbed")?
        .join(format!("actions-{}", std::process::id()));
    sh.set_var("TESTBED_ACTIONS", &actions);
    // The end-to-end tests mostly wait, so there are more threads than cores.
    cargo(sh, "test --workspace --no-fail-fast -- --test-threads 8")
        .args(&filter)
        .run()?;
    if filter.is_none() {
        cargo(sh, "test --workspace --test e2e -- --ignored afterwards_").run()?;
    }
    Ok(sh.remove_path(actions)?)
}

pub fn slow(sh: &Shell, filter: Option<String>) -> Result<()> {
    prepare(sh)?;
    // Given two filters, the harness runs what matches either.
    let listed = cargo(sh, SLOW).args(["--list", "slow_"]).read()?;
    let filter = filter.unwrap_or_default();
    let names = listed
        .lines()
        .filter_map(|line| line.strip_suffix(": test"));
    let chosen: Vec<_> = names.filter(|name| name.contains(&filter)).collect();
    ensure!(!chosen.is_empty(), "no slow test has {filter} in its name");
    for (module, sets) in LARGE {
        if chosen.iter().any(|name| name.starts_with(module)) {
            tools::install(sh, sets)?;
        }
    }
    let (sweeps, others): (Vec<_>, Vec<_>) = chosen
        .into_iter()
        .partition(|name| name.starts_with("sweep::"));
    for (command, names) in [(SLOW, others), (SWEEP, sweeps)] {
        if !names.is_empty() {
            cargo(sh, command).arg("--exact").args(names).run()?;
        }
    }
    Ok(())
}

fn prepare(sh: &Shell) -> Result<()> {
    tools::install(
        sh,
        &[tools::EMULATOR, tools::SAM, tools::BUILD, tools::FLASK],
    )?;
    // Tests make packages side by side, and must find the construct built.
    construct::build(sh)?;
    cargo::build_all(sh)
}
