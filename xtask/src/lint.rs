//! Checks on everything but Rust.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::tools;

/// One Region of each public partition: not every resource type or property exists in all of them.
const REGIONS: [&str; 3] = ["us-east-1", "us-gov-west-1", "cn-north-1"];
const ACTIONLINT: &str = "1.7.12";
const WORKFLOW: &str = "examples/github-actions/workflow.yml";

pub fn run(sh: &Shell) -> Result<()> {
    tools::install(sh, &[tools::BUILD])?;
    let mut templates = vec!["template.yaml".into(), "spoke-role.yaml".into(), "tests/contract/scratch.yaml".into()];
    for example in sh.read_dir("examples")?.into_iter().filter(|path| path.is_dir()) {
        for file in sh.read_dir(example)?.into_iter().filter(|file| file.extension().is_some_and(|end| end == "yaml")) {
            // The rest are manifests.
            if sh.read_file(&file)?.lines().any(|line| line == "Resources:") {
                templates.push(file.strip_prefix(sh.current_dir())?.to_owned());
            }
        }
    }
    let cfn_lint = tools::BUILD.programs(sh).join("cfn-lint");
    // SAM's translator, which cfn-lint uses, creates AWS clients. They are given nowhere to go.
    let nowhere = [
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:0"),
        ("AWS_ACCESS_KEY_ID", "none"),
        ("AWS_SECRET_ACCESS_KEY", "none"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    cmd!(sh, "{cfn_lint} {templates...} --regions").args(REGIONS).envs(nowhere).run()?;
    lint_workflow(sh)?;
    // The benchmark's baselines are the only Python and JavaScript files.
    Ok(cmd!(sh, "sh xtask/bench/baselines/check").run()?)
}

/// actionlint's makers publish it on no registry that pip or cargo reads, so it comes from conda-forge or from PATH.
fn lint_workflow(sh: &Shell) -> Result<()> {
    let has = |program: &str| cmd!(sh, "{program} --version").quiet().output().is_ok();
    let folder = sh.current_dir().join(format!("target/tools/actionlint-{ACTIONLINT}"));
    if !folder.join("bin/actionlint").exists() && has("micromamba") {
        cmd!(sh, "micromamba create --quiet --yes --prefix {folder} --channel conda-forge actionlint={ACTIONLINT}")
            .run()?;
    }
    let installed = folder.join("bin/actionlint").display().to_string();
    match [installed.as_str(), "actionlint"].into_iter().find(|program| has(program)) {
        Some(actionlint) => cmd!(sh, "{actionlint} {WORKFLOW}").run()?,
        None => eprintln!("warning: {WORKFLOW} was not checked: that needs actionlint or micromamba on PATH"),
    }
    Ok(())
}
