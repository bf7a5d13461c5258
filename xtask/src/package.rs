//! A folder that needs no checkout: the backend's zips and template, the command line and the integrations.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use xshell::Shell;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{cargo, construct};

const CODE_URI: &str = "CodeUri: target/lambda/";
const COMMAND_LINE: &str = "lambda-release";
const COPIED: [(&str, &str); 2] = [(".", "spoke-role.yaml"), ("schema", "manifest.schema.json")];

pub fn run(sh: &Shell, out: &Path, binaries: Option<PathBuf>) -> Result<()> {
    let command_line = match &binaries {
        Some(folder) => folder.join(COMMAND_LINE),
        None => {
            cargo::build_for_lambda(sh)?;
            cargo::build_command_line(sh)?
        }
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

/// Writes a zip of each function and a template that points at them, and returns their names.
fn backend(sh: &Shell, out: &Path, binaries: Option<PathBuf>) -> Result<Vec<String>> {
    let mut files = vec!["template.yaml".to_owned()];
    let mut template = String::new();
    for line in sh.read_file("template.yaml")?.lines() {
        let Some((indent, binary)) = line.split_once(CODE_URI) else {
            template += &format!("{line}\n");
            continue;
        };
        let built = match &binaries {
            Some(folder) => folder.join(binary),
            None => cargo::target()
                .join("lambda")
                .join(binary)
                .join("bootstrap"),
        };
        let name = format!("{binary}.zip");
        zip(&built, &out.join(&name))?;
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
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".tf") {
            sh.copy_file(&file, &folder)?;
            files.push(format!("terraform/{name}"));
        }
    }
    Ok(files)
}

/// The same binary gives the same bytes, as the entry has no date of its own.
fn zip(binary: &Path, archive: &Path) -> Result<()> {
    let mut program = File::open(binary).context("a function has not been built")?;
    let mut writer = ZipWriter::new(File::create(archive)?);
    writer.start_file(
        "bootstrap",
        SimpleFileOptions::DEFAULT.unix_permissions(0o755),
    )?;
    std::io::copy(&mut program, &mut writer)?;
    writer.finish()?;
    Ok(())
}
