//! A folder that needs no checkout: the command line, which carries the backend, and all that goes with it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bundle::FunctionZip;
use sha2::{Digest, Sha256};
use xshell::Shell;

use crate::{cargo, construct};

const COMMAND_LINE: &str = "lambda-release";
const COPIED: [(&str, &str); 2] = [(".", "spoke-role.yaml"), ("schema", "manifest.schema.json")];

pub fn run(sh: &Shell, out: &Path, binaries: Option<PathBuf>) -> Result<()> {
    let functions;
    let command_line;
    if let Some(folder) = binaries {
        functions = bundle::read_functions(&folder)?;
        command_line = folder.join(COMMAND_LINE);
    } else {
        cargo::build_for_lambda(sh)?;
        functions = bundle::read_functions(&cargo::target().join("lambda"))?;
        command_line = cargo::build_command_line(sh)?;
    }
    sh.create_dir(out)?;
    let mut files = backend(sh, out, &functions)?;
    for (folder, name) in COPIED {
        sh.copy_file(Path::new(folder).join(name), out)?;
        files.push(name.to_owned());
    }
    sh.copy_file(command_line, out.join(COMMAND_LINE))
        .context("the command line has not been built")?;
    bundle::carry(&out.join(COMMAND_LINE), &functions)?;
    sh.write_file(out.join("README.md"), include_str!("package.md"))?;
    files.extend([
        COMMAND_LINE.to_owned(),
        "README.md".to_owned(),
        construct::pack(sh, out)?,
    ]);
    files.extend(terraform_module(sh, out)?);
    files.extend(events(sh, out)?);

    files.sort();
    let mut sums = String::new();
    for name in files {
        let content = sh.read_binary_file(out.join(&name))?;
        let hash = hex::encode(Sha256::digest(content));
        sums += &format!("{hash}  {name}\n");
    }
    sh.write_file(out.join("SHA256SUMS"), sums)?;
    eprintln!(
        "Wrote {}. Its README.md says how to install each part.",
        out.display()
    );
    Ok(())
}

/// Writes the zips and a template that points at them, for `sam deploy`, and returns their names.
fn backend(sh: &Shell, out: &Path, functions: &[FunctionZip]) -> Result<Vec<String>> {
    let zip_name = |binary: &str| format!("{binary}.zip");
    sh.write_file(out.join("template.yaml"), bundle::fill_in(zip_name))?;
    let mut files = vec!["template.yaml".to_owned()];
    for function in functions {
        let name = zip_name(function.binary);
        sh.write_file(out.join(&name), &function.bytes)?;
        files.push(name);
    }
    Ok(files)
}

fn events(sh: &Shell, out: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for folder in sh.read_dir("events")? {
        if !folder.is_dir() {
            continue;
        }
        for file in sh.read_dir(folder)? {
            let name = file.strip_prefix(sh.current_dir())?;
            sh.write_file(out.join(name), sh.read_binary_file(&file)?)?;
            files.push(name.display().to_string());
        }
    }
    Ok(files)
}

fn terraform_module(sh: &Shell, out: &Path) -> Result<Vec<String>> {
    let folder = sh.create_dir(out.join("terraform"))?;
    let mut files = Vec::new();
    for file in sh.read_dir("integrations/terraform")? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".tf") {
            sh.copy_file(&file, &folder)?;
            files.push(format!("terraform/{name}"));
        }
    }
    Ok(files)
}
