//! The CDK construct in integrations/cdk, by way of its own npm scripts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use xshell::Shell;

use crate::tools::npm;

const FOLDER: &str = "integrations/cdk";

/// Also covers the JavaScript of the other integrations' examples.
pub fn lint(sh: &Shell) -> Result<()> {
    build(sh)?;
    let _there = sh.push_dir(FOLDER);
    Ok(npm(sh, "run lint")?.run()?)
}

pub fn test(sh: &Shell) -> Result<()> {
    build(sh)?;
    let _there = sh.push_dir(FOLDER);
    Ok(npm(sh, "test")?.run()?)
}

/// Writes the npm tarball in `out`, and returns its name.
pub fn pack(sh: &Shell, out: &Path) -> Result<String> {
    build(sh)?;
    let _there = sh.push_dir(FOLDER);
    Ok(npm(sh, "pack --ignore-scripts --pack-destination")?
        .arg(out)
        .read()?)
}

/// Installs the dependencies and compiles with jsii, each only if its inputs have changed.
pub fn build(sh: &Shell) -> Result<()> {
    let _there = sh.push_dir(FOLDER);
    let mut inputs: Vec<PathBuf> = vec!["package-lock.json".into()];
    make(sh, "node_modules", &inputs, "ci --ignore-scripts")?;
    inputs.extend(["package.json", "tsconfig.json", "README.md"].map(PathBuf::from));
    inputs.extend(sh.read_dir("src")?);
    make(sh, "lib", &inputs, "run build")
}

fn make(sh: &Shell, folder: &str, inputs: &[PathBuf], arguments: &str) -> Result<()> {
    let mut hash = Sha256::new();
    for input in inputs {
        hash.update(sh.read_binary_file(input)?);
    }
    let receipt = Path::new(folder).join(".made-from");
    let wanted = hex::encode(hash.finalize());
    if !sh.read_file(&receipt).is_ok_and(|found| found == wanted) {
        sh.remove_path(folder)?;
        npm(sh, arguments)?.run()?;
        sh.write_file(receipt, wanted)?;
    }
    Ok(())
}
