//! A folder that needs no checkout: the backend's zips and template, the command line and the integrations.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use xshell::{Shell, cmd};

use crate::{cargo, construct};

const CODE_URI: &str = "CodeUri: target/lambda/";
const COMMAND_LINE: &str = "lambda-release";
const COPIED: [(&str, &str); 2] = [(".", "spoke-role.yaml"), ("schema", "manifest.schema.json")];

pub fn run(sh: &Shell, out: &Path, binaries: Option<PathBuf>) -> Result<()> {
    let command_line = match &binaries {
        Some(folder) => folder.join(COMMAND_LINE),
        None => cargo::build_for_lambda(sh).and_then(|()| cargo::build_command_line(sh))?,
    };
    sh.create_dir(out)?;
    let mut files = backend(sh, out, binaries)?;
    for (folder, name) in COPIED {
        sh.copy_file(Path::new(folder).join(name), out)?;
        files.push(name.to_owned());
    }
    sh.copy_file(command_line, out.join(COMMAND_LINE))
        .context("the command line has not been built")?;
    sh.write_file(out.join("README.md"), include_str!("package.md"))?;
    files.extend([
        COMMAND_LINE.to_owned(),
        "README.md".to_owned(),
        construct::pack(sh, out)?,
    ]);
    files.extend(terraform_module(sh, out)?);

    files.sort();
    let mut sums = String::new();
    for name in files {
        sums += &format!(
            "{}  {name}\n",
            hex::encode(Sha256::digest(sh.read_binary_file(out.join(&name))?))
        );
    }
    sh.write_file(out.join("SHA256SUMS"), sums)?;
    eprintln!(
        "Wrote {}. Its README.md says how to install each part.",
        out.display()
    );
    Ok(())
}

/// Writes a zip of each function and a template that points at them, and returns their names.
fn backend(sh: &Shell, out: &Path, binaries: Option<PathBuf>) -> Result<Vec<String>> {
    let mut files = vec!["template.yaml".to_owned()];
    let mut template = String::new();
    for line in sh.read_file("template.yaml")?.lines() {
        let Some((indent, binary)) = line.split_once(CODE_URI) else {
            template += &format!("{line}\n");
            continue;
        };
        let for_lambda = cargo::target()
            .join("lambda")
            .join(binary)
            .join("bootstrap");
        let name = format!("{binary}.zip");
        zip(
            sh,
            &binaries
                .as_ref()
                .map_or(for_lambda, |folder| folder.join(binary)),
            &out.join(&name),
        )?;
        template += &format!("{indent}CodeUri: {name}\n");
        files.push(name);
    }
    sh.write_file(out.join("template.yaml"), template)?;
    Ok(files)
}

fn terraform_module(sh: &Shell, out: &Path) -> Result<Vec<String>> {
    let folder = sh.create_dir(out.join("terraform"))?;
    let mut files = Vec::new();
    for file in sh.read_dir("integrations/terraform")? {
        if let Some(name) = file
            .file_name()
            .and_then(|name| name.to_str())
            .filter(|name| name.ends_with(".tf"))
        {
            sh.copy_file(&file, &folder)?;
            files.push(format!("terraform/{name}"));
        }
    }
    Ok(files)
}

/// Python's zipfile keeps the file executable, and needs no optimised build to be quick.
fn zip(sh: &Shell, binary: &Path, archive: &Path) -> Result<()> {
    let folder = sh.create_temp_dir()?;
    let bootstrap = folder.path().join("bootstrap");
    sh.copy_file(binary, &bootstrap)
        .context("a function has not been built")?;
    Ok(
        cmd!(sh, "python3 -m zipfile --create {archive} {bootstrap}")
            .quiet()
            .run()?,
    )
}
