//! Checks on everything but Rust.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{construct, tools};

/// One Region of each public partition: not every resource type or property exists in all of them.
const REGIONS: [&str; 3] = ["us-east-1", "us-gov-west-1", "cn-north-1"];

pub fn run(sh: &Shell) -> Result<()> {
    tools::install(sh, &[tools::BUILD])?;
    let mut templates = vec![
        "template.yaml".into(),
        "spoke-role.yaml".into(),
        "tests/contract/scratch.yaml".into(),
    ];
    templates.extend(example_templates(sh)?);
    let cfn_lint = tools::BUILD.programs(sh).join("cfn-lint");
    // SAM's translator, which cfn-lint uses, creates AWS clients. They are given nowhere to go.
    let nowhere = [
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:0"),
        ("AWS_ACCESS_KEY_ID", "none"),
        ("AWS_SECRET_ACCESS_KEY", "none"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    cmd!(sh, "{cfn_lint} {templates...} --regions")
        .args(REGIONS)
        .envs(nowhere)
        .run()?;
    cmd!(sh, "sh xtask/bench/baselines/check").run()?;
    construct::lint(sh)?;
    python(sh)?;
    terraform(sh)?;
    workflow(sh)
}

/// The wrapper, and the demo's application, whose framework is in the demo's environment.
fn python(sh: &Shell) -> Result<()> {
    tools::install(sh, &[tools::PYTHON_LINTERS, tools::FLASK])?;
    let programs = tools::PYTHON_LINTERS.programs(sh);
    let python = tools::FLASK.programs(sh).join("python");
    let files = [
        "integrations/wrappers/report_failures.py",
        "xtask/demo/orders.py",
    ];
    let ruff = ["--isolated", "--no-cache", "--line-length", "120"];
    cmd!(
        sh,
        "{programs}/ruff check {ruff...} --select E,F,I,B,UP,ANN {files...}"
    )
    .run()?;
    cmd!(sh, "{programs}/ruff format {ruff...} --diff {files...}").run()?;
    let mypy = [
        "--strict",
        "--cache-dir",
        "target/mypy",
        "--python-executable",
    ];
    Ok(cmd!(sh, "{programs}/mypy {mypy...} {python} {files...}").run()?)
}

fn example_templates(sh: &Shell) -> Result<Vec<PathBuf>> {
    let mut templates = Vec::new();
    for example in sh.read_dir("examples")? {
        if !example.is_dir() {
            continue;
        }
        for file in sh.read_dir(example)? {
            let is_yaml = file.extension().is_some_and(|end| end == "yaml");
            // The rest are manifests.
            if is_yaml
                && sh
                    .read_file(&file)?
                    .lines()
                    .any(|line| line == "Resources:")
            {
                templates.push(file.strip_prefix(sh.current_dir())?.to_owned());
            }
        }
    }
    Ok(templates)
}

fn workflow(sh: &Shell) -> Result<()> {
    if !tools::has_micromamba(sh) {
        eprintln!(
            "The workflows are not linted: actionlint is installed with micromamba, which is not on PATH."
        );
        return Ok(());
    }
    tools::install(sh, &[tools::ACTIONLINT])?;
    let programs = tools::ACTIONLINT.programs(sh);
    Ok(cmd!(
        sh,
        "{programs}/actionlint examples/github-actions/workflow.yml .github/workflows/package.yml"
    )
    .run()?)
}

/// `tofu validate` needs the AWS provider, which is over a gigabyte, so a slow test runs that.
fn terraform(sh: &Shell) -> Result<()> {
    if !tools::has_micromamba(sh) {
        eprintln!(
            "The Terraform module is not linted: its tools are installed with micromamba, which is not on PATH."
        );
        return Ok(());
    }
    tools::install(sh, &[tools::OPENTOFU])?;
    let programs = tools::OPENTOFU.programs(sh);
    let _there = sh.push_dir("integrations/terraform");
    cmd!(sh, "{programs}/tofu fmt -check -diff -recursive")
        .env("CHECKPOINT_DISABLE", "1")
        .run()?;
    Ok(cmd!(sh, "{programs}/tflint --recursive")
        .env("TFLINT_DISABLE_VERSION_CHECK", "1")
        .run()?)
}
